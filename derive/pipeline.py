"""The one road from a stated likelihood to a kernel: stabilise, differentiate, lower, emit."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import combinations_with_replacement
from typing import NamedTuple

from sympy import Expr, Symbol

from .emit import rows
from .links import logit
from .stages.lowering import lower
from .stages.rewrites import stabilise
from .stages.stable import parts_of
from .stages.statement import ETA, Statement, Y
from .steps import Steps

SUMMARIES = {
    "loss": "Minus the log-likelihood of each row, and its two derivatives.",
    "mean": "The mean of the outcome, and its two derivatives.",
    "probabilities": "The probability of each class, a line of `slope` each.",
    "curvature": "The loss's second derivative by the linear predictor, and its two derivatives.",
}


class Forms(NamedTuple):
    steps: Steps
    results: list[Expr]


def order_of(kernel: str) -> int:
    """How many times the kernel's function has been differentiated already. `derivative_n` names any order."""
    return 2 if kernel == "curvature" else int(kernel.partition("derivative_")[2] or 0)


def with_derivatives(
    function: Expr, channels: Sequence[Symbol], by: Callable[[Expr, Symbol], Expr] = lambda e, x: e.diff(x)
) -> list[Expr]:
    """The function, its gradient, and the upper triangle of its Hessian by rows."""
    gradient = {x: by(function, x) for x in channels}
    return [function, *gradient.values(), *(by(gradient[a], b) for a, b in combinations_with_replacement(channels, 2))]


def _results(statement: Statement, kernel: str, functions: list[Expr]) -> list[Expr]:
    if kernel == "probabilities":
        return functions
    [function] = functions
    for _ in range(order_of(kernel)):
        function = function.diff(ETA)
    return with_derivatives(function, statement.channels)


def textbook(statement: Statement, kernel: str) -> list[Expr]:
    """A kernel's results straight from the statement: what proofs and measurements compare it with."""
    return _results(statement, kernel, [statement.on_link_scale(e) for e in statement.stated(kernel)])


def stabilised(statement: Statement, expression: Expr) -> Expr:
    if statement.has_two_cases and expression.has(Y):
        expression = Y * expression.subs(Y, 1) + (1 - Y) * expression.subs(Y, 0)
    y = Symbol(Y.name, positive=True) if statement.has_positive_outcome else Y
    expression = statement.on_link_scale(expression, parts_of(logit.LINK).p).xreplace({Y: y})
    return stabilise(expression, statement.link).xreplace({y: Y})


@cache
def forms(statement: Statement, kernel: str) -> Forms:
    stable = [stabilised(statement, expression) for expression in statement.stated(kernel)]
    return Forms(*lower(_results(statement, kernel, stable)))


def source(statement: Statement, kernel: str) -> str:
    summary = SUMMARIES.get(kernel, "A derivative of the loss by the linear predictor, and its two derivatives.")
    return rows.source(kernel, summary, statement.channels, statement.data, *forms(statement, kernel))
