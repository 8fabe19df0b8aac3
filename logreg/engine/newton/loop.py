"""Newton's method, damped by a line search. It serves every family, penalty and layout."""

import math
from itertools import count
from typing import NamedTuple

from logreg.engine.linalg import Cholesky
from logreg.engine.newton.directions import Model, Step
from logreg.engine.newton.line_search import WALL, corrected_on_sample, first_length, search, tried_on_sample
from logreg.engine.newton.schedule import Schedule
from logreg.engine.newton.stopping import StoppingRule
from logreg.engine.objective import Array, Effort, Objective, Point
from logreg.progress import track

PATIENCE = 1_500.0  # steps with a new Hessian; a step without one counts as a tenth
TO_ROUNDING = 1e-18  # a tolerance that leaves only rounding error
_LEAVING = 3  # steps that only carry a row further out
_DAMPED = 3  # steps that a damped Hessian serves for
_ILL = 8  # exact Hessians in a row that are ill conditioned
# Products in float32 end a step before the last, or at a gap that their rounding could hide, or without progress.
_LAST_STEP, _SINGLE_GAP, _IDLE = 6.0, 1e-10, 20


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
    source: Point | None = None  # whose Hessian `factor` is of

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
    rule = StoppingRule(objective, tolerance, schedule.end_exact)
    newton = _Newton(objective, point, rule, schedule, may_repair, checks_rows and not rough)
    for _ in track(count(), "Fitting"):
        if len(rule.history) >= max_iter or patience <= 0:
            break
        patience -= 0.1 if newton.point.hessian is None and newton.point.by_column is None else 1
        step = newton.propose(rough)
        if rough and rule.gap <= rule.target:
            return newton.finish(True, takes_step=True)
        if (run := newton.test(step) or newton.advance(step)) is not None:
            return run
    return newton.finish(False)


class _Newton:
    """The state between steps. A method that ends the run returns it."""

    def __init__(
        self,
        objective: Objective,
        point: Point,
        rule: StoppingRule,
        schedule: Schedule,
        may_repair: bool,
        checks_rows: bool,
    ) -> None:
        self.objective, self.point, self.rule, self.schedule = objective, point, rule, schedule
        self.may_repair, self.checks_rows = may_repair, checks_rows
        self.model = Model(objective, schedule.memory)
        self.model.learn(point)
        self.step: Step | None = None
        self.effort: Effort = None  # the curvature that the test asks for at the next point
        self.doubts = 0  # exact Hessians in a row that were too ill conditioned to vouch for their step

    def propose(self, rough: bool) -> Step:
        point, rule = self.point, self.rule
        step = self.step = self.model.step(point)
        rule.record(point, step, self.model, rough or (point.by_column is not None and not self.checks_rows))
        self.doubts = self.doubts + 1 if rule.exact and not rule.is_vouched_for else 0
        return step

    def test(self, step: Step) -> Run | None:
        """Apply the stopping rule. If the curvature is why it fails, ask for better."""
        point, model, rule, schedule = self.point, self.model, self.rule, self.schedule
        is_close, self.effort = not (model.is_damped or point.is_single) and rule.is_close(step), None
        if self.may_repair and (
            self.doubts >= (1 if is_close else _ILL)
            or schedule.is_spent
            or (rule.leaving >= _LEAVING and self.objective.has_far_values)
        ):
            return self.give_up()
        if is_close and not self.checks_rows:
            return self.finish(True, takes_step=rule.is_conditioned)
        if is_close and rule.is_stale(point.theta, model):
            self.effort = schedule.refresh()
        elif is_close and rule.leaves_rows(point, step, model):
            # A diagonal's step could spoil the point that has just passed the test.
            return self.finish(True, takes_step=rule.is_conditioned and rule.gap <= rule.target)
        elif (is_close and rule.is_stuck and point.by_column is None) or rule.needs_better_curvature(step):
            self.effort = schedule.raise_effort()
        return None

    def advance(self, step: Step) -> Run | None:
        """Search along the step, and take in the point that is found."""
        point, model, rule, schedule = self.point, self.model, self.rule, self.schedule
        effort = self._next_effort(step)
        self.objective.is_single &= rule.gap > max(_LAST_STEP * rule.target, _SINGLE_GAP * rule.scale)
        step = (long := tried_on_sample(self.objective, point, step)) or step
        step = corrected_on_sample(self.objective, point, step, model) or step
        is_put_off = schedule.is_dear(effort)
        found, length = search(self.objective, point, step, None if is_put_off else effort, schedule.always)
        if point.is_single and (not length or rule.idle > _IDLE):
            self._start_over_in_double(found, schedule.refresh())
            return None
        if not length and rule.exact and rule.gap <= 1e-9 * rule.scale and rule.leaves_rows(point, step, model):
            return self.finish(True)
        is_wall = length < WALL * first_length(step, rule.scale) and step.decrement > 1e-9 * rule.scale
        if self.may_repair and is_wall and self.objective.has_far_values:
            return self.give_up()
        if rule.is_stalled or not (length or rule.may_retry()):
            return self.give_up()._replace(converged=rule.is_flat(point, step, model))
        model.adapt(length, is_near=step.decrement <= 1e3 * rule.target)
        if length < 1 and not (schedule.always and length):
            effort = schedule.after_setback(length, effort, is_wall)
            found = found if effort is None else self.objective.evaluate(found.theta, effort)
        elif is_put_off:
            found = self.objective.evaluate(found.theta, effort)
        model.learn(found, point if length and long is None else None)  # a long step says little of the curvature here
        self.point = found
        return None

    def _start_over_in_double(self, point: Point, effort: Effort) -> None:
        self.objective.is_single = False
        self.point = self.objective.evaluate(point.theta, effort)
        self.model.learn(self.point)

    def _next_effort(self, step: Step) -> Effort:
        rule, effort = self.rule, self.effort
        if effort is None:
            effort = self.schedule.next(rule.gap, step.decrement / 2, rule.target, rule.scale)
        if effort is None and self.model.is_damped and (self.model.learnt >= _DAMPED or not self.model.damping):
            return self.schedule.refresh()
        is_nearly_done = self.checks_rows and rule.gap <= 1e4 * rule.target
        if effort is None and is_nearly_done and rule.is_stale(self.point.theta, self.model):
            return self.schedule.refresh()  # the stopping rule would ask for it, a pass later
        return effort

    def give_up(self) -> Run:
        return self.finish(False)._replace(needs_repair=True)

    def finish(self, converged: bool, takes_step: bool = False) -> Run:
        point, step, model, rule = self.point, self.step, self.model, self.rule
        theta, value = point.theta, point.value
        if step is not None and takes_step:
            theta, value = step.take(theta, 1.0), value - step.decrement / 2
        factor, gap = None if model.is_damped else model.factor, rule.gap / (rule.scale + 1e-300)
        direction = None if step is None else step.direction
        run = Run(theta, value, point, factor, rule.history, gap, converged, direction, model.pivot, self.doubts > 0)
        return run._replace(source=model.source)
