"""What follows from a fit: covariances, tests, intervals, effects and diagnostics."""
