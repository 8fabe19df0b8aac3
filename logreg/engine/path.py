"""Fits along a sequence of penalties, each starting from those before it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from logreg.families import Family
from logreg.rows.base import Rows

from . import sprint
from .objective import Array
from .penalty import Penalty
from .solution import Solution, to_user
from .solve import Task


class Fit(NamedTuple):
    family: Family
    alpha: float
    theta: Array
    loss: float
    n_iter: int

    @property
    def intercept(self) -> Array:
        return self.theta[: self.family.channels]

    @property
    def coef(self) -> Array:
        return self.theta[self.family.channels :].reshape(self.family.predictors, -1)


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
    alphas: Sequence[float] | Array,
    intercept: bool = True,
    tol: float | None = None,
    max_iter: int | None = None,
    starts: Sequence[Array] | None = None,
    names: Sequence | None = None,
) -> Iterator[Fit]:
    """A fit for each alpha in turn. `starts` may give a theta near each; it is read only when that turn comes."""
    task, fits = Task(rows, family, intercept, tol=tol, max_iter=max_iter, names=names), list[Fit]()
    alphas, may_sprint = np.asarray(alphas, dtype=float), max_iter is None and starts is None
    i = 0
    while i < len(alphas):
        start = starts[i] if starts is not None else _extrapolate(fits, alphas[i]) if fits else None
        solution = task.solve(replace(penalty, alpha=float(alphas[i])), start)
        fits = [*fits[-1:], Fit(family, alphas[i], solution.theta, solution.loss, solution.n_iter)]
        yield fits[-1]
        i += 1
        for fit in _sprint_on(task, solution, alphas[i:]) if may_sprint and sprint.suits(solution.problem) else ():
            fits, i = [fits[-1], fit], i + 1
            yield fit


def _extrapolate(fits: list[Fit], alpha: float) -> Array:
    """Carry on the line through the last two fits, in log alpha, with no entry crossing 0."""
    before, last = fits[0], fits[-1]
    if not (0 < alpha < last.alpha < before.alpha < 2 * last.alpha):
        return last.theta
    theta = last.theta + (last.theta - before.theta) * min(
        np.log(alpha / last.alpha) / np.log(last.alpha / before.alpha), 1.0
    )
    slopes = slice(last.family.channels, None)
    theta[slopes] *= theta[slopes] * last.theta[slopes] > 0
    return theta


def _sprint_on(task: Task, solution: Solution, alphas: Array) -> Iterator[Fit]:
    problem, strong = solution.problem, alphas[: np.append(alphas, 0.0).argmin()]
    if not problem.penalty.alpha:
        return
    multiples, remaining = strong / problem.penalty.alpha, iter(strong)
    for thetas, losses, steps in sprint.sprint_along(problem, solution.run.theta, task.tolerance(problem), multiples):
        thetas = to_user(problem, thetas.T).T
        for theta, loss, count in zip(thetas, losses.tolist(), steps.tolist(), strict=True):
            yield Fit(task.family, next(remaining), theta, loss, count)
