"""Rows in memory, which every other kind of rows is made of."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from logreg.compile.jit import jit
from logreg.compile.simd import LANES
from logreg.families import Family
from logreg.families.theta import Places
from logreg.rows.base import Costs, Largest, Request, Rows, Sums
from logreg.rows.gram import gram
from logreg.rows.matrix import NOTHING, Matrix
from logreg.rows.sweeps import sweep
from logreg.rows.threads import add, over_chunks

_NO_ROWS, _NOTHING_KEPT = np.empty(0, dtype=np.intp), np.empty((0, 0))
_CENTRE_ROWS, _START_ROWS = 15, 500
_PIECE = 1 << 19  # numbers of X


class Survey(NamedTuple):
    """What the solver wants to know before its first pass."""

    totals: np.ndarray  # the weight of each class
    lightest: float  # the smallest weight above 0
    centre: np.ndarray | None  # a typical value of each dense column
    costs: Costs
    outcomes: np.ndarray | None  # of some rows, if the outcome is a number

    def merge(self, other: "Survey") -> "Survey":
        centre = other.centre if self.centre is None else self.centre
        lightest = min(self.lightest, other.lightest)
        outcomes = other.outcomes if self.outcomes is None else self.outcomes
        return Survey(self.totals + other.totals, lightest, centre, add(self.costs, other.costs), outcomes)


class Block(Rows):
    """X and the vectors beside it. y is a class's number or, for two classes, the fraction of successes.

    `weight` already counts the `trials`, which like `cluster` are only carried for inference.
    `extra` holds the further columns of data that the likelihood reads beside y.
    """

    is_local = True

    def __init__(
        self,
        matrix: Matrix,
        y: np.ndarray,
        weight: np.ndarray | None = None,
        offset: np.ndarray | None = None,
        cluster: np.ndarray | None = None,
        trials: np.ndarray | None = None,
        extra: np.ndarray | None = None,
    ) -> None:
        self.matrix, (self.n_rows, self.n_columns) = matrix, matrix.shape
        self.y = self._vector(y)
        self.weight = None if weight is None else self._vector(weight)
        self.offset = None if offset is None else self._vector(offset)
        self.cluster, self.trials, self.extra = cluster, trials, extra

    def _vector(self, values: np.ndarray) -> np.ndarray:
        vector = np.ascontiguousarray(values, dtype=np.float64)
        if vector.shape != (self.n_rows,):
            raise ValueError(f"X has {self.n_rows} rows, but a vector beside it has shape {vector.shape}.")
        return vector if vector.flags.writeable else vector.copy()  # Numba would compile anew for read-only

    def reduce(self, function: Callable, *args: Any, combine: Callable[[Any, Any], Any] = add) -> Any:
        return function(self, *args)

    def with_matrix(self, matrix: Matrix) -> "Block":
        return Block(matrix, self.y, self.weight, self.offset, self.cluster, self.trials, self.extra)

    def select(self, columns: Any) -> "Block":
        return self.with_matrix(self.matrix.select(columns))

    def take(self, rows: Any) -> "Block":
        y, *others = (self.y, self.weight, self.offset, self.cluster, self.trials, self.extra)
        return Block(self.matrix.take(rows), y[rows], *(None if v is None else v[rows] for v in others))

    def pieces(self, length: int | None = None) -> Iterator["Block"]:
        """The rows that have weight, in slices of this length, or small enough to copy."""
        length = max(int(_PIECE / (self.matrix.length + 1)) if length is None else length, 1)
        for start in range(0, self.n_rows, length):
            piece = self if length >= self.n_rows else self.take(slice(start, start + length))
            piece = piece if piece.weight is None or piece.weight.all() else piece.take(piece.weight > 0)
            if piece.n_rows:
                yield piece

    @cached_property
    def outcomes(self) -> np.ndarray:
        """y as the likelihood reads it: with the extra columns after it in each row, if there are any."""
        return self.y if self.extra is None else np.ascontiguousarray(np.column_stack([self.y, self.extra]), float)

    def check_finite(self, names: list | None) -> None:
        self.matrix.check_finite(names)

    def is_sparse(self) -> bool:
        return self.matrix.is_sparse

    def costs(self, family: Family) -> Costs:
        row = self.matrix.pass_cost(family.predictors) + 4 * family.channels
        tiled = 0.2 * self.matrix.width * family.predictors if self.matrix.is_tiled(family.predictors) else 0.0
        return Costs(self.n_rows * row, self.n_rows * self.matrix.gram_cost, self.n_rows * tiled)

    def survey(self, family: Family) -> Survey:
        totals = np.zeros(max(family.classes, 1))
        lightest = _tally(self.y, self.vectors()[-1], totals)
        if lightest == np.inf:
            return Survey(totals, lightest, None, self.costs(family), None)
        outcomes = None if family.classes else self.outcomes[self._few_rows(_START_ROWS)]
        return Survey(totals, lightest, self._centre(), self.costs(family), outcomes)

    def _few_rows(self, count: int) -> Any:
        """About this many rows that have weight, evenly spread."""
        rows = slice(None, None, max(self.n_rows // count, 1))
        if self.weight is None or self.weight[rows].all():
            return rows
        used = np.flatnonzero(self.weight != 0)  # several times as fast as on the floats
        return used[:: max(len(used) // count, 1)]

    def _centre(self) -> np.ndarray:
        """The point nearest to 0 between the quartiles of a few rows.

        It shrugs off outliers and fill values, and turns a constant column into exact zeros.
        """
        matrix, centre, rows = self.matrix, np.zeros(self.n_columns), self._few_rows(_CENTRE_ROWS)
        if matrix.width:
            dense = matrix.dense
            few = np.array([column[rows] for column in dense]).T if isinstance(dense, list) else dense[rows].copy()
            few.sort(axis=0)
            places = slice(matrix.width) if matrix.order is None else matrix.order[: matrix.width]
            centre[places] = np.minimum(np.maximum(few[len(few) // 4], 0.0), few[~(len(few) // 4)])
        return centre

    def scores(self, at: Request) -> np.ndarray:
        """The kernel's inputs, a line for each channel."""
        return self.matrix.scores(*Places(at.family, self.n_columns).split(at.theta), self.offset, at.centre)

    def reach(self, request: Request) -> float:
        family = request.family
        return self.matrix.reach(request.theta, family.channels, family.predictors, request.centre, request.step)

    def sums(self, request: Request) -> Sums:
        family, matrix = request.family, self.matrix
        shape = channels, predictors = family.channels, family.predictors
        terms = 2 + request.squares if request.diagonal else 1
        flat, hessian, extents = self._sweep(request, -1, terms)
        size = (len(flat) - 1 - channels) // terms
        gradient = matrix.restore(flat[:size], *shape)
        moments = diagonal = None
        if request.diagonal:
            moments = matrix.restore(flat[size : 2 * size], *shape)
        if moments is not None and request.squares:
            diagonal = matrix.restore(flat[2 * size : 3 * size], *shape)
            diagonal[:channels] = moments[:channels]
        for shared in range(predictors, channels if request.rate else 0):
            hessian[shared] = hessian[:, shared] = self.hessian_row(request, shared)
        at = size + (terms == 1)  # where `sweep` leaves the curvature's totals
        curvature = sum(flat[at : at + predictors].tolist())
        extents = extents and Largest(matrix.restore(extents.values, 0, 1))
        return Sums(float(flat[terms * size]), gradient, moments, diagonal, hessian, curvature, extents)

    def hessian_row(self, request: Request, channel: int) -> np.ndarray:
        """The Hessian's row for one channel's constant."""
        family, size = request.family, len(request.theta) + LANES
        flat = self._sweep(request._replace(rate=0.0, extents=False), channel, 2)[0]
        return self.matrix.restore(flat[size : 2 * size], family.channels, family.predictors)

    def _sweep(self, request: Request, against: int, terms: int) -> tuple[np.ndarray, Any, Any]:
        (family, theta, centre, _, rate, step, measures, _, single), matrix = request, self.matrix
        shape = channels, predictors = family.channels, family.predictors
        centre, kernel = matrix.arrange_centre(centre), family.address("loss")
        arranged, (parts, block, unit) = matrix.arrange(theta, *shape), matrix.plan(predictors, step, single)
        vectors = self.vectors()
        head = (parts, centre, arranged, *vectors, kernel, *shape, against, terms, rate)

        def work(start: int, stop: int) -> tuple[np.ndarray, np.ndarray | None, Largest | None]:
            flat = np.zeros(terms * len(arranged) + 1 + channels)
            room = np.zeros(self.n_columns + LANES) if measures else NOTHING
            extents = Largest(room) if measures else None
            if not rate:
                sweep(*head, start, stop, block, step, flat, _NO_ROWS, _NOTHING_KEPT, room)
                return flat, None, extents
            most = (stop - start) // step + block
            chosen, kept = np.empty(most, np.intp), np.empty((1 if predictors == 1 else 1 + channels, most))
            count = sweep(*head, start, stop, block, step, flat, chosen, kept, room)
            hessian = np.empty((len(theta), len(theta)))
            places = matrix.gram_places(*shape)
            gram(parts, centre, kernel, *vectors[1:3], matrix.width, chosen, kept, count, places, hessian)
            return flat, hessian, extents

        costs = self.costs(family)
        cost = costs.sweep + (costs.gram * predictors**2 * (0.5 if rate == np.inf else 0.02) if rate else 0.0)
        return over_chunks(
            work, self.n_rows, unit, cost / step, len(theta) ** 2 if rate else len(theta) * (1 + 7 * single)
        )

    def vectors(self) -> tuple[np.ndarray, np.ndarray, int, np.ndarray]:
        """The offset, the outcomes, their width and the weights, for compiled code. An empty array means none."""
        y, width = (self.y, 1) if self.extra is None else (self.outcomes.ravel(), 1 + self.extra.shape[1])
        return (
            NOTHING if self.offset is None else self.offset,
            y,
            width,
            NOTHING if self.weight is None else self.weight,
        )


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
