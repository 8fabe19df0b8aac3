"""The lesson's data, and the algorithms run on it with SymPy's derivatives and mpmath's arithmetic."""

from functools import cache, partial
from typing import Any, NamedTuple

import mpmath
import sympy
from sympy import ImmutableMatrix

from ..models.binomial import log_likelihood
from .symbols import g, ridge, theta_0, theta_1

HOURS, PASSED = [1, 2, 3, 4, 5, 6], [0, 0, 1, 0, 1, 1]
RATE = 0.4
CLOSE = 1e-6  # to the least J, for counting steps
POINTS, LABELS = [(2, 1), (-1, 1), (1, 3), (1, -2), (3, -1), (-2, -1)], [1, 0, 1, 0, 1, 0]
THETA = theta_0.value, theta_1.value

# Two rows, x = -1 with y = 0 and x = 1 with y = 1, and no intercept.
SEPARATED = log_likelihood(g(-theta_1).value, 0) + log_likelihood(g(theta_1).value, 1)
SEPARATED_COST = -SEPARATED / 2 + ridge.value * theta_1.value**2 / 4

precisely = mpmath.workdps(30)


def numeric(expression: Any, *variables: Any) -> Any:
    return sympy.lambdify(variables, expression, "mpmath", cse=True)


class Derivatives(NamedTuple):
    J: Any
    gradient: Any
    H: Any


@cache
def students() -> Derivatives:
    """The students' cost with a ridge of λ, and its derivatives, in θ₀ and θ₁."""
    rows = (log_likelihood(g(theta_0 + theta_1 * x).value, y) for x, y in zip(HOURS, PASSED, strict=True))
    J = (-sum(rows) + ridge.value * theta_1.value**2 / 2) / len(HOURS)
    gradient = ImmutableMatrix([J.diff(v) for v in THETA])
    return Derivatives(J, gradient, gradient.jacobian(THETA))


@cache
def _functions() -> list[Any]:
    return [numeric(part, ridge.value, *THETA) for part in students()]


def functions(strength: int = 0) -> Derivatives:
    return Derivatives(*(partial(function, strength) for function in _functions()))


@cache
@precisely
def newton(strength: int = 0) -> list[Any]:
    """θ after each step from 0, until no digit is left to gain."""
    at, thetas = functions(strength), [mpmath.zeros(2, 1)]
    for _ in range(8):
        theta = thetas[-1]
        thetas.append(theta - mpmath.lu_solve(at.H(*theta), at.gradient(*theta)))
    if mpmath.norm(at.gradient(*thetas[-1])) > 1e-25:
        raise ArithmeticError("Newton's method did not converge on the lesson's example")
    return thetas


@cache
@precisely
def excess(method: str) -> list[Any]:
    """How far J is above its minimum before each step of "newton" or "descent", until it is CLOSE."""
    at, theta = functions(), newton()[0]
    least = at.J(*newton()[-1])
    gaps = [at.J(*theta) - least]
    while gaps[-1] > CLOSE:
        theta = newton()[len(gaps)] if method == "newton" else theta - RATE * at.gradient(*theta)
        gaps.append(at.J(*theta) - least)
        if gaps[-1] >= gaps[-2]:
            raise ArithmeticError(f"The cost rose in a step of {method}")
    return gaps


@precisely
def standard_errors() -> list[Any]:
    covariance = (len(HOURS) * functions().H(*newton()[-1])) ** -1
    return [mpmath.sqrt(covariance[j, j]) for j in range(2)]


def perceptron() -> list[tuple[int, tuple[int, ...]]]:
    """The mistakes of each pass over POINTS at a rate of 1, and θ after it."""
    theta, passes = (0, 0, 0), list[tuple[int, tuple[int, ...]]]()
    while not passes or passes[-1][0]:
        mistakes = 0
        for point, y in zip(POINTS, LABELS, strict=True):
            x = (1, *point)
            error = y - (sum(a * b for a, b in zip(theta, x, strict=True)) >= 0)
            theta = (theta[0] + error, theta[1] + error * x[1], theta[2] + error * x[2])
            mistakes += abs(error)
        passes.append((mistakes, theta))
    return passes
