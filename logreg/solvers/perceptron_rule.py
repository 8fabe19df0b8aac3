"""The perceptron."""

from functools import partial
from typing import Any

import numpy as np

from logreg.solvers.exercise import Exercise, amount, count
from logreg.solvers.loops import correct_mistakes
from logreg.solvers.run import Run


def perceptron(
    X: Any,
    y: Any,
    learning_rate: float = 1.0,
    *,
    start: Any = None,
    max_iter: int = 1000,
    shuffle: bool = False,
    seed: int | None = 0,
    fit_intercept: bool = True,
) -> Run:
    """Update θ ← θ + learning_rate (y − h) x row by row, where h is 1 if θᵀx ≥ 0 and else 0.

    It begins at `start` or at θ = 0. It has converged when a pass makes no mistake, which can happen only if a
    plane separates the classes. history holds the mistakes of each pass, and thetas holds θ before it.
    """
    rate, max_iter = amount(learning_rate, "learning_rate", positive=True), count(max_iter, "max_iter")
    exercise = Exercise(X, y, fit_intercept, start)
    settings = rate, exercise.fit_intercept, bool(shuffle), np.arange(exercise.n), np.random.default_rng(seed)
    loop = partial(correct_mistakes, exercise.dense(), exercise.y, *settings)
    exercise.matrix.check_finite()
    steps, thetas, history, converged = exercise.repeat(loop, max_iter, None)
    return exercise.finish(Run, steps, thetas, history.astype(int), converged)
