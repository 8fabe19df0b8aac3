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

    Operations: 37 arithmetic, 3 exp, 1 expm1, 1 log, 3 log1p_near.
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
    all_e = scratch(rows)
    all_e_2 = scratch(rows)
    all_decay = scratch(rows)
    all_share = scratch(rows)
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
        a = lower - eta
        b = upper - eta
        gap = upper - lower  # not b - a, which has lost the digits that close cutpoints differ in
        negative = a < 0.0
        e = all_e[i]
        small = e / (e + 1.0)  # the smaller probability
        p = where(negative, small, 1.0 - small)
        pq = e / (e * (e + 2.0) + 1.0)  # rounds less than p * q
        likely = log1p_near(e)  # the loss of the likelier class
        failure = likely + where(negative, 0.0, a)
        negative_2 = b < 0.0
        e_2 = all_e_2[i]
        small_2 = e_2 / (e_2 + 1.0)  # the smaller probability
        q_2 = where(negative_2, 1.0 - small_2, small_2)
        pq_2 = e_2 / (e_2 * (e_2 + 2.0) + 1.0)  # rounds less than p * q
        likely_2 = log1p_near(e_2)  # the loss of the likelier class
        success_2 = likely_2 - where(negative_2, b, 0.0)
        decay = all_decay[i]
        share = all_share[i]
        log_share = where(gap <= 1.0, log(share), log1p_near(-decay))
        odds = decay / share
        bend = odds / share
        losses[i] = failure + success_2 - log_share
        d_eta[i] = q_2 - p
        d_lower[i] = odds + p
        d_upper[i] = -odds - q_2
        d_eta_eta[i] = pq + pq_2
        d_eta_lower[i] = -pq
        d_eta_upper[i] = -pq_2
        d_lower_lower[i] = bend + pq
        d_lower_upper[i] = -bend
        d_upper_upper[i] = bend + pq_2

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

    Operations: 16 arithmetic, 2 exp, 1 expm1, 1 min.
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
            negative = a < 0.0
            e = exp(-abs(a))  # at most 1, so nothing overflows
            small = e / (e + 1.0)  # the smaller probability
            q = where(negative, 1.0 - small, small)
            negative_2 = b < 0.0
            e_2 = exp(-abs(b))  # at most 1, so nothing overflows
            small_2 = e_2 / (e_2 + 1.0)  # the smaller probability
            p_2 = where(negative_2, small_2, 1.0 - small_2)
            share = -expm1(-gap)  # 1 - decay
            slope[below + i] = p_2 * q * share
