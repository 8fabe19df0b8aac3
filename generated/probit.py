# Written by `python -m logreg.derive --write`. Do not edit.
"""Two classes with the probit link: g(z) = 1 - erfc(sqrt(2)*z/2)/2."""

from .support import Ptr, log, log1p_near, mills_remainder, phi, scratch, times, where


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
        negative = zi < 0.0
        t = abs(zi)
        density = all_density[i]
        r = all_r[i]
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
        slope[i] = where(negative, 1.0 - small, small)
        slope[stride + i] = where(negative, small, 1.0 - small)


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
        value[i] = where(negative, small, 1.0 - small)
        slope[i] = density
        curve[i] = times(density, -zi)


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
