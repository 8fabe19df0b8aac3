# Written by `python -m logreg.derive --write`. Do not edit.
"""Two classes with the logit link: g(z) = 1/(1 + exp(-z))."""

import numba
import numpy as np

from logreg.compile.elementary import exp, expm1, log1p_near
from logreg.compile.instructions import Ptr, scratch, times, where
from logreg.compile.jit import jit

OUTCOME = "binary"
HAS_ODDS = True
IS_CANONICAL = True
IS_SHIFT_INVARIANT = False


def shape(classes: int) -> tuple[int, int]:
    """The number of channels, and how many of them have slopes."""
    return 1, 1


def null_start(totals: np.ndarray) -> np.ndarray:
    """The intercepts that give each class its share of the weight."""
    above, below = totals[0], totals[1]
    return np.log(below / above)


def margins(y: np.ndarray, channels: int) -> list:
    """Sums of (channel, sign) whose rise never raises a row's loss, each after the rows that it holds for."""
    return [(y > 0, [(0, 1)]), (y < 1, [(0, -1)])]


def loss(
    rows: int, stride: int, channels: int, against: int, z: Ptr, y: Ptr, value: Ptr, slope: Ptr, curve: Ptr
) -> None:
    """Minus the log-likelihood of each row, and its two derivatives.

    Operations: 18 arithmetic, 1 exp, 1 log1p_near.
    """
    all_e = scratch(rows)
    for i in range(rows):
        zi = z[i]
        e = exp(-abs(zi))  # at most 1, so nothing overflows
        all_e[i] = e
    for i in range(rows):
        zi = z[i]
        yi = y[i]
        e = all_e[i]
        negative = zi < 0.0
        small = e / (e + 1.0)  # the smaller probability
        p = where(negative, small, 1.0 - small)
        q = where(negative, 1.0 - small, small)
        pq = e / (e * (e + 2.0) + 1.0)  # rounds less than p * q
        likely = log1p_near(e)  # the loss of the likelier class
        success = likely - where(negative, zi, 0.0)
        failure = likely + where(negative, 0.0, zi)
        value[i] = times(yi, success) + times(1.0 - yi, failure)
        slope[i] = times(yi, -q) + times(1.0 - yi, p)
        curve[i] = pq


def mean(
    rows: int, stride: int, channels: int, against: int, z: Ptr, y: Ptr, value: Ptr, slope: Ptr, curve: Ptr
) -> None:
    """The mean of the outcome, and its two derivatives.

    Operations: 14 arithmetic, 1 exp, 1 expm1.
    """
    for i in range(rows):
        zi = z[i]
        negative = zi < 0.0
        e = exp(-abs(zi))  # at most 1, so nothing overflows
        small = e / (e + 1.0)  # the smaller probability
        p = where(negative, small, 1.0 - small)
        pq = e / (e * (e + 2.0) + 1.0)  # rounds less than p * q
        drop = expm1(-abs(zi))
        lead = where(negative, -drop, drop)  # (q - p)(1 + e), without cancelling near 0
        cube = e * (e * (e + 3.0) + 3.0) + 1.0
        part = e * lead / cube
        value[i] = p
        slope[i] = pq
        curve[i] = part


def probabilities(
    rows: int, stride: int, channels: int, against: int, z: Ptr, y: Ptr, value: Ptr, slope: Ptr, curve: Ptr
) -> None:
    """The probability of each class, a line of `slope` each.

    Operations: 4 arithmetic, 1 exp.
    """
    for i in range(rows):
        zi = z[i]
        negative = zi < 0.0
        e = exp(-abs(zi))  # at most 1, so nothing overflows
        small = e / (e + 1.0)  # the smaller probability
        p = where(negative, small, 1.0 - small)
        q = where(negative, 1.0 - small, small)
        slope[i] = q
        slope[i + stride] = p


def curvature(
    rows: int, stride: int, channels: int, against: int, z: Ptr, y: Ptr, value: Ptr, slope: Ptr, curve: Ptr
) -> None:
    """The loss's second derivative by the linear predictor, and its two derivatives.

    Operations: 20 arithmetic, 1 exp, 1 expm1.
    """
    for i in range(rows):
        zi = z[i]
        negative = zi < 0.0
        e = exp(-abs(zi))  # at most 1, so nothing overflows
        small = e / (e + 1.0)  # the smaller probability
        p = where(negative, small, 1.0 - small)
        q = where(negative, 1.0 - small, small)
        pq = e / (e * (e + 2.0) + 1.0)  # rounds less than p * q
        drop = expm1(-abs(zi))
        lead = where(negative, -drop, drop)  # (q - p)(1 + e), without cancelling near 0
        cube = e * (e * (e + 3.0) + 3.0) + 1.0
        part = e * lead / cube
        value[i] = pq
        slope[i] = part
        curve[i] = part * (q - p) - 2.0 * (pq * pq)


