"""Tail areas and quantiles, without the second that importing scipy.stats takes."""

import math
from numbers import Real
from statistics import NormalDist

import numpy as np


def critical_value(level: float) -> float:
    """The z for which a standard normal variable lies within ±z with probability `level`."""
    if not (isinstance(level, Real) and 0 < level < 1):
        raise ValueError(f"level must lie between 0 and 1, as in level=0.95, not {level!r}")
    return -NormalDist().inv_cdf((1 - level) / 2)


def two_sided_p(z: np.ndarray) -> np.ndarray:
    return np.reshape([math.erfc(abs(value) / math.sqrt(2)) for value in z.flat], z.shape)


def chi_squared_p(statistic: float, df: float) -> float:
    """By the finite series for whole degrees of freedom. Every summary needs it, and SciPy's is slow to import."""
    if df % 1:
        from scipy.special import chdtrc

        return float(chdtrc(df, statistic))
    half = statistic / 2
    if not df or not 0 < half < math.inf:
        return float(half <= 0) if df and not math.isnan(half) else math.nan
    powers = (df / 2 - k for k in range(1, int(df) // 2 + 1))
    series = math.fsum(math.exp(power * math.log(half) - half - math.lgamma(power + 1)) for power in powers)
    return min(series + df % 2 * math.erfc(math.sqrt(half)), 1.0)
