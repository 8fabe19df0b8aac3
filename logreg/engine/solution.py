"""A finished fit, in the user's coordinates."""

from dataclasses import dataclass, field

import numpy as np

from logreg.engine.newton.loop import Run
from logreg.engine.objective import EXACT, Array
from logreg.engine.problem import Problem
from logreg.errors import ConvergenceError

_ROUNDING = 1e-12  # damping up to this only caps an error that is a million times its usual size


@dataclass
class Solution:
    theta: Array  # each channel's intercept, then each predictor's slopes
    loss: float  # without the penalty
    aliased: Array
    dependencies: Array  # for each aliased column, the combination of [1, X] that equals it
    problem: Problem = field(repr=False)
    run: Run = field(repr=False)

    @property
    def intercept(self) -> Array:
        return self.theta[: self.problem.family.channels]

    @property
    def coef(self) -> Array:
        return self.problem.slopes(self.theta)

    @property
    def free(self) -> Array:
        """Which entries of theta were estimated."""
        free, family = ~self.problem.pinned, self.problem.family
        free[0] &= family.outcome != "ordered"
        if (excluded := self.problem.penalty.excluded) is not None:  # 0 is their estimate, as a lasso's zeros are
            slopes = self.problem.slopes(free)
            slopes[[c for c in range(len(slopes)) if c not in self.edges]] |= excluded
            slopes[:, self.aliased] = False
        return free

    @property
    def edges(self) -> dict[int, float]:
        """The channels whose parameter ran to the lower (-1) or the upper (1) end of its range. They are not free."""
        return self.problem.edges

    @property
    def history(self) -> Array:
        return np.array(self.run.history)

    @property
    def n_iter(self) -> int:
        return len(self.run.history)

    @property
    def converged(self) -> bool:
        return self.run.converged

    def root(self) -> Array:
        """R, where R Rᵀ is the inverse of the objective's Hessian. An entry that was not estimated has a row of 0.

        A variance computed as |xᵀR|² keeps twice the digits that xᵀ R Rᵀ x does on nearly collinear columns.
        """
        problem, point, factor = self.problem, self.run.point, self.run.factor
        if factor is None or not (point.exact and point.hessian is not None and factor.intact):
            point = point if point.root is not None else problem.evaluate(self.run.theta, EXACT)
            factor = point.factor(problem.free)
        if factor.floored or factor.damping > _ROUNDING:
            raise ConvergenceError(
                "The likelihood is flat or curves upward in some direction at the estimate, so there are no "
                "standard errors. Drop or centre columns that nearly repeat others, or use a penalty."
            )
        root = np.zeros((len(self.theta), len(problem.free)))
        root[problem.free] = (factor.inverse_lower() * factor.scale).T
        return to_user(problem, root)


def to_user(problem: Problem, theta: Array) -> Array:
    """Theta for the columns as given, with an ordinal model's constant moved into its cutpoints.

    Further axes hold further thetas.
    """
    theta = problem.places.centred(theta, problem.centre, -1)
    if problem.family.outcome == "ordered":
        theta[: problem.channels] -= theta[0].copy()
    return theta
