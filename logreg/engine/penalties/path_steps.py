"""The steps of `path_loop`. Entry 0 of theta is the intercept, whose line is all ones; `members` ends with it."""

import math
from typing import NamedTuple

import numpy as np

from logreg.compile.jit import jit
from logreg.compile.simd import compact
from logreg.engine.linalg import Array, inner
from logreg.engine.penalties.penalty import Kinks, piece
from logreg.engine.penalties.quadratic import Face, lowest_point, minimize_quadratic
from logreg.rows.lines import Outcomes, add_line, losses, moments, product

_STRETCH = 1.3  # of each coordinate's step, which saves about a third of the sweeps
_FLAT = 1e-6  # the least curvature of a row, relative to the mean


class Stated(NamedTuple):
    """The problem, for a multiple of 1. Vectors run over theta."""

    lines: Array
    outcomes: Outcomes
    pinned: Array
    ridge: Array
    kinks: Kinks
    least: float  # as `Objective.size`
    steepness: float
    tolerance: float
    violation: float  # of the optimality conditions that is allowed, relative to the L1 penalty
    limit: float  # on the move that is left to any row


class State(NamedTuple):
    kinks: Kinks
    ridge: Array
    theta: Array
    gradient: Array  # of the loss, when last measured
    means: Array  # of the columns, under `weights`; a step in a slope moves the intercept to make up for its mean
    diagonal: Array  # of the loss's Hessian, with the columns less their means
    step: Array
    spare: Array
    # These run over the rows.
    z: Array
    slope: Array
    curve: Array
    weights: Array  # the curvature when last measured
    change: Array  # that the step makes in z
    room: Array
    ones: Array


@jit(no_cpython_wrapper=True)
def measure(stated: Stated, state: State, loss: float, anew: bool, share: float) -> tuple[Array, bool]:
    """The entries that may move, and whether the optimality conditions hold. Unless `anew`, by the last measures."""
    compact()
    theta, gradient, diagonal, l1, n = state.theta, state.gradient, state.diagonal, state.kinks.l1, len(state.z)
    if anew:
        floor = _FLAT * abs(inner(state.curve, np.intp(0), state.ones, np.intp(0), n)) / n + 1e-300
        for i in range(n):
            state.weights[i] = max(state.curve[i], floor) * state.ones[i]
    members: np.ndarray
    members, count = np.empty(len(theta), np.intp), 0
    for j in range(len(theta)):
        if anew:
            gradient[j], diagonal[j] = product(stated.lines, j, 0.0, state.slope), -1.0
        state.spare[j] = gradient[j] + state.ridge[j] * theta[j]
        if stated.pinned[j] or (theta[j] == 0.0 and abs(gradient[j]) < share * l1[j]):
            continue
        count += 1
        members[-count] = j
        if diagonal[j] < 0.0:
            first, second = moments(stated.lines, j, state.weights)
            state.means[j] = first / diagonal[0] if j and not stated.pinned[0] else 0.0
            diagonal[j] = max(second - state.means[j] * first, 1e-10 * second) + 1e-300
    members, is_optimal = members[len(theta) - count :], True
    left, scale = piece(theta, state.spare, state.kinks)[0], abs(loss) + _cost(state, members) + stated.least
    for j in members:
        allowed = stated.violation * l1[j] if l1[j] else math.sqrt(1e-2 * stated.tolerance * scale * diagonal[j])
        is_optimal &= abs(left[j]) <= allowed
    return members, is_optimal


