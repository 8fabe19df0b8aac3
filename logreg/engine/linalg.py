"""Cholesky's method and dot products whose bits do not depend on the number of threads."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from logreg.generated.support import jit
from logreg.rows.simd import LANES, fma, load, splat, total

Array = np.ndarray
_LAPACK_FROM = 200  # below this size a plain loop is as fast, and BLAS's threads need no taming
_SMALLEST_PIVOT = 2e-15
_blas_lock = threading.Lock()


@cache
def _controller() -> Any:
    import scipy.linalg  # noqa: F401  (the controller finds only libraries that are loaded)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so concurrent fits take turns, and the user's setting comes back."""
    with _blas_lock, _controller().limit(limits=1, user_api="blas"):
        yield


@jit()
def inner(a: Array, at: int, b: Array, bt: int, n: int) -> float:
    """The dot product of n numbers from a[at] and b[bt], both counted flat."""
    sums = splat(0.0)
    for i in range(0, n, LANES):
        sums = fma(load(a, at + i, n - i), load(b, bt + i, n - i), sums)
    return total(sums)


def dot(a: Array, b: Array) -> float:
    return inner(a, 0, b, 0, len(a))


class Cholesky:
    """The factor of a Hessian's rows and columns `index`, scaled to a unit diagonal.

    Where that is not positive definite, the least `damping` that makes it so is added to the diagonal.
    Diagonal entries are raised to `floor` first.
    """

    def __init__(self, hessian: Array, index: Array, floor: Array) -> None:
        self.index, self.damping = index, 0.0
        self.lower, self.scale = np.empty((len(index), len(index))), np.empty(len(index))
        while True:
            self.floored = _scale(hessian, index, floor, self.damping, self.lower, self.scale)
            self.pivot = _factor(self.lower) if len(index) < _LAPACK_FROM else self._factor_large()
            if self.pivot >= _SMALLEST_PIVOT:
                return
            self.damping = 30 * self.damping or 1e-14 * len(index) ** 0.5
            if self.damping > 1e300:
                raise FloatingPointError("The Hessian is not finite.")

    @property
    def intact(self) -> bool:
        return not (self.damping or self.floored)

    def _factor_large(self) -> float:
        from scipy.linalg.lapack import dpotrf

        with one_blas_thread():
            failed = dpotrf(self.lower.T, overwrite_a=True, clean=False)[1]
        return 0.0 if failed else float(self.lower.diagonal().min()) ** 2

    def solve(self, vector: Array) -> Array:
        """H⁻¹ vector on `index`, and 0 elsewhere."""
        return _solve(self.lower, self.scale, self.index, vector)

    def inverse(self) -> Array:
        from scipy.linalg.lapack import dpotri

        if not len(self.index):
            return self.lower
        if len(self.index) < 32:
            inverse = np.array(
                [self.solve(unit)[self.index] for unit in np.eye(self.index[-1] + 1)[self.index]]
            )
            return (inverse + inverse.T) / 2
        with one_blas_thread():
            upper = np.triu(dpotri(self.lower.T)[0])
        return (upper + np.triu(upper, 1).T) * np.outer(self.scale, self.scale)


@jit()
def _scale(hessian: Array, index: Array, floor: Array, damping: float, lower: Array, scale: Array) -> bool:
    floored = False
    for i in range(len(index)):
        row = index[i]
        diagonal = hessian[row, row]
        size = max(abs(diagonal), floor[row], 1e-300)
        floored |= size > abs(diagonal)
        scale[i] = 1.0 / np.sqrt(size)
        for j in range(i):
            lower[i, j] = hessian[row, index[j]] * scale[i] * scale[j]
        lower[i, i] = damping + (-1.0 if -diagonal == size else 1.0)
    return floored


@jit()
def _factor(lower: Array) -> float:
    """Factor in place, and return the smallest pivot."""
    n, smallest = len(lower), 1.0
    for j in range(n):
        pivot = lower[j, j] - inner(lower, j * n, lower, j * n, j)
        if not pivot > 0.0:
            return 0.0
        smallest, lower[j, j] = min(smallest, pivot), np.sqrt(pivot)
        for i in range(j + 1, n):
            lower[i, j] = (lower[i, j] - inner(lower, i * n, lower, j * n, j)) / lower[j, j]
    return smallest


@jit()
def _solve(lower: Array, scale: Array, index: Array, vector: Array) -> Array:
    n = len(index)
    x, out = np.empty(n), np.zeros(len(vector))
    for i in range(n):
        x[i] = (vector[index[i]] * scale[i] - inner(lower, i * n, x, np.intp(0), i)) / lower[i, i]
    for i in range(n - 1, -1, -1):
        value = x[i] / lower[i, i]
        out[index[i]] = value * scale[i]
        for j in range(i):
            x[j] -= value * lower[i, j]
    return out
