"""The formula's functions of numbers, as nodes. A logical value is 0, 1 or missing."""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from logreg.data.formula import moments
from logreg.families import builtin
from logreg.model.export import links
from logreg.model.export.functions import WHOLE, ceil, floor, is_even, larger, rint, signed, smaller
from logreg.model.export.graph import NAN, Node, call, equal, every, missing, negation, some, where

Function = Callable[..., Node]

TESTS: dict[str, Function] = {
    "==": equal,
    "!=": lambda a, b: negation(equal(a, b)),
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_NUMPY = "abs sqrt cbrt square exp exp2 expm1 log2 log10 log1p sign floor ceil trunc"
_NUMPY += " sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arccosh arctanh"


def _unless_missing(test: Function, *sides: Node) -> Node:
    return where(some(map(missing, sides)), NAN, where(test(*sides), 1, 0))


def _decided(is_decisive: Function, verdict: int, *sides: Node) -> Node:
    return where(some(map(is_decisive, sides)), verdict, where(some(map(missing, sides)), NAN, 1 - verdict))


def _is_zero(x: Node) -> Node:
    return equal(x, 0)


def _two_valued(test: Function, *sides: Node) -> Node:
    return where(test(*sides), 1, 0)


def _round(x: Node, digits: int = 0) -> Node:
    scale, size = 10.0**digits, abs(x)
    steps = floor(size * scale)
    down, up = steps / scale, ceil(size * scale) / scale
    is_down = (size - down < up - size) | (equal(size - down, up - size) & is_even(steps))
    return signed(where(steps < 1e15, where(is_down, down, up), size), x)


def _around(x: Node, digits: int = 0) -> Node:
    scale = 10.0 ** abs(digits)
    return rint(x * scale) / scale if digits >= 0 else rint(x / scale) * scale


def _extreme(choose: Function, *sides: Node, na_rm: Any = False) -> Node:
    return reduce(partial(choose, skips=bool(na_rm)), sides)


_or = partial(_decided, lambda x: abs(x) > 0, 1)

LOGICAL: dict[str, Function] = {
    **{name: partial(_unless_missing, test) for name, test in TESTS.items()},
    "and": partial(_decided, _is_zero, 0),
    "or": _or,
    "as.logical": _or,
    "not": partial(_unless_missing, _is_zero),
    "xor": partial(_unless_missing, lambda a, b: TESTS["!="](where(_is_zero(a), 0, 1), where(_is_zero(b), 0, 1))),
    **{f"format 1 {name}": partial(_two_valued, test) for name, test in TESTS.items()},
    "format 1 and": lambda *sides: where(some(map(_is_zero, sides)), 0, 1),
    "format 1 or": lambda *sides: where(every(map(_is_zero, sides)), 0, 1),
    "format 1 not": partial(_two_valued, _is_zero),
}

NUMERIC: dict[str, Function] = {
    **{name: partial(call, name) for name in _NUMPY.split()},
    "+": lambda *terms: reduce(operator.add, terms),
    "*": lambda *factors: reduce(operator.mul, factors),
    "-": operator.sub,
    "/": operator.truediv,
    "%": partial(call, "mod"),
    "//": lambda x, y: where(abs(x / y) < WHOLE, floor((x - call("mod", x, y)) / y + 0.5), x / y),
    "**": operator.pow,
    "power": operator.pow,
    "negative": operator.neg,
    "log": lambda x, base=None: call("log", x) if base is None else call("log", x) / call("log", base),
    "plogis": lambda x: links.mean(builtin("binomial"), [x]),
    "qlogis": lambda p: call("log", p / (1 - p)),
    "pnorm": links.normal_cdf,
    "qnorm": partial(call, "ndtri"),
    "minimum": partial(_extreme, smaller),
    "maximum": partial(_extreme, larger),
    "clip": lambda x, low, high: smaller(larger(x, low), high),
    "round": _round,
    "around": _around,
    "center": moments.center,
    "scale": moments.scale,
    "where": lambda test, yes, no: where(missing(test), NAN, where(_is_zero(test), no, yes)),
    "format 1 where": lambda test, yes, no: where(_is_zero(test), no, yes),
    "fillna": lambda x, value: where(missing(x), value, x),
    "fill": lambda x, value: where(missing(x), value, x),
    "as.integer": partial(call, "trunc"),
    **dict.fromkeys(("as.numeric", "format 1 as.numeric", "label numbers"), lambda x: x),
}
