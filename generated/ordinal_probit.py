# Written by `python -m logreg.derive --write`. Do not edit.
"""Ordered classes with the probit link: P(y ≤ k) = g(z[1 + k] - z[0])."""

import math

import numpy as np

from logreg.compile.elementary import exp, expm1, log, log1p, phi
from logreg.compile.instructions import Ptr, scratch, times, where
from logreg.compile.special import mills_remainder, window_mass, window_moment

OUTCOME = "ordered"
HAS_ODDS = False
IS_CANONICAL = False
IS_SHIFT_INVARIANT = True


def shape(classes: int) -> tuple[int, int]:
    """The number of channels, and how many of them have slopes."""
    return classes, 1


def null_start(totals: np.ndarray) -> np.ndarray:
    """The intercepts that give each class its share of the weight."""
    from scipy.special import erfcinv

    below, above = np.cumsum(totals)[:-1], np.cumsum(totals[::-1])[-2::-1]
    low = -1.4142135623730951 * erfcinv(2.0 * below / (above + below))
    high = 1.4142135623730951 * erfcinv(2.0 * above / (above + below))
    return np.append(0.0, np.where(below < above, low, high))


def margins(y: np.ndarray, channels: int) -> list:
    """Sums of (channel, sign) whose rise never raises a row's loss, each after the rows that it holds for."""
    return [(y < channels - 1, [(0, -1), (y + 1, 1)]), (y > 0, [(0, 1), (y, -1)])]


def loss(
    rows: int, stride: int, channels: int, against: int, z: Ptr, y: Ptr, value: Ptr, slope: Ptr, curve: Ptr
) -> None:
    """Minus the log-likelihood, its gradient, and the Hessian's diagonal or its column `against`.

    Operations: 63 arithmetic, 2 exp, 1 expm1, 1 log, 1 log1p, 2 mills_remainder, 1 phi, 1 window_mass,
    1 window_moment.
    """
    lowers = scratch(rows)
    uppers = scratch(rows)
    all_decay = scratch(rows)
    all_series = scratch(rows)
    all_r = scratch(rows)
    all_r_2 = scratch(rows)
    all_density = scratch(rows)
    all_value = scratch(rows)
    all_d_eta = scratch(rows)
    all_d_lower = scratch(rows)
    all_d_upper = scratch(rows)
    all_d_eta_eta = scratch(rows)
    all_d_eta_lower = scratch(rows)
    all_d_eta_upper = scratch(rows)
    all_d_lower_lower = scratch(rows)
    all_d_lower_upper = scratch(rows)
    all_d_upper_upper = scratch(rows)
    for i in range(rows):
        lowers[i] = -math.inf
        uppers[i] = math.inf
    for k in range(1, channels):
        for i in range(rows):
            lower = lowers[i]
            upper = uppers[i]
            yi = y[i]
            cutpoint = z[i + k * stride]
            lowers[i] = where(yi == k, cutpoint, lower)
            uppers[i] = where(yi == k - 1.0, cutpoint, upper)
    for k in range(2, channels):
        for i in range(rows):
            upper = uppers[i]
            cutpoint = z[i + k * stride]
            before = z[i + stride * (k - 1)]
            uppers[i] = where(cutpoint > before, upper, math.nan)
    for i in range(rows):
        eta = z[i]
        lower = lowers[i]
        upper = uppers[i]
        a = lower - eta
        b = upper - eta
        gap = upper - lower  # not b - a, which has lost the digits that close cutpoints differ in
        mirrored = a + b < 0.0
        near = where(mirrored, -b, a)
        far = where(mirrored, -a, b)
        half = 0.5 * gap
        middle = half + near
        fall = gap * middle
        decay = exp(-fall)  # φ(far)/φ(near)
        series = window_mass(middle, half)
        t = abs(near)
        r = mills_remainder(t)
        r_2 = mills_remainder(far)
        density = phi(near)
        all_decay[i] = decay
        all_series[i] = series
        all_r[i] = r
        all_r_2[i] = r_2
        all_density[i] = density
    for i in range(rows):
        eta = z[i]
        lower = lowers[i]
        upper = uppers[i]
        decay = all_decay[i]
        series = all_series[i]
        r = all_r[i]
        r_2 = all_r_2[i]
        density = all_density[i]
        a = lower - eta
        b = upper - eta
        gap = upper - lower  # not b - a, which has lost the digits that close cutpoints differ in
        mirrored = a + b < 0.0
        near = where(mirrored, -b, a)
        far = where(mirrored, -a, b)
        half = 0.5 * gap
        middle = half + near
        fall = gap * middle
        narrow = (fall <= 1.0) & (gap <= 1.0)
        t = abs(near)
        excess = 1.0 / (r + t)  # hazard - t
        hazard = excess + t
        excess_2 = 1.0 / (far + r_2)  # hazard - t
        hazard_2 = excess_2 + far
        far_tail = decay / hazard_2
        mass = where(narrow, gap * series * exp(half * (0.5 * half - middle)), 1.0 / hazard - far_tail)
        moment = excess / hazard - times(far_tail, excess_2 + gap)
        straddles = where(narrow, 0.0, near) < 0.0
        outside = density * (far_tail + 1.0 / hazard)
        at_near = where(straddles, density / (1.0 - outside), 1.0 / mass)  # φ(near)/probability
        at_far = at_near * decay
        mean = -at_near * expm1(-fall)  # of a normal variable confined to the interval
        wide_lead = where(straddles, mean - near, moment / mass)
        lead = where(narrow, half * (1.0 + window_moment(middle, half) / series), wide_lead)
        shift_near = at_near * lead
        shift_far = times(at_far, gap - lead)
        both = at_far * at_near
        shift_a = where(mirrored, shift_far, shift_near)
        shift_b = where(mirrored, shift_near, shift_far)
        all_value[i] = where(straddles, -log1p(-outside), 0.5 * (near * near) - log(0.3989422804014327 * mass))
        all_d_eta[i] = where(mirrored, mean, -mean)
        all_d_lower[i] = where(mirrored, at_far, at_near)
        all_d_upper[i] = -where(mirrored, at_near, at_far)
        all_d_eta_eta[i] = shift_far + shift_near
        all_d_eta_lower[i] = -shift_a
        all_d_eta_upper[i] = -shift_b
        all_d_lower_lower[i] = both + shift_a
        all_d_lower_upper[i] = -both
        all_d_upper_upper[i] = both + shift_b
    for i in range(rows):
        yi = y[i]
        d_eta = all_d_eta[i]
        d_eta_eta = all_d_eta_eta[i]
        d_eta_lower = all_d_eta_lower[i]
        d_eta_upper = all_d_eta_upper[i]
        mixed = where(yi == against, d_eta_lower, where(yi == against - 1.0, d_eta_upper, 0.0))
        value[i] = all_value[i]
        slope[i] = d_eta
        curve[i] = where(against > 0.0, mixed, d_eta_eta)
    for k in range(1, channels):
        for i in range(rows):
            yi = y[i]
            d_lower = all_d_lower[i]
            d_upper = all_d_upper[i]
            d_eta_lower = all_d_eta_lower[i]
            d_eta_upper = all_d_eta_upper[i]
            d_lower_lower = all_d_lower_lower[i]
            d_lower_upper = all_d_lower_upper[i]
            d_upper_upper = all_d_upper_upper[i]
            other = where(against < 0.0, k, against)
            beside = where(other == k, d_lower_lower, 0.0)
            beside_2 = where(other == k + 1.0, d_lower_upper, beside)
            by_lower = where(other == 0.0, d_eta_lower, beside_2)
            beside_3 = where(other == k - 1.0, d_lower_upper, 0.0)
            beside_4 = where(other == k, d_upper_upper, beside_3)
            by_upper = where(other == 0.0, d_eta_upper, beside_4)
            slope[i + k * stride] = where(yi == k, d_lower, where(yi == k - 1.0, d_upper, 0.0))
            curve[i + k * stride] = where(yi == k, by_lower, where(yi == k - 1.0, by_upper, 0.0))


