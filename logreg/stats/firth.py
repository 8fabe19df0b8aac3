"""Firth's method: the loss plus Jeffreys' penalty, −½ log det of the Fisher information."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from logreg.engine.aliasing import find_aliased
from logreg.engine.linalg import Cholesky, one_blas_thread
from logreg.engine.newton import Run, minimize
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
_LARGEST_BEND = 0.25  # relative to the information
_NEARLY, _TO_ROUNDING = 1e-11, 1e-18  # the fall that remains before the last step, relative to the value
_LEFT_OVER = 5e-14  # the fall that may remain after it: 3e-7 of a standard error


class Jeffreys(NamedTuple):
    """The penalty, as a function of θ for the columns as given."""

    rows: Rows
    family: Family
    estimated: np.ndarray  # the places in θ that the information covers, whichever of them a test holds
    centre: np.ndarray | None  # changes no determinant, but saves its digits

    def information(self, theta: np.ndarray) -> np.ndarray:
        return self.rows.reduce(_information, self.family, theta, self.centre)

    def evaluate(self, theta: np.ndarray, curvature: bool = False) -> Point:
        """The exact value and gradient and, with `curvature`, an approximate Hessian."""
        point = self.given(self.information(theta), theta, curvature)
        return point._replace(hessian=_uncentred(point.hessian, self.centre)) if curvature else point

    def given(self, information: np.ndarray, theta: np.ndarray, curvature: bool) -> Point:
        """As `evaluate`, but the Hessian, like the information, is that of the centred columns."""
        is_finite = math.isfinite(information.trace())
        factor = Cholesky(information, self.estimated, np.zeros(len(theta))) if is_finite else None
        if factor is None or not factor.intact:
            return Point(theta, math.inf, np.full(len(theta), np.nan), np.zeros_like(information))
        root = np.zeros((len(self.estimated), len(theta)))
        root[:, self.estimated] = _invert_lower(factor.lower) * factor.scale
        as_given = uncentre(root.copy(), Layout(self.family, self.rows.n_columns), self.centre)
        slope, curve = self.rows.reduce(
            _log_det_derivatives, self.family, theta, as_given, self.centre, curvature
        )
        value = float(np.log(factor.scale / factor.lower.diagonal()).sum())
        hessian = _bend(_recentred(slope, self.centre, -1), curve, root, information) if curvature else None
        return Point(theta, value, -slope / 2, hessian)


def _bend(slope: np.ndarray, curve: np.ndarray, root: np.ndarray, information: np.ndarray) -> np.ndarray:
    """The penalty's Hessian, roughly. Its term tr(I⁻¹ ∂I I⁻¹ ∂I) would cost n p³, so only a trace is kept.

    That errs where few rows carry a direction. There the result rivals the information, and is left out.
    """
    with one_blas_thread():
        values, vectors = np.linalg.eigh(root @ (np.outer(slope, slope) / len(root) - curve) @ root.T / 2)
        directions = information @ root.T @ vectors
        return directions * np.where(np.abs(values) < _LARGEST_BEND, values, 0) @ directions.T


def _recentred(gradient: np.ndarray, centre: np.ndarray | None, sign: int) -> np.ndarray:
    """A gradient for the centred columns (sign −1), or back (sign 1)."""
    moved = gradient.copy()
    if centre is not None:
        moved[..., 1:] += sign * gradient[..., :1] * centre
    return moved


def _uncentred(hessian: np.ndarray, centre: np.ndarray | None) -> np.ndarray:
    return _recentred(_recentred(hessian, centre, 1).T, centre, 1)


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
    """Firth's objective in a problem's own coordinates."""

    def __init__(self, problem: Problem, jeffreys: Jeffreys) -> None:
        self.problem, self.jeffreys, self.free = problem, jeffreys, problem.free
        self.size = float(len(jeffreys.estimated))  # the value may pass through 0
        self.bend: np.ndarray | None = None  # small beside the information, so taken once

    def evaluate(self, theta: np.ndarray, effort: Effort) -> Point:
        problem, jeffreys, as_given = self.problem, self.jeffreys, to_user(self.problem, theta)
        is_same = problem.family.link == "logit" and problem.centre is not None  # Hessian and information
        loss = problem.evaluate(theta, EXACT if is_same else None)
        information = jeffreys.information(as_given) if loss.hessian is None else loss.hessian
        penalty = jeffreys.given(information, as_given, self.bend is None)
        self.bend = penalty.hessian if self.bend is None else self.bend
        hessian = None if effort is None else information + self.bend
        if hessian is not None and problem.centre is None:  # the intercept is held
            hessian = _uncentred(hessian, jeffreys.centre)
        gradient = loss.gradient + _recentred(penalty.gradient, problem.centre, -1)
        return Point(theta, loss.value + penalty.value, gradient, hessian)


class _WhileItPays(Schedule):
    """New curvature while the steps are long or shrink fast. It is not exact, so after that L-BFGS mends it."""

    always = False
    gap = math.inf

    def next(self, gap: float, target: float, scale: float) -> Effort:
        is_quick, self.gap = gap < 1e-3 * self.gap, gap
        return EXACT if is_quick or gap > 1e-3 * scale else None


def solve_firth(task: Task) -> Solution:
    problem, theta = task.pose(Penalty(), None, _NO_COLUMNS, {})
    task.check_finite()
    aliased = find_aliased(problem, task.intercept)
    if len(aliased):
        problem, theta = task.pose(Penalty(), None, aliased, {})
    events = problem.survey.totals.min() * problem.rows.n_rows / problem.weight
    if task.max_iter is None and events > _EVENTS_PER_PARAMETER * len(theta):
        theta = minimize(problem, theta, 1e-2, 4, rough=True).theta  # these steps cost a third as much
    objective = _Penalised(problem, Jeffreys(task.rows, task.family, problem.free, problem.centre))
    if task.tol is None and task.max_iter is None:
        run = _converge(objective, theta)
    else:
        tolerance = _TO_ROUNDING if task.tol is None else task.tol**2 / 2
        max_iter = math.inf if task.max_iter is None else task.max_iter
        run = minimize(objective, theta, tolerance, max_iter, _WhileItPays())
    # The errors come from the likelihood's own Hessian, so the solution must not reuse this run's.
    return task.conclude(problem, run._replace(point=run.point._replace(hessian=None)), aliased)


def _converge(objective: _Penalised, theta: np.ndarray) -> Run:
    """Where the steps shrink fast, the last one lands close enough, and needs no pass to confirm it."""
    schedule = _WhileItPays()
    run = minimize(objective, theta, _NEARLY, schedule=schedule)
    gap = run.gap * (abs(run.value) + objective.size)
    if run.converged and gap * gap / schedule.gap <= _LEFT_OVER and schedule.gap < math.inf:
        return run
    rest = minimize(objective, run.theta, _TO_ROUNDING, schedule=_WhileItPays())
    return rest._replace(history=run.history + rest.history)


def hold_firth(task: Task, jeffreys: Jeffreys, start: np.ndarray, fixed: Mapping[int, float]) -> Solution:
    """The minimum with some places of θ held. Its `loss` includes the penalty."""
    problem, theta = task.pose(Penalty(), start, _NO_COLUMNS, fixed)
    run = minimize(_Penalised(problem, jeffreys), theta, 1e-15, schedule=_WhileItPays())
    return task.conclude(problem, run, _NO_COLUMNS)
