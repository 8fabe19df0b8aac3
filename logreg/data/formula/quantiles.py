"""Statistics that are read off a column's sorted values: quantiles, the median and the extremes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from logreg.data.formula.summaries import Learner
from logreg.data.formula.values import as_list

MAX_DISTINCT = 1_000_000


@dataclass(frozen=True)
class Distinct:
    """A column's different values in rising order, and how many rows have each."""

    values: np.ndarray
    counts: np.ndarray
    lost_bits: int = 0  # by how much the values were rounded down, to keep those of many chunks few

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
        values, counts = np.append(self.values, other.values), np.append(self.counts, other.counts)
        for lost in range(max(self.lost_bits, other.lost_bits), 64, 4):
            both = Distinct.of(_rounded_down(values, lost), counts)
            if len(both.values) <= MAX_DISTINCT:
                break
        return replace(both, lost_bits=lost)

    def once_each(self) -> "Distinct":
        return Distinct(self.values, np.ones(len(self.values)))

    def quantiles(self, shares: Any) -> np.ndarray:
        """R's default, type 7, of the rows written out. Its rounding is kept, since a row can lie on a break."""
        (below, above), part = self._around(shares)
        return np.where(below == above, below, (1 - part) * below + part * above)

    def _around(self, shares: Any) -> tuple[np.ndarray, np.ndarray]:
        ends = np.cumsum(self.counts)
        rank = 1 + max(ends[-1] - 1, 0) * np.asarray(shares, dtype=float)
        places = np.minimum(np.searchsorted(ends, [np.floor(rank), np.ceil(rank)]), len(ends) - 1)
        return self.values[places], rank % 1

    def windows(self, shares: Any) -> list[float]:
        """The start and end of each range that holds one of these quantiles or of the two largest values."""
        starts = np.unique(np.append(self._around(shares)[0], self.values[-2:]))
        return np.column_stack([starts, _rounded_down(starts, self.lost_bits, 1)]).ravel().tolist()


def _rounded_down(x: np.ndarray, bits: int, steps: int = 0) -> np.ndarray:
    """Without its last bits, and then some such steps higher. Floats are in the order of their signed bit patterns."""
    if not bits:
        return x
    keys = np.abs(x).view(np.int64) * np.where(x < 0, -1, 1)
    keys = ((keys >> bits) + steps) << bits
    return np.abs(keys).view(np.float64) * np.where(keys < 0, -1, 1)


def rank_learner(shares: Any, read: Callable[[Distinct], dict[str, Any]], near: Sequence[float] | None) -> Learner:
    """Exact quantiles in bounded memory. If the chunks' values had to be rounded, a further pass looks `near` them."""

    def summarise(x: np.ndarray, weights: np.ndarray | None) -> Distinct:
        if near:  # all values between two windows become one, which leaves the ranks as they are
            place = np.searchsorted(near, x, "right")
            x = np.where(place % 2, x, np.r_[np.nextafter(near[0], -np.inf), near][place])
        return Distinct.of(x, weights)

    def finish(found: Distinct) -> dict[str, Any]:
        return {"near": found.windows(shares)} if found.lost_bits else read(found)

    return Learner(summarise, finish)


def quantile(x: np.ndarray, probs: Any = None, *, type: int = 7, names: bool = True, value: Any = None) -> Any:
    return value


def quantile_learner(probs: Any = None, type: int = 7, names: bool = True, **learnt: Any) -> Learner | None:
    shares = [0, 0.25, 0.5, 0.75, 1] if probs is None else as_list(probs)
    if not shares or not all(isinstance(share, int | float) and 0 <= share <= 1 for share in shares):
        raise ValueError("probs must be numbers from 0 to 1")
    if type != 7:
        raise ValueError("only R's default, type=7, is offered")
    return order_learner(shares if len(shares) > 1 else shares[0], np.asarray, **learnt)


def order_learner(shares: Any, combine: Callable[[Any], Any], *, value: Any = None, near: Any = None) -> Learner | None:
    def read(found: Distinct) -> dict[str, Any]:
        return {"value": combine(found.quantiles(shares)).tolist()}

    return rank_learner(shares, read, near) if value is None else None


def extreme_learner(places: int | list[int], *, value: Any = None) -> Learner | None:
    return Learner(Distinct.extremes, lambda found: {"value": found.values[places].tolist()}) if value is None else None
