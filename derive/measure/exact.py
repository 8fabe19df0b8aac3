"""A SymPy expression's value in mpmath. The tree is walked, so nothing is printed and run."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import mpmath
import numpy as np
import sympy
from mpmath import mpf
from sympy import Basic, Symbol

Node = Callable[[dict], Any]  # of the values found so far

LARGEST_EXPONENT = mpf(2) ** 4000
# What must be positive. Γ of a negative number is real, but no likelihood means it.
POSITIVE: dict[type, Callable] = {
    sympy.log: lambda x: [x],
    sympy.gamma: lambda x: [x],
    sympy.loggamma: lambda x: [x],
    sympy.polygamma: lambda order, x: [x],
    sympy.factorial: lambda n: [n + 1],
    sympy.beta: lambda a, b: [a, b],
    sympy.binomial: lambda n, k: [n + 1, k + 1, n - k + 1],
}
OPERATIONS: dict[type, Callable] = {
    sympy.Mul: lambda *factors: mpmath.fprod(factors),
    sympy.Abs: abs,
    sympy.Max: max,
    sympy.Min: min,
    sympy.And: lambda *conditions: all(conditions),
    sympy.Or: lambda *conditions: any(conditions),
    sympy.Not: lambda condition: not condition,
    sympy.Eq: lambda a, b: a == b,
    sympy.Ne: lambda a, b: a != b,
    sympy.Lt: lambda a, b: a < b,
    sympy.Le: lambda a, b: a <= b,
    sympy.Gt: lambda a, b: a > b,
    sympy.Ge: lambda a, b: a >= b,
}


class Undefined(ArithmeticError):
    """At any precision. A ZeroDivisionError, by contrast, may come from a difference that more digits resolve."""


class Exact:
    def __init__(self, expressions: Sequence[Basic], variables: Sequence[Symbol]) -> None:
        self._nodes: dict[Basic, Node] = {x: (lambda known, n=n: known[-1 - n]) for n, x in enumerate(variables)}  # type: ignore[misc]
        self._results = [self._node(expression) for expression in expressions]
        self._found: dict[tuple, np.ndarray | None] = {}

    def at(self, point: tuple[float, ...], digits: int) -> np.ndarray | None:
        """The nearest floats, and what they lack. NaN if undefined here, or None if more digits might tell."""
        if (point, digits) not in self._found:
            with mpmath.workdps(digits):
                self._found[point, digits] = self._at({-1 - n: mpf(x) for n, x in enumerate(point)})
        return self._found[point, digits]

    def _at(self, known: dict) -> np.ndarray | None:
        try:
            values = [result(known) for result in self._results]
        except ZeroDivisionError:
            return None
        except Undefined:
            return np.full((2, len(self._results)), np.nan)
        rounded = [float(value) for value in values]
        return np.array([rounded, [float(value - near) for value, near in zip(values, rounded, strict=True)]])

    def _node(self, e: Basic) -> Node:
        if e not in self._nodes:
            compute = self._computation(e)
            key = len(self._nodes)

            def node(known: dict) -> Any:
                if key not in known:
                    known[key] = compute(known)
                return known[key]

            self._nodes[e] = node
        return self._nodes[e]

    def _computation(self, e: Basic) -> Node:
        if e in (sympy.true, sympy.false):
            return lambda known: bool(e)
        if e.is_Atom:
            return lambda known: _number(e, mpmath.mp.prec)
        if isinstance(e, sympy.Piecewise):
            cases = [(self._node(condition), self._node(value)) for value, condition in e.args]
            return lambda known: next((value for holds, value in cases if holds(known)), _undefined)(known)
        if e.is_Add:
            return self._sum(e)
        arguments, operation = [self._node(argument) for argument in e.args], _operation(e)
        return lambda known: operation(*(argument(known) for argument in arguments))

    def _sum(self, total: Basic) -> Node:
        """An error function is its limit plus a tail. The limits are added first, so no tail is lost beside them."""
        plain, errors = [], []
        for term in total.args:
            size, function = term.as_coeff_Mul()
            if isinstance(function, sympy.erf | sympy.erfc):
                errors.append((self._node(size), isinstance(function, sympy.erf), self._node(function.args[0])))
            else:
                plain.append(self._node(term))

        def compute(known: dict) -> mpf:
            heads, tails = [term(known) for term in plain], []
            for size, is_erf, argument in errors:
                sign = 1 if argument(known) >= 0 else -1
                heads.append(size(known) * (sign if is_erf else 1 - sign))
                tails.append(size(known) * (-sign if is_erf else sign) * mpmath.erfc(abs(argument(known))))
            return mpmath.fsum(heads) + mpmath.fsum(tails) if tails else mpmath.fsum(heads)

        return compute


def _undefined(known: dict) -> None:
    raise Undefined


@cache
def _number(number: sympy.Expr, bits: int) -> mpf:
    if not number.is_extended_real:
        raise Undefined
    return number._to_mpmath(bits, allow_ints=False)


def _operation(e: Basic) -> Callable:
    if e.func in OPERATIONS:
        return OPERATIONS[e.func]
    function = mpmath.power if e.is_Pow else getattr(mpmath, e.func.__name__)
    at_zero = Undefined if all(argument.is_polynomial() for argument in e.args) else ZeroDivisionError

    def operation(*arguments: mpf) -> mpf:
        for x in POSITIVE.get(e.func, lambda *_: [])(*arguments):
            if x <= 0:
                raise Undefined if x else at_zero
        # p**y is no probability where p is negative, although it is real for a whole y.
        if e.is_Pow and arguments[0] < 0 and not e.exp.is_Integer:
            raise Undefined
        if e.func == sympy.exp and abs(arguments[0]) > LARGEST_EXPONENT:
            raise Undefined
        if isinstance(result := function(*arguments), mpmath.mpc):
            raise Undefined
        return result

    return operation


@cache
def exact(expressions: tuple[Basic, ...], variables: tuple[Symbol, ...]) -> Exact:
    return Exact(expressions, variables)
