"""Transforms that make factors or read their levels."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, product
from math import prod
from typing import Any

import numpy as np

from logreg.data.formula.levels import (
    MAX_LEVELS,
    Coded,
    Level,
    as_level,
    as_text,
    categorize,
    find_levels,
    list_some,
    looks_numeric,
)
from logreg.data.formula.quantiles import Distinct
from logreg.data.formula.summaries import Learner, Shape, Tally
from logreg.data.formula.values import (
    are_dates,
    as_list,
    flag,
    has_labels,
    is_date,
    is_logical,
    numbers,
    one_column,
    whole_number,
)

MAX_INTERVALS = 10_000
UNSEEN_ADVICE = 'Recode the level, or predict with unseen="missing" or unseen="average"'
_NO_UNIT = "dates have no unit of their own. Add a column of days since some start, or take a part, as in year(x)"


def factor(
    x: Any, levels: Any = None, *, others: Sequence[Level] | None = (), ordered: bool = False, **coding: Any
) -> Coded:
    """`others` are labels that `levels` leaves out, and that become missing values.

    The other options (reference, position, contrast) are not used here: they decide the columns, when the
    coding is learnt.
    """
    coded = categorize(x)
    if levels is None:
        if is_logical(coded) and coded.levels:  # as a factor it has labels, in the same order in every chunk
            coded = Coded(coded.positions((False, True)), (False, True), own_order=True)
        return replace(coded, ordered=True) if ordered else coded
    levels = _distinct_levels(levels)
    for at, place in enumerate(find_levels(coded.levels, [*levels, *(others or ())])):
        if place < 0 and coded.counts[at]:
            raise ValueError(f"the level {coded.levels[at]!r} is not among levels= {list_some(levels)}")
    return Coded(coded.positions(levels), tuple(levels), own_order=True, ordered=True)


def _distinct_levels(levels: Any) -> list[Level]:
    levels = list(map(as_level, as_list(levels)))
    if len(set(levels)) < len(levels):
        raise ValueError("levels= lists a level twice")
    return levels


def factor_learner(levels: Any = None, others: Any = (), **rest: Any) -> Learner | None:
    def finish(tally: Tally) -> dict[str, Any]:
        listed, seen = _distinct_levels(levels), tally.require_levels()
        left_out = [level for level, at in zip(seen, find_levels(seen, listed), strict=True) if at < 0]
        absent = [level for level, at in zip(listed, find_levels(listed, seen), strict=True) if at < 0]
        if left_out and absent:  # a slip of the pen would otherwise drop a level's rows
            raise ValueError(f"the level {left_out[0]!r} is not among levels=, and no row has {absent[0]!r}")
        return {"others": left_out}

    return Learner(lambda x, weights: Tally.of(categorize(x)), finish) if others is None else None


def reference_place(levels: Sequence[Level], reference: Any = None, position: Any = None) -> int:
    """Where the reference is. `position` is a number as R takes it, which a user may have meant as a label."""
    label = as_level(reference if position is None else position)
    place = find_levels([label], levels)[0]
    if position == "last":
        return len(levels) - 1
    if position is not None and isinstance(label, int) and 1 <= label <= len(levels):
        if place in (-1, label - 1):
            return label - 1
        raise ValueError(
            f"the reference {label} could be a label or a position. Write {as_text(label)!r} in quotes for that "
            f"label, or {as_text(levels[label - 1])!r} for level number {label}"
        )
    if place < 0:
        raise ValueError(f"the reference {label!r} is not among the levels in the rows used, {list_some(levels)}")
    return place


def first(levels: Sequence[Level], place: int) -> tuple[Level, ...]:
    return (levels[place], *levels[:place], *levels[place + 1 :])


def known(
    x: Any, levels: Sequence[Level] | None = None, ordered: bool = False, is_open: bool = False, **learner: Any
) -> Any:
    """The factor with the fit's levels in the fit's order, whatever categories new data brings along."""
    if levels is None:  # it has nothing to learn from numbers
        return x
    coded = categorize(x)
    places = find_levels(coded.levels, levels)
    unseen = [level for at, level in enumerate(coded.levels) if places[at] < 0 and coded.counts[at]]
    if unseen and not is_open:
        raise ValueError(
            f"the data has the level {unseen[0]!r}, which the fit never saw. It knows {list_some(levels)}. "
            + UNSEEN_ADVICE
        )
    levels = (*levels, *unseen)
    return Coded(coded.positions(levels), levels, own_order=True, ordered=ordered)


def known_learner(
    use: str = "", asked: Sequence[Any] = (), drop: bool = False, levels: Any = None, **rest: Any
) -> Learner | None:
    """`use` is what reads the factor: "codes", "numbers", "compare" (with the labels `asked`), or an "own" function."""

    def finish(tally: Tally | Shape) -> dict[str, Any] | None:
        if isinstance(tally, Shape) or (use not in ("codes", "numbers") and tally.counts is None):
            return None
        held = tally.require_levels()
        places = find_levels(map(as_level, asked), held)
        if "" in asked:
            raise ValueError("empty text is a missing value, so ask for it with is.na(x)")
        if -1 in places:
            raise ValueError(f"no row has the label {asked[places.index(-1)]!r}. The labels are {list_some(held)}")
        if use == "numbers" and tally.order is None and held and are_dates(held):  # as a text file holds dates
            raise ValueError(_NO_UNIT)
        is_scale = are_dates(held) or not any(isinstance(level, str) for level in held)
        if (use == "own" and tally.order is None) or (use == "compare" and is_scale and not tally.ordered):
            return None
        order = held if drop or tally.order is None else tuple(dict.fromkeys(tally.order))
        if rest:
            order = first(order, reference_place(order, **rest))
        return {"levels": list(order), "ordered": tally.ordered, "is_open": use == "own"}

    def summarise(x: Any, weights: np.ndarray | None) -> Tally | Shape:
        return Tally.of(x) if has_labels(x) else Shape(0)

    return Learner(summarise, finish) if levels is None else None


def unlisted(x: Any, levels: Any, others: Sequence[Level] | None = ()) -> np.ndarray:
    """Marks the rows that `factor` or `known` would refuse."""
    coded = categorize(x)
    return (coded.positions([*_distinct_levels(levels), *(others or ())]) < 0) & (coded.codes >= 0)


def stand_in(x: Any, levels: Any, others: Sequence[Level] | None = ()) -> Coded:
    """The first level in those rows."""
    coded = categorize(x)
    codes = np.where(unlisted(coded, levels, others), len(coded.levels), coded.codes)
    return Coded(codes, (*coded.levels, _distinct_levels(levels)[0]))


def relabel(x: Coded, labels: Any) -> Coded:
    labels = list(map(as_level, as_list(labels)))
    if len(labels) != len(x.levels):
        raise ValueError(f"labels= has {len(labels)} labels for the {len(x.levels)} levels {list_some(x.levels)}")
    levels = tuple(dict.fromkeys(labels))
    return Coded(x.recode(find_levels(labels, levels)), levels, own_order=True, ordered=x.ordered)


def interaction(*factors: Coded, sep: str = ".") -> Coded:
    sizes = [len(one.levels) for one in factors]
    length = sum(len(sep) + max(map(len, map(as_text, one.levels)), default=0) for one in factors)
    if prod(sizes) > MAX_LEVELS or prod(sizes) * length > 100 * MAX_LEVELS:
        raise ValueError(f"a factor may have up to {MAX_LEVELS:,} levels, or fewer if their labels are long")
    choices = product(*([as_text(level) for level in one.levels] for one in reversed(factors)))
    codes = sum(one.codes.astype(np.intp) * prod(sizes[:at]) for at, one in enumerate(factors))
    gaps = np.any([one.codes < 0 for one in factors], axis=0)
    return Coded(np.where(gaps, -1, codes), tuple(sep.join(reversed(choice)) for choice in choices), own_order=True)


def codes(x: Any) -> np.ndarray:
    if not has_labels(x):
        raise ValueError("only a factor has codes")
    return np.where(x.codes < 0, np.nan, x.codes)


def as_numeric(x: Any) -> Any:
    """A factor gives its levels' positions from 1, as in R."""
    if is_date(x):
        raise ValueError(_NO_UNIT)
    if not has_labels(x):
        return numbers(x)
    if all(map(looks_numeric, x.levels)) and any(float(level) != at for at, level in enumerate(x.levels, 1)):
        raise ValueError(
            f"the levels are {list_some(x.levels, 4)}, so this could mean their labels or their positions. Write "
            "as.numeric(as.character(f)) for the labels, or I(f.cat.codes + 1) for the positions"
        )
    return codes(x) + 1


