"""From a theta to a minimum: compiled steps if the problem is small, a sound first point, and Newton's method."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from logreg.engine.far_rows import complaint, draw_in, real_value
from logreg.engine.linalg import Cholesky
from logreg.engine.newton import compiled_loop, row_space
from logreg.engine.newton.loop import PATIENCE, Run, minimize
from logreg.engine.newton.schedule import CostSchedule, Schedule, SparingSchedule
from logreg.engine.newton.start import first_point, is_sound
from logreg.engine.newton.stopping import SAFE_PIVOT
from logreg.engine.objective import LARGEST_HESSIAN, Array, Effort, Point
from logreg.engine.problem import Problem
from logreg.engine.rebased import Rebased, rebase
from logreg.rows.block import Block

_MOST_REPAIRS = 5
_TO_SATURATE = 30  # the steps that a row takes to be predicted perfectly again, once it is drawn in
_TO_LEAVE = 8  # the steps after which a far-out row shows whether it is on its way out
_CLOSER = 1e-4  # on X itself the test is the duality gap, which overstates what remains
_UNCHANGED = 5e-9
_DEAR_ROOT = 300  # parameters, from which a square root of the Hessian costs many passes
_WORTH_SINGLE = 2e7  # nanoseconds of matrix products in a pass, from which float32 repays its compilation


class Descent(NamedTuple):
    names: Sequence | None  # of the columns, for errors
    end_exact: bool
    always_exact: bool = False  # take the exact Hessian at every step, whatever it costs
    repairs: bool = True  # if not, nearly collinear columns and far-out rows end the run
    rough: bool = False  # whether the result is only a start

    def run(
        self,
        problem: Problem,
        theta: Array,
        tolerance: float,
        max_iter: float,
        cold: bool = False,
        patience: float = PATIENCE,
    ) -> Run:
        run, steps = None, 0
        if cold and row_space.suits(problem):
            inner = Descent(None, end_exact=False, repairs=False).run
            run = row_space.run(problem, theta, partial(inner, tolerance=tolerance * _CLOSER, max_iter=max_iter))
            if run is not None:
                theta, steps = run.theta, len(run.history)
        elif compiled_loop.suits(problem):
            run = compiled_loop.run(problem, theta, tolerance, max_iter, self.end_exact, self.rough)
            if run.converged:
                return run
            theta, steps = run.theta, len(run.history)
        problem.is_single = problem.survey.costs.in_products > _WORTH_SINGLE and not self.always_exact
        schedule = Schedule() if self.always_exact else CostSchedule(problem, self.end_exact)
        point = first_point(problem, theta, schedule, cold and not steps)
        if not is_sound(point):
            point = self.mend(problem, point, schedule.effort, cold)
        limits = max_iter - steps, schedule, max(patience - steps, 1)
        run = minimize(problem, point, tolerance, *limits, may_repair=True, checks_rows=not self.rough).after(run)
        problem.is_single = False
        if not (run.needs_repair and self.repairs):
            return run
        return self.go_on(problem, run, tolerance, max_iter - len(run.history), patience)

    def go_on(self, problem: Problem, run: Run, tolerance: float, max_iter: float, patience: float) -> Run:
        """More steps, with far-out rows drawn in or columns changed if rounding calls for it."""
        last = len(run.history) + max_iter
        further, nearer = self._repair(problem, run, tolerance, last, patience, may_draw_in=True)
        if nearer is problem or self.rough or not further.converged:
            return further
        value, change = real_value(problem, nearer, further.theta)
        if change <= _UNCHANGED:
            return further._replace(value=value)
        # The rows that were drawn in are not predicted perfectly after all.
        return self._repair(problem, run, tolerance, last, patience, may_draw_in=False)[0]

    def _repair(
        self, problem: Problem, run: Run, tolerance: float, last: float, patience: float, may_draw_in: bool
    ) -> tuple[Run, Problem]:
        """The run, taken up to step `last` at most, and the problem whose rows it was on."""
        nearer = objective = problem
        for left in range(_MOST_REPAIRS, -1, -1):
            was_exact = run.point.exact and run.point.hessian is not None
            is_exact = self.always_exact or was_exact
            if run.needs_repair or run.is_repaired:
                if may_draw_in and (found := draw_in(nearer, run.theta)):
                    nearer = objective = found
                elif self._waits_for_far_rows(nearer, run):
                    is_exact = problem.has_hessian
                elif (run.pivot < SAFE_PIVOT or run.point.root is not None) and (rebased := rebase(nearer, run.theta)):
                    objective, is_exact = rebased, True
                else:
                    objective, is_exact, left = nearer, problem.has_hessian, 0 if was_exact else left
            if (steps := last - len(run.history)) <= 0:
                return run._replace(converged=False), nearer
            more = patience if nearer is problem else patience + _TO_SATURATE
            schedule = self._exact_schedule(objective) if is_exact else CostSchedule(objective, self.end_exact)
            run = minimize(objective, run.theta, tolerance, steps, schedule, more, may_repair=left > 0).after(run)
            run = run._replace(is_repaired=objective is not problem)
            if not (run.needs_repair and left):
                break
        return run, nearer

    def _exact_schedule(self, objective: Problem) -> Schedule:
        is_dear = isinstance(objective, Rebased) and objective.kinks is None and len(objective.free) > _DEAR_ROOT
        return SparingSchedule() if is_dear and not self.always_exact else Schedule()

    def _waits_for_far_rows(self, problem: Problem, run: Run) -> bool:
        """Whether some rows can be fitted only if they are predicted perfectly. Raises once it is clear they aren't."""
        if (message := complaint(problem, self.names)) and (len(run.history) >= _TO_LEAVE or abs(run.gap) < 1e-9):
            raise ValueError(message)
        return message is not None

    def mend(self, problem: Problem, point: Point, effort: Effort, cold: bool) -> Point:
        """Another start in place of one whose sums are not finite, or an error that says why there is none.

        This is also the check of X, which so costs an ordinary fit nothing.
        """
        problem.rows.reduce(Block.check_finite, self.names)
        theta = point.theta if cold else np.where(problem.pinned, point.theta, 0.0)
        channels, null = (
            problem.family.channels,
            problem.family.null_start(problem.survey.totals, problem.survey.outcomes),
        )
        for shift in (0.0, 1.0, -1.0, 0.5, 10.0, -10.0):  # a user's likelihood may not be defined at 0
            theta = np.append(np.where(problem.pinned[:channels], theta[:channels], null + shift), theta[channels:])
            if problem.pinned[0] and problem.family.is_derived and channels == 1 and len(theta) <= LARGEST_HESSIAN:
                theta = np.where(problem.pinned, theta, shift * _constant(problem))
            if problem.kinks is not None:
                theta = np.clip(theta, problem.kinks.lower, problem.kinks.upper)
            if is_sound(trial := problem.evaluate(theta, effort)):
                return trial
        if np.isfinite(point.value):
            raise ValueError("X or the weights hold values too large to square (about 1e150). Rescale them.")
        raise ValueError(
            "The likelihood is not finite at any start that was tried. Check that the outcome and the offset "
            "are in the range that it allows."
        )


def _constant(problem: Problem) -> Array:
    """The slopes whose predictor is nearest to 1, which stand in for an intercept that the model lacks."""
    gram = problem.rows.reduce(_plain_gram)
    return Cholesky.of(gram, problem.free).solve(gram[0])


def _plain_gram(block: Block) -> Array:
    return block.matrix.gram(np.ones(block.n_rows) if block.weight is None else np.sign(block.weight))
