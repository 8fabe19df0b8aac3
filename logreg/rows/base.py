"""The seam between the solver and the data: rows of any kind return sums, and nothing as long as themselves."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from operator import methodcaller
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
    extents: bool = False  # also each column's largest |x - centre|
    squares: bool = True  # if not, `diagonal` leaves out Σ curve·x²
    single: bool = False  # whether matrix products may be rounded to float32


class Largest:
    """Values that combine by their maximum, where the rest of a tuple is added up."""

    def __init__(self, values: Any) -> None:
        self.values = values

    def __add__(self, other: "Largest") -> "Largest":
        return Largest(np.maximum(self.values, other.values))


class Sums(NamedTuple):
    loss: float
    gradient: np.ndarray
    moments: np.ndarray | None  # Σ curve·x, with x = 1 for an intercept
    diagonal: np.ndarray | None
    hessian: np.ndarray | None
    curvature: float  # Σ curve over the predictors, if any curvature was asked for
    extents: Largest | None = None


class Costs(NamedTuple):
    """Rough nanoseconds on one core. They steer the choice of method, so they depend on the data's shape alone."""

    sweep: float
    gram: float  # for one pair of predictors, over all rows
    in_products: float  # the part of a sweep that is a product of matrices, which float32 would halve


class Rows(ABC):
    """A kind of rows needs only `reduce`: all else is written once, for a block in memory."""

    n_rows: int
    n_columns: int
    latency = 0.0  # nanoseconds that a pass takes beyond its arithmetic
    is_local = False  # whether `reduce` makes one call, in this process, so that a result may be as long as the rows

    @abstractmethod
    def reduce(self, function: Callable, *args: Any, combine: Callable[[Any, Any], Any] = add) -> Any:
        """Combine function(block, *args) over the blocks, in their order. Both must be picklable."""

    def foresee(self, function: Callable, *args: Any, combine: Callable[[Any, Any], Any] = add) -> None:  # noqa: B027
        """Announce a call of `reduce`. Rows whose passes are dear answer it during the next one."""

    def map(self, function: Callable, *args: Any, n_columns: int | None = None) -> "Rows":
        """The rows of function(block, *args), which keeps each block's rows but may change its columns."""
        if self.is_local:
            return self.reduce(function, *args)
        return _Mapped(self, function, args, self.n_columns if n_columns is None else n_columns)

    def select(self, columns: Any) -> "Rows":
        """The same rows with only these columns."""
        return self.map(methodcaller("select", columns), n_columns=len(columns))


class _Mapped(Rows):
    def __init__(self, whole: Rows, function: Callable, args: tuple, n_columns: int) -> None:
        self.whole, self.change = whole, (function, args)
        self.n_rows, self.n_columns, self.latency = whole.n_rows, n_columns, whole.latency

    def reduce(self, function: Callable, *args: Any, combine: Callable[[Any, Any], Any] = add) -> Any:
        return self.whole.reduce(_compose, self.change, (function, args), combine=combine)


def _compose(block: Rows, first: tuple[Callable, tuple], second: tuple[Callable, tuple]) -> Any:
    return second[0](first[0](block, *first[1]), *second[1])
