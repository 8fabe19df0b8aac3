# Written by `python -m logreg.derive --write`. Do not edit.
"""Two classes with the cloglog link: g(z) = 1 - exp(-exp(z))."""

import numpy as np

from logreg.compile.elementary import exp, expm1, log1p_near
from logreg.compile.instructions import Ptr, scratch, times, where
from logreg.compile.special import exp_remainder

OUTCOME = "binary"
HAS_ODDS = False
IS_CANONICAL = False
IS_SHIFT_INVARIANT = False


def shape(classes: int) -> tuple[int, int]:
    """The number of channels, and how many of them have slopes."""
    return 1, 1


def null_start(totals: np.ndarray) -> np.ndarray:
    """The intercepts that give each class its share of the weight."""
    above, below = totals[0], totals[1]
    low = np.log(-np.log1p(-below / (above + below)))
    high = np.log(np.log((above + below) / above))
    return np.where(below < above, low, high)


def margins(y: np.ndarray, channels: int) -> list:
    """Sums of (channel, sign) whose rise never raises a row's loss, each after the rows that it holds for."""
    return [(y > 0, [(0, 1)]), (y < 1, [(0, -1)])]


def loss(
    rows: int, stride: int, channels: int, against: int, z: Ptr, y: Ptr, value: Ptr, slope: Ptr, curve: Ptr
) -> None:
    """Minus the log-likelihood of each row, and its two derivatives.

    Operations: 17 arithmetic, 2 exp, 1 exp_remainder, 1 log1p_near.
    """
    all_u = scratch(rows)
    for i in range(rows):
        zi = z[i]
        u = exp(zi)
        all_u[i] = u
    for i in range(rows):
        zi = z[i]
        yi = y[i]
        u = all_u[i]
        rare = zi < 0.0
        q = exp(-u)
        lack = where(rare, u * exp_remainder(-u), q)  # 1 - g/u if rare, else 1 - g
        rest = 1.0 - lack
        pull = where(rare, q, times(q, u)) / rest
        surplus = u - 1.0
        excess = where(rare, lack, q + surplus) / rest  # u/g - 1
        success = -log1p_near(-lack) - where(rare, zi, 0.0)
        success_curve = times(pull, excess)
        shared = times(1.0 - yi, u)
        value[i] = shared + times(yi, success)
        slope[i] = shared + times(yi, -pull)
        curve[i] = shared + times(yi, success_curve)


def mean(
    rows: int, stride: int, channels: int, against: int, z: Ptr, y: Ptr, value: Ptr, slope: Ptr, curve: Ptr
) -> None:
    """The mean of the outcome, and its two derivatives.

    Operations: 5 arithmetic, 2 exp, 1 exp_remainder, 1 expm1.
    """
    all_u = scratch(rows)
    for i in range(rows):
        zi = z[i]
        u = exp(zi)
        all_u[i] = u
    for i in range(rows):
        zi = z[i]
        u = all_u[i]
        rare = zi < 0.0
        q = exp(-u)
        lack = where(rare, u * exp_remainder(-u), q)  # 1 - g/u if rare, else 1 - g
        rest = 1.0 - lack
        density = times(q, u)
        part = where(rare, rest * u, rest)
        part_2 = times(density, -expm1(zi))
        value[i] = part
        slope[i] = density
        curve[i] = part_2


def probabilities(
    rows: int, stride: int, channels: int, against: int, z: Ptr, y: Ptr, value: Ptr, slope: Ptr, curve: Ptr
) -> None:
    """The probability of each class, a line of `slope` each.

    Operations: 3 arithmetic, 2 exp, 1 exp_remainder.
    """
    all_u = scratch(rows)
    for i in range(rows):
        zi = z[i]
        u = exp(zi)
        all_u[i] = u
    for i in range(rows):
        zi = z[i]
        u = all_u[i]
        rare = zi < 0.0
        q = exp(-u)
        lack = where(rare, u * exp_remainder(-u), q)  # 1 - g/u if rare, else 1 - g
        rest = 1.0 - lack
        part = where(rare, rest * u, rest)
        slope[i] = q
        slope[i + stride] = part


def curvature(
    rows: int, stride: int, channels: int, against: int, z: Ptr, y: Ptr, value: Ptr, slope: Ptr, curve: Ptr
) -> None:
    """The loss's second derivative by the linear predictor, and its two derivatives.

    Operations: 31 arithmetic, 2 exp, 1 exp_remainder.
    """
    all_u = scratch(rows)
    for i in range(rows):
        zi = z[i]
        u = exp(zi)
        all_u[i] = u
    for i in range(rows):
        zi = z[i]
        yi = y[i]
        u = all_u[i]
        rare = zi < 0.0
        q = exp(-u)
        lack = where(rare, u * exp_remainder(-u), q)  # 1 - g/u if rare, else 1 - g
        rest = 1.0 - lack
        pull = where(rare, q, times(q, u)) / rest
        surplus = u - 1.0
        excess = where(rare, lack, q + surplus) / rest  # u/g - 1
        success_curve = times(pull, excess)
        shared = times(1.0 - yi, u)
        shared_2 = 1.0 - pull - u
        shared_3 = times(-pull, success_curve - u) + times(success_curve, shared_2)
        piece = times(success_curve, 2.0 * success_curve - 2.0 * u)
        piece_2 = piece + shared_2 * shared_3 + times(-pull, shared_3 - u)
        piece_3 = times(yi, piece_2)
        value[i] = shared + times(yi, success_curve)
        slope[i] = shared + times(yi, shared_3)
        curve[i] = piece_3 + shared


def information(
    rows: int, stride: int, channels: int, against: int, z: Ptr, y: Ptr, value: Ptr, slope: Ptr, curve: Ptr
) -> None:
    """Fisher's weight W, and the two derivatives of log W.

    Operations: 11 arithmetic, 2 exp, 1 exp_remainder.
    """
    all_u = scratch(rows)
    for i in range(rows):
        zi = z[i]
        u = exp(zi)
        all_u[i] = u
    for i in range(rows):
        zi = z[i]
        u = all_u[i]
        rare = zi < 0.0
        q = exp(-u)
        lack = where(rare, u * exp_remainder(-u), q)  # 1 - g/u if rare, else 1 - g
        rest = 1.0 - lack
        pull = where(rare, q, times(q, u)) / rest
        surplus = u - 1.0
        excess = where(rare, lack, q + surplus) / rest  # u/g - 1
        success_curve = times(pull, excess)
        value[i] = times(pull, u)
        slope[i] = 1.0 - excess
        curve[i] = success_curve - u
