"""What a link's file supplies. Its textbook forms all follow from `cdf`; the rest is proved against them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from sympy import Expr, S, Symbol, log

from .steps import Steps

z = Symbol("z", real=True)
y = Symbol("y", real=True)
eta, lower, upper = (Symbol(name, real=True) for name in ("eta", "lower", "upper"))


class Curve(NamedTuple):
    """A function of z with its first two derivatives."""

    value: Expr
    slope: Expr
    curve: Expr

    @classmethod
    def of(cls, function: Expr, variable: Symbol = z) -> "Curve":
        return cls(function, function.diff(variable), function.diff(variable, 2))


class Tails(NamedTuple):
    """All that a two-class model needs to know about g at one point."""

    mean: Curve  # g
    complement: Expr  # 1 - g
    success: Curve  # -log g
    failure: Curve  # -log(1 - g)
    information: Curve  # W = g'²/(g(1 - g)), then the two derivatives of log W


def textbook_tails(g: Expr) -> Tails:
    weight = g.diff(z) ** 2 / (g * (1 - g))
    return Tails(
        Curve.of(g), 1 - g, Curve.of(-log(g)), Curve.of(-log(1 - g)), Curve.of(log(weight))._replace(value=weight)
    )


class Interval(NamedTuple):
    """g(upper - eta) - g(lower - eta), minus its log, and that loss's derivatives by the variables named."""

    probability: Expr
    value: Expr
    d_eta: Expr
    d_lower: Expr
    d_upper: Expr
    d_eta_eta: Expr
    d_eta_lower: Expr
    d_eta_upper: Expr
    d_lower_lower: Expr
    d_lower_upper: Expr
    d_upper_upper: Expr


class Bound(NamedTuple):
    """An error of at most `ulps` units in the last place, times `growth` where conditioning forces it."""

    ulps: int
    growth: Expr = S.One


class Ordinal(NamedTuple):
    """What a link adds in order to serve ordered classes too."""

    story: str
    interval: Callable[[Steps, Expr, Expr, Expr], Interval]  # of a = lower - eta, b = upper - eta and b - a
    bound: Bound  # growth is in eta, lower and upper


@dataclass(frozen=True)
class Link:
    name: str
    story: str  # Markdown for the report
    cdf: Expr  # g(z)
    tails: Callable[[Steps, Expr], Tails]
    bound: Bound  # growth is in z
    ordinal: Ordinal | None = None