def label_numbers(x: Any) -> Any:
    if not isinstance(x, Coded):
        return numbers(x)
    if words := [level for at, level in enumerate(x.levels) if not looks_numeric(level) and x.counts[at]]:
        raise ValueError(f"the label {words[0]!r} is not a number")
    return np.array([*(float(level) if looks_numeric(level) else np.nan for level in x.levels), np.nan])[x.codes]


def as_character(x: Any) -> Coded:
    coded = categorize(x)
    return Coded(coded.codes, tuple(map(as_text, coded.levels)))


def cut(
    x: Any,
    breaks: Any,
    labels: Any = None,
    include_lowest: bool = False,
    right: bool = True,
    dig_lab: int = 3,
    ordered_result: bool = False,
) -> Any:
    """Intervals as levels. A value in none of them is missing."""
    if not isinstance(breaks, list) or not 1 < len(breaks) <= MAX_INTERVALS + 1:
        raise ValueError(f"breaks must be a number of intervals or a list of their ends, at most {MAX_INTERVALS:,}")
    ends = np.sort(np.array(breaks, dtype=float))
    if not (ends[1:] > ends[:-1]).all():
        raise ValueError(f"the breaks {list_some(breaks)} must all differ")
    levels = intervals(ends, flag(right, "right"), flag(include_lowest, "include.lowest"), dig_lab)
    if getattr(x, "dtype", None) == np.float32:
        ends = ends.astype(np.float32)
    x = one_column(x)
    found = np.digitize(x, ends, right=bool(right)) - 1
    if include_lowest:
        found[x == ends[0 if right else -1]] = 0 if right else len(levels) - 1
    coded = Coded(np.where(found < len(levels), found, -1), levels, own_order=True, ordered=True)
    return coded if labels is None else codes(coded) + 1 if labels is False else relabel(coded, labels)


