"""Newton's method, damped by a line search. It is the only minimiser, for every family, penalty and layout."""

import math
from itertools import count
from typing import NamedTuple

from logreg.engine.linalg import Cholesky
from logreg.engine.newton.directions import Model
from logreg.engine.newton.line_search import WALL, search
from logreg.engine.newton.schedule import Schedule
from logreg.engine.newton.stopping import StoppingRule
from logreg.engine.objective import Array, Objective, Point
from logreg.progress import track

PATIENCE = 1_500.0  # steps with a new Hessian; a step without one counts as a tenth
TO_ROUNDING = 1e-18  # a tolerance that leaves only rounding error
_LEAVING = 3  # steps that only carry a row further out
_ILL = 8  # exact Hessians in a row that are ill conditioned


class Run(NamedTuple):
    theta: Array
    value: float  # at theta
    point: Point  # the last one evaluated, a short step from theta
    factor: Cholesky | None  # of the last Hessian, if there are no kinks
    history: list[float]  # the value before each step
    gap: float  # the predicted decrease at `point`, relative to the value
    converged: bool
    step: Array | None = None  # the last Newton step
    pivot: float = 1.0  # how well conditioned the last Hessian was
    needs_repair: bool = False  # whether rounding in the Hessian leaves the answer in doubt
    reach: float = math.inf  # a bound on how far the last step moved any row, if one is at hand
    is_repaired: bool = False  # whether `point` is of other rows or columns than the problem's own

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
    may_repair: bool = False,
    checks_rows: bool = True,
) -> Run:
    """Step until the stopping rule is met.

    A `rough` run is only a start for another, and takes any curvature's word. One that `may_repair` gives up early
    on an ill-conditioned Hessian or a far-out row. Without `checks_rows`, only the objective is tested.
    """
    schedule = schedule or Schedule()
    point = start if isinstance(start, Point) else objective.evaluate(start, schedule.effort)
    model, rule = Model(objective, schedule.memory), StoppingRule(objective, tolerance, schedule.end_exact)
    model.learn(point)
    step, doubts = None, 0

    def finish(converged: bool, takes_step: bool = False) -> Run:
        theta, value = point.theta, point.value
        if step is not None and takes_step:
            theta, value = step.take(theta, 1.0), value - step.decrement / 2
        factor, gap = None if model.is_damped else model.factor, rule.gap / (rule.scale + 1e-300)
        direction = None if step is None else step.direction
        return Run(theta, value, point, factor, rule.history, gap, converged, direction, model.pivot, doubts > 0)

    for _ in track(count(), "Fitting"):
        if len(rule.history) >= max_iter or patience <= 0:
            break
        step = model.step(point)
        patience -= 0.1 if point.hessian is None and point.by_column is None else 1
        rule.record(point, step, model, rough or (point.by_column is not None and not checks_rows))
        if rough and rule.gap <= rule.target:
            return finish(True, takes_step=True)
        doubts = doubts + 1 if rule.exact and not rule.is_vouched_for else 0
        is_close, effort = not model.is_damped and rule.is_close(step), None
        if may_repair and (doubts >= (1 if is_close else _ILL) or rule.leaving >= _LEAVING):
            doubts += 1
            break
        if is_close and not checks_rows:
            return finish(True, takes_step=rule.is_conditioned)
        if is_close and rule.is_stale(point.theta, model):
            effort = schedule.refresh()
        elif is_close and rule.leaves_rows(point, step, model):
            # A diagonal's step could spoil the point that has just passed the test.
            return finish(True, takes_step=rule.is_conditioned and rule.gap <= rule.target)
        elif (is_close and rule.is_stuck and point.by_column is None) or rule.needs_better_curvature(step):
            effort = schedule.raise_effort()
        if effort is None:
            effort = schedule.next(rule.gap, step.decrement / 2, rule.target, rule.scale)
        if (
            effort is None
            and checks_rows
            and not rough
            and rule.gap <= 1e4 * rule.target
            and rule.is_stale(point.theta, model)
        ):
            effort = schedule.refresh()
        found, length = search(objective, point, step, effort, schedule.always)
        if not length and rule.exact and rule.gap <= 1e-9 * rule.scale and rule.leaves_rows(point, step, model):
            return finish(True)
        if may_repair and length < WALL and step.decrement > 1e-9 * rule.scale:
            doubts += 1
            break
        if rule.is_stalled or not (length or rule.may_retry()):
            doubts += 1
            return finish(rule.is_flat(point, step, model))
        model.adapt(length, is_near=step.decrement <= 1e3 * rule.target)
        if length < 1 and not (schedule.always and length):
            effort = schedule.after_setback(length, effort)
            found = found if effort is None else objective.evaluate(found.theta, effort)
        model.learn(found, point if length else None)
        point = found
    return finish(False)
