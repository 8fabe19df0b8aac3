"""The order in which tables and plots show a factor's levels. It has no bearing on the columns or the reference."""

import re
from collections.abc import Sequence
from typing import Any

from logreg.data.formula.coding import Coding, Variable
from logreg.data.formula.levels import Level, find_levels, sort_levels
from logreg.data.formula.terms import Part

_BELOW = r"<=?|≤|\b(?:under|below|up to|at most|(?:less|fewer|younger) than)"
_ABOVE = r">=?|≥|\b(?:over|above|at least|(?:more|greater|older) than)"
# A hyphen that follows a letter or a digit is no minus sign, and the comma in "(5,100]" is no separator of thousands.
_AMOUNT = re.compile(
    rf"(?:(?P<below>{_BELOW})|(?P<above>{_ABOVE})|(?P<bracket>[(\[]))?\s?[$€£¥]?(?P<minus>(?<!\w)[-−])?"
    r"(?P<number>(?(bracket)inf\b|\d{1,3}(?:,\d{3})+(?!\d))|\d*\.?\d+(?:e[-+]\d+)?)"
)
_UNIT = re.compile(r"(?<=\d)k\b|(?<![a-z])(?:hour|day|week|month|year)(?=s?\b)")
_ORDERING = ("C", "relabel", "cut", "qcut")
_SIZES = {"k": 1000, "hour": 1 / 8766, "day": 1 / 365.25, "week": 7 / 365.25, "month": 1 / 12, "year": 1}


def natural_order(levels: Sequence[Level]) -> list[Level]:
    """Numbers within text count by their value: "<18", "18-39", "120+", and then "unknown"."""
    in_dictionary = sort_levels(levels)
    readings = [_reading(level) for level in in_dictionary]
    places = {words: at for at, words in enumerate(sort_levels({reading[0] for reading in readings}))}
    keys = [(places[words], rest) for words, *rest in readings]
    return [in_dictionary[at] for at in sorted(range(len(keys)), key=keys.__getitem__)]


def _reading(level: Level) -> tuple[Any, ...]:
    """The words before the first number, its value, the side of it that is meant, and any further numbers."""
    if not isinstance(level, str):
        return "", level
    text = level.casefold()
    if not (found := _AMOUNT.search(text)):
        return (text,)
    unit = _UNIT.search(text, found.end())
    value = float(found["number"].replace(",", "")) * (-1 if found["minus"] else 1) * (_SIZES[unit[0]] if unit else 1)
    side = -1 if found["below"] else 1 if found["above"] or found["bracket"] == "(" else 0
    return text[: found.start()].strip(), value, side, [float(run) for run in re.findall(r"\d+", text[found.end() :])]


def shown_levels(variable: Variable) -> list[Level]:
    """A column's levels in their declared order, or else in their natural one."""
    return list(variable.levels) if _declares_order(variable) else natural_order(variable.levels)


def _declares_order(variable: Variable) -> bool:
    """Categories that are merely sorted, as pandas and R make them unasked, declare no order."""
    levels = list(variable.levels)
    return variable.ordered or levels not in (sort_levels(levels), sorted(levels, key=str))


def shown_order(part: Part, coding: Coding) -> list[int]:
    """The positions in `part.levels`, which has the reference first, in the order to show them."""
    levels, expression = part.levels, part.expression
    given = [call.constants for call in reversed(expression.calls) if call.function in _ORDERING]
    lists = [own[key] for own in given for key in ("labels", "levels") if isinstance(own.get(key), list)]
    lists += [natural_order(levels) for own in given if "breaks" in own]
    is_declared = bool(lists) or any(_declares_order(coding.variables[name]) for name in expression.columns)
    if not is_declared and all(len(_reading(level)) == 1 for level in levels):
        return list(range(len(levels)))  # words alone have no order of their own, so the reference leads
    lists += [shown_levels(coding.variables[name]) for name in expression.columns]
    lists.append(natural_order(levels) if list(levels[1:]) == sort_levels(levels[1:]) else levels)
    for order in lists:  # a transform may add one level, as for missing values, and that comes last
        places = find_levels(levels, order)
        if order and places.count(-1) <= (len(levels) > 2):
            break
    return sorted(range(len(levels)), key=lambda at: (places[at] < 0, places[at]))


def shown_columns(coding: Coding) -> list[int]:
    """The design's columns, with those of each term in the order of its levels."""
    orders = [shown_order(part, coding) if part.levels else [] for part in coding.parts]
    shown: list[int] = []
    for term, skips in zip(coding.terms, coding.skips, strict=True):
        columns, stride = [term.columns.start], 1
        for index, skip in skips.items():
            width = (part := coding.parts[index]).size - skip
            steps = [at - skip for at in orders[index] if at >= skip] if part.is_marks(skip) else range(width)
            columns, stride = [column + step * stride for step in steps for column in columns], stride * width
        shown += columns
    return shown
