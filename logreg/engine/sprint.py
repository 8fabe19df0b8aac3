"""The easy Newton steps of a small problem, taken in compiled code.

On a hundred rows a step costs less than the Python that would direct it. A sprint takes whole, undamped steps on
the exact Hessian for as long as they converge as they should, and at the first sign of anything else hands its
point to `minimize`.
"""

import math
from collections.abc import Iterator

import numpy as np

from logreg.generated.support import jit
from logreg.rows.block import Block
from logreg.rows.local import Local, exact_sums
from logreg.rows.simd import compact

from .linalg import Cholesky, decompose, gather, substitute
from .newton import QUICK, Run, before_exact
from .objective import Array, Point
from .penalty import Kinks
from .problem import Problem
from .quadratic import Face, minimize_quadratic

_MOST_STEPS = 14
_LONGEST_STEP = 500e3  # nanoseconds; above this, threads and cheaper curvature gain more
_PENALTIES = 25  # in one call, so that progress shows and Ctrl-C is seen
_SAFE_PIVOT = 1e-11


def suits(problem: Problem) -> bool:
    cost = sum(problem.survey.costs) + len(problem.free) ** 3 / 50
    return cost < _LONGEST_STEP and problem.family.channels == 1 and isinstance(problem.rows, Block)


def sprint(problem: Problem, theta: Array, tolerance: float, max_iter: float, end_exact: bool = False) -> Run:
    """A run that has either converged or stopped where `minimize` should go on."""
    size, n = len(theta), len(problem.free)
    theta, gradient, hessian, face = theta.copy(), np.empty(size), np.empty((size, size)), Face.empty(n)
    found, notes = np.empty((1, size)), np.empty((1, _MOST_STEPS + 4))
    limits = before_exact(tolerance, end_exact), problem.size, int(min(max_iter, _MOST_STEPS))
    done = _sprint(*_stated(problem), _ONCE, *limits, theta, gradient, hessian, face, found, notes)
    steps, gap, pivot, _, *history = notes[0].tolist()
    history = history[: int(steps)]
    if not done:
        return Run(theta, math.nan, Point(theta, math.nan, gradient), None, history, math.inf, False)
    factor = None if problem.kinks else Cholesky(face.lower, face.scale, problem.free, pivot)
    point = Point(theta, history[-1], gradient, hessian)
    return Run(found[0], point.value - gap, point, factor, history, gap / (abs(point.value) + problem.size), True)


def sprint_along(
    problem: Problem, theta: Array, tolerance: float, multiples: Array
) -> Iterator[tuple[Array, Array, Array]]:
    """Thetas, losses and counts of steps for these multiples of the penalty, in batches, while all goes well."""
    size, stated = len(theta), _stated(problem)
    room = theta.copy(), np.empty(size), np.empty((size, size)), Face.empty(len(problem.free))
    limits = before_exact(tolerance, False), problem.size, _MOST_STEPS
    for first in range(0, len(multiples), _PENALTIES):
        batch = multiples[first : first + _PENALTIES].copy()
        found, notes = np.empty((len(batch), size)), np.empty((len(batch), _MOST_STEPS + 4))
        done = _sprint(*stated, batch, *limits, *room, found, notes)
        yield found[:done], notes[:done, 3], notes[:done, 0].astype(int)
        if done < len(batch):
            return


_ONCE = np.ones(1)


def _stated(problem: Problem) -> tuple[Local, Array, Array, Kinks | None]:
    assert isinstance(problem.rows, Block)
    ridge = np.zeros(len(problem.pinned)) if problem.ridge is None else problem.ridge
    return Local.of(problem.rows, problem.family, problem.centre), problem.free, ridge, problem.kinks


@jit()
def _sprint(
    rows: Local, free: Array, ridge: Array, kinks: Kinks | None, multiples: Array,
    tolerance: float, least: float, most_steps: int,
    theta: Array, gradient: Array, hessian: Array, face: Face, found: Array, notes: Array,
) -> int:  # fmt: skip
    """Solve for each multiple of the penalty in turn, and return how many were solved.

    A line of `notes` gets the number of steps, the last gap, the smallest pivot, the loss, and the history.
    """
    compact()
    size, zero = len(theta), np.intp(0)
    trial, l1, no_floor = np.empty(size), np.zeros(size), np.zeros(size)
    loss = applied = 0.0  # the gradient and the Hessian hold `applied` times the ridge
    for a in range(len(multiples)):
        value = previous = decrement = math.inf
        for j in range(size):
            trial[j] = theta[j]
            if kinks is not None:
                l1[j] = multiples[a] * kinks.l1[j]
        notes[a, 0] = 0
        for steps in range(most_steps):
            if steps or not a:
                loss, applied = exact_sums(rows, trial, gradient, hessian), 0.0
            now = loss
            for j in range(size):
                now += (multiples[a] * ridge[j] * trial[j] / 2) * trial[j] + l1[j] * abs(trial[j])
                gradient[j] += (multiples[a] - applied) * ridge[j] * trial[j]
                hessian[j, j] += (multiples[a] - applied) * ridge[j]
                if not 0.0 <= hessian[j, j] < math.inf:
                    return a
            applied, scale = multiples[a], abs(now) + least
            if not now < (value + 1e-13 * scale - 1e-4 * decrement if steps else math.inf):
                notes[a, 0] = max(steps - 1, 0)
                return a
            for j in range(size):
                theta[j] = trial[j]
            value = notes[a, 4 + steps] = now
            if kinks is None:
                floored = gather(hessian, free, no_floor, 0.0, zero, face.lower, face.scale)
                notes[a, 2] = decompose(face.lower, zero, len(free))
                if floored or notes[a, 2] < _SAFE_PIVOT:
                    return a
                step, decrement = substitute(face.lower, face.scale, free, gradient), 0.0
                for j in range(size):
                    decrement += step[j] * gradient[j]
                    trial[j] -= step[j]
            else:
                face.filled[0] = 0
                step, decrement = minimize_quadratic(
                    hessian, free, Kinks(l1, kinks.lower, kinks.upper), theta, gradient, face
                )
                for j in range(size):
                    trial[j] = min(max(trial[j] + step[j], kinks.lower[j]), kinks.upper[j])
            notes[a, 0], notes[a, 1] = steps, decrement / 2
            if not 0.0 <= decrement < 8 * scale:
                return a
            if decrement / 2 <= tolerance * scale and (
                decrement <= QUICK * previous < math.inf or decrement < 1e-28 * scale
            ):
                break
            previous = decrement
        else:
            notes[a, 0] = max(most_steps - 1, 0)
            return a
        notes[a, 0], notes[a, 3] = notes[a, 0] + 1, value - decrement / 2
        for j in range(size):
            found[a, j] = trial[j]
            notes[a, 3] -= (multiples[a] * ridge[j] * trial[j] / 2) * trial[j] + l1[j] * abs(trial[j])
    return len(multiples)
