"""Which columns repeat what earlier columns say."""

import numpy as np

from logreg.compile.jit import jit
from logreg.engine.linalg import inner
from logreg.engine.objective import Array
from logreg.engine.problem import Problem
from logreg.rows.block import Block

_EPSILON = 2.0**-52


def find_aliased(problem: Problem, intercept: bool) -> Array:
    """The columns that are, to rounding, a combination of the intercept and earlier columns.

    A bounded column is never listed, since the others could not always stand in for it.
    """
    p = problem.rows.n_columns
    gram, errors = problem.rows.reduce(plain_gram, problem.centre)
    lower, upper = problem.penalty.limits(p)
    candidates = np.concatenate([[intercept], (lower == -np.inf) & (upper == np.inf)])
    sizes = np.sqrt(gram.diagonal())
    # Each stored value is itself rounded, which matters where a column's spread is small beside its level.
    levels = np.zeros(p + 1) if problem.centre is None else np.abs(np.append(0.0, problem.centre)) * sizes[0]
    aliased = np.flatnonzero(_eliminate(gram, np.sqrt(errors), levels, candidates)[1:])
    _refuse_underflow(problem, np.flatnonzero(sizes[1:] < 1e-140))
    return aliased


def plain_gram(block: Block, centre: Array | None) -> tuple[Array, Array]:
    """The Gram matrix, and the rounding error to expect on its diagonal.

    Weights would only blur the answer, so each row that has any counts once.
    """
    matrix, n = block.matrix, block.n_rows
    gram = matrix.gram(np.ones(n) if block.weight is None else np.sign(block.weight), centre)
    ulps = np.full(len(gram), 32 + n**0.5 / 4)
    ulps[matrix.gram_places(1, 1)[0, matrix.width + 1 :]] += n / 8  # sparse columns are added row by row
    return gram, _EPSILON * ulps * gram.diagonal()


def _refuse_underflow(problem: Problem, columns: Array) -> None:
    if len(columns):
        probe = np.zeros(len(problem.pinned))
        problem.slopes(probe)[0, columns] = 1.0
        if 0 < problem.reach(probe) < 1e-130:
            raise ValueError("A column's values are all below 1e-130, too small to square. Rescale that column.")


@jit()
def _eliminate(gram: Array, noise: Array, levels: Array, candidates: Array) -> Array:
    """Cholesky's method in column order, passing over each column whose remainder is within rounding of 0."""
    n = len(gram)
    lower, aliased, weights = np.zeros((n, n)), np.zeros(n, np.bool_), np.empty(n)
    for j in range(n):
        if not candidates[j]:
            continue
        for k in range(j):
            if lower[k, k] > 0.0:
                lower[j, k] = (gram[j, k] - inner(lower, j * n, lower, k * n, k)) / lower[k, k]
        remainder = gram[j, j] - inner(lower, j * n, lower, j * n, j)
        size, level = noise[j], levels[j]
        if remainder < 1e-4 * gram[j, j]:  # the rounding grows with the terms that cancel, so find them
            for k in range(j):
                weights[k] = lower[j, k]
            for k in range(j - 1, -1, -1):
                weight = weights[k] / lower[k, k] if lower[k, k] > 0.0 else 0.0
                size, level = size + abs(weight) * noise[k], level + abs(weight) * levels[k]
                for i in range(k):
                    weights[i] -= weight * lower[k, i]
        aliased[j] = remainder <= size**2 + (16 * _EPSILON * level) ** 2
        lower[j, j] = 0.0 if aliased[j] else np.sqrt(remainder)
    return aliased
