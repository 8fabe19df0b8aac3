"""Weighted least squares on factors with any number of levels: what is left of each column within the groups.

The largest factor is removed exactly, by its groups' means, and the others by conjugate gradients. A row of X is
padded to whole vectors, and its first spare place carries the residual, so one pass serves all columns.
"""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from logreg.compile.jit import jit
from logreg.compile.simd import LANES, fetch, fma, splat, store
from logreg.engine.groups.conjugate import ConjugateGradients
from logreg.engine.groups.grouping import Factor, SortedRows
from logreg.engine.objective import Array
from logreg.errors import ConvergenceError
from logreg.families import Family
from logreg.rows.block import Block
from logreg.rows.threads import over_chunks

_MOST_STEPS = 20_000
_ROUNDING = 1e-27  # of a sum of squares
_PIECE = 1 << 16  # numbers of X


class Projection(NamedTuple):
    """Column j is fitted by lead[g, j] + Σ rest[level, j]. Column p is the residual, over the weight."""

    products: Array  # [p, p + 1]: the weighted products of what is left
    lead: Array
    rest: Array
    own: Array  # the part of lead[:, p] that each group's own rows ask for
    gain: float  # the residual's sum of squares that the factors explain


def centre_of(block: Block, family: Family) -> Array:
    centre = block.survey(family).centre
    assert centre is not None  # every row has weight
    return centre


