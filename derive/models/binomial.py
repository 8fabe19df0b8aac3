"""Two classes: y is the share of successes, and a success has probability g(z)."""

from sympy import Expr, S, log

from .. import pipeline
from ..algebra import is_zero
from ..facts import Facts, Margin, has_odds
from ..link import Link, textbook_tails, y, z
from ..stages.statement import ETA, Statement, Y
from ..steps import Steps

# g rises, so successes gain from a higher z and failures from a lower one.
MARGINS = [Margin.of(y > 0, z, {z: S.Zero}), Margin.of(y < 1, -z, {z: S.Zero})]


KERNELS = (*pipeline.SUMMARIES, "information")


def log_likelihood(h: Expr, y: Expr = y) -> Expr:
    """Of one row whose chance of success is h."""
    return y * log(h) + (1 - y) * log(1 - h)


def statement(link: Link) -> Statement:
    g = link.cdf.xreplace({z: ETA})
    return Statement(log_likelihood(g, Y), mean=g, link=link)


def textbook(link: Link, kernel: str) -> list[Expr]:
    if kernel == "information":
        return [form.xreplace({z: ETA}) for form in textbook_tails(link.cdf).information]
    return pipeline.textbook(statement(link), kernel)


def forms(link: Link, kernel: str) -> pipeline.Forms:
    if kernel == "information":
        steps = Steps()
        return pipeline.Forms(steps, list(link.tails(steps, ETA).information))
    return pipeline.forms(statement(link), kernel)


def facts(link: Link) -> Facts:
    slope = -log_likelihood(link.cdf).diff(z)
    return Facts("binary", S.One, S.One, has_odds(link), is_zero(slope - (link.cdf - y)), is_zero(slope))
