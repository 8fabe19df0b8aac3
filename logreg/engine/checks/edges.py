"""A further parameter whose best value is an end of its range, which its link puts at infinity."""

from collections.abc import Callable
from copy import copy

import numpy as np

from logreg.engine.newton.loop import Run
from logreg.engine.objective import Array
from logreg.engine.problem import Problem

_FAR = 32.0  # on the link's scale, so that the parameter is within 1e-14 of its end
_FLAT = 1e-4  # a curvature at which an estimate says nothing
_WAY_BACK = np.arange(4.0, 41.0, 4.0)


def reach_edges(problem: Problem, run: Run, solve: Callable[[Problem, Array], Run]) -> Run:
    """Hold at its edge each parameter that is better there than anywhere on the way. The problem notes which."""
    for channel in range(1, 1 + len(problem.family.parameters)):
        hessian = run.point.hessian
        if problem.pinned[channel] or (run.converged and (hessian is None or hessian[channel, channel] > _FLAT)):
            continue
        places, scale = problem.places.of_channel(channel), abs(run.value) + problem.size
        for side in (-1.0, 1.0):
            theta = run.theta.copy()
            theta[places] = 0.0
            theta[channel] = side * max(_FAR, side * run.theta[channel])
            if not problem.evaluate(theta, None).value <= run.value + 1e-9 * scale:
                continue
            held = copy(problem)
            held.hold(channel, side)
            far = solve(held, theta)
            steps = np.outer(-side * _WAY_BACK, np.arange(len(theta)) == channel)
            if not any(problem.evaluate(far.theta + step, None).value < far.value - 1e-11 * scale for step in steps):
                problem.hold(channel, side)
                return reach_edges(problem, far.after(run), solve)
    return run
