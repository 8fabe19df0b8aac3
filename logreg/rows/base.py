"""The seam between the solver and the data: rows of any kind return sums, and nothing as long as themselves."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from logreg.families import Family
from logreg.rows.threads import add


class Request(NamedTuple):
    """What a sweep is to add up. Theta is each channel's intercept, then each predictor's slopes."""

    family: Family
    theta: np.ndarray
    centre: np.ndarray | None = None  # subtracted from the columns
    diagonal: bool = False  # also Σ curve·x and Σ curve·x²
    rate: float = 0.0  # a row's chance, per unit of curvature, to join the Hessian: 0 for none, inf for all
    step: int = 1  # only every step-th block of rows counts


class Sums(NamedTuple):
    loss: float
    gradient: np.ndarray
    moments: np.ndarray | None  # Σ curve·x, with x = 1 for an intercept
    diagonal: np.ndarray | None
    hessian: np.ndarray | None
    curvature: float  # Σ curve over the predictors, if any curvature was asked for


class Costs(NamedTuple):
    """Rough nanoseconds on one core. They steer the choice of method, so they depend on the data's shape alone."""

    sweep: float
    gram: float  # for one pair of predictors, over all rows


class Rows(ABC):
    """A kind of rows needs only `reduce`: all else is written once, for a block in memory."""

    n_rows: int
    n_columns: int
    latency = 0.0  # nanoseconds that a pass takes beyond its arithmetic

    @abstractmethod
    def reduce(self, function: Callable, *args: Any, combine: Callable[[Any, Any], Any] = add) -> Any:
        """Combine function(block, *args) over the blocks, in their order. Both must be picklable."""

    def select(self, columns: Any) -> "Rows":
        """The same rows with only these columns."""
        return _Selection(self, columns)


class _Selection(Rows):
    def __init__(self, whole: Rows, columns: Any) -> None:
        self.whole, self.columns = whole, columns
        self.n_rows, self.n_columns, self.latency = whole.n_rows, len(columns), whole.latency

    def reduce(self, function: Callable, *args: Any, combine: Callable[[Any, Any], Any] = add) -> Any:
        return self.whole.reduce(_on_selection, self.columns, function, args, combine=combine)


def _on_selection(block: Rows, columns: Any, function: Callable, args: tuple) -> Any:
    return function(block.select(columns), *args)
