"""What Newton's method needs to know about a function."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from logreg.engine.correlation import Correlation
from logreg.engine.linalg import Cholesky
from logreg.engine.penalties.penalty import Kinks
from logreg.rows.by_column import ByColumn

Array = np.ndarray

# How much curvature an evaluation brings: None, the diagonal, a Hessian from a fraction of the rows, or all.
Effort = float | None
DIAGONAL, EXACT = 0.0, 1.0
BY_COLUMN = -1.0  # all of it, but left in the rows
LARGEST_HESSIAN = 8192  # parameters; such a matrix takes 0.5 GB


class Diagonal(NamedTuple):
    """The Hessian's diagonal once each column is centred on its curvature-weighted mean."""

    inverse: Array  # over theta, and 0 for an entry that is fixed
    means: Array  # a line for each predictor
    balanced: bool  # the slopes of a column sum to 0 over the predictors, and steps must keep that
    correlation: Correlation | None = None  # of the columns, where it pays to allow for it

    @property
    def entries(self) -> Array:
        return np.divide(1, self.inverse, out=np.zeros_like(self.inverse), where=self.inverse > 0)


class Point(NamedTuple):
    theta: Array
    value: float
    gradient: Array  # of the smooth part
    hessian: Array | None = None
    diagonal: Diagonal | None = None
    exact: bool = True  # whether the Hessian, if there is one, is from all rows
    rate: float = np.inf  # if not: an average row's chance to be in it, per unit of curvature
    root: Array | None = None  # R with RᵀR = the Hessian, where the Hessian itself has lost digits
    pivot: float = 1.0  # how far above rounding R's weakest direction is
    by_column: ByColumn | None = None
    is_single: bool = False  # whether its products were rounded to float32

    def factor(self, places: Array, floor: Array | None = None) -> Cholesky:
        if self.root is not None:
            return Cholesky.of_root(self.root, places, self.pivot)
        assert self.hessian is not None
        return Cholesky.of(self.hessian, places, floor)


class Objective(ABC):
    free: Array  # the places in theta that may move, in order
    kinks: Kinks | None = None
    ridge: Array | None = None
    shifts: Sequence[Array] = ()  # each line of each array is a group of places whose sum must stay put
    size = 0.0  # added to |value| to give the scale of tolerances, for a value that may pass through 0
    channels = 1  # the constants at the head of theta
    steepness = 1.0  # how fast a row's curvature can change with its predictor, relative to itself
    has_hessian = True  # whether the Hessian is small enough to be formed
    is_single = False  # whether evaluations may round their products to float32; no run may end on such a point
    is_convex = True

    @abstractmethod
    def evaluate(self, theta: Array, effort: Effort) -> Point:
        """Outside the function's domain, the value is NaN or infinite."""

    @property
    def class_slopes(self) -> Array | None:
        return None

    def sample_of_rows(self) -> "Objective | None":
        """A cheap estimate of the function, if its passes are dear enough to try a long step on that first."""
        return None

    def remainder(self, theta: Array, step: Array) -> Array | None:
        """An estimate of the gradient's change over a step, beyond what the Hessian gives, if it costs no pass."""
        return None

    def far_places(self) -> Array | None:
        """Whether each entry belongs to a column with far-out values, if exactly one column has any."""
        return None

    @property
    def has_far_values(self) -> bool:
        return False

    def extents(self) -> Array | None:
        """Each column's largest distance from its centre, if the function is a sum over rows."""
        return None

    def move(self, theta: Array, step: Array, limit: float, curvatures: Array | None) -> float:
        """The largest change that a step makes to the predictor of a row that matters, if that is above `limit`."""
        return 0.0

    def gap(self, point: Point, slope: Array, diagonal: Diagonal | None) -> float:
        """A measure of the distance to the minimum that needs no Hessian, from the optimality conditions."""
        return np.inf
