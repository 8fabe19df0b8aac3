"""From linear predictors to probabilities. The derived kernels are read line by line, so no link is typed here."""

import ast
import inspect
import math
import operator
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from logreg.compile.coefficients import MASS, MILLS, MILLS_CENTRE, REMAINDER
from logreg.families import Family, builtin
from logreg.model.export.graph import (
    NAN,
    TESTS,
    Node,
    call,
    clip,
    equal,
    negation,
    node,
    polynomial,
    total,
    where,
)


def _mills_remainder(t: Node) -> Node:
    shifted = abs(t) + MILLS_CENTRE
    return polynomial((1 - 2 * MILLS_CENTRE / shifted).called("u"), MILLS) / shifted


def _window_mass(m: Node, h: Node) -> Node:
    x = clip(m * h, -0.5, 0.5)
    return polynomial(x * x, [polynomial(clip(h, 0, 0.5) ** 2, row) for row in MASS])


def normal_cdf(x: Node) -> Node:
    return probabilities(builtin("binomial", "probit"), [x])[1]


# A kernel computes both sides of a choice. Each polynomial is held to its domain, so that the side that is
# dropped cannot overflow.
_PRIMITIVES: dict[str, Callable[..., Node]] = {
    "where": where,
    "abs": abs,
    "times": lambda a, b: where(equal(a, 0), 0, a * b),
    "log1p_near": lambda x: call("log1p", x),
    "phi": lambda t: call("exp", -0.5 * (t * t)) / math.sqrt(2 * math.pi),
    "exp_remainder": lambda x: polynomial(clip(x, -1, 0), REMAINDER),
    "mills_remainder": _mills_remainder,
    "window_mass": _window_mass,
    "erfc": lambda x: 2 * normal_cdf(-math.sqrt(2) * x),
    "erf": lambda x: normal_cdf(math.sqrt(2) * x) - normal_cdf(-math.sqrt(2) * x),
    "log_rising": lambda x, n: call("log_gamma", x + n) - call("log_gamma", x),
    "min": lambda a, b: call("minimum", a, b),
    # These share work between rows, and there is one row.
    "count_parameters": lambda *_: node(1),
    "list_outcomes": lambda *_: node(0),
}
_OPERATORS: dict[type, Callable[..., Node]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: lambda a, b: negation(a) if a.op in TESTS else equal(a, b),  # a kernel writes "not a" as a == 0
    ast.NotEq: lambda a, b: negation(equal(a, b)),
}


class _Reader:
    """Runs a kernel's source on one row of nodes."""

    def __init__(self, **names: Any) -> None:
        self.names = defaultdict(lambda: node(NAN), {name: node(value) for name, value in names.items()})
        self.arrays: dict[str, dict[float, Node]] = defaultdict(dict)

    def run(self, statements: Sequence[ast.stmt]) -> None:
        for statement in statements:
            match statement:
                case ast.For(ast.Name(index), ast.Call(args=limits), body):
                    for at in range(*(int(self.value(limit).value) for limit in limits)):
                        self.names[index] = node(at)
                        self.run(body)
                case ast.Assign([ast.Name(name)], value):
                    self.names[name] = self.value(value).called(name)
                case ast.Assign([ast.Subscript(ast.Name(name), at)], value):
                    self.arrays[name][self.value(at).value] = self.value(value)

    def value(self, e: ast.expr) -> Node:
        match e:
            case ast.Constant(value):
                return node(value)
            case ast.Name(name):
                return self.names[name]
            case ast.Attribute(attr=name):
                return node(getattr(math, name))
            case ast.Subscript(ast.Name(name), at):
                return self.arrays[name].get(self.value(at).value, node(NAN))
            case ast.UnaryOp(sign, operand):
                return _OPERATORS[type(sign)](self.value(operand))
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return _OPERATORS[type(op)](self.value(left), self.value(right))
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name), arguments):
                values = list(map(self.value, arguments))
                if name in _PRIMITIVES:
                    return _PRIMITIVES[name](*values)
                return call(f"arc{name[1:]}" if name.startswith(("asin", "acos", "atan")) else name, *values)
        raise ValueError(f"The likelihood's {ast.unparse(e)} cannot be exported.")


@cache
def _statements(family: Any, kernel: str) -> list[ast.stmt]:
    text = family.kernel(kernel)["source"] if family.is_derived else inspect.getsource(family.module())
    return next(f.body for f in ast.parse(text).body if isinstance(f, ast.FunctionDef) and f.name == kernel)


def _run(family: Family, kernel: str, z: Sequence[Node], columns: Sequence[Node]) -> dict[str, dict[float, Node]]:
    reader = _Reader(rows=1, stride=1, channels=len(z), against=-1)
    reader.arrays |= {"z": dict(enumerate(z)), "y": dict(enumerate(columns, 1))}
    reader.run(_statements(family, kernel))
    return reader.arrays


def mean(family: Family, z: Sequence[Node], columns: Sequence[Node] = ()) -> Node:
    return _run(family, "mean", z, columns)["value"][0]


def probabilities(family: Family, z: Sequence[Node], columns: Sequence[Node] = ()) -> list[Node]:
    if family.outcome == "nominal":
        return _softmax(z)
    if family.outcome != "ordered":
        return list(_run(family, "probabilities", z, columns)["slope"].values())
    # The outer classes have one cutpoint, which the two-class kernel serves in fewer steps.
    eta, *cutpoints = z
    first, last = (probabilities(builtin("binomial", family.link), [cutpoints[at] - eta]) for at in (0, -1))
    inner = list(_run(family, "probabilities", z, ())["slope"].values())[1:-1]
    return [first[1], *inner, last[0]]


def _softmax(scores: Sequence[Node]) -> list[Node]:
    """The kernel finds the leader class by class. Its formulas hold too if the leader is treated like the rest."""
    from logreg.derive.models.multinomial import formulas

    def value(name: str, **names: Any) -> Node:
        return _Reader(**names).value(ast.parse(formulas()[name], mode="eval").body).called(name)

    top = Node("largest", tuple(scores), name="top")
    terms = [value("term", leads=False, score=score, top=top) for score in scores]
    scale = value("scale", rest=total(terms, constant=-1.0).called("rest"))
    return [value("probability", term=term, scale=scale) for term in terms]
