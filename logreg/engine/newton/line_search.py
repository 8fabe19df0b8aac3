"""How far to go along a step."""

import math

from logreg.engine.linalg import dot
from logreg.engine.newton.directions import Model, Step
from logreg.engine.objective import Effort, Objective, Point

WALL = 1e-7  # a step that must be cut to less has met a row that the Hessian did not see
_LONG = 0.1  # a decrement, relative to the value, beyond which the quadratic model is a poor guide
_SHORT = 1e-12  # and below which it is as good as exact
_UNSEEN = 1e-18  # a decrease, relative to the value, whose very sign may be rounding


def first_length(step: Step, scale: float) -> float:
    """The whole step, unless it promises several times more than there is to gain."""
    return 8 * scale / step.decrement if step.decrement > 8 * scale else 1.0


def tried_on_sample(objective: Objective, point: Point, step: Step) -> Step | None:
    """A long step, stretched or cut to where a sample of the rows bends enough to level it. None if none is tried."""
    is_long = step.low is None and step.decrement > _LONG * (abs(point.value) + objective.size)
    if not is_long or (sample := objective.sample_of_rows()) is None:
        return None
    start, length = sample.evaluate(point.theta, None).gradient, 1.0
    for power in (1.0, 0.7, 0.5):  # the bend grows about as the length does, or as its square
        bend = dot(sample.evaluate(step.take(point.theta, length), None).gradient - start, step.direction)
        if not bend > 0:
            break
        length *= min(max((step.decrement / bend) ** power, 0.5), 2.0)
    return step._replace(direction=length * step.direction, decrement=length * step.decrement)


def corrected_on_sample(objective: Objective, point: Point, step: Step, model: Model) -> Step | None:
    """A short Newton step that allows for the change in curvature along it, as in Chebyshev's method."""
    scale = abs(point.value) + objective.size
    is_newton = point.exact and point.hessian is not None and model.trusted
    if not (is_newton and _SHORT * scale < step.decrement < _LONG * scale):
        return None
    if model.factor is None or (remainder := objective.remainder(point.theta, step.direction)) is None:
        return None
    correction = model.factor.solve(remainder)
    if not dot(correction, remainder) < 0.1 * step.decrement:
        return None
    direction = step.direction - correction
    return step._replace(direction=direction, decrement=-dot(direction, point.gradient))


def search(objective: Objective, point: Point, step: Step, effort: Effort, insist: bool) -> tuple[Point, float]:
    """The first point along the step that is low enough, and how far along it is: 0 if there is none.

    Only the whole step brings curvature, unless we `insist`.
    """
    scale = abs(point.value) + objective.size
    if abs(step.decrement) < _UNSEEN * scale:  # the value cannot judge this step, but a far-out row may need it
        # With kinks the minimum may be flat in some direction, along which rounding makes a step too long.
        for length in (1.0, 0.1, 0.01) if step.low is not None else (1.0,):
            trial = objective.evaluate(step.take(point.theta, length), effort)
            if _is_finite(trial) and trial.value <= point.value + 1e-13 * scale:
                return trial, length
        return point, 0.0
    if not 0 < step.decrement < math.inf:
        return point, 0.0
    length = longest = first_length(step, scale)
    wall = 0.0  # the last length, if the value rose steeply there
    for _ in range(60):
        trial = objective.evaluate(step.take(point.theta, length), effort if insist or length == 1 else None)
        promised, rise = length * step.decrement, trial.value - point.value
        if _is_finite(trial) and (rise <= -1e-4 * promised or _is_level(point, trial, promised, scale)):
            if not wall or rise > -0.8 * promised:
                return trial, length
            return _to_wall(objective, point, step, (trial, length), wall, effort if insist else None)
        # The lowest point of the parabola through what is known, kept within bounds.
        share = promised / (2 * (rise + promised)) if -promised < rise < math.inf else 0.2
        wall, length = length if share < 0.25 else 0.0, length * min(max(share, 0.1), 0.5)
        if length < WALL * longest:
            return _to_wall(objective, point, step, (point, 0.0), 10 * length, effort if insist else None)
        if length * step.decrement < 1e-22 * scale:
            break
    return point, 0.0


def _to_wall(
    objective: Objective, point: Point, step: Step, found: tuple[Point, float], high: float, effort: Effort
) -> tuple[Point, float]:
    """Bisect, from what was `found`, for where the step meets a row that is so far out that the Hessian missed it.

    The value may not fall at all before that. But there the row has curvature, so the next step goes along the wall.
    """
    low, rounding = found[1] or max(high * 1e-160, 1e-300), 1e-13 * (abs(point.value) + objective.size)
    finest = 1 + 1e-3 * bool(found[1])
    while low * finest < (length := math.sqrt(low) * math.sqrt(high) if high > 2 * low else (low + high) / 2) < high:
        trial = objective.evaluate(step.take(point.theta, length), None)
        if not (_is_finite(trial) and trial.value <= found[0].value + rounding):
            high = length
            continue
        low, found = length, (trial, length)
        if dot(trial.gradient - point.gradient, step.direction) > 0.98 * step.decrement:
            break
    if (found[0].theta == point.theta).all():
        return point, 0.0
    return found if effort is None else (objective.evaluate(found[0].theta, effort), found[1])


def _is_finite(point: Point) -> bool:
    return math.isfinite(point.value + dot(point.gradient, point.theta))


def _is_level(point: Point, trial: Point, promised: float, scale: float) -> bool:
    """Near the minimum the value is lost in rounding, but the gradient still shows that a step did not overshoot."""
    rounding = (1e-7 if point.is_single else 1e-10) * scale
    if promised > 10 * rounding or trial.value - point.value > rounding:
        return False
    return dot(trial.gradient - point.gradient, trial.theta - point.theta) <= 1.9 * promised
