"""The easy Newton steps of a small problem, taken in compiled code.

On a hundred rows a step costs less than the Python that would direct it. This loop takes whole, undamped steps on
the exact Hessian for as long as they converge as they should, and at the first sign of anything else hands its
point to `minimize`.
"""

import math
from collections.abc import Iterator

import numpy as np

from logreg.compile.jit import jit
from logreg.compile.simd import compact
from logreg.engine.few_rows import FewRows, add_penalty
from logreg.engine.linalg import Cholesky, decompose, gather, substitute
from logreg.engine.newton.loop import Run
from logreg.engine.newton.stopping import ALIGNED, SAFE_PIVOT, STALE, before_exact, is_near, move_bound, row_limit
from logreg.engine.objective import Array, Point
from logreg.engine.penalties.penalty import Kinks
from logreg.engine.penalties.quadratic import Face, minimize_quadratic, smallest_pivot
from logreg.engine.problem import Problem
from logreg.rows.local import Local, exact_sums

_MOST_STEPS = 14
_LONGEST_STEP = 500e3  # nanoseconds; above this, threads and cheaper curvature gain more
_PENALTIES = 25  # in one call, so that progress shows and Ctrl-C is seen
_QUICK = 0.2  # the decrease shrinks by this or more at each step, once Newton's method has taken hold
_AS_GOOD_AS_NEW = 1e-4  # a Hessian serves again after a step this short, while it shrinks the gap this fast
_ASTRAY = 4  # steps
_MOST_EXPLAINED = 0.5  # beyond this R², columns that are not normal make the discriminant far too long
_ONCE = np.ones(1)
_STEPS, _GAP, _PIVOT, _LOSS, _MOVE, _HISTORY = range(6)  # the columns of the notes on each fit


def suits(problem: Problem) -> bool:
    cost = problem.survey.costs.sweep + problem.survey.costs.gram + len(problem.free) ** 3 / 50
    return cost < _LONGEST_STEP and problem.family.channels == 1 and problem.rows.is_local


def run(
    problem: Problem,
    theta: Array,
    tolerance: float,
    max_iter: float,
    end_exact: bool = False,
    rough: bool = False,
    jeffreys: FewRows | None = None,
) -> Run:
    """A run that has either converged or stopped where `minimize` should go on. `jeffreys` adds that penalty."""
    size, n = len(theta), len(problem.free)
    start, gradient, hessian, face = theta, np.empty(size), np.empty((size, size)), Face.empty(n)
    found, notes = np.empty((1, size)), np.zeros((1, _HISTORY + _MOST_STEPS))
    may_reuse = problem.penalty.alpha > 0  # without a penalty, the proof of a maximum needs the last Hessian exact
    least = problem.size if jeffreys is None else float(size)  # Firth's objective may pass through 0
    limits = *_limits(problem, tolerance, end_exact, rough), least, int(min(max_iter, _MOST_STEPS)), may_reuse
    stated, family = _stated(problem), problem.family
    is_logit = family.has_odds and family.classes == 2 and not family.is_derived and jeffreys is None
    events = float(problem.survey.totals[1]) / problem.weight if is_logit else 0.0
    for share in (events, 0.0):  # where the discriminant soon leads astray, plain steps get their turn
        theta = start.copy()
        done = _newton(*stated, jeffreys, share, _ONCE, *limits, theta, gradient, hessian, face, found, notes)
        if done or not share or problem.kinks or notes[0, _STEPS] > _ASTRAY or start[1:].any():
            break
    problem.known_extents = stated[1]
    steps, gap, pivot, _, move, *history = notes[0].tolist()
    history = history[: int(steps)]
    if not done:
        return Run(theta, math.nan, Point(theta, math.nan, gradient), None, history, math.inf, False)
    factor = None if problem.kinks else Cholesky(face.lower, face.scale, problem.free, pivot)
    point = Point(theta, history[-1], gradient, hessian, exact=not may_reuse)
    share = gap / (abs(point.value) + least)
    return Run(found[0], point.value - gap, point, factor, history, share, True, None, pivot, False, ALIGNED * move)


def run_along(
    problem: Problem, theta: Array, tolerance: float, multiples: Array
) -> Iterator[tuple[Array, Array, Array]]:
    """Thetas, losses and counts of steps for these multiples of the penalty, in batches, while all goes well."""
    size, stated = len(theta), _stated(problem)
    room = theta.copy(), np.empty(size), np.empty((size, size)), Face.empty(len(problem.free))
    limits = *_limits(problem, tolerance, False, False), problem.size, _MOST_STEPS, True
    for first in range(0, len(multiples), _PENALTIES):
        batch = multiples[first : first + _PENALTIES].copy()
        found, notes = np.empty((len(batch), size)), np.zeros((len(batch), _HISTORY + _MOST_STEPS))
        done = _newton(*stated, None, 0.0, batch, *limits, *room, found, notes)
        yield found[:done], notes[:done, _LOSS], notes[:done, _STEPS].astype(int)
        if done < len(batch):
            return


def _limits(problem: Problem, tolerance: float, end_exact: bool, rough: bool) -> tuple[float, float, float]:
    limit = math.inf if rough else row_limit(tolerance, problem.steepness)
    return before_exact(tolerance, end_exact), limit, STALE / problem.steepness


def _stated(problem: Problem) -> tuple[Local, Array, Array, Array, Kinks | None]:
    extents = np.full(problem.rows.n_columns, -1.0) if problem.known_extents is None else problem.known_extents
    ridge = np.zeros(len(problem.pinned)) if problem.ridge is None else problem.ridge
    return problem.rows.reduce(Local.of, problem.family, problem.centre), extents, problem.free, ridge, problem.kinks


