"""subset= as a condition on a table's columns, written as in a formula."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from logreg.data.formula import Formula, Frame
from logreg.data.formula.expression import Expression
from logreg.data.formula.levels import Coded


class Condition(str):
    """The text, with the expression that it was read as."""

    expression: Expression

    @classmethod
    def parse(cls, text: str, names: Sequence[str], scope: Any, any_case: bool) -> "Condition":
        try:
            formula = Formula.parse(f"I({text}) ~ 1", names, scope=scope, any_case=any_case)
        except ValueError as error:
            raise ValueError(f"subset= is neither a column nor a condition such as 'age >= 18'. {error}") from None
        condition = cls(text)
        condition.expression = formula.outcome[0]
        if not condition.expression.columns:
            raise ValueError(f"subset= must name a column, or be a condition on some such as 'age >= 18', not {text!r}")
        return condition

    def values(self, frame: Frame) -> np.ndarray:
        if not frame.n_rows:
            return np.zeros(0, dtype=bool)
        if not self.expression.is_learnt([name for name, each in frame.columns.items() if isinstance(each, Coded)]):
            raise ValueError(f"subset={str(self)!r} depends on all the rows together. Write its constants as numbers")
        self.expression.check_row_by_row(frame)
        value = self.expression.value(frame)
        return value.decode() if isinstance(value, Coded) else value
