"""From the latest curvature and the steps since, the next step."""

import math
from typing import NamedTuple

import numpy as np

from logreg.compile.jit import jit
from logreg.engine.linalg import Cholesky, dot, inner
from logreg.engine.objective import Array, Diagonal, Objective, Point
from logreg.engine.penalties.active_set import minimize_by_root
from logreg.engine.penalties.coordinate import minimize_by_column
from logreg.engine.penalties.penalty import piece
from logreg.engine.penalties.quadratic import LARGEST_IN_ONE_CALL, Face, minimize_quadratic


class Step(NamedTuple):
    direction: Array
    decrement: float  # -slope·direction: twice the decrease that the model predicts
    slope: Array  # the gradient, or with kinks the subgradient nearest to 0
    low: Array | None = None  # a move along the direction stops at these ends
    high: Array | None = None

    def take(self, theta: Array, length: float) -> Array:
        moved = theta + (self.direction if length == 1 else length * self.direction)
        return moved if self.low is None else np.clip(moved, self.low, self.high, out=moved)


class Model:
    """A Hessian or its diagonal, corrected by L-BFGS for what the gradient has done since it was taken."""

    def __init__(self, objective: Objective, memory: int) -> None:
        self.objective, self.memory = objective, memory
        self.factor: Cholesky | None = None
        self.quadratic: tuple[Array, Face] | None = None  # with kinks, the Hessian itself is needed too
        self.diagonal: Diagonal | None = None
        self.pairs: Array | None = None  # a ring of (change in theta, change in gradient)
        self.learnt = 0
        self.stretch = 1.0  # of the diagonal's inverse, in the last step
        self.is_by_column = False
        self.source: Point | None = None  # the point whose Hessian is in use

        # Levenberg and Marquardt's damping, in units of the largest diagonal seen beside its value. It holds back
        # the directions in which rows have saturated, for which the line search would cut all directions short.
        self.damping, self.is_damped = 0.0, False
        self.stiffest: Array | None = None

    @property
    def trusted(self) -> bool:
        """Whether the decrement measures the distance to the minimum, even when the Hessian is not exact."""
        return self.factor is not None and self.factor.intact and not self.is_damped

    @property
    def pivot(self) -> float:
        """How well conditioned the Hessian is, over the entries that the last step solved for."""
        if self.source is None:
            return 1.0
        if self.quadratic is not None:
            return self.quadratic[1].pivot()
        return self.source.pivot if self.factor is None else self.factor.pivot

    @property
    def taken_at(self) -> Array | None:
        return None if self.source is None else self.source.theta

    @property
    def curvatures(self) -> Array | None:
        """For each entry, the curvature that is left to it once the others have moved, or a little less."""
        if self.source is None or self.source.hessian is None:
            return None
        pivot = self.pivot if self.source.root is None else 1e-20
        return np.abs(self.source.hessian.diagonal()) * pivot

    def adapt(self, length: float, is_near: bool) -> None:
        """Set the damping of the next Hessian from how much of the last step the line search kept."""
        if is_near:
            self.damping = 0.0
        elif length < 0.1 and (self.diagonal is None or self.is_by_column):
            self.damping = min(max(30 * self.damping, 1e-3 if self.is_by_column else 1e-6), 1.0)
        elif length == 1:
            self.damping *= 0.1 if self.damping > 1e-12 else 0.0

    def _scale(self, point: Point) -> float:
        return abs(point.value) + self.objective.size + 1e-300

    def _damping(self, point: Point, diagonal: Array) -> Array:
        """What to add to this diagonal."""
        self.stiffest = np.maximum(diagonal / self._scale(point), 0.0 if self.stiffest is None else self.stiffest)
        return self.damping * self._scale(point) * self.stiffest

    def _start_from(self, point: Point, hessian: Array) -> None:
        objective, self.factor, self.quadratic, self.diagonal = self.objective, None, None, None
        self.source = point
        if point.root is not None:
            self.factor = point.factor(objective.free) if objective.kinks is None else None
            return
        diagonal, scale = hessian.diagonal(), self._scale(point)
        damping = self._damping(point, diagonal)
        self.is_damped = self.damping > 0
        if self.is_damped:
            hessian = hessian.copy()
            np.fill_diagonal(hessian, diagonal + damping)
        # No entry alone can gain more than the whole value; this holds back one whose curvature underflowed.
        floor = point.gradient * (point.gradient / (4 * scale))
        if objective.kinks is None:
            self.factor = Cholesky.of(hessian, objective.free, floor)
        else:
            if not objective.is_convex and Cholesky.of(hessian, objective.free, floor).damping:
                _, low, high = piece(point.theta, point.gradient, objective.kinks)
                hessian = _definite(hessian, objective.free[(low < high)[objective.free]], floor)
            self.quadratic = _convex(hessian, objective.free, floor), Face.empty(len(objective.free))

    def learn(self, point: Point, previous: Point | None = None) -> None:
        """Take in a new point. With no `previous`, forget the steps so far."""
        self.is_by_column = point.by_column is not None
        if point.hessian is not None:
            self._start_from(point, point.hessian)
        if point.diagonal is not None:
            self.diagonal, self.source, self.factor, self.quadratic = point.diagonal, None, None, None
        if previous is None or point.hessian is not None:
            self.learnt = 0
        else:
            if self.pairs is None:
                self.pairs = np.empty((self.memory, 2, len(point.theta)))
            change, response = self.pairs[self.learnt % self.memory]
            np.subtract(point.theta, previous.theta, out=change)
            np.subtract(point.gradient, previous.gradient, out=response)
            self.learnt += 1

    def step(self, point: Point) -> Step:
        kinks, theta = self.objective.kinks, point.theta
        if kinks is None:
            direction = self._descend(point.gradient, None)
            for group in () if self.trusted or self.factor is None else self.objective.shifts:
                direction[group] -= direction[group].mean(axis=1, keepdims=True)  # damping unbalances a step
            return Step(direction, -dot(direction, point.gradient), point.gradient)
        slope, low, high = piece(theta, point.gradient, kinks)
        if self.source is not None and self.source.root is not None:
            direction, decrement = minimize_by_root(self.source.root, self.objective.free, kinks, theta, point.gradient)
            return Step(direction, decrement, slope, kinks.lower, kinks.upper)
        if point.by_column is not None and point.diagonal is not None:
            objective, damping = self.objective, self._damping(point, point.diagonal.entries)
            ridge = np.zeros(len(theta)) if objective.ridge is None else objective.ridge
            model = point.by_column, ridge, damping, self._scale(point), objective.free, objective.class_slopes, kinks
            return Step(*minimize_by_column(*model, theta, point.gradient), slope, kinks.lower, kinks.upper)
        moving, quadratic = np.zeros(len(theta), bool), self.quadratic
        moving[self.objective.free] = (low < high)[self.objective.free]
        if quadratic is None or (self.learnt and quadratic[1].is_all(moving)):
            direction = self._descend(slope, moving)
            if quadratic is None or ((low <= theta + direction) & (theta + direction <= high)).all():
                return Step(direction, -dot(direction, slope), slope, low, high)
        solver = minimize_quadratic if len(theta) <= LARGEST_IN_ONE_CALL else minimize_quadratic.py_func
        direction, decrement = solver(quadratic[0], self.objective.free, kinks, theta, point.gradient, quadratic[1])
        return Step(direction, decrement, slope, kinks.lower, kinks.upper)

    def _descend(self, slope: Array, moving: Array | None) -> Array:
        """-H⁻¹ slope by the two loops of L-BFGS, over the entries that are moving."""
        work = -slope
        if not self.learnt or self.pairs is None:
            return self._precondition(work, moving)
        order = np.arange(self.learnt - 1, max(self.learnt - self.memory, 0) - 1, -1) % self.memory
        pairs = self.pairs if moving is None else self.pairs[: len(order)] * moving
        notes = _first_loop(pairs, order, work)
        work = self._precondition(work, moving)
        if self.diagonal is not None and notes[0, 0] > 0:  # a diagonal's scale is off, so take it from the last pair
            response = pairs[order[0], 1]
            scale = notes[0, 0] / (dot(response, self._precondition(response, moving)) + 1e-300)
            # With many classes that scale swings from step to step, and its peaks overshoot.
            is_smoothed = self.diagonal.balanced and self.learnt > 1 and self.stretch > 0
            self.stretch = math.sqrt(self.stretch * scale) if is_smoothed else scale
            work *= self.stretch
        _second_loop(pairs, order, notes, work)
        return work

    def _precondition(self, vector: Array, moving: Array | None) -> Array:
        factor = self.factor if self.quadratic is None else self.quadratic[1]
        if factor is not None:
            return factor.solve(vector)
        assert self.diagonal is not None
        inverse, means, balanced, correlation = self.diagonal
        scaled = _scale_centred(vector, inverse if moving is None else inverse * moving, means, balanced)
        if correlation is None:
            return scaled
        # The diagonal is applied on both sides of the correlation's inverse, so each side gives back half of it.
        channels = len(means)
        slopes, root = (v[channels:].reshape(means.shape) for v in (scaled, np.sqrt(self.diagonal.entries)))
        slopes[:] = root * correlation.solve(root * slopes)
        scaled[:channels] = 0.0
        scaled = _scale_centred(scaled, inverse, means, balanced)
        scaled[:channels] += vector[:channels] * inverse[:channels]
        return scaled