class Within(SortedRows):
    def __init__(self, block: Block, factors: Sequence[Factor], centre: Array, kept: Array | None = None) -> None:
        """The first factor is the one to remove exactly."""
        super().__init__(block, factors[0], kept)
        self.firsts = np.cumsum([0, *(factor.size for factor in factors[1:])])  # of each factor among the rest
        self.codes = np.empty((self.n_rows, len(factors) - 1), np.uint32)
        for at, factor in enumerate(factors[1:]):
            self.codes[:, at] = factor.codes.take(self.order) + np.int32(self.firsts[at])
        self.clear(block.n_columns)
        places, step = np.full(block.n_rows, -1), max(_PIECE // max(self.p, 1), 256)
        places[self.source] = np.arange(self.n_rows)

        def fill(start: int, stop: int) -> None:
            for first in range(start, stop, step):
                rows = slice(first, first + step)
                _scatter(block.matrix.take(rows).toarray(), centre, places[rows], self.x)

        over_chunks(fill, block.n_rows, step, block.n_rows * (10 + 3 * self.p))

    def clear(self, p: int) -> None:
        """Make room for p columns."""
        self.p, self.x = p, np.zeros((self.n_rows, LANES * (p // LANES + 1)))
        self._rest = np.zeros((self.firsts[-1], self.x.shape[1]))  # the last projection's, as the next one's start

    def project(self, weight: Array, residual: Array, tolerance: float) -> Projection:
        """Each column's sum of squares comes out right to about `tolerance` of what is left of it."""
        p, start = self.p, self._rest
        lead, totals = np.empty((self.n_groups, self.x.shape[1])), np.empty(self.n_groups)

        def work(first: int, last: int) -> tuple[Array, Array, Array]:
            sums = np.zeros((p, self.x.shape[1])), np.zeros_like(start), np.zeros(len(start))
            _centre(first, last, self.starts, self.codes, self.x, start, weight, residual, lead, totals, *sums)
            return sums

        products, left, diagonal = self.over_groups(work, 10 + p * self.x.shape[1] / 6, start.size)
        own = lead[:, p].copy()
        gain, rest = float(np.einsum("g,g,g", own, own, totals)), start.copy()
        if len(start):
            squares = np.append(products.diagonal(), np.zeros(lead.shape[1] - p))
            floor = _ROUNDING * (squares + np.einsum("gj,gj,g->j", lead, lead, totals))
            floor += _ROUNDING * np.einsum("mj,mj,m->j", start, start, diagonal)
            floor[p] += _ROUNDING * totals.sum()
            solver = self._solve(weight, totals, left, diagonal, lead, squares, floor, tolerance)
            products -= np.einsum("mj,mk->jk", left[:, :p], solver.solution)
            products -= np.einsum("mj,mk->jk", solver.solution[:, :p], solver.residual)
            rest += solver.solution
            start[:, :p], gain = rest[:, :p], gain + solver.gain[p]
        return Projection(products[:, : p + 1], lead[:, : p + 1], rest[:, : p + 1], own, gain)

    def _solve(
        self, weight: Array, totals: Array, left: Array, diagonal: Array, lead: Array,
        squares: Array, floor: Array, tolerance: float,
    ) -> ConjugateGradients:  # fmt: skip
        """Fit the other factors to what the first has left, and move the first's means to make up for them."""
        means, inverse = np.empty_like(lead), 1 / np.maximum(diagonal, 1e-300)[:, None]

        def multiply(table: Array) -> Array:
            def work(first: int, last: int) -> Array:
                product = np.zeros_like(table)
                _multiply(first, last, self.starts, self.codes, table, weight, totals, means, product)
                return product

            return self.over_groups(work, 0.6 * table.shape[1] * self.codes.shape[1], table.size)

        solver = ConjugateGradients(multiply, lambda values: values * inverse, left)
        squares[self.p] = 0.0  # so the residual's error is held against its gain
        steps = solver.steps(lambda: tolerance * np.abs(squares - solver.gain) + floor)
        for lengths in islice(steps, _MOST_STEPS):
            means *= lengths
            lead -= means
        if next(steps, None) is not None:
            raise ConvergenceError(
                "The absorbed factors could not be told apart, as too few rows link their levels. Absorb fewer."
            )
        return solver

    def fitted(self, lead: Array, rest: Array) -> Array:
        """The sum of each row's levels' values."""
        values = self.repeat(lead)
        for codes in self.codes.T:
            values += rest[codes]
        return values


@jit()
def _scatter(rows: Array, centre: Array, places: Array, x: Array) -> None:
    for i in range(len(rows)):
        if places[i] >= 0:
            for j in range(len(centre)):
                x[places[i], j] = rows[i, j] - centre[j]


@jit()
def _centre(
    first: int, last: int, starts: Array, codes: Array, x: Array, start: Array, weight: Array, residual: Array,
    lead: Array, totals: Array, products: Array, left: Array, diagonal: Array,
) -> None:  # fmt: skip
    """Centre x − start in each group; add up the products of what is left, and its sums in the other factors."""
    p, width, others, longest = len(products), x.shape[1], codes.shape[1], 0
    for g in range(first, last):
        longest = max(longest, starts[g + 1] - starts[g])
    centred, weighted, unit = np.empty((longest, width)), np.empty((longest, width)), np.zeros(width)
    unit[p] = 1.0
    for g in range(first, last):
        low, n, total = np.uintp(starts[g]), np.uintp(starts[g + 1] - starts[g]), 1e-300
        for i in range(n):
            total += weight[low + i]
            for f in range(others):
                diagonal[codes[low + i, f]] += weight[low + i]
        totals[g] = total
        for j in range(0, width, LANES):
            sums, spare = splat(0.0), fetch(unit, j)
            for i in range(n):
                value = fetch(x, np.intp(low + i) * width + j)
                for f in range(others):
                    value = value - fetch(start, np.intp(codes[low + i, f]) * width + j)
                store(centred, np.intp(i) * width + j, value)
                sums = sums + fma(splat(weight[low + i]), value, splat(residual[low + i]) * spare)
            mean = sums * splat(1 / total)
            store(lead, g * width + j, mean)
            for i in range(n):
                value = fetch(centred, np.intp(i) * width + j) - mean
                store(centred, np.intp(i) * width + j, value)
                value = fma(splat(weight[low + i]), value, splat(residual[low + i]) * spare)
                store(weighted, np.intp(i) * width + j, value)
                for f in range(others):
                    at = np.intp(codes[low + i, f]) * width + j
                    store(left, at, fetch(left, at) + value)
        add_products(centred, 0, weighted, np.intp(n), products)


@jit(inline="always")
def add_products(a: Array, first: int, b: Array, n: int, products: Array) -> None:
    """products += a[first : first + n]ᵀ b[:n], in as many rows as it has. Both are padded beyond that many columns."""
    p, width = products.shape
    for j in range(0, width, LANES):
        for k in range(0, p, 4):
            s0 = s1 = s2 = s3 = splat(0.0)
            for i in range(n):
                value, row, at = fetch(b, i * width + j), np.uintp(first + i), np.uintp(k)
                s0, s1 = fma(splat(a[row, at]), value, s0), fma(splat(a[row, at + np.uintp(1)]), value, s1)
                s2 = fma(splat(a[row, at + np.uintp(2)]), value, s2)
                s3 = fma(splat(a[row, at + np.uintp(3)]), value, s3)
            for line, sums in ((k, s0), (k + 1, s1), (k + 2, s2), (k + 3, s3)):
                if line < p:
                    store(products, line * width + j, fetch(products, line * width + j) + sums)


@jit()
def _multiply(
    first: int, last: int, starts: Array, codes: Array, table: Array, weight: Array, totals: Array,
    means: Array, product: Array,
) -> None:  # fmt: skip
    """The other factors' normal equations, with the first factor eliminated, times a table of their values."""
    width, others = table.shape[1], codes.shape[1]
    for j in range(0, width, LANES):
        for g in range(first, last):
            low, high, sums = np.uintp(starts[g]), np.uintp(starts[g + 1]), splat(0.0)
            for i in range(low, high):
                for f in range(others):
                    sums = fma(splat(weight[i]), fetch(table, np.intp(codes[i, f]) * width + j), sums)
            mean = sums * splat(1 / totals[g])
            store(means, g * width + j, mean)
            for i in range(low, high):
                value = splat(0.0) - mean
                for f in range(others):
                    value = value + fetch(table, np.intp(codes[i, f]) * width + j)
                for f in range(others):
                    at = np.intp(codes[i, f]) * width + j
                    store(product, at, fma(splat(weight[i]), value, fetch(product, at)))
