"""When curvature is worth its cost.

A Hessian costs many passes where there are many columns, and saves passes only where the columns are correlated.
So the solver starts with the cheapest curvature that is of use, watches its own progress, and buys a better
one when the passes still to go would cost more than that.
"""

import math

from logreg.engine.objective import DIAGONAL, EXACT, Effort
from logreg.engine.problem import Problem

LARGEST_HESSIAN = 8192  # parameters; such a matrix takes 0.5 GB
_CALL = 40e3  # nanoseconds of Python in an iteration
_STALE = 0.25
_ROWS_PER_COLUMN = 12  # the fewest that give a useful Hessian


class Schedule:
    """The exact Hessian at every step."""

    always = True
    end_exact = True  # whether a run must end on the exact Hessian
    memory = 10
    effort = EXACT

    def next(self, gap: float, fall: float, target: float, scale: float) -> Effort:
        """The curvature to ask for at the next point, given this one's gap and the fall that its step promises."""
        return EXACT

    def raise_effort(self) -> Effort:
        """A better curvature than the last, which let the solver down; None if there is none to be had."""
        return EXACT

    def after_setback(self, length: float, planned: Effort) -> Effort:
        """The curvature to take where the line search ended, having cut the step to this length."""
        return EXACT


class Thrifty(Schedule):
    def __init__(self, problem: Problem, end_exact: bool = False) -> None:
        family, size, costs = problem.family, len(problem.pinned), problem.survey.costs
        self.end_exact, self.size = end_exact, size
        self.rows, self.columns = problem.rows.n_rows / problem.step, problem.rows.n_columns + 1
        sweep, shared = costs.sweep / problem.step, family.channels - family.predictors
        self.memory = int(min(max(sweep / (8 * size), 4), 20))
        self.sweep = sweep + problem.rows.latency + _CALL + size * (8 + 2 * self.memory)
        self.gram = costs.gram / problem.step * family.predictors * (family.predictors + 1) / 2
        self.factor = (size**3 / 100 + 8 * size**2) * (1 if problem.kinks is None else 3) + shared * sweep
        # A sampled Hessian would not match the exact lines of the shared parameters.
        self.least = EXACT if shared else _ROWS_PER_COLUMN * self.columns / max(self.rows, 1)
        self.always = self._cost(EXACT) <= self.sweep or self._cost(EXACT) <= 10 * _CALL
        self.effort = (
            EXACT if self.always else self._round(min(max(self.least, 0.3 * self.sweep / self.gram), 120 * self.least))
        )
        if self._cost(self.effort) > 6 * self.sweep and not self.always:
            self.effort = DIAGONAL
        self.spent = self._cost(self.effort)
        self.moved = 0.0  # the length of the steps since the last diagonal, in its own measure
        self.gaps: list[float] = []  # since the last Hessian

    def _cost(self, effort: float) -> float:
        if effort == DIAGONAL:
            return self.sweep
        return effort * self.gram + self.factor if self.size <= LARGEST_HESSIAN else math.inf

    def _round(self, effort: float) -> float:
        return EXACT if effort > 0.5 else effort

    def _buy(self, effort: float) -> float:
        self.effort, self.gaps = effort, []
        self.spent += self._cost(effort)
        return effort

    def next(self, gap: float, fall: float, target: float, scale: float) -> Effort:
        if self.always:
            return EXACT
        self.gaps.append(gap)
        self.spent += self.sweep
        recent = self.gaps[-4:]
        ratio = (gap / recent[0]) ** (1 / (len(recent) - 1)) if len(recent) > 1 and recent[0] > 0 else None
        if self.end_exact and gap * (1e-3 if ratio is None else ratio) <= target:
            return self._buy(EXACT)
        better = self._round(max(2 * self.effort, self.least))
        if ratio is None:
            if self.effort and fall > 0.01 * scale and self._cost(self.effort) <= 2 * self.sweep:
                return self._buy(self.effort)  # so long a step leaves the curvature behind
        elif self._repays(better, math.log(max(gap / (target + 1e-300), 1.0)), ratio):
            return self._buy(better)
        self.moved += math.sqrt(max(fall / (scale + 1e-300), 0.0))
        if self.effort != DIAGONAL or self.moved < _STALE:
            return None
        self.moved = 0.0
        return DIAGONAL

    def _repays(self, effort: float, distance: float, ratio: float) -> bool:
        """Whether a new Hessian would shorten the `distance`, in logarithms, by more than its cost."""
        passes = distance / -math.log(ratio) if 0 < ratio < 1 else 0.0 if ratio == 0 else math.inf
        after = 0.01 if effort == EXACT else min(max(2 * self.columns / (effort * self.rows), 0.01), 0.5)
        saved = (passes - 1 - distance / -math.log(after)) * self.sweep
        return self._cost(effort) < min(saved, 1.5 * self.spent)

    def raise_effort(self) -> Effort:
        effort = self._round(max(6 * self.effort, self.least))
        return None if self.size > LARGEST_HESSIAN else self._buy(effort)

    def after_setback(self, length: float, planned: Effort) -> Effort:
        self.spent += self.sweep * min(1 - math.log(length + 1e-9), 10)
        if not length or (length < 0.3 and self._cost(self._round(max(6 * self.effort, self.least))) < self.spent):
            return self.raise_effort() or DIAGONAL
        return planned
