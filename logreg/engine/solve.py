"""One fit, from the rows to a checked solution."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from logreg.engine.checks.aliasing import NO_ALIASING, Aliasing, find_aliased
from logreg.engine.checks.counting import levels_within
from logreg.engine.checks.edges import reach_edges
from logreg.engine.checks.existence import is_certain
from logreg.engine.checks.separation import FEW_PARAMETERS, Separation
from logreg.engine.newton import working_set
from logreg.engine.newton.descent import Descent
from logreg.engine.newton.loop import PATIENCE, Run
from logreg.engine.newton.start import is_sound
from logreg.engine.objective import LARGEST_HESSIAN, Array
from logreg.engine.penalties.penalty import Penalty
from logreg.engine.problem import Problem
from logreg.engine.setup import Setup
from logreg.engine.solution import Solution
from logreg.errors import ConvergenceError
from logreg.families import Family
from logreg.rows.base import Rows

_SUSPICION = 14  # Newton steps after which an unpenalised fit is suspected of separation
_ROUNDS = (4, 4, 4, 4, 8, 8, 16, 32)  # further steps between looks at the direction that it takes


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
        self._loose: Solution | None = None  # the fit on the unrestrained columns alone, which checks them
        self._working_set: working_set.WorkingSet | None = None
        self._last: Problem | None = None  # what it learnt about the rows serves the next

    @np.errstate(all="ignore")  # a trial step may overflow, and the line search sees to that
    def solve(self, penalty: Penalty, start: Array | None = None, fixed: Mapping[int, float] | None = None) -> Solution:
        p, aliasing = self.rows.n_columns, NO_ALIASING
        if fixed is None and not (penalty.alpha and penalty.factor is None):
            if not (penalty.alpha or penalty.bounded) or len(loose := penalty.unrestrained(p)) == p:
                return self._solve_checked(penalty, start)
            if len(loose):
                self._loose = self._loose or self.on(loose).solve(penalty.select(loose))
                aliasing = Aliasing(self._loose.aliased, self._loose.dependencies).among(loose, p)
        problem, theta = self.pose(penalty, start, aliasing.columns, fixed or {})
        if self._loose is not None:
            problem.loose_pivot = self._loose.run.pivot if self._loose.run.point.root is None else 0.0
        return self.conclude(problem, self._run(problem, theta, start is None), aliasing)

    def on(self, columns: Array) -> "Task":
        """The same task with some columns alone, and no cap."""
        names = [f"x{j}" if self.names is None else self.names[j] for j in columns]
        levels = self.levels and partial(levels_within, self.levels, columns)
        owners = None if self.owners is None else self.owners[columns]
        rows = self.rows.select(columns)
        return replace(
            self, rows=rows, tol=None, max_iter=None, names=names, information=False, levels=levels, owners=owners
        )

    def _solve_checked(self, penalty: Penalty, start: Array | None) -> Solution:
        """A fit with nothing to keep it finite or unique. The costly checks run only if the cheap proof fails."""
        problem, theta = self.pose(penalty, start, NO_ALIASING.columns, {})
        if len(theta) > LARGEST_HESSIAN:
            raise ValueError(
                f"A fit without a penalty is offered for up to {LARGEST_HESSIAN:,} coefficients, and this one has "
                f"{len(theta):,}. Use a penalty (alpha > 0)."
            )
        separation = Separation(problem, self.names, self.levels) if len(theta) > FEW_PARAMETERS else None
        if separation:
            separation.refuse_by_counting()
        # With more columns than rows, the first steps mostly separate the classes.
        patience = 2 if separation and self.rows.n_columns >= self.rows.n_rows else _SUSPICION
        run = self._run(problem, theta, start is None, patience, may_repair=False)
        if is_certain(problem, run):
            return self.conclude(problem, run)
        if separation:  # before the search for aliased columns, which costs p³
            separation.refuse_if_complete(run.theta)
        aliasing = find_aliased(problem)
        if len(aliasing.columns):
            problem, theta = self.pose(penalty, None, aliasing.columns, {})
            run = self._run(problem, theta, True, _SUSPICION)
        return self.conclude(problem, self._settle(problem, run), aliasing)

    def _settle(self, problem: Problem, run: Run) -> Run:
        """Go on until the maximum is proved to exist, or a direction is proved to separate."""
        separation = Separation(problem, self.names, self.levels)
        for turn, patience in enumerate(_ROUNDS):
            if is_certain(problem, run):
                return run
            separation.refuse_by_run(run)
            if turn == 1:
                separation.refuse_by_counting()
            earlier, run = run, self._go_on(problem, run, patience)
            if run is earlier:  # the user's cap is reached
                break
        is_finite = separation.refuse_by_program()
        run = self._go_on(problem, run, PATIENCE)
        if run.converged and not (is_finite or is_certain(problem, run)):
            separation.refuse_by_run(run)
            raise ConvergenceError(
                "The classes are separated, or so nearly that rounding hides the difference. Use a penalty (alpha > 0)."
            )
        return run

    def _go_on(self, problem: Problem, run: Run, patience: float) -> Run:
        """More steps, on the exact Hessian, as far as the user's cap allows."""
        left = np.inf if self.max_iter is None else self.max_iter - len(run.history)
        if left <= 0:
            return run
        descent = Descent(self.names, end_exact=True, always_exact=True)
        return self._past_edges(problem, descent.go_on(problem, run, self.tolerance(problem), left, patience))

    def _run(
        self, problem: Problem, theta: Array, cold: bool, patience: float = PATIENCE, may_repair: bool = True
    ) -> Run:
        tolerance, max_iter = self.tolerance(problem), np.inf if self.max_iter is None else self.max_iter
        descent = Descent(self.names, self.information and not problem.penalty.alpha, repairs=may_repair)
        if self._last is not None:
            problem.learn_from(self._last)
        self._last = problem
        if working_set.suits(problem) and max_iter:
            return self._past_edges(
                problem, self._run_on_working_set(problem, theta, cold, tolerance, max_iter, descent)
            )
        if self.family.parameters and patience > _SUSPICION:  # a run to an edge would use up any patience
            run = self._run(problem, theta, cold, _SUSPICION)
            return run if run.converged else self._go_on(problem, run, patience)
        return self._past_edges(problem, descent.run(problem, theta, tolerance, max_iter, cold=cold, patience=patience))

    def _past_edges(self, problem: Problem, run: Run) -> Run:
        if not self.family.parameters or (self.max_iter is not None and len(run.history) >= self.max_iter):
            return run
        descent, tolerance = Descent(self.names, self.information, repairs=False), self.tolerance(problem)
        return reach_edges(problem, run, lambda held, at: descent.run(held, at, tolerance, np.inf, patience=_SUSPICION))

    def _run_on_working_set(
        self, problem: Problem, theta: Array, cold: bool, tolerance: float, max_iter: float, descent: Descent
    ) -> Run:
        if self._working_set is None:
            sums = problem.sums(theta, None)
            if not is_sound(point := problem.penalise(theta, sums)):
                theta = descent.mend(problem, point, None, cold).theta
                sums = problem.sums(theta, None)
            self._working_set = self.rows.reduce(working_set.WorkingSet, sums.gradient)
        return self._working_set.minimize(problem, theta, tolerance, max_iter, descent)
