"""Comparisons, and R's logic of three values: true, false and missing."""

import operator
from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from logreg.data.formula.levels import Coded, as_level, categorize, find_levels, list_some, looks_numeric
from logreg.data.formula.values import (
    are_dates,
    as_list,
    dates,
    gaps_of,
    has_labels,
    has_zone,
    is_date,
    is_logical,
    is_na,
    is_number,
    is_text,
    logical,
    numbers,
    one_or_column,
)

Test = Callable[[Any, Any], Any]


def compare(test: Test, left: Any, right: Any) -> Any:
    gaps = gaps_of(left) | gaps_of(right)
    if is_number(left) and isinstance(right, int | float):  # the commonest case needs none of the questions below
        return logical(test(*_as_numbers(left, right)), gaps)
    if is_na(left) or is_na(right):
        return logical(False, gaps)
    if is_date(left) or is_date(right):
        return logical(test(*_as_dates(left, right)), gaps)
    if not any(has_labels(side) or is_text(side) for side in (left, right)):
        return logical(test(*_as_numbers(left, right)), gaps)
    is_equality = test in (operator.eq, operator.ne)
    return logical(test(*(_as_codes if is_equality else _as_ranks)(left, right)), gaps)


def _as_numbers(*sides: Any) -> list[Any]:
    """In the coarser precision of the two, so that 5.7 equals a float32's 5.7. Whole numbers stay exact."""
    kinds = [np.asarray(side).dtype for side in sides]
    if all(kind.kind in "iu" for kind in kinds):
        return list(sides)
    precision = np.float32 if any(kind.char == "f" for kind in kinds) else np.float64
    return [numbers(side).astype(precision, copy=False) for side in sides]


def _as_dates(left: Any, right: Any) -> list[Any]:
    column = left if is_date(left) else right
    if is_date(column) and column.dtype.kind == "m":
        return [pd.Timedelta(side) if isinstance(side, str) else side for side in (left, right)]
    in_utc = has_zone(left) and has_zone(right)
    sides = [dates(left, in_utc), dates(right, in_utc)]
    zone = sides[0].tz or sides[1].tz
    return [side if side.tz else side.tz_localize(zone) for side in sides]


def _as_coded(value: Any) -> Coded:
    if isinstance(value, str | int | float):
        return Coded(np.zeros((), dtype=np.intp), () if is_na(value) else (as_level(value),))
    return categorize(one_or_column(value))


def _as_codes(left: Any, right: Any) -> list[Any]:
    """As in R, a number and a label are equal if they are written alike."""
    for column, label in ((left, right), (right, left)):
        if isinstance(label, str) and is_number(column):
            return _as_numbers(column, _number_in(label))
        if isinstance(label, str) and is_logical(column) and find_levels([label], (False, True)) == [-1]:
            raise ValueError(f"the column holds TRUE and FALSE, never {label!r}")
    left, right = _as_coded(left), _as_coded(right)
    return [left.positions(left.levels), right.positions(left.levels)]


def _number_in(label: str) -> Any:
    number = int(label) if label.isdecimal() else as_level(float(label)) if looks_numeric(label) else None
    if number is None or str(number) != label:
        raise ValueError(f"the column holds numbers, never the label {label!r}")
    return number


def _as_ranks(left: Any, right: Any) -> list[Any]:
    sides = [_as_coded(left), _as_coded(right)]
    scale = next((side.levels for side in sides if side.ordered), None)
    if scale is not None and all(-1 not in find_levels(side.levels, scale) for side in sides):
        if all(side.levels == scale for side in sides if side.ordered):
            return [side.positions(scale) for side in sides]
        raise ValueError("the two ordered factors have different levels")
    if not is_text(left) and not is_text(right):
        return [numbers(left), numbers(right)]
    if all(are_dates(side.levels) for side in sides):
        return _as_dates(left, right)
    if scale is not None:
        raise ValueError(f"an ordered factor compares with its own levels only, which are {list_some(scale)}")
    raise ValueError(
        "it needs numbers, dates written as 2024-01-31, or an ordered factor, and was given text. Give the "
        "order with ordered(x, levels=c(...)), or read labels as numbers with as.numeric(as.character(x))"
    )


def among(x: Any, values: Any) -> Any:
    """R's %in%, which is never missing."""
    values = as_list(values)
    wanted = [as_level(value) for value in values if not is_na(value)]
    if is_number(x):
        wanted = [_number_in(value) if isinstance(value, str) else value for value in wanted]
        found = np.isin(*_as_numbers(x, np.array(wanted)))
    else:
        found = _as_coded(x).positions(wanted) >= 0
    return found if len(wanted) == len(values) else found | gaps_of(x)


def both(*sides: Any) -> Any:
    return negate(either(*map(negate, sides)))


def either(*sides: Any) -> Any:
    values = list(map(numbers, sides))
    truth = reduce(np.logical_or, (np.abs(value) > 0 for value in values))
    return logical(truth, reduce(np.logical_or, map(np.isnan, values)) & ~truth)


def negate(x: Any) -> Any:
    x = numbers(x)
    return logical(x == 0, np.isnan(x))


def where(test: Any, yes: Any, no: Any) -> Any:
    test = numbers(test)
    if is_text(yes) or is_text(no):
        levels, (first, second) = _pooled(yes, no)
        return Coded(np.where(np.isnan(test), -1, np.where(test != 0, first, second)), levels)
    chosen = np.where(np.isnan(test), np.nan, np.where(test != 0, numbers(yes), numbers(no)))
    typed = [side for side in (yes, no) if not is_na(side)]
    return logical(chosen == 1, np.isnan(chosen)) if typed and all(map(is_logical, typed)) else chosen


def fillna(x: Any, value: Any) -> Any:
    gaps = gaps_of(x)
    if is_date(x):
        return x.fillna(_as_dates(x, value)[1])
    if not has_labels(x):
        return where(gaps, value, x)
    levels, (own, other) = _pooled(x, value)
    return replace(x, codes=np.where(gaps, other, own), levels=levels)


def _pooled(*sides: Any) -> tuple[tuple[Any, ...], list[np.ndarray]]:
    """The levels of all, and each one's codes into them."""
    coded = list(map(_as_coded, sides))
    levels = tuple(dict.fromkeys(level for side in coded for level in side.levels))
    return levels, [side.positions(levels) for side in coded]
