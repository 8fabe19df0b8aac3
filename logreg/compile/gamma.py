"""log Γ and its derivatives, without branches. Each gives NaN for a negative argument.

A small argument is moved up by Γ(x + 1) = x Γ(x), to where Stirling's series has converged. The differences
are summed term by term, so they keep their digits where x is huge beside n.
"""

import math

from logreg.compile.coefficients import BERNOULLI, LOG_GAMMA, LOG_ROOT_TWO_PI
from logreg.compile.elementary import ROUNDER, log, log1p
from logreg.compile.instructions import inline, polynomial, unrolled, where

SHIFT = 10


# Each loop's length must be a constant where the loop is compiled, so an order is passed on as it is.
@unrolled
def _factorial(n: int) -> float:
    product = 1.0
    for j in range(n):
        product *= j + 1.0
    return product


@unrolled
def _power(a: float, n: int, more: int) -> float:
    """a^(n + more)."""
    product = 1.0
    for _ in range(n + more):
        product = product * a
    return product


@unrolled
def _power_gap(a: float, b: float, n: int, more: int) -> float:
    """(a^m - b^m)/(a - b) for m = n + more, as a sum of positive terms."""
    total = 1.0
    power = 1.0
    for _ in range(n + more - 1):
        power = power * b
        total = a * total + power
    return total


@unrolled
def _stirling(order: int, a: float, b: float) -> float:
    """(T(a) - T(b))/(a - b), where T(1/x) is the size of the series in polygamma, or at order -1 in log Γ."""
    total = 0.0
    gap = _power_gap(a, b, order, 2)
    power = _power(b, order, 2)
    n = order + 1.0
    factor = _factorial(order) * where(n > 0.0, n, 1.0)
    for coefficient in BERNOULLI:
        total = total + coefficient * factor * gap
        gap = a * a * gap + (a + b) * power
        power = b * b * power
        factor *= (n + 1.0) * (n + 2.0)
        n += 2.0
    return total


@inline
def log_gamma(x: float) -> float:
    """Below SHIFT this is a polynomial around 2, so that it is exactly 0 at 1 and 2."""
    large = x >= SHIFT
    nearest = (x + ROUNDER) - ROUNDER
    t = x - nearest
    product = where(nearest < 2.0, x * where(nearest < 1.0, x + 1.0, 1.0), 1.0)
    for j in range(2, SHIFT):
        product = product * where(nearest > j, t + j, 1.0)
    logarithm = log(where(large, x, product))
    near = t * polynomial(t, LOG_GAMMA) + where(nearest < 2.0, -logarithm, logarithm)
    a = 1.0 / x
    far = (x - 0.5) * (logarithm - 1.0) + (a * _stirling(-1, a, 0.0) + (LOG_ROOT_TWO_PI - 0.5))
    return where(x >= 0.0, where(large, far, near), math.nan)


@unrolled
def polygamma(order: int, x: float) -> float:
    """The digamma function at order 0, and its derivatives."""
    total = 0.0
    for j in range(SHIFT):
        a = 1.0 / (x + j)
        total = total + _power(a, order, 1)
    a = 1.0 / (x + SHIFT)
    power = _power(a, order, 0)
    leading = where(order == 0, -log(x + SHIFT), power / order)
    total = _factorial(order) * (total + 0.5 * a * power + leading) + a * _stirling(order, a, 0.0)
    return where(x >= 0.0, -_power(-1.0, order, 0) * total, math.nan)


@inline
def log_rising(x: float, n: float) -> float:
    """log Γ(x + n) - log Γ(x)."""
    end = x + n
    growth = 0.0
    for j in range(SHIFT):
        growth = growth + n * (1.0 / (x + j)) * (1.0 + growth)
    a = 1.0 / (x + SHIFT)
    b = 1.0 / (end + SHIFT)
    shifted = (x + (SHIFT - 0.5)) * log1p(n * a) + n * (log(end + SHIFT) - 1.0) - n * a * b * _stirling(-1, a, b)
    return where((x >= 0.0) & (end >= 0.0), shifted - log1p(growth), math.nan)


@unrolled
def polygamma_gap(order: int, x: float, n: float) -> float:
    """polygamma(order, x + n) - polygamma(order, x)."""
    end = x + n
    total = 0.0
    for j in range(SHIFT):
        a = 1.0 / (x + j)
        b = 1.0 / (end + j)
        total = total + n * b * a * _power_gap(a, b, order, 1)
    a = 1.0 / (x + SHIFT)
    b = 1.0 / (end + SHIFT)
    gap = n * b * a
    leading = where(order == 0, log1p(n * a), gap * _power_gap(a, b, order, 0) / order)
    total = total + 0.5 * gap * _power_gap(a, b, order, 1) + leading
    total = _factorial(order) * total + gap * _stirling(order, a, b)
    return where((x >= 0.0) & (end >= 0.0), _power(-1.0, order, 0) * total, math.nan)
