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
    tops, leaders, rests, scales = scratch(rows), scratch(rows), scratch(rows), scratch(rows)
    for i in range(rows):
        tops[i], leaders[i], rests[i] = z[i], 0.0, 0.0
    for k in range(1, channels):
        for i in range(rows):
            score, top = z[k * stride + i], tops[i]
            tops[i], leaders[i] = where(score > top, score, top), where(score > top, k, leaders[i])
    for k in range(channels):
        for i in range(rows):
            score, top, leads = z[k * stride + i], tops[i], leaders[i] == k
            term = where(leads, 1.0, exp(score - top))
            slope[k * stride + i] = term
            rests[i] += where(leads, 0.0, term)
    for i in range(rows):
        rest = rests[i]
        scales[i] = 1.0 / (rest + 1.0)

    chosen, others = scratch(rows), scratch(rows)
    for i in range(rows):
        chosen[i] = z[i]
    for k in range(1, channels):
        for i in range(rows):
            chosen[i] = where(y[i] == k, z[k * stride + i], chosen[i])
    column = max(against, 0) * stride
    for i in range(rows):
        behind = where(y[i] == leaders[i], 0.0, tops[i] - chosen[i])
        rest, term, scale = rests[i], slope[column + i], scales[i]
        value[i] = behind + log1p(rest)
        others[i] = scale * term
    for k in range(channels):
        diagonal = (against < 0) | (against == k)
        for i in range(rows):
            term, rest, scale, other = slope[k * stride + i], rests[i], scales[i], others[i]
            leads, observed = leaders[i] == k, y[i] == k
            p = scale * term
            q = where(leads, rest * scale, 1.0 - p)  # only the leader's p can be close to 1
            slope[k * stride + i] = where(observed, -q, p)
            curve[k * stride + i] = p * where(diagonal, q, -other)


def probabilities(
    rows: int, stride: int, channels: int, against: int, z: Ptr, y: Ptr, value: Ptr, slope: Ptr, curve: Ptr
) -> None:
    """The probability of each class, a line of `slope` each.

    Operations: 4 arithmetic, 1 exp.
    """
    tops, leaders, rests, scales = scratch(rows), scratch(rows), scratch(rows), scratch(rows)
    for i in range(rows):
        tops[i], leaders[i], rests[i] = z[i], 0.0, 0.0
    for k in range(1, channels):
        for i in range(rows):
            score, top = z[k * stride + i], tops[i]
            tops[i], leaders[i] = where(score > top, score, top), where(score > top, k, leaders[i])
    for k in range(channels):
        for i in range(rows):
            score, top, leads = z[k * stride + i], tops[i], leaders[i] == k
            term = where(leads, 1.0, exp(score - top))
            slope[k * stride + i] = term
            rests[i] += where(leads, 0.0, term)
    for i in range(rows):
        rest = rests[i]
        scales[i] = 1.0 / (rest + 1.0)
    for k in range(channels):
        for i in range(rows):
            term, scale = slope[k * stride + i], scales[i]
            slope[k * stride + i] = scale * term
