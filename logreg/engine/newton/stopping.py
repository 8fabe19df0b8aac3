"""When a fit may stop. Both Newton loops take their tests from here.

The predicted decrease must be below the tolerance, and that is not enough: it is also tiny where a coefficient is
saturated, or where one far-out row holds all of a column's curvature. So the step must also leave every row where it
is, and the Hessian behind it must be recent and well conditioned.
"""

import math

import numpy as np
from numba.extending import register_jitable

from logreg.compile.jit import jit
from logreg.compile.simd import compact
from logreg.engine.newton.directions import Model, Step
from logreg.engine.objective import Array, Objective, Point

SAFE_PIVOT = 1e-9  # below this, rounding in the Hessian could hide a direction
STALE = 2.0  # a change in a row's predictor after which its curvature is no longer known
ALIGNED = 25.0  # the columns' moves may add up to this many times the limit on one
_FEW_ROWS = 5
_NOISE = 1e8  # a longer move comes from a far-out row, and not from rounding
_STALLED = 400  # steps without progress; a far-out row leaves by one unit at each, and one of 1e150 needs 345


def before_exact(tolerance: float, end_exact: bool) -> float:
    """A last exact step squares the error, so it may start further out, unless its Hessian is wanted too."""
    return tolerance if end_exact else min(1e5 * tolerance, max(tolerance, 1e-12))


def row_limit(tolerance: float, steepness: float) -> float:
    """How far the last step may move a row's predictor: 0.004 for a large logit, and so its probability by 0.001."""
    return max(0.42 * tolerance**0.25 / steepness, 1e-4 / math.sqrt(steepness))


@register_jitable
def is_near(decrement: float, tolerance: float, scale: float) -> bool:
    return decrement / 2 <= tolerance * scale


@jit()
def move_bound(step: Array, extents: Array, channels: int, aligned: float) -> float:
    """The most that one column's part of a step moves any row, or a share of all the parts together if that is more."""
    compact()
    most = total = 0.0
    for c in range(channels):
        most = max(most, abs(step[c]))
    for at in range(channels, len(step), max(len(extents), 1)):
        line = 0.0
        for j in range(len(extents)):
            move = abs(step[at + j]) * extents[j] if step[at + j] else 0.0
            most, line = max(most, move), line + move
        total = max(total, line)
    return max(most, total / aligned)


