"""Newton's method, damped by a line search. It is the only minimiser, for every family, penalty and layout."""

import math
from itertools import count
from typing import NamedTuple

from logreg.engine.linalg import Cholesky, dot
from logreg.engine.newton.directions import Model, Step
from logreg.engine.newton.schedule import Schedule
from logreg.engine.objective import Array, Effort, Objective, Point
from logreg.progress import track

PATIENCE = 1_500.0  # steps with a new Hessian; a step without one counts as a tenth
TO_ROUNDING = 1e-18  # a tolerance that leaves only rounding error
QUICK = 0.2  # the gap shrinks by this or more at each step, once Newton's method has taken hold


class Run(NamedTuple):
    theta: Array
    value: float  # at theta
    point: Point  # the last one evaluated, a short step from theta
    factor: Cholesky | None  # of the last Hessian, if there are no kinks
    history: list[float]  # the value before each step
    gap: float  # the estimated fall that remained at `point`, relative to the value
    converged: bool

    def after(self, earlier: "Run | None") -> "Run":
        return self if earlier is None else self._replace(history=earlier.history + self.history)


def minimize(
    objective: Objective,
    start: Array | Point,
    tolerance: float = TO_ROUNDING,
    max_iter: float = math.inf,
    schedule: Schedule | None = None,
    patience: float = PATIENCE,
    rough: bool = False,
) -> Run:
    """Step until the fall that remains is below `tolerance` times the value, or is lost in rounding.

    A `rough` run takes any curvature's word for that.
    """
    schedule = schedule or Schedule()
    point = start if isinstance(start, Point) else objective.evaluate(start, schedule.effort)
    model, progress = Model(objective, schedule.memory), _Progress(objective, tolerance, schedule.end_exact)
    model.learn(point)
    for _ in track(count(), "Fitting"):
        if len(progress.history) >= max_iter or patience <= 0:
            break
        step = model.step(point)
        exact = point.exact and point.hessian is not None and not model.is_damped
        patience -= 0.1 if point.hessian is None else 1
        progress.record(point, step, exact, exact or rough or model.trusted)
        if rough and progress.gap <= progress.target:
            return progress.finish(point, model, True, step)
        if not model.is_damped and progress.is_done(step) and (exact or not schedule.end_exact):
            # A diagonal's step could spoil the point that has just passed the test.
            return progress.finish(point, model, True, step if model.diagonal is None else None)
        effort = schedule.raise_effort() if progress.needs_better_curvature(step) else None
        if effort is None:
            effort = schedule.next(progress.gap, step.decrement / 2, progress.target, progress.scale)
        found, length = _search(objective, point, step, effort, schedule.always)
        if not length and exact and progress.gap <= 1e-9 * progress.scale:
            return progress.finish(point, model, True)
        if not length and not progress.may_retry():
            return progress.finish(point, model, not model.is_damped and step.decrement <= 1e-13 * progress.scale)
        model.adapt(length, is_near=step.decrement <= 1e3 * progress.target)
        if length < 1 and not (schedule.always and length):
            effort = schedule.after_setback(length, effort)
            found = found if effort is None else objective.evaluate(found.theta, effort)
        model.learn(found, point if length else None)
        point = found
    return progress.finish(point, model, False)


def before_exact(tolerance: float, end_exact: bool) -> float:
    """A last exact step squares the error, so it may start further out, unless its Hessian is wanted too."""
    return tolerance if end_exact else min(1e5 * tolerance, max(tolerance, 1e-12))


class _Progress:
    """The stopping test. It rests on the gradient over all rows and columns, never on a small change in value."""

    def __init__(self, objective: Objective, tolerance: float, end_exact: bool) -> None:
        self.objective, self.tolerance = objective, tolerance
        self.before_exact = before_exact(tolerance, end_exact)
        self.history: list[float] = []
        self.gap = self.best = self.scale = math.inf
        self.idle = self.retries = 0

    def record(self, point: Point, step: Step, exact: bool, trusted: bool) -> None:
        self.history.append(point.value)
        self.scale, self.exact, self.trusted = abs(point.value) + self.objective.size, exact, trusted
        self.target, self.previous = (self.before_exact if exact else self.tolerance) * self.scale, self.gap
        self.gap = step.decrement / 2
        self.bound = 0.0 if trusted else self.objective.gap(point, step.slope)
        if self.bound < math.inf:
            self.gap = max(self.gap, self.bound)
        self.idle = 0 if self.gap < 0.8 * self.best else self.idle + 1
        self.best = min(self.best, self.gap)

    def is_done(self, step: Step) -> bool:
        if self.idle >= (2 if self.exact else 20) and step.decrement <= (1e-11 if self.exact else 1e-17) * self.scale:
            return True  # rounding has taken over
        if not (self.gap <= self.target and self.bound < math.inf):
            return False
        # One far-out row can hold all the curvature. The gap then seems small, but shrinks only by e at each step.
        is_quick = self.gap <= QUICK * self.previous < math.inf
        return is_quick or not self.trusted or self.objective.reach(step.direction) < 0.5

    def needs_better_curvature(self, step: Step) -> bool:
        """Whether the curvature says that the work is done, and nothing can confirm it."""
        if self.bound == math.inf:
            return step.decrement <= 1e3 * self.target
        return self.gap <= self.target and not self.exact

    def may_retry(self) -> bool:
        """Whether to go on, with other curvature, after a step along which nothing was lower."""
        self.retries += 1
        return self.retries <= 8

    def finish(self, point: Point, model: Model, converged: bool, last: Step | None = None) -> Run:
        theta, value = point.theta, point.value
        if last is not None and self.gap <= self.target:
            theta, value = last.take(theta, 1.0), value - last.decrement / 2
        return Run(
            theta,
            value,
            point,
            None if model.is_damped else model.factor,
            self.history,
            self.gap / (self.scale + 1e-300),
            converged,
        )


def _search(objective: Objective, point: Point, step: Step, effort: Effort, insist: bool) -> tuple[Point, float]:
    """The first point along the step that is low enough, and how far along it is: 0 if there is none.

    Only the whole step brings curvature, unless we `insist`.
    """
    scale, length = abs(point.value) + objective.size, 1.0
    if not 0 < step.decrement < math.inf:
        return point, 0.0
    if step.decrement > 8 * scale:
        length = 8 * scale / step.decrement
    for _ in range(60):
        trial = objective.evaluate(step.take(point.theta, length), effort if insist or length == 1 else None)
        promised, rise = length * step.decrement, trial.value - point.value
        if _is_finite(trial) and (rise <= -1e-4 * promised or _is_level(point, trial, promised, scale)):
            return trial, length
        # The lowest point of the parabola through what is known, kept within bounds.
        length *= min(max(promised / (2 * (rise + promised)), 0.1), 0.5) if -promised < rise < math.inf else 0.2
        if length * step.decrement < 1e-22 * scale:
            break
    return point, 0.0


def _is_finite(point: Point) -> bool:
    return math.isfinite(point.value + dot(point.gradient, point.theta))


def _is_level(point: Point, trial: Point, promised: float, scale: float) -> bool:
    """Near the minimum the value is lost in rounding, but the gradient still shows that a step did not overshoot."""
    if promised > 1e-9 * scale or trial.value - point.value > 1e-10 * scale:
        return False
    return dot(trial.gradient - point.gradient, trial.theta - point.theta) <= 1.9 * promised
