"""The exact meaning of stable steps.

A condition only chooses between forms that round differently. So no condition is ever assumed: each outcome
of each one is followed, and every form that can be reached must equal the textbook's.
"""

from collections.abc import Iterator, Mapping

from sympy import Abs, Basic, Expr, S, Symbol

from ..primitives import MEANINGS, where
from ..steps import Steps
from .algebra import is_zero


class _Undecided(Exception):
    """Carries a condition whose outcome has not been chosen yet."""


def _meaning(steps: Steps, result: Basic, inputs: Mapping[Symbol, Basic], outcomes: dict[Basic, bool]) -> Expr:
    definitions = {step.symbol: step.expression for step in steps.steps}
    values = dict(inputs)

    def holds(condition: Basic) -> bool:
        if condition in (S.true, S.false):
            return bool(condition)
        if condition not in outcomes:
            raise _Undecided(condition)
        return outcomes[condition]

    def value(e: Basic) -> Basic:
        if e in definitions and e not in values:
            values[e] = value(definitions[e])
        if not e.args:
            return values.get(e, e)
        if e.func == where:
            return value(e.args[1 if holds(value(e.args[0])) else 2])
        arguments = [value(argument) for argument in e.args]
        if e.func == Abs:
            return -arguments[0] if holds(arguments[0] < 0) else arguments[0]
        return MEANINGS.get(e.func, e.func)(*arguments)

    return value(result)


def branches(steps: Steps, result: Basic, inputs: Mapping[Symbol, Basic]) -> Iterator[Expr]:
    """The result in exact arithmetic, once for each way through the conditions."""
    pending: list[dict[Basic, bool]] = [{}]
    while pending:
        outcomes = pending.pop()
        try:
            yield _meaning(steps, result, inputs, outcomes)
        except _Undecided as undecided:
            pending += [{**outcomes, undecided.args[0]: outcome} for outcome in (True, False)]


def computes(steps: Steps, result: Basic, textbook: Expr, inputs: Mapping[Symbol, Basic] | None = None) -> bool:
    return all(is_zero(form - textbook) for form in branches(steps, result, inputs or {}))
