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


def chi_squared_p(statistic: float, df: int) -> float:
    from scipy.special import chdtrc

    return float(chdtrc(df, statistic)) if df else math.nan