@jit(no_cpython_wrapper=True)
def sweep(stated: Stated, state: State, members: Array) -> tuple[float, float]:
    """Find a step by coordinate descent. Returns the predicted decrease, and the worst violation that it met."""
    kinks, theta, step, slope, decrease, worst = state.kinks, state.theta, state.step, state.room, 0.0, 0.0
    for i in range(len(slope)):
        slope[i] = state.slope[i]
    step[0] = 0.0
    for j in members:
        mean, bend, at = state.means[j], state.diagonal[j] + state.ridge[j], theta[j]
        pull = product(stated.lines, j, mean, slope) + state.ridge[j] * at
        best, further = lowest_point(kinks, j, at, pull, bend), lowest_point(kinks, j, at, pull, bend / _STRETCH)
        decrease += bend * (best - at) ** 2 / 2
        worst = max(worst, bend * abs(best - at) / kinks.l1[j] if kinks.l1[j] else 0.0)
        change = (further if j and further * at > 0.0 else best) - at
        step[j], step[0] = change, step[0] + (-mean * change if j else change)
        if change:
            add_line(stated.lines, j, mean, change, state.weights, slope)
    for i in range(stated.lines.shape[1]):
        state.change[i] = (slope[i] - state.slope[i]) / state.weights[i]
    return decrease, worst


@jit(no_cpython_wrapper=True)
def newton_step(stated: Stated, state: State, members: Array) -> float:
    """As `sweep`, but to the minimum of the quadratic model."""
    compact()
    m, lines, kinks, weighted = len(members), stated.lines, state.kinks, state.room
    hessian, room, free = np.empty((m, m)), np.empty((5, m)), np.empty(m, np.intp)
    at, gradient, l1, lower, upper = room[0], room[1], room[2], room[3], room[4]
    for a in range(m):
        j, free[a] = members[a], a
        at[a], l1[a], lower[a], upper[a] = state.theta[j], kinks.l1[j], kinks.lower[j], kinks.upper[j]
        gradient[a] = product(lines, j, state.means[j], state.slope) + state.ridge[j] * at[a]
        for i in range(len(weighted)):
            weighted[i] = state.change[i] = 0.0
        add_line(lines, j, state.means[j], 1.0, state.curve, weighted)
        for b in range(a + 1):
            hessian[a, b] = hessian[b, a] = product(lines, members[b], state.means[members[b]], weighted)
        hessian[a, a] += state.ridge[j]
    face = Face(np.empty((m, m)), np.empty(m), np.empty(m, np.intp), np.zeros(1, np.intp))
    found, decrement = minimize_quadratic(hessian, free, Kinks(l1, lower, upper), at, gradient, face)
    state.step[0] = 0.0
    for a in range(m):
        j = members[a]
        state.step[j], state.step[0] = found[a], state.step[0] + (-state.means[j] * found[a] if j else found[a])
        add_line(lines, j, state.means[j], found[a], state.ones, state.change)
    return decrement / 2


@jit(no_cpython_wrapper=True)
def advance(stated: Stated, state: State, members: Array, loss: float) -> tuple[float, float, bool]:
    """Take the step, halved until the objective does not rise.

    Returns the loss, the whole step's largest move of a row (infinite for failure), and whether all of it was taken.
    """
    n, theta, start, z, weight = stated.lines.shape[1], state.theta, state.spare, state.room, stated.outcomes.weight
    value, move, length = loss + _cost(state, members), 0.0, 1.0
    for j in members:
        start[j] = theta[j]
    for i in range(n):
        z[i], move = state.z[i], max(move, abs(state.change[i]) if not len(weight) or weight[i] else 0.0)
    while length > 1e-2:
        for j in members:
            theta[j] = min(max(start[j] + length * state.step[j], state.kinks.lower[j]), state.kinks.upper[j])
        for i in range(n):
            state.z[i] = z[i] + length * state.change[i]
        loss = losses(stated.outcomes, n, state.z, state.slope, state.curve)
        if loss + _cost(state, members) <= value + 1e-13 * (abs(value) + stated.least):
            return loss, move, length == 1.0
        length /= 2
    return loss, math.inf, False


@jit(no_cpython_wrapper=True)
def _cost(state: State, members: Array) -> float:
    compact()
    cost = 0.0
    for j in members:
        cost += state.ridge[j] * state.theta[j] ** 2 / 2 + state.kinks.l1[j] * abs(state.theta[j])
    return cost
