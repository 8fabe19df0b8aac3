"""With an L1 penalty most coefficients stay 0, so Newton's method runs on a few columns at a time."""

import math

import numpy as np

from logreg.engine.linalg import dot
from logreg.engine.newton.descent import Descent
from logreg.engine.newton.loop import Run
from logreg.engine.objective import Array, Point
from logreg.engine.problem import Problem
from logreg.rows.base import Request
from logreg.rows.block import Block
from logreg.rows.subset import ColumnSubset

_FEW_COLUMNS = 100
_LONG = 8  # passes over all columns that mark a path
_ROUNDING = 1e-5  # float32's, on a linear predictor whose terms add up to at most 100 in size
_ROUGH = 3e-3  # the tolerance while columns that want to enter are still left out


def suits(problem: Problem) -> bool:
    penalty = problem.penalty
    is_wide = problem.rows.n_columns > _FEW_COLUMNS and problem.rows.is_local
    return is_wide and penalty.alpha * penalty.l1_ratio > 0


def pressure(problem: Problem, gradient: Array) -> Array:
    """Each slope's gradient over its penalty: above 1, a slope at 0 wants to enter."""
    assert problem.kinks is not None
    l1, lower, upper = map(problem.slopes, problem.kinks)
    if problem.penalty.bounded:
        gradient = gradient * np.where(gradient > 0, lower < 0, upper > 0)
    ratios = np.divide(np.abs(gradient), l1, out=np.full(gradient.shape, np.inf), where=l1 > 0)
    return np.where(problem.slopes(problem.pinned), 0.0, ratios)


class WorkingSet:
    """The columns in hand, and the last gradients over all columns, which screen the next fit of a path."""

    def __init__(self, rows: Block, gradient: Array) -> None:
        self.rows, self.subset = rows, ColumnSubset(rows.matrix)
        self.passes = 0
        self.is_generous = self.subset.is_costly  # then a large set is cheaper than a second one
        self.kept = np.zeros(rows.n_columns, bool)  # columns that stay in, whatever their gradient
        self.rounded: tuple[Block, Array] | None = None
        self.seen = [(np.inf, gradient)]  # the last alphas, each with the loss's gradient at its solution

    def minimize(self, problem: Problem, theta: Array, tolerance: float, max_iter: float, descent: Descent) -> Run:
        """Solve on the columns most likely to matter, and add others until none breaks the optimality conditions."""
        run, is_final = None, False
        pressure = self._pressure(problem, theta, self._forecast(problem.penalty.alpha))
        while True:
            steps = 0 if run is None else len(run.history)
            is_final = self._grow(pressure, keep_all=is_final) or steps > 200
            columns = self.subset.columns
            part, places = problem.select(columns, self.rows.with_matrix(self.subset.matrix))
            aim = tolerance if is_final else _ROUGH
            way = descent._replace(rough=not is_final, repairs=descent.repairs and not self.is_generous)
            run = way.run(part, theta[places], aim, max_iter - steps).after(run)
            theta = theta.copy()
            theta[places], problem.curvature, problem.goes_by_column = run.theta, part.curvature, part.goes_by_column
            if is_retried := self.is_generous and run.needs_repair and not run.converged:
                self.is_generous = is_final = False  # repairs need the Hessian, so the set must be small
            if run.is_repaired:  # a far-out row that is flat no longer shows in the gradient what holds it there
                self.kept = problem.far_columns
            if len(columns) == len(pressure) and is_final:
                self._remember(problem, run.point.gradient)
                return run
            gradient = self._gradient(problem, theta)
            pressure = self._pressure(problem, theta, gradient)
            is_optimal = is_final and bool(np.delete(pressure, columns).max(initial=0.0) <= 1)
            if is_optimal or not (run.converged or is_retried) or len(run.history) >= max_iter:
                self._remember(problem, gradient)
                point = Point(theta, run.value, gradient)
                return Run(theta, run.value, point, None, run.history, run.gap, is_optimal and run.converged)

    def _gradient(self, problem: Problem, theta: Array) -> Array:
        """The loss's gradient over all columns, or a little more than it in size.

        A long path spends most of its time here, reading X. So it turns to a float32 copy, and adds what rounding
        could have hidden: a row's slope under the logit is at most 1, and errs by less than _ROUNDING.
        """
        self.passes += 1
        if self.passes == _LONG and self.subset.is_large_array and problem.family.is_canonical:
            matrix, norms = self.subset.rounded(problem.centre)
            weight = self.rows.weight
            errors = _ROUNDING * norms * math.sqrt(self.rows.n_rows if weight is None else dot(weight, weight))
            self.rounded = self.rows.with_matrix(matrix), problem.places.spread(errors, 0.0)
        if self.rounded is None or not dot(np.abs(theta), self.rounded[1]) < _ROUNDING * 100 * problem.weight:
            return problem.sums(theta, None, measures=self.passes >= _LONG // 2).gradient
        gradient = self.rounded[0].sums(Request(problem.family, theta)).gradient
        return gradient + np.copysign(self.rounded[1], gradient)

    def _remember(self, problem: Problem, gradient: Array) -> None:
        self.seen = [self.seen[-1], (problem.penalty.alpha, gradient)]

    def _forecast(self, alpha: float) -> Array:
        """The gradient at the next solution, from the line through the last two."""
        (before, earlier), (last, gradient) = self.seen[0], self.seen[-1]
        if not alpha < last < before < 2 * last:
            return gradient
        return gradient + (gradient - earlier) * min((last - alpha) / (before - last), 1.0)

    def _grow(self, pressure: Array, keep_all: bool) -> bool:
        """Take in the columns under most pressure. Returns whether all that want to enter now have.

        After a full solve no column may leave, so that the sets cannot cycle.
        """
        active, wanted = int((pressure == np.inf).sum()), int((pressure > 1).sum())
        size = min(max(2 * active, _FEW_COLUMNS), wanted + (wanted - active) // 2 + wanted // 20 + 20)
        if self.is_generous:
            size = min(max(8 * active, 80 * _FEW_COLUMNS), int((pressure > 0.4).sum()) + 20)
        everything = (2 if self.is_generous or not self.subset.is_costly else 1) * size >= len(pressure)
        chosen = np.arange(len(pressure)) if everything else np.argpartition(-pressure, size)[:size]
        if not (self.is_generous and len(self.subset.columns) and self._holds(pressure > 0.9)):
            self.subset.hold(np.sort(chosen), keep_all)
        return everything or keep_all or size >= wanted

    def _holds(self, columns: Array) -> bool:
        return bool(columns[self.subset.columns].sum() == columns.sum())

    def _pressure(self, problem: Problem, theta: Array, gradient: Array) -> Array:
        """For each column. It is infinite if the column is in already."""
        is_in = self.kept | problem.slopes(theta).any(axis=0)
        return np.where(is_in, np.inf, pressure(problem, problem.slopes(gradient)).max(axis=0))
