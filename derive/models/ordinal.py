"""Ordered classes: P(y ≤ k) = g(cutpoint k - eta), so a class is an interval between two cutpoints."""

from sympy import Expr, S, Symbol, log, oo

from ..facts import Facts, Margin, has_odds
from ..link import Interval, Link, Ordinal, eta, lower, upper, y, z
from ..proofs.algebra import is_zero
from ..steps import Steps

# The first class has no lower cutpoint and the last no upper one.
CLASSES = {"first": {lower: -oo}, "middle": {}, "last": {upper: oo}}
CHANNELS = {eta: S.Zero, lower: y, upper: y + 1}
MARGINS = [Margin.of(y < Symbol("channels") - 1, upper - eta, CHANNELS), Margin.of(y > 0, eta - lower, CHANNELS)]


def probability(link: Link, position: str = "middle") -> Expr:
    below = S.Zero if position == "first" else link.cdf.subs(z, lower - eta)
    return (S.One if position == "last" else link.cdf.subs(z, upper - eta)) - below


def textbook(link: Link, position: str) -> Interval:
    p = probability(link, position)
    variables = {variable.name: variable for variable in (eta, lower, upper)}
    orders = [[variables[name] for name in field.split("_")[1:]] for field in Interval._fields[2:]]
    return Interval(p, -log(p), *((-log(p)).diff(*order) for order in orders))


def facts(link: Link) -> Facts:
    shift = sum(probability(link).diff(variable) for variable in CHANNELS)
    return Facts("ordered", Symbol("classes"), S.One, has_odds(link), False, is_zero(shift))


def stable(ordinal: Ordinal) -> tuple[Steps, Interval]:
    steps = Steps()
    a, b = steps.let("a", lower - eta), steps.let("b", upper - eta)
    gap = steps.let("gap", upper - lower, "not b - a, which has lost the digits that close cutpoints differ in")
    return steps, ordinal.interval(steps, a, b, gap)
