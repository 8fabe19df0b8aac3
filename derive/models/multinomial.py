"""Any number of classes: class k has probability exp(z_k) / Σ exp(z_j).

The kernel shifts all scores by the largest, `top`. The leading class's term is then exactly 1, so it is left
out of the sum, `rest`, and a loss or a complement near 0 keeps its digits.
"""

from functools import cache
from typing import NamedTuple

from sympy import Eq, Expr, Max, Ne, Or, Symbol, exp, log, symbols

from ..algebra import is_zero
from ..emit.printer import code
from ..facts import Facts, Margin
from ..link import Bound, y
from ..loops import Loop, against, k, line, loop
from ..primitives import log1p, where
from ..stages.statement import Y, channel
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
MARGINS = [Margin.of(Ne(y, k), top - score, {top: y, score: k})]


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


def log_likelihood(classes: int, observed: int) -> Expr:
    terms = [exp(channel(c)) for c in range(classes)]
    return log(terms[observed] / sum(terms))


# The inner loops run over rows, so they vectorise for any number of classes. `slope` holds the terms for a while.
leader, chosen = symbols("leader chosen", real=True)
PLACES = {symbol: line(f"{symbol}s") for symbol in (top, leader, rest, scale, chosen, other)}
READS = {**PLACES, Y: line("y"), score: line("z", k), term: line("slope", k)}
READS |= {leads: Eq(leader, k), observed: Eq(Y, k), diagonal: Or(against < 0, Eq(against, k))}


def _term_loops() -> list[Loop]:
    ahead = score > top
    return [
        loop({PLACES[top]: line("z"), PLACES[leader]: 0, PLACES[rest]: 0}),
        loop({PLACES[top]: where(ahead, score, top), PLACES[leader]: where(ahead, k, leader)}, READS, first=1),
        loop(
            {line("slope", k): term, PLACES[rest]: rest + where(leads, 0, term)},
            {symbol: load for symbol, load in READS.items() if symbol != term} | {term: TERM},
            first=0,
        ),
        loop({PLACES[scale]: SCALE}, READS),
    ]


def loss_loops() -> list[Loop]:
    steps, entry = stable()
    of_column = {term: line("slope", Max(against, 0)), behind: where(Eq(Y, leader), 0, top - chosen)}
    return [
        *_term_loops(),
        loop({PLACES[chosen]: line("z")}),
        loop({PLACES[chosen]: where(observed, score, chosen)}, READS, first=1),
        loop({line("value"): LOSS, PLACES[other]: PROBABILITY}, READS | of_column),
        loop({line("slope", k): entry.slope, line("curve", k): entry.curve}, READS, steps, first=0),
    ]


def probability_loops() -> list[Loop]:
    return [*_term_loops(), loop({line("slope", k): PROBABILITY}, READS, first=0)]


@cache
def formulas() -> dict[str, str]:
    """The steps from scores to probabilities as source, for a model that is exported."""
    return {"term": code(TERM), "scale": code(SCALE), "probability": code(PROBABILITY)}
