"""With an L1 penalty most coefficients stay 0, so Newton's method runs on a few columns at a time."""

import numpy as np

from logreg.rows.block import Block

from .newton import Run, minimize
from .objective import Array, Point
from .problem import Problem
from .schedule import Thrifty
from .start import first_point

_FEW_COLUMNS = 100


def suits(problem: Problem) -> bool:
    penalty = problem.penalty
    is_wide = problem.rows.n_columns > _FEW_COLUMNS and isinstance(problem.rows, Block)
    return is_wide and penalty.alpha * penalty.l1_ratio > 0


def minimize_in_sets(problem: Problem, point: Point, tolerance: float, max_iter: float) -> Run:
    """Solve on the columns most likely to matter, and add others until none breaks the optimality conditions."""
    history: list[float] = []
    columns, finished = np.empty(0, dtype=np.intp), False
    while True:
        pressure, active = _pressure(problem, point)
        outside = np.ones(len(pressure), dtype=bool)
        outside[columns] = False
        waiting = int(np.count_nonzero(pressure[outside] > 1))
        if finished and not waiting:
            return run._replace(theta=point.theta, value=point.value, point=point, history=history)  # noqa: F821
        wanted = int(np.count_nonzero(pressure > 1))
        size = min(max(2 * active, _FEW_COLUMNS), wanted + wanted // 4 + 20)
        if finished:  # never drop a column after a full solve, so that the sets cannot cycle
            pressure[columns], size = np.inf, len(columns) + min(waiting + 10, max(len(columns), 10))
        columns = (
            np.sort(np.argsort(-pressure)[:size]) if 2 * size < len(pressure) else np.arange(len(pressure))
        )
        finished = finished or size >= wanted or len(columns) == len(pressure) or len(history) > 200
        whole = len(columns) == len(pressure)
        part, places = problem.select(columns, problem.rows if whole else problem.rows.select(columns))
        schedule = Thrifty(part)
        start = first_point(part, point.theta[places], schedule, cold=False)
        run = minimize(
            part,
            start,
            tolerance if finished else 1e-4,
            max_iter - len(history),
            schedule,
            rough=not finished,
        )
        history += run.history
        theta = point.theta.copy()
        theta[places] = run.theta
        problem.curvature = part.curvature
        point = problem.evaluate(theta, None)
        if len(history) >= max_iter or not run.converged:
            return run._replace(theta=theta, value=point.value, point=point, history=history, converged=False)


def _pressure(problem: Problem, point: Point) -> tuple[Array, int]:
    """For each column, its gradient over its penalty: above 1 it wants to enter. Infinite if it is in already."""
    assert problem.kinks is not None
    l1, lower, upper = (problem.slopes(array) for array in problem.kinks)
    gradient, inside = problem.slopes(point.gradient), (problem.slopes(point.theta) != 0) | (l1 == 0)
    pull = np.where(gradient > 0, gradient * (lower < 0), -gradient * (upper > 0))
    pressure = np.divide(pull, l1, out=np.full(pull.shape, np.inf), where=~inside)
    pressure[problem.slopes(problem.pinned) & (problem.slopes(point.theta) == 0)] = 0.0
    pressure = pressure.max(axis=0)
    return pressure, int(np.count_nonzero(pressure == np.inf))
