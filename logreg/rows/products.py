"""What inference needs of X beyond the solver's products, where the quick way depends on how X is stored."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from logreg.compile.jit import jit
from logreg.compile.simd import LANES, fetch, fma, splat, total
from logreg.rows.matrix import Matrix

_CHUNK = 1 << 17  # numbers
_FEW_ROWS = 32


def in_chunks(matrix: Matrix, numbers_per_row: int) -> Iterator[tuple[slice, Matrix]]:
    """Some rows at a time, so that the memory for a result of this width does not grow with n."""
    step = max(256, _CHUNK // max(1, numbers_per_row))
    for first in range(0, matrix.shape[0], step):
        rows = slice(first, first + step)
        yield rows, matrix if step >= matrix.shape[0] else matrix.take(rows)


def count_ones(matrix: Matrix, counted: np.ndarray) -> np.ndarray:
    """How many of the counted rows hold 1 in each column; NaN where one of them holds neither 0 nor 1."""
    counts = np.full(matrix.shape[1], np.nan)
    few = np.flatnonzero(counted)[:_FEW_ROWS]
    for j in range(matrix.width):
        start = matrix.dense[j][few] if isinstance(matrix.dense, list) else matrix.dense[few, j]
        if (start == (start == 1)).all():
            values = matrix.column(j)[counted]
            counts[j] = np.count_nonzero(values) if (values == (values == 1)).all() else np.nan
    if matrix.sparse is not None:
        sparse = matrix.sparse[np.flatnonzero(counted)]
        sparse.sum_duplicates()
        values = np.where(sparse.data == (sparse.data == 1), sparse.data, np.nan)
        counts[matrix.width :] = np.bincount(sparse.indices, values, sparse.shape[1])
    return counts if matrix.order is None else counts[np.argsort(matrix.order)]


def group_sums(matrix: Matrix, values: np.ndarray, groups: np.ndarray, n_groups: int, centre: np.ndarray) -> Any:
    """Σ value × (x − centre) in each group, as [group, column]. Sparse if X is, since groups may be as many as rows."""
    from scipy.sparse import csc_array, hstack

    order = np.arange(matrix.shape[1]) if matrix.order is None else matrix.order
    members = csc_array((values, groups, np.arange(len(values) + 1)), (n_groups, len(values)))
    if matrix.by_row:
        sums = members @ matrix.dense
    else:
        sums = np.reshape([members @ matrix.column(j) for j in range(matrix.width)], (-1, n_groups)).T
    sums -= np.bincount(groups, values, n_groups)[:, None] * centre[order[: matrix.width]]
    if matrix.sparse is not None:
        sums = hstack([csc_array(sums), members.tocsr() @ matrix.sparse], format="csc")
    return sums[:, np.argsort(order)]


def squared_norms(matrix: Matrix, factor: np.ndarray) -> np.ndarray:
    """‖(1, x) factor‖² for each row x."""
    norms, width = np.zeros(matrix.shape[0]), factor.shape[1]
    if width and matrix.sparse is not None:
        for rows, chunk in in_chunks(matrix, width):
            products = chunk.scores(factor[0], factor[1:].T)
            norms[rows] = np.einsum("mn,mn->n", products, products)
    elif width:
        padded = np.zeros((len(factor), width + -width % LANES))
        padded[:, -width:] = factor  # the padding goes with a triangular factor's shortest columns
        for rows, chunk in in_chunks(matrix, matrix.shape[1]):
            is_plain = chunk.by_row and chunk.order is None
            x = np.require(chunk.dense, np.float64, ["C", "W"]) if is_plain else chunk.toarray()
            _squared_norms(x, padded, norms[rows])
    return norms


@jit()
def _squared_norms(x: np.ndarray, lines: np.ndarray, out: np.ndarray) -> None:
    """out[i] = ‖(1, x[i]) lines‖², four rows at a time and without storing the product."""
    (n, p), m = x.shape, lines.shape[1]
    ends = np.zeros(m // LANES, np.uintp)  # a triangular root needs half the work
    for j in range(p):
        for k in range(m):
            if lines[j + 1, k] != 0.0:
                ends[k // LANES] = j + 1
    for i in range(0, n, 4):
        ia, ib, ic = np.uintp(i), np.uintp(min(i + 1, n - 1)), np.uintp(min(i + 2, n - 1))
        il = np.uintp(min(i + 3, n - 1))
        sa = sb = sc = sl = splat(0.0)
        for k in range(0, m, LANES):
            a = b = c = last = fetch(lines, k)
            for j in range(ends[k // LANES]):
                line = fetch(lines, (np.intp(j) + 1) * m + k)
                a, b = fma(splat(x[ia, j]), line, a), fma(splat(x[ib, j]), line, b)
                c, last = fma(splat(x[ic, j]), line, c), fma(splat(x[il, j]), line, last)
            sa, sb, sc, sl = fma(a, a, sa), fma(b, b, sb), fma(c, c, sc), fma(last, last, sl)
        out[ia], out[ib], out[ic], out[il] = total(sa), total(sb), total(sc), total(sl)
