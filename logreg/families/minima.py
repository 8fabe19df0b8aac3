"""The least loss that a row can have, for a likelihood with no formula for it."""

from collections.abc import Callable

import numpy as np

Loss = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray]]

_SIZES = np.array([2.0**-10, 0.25, 0.5, 1, 2, 4, 8, 16, 64, 256, 800])
_GRID = np.concatenate([[0], _SIZES, -_SIZES])
_SEARCHED = 512  # outcomes that get the whole grid; the others start from their neighbours' answers
_ROUNDS = 200


def least_loss(loss: Loss, y: np.ndarray) -> np.ndarray:
    """The minimum, or the limit, of each row's loss over the linear predictor. NaN where it falls without end."""
    distinct, places = np.unique(y, return_inverse=True)
    few = distinct[np.unique(np.linspace(0, len(distinct) - 1, min(len(distinct), _SEARCHED)).astype(np.intp))]
    with np.errstate(all="ignore"):
        least, z = _descend(loss, few, _best_of_grid(loss, few))
        if len(few) < len(distinct):
            least, z = _descend(loss, distinct, np.interp(distinct, few, np.where(np.isnan(least), 0, z)))
            lost = np.isnan(least)
            least[lost] = _descend(loss, distinct[lost], _best_of_grid(loss, distinct[lost]))[0]
    return least[places]


def _best_of_grid(loss: Loss, y: np.ndarray) -> np.ndarray:
    best, least = np.zeros(len(y)), np.full(len(y), np.inf)
    for z in (*(np.full(len(y), point) for point in _GRID), y):  # a location's best value is near y, however large
        value = loss(z, y)[0]
        best, least = np.where(value < least, z, best), np.fmin(value, least)
    return best


def _descend(loss: Loss, y: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Newton's method for each row, within a reach that grows after a success and shrinks after a failure."""
    value, (slope,), (curve,) = loss(z, y)
    reach, active = np.ones(len(y)), np.flatnonzero(np.isfinite(value))
    for _ in range(_ROUNDS):
        newton = np.where(curve[active] > 0, abs(slope[active]) / curve[active], np.inf)
        step = -np.sign(slope[active]) * np.minimum(newton, reach[active])
        gains = (abs(step * slope[active]) > 1e-16 * abs(value[active])) & (z[active] + step != z[active])
        active, step = active[gains], step[gains]
        if not len(active):
            break
        tried, (slopes,), (curves,) = loss(z[active] + step, y[active])
        fell = tried < value[active]
        reach[active] = abs(step) * np.where(fell, 4, 0.25)
        moved = active[fell]
        z[moved] += step[fell]
        value[moved], slope[moved], curve[moved] = tried[fell], slopes[fell], curves[fell]
    endless = np.zeros(len(y), bool)
    endless[active] = abs(reach[active] * slope[active]) > 1e-9 * (1 + abs(value[active]))
    return np.where(np.isfinite(value) & ~endless, value, np.nan), z
