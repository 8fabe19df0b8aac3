# Written by `python -m logreg.derive --write`. Do not edit.
"""Two classes with the probit link: g(z) = 1 - erfc(sqrt(2)*z/2)/2."""

import numpy as np

from logreg.compile.elementary import log, log1p_near, phi
from logreg.compile.instructions import Ptr, scratch, times, where
from logreg.compile.special import mills_remainder

OUTCOME = "binary"
HAS_ODDS = False
IS_CANONICAL = False
IS_SHIFT_INVARIANT = False


def shape(classes: int) -> tuple[int, int]:
    """The number of channels, and how many of them have slopes."""
    return 1, 1


def null_start(totals: np.ndarray) -> np.ndarray:
    """The intercepts that give each class its share of the weight."""
    from scipy.special import erfcinv

    above, below = totals[0], totals[1]
    low = -1.4142135623730951 * erfcinv(2.0 * below / (above + below))
    high = 1.4142135623730951 * erfcinv(2.0 * above / (above + below))
    return np.where(below < above, low, high)


def margins(y: np.ndarray, channels: int) -> list:
    """Sums of (channel, sign) whose rise never raises a row's loss, each after the rows that it holds for."""
    return [(y > 0, [(0, 1)]), (y < 1, [(0, -1)])]


def loss(
    rows: int, stride: int, channels: int, against: int, z: Ptr, y: Ptr, value: Ptr, slope: Ptr, curve: Ptr
) -> None:
    """Minus the log-likelihood of each row, and its two derivatives.

    Operations: 27 arithmetic, 1 log, 1 log1p_near, 1 mills_remainder, 1 phi.
    """
    all_density = scratch(rows)
    all_r = scratch(rows)
    for i in range(rows):
        zi = z[i]
        t = abs(zi)
        density = phi(t)
        r = mills_remainder(t)
        all_density[i] = density
        all_r[i] = r
    for i in range(rows):
        zi = z[i]
        yi = y[i]
        density = all_density[i]
        r = all_r[i]
        negative = zi < 0.0
        t = abs(zi)
        excess = 1.0 / (r + t)  # hazard - t
        hazard = excess + t
        small = density / hazard  # the smaller probability
        unlikely = 0.5 * (t * t) + log(2.5066282746310007 * hazard)  # -log(small), without underflow
        unlikely_curve = 1.0 - excess * (r - excess)
        pull = density / (1.0 - small)
        likely = -log1p_near(-small)
        likely_curve = times(pull, pull + t)
        success = where(negative, unlikely, likely)
        success_slope = where(negative, -hazard, -pull)
        success_curve = where(negative, unlikely_curve, likely_curve)
        failure = where(negative, likely, unlikely)
        failure_slope = where(negative, pull, hazard)
        failure_curve = where(negative, likely_curve, unlikely_curve)
        value[i] = times(yi, success) + times(1.0 - yi, failure)
        slope[i] = times(yi, success_slope) + times(1.0 - yi, failure_slope)
        curve[i] = times(yi, success_curve) + times(1.0 - yi, failure_curve)


def mean(
    rows: int, stride: int, channels: int, against: int, z: Ptr, y: Ptr, value: Ptr, slope: Ptr, curve: Ptr
) -> None:
    """The mean of the outcome, and its two derivatives.

    Operations: 6 arithmetic, 1 mills_remainder, 1 phi.
    """
    for i in range(rows):
        zi = z[i]
        negative = zi < 0.0
        t = abs(zi)
        density = phi(t)
        r = mills_remainder(t)
        excess = 1.0 / (r + t)  # hazard - t
        hazard = excess + t
        small = density / hazard  # the smaller probability
        part = where(negative, small, 1.0 - small)
        part_2 = times(density, -zi)
        value[i] = part
        slope[i] = density
        curve[i] = part_2


def probabilities(
    rows: int, stride: int, channels: int, against: int, z: Ptr, y: Ptr, value: Ptr, slope: Ptr, curve: Ptr
) -> None:
    """The probability of each class, a line of `slope` each.

    Operations: 6 arithmetic, 1 mills_remainder, 1 phi.
    """
    for i in range(rows):
        zi = z[i]
        negative = zi < 0.0
        t = abs(zi)
        density = phi(t)
        r = mills_remainder(t)
        excess = 1.0 / (r + t)  # hazard - t
        hazard = excess + t
        small = density / hazard  # the smaller probability
        part = where(negative, 1.0 - small, small)
        part_2 = where(negative, small, 1.0 - small)
        slope[i] = part
        slope[i + stride] = part_2


def curvature(
    rows: int, stride: int, channels: int, against: int, z: Ptr, y: Ptr, value: Ptr, slope: Ptr, curve: Ptr
) -> None:
    """The loss's second derivative by the linear predictor, and its two derivatives.

    Operations: 49 arithmetic, 1 mills_remainder, 1 phi.
    """
    for i in range(rows):
        zi = z[i]
        yi = y[i]
        negative = zi < 0.0
        t = abs(zi)
        density = phi(t)
        r = mills_remainder(t)
        excess = 1.0 / (r + t)  # hazard - t
        hazard = excess + t
        small = density / hazard  # the smaller probability
        unlikely_curve = 1.0 - excess * (r - excess)
        pull = density / (1.0 - small)
        likely_curve = times(pull, pull + t)
        success_slope = where(negative, -hazard, -pull)
        success_curve = where(negative, unlikely_curve, likely_curve)
        failure_slope = where(negative, pull, hazard)
        failure_curve = where(negative, likely_curve, unlikely_curve)
        shared = success_curve * (success_slope - zi) + success_slope * (success_curve - 1.0)
        shared_2 = failure_curve * (failure_slope - zi) + failure_slope * (failure_curve - 1.0)
        piece = 2.0 * failure_curve * (failure_curve - 1.0)
        piece_2 = failure_slope * shared_2 + piece + shared_2 * (failure_slope - zi)
        piece_3 = times(1.0 - yi, piece_2)
        piece_4 = 2.0 * success_curve * (success_curve - 1.0)
        piece_5 = piece_4 + shared * success_slope + shared * (success_slope - zi)
        piece_6 = times(yi, piece_5)
        value[i] = times(yi, success_curve) + times(1.0 - yi, failure_curve)
        slope[i] = times(yi, shared) + times(1.0 - yi, shared_2)
        curve[i] = piece_3 + piece_6


def information(
    rows: int, stride: int, channels: int, against: int, z: Ptr, y: Ptr, value: Ptr, slope: Ptr, curve: Ptr
) -> None:
    """Fisher's weight W, and the two derivatives of log W.

    Operations: 16 arithmetic, 1 mills_remainder, 1 phi.
    """
    for i in range(rows):
        zi = z[i]
        negative = zi < 0.0
        t = abs(zi)
        density = phi(t)
        r = mills_remainder(t)
        excess = 1.0 / (r + t)  # hazard - t
        hazard = excess + t
        small = density / hazard  # the smaller probability
        unlikely_curve = 1.0 - excess * (r - excess)
        pull = density / (1.0 - small)
        likely_curve = times(pull, pull + t)
        fall = pull + t - excess
        value[i] = times(pull, hazard)
        slope[i] = where(negative, fall, -fall)
        curve[i] = likely_curve + unlikely_curve - 2.0