def _definite(hessian: Array, moving: Array, floor: Array) -> Array:
    """For a Hessian that is indefinite, on which coordinate descent would run away.

    The entries that rest on a kink are cut loose from the others, since damping for their sake would last to the end.
    """
    definite, damping = np.zeros_like(hessian), Cholesky.of(hessian, moving, floor).damping if len(moving) else 0.0
    definite[np.ix_(moving, moving)] = hessian[np.ix_(moving, moving)]
    np.fill_diagonal(definite, (1 + damping) * np.maximum(abs(hessian.diagonal()), floor))
    return definite


def _convex(hessian: Array, free: Array, floor: Array) -> Array:
    """The Hessian, with a diagonal on which coordinate descent stays finite."""
    diagonal = hessian.diagonal()
    if (diagonal >= floor).all():
        return hessian
    damping = Cholesky.of(hessian, free, floor).damping if (diagonal < 0).any() else 0.0
    hessian = hessian.copy()
    np.fill_diagonal(hessian, np.maximum(diagonal, floor) + damping * np.maximum(abs(diagonal), floor))
    return hessian


@jit()
def _first_loop(pairs: Array, order: Array, work: Array) -> Array:
    """Returns each pair's curvature, and its share of `work`. A pair without positive curvature is passed over."""
    n, notes, zero = len(work), np.zeros((len(order), 2)), np.intp(0)
    for at in range(len(order)):
        change, response = pairs[order[at], 0], pairs[order[at], 1]
        curvature = inner(change, zero, response, zero, n)
        if curvature > 1e-300:
            share = inner(change, zero, work, zero, n) / curvature
            notes[at, 0], notes[at, 1] = curvature, share
            for j in range(n):
                work[j] -= share * response[j]
    return notes


