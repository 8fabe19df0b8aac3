"""What one chunk tells about a column; small, picklable, and mergeable with the next chunk's."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from logreg.data.formula.levels import MAX_LEVELS, Coded, Level, sort_levels


class Learner(NamedTuple):
    """How a transform learns its constants from its column."""

    summarise: Callable[[Any, np.ndarray | None], Any]  # a chunk's values and weights, to a summary with .merge
    finish: Callable[[Any], dict[str, Any] | None]  # that of all rows to further options; None if the call can go


@dataclass(frozen=True)
class Spread:
    """A column of numbers."""

    total: float
    weight: float
    low: float
    high: float
    only_0_or_1: bool

    @classmethod
    def of(cls, x: np.ndarray, weights: np.ndarray | None) -> "Spread":
        with np.errstate(all="ignore"):  # an infinite value is reported later, with its row
            total = (x if weights is None else x * weights).sum(dtype=np.float64)
        low, high = float(x.min()), float(x.max())
        only_0_or_1 = {low, high} <= {0, 1} and bool(((x == 0) | (x == 1)).all())
        return cls(float(total), len(x) if weights is None else float(weights.sum()), low, high, only_0_or_1)

    def merge(self, other: "Spread") -> "Spread":
        low, high = min(self.low, other.low), max(self.high, other.high)
        only_0_or_1 = self.only_0_or_1 and other.only_0_or_1
        return Spread(self.total + other.total, self.weight + other.weight, low, high, only_0_or_1)


@dataclass(frozen=True)
class Tally:
    """A factor. It stops counting past `limit` levels, so that its size is bounded."""

    counts: dict[Level, Any] | None
    order: tuple[Level, ...] | None  # the column's own
    ordered: bool
    limit: int

    @classmethod
    def of(cls, coded: Coded, weights: np.ndarray | None = None, limit: int = MAX_LEVELS) -> "Tally":
        totals = coded.counts if weights is None else coded.weigh(weights)
        if np.count_nonzero(totals) > limit:
            return cls(None, None, False, limit)
        counts: Counter[Level] = Counter()
        for level, count in zip(coded.levels, totals.tolist(), strict=True):
            if count:
                counts[level] += count
        return cls(counts, coded.levels if coded.own_order else None, coded.ordered, limit)

    def merge(self, other: "Tally") -> "Tally":
        if self.counts is None or other.counts is None or len(self.counts | other.counts) > self.limit:
            return Tally(None, None, False, self.limit)
        counts = Counter(self.counts) + Counter(other.counts)
        ordered = self.ordered and other.ordered
        order = common_order(self.order, other.order, ordered)
        is_agreed = order is not None or (self.order is None and other.order is None)
        return Tally(counts, order, ordered and is_agreed, self.limit)

    def require_levels(self) -> tuple[Level, ...]:
        if self.counts is None:
            raise ValueError(f"a factor may have up to {self.limit:,} levels")
        return self.levels

    @property
    def levels(self) -> tuple[Level, ...]:
        """The levels that occur, in their order."""
        counts = self.counts or {}
        if self.order is None:
            return tuple(sort_levels(counts))
        return tuple(level for level in dict.fromkeys(self.order) if level in counts)


Order = tuple[Level, ...] | None


def common_order(a: Order, b: Order, ordered: bool) -> Order:
    """The order of levels that two chunks agree on. A declared order of text is never guessed from the alphabet."""
    if a is None or b is None:
        return None
    if a == b:
        return a
    kinds = {type(level) for level in a + b}
    if len(kinds) == 1 and not (ordered and str in kinds) and all(list(one) == sorted(one) for one in (a, b)):
        return tuple(sorted({*a, *b}))  # pandas made each chunk's categories, as it would the whole column's
    short, long = sorted((a, b), key=len)
    present = set(short)
    return long if tuple(level for level in long if level in present) == short else None


@dataclass(frozen=True)
class Shape:
    """Values that need no summary: `width` numbers to a row, or 0 for dates and the like."""

    width: int

    def merge(self, other: "Shape") -> "Shape":
        return self


@dataclass(frozen=True)
class Scan:
    """One pass over some rows."""

    n_given: int  # with the rows of weight 0
    n_counted: int  # without them
    n_rows: int  # without the incomplete ones too
    missing: dict[str, int]
    labelled: frozenset[str]  # the columns that hold labels
    findings: dict[tuple[str, Any], Any]  # by subject and topic

    def merge(self, other: "Scan") -> "Scan":
        findings = dict(self.findings)
        for key, finding in other.findings.items():
            if type(findings.get(key, finding)) is not type(finding):
                raise ValueError(
                    f"{key[0]} holds numbers in one part of the data and something else in another. "
                    "Give the column one type."
                )
            findings[key] = findings[key].merge(finding) if key in findings else finding
        missing = Counter(self.missing) + Counter(other.missing)
        counts = self.n_given + other.n_given, self.n_counted + other.n_counted, self.n_rows + other.n_rows
        return Scan(*counts, dict(missing), self.labelled | other.labelled, findings)
