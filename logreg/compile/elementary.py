"""exp, log and the normal density, without branches or calls to the C library, so that they vectorise."""

import math

from logreg.compile.coefficients import EXP, LN2_HIGH, LN2_LOW, LOG, LOG2_E, LOG_NEAR, PHI_0, SQRT_HALF
from logreg.compile.instructions import bits, from_bits, inline, muladd, polynomial, where

ROUNDER = 1.5 * 2.0**52  # adding it rounds to an integer, which the low bits then hold


@inline
def _exp_parts(high: float, low: float) -> tuple[float, float, float]:
    """(q, a, b) with exp(high + low) = (1 + q) a b. Two powers of 2 reach the subnormals; one would not."""
    high = where(high < -746.0, -746.0, high)
    high = where(high > 710.0, 710.0, high)
    shifted = muladd(high, LOG2_E, ROUNDER)
    k = shifted - ROUNDER
    r = muladd(k, -LN2_HIGH, high) + muladd(k, -LN2_LOW, low)
    exponents = bits(shifted) + 2 * 1023
    half = exponents >> 1
    q = muladd(r * r, polynomial(r, EXP), r)
    return q, from_bits(half << 52), from_bits((exponents - half) << 52)


@inline
def exp(x: float) -> float:
    q, a, b = _exp_parts(x, -0.0)
    return muladd(q, a, a) * b


@inline
def expm1(x: float) -> float:
    q, a, b = _exp_parts(x, -0.0)
    return where(x > 700.0, muladd(q, a, a) * b, muladd(q, a * b, a * b - 1.0))


@inline
def _log_sum(x: float, c: float, shift: float) -> float:
    """log(x + c) - shift ln 2, where c is 0 or 1 and x + c is not subnormal."""
    total = x + c
    k = (bits(total) - bits(SQRT_HALF)) >> 52
    scale = from_bits((1025 - k) << 52)  # 4 / 2^k, since 1 / 2^k may be subnormal
    # x + c = 2^k (1 + f). Building f from x, and not from the rounded total, keeps all its digits.
    f = muladd(x * scale, 0.25, muladd(c * 0.25, scale, -1.0))
    s = f / (2.0 + f)
    w = s * s
    n = from_bits(bits(ROUNDER) + k) - (ROUNDER + shift)
    small = muladd(s, muladd(w, polynomial(w, LOG), -f), n * LN2_LOW)
    result = where(total < math.inf, muladd(n, LN2_HIGH, f + small), total)
    return where(total > 0.0, result, where(total == 0.0, -math.inf, math.nan))


@inline
def log1p(x: float) -> float:
    return _log_sum(x, 1.0, 0.0)


@inline
def log1p_near(x: float) -> float:
    """log(1 + x) = 2 atanh(x/(2 + x)), for -1/2 ≤ x ≤ 1."""
    s = x / (2.0 + x)
    w = s * s
    return muladd(s, muladd(w, polynomial(w, LOG_NEAR), -x), x)


@inline
def log(x: float) -> float:
    tiny = x < 1e-300
    return _log_sum(where(tiny, x * 2.0**64, x), 0.0, where(tiny, 64.0, 0.0))


@inline
def phi(t: float) -> float:
    """The normal density. The head of t has 26 bits, so its square is exact and the tail loses nothing."""
    t = where(abs(t) > 40.0, 40.0, t)
    head = from_bits(bits(t) & -(1 << 27))
    q, a, b = _exp_parts(-0.5 * head * head, 0.5 * (head - t) * (head + t))
    return muladd(q, PHI_0, PHI_0) * a * b
