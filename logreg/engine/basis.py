"""A change of columns that takes near-collinearity out of X.

XᵀX squares the condition number, so it loses a column that differs from a combination of others by less than 1e-8.
Subtracting that combination row by row leaves the difference as a column of its own, with all its digits.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from logreg.compile.jit import jit
from logreg.compile.simd import compact
from logreg.engine.linalg import inner
from logreg.engine.objective import Array
from logreg.rows.base import Largest, Rows
from logreg.rows.block import Block
from logreg.rows.threads import add, one_blas_thread

_NEARLY = 1e-4  # a column is replaced if earlier ones explain all but this share of its sum of squares
_REFINED = 1e-2  # the same, for one that has been replaced already
_ROUNDS = 8
_WRITTEN = 5e-15  # the rounding of a number that was written with 15 digits, relative to itself
_LOST = 1e-11  # relative to the spread of the terms that cancel, as in R's glm
_SINGLE = 2.0**-23
_WORK = 1e9  # multiplications in one compiled call


class Basis(NamedTuple):
    """Column `columns[i]` gives way to [1, X - centre] @ combinations[i], or to 0 if that is only rounding."""

    centre: Array
    columns: Array
    combinations: Array
    is_zero: Array

    def apply(self, block: Block) -> Block:
        if not len(self.columns):
            return block
        values = block.matrix.scores(self.combinations[:, 0], self.combinations[:, 1:], centre=self.centre)
        values[self.is_zero] = 0.0
        return block.with_matrix(block.matrix.replace(self.columns, values))

    @property
    def new_centre(self) -> Array:
        centre = self.centre.copy()
        centre[self.columns] = 0.0
        return centre

    @property
    def matrix(self) -> Array:
        """T, for which [1, X - centre] T is the new [1, X]. It is upper triangular, with a unit diagonal."""
        matrix = np.eye(1 + len(self.centre))
        matrix[:, 1 + self.columns] = self.combinations.T
        return matrix


def typical_sizes(rows: Rows, centre: Array) -> Array:
    """The geometric mean of each column's distances from its centre, other than 0. No outlier sways it."""
    logs, counts = rows.reduce(_log_sums, centre)
    return np.exp(logs / np.maximum(counts, 1))


def _log_sums(block: Block, centre: Array) -> tuple[Array, Array]:
    sums = (np.zeros(len(centre)), np.zeros(len(centre)))
    functions = (lambda x: np.log(np.abs(x), out=np.zeros_like(x), where=x != 0), lambda x: x != 0)
    for piece in block.pieces():
        ones = np.ones((1, piece.n_rows))
        sums = add(sums, tuple(piece.matrix.map(f, centre).transpose_dot(ones)[0] for f in functions))
    return sums


def find_basis(
    rows: Rows, centre: Array, sizes: Array, candidates: Array, weigh: Callable[[Block], Array] | None = None
) -> Basis:
    """Replace each candidate in [1, X] that earlier candidates nearly explain, with the rows weighted by `weigh`.

    By default each row counts once, and a row of huge values is scaled down.
    """
    candidates = candidates.copy()
    is_replaced, is_zero = np.zeros((2, len(candidates)), bool)
    matrix, level = np.eye(len(candidates)), np.append(0.0, np.abs(centre))

    def basis(chosen: Array) -> Basis:
        return Basis(centre, np.flatnonzero(chosen) - 1, matrix.T[chosen], is_zero[chosen])

    for turn in range(_ROUNDS):
        gram = rows.reduce(_gram, basis(is_replaced), weigh or partial(_evenly, centre, sizes))
        squares = gram.diagonal()
        if not turn:
            norms, matrix_level = np.sqrt(squares), level * np.sqrt(squares[0])
        # What rounding could leave of each combination, as a norm over the rows.
        noise = (_LOST * norms + _WRITTEN * matrix_level) @ np.abs(matrix)
        doubtful = candidates & (np.sqrt(squares) <= np.where(is_replaced, noise + 1e-6 * norms, noise))
        if doubtful[1:].any():
            doubtful[0] = False
            is_zero[doubtful] = _is_rounding(rows, basis(doubtful), sizes, norms, noise[doubtful], matrix)
            is_replaced |= is_zero
            candidates &= ~is_zero
        limits = np.where(is_replaced, _REFINED, _NEARLY) * squares
        weights, explained = _regress(gram, candidates, np.maximum(limits, 0.0 if turn else noise**2))
        explained &= squares > 0
        if not explained.any():
            break
        with one_blas_thread():
            matrix[:, explained] -= matrix @ weights[explained].T
        is_replaced |= explained
    return basis(is_replaced)


