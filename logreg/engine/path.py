"""Fits along a sequence of penalties, each starting from those before it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from logreg.engine import wide_path
from logreg.engine.newton import compiled_loop
from logreg.engine.objective import Array
from logreg.engine.penalties.penalty import Penalty
from logreg.engine.solution import Solution, to_user
from logreg.engine.solve import Task
from logreg.families import Family
from logreg.families.theta import Places

_MOST_FAILURES = 3  # of the loop for wide data, after which the general solver takes each penalty


class Fit(NamedTuple):
    places: Places
    alpha: float
    theta: Array
    loss: float
    n_iter: int
    aliased: Array

    @property
    def family(self) -> Family:
        return self.places.family

    @property
    def intercept(self) -> Array:
        return self.places.split(self.theta)[0]

    @property
    def coef(self) -> Array:
        return self.places.split(self.theta)[1]


def largest_alpha(task: Task, penalty: Penalty) -> float:
    """The smallest alpha at which an L1 penalty leaves every penalised coefficient at 0."""
    p = task.rows.n_columns
    unit = replace(penalty, alpha=1.0)
    strengths, (lower, upper) = unit.strengths(p), unit.limits(p)
    # The fit in which the penalised columns are held as near to 0 as their bounds allow.
    columns = np.flatnonzero((strengths == 0) | (lower > 0) | (upper < 0))
    nearest, held = np.clip(0.0, lower, upper)[columns], strengths[columns] > 0
    bounds = np.where(held, nearest, lower[columns]), np.where(held, nearest, upper[columns])
    free = replace(penalty.select(columns), alpha=0.0)
    null = task.on(columns).solve(replace(free, lower=bounds[0], upper=bounds[1]) if penalty.bounded else free)
    coef = np.zeros((task.family.predictors, p))
    coef[:, columns] = null.coef
    problem, theta = task.pose(unit, np.append(null.intercept, coef), columns[null.aliased], {})
    gradient = problem.slopes(problem.sums(theta, None).gradient)
    if not np.isfinite(gradient).all():
        task.check_finite()
    gradient = gradient * ~problem.slopes(problem.pinned)
    pull = np.where(gradient > 0, gradient * (lower < 0), -gradient * (upper > 0))[:, strengths > 0]
    # The margin keeps rounding from letting the first column in.
    return float((pull / strengths[strengths > 0]).max(initial=0.0)) / penalty.l1_ratio * (1 + 1e-9)


def follow(
    task: Task,
    penalty: Penalty,
    alphas: Sequence[float] | Array,
    guide: Array | None = None,
    start: Array | None = None,
) -> Iterator[Fit]:
    """A fit for each alpha in turn, the first from `start` if there is one.

    `guide` may hold a theta for each on similar rows, such as another fold's. Each fit then starts from the one
    before, moved as the guide moved, which lands nearer than either does alone.
    """
    fits = list[Fit]()
    alphas, failures = np.asarray(alphas, dtype=float), 0
    i, start = 0, start if guide is None else guide[0]
    while i < len(alphas):
        if fits:
            move = _trend(fits[0], fits[-1], alphas[i]) if guide is None else guide[i] - guide[i - 1]
            start = _moved(task, fits[-1].theta, move, keep_signs=penalty.l1_ratio > 0)
        solution = task.solve(replace(penalty, alpha=float(alphas[i])), start)
        fits = [
            *fits[-1:],
            Fit(solution.problem.places, alphas[i], solution.theta, solution.loss, solution.n_iter, solution.aliased),
        ]
        yield fits[-1]
        i += 1
        if wide_path.suits(solution.problem) and failures < _MOST_FAILURES:
            failures, loop = failures + 1, wide_path.run_along
        elif compiled_loop.suits(solution.problem) and guide is None:
            loop = compiled_loop.run_along
        else:
            continue
        for fit in _compiled_fits(task, solution, alphas[i:], loop) if task.max_iter is None else ():
            fits, i = [fits[-1], fit], i + 1
            yield fit


def _trend(before: Fit, last: Fit, alpha: float) -> Array:
    """How theta would move along the line through two close fits, in log alpha."""
    is_close = 0 < alpha < last.alpha < before.alpha < 2 * last.alpha
    length = min(np.log(alpha / last.alpha) / np.log(last.alpha / before.alpha), 1.0) if is_close else 0.0
    return length * (last.theta - before.theta)


def _moved(task: Task, theta: Array, move: Array, keep_signs: bool) -> Array:
    """With `keep_signs`, a slope stops at 0, and the intercept makes up for that at the columns' centre."""
    moved, places = theta + move, Places(task.family, task.rows.n_columns)
    if not keep_signs:
        return moved
    excess = np.where(moved * theta > 0, 0.0, moved)
    places.split(excess)[0][:] = 0.0
    return moved - places.centred(excess, task.survey.centre if task.intercept else None, -1)


def _compiled_fits(task: Task, solution: Solution, alphas: Array, loop: Callable) -> Iterator[Fit]:
    problem, strong = solution.problem, alphas[: np.append(alphas, 0.0).argmin()]
    if not problem.penalty.alpha:
        return
    multiples, remaining = strong / problem.penalty.alpha, iter(strong)
    for thetas, losses, steps in loop(problem, solution.run.theta, task.tolerance(problem), multiples):
        thetas = to_user(problem, thetas.T).T
        for theta, loss, count in zip(thetas, losses.tolist(), steps.tolist(), strict=True):
            yield Fit(problem.places, next(remaining), theta, loss, count, solution.aliased)
