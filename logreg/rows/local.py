"""A small block's exact sums for one predictor, callable from compiled code."""

from typing import NamedTuple

import numpy as np

from logreg.compile.jit import jit
from logreg.compile.simd import LANES
from logreg.families import Family
from logreg.rows.block import Block
from logreg.rows.gram import gram
from logreg.rows.sweeps import sweep

Array = np.ndarray


class Local(NamedTuple):
    """All that a pass needs, with room for its working."""

    parts: Array
    centre: Array
    offset: Array
    y: Array
    weight: Array
    kernel: int
    block: int
    width: int
    places: Array
    chosen: Array
    kept: Array

    @classmethod
    def of(cls, rows: Block, family: Family, centre: Array | None) -> "Local":
        matrix, n = rows.matrix, rows.n_rows
        data = matrix.parts, matrix.arrange_centre(centre), *rows.vectors(), family.address("loss")
        room = np.empty(n, np.intp), np.empty((1, n))
        return cls(*data, matrix.block, matrix.width, matrix.gram_places(1, 1), *room)


@jit(inline="always")
def exact_sums(rows: Local, theta: Array, curvature: bool, gradient: Array, hessian: Array) -> float:
    """Fill in the gradient and, if asked, the Hessian, and return the loss."""
    parts, centre, offset, y, weight, kernel, block, width, places, chosen, kept = rows
    size, one, zero = len(theta), np.intp(1), np.intp(0)
    arranged, sums = np.zeros(size + LANES), np.zeros(size + LANES + 2)
    for j in range(size):  # the layouts put the intercept first, and the Gram matrix after the dense columns
        arranged[j + 1 if j < width else 0 if j == width else j] = theta[places[0, j]]
    count = sweep(
        parts, centre, arranged, offset, y, weight, kernel, one, one, -one, one, np.inf if curvature else 0.0,
        zero, len(y), block, one, sums, chosen, kept,
    )  # fmt: skip
    if curvature:
        gram(parts, centre, kernel, width, chosen, kept, count, places, hessian)
    for j in range(size):
        gradient[places[0, j]] = sums[j + 1 if j < width else 0 if j == width else j]
    return sums[size + LANES]
