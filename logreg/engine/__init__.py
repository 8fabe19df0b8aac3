"""The solver: it knows an objective's value, gradient and curvature, and never how the rows are stored."""
