"""Checks on the vectors that users pass beside X."""

from typing import Any

import numpy as np

from logreg.errors import RowError


def encode_classes(y: Any, order: Any = None) -> tuple[np.ndarray, np.ndarray]:
    """The classes, sorted unless `order` lists them, and each row's place among them as a float."""
    labels = np.asarray(y)
    if labels.ndim != 1:
        raise ValueError(f"y must have one label for each row, but its shape is {labels.shape}.")
    if not len(labels):
        raise ValueError("There are no rows to fit: y has 0 samples.")
    classes, codes = _number(labels) or _factorize(labels)
    if order is None:
        return classes, codes
    places = {label: place for place, label in enumerate(np.asarray(order, dtype=object).tolist())}
    if len(places) != len(order):
        raise ValueError(f"classes={list(order)!r} lists a class twice.")
    if strangers := [label for label in classes.tolist() if label not in places]:
        raise ValueError(f"The outcome has the value {strangers[0]!r}, which classes={list(places)!r} does not list.")
    return np.asarray(order), np.array([places[label] for label in classes.tolist()], float)[codes.astype(np.intp)]


def _number(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Two numbers, or whole numbers in a short range, need no sorting."""
    if labels.dtype.kind not in "biuf":
        return None
    low, high = labels[labels.argmin()], labels[labels.argmax()]
    if not -np.inf < low <= high < np.inf:
        check_vector(labels, len(labels), "y")
    is_high = labels == high
    if np.count_nonzero(is_high) + np.count_nonzero(labels == low) == len(labels):
        coded = labels.dtype == np.float64 and low == 0 and high == 1
        return np.array([low, high]), labels if coded else is_high.astype(np.float64)
    if labels.dtype.kind != "b" and 0 <= low <= high < 10_000 and ((whole := labels.astype(np.intp)) == labels).all():
        present = np.bincount(whole) > 0
        return np.flatnonzero(present).astype(labels.dtype), (np.cumsum(present) - 1.0)[whole]
    return None


def _factorize(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    import pandas as pd

    codes, classes = pd.factorize(labels)
    if codes.min() < 0:
        raise RowError("y contains NaN or a missing label in row ", codes.argmin(), ". Drop that row or label it.")
    try:
        order = np.argsort(classes)
    except TypeError:
        raise ValueError(f"y mixes labels of different types: {classes[:5].tolist()}. Use one type.") from None
    return classes[order].astype(labels.dtype), np.argsort(order).astype(np.float64)[codes]


def check_vector(values: Any, n: int, name: str) -> np.ndarray:
    """One finite number for each of n rows."""
    try:
        vector = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers ({error}).") from None
    if vector.shape != (n,):
        raise ValueError(f"{name} must have one value for each of the {n} rows, but its shape is {vector.shape}.")
    finite = np.isfinite(vector)
    if not finite.all():
        row = finite.argmin()
        what = "NaN" if np.isnan(vector[row]) else "infinity"
        raise RowError(f"{name} contains {what} in row ", row, ". Drop that row or fill in the value.")
    return vector


def check_weights(values: Any, n: int, name: str) -> np.ndarray:
    weights = check_vector(values, n, name)
    if n and weights.min() < 0:
        row = np.argmax(weights < 0)
        raise RowError(f"{name} is negative in row ", row, f" ({weights[row]:g}). Weights must be 0 or more.")
    if n and not weights.max():
        raise ValueError(f"{name} is zero in every row. At least one weight must be non-zero.")
    return weights
