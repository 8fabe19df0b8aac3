# Written by `python -m logreg.derive --write`. Do not edit.
"""Ordered classes with the cloglog link: P(y ≤ k) = g(z[1 + k] - z[0])."""

import math

import numpy as np

from logreg.compile.elementary import exp, expm1, log, log1p_near
from logreg.compile.instructions import Ptr, scratch, times, where
from logreg.compile.special import exp_remainder

OUTCOME = "ordered"
HAS_ODDS = False
IS_CANONICAL = False
IS_SHIFT_INVARIANT = True


def shape(classes: int) -> tuple[int, int]:
    """The number of channels, and how many of them have slopes."""
    return classes, 1


def null_start(totals: np.ndarray) -> np.ndarray:
    """The intercepts that give each class its share of the weight."""
    below, above = np.cumsum(totals)[:-1], np.cumsum(totals[::-1])[-2::-1]
    low = np.log(-np.log1p(-below / (above + below)))
    high = np.log(np.log((above + below) / above))
    return np.append(0.0, np.where(below < above, low, high))


def margins(y: np.ndarray, channels: int) -> list:
    """Sums of (channel, sign) whose rise never raises a row's loss, each after the rows that it holds for."""
    return [(y < channels - 1, [(0, -1), (y + 1, 1)]), (y > 0, [(0, 1), (y, -1)])]


def loss(
    rows: int, stride: int, channels: int, against: int, z: Ptr, y: Ptr, value: Ptr, slope: Ptr, curve: Ptr
) -> None:
    """Minus the log-likelihood, its gradient, and the Hessian's diagonal or its column `against`.

    Operations: 42 arithmetic, 4 exp, 1 exp_remainder, 1 expm1, 1 log, 1 log1p_near.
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
    all_share = scratch(rows)
    for i in range(rows):
        lower = lowers[i]
        upper = uppers[i]
        gap = upper - lower  # not b - a, which has lost the digits that close cutpoints differ in
        share = -expm1(-gap)
        all_share[i] = share
    for i in range(rows):
        eta = z[i]
        lower = lowers[i]
        upper = uppers[i]
        a = lower - eta
        b = upper - eta
        gap = upper - lower  # not b - a, which has lost the digits that close cutpoints differ in
        survival = exp(a)  # the loss of reaching a
        share = all_share[i]
        count = share * exp(b)  # exp(b) - exp(a)
        log_count = b + log(share)
        rare = log_count < 0.0
        q = exp(-count)
        lack = where(rare, count * exp_remainder(-count), q)  # 1 - g/u if rare, else 1 - g
        rest = 1.0 - lack
        pull = where(rare, q, times(q, count)) / rest
        surplus = count - 1.0
        excess = where(rare, lack, q + surplus) / rest  # u/g - 1
        success = -log1p_near(-lack) - where(rare, log_count, 0.0)
        success_curve = times(pull, excess)
        odds = exp(-gap) / share
        bend = odds * pull / share
        losses[i] = success + survival
        d_eta[i] = pull - survival
        d_lower[i] = odds * pull + survival
        d_upper[i] = -pull / share
        d_eta_eta[i] = success_curve + survival
        d_eta_lower[i] = odds * success_curve - survival
        d_eta_upper[i] = -success_curve / share
        d_lower_lower[i] = bend + odds * odds * success_curve + survival
        d_lower_upper[i] = -bend - odds * success_curve / share
        d_upper_upper[i] = bend + success_curve / (share * share)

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

    Operations: 14 arithmetic, 4 exp, 1 exp_remainder, 1 expm1, 1 log, 1 min.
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
            survival = exp(a)  # the loss of reaching a
            share = -expm1(-gap)
            count = share * exp(b)  # exp(b) - exp(a)
            log_count = b + log(share)
            rare = log_count < 0.0
            q = exp(-count)
            lack = where(rare, count * exp_remainder(-count), q)  # 1 - g/u if rare, else 1 - g
            rest = 1.0 - lack
            slope[below + i] = where(rare, count * rest, rest) * exp(-survival)
