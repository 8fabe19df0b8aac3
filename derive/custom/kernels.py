"""From a specification to the source of a kernel that has passed its check, or an error that names the cause."""

import json
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import sympy
from sympy import Expr, Rational, Symbol, oo

from .. import pipeline
from ..emit.printer import Unprintable, module
from ..measure import own, run
from ..measure.errors import Miss
from ..stages.statement import ETA, Range, Statement, Y, variables
from .specification import Specification
from .tree import from_tree

LONGEST_FOR_A_FILE = 20  # CPU seconds of algebra, for a likelihood that somebody else may have written
MOST_STEPS = 2000


@cache
def statement_of(text: str) -> Statement:
    specification = Specification(**json.loads(text))
    positive = [is_positive for _, is_positive, _ in specification.columns]
    symbols = variables(len(specification.parameters), positive)
    ranges = tuple(
        Range(-oo if lower is None else Rational(str(lower)), oo if upper is None else Rational(str(upper)))
        for _, lower, upper in specification.parameters
    )
    mean = None if specification.mean is None else from_tree(specification.mean, symbols)
    has_two_cases = specification.is_binary and not specification.takes_shares
    row, support = from_tree(specification.log_likelihood, symbols), specification.outcome_support()
    is_positive = support.lower >= 0 and not support.holds(np.zeros(1))[0]
    return Statement(row, mean, ranges, tuple(positive), has_two_cases, has_positive_outcome=is_positive)


def check_of(specification: Specification) -> own.Check:
    data = [specification.outcomes, *(values for _, _, values in specification.columns)]
    return own.Check(specification.span, specification.tolerance, data)


class _OutOfTime(BaseException):
    """Not an Exception, which SymPy might catch."""


@contextmanager
def time_limit(is_limited: bool) -> Iterator[None]:
    """No limit on a tree's size bounds SymPy's time, and a profile hook can stop it in any thread."""
    if not is_limited:
        yield
        return
    deadline, calls, before = time.thread_time() + LONGEST_FOR_A_FILE, 0, sys.getprofile()

    def watch(*_: Any) -> None:
        nonlocal calls
        calls += 1
        if not calls % 1024 and time.thread_time() > deadline:
            raise _OutOfTime

    sys.setprofile(watch)
    try:
        yield
    except (_OutOfTime, RecursionError):
        raise ValueError(
            f"The saved likelihood is too involved to derive in {LONGEST_FOR_A_FILE} seconds. If you trust it,"
            " derive it once on this machine with logreg.derive.likelihood."
        ) from None
    finally:
        sys.setprofile(before)


def _source(statement: Statement, kernel: str) -> str:
    if len(pipeline.forms(statement, kernel).steps.steps) > MOST_STEPS:
        raise ValueError(f"The likelihood is too large: its kernel would have more than {MOST_STEPS:,} steps.")
    return module("A likelihood of one's own.", [pipeline.source(statement, kernel)])


def checked(text: str, kernel: str, names: Sequence[str], is_trusted: bool) -> dict[str, Any]:
    """The kernel's source, and the largest error that was measured."""
    statement, check = statement_of(text), check_of(Specification(**json.loads(text)))
    blame = _Blame(statement, kernel, check, names)
    with time_limit(not is_trusted):
        try:
            source = _source(statement, kernel)
        except Unprintable as error:
            raise blame.uncompilable(error) from None
    compiled = run.compiled(source, kernel)
    with time_limit(not is_trusted):
        miss = own.measure(statement, kernel, compiled, check)
    if miss is None:
        raise ValueError(
            f"{blame.as_typed(blame.whole)} is not a finite real number for any {names[0]} within ±{check.span:g} and"
            f" {names[1]} in {tuple(check.data[0])}. Pass outcomes= and span= that suit it."
        )
    if miss.error > check.tolerance:
        raise blame.inaccurate(miss, search=is_trusted)
    return {"source": source, "error": miss.error}


def uncompilable(culprit: Any, cause: str = "it has") -> ValueError:
    return ValueError(
        f"{culprit} cannot be compiled: {cause} no compiled form. Use real, twice differentiable functions: powers,"
        " exp, log, erf, erfc, the trigonometric and hyperbolic ones, and gamma and its relatives."
    )


class _Blame:
    """Finds the innermost part of what was typed that has the fault."""

    def __init__(self, statement: Statement, kernel: str, check: own.Check, names: Sequence[str]) -> None:
        self.statement, self.check, self.names = statement, check, names
        self.whole = statement.chance_of_success() if kernel in ("mean", "probabilities") else statement.log_likelihood

    def as_typed(self, expression: Expr) -> Expr:
        with sympy.evaluate(False):
            return expression.xreplace(dict(zip(self.statement.variables, map(Symbol, self.names), strict=True)))

    def _parts(self) -> Iterator[Statement]:
        for part in dict.fromkeys(sympy.postorder_traversal(self.whole)):
            if isinstance(part, Expr) and part.args and part.has(ETA, *self.statement.parameters):
                yield replace(self.statement, log_likelihood=part)

    def uncompilable(self, error: Unprintable) -> ValueError:
        culprit = error.part
        for part in self._parts():
            try:
                _source(part, "loss")
            except Unprintable as inner:
                culprit, error = part.log_likelihood, inner
                break
        cause = "it has" if error.part.func == culprit.func else f"its derivatives need {error.part.func}, which has"
        return uncompilable(self.as_typed(culprit), cause)

    def inaccurate(self, miss: Miss, search: bool) -> ValueError:
        channels = len(self.statement.channels)
        check = self.check._replace(data=[[value] for value in miss.point[channels:]])

        def fails(part: Statement) -> bool:
            found = own.measure(part, "loss", run.compiled(_source(part, "loss"), "loss"), check)
            return found is not None and found.error > check.tolerance

        sums = (part for part in self._parts() if search and not part.log_likelihood.is_Mul)
        culprit = next((part.log_likelihood for part in sums if fails(part)), self.whole)
        eta, y, *others = self.names
        labels = [
            eta,
            *(f"{name} (on its link's scale)" for name in others[: channels - 1]),
            y,
            *others[channels - 1 :],
        ]
        place = " and ".join(f"{label} = {value:g}" for label, value in zip(labels, miss.point, strict=True))
        quantity = ("value", "first derivative", "second derivative")[(miss.result > 0) + (miss.result > channels)]
        return ValueError(
            f"{self.as_typed(culprit)} is inaccurate in floating point. At {place} the kernel's {quantity} has the size"
            f" {abs(miss.computed):.12g}, not {abs(miss.exact):.12g}. Rewrite that part so that it neither cancels nor"
            " overflows, or pass a smaller span= or a larger tolerance=."
            + " If a column is positive, declaring its symbol so allows more rewrites."
            * (not all(self.statement.positive_columns))
            + f" If {y} is positive, outcome=(0, oo) allows more rewrites."
            * (culprit.has(Y) and min(self.check.data[0]) < 0)
        )
