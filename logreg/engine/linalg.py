"""Cholesky's method and dot products whose bits do not depend on the number of threads."""

import math
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from logreg.compile.jit import jit
from logreg.compile.simd import LANES, compact, fetch, fma, load, splat, store, total
from logreg.rows.threads import one_blas_thread

Array = np.ndarray
_LAPACK_FROM = 600  # below this size a plain loop is as fast, and BLAS's threads need no taming
_WHOLE, _PANEL = 3000, 256  # a larger matrix is factored in panels of this many columns
SMALLEST_PIVOT = 2e-15


@jit()
def inner(a: Array, at: int, b: Array, bt: int, n: int) -> float:
    """The dot product of n numbers from a[at] and b[bt], both counted flat."""
    sums = splat(0.0)
    for i in range(0, n, LANES):
        sums = fma(load(a, at + i, n - i), load(b, bt + i, n - i), sums)
    return total(sums)


def dot(a: Array, b: Array) -> float:
    return inner(a, 0, b, 0, len(a))


class Cholesky(NamedTuple):
    """The factor of a Hessian's rows and columns at `places`, scaled to a unit diagonal."""

    lower: Array
    scale: Array
    places: Array
    pivot: float  # the smallest
    damping: float = 0.0  # added to the unit diagonal, if the matrix was not positive definite
    floored: bool = False

    @classmethod
    def of(cls, hessian: Array, places: Array, floor: Array | None = None) -> "Cholesky":
        """Diagonal entries below `floor` are raised to it first."""
        n, damping = len(places), 0.0
        lower, scale = np.empty((n, n)), np.empty(n)
        floor = np.zeros(len(hessian)) if floor is None else floor
        while damping < np.inf:
            floored = gather(hessian, places, floor, damping, 0, lower, scale)
            pivot = decompose(lower, 0, n) if n < _LAPACK_FROM else _decompose_large(lower)
            if pivot >= SMALLEST_PIVOT:
                return cls(lower, scale, places, pivot, damping, floored)
            damping = more_damping(damping, n)
        raise ValueError("The Hessian is not finite. Rescale the largest columns or weights.")

    @classmethod
    def of_root(cls, root: Array, places: Array, pivot: float = 1.0) -> "Cholesky":
        """The factor of rootᵀ root, by QR, which does not square the condition number."""
        columns = root[:, places]
        scale = 1 / np.sqrt(np.einsum("ij,ij->j", columns, columns) + 1e-300)
        upper = triangle(columns * scale)
        lower = np.ascontiguousarray(upper.T * np.where(upper.diagonal() < 0, -1.0, 1.0))
        np.fill_diagonal(lower, np.maximum(lower.diagonal(), 1e-16))
        return cls(lower, scale, places, pivot, floored=not pivot)

    @property
    def intact(self) -> bool:
        return not (self.damping or self.floored)

    def solve(self, vector: Array) -> Array:
        """H⁻¹ vector at `places`, and 0 elsewhere."""
        return substitute(self.lower, self.scale, self.places, vector)

    def inverse_lower(self) -> Array:
        """X, solved row by row from X L = I. From L X = I, its rows would lose their unit length in H's norm."""
        if len(self.places) < _LAPACK_FROM // 4:
            return invert(self.lower)
        from scipy.linalg.blas import dtrsm
        from scipy.linalg.lapack import dtrtri

        n = len(self.lower)
        if n <= _WHOLE:
            with one_blas_thread():
                return np.tril(dtrtri(self.lower, lower=True)[0])
        inverse = np.zeros((n, n))
        for start in range(0, n, _PANEL):
            stop = min(start + _PANEL, n)
            units = np.eye(stop, stop - start, -start)
            with one_blas_thread():
                inverse[start:stop, :stop] = dtrsm(1.0, self.lower[:stop, :stop].T, units).T
        return inverse


def _decompose_large(lower: Array) -> float:
    """A block of columns at a time, so that no call keeps Ctrl-C waiting."""
    from scipy.linalg.blas import dtrsm
    from scipy.linalg.lapack import dpotrf

    width = len(lower) if len(lower) <= _WHOLE else _PANEL
    for start in range(0, len(lower), width):
        here, below = slice(start, start + width), slice(start + width, None)
        with one_blas_thread():
            if start:
                lower[start:, here] -= lower[start:, :start] @ lower[here, :start].T
            upper, failed = dpotrf(lower[here, here].T, overwrite_a=True, clean=False)
            if failed:
                return 0.0
            lower[here, here] = upper.T
            if len(lower[below]):
                lower[below, here] = dtrsm(1.0, upper, lower[below, here].T, trans_a=True).T
    return float(lower.diagonal().min()) ** 2


