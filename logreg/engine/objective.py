"""What Newton's method needs to know about a function."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from logreg.engine.penalties.penalty import Kinks

Array = np.ndarray

# How much curvature an evaluation brings: None, the diagonal, a Hessian from a fraction of the rows, or all.
Effort = float | None
DIAGONAL, EXACT = 0.0, 1.0


class Diagonal(NamedTuple):
    """The Hessian's diagonal once each column is centred on its curvature-weighted mean."""

    inverse: Array  # over theta, and 0 for an entry that is fixed
    means: Array  # a line for each predictor
    balanced: bool  # the slopes of a column sum to 0 over the predictors, and steps must keep that


class Point(NamedTuple):
    theta: Array
    value: float
    gradient: Array  # of the smooth part
    hessian: Array | None = None
    diagonal: Diagonal | None = None
    exact: bool = True  # whether the Hessian, if there is one, is from all rows


class Objective(ABC):
    free: Array  # the places in theta that may move, in order
    kinks: Kinks | None = None
    shifts: Sequence[Array] = ()  # each line of each array is a group of places whose sum must stay put
    size = 0.0  # added to |value| to give the scale of tolerances, for a value that may pass through 0

    @abstractmethod
    def evaluate(self, theta: Array, effort: Effort) -> Point:
        """Outside the function's domain, the value is NaN or infinite."""

    def reach(self, step: Array) -> float:
        """The largest change that a step makes to any row's linear predictor."""
        return 0.0

    def gap(self, point: Point, slope: Array) -> float:
        """A measure of the distance to the minimum that needs no Hessian, from the optimality conditions."""
        return np.inf
