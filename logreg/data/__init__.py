"""The way from what a user passes to the rows of a fit or a prediction."""
