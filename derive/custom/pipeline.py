"""`likelihood`: stabilise, differentiate, emit, compile, measure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import sympy
from sympy import Expr, Symbol

from .. import link
from ..emit.printer import Unprintable
from ..link import Curve
from ..proofs.claims import latex
from . import lowering
from .check import Kernel, Miss, worst_miss
from .family import DerivedFamily
from .stabilise import Stable, stabilise

OUTCOMES = (0.0, 1.0, 2.0, 7.0, 0.25, -1.0)
POINTS = 81
LEGEND = (
    "For a link with distribution function $`g`$, write $`\\bar{g} = 1 - g`$, $`S = -\\log g`$ and"
    " $`F = -\\log \\bar{g}`$."
    " These and their derivatives are computed by the link's proved stable forms."
)


def likelihood(
    log_likelihood: Expr,
    *,
    eta: Symbol,
    y: Symbol,
    mean: Expr | None = None,
    name: str = "custom",
    span: float = 10.0,
    outcomes: Sequence[float] = OUTCOMES,
    tolerance: float = 1e-8,
) -> DerivedFamily:
    """A family for `logreg.fit`, from the log-likelihood of one row.

    Parameters
    ----------
    log_likelihood : a SymPy expression in `eta`, the linear predictor, and `y`, the outcome.
    mean : the outcome's mean as an expression in `eta`. Prediction needs it.
    name : what summaries call the family.
    span, outcomes, tolerance : the compiled value and its two derivatives must be within this relative
        tolerance of mpmath's, for predictors within ±span and each of the outcomes, wherever the expression
        is defined. The second derivative's error is relative to the larger of the two derivatives.

    Raises
    ------
    ValueError : naming the part that cannot be compiled, or that makes the kernel inaccurate.
    """
    if not (isinstance(eta, Symbol) and isinstance(y, Symbol)) or eta == y:
        raise ValueError(f"eta= and y= must be two different SymPy symbols, not {eta!r} and {y!r}.")
    if name in ("binomial", "multinomial", "ordinal"):
        raise ValueError(f"name={name!r} belongs to a built-in family. Choose another.")
    if not (0 < span < np.inf and 0 < tolerance < np.inf and len(outcomes)):
        raise ValueError("span= and tolerance= must be positive and finite, and outcomes= must not be empty.")
    request = _Request(eta, y, float(span), tuple(map(float, outcomes)), float(tolerance))
    stated = request.canonical(log_likelihood, "The log-likelihood", {eta, y})
    stated_mean = None if mean is None else request.canonical(mean, "mean=", {eta})
    return replace(_derive(stated, stated_mean, request), name=name)


@dataclass(frozen=True)
class _Request:
    """The user's symbols, and what the kernel must be measured on."""

    eta: Symbol
    y: Symbol
    span: float
    outcomes: tuple[float, ...]
    tolerance: float

    def canonical(self, expression: Expr, role: str, allowed: set[Symbol]) -> Expr:
        """The expression in this package's real symbols, with exact numbers."""
        if not isinstance(expression, Expr):
            raise ValueError(f"{role} must be a SymPy expression, not {type(expression).__name__}.")
        if strangers := sorted(map(str, expression.free_symbols - allowed)):
            raise ValueError(
                f"{role} may depend only on {' and '.join(sorted(map(str, allowed)))}, but it holds"
                f" {', '.join(strangers)}. Substitute a number, or pass the very symbols that it was"
                " built from."
            )
        if not expression.has(self.eta):
            raise ValueError(f"{role} does not depend on the linear predictor {self.eta}.")
        exact = {number: sympy.Rational(str(number)) for number in expression.atoms(sympy.Float)}
        return expression.xreplace({self.eta: link.eta, self.y: link.y, **exact})

    def as_typed(self, expression: Expr) -> Expr:
        with sympy.evaluate(False):
            return expression.xreplace({link.eta: Symbol(self.eta.name), link.y: Symbol(self.y.name)})

    def measure(self, kernel: Kernel, expression: Expr, outcomes: Sequence[float]) -> Miss | None:
        return worst_miss(kernel, expression, np.linspace(-self.span, self.span, POINTS), outcomes, self.tolerance)


