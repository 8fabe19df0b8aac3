"""Firth's method: the loss plus Jeffreys' penalty, −½ log det of the Fisher information."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from logreg.engine.aliasing import find_aliased
from logreg.engine.linalg import Cholesky
from logreg.engine.newton import minimize
from logreg.engine.objective import EXACT, Effort, Objective, Point
from logreg.engine.penalty import Penalty
from logreg.engine.problem import Problem
from logreg.engine.schedule import Schedule
from logreg.engine.solution import Solution, to_user
from logreg.engine.solve import Task
from logreg.families import Family
from logreg.generated.support import jit
from logreg.rows.base import Rows
from logreg.rows.block import Block
from logreg.stats import sums
from logreg.stats.layout import Layout
from logreg.stats.variances import score_covariances, uncentre

_NO_COLUMNS = np.empty(0, dtype=np.intp)
_EVENTS_PER_PARAMETER = 5  # with fewer, the likelihood's own maximum is no guide to Firth's


class Jeffreys(NamedTuple):
    """The penalty, as a function of θ for the columns as given."""

    rows: Rows
    family: Family
    estimated: np.ndarray  # the places in θ that the information covers, whichever of them a test holds
    centre: np.ndarray | None  # changes no determinant, but saves its digits

    def evaluate(self, theta: np.ndarray, curvature: bool = False) -> Point:
        """The value and gradient are exact. With `curvature`, so is the Hessian's leading part."""
        point = self.with_information(theta, curvature)[0]
        return (
            point if point.hessian is None else point._replace(hessian=_uncentred(point.hessian, self.centre))
        )

    def with_information(self, theta: np.ndarray, curvature: bool) -> tuple[Point, np.ndarray]:
        """Here both the Hessian and the information are those of the centred columns."""
        information = self.rows.reduce(_information, self.family, theta, self.centre)
        factor = None
        if np.isfinite(information).all():
            factor = Cholesky(information, self.estimated, np.zeros(len(theta)))
        if factor is None or not factor.intact:
            return Point(theta, np.inf, np.full(len(theta), np.nan)), information
        root = np.zeros((len(self.estimated), len(theta)))
        root[:, self.estimated] = _invert_lower(factor.lower) * factor.scale
        uncentre(root, Layout(self.family, self.rows.n_columns), self.centre)
        slope, curve = self.rows.reduce(
            _log_det_derivatives, self.family, theta, root, self.centre, curvature
        )
        value = float(np.log(factor.scale / factor.lower.diagonal()).sum())
        hessian = None
        if curvature:  # the rest is tr(I⁻¹ ∂I I⁻¹ ∂I); it would cost n p³, so keep its part along the trace
            centred = _recentred(slope, self.centre, -1)
            hessian = (np.outer(centred, centred) / len(root) - curve) / 2
        return Point(theta, value, -slope / 2, hessian), information


def _recentred(gradient: np.ndarray, centre: np.ndarray | None, sign: int) -> np.ndarray:
    """A gradient for the centred columns (sign −1), or back (sign 1)."""
    return gradient if centre is None else gradient + sign * gradient[..., :1] * np.append(0.0, centre)


def _uncentred(hessian: np.ndarray, centre: np.ndarray | None) -> np.ndarray:
    return np.ascontiguousarray(_recentred(_recentred(hessian, centre, 1).T, centre, 1))


