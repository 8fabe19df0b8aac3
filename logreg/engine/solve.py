"""One fit, from the rows to a checked solution."""

from collections.abc import Mapping, Sequence

import numpy as np

from logreg.engine.checks.aliasing import find_aliased
from logreg.engine.checks.existence import is_certain
from logreg.engine.checks.separation import FEW_PARAMETERS, refuse_separation
from logreg.engine.newton import working_set
from logreg.engine.newton.descent import Descent
from logreg.engine.newton.loop import PATIENCE, Run, minimize
from logreg.engine.newton.schedule import LARGEST_HESSIAN
from logreg.engine.newton.start import is_sound
from logreg.engine.objective import Array
from logreg.engine.penalties.penalty import Penalty
from logreg.engine.problem import Problem
from logreg.engine.setup import Setup
from logreg.engine.solution import Solution
from logreg.families import Family
from logreg.rows.base import Rows
from logreg.rows.block import Block

_SUSPICION = 18  # Newton steps after which an unpenalised fit is suspected of separation
_MORE_ROUNDS = 6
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


class Task(Setup):
    """Fits on the same rows, which share their checks and their working set."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.aliased: Array | None = None  # among the unrestrained columns, once they have been checked
        self._working_set: working_set.WorkingSet | None = None

    @np.errstate(all="ignore")  # a trial step may overflow, and the line search sees to that
    def solve(self, penalty: Penalty, start: Array | None = None, fixed: Mapping[int, float] | None = None) -> Solution:
        p = self.rows.n_columns
        if fixed is not None or (penalty.alpha and penalty.factor is None):
            aliased = _NONE
        elif (penalty.alpha or penalty.bounded) and len(loose := penalty.unrestrained(p)) < p:
            if self.aliased is None:
                self.aliased = loose[self.on(loose).solve(penalty.select(loose)).aliased] if len(loose) else _NONE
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
            if is_certain(problem, run):
                return self.conclude(problem, run, aliased)
        # With many columns a linear program costs more than many Newton steps, which mostly settle the matter.
        for _ in range(_MORE_ROUNDS if len(problem.free) > FEW_PARAMETERS else 0):
            refuse_separation(problem, run, self.names, thorough=False)
            run = self._go_on(problem, run, _SUSPICION / 2)
            if is_certain(problem, run):
                return self.conclude(problem, run, aliased)
        refuse_separation(problem, run, self.names, thorough=True)
        return self.conclude(problem, self._go_on(problem, run, PATIENCE), aliased)

    def _go_on(self, problem: Problem, run: Run, patience: float) -> Run:
        """More steps, on the exact Hessian, as far as the user's cap allows."""
        left = np.inf if self.max_iter is None else self.max_iter - len(run.history)
        if left <= 0:
            return run
        return minimize(problem, run.theta, self.tolerance(problem), left, patience=patience).after(run)

    def _run(self, problem: Problem, theta: Array, cold: bool, patience: float = PATIENCE) -> Run:
        tolerance, max_iter = self.tolerance(problem), np.inf if self.max_iter is None else self.max_iter
        descent = Descent(self.names, end_exact=self.information and not problem.penalty.alpha)
        if not (working_set.suits(problem) and max_iter):
            return descent.run(problem, theta, tolerance, max_iter, cold=cold, patience=patience)
        if self._working_set is None:
            assert isinstance(self.rows, Block)
            sums = problem.sums(theta, None)
            if not is_sound(point := problem.penalise(theta, sums)):
                theta = descent.mend(problem, point, None, cold).theta
                sums = problem.sums(theta, None)
            self._working_set = working_set.WorkingSet(self.rows, sums.gradient)
        return self._working_set.minimize(problem, theta, tolerance, max_iter, descent)
