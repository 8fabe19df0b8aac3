"""The minimum of a quadratic model plus an L1 penalty, within bounds: Newton's step where there are kinks.

Coordinate descent finds which entries sit on a kink; Cholesky's method then solves for the others, the face.
Either alone would be slow: the first on correlated columns, the second while many entries change sides.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from logreg.compile.jit import jit
from logreg.engine.linalg import SMALLEST_PIVOT, Array, decompose, gather, inner, more_damping, substitute
from logreg.engine.penalties.penalty import Kinks, piece

LARGEST_IN_ONE_CALL = 400  # parameters; above, Python makes the calls, and hears Ctrl-C between them
_WORK = 1e9  # multiplications in one of those calls
_ROUNDS = 100
_ACCURACY = 1e-6  # the decrease that one more sweep may still find, relative to the decrease so far


class Face(NamedTuple):
    """The Cholesky factor of one Hessian at `places[: filled[0]]`. Their order is kept, to reuse rows."""

    lower: Array
    scale: Array
    places: Array
    filled: Array

    @classmethod
    def empty(cls, size: int) -> "Face":
        return cls(np.empty((size, size)), np.empty(size), np.empty(size, np.intp), np.zeros(1, np.intp))

    def is_all(self, moving: Array) -> bool:
        return self.filled[0] == np.count_nonzero(moving) and bool(moving[self.places[: self.filled[0]]].all())

    def pivot(self) -> float:
        return smallest_pivot(self.lower, self.filled[0])

    def solve(self, vector: Array) -> Array:
        return substitute(self.lower, self.scale, self.places[: self.filled[0]], vector)


@jit()
def smallest_pivot(lower: Array, n: int) -> float:
    pivot = 1.0
    for i in range(n):
        pivot = min(pivot, lower[i, i] ** 2)
    return pivot


@jit()
def minimize_quadratic(
    hessian: Array, free: Array, kinks: Kinks, theta: Array, gradient: Array, face: Face
) -> tuple[Array, float]:
    """The step, and the decrease in the objective that its first order promises."""
    target, slope, decrease = theta.copy(), gradient.copy(), 0.0
    for _ in range(_ROUNDS):
        first, entered = _sweep(hessian, free, kinks, target, slope)
        # An entry that nearly repeats others gains little alone, however much it would gain with them.
        if not (first > _ACCURACY * decrease or entered):
            break
        decrease += first + _sweep(hessian, free, kinks, target, slope)[0]
        if _cover(hessian, free, kinks, target, face):
            decrease += _solve_face(hessian, kinks, target, slope, face)
    return target, to_step(kinks, theta, gradient, target)


@jit()
def to_step(kinks: Kinks, theta: Array, gradient: Array, target: Array) -> float:
    """Turn the target into the step from theta, in place, and return the decrease that its first order promises."""
    decrement = 0.0
    for j in range(len(theta)):
        side, step = np.sign(theta[j]), target[j] - theta[j]
        crossed = abs(target[j]) - side * target[j]  # with side·step, the change in |theta| without cancellation
        decrement -= (gradient[j] + kinks.l1[j] * side) * step + kinks.l1[j] * crossed
        target[j] = step
    return decrement


@jit(inline="always")
def lowest_point(kinks: Kinks, j: int, at: float, slope: float, curvature: float) -> float:
    """The minimum along entry j alone."""
    above, below = at - (slope + kinks.l1[j]) / curvature, at - (slope - kinks.l1[j]) / curvature
    return min(max(above if above > 0.0 else min(below, 0.0), kinks.lower[j]), kinks.upper[j])


@jit()
def _sweep(hessian: Array, free: Array, kinks: Kinks, target: Array, slope: Array) -> tuple[float, bool]:
    """One sweep of coordinate descent, in place. Returns the model's decrease, and whether an entry left 0."""
    decrease, entered = 0.0, False
    for j in free:
        curvature = hessian[j, j] + 1e-300
        best = lowest_point(kinks, j, target[j], slope[j], curvature)
        change = best - target[j]
        if change != 0.0:
            decrease += curvature * change * change / 2
            entered |= target[j] == 0.0 and curvature * abs(change) > 1e-6 * kinks.l1[j] > 0.0
            target[j] = best
            for i in range(len(slope)):
                slope[i] += change * hessian[j, i]
    return decrease, entered


