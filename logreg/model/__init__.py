"""`logreg.fit` and its `Model`: estimates, predictions, the summary and saving."""
