"""Rows in memory, which every other kind of rows is made of."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from logreg.compile.jit import jit
from logreg.families import Family
from logreg.rows.base import Costs, Request, Rows, Sums
from logreg.rows.gram import gram
from logreg.rows.matrix import NOTHING, Matrix
from logreg.rows.sweeps import sweep
from logreg.rows.threads import add, over_chunks

_NO_ROWS, _NOTHING_KEPT = np.empty(0, dtype=np.intp), np.empty((0, 0))
_CENTRE_ROWS = 15


class Survey(NamedTuple):
    """What the solver wants to know before its first pass."""

    totals: np.ndarray  # the weight of each class
    lightest: float  # the smallest weight above 0
    centre: np.ndarray | None  # a typical value of each dense column
    costs: Costs

    def merge(self, other: "Survey") -> "Survey":
        centre = other.centre if self.centre is None else self.centre
        lightest = min(self.lightest, other.lightest)
        return Survey(self.totals + other.totals, lightest, centre, add(self.costs, other.costs))


class Block(Rows):
    """X and the vectors beside it. y is a class's number or, for two classes, the fraction of successes.

    `weight` already counts the `trials`, which like `cluster` are only carried for inference.
    """

    def __init__(
        self,
        matrix: Matrix,
        y: np.ndarray,
        weight: np.ndarray | None = None,
        offset: np.ndarray | None = None,
        cluster: np.ndarray | None = None,
        trials: np.ndarray | None = None,
    ) -> None:
        self.matrix, (self.n_rows, self.n_columns) = matrix, matrix.shape
        self.y = self._vector(y)
        self.weight = None if weight is None else self._vector(weight)
        self.offset = None if offset is None else self._vector(offset)
        self.cluster, self.trials = cluster, trials

    def _vector(self, values: np.ndarray) -> np.ndarray:
        vector = np.ascontiguousarray(values, dtype=np.float64)
        if vector.shape != (self.n_rows,):
            raise ValueError(f"X has {self.n_rows} rows, but a vector beside it has shape {vector.shape}.")
        return vector if vector.flags.writeable else vector.copy()  # Numba would compile anew for read-only

    def reduce(self, function: Callable, *args: Any, combine: Callable[[Any, Any], Any] = add) -> Any:
        return function(self, *args)

    def with_matrix(self, matrix: Matrix) -> "Block":
        return Block(matrix, self.y, self.weight, self.offset, self.cluster, self.trials)

    def select(self, columns: Any) -> "Block":
        return self.with_matrix(self.matrix.select(columns))

    def take(self, rows: Any) -> "Block":
        y, *others = (self.y, self.weight, self.offset, self.cluster, self.trials)
        return Block(self.matrix.take(rows), y[rows], *(None if v is None else v[rows] for v in others))

    def check_finite(self, names: list | None) -> None:
        self.matrix.check_finite(names)

    def costs(self, family: Family) -> Costs:
        row = self.matrix.pass_cost(family.predictors) + 4 * family.channels
        return Costs(self.n_rows * row, self.n_rows * self.matrix.gram_cost)

    def survey(self, family: Family) -> Survey:
        totals = np.zeros(max(family.classes, 1))
        lightest = _tally(*self.vectors()[1:], totals)
        return Survey(totals, lightest, self._centre() if lightest < np.inf else None, self.costs(family))

    def _centre(self) -> np.ndarray:
        """Medians of a few rows. They shrug off outliers, and turn a constant column into exact zeros."""
        matrix, centre = self.matrix, np.zeros(self.n_columns)
        step = max(self.n_rows // _CENTRE_ROWS, 1)
        rows: Any = slice(None, None, step)
        if self.weight is not None and not self.weight[rows].all():
            rows = np.flatnonzero(self.weight)
            rows = rows[:: max(len(rows) // _CENTRE_ROWS, 1)]
        if matrix.width:
            dense = matrix.dense
            few = np.array([column[rows] for column in dense]).T if isinstance(dense, list) else dense[rows].copy()
            few.sort(axis=0)
            places = slice(matrix.width) if matrix.order is None else matrix.order[: matrix.width]
            centre[places] = few[len(few) // 2]
        return centre

    def reach(self, request: Request) -> float:
        family = request.family
        return self.matrix.reach(request.theta, family.channels, family.predictors, request.centre, request.step)

    def sums(self, request: Request) -> Sums:
        family, matrix = request.family, self.matrix
        shape = channels, predictors = family.channels, family.predictors
        terms = 3 if request.diagonal else 1
        flat, hessian = self._sweep(request, -1, terms)
        size = (len(flat) - 1 - channels) // terms
        gradient = matrix.restore(flat[:size], *shape)
        moments = diagonal = None
        if request.diagonal:
            moments, diagonal = (matrix.restore(flat[i * size : (i + 1) * size], *shape) for i in (1, 2))
            diagonal[:channels] = moments[:channels]
        for shared in range(predictors, channels if request.rate else 0):
            flat_row = self._sweep(request._replace(rate=0.0), shared, 2)[0][size : 2 * size]
            hessian[shared] = hessian[:, shared] = matrix.restore(flat_row, *shape)
        at = size + (terms == 1)  # where `sweep` leaves the curvature's totals
        curvature = sum(flat[at : at + predictors].tolist())
        return Sums(float(flat[terms * size]), gradient, moments, diagonal, hessian, curvature)

    def _sweep(self, request: Request, against: int, terms: int) -> tuple[np.ndarray, Any]:
        (family, theta, centre, _, rate, step), matrix = request, self.matrix
        shape = channels, predictors = family.channels, family.predictors
        centre, kernel = matrix.arrange_centre(centre), family.address("loss")
        arranged, (parts, block, unit) = matrix.arrange(theta, *shape), matrix.plan(predictors, step)
        head = (parts, centre, arranged, *self.vectors(), kernel, *shape, against, terms, rate)

        def work(start: int, stop: int) -> tuple[np.ndarray, np.ndarray | None]:
            flat = np.zeros(terms * len(arranged) + 1 + channels)
            if not rate:
                sweep(*head, start, stop, block, step, flat, _NO_ROWS, _NOTHING_KEPT)
                return flat, None
            most = (stop - start) // step + block
            chosen, kept = np.empty(most, np.intp), np.empty((1 if predictors == 1 else 2 + channels, most))
            count = sweep(*head, start, stop, block, step, flat, chosen, kept)
            hessian = np.empty((len(theta), len(theta)))
            gram(parts, centre, kernel, matrix.width, chosen, kept, count, matrix.gram_places(*shape), hessian)
            return flat, hessian

        costs = self.costs(family)
        cost = costs.sweep + (costs.gram * predictors**2 * (0.5 if rate == np.inf else 0.02) if rate else 0.0)
        return over_chunks(work, self.n_rows, unit, cost / step, len(theta) ** (2 if rate else 1))

    def vectors(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The offset, y and the weights for compiled code, to which an empty array means none."""
        return NOTHING if self.offset is None else self.offset, self.y, NOTHING if self.weight is None else self.weight


@jit(fastmath={"reassoc"})
def _tally(y: np.ndarray, weight: np.ndarray, totals: np.ndarray) -> float:
    """Add each row's weight to its class, and return the smallest weight above 0."""
    lightest = 1.0 if len(y) and not len(weight) else np.inf
    for i in range(len(weight)):
        lightest = weight[i] if 0.0 < weight[i] < lightest else lightest
    if len(totals) != 2:
        for i in range(len(y)):
            totals[int(y[i]) if 0 <= y[i] < len(totals) else 0] += weight[i] if len(weight) else 1.0
        return lightest
    ones = zeros = 0.0
    for i in range(len(y)):
        w = weight[i] if len(weight) else 1.0
        ones, zeros = ones + w * y[i], zeros + w * (1.0 - y[i])
    totals[0], totals[1] = zeros, ones
    return lightest
