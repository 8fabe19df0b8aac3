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

    Operations: 43 arithmetic, 4 exp, 1 exp_remainder, 1 expm1, 1 log, 1 log1p_near.
    """
    lowers = scratch(rows)
    uppers = scratch(rows)
    all_share = scratch(rows)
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
        lower = lowers[i]
        upper = uppers[i]
        gap = upper - lower  # not b - a, which has lost the digits that close cutpoints differ in
        share = -expm1(-gap)
        all_share[i] = share
    for i in range(rows):
        eta = z[i]
        lower = lowers[i]
        upper = uppers[i]
        share = all_share[i]
        a = lower - eta
        b = upper - eta
        gap = upper - lower  # not b - a, which has lost the digits that close cutpoints differ in
        survival = exp(a)  # the loss of reaching a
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
        all_value[i] = success + survival
        all_d_eta[i] = pull - survival
        all_d_lower[i] = odds * pull + survival
        all_d_upper[i] = -pull / share
        all_d_eta_eta[i] = success_curve + survival
        all_d_eta_lower[i] = odds * success_curve - survival
        all_d_eta_upper[i] = -success_curve / share
        all_d_lower_lower[i] = bend + odds * odds * success_curve + survival
        all_d_lower_upper[i] = -bend - odds * success_curve / share
        all_d_upper_upper[i] = bend + success_curve / (share * share)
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

    Operations: 10 arithmetic, 4 exp, 1 exp_remainder, 1 expm1, 1 log, 1 min.
    """
    for k in range(channels):
        for i in range(rows):
            eta = z[i]
            lower = where(k == 0.0, -math.inf, z[i + k * stride])
            upper = where(k == channels - 1.0, math.inf, z[i + stride * min(channels - 1, k + 1)])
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
            slope[i + k * stride] = where(rare, count * rest, rest) * exp(-survival)
