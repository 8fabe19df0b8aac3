# Written by `python -m logreg.derive --write`. Do not edit.
"""Any number of classes: P(y = k) = exp(z[k]) / Σ exp(z[j])."""

import numpy as np

from logreg.compile.elementary import exp, log1p
from logreg.compile.instructions import Ptr, scratch, where

OUTCOME = "nominal"
HAS_ODDS = True
IS_CANONICAL = True
IS_SHIFT_INVARIANT = True


def shape(classes: int) -> tuple[int, int]:
    """The number of channels, and how many of them have slopes."""
    return classes, classes


def null_start(totals: np.ndarray) -> np.ndarray:
    """The intercepts that give each class its share of the weight."""
    total, first = totals, totals[0]
    return np.log(total / first)


def margins(y: np.ndarray, channels: int) -> list:
    """Sums of (channel, sign) whose rise never raises a row's loss, each after the rows that it holds for."""
    return [(y != k, [(y, 1), (k, -1)]) for k in range(channels)]


def loss(
    rows: int, stride: int, channels: int, against: int, z: Ptr, y: Ptr, value: Ptr, slope: Ptr, curve: Ptr
) -> None:
    """Minus the log-likelihood, its gradient, and the Hessian's diagonal or its column `against`.

    Operations: 12 arithmetic, 1 exp, 1 log1p, 1 max.
    """
    tops = scratch(rows)
    leaders = scratch(rows)
    rests = scratch(rows)
    scales = scratch(rows)
    chosens = scratch(rows)
    others = scratch(rows)
    for i in range(rows):
        tops[i] = z[i]
        leaders[i] = 0.0
        rests[i] = 0.0
    for k in range(1, channels):
        for i in range(rows):
            top = tops[i]
            leader = leaders[i]
            score = z[i + k * stride]
            tops[i] = where(score > top, score, top)
            leaders[i] = where(score > top, k, leader)
    for k in range(channels):
        for i in range(rows):
            top = tops[i]
            leader = leaders[i]
            rest = rests[i]
            score = z[i + k * stride]
            leads = leader == k
            term = where(leads, 1.0, exp(score - top))
            slope[i + k * stride] = term
            rests[i] = rest + where(leads, 0.0, term)
    for i in range(rows):
        rest = rests[i]
        scales[i] = 1.0 / (rest + 1.0)
    for i in range(rows):
        chosens[i] = z[i]
    for k in range(1, channels):
        for i in range(rows):
            chosen = chosens[i]
            yi = y[i]
            score = z[i + k * stride]
            observed = yi == k
            chosens[i] = where(observed, score, chosen)
    for i in range(rows):
        top = tops[i]
        leader = leaders[i]
        rest = rests[i]
        scale = scales[i]
        chosen = chosens[i]
        yi = y[i]
        term = slope[i + stride * max(0, against)]
        behind = where(yi == leader, 0.0, top - chosen)
        value[i] = behind + log1p(rest)
        others[i] = scale * term
    for k in range(channels):
        for i in range(rows):
            leader = leaders[i]
            rest = rests[i]
            scale = scales[i]
            other = others[i]
            yi = y[i]
            term = slope[i + k * stride]
            leads = leader == k
            observed = yi == k
            diagonal = (against == k) | (against < 0.0)
            p = scale * term
            q = where(leads, rest * scale, 1.0 - p)  # only the leader's p can be close to 1
            slope[i + k * stride] = where(observed, -q, p)
            curve[i + k * stride] = p * where(diagonal, q, -other)


def probabilities(
    rows: int, stride: int, channels: int, against: int, z: Ptr, y: Ptr, value: Ptr, slope: Ptr, curve: Ptr
) -> None:
    """The probability of each class, a line of `slope` each.

    Operations: 5 arithmetic, 1 exp.
    """
    tops = scratch(rows)
    leaders = scratch(rows)
    rests = scratch(rows)
    scales = scratch(rows)
    for i in range(rows):
        tops[i] = z[i]
        leaders[i] = 0.0
        rests[i] = 0.0
    for k in range(1, channels):
        for i in range(rows):
            top = tops[i]
            leader = leaders[i]
            score = z[i + k * stride]
            tops[i] = where(score > top, score, top)
            leaders[i] = where(score > top, k, leader)
    for k in range(channels):
        for i in range(rows):
            top = tops[i]
            leader = leaders[i]
            rest = rests[i]
            score = z[i + k * stride]
            leads = leader == k
            term = where(leads, 1.0, exp(score - top))
            slope[i + k * stride] = term
            rests[i] = rest + where(leads, 0.0, term)
    for i in range(rows):
        rest = rests[i]
        scales[i] = 1.0 / (rest + 1.0)
    for k in range(channels):
        for i in range(rows):
            scale = scales[i]
            term = slope[i + k * stride]
            slope[i + k * stride] = scale * term