def _parts(expression: Expr) -> Iterator[Expr]:
    """Each subexpression once, the inner ones first."""
    parts = dict.fromkeys(sympy.postorder_traversal(expression))
    return (part for part in parts if isinstance(part, Expr) and (part.args or not part.is_Symbol))


def _derivatives(expression: Expr) -> Curve:
    return Curve.of(stabilise(expression), link.eta)


def _family(source: str) -> DerivedFamily:
    return DerivedFamily("custom", "custom", 0, source)


def _uncompilable(expressions: list[Expr], request: _Request, error: Unprintable) -> ValueError:
    culprit = error.part
    for part in (part for expression in expressions for part in _parts(expression)):
        try:
            lowering.source(_derivatives(part), None)
        except Unprintable as inner:
            culprit, error = part, inner
            break
    cause = "it has" if error.part.func == culprit.func else f"its derivatives need {error.part.func}, which has"
    return ValueError(
        f"{request.as_typed(culprit)} cannot be compiled: {cause} no compiled form. Use real, twice"
        " differentiable"
        " functions: powers, exp, log, erf, erfc, the trigonometric and hyperbolic ones, and"
        " loggamma of y alone."
    )


def _inaccurate(expression: Expr, miss: Miss, request: _Request) -> ValueError:
    def fails(part: Expr) -> bool:
        found = request.measure(_family(lowering.source(_derivatives(part), None)).loss, part, [miss.y])
        return found is not None and found.error > request.tolerance

    culprit = next(filter(fails, (part for part in _parts(expression) if part.has(link.eta))), expression)
    return ValueError(
        f"{request.as_typed(culprit)} is inaccurate in floating point. At {request.eta} = {miss.eta:g} and"
        f" {request.y} = {miss.y:g} the kernel's {miss.quantity} is {miss.computed:.12g}, not"
        f" {miss.exact:.12g}."
        " Rewrite that part so that it neither cancels nor overflows, or pass a smaller span= or a"
        " larger tolerance=."
    )


def _checked(kernel: Kernel, expression: Expr, outcomes: Sequence[float], request: _Request) -> float:
    miss = request.measure(kernel, expression, outcomes)
    if miss is None:
        raise ValueError(
            f"{request.as_typed(expression)} is not a finite real number for any {request.eta} within"
            f" ±{request.span:g} and {request.y} in {outcomes}. Pass outcomes= and span= that suit it."
        )
    if miss.error > request.tolerance:
        raise _inaccurate(expression, miss, request)
    return miss.error


@cache
def _derive(log_likelihood: Expr, mean: Expr | None, request: _Request) -> DerivedFamily:
    loss = Curve(*(-e for e in _derivatives(log_likelihood)))
    means = None if mean is None else _derivatives(mean)
    try:
        family = _family(lowering.source(loss, means))
    except Unprintable as error:
        raise _uncompilable([e for e in (log_likelihood, mean) if e is not None], request, error) from None

    def negated(z: np.ndarray, y: float) -> tuple[np.ndarray, ...]:
        return tuple(-result for result in family.loss(z, y))

    worst = _checked(negated, log_likelihood, request.outcomes, request)
    if mean is not None:
        worst = max(worst, _checked(lambda z, _: family.mean(z), mean, request.outcomes[:1], request))
    return replace(family, derivation=_report(log_likelihood, loss, means, worst, request, family.source))


def _report(stated: Expr, loss: Curve, mean: Curve | None, worst: float, request: _Request, source: str) -> str:
    def formulas(letter: str, curve: Curve) -> list[str]:
        return [f"```math\n{letter}{chr(39) * order} = {latex(e)}\n```" for order, e in enumerate(curve)]

    outcomes = ", ".join(f"{outcome:g}" for outcome in request.outcomes)
    blocks = [
        "## The log-likelihood of one row",
        f"```math\n\\ell = {latex(stated)}\n```",
        "## The loss, and its derivatives by the linear predictor",
        *[LEGEND] * any(e.has(Stable) for e in (*loss, *(mean or ()))),
        *formulas("L", loss),
        *(["## The mean", *formulas(r"\mu", mean)] if mean else []),
        "## The kernel",
        f"Its largest relative error against mpmath was {worst:.1e}, at {POINTS} predictors within"
        f" ±{request.span:g} and the outcomes {outcomes}, wherever the log-likelihood is defined.",
        f"~~~python\n{source}~~~",
    ]
    return "\n\n".join(blocks) + "\n"