@jit()
def _second_loop(pairs: Array, order: Array, notes: Array, work: Array) -> None:
    n, zero = len(work), np.intp(0)
    for at in range(len(order) - 1, -1, -1):
        if notes[at, 0] > 0.0:
            change = pairs[order[at], 0]
            share = notes[at, 1] - inner(pairs[order[at], 1], zero, work, zero, n) / notes[at, 0]
            for j in range(n):
                work[j] += share * change[j]


@jit()
def _scale_centred(vector: Array, inverse: Array, means: Array, balanced: bool) -> Array:
    """Divide by the diagonal in coordinates where the columns are centred, and return to theta's."""
    (predictors, p), out = means.shape, np.empty(len(vector))
    channels, sums, shares = len(vector) - predictors * p, np.zeros(p), np.zeros(p)
    for c in range(channels):
        out[c] = vector[c] * inverse[c]
    for k in range(predictors):
        at, lead = channels + k * p, vector[k]
        line, given, scale = out[at : at + p], vector[at : at + p], inverse[at : at + p]
        for j in range(p):
            line[j] = (given[j] - means[k, j] * lead) * scale[j]
        for j in range(p if balanced else 0):
            sums[j] += line[j]
            shares[j] += scale[j]
    for j in range(p if balanced else 0):
        sums[j] /= shares[j] + 1e-300
    for k in range(predictors):
        at = channels + k * p
        line, scale = out[at : at + p], inverse[at : at + p]
        for j in range(p if balanced else 0):
            line[j] -= sums[j] * scale[j]
        out[k] -= inner(means, k * p, out, at, p)
    return out
