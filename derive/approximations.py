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
    error: float  # relative, before the coefficients are rounded


def interpolate(name: str, target: str, f: Callable, low: mpf, high: mpf, terms: int) -> Polynomial:
    """Interpolation at Chebyshev's nodes, which is within a small factor of the best polynomial."""
    nodes = [low + (high - low) * mpmath.cospi(mpf(2 * k + 1) / (4 * terms)) ** 2 for k in range(terms)]
    powers = mpmath.matrix([[x**n for n in range(terms)] for x in nodes])
    coefficients = list(mpmath.lu_solve(powers, [f(x) for x in nodes]))
    # The ends and the middle are left out: some targets are defined there only as limits.
    probes = (low + (high - low) * (k + 0.5) / 64 for k in range(64))
    error = max(abs(mpmath.polyval(coefficients[::-1], x) / f(x) - 1) for x in probes)
    return Polynomial(name, target, tuple(map(float, coefficients)), float(error))


@cache
def polynomials() -> list[Polynomial]:
    x = Symbol("x", real=True)
    remainder, mills = (lambdify(x, MEANINGS[f](x), "mpmath") for f in (exp_remainder, mills_remainder))

    def atanh_remainder(w: mpf) -> mpf:
        return 2 * (mpmath.atanh(mpmath.sqrt(w)) / mpmath.sqrt(w) - 1) / w

    def scaled_mills(s: mpf) -> mpf:
        t = MILLS_CENTRE * (1 + s) / (1 - s)
        return (t + MILLS_CENTRE) * mills(t)

    def log_gamma_ratio(t: mpf) -> mpf:
        return mpmath.loggamma(2 + t) / t

    with mpmath.workdps(DIGITS):
        r, s, zero, one = mpmath.ln2 / 2, 3 - mpmath.sqrt(8), mpf(0), mpf(1)
        atanh = "2(atanh(s) - s)/s³ in s², for |s| ≤"
        return [
            interpolate("EXP", "(exp(r) - 1 - r)/r² for |r| ≤ ln(2)/2", remainder, -r, r, 10),
            interpolate("LOG", f"{atanh} 3 - √8", atanh_remainder, zero, s**2, 7),
            interpolate("LOG_NEAR", f"{atanh} 1/3", atanh_remainder, zero, one / 9, 11),
            interpolate("REMAINDER", "(exp(x) - 1 - x)/x² for -1 ≤ x ≤ 0", remainder, -one, zero, 12),
            interpolate("MILLS", "(t + 4) mills_remainder(t) in (t - 4)/(t + 4)", scaled_mills, -one, one, 32),
            interpolate("LOG_GAMMA", "log Γ(2 + t)/t for |t| ≤ 1/2", log_gamma_ratio, -one / 2, one / 2, 20),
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


def bernoulli_series() -> tuple[float, ...]:
    """B_2k/(2k)!, which every derivative of Stirling's series is made of."""
    return tuple(float(Fraction(*mpmath.bernfrac(2 * k)) / factorial(2 * k)) for k in range(1, 11))


def constants() -> dict[str, float]:
    with mpmath.workdps(DIGITS):
        ln2_high = mpmath.floor(mpmath.ln2 * 2**40) / 2**40  # so that k * LN2_HIGH is exact for |k| < 2^13
        values = {
            "LN2_HIGH": ln2_high,
            "LN2_LOW": mpmath.ln2 - ln2_high,
            "LOG2_E": 1 / mpmath.ln2,
            "SQRT_HALF": mpmath.sqrt(0.5),
            "PHI_0": mpmath.npdf(0),
            "LOG_ROOT_TWO_PI": mpmath.log(2 * mpmath.pi) / 2,
            "MILLS_CENTRE": MILLS_CENTRE,
        }
        return {name: float(value) for name, value in values.items()}
