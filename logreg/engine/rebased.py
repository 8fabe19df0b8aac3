"""A problem whose columns are nearly collinear, evaluated on columns that are not.

θ keeps its meaning, so penalties, bounds and held places need no change. The Hessian comes back as a square root,
which holds the digits that the matrix itself could not.
"""

from functools import partial

import numpy as np

from logreg.engine.basis import Basis, find_basis
from logreg.engine.linalg import Cholesky, triangle
from logreg.engine.objective import Array, Effort, Point
from logreg.engine.problem import Problem
from logreg.rows.base import Request, Sums
from logreg.rows.block import Block
from logreg.rows.threads import one_blas_thread

_UNSEEN = 1e-14  # the curvature given to an exact dependence, relative to its column's
_DIGITS = 1e16  # how much smaller a pivot may be, now that it comes from the root
_CONVEX = 1e-9  # the most damping that rounding explains


def rebase(problem: Problem, theta: Array) -> "Rebased | None":
    """The problem on columns that are well conditioned for the rows' curvature at θ. None if they were already."""
    constants, slopes = problem.places.split(~problem.pinned)
    lines = [np.append(True, slopes.any(axis=0))]
    if problem.family.parameters:  # each predictor's free places combine only with each other
        lines = [np.append(constant, line) for constant, line in zip(constants, slopes, strict=False)]
    weigh = partial(_curvature, Request(problem.family, theta, problem.centre))
    bases = [find_basis(problem.rows, problem.origin, problem.sizes, line, weigh) for line in lines]
    basis = Basis(problem.origin, *map(np.concatenate, list(zip(*bases, strict=True))[1:]))
    return Rebased(problem, basis) if len(basis.columns) else None


def _curvature(at: Request, block: Block) -> Array:
    curve = np.abs(at.family.loss(block.scores(at), block.outcomes)[2][: at.family.predictors]).sum(axis=0)
    return curve if block.weight is None else curve * block.weight


class Rebased(Problem):
    def __init__(self, problem: Problem, basis: Basis) -> None:
        from scipy.linalg import solve_triangular

        vars(self).update(vars(problem))
        self.basis, self.new_rows = basis, problem.rows.map(basis.apply)
        self.lines = np.array([self.places.of_channel(k) for k in range(self.family.predictors)])
        with one_blas_thread():
            self.inverse = solve_triangular(basis.matrix, np.eye(1 + len(basis.centre)), unit_diagonal=True)

    def _by_line(self, vectors: Array, matrix: Array) -> Array:
        """Multiply each predictor's constant and slopes, along the last axis, by a matrix."""
        result = vectors.copy()
        with one_blas_thread():
            for line in self.lines:
                result[..., line] = vectors[..., line] @ matrix
        return result

    def evaluate(self, theta: Array, effort: Effort) -> Point:
        request = Request(self.family, self._by_line(theta, self.inverse.T), self.basis.new_centre)
        sums = self.new_rows.reduce(Block.sums, request._replace(rate=0.0 if effort is None else np.inf))
        gradient = self._by_line(sums.gradient, self.inverse)
        point = self.penalise(theta, Sums(sums.loss, gradient, None, None, None, 0.0), True)
        if effort is None or not np.isfinite(sums.hessian.trace() + point.value):
            return point._replace(hessian=sums.hessian)
        floor = sums.gradient * (sums.gradient / (4 * (abs(point.value) + self.size) + 1e-300))
        root, pivot = self._root(theta, sums.hessian, floor)
        with one_blas_thread():
            return point._replace(hessian=root.T @ root, root=root, pivot=pivot)

    def _root(self, theta: Array, hessian: Array, floor: Array) -> tuple[Array, float]:
        """The square root in θ's coordinates, and how far its weakest direction is above the Hessian's rounding."""
        from scipy.linalg import solve_triangular

        size, basis = len(hessian), self.basis
        zero = self.lines[:, 1 + basis.columns[basis.is_zero]]
        is_lost = ~self.pinned & (hessian.diagonal() <= floor + 1e-290)
        is_lost[zero] = False
        floor[zero] = _UNSEEN * hessian.diagonal()[self.lines] @ basis.combinations[basis.is_zero].T ** 2
        # A likelihood with further parameters need not be concave in the places that are held.
        moving = self.free if self.family.parameters else np.arange(size)
        factor = Cholesky.of(hessian, moving, floor)
        upper, scales = np.zeros((2, len(moving), size))
        upper[:, moving], scales[:, moving] = np.tril(factor.lower).T / factor.scale, np.diag(1 / factor.scale)
        parts = [self._by_line(upper, self.inverse)]
        squares = np.einsum("ij,ij->j", parts[0], parts[0])
        if self.ridge is not None:
            parts.append(np.diag(np.sqrt(self.ridge)))
        for group in self.shifts:  # the gradient has no part along a shift, so any curvature there will do
            parts.append(np.zeros((len(group), size)))
            np.put_along_axis(parts[-1], group, np.sqrt(squares[group].min(axis=1, keepdims=True)), axis=1)
        root = triangle(np.vstack(parts))  # so that each later factorisation finds little to do
        if factor.damping > _CONVEX or (not self.penalty.alpha and is_lost.any()):
            return root, 0.0
        places = self.free
        if self.kinks is not None:
            if self.penalty.alpha:  # the minimum exists, and need not be unique
                return root, 1.0
            places = places[((self.kinks.lower < theta) & (theta < self.kinks.upper))[places]]
        whole = Cholesky.of_root(root, places)
        units = self._by_line(scales, self.inverse)[:, places]
        with one_blas_thread():
            inverse = solve_triangular(whole.lower, (units * whole.scale).T, lower=True, check_finite=False)
        # The new columns hold the old ones' rounding, which must not pass for data.
        return root, min(len(inverse) / np.square(inverse).sum(), _DIGITS * whole.lower.diagonal().min() ** 2)
