"""Newton's method as the textbook runs it: the engine's, with the exact Hessian at every step, from θ = 0."""

from typing import Any

import numpy as np

from logreg.engine.checks.existence import is_certain
from logreg.engine.newton.descent import Descent
from logreg.engine.newton.loop import TO_ROUNDING
from logreg.engine.newton.schedule import LARGEST_HESSIAN
from logreg.engine.penalties.penalty import Penalty
from logreg.solvers.exercise import Exercise, amount, count
from logreg.solvers.run import LogisticRun


def newton(X: Any, y: Any, max_iter: int = 100, ridge: float = 0.0, *, fit_intercept: bool = True) -> LogisticRun:
    """Minimise J by the steps θ ← θ − H⁻¹∇J, each shortened if it would raise J.

    history holds J before each step. ridge is the estimators' alpha.
    """
    max_iter, penalty = count(max_iter, "max_iter"), Penalty(amount(ridge, "ridge"))
    exercise = Exercise(X, y, fit_intercept)
    if exercise.width >= LARGEST_HESSIAN:
        raise ValueError(
            f"newton forms the whole Hessian, so it takes fewer than {LARGEST_HESSIAN:,} columns, and X has "
            f"{exercise.width:,}. Use logreg.LogisticRegression."
        )
    task = exercise.task()
    problem, theta = task.pose(penalty, np.zeros(1 + exercise.width), np.empty(0, dtype=np.intp), {})
    run = Descent(task.names, end_exact=True, always_exact=True).run(problem, theta, TO_ROUNDING, max_iter)
    theta = problem.places.centred(run.theta, problem.centre, -1)
    converged = run.converged and (ridge > 0 or is_certain(problem, run) or exercise.has_minimum(theta))
    return exercise.finish(LogisticRun, theta, np.array(run.history) / exercise.n, converged)