def triangle(matrix: Array) -> Array:
    """R of a matrix's QR factorisation, a block of columns at a time.

    A row takes part only from its first entry that is not 0, so a stack of triangles costs a fraction of the work.
    """
    from scipy.linalg.lapack import dgemqrt, dgeqrt

    n, rest = matrix.shape[1], np.array(matrix, np.float64, order="C")
    is_nonzero = rest != 0
    firsts = np.where(is_nonzero.any(axis=1), is_nonzero.argmax(axis=1), n) if n else np.zeros(0)
    if np.array_equal(firsts, np.arange(n)):
        return rest
    upper = np.zeros((n, n))
    for start in range(0, n, _PANEL // 2):
        stop = min(start + _PANEL // 2, n)
        width, rows = stop - start, np.flatnonzero(firsts < stop)
        block = np.zeros((max(len(rows), width), n - start))
        block[: len(rows)] = rest[rows, start:]
        with one_blas_thread():
            reflectors, weights, _ = dgeqrt(min(width, 32), block[:, :width])
            if stop < n:  # on the transpose, which lies as LAPACK wants it
                block[:, width:] = dgemqrt(reflectors, weights, block[:, width:].T, "R", "N", overwrite_c=True)[0].T
        block[:width, :width] = np.triu(reflectors[:width])
        upper[start:stop, start:], firsts[rows[:width]] = block[:width], n
        rest[rows[width:], stop:] = block[width:, width:]
    return upper


@register_jitable
def more_damping(damping: float, n: int) -> float:
    return 30 * damping if damping else 1e-14 * n**0.5


@jit()
def gather(hessian: Array, places: Array, floor: Array, damping: float, start: int, lower: Array, scale: Array) -> bool:
    """Copy the scaled rows from `start` on into `lower`. Returns whether a floor was used."""
    compact()
    floored = False
    for i in range(start, len(places)):
        row = places[i]
        diagonal = hessian[row, row]
        size = max(abs(diagonal), floor[row], 1e-300)
        floored |= size > abs(diagonal)
        scale[i] = 1.0 / math.sqrt(size)
        for j in range(i):
            lower[i, j] = hessian[row, places[j]] * scale[i] * scale[j]
        lower[i, i] = damping + (-1.0 if -diagonal == size else 1.0)
    return floored


@jit()
def decompose(lower: Array, start: int, n: int) -> float:
    """Factor rows `start` to n in place, four at a time, given those above. Returns the smallest pivot."""
    width, smallest = lower.shape[1], 1.0
    for first in range(start, n, 4):
        last = min(first + 4, n) - 1
        a, b, c, d = first * width, min(first + 1, last) * width, min(first + 2, last) * width, last * width
        for j in range(last + 1):
            sa = sb = sc = sd = splat(0.0)
            for k in range(0, j, LANES):
                above = load(lower, j * width + k, j - k)
                sa, sb = fma(load(lower, a + k, j - k), above, sa), fma(load(lower, b + k, j - k), above, sb)
                sc, sd = fma(load(lower, c + k, j - k), above, sc), fma(load(lower, d + k, j - k), above, sd)
            sums = (total(sa), total(sb), total(sc), total(sd))
            if j >= first:
                pivot = lower[j, j] - sums[j - first]
                if not pivot > 0.0:
                    return 0.0
                smallest, lower[j, j] = min(smallest, pivot), math.sqrt(pivot)
            share = 1.0 / lower[j, j]
            for i in range(max(first, j + 1), last + 1):
                lower[i, j] = (lower[i, j] - sums[i - first]) * share
    return smallest


@jit()
def substitute(lower: Array, scale: Array, places: Array, vector: Array) -> Array:
    compact()
    n, width = len(places), lower.shape[1]
    x, out = np.empty(n + LANES), np.zeros(len(vector))
    for i in range(n):
        x[i] = (vector[places[i]] * scale[i] - inner(lower, i * width, x, np.intp(0), i)) / lower[i, i]
    for i in range(n - 1, -1, -1):
        value = x[i] / lower[i, i]
        out[places[i]] = value * scale[i]
        for j in range(0, i, LANES):
            store(x, j, fma(splat(-value), load(lower, i * width + j, i - j), fetch(x, j)))
    return out


@jit()
def invert(lower: Array) -> Array:
    inverse = np.zeros(lower.shape)
    for i in range(len(lower)):
        inverse[i, i] = 1.0
        for k in range(i, -1, -1):
            share = inverse[i, k] = inverse[i, k] / lower[k, k]
            for j in range(k):
                inverse[i, j] -= share * lower[k, j]
    return inverse
