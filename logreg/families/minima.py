"""Minima of a likelihood that has no formulas for them: each row's own, and that of the model without slopes."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from logreg.families.ranges import Parameter

Loss = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray]]
Curve = Callable[[np.ndarray, np.ndarray], Sequence[np.ndarray]]  # a value and two derivatives, at z for some rows

_SIZES = np.array([2.0**-10, 0.25, 0.5, 1, 2, 4, 8, 16, 64, 256, 800])
_GRID = np.concatenate([[0], _SIZES, -_SIZES])
_SEARCHED = 512  # rows that get the whole grid; the others start from their neighbours' answers
_AT_ONCE = 1 << 14  # losses in one call
_ROUNDS = 200
_LOW_RATE = -1.5  # a rate, such as that of wrong labels, starts at about a fifth of its range


def least_loss(loss: Loss, y: np.ndarray, constants: np.ndarray) -> np.ndarray:
    """The minimum, or the limit, of each row's loss over the linear predictor. NaN where it falls without end."""
    y, varies = y.reshape(len(y), -1), constants.ndim == 2
    rows, places = _distinct(np.column_stack([y, constants.T]) if varies else y)

    def curve(z: np.ndarray, rows: np.ndarray) -> Sequence[np.ndarray]:
        others = rows[:, y.shape[1] :].T if varies else np.repeat(constants[:, None], len(z), axis=1)
        value, slope, bend = loss(np.vstack([z, others]), rows[:, : y.shape[1]])
        return value, slope[0], bend[0]

    def search(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return _descend(curve, rows, _best_of_grid(curve, rows))

    with np.errstate(all="ignore"):
        if len(rows) <= _SEARCHED:
            return search(rows)[0][places]
        few = np.linspace(0, len(rows) - 1, _SEARCHED).astype(np.intp)
        least, z = search(rows[few])
        least = _descend(curve, rows, np.interp(np.arange(len(rows)), few, np.where(np.isnan(least), 0, z)))[0]
        least[np.isnan(least)] = search(rows[np.isnan(least)])[0]
    return least[places]


def _distinct(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows that include each distinct one, in order of their last column first; and where each row is among them."""
    y = rows[:, 0]
    if rows.shape[1] == 1 and len(y) and 0 <= y.min() <= y.max() < _SEARCHED and (y == np.rint(y)).all():
        return np.arange(y.max() + 1)[:, None], y.astype(np.intp)
    order = np.lexsort(rows.T)
    is_new, places = np.diff(rows[order], axis=0, prepend=np.nan).any(axis=1), np.empty_like(order)
    places[order] = is_new.cumsum() - 1
    return rows[order[is_new]], places


def constants(
    loss: Loss, parameters: Sequence[Parameter], y: np.ndarray | None, weights: np.ndarray | None
) -> np.ndarray:
    """A start for each channel, fitted in turn to these rows. One that they leave open stays where it began."""
    start = np.array([0.0, *(_LOW_RATE * (parameter.link == "logit") for parameter in parameters)])
    if y is None or not len(y):
        return start
    shares = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()
    middle = np.array([[np.median(y.reshape(len(y), -1)[:, 0])]])
    y, places = _distinct(y.reshape(len(y), -1))
    shares = np.bincount(places, shares)
    y, shares = y[shares > 0], shares[shares > 0]

    def mean(channel: int, z: np.ndarray, _: np.ndarray) -> Sequence[np.ndarray]:
        lines = np.repeat(start[:, None], len(z) * len(y), axis=1)
        lines[channel] = np.repeat(z, len(y))
        value, slope, bend = loss(lines, np.concatenate([y] * len(z)))
        return [each.reshape(len(z), -1) @ shares for each in (value, slope[channel], bend[channel])]

    free = [1 + k for k, parameter in enumerate(parameters) if parameter.link != "logit"]
    with np.errstate(all="ignore"):
        start[:1] = _best_of_grid(partial(mean, 0), middle)
        for channel in [0, *free]:
            least, z = _descend(partial(mean, channel), middle, start[[channel]])
            is_settled = np.isfinite(least[0]) and mean(channel, z, middle)[2][0] > (1e-3 if channel else 0)
            start[channel] = z[0] if is_settled else start[channel] * (abs(start[channel]) < _SIZES[-3])
    return start


def nowhere_finite(loss: Loss, channels: int, y: np.ndarray) -> np.ndarray:
    """The rows whose loss is finite at none of many points."""
    for eta, other in [*((z, 0.0) for z in _GRID), *((None, z) for z in _GRID)]:
        z = np.full((channels, len(y)), other)
        z[0] = y.reshape(len(y), -1)[:, 0] + other if eta is None else eta
        if not len(y := y[~np.isfinite(loss(z, y)[0])]):
            break
    return y


def _best_of_grid(curve: Curve, rows: np.ndarray) -> np.ndarray:
    # A location's best value is near the outcome, however large that is.
    points = np.vstack([np.repeat(_GRID[:, None], len(rows), axis=1), rows[:, 0]])
    step = max(_AT_ONCE // max(len(rows), 1), 1)
    groups = (points[first : first + step] for first in range(0, len(points), step))
    values = np.concatenate([curve(z.ravel(), np.tile(rows, (len(z), 1)))[0] for z in groups]).reshape(points.shape)
    return points[np.where(np.isnan(values), np.inf, values).argmin(axis=0), np.arange(len(rows))]


def _descend(curve: Curve, rows: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Newton's method for each row, within a reach that grows after a success and shrinks after a failure."""
    value, slope, bend = curve(z, rows)
    reach, active = np.ones(len(z)), np.flatnonzero(np.isfinite(value))
    for _ in range(_ROUNDS):
        newton = np.where(bend[active] > 0, abs(slope[active]) / bend[active], np.inf)
        step = -np.sign(slope[active]) * np.minimum(newton, reach[active])
        gains = abs(step * slope[active]) > 1e-16 * (abs(value[active]) + 0.01)
        gains &= z[active] + step != z[active]
        active, step = active[gains], step[gains]
        if not len(active):
            break
        tried, slopes, bends = curve(z[active] + step, rows[active])
        fell = tried < value[active]
        reach[active] = abs(step) * np.where(fell, 4, 0.25)
        moved = active[fell]
        z[moved] += step[fell]
        value[moved], slope[moved], bend[moved] = tried[fell], slopes[fell], bends[fell]
    endless = np.zeros(len(z), bool)
    endless[active] = abs(reach[active] * slope[active]) > 1e-9 * (1 + abs(value[active]))
    return np.where(np.isfinite(value) & ~endless, value, np.nan), z