@jit()
def _newton(
    rows: Local, extents: Array, free: Array, ridge: Array, kinks: Kinks | None,
    jeffreys: FewRows | None, events: float, multiples: Array,
    tolerance: float, limit: float, stale: float, least: float, most_steps: int, may_reuse: bool,
    theta: Array, gradient: Array, hessian: Array, face: Face, found: Array, notes: Array,
) -> int:  # fmt: skip
    """Solve for each multiple of the penalty in turn, and return how many were solved.

    theta, the gradient and the Hessian are left at the last point that was accepted.
    `events` is their share of the rows if the model is a logit, and otherwise 0.
    """
    compact()
    size, zero = len(theta), np.intp(0)
    trial, l1, no_floor = np.empty(size), np.zeros(size), np.zeros(size)
    drift = 0.0  # how far the rows may have moved since the Hessian was taken
    loss = in_gradient = in_hessian = 0.0  # the last two are the multiples of the ridge that each holds
    for a in range(len(multiples)):
        multiple, value, previous, fresh = multiples[a], math.inf, math.inf, True
        for j in range(size):
            trial[j] = theta[j]
            if kinks is not None:
                l1[j] = multiple * kinks.l1[j]
        for steps in range(most_steps + 1):
            if steps or not a:
                loss = exact_sums(rows, trial, fresh, gradient, hessian, extents)
                if jeffreys is not None:
                    loss += add_penalty(jeffreys, trial, np.bool_(fresh), gradient, hessian)[0]  # or it compiles twice
                in_gradient, in_hessian, drift = 0.0, 0.0 if fresh else in_hessian, 0.0 if fresh else drift
            reached = loss + _cost(trial, multiple, ridge, l1)
            scale = abs(reached) + least
            if steps == most_steps or not reached < (value + 1e-13 * scale - 1e-4 * previous if steps else math.inf):
                return a
            value = notes[a, _HISTORY + steps] = reached
            notes[a, _STEPS] = steps
            for j in range(size):
                theta[j] = trial[j]
                gradient[j] += (multiple - in_gradient) * ridge[j] * trial[j]
                hessian[j, j] += (multiple - in_hessian) * ridge[j]
            in_gradient = in_hessian = multiple

            if kinks is None:
                if fresh:
                    floored = gather(hessian, free, no_floor, 0.0, zero, face.lower, face.scale)
                    notes[a, _PIVOT] = 0.0 if floored else decompose(face.lower, zero, len(free))
                if not notes[a, _PIVOT] > SAFE_PIVOT:
                    return a
                step, decrement = substitute(face.lower, face.scale, free, gradient), 0.0
                for j in range(size):
                    decrement += step[j] * gradient[j]
                    trial[j] -= step[j]
            else:
                face.filled[0] = 0 if fresh else face.filled[0]
                bends = Kinks(l1, kinks.lower, kinks.upper)
                step, decrement = minimize_quadratic(hessian, free, bends, theta, gradient, face)
                for j in range(size):
                    trial[j] = min(max(trial[j] + step[j], kinks.lower[j]), kinks.upper[j])
            for j in range(size):
                if not (0.0 <= hessian[j, j] < math.inf and 0.0 <= decrement < 8 * scale):
                    return a

            move = move_bound(step, extents, np.intp(1), ALIGNED)
            if is_near(decrement, tolerance, scale) and move <= limit:
                if kinks is not None:
                    notes[a, _PIVOT] = smallest_pivot(face.lower, face.filled[0])
                if not notes[a, _PIVOT] > SAFE_PIVOT:
                    return a
                notes[a, _STEPS], notes[a, _GAP], notes[a, _MOVE] = steps + 1, decrement / 2, move
                break
            if kinks is None and steps == 0 and events > 0.0 and len(rows.offset) == 0:
                move *= _to_discriminant(theta, trial, free, gradient[0], hessian[0, 0], decrement, events)
            is_quick = decrement <= (_QUICK if fresh else _AS_GOOD_AS_NEW) * previous < math.inf
            drift += move
            reuses = may_reuse and is_quick and decrement < _AS_GOOD_AS_NEW * scale and drift <= stale
            previous, fresh = decrement, not reuses
        notes[a, _LOSS] = value - notes[a, _GAP] - _cost(trial, multiple, ridge, l1)
        for j in range(size):
            found[a, j] = trial[j]
    return len(multiples)


@jit(no_cpython_wrapper=True)
def _to_discriminant(
    theta: Array, trial: Array, free: Array, slope: float, curvature: float, decrement: float, events: float
) -> float:
    """Carry a logit's step from the model without slopes on to Fisher's linear discriminant. Returns the stretch.

    That step is least squares, and the discriminant is longer by 1 / (1 - R²). For normal columns it estimates the
    logit's own coefficients, which saves a step or two. `slope` and `curvature` are the intercept's.
    """
    compact()
    is_null = free[0] == 0 and abs(slope) < 1e-9 * curvature
    for j in range(1, len(theta)):
        is_null &= theta[j] == 0.0
    if not is_null:
        return 1.0
    stretch = 1 / (1 - min(decrement / curvature * events * (1 - events), _MOST_EXPLAINED))
    trial[0] -= (0.5 - events) * decrement / curvature  # the boundary lies midway between the classes' means
    for j in range(len(theta)):
        trial[j] = theta[j] + stretch * (trial[j] - theta[j])
    return stretch


@jit(no_cpython_wrapper=True)
def _cost(theta: Array, multiple: float, ridge: Array, l1: Array) -> float:
    cost = 0.0
    for j in range(len(theta)):
        cost += (multiple * ridge[j] * theta[j] / 2) * theta[j] + l1[j] * abs(theta[j])
    return cost
