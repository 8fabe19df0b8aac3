"""Forward and backward for dense X and many predictors, where the work is a matrix product and not a read of X.

These stand in for a dense layout's own two functions. In place of `index` they are told whether X lies by row, and
their coefficients run column by column. A block of X is copied out, centred, a few columns at a time, in the
precision of the products: float32 is twice as fast, and serves until a fit is nearly done.
"""

from functools import cache

import numpy as np
from numba import carray, from_dtype, types
from numba.extending import register_jitable

from logreg.compile.instructions import Ptr
from logreg.compile.jit import compile_kernel
from logreg.compile.simd import LANES, fetch, load, prefetch, splat, store
from logreg.compile.tile import MOST_TILE_ROWS, TILE_BYTES, add_tile, tile_rows
from logreg.families import STRIDE
from logreg.rows.layouts import SQUARE

Array = np.ndarray
ROWS, _COLUMNS = 20 * MOST_TILE_ROWS, 16 * MOST_TILE_ROWS  # of a block, and of the piece of it that is copied out
_AHEAD = 8  # lines of the piece


@register_jitable(forceinline=True)
def _room(count: int, length: int, like: Array) -> tuple[Array, int]:
    """Zeros for whole tiles over `count` rows, and the step between rows. An odd number of cache lines spreads them."""
    lanes = TILE_BYTES // like.itemsize
    step = -(-length // lanes) * lanes
    step += lanes if step % (8 * lanes) == 0 else 0
    room = np.zeros((count + MOST_TILE_ROWS) * step + lanes, like.dtype)
    return room[-np.intp(room.ctypes.data) % TILE_BYTES // like.itemsize :], step


@register_jitable(forceinline=True)
def _copy_out(
    x: Ptr, by_row: int, starts: Ptr, centre: Ptr, first: int, rows: int, column: int, columns: int,
    piece: Array, step: int, squares: bool,
) -> None:  # fmt: skip
    """Put X[first + i, column + j], centred, in `piece`, which lies as X does."""
    lines, length = (rows, columns) if by_row else (columns, rows)
    for line in range(lines):
        ahead = min(line + _AHEAD, lines - 1)
        start = (first + line) * starts[0] + column if by_row else starts[column + line] + first
        later = (first + ahead) * starts[0] + column if by_row else starts[column + ahead] + first
        for at in range(0, length, LANES):
            prefetch(x, later + at)
            values = load(x, start + at, length - at)
            values = values - (fetch(centre, column + at) if by_row else splat(centre[column + line]))
            store(piece, line * step + at, values * values if squares else values)


@register_jitable(forceinline=True)
def _multiply(
    a: Array, across: int, deeper: int, count: int, depth: int, b: Array, c: Array, step: int, length: int
) -> None:
    """c[:count, :length] += a[:count, :depth] b[:depth, :length]"""
    lanes = TILE_BYTES // a.itemsize
    paired = (length + lanes // 2 - 1) // (2 * lanes) * 2 * lanes if tile_rows() == MOST_TILE_ROWS else 0
    for k in range(0, paired, 2 * lanes):
        for i in range(0, count, MOST_TILE_ROWS):
            add_tile(a, (i * across, across, deeper), b, c, (k, i * step + k, step), depth, 4)
    for k in range(paired, length, lanes):
        if 2 * (length - k) > lanes:
            for i in range(0, count, tile_rows()):
                add_tile(a, (i * across, across, deeper), b, c, (k, i * step + k, step), depth, 2)
        else:
            for i in range(0, count, MOST_TILE_ROWS):
                add_tile(a, (i * across, across, deeper), b, c, (k, i * step + k, step), depth, 1)


@cache
def addresses(values: np.dtype, precision: type[np.floating]) -> tuple[int, ...]:
    """Forward and backward for X of type `values`, with products in this precision."""
    is_single = precision is np.float32
    tiny = 1e-25 if is_single else 0.0  # smaller slopes would make subnormal products, which are slow

    def forward(
        x: Ptr, by_row: int, starts: Ptr, width: int, centre: Ptr,
        first: int, rows: int, predictors: int, ahead: int, coef: Ptr, lines: Ptr,
    ) -> None:  # fmt: skip
        if is_single and not carray(coef, width * predictors).any():
            return  # a fit's first pass
        most, like = min(width, _COLUMNS), np.empty(0, precision)
        piece, inner = _room(rows if by_row else most, most if by_row else rows, like)
        (slopes, step), (scores, _) = _room(most, predictors, like), _room(rows, predictors, like)
        for column in range(0, width, _COLUMNS):
            columns = min(_COLUMNS, width - column)
            _copy_out(x, by_row, starts, centre, first, rows, column, columns, piece, inner, False)
            for j in range(columns):
                for k in range(0, predictors, LANES):
                    store(slopes, j * step + k, fetch(coef, (column + j) * predictors + k))
            across, deeper = (inner, 1) if by_row else (1, inner)
            _multiply(piece, across, deeper, rows, columns, slopes, scores, step, predictors)
        for k in range(predictors):
            for i in range(rows):
                lines[k * STRIDE + i] += scores[np.uintp(i * step + k)]

    def backward(
        x: Ptr, by_row: int, starts: Ptr, width: int, centre: Ptr,
        first: int, rows: int, predictors: int, ahead: int, sums: Ptr, lines: Ptr,
    ) -> None:  # fmt: skip
        most, like = min(width, _COLUMNS), np.empty(0, precision)
        piece, inner = _room(rows if by_row else most, most if by_row else rows, like)
        (slopes, step), (totals, _) = _room(rows, predictors, like), _room(most, predictors, like)
        for k in range(predictors):
            for i in range(rows):
                slope = lines[k * STRIDE + i]
                slopes[np.uintp(i * step + k)] = 0.0 if abs(slope) < tiny else slope
        for column in range(0, width, _COLUMNS):
            columns = min(_COLUMNS, width - column)
            _copy_out(x, by_row, starts, centre, first, rows, column, columns, piece, inner, ahead == SQUARE)
            across, deeper = (1, inner) if by_row else (inner, 1)
            _multiply(piece, across, deeper, columns, rows, slopes, totals, step, predictors)
            for j in range(columns):
                for k in range(0, predictors, LANES):
                    at = (column + j) * predictors + k
                    store(sums, at, fetch(sums, at) + load(totals, j * step + k, predictors - k))
                    store(totals, j * step + k, splat(0.0))

    whole, real = types.intp, types.CPointer(types.float64)
    head = types.CPointer(from_dtype(values)), whole, types.CPointer(whole), whole, real
    signature = types.void(*head, whole, whole, whole, whole, real, real)
    return tuple(compile_kernel(function, signature).address for function in (forward, backward))
