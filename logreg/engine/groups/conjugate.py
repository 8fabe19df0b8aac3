"""Conjugate gradients, for the parameters that are left once the largest factor's are eliminated."""

from collections.abc import Callable, Iterator

import numpy as np

from logreg.engine.objective import Array

_FLAT = 1e-15  # a curvature, beside the preconditioner's, that is only rounding


def column_dots(a: Array, b: Array) -> Array:
    return np.einsum("mj,mj->j", a, b)


class ConjugateGradients:
    """Solves A X = B for all columns at once. A may be singular, if B is in its range."""

    def __init__(self, multiply: Callable[[Array], Array], precondition: Callable[[Array], Array], b: Array) -> None:
        self.multiply, self.precondition = multiply, precondition
        self.solution, self.residual, self.direction = np.zeros_like(b), b.copy(), precondition(b)
        self.error = column_dots(b, self.direction)  # the residual's squared norm, by the preconditioner
        self.gain = np.zeros(b.shape[1])  # bᵀx so far

    def steps(self, target: Callable[[], Array]) -> Iterator[Array]:
        """Step until each column's error is within its target, and give each step's lengths."""
        moving = self.error > target()
        while moving.any():
            product = self.multiply(self.direction)
            curvature = column_dots(self.direction, product)
            moving &= curvature > _FLAT * self.error
            lengths = np.divide(self.error, curvature, out=np.zeros_like(curvature), where=moving)
            self.solution += lengths * self.direction
            self.residual -= lengths * product
            self.gain += lengths * self.error
            turned = self.precondition(self.residual)
            before, self.error = self.error, column_dots(self.residual, turned)
            moving &= self.error > target()
            self.direction = turned + np.divide(self.error, before, out=0 * before, where=moving) * self.direction
            yield lengths
