"""The exact meaning of stable steps.

A condition only chooses between forms that round differently. So no identity assumes a condition: each outcome
of each one is followed, and every form that can be reached must equal the textbook's.
"""

from collections.abc import Iterator, Mapping

from sympy import Abs, Basic, Expr, S, Symbol

from ..algebra import is_zero
from ..primitives import MEANINGS, where
from ..steps import Steps


class _Undecided(Exception):
    """Carries a condition whose outcome has not been chosen yet."""


class Path:
    """One way through the conditions. `values` has the exact value of each part that is used on the way."""

    def __init__(self, steps: Steps, inputs: Mapping[Symbol, Basic], outcomes: dict[Basic, bool]) -> None:
        self.definitions = {step.symbol: step.expression for step in steps.steps if step.symbol not in inputs}
        self.values: dict[Basic, Basic] = dict(inputs)
        self.outcomes = outcomes

    def _holds(self, condition: Basic) -> bool:
        if condition in (S.true, S.false):
            return bool(condition)
        if condition not in self.outcomes:
            raise _Undecided(condition)
        return self.outcomes[condition]

    def stands_for(self, e: Basic) -> Basic | None:
        """What a name or a choice comes to on this path."""
        if e.func == where:
            return e.args[1 if self._holds(self.value(e.args[0])) else 2]
        if e.func == Abs:
            return -e.args[0] if self._holds(self.value(e.args[0]) < 0) else e.args[0]
        return self.definitions.get(e)

    def value(self, e: Basic) -> Basic:
        if e not in self.values:
            if (other := self.stands_for(e)) is not None:
                self.values[e] = self.value(other)
            else:
                self.values[e] = MEANINGS.get(e.func, e.func)(*map(self.value, e.args)) if e.args else e
        return self.values[e]


def paths(steps: Steps, result: Basic, inputs: Mapping[Symbol, Basic]) -> Iterator[Path]:
    pending: list[dict[Basic, bool]] = [{}]
    while pending:
        path = Path(steps, inputs, pending.pop())
        try:
            path.value(result)
        except _Undecided as undecided:
            pending += [{**path.outcomes, undecided.args[0]: outcome} for outcome in (True, False)]
        else:
            yield path


def computes(steps: Steps, result: Basic, textbook: Expr, inputs: Mapping[Symbol, Basic] | None = None) -> bool:
    forms = {path.value(result) for path in paths(steps, result, inputs or {})}
    return all(is_zero(form - textbook) for form in forms)
