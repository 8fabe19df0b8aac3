"""scikit-learn's scorers, called through their public interface alone."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer

from logreg.estimators.classifier import LogisticRegression

_MadeScorer = type(get_scorer("accuracy"))


def reads_x(scorer: Callable) -> bool:
    """A scorer made by `make_scorer` only ever passes X on to the estimator."""
    return not isinstance(scorer, _MadeScorer)


def on_predictors(classes: np.ndarray) -> LogisticRegression:
    """With the identity as coefficients, a model predicts from the linear predictors what a fit does from X."""
    model, lines = LogisticRegression(), 1 if len(classes) == 2 else len(classes)
    model.classes_, model.intercept_, model.coef_ = classes, np.zeros(lines), np.eye(lines)
    return model


def call(scorer: Callable, model: Any, X: Any, y: Any, weight: Any) -> float:
    if weight is None or _declines_weights(scorer):
        return scorer(model, X, y)
    try:
        return scorer(model, X, y, sample_weight=weight)
    except TypeError as error:
        if "sample_weight" not in str(error):
            raise
        raise ValueError("The rows have weights, but the scorer takes no sample_weight. Add that argument.") from error


def _declines_weights(scorer: Any) -> bool:
    """By `set_score_request`. A scorer that asks for its weights under another name does not want these."""
    if reads_x(scorer):
        return False
    request = scorer.get_metadata_routing().score.requests.get("sample_weight")
    return request is False or (isinstance(request, str) and request != "sample_weight")