def intervals(ends: np.ndarray, right: bool, include_lowest: bool, least_digits: int) -> tuple[str, ...]:
    texts = [str(as_level(end)) for end in ends]
    if max(map(len, texts)) > 15:  # computed ends get as few digits as tell them apart
        for digits in range(whole_number(least_digits, "dig.lab", 1, 17), 18):
            texts = [str(as_level(float(f"{end:.{digits}g}"))) for end in ends]
            if len(set(texts)) == len(texts):
                break
    levels = [("({}, {}]" if right else "[{}, {})").format(*pair) for pair in pairwise(texts)]
    if include_lowest:
        at = 0 if right else -1
        levels[at] = f"[{levels[at][1:-1]}]"
    return tuple(levels)


def cut_learner(breaks: Any, **rest: Any) -> Learner | None:
    if isinstance(breaks, list) and len(breaks) != 1:
        return None
    count = whole_number(as_list(breaks)[0], "the number of intervals", 2, MAX_INTERVALS)

    def finish(extremes: Distinct) -> dict[str, Any]:
        low, high = extremes.values[[0, -1]]
        margin = ((high - low) or abs(low) or 1) / 1000
        ends = np.linspace(low, high, count + 1) if high > low else np.linspace(low - margin, low + margin, count + 1)
        return {"breaks": [float(low - margin), *ends[1:-1].tolist(), float(high + margin)]}

    return Learner(Distinct.extremes, finish)
