"""From a theta to a minimum: a sprint if the problem is small, a sound first point, and Newton's method."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from logreg.engine.checks.aliasing import plain_gram
from logreg.engine.linalg import Cholesky
from logreg.engine.newton import compiled_loop as sprint
from logreg.engine.newton.loop import PATIENCE, Run, minimize
from logreg.engine.newton.schedule import LARGEST_HESSIAN, Schedule, Thrifty
from logreg.engine.newton.start import first_point, is_sound
from logreg.engine.objective import Array, Effort, Point
from logreg.engine.problem import Problem
from logreg.rows.block import Block


class Descent(NamedTuple):
    names: Sequence | None  # of the columns, for errors
    end_exact: bool
    always_exact: bool = False  # take the exact Hessian at every step, whatever it costs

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
        if sprint.suits(problem):
            run = sprint.sprint(problem, theta, tolerance, max_iter, self.end_exact)
            if run.converged:
                return run
            theta, steps = run.theta, len(run.history)
        schedule = Schedule() if self.always_exact else Thrifty(problem, self.end_exact)
        point = first_point(problem, theta, schedule, cold and not steps)
        if not is_sound(point):
            point = self.mend(problem, point, schedule.effort, cold)
        return minimize(problem, point, tolerance, max_iter - steps, schedule, patience - steps).after(run)

    def mend(self, problem: Problem, point: Point, effort: Effort, cold: bool) -> Point:
        """Another start in place of one whose sums are not finite, or an error that says why there is none.

        This is also the check of X, which so costs an ordinary fit nothing.
        """
        problem.rows.reduce(Block.check_finite, self.names)
        theta = point.theta if cold else np.where(problem.pinned, point.theta, 0.0)
        channels, null = problem.family.channels, problem.family.null_start(problem.survey.totals)
        for shift in (0.0, 1.0, -1.0, 0.5, 10.0, -10.0):  # a user's likelihood may not be defined at 0
            theta = np.append(np.where(problem.pinned[:channels], theta[:channels], null + shift), theta[channels:])
            if problem.pinned[0] and not problem.family.classes and len(theta) <= LARGEST_HESSIAN:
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
    gram = problem.rows.reduce(plain_gram, None)[0]
    return Cholesky.of(gram, problem.free).solve(gram[0])
