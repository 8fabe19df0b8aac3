"""J as `newton` sees it: its derivatives from the generated kernel, and the care that floating point needs.

θ here belongs to centred columns. That changes no Newton step, and keeps a column's level out of the rounding.
"""

import math

import numpy as np
from numba.extending import register_jitable

from logreg.compile.jit import jit
from logreg.engine.linalg import Cholesky, decompose, dot, gather
from logreg.engine.newton import compiled_loop
from logreg.engine.newton.loop import TO_ROUNDING
from logreg.engine.newton.stopping import SAFE_PIVOT, row_limit
from logreg.engine.objective import EXACT, LARGEST_HESSIAN, Array
from logreg.engine.penalties.penalty import Penalty
from logreg.engine.rebased import rebase
from logreg.rows.local import Local, exact_sums
from logreg.solvers.exercise import Exercise
from logreg.solvers.run import LogisticRun
from logreg.solvers.trail import Trail

_ROUNDING = 1e-13  # a rise in J, relative to J, that says nothing about a step
_NOISE = 1e-11  # a predicted decrease, relative to J, that is put down to rounding once it stops shrinking
_AGREEMENT = 1e-9  # how far J may be above the estimators' minimum, relative to J
_STILL = row_limit(TO_ROUNDING, 1.0)  # the most that the last step may move a score
_REBASE_AT = (1, 8, 16, 32)  # the ill-conditioned Hessians at which better columns are sought

Derivatives = tuple[float, Array, Cholesky]  # J, ∇J and the factorised H


class Cost:
    """Steps are judged from the θ of the last call of `derivatives`."""

    def __init__(self, exercise: Exercise, ridge: float) -> None:
        if exercise.width >= LARGEST_HESSIAN:
            raise ValueError(
                f"newton forms the whole Hessian, so it takes fewer than {LARGEST_HESSIAN:,} columns, and X has "
                f"{exercise.width:,}. Use logreg.LogisticRegression."
            )
        self.exercise, self.trail = exercise, Trail()
        problem, self.start = exercise.task().pose(Penalty(ridge), exercise.start, np.empty(0, np.intp), {})
        self._problem = self._objective = problem
        self._ill, self._decrease = 0, math.inf
        self._small: tuple | None = None
        if compiled_loop.suits(problem):
            problem.known_extents = np.full(exercise.width, -1.0)
            rows = tuple(problem.rows.reduce(Local.of, problem.family, problem.centre))
            self._small = rows, problem.known_extents, problem.free, ridge, exercise.n
        if (first := self._evaluate(self.start, math.inf)) is None:
            exercise.matrix.check_finite()
            raise ValueError("X holds values too large to square (about 1e150). Rescale them.")
        self._next = first

    def _evaluate(self, theta: Array, highest: float) -> Derivatives | None:
        """None if J is above `highest`, or if the sums are not finite."""
        free, m = self._problem.free, self.exercise.n
        if self._small is not None:
            J, gradient, lower, scale, pivot = _evaluate_small(*self._small, theta)
            if pivot >= SAFE_PIVOT:
                return (J, gradient, Cholesky(lower, scale, free, pivot)) if highest >= J else None
        point = self._objective.evaluate(theta, EXACT)
        assert point.hessian is not None
        if not (point.value / m <= highest and math.isfinite(point.value + point.hessian.trace())):
            return None
        H = point.factor(free, _floor(point.gradient, point.value))
        return point.value / m, point.gradient / m, H._replace(scale=H.scale * math.sqrt(m))

    def derivatives(self, theta: Array) -> Derivatives:
        """At the start, or at the θ that `rises_at` has just passed and so has evaluated."""
        if self._next[2].pivot < SAFE_PIVOT:
            self._ill += 1
            # H has lost the digits that tell nearly collinear columns apart, so it is summed over other columns.
            if self._ill in _REBASE_AT and (better := rebase(self._problem, theta)):
                self._objective, self._small = better, None
                self._next = self._evaluate(theta, math.inf) or self._next
        self._theta, (self._J, self._gradient, self._H) = theta, self._next
        return self._next

    def rises_at(self, theta: Array) -> bool:
        if found := self._evaluate(theta, self._J * (1 + _ROUNDING)):
            self._next = found
        return not found

    def is_negligible(self, delta: Array) -> bool:
        """Whether a step neither lowers J nor moves a score. With separated classes it always moves one."""
        problem, before = self._problem, self._decrease
        self._decrease = decrease = -dot(self._gradient, delta) / 2
        if decrease > (_NOISE if decrease > 0.8 * before else TO_ROUNDING) * self._J:
            return False
        if abs(delta[0]) + dot(np.abs(delta[1:]), problem.extents()) <= _STILL:
            return True
        # A far row may move if it holds next to none of the curvature.
        curvatures, share = np.zeros(len(delta)), self._H.pivot if self._objective is problem else 1e-20
        curvatures[problem.free] = share * self.exercise.n / self._H.scale**2
        return problem.move(self._theta, delta, _STILL, curvatures) <= _STILL

    def record(self, theta: Array, J: float) -> None:
        self.trail.add(theta[None], [J])

    def finish(self, theta: Array, settled: bool) -> LogisticRun:
        """A negligible step on a sound H proves a minimum. Any other is checked against the estimators' solver."""
        problem, (steps, thetas) = self._problem, self.trail.ending_at(theta)
        thetas = problem.places.centred(thetas.T, problem.centre, -1).T
        if settled and not (self._objective is problem and self._H.intact and self._H.pivot >= SAFE_PIVOT):
            settled = self.exercise.lowest(thetas[-1], problem.penalty) >= self._J * (1 - _AGREEMENT)
        return self.exercise.finish(LogisticRun, steps, thetas, np.array(self.trail.history), settled)


@register_jitable
def _floor(gradient: Array, value: float) -> Array:
    """The least curvature for each coefficient: with less, its step would promise a J far below 0."""
    return gradient * (gradient / (4 * value + 1e-300))


@jit()
def _evaluate_small(
    rows: Local, extents: Array, free: Array, ridge: float, m: int, theta: Array
) -> tuple[float, Array, Array, Array, float]:
    """The usual case in one call, since on a few rows the Python would cost more than the sums.

    The pivot is 0 if H needs more care than a plain factorisation.
    """
    size, n, zero = len(theta), len(free), np.intp(0)
    gradient, hessian, lower, scale = np.empty(size), np.empty((size, size)), np.empty((n, n)), np.empty(n)
    value = exact_sums(rows, theta, True, gradient, hessian, extents)
    for j in range(1, size if ridge else 0):
        value += ridge * theta[j] ** 2 / 2
        gradient[j] += ridge * theta[j]
        hessian[j, j] += ridge
    is_plain = math.isfinite(hessian.sum()) and not gather(
        hessian, free, _floor(gradient, value), 0.0, zero, lower, scale
    )
    return value / m, gradient / m, lower, scale * math.sqrt(m), decompose(lower, zero, n) if is_plain else 0.0