@jit()
def _choose(free: Array, kinks: Kinks, target: Array, face: Face) -> tuple[np.intp, np.intp]:
    """Make the face's places the entries that are off a kink. Returns the first that changed, and their number."""
    wanted, places = np.zeros(len(target), np.bool_), face.places
    for j in free:
        wanted[j] = kinks.lower[j] < target[j] < kinks.upper[j] and (target[j] != 0.0 or kinks.l1[j] == 0.0)
    n = start = np.intp(0)
    for i in range(face.filled[0]):
        if wanted[places[i]]:
            places[n], wanted[places[i]] = places[i], False
            start += n == i
            n += 1
    for j in free:
        if wanted[j]:
            places[n] = j
            n += 1
    return start, n


@register_jitable
def _cover(hessian: Array, free: Array, kinks: Kinks, target: Array, face: Face) -> bool:
    """Make the face hold the entries that are off a kink, factoring from the first row that changed."""
    start, n = _choose(free, kinks, target, face)
    damping, no_floor, rows = 0.0, np.zeros(len(target)), 4 + int(_WORK / (1 + n * n))
    while damping < 1e3:
        gather(hessian, face.places[:n], no_floor, damping, start, face.lower, face.scale)
        while start < n and decompose(face.lower, start, min(start + rows, n)) >= SMALLEST_PIVOT:
            start += rows
        if start >= n:
            face.filled[0] = n
            return True
        damping, start = more_damping(damping, n), np.intp(0)
    face.filled[0] = 0
    return False


@jit()
def _solve_face(hessian: Array, kinks: Kinks, target: Array, slope: Array, face: Face) -> float:
    """Move to the minimum over the face, fixing each entry that meets a kink on the way. Returns the decrease."""
    size, places, zero = len(target), face.places[: face.filled[0]], np.intp(0)
    pull, low, high = piece(target, slope, kinks)
    rest, moved = substitute(face.lower, face.scale, places, pull), target.copy()  # the step is -rest
    fixed = [rest for _ in range(0)]
    for _ in range(min(len(places), 1 + int(_WORK / size**2))):
        length, hit = 1.0, -1
        for j in places:
            room = (moved[j] - (low[j] if rest[j] > 0.0 else high[j])) / rest[j]
            if rest[j] != 0.0 and room < length:
                length, hit = room, j
        for j in places:
            moved[j] = min(max(moved[j] - length * rest[j], low[j]), high[j])
        if hit < 0:
            break
        moved[hit] = low[hit] = high[hit] = low[hit] if rest[hit] > 0.0 else high[hit]
        # The inverse's column for that entry, given that the earlier ones are fixed too.
        unit = np.zeros(size)
        unit[hit] = 1.0
        column = substitute(face.lower, face.scale, places, unit)
        for earlier in fixed:
            for j in range(size):
                column[j] -= earlier[hit] * earlier[j]
        own, share = column[hit], rest[hit]
        if not own > 0.0:
            break
        for j in places:
            rest[j] = (1.0 - length) * (rest[j] - column[j] * share / own) if low[j] < high[j] else 0.0
            column[j] /= np.sqrt(own)
        fixed.append(column)
    change, response, decrease = moved.copy(), np.empty(size), 0.0
    for j in range(size):
        change[j] -= target[j]
    for j in range(size):
        response[j] = inner(hessian, j * size, change, zero, size)
        decrease -= (pull[j] + response[j] / 2) * change[j]
    if not decrease > 0.0:
        return 0.0
    for j in range(size):
        target[j] = moved[j]
        slope[j] += response[j]
    return decrease
