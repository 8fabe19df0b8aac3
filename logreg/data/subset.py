"""subset= as a condition on a table's columns. It is read, and learns its constants, as a formula's outcome."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from logreg.data.chunks.pieces import Piece, Pieces
from logreg.data.formula import Formula, Frame, learn
from logreg.data.formula.expression import Expression
from logreg.data.formula.levels import Coded


def parse_condition(text: str, names: Sequence[str], scope: Any, any_case: bool) -> Formula:
    try:
        condition = Formula.parse(f"I({text}) ~ 1", names, scope=scope, any_case=any_case)
    except ValueError as error:
        raise ValueError(f"subset= is neither a column nor a condition such as 'age >= 18'. {error}") from None
    if not condition.columns:
        raise ValueError(f"subset= must name a column, or be a condition on some such as 'age >= 18', not {text!r}")
    return condition


def learn_condition(condition: Formula, pieces: Pieces) -> Expression:
    return learn(condition, partial(pieces.reduce, _on_piece)).responses[0]


def _on_piece(piece: Piece, function: Callable, condition: Formula) -> Any:
    return function(piece.data, condition, piece.first_row)


def values_of(condition: Expression, frame: Frame) -> np.ndarray:
    values = condition.value(frame) if frame.n_rows else np.zeros(0, dtype=bool)
    return values.decode() if isinstance(values, Coded) else values
