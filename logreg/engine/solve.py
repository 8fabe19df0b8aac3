"""One fit, from the rows to a checked solution."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from logreg.errors import ConvergenceError
from logreg.families import Family
from logreg.rows.base import Rows
from logreg.rows.block import Block, Survey

from . import sprint, working_set
from .aliasing import find_aliased
from .existence import is_certain
from .newton import PATIENCE, Run, minimize
from .objective import Array, Effort, Point
from .penalty import Penalty, spread
from .problem import Problem
from .schedule import LARGEST_HESSIAN, Thrifty
from .separation import refuse_separation
from .solution import Solution, to_user
from .start import first_point, is_sound, null_intercepts

# The fall that may remain before the last step, relative to the objective.
_TO_ROUNDING, _SMALL_PROBLEM, _LARGE_PROBLEM, _LARGE_LASSO = 1e-18, 1e-17, 2e-9, 2e-8
_SMALL_COST = 3e6  # nanoseconds for an exact Hessian
_SUSPICION = 18  # Newton steps after which an unpenalised fit is suspected of separation
_NONE = np.empty(0, dtype=np.intp)


def solve(
    rows: Rows,
    family: Family,
    penalty: Penalty,
    intercept: bool = True,
    baseline: bool = False,
    start: Array | None = None,
    fixed: Mapping[int, float] | None = None,
    tol: float | None = None,
    max_iter: int | None = None,
    names: Sequence | None = None,
    information: bool = False,
) -> Solution:
    """Minimise the penalised loss, or raise an error that says why there is no minimum.

    `baseline` holds a multinomial model's first class at 0. `fixed` holds places of theta at given values, for a
    model that is known to have a minimum. `information` asks for all the digits that standard errors need.
    """
    task = Task(rows, family, intercept, baseline, tol, max_iter, names, information)
    return task.solve(penalty, start, fixed)


@dataclass
class Task:
    """What the fits along a path share."""

    rows: Rows
    family: Family
    intercept: bool = True
    baseline: bool = False
    tol: float | None = None
    max_iter: int | None = None
    names: Sequence | None = None
    information: bool = False

    def __post_init__(self) -> None:
        if self.tol is not None and not (isinstance(self.tol, Real) and 0 <= self.tol < np.inf):
            raise ValueError(f"tol must be None or a number, 0 or more, not {self.tol!r}.")
        if self.max_iter is not None and not (isinstance(self.max_iter, Integral) and self.max_iter >= 0):
            raise ValueError(f"max_iter must be None or a whole number, 0 or more, not {self.max_iter!r}.")
        self.survey: Survey = self.rows.reduce(Block.survey, self.family, combine=Survey.merge)
        totals = self.survey.totals.tolist()
        if not any(totals):
            raise ValueError("There are no rows to fit: X has none, or every weight is zero.")
        if not all(totals):
            raise ValueError(
                f"Class {totals.index(0)} (counting from 0) has no rows with a weight above zero. "
                "A fit needs rows of every class, and more than one class."
            )
        self.aliased: Array | None = None  # among the unrestrained columns, once they have been checked
        self._working_set: working_set.WorkingSet | None = None

    @np.errstate(all="ignore")  # a trial step may overflow, and the line search sees to that
    def solve(
        self, penalty: Penalty, start: Array | None = None, fixed: Mapping[int, float] | None = None
    ) -> Solution:
        p = self.rows.n_columns
        if fixed is not None or (penalty.alpha and penalty.factor is None):
            aliased = _NONE
        elif (penalty.alpha or penalty.bounded) and len(loose := penalty.unrestrained(p)) < p:
            if self.aliased is None:
                self.aliased = (
                    loose[self.on(loose).solve(penalty.select(loose)).aliased] if len(loose) else _NONE
                )
            aliased = self.aliased
        else:
            return self._solve_checked(penalty, start)
        problem, theta = self.pose(penalty, start, aliased, fixed or {})
        return self.conclude(problem, self._run(problem, theta, start is None), aliased)

    def on(self, columns: Array) -> "Task":
        """The same task with some columns alone, and no cap."""
        names = [f"x{j}" if self.names is None else self.names[j] for j in columns]
        return Task(self.rows.select(columns), self.family, self.intercept, self.baseline, names=names)

    def _solve_checked(self, penalty: Penalty, start: Array | None) -> Solution:
        """A fit with nothing to keep it finite or unique. The costly checks run only if the cheap proof fails."""
        problem, theta = self.pose(penalty, start, _NONE, {})
        if len(theta) > LARGEST_HESSIAN:
            raise ValueError(
                f"A fit without a penalty is offered for up to {LARGEST_HESSIAN:,} coefficients, and this one has "
                f"{len(theta):,}. Use a penalty (alpha > 0)."
            )
        aliased, run = _NONE, self._run(problem, theta, start is None, _SUSPICION)
        if is_certain(problem, run):
            return self.conclude(problem, run, aliased)
        aliased = find_aliased(problem, self.intercept)
        if len(aliased):
            problem, theta = self.pose(penalty, None, aliased, {})
            run = self._run(problem, theta, True, _SUSPICION)
        if not (len(aliased) and is_certain(problem, run)):
            refuse_separation(problem, run, self.names)
            if self.max_iter is None or len(run.history) < self.max_iter:
                done = len(run.history)
                rest = minimize(
                    problem, run.theta, self.tolerance(problem), (self.max_iter or np.inf) - done
                )
                run = rest.after(run)
        return self.conclude(problem, run, aliased)

    def pose(
        self, penalty: Penalty, start: Array | None, aliased: Array, fixed: Mapping[int, float]
    ) -> tuple[Problem, Array]:
        """The objective, and a start within its bounds."""
        family, p, channels = self.family, self.rows.n_columns, self.family.channels
        theta, pinned = (
            np.zeros(channels + family.predictors * p),
            np.zeros(channels + family.predictors * p, bool),
        )
        if start is not None:
            theta[:] = start
        elif self.intercept or channels > family.predictors:
            theta[:channels] = null_intercepts(family, self.survey.totals)
        if not self.intercept:
            pinned[: family.predictors], theta[: family.predictors] = True, 0.0
        if len(aliased):
            dropped = spread(np.isin(np.arange(p), aliased), family, False)
            pinned[dropped], theta[dropped] = True, 0.0
        if channels > 1:
            self._pin_shifts(penalty, theta, pinned, bool(fixed))
        for place, value in fixed.items():
            pinned[place], theta[place] = True, value
        centred = self.intercept and min(fixed, default=channels) >= channels
        problem = Problem(
            self.rows, family, penalty, self.survey, pinned, self.survey.centre if centred else None
        )
        if problem.kinks is not None:
            theta = np.clip(theta, problem.kinks.lower, problem.kinks.upper)
        theta = theta if start is None else problem.recentre(theta, 1)
        if channels > 1 and pinned[0] and centred:
            theta[:channels] -= theta[0]
        return problem, theta

    def _pin_shifts(self, penalty: Penalty, theta: Array, pinned: Array, has_fixed: bool) -> None:
        """Hold the first channel at 0 wherever a shift of all channels would otherwise leave no unique answer."""
        family, p = self.family, self.rows.n_columns
        pinned[0] |= self.baseline or has_fixed or not penalty.alpha
        if family.predictors > 1:
            lower, upper = penalty.limits(p)
            loose = (penalty.strengths(p) == 0) & (lower == -np.inf) & (upper == np.inf) | self.baseline
            slopes = theta[family.channels :].reshape(family.channels, p)
            slopes -= np.where(loose, slopes[0], slopes.mean(axis=0) if penalty.smooth else 0.0)
            pinned[family.channels : family.channels + p] |= loose

    def tolerance(self, problem: Problem) -> float:
        if self.tol is not None:
            return self.tol**2 / 2
        if self.information:
            return _TO_ROUNDING
        costs, predictors = self.survey.costs, self.family.predictors
        large = _LARGE_LASSO if problem.penalty.alpha * problem.penalty.l1_ratio else _LARGE_PROBLEM
        tolerance = _SMALL_PROBLEM if costs.sweep + costs.gram * predictors <= _SMALL_COST else large
        # Beside a few heavy rows, the others' whole loss could be within the tolerance.
        lightness = 1e3 * self.survey.lightest * self.rows.n_rows / problem.weight
        return tolerance * min(max(lightness, 1e-6), 1.0)

    def _run(self, problem: Problem, theta: Array, cold: bool, patience: float = PATIENCE) -> Run:
        tolerance, max_iter = self.tolerance(problem), np.inf if self.max_iter is None else self.max_iter
        if not (working_set.suits(problem) and max_iter):
            return self._descend(problem, theta, tolerance, max_iter, cold=cold, patience=patience)
        if self._working_set is None:
            assert isinstance(self.rows, Block)
            sums = problem.sums(theta, None)
            if not is_sound(point := problem.penalise(theta, sums)):
                theta = self._sound(problem, point, None, cold).theta
                sums = problem.sums(theta, None)
            self._working_set = working_set.WorkingSet(self.rows, sums)
        return self._working_set.minimize(problem, theta, tolerance, max_iter, self._descend)

    def _descend(
        self,
        problem: Problem,
        theta: Array,
        tolerance: float,
        max_iter: float,
        rough: bool = False,
        cold: bool = False,
        patience: float = PATIENCE,
    ) -> Run:
        end_exact, run, steps = self.information and not problem.penalty.alpha, None, 0
        if sprint.suits(problem):
            run = sprint.sprint(problem, theta, tolerance, max_iter, end_exact)
            if run.converged:
                return run
            theta, steps = run.theta, len(run.history)
        schedule = Thrifty(problem, end_exact)
        point = self._sound(problem, first_point(problem, theta, schedule, cold and not steps), schedule.effort, cold)
        return minimize(problem, point, tolerance, max_iter - steps, schedule, patience - steps, rough).after(run)

    def check_finite(self) -> None:
        self.rows.reduce(Block.check_finite, self.names)

    def _sound(self, problem: Problem, point: Point, effort: Effort, cold: bool) -> Point:
        """The first pass doubles as the check of X, since a value that is not finite spoils its sums."""
        if is_sound(point):
            return point
        self.check_finite()
        theta = np.where(problem.pinned, point.theta, 0.0) if not cold else point.theta.copy()
        null = null_intercepts(self.family, self.survey.totals)
        for shift in (0.0, 1.0, -1.0, 0.5, 10.0, -10.0):  # a user's likelihood may not be defined at 0
            channels = self.family.channels
            theta[:channels] = np.where(problem.pinned[:channels], theta[:channels], null + shift)
            if problem.kinks is not None:
                theta = np.clip(theta, problem.kinks.lower, problem.kinks.upper)
            if is_sound(trial := problem.evaluate(theta.copy(), effort)):
                return trial
        if np.isfinite(point.value):
            raise ValueError("X or the weights hold values too large to square (about 1e150). Rescale them.")
        raise ValueError(
            "The likelihood is not finite at any start that was tried. Check that the outcome and the offset "
            "are in the range that it allows."
        )

    def conclude(self, problem: Problem, run: Run, aliased: Array) -> Solution:
        if not run.converged:
            self._complain(run)
        theta, family = to_user(problem, run.theta), self.family
        if (
            family.predictors > 1 and not self.baseline
        ):  # as scikit-learn reports them: summing to 0 over classes
            theta[: family.channels] -= theta[: family.channels].mean()
            slopes = problem.slopes(theta)
            slopes -= slopes.mean(axis=0) * (problem.slopes(problem.pinned)[0] | problem.penalty.smooth)
        return Solution(theta, run.value - problem.cost(run.theta), aliased, problem, run)

    def _complain(self, run: Run) -> None:
        reached = f"after {len(run.history)} steps the objective is {run.value:.10g}"
        if run.history:
            reached += f", and about {run.gap:.1e} of it remained to gain"
        if self.max_iter is None or len(run.history) < self.max_iter:
            raise ConvergenceError(
                f"The fit did not converge: {reached}. Rescale extreme columns or weights, or raise alpha."
            )
        from sklearn.exceptions import ConvergenceWarning

        message = f"The fit stopped at max_iter={self.max_iter}: {reached}. Leave max_iter=None to converge."
        warnings.warn(message, ConvergenceWarning, stacklevel=6)
