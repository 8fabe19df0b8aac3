"""How each way of storing X meets a block of rows: row by row, column by column, or sparse.

Each function becomes a C function that the sweeps call by address, so a sweep compiles once for all layouts.
They all take

    x, index, starts    the values, their columns (sparse only), and where each line of values starts
    width, centre       the number of columns, and what a dense layout subtracts from each

`forward` adds (X - centre) coef to a line for each predictor, and `backward` adds (X - centre)ᵀ line to `sums`, with
X - centre squared if `ahead` is SQUARE. Otherwise the next block starts `ahead` rows on, and each of the two fetches
half of it meanwhile, so that memory is never idle. `extents` raises each column's largest |X - centre| so far.
`pack` writes chosen rows into panels of 8 columns, for the Hessian.

Dense coefficients run predictor by predictor, sparse ones column by column. Lines are zero from `rows` to the next
multiple of 8, and `centre`, `coef` and `sums` have 8 spare numbers at their end.
"""

from functools import cache

import numpy as np
from numba import from_dtype, types
from numba.extending import register_jitable

from logreg.compile.instructions import Ptr
from logreg.compile.jit import compile_kernel
from logreg.compile.simd import LANES, add_totals, fetch, fma, largest, load, prefetch, splat, store, widen
from logreg.families import BLOCK, STRIDE

SQUARE = 0  # as `ahead`
BATCH = 128  # rows in a panel
_CACHED = 100  # columns; two blocks of more would not fit the second cache, so the next columns are fetched instead
_SPARE = BLOCK  # the first line's padding, through which lanes pass to and from lines


@register_jitable(forceinline=True)
def _four_rows(at: int, step: int, left: int) -> tuple[int, int, int, int]:
    """Where four rows start. With fewer `left`, the first stands in for the others."""
    return at, at + step if left > 1 else at, at + 2 * step if left > 2 else at, at + 3 * step if left > 3 else at


