"""From the user's choices to an objective, and from its minimum back to the user's coefficients."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real

import numpy as np

from logreg.engine.checks.aliasing import NO_ALIASING, Aliasing
from logreg.engine.checks.counting import Levels
from logreg.engine.checks.edges import off_edges
from logreg.engine.newton.loop import TO_ROUNDING, Run
from logreg.engine.objective import Array
from logreg.engine.penalties.penalty import Penalty
from logreg.engine.problem import Problem
from logreg.engine.solution import Solution, to_user
from logreg.errors import ConvergenceError, warn_caller
from logreg.families import Family
from logreg.families.theta import Places
from logreg.rows.base import Rows
from logreg.rows.block import Block
from logreg.rows.deviations import deviations
from logreg.rows.drawn import survey_and_sample

# The decrease that may remain before the last step, relative to the objective.
_SMALL, _SMALL_BUT_WIDE, _LARGE, _LARGE_LASSO = 1e-17, 1e-13, 8e-9, 1e-7
_SMALL_COST = 3e6  # nanoseconds for an exact Hessian
_UNDERFLOW = 1e-280
_WIDE = 400  # parameters; beyond, the last digits would come from L-BFGS, and slowly
_WIDE_LASSO = 1000  # and with an L1 penalty from coordinate descent, more slowly still


@dataclass
class Setup:
    rows: Rows
    family: Family
    intercept: bool = True
    baseline: bool = False
    tol: float | None = None
    max_iter: int | None = None
    names: Sequence | None = None
    information: bool = False
    levels: Levels | None = None
    # Where further parameters have formulas: the predictor of each column, and the channels that have no constant.
    owners: Array | None = None
    without_constant: Sequence[int] = ()

    def __post_init__(self) -> None:
        if self.tol is not None and not (isinstance(self.tol, Real) and 0 <= self.tol < np.inf):
            raise ValueError(f"tol must be None or a number, 0 or more, not {self.tol!r}.")
        if self.max_iter is not None and not (isinstance(self.max_iter, Integral) and self.max_iter >= 0):
            raise ValueError(f"max_iter must be None or a whole number, 0 or more, not {self.max_iter!r}.")
        self.survey, self.drawn = survey_and_sample(self.rows, self.family)
        totals = self.survey.totals.tolist()
        if not any(totals):
            raise ValueError("There are no rows to fit: X has none, or every weight is zero.")
        if not all(totals):
            raise ValueError(
                f"Class {totals.index(0)} (counting from 0) has no rows with a weight above zero. "
                "A fit needs rows of every class, and more than one class."
            )

    def standardized(self, penalty: Penalty) -> Penalty:
        """The penalty on columns of variance 1 in these rows. As in glmnet, a constant column is left out."""
        assert self.survey.centre is not None  # some row has weight
        scale = deviations(self.rows, self.survey.centre)[0]
        if not (is_finite := np.isfinite(scale)).all():
            self.check_finite()
            j = int(is_finite.argmin())
            name = j if self.names is None else repr(self.names[j])
            raise ValueError(f"The variance of column {name} overflows, so it cannot be standardised. Rescale it.")
        lower, upper = penalty.limits(len(scale))
        constant = (scale == 0) & (lower <= 0) & (upper >= 0)
        return replace(penalty, scale=np.where(scale > 0, scale, 1.0), excluded=constant if constant.any() else None)

    def pose(
        self, penalty: Penalty, start: Array | None, aliased: Array, fixed: Mapping[int, float]
    ) -> tuple[Problem, Array]:
        """The objective, and a start within its bounds."""
        family, p, channels = self.family, self.rows.n_columns, self.family.channels
        places = Places(family, p)
        theta = np.zeros(places.size)
        pinned = np.zeros(len(theta), dtype=bool)
        if start is not None:
            theta[:] = start
        elif self.intercept or channels > 1:
            theta[:channels] = family.null_start(self.survey.totals, self.survey.outcomes)
        centre = self.survey.centre if self.intercept else None
        if self.owners is not None:
            pinned[[*self.without_constant, *([] if self.intercept else [0])]] = True
            places.split(pinned)[1][:] = self.owners != np.arange(family.predictors)[:, None]
            theta[pinned], centre = 0.0, self.survey.centre * ~pinned[self.owners]
        elif not self.intercept:
            pinned[: family.predictors], theta[: family.predictors] = True, 0.0
        if penalty.excluded is not None:
            aliased = np.union1d(aliased, np.flatnonzero(penalty.excluded))
        if len(aliased):
            dropped = places.spread(np.isin(np.arange(p), aliased), False)
            pinned[dropped], theta[dropped] = True, 0.0
        if family.is_shift_invariant:
            self._pin_shifts(penalty, theta, pinned, bool(fixed))
        for place, value in fixed.items():
            pinned[place], theta[place] = True, value
        centre = centre if min(fixed, default=channels) >= channels else None
        problem = Problem(self.rows, family, penalty, self.survey, pinned, centre)
        problem.drawn = self.drawn
        theta = theta if start is None else off_edges(problem, places.centred(theta, problem.centre))
        if problem.kinks is not None:
            theta = np.clip(theta, problem.kinks.lower, problem.kinks.upper)
        if family.is_shift_invariant and pinned[0] and centre is not None:
            theta[:channels] -= theta[0]
        return problem, theta

    def _pin_shifts(self, penalty: Penalty, theta: Array, pinned: Array, has_fixed: bool) -> None:
        """Hold the first channel at 0 wherever a shift of all channels would otherwise leave no unique answer."""
        family, p = self.family, self.rows.n_columns
        pinned[0] |= self.baseline or has_fixed or not penalty.alpha
        if family.predictors > 1:
            lower, upper = penalty.limits(p)
            loose = (penalty.strengths(p) == 0) & (lower == -np.inf) & (upper == np.inf) | self.baseline
            slopes = Places(family, p).split(theta)[1]
            slopes -= np.where(loose, slopes[0], slopes.mean(axis=0) if penalty.smooth else 0.0)
            Places(family, p).split(pinned)[1][0] |= loose

    def tolerance(self, problem: Problem) -> float:
        if self.tol is not None:
            return self.tol**2 / 2
        has_l1, size = problem.penalty.alpha * problem.penalty.l1_ratio > 0, len(problem.free)
        costs, predictors = self.survey.costs, self.family.predictors
        if has_l1 and size > _WIDE_LASSO:
            tolerance = _LARGE_LASSO
        elif self.information:
            return TO_ROUNDING
        elif costs.sweep + costs.gram * predictors <= _SMALL_COST:
            tolerance = _SMALL if size <= _WIDE else _SMALL_BUT_WIDE
        else:
            tolerance = _LARGE_LASSO if has_l1 else _LARGE
        # Beside a few heavy rows, the others' whole loss could be within the tolerance.
        lightness = 1e3 * self.survey.lightest * self.rows.n_rows / problem.weight
        return tolerance * min(max(lightness, 1e-6), 1.0)

    def check_finite(self) -> None:
        self.rows.reduce(Block.check_finite, self.names)

    def conclude(self, problem: Problem, run: Run, aliasing: Aliasing = NO_ALIASING) -> Solution:
        if not run.converged or (not problem.size and 0 <= run.value < _UNDERFLOW):
            self._complain(run)
        theta, family = to_user(problem, run.theta), self.family
        # As scikit-learn reports them: summing to 0 over the classes.
        if family.outcome == "nominal" and not self.baseline:
            theta[: family.channels] -= theta[: family.channels].mean()
            slopes = problem.slopes(theta)
            slopes -= slopes.mean(axis=0) * (problem.slopes(problem.pinned)[0] | problem.penalty.smooth)
        return Solution(theta, run.value - problem.cost(run.theta), *aliasing, problem, run)

    def _complain(self, run: Run) -> None:
        reached = f"after {len(run.history)} steps the objective is {run.value:.10g}"
        if run.history:
            reached += f", and about {run.gap:.1e} of it remained to gain"
        if self.max_iter is None or len(run.history) < self.max_iter:
            advice = "Rescale extreme columns or weights, or raise alpha."
            if 0 <= run.value < _UNDERFLOW:
                advice = "The classes are separated, and the loss underflows before the penalty or a bound stops it. "
                advice += "Rescale the columns, raise alpha or narrow the bounds."
            elif self.family.is_derived:
                advice += " The maximum may also lie on the edge of the likelihood's domain."
            raise ConvergenceError(f"The fit did not converge: {reached}. {advice}")
        from sklearn.exceptions import ConvergenceWarning

        message = f"The fit stopped at max_iter={self.max_iter}: {reached}. Leave max_iter=None to converge."
        warn_caller(message, ConvergenceWarning)
