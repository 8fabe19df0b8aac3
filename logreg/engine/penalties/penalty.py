"""The elastic net and bounds: as the user states them, and as the solver meets them."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from logreg.compile.jit import jit
from logreg.families.theta import Places

Array = np.ndarray


@dataclass(frozen=True)
class Penalty:
    """alpha Σ factorⱼ (l1_ratio |βⱼ| + (1 - l1_ratio) βⱼ²/2), for lower ≤ β ≤ upper. Arrays run over columns.

    With a `scale` it is scaleⱼ βⱼ that is penalised, and the bounds stay on βⱼ.
    """

    alpha: float = 0.0
    l1_ratio: float = 0.0
    factor: Array | None = None
    lower: Array | None = None
    upper: Array | None = None
    scale: Array | None = None  # above 0
    excluded: Array | None = None  # marks the columns whose coefficients are held at 0

    @classmethod
    def of(
        cls, p: int, alpha: Any = 0.0, l1_ratio: Any = 0.0, penalty_factor: Any = None, bounds: Any = None
    ) -> "Penalty":
        """Check a user's arguments, for p columns."""
        if not (isinstance(alpha, float | Real) and 0 <= float(alpha) < np.inf):
            raise ValueError(f"alpha must be a finite number, 0 or more, not {alpha!r}.")
        if not (isinstance(l1_ratio, float | Real) and 0 <= float(l1_ratio) <= 1):
            raise ValueError(f"l1_ratio must be a number from 0 to 1, not {l1_ratio!r}.")
        factor = None if penalty_factor is None else _per_column(penalty_factor, p, "penalty_factor", np.nan)
        if factor is not None and not (valid := (factor >= 0) & (factor < np.inf)).all():
            raise ValueError(f"penalty_factor must be finite and 0 or more, but is not for column {valid.argmin()}.")
        return cls(float(alpha), float(l1_ratio), factor, *(() if bounds is None else _bounds(bounds, p)))

    def select(self, columns: Array) -> "Penalty":
        arrays = (self.factor, self.lower, self.upper, self.scale, self.excluded)
        return Penalty(self.alpha, self.l1_ratio, *(None if array is None else array[columns] for array in arrays))

    def limits(self, p: int) -> tuple[Array, Array]:
        lower = np.full(p, -np.inf) if self.lower is None else self.lower
        return lower, np.full(p, np.inf) if self.upper is None else self.upper

    def strengths(self, p: int) -> Array:
        """What multiplies l1_ratio |βⱼ|. The ridge's part has the scale once more."""
        strengths = np.full(p, self.alpha) if self.factor is None else self.alpha * self.factor
        return strengths if self.scale is None else strengths * self.scale

    def unrestrained(self, p: int) -> Array:
        """The columns whose coefficients nothing keeps finite."""
        lower, upper = self.limits(p)
        return np.flatnonzero((self.strengths(p) == 0) & (upper - lower == np.inf))

    @property
    def bounded(self) -> bool:
        return self.lower is not None or self.upper is not None

    @property
    def smooth(self) -> bool:
        return not (self.bounded or self.alpha * self.l1_ratio)

    def ridge(self, places: Places) -> Array | None:
        share = 1 - self.l1_ratio
        if not self.alpha * share:
            return None
        ridge = share * self.strengths(places.n_columns)
        return places.spread(ridge if self.scale is None else ridge * self.scale, 0.0)

    def kinks(self, places: Places, pinned: Array) -> "Kinks | None":
        if self.smooth:
            return None
        lower, upper = self.limits(places.n_columns)
        l1 = places.spread(self.l1_ratio * self.strengths(places.n_columns), 0.0)
        lower, upper = places.spread(lower, -np.inf), places.spread(upper, np.inf)
        lower[pinned], upper[pinned] = -np.inf, np.inf  # a baseline stays at 0 whatever the bounds
        return Kinks(l1, lower, upper)


def _per_column(values: Any, p: int, name: str, missing: float) -> Array:
    try:
        given = np.asarray(values)
        array = np.where(np.equal(given, np.array(None)), missing, given).astype(np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a number or a number for each column, not {values!r}.") from None
    if array.shape not in ((), (p,)):
        raise ValueError(f"{name} must have one value for each of the {p} columns, but has shape {array.shape}.")
    return np.broadcast_to(array, p).copy()


def _bounds(bounds: Any, p: int) -> tuple[Array, Array]:
    if not hasattr(bounds, "__len__") or len(bounds) != 2 or isinstance(bounds, dict | str):
        raise ValueError("bounds must be (lower, upper), each None, a number, or a number for each column.")
    lower = _per_column(bounds[0], p, "The lower side of bounds", -np.inf)
    upper = _per_column(bounds[1], p, "The upper side of bounds", np.inf)
    if not (valid := (lower <= upper) & (lower < np.inf) & (upper > -np.inf)).all():
        j = valid.argmin()
        raise ValueError(f"bounds leave column {j} no value: lower is {lower[j]:g} and upper is {upper[j]:g}.")
    return lower, upper


class Kinks(NamedTuple):
    """The part of a penalty that has no gradient, over theta."""

    l1: Array
    lower: Array
    upper: Array


@jit()
def piece(theta: Array, gradient: Array, kinks: Kinks) -> tuple[Array, Array, Array]:
    """The smooth piece of the objective that descent would enter: its gradient, and its two ends.

    The gradient is the subgradient nearest to 0, so it is what remains of the optimality conditions.
    An entry that should stay where it is has both ends there.
    """
    l1, lower, upper = kinks
    slope, low, high = np.empty(len(theta)), np.empty(len(theta)), np.empty(len(theta))
    for j in range(len(theta)):
        at, kink = theta[j], l1[j] > 0.0
        rising = gradient[j] + (l1[j] if at >= 0.0 else -l1[j])
        falling = gradient[j] + (l1[j] if at > 0.0 else -l1[j])
        inside = lower[j] < at < upper[j] and not (kink and at == 0.0)
        up, down = rising < 0.0 and at < upper[j], falling > 0.0 and at > lower[j]
        if inside or up or down:
            positive = at > 0.0 or (at == 0.0 and up)
            slope[j] = rising if up else falling
            low[j] = max(lower[j], 0.0) if kink and positive else lower[j]
            high[j] = min(upper[j], 0.0) if kink and not positive else upper[j]
        else:
            slope[j], low[j], high[j] = 0.0, at, at
    return slope, low, high
