"""What one chunk tells about a column; small, picklable, and mergeable with the next chunk's."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from logreg.data.formula.levels import Coded, Level, sort_levels

MAX_LEVELS = 100_000


@dataclass(frozen=True)
class Spread:
    """A column of numbers."""

    total: float
    low: float
    high: float

    @classmethod
    def of(cls, x: np.ndarray) -> "Spread":
        with np.errstate(all="ignore"):  # an infinite value is reported later, with its row
            return cls(float(x.sum(dtype=np.float64)), float(x.min()), float(x.max()))

    def merge(self, other: "Spread") -> "Spread":
        return Spread(self.total + other.total, min(self.low, other.low), max(self.high, other.high))


@dataclass(frozen=True)
class Tally:
    """A factor. It stops counting past `limit` levels, so that its size is bounded."""

    counts: dict[Level, int] | None
    order: tuple[Level, ...] | None  # the column's own
    ordered: bool
    limit: int

    @classmethod
    def of(cls, coded: Coded, limit: int = MAX_LEVELS) -> "Tally":
        if np.count_nonzero(coded.counts) > limit:
            return cls(None, None, False, limit)
        counts: Counter[Level] = Counter()
        for level, count in zip(coded.levels, coded.counts.tolist(), strict=True):
            if count:
                counts[level] += count
        return cls(counts, coded.levels if coded.own_order else None, coded.ordered, limit)

    def merge(self, other: "Tally") -> "Tally":
        if self.counts is None or other.counts is None or len(self.counts | other.counts) > self.limit:
            return Tally(None, None, False, self.limit)
        counts = Counter(self.counts) + Counter(other.counts)
        order = _common_order(self.order, other.order)
        return Tally(counts, order, self.ordered and other.ordered and order is not None, self.limit)

    @property
    def levels(self) -> tuple[Level, ...]:
        """The levels that occur, in their order."""
        counts = self.counts or {}
        if self.order is None:
            return tuple(sort_levels(counts))
        return tuple(level for level in dict.fromkeys(self.order) if level in counts)


def _common_order(a: tuple[Level, ...] | None, b: tuple[Level, ...] | None) -> tuple[Level, ...] | None:
    if a is None or b is None:
        return None
    if a == b:
        return a
    if len({type(level) for level in a + b}) == 1 and all(list(one) == sorted(one) for one in (a, b)):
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

    n_rows: int
    missing: dict[str, int]
    findings: dict[tuple[str, Any], Any]  # by subject and topic; empty if there is no complete row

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
        return Scan(self.n_rows + other.n_rows, dict(missing), findings)
