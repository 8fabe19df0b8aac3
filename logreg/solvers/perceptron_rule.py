"""The perceptron."""

from functools import partial
from typing import Any

import numpy as np

from logreg.solvers.exercise import Exercise, amount, count
from logreg.solvers.loops import coefficients, correct_mistakes
from logreg.solvers.run import Run


def perceptron(
    X: Any,
    y: Any,
    learning_rate: float = 1.0,
    *,
    max_iter: int = 1000,
    shuffle: bool = False,
    seed: int | None = 0,
    fit_intercept: bool = True,
) -> Run:
    """Update θ ← θ + learning_rate (y − h) x row by row from θ = 0, where h is 1 if θᵀx ≥ 0 and else 0.

    It has converged when a pass makes no mistake, which can happen only if a plane separates the classes.
    history holds the mistakes of each pass.
    """
    rate, max_iter = amount(learning_rate, "learning_rate", positive=True), count(max_iter, "max_iter")
    exercise = Exercise(X, y, fit_intercept)
    theta, order, rng = coefficients(exercise.width), np.arange(exercise.n), np.random.default_rng(seed)
    settings = (rate, exercise.fit_intercept, bool(shuffle))
    loop = partial(correct_mistakes, exercise.dense(), exercise.y, *settings, theta, order, rng)
    history, converged = exercise.repeat(loop, max_iter)
    return exercise.finish(Run, np.r_[theta[-1], theta[: exercise.width]], history.astype(int), converged)
