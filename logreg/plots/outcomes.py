"""Classes, probabilities and observed outcomes, alike for a run, an estimator and a Model."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from logreg.inference.validation.cases import scored_classes
from logreg.inference.validation.own_rows import own_cases
from logreg.model.fitted import Fitted
from logreg.model.model import Model


class OneVsRest(NamedTuple):
    """One class against the rest. A row of trials appears twice: as its successes and its failures."""

    label: object
    happened: np.ndarray
    probability: np.ndarray
    weight: np.ndarray
    unit: np.ndarray | None  # numbers the independent units, unless the weights count them


def predictor_of(fitted: Any) -> Any:
    """A Model or one of our estimators as a `Fitted`. A run, a pipeline or any other classifier predicts for itself."""
    is_ours = isinstance(fitted, Model) or type(fitted).__module__.startswith("logreg.estimators.")
    return Fitted(fitted) if is_ours else fitted


def classes_of(fitted: Any) -> list[Any]:
    classes = list(getattr(fitted, "classes_", getattr(fitted, "classes", ())))
    if not classes:
        raise ValueError(f"This plot needs a fitted model of classes, and this {type(fitted).__name__} has none")
    return classes


def class_indices(y: Any, classes: list[Any], n_rows: int) -> np.ndarray:
    """Each label's position among the fitted classes."""
    labels = np.asarray(y)
    if labels.shape != (n_rows,):
        raise ValueError(f"y must hold one label for each of the {n_rows} rows, but has shape {labels.shape}")
    position = {label: index for index, label in enumerate(classes)}
    indices = np.array([position.get(label, -1) for label in labels.tolist()])
    if (indices < 0).any():
        row = int(indices.argmin())
        known = ", ".join(map(str, classes))
        raise ValueError(f"y has {labels.tolist()[row]!r} in row {row}, but the fitted classes are {known}")
    return indices


def one_vs_rest(fitted: Any, X: Any, y: Any) -> Iterator[OneVsRest]:
    """The modelled class of two, or each class of more, on the rows that are complete."""
    classes = classes_of(fitted)
    if not hasattr(fitted, "predict_proba"):
        raise ValueError(f"This plot needs probabilities, and a {type(fitted).__name__} gives only labels")
    knows_outcome, fitted = isinstance(fitted, Model), predictor_of(fitted)
    unit = None
    if X is None and y is None and knows_outcome:
        (outcome, weight, unit), probabilities = own_cases(fitted.equation, "a plot without new data")
    elif y is None and knows_outcome:
        outcome, weight = fitted.observed(X)
        probabilities = fitted.predict_proba(X)
    elif X is None or y is None:
        raise ValueError("Give both X and y: the rows to predict, and their true labels")
    else:
        probabilities = fitted.predict_proba(X)
        outcome, weight = class_indices(y, classes, len(probabilities)), np.ones(len(probabilities))

    for k in scored_classes(len(classes)):
        share = outcome if len(classes) == 2 else np.where(np.isnan(outcome), np.nan, outcome == k)
        weights = np.concatenate([weight * share, weight * (1 - share)])
        probability = np.tile(probabilities[:, k], 2)
        used = (weights > 0) & ~np.isnan(probability)
        if not used.any():
            raise ValueError("No row has both an outcome and a prediction: all have missing values")
        happened, units = np.repeat([True, False], len(share)), None if unit is None else np.tile(unit, 2)[used]
        yield OneVsRest(classes[k], happened[used], probability[used], weights[used], units)