def information(
    rows: int, stride: int, channels: int, against: int, z: Ptr, y: Ptr, value: Ptr, slope: Ptr, curve: Ptr
) -> None:
    """Fisher's weight W, and the two derivatives of log W.

    Operations: 7 arithmetic, 1 exp, 1 expm1.
    """
    for i in range(rows):
        zi = z[i]
        negative = zi < 0.0
        e = exp(-abs(zi))  # at most 1, so nothing overflows
        pq = e / (e * (e + 2.0) + 1.0)  # rounds less than p * q
        drop = expm1(-abs(zi))
        lead = where(negative, -drop, drop)  # (q - p)(1 + e), without cancelling near 0
        value[i] = pq
        slope[i] = lead / (e + 1.0)
        curve[i] = -2.0 * pq


@numba.vectorize
def _sigmoid(z: float) -> float:
    zi = np.float64(z)
    negative = zi < 0.0
    e = exp(-abs(zi))  # at most 1, so nothing overflows
    small = e / (e + 1.0)  # the smaller probability
    p = where(negative, small, 1.0 - small)
    h = p
    return h


@jit()
def sigmoid(z: float | np.ndarray) -> float | np.ndarray:
    """g(z), of a number or of each entry of an array."""
    return _sigmoid(z)


@jit()
def _scores(theta: np.ndarray, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    if len(theta) != X.shape[1]:
        raise ValueError("theta needs one entry for each column of X, which holds its own column of ones")
    if len(y) != len(X):
        raise ValueError("y needs one entry for each row of X")
    z = np.zeros(len(X))
    for i in range(len(X)):
        for j in range(len(theta)):
            x_ij, theta_j = np.float64(X[i, j]), theta[j]
            z[i] += theta_j * x_ij
    return z


@jit()
def log_likelihood(theta: np.ndarray, X: np.ndarray, y: np.ndarray) -> float:
    """ℓ(θ) = Σ y log h + (1 - y) log(1 - h)."""
    if X.ndim != 2 or theta.ndim != 1 or y.ndim != 1:
        raise ValueError("X must have two dimensions, and theta and y one each")
    z = _scores(theta, X, y)
    for i in range(len(z)):
        zi, yi = z[i], np.float64(y[i])
        negative = zi < 0.0
        e = exp(-abs(zi))  # at most 1, so nothing overflows
        likely = log1p_near(e)  # the loss of the likelier class
        success = likely - where(negative, zi, 0.0)
        failure = likely + where(negative, 0.0, zi)
        z[i] = times(yi, success) + times(1.0 - yi, failure)
    value = z.sum()
    return -value


@jit()
def gradient(theta: np.ndarray, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """∇ℓ(θ) = Xᵀ(y - h)."""
    if X.ndim != 2 or theta.ndim != 1 or y.ndim != 1:
        raise ValueError("X must have two dimensions, and theta and y one each")
    z = _scores(theta, X, y)
    for i in range(len(z)):
        zi, yi = z[i], np.float64(y[i])
        negative = zi < 0.0
        e = exp(-abs(zi))  # at most 1, so nothing overflows
        small = e / (e + 1.0)  # the smaller probability
        p = where(negative, small, 1.0 - small)
        q = where(negative, 1.0 - small, small)
        z[i] = times(yi, -q) + times(1.0 - yi, p)
    total = np.zeros(len(theta))
    for i in range(len(z)):
        for j in range(len(theta)):
            slope, x_ij = z[i], X[i, j]
            total[j] += -slope * x_ij
    return total


@jit()
def hessian(theta: np.ndarray, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """∇²ℓ(θ) = -Xᵀ diag(h(1 - h)) X."""
    if X.ndim != 2 or theta.ndim != 1 or y.ndim != 1:
        raise ValueError("X must have two dimensions, and theta and y one each")
    z = _scores(theta, X, y)
    for i in range(len(z)):
        zi = z[i]
        e = exp(-abs(zi))  # at most 1, so nothing overflows
        pq = e / (e * (e + 2.0) + 1.0)  # rounds less than p * q
        z[i] = pq
    total = np.zeros((len(theta), len(theta)))
    for i in range(len(z)):
        for j in range(len(theta)):
            curve, x_ij = z[i], X[i, j]
            for k in range(j + 1):
                x_ik = X[i, k]
                total[j, k] += -curve * x_ij * x_ik
    for j in range(len(theta)):
        for k in range(j):
            total[k, j] = total[j, k]
    return total
