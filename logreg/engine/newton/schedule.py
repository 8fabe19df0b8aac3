"""When curvature is worth its cost.

A Hessian costs many passes where there are many columns, and saves passes only where the columns are correlated.
So the solver starts with the cheapest curvature that is of use, watches its own progress, and buys a better
one when the passes still to go would cost more than that.
"""

import math

from logreg.engine.objective import BY_COLUMN, DIAGONAL, EXACT, LARGEST_HESSIAN, Effort
from logreg.engine.problem import Problem
from logreg.rows.block import Block
from logreg.rows.sweeps import LEAST_CHANCE

_CALL = 40e3  # nanoseconds of Python in an iteration
_CORRECTED = 2e-3  # a corrected Newton step leaves about this times the square of the relative gap
_LOOSE = 1e-11  # a tolerance from which the previous point's Hessian can confirm the last step
_STALE = 0.25
_SAVED_IN_SINGLE = 0.6
_COLUMN_STEP = 25  # passes that a step of coordinate descent costs
_COLUMN_STEPS = 12  # such steps that converge, or show that they will not
_MOST_CURVATURES = 5e7  # numbers that coordinate descent may hold for the rows
_SPARED = 8  # steps in which a kept Hessian must halve the gap
_SPARING = 1e-20, 1e-3  # the relative decreases between which it is kept
_DEAR = 20  # passes that a Hessian must cost for a step to be tried without it first
_ROWS_PER_COLUMN = 12  # the fewest that give a useful Hessian


class Schedule:
    """The exact Hessian at every step."""

    always = True
    end_exact = True  # whether a run must end on the exact Hessian
    memory = 10
    effort = EXACT
    is_spent = False  # whether coordinate descent has stopped making progress

    def next(self, gap: float, decrease: float, target: float, scale: float) -> Effort:
        """The curvature to ask for at the next point, given this one's gap and the decrease that its step promises."""
        return EXACT

    def is_dear(self, effort: Effort) -> bool:
        """Whether this curvature costs too much to be taken at a point that the line search may yet reject."""
        return False

    def raise_effort(self) -> Effort:
        """A better curvature than the last, which let the solver down; None if there is none to be had."""
        return EXACT

    def refresh(self) -> Effort:
        """Curvature as good as the last, which has gone stale."""
        return EXACT

    def after_setback(self, length: float, planned: Effort, is_wall: bool) -> Effort:
        """The curvature to take where the line search ended, having cut the step to this length.

        At a wall it met a row that the Hessian had not seen.
        """
        return EXACT


class SparingSchedule(Schedule):
    """The exact Hessian, kept for some steps while L-BFGS makes progress with it, and taken again to end on."""

    always = False

    def __init__(self) -> None:
        self.gaps: list[float] = []  # since the last Hessian

    def next(self, gap: float, decrease: float, target: float, scale: float) -> Effort:
        self.gaps.append(gap)
        is_slow = len(self.gaps) > _SPARED and gap > self.gaps[-_SPARED - 1] / 2
        if _SPARING[0] * scale < decrease < _SPARING[1] * scale and not is_slow:
            return None
        self.gaps = []
        return EXACT

    def raise_effort(self) -> Effort:
        return None  # a saturated row needs steps long after the gap is small, so `next` alone decides

    refresh = raise_effort

    def after_setback(self, length: float, planned: Effort, is_wall: bool) -> Effort:
        return planned if length and not is_wall else EXACT  # L-BFGS learns from a step that was cut, too


