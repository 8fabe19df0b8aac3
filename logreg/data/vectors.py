"""The vectors that users pass beside X, from any library, as NumPy arrays."""

from typing import Any

import numpy as np

from logreg.compile.jit import jit
from logreg.errors import RowError
from logreg.rows.convert import without_dictionary

NO_WEIGHT = "every row has weight zero or no trials, so there are no rows to fit"


def as_vector(values: Any) -> np.ndarray:
    """Like `np.asarray`, but a missing value stays missing and a long whole number keeps its digits."""
    if type(values) is np.ndarray:
        return values
    if isinstance(values, np.ma.MaskedArray) and values.mask.any():
        return np.where(values.mask, np.nan, values.data.astype(float if values.dtype.kind == "f" else object))
    values = without_dictionary(values)
    vector = np.asarray(values)
    if vector.ndim != 1 or isinstance(getattr(values, "dtype", None), np.dtype):
        return vector
    # One gap turns whole numbers into floats, and in a list of text it becomes the text "nan".
    kind = vector.dtype.kind
    if (kind == "f" and (np.abs(vector) >= 2.0**53).any()) or (kind == "U" and (vector == "nan").any()):
        return np.array(values.to_pylist() if hasattr(values, "to_pylist") else list(values), dtype=object)
    return vector


def as_numbers(vector: np.ndarray, name: str) -> np.ndarray:
    if vector.dtype.kind in "mMc":
        raise ValueError(f"{name} must hold real numbers, not {vector.dtype}. Convert it, in a unit you choose.")
    try:
        return vector.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers ({error}).") from None


def finite_numbers(vector: np.ndarray, name: str) -> np.ndarray:
    numbers = as_numbers(vector, name)
    finite = np.isfinite(numbers)
    if not finite.all():
        row = finite.argmin()
        what = "NaN" if np.isnan(numbers[row]) else "infinity"
        raise RowError(f"{name} contains {what} in row ", row, ". Drop that row or fill in the value.")
    return numbers


def is_blank(label: Any) -> bool:
    """Stata, SPSS and spreadsheets write a missing label so."""
    return isinstance(label, str) and not label.strip()


def encode_classes(y: Any) -> tuple[np.ndarray, np.ndarray]:
    """The distinct labels, sorted, and each row's place among them as a float."""
    labels = as_vector(y)
    if labels.ndim != 1:
        raise ValueError(f"y must have one label for each row, but its shape is {labels.shape}.")
    if not len(labels):
        raise ValueError("There are no rows to fit: y has 0 samples.")
    return _number(labels) or _factorize(labels)


def _number(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Two numbers, or whole numbers in a short range, need no sorting."""
    if labels.dtype.kind not in "biuf":
        return None
    numbers = np.ascontiguousarray(labels, np.float64)
    numbers = numbers if numbers.flags.writeable else numbers.copy()  # Numba would compile anew for read-only
    if _holds_0_and_1(numbers):
        return np.array((0, 1), labels.dtype), numbers
    low, high = labels.min(), labels.max()
    if not -np.inf < low <= high < np.inf:
        finite_numbers(labels, "y")
    is_high = labels == high
    if np.count_nonzero(is_high) + np.count_nonzero(labels == low) == len(labels):
        return np.array([low, high]), is_high.astype(np.float64)
    if labels.dtype.kind != "b" and 0 <= low <= high < 10_000 and ((whole := labels.astype(np.intp)) == labels).all():
        present = np.bincount(whole) > 0
        return np.flatnonzero(present).astype(labels.dtype), (np.cumsum(present) - 1.0)[whole]
    return None


@jit()
def _holds_0_and_1(numbers: np.ndarray) -> bool:
    zeros = ones = 0
    for i in range(len(numbers)):
        zeros, ones = zeros + (numbers[i] == 0.0), ones + (numbers[i] == 1.0)
    return 0 < ones < len(numbers) == zeros + ones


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
