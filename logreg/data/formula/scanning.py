"""One pass over one chunk: all that a coding still needs to know about its rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from logreg.data.formula.columns import is_factor, is_number
from logreg.data.formula.expression import Call, Column, Expression, blame, check_row_by_row, one_column, walk
from logreg.data.formula.frame import Frame, read_frame
from logreg.data.formula.levels import Coded, categorize
from logreg.data.formula.moments import Lesson
from logreg.data.formula.parse import Formula
from logreg.data.formula.summaries import Scan, Shape, Spread, Tally

MAX_CLASSES = 1000


@dataclass(frozen=True)
class Example:
    """One row. It shows what an expression gives once its constants are known, which saves a pass."""

    frame: Frame

    def merge(self, other: "Example") -> "Example":
        return self


def lessons(formula: Formula) -> Iterator[tuple[tuple[str, Any], Call, Lesson]]:
    """The calls that can learn their constants in this pass, as nothing inside them is still learning."""
    for index, expression in enumerate(formula.expressions):
        for at, call in enumerate(expression.calls):
            lesson = call.lesson()
            if lesson and not any(isinstance(n, Call) and n.lesson() for n in walk(call.arguments[0])):
                yield (expression.label, ("lesson", index, at)), call, lesson


def is_learnt(expression: Expression) -> bool:
    return not any(call.lesson() for call in expression.calls)


def scan(table: Any, formula: Formula, first_row: int = 0) -> Scan:
    frame = read_frame(table, formula.columns, first_row)
    return Scan(frame.n_rows, frame.missing, dict(_findings(frame, formula)) if frame.n_rows else {})


def _findings(frame: Frame, formula: Formula) -> Iterator[tuple[tuple[str, Any], Any]]:
    factors = set(formula.factor_columns)
    for name in dict.fromkeys(name for e in (*formula.parts, *formula.offsets) for name in e.columns):
        values = frame.columns[name]
        if name in factors or is_factor(values):
            yield (name, "column"), Tally.of(frame.coded(name))
        else:
            yield (name, "column"), Spread.of(values) if is_number(values) else Shape(0)
    for index, expression in enumerate(formula.expressions):
        if is_learnt(expression):
            check_row_by_row(expression, frame)
            yield (expression.label, index), describe(expression, frame)
    response = formula.outcome[0]
    if is_learnt(response) and isinstance(y := response.evaluate(frame), np.ndarray):
        yield (response.label, "values"), Tally.of(categorize(y.ravel()), MAX_CLASSES)
    for key, call, lesson in lessons(formula):
        argument = Expression(key[0], call.arguments[0])
        check_row_by_row(argument, frame)
        values = argument.evaluate(frame)
        with blame(argument.label):
            yield key, lesson.summarise(one_column(values))
        yield ("", "example"), Example(_first_row(frame))


def describe(expression: Expression, frame: Frame) -> Tally | Shape:
    if isinstance(expression.node, Column) and is_number(frame.columns[expression.node.name]):
        return Shape(1)
    value = expression.evaluate(frame)
    return Tally.of(value) if isinstance(value, Coded) else Shape(value.size // len(value))


def _first_row(frame: Frame) -> Frame:
    """A copy, which does not keep the chunk alive."""
    kept = None if frame.kept is None else frame.kept[: frame.kept.argmax() + 1].copy()
    return Frame(frame.take(np.zeros(1, dtype=np.intp)).columns, 1, kept, first_row=frame.first_row)
