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

    Operations: 62 arithmetic, 2 exp, 1 expm1, 1 log, 1 log1p, 2 mills_remainder, 1 phi, 1 window_mass,
    1 window_moment.
    """
    lowers, uppers = scratch(rows), scratch(rows)
    for i in range(rows):
        lowers[i], uppers[i] = -math.inf, math.inf
    for k in range(1, channels):
        for i in range(rows):
            cutpoint = z[k * stride + i]
            lowers[i] = where(y[i] == k, cutpoint, lowers[i])
            uppers[i] = where(y[i] == k - 1, cutpoint, uppers[i])
    for k in range(2, channels):
        for i in range(rows):  # cutpoints out of order spoil every row, whatever its class
            uppers[i] = where(z[k * stride + i] > z[(k - 1) * stride + i], uppers[i], math.nan)

    losses = scratch(rows)
    d_eta = scratch(rows)
    d_lower = scratch(rows)
    d_upper = scratch(rows)
    d_eta_eta = scratch(rows)
    d_eta_lower = scratch(rows)
    d_eta_upper = scratch(rows)
    d_lower_lower = scratch(rows)
    d_lower_upper = scratch(rows)
    d_upper_upper = scratch(rows)
    all_decay = scratch(rows)
    all_series = scratch(rows)
    all_r = scratch(rows)
    all_r_2 = scratch(rows)
    all_density = scratch(rows)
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
        a = lower - eta
        b = upper - eta
        gap = upper - lower  # not b - a, which has lost the digits that close cutpoints differ in
        mirrored = a + b < 0.0
        near = where(mirrored, -b, a)
        far = where(mirrored, -a, b)
        half = 0.5 * gap
        middle = half + near
        fall = gap * middle
        decay = all_decay[i]
        narrow = (fall <= 1.0) & (gap <= 1.0)
        series = all_series[i]
        t = abs(near)
        r = all_r[i]
        excess = 1.0 / (r + t)  # hazard - t
        hazard = excess + t
        r_2 = all_r_2[i]
        excess_2 = 1.0 / (far + r_2)  # hazard - t
        hazard_2 = excess_2 + far
        far_tail = decay / hazard_2
        mass = where(narrow, gap * series * exp(half * (0.5 * half - middle)), 1.0 / hazard - far_tail)
        moment = excess / hazard - times(far_tail, excess_2 + gap)
        straddles = where(narrow, 0.0, near) < 0.0
        density = all_density[i]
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
        losses[i] = where(straddles, -log1p(-outside), 0.5 * (near * near) - log(0.3989422804014327 * mass))
        d_eta[i] = where(mirrored, mean, -mean)
        d_lower[i] = where(mirrored, at_far, at_near)
        d_upper[i] = -where(mirrored, at_near, at_far)
        d_eta_eta[i] = shift_far + shift_near
        d_eta_lower[i] = -shift_a
        d_eta_upper[i] = -shift_b
        d_lower_lower[i] = both + shift_a
        d_lower_upper[i] = -both
        d_upper_upper[i] = both + shift_b

    for i in range(rows):
        value[i], slope[i] = losses[i], d_eta[i]
        curve[i] = where(y[i] == against, d_eta_lower[i], where(y[i] == against - 1, d_eta_upper[i], 0.0))
        curve[i] = where(against <= 0, d_eta_eta[i], curve[i])
    for k in range(1, channels):
        other = k if against < 0 else against
        for i in range(rows):
            by_lower = where(other == k, d_lower_lower[i], where(other == k + 1, d_lower_upper[i], 0.0))
            by_upper = where(other == k, d_upper_upper[i], where(other == k - 1, d_lower_upper[i], 0.0))
            by_lower = where(other == 0, d_eta_lower[i], by_lower)
            by_upper = where(other == 0, d_eta_upper[i], by_upper)
            is_lower, is_upper = y[i] == k, y[i] == k - 1
            slope[k * stride + i] = where(is_lower, d_lower[i], where(is_upper, d_upper[i], 0.0))
            curve[k * stride + i] = where(is_lower, by_lower, where(is_upper, by_upper, 0.0))


def probabilities(
    rows: int, stride: int, channels: int, against: int, z: Ptr, y: Ptr, value: Ptr, slope: Ptr, curve: Ptr
) -> None:
    """The probability of each class, a line of `slope` each.

    Operations: 32 arithmetic, 2 exp, 2 mills_remainder, 1 min, 1 phi, 1 window_mass.
    """
    for k in range(channels):
        below, above = k * stride, min(k + 1, channels - 1) * stride
        for i in range(rows):
            eta = z[i]
            lower = where(k == 0, -math.inf, z[below + i])
            upper = where(k == channels - 1, math.inf, z[above + i])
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
            slope[below + i] = where(straddles, 1.0 - outside, density * mass)
