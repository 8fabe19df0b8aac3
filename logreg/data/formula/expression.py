"""One variable of a formula, with its label."""

from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from logreg.data.formula.evaluation import blame, is_row_by_row, value_of
from logreg.data.formula.frame import Frame
from logreg.data.formula.grammar import shorten
from logreg.data.formula.levels import Coded, categorize
from logreg.data.formula.transforms import SPLINES
from logreg.data.formula.tree import KEEP_LABELS, Call, Column, Node, columns_in_rows, makes_gaps, walk
from logreg.data.formula.values import is_factor, is_number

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
        return not any(call.learner() and not call.is_idle(labelled) for call in self.calls)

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
