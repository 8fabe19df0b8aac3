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
    y_width: int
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
def exact_sums(rows: Local, theta: Array, curvature: bool, gradient: Array, hessian: Array, extents: Array) -> float:
    """Fill in the gradient, the Hessian if asked and the columns' extents if they are negative. Returns the loss."""
    parts, centre, offset, y, y_width, weight, kernel, block, width, places, chosen, kept = rows
    size, one, zero = len(theta), np.intp(1), np.intp(0)
    arranged, sums = np.zeros(size + LANES), np.zeros(size + LANES + 2)
    found = np.zeros(size + LANES if size > 1 and extents[0] < 0.0 else 0)
    for j in range(size):  # the layouts put the intercept first, and the Gram matrix after the dense columns
        arranged[j + 1 if j < width else 0 if j == width else j] = theta[places[0, j]]
    count = sweep(
        parts, centre, arranged, offset, y, y_width, weight, kernel, one, one, -one, one,
        np.inf if curvature else 0.0, zero, len(chosen), block, one, sums, chosen, kept, found,
    )  # fmt: skip
    if curvature:
        gram(parts, centre, kernel, y, y_width, width, chosen, kept, count, places, hessian)
    for j in range(size):
        gradient[places[0, j]] = sums[j + 1 if j < width else 0 if j == width else j]
    for j in range(size - 1 if len(found) else 0):
        extents[places[0, j + (j >= width)] - 1] = found[j]
    return sums[size + LANES]


@jit()
def losses_at(rows: Local, thetas: Array, start: int, stop: int) -> tuple[Array, Array]:
    """The loss and its gradient at thetas[start:stop], and zeros for the other θs."""
    losses, gradients = np.zeros(len(thetas)), np.zeros(thetas.shape)
    no_hessian, known = np.empty((0, 0)), np.zeros(thetas.shape[1])
    for at in range(start, stop):
        losses[at] = exact_sums(rows, thetas[at], False, gradients[at], no_hessian, known)
    return losses, gradients