def probabilities(
    rows: int, stride: int, channels: int, against: int, z: Ptr, y: Ptr, value: Ptr, slope: Ptr, curve: Ptr
) -> None:
    """The probability of each class, a line of `slope` each.

    Operations: 28 arithmetic, 2 exp, 2 mills_remainder, 1 min, 1 phi, 1 window_mass.
    """
    for k in range(channels):
        for i in range(rows):
            eta = z[i]
            lower = where(k == 0.0, -math.inf, z[i + k * stride])
            upper = where(k == channels - 1.0, math.inf, z[i + stride * min(channels - 1, k + 1)])
            a = lower - eta
            b = upper - eta
            gap = upper - lower  # not b - a, which has lost the digits that close cutpoints differ in
            mirrored = a + b < 0.0
            near = where(mirrored, -b, a)
            far = where(mirrored, -a, b)
            half = 0.5 * gap
            middle = half + near
            fall = gap * middle
            decay = exp(-fall)  # φ(far)/φ(near)
            narrow = (fall <= 1.0) & (gap <= 1.0)
            series = window_mass(middle, half)
            t = abs(near)
            r = mills_remainder(t)
            excess = 1.0 / (r + t)  # hazard - t
            hazard = excess + t
            r_2 = mills_remainder(far)
            excess_2 = 1.0 / (far + r_2)  # hazard - t
            hazard_2 = excess_2 + far
            far_tail = decay / hazard_2
            mass = where(narrow, gap * series * exp(half * (0.5 * half - middle)), 1.0 / hazard - far_tail)
            straddles = where(narrow, 0.0, near) < 0.0
            density = phi(near)
            outside = density * (far_tail + 1.0 / hazard)
            slope[i + k * stride] = where(straddles, 1.0 - outside, density * mass)
