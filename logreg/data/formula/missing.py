"""The rows in which every variable has a value, and the causes for which others are left out."""

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from logreg.data.formula.evaluation import blame, value_of
from logreg.data.formula.expression import Expression
from logreg.data.formula.frame import Frame
from logreg.data.formula.grammar import shorten
from logreg.data.formula.tree import Call, makes_nan
from logreg.data.formula.values import gaps_of
from logreg.errors import warn_caller

_NAN_IN = "NaN in "


def with_columns_present(frame: Frame, expressions: Sequence[Expression], required: Iterable[str]) -> Frame:
    """Without the rows that lack a required column, or one that an expression needs."""
    if not frame.gaps:
        return frame
    needed = set(required).union(*(expression.needs for expression in expressions))
    gaps = {name: marks for name, marks in frame.gaps.items() if name in needed}
    if gaps and frame.is_made_up:
        raise ValueError(f"The model has no prediction where {next(iter(gaps))!r} is missing. Give it a value.")
    if gaps and tuple(gaps) not in frame.completed:
        frame.completed[tuple(gaps)] = without_rows(frame, gaps.items())
    return frame.completed.get(tuple(gaps), frame)


def with_values_present(frame: Frame, expressions: Sequence[Expression]) -> Frame:
    """Without the further rows in which an expression is missing or NaN, as in R. `evaluate` reports infinity."""
    found: list[tuple[str, np.ndarray]] = []
    for expression in expressions if frame.n_rows else ():
        if expression.has_plain_gaps:
            continue
        if expression not in frame.absences:
            frame.absences[expression] = _absences(expression.core, frame, expression.core.node is expression.node)
        found += frame.absences[expression]
    if found:
        frame.handed_on.clear()
    return without_rows(frame, found)


def _absences(expression: Expression, frame: Frame, hands_on: bool) -> list[tuple[str, np.ndarray]]:
    """The rows without a value, by cause: a column's gaps, arithmetic, or the expression's own design."""
    causes = {name: frame.gaps[name] for name in expression.columns if name in frame.gaps}
    if not (causes or expression.makes_gaps):
        return []
    if not (gaps := gaps_of(value := expression.value(frame))).any():
        if hands_on:
            frame.handed_on[expression.node] = value
        return []
    if frame.is_made_up:
        raise expression.undefined("has no value", frame, int(gaps.argmax()))
    with blame(expression.label):
        if made := [_new_nan(call, frame) for call in expression.calls if makes_nan(call)]:
            causes[_NAN_IN + expression.label] = np.any(made, axis=0)
    rest = gaps & ~np.any(list(causes.values()), axis=0)
    return [*((name, gaps & marks) for name, marks in causes.items()), (expression.label, rest)]


def _new_nan(call: Call, frame: Frame) -> np.ndarray:
    gaps = gaps_of(value_of(call, frame))
    for child in call.children:
        gaps = gaps & ~gaps_of(value_of(child, frame))
    return gaps


def warn_of_nan(missing: Mapping[str, int], columns: Container[str], consequence: str) -> None:
    """A gap in the data is the user's own, but one that arithmetic makes may come as a surprise."""
    for cause, count in missing.items():
        if cause.startswith(_NAN_IN) and cause not in columns:
            warn_caller(
                f"The arithmetic in {shorten(cause.removeprefix(_NAN_IN))} gives NaN in {count:,} row(s), "
                f"{consequence}. To keep such rows, change the term or put it inside fill().",
                RuntimeWarning,
            )


def without_rows(frame: Frame, found: Iterable[tuple[str, np.ndarray]]) -> Frame:
    gaps: dict[str, Any] = {}
    for name, marks in found:
        gaps[name] = gaps[name] | marks if name in gaps else marks
    counts = {name: count for name, marks in gaps.items() if (count := int(np.count_nonzero(marks)))}
    return frame.without(np.any(list(gaps.values()), axis=0), counts) if counts else frame
