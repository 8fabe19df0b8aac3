"""Forward and backward for dense X and many predictors, where the work is a matrix product and not a read of X.

These stand in for a dense layout's own two functions. In place of `index` they are told whether X lies by row.
"""

from functools import cache

import numpy as np
from numba import from_dtype, types
from numba.extending import register_jitable

from logreg.compile.instructions import Ptr, scratch
from logreg.compile.jit import compile_kernel
from logreg.compile.simd import LANES, fetch, fma, splat, store
from logreg.families import STRIDE
from logreg.rows.layouts import SQUARE

SIDE = 64  # rows to a block, and columns to the piece of it that is copied out


@register_jitable(forceinline=True)
def _multiply(
    a: Ptr, a_at: int, a_step: int, piece: Ptr, depth: int, length: int, lines: int, c: Ptr, c_at: int, c_step: int
) -> None:
    """c[line, :length] += Σ a[line, d] piece[d, :length], for d up to `depth`, in tiles of 4 lines by 8."""
    for k in range(0, lines, 4):
        k1, k2, k3 = k + 1 if k + 1 < lines else k, k + 2 if k + 2 < lines else k, k + 3 if k + 3 < lines else k
        for j in range(0, length, LANES):
            s0 = s1 = s2 = s3 = splat(0.0)
            for d in range(depth):
                v, at = fetch(piece, d * SIDE + j), a_at + d
                s0, s1 = fma(splat(a[at + k * a_step]), v, s0), fma(splat(a[at + k1 * a_step]), v, s1)
                s2, s3 = fma(splat(a[at + k2 * a_step]), v, s2), fma(splat(a[at + k3 * a_step]), v, s3)
            for line, sums in ((k, s0), (k + 1, s1), (k + 2, s2), (k + 3, s3)):
                if line < lines:
                    store(c, c_at + line * c_step + j, fetch(c, c_at + line * c_step + j) + sums)


@register_jitable(forceinline=True)
def _copy_out(
    x: Ptr, by_row: bool, starts: Ptr, centre: Ptr, first: int, rows: int, column: int, columns: int,
    piece: Ptr, down: int, across: int,
) -> None:  # fmt: skip
    """Put X[first + i, column + j], centred, at piece[i * down + j * across], with zeros around."""
    for at in range(SIDE * SIDE if rows % LANES or columns % LANES else 0):
        piece[at] = 0.0
    if by_row:
        for i in range(rows):
            start = (first + i) * starts[0] + column
            for j in range(columns):
                piece[i * down + j * across] = x[start + j] - centre[column + j]
    else:
        for j in range(columns):
            start, middle = starts[column + j] + first, centre[column + j]
            for i in range(rows):
                piece[i * down + j * across] = x[start + i] - middle


def forward(
    x: Ptr, by_row: int, starts: Ptr, width: int, centre: Ptr,
    first: int, rows: int, predictors: int, ahead: int, coef: Ptr, lines: Ptr,
) -> None:  # fmt: skip
    piece = scratch(SIDE * SIDE)
    for column in range(0, width, SIDE):
        columns = min(SIDE, width - column)
        _copy_out(x, by_row != 0, starts, centre, first, rows, column, columns, piece, 1, SIDE)
        _multiply(coef, column, width, piece, columns, rows, predictors, lines, 0, STRIDE)


def backward(
    x: Ptr, by_row: int, starts: Ptr, width: int, centre: Ptr,
    first: int, rows: int, predictors: int, ahead: int, sums: Ptr, lines: Ptr,
) -> None:  # fmt: skip
    piece = scratch(SIDE * SIDE)
    for column in range(0, width, SIDE):
        columns = min(SIDE, width - column)
        _copy_out(x, by_row != 0, starts, centre, first, rows, column, columns, piece, SIDE, 1)
        for at in range(rows * SIDE if ahead == SQUARE else 0):
            piece[at] *= piece[at]
        _multiply(lines, 0, STRIDE, piece, rows, columns, predictors, sums, column, width)


@cache
def addresses(values: np.dtype) -> tuple[int, ...]:
    whole, real = types.intp, types.CPointer(types.float64)
    head = types.CPointer(from_dtype(values)), whole, types.CPointer(whole), whole, real
    signature = types.void(*head, whole, whole, whole, whole, real, real)
    return tuple(compile_kernel(function, signature).address for function in (forward, backward))
