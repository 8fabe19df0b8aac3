"""Transforms for a table as it comes: fill for gaps, lump for rare levels, and qcut for bins of equal size."""

from collections.abc import Container, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from logreg.data.formula.factors import MAX_INTERVALS, intervals, known
from logreg.data.formula.levels import Coded, Level, categorize
from logreg.data.formula.quantiles import Distinct, rank_learner
from logreg.data.formula.summaries import Learner, Tally
from logreg.data.formula.values import is_date, is_factor, one_column, whole_number

MAX_LUMPED = 10_000_000  # levels before pooling


def fill(
    x: Any, value: Any = None, flag: bool = True, *, levels: Sequence[Level] = (), label: Any = None, of: str = ""
) -> Any:
    """`of` is how the formula writes x, which names the flag. The flag is a term of its own: see `flags`."""
    if label is None:
        x = _numbers_to_fill(x)
        return np.where(np.isnan(x), value, x)
    coded = known(x, [*levels, label], is_open=True)
    return replace(coded, codes=np.where(coded.codes < 0, len(levels), coded.codes))


def _numbers_to_fill(x: Any) -> np.ndarray:
    if is_date(x):
        raise ValueError("a date has no median here. Fill a number made from it, as in fill(year(x))")
    if isinstance(x, np.ndarray) and x.ndim > 1:
        raise ValueError("it needs a single column. Put fill() inside, as in ns(fill(x), df=4)")
    if isinstance(x, Coded) and x.is_text:
        raise ValueError("a value to fill in goes with numbers. For a factor, write fill(x) or fillna(x, 'label')")
    return one_column(x)


def fill_learner(
    value: Any = None, flag: Any = True, label: Any = None, near: Any = None, **learnt: Any
) -> Learner | None:
    if flag not in (True, False):
        raise ValueError(f"flag must be TRUE or FALSE, not {flag!r}")
    if value is not None and not (isinstance(value, int | float) and np.isfinite(value)):
        raise ValueError(f"the value to fill in must be a number, not {value!r}. For a label, use fillna()")

    median = rank_learner(0.5, lambda found: {"value": float(found.quantiles(0.5))}, near)

    def summarise(x: Any, weights: np.ndarray | None) -> Any:
        if is_factor(x):
            return Tally.of(categorize(x), weights)
        x = _numbers_to_fill(x)
        finite = np.isfinite(x)
        return median.summarise(x[finite], None if weights is None else weights[finite]) if finite.any() else None

    def finish(found: Tally | Distinct) -> dict[str, Any] | None:
        if isinstance(found, Distinct):
            return median.finish(found)
        levels = found.require_levels()
        return {"levels": list(levels), "label": _free_label("missing", levels)}

    return Learner(summarise, finish) if value is None and label is None else None


def _free_label(word: str, taken: Container[Level]) -> str:
    label = f"({word})"
    return _free_label(label, taken) if label in taken else label


def lump(x: Any, n: float, *, levels: Sequence[Level] = (), label: Any = None) -> Coded:
    coded = categorize(x)
    places = coded.positions(levels)
    return Coded(np.where((places < 0) & (coded.codes >= 0), len(levels), places), (*levels, label), own_order=True)


def lump_learner(n: Any, label: Any = None, **learnt: Any) -> Learner | None:
    if not isinstance(n, int | float) or not 1 <= n < np.inf:
        raise ValueError(f"n is the fewest rows that a level needs to stand alone, so at least 1, not {n!r}")

    def finish(tally: Tally) -> dict[str, Any]:
        if tally.counts is None:
            raise ValueError(f"it takes up to {MAX_LUMPED:,} different values")
        # A sum of weights is rounded in a way that depends on the chunks.
        common = {level: count for level, count in tally.counts.items() if count >= n * (1 - 1e-12)}
        return {"levels": list(replace(tally, counts=common).levels), "label": _free_label("other", tally.counts)}

    return Learner(lambda x, weights: Tally.of(categorize(x), weights, MAX_LUMPED), finish) if label is None else None


def qcut(x: np.ndarray, bins: int, *, breaks: Sequence[float] = (), levels: Sequence[Level] = ()) -> Coded:
    """Intervals that are closed on the right. The outer two have no end, so every number is in one."""
    codes = np.where(np.isnan(x), -1, np.searchsorted(np.array(breaks, dtype=float), x))
    return Coded(codes, tuple(levels), own_order=True, ordered=True)


def qcut_learner(bins: Any, breaks: Any = (), levels: Any = (), near: Any = None) -> Learner | None:
    count = whole_number(bins, "the number of bins", 2, MAX_INTERVALS)
    shares = np.arange(1, count) / count
    if levels and (len(levels) != len(breaks) + 1 or not (np.diff(np.array(breaks, dtype=float)) > 0).all()):
        raise ValueError("the breaks must rise, with one level more than there are breaks")

    def finish(found: Distinct) -> dict[str, Any]:
        ends, values = found.quantiles(shares), found.values
        if len(values) > 1:  # a value that many rows share closes a bin; the largest has to open one
            ends[ends >= values[-1]] = values[-2]
        below, first = np.unique(np.searchsorted(values, ends, "right"), return_index=True)
        ends = ends[first[below < len(values)]]  # no bin is empty
        *names, last = intervals(np.r_[-np.inf, ends, np.inf], True, False, 3)
        return {"breaks": ends.tolist(), "levels": [*names, f"{last[:-1]})"]}

    return None if levels else rank_learner(shares, finish, near)
