"""The multinomial model, for any number of classes."""

from collections.abc import Iterator
from itertools import product

from sympy import Derivative as D
from sympy import Expr, IndexedBase, S, Sum, exp, log, symbols

from ..models import multinomial as model
from ..steps import Steps
from .branches import computes
from .claims import Claim, Named, Parts, equal, unfold
from .notation import g, k

z_j, z_k, z_y, shift = symbols("z_j z_k z_y c", real=True)
# The sum of exp(z) over the classes that a claim does not mention, however many there are.
others = symbols("R", nonnegative=True)
total = Named("S", exp(z_j) + exp(z_k) + exp(z_y) + others)

STORY = r"""
Each of $`K`$ classes has a score, and $`p_k = e^{z_k} / S`$ with $`S = \sum_l e^{z_l}`$. A row of class $`y`$
has the loss $`L_y = -\log p_y`$. A derivative involves at most three classes, so the proofs keep the terms of
all the others in $`S`$ as one unknown constant, and hold for every $`K`$. Below, $`j`$, $`k`$ and $`y`$ are
different classes.
"""


def p(score: Expr) -> Named:
    return Named(f"p_{score.name[-1]}", exp(score) / total)


def loss(score: Expr) -> Named:
    return Named(f"L_{score.name[-1]}", -log(p(score)))


def _kernel_cases() -> Iterator[bool]:
    """The kernel's formulas for class j, given what its loops leave in top, rest and the flags."""
    steps, entry = model.stable()
    for observed, leader in product((z_j, z_k, z_y), (z_j, model.top)):
        rest = unfold(total) * exp(-leader) - 1
        flags = {model.leads: S(leader == z_j), model.observed: S(observed == z_j)}
        inputs = {
            **flags,
            model.rest: rest,
            model.top: leader,
            model.score: z_j,
            model.term: exp(z_j - leader),
        }
        inputs |= {model.scale: model.SCALE.subs(model.rest, rest), model.behind: leader - observed}
        inputs |= {model.other: unfold(p(z_k))}
        textbook = unfold(loss(observed))
        yield computes(Steps(), model.TERM, inputs[model.term], inputs)
        yield computes(Steps(), model.PROBABILITY, unfold(p(z_j)), inputs)
        yield computes(Steps(), model.LOSS, textbook, inputs)
        yield computes(steps, entry.slope, textbook.diff(z_j), inputs)
        for against in (z_j, z_k):
            diagonal = {model.diagonal: S(against == z_j)}
            yield computes(steps, entry.curve, textbook.diff(z_j, against), inputs | diagonal)


def kernel_claim() -> Claim:
    sentence = "The multinomial kernels equal the textbook forms, whichever class leads and whichever is observed."
    return Claim(sentence, "", lambda: all(_kernel_cases()))


def _general_claims() -> list[Claim]:
    K, scores = symbols("K", integer=True, positive=True), IndexedBase("z")

    def over_classes(term: Expr) -> Sum:
        return Sum(term, (k, 0, K - 1))

    S_, terms = symbols("S", positive=True), exp(scores[k])
    return [
        equal("The probabilities share a denominator.", over_classes(terms / S_), over_classes(terms) / S_),
        equal("So they sum to 1.", Named(r"\sum_k p_k", p(z_j) + p(z_k) + p(z_y) + others / total), S.One),
        equal(
            "Adding c to every score multiplies S by exp(c).",
            over_classes(exp(scores[k] + shift)),
            exp(shift) * over_classes(terms),
        ),
        equal(
            "So it changes no probability.",
            Named(r"\frac{e^{z_k + c}}{e^c S}", exp(z_k + shift) / (exp(shift) * total)),
            p(z_k),
        ),
        equal("Two classes give the binary model.", exp(z_k) / (exp(z_j) + exp(z_k)), g(z_k - z_j)),
    ]


def parts() -> Parts:
    return [
        STORY,
        *_general_claims(),
        equal(
            "The derivative by the observed class's score is its probability less 1.",
            D(loss(z_y), z_y),
            p(z_y) - 1,
        ),
        equal("That by any other score is its probability.", D(loss(z_y), z_j), p(z_j)),
        equal(
            "The Hessian's diagonal does not depend on the class observed.",
            D(loss(z_y), z_j, 2),
            D(loss(z_j), z_j, 2),
            p(z_j) * (1 - p(z_j)),
        ),
        equal("Nor do its other entries.", D(loss(z_y), z_j, z_k), D(loss(z_j), z_j, z_k), -p(z_j) * p(z_k)),
    ]
