"""Firth's method: the minimum of the loss plus Jeffreys' penalty."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from logreg.engine.basis import Basis
from logreg.engine.checks.aliasing import NO_ALIASING, aliasing_of, plain_bases
from logreg.engine.linalg import Cholesky
from logreg.engine.newton import compiled_loop
from logreg.engine.newton.loop import TO_ROUNDING, Run, minimize
from logreg.engine.newton.schedule import Schedule
from logreg.engine.newton.start import is_sound
from logreg.engine.objective import EXACT, Effort, Objective, Point
from logreg.engine.penalties.penalty import Penalty
from logreg.engine.problem import Problem
from logreg.engine.rebased import Rebased
from logreg.engine.solution import Solution, to_user
from logreg.engine.solve import Task
from logreg.inference.jeffreys import Jeffreys, exactly
from logreg.inference.restarts import DISTINCT, Restarts

_NO_COLUMNS = np.empty(0, dtype=np.intp)
_EVENTS_PER_PARAMETER = 5  # with fewer, the likelihood's own maximum is no guide to Firth's
_NEAR = 0.5  # a change in the loss over which the penalty's curvature, being small, is not taken anew
_CLEAR = 1e-6
_NEARLY = 1e-11  # the decrease that remains before the last step, relative to the value
_LEFT_OVER = 5e-14  # the decrease that may remain after it: 3e-7 of a standard error


class _Penalised(Objective):
    """Firth's objective in a problem's own coordinates."""

    def __init__(self, problem: Problem, jeffreys: Jeffreys) -> None:
        self.problem, self.jeffreys, self.free = problem, jeffreys, problem.free
        self.bend, self.loss_at_bend = np.zeros(0), math.inf
        self.few_rows = jeffreys.few_rows(problem.centre) if jeffreys.is_exact else None

    def evaluate(self, theta: np.ndarray, effort: Effort) -> Point:
        if self.few_rows is None:
            loss, penalty, condition = self._on_many_rows(theta, effort)
        else:
            loss = self.problem.evaluate(theta, effort)
            penalty, condition = exactly(self.few_rows, theta, effort is not None)
        # The value may pass through 0, and a determinant's rounding grows with the condition number.
        self.size = len(theta) + 1e-4 * condition
        hessian = None if effort is None or loss.hessian is None else loss.hessian + penalty.hessian
        return Point(theta, loss.value + penalty.value, loss.gradient + penalty.gradient, hessian)

    def _on_many_rows(self, theta: np.ndarray, effort: Effort) -> tuple[Point, Point, float]:
        """The loss, the penalty and the information's condition number."""
        problem, jeffreys = self.problem, self.jeffreys
        at = jeffreys.at(to_user(problem, theta))
        is_same = problem.family.is_canonical and problem.centre is not None  # Hessian and information
        loss = problem.evaluate(theta, EXACT if is_same else effort)
        information = loss.hessian if is_same else jeffreys.information(at)
        assert information is not None
        is_stale = effort is not None and not abs(loss.value - self.loss_at_bend) < _NEAR
        penalty, condition = jeffreys.given(information, at, is_stale)
        if is_stale:
            assert penalty.hessian is not None
            self.loss_at_bend = loss.value
            self.bend = jeffreys.uncentred(penalty.hessian) if problem.centre is None else penalty.hessian
        gradient = problem.places.centred_gradient(penalty.gradient, problem.centre)
        return loss, Point(theta, penalty.value, gradient, self.bend), condition

    def compiled(self, theta: np.ndarray, tolerance: float) -> Run | None:
        """The whole run in compiled code, if the rows are few and every step is an easy one."""
        if self.few_rows is None or not compiled_loop.suits(self.problem):
            return None
        run = compiled_loop.run(self.problem, theta, tolerance, math.inf, jeffreys=self.few_rows)
        return run if run.converged else None


class _WhileItPays(Schedule):
    """New curvature while it makes the steps shrink fast. After that, L-BFGS mends a rough one."""

    def __init__(self, jeffreys: Jeffreys) -> None:
        self.always, self.gap = jeffreys.is_exact, math.inf

    def next(self, gap: float, decrease: float, target: float, scale: float) -> Effort:
        pays, self.gap = gap < (0.7 if gap > 1e-3 * scale else 1e-3) * self.gap, gap
        return EXACT if pays or self.always else None


def _has_clear_rank(problem: Problem, point: Point, factor: Cholesky | None = None) -> bool:
    """Whether a Hessian already shows that no column is aliased, nor constant but for rounding."""
    if point.hessian is None or not is_sound(point):
        return False
    factor, spreads = factor or Cholesky.of(point.hessian, problem.free), point.hessian.diagonal()
    varies = problem.centre is None or (spreads[1:] > (_CLEAR * problem.centre) ** 2 * spreads[0]).all()
    return bool(factor.intact and factor.pivot > _CLEAR and varies)


