"""The polynomials behind the primitives, computed from the primitives' exact meanings."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import count, takewhile
from math import factorial

import mpmath
from mpmath import mpf
from sympy import Symbol, lambdify

from .primitives import MEANINGS, exp_remainder, mills_remainder

DIGITS = 60
MILLS_CENTRE = 4  # s = (t - 4)/(t + 4) maps [0, ∞] onto [-1, 1]
NEGLIGIBLE = Fraction(1, 2**58)


@dataclass(frozen=True)
class Polynomial:
    name: str
    target: str
    coefficients: tuple[float, ...]  # the constant first
    error: float  # of the interpolant before its coefficients are rounded


def interpolate(name: str, target: str, f: Callable, low: mpf, high: mpf, terms: int) -> Polynomial:
    """Interpolation at Chebyshev's nodes, which is within a small factor of the best polynomial."""
    # chebyfit probes the ends of the interval, where some targets are defined only as limits.
    inset = (high - low) * mpf(10) ** -8
    coefficients, error = mpmath.chebyfit(cache(f), [low + inset, high - inset], terms, error=True)
    return Polynomial(name, target, tuple(float(c) for c in reversed(coefficients)), float(error))


@cache
def polynomials() -> list[Polynomial]:
    x = Symbol("x", real=True)
    remainder, mills = (lambdify(x, MEANINGS[f](x), "mpmath") for f in (exp_remainder, mills_remainder))

    def atanh_remainder(w: mpf) -> mpf:
        return 2 * (mpmath.atanh(mpmath.sqrt(w)) / mpmath.sqrt(w) - 1) / w

    def scaled_mills(s: mpf) -> mpf:
        t = MILLS_CENTRE * (1 + s) / (1 - s)
        return (t + MILLS_CENTRE) * mills(t)

    with mpmath.workdps(2 * DIGITS):
        half_ln2, largest_s = mpmath.ln2 / 2, 3 - 2 * mpmath.sqrt(2)
        return [
            interpolate("EXP", "(exp(r) - 1 - r)/r² for |r| ≤ ln(2)/2", remainder, -half_ln2, half_ln2, 10),
            interpolate(
                "LOG", "2(atanh(s) - s)/s³ in s², for |s| ≤ 3 - √8", atanh_remainder, mpf(0), largest_s**2, 7
            ),
            interpolate("REMAINDER", "(exp(x) - 1 - x)/x² for -1 ≤ x ≤ 0", remainder, mpf(-1), mpf(0), 14),
            interpolate(
                "MILLS", "(t + 4) mills_remainder(t) in (t - 4)/(t + 4)", scaled_mills, mpf(-1), mpf(1), 27
            ),
        ]


def window_series(moment: int) -> list[tuple[float, ...]]:
    """Taylor's series of the mean of s^moment exp(-xs - vs²/2) over [-1, 1], divided by (-x)^moment.

    Entry [j][i] multiplies x^2j v^i. It stops where terms are negligible for x², v ≤ 1/4.
    """

    def coefficient(j: int, i: int) -> Fraction:
        power = 2 * j + moment
        return Fraction(-1, 2) ** i / (factorial(power) * factorial(i) * (power + 2 * i + moment + 1))

    def line(j: int) -> tuple[float, ...]:
        kept = takewhile(lambda i: abs(coefficient(j, i)) / 4 ** (i + j) > NEGLIGIBLE, count())
        return tuple(float(coefficient(j, i)) for i in kept)

    return list(takewhile(bool, map(line, count())))


def constants() -> dict[str, float]:
    with mpmath.workdps(DIGITS):
        ln2_high = mpmath.floor(mpmath.ln2 * 2**40) / 2**40  # so that k * LN2_HIGH is exact for |k| < 2^13
        values = {
            "LN2_HIGH": ln2_high,
            "LN2_LOW": mpmath.ln2 - ln2_high,
            "LOG2_E": 1 / mpmath.ln2,
            "SQRT_HALF": mpmath.sqrt(0.5),
            "PHI_0": mpmath.npdf(0),
            "MILLS_CENTRE": MILLS_CENTRE,
        }
        return {name: float(value) for name, value in values.items()}
