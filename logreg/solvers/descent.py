"""Gradient descent: on all rows, on a batch at a time, or on a row at a time."""

from functools import partial
from typing import Any

import numpy as np

from logreg.families import builtin
from logreg.rows.matrix import Matrix
from logreg.solvers.exercise import Exercise, amount, count
from logreg.solvers.loops import Descent, coefficients, descend, moments
from logreg.solvers.run import LogisticRun


def gradient_descent(
    X: Any,
    y: Any,
    learning_rate: float | None = None,
    *,
    start: Any = None,
    batch_size: int | None = None,
    max_iter: int = 10_000,
    tol: float = 1e-8,
    ridge: float = 0.0,
    shuffle: bool = True,
    seed: int | None = 0,
    fit_intercept: bool = True,
) -> LogisticRun:
    """Minimise J by steps against its gradient, from `start` or from θ = 0.

    history holds J before each pass over the rows, and thetas holds θ.
    With a learning_rate this is the textbook's θ ← θ − learning_rate ∇J, exactly. Without one, the steps are
    taken as if the columns were standardised, and their length adapts so that J never rises.
    It stops after max_iter passes, or when the gradient for standardised columns is shorter than tol.
    """
    exercise, ridge = Exercise(X, y, fit_intercept, start), amount(ridge, "ridge")
    batch = exercise.n if batch_size is None else min(count(batch_size, "batch_size"), exercise.n)
    max_iter, tol = count(max_iter, "max_iter"), amount(tol, "tol")
    adaptive = learning_rate is None
    step = _first_step(exercise, batch) if adaptive else amount(learning_rate, "learning_rate", positive=True)

    rows, ridge_per_row = exercise.dense(), ridge / exercise.n
    scales = _scales(exercise, rows, ridge_per_row, adaptive)
    kernel = builtin("binomial").address("loss")
    matrix, shuffles = Matrix(exercise.n, rows, None), bool(shuffle) and batch < exercise.n
    descent = Descent(kernel, rows, matrix.parts, exercise.y, *scales, ridge_per_row, batch, adaptive, shuffles, tol)
    order, rng = np.arange(exercise.n * (batch < exercise.n)), np.random.default_rng(seed)
    loop = partial(descend, descent, np.array([step]), order, rng if shuffles else None)
    steps, thetas, history, flat = exercise.repeat(loop, max_iter, descent.centre if adaptive else None)
    converged = flat and (ridge > 0 or exercise.has_minimum(thetas[-1]))
    return exercise.finish(LogisticRun, steps, thetas, history, converged)


def _scales(
    exercise: Exercise, rows: np.ndarray, ridge: float, adaptive: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centre, metric and yardstick of a Descent."""
    centre, plain, yardstick = (coefficients(exercise.width) for _ in range(3))
    centre[: exercise.width], square = moments(rows, adaptive and exercise.fit_intercept)
    if not np.isfinite(square).all():
        exercise.matrix.check_finite()
        raise ValueError(f"Column {np.isfinite(square).argmin()} of X is too large to square: rescale it")
    # At θ = 0 a slope's curvature is square / 4 + ridge. Only a ridge moves a constant column's slope.
    np.divide(1.0, square + 4 * ridge, out=yardstick[: exercise.width], where=square + ridge > 1e-300)
    plain[: exercise.width] = 1.0
    plain[-1] = yardstick[-1] = exercise.fit_intercept
    return centre, yardstick if adaptive else plain, yardstick


def _first_step(exercise: Exercise, batch: int) -> float:
    """Within what a batch's curvature allows, and short enough for a pass to average out its noise."""
    return min(4.0, 4.0 * batch / (exercise.width + 1), 50.0 * batch / exercise.n)