def row_sizes(block: Block, centre: Array | None, sizes: Array) -> Array:
    """Each row's distance from the centre, in its columns' typical sizes."""
    return block.matrix.map(np.abs, centre).scores(np.ones(1), 1 / sizes[None])[0]


def _evenly(centre: Array, sizes: Array, block: Block) -> Array:
    return np.minimum(10 * (1 + block.matrix.length) / row_sizes(block, centre, sizes), 1.0) ** 2


def _gram(block: Block, basis: Basis, weigh: Callable[[Block], Array]) -> Array:
    total = np.zeros((1 + block.n_columns,) * 2)
    for piece in block.pieces():
        total += basis.apply(piece).matrix.gram(weigh(piece), basis.new_centre)
    return total


def _is_rounding(rows: Rows, trial: Basis, sizes: Array, norms: Array, noise: Array, matrix: Array) -> Array:
    """Which of these combinations are within rounding of 0 in every row. Those lose their negligible terms."""
    terms = np.where(np.abs(trial.combinations) * norms > 0.1 * noise[:, None], trial.combinations, 0.0)
    terms[np.arange(len(terms)), 1 + trial.columns] = 1.0
    worst = rows.reduce(_worst_rows, trial._replace(combinations=terms), sizes).values
    # Numbers that were once float32 have been rounded more, whatever they are stored as now.
    is_single = (worst[2] == 0) & (worst[3] > 0) & (worst[1] <= 1)
    found = (worst[0] <= 1) | is_single
    matrix[:, 1 + trial.columns[found]] = terms[found].T
    return found


def _worst_rows(block: Block, trial: Basis, sizes: Array) -> Largest:
    """For each combination, its worst value beside double and single rounding; and what its columns hold."""
    centre, terms = trial.centre, trial.combinations
    constants, slopes = np.abs(terms[:, 0]), np.abs(terms[:, 1:])
    spread, level = (np.einsum("kj,j", slopes, vector)[:, None] for vector in (sizes, np.abs(centre)))
    worst = np.zeros((4, len(terms)))
    for piece in block.pieces():
        matrix = piece.matrix
        values = np.abs(matrix.scores(terms[:, 0], terms[:, 1:], centre=centre))
        size = matrix.map(np.abs, centre).scores(constants, slopes) + spread
        kinds = (lambda x: x != x.astype(np.float32), lambda x: (x != np.rint(x)) | (np.abs(x) > 1 / _SINGLE))
        found = [values / (_LOST * size + _WRITTEN * level), values / (_SINGLE * (size + level))]
        found += [matrix.map(kind).scores(0 * constants, np.sign(slopes)) for kind in kinds]
        worst = np.maximum(worst, np.max(found, axis=2))
    return Largest(worst)


def _regress(gram: Array, candidates: Array, limits: Array) -> tuple[Array, Array]:
    """The candidates whose remainder is within their limit, and each one's weights on the earlier, clear ones."""
    n = len(gram)
    lower, explained, step = np.zeros((n, n)), np.zeros(n, bool), max(int(_WORK / n**2), 1)
    for start in range(0, n, step):
        _eliminate(gram, candidates, limits, start, min(start + step, n), lower, explained)
    return lower, explained


@jit()
def _eliminate(
    gram: Array, candidates: Array, limits: Array, start: int, stop: int, lower: Array, explained: Array
) -> None:
    """Rows of Cholesky's method in column order. An explained column's row is left holding its weights."""
    compact()
    n = len(gram)
    for j in range(start, stop):
        if not candidates[j]:
            continue
        for k in range(j):
            if lower[k, k] > 0.0:
                lower[j, k] = (gram[j, k] - inner(lower, j * n, lower, k * n, k)) / lower[k, k]
        remainder = gram[j, j] - inner(lower, j * n, lower, j * n, j)
        explained[j] = not remainder > limits[j]
        if not explained[j]:
            lower[j, j] = np.sqrt(remainder)
            continue
        for k in range(j - 1, -1, -1):
            weight = lower[j, k] = lower[j, k] / lower[k, k] if lower[k, k] > 0.0 else 0.0
            for i in range(k if weight else 0):
                lower[j, i] -= weight * lower[k, i]
