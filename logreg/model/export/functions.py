"""Functions in terms of simpler ones, and the pass that leaves a graph with only those that a target has."""

import math
from collections.abc import Callable, Container, Sequence
from typing import Any

from logreg.model.export.graph import INF, NAN, TESTS, Node, call, equal, in_order, missing, total, where

# What every target prints.
BASIC = (
    *("constant", "input", "sum", "multiply", "divide", "where", "lookup", "interval", "clip", "largest", *TESTS),
    *("series", "step", "abs", "floor", "sqrt", "exp", "log", "power", "sin", "cos", "tanh"),
)
WHOLE = 2.0**53  # from here on, float64 lacks some whole numbers
_SPLITTER = 2.0**27 + 1
_CALLED = {"ndtri": "qnorm", "set_max": "a prediction within a set of strata(), which needs the set's other rows"}


def floor(x: Node) -> Node:
    return call("floor", x)


def ceil(x: Node) -> Node:
    return -floor(-x)


def signed(size: Node, x: Node) -> Node:
    return where(x < 0, -size, size)


def is_even(whole: Node) -> Node:
    return equal(2 * floor(0.5 * whole), whole)


def rint(x: Node) -> Node:
    """The nearest whole number, or of two the even one."""
    below = floor(x)
    return where((x - below < 0.5) | (equal(x - below, 0.5) & is_even(below)), below, ceil(x))


def smaller(a: Node, b: Node, skips: bool = False) -> Node:
    return where((a < b) | missing(b if skips else a), a, b)


def larger(a: Node, b: Node, skips: bool = False) -> Node:
    return where((a > b) | missing(b if skips else a), a, b)


def _log1p(x: Node) -> Node:
    """Kahan's way: the rounding of 1 + x cancels in the ratio."""
    u = 1 + x
    return where(equal(u, 1) | equal(u, INF), x, call("log", u) * (x / (u - 1)))


def _expm1(x: Node) -> Node:
    u = call("exp", x)
    return where(equal(u, 1), x, where(abs(x) < 1, (u - 1) * (x / call("log", u)), u - 1))


def _logarithm(base: float, x: Node) -> Node:
    """Exact at the base's powers, where floor() would show a last digit."""
    near = call("log", x) / math.log(base)
    whole = floor(near + 0.5)
    return where(equal(call("power", base, whole), x), whole, near)


def _cbrt(x: Node) -> Node:
    near = call("power", abs(x), 1 / 3)
    whole = floor(near + 0.5)
    return signed(where(equal(whole * whole * whole, abs(x)), whole, near), x)


def _halves(x: Node) -> tuple[Node, Node]:
    scaled = (_SPLITTER * x).called("scaled")
    high = scaled - (scaled - x)
    return high, x - high


def _mod(x: Node, y: Node) -> Node:
    """By Dekker's exact product, so 1 % 0.1 is just below 0.1. Missing where float64 cannot hold the quotient."""
    quotient = floor(x / y).called("quotient")
    (a, b), (c, d), product = _halves(quotient), _halves(y), (quotient * y).called("product")
    rest = (x - product) - (a * c - product + a * d + b * c + b * d)
    return where(abs(quotient) < WHOLE, where(rest * y < 0, rest + y, rest), NAN)


def _arcsinh(x: Node) -> Node:
    size = abs(x)
    near = call("log1p", size + size * size / (1 + call("sqrt", 1 + size * size)))
    return signed(where(size > 1e9, call("log", size) + math.log(2), near), x)


def _arccosh(x: Node) -> Node:
    return call("log1p", (x - 1) + call("sqrt", x - 1) * call("sqrt", x + 1))


def _arctan2(y: Node, x: Node) -> Node:
    angle = call("arctan", y / x)
    return where(x < 0, angle + where(y < 0, -math.pi, math.pi), where(equal(x, 0) & equal(y, 0), 0, angle))


DEFINITIONS: dict[str, Callable[..., Node]] = {
    "log1p": _log1p,
    "expm1": _expm1,
    "log2": lambda x: _logarithm(2.0, x),
    "log10": lambda x: _logarithm(10.0, x),
    "exp2": lambda x: call("power", 2, x),
    "square": lambda x: x * x,
    "cbrt": _cbrt,
    "mod": _mod,
    "ceil": ceil,
    "trunc": lambda x: signed(floor(abs(x)), x),
    "sign": lambda x: where(x > 0, 1, where(x < 0, -1, where(missing(x), NAN, 0))),
    "tan": lambda x: call("sin", x) / call("cos", x),
    "sinh": lambda x: 0.5 * (call("expm1", x) - call("expm1", -x)),
    "cosh": lambda x: 0.5 * (call("exp", x) + call("exp", -x)),
    "arcsinh": _arcsinh,
    "arccosh": _arccosh,
    "arctanh": lambda x: 0.5 * (call("log1p", x) - call("log1p", -x)),
    "arctan2": _arctan2,
}


def lowered(results: Sequence[Node], target: str, functions: Container[str], widest: float = INF) -> list[Node]:
    """The results in the target's `functions` and BASIC, with equal nodes merged and at most `widest` arguments."""
    merged: dict[Any, Node] = {}
    done: dict[Node, Node] = {}

    def lower(results: Sequence[Node]) -> list[Node]:
        for old in in_order(results):
            if old not in done:
                new = rebuilt(old, tuple(done[arg] for arg in old.args)).called(old.name)
                new.meaning = new.meaning or old.meaning
                done[old] = done[new] = new
        return [done[result] for result in results]

    def rebuilt(old: Node, args: tuple[Node, ...]) -> Node:
        if old.op not in BASIC and old.op not in functions:
            if old.op not in DEFINITIONS:
                what = _CALLED.get(old.op, old.op)
                raise ValueError(f"{target} cannot express {what}. Export to another target, or change the model.")
            # The arguments stand in as leaves, so that the walk does not go down the whole graph again.
            leaves = [arg if arg.op == "constant" else Node("leaf") for arg in args]
            done.update(zip(leaves, args, strict=True))
            return lower([DEFINITIONS[old.op](*leaves)])[0]
        value = old.value
        while len(args) > widest and old.op in ("sum", "and", "or", "largest"):
            args, value = _in_groups(old, args, value, int(widest))
        key = (tuple(value[0].items()), repr(value[1])) if old.op == "lookup" else (type(value), value)
        return merged.setdefault((old.op, args, key), Node(old.op, args, value))

    return lower(results)


def _in_groups(old: Node, args: tuple[Node, ...], value: Any, size: int) -> tuple[tuple[Node, ...], Any]:
    """Parsers limit an expression's depth, and a + b + c is nested."""
    groups = [slice(first, first + size) for first in range(0, len(args), size)]
    if old.op != "sum":
        return tuple(Node(old.op, args[at]) if args[at][1:] else args[at][0] for at in groups), None
    parts = tuple(total(args[at], value[1][at]).called("partial_sum") for at in groups)
    return parts, (value[0], (1.0,) * len(parts))
