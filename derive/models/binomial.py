"""Two classes: y is the share of successes, and a success has probability g(z)."""

from typing import NamedTuple

from sympy import Expr, S, log

from ..facts import Facts, Margin, has_odds
from ..link import Curve, Link, Tails, y, z
from ..primitives import times
from ..proofs.algebra import is_zero
from ..steps import Steps

# g rises, so successes gain from a higher z and failures from a lower one.
MARGINS = [Margin.of(y > 0, z, {z: S.Zero}), Margin.of(y < 1, -z, {z: S.Zero})]


class Binomial(NamedTuple):
    """The results of each kernel."""

    loss: Curve
    probabilities: tuple[Expr, Expr]
    mean: Curve
    information: Curve


def log_likelihood(h: Expr, y: Expr = y) -> Expr:
    """Of one row whose chance of success is h."""
    return y * log(h) + (1 - y) * log(1 - h)


def textbook_tails(g: Expr) -> Tails:
    weight = g.diff(z) ** 2 / (g * (1 - g))
    return Tails(
        mean=Curve.of(g),
        complement=1 - g,
        success=Curve.of(-log_likelihood(g, 1)),
        failure=Curve.of(-log_likelihood(g, 0)),
        information=Curve.of(log(weight))._replace(value=weight),
    )


def textbook(link: Link) -> Binomial:
    tails = textbook_tails(link.cdf)
    loss = Curve.of(-log_likelihood(link.cdf))
    return Binomial(loss, (tails.complement, link.cdf), tails.mean, tails.information)


def facts(link: Link) -> Facts:
    slope = -log_likelihood(link.cdf).diff(z)
    return Facts("binary", S.One, S.One, has_odds(link), is_zero(slope - (link.cdf - y)), is_zero(slope))


def stable(link: Link, z: Expr = z, y: Expr = y) -> tuple[Steps, Binomial]:
    steps = Steps()
    tails = link.tails(steps, z)
    pairs = zip(tails.success, tails.failure, strict=True)
    loss = Curve(*(one if one == zero else times(y, one) + times(1 - y, zero) for one, zero in pairs))
    return steps, Binomial(loss, (tails.complement, tails.mean.value), tails.mean, tails.information)
