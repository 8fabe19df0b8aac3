"""A further parameter whose best value is an end of its range, which its link puts at infinity."""

from collections.abc import Callable
from copy import copy

import numpy as np

from logreg.engine.newton.loop import Run
from logreg.engine.objective import Array
from logreg.engine.problem import Problem
from logreg.families import Parameter

FAR = 32.0  # on a log or logit scale, so that the parameter is within 1e-14 of its end
_NEAR, _SUSPECT = 10.0, 6.0
_FLAT = 1e-4  # a curvature at which an estimate says nothing, for rows of weight 1
_WAY_BACK = np.arange(FAR - 4, -4, -2)
_TIE = 1e-11

Solve = Callable[[Problem, Array], Run]


def reach_edges(problem: Problem, run: Run, solve: Solve, restarts: int = 2) -> Run:
    """Hold at its edge each parameter that is better there than anywhere on the way. The problem notes which.

    Near an edge the objective is flat, so a run can also stall there beside a better value within the range.
    """
    for channel, parameter in enumerate(problem.family.parameters, 1):
        if problem.pinned[channel] or not _is_suspect(problem, run, channel):
            continue
        scale = abs(run.value) + problem.size
        for side in (-1.0, 1.0):
            start = _at_edge(problem, run, channel, side)
            if start is None:
                continue
            held = copy(problem)
            held.hold(channel, side)
            far = solve(held, start)
            within = np.tile(far.theta, (len(_WAY_BACK), 1))
            within[:, channel] = side * _on_link(parameter, _WAY_BACK)
            values = np.nan_to_num([problem.evaluate(theta, None).value for theta in within], nan=np.inf)
            if values.min() >= far.value - _TIE * scale:
                problem.hold(channel, side)
                return reach_edges(problem, far.after(run), solve, restarts)
            if restarts and values.min() < run.value:
                return reach_edges(problem, solve(problem, within[values.argmin()]).after(run), solve, restarts - 1)
    return run


def off_edges(problem: Problem, theta: Array) -> Array:
    """A warm start with each parameter drawn back from its edge, where its derivatives are only rounding."""
    for channel, parameter in enumerate(problem.family.parameters, 1):
        if not problem.pinned[channel] and abs(theta[channel]) >= _on_link(parameter, FAR / 2):
            nearer = theta.copy()
            nearer[channel] = np.copysign(_on_link(parameter, _NEAR), theta[channel])
            before, after = (problem.evaluate(point, None).value for point in (theta, nearer))
            theta = nearer if after <= before + 0.01 * (abs(before) + problem.size) else theta
    return theta


def _on_link(parameter: Parameter, distance: Array | float) -> Array | float:
    """A parameter without a link must itself grow as large as the others' exponentials."""
    return np.sinh(distance) if parameter.link == "identity" else distance


def _is_suspect(problem: Problem, run: Run, channel: int) -> bool:
    hessian = run.point.hessian
    is_flat = hessian is not None and not hessian[channel, channel] > _FLAT * problem.weight / problem.rows.n_rows
    return is_flat or not run.converged or abs(run.theta[channel]) > _SUSPECT


def _at_edge(problem: Problem, run: Run, channel: int, side: float) -> Array | None:
    """The run's θ with the parameter at one end, if the objective has a limit there that is no worse."""
    parameter, noise = problem.family.parameters[channel - 1], 1e-9 * (abs(run.value) + problem.size)
    far = max(_on_link(parameter, FAR), side * run.theta[channel])
    theta, farther = run.theta.copy(), run.theta.copy()
    for point, distance in ((theta, far), (farther, 1.25 * far)):
        point[problem.places.of_channel(channel)] = 0.0
        point[channel] = side * distance
    value = problem.evaluate(theta, None).value
    is_limit = value <= run.value + noise and abs(problem.evaluate(farther, None).value - value) <= noise
    return theta if is_limit else None
