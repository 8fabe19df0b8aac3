"""Newton's step under an L1 penalty, by coordinate descent on the columns of a sparse X.

Under a weak penalty thousands of columns are in the model, and many enter or leave at each step. Factoring their
Hessian would cost far more than these sweeps. The constants are solved for exactly, which centres every column.
"""

import numpy as np

from logreg.compile.jit import jit
from logreg.engine.linalg import Array
from logreg.engine.penalties.penalty import Kinks
from logreg.engine.penalties.quadratic import lowest_point, to_step
from logreg.rows.by_column import ByColumn

_SWEEPS = 100
_ENOUGH = 0.05  # the decrease in a sweep, beside the first one's
_MOST = 0.1  # a decrease of more than this share of the value has left the quadratic model behind
_IDLE = 0.8  # an entry at 0 is left out while its slope is below this share of its penalty


def minimize_by_column(
    hessian: ByColumn,
    ridge: Array,
    damping: Array,
    scale: float,
    free: Array,
    classes: Array | None,
    kinks: Kinks,
    theta: Array,
    gradient: Array,
) -> tuple[Array, float]:
    """As `minimize_quadratic`. `scale` is the size of the objective, and `classes` its `class_slopes`."""
    channels, (predictors, n, _) = len(hessian.constants), hessian.curvature.shape
    constants, active = free[free < channels], free[free >= channels]
    cross = np.ascontiguousarray(hessian.constants[constants].T)
    inverse = np.linalg.pinv(cross[constants], 1e-12, hermitian=True)
    answers = np.einsum("jc,cd->jd", cross, inverse)  # how the constants answer a move in each entry
    whole = _diagonal(hessian, channels)
    diagonal = np.maximum(whole - np.einsum("jc,jc->j", cross, answers), 1e-10 * whole) + ridge + damping
    diagonal = np.maximum(diagonal, gradient * (gradient / (4 * scale))) + 1e-300
    target, shift, response, first = theta.copy(), -inverse @ gradient[constants], np.zeros((n, predictors)), 0.0
    model = hessian, cross, answers, diagonal, ridge + damping, gradient - (ridge + damping) * theta, kinks
    total = 0.0
    for sweep in range(_SWEEPS):
        decrease, count = _sweep(*model, _IDLE * (sweep > 2), active, target, shift, response)
        active, first, total = active[:count], first or decrease, total + decrease
        if not decrease > _ENOUGH * first or total > _MOST * scale:
            break
    target[constants] += shift
    if classes is not None:
        _shift_classes(classes[:, target[classes].any(axis=0)], ridge, kinks, target)
    return target, to_step(kinks, theta, gradient, target)


def _shift_classes(places: Array, ridge: Array, kinks: Kinks, target: Array) -> None:
    """Shift each column's slopes together to where their penalty is least, which one at a time would take ages."""
    slopes, count = target[places], len(places)
    l1, bend, lower, upper = (vector[places[0]] for vector in (kinks.l1, ridge, kinks.lower, kinks.upper))
    pulls = np.outer(2 * np.arange(count + 1) / count - 1, np.divide(l1, bend, out=np.zeros_like(l1), where=bend > 0))
    least = (l1 * np.abs(slopes) + bend * slopes**2 / 2).sum(axis=0) * (1 - 1e-12)
    for shift in (*slopes, *(slopes.mean(axis=0) + pulls if bend.any() else ())):
        moved = slopes - shift
        cost = (l1 * np.abs(moved) + bend * moved**2 / 2).sum(axis=0)
        is_better = (cost < least) & ((lower <= moved) & (moved <= upper)).all(axis=0)
        target[places[:, is_better]], least[is_better] = moved[:, is_better], cost[is_better]


@jit()
def _diagonal(hessian: ByColumn, channels: int) -> Array:
    starts, rows, values, curvature, _ = hessian
    p = len(starts) - 1
    diagonal = np.zeros(channels + len(curvature) * p)
    for k in range(len(curvature)):
        for j in range(p):
            for e in range(starts[j], starts[j + 1]):
                diagonal[channels + k * p + j] += abs(curvature[k, rows[e], k]) * values[e] * values[e]
    return diagonal


@jit(fastmath={"reassoc", "contract"})
def _sweep(
    hessian: ByColumn, cross: Array, answers: Array, diagonal: Array, ridge: Array, gradient: Array, kinks: Kinks,
    idle: float, active: Array, target: Array, shift: Array, response: Array,
) -> tuple[float, int]:  # fmt: skip
    """Returns the model's decrease, and how many entries stay at the front of `active`.

    `response` is each row's curvature times its move so far, and `shift` the constants' move.
    """
    starts, rows, values, curvature, constants = hessian
    p, predictors, decrease, count = len(starts) - 1, len(curvature), 0.0, 0
    for at in active:
        k, j = divmod(at - len(constants), p)
        begin, end, own = np.uintp(starts[j]), np.uintp(starts[j + 1]), np.uintp(k)
        slope = gradient[at] + ridge[at] * target[at]
        for c in range(len(shift)):
            slope += cross[at, c] * shift[c]
        for e in range(begin, end):
            slope += values[e] * response[rows[e], own]
        if target[at] == 0.0 and abs(slope) < idle * kinks.l1[at]:
            continue
        active[count], count = at, count + 1
        best = lowest_point(kinks, at, target[at], slope, diagonal[at])
        change, target[at] = best - target[at], best
        if change == 0.0:
            continue
        decrease += diagonal[at] * change * change / 2
        for c in range(len(shift)):
            shift[c] -= change * answers[at, c]
        for other in range(np.uintp(predictors)):
            for e in range(begin, end):
                response[rows[e], other] += change * values[e] * curvature[own, rows[e], other]
    return decrease, count