class StoppingRule:
    """It rests on the gradient over all rows and columns, never on a small change in value."""

    def __init__(self, objective: Objective, tolerance: float, end_exact: bool) -> None:
        self.objective, self.tolerance, self.end_exact = objective, tolerance, end_exact
        self.limit = row_limit(tolerance, objective.steepness)
        self.history: list[float] = []
        self.gap = self.best = self.scale = self.move = math.inf
        self.idle = self.retries = 0
        self.leaving = 0  # tests on the rows that found one moving by about a unit or more
        self.tightening = 1.0  # of the tolerance, once the rows have shown that it is not enough
        self.is_stuck = False  # whether the rows' move failed to shrink
        self.exact = self.is_conditioned = False  # of the last Hessian
        self.aim = self.target = 0.0  # the tolerance in force, relative and absolute
        self.bound = math.inf  # on the decrease that remains, from the optimality conditions
        self.far: Array | None = None  # marks the coefficients of columns that hold far-out values

    def record(self, point: Point, step: Step, model: Model, rough: bool) -> None:
        self.history.append(point.value)
        self.exact = point.exact and point.hessian is not None and not model.is_damped
        self.scale = abs(point.value) + self.objective.size
        tolerance = before_exact(self.tolerance, self.end_exact) if self.exact else self.tolerance
        self.aim, self.gap = tolerance * self.tightening, step.decrement / 2
        self.target = self.aim * self.scale
        self.is_conditioned = model.pivot >= SAFE_PIVOT and model.diagonal is None
        self.bound = 0.0
        if not (rough or (self.is_conditioned and (self.exact or model.trusted))):
            self.bound = self.objective.gap(point, step.slope, model.diagonal)
        self.far = None
        if point.diagonal is not None and self.gap <= self.target and 1e8 * self.target < self.bound < math.inf:
            # Beside a fill value any penalty is lost in rounding, so that column is left to the test on the rows.
            self.far = self.objective.far_places()
            if self.far is not None:
                self.bound = self.objective.gap(point, step.slope * ~self.far, model.diagonal)
        if self.bound < math.inf and not self.exact:
            self.gap = max(self.gap, self.bound)
        self.idle = 0 if self.gap < 0.8 * self.best else self.idle + 1
        self.best = min(self.best, self.gap)

    @property
    def is_vouched_for(self) -> bool:
        """Whether the predicted decrease can be believed, or the optimality conditions stand in for it."""
        return self.bound <= self.target

    @property
    def is_stalled(self) -> bool:
        return self.idle > _STALLED

    def is_close(self, step: Step) -> bool:
        """The test on the objective."""
        if self.end_exact and not self.exact:
            return False
        if self.idle >= (2 if self.exact else 20) and step.decrement <= (1e-11 if self.exact else 1e-17) * self.scale:
            return self.exact or not self.objective.has_hessian  # rounding has taken over
        return is_near(2 * self.gap, self.aim, self.scale) and (self.exact or self.bound < math.inf)

    def is_stale(self, theta: Array, model: Model) -> bool:
        """Whether some rows may have lost most of the curvature that the model's Hessian gives them."""
        if model.taken_at is None or model.taken_at is theta:
            return False
        return self._bound(theta - model.taken_at, math.inf) * self.objective.steepness > STALE

    def _bound(self, step: Array, aligned: float = ALIGNED) -> float:
        extents = self.objective.extents()
        return move_bound(step, extents, self.objective.channels, aligned) if extents is not None else 0.0

    def _fineness(self, model: Model) -> float:
        """Below 1 if a sampled Hessian rests on a few rows in some direction, and so may overstate it.

        A drawn row brings 1/rate of curvature, however little the rows of its kind hold together.
        """
        rate, extents = math.inf if model.source is None else model.source.rate, self.objective.extents()
        if 2 * rate >= 1 or extents is None or (curvatures := model.curvatures) is None:
            return 1.0
        columns = curvatures[self.objective.channels :].reshape(-1, len(extents) or 1).sum(axis=0)
        return 1.0 if (columns * rate >= _FEW_ROWS * extents**2).all() else 2 * rate

    def leaves_rows(self, point: Point, step: Step, model: Model) -> bool:
        """The test on the rows. Only a step that fails the cheap bound costs a pass."""
        change = step.direction if step.low is None else step.take(point.theta, 1.0) - point.theta
        limit = self.limit * self._fineness(model)
        if self._bound(change) <= limit:
            return True
        curvatures, objective = model.curvatures, self.objective
        if objective.kinks is not None and objective.gap(point, step.slope, model.diagonal) <= self.target:
            curvatures = None  # an L1 penalty's conditions hold, whichever rows hold the curvature
        if self.far is not None and point.diagonal is not None:
            curvatures = np.where(self.far, point.diagonal.entries, np.inf)
        move = self.objective.move(point.theta, change, limit, curvatures)
        self.is_stuck, self.move = not move < self.move / 2, move
        self.leaving = self.leaving + 1 if move > 0.5 / self.objective.steepness else 0
        if move > limit:  # the decrease goes with the square of the move
            share = self.gap / (self.target + 1e-300) * max((limit / move) ** 2 / 4, 1e-4)
            self.tightening *= 1.0 if self.exact else min(share, 1.0)
            if point.by_column is not None:  # coordinate descent crawls both with no tightening and with much
                self.tightening = max(self.tightening, 1e-2)
        return move <= limit

    def is_flat(self, point: Point, step: Step, model: Model) -> bool:
        """The test where no step lowers the value. Along a direction that is flat to rounding, the move is noise."""
        if model.is_damped or not abs(step.decrement) <= 1e-13 * self.scale:
            return False
        if self.leaves_rows(point, step, model):
            return True
        if not (self.exact and self.move < _NOISE):
            return False
        # By the time that a run stalls, a row that held a column's curvature has let it go.
        return not self.is_conditioned or (
            self.is_stalled and self.objective.move(point.theta, step.direction, self.limit, None) <= self.limit
        )

    def needs_better_curvature(self, step: Step) -> bool:
        """Whether the curvature says that the work is done, and nothing can confirm it."""
        if self.bound == math.inf or self.idle >= 20:
            return step.decrement <= max(1e3 * self.target, 1e-17 * self.scale)
        return self.gap <= self.target and self.end_exact

    def may_retry(self) -> bool:
        """Whether to go on, with other curvature, after a step along which nothing was lower."""
        self.retries += 1
        return self.retries <= 8
