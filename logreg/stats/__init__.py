"""`logreg.fit` and its `Model`: maximum likelihood and the inference that follows from it."""
