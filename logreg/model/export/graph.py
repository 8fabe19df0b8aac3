"""The expression that every target prints: a graph of float64 operations, in which NaN is a missing value.

A test is true or false, never missing: a comparison with NaN is false. Nothing is reordered, since the order of
operations is all that a stable form is.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

NAN, INF = math.nan, math.inf
COMPARISONS = ("less", "less_equal", "equal")
TESTS = (*COMPARISONS, "missing", "not", "and", "or")


@dataclass(eq=False, repr=False)
class Node:
    """`op` is a NumPy function's name, or one of these, with its `value`:

    constant   the number, or a test's truth
    input      the column's name, and how it is read: "number", "flag", "date", "label" or "text"
    sum        a constant, and a weight for each argument
    lookup     a dict, and the result for any other key or a missing one
    interval   rising ends, and whether an end belongs to the interval below it. The result counts the ends passed.
    clip       the two limits
    series     the sum of its second argument, as the `step` in it runs over the whole numbers within ± its first
    set_sum    with `set_max`, over the rows that agree in the other arguments
    """

    op: str
    args: tuple["Node", ...] = ()
    value: Any = None
    name: str = ""  # what a reader would call it
    meaning: Callable[[int], str] | None = None  # of each value, if that is a code for several factors' levels

    def called(self, name: str) -> "Node":
        self.name = self.name or name
        return self

    def __add__(self, other: Any) -> "Node":
        return total([self, other])

    def __sub__(self, other: Any) -> "Node":
        return total([self, -node(other)])

    def __rsub__(self, other: Any) -> "Node":
        return total([other, -self])

    def __neg__(self) -> "Node":
        return total([self], [-1.0])

    def __mul__(self, other: Any) -> "Node":
        a, b = (self, node(other)) if self.op == "constant" else (node(other), self)
        return total([b], [a.value]) if a.op == "constant" else call("multiply", self, other)

    def __truediv__(self, other: Any) -> "Node":
        return self if node(other).op == "constant" and node(other).value == 1 else call("divide", self, other)

    def __rtruediv__(self, other: Any) -> "Node":
        return node(other) / self

    def __pow__(self, other: Any) -> "Node":
        exponent = node(other).value if node(other).op == "constant" else None
        if exponent == 0 or (self.op == "constant" and self.value == 1):
            return node(1.0)
        if exponent in (1, 2):
            return self if exponent == 1 else self * self
        return call("sqrt", self) if exponent == 0.5 else call("power", self, other)

    def __abs__(self) -> "Node":
        return self if self.op == "abs" else call("abs", self)

    def __lt__(self, other: Any) -> "Node":
        return call("less", self, other)

    def __le__(self, other: Any) -> "Node":
        return call("less_equal", self, other)

    def __gt__(self, other: Any) -> "Node":
        return call("less", other, self)

    def __ge__(self, other: Any) -> "Node":
        return call("less_equal", other, self)

    def __and__(self, other: Any) -> "Node":
        return every([self, other])

    def __or__(self, other: Any) -> "Node":
        return some([self, other])

    def __bool__(self) -> bool:
        raise TypeError("a node has no truth until a row is scored")

    __radd__, __rmul__, __array_ufunc__ = __add__, __mul__, None


def node(value: Any) -> Node:
    return value if isinstance(value, Node) else Node("constant", value=float(value))


def call(op: str, *arguments: Any) -> Node:
    args = tuple(map(node, arguments))
    if hasattr(np, op) and all(arg.op == "constant" for arg in args):
        with np.errstate(all="ignore"):
            return Node("constant", value=getattr(np, op)(*(arg.value for arg in args)).item())
    return Node(op, args)


def total(terms: Iterable[Any], weights: Iterable[float] | None = None, constant: float = 0.0) -> Node:
    """A weighted sum. A weight of 0 stays, since its term may be missing."""
    nodes, args, kept = list(map(node, terms)), [], []
    for term, weight in zip(nodes, [1.0] * len(nodes) if weights is None else map(float, weights), strict=True):
        if term.op == "sum" and not term.name and len(term.args) == 1 and not term.value[0] and abs(weight) == 1:
            term, weight = term.args[0], weight * term.value[1][0]
        if term.op == "constant":
            constant += weight * term.value
        else:
            args.append(term)
            kept.append(weight)
    if not args or constant != constant:
        return node(constant)
    return args[0] if kept == [1.0] and not constant else Node("sum", tuple(args), (float(constant), tuple(kept)))


def _joined(op: str, tests: Iterable[Node], decisive: bool) -> Node:
    tests = tuple(dict.fromkeys(tests))
    if any(test.op == "constant" and bool(test.value) == decisive for test in tests):
        return Node("constant", value=decisive)
    args = tuple(test for test in tests if test.op != "constant")
    return Node(op, args) if len(args) > 1 else args[0] if args else Node("constant", value=not decisive)


def every(tests: Iterable[Node]) -> Node:
    return _joined("and", tests, False)


def some(tests: Iterable[Node]) -> Node:
    return _joined("or", tests, True)


def equal(a: Any, b: Any) -> Node:
    a, b = node(a), node(b)
    if a.op == "where" and all(each.op == "constant" for each in (*a.args[1:], b)):
        test, (yes, no) = a.args[0], (each.value == b.value for each in a.args[1:])
        return Node("constant", value=yes) if yes == no else test if yes else negation(test)
    return call("equal", a, b)


def is_text(x: Node) -> bool:
    return x.op == "input" and x.value[1] in ("label", "text")


def missing(x: Node) -> Node:
    return Node("constant", value=x.value != x.value) if x.op == "constant" else Node("missing", (x,))


def where(test: Node, yes: Any, no: Any) -> Node:
    yes, no = node(yes), node(no)
    if test.op == "constant":
        return yes if test.value else no
    is_same = yes is no or (yes.op == no.op == "constant" and same(yes.value, no.value))
    return yes if is_same else Node("where", (test, yes, no))


def negation(test: Node) -> Node:
    if test.op == "constant":
        return Node("constant", value=not test.value)
    return test.args[0] if test.op == "not" else Node("not", (test,))


def clip(x: Node, low: float, high: float) -> Node:
    if x.op == "constant":
        return node(np.clip(x.value, low, high))
    return Node("clip", (x,), (float(low), float(high)))


def same(a: float, b: float) -> bool:
    return a == b or (a != a and b != b)


def lookup(key: Node, table: dict[Any, float], default: float = NAN) -> Node:
    """A lookup of a lookup's result becomes one, so that a level leads straight to its coefficient."""
    if key.op == "constant":
        return node(table.get(key.value, default))
    if key.op == "where" and any(arg.op == "constant" for arg in key.args[1:]):
        return where(key.args[0], *(lookup(arg, table, default) for arg in key.args[1:]))
    if key.op == "lookup":
        inner, other = key.value
        return lookup(key.args[0], {k: table.get(v, default) for k, v in inner.items()}, table.get(other, default))
    table = {k: float(v) for k, v in table.items() if not same(v, default)}
    return Node("lookup", (key,), (table, float(default))) if table else node(default)


def interval(x: Node, ends: Iterable[float], right: bool) -> Node:
    ends = tuple(map(float, ends))
    return Node("interval", (x,), (ends, right)) if ends else where(missing(x), NAN, 0)


def polynomial(x: Node, coefficients: Sequence[Any]) -> Node:
    """By Horner's rule, with the constant's coefficient first."""
    result = node(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        result = x * result + coefficient
    return result


def in_order(results: Iterable[Node]) -> list[Node]:
    """Every node once, after its arguments."""
    done: dict[Node, None] = {}
    waiting = [(result, False) for result in reversed(list(results))]
    while waiting:
        last, is_ready = waiting.pop()
        if is_ready:
            done[last] = None
        elif last not in done:
            waiting += [(last, True), *((arg, False) for arg in reversed(last.args))]
    return list(done)


def in_series(order: Iterable[Node]) -> set[Node]:
    """The nodes that have a value for each step of a series."""
    inside: set[Node] = set()
    for each in order:
        if each.op == "step" or (inside and each.op != "series" and not inside.isdisjoint(each.args)):
            inside.add(each)
    return inside