def _fisher(block: Block, family: Family, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    weight, slope, curve = family.information(sums.scores(block, family, theta))
    return weight if block.weight is None else weight * block.weight, slope, curve


def _information(block: Block, family: Family, theta: np.ndarray, centre: np.ndarray | None) -> np.ndarray:
    return block.matrix.gram(_fisher(block, family, theta)[0], centre)


def _log_det_derivatives(
    block: Block, family: Family, theta: np.ndarray, root: np.ndarray, centre: np.ndarray | None, second: bool
) -> tuple[np.ndarray, np.ndarray | None]:
    """tr(I⁻¹ ∂I) and tr(I⁻¹ ∂²I): sums of the generated derivatives of log W, weighted by leverage."""
    leverage, slope, curve = _fisher(block, family, theta)
    for rows, variance in score_covariances(block.matrix, family, root):
        leverage[rows] *= variance[0, 0]
    if not leverage.all():  # far out, a weight of 0 may meet an infinite slope
        slope[:, leverage == 0] = curve[:, leverage == 0] = 0
    first = sums.pull_back(block.matrix, family, leverage * slope)
    return first, block.matrix.gram(leverage * (slope**2 + curve), centre) if second else None


@jit()
def _invert_lower(lower: np.ndarray) -> np.ndarray:
    inverse = np.zeros_like(lower)
    for i in range(len(lower)):
        inverse[i, i] = 1.0
        for k in range(i):
            for j in range(k + 1):
                inverse[i, j] -= lower[i, k] * inverse[k, j]
        for j in range(i + 1):
            inverse[i, j] /= lower[i, i]
    return inverse


class _Penalised(Objective):
    """Firth's objective in a problem's own coordinates. Its curvature is approximate; L-BFGS mends that."""

    def __init__(self, problem: Problem, jeffreys: Jeffreys) -> None:
        self.problem, self.jeffreys, self.free = problem, jeffreys, problem.free
        self.size = float(len(jeffreys.estimated))  # the value may pass through 0
        self.has_many_events = _has_many_events(problem)

    def evaluate(self, theta: np.ndarray, effort: Effort) -> Point:
        problem, curvature = self.problem, effort is not None and self.has_many_events
        loss = problem.evaluate(theta, None)
        penalty, hessian = self.jeffreys.with_information(to_user(problem, theta), curvature)
        if penalty.hessian is not None:
            hessian += penalty.hessian
        if problem.centre is None:  # the intercept is held
            hessian = _uncentred(hessian, self.jeffreys.centre)
        gradient = loss.gradient + _recentred(penalty.gradient, problem.centre, -1)
        return Point(theta, loss.value + penalty.value, gradient, None if effort is None else hessian)


class _WhileFar(Schedule):
    """New curvature only while the steps are long."""

    always = False

    def next(self, gap: float, target: float, scale: float) -> Effort:
        return EXACT if gap > 1e-3 * scale else None


def _has_many_events(problem: Problem) -> bool:
    rarest = problem.survey.totals.min() * problem.rows.n_rows / problem.weight
    return bool(rarest > _EVENTS_PER_PARAMETER * len(problem.pinned))


def solve_firth(task: Task) -> Solution:
    problem, theta = task.pose(Penalty(), None, _NO_COLUMNS, {})
    task.check_finite()
    aliased = find_aliased(problem, task.intercept)
    if len(aliased):
        problem, theta = task.pose(Penalty(), None, aliased, {})
    if task.max_iter is None and _has_many_events(problem):  # unpenalised steps cost a third as much
        theta = minimize(problem, theta, 1e-2, 4, rough=True).theta
    objective = _Penalised(problem, Jeffreys(task.rows, task.family, problem.free, problem.centre))
    tolerance = 1e-18 if task.tol is None else task.tol**2 / 2
    run = minimize(
        objective, theta, tolerance, np.inf if task.max_iter is None else task.max_iter, _WhileFar()
    )
    # The errors come from the likelihood's own Hessian, so the solution must not reuse this run's.
    return task.conclude(problem, run._replace(point=run.point._replace(hessian=None)), aliased)


def hold_firth(task: Task, jeffreys: Jeffreys, start: np.ndarray, fixed: Mapping[int, float]) -> Solution:
    """The minimum with some places of θ held. Its `loss` includes the penalty."""
    problem, theta = task.pose(Penalty(), start, _NO_COLUMNS, fixed)
    run = minimize(_Penalised(problem, jeffreys), theta, 1e-15, schedule=_WhileFar())
    return task.conclude(problem, run, _NO_COLUMNS)