class CostSchedule(Schedule):
    """The cheapest curvature that makes good progress."""

    def __init__(self, problem: Problem, end_exact: bool = False) -> None:
        family, size, costs = problem.family, len(problem.pinned), problem.survey.costs
        self.end_exact, self.size = end_exact, size
        self.rows, self.columns = problem.rows.n_rows / problem.step, problem.rows.n_columns + 1
        sweep = (costs.sweep - _SAVED_IN_SINGLE * costs.in_products * problem.is_single) / problem.step
        shared = family.channels - family.predictors
        self.memory = int(min(max(sweep / (8 * size), 4), 20))
        self.sweep = sweep + problem.rows.latency + _CALL + size * (8 + 2 * self.memory)
        self.gram = costs.gram / problem.step * family.predictors * (family.predictors + 1) / 2
        self.factor = (size**3 / 100 + 8 * size**2) * (1 if problem.kinks is None else 3) + shared * sweep
        # A sampled Hessian would not match the exact lines of the shared parameters.
        self.least = EXACT if shared else max(_ROWS_PER_COLUMN * self.columns / max(self.rows, 1), LEAST_CHANCE)
        self.most = max(120 * _ROWS_PER_COLUMN * self.columns / max(self.rows, 1), 2 * self.least)
        # From the fit to a sample at hand, exact steps finish in two or three passes, and each pass is a round trip.
        is_near = problem.at_hand() is not None
        self.always = self._cost(EXACT) <= max(self.sweep * (3 if is_near else 1), 10 * _CALL)
        is_plain = is_near and not end_exact and problem.kinks is None and problem.steepness == 1
        # The last pass may need no Hessian, and nor does one more if that narrowly fails the test.
        self.spares = 2 if is_plain and self.gram > problem.rows.latency / 4 else 0
        share = (1.0 if is_near else 0.3) * self.sweep
        self.effort = EXACT if self.always else self._round(min(max(self.least, share / self.gram), self.most))
        if self._cost(self.effort) > 6 * self.sweep and not self.always:
            self.effort = DIAGONAL
        self.may_go_by_column = (
            problem.penalty.alpha * problem.penalty.l1_ratio > 0
            and problem.step == 1
            and problem.rows.is_local
            and problem.rows.n_rows * family.predictors**2 <= _MOST_CURVATURES
            and 4 * self._cost(BY_COLUMN) < self._cost(EXACT)
            and problem.rows.reduce(Block.is_sparse)
        )
        if self.may_go_by_column and problem.goes_by_column:
            self.effort = BY_COLUMN
        self.spent = self._cost(self.effort)
        self.moved = 0.0  # the length of the steps since the last diagonal, in its own measure
        self.gaps: list[float] = []  # since the last Hessian

    def _cost(self, effort: float) -> float:
        if effort == DIAGONAL:
            return self.sweep
        if effort == BY_COLUMN:
            return _COLUMN_STEP * self.sweep
        return effort * self.gram + self.factor if self.size <= LARGEST_HESSIAN else math.inf

    def _round(self, effort: float) -> float:
        return EXACT if effort > 0.5 else effort

    def _buy(self, effort: float) -> float:
        if effort != DIAGONAL and self.may_go_by_column:
            effort = BY_COLUMN
        self.effort, self.gaps = effort, []
        self.spent += self._cost(effort)
        return effort

    def next(self, gap: float, decrease: float, target: float, scale: float) -> Effort:
        left = _CORRECTED * gap * (gap if self.spares > 1 else scale)
        if self.spares and self.always and target * scale > max(_LOOSE * scale * scale, left):
            self.spares -= 1
            return None
        if self.always:
            return EXACT
        self.gaps.append(gap)
        if self.effort == BY_COLUMN:
            is_stuck = (
                len(self.gaps) > _COLUMN_STEPS and min(self.gaps[-_COLUMN_STEPS:]) > self.gaps[-_COLUMN_STEPS - 1] / 2
            )
            return (self.raise_effort() if is_stuck else None) or BY_COLUMN
        self.spent += self.sweep
        recent = self.gaps[-4:]
        ratio = (gap / recent[0]) ** (1 / (len(recent) - 1)) if len(recent) > 1 and recent[0] > 0 else None
        if self.end_exact and gap * (1e-3 if ratio is None else ratio) <= target:
            return self._buy(EXACT)
        better = BY_COLUMN if self.may_go_by_column else self._round(max(2 * self.effort, self.least))
        if ratio is None:
            if self.effort and decrease > 0.01 * scale and self._cost(self.effort) <= 2 * self.sweep:
                return self._buy(self.effort)  # so long a step leaves the curvature behind
        elif self._repays(better, math.log(max(gap / (target + 1e-300), 1.0)), ratio):
            return self._buy(better)
        self.moved += math.sqrt(max(decrease / (scale + 1e-300), 0.0))
        if self.effort != DIAGONAL or self.moved < _STALE:
            return None
        self.moved = 0.0
        return DIAGONAL

    def _repays(self, effort: float, distance: float, ratio: float) -> bool:
        """Whether a new Hessian would shorten the `distance`, in logarithms, by more than its cost."""
        passes = distance / -math.log(ratio) if 0 < ratio < 1 else 0.0 if ratio == 0 else math.inf
        if effort == BY_COLUMN:
            return passes > _COLUMN_STEPS * _COLUMN_STEP and self._cost(effort) < 1.5 * self.spent
        after = 0.01 if effort == EXACT else min(max(2 * self.columns / (effort * self.rows), 0.01), 0.5)
        saved = (passes - 1 - distance / -math.log(after)) * self.sweep
        return self._cost(effort) < min(saved, 1.5 * self.spent)

    def is_dear(self, effort: Effort) -> bool:
        return effort is not None and effort != BY_COLUMN and effort * self.gram > _DEAR * self.sweep

    def raise_effort(self) -> Effort:
        if self.size > LARGEST_HESSIAN:
            return self._buy(BY_COLUMN) if self.may_go_by_column else None
        if self.effort == BY_COLUMN and not self.is_spent:  # the caller may want to drop columns first
            self.is_spent = True
            return BY_COLUMN
        if self.effort == BY_COLUMN:
            self.may_go_by_column = False
            return self._buy(EXACT)
        return self._buy(self._round(max(6 * self.effort, self.least)))

    def refresh(self) -> Effort:
        return self._buy(self.effort)

    def after_setback(self, length: float, planned: Effort, is_wall: bool) -> Effort:
        self.spent += self.sweep * min(1 - math.log(length + 1e-9), 10)
        if length and self.effort == BY_COLUMN:
            return BY_COLUMN
        if is_wall and (self.size <= LARGEST_HESSIAN or self.may_go_by_column):
            return self._buy(EXACT)
        if not length or (length < 0.3 and self._cost(self._round(max(6 * self.effort, self.least))) < self.spent):
            return self.raise_effort() or DIAGONAL
        return planned
