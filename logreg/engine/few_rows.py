"""Jeffreys' penalty with its exact Hessian, in compiled code, for rows that are few enough to copy.

That Hessian costs n p³. On such rows, directing each sum from Python would cost more still.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from logreg.compile.jit import jit
from logreg.compile.simd import compact
from logreg.engine.linalg import SMALLEST_PIVOT, decompose, gather, inner, invert
from logreg.families.family import apply_kernel
from logreg.generated import firth
from logreg.rows.base import Rows
from logreg.rows.block import Block

Array = np.ndarray

for _formula in (firth.weight_slope, firth.weight_curve, firth.penalty, firth.penalty_slope, firth.penalty_curve):
    register_jitable(_formula)


def gathered(rows: Rows) -> Array:
    """A line for y, the weight, the offset, 1 and each column, over the rows that count, however they are held."""
    return np.ascontiguousarray(rows.reduce(_lines, combine=partial(np.append, axis=1)))


def _lines(block: Block) -> Array:
    lines = np.ones((4 + block.n_columns, block.n_rows))
    lines[0], lines[2], lines[4:] = block.y, 0 if block.offset is None else block.offset, block.matrix.row_major().T
    return lines if block.weight is None else np.vstack([lines[:1], block.weight, lines[2:]])[:, block.weight > 0]


class FewRows(NamedTuple):
    kernel: int  # of each row's Fisher weight W, and the two derivatives of log W
    weight: Array
    offset: Array
    columns: Array  # a line for each entry of θ
    basis: Array  # a line for each column that the information covers


@jit()
def add_penalty(rows: FewRows, theta: Array, curvature: bool, gradient: Array, hessian: Array) -> tuple[float, float]:
    """Add the penalty's gradient, and its Hessian if asked. Returns its value and the information's condition number.

    The value is infinite where the information is singular.
    """
    compact()
    kernel, weight, offset, columns, basis = rows
    (size, n), m, zero, one, yes = columns.shape, len(basis), np.intp(0), np.intp(1), np.bool_(True)
    z, fisher, slope, curve = np.empty((1, n)), np.empty(n), np.empty((1, n)), np.empty((1, n))
    for i in range(n):
        z[0, i], fisher[i] = offset[i], 0.0
    for j in range(size):
        _add_multiple(z[0], theta[j], columns[j])
    apply_kernel(kernel, -one, z, fisher, one, fisher, slope, curve)
    for i in range(n):
        if fisher[i] == 0.0:  # far out, a weight of 0 may meet an infinite slope
            slope[0, i] = curve[0, i] = 0.0
        fisher[i] *= weight[i]

    lower, scale, information = np.empty((m, m)), np.empty(m), _products(basis, fisher, basis, yes)
    places = np.empty(m, np.intp)
    for a in range(m):
        places[a] = a
    floored = gather(information, places, np.zeros(m), 0.0, zero, lower, scale)
    if floored or not decompose(lower, zero, m) >= SMALLEST_PIVOT:
        return math.inf, 1.0
    root, whitened, leverage = invert(lower), np.zeros((m, n)), np.zeros(n)
    log_determinant = condition = 0.0
    for a in range(m):
        log_determinant += 2 * math.log(lower[a, a] / scale[a])
        for b in range(a + 1):
            condition += root[a, b] * root[a, b]
            _add_multiple(whitened[a], root[a, b] * scale[b], basis[b])
        for i in range(n):
            leverage[i] += fisher[i] * whitened[a, i] * whitened[a, i]
    if not math.isfinite(log_determinant):
        return math.inf, 1.0

    line = z[0]
    for i in range(n):
        line[i] = firth.weight_slope(leverage[i], slope[0, i])
    for j in range(size):
        gradient[j] += firth.penalty_slope(inner(columns, j * n, line, zero, n))
    if curvature:
        for i in range(n):
            line[i] = firth.weight_curve(leverage[i], slope[0, i], curve[0, i])
        second, cross = _products(columns, line, columns, yes), np.zeros((size, size))
        for a in range(m):  # row a of each parameter's ∂I, whitened, up to the diagonal
            for i in range(n):
                line[i] = firth.weight_slope(fisher[i], slope[0, i]) * whitened[a, i]
            changes = _products(whitened[: a + 1], line, columns, not yes)
            for b in range(a + 1):
                for j in range(size):
                    _add_multiple(cross[j], (1.0 if a == b else 2.0) * changes[b, j], changes[b])
        for j in range(size):
            for k in range(size):
                hessian[j, k] += firth.penalty_curve(second[max(j, k), min(j, k)], cross[j, k])
    return firth.penalty(log_determinant), condition


@jit()
def penalties(rows: FewRows, thetas: Array) -> tuple[Array, Array]:
    """The penalty and its gradient at each of some θs."""
    values, gradients, unused = np.empty(len(thetas)), np.zeros(thetas.shape), np.empty((0, 0))
    for at in range(len(thetas)):
        values[at] = add_penalty(rows, thetas[at], np.bool_(False), gradients[at], unused)[0]
    return values, gradients


@jit(no_cpython_wrapper=True)
def _add_multiple(target: Array, factor: float, line: Array) -> None:
    for i in range(len(target)):
        target[i] += factor * line[i]


@jit(no_cpython_wrapper=True)
def _products(left: Array, weights: Array, right: Array, is_lower: bool) -> Array:
    """left diag(weights) rightᵀ, or only its lower triangle."""
    compact()
    n = len(weights)
    out, scaled = np.zeros((len(left), len(right))), np.empty(n)
    for a in range(len(left)):
        for i in range(n):
            scaled[i] = weights[i] * left[a, i]
        for b in range(a + 1 if is_lower else len(right)):
            out[a, b] = inner(right, b * n, scaled, np.intp(0), n)
    return out
