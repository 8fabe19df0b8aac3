"""Plain forms of what `logreg/compile/` builds from bits and intrinsics. Standalone source copies them."""

import math
from math import exp, log1p

PHI_0 = 1 / math.sqrt(2 * math.pi)


def where(condition: bool, a: float, b: float) -> float:
    return a if condition else b


def times(a: float, b: float) -> float:
    """A product in which a zero first factor beats an infinite second one."""
    return where(a == 0.0, 0.0, a * b)


def polynomial(x: float, coefficients: tuple) -> float:
    total = 0.0
    for i in range(len(coefficients)):
        total = total * x + coefficients[len(coefficients) - 1 - i]
    return total


def log1p_near(x: float) -> float:
    return log1p(x)


def phi(t: float) -> float:
    """The normal density."""
    return PHI_0 * exp(-0.5 * t * t)
