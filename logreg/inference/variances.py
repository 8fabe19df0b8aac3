"""The covariance of each row's z, from that of θ. Leverage and prediction intervals rest on it."""

from collections.abc import Iterator

import numpy as np

from logreg.compile.jit import jit
from logreg.compile.simd import LANES, fetch, fma, splat, total
from logreg.families import Family
from logreg.families.theta import Places
from logreg.rows.matrix import Matrix
from logreg.rows.threads import one_blas_thread

# Rows are taken this many numbers at a time, so that memory does not grow with n.
CHUNK = 1 << 17


def square_root(covariance: np.ndarray, free: np.ndarray) -> np.ndarray:
    """Vectors shaped like θ, one to a row, whose outer products add up to the covariance of θ[free]."""
    scale = np.sqrt(np.maximum(covariance.diagonal(), np.finfo(float).tiny))
    with one_blas_thread():
        values, vectors = np.linalg.eigh(covariance / scale / scale[:, None])  # it may be singular
    root = np.zeros((len(scale), len(free)))
    root[:, free] = (vectors * np.sqrt(np.maximum(values, 0))).T * scale
    return root


def uncentre(root: np.ndarray, layout: Places, centre: np.ndarray | None) -> np.ndarray:
    """Turn a square root for centred columns into one for the columns as given, in place."""
    if centre is not None:
        channels, predictors = layout.family.channels, layout.family.predictors
        slopes = root[:, channels:].reshape(len(root), predictors, layout.n_columns)
        root[:, :predictors] -= np.einsum("mcj,j->mc", slopes, centre)
    return root


def _chunks(matrix: Matrix, numbers_per_row: int) -> Iterator[tuple[slice, Matrix]]:
    step = max(256, CHUNK // max(1, numbers_per_row))
    for first in range(0, matrix.shape[0], step):
        rows = slice(first, first + step)
        yield rows, matrix if step >= matrix.shape[0] else matrix.take(rows)


def score_covariances(matrix: Matrix, family: Family, root: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """Chunk by chunk, each row's covariance of z as [channel, channel, row], from a `square_root`."""
    if family.channels == 1 and matrix.sparse is None:
        yield slice(None), _dense_variances(matrix, root)[None, None]
        return
    layout = Places(family, matrix.shape[1])
    parts = [root[:, layout.of_channel(c)] for c in range(family.channels)]
    for rows, chunk in _chunks(matrix, family.channels * len(root)):
        shifts = np.empty((family.channels, chunk.shape[0], len(root)))
        for c, part in enumerate(parts):
            shifts[c] = chunk.scores(part[:, 0], part[:, 1:]).T if c < family.predictors else part[:, 0]
        yield rows, np.einsum("cnm,dnm->cdn", shifts, shifts)


def _dense_variances(matrix: Matrix, root: np.ndarray) -> np.ndarray:
    lines = np.zeros((root.shape[1], len(root) + -len(root) % LANES))
    lines[:, lines.shape[1] - len(root) :] = root.T  # the padding shares a triangular root's shortest lines
    variances = np.empty(matrix.shape[0])
    for rows, chunk in _chunks(matrix, matrix.shape[1]):
        is_plain = chunk.by_row and chunk.order is None
        x = np.require(chunk.dense, np.float64, ["C", "W"]) if is_plain else chunk.toarray()
        _squared_norms(x, lines, variances[rows])
    return variances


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


def quadratic_form(vectors: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """vᵀ M v in each row, for vectors[channel, row] and matrices[channel, channel, row]."""
    return np.einsum("cn,cdn,dn->n", vectors, matrices, vectors)
