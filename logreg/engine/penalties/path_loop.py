"""A stretch of a lasso's path on a few dense columns, in one compiled call.

Each penalty starts on the line through the last two solutions. Sweeps of coordinate descent correct that, each from
the rows' exact slopes. Where the sweeps cost more than a Hessian would, Newton's steps take over.
"""

import math

import numpy as np

from logreg.compile.jit import jit
from logreg.compile.simd import LANES, compact
from logreg.engine.linalg import Array
from logreg.engine.penalties.path_steps import State, Stated, advance, measure, newton_step, sweep
from logreg.engine.penalties.penalty import Kinks
from logreg.rows.lines import add_line, losses

_MOST_WORK = 3e9  # multiplications in one call, so that Ctrl-C is heard
_MOST_ROUNDS = 25
_LIKELY = 0.93  # an entry at 0 joins the sweeps if its gradient is to be this share of its penalty
_FAR = 0.5  # a move of a row, after which its curvature is taken again


@jit()
def follow(stated: Stated, multiples: Array, thetas: Array, gradients: Array, slopes: Array, notes: Array) -> int:
    """Solve for the multiples of the penalty from the third on, and return how many are solved, with the first two.

    Those two rows of `thetas` and of the loss's `gradients` are given, and further `thetas` are a start unless they
    are NaN. Each solution fills its row of them, of the rows' `slopes`, and of `notes` with its loss and steps.
    """
    compact()
    size, n = thetas.shape[1], stated.lines.shape[1]
    entries, rows = np.zeros((8, size)), np.zeros((9, n + -n % (2 * LANES)))
    kinks = Kinks(entries[0], stated.kinks.lower, stated.kinks.upper)
    state = State(
        kinks, entries[1], entries[2], entries[3], entries[4], entries[5], entries[6], entries[7],
        rows[0], rows[1], rows[2], rows[3], rows[4], rows[5], rows[6],
    )  # fmt: skip
    for i in range(n):
        state.ones[i] = 1.0
    work, sweeps = 0.0, 0.0
    for a in range(2, len(multiples)):
        for j in range(size):
            kinks.l1[j], state.ridge[j] = multiples[a] * stated.kinks.l1[j], multiples[a] * stated.ridge[j]
        _start(stated, state, multiples, thetas, gradients, a, rows[7])
        steps, loss, spent, sweeps = _solve(stated, state, a == 2, sweeps, _MOST_WORK - work)
        if steps < 0:
            return a
        notes[a, 0], notes[a, 1], work = loss, steps, work + spent
        for j in range(size):
            thetas[a, j], gradients[a, j] = state.theta[j], state.gradient[j]
        for i in range(n):
            slopes[a, i] = state.slope[i]
    return len(multiples)


@jit(no_cpython_wrapper=True)
def _start(
    stated: Stated, state: State, multiples: Array, thetas: Array, gradients: Array, a: int, earlier: Array
) -> None:
    """Extend theta in log alpha and the gradient in alpha, but let no slope change its sign.

    `earlier` holds the predictor at the last solution but one. With it, only the slopes that stop cost a column.
    """
    compact()
    before, last, now, offset = multiples[a - 2], multiples[a - 1], multiples[a], stated.outcomes.offset
    length = min(math.log(now / last) / math.log(last / before), 1.0) if now < last < before < 2 * last else 0.0
    extends, z = a > 3 and math.isnan(thetas[a, 0]), state.z
    for i in range(stated.lines.shape[1]):
        further, earlier[i] = z[i] + length * (z[i] - earlier[i]), z[i]
        z[i] = further if extends else offset[i] if len(offset) else 0.0
    for j in range(len(state.theta)):
        old = thetas[a - 1, j]
        straight = old + length * (old - thetas[a - 2, j])
        new = min(max(straight if straight * old > 0.0 or not j else 0.0, state.kinks.lower[j]), state.kinks.upper[j])
        state.theta[j] = new if math.isnan(thetas[a, 0]) else thetas[a, j]
        state.gradient[j] = gradients[a - 1, j] + length * now / last * (gradients[a - 1, j] - gradients[a - 2, j])
        missing = state.theta[j] - straight * extends
        if missing:
            add_line(stated.lines, j, 0.0, missing, state.ones, z)


@jit(no_cpython_wrapper=True)
def _solve(
    stated: Stated, state: State, is_first: bool, usual: float, most_work: float
) -> tuple[int, float, float, float]:
    """Returns the steps (-1 for failure), the loss, the work, and the sweeps needed, of which `usual` is a guess."""
    compact()
    n, steps, sweeps, work = stated.lines.shape[1], 0, 0.0, 0.0
    loss = losses(stated.outcomes, n, state.z, state.slope, state.curve)
    members, _ = measure(stated, state, loss, is_first, _LIKELY)
    for _ in range(_MOST_ROUNDS):
        m, decrease, drift, remaining = len(members), math.inf, 0.0, math.inf
        newton = 3 + m * (0.25 + m / (12.0 * n))  # its cost, in sweeps
        while drift < _FAR:
            is_newton, previous = max(sweeps, usual) > 1.5 * newton, decrease
            work += 2.0 * n * m * (newton if is_newton else 1.0) + 1e3
            decrease, worst = (newton_step(stated, state, members), 0.0) if is_newton else sweep(stated, state, members)
            loss, move, is_whole = advance(stated, state, members, loss)
            if work > most_work or not move < math.inf:
                return -1, loss, work, usual
            steps, sweeps, drift = steps + 1, sweeps + (not is_newton), drift + (move if is_whole else _FAR)
            if is_newton:  # the next step would be about the square of this one
                remaining = move * min(stated.steepness * move, 1.0)
                worst = remaining / 10
            else:  # the steps to come shrink as this one did
                rate = min(math.sqrt(decrease / previous), 0.99) if 0.0 < previous < math.inf else 0.9
                remaining = move * max(rate / (1 - rate), 1.0)
            if remaining <= stated.limit and worst <= 1.3 * stated.violation:
                break
        members, is_optimal = measure(stated, state, loss, True, 1.0)
        work += 3.0 * n * len(state.theta)
        if is_optimal and remaining <= stated.limit:
            return steps, loss, work, sweeps if steps == sweeps else max(sweeps, usual)
    return -1, loss, work, usual
