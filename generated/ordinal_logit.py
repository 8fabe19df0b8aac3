# Written by `python -m logreg.derive --write`. Do not edit.
"""Ordered classes with the logit link: P(y ≤ k) = g(z[1 + k] - z[0])."""

import math

import numpy as np

from logreg.compile.elementary import exp, expm1, log, log1p_near
from logreg.compile.instructions import Ptr, scratch, where

OUTCOME = "ordered"
HAS_ODDS = True
IS_CANONICAL = False
IS_SHIFT_INVARIANT = True


def shape(classes: int) -> tuple[int, int]:
    """The number of channels, and how many of them have slopes."""
    return classes, 1


def null_start(totals: np.ndarray) -> np.ndarray:
    """The intercepts that give each class its share of the weight."""
    below, above = np.cumsum(totals)[:-1], np.cumsum(totals[::-1])[-2::-1]
    return np.append(0.0, np.log(below / above))


def margins(y: np.ndarray, channels: int) -> list:
    """Sums of (channel, sign) whose rise never raises a row's loss, each after the rows that it holds for."""
    return [(y < channels - 1, [(0, -1), (y + 1, 1)]), (y > 0, [(0, 1), (y, -1)])]


def loss(
    rows: int, stride: int, channels: int, against: int, z: Ptr, y: Ptr, value: Ptr, slope: Ptr, curve: Ptr
) -> None:
    """Minus the log-likelihood, its gradient, and the Hessian's diagonal or its column `against`.

    Operations: 38 arithmetic, 3 exp, 1 expm1, 1 log, 3 log1p_near.
    """
    lowers = scratch(rows)
    uppers = scratch(rows)
    all_e = scratch(rows)
    all_e_2 = scratch(rows)
    all_decay = scratch(rows)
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
        eta = z[i]
        lower = lowers[i]
        upper = uppers[i]
        a = lower - eta
        b = upper - eta
        gap = upper - lower  # not b - a, which has lost the digits that close cutpoints differ in
        e = exp(-abs(a))  # at most 1, so nothing overflows
        e_2 = exp(-abs(b))  # at most 1, so nothing overflows
        decay = exp(-gap)
        share = -expm1(-gap)  # 1 - decay
        all_e[i] = e
        all_e_2[i] = e_2
        all_decay[i] = decay
        all_share[i] = share
    for i in range(rows):
        eta = z[i]
        lower = lowers[i]
        upper = uppers[i]
        e = all_e[i]
        e_2 = all_e_2[i]
        decay = all_decay[i]
        share = all_share[i]
        a = lower - eta
        b = upper - eta
        gap = upper - lower  # not b - a, which has lost the digits that close cutpoints differ in
        negative = a < 0.0
        small = e / (e + 1.0)  # the smaller probability
        p = where(negative, small, 1.0 - small)
        pq = e / (e * (e + 2.0) + 1.0)  # rounds less than p * q
        likely = log1p_near(e)  # the loss of the likelier class
        failure = likely + where(negative, 0.0, a)
        negative_2 = b < 0.0
        small_2 = e_2 / (e_2 + 1.0)  # the smaller probability
        q_2 = where(negative_2, 1.0 - small_2, small_2)
        pq_2 = e_2 / (e_2 * (e_2 + 2.0) + 1.0)  # rounds less than p * q
        likely_2 = log1p_near(e_2)  # the loss of the likelier class
        success_2 = likely_2 - where(negative_2, b, 0.0)
        log_share = where(gap <= 1.0, log(share), log1p_near(-decay))
        odds = decay / share
        bend = odds / share
        all_value[i] = failure + success_2 - log_share
        all_d_eta[i] = q_2 - p
        all_d_lower[i] = odds + p
        all_d_upper[i] = -odds - q_2
        all_d_eta_eta[i] = pq + pq_2
        all_d_eta_lower[i] = -pq
        all_d_eta_upper[i] = -pq_2
        all_d_lower_lower[i] = bend + pq
        all_d_lower_upper[i] = -bend
        all_d_upper_upper[i] = bend + pq_2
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

    Operations: 12 arithmetic, 2 exp, 1 expm1, 1 min.
    """
    for k in range(channels):
        for i in range(rows):
            eta = z[i]
            lower = where(k == 0.0, -math.inf, z[i + k * stride])
            upper = where(k == channels - 1.0, math.inf, z[i + stride * min(channels - 1, k + 1)])
            a = lower - eta
            b = upper - eta
            gap = upper - lower  # not b - a, which has lost the digits that close cutpoints differ in
            negative = a < 0.0
            e = exp(-abs(a))  # at most 1, so nothing overflows
            small = e / (e + 1.0)  # the smaller probability
            q = where(negative, 1.0 - small, small)
            negative_2 = b < 0.0
            e_2 = exp(-abs(b))  # at most 1, so nothing overflows
            small_2 = e_2 / (e_2 + 1.0)  # the smaller probability
            p_2 = where(negative_2, small_2, 1.0 - small_2)
            share = -expm1(-gap)  # 1 - decay
            slope[i + k * stride] = p_2 * q * share
