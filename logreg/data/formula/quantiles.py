"""Statistics that are read off a column's sorted values: quantiles, the median and the extremes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from logreg.data.formula.summaries import Lesson
from logreg.data.formula.values import as_list

MAX_DISTINCT = 1_000_000


@dataclass(frozen=True)
class Distinct:
    """A column's different values in rising order, and how many rows have each."""

    values: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, x: np.ndarray, weights: np.ndarray | None) -> "Distinct":
        if weights is None:
            return cls(*np.unique(x, return_counts=True))
        values, places = np.unique(x, return_inverse=True)
        return cls(values, np.bincount(places, weights))

    @classmethod
    def extremes(cls, x: np.ndarray, weights: np.ndarray | None) -> "Distinct":
        return cls.of(np.array([x.min(), x.max()]), None)

    def merge(self, other: "Distinct") -> "Distinct":
        both = Distinct.of(np.append(self.values, other.values), np.append(self.counts, other.counts))
        if len(both.values) > MAX_DISTINCT:
            raise ValueError(
                f"Quantiles of data that is read in chunks are offered for up to {MAX_DISTINCT:,} different "
                "values. Round the column inside the call, or write the numbers into the formula."
            )
        return both

    def between(self, low: float, high: float) -> "Distinct":
        inside = (low <= self.values) & (self.values <= high)
        return Distinct(self.values[inside], self.counts[inside])

    def once_each(self) -> "Distinct":
        return Distinct(self.values, np.ones(len(self.values)))

    def quantiles(self, shares: Any) -> np.ndarray:
        """R's default, type 7, of the rows written out. Its rounding is kept, since a row can lie on a break."""
        ends = np.cumsum(self.counts)
        rank = 1 + max(ends[-1] - 1, 0) * np.asarray(shares, dtype=float)
        places = np.minimum(np.searchsorted(ends, [np.floor(rank), np.ceil(rank)]), len(ends) - 1)
        (below, above), part = self.values[places], rank % 1
        return np.where(below == above, below, (1 - part) * below + part * above)


def quantile(x: np.ndarray, probs: Any = None, *, type: int = 7, names: bool = True, value: Any = None) -> Any:
    return value


def quantile_lesson(probs: Any = None, type: int = 7, names: bool = True, value: Any = None) -> Lesson | None:
    shares = [0, 0.25, 0.5, 0.75, 1] if probs is None else as_list(probs)
    if not shares or not all(isinstance(share, int | float) and 0 <= share <= 1 for share in shares):
        raise ValueError("probs must be numbers from 0 to 1")
    if type != 7:
        raise ValueError("only R's default, type=7, is offered")
    return order_lesson(lambda found: found.quantiles(shares if len(shares) > 1 else shares[0]), value=value)


def order_lesson(read: Callable[[Distinct], Any], summarise: Any = Distinct.of, *, value: Any = None) -> Lesson | None:
    return Lesson(summarise, lambda found: {"value": read(found).tolist()}) if value is None else None
