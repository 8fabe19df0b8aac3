"""One variable of a formula, with its label; and the rows in which every variable has a value."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from logreg.data.formula.evaluation import blame, is_row_by_row, value_of
from logreg.data.formula.frame import Frame
from logreg.data.formula.grammar import shorten
from logreg.data.formula.levels import Coded, categorize
from logreg.data.formula.transforms import SPLINES
from logreg.data.formula.tree import KEEP_LABELS, Call, Column, Node, columns_in_rows, makes_gaps, makes_nan, walk
from logreg.data.formula.values import gaps_of, is_factor, is_number
from logreg.errors import warn_caller

_NAN_IN = "NaN in "
_KEEP_GAPS = (*SPLINES, "poly", "scale", "center", "qcut", "lump")


@dataclass(frozen=True, eq=False)
class Expression:
    label: str
    node: Node

    @cached_property
    def columns(self) -> tuple[str, ...]:
        if isinstance(self.node, Column):
            return (self.node.name,)
        return tuple(dict.fromkeys(node.name for node in walk(self.node) if isinstance(node, Column)))

    @cached_property
    def calls(self) -> list[Call]:
        return [node for node in walk(self.node) if isinstance(node, Call)] if isinstance(self.node, Call) else []

    @property
    def source(self) -> str | None:
        """The column, if the expression is just that, perhaps inside C()."""
        return node.name if isinstance(node := self._inside(("C",)), Column) else None

    @property
    def names(self) -> list[str]:
        """What reference= may call it: its label, and the column whose levels it has."""
        return [self.label, node.name] if isinstance(node := self._inside(KEEP_LABELS), Column) else [self.label]

    def _inside(self, functions: Container[Any]) -> Node:
        node = self.node
        while isinstance(node, Call) and node.function in functions:
            node = node.arguments[0]
        return node

    @cached_property
    def core(self) -> "Expression":
        """What decides the rows in which it is missing. The calls around that need not have learnt anything yet."""
        return Expression(self.label, self._inside(_KEEP_GAPS))

    @cached_property
    def spare(self) -> frozenset[Any]:
        """The levels that fill(), lump() and qcut() provide for, whether or not a row of the fit has them."""
        node, found = self.node, set[Any]()
        while isinstance(node, Call) and node.function in (*KEEP_LABELS, "qcut", "I"):
            given = node.constants
            found.update(given["levels"] if node.function == "qcut" else [given["label"]] if "label" in given else [])
            node = node.arguments[0]
        return frozenset(found)

    @cached_property
    def needs(self) -> set[str]:
        """The columns without which a row has no value."""
        return columns_in_rows(self.node, surely=True)

    @cached_property
    def unfilled(self) -> tuple[str, ...]:
        """The columns whose gaps can leave a row without a value."""
        return tuple(filter(columns_in_rows(self.node, surely=False).__contains__, self.columns))

    @cached_property
    def makes_gaps(self) -> bool:
        return makes_gaps(self.node)

    @cached_property
    def has_plain_gaps(self) -> bool:
        """Whether `needs` alone tells the rows in which it is missing."""
        return not self.calls or (not self.makes_gaps and self.needs == set(self.unfilled))

    def is_learnt(self, labelled: Container[str]) -> bool:
        return not any(call.lesson() and not call.is_idle(labelled) for call in self.calls)

    def value(self, frame: Frame) -> np.ndarray | Coded:
        """Numbers, one or several to a row, or a factor. Some may be missing."""
        if isinstance(self.node, Column):
            value = frame.marked(self.node.name)
        elif (ready := frame.handed_on.pop(self.node, None)) is not None:
            return ready
        else:
            with blame(self.label):
                value = value_of(self.node, frame)
        if not is_factor(value) and not is_number(value):
            raise ValueError(
                f"{shorten(self.label)} holds {getattr(value, 'dtype', type(value).__name__)}, not numbers or levels. "
                "Make a date a number, as in I(date.dt.year) or a column of days, or a factor with C(date)."
            )
        shape = (value.codes if isinstance(value, Coded) else value).shape
        if shape[:1] != (frame.n_rows,) or len(shape) > 2 - is_factor(value) or 0 in shape[1:]:
            raise ValueError(f"{shorten(self.label)} must give one value for each row.")
        return categorize(value) if is_factor(value) else value

    def evaluate(self, frame: Frame) -> np.ndarray | Coded:
        """The value on complete rows: finite numbers, or a level in every row."""
        value = self.value(frame)
        if not value.has_gaps if isinstance(value, Coded) else np.isfinite(value).all():
            return value
        at = tuple(np.argwhere(value.codes < 0 if isinstance(value, Coded) else ~np.isfinite(value))[0])
        raise self.undefined("has no value" if isinstance(value, Coded) else f"is {value[at]}", frame, at[0])

    def undefined(self, fault: str, frame: Frame, row: int) -> ValueError:
        inputs = ", ".join(f"{name} = {frame.values(name)[row]}" for name in self.columns[:10])
        return ValueError(
            f"{shorten(self.label)} {fault} in {frame.place(row)}, where {inputs}. "
            "Change the term or the value, or leave out such rows."
        )

    def check_row_by_row(self, frame: Frame) -> None:
        """Refuse a user's function whose value in one row depends on the others: new data would change it."""
        for call in (call for call in self.calls if call.is_own):
            with blame(self.label):
                is_sound = is_row_by_row(call, frame)
            if not is_sound:
                raise ValueError(
                    f"The value of {self.label} in a row depends on the other rows, so new data would be coded "
                    "differently. Use center(), scale(), mean(), sd(), median() or quantile(), which keep the "
                    "fit's constants, or compute the column beforehand."
                )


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
