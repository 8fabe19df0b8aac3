"""Jeffreys' penalty -½ log det I, where I = Σ W x xᵀ, and its derivatives in terms of traces."""

from functools import cache
from typing import NamedTuple

import sympy
from sympy import Expr, Matrix, Symbol, exp, log, symbols

weight, slope, curve = symbols("weight slope curve", real=True)
log_determinant, trace, second_trace, cross_trace = symbols("log_determinant trace second_trace cross_trace", real=True)


class Formula(NamedTuple):
    summary: str
    arguments: tuple[Symbol, ...]
    expression: Expr


def penalty(determinant: Expr) -> Expr:
    return -log(determinant) / 2


def by_two_coefficients(size: int) -> tuple[Expr, Expr, dict[Symbol, Expr]]:
    """The penalty's slope and mixed derivative, and the traces, in a basis where I is the identity."""
    s, t = symbols("s t", real=True)
    a, b, c = (Matrix(size, size, lambda i, j, name=name: Symbol(f"{name}{min(i, j)}{max(i, j)}")) for name in "abc")
    moved = penalty((sympy.eye(size) + s * a + t * b + s * t * c).det(method="berkowitz"))
    first, second = (moved.diff(*by).subs({s: 0, t: 0}).expand() for by in ([s], [s, t]))
    return first, second, {trace: a.trace(), second_trace: c.trace(), cross_trace: (a * b).trace().expand()}


def _in_traces(derivative: Expr, traces: dict[Symbol, Expr]) -> Expr:
    """The combination of the traces that matches the derivative in every entry of the matrices."""
    sizes = {name: sympy.Dummy() for name in traces}
    entries = sorted(set().union(*(value.free_symbols for value in traces.values())), key=str)
    difference = sympy.Poly(derivative - sum(sizes[name] * value for name, value in traces.items()), *entries)
    [found] = sympy.solve(difference.coeffs(), list(sizes.values()), dict=True)
    return sum(found[size] * name for name, size in sizes.items())


@cache
def formulas() -> dict[str, Formula]:
    step = Symbol("step", real=True)
    moved = weight * exp(slope * step + curve * step**2 / 2)  # W, by Taylor's polynomial of log W
    by_score = [sympy.factor(moved.diff(step, order).subs(step, 0)) for order in (1, 2)]
    first, second, traces = by_two_coefficients(2)
    return {
        "weight_slope": Formula("W', from W and the slope of log W.", (weight, slope), by_score[0]),
        "weight_curve": Formula("W'', from W and the two derivatives of log W.", (weight, slope, curve), by_score[1]),
        "penalty": Formula("The penalty, from log det I.", (log_determinant,), penalty(exp(log_determinant))),
        "penalty_slope": Formula("Its gradient, from tr(I⁻¹ ∂I).", (trace,), _in_traces(first, traces)),
        "penalty_curve": Formula(
            "Its Hessian, from tr(I⁻¹ ∂²I) and tr(I⁻¹ ∂I I⁻¹ ∂I).",
            (second_trace, cross_trace),
            _in_traces(second, traces),
        ),
    }
