"""Rows that are predicted perfectly because they hold a huge value, such as a fill value of 1e20.

Such a row only asks that a combination of coefficients keeps its sign. At the optimum that combination may be 1e-19,
beside coefficients that floating point holds to 1e-16. Drawn in to 1e10 times the usual size, the row asks the same
to nine digits, and Newton's method can follow it.
"""

from copy import copy

import numpy as np

from logreg.engine.basis import row_sizes
from logreg.engine.objective import Array
from logreg.engine.problem import FARTHEST, Problem
from logreg.rows.base import Request
from logreg.rows.block import Block

_PERFECT = 1e-4  # the slope of a row's loss


def draw_in(problem: Problem, theta: Array) -> Problem | None:
    """The problem with the rows drawn in that are far out and predicted perfectly at θ. None if there are none."""
    sizes, at = problem.sizes, Request(problem.family, theta, problem.centre)
    if not problem.has_far_values or not problem.rows.reduce(_count, at, sizes):
        return None
    nearer = copy(problem)
    nearer.rows, nearer.known_extents = problem.rows.map(_drawn_in, at, sizes), None
    return nearer


def _shares(block: Block, at: Request, sizes: Array) -> Array:
    """How much of its distance from the centre each row keeps."""
    is_perfect = np.abs(at.family.loss(block.scores(at), block.outcomes)[1]).max(axis=0) < _PERFECT
    return np.where(is_perfect, np.minimum(FARTHEST / row_sizes(block, at.centre, sizes), 1.0), 1.0)


def _count(block: Block, at: Request, sizes: Array) -> int:
    return sum(int((_shares(piece, at, sizes) < 1).sum()) for piece in block.pieces())


def _drawn_in(block: Block, at: Request, sizes: Array) -> Block:
    return block.with_matrix(block.matrix.scale_rows(_shares(block, at, sizes), at.centre))