def row_forward(
    x: Ptr, index: Ptr, starts: Ptr, width: int, centre: Ptr,
    first: int, rows: int, predictors: int, ahead: int, coef: Ptr, lines: Ptr,
) -> None:  # fmt: skip
    step = starts[0]
    for i in range(0, rows, 4):
        a, b, c, d = _four_rows((first + i) * step, step, rows - i)
        later = (first + ahead + i // 2) * step
        for k in range(predictors):
            sa = sb = sc = sd = splat(0.0)
            for j in range(0, width, LANES):
                left, middle = width - j, fetch(centre, j)
                beta = load(coef, k * width + j, left)
                sa = fma(load(x, a + j, left) - middle, beta, sa)
                sb = fma(load(x, b + j, left) - middle, beta, sb)
                sc = fma(load(x, c + j, left) - middle, beta, sc)
                sd = fma(load(x, d + j, left) - middle, beta, sd)
                prefetch(x, later + 2 * j)
                prefetch(x, later + 2 * j + LANES)
            add_totals(lines, k * STRIDE + i, sa, sb, sc, sd)


def row_backward(
    x: Ptr, index: Ptr, starts: Ptr, width: int, centre: Ptr,
    first: int, rows: int, predictors: int, ahead: int, sums: Ptr, lines: Ptr,
) -> None:  # fmt: skip
    step = starts[0]
    for i in range(0, rows, 4):
        a, b, c, d = _four_rows((first + i) * step, step, rows - i)
        later = (first + ahead + (rows + i) // 2) * step
        for k in range(predictors):
            at = k * STRIDE + i
            va, vb, vc, vd = (
                splat(lines[at]),
                splat(lines[at + 1]),
                splat(lines[at + 2]),
                splat(lines[at + 3]),
            )
            for j in range(0, width, LANES):
                left, middle = width - j, fetch(centre, j)
                xa, xb = load(x, a + j, left) - middle, load(x, b + j, left) - middle
                xc, xd = load(x, c + j, left) - middle, load(x, d + j, left) - middle
                if ahead == SQUARE:
                    four = fma(xa * va, xa, fma(xb * vb, xb, fma(xc * vc, xc, xd * vd * xd)))
                else:
                    four = fma(xa, va, fma(xb, vb, fma(xc, vc, xd * vd)))
                store(sums, k * width + j, fetch(sums, k * width + j) + four)
                prefetch(x, later + 2 * j)
                prefetch(x, later + 2 * j + LANES)


def row_extents(
    x: Ptr, index: Ptr, starts: Ptr, width: int, centre: Ptr,
    first: int, rows: int, predictors: int, ahead: int, extents: Ptr, lines: Ptr,
) -> None:  # fmt: skip
    step = starts[0]
    for j in range(0, width, LANES):
        left, middle = width - j, fetch(centre, j)
        even = odd = fetch(extents, j)
        for i in range(0, rows, 2):
            at = (first + i) * step + j
            even = widen(even, load(x, at, left) - middle)
            odd = widen(odd, load(x, at + step if i + 1 < rows else at, left) - middle)
        store(extents, j, widen(even, odd))


def row_pack(
    x: Ptr, index: Ptr, starts: Ptr, width: int, centre: Ptr,
    chosen: Ptr, rows: int, lines: int, size: int, panels: Ptr, sums: Ptr,
) -> None:  # fmt: skip
    for i in range(rows):
        at, later = chosen[i] * starts[0], chosen[i + 4 if i + 4 < rows else i] * starts[0]
        for j in range(0, width, LANES):
            prefetch(x, later + j)
            store(panels, j * BATCH + i * LANES, load(x, at + j, width - j) - fetch(centre, j))


@register_jitable(forceinline=True)
def _four_columns(starts: Ptr, centre: Ptr, j: int, width: int, first: int) -> tuple[tuple, tuple]:
    """Where row `first` is in columns j to j + 3, and their centres. Past the end, the last column repeats."""
    a, b = j if j < width else width - 1, j + 1 if j + 1 < width else width - 1
    c, d = j + 2 if j + 2 < width else width - 1, j + 3 if j + 3 < width else width - 1
    places = starts[a] + first, starts[b] + first, starts[c] + first, starts[d] + first
    return places, (splat(centre[a]), splat(centre[b]), splat(centre[c]), splat(centre[d]))


@register_jitable(forceinline=True)
def _prefetch_four(x: Ptr, a: int, b: int, c: int, d: int) -> None:
    prefetch(x, a)
    prefetch(x, b)
    prefetch(x, c)
    prefetch(x, d)


def column_forward(
    x: Ptr, index: Ptr, starts: Ptr, width: int, centre: Ptr,
    first: int, rows: int, predictors: int, ahead: int, coef: Ptr, lines: Ptr,
) -> None:  # fmt: skip
    for j in range(0, width, 4):
        (a, b, c, d), (ca, cb, cc, cd) = _four_columns(starts, centre, j, width, first)
        if width > _CACHED:
            na, nb, nc, nd = _four_columns(starts, centre, j + 4, width, first)[0]
        else:
            na, nb, nc, nd = a + ahead, b + ahead, a + ahead, b + ahead
        for k in range(predictors):
            at = k * width + j
            ba, bb = splat(coef[at]), splat(coef[at + 1] if j + 1 < width else 0.0)
            bc, bd = splat(coef[at + 2] if j + 2 < width else 0.0), splat(coef[at + 3] if j + 3 < width else 0.0)
            for i in range(0, rows, LANES):
                left, at = rows - i, k * STRIDE + i
                _prefetch_four(x, na + i, nb + i, nc + i, nd + i)
                two = fma(load(x, a + i, left) - ca, ba, fma(load(x, b + i, left) - cb, bb, fetch(lines, at)))
                store(lines, at, fma(load(x, c + i, left) - cc, bc, fma(load(x, d + i, left) - cd, bd, two)))


def column_backward(
    x: Ptr, index: Ptr, starts: Ptr, width: int, centre: Ptr,
    first: int, rows: int, predictors: int, ahead: int, sums: Ptr, lines: Ptr,
) -> None:  # fmt: skip
    for j in range(0, width, 4):
        (a, b, c, d), (ca, cb, cc, cd) = _four_columns(starts, centre, j, width, first)
        if width > _CACHED:
            na, nb, nc, nd = _four_columns(starts, centre, j + 4, width, first)[0]
        else:
            na, nb, nc, nd = c + ahead, d + ahead, c + ahead, d + ahead
        for k in range(predictors):
            sa = sb = sc = sd = zero = splat(0.0)
            for i in range(0, rows, LANES):
                left, v = rows - i, fetch(lines, k * STRIDE + i)
                _prefetch_four(x, na + i, nb + i, nc + i, nd + i)
                xa, xb = load(x, a + i, left) - ca, load(x, b + i, left) - cb
                xc, xd = load(x, c + i, left) - cc, load(x, d + i, left) - cd
                if ahead == SQUARE:
                    sa, sb, sc, sd = (
                        fma(xa * v, xa, sa),
                        fma(xb * v, xb, sb),
                        fma(xc * v, xc, sc),
                        fma(xd * v, xd, sd),
                    )
                else:
                    sa, sb, sc, sd = fma(xa, v, sa), fma(xb, v, sb), fma(xc, v, sc), fma(xd, v, sd)
            add_totals(
                sums,
                k * width + j,
                sa,
                sb if j + 1 < width else zero,
                sc if j + 2 < width else zero,
                sd if j + 3 < width else zero,
            )


def column_extents(
    x: Ptr, index: Ptr, starts: Ptr, width: int, centre: Ptr,
    first: int, rows: int, predictors: int, ahead: int, extents: Ptr, lines: Ptr,
) -> None:  # fmt: skip
    whole = rows - rows % LANES
    for j in range(width):
        at, middle, lanes = starts[j] + first, splat(centre[j]), splat(extents[j])
        for i in range(0, whole, LANES):
            lanes = widen(lanes, load(x, at + i, LANES) - middle)
        for i in range(whole, rows):
            lanes = widen(lanes, splat(x[at + i]) - middle)
        extents[j] = largest(lanes)


def column_pack(
    x: Ptr, index: Ptr, starts: Ptr, width: int, centre: Ptr,
    chosen: Ptr, rows: int, lines: int, size: int, panels: Ptr, sums: Ptr,
) -> None:  # fmt: skip
    for j in range(width):
        at, start, middle = (j - j % LANES) * BATCH + j % LANES, starts[j], centre[j]
        for i in range(rows):
            panels[at + i * LANES] = x[start + chosen[i]] - middle


def sparse_forward(
    x: Ptr, index: Ptr, starts: Ptr, width: int, centre: Ptr,
    first: int, rows: int, predictors: int, ahead: int, coef: Ptr, lines: Ptr,
) -> None:  # fmt: skip
    for i in range(rows):
        e, end = starts[first + i], starts[first + i + 1]
        if predictors == 1:
            sa = sb = sc = sd = 0.0
            while e + 4 <= end:
                sa += x[e] * coef[index[e]]
                sb += x[e + 1] * coef[index[e + 1]]
                sc += x[e + 2] * coef[index[e + 2]]
                sd += x[e + 3] * coef[index[e + 3]]
                e += 4
            while e < end:
                sa += x[e] * coef[index[e]]
                e += 1
            lines[i] += (sa + sb) + (sc + sd)
            continue
        for k in range(0, predictors, LANES):
            sums = splat(0.0)
            for f in range(e, end):
                sums = fma(splat(x[f]), fetch(coef, index[f] * predictors + k), sums)
            store(lines, _SPARE, sums)
            for lane in range(min(LANES, predictors - k)):
                lines[(k + lane) * STRIDE + i] += lines[_SPARE + lane]


def sparse_backward(
    x: Ptr, index: Ptr, starts: Ptr, width: int, centre: Ptr,
    first: int, rows: int, predictors: int, ahead: int, sums: Ptr, lines: Ptr,
) -> None:  # fmt: skip
    for i in range(rows):
        e, end = starts[first + i], starts[first + i + 1]
        if predictors == 1:
            v = lines[i]
            if ahead == SQUARE:
                for f in range(e, end):
                    sums[index[f]] += v * x[f] * x[f]
            else:
                for f in range(e, end):
                    sums[index[f]] += v * x[f]
            continue
        for k in range(0, predictors, LANES):
            for lane in range(LANES):
                lines[_SPARE + lane] = lines[(k + lane) * STRIDE + i] if k + lane < predictors else 0.0
            slopes = fetch(lines, _SPARE)
            for f in range(e, end):
                at, value = index[f] * predictors + k, float(x[f])
                store(sums, at, fma(splat(value * value if ahead == SQUARE else value), slopes, fetch(sums, at)))


def sparse_extents(
    x: Ptr, index: Ptr, starts: Ptr, width: int, centre: Ptr,
    first: int, rows: int, predictors: int, ahead: int, extents: Ptr, lines: Ptr,
) -> None:  # fmt: skip
    for e in range(starts[first], starts[first + rows]):
        extents[index[e]] = max(extents[index[e]], abs(x[e]))


def sparse_gram(
    x: Ptr, index: Ptr, starts: Ptr, dense: int, weights: Ptr,
    chosen: Ptr, rows: int, lines: int, size: int, panels: Ptr, sums: Ptr,
) -> None:  # fmt: skip
    """Add to the lower triangle of a Gram matrix, whose sparse columns follow the `dense` ones in the panels."""
    for i in range(rows):
        begin, end = starts[chosen[i]], starts[chosen[i] + 1]
        for e in range(begin, end):
            j, v = dense + index[e], weights[i] * x[e]
            for column in range(0, dense, LANES):
                at = j * size + column
                store(sums, at, fma(splat(v), fetch(panels, column * BATCH + i * LANES), fetch(sums, at)))
            sums[j * size + j] += v * x[e]
            for f in range(begin, e):
                other = dense + index[f]  # entries may be unsorted or repeated
                at = j * size + other if other < j else other * size + j
                sums[at] += (2.0 if other == j else 1.0) * v * x[f]


_LAYOUTS = {
    "row": (row_forward, row_backward, row_extents, row_pack),
    "column": (column_forward, column_backward, column_extents, column_pack),
    "sparse": (sparse_forward, sparse_backward, sparse_extents, sparse_gram),
}


@cache
def addresses(layout: str, values: np.dtype, indices: np.dtype) -> tuple[int, ...]:
    """A layout's four functions, compiled for these types."""
    whole, real, places = types.intp, types.CPointer(types.float64), types.CPointer(types.intp)
    head = (types.CPointer(from_dtype(values)), types.CPointer(from_dtype(indices)), places, whole, real)
    signatures = [types.void(*head, first, whole, whole, whole, real, real) for first in (*[whole] * 3, places)]
    return tuple(compile_kernel(*pair).address for pair in zip(_LAYOUTS[layout], signatures, strict=True))
