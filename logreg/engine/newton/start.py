"""Where a fit begins: the model without slopes, then a rough fit to a sample of the rows."""

import math
from collections.abc import Iterator

import numpy as np

from logreg.engine.newton.loop import minimize
from logreg.engine.newton.schedule import CostSchedule, Schedule
from logreg.engine.objective import Array, Point
from logreg.engine.problem import Problem
from logreg.rows.drawn import ROWS_PER_COLUMN

_WIDEST_STEP = 16
_SHORTEST_PASS = 60e3  # nanoseconds; below this a sample saves nothing


def first_point(problem: Problem, theta: Array, schedule: Schedule, cold: bool) -> Point:
    """The first evaluation over all rows: at theta, or from a cold start nearer to the minimum."""
    if not schedule.always or problem.at_hand():
        shares = problem.survey.totals / problem.weight
        problem.curvature = problem.curvature or problem.weight * (1 - float(shares @ shares) or 1.0) / 2
        if cold and (found := _from_samples(problem, theta, schedule)) is not None:
            return found
    return problem.evaluate(theta, schedule.effort)


def _samples(problem: Problem) -> Iterator[Problem]:
    """Those that are worth fitting, the thinnest first."""
    if at_hand := problem.at_hand(is_start=True):
        yield at_hand
        return
    rows, totals = problem.rows, problem.survey.totals
    rarest = rows.n_rows * totals.min() / problem.weight
    widest = min(rarest / (ROWS_PER_COLUMN * (rows.n_columns + 1)), problem.survey.costs.sweep / _SHORTEST_PASS)
    if widest >= 4 * _WIDEST_STEP and not rows.latency:
        yield problem.sample(int(min(widest, 128)), is_start=True)
    if widest >= 3:
        yield problem.sample(int(min(widest, _WIDEST_STEP)), is_start=True)


def _from_samples(problem: Problem, theta: Array, schedule: Schedule) -> Point | None:
    ceiling = None
    for sample in _samples(problem):
        plan = CostSchedule(sample)
        point = sample.evaluate(theta, plan.effort)
        if not is_sound(point):
            return None
        ceiling = ceiling or point.value + 0.1 * abs(point.value)
        # The sample's own minimum is this far from the whole's, so there is no gain in going much closer.
        noise = (
            len(theta) * sample.step * problem.weight / problem.rows.n_rows / (abs(point.value) + problem.size + 1e-300)
        )
        theta = minimize(sample, point, 0.1 * noise, 12, plan, rough=True).theta
        problem.curvature = sample.curvature
    if ceiling is None:
        return None
    point = problem.evaluate(theta, schedule.effort)
    return point if is_sound(point) and point.value < ceiling else None


def is_sound(point: Point) -> bool:
    """Whether the value and its derivatives are finite."""
    curvature = point.gradient if point.hessian is None else point.hessian.diagonal()
    return math.isfinite(point.value) and bool(np.isfinite(point.gradient).all() and np.isfinite(curvature).all())
