"""Compiled work on a few columns of X, each copied out as a line, for a solver that visits one column at a time."""

from typing import NamedTuple

import numpy as np

from logreg.compile.calls import call
from logreg.compile.jit import jit
from logreg.compile.simd import LANES, fetch, fma, load, splat, store, total
from logreg.families import BLOCK, STRIDE, Family
from logreg.rows.block import Block
from logreg.rows.matrix import Matrix
from logreg.rows.subset import copy_columns

Array = np.ndarray


class Lines:
    """A line of ones, and then a changing subset of the columns, less their centre. Each is copied out once."""

    def __init__(self, matrix: Matrix, centre: Array, precision: type[np.floating]) -> None:
        self.matrix, self.centre, self.columns = matrix, centre, np.empty(0, np.intp)
        self._room = np.ones((1, matrix.shape[0]), precision)

    @property
    def array(self) -> Array:
        return self._room[: 1 + len(self.columns)]

    def hold(self, is_wanted: Array) -> None:
        """New columns take the places of those that are no longer wanted, and then further ones."""
        held, count = self.columns, len(self.columns)
        new = np.setdiff1d(np.flatnonzero(is_wanted), held, assume_unique=True)
        places = np.append(np.flatnonzero(~is_wanted[held]), np.arange(count, count + len(new)))[: len(new)]
        self.columns = np.resize(held, max(count, places.max(initial=-1) + 1))
        self.columns[places] = new
        if len(self.columns) >= len(self._room):
            earlier, most = self._room, min(3 * len(self.columns), len(is_wanted))
            self._room = np.empty((1 + most, earlier.shape[1]), earlier.dtype)
            self._room[: 1 + count] = earlier[: 1 + count]
        copy_columns(self.matrix, new, self.centre[new], self._room, 1 + places)


class Outcomes(NamedTuple):
    """All that the loss of one predictor needs beside it."""

    offset: Array
    y: Array
    y_width: int
    weight: Array
    kernel: int

    @classmethod
    def of(cls, rows: Block, family: Family) -> "Outcomes":
        return cls(*rows.vectors(), family.address("loss"))


@jit(fastmath={"reassoc"})
def losses(outcomes: Outcomes, n: int, z: Array, slope: Array, curve: Array) -> float:
    """Fill in each row's weighted slope and curvature at z, and return the loss."""
    _, y, y_width, weight, kernel = outcomes
    value, loss = np.empty(STRIDE), 0.0
    for first in range(0, n, BLOCK):
        rows, at = min(BLOCK, n - first), 8 * first
        places = z.ctypes.data + at, y.ctypes.data + at * y_width, value, slope.ctypes.data + at, curve.ctypes.data + at
        call(kernel, (rows, STRIDE, 1, -1, *places))
        for i in range(rows if len(weight) else 0):
            w, row = weight[first + i], first + i
            value[i], slope[row], curve[row] = (w * value[i], w * slope[row], w * curve[row]) if w else (0.0, 0.0, 0.0)
        for i in range(rows):
            loss += value[i]
    for i in range(n, len(slope)):
        slope[i] = curve[i] = 0.0
    return loss


# The vectors below run on past the rows to a multiple of 2 LANES. Weights and slopes are 0 there.


@jit(no_cpython_wrapper=True)
def product(lines: Array, j: int, mean: float, vector: Array) -> float:
    """(x - mean)·vector, for line j."""
    n, middle = lines.shape[1], splat(mean)
    a = b = splat(0.0)
    for i in range(0, n, 2 * LANES):
        a = fma(load(lines, j * n + i, n - i) - middle, fetch(vector, i), a)
        b = fma(load(lines, j * n + i + LANES, n - i - LANES) - middle, fetch(vector, i + LANES), b)
    return total(a + b)


@jit(no_cpython_wrapper=True)
def add_line(lines: Array, j: int, mean: float, amount: float, weights: Array, vector: Array) -> None:
    """vector += amount weights (x - mean), for line j."""
    n, middle, share = lines.shape[1], splat(mean), splat(amount)
    for i in range(0, n, LANES):
        store(vector, i, fma(load(lines, j * n + i, n - i) - middle, share * fetch(weights, i), fetch(vector, i)))


@jit(no_cpython_wrapper=True)
def moments(lines: Array, j: int, weights: Array) -> tuple[float, float]:
    """Σ weight x and Σ weight x², for line j."""
    n = lines.shape[1]
    first = second = splat(0.0)
    for i in range(0, n, LANES):
        x = load(lines, j * n + i, n - i)
        weighted = x * fetch(weights, i)
        first, second = first + weighted, fma(weighted, x, second)
    return total(first), total(second)
