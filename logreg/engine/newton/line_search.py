"""How far to go along a step."""

import math

from logreg.engine.linalg import dot
from logreg.engine.newton.directions import Step
from logreg.engine.objective import Effort, Objective, Point

WALL = 1e-7  # a step that must be cut to less has met a row that the Hessian did not see
_UNSEEN = 1e-18  # a decrease, relative to the value, whose very sign may be rounding


def first_length(step: Step, scale: float) -> float:
    """The whole step, unless it promises several times more than there is to gain."""
    return 8 * scale / step.decrement if step.decrement > 8 * scale else 1.0


def search(objective: Objective, point: Point, step: Step, effort: Effort, insist: bool) -> tuple[Point, float]:
    """The first point along the step that is low enough, and how far along it is: 0 if there is none.

    Only the whole step brings curvature, unless we `insist`.
    """
    scale = abs(point.value) + objective.size
    if abs(step.decrement) < _UNSEEN * scale:  # the value cannot judge this step, but a far-out row may need it
        trial = objective.evaluate(step.take(point.theta, 1.0), effort)
        return (trial, 1.0) if _is_finite(trial) and trial.value <= point.value + 1e-13 * scale else (point, 0.0)
    if not 0 < step.decrement < math.inf:
        return point, 0.0
    length = longest = first_length(step, scale)
    for _ in range(60):
        trial = objective.evaluate(step.take(point.theta, length), effort if insist or length == 1 else None)
        promised, rise = length * step.decrement, trial.value - point.value
        if _is_finite(trial) and (rise <= -1e-4 * promised or _is_level(point, trial, promised, scale)):
            return trial, length
        # The lowest point of the parabola through what is known, kept within bounds.
        length *= min(max(promised / (2 * (rise + promised)), 0.1), 0.5) if -promised < rise < math.inf else 0.2
        if length * step.decrement < 1e-22 * scale or length < WALL * longest:
            break
    if length >= WALL * longest:
        return point, 0.0
    found, length = _to_wall(objective, point, step, 10 * length, scale)
    return objective.evaluate(found.theta, effort) if insist and length else found, length


def _to_wall(objective: Objective, point: Point, step: Step, high: float, scale: float) -> tuple[Point, float]:
    """Bisect for where the step meets a row that is so far out that the Hessian did not see it.

    The value may not fall at all before that. But there the row has curvature, so the next step goes along the wall.
    """
    low, found = max(high * 1e-160, 1e-300), (point, 0.0)
    while low < (length := math.sqrt(low) * math.sqrt(high) if high > 2 * low else (low + high) / 2) < high:
        trial = objective.evaluate(step.take(point.theta, length), None)
        if not (_is_finite(trial) and trial.value <= point.value + 1e-13 * scale):
            high = length
            continue
        low, found = length, (trial, length)
        if dot(trial.gradient - point.gradient, step.direction) > step.decrement / 2:
            break
    return (point, 0.0) if (found[0].theta == point.theta).all() else found


def _is_finite(point: Point) -> bool:
    return math.isfinite(point.value + dot(point.gradient, point.theta))


def _is_level(point: Point, trial: Point, promised: float, scale: float) -> bool:
    """Near the minimum the value is lost in rounding, but the gradient still shows that a step did not overshoot."""
    if promised > 1e-9 * scale or trial.value - point.value > 1e-10 * scale:
        return False
    return dot(trial.gradient - point.gradient, trial.theta - point.theta) <= 1.9 * promised
