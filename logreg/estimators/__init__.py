"""The faces for prediction: scikit-learn estimators and the regularisation path."""
