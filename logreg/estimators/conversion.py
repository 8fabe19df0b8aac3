"""A fitted estimator as one of scikit-learn's own, for tools that go by the class."""

from copy import copy
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression


def _predicts_logistically(family: Any) -> bool:
    if not family.is_derived:
        return family.link == "logit"
    from logreg.derive.custom.logistic import has_logistic_mean

    return has_logistic_mean(family.text)


def to_sklearn(estimator: Any, coef: np.ndarray, alpha: float, l1_ratio: float) -> LogisticRegression:
    """Its arguments are those of the same penalty, so that fitting it again aims at the same model."""
    family = getattr(estimator, "family_", None)
    if family is not None and not _predicts_logistically(family):
        raise ValueError(
            f"scikit-learn's LogisticRegression cannot predict as the family {family.name!r} does, since its "
            'probability is always the logistic function of the score. Use export("onnx"), or save().'
        )
    converted = LogisticRegression(
        l1_ratio=l1_ratio if alpha else 0.0,
        solver="saga" if alpha and l1_ratio else "lbfgs",
        fit_intercept=estimator.fit_intercept,
        class_weight=copy(estimator.class_weight),
        **{name: value for name in ("tol", "max_iter") if (value := getattr(estimator, name)) is not None},
    )
    is_alpha = "alpha" in converted.get_params()  # 1.10 deprecates C
    converted.set_params(**{"alpha": alpha} if is_alpha else {"C": 1 / alpha if alpha else np.inf})
    converted.classes_, converted.coef_ = np.array(estimator.classes_), np.array(coef, dtype=np.float64)
    converted.intercept_ = np.zeros(len(coef)) + estimator.intercept_
    converted.n_features_in_ = coef.shape[1]
    converted.n_iter_ = np.array([np.max(getattr(estimator, "n_iter_", 0))], dtype=np.int32)
    if hasattr(estimator, "feature_names_in_"):
        converted.feature_names_in_ = np.array(estimator.feature_names_in_, dtype=object)
    return converted
