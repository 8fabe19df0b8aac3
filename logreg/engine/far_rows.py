"""Rows that are predicted perfectly because they hold a huge value, such as a fill value of 1e20.

Such a row only asks that a combination of coefficients keeps its sign. At the optimum that combination may be 1e-19,
beside coefficients that floating point holds to 1e-16. Drawn in to 1e10 times the usual size, the row asks the same
to nine digits, and Newton's method can follow it.
"""

from collections.abc import Sequence
from copy import copy

import numpy as np

from logreg.engine.basis import row_sizes
from logreg.engine.objective import Array
from logreg.engine.problem import FARTHEST, Problem
from logreg.rows.base import Request
from logreg.rows.block import Block

_PERFECT = 1e-2  # the slope of the loss, in a row that is on its way out
_BEYOND = 1e3  # a difference between predictors at which a probability underflows
_UNREADABLE = 1e13  # times the usual size: two such terms leave a predictor with an error of 0.001


def draw_in(problem: Problem, theta: Array) -> Problem | None:
    """The problem with the rows drawn in that are far out and predicted perfectly at θ. None if there are none."""
    sizes, at = problem.sizes, Request(problem.family, theta, problem.centre)
    if not problem.has_far_values or not problem.rows.reduce(_count, at, sizes):
        return None
    nearer = copy(problem)
    nearer.rows, nearer.known_extents = problem.rows.map(_drawn_in, at, sizes), None
    return nearer


def real_value(problem: Problem, nearer: Problem, theta: Array) -> tuple[float, float]:
    """The objective on the real rows, and how far it is from that on the rows drawn in, relative to its size."""
    real = copy(problem)
    real.rows = problem.rows.map(_copied)  # stored as the others are, so that the same rows round alike
    value, drawn_in = (each.evaluate(theta, None).value for each in (real, nearer))
    return value, abs(value - drawn_in) / (abs(value) + problem.size + 1e-300)


def _copied(block: Block) -> Block:
    return block.with_matrix(block.matrix.scale_rows(np.ones(block.n_rows), None))


def complaint(problem: Problem, names: Sequence | None) -> str | None:
    """What to tell the user if a row is far out in two columns, so that its predictor is lost in rounding."""
    far = np.flatnonzero(problem.extents() > _UNREADABLE * problem.sizes)
    if len(far) < 2:
        return None
    limits = _UNREADABLE * problem.sizes[far]
    if not (found := problem.rows.select(far).reduce(_first_pair, problem.origin[far], limits)):
        return None
    value, pair = found[0][0], far[found[0][1]]
    columns = pair if problem.columns is None else problem.columns[pair]
    first, second = (str(j) if names is None else repr(str(names[j])) for j in columns.tolist())
    return (
        f"Some rows hold values such as {value:.6g} in both column {first} and column {second}, and cannot all be "
        "predicted perfectly. Rounding would then decide the fit. If that is a fill value, mark it as missing."
    )


def _first_pair(block: Block, centre: Array, limits: Array) -> list[tuple[float, Array]]:
    for piece in block.pieces():
        values = piece.matrix.toarray()
        is_far = np.abs(values - centre) > limits
        for row in np.flatnonzero(is_far.sum(axis=1) > 1)[:1]:
            pair = np.flatnonzero(is_far[row])[:2]
            return [(values[row, pair[0]], pair)]
    return []


def _shares(block: Block, at: Request, sizes: Array) -> Array:
    """How much of its distance from the centre each row keeps."""
    z = block.scores(at)
    is_perfect = np.abs(at.family.loss(z, block.outcomes)[1]).max(axis=0) < _PERFECT
    is_perfect |= np.ptp(z, axis=0) > _BEYOND  # some class is ruled out, and rounding may tie the others
    return np.where(is_perfect, np.minimum(FARTHEST / row_sizes(block, at.centre, sizes), 1.0), 1.0)


def _count(block: Block, at: Request, sizes: Array) -> int:
    return sum(int((_shares(piece, at, sizes) < 0.5).sum()) for piece in block.pieces())


def _drawn_in(block: Block, at: Request, sizes: Array) -> Block:
    return block.with_matrix(block.matrix.scale_rows(_shares(block, at, sizes), at.centre))
