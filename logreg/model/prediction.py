"""Predictions for data as users give it, with their confidence limits, and classes."""

from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from logreg.data.chunks.kinds import is_dask
from logreg.data.new_rows import NewRows, Observed, check_unseen, spread
from logreg.inference.fit import Equation, Fit
from logreg.inference.normal import critical_value
from logreg.inference.predictions import Interval, interval, predictions
from logreg.inference.sums import weight_of


def _coded(equation: Equation, new: Any, offset: Any, unseen: str, defers: bool = False) -> NewRows:
    if new is not None or not isinstance(equation, Fit):
        return equation.reader.treating(unseen, defers).rows(new, offset)
    check_unseen(unseen)
    if offset is not None:
        raise ValueError("offset= goes with new data; the training rows have their own")
    return equation.own_rows("predicting without new data")[1]


def observed(equation: Equation, new: Any, unseen: str = "error") -> Observed:
    if new is not None or not isinstance(equation, Fit):
        return equation.reader.treating(unseen, True).observed(new)
    block = equation.own_rows("observed() without new data")[0]
    return Observed(block.y.copy(), weight_of(block).copy())


def _lazily(function: Callable, equation: Equation, new: Any, offset: Any, unseen: str, *shape: int) -> Any:
    """function(equation, rows, offset) for a Dask collection. The model travels without its training rows."""
    from logreg.data.chunks.lazy import lazily

    function = partial(function, equation.without_rows() if isinstance(equation, Fit) else equation, unseen=unseen)
    new = equation.reader.treating(unseen).needed_columns(new, offset)
    like = np.empty((0, *shape, max(len(equation.classes), 1)))
    if is_dask(offset) or np.ndim(offset):
        return lazily(function, new, like, offset)
    return lazily(partial(function, offset=offset), new, like)


def predict(equation: Equation, new: Any, offset: Any, unseen: str = "error") -> np.ndarray:
    if is_dask(new):
        return _lazily(predict, equation, new, offset, unseen)
    rows = _coded(equation, new, offset, unseen, defers=True)
    return spread(predictions(equation, rows), rows.kept)


def losses(equation: Equation, new: Any, y: np.ndarray, offset: Any = None, unseen: str = "error") -> np.ndarray:
    rows, family = equation.reader.treating(unseen, True).rows(new, offset, scored=True), equation.family
    y = y if rows.kept is None else y[rows.kept]
    outcomes = y if rows.extra is None else np.column_stack([y, rows.extra])
    z = equation.scores(rows)
    known = ~np.isnan(y + z[0]) & (equation.aliasing.broken_by(rows.matrix) < 0)
    family.check_outcome(outcomes[known], equation.outcome)
    return spread(np.where(known, family.loss(z, outcomes)[0], np.nan), rows.kept)


def predict_interval(fit: Fit, new: Any, level: float, offset: Any, unseen: str = "error") -> Interval:
    if is_dask(new):
        critical_value(level)
        fit.require_covariance()
        stacked = _lazily(partial(_stacked_interval, level), fit, new, offset, unseen, 3)
        return Interval(*(stacked[:, i] for i in range(3)))
    rows = _coded(fit, new, offset, unseen)
    return Interval(*(spread(part, rows.kept) for part in interval(fit, rows, level)))


def _stacked_interval(level: float, fit: Fit, new: Any, offset: Any, unseen: str) -> np.ndarray:
    return np.stack(predict_interval(fit, new, level, offset, unseen), axis=1)


def chosen_classes(probabilities: np.ndarray, threshold: float) -> np.ndarray:
    """Each row's position among the classes; any position where the probabilities are NaN."""
    if not (isinstance(threshold, Real) and 0 <= threshold <= 1):
        raise ValueError(f"threshold must lie between 0 and 1, not {threshold!r}")
    if probabilities.shape[1] == 2:
        return (probabilities[:, 1] > threshold).astype(np.intp)
    if threshold != 0.5:
        raise ValueError("threshold= applies to models of two classes only")
    return probabilities.argmax(axis=1)


def classify(classes: np.ndarray, probabilities: np.ndarray, threshold: float) -> np.ndarray:
    if not is_dask(probabilities):
        return _labels(classes, threshold, probabilities)
    from logreg.data.chunks.lazy import lazily

    function = partial(_labels, classes, threshold)  # any chunk may turn out to have a missing value
    return lazily(function, probabilities, function(np.full((1, probabilities.shape[1]), np.nan)))


def _labels(classes: np.ndarray, threshold: float, probabilities: np.ndarray) -> np.ndarray:
    chosen = chosen_classes(probabilities, threshold)
    if len(classes) == 0:
        return probabilities[:, 0]
    labels, missing = classes[chosen], np.isnan(probabilities[:, 0])
    if missing.any():
        labels = labels.astype(float if classes.dtype.kind in "iuf" else object)
        labels[missing] = np.nan
    return labels
