"""Functions that stand for stable forms. SymPy's chain rule turns each into others, so every order is stable."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import sympy
from sympy import Basic, Expr, Function, exp, log

from ..algebra import is_zero_by_cases
from ..facts import has_odds
from ..link import Link, Tails, textbook_tails, z
from ..links import logit
from ..primitives import MEANINGS
from ..steps import Steps

Form = Callable[[Expr], Expr]


class Part(Function):
    """One of the results of a link's `tails`."""

    is_real = True
    link: Link
    pick: Callable[[Tails], Expr]
    textbook: Expr
    derivative: Form
    label: str

    def fdiff(self, argindex: int = 1) -> Expr:
        return type(self).derivative(self.args[0])

    def meaning(self) -> Expr:
        return self.textbook.xreplace({z: self.args[0]})

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        text = rf"{self.label}_{{\mathrm{{{self.link.name}}}}}\left({printer._print(self.args[0])}\right)"
        return text if exp is None else f"{text}^{{{exp}}}"


class Chance(Part):
    """g or 1 - g."""

    is_positive = True
    minus_log: Form


class LogSum(Function):
    """log(exp(a) + exp(b))."""

    is_real = True

    def fdiff(self, argindex: int = 1) -> Expr:
        a, b = self.args
        return chance(logit.LINK, a - b if argindex == 1 else b - a)

    def meaning(self) -> Expr:
        return log(exp(self.args[0]) + exp(self.args[1]))

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        text = rf"\log\left(e^{{{printer._print(self.args[0])}}} + e^{{{printer._print(self.args[1])}}}\right)"
        return text if exp is None else f"{text}^{{{exp}}}"


class Parts(NamedTuple):
    p: Any
    q: Any
    success: Any
    failure: Any
    everything: tuple[type[Part], ...]


@cache
def parts_of(link: Link) -> Parts:
    """Results that the link computes by one step are one function, so that their terms cancel on paper."""
    forms, textbook = link.tails(Steps(), z), textbook_tails(link.cdf)
    classes: dict[Expr, Any] = {}

    def part(name: str, label: str, pick: Callable[[Tails], Expr], base: type = Part, **more: Any) -> Any:
        form = pick(forms)
        if base is Part and isinstance(pick(textbook), exp):
            return lambda u: pick(textbook).xreplace({z: u})  # a bare exponential is stable as it is
        if -form in classes:
            return lambda u: -classes[-form](u)
        attributes = {"link": link, "label": label, "pick": pick, "textbook": pick(textbook), **more}
        return classes.setdefault(form, type(f"{link.name}_{name}", (base,), attributes))

    def follows(function: Any, derivative: Form) -> None:
        if hasattr(function, "pick") and not hasattr(function, "derivative"):
            function.derivative = derivative

    def bend(u: Expr, order: int = 0) -> Expr:
        """g''/g', or its derivative."""
        ratio = q(z) - p(z) if has_odds(link) else sympy.cancel(textbook.mean.curve / textbook.mean.slope).expand()
        return ratio.diff(z, order).xreplace({z: u})

    def loss(name: str, label: str) -> Any:
        value = part(name, label, lambda tails: getattr(tails, name).value, is_positive=True)
        slope = part(f"{name}_slope", f"{{{label}'}}", lambda tails: getattr(tails, name).slope)
        curve = part(f"{name}_curve", f"{{{label}''}}", lambda tails: getattr(tails, name).curve)
        follows(value, slope)
        follows(slope, curve)
        # Both losses have curve = slope (slope + bend).
        follows(curve, lambda u: curve(u) * (slope(u) + bend(u)) + slope(u) * (curve(u) + bend(u, 1)))
        return value

    p = part("p", "g", lambda tails: tails.mean.value, Chance)
    q = part("q", r"\bar{g}", lambda tails: tails.complement, Chance)
    density = part("density", "{g'}", lambda tails: tails.mean.slope)
    tilt = part("tilt", "{g''}", lambda tails: tails.mean.curve)
    follows(p, density)
    follows(q, lambda u: -density(u))
    follows(density, tilt)
    follows(tilt, lambda u: tilt(u) * bend(u) + density(u) * bend(u, 1))
    p.minus_log, q.minus_log = loss("success", "S"), loss("failure", "F")
    return Parts(p, q, p.minus_log, q.minus_log, tuple(classes.values()))


def chance(link: Link, u: Expr) -> Expr:
    """g(u) for a symmetric link. u and -u share their steps."""
    return parts_of(link).q(-u) if u.could_extract_minus_sign() else parts_of(link).p(u)


def unfold(expression: Basic) -> Basic:
    """The same expression in SymPy's own functions."""
    return expression.replace(
        lambda e: isinstance(e, Part | LogSum) or e.func in MEANINGS,
        lambda e: e.meaning() if isinstance(e, Part | LogSum) else MEANINGS[e.func](*e.args),
    )


def if_proved(original: Expr, rewritten: Expr | None) -> Expr:
    """Every rewrite passes through here: one that the prover cannot confirm is not made."""
    if rewritten is None or rewritten == original:
        return original
    return rewritten if is_zero_by_cases(unfold(original - rewritten)) else original
