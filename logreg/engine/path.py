"""Fits along a sequence of penalties, each starting from those before it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from logreg.families import Family
from logreg.rows.base import Rows

from .objective import Array
from .penalty import Penalty
from .solution import Solution
from .solve import Task


def largest_alpha(
    rows: Rows, family: Family, penalty: Penalty, intercept: bool = True, names: Sequence | None = None
) -> float:
    """The smallest alpha at which an L1 penalty leaves every penalised coefficient at 0."""
    p = rows.n_columns
    unit = replace(penalty, alpha=1.0)
    strengths, (lower, upper) = unit.strengths(p), unit.limits(p)
    # The fit in which the penalised columns are held as near to 0 as their bounds allow.
    columns = np.flatnonzero((strengths == 0) | (lower > 0) | (upper < 0))
    nearest, held = np.clip(0.0, lower, upper)[columns], strengths[columns] > 0
    bounds = np.where(held, nearest, lower[columns]), np.where(held, nearest, upper[columns])
    task = Task(rows, family, intercept, names=names)
    null = task.on(columns).solve(Penalty(0.0, 0.0, None, *(bounds if penalty.bounded else ())))
    coef = np.zeros((family.predictors, p))
    coef[:, columns] = null.coef
    problem, theta = task.pose(unit, np.append(null.intercept, coef), columns[null.aliased], {})
    gradient = problem.slopes(problem.sums(theta, None).gradient)
    if not np.isfinite(gradient).all():
        task.check_finite()
    pull = np.where(gradient > 0, gradient * (lower < 0), -gradient * (upper > 0))[:, strengths > 0]
    # The margin keeps rounding from letting the first column in.
    return float((pull / strengths[strengths > 0]).max(initial=0.0)) / penalty.l1_ratio * (1 + 1e-9)


def follow(
    rows: Rows,
    family: Family,
    penalty: Penalty,
    alphas: Iterable[float],
    intercept: bool = True,
    tol: float | None = None,
    max_iter: int | None = None,
    starts: Sequence[Array] | None = None,
    names: Sequence | None = None,
) -> Iterator[Solution]:
    """A solution for each alpha in turn. `starts` may give a theta near each, such as another fold's."""
    task, theta = Task(rows, family, intercept, tol=tol, max_iter=max_iter, names=names), None
    for i, alpha in enumerate(alphas):
        solution = task.solve(replace(penalty, alpha=float(alpha)), theta if starts is None else starts[i])
        theta = solution.theta
        yield solution
