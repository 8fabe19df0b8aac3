"""Observed outcomes with their weights, and the variance of a sum over them."""

from typing import NamedTuple

import numpy as np


class Cases(NamedTuple):
    """y is a class's number or, of two classes, the share of successes. Every weight is above 0 and counts trials."""

    y: np.ndarray
    weight: np.ndarray
    unit: np.ndarray | None = None  # numbers the independent units; None if each copy of each trial is one

    def share(self, k: int, n_classes: int) -> np.ndarray:
        """How much of each row's weight is in class k."""
        if n_classes == 2:
            return self.y if k else 1 - self.y
        return (self.y == k).astype(np.float64)


def scored_classes(n_classes: int) -> range:
    """The classes that are scored against the rest: of two, the second."""
    return range(n_classes == 2, n_classes)


def between_units(unit: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """The covariance of the sums of terms[line, row], each of which is 0, from their spread over the units."""
    totals, count = np.array([np.bincount(unit, line) for line in terms]), np.count_nonzero(np.bincount(unit))
    return np.einsum("ig,jg", totals, totals) * (count / (count - 1) if count > 1 else np.nan)