def _first_steps(task: Task, problem: Problem, theta: np.ndarray) -> tuple[np.ndarray, Point]:
    """A start, and a point with a Hessian. The plain likelihood's steps cost a third as much, where they are safe."""
    events = problem.survey.totals.min() * problem.rows.n_rows / problem.weight
    if task.max_iter is not None or events <= _EVENTS_PER_PARAMETER * len(theta):
        return theta, problem.evaluate(theta, EXACT)
    if compiled_loop.suits(problem) and (run := compiled_loop.run(problem, theta, 1e-2, 4, rough=True)).converged:
        return run.theta, run.point
    point = problem.evaluate(theta, EXACT)
    return minimize(problem, point, 1e-2, 4, rough=True).theta if _has_clear_rank(problem, point) else theta, point


def _solve_rebased(task: Task, basis: Basis) -> Solution:
    """The estimate does not depend on the basis of the columns, so nearly collinear ones can be replaced."""
    found = solve_firth(replace(task, rows=task.rows.map(basis.apply)), may_rebase=False)
    aliased = aliasing_of(basis)
    problem = Rebased(task.pose(Penalty(), None, aliased.columns, {})[0], basis)
    theta = np.einsum("ij,j", basis.matrix, problem.places.centred(found.theta, basis.new_centre))
    point = problem.evaluate(theta, EXACT)
    run = found.run._replace(theta=theta, value=point.value, point=point, factor=point.factor(problem.free))
    return Solution(to_user(problem, theta), point.value, *aliased, problem, run)


def solve_firth(task: Task, may_rebase: bool = True) -> Solution:
    problem, theta = task.pose(Penalty(), None, _NO_COLUMNS, {})
    is_default = task.tol is None and task.max_iter is None
    objective = _Penalised(problem, Jeffreys.of(task, problem.free))
    if is_default and (run := objective.compiled(theta, TO_ROUNDING)):
        run = _without_penalty(problem, run)
        if _has_clear_rank(problem, run.point, run.factor):
            return task.conclude(problem, _lowest(task, objective, run, _NO_COLUMNS))
    (theta, point), aliased = _first_steps(task, problem, theta), NO_ALIASING
    if not _has_clear_rank(problem, point):
        task.check_finite()
        (basis,) = plain_bases(problem)
        if may_rebase and not basis.is_zero.all():
            return _solve_rebased(task, basis)
        aliased = aliasing_of(basis)
        problem, theta = task.pose(Penalty(), None, aliased.columns, {})
        theta = _first_steps(task, problem, theta)[0]
        objective = _Penalised(problem, Jeffreys.of(task, problem.free))
    if is_default:
        run = _lowest(task, objective, _without_penalty(problem, _converge(objective, theta)), aliased.columns)
    else:
        tolerance = TO_ROUNDING if task.tol is None else task.tol**2 / 2
        max_iter = math.inf if task.max_iter is None else task.max_iter
        run = minimize(objective, theta, tolerance, max_iter, _WhileItPays(objective.jeffreys))
        run = _without_penalty(problem, run)
    return task.conclude(problem, run, aliased)


def _without_penalty(problem: Problem, run: Run) -> Run:
    """The loss and the errors are the likelihood's own."""
    point = problem.evaluate(run.theta, EXACT)
    assert point.hessian is not None
    return run._replace(value=point.value, point=point, factor=Cholesky.of(point.hessian, problem.free))


def _converge(objective: _Penalised, theta: np.ndarray) -> Run:
    """Where the steps shrink fast, the last one lands close enough, and needs no pass to confirm it."""
    schedule = _WhileItPays(objective.jeffreys)
    run = minimize(objective, theta, _NEARLY, schedule=schedule)
    gap = run.gap * (abs(run.value) + objective.size)
    if run.converged and gap * gap / schedule.gap <= _LEFT_OVER and schedule.gap < math.inf:
        return run
    rest = minimize(objective, run.theta, TO_ROUNDING, schedule=_WhileItPays(objective.jeffreys))
    return rest.after(run)


def _lowest(task: Task, objective: _Penalised, run: Run, aliased: np.ndarray) -> Run:
    """This run, or one that goes on to a lower minimum. Both have the likelihood's own value."""
    if (restarts := Restarts.if_needed(objective.jeffreys, run.value)) is None:
        return run
    theta = to_user(objective.problem, run.theta)
    start = task.pose(Penalty(), restarts.best(theta, _NO_COLUMNS), aliased, {})[1]
    is_lower = objective.evaluate(start, None).value < objective.evaluate(run.theta, None).value - DISTINCT
    return _without_penalty(objective.problem, _converge(objective, start).after(run)) if is_lower else run


def hold_firth(task: Task, jeffreys: Jeffreys, start: np.ndarray, fixed: Mapping[int, float]) -> Solution:
    """The minimum with some places of θ held. Its `loss` includes the penalty."""
    problem, theta = task.pose(Penalty(), start, _NO_COLUMNS, fixed)
    objective = _Penalised(problem, jeffreys)
    run = objective.compiled(theta, TO_ROUNDING) or minimize(objective, theta, 1e-15, schedule=_WhileItPays(jeffreys))
    return task.conclude(problem, run)
