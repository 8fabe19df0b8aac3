"""Compiled passes over a range of rows, a block at a time, so that each block is read from memory once.

`parts` has a line for each part of X (see `Matrix.parts`), and `theta` is in the order of `Matrix.places`.
"""

import numpy as np

from logreg.compile.calls import call
from logreg.compile.jit import jit
from logreg.compile.simd import LANES, fetch, load, splat, store, total, weighted
from logreg.families import STRIDE
from logreg.rows.layouts import SQUARE

FORWARD, BACKWARD, EXTENTS, PACK, VALUES, INDEX, STARTS, WIDTH, COLUMN = range(9)
LEAST_CHANCE = 0.02  # so that a sampled Hessian counts no row more than 50 times
Array = np.ndarray


@jit(no_cpython_wrapper=True)
def visit(
    parts: Array, which: int, centre: Array, first: int, rows: int, predictors: int, option: int,
    vector: Array, at: int, lines: Array,
) -> None:  # fmt: skip
    """Run each part's forward or backward function on its share of `vector[at:]`."""
    for i in range(len(parts)):
        x, index, starts, width = parts[i, VALUES], parts[i, INDEX], parts[i, STARTS], parts[i, WIDTH]
        share = vector.ctypes.data + 8 * (at + predictors * parts[i, COLUMN])
        call(parts[i, which], (x, index, starts, width, centre, first, rows, predictors, option, share, lines))


@jit(no_cpython_wrapper=True)
def _predictors(
    parts: Array, centre: Array, theta: Array, offset: Array,
    predictors: int, first: int, rows: int, ahead: int, z: Array,
) -> None:  # fmt: skip
    for c in range(len(z)):
        for i in range(0, rows, LANES):
            store(z, c * STRIDE + i, splat(theta[c]))
    for i in range(0, rows if len(offset) else 0, LANES):
        store(z, i, fetch(z, i) + load(offset, first + i, rows - i))
    visit(parts, np.intp(FORWARD), centre, first, rows, predictors, ahead, theta, len(z), z)


@jit(no_cpython_wrapper=True)
def _weigh(lines: Array, weights: Array, rows: int, totals: Array, at: int) -> None:
    """Multiply each line by the weights, and add its sum to `totals`."""
    for c in range(len(lines)):
        sums = splat(0.0)
        for i in range(0, rows, LANES):
            product = weighted(fetch(weights, i), fetch(lines, c * STRIDE + i))
            store(lines, c * STRIDE + i, product)
            sums = sums + product
        totals[at + c] += total(sums)


@jit()
def sweep(
    parts: Array, centre: Array, theta: Array, offset: Array, y: Array, y_width: int, weight: Array,
    kernel: int, channels: int, predictors: int, against: int, terms: int, rate: float,
    start: int, stop: int, block: int, step: int, sums: Array, chosen: Array, kept: Array, extents: Array,
) -> int:  # fmt: skip
    """Add to `sums` the first `terms` of Σ slope·x, Σ curve·x and Σ curve·x², each as long as theta; then Σ loss.

    Only every `step`-th block counts. Each row is also drawn for the Hessian with probability `rate` times its
    curvature: `chosen` gets its number and `kept` what `gram` needs. Returns how many were drawn.
    `extents`, unless it is empty, gets each column's largest size.
    """
    size, count = len(theta), 0
    z, slope, curve = np.empty((channels, STRIDE)), np.empty((channels, STRIDE)), np.empty((channels, STRIDE))
    value, w, back = np.empty((1, STRIDE)), np.empty(STRIDE), np.intp(BACKWARD)
    for first in range(start, stop, block * step):
        rows = min(block, stop - first)
        _predictors(parts, centre, theta, offset, predictors, first, rows, block * step, z)
        call(kernel, (rows, STRIDE, channels, against, z, y.ctypes.data + 8 * first * y_width, value, slope, curve))
        if len(extents):
            visit(parts, np.intp(EXTENTS), centre, first, rows, np.intp(1), block, extents, np.intp(0), z)
        for i in range(0, rows, LANES):
            store(w, i, load(weight, first + i, rows - i) if len(weight) else splat(1.0))
        store(w, rows, splat(0.0))
        _weigh(value, w, rows, sums, terms * size)
        for term in range(terms):
            lines, ahead = curve if term else slope, SQUARE if term == 2 else block * step
            if term < 2:
                _weigh(lines, w, rows, sums, term * size)
            visit(parts, back, centre, first, rows, predictors, ahead, sums, term * size + channels, lines)
        if rate == 0.0:
            continue
        if terms < 2:
            _weigh(curve, w, rows, sums, size + 1)
        for i in range(rows):
            curvature = abs(curve[0, i])
            for c in range(1, predictors):
                curvature += abs(curve[c, i])
            chance = max(rate * curvature, LEAST_CHANCE) if curvature > 0.0 else 0.0
            if chance >= 1.0 or chance > _uniform(first + i):
                chosen[count] = first + i
                kept[0, count] = (curve[0, i] if predictors == 1 else w[i]) / min(chance, 1.0)
                for c in range(channels if predictors > 1 else 0):
                    kept[1 + c, count] = z[c, i]
                count += 1
    return count


@jit(inline="always")
def _uniform(row: int) -> float:
    """A number in [0, 1) that depends on the row alone. Multiples of the golden ratio spread evenly."""
    return ((row * 2654435769) & 0xFFFFFFFF) * 2.0**-32


@jit()
def project(
    parts: Array, centre: Array, theta: Array, offset: Array, y: Array, y_width: int,
    kernel: int, channels: int, predictors: int, start: int, stop: int, block: int, step: int, out: Array,
) -> float:  # fmt: skip
    """Write each row's predictors to `out`, or its probabilities if there is a kernel. Returns the largest |z|.

    `out` has a row for each row of X, or none. A row of X that is not finite gets NaN probabilities.
    """
    z, lines, largest = np.empty((channels, STRIDE)), np.empty((channels + 3, STRIDE)), 0.0
    result = lines if kernel else z
    for first in range(start, stop, block * step):
        rows = min(block, stop - first)
        _predictors(parts, centre, theta, offset, predictors, first, rows, block * step, z)
        if kernel:
            beside = y.ctypes.data + 8 * first * y_width if y_width else z.ctypes.data
            call(kernel, (rows, STRIDE, channels, -1, z, beside, lines[channels + 1], lines, lines[channels + 2]))
        for c in range(out.shape[1]):
            for i in range(rows):
                out[first + i, c] = result[c, i] + (z[0, i] - z[0, i] if kernel else 0.0)
        for c in range(0 if len(out) else channels):
            for i in range(rows):
                largest = max(largest, abs(z[c, i]))
    return largest


@jit()
def pull_back(parts: Array, centre: Array, v: Array, start: int, stop: int, block: int, sums: Array) -> None:
    """Add Xᵀv to `sums`, for each line of v."""
    lines, n = np.empty((len(v), STRIDE)), v.shape[1]
    for first in range(start, stop, block):
        rows = min(block, stop - first)
        for k in range(len(v)):
            for i in range(0, rows, LANES):
                store(lines, k * STRIDE + i, load(v, k * n + first + i, rows - i))
        visit(parts, np.intp(BACKWARD), centre, first, rows, len(v), block, sums, np.intp(0), lines)
