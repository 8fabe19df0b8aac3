"""The loops of the kernels with many channels, run symbolically for one row, each class and each column."""

from collections.abc import Callable, Iterator
from itertools import accumulate, product

from sympy import Add, Expr, Symbol, exp, oo, symbols

from ..link import eta, lower, upper
from ..loops import Loop, held, loop, run
from ..models import multinomial, ordinal
from ..stages.statement import channel
from .branches import computes
from .claims import Claim

ENDS = {-oo: Symbol("bottom", real=True), oo: Symbol("top", real=True)}


def _cases(loops: list[Loop], z: list[Expr], loss: Callable[[int], Expr]) -> Iterator[bool]:
    """`loss` gives a class's loss in the channels."""
    places = {channel(c): score for c, score in enumerate(z)}
    for y, against in product(range(len(z)), range(-1, len(z))):
        steps, memory = run(loops, z, y, against)
        stated = {held(memory, "value"): loss(y)}
        for c in range(len(z)):
            stated |= {held(memory, "slope", c): loss(y).diff(channel(c))} if against < 0 else {}
            stated[held(memory, "curve", c)] = loss(y).diff(channel(c), channel(c if against < 0 else against))
        yield from (computes(steps, result, form.xreplace(places)) for result, form in stated.items())


def _softmax(classes: int) -> Iterator[bool]:
    z = [channel(c) for c in range(classes)]
    yield from _cases(multinomial.loss_loops(), z, lambda y: -multinomial.log_likelihood(classes, y))
    steps, memory = run(multinomial.probability_loops(), z, 0, -1)
    for y in range(classes):
        yield computes(steps, held(memory, "slope", y), exp(multinomial.log_likelihood(classes, y)))


def softmax_claim() -> Claim:
    sentence = "For two and for three classes, the multinomial loops store each result in its place."
    return Claim(sentence, "", lambda: all(_softmax(2)) and all(_softmax(3)))


def _ordinal(classes: int) -> Iterator[bool]:
    """To the second order, every loss is a quadratic with some coefficients."""
    terms = [a * b for a, b in product((1, eta, lower, upper), repeat=2)]
    loss = Add(*(size * term for size, term in zip(symbols(f"s:{len(terms)}", real=True), terms, strict=True)))
    forms = ordinal.with_derivatives(loss, loss)
    gather = [
        body._replace(results={target: result.xreplace(ENDS) for target, result in body.results.items()})
        for body in ordinal.gather()
    ]
    middle = loop(ordinal.stores(forms), ordinal.READS)

    def of_class(y: int) -> Expr:
        position, places = ordinal.ends(classes, y)
        return loss.xreplace(places | {variable: ENDS[end] for variable, end in ordinal.CLASSES[position].items()})

    cutpoints = accumulate(symbols(f"gap:{classes - 2}", positive=True), initial=Symbol("first", real=True))
    return _cases([*gather, middle, *ordinal.scatter()], [Symbol("score", real=True), *cutpoints], of_class)


def ordinal_claim() -> Claim:
    sentence = "For up to five classes and any link, the ordinal loops give the derivatives by η and each cutpoint."
    return Claim(sentence, "", lambda: all(all(_ordinal(classes)) for classes in (2, 3, 5)))
