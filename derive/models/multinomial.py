"""Any number of classes: class k has probability exp(z_k) / Σ exp(z_j).

The kernel shifts all scores by the largest, `top`. The leading class's term is then exactly 1, so it is left
out of the sum, `rest`, and a loss or a complement near 0 keeps its digits.
"""

from typing import NamedTuple

from sympy import Expr, Ne, Symbol, exp, log, symbols

from ..facts import Facts, Margin
from ..link import Bound, y
from ..primitives import log1p, where
from ..proofs.algebra import is_zero
from ..steps import Steps

BOUND = Bound(8)

score, top, rest, term, scale = symbols("score top rest term scale", real=True)
behind = Symbol("behind", real=True)  # top less the observed class's score
other = Symbol("other", real=True)  # the probability of the class that `against` names
leads, observed, diagonal = symbols("leads observed diagonal")

TERM = where(leads, 1, exp(score - top))
SCALE = 1 / (1 + rest)
PROBABILITY = term * scale
LOSS = behind + log1p(rest)


START = log(Symbol("total") / Symbol("first"))
MARGINS = [Margin.of(Ne(y, Symbol("k")), top - score, {top: y, score: Symbol("k")})]


def facts() -> Facts:
    """From the observed class's score, another's, and one that stands for all the rest."""
    scores = own, another, _ = symbols("z:3", real=True)
    p = [exp(score) / sum(map(exp, scores)) for score in scores]
    slopes = [-log(p[0]).diff(score) for score in scores]
    is_canonical = is_zero(slopes[0] - (p[0] - 1)) and is_zero(slopes[1] - p[1])
    has_odds = is_zero(log(p[0] / p[1]) - (own - another))
    return Facts("nominal", Symbol("classes"), Symbol("classes"), has_odds, is_canonical, is_zero(sum(slopes)))


class Entry(NamedTuple):
    """One class's entry in the gradient, and in the Hessian's diagonal or one of its columns."""

    slope: Expr
    curve: Expr


def stable() -> tuple[Steps, Entry]:
    steps = Steps()
    p = steps.let("p", PROBABILITY)
    q = steps.let("q", where(leads, rest * scale, 1 - p), "only the leader's p can be close to 1")
    return steps, Entry(where(observed, -q, p), p * where(diagonal, q, -other))
