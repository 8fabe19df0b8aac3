"""Comparing computed floats with exact values, at as many digits as it takes to be sure."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .exact import Exact

# The stated form may cancel where the kernel does not. A kernel is blamed only by the last of these.
DIGITS = (40, 130, 400, 1300)
ENOUGH_FOR_ZERO = 400  # to see the smallest float beside 1
HUGE = 1e290

Unit = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from the exact results and the point, the unit of each error
Build = Callable[[str, str], Callable]  # from a module's source and a name in it, something to call


class Miss(NamedTuple):
    """The error of one result at one point."""

    error: float
    result: int
    point: tuple[float, ...]
    computed: float
    exact: float


class Measurement(NamedTuple):
    module: str
    name: str
    bound: int  # in ulps
    worst: Callable[[Build], Miss | None]


def ulps(values: np.ndarray, floor: np.ndarray | float = 0.0) -> np.ndarray:
    """The gap between floats at each value, or at the floor. Far below 1e-300 a result need only be as small."""
    return np.maximum(np.spacing(np.maximum(abs(values), floor)), 1e-300 * (abs(values) < 1e-300))


def worst_miss(exact: Exact, points: np.ndarray, computed: np.ndarray, unit: Unit, bound: float) -> Miss | None:
    """The largest error, or the first that is past the bound. None if nothing is defined at any point."""
    worst = None
    for point, results in zip(points, computed, strict=True):
        miss = _miss(exact, point, results, unit, bound, worst.error if worst else 0.0)
        if miss and (worst is None or miss.error > worst.error):
            worst = miss
            if miss.error > bound:
                break
    return worst


def _miss(
    exact: Exact, point: np.ndarray, computed: np.ndarray, unit: Unit, bound: float, record: float
) -> Miss | None:
    place, miss = tuple(point.tolist()), None
    for digits in DIGITS:
        if (found := exact.at(place, digits)) is None:
            if digits >= ENOUGH_FOR_ZERO:
                return None
            continue
        rounded, lacking = found
        if np.isnan(rounded).any():
            return None
        with np.errstate(all="ignore"):
            units = unit(rounded, point)
            rounded, lacking = found[:, : len(computed)]  # any further ones serve the unit alone
            errors = np.nan_to_num(abs((computed - rounded) - lacking) / units, nan=np.inf, posinf=np.inf)
        is_huge = ~(abs(rounded) < HUGE) | ~(units < HUGE)
        errors[is_huge] = 0
        at = int(errors.argmax())
        # A new record may be the reference's own error, until more digits repeat it.
        is_sure = errors[at] <= record or (miss is not None and miss.exact == rounded[at])
        miss = Miss(float(errors[at]), at, place, float(computed[at]), float(rounded[at]))
        may_be_lost = is_huge.any() or ((rounded == 0) & (units < 1 / HUGE)).any()
        if miss.error <= bound and is_sure and (digits >= ENOUGH_FOR_ZERO or not may_be_lost):
            break
    return miss
