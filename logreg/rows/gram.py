"""The weighted Gram matrix of chosen rows, which is the Hessian of their loss.

Rows are packed into panels and multiplied in registers. At tens of columns that beats a BLAS call, needs no copy
of X, and leaves no second set of threads to change the bits.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from logreg.compile.calls import call
from logreg.compile.jit import jit
from logreg.compile.simd import LANES, compact, fetch, fma, prefetch, splat, store
from logreg.compile.tile import MOST_TILE_ROWS, tile_rows
from logreg.families import STRIDE
from logreg.rows.layouts import BATCH
from logreg.rows.sweeps import INDEX, PACK, STARTS, VALUES

Array = np.ndarray


@register_jitable(forceinline=True)
def _four_more(sums: tuple, panels: Array, at: int, v: Any) -> tuple:
    a, b, c, d = sums
    k = np.uintp(at)
    return (
        fma(splat(panels[k]), v, a),
        fma(splat(panels[k + np.uintp(1)]), v, b),
        fma(splat(panels[k + np.uintp(2)]), v, c),
        fma(splat(panels[k + np.uintp(3)]), v, d),
    )


@register_jitable(forceinline=True)
def _add_four(sums: Array, at: int, step: int, lines: tuple) -> None:
    a, b, c, d = lines
    store(sums, at, fetch(sums, at) + a)
    store(sums, at + step, fetch(sums, at + step) + b)
    store(sums, at + 2 * step, fetch(sums, at + 2 * step) + c)
    store(sums, at + 3 * step, fetch(sums, at + 3 * step) + d)


@jit(no_cpython_wrapper=True)
def _add_products(panels: Array, dense: int, rows: int, weights: Array, scaled: Array, sums: Array, at: int) -> None:
    """Add Zᵀ diag(weights) Z to the lower triangle of sums[at], in tiles that keep eight registers of sums busy."""
    size, zero, height = sums.shape[1], splat(0.0), 8 if tile_rows() == MOST_TILE_ROWS else 4
    for j in range(0, dense, LANES):
        for r in range(rows):
            store(scaled, r * LANES, splat(weights[r]) * fetch(panels, j * BATCH + r * LANES))
        for i in range(j, dense, height):
            source, target = (i - i % LANES) * BATCH + i % LANES, (at * size + i) * size + j
            upper = lower = zero, zero, zero, zero
            for ahead in range(height):
                prefetch(sums, target + ahead * size)
            for r in range(rows):
                v = fetch(scaled, r * LANES)
                upper = _four_more(upper, panels, source + r * LANES, v)
                if height == 8:
                    lower = _four_more(lower, panels, source + r * LANES + 4, v)
            _add_four(sums, target, size, upper)
            if height == 8:
                _add_four(sums, target + 4 * size, size, lower)


@jit()
def gram(
    parts: Array, centre: Array, kernel: int, y: Array, y_width: int, width: int,
    chosen: Array, kept: Array, count: int, places: Array, hessian: Array,
) -> None:  # fmt: skip
    """Fill `hessian` from the first `count` chosen rows. `places[k]` holds predictor k's positions in it.

    Packed rows are [`width` dense columns, 1], and the sparse columns follow. With one predictor, kept[0] is each
    row's curvature. With more it is the row's weight, then comes z, and the kernel gives the curvature.
    """
    compact()
    predictors, columns = places.shape
    size = (columns + LANES - 1) // LANES * LANES
    sums = np.zeros((predictors * (predictors + 1) // 2, size, size))
    panels, scaled = np.zeros((width + LANES) * BATCH), np.empty(LANES * BATCH)
    z, slope, curve = (
        np.empty((predictors, STRIDE)),
        np.empty((predictors, STRIDE)),
        np.empty((predictors, STRIDE)),
    )
    weights, outcomes, last = np.empty(BATCH), np.empty(BATCH * y_width), len(parts) - 1
    for first in range(0, count, BATCH):
        rows, batch = min(BATCH, count - first), chosen.ctypes.data + 8 * first
        if width:
            x, starts = parts[0, VALUES], parts[0, STARTS]
            call(parts[0, PACK], (x, 0, starts, width, centre, batch, rows, 0, 0, panels, 0))
        for r in range(rows):
            panels[(width - width % LANES) * BATCH + r * LANES + width % LANES] = 1.0
            for c in range(predictors if predictors > 1 else 0):
                z[c, r] = kept[1 + c, first + r]
            for c in range(y_width if predictors > 1 else 0):
                outcomes[r * y_width + c] = y[chosen[first + r] * y_width + c]
        for a in range(predictors):
            if predictors > 1:
                call(kernel, (rows, STRIDE, predictors, a, z, outcomes, weights, slope, curve))
            for b in range(a + 1):
                at = a * (a + 1) // 2 + b
                for r in range(rows):
                    weights[r] = kept[0, first + r] * (curve[b, r] if predictors > 1 else 1.0)
                _add_products(panels, width + 1, rows, weights, scaled, sums, at)
                if columns > width + 1:
                    x, index, starts = parts[last, VALUES], parts[last, INDEX], parts[last, STARTS]
                    target = sums.ctypes.data + 8 * at * size * size
                    call(
                        parts[last, PACK],
                        (x, index, starts, width + 1, weights, batch, rows, 0, size, panels, target),
                    )
    for a in range(predictors):
        for b in range(predictors):
            at = max(a, b) * (max(a, b) + 1) // 2 + min(a, b)
            for i in range(columns):
                for j in range(columns):
                    hessian[places[a, i], places[b, j]] = sums[at, i, j] if j <= i else sums[at, j, i]
