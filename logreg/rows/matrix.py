"""X in memory, and what can be computed from it alone."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from logreg.compile.simd import LANES
from logreg.errors import RowError
from logreg.families import BLOCK, Family
from logreg.rows.convert import far_from_zero, parts_of
from logreg.rows.gram import gram
from logreg.rows.sparse_columns import select_columns
from logreg.rows.storage import Storage
from logreg.rows.sweeps import project, pull_back
from logreg.rows.threads import over_chunks

Vector = np.ndarray
NOTHING = np.empty(0)
_NO_ROWS = np.empty((0, 0))


def as_matrix(X: Any) -> "Matrix":
    """An array, a data frame of numbers or a SciPy sparse matrix, with no copy where its layout allows."""
    if isinstance(X, Matrix):
        return X
    matrix = Matrix(*parts_of(X))
    if matrix.sparse is None or not len(far := far_from_zero(matrix.sparse)):
        return matrix
    # Such a column is stored whole anyway, and only the dense part can be centred.
    rest = np.setdiff1d(np.arange(matrix.shape[1]), far)
    dense = matrix.sparse[:, far].toarray(order="F")
    return Matrix(len(dense), dense, matrix.sparse[:, rest] if len(rest) else None, matrix.names, np.append(far, rest))


class Matrix(Storage):
    """X without a column of ones: its products, and its pieces."""

    _compressed: tuple[Vector | None, tuple] | None = None

    @classmethod
    def from_parts(
        cls, n_rows: int, columns: Sequence[np.ndarray], sparse: Any = None, order: np.ndarray | None = None
    ) -> "Matrix":
        dense = [np.require(column, np.float64, ["C", "A"]) for column in columns]
        sparse = None if sparse is None or not sparse.shape[1] else parts_of(sparse)[2]
        if any(column.shape != (n_rows,) for column in dense) or (sparse is not None and sparse.shape[0] != n_rows):
            raise ValueError(f"Every column must have {n_rows} rows.")
        in_order = order is None or np.array_equal(order, np.arange(len(order)))
        return cls(n_rows, dense, sparse, order=None if in_order else np.asarray(order, dtype=np.intp))

    def __reduce__(self) -> tuple:
        """A copy is rebuilt from the data, since `parts` holds addresses."""
        return _rebuild, (self.shape[0], self.dense, self.sparse, self.names, self.order)

    def scores(
        self, intercept: np.ndarray, coef: np.ndarray, offset: Vector | None = None, centre: Vector | None = None
    ) -> np.ndarray:
        """The linear predictors of X - centre, a line for each channel. Only dense columns may have a centre."""
        return self._project(0, intercept, coef, offset, len(intercept), centre).T

    def predict(
        self,
        family: Family,
        intercept: np.ndarray,
        coef: np.ndarray,
        offset: Vector | None = None,
        extra: np.ndarray | None = None,
    ) -> np.ndarray:
        """Each class's probability, a column each. A row that holds NaN or infinity gets NaN.

        `extra` holds the likelihood's further columns of data.
        """
        if len(intercept) != family.channels:
            raise ValueError(f"The model needs {family.channels} intercepts, not {len(intercept)}.")
        y = NOTHING
        if family.width > 1:
            if extra is None or extra.shape != (self.shape[0], family.width - 1):
                raise ValueError(f"Each row needs a value of {', '.join(family.columns)}.")
            y = np.ascontiguousarray(np.insert(np.asarray(extra, np.float64), 0, 0.0, axis=1)).ravel()
        return self._project(family.address("probabilities"), intercept, coef, offset, family.classes, None, y)

    def _project(
        self,
        kernel: int,
        intercept: np.ndarray,
        coef: np.ndarray,
        offset: Vector | None,
        columns: int,
        centre: Vector | None,
        y: Vector = NOTHING,
    ) -> np.ndarray:
        n, channels, predictors = self.shape[0], len(intercept), len(coef)
        offset = NOTHING if offset is None else np.require(offset, np.float64, ["C", "W"])
        if predictors > channels or len(offset) not in (0, n):
            raise ValueError("Each line of coef needs an intercept, and each row of X an offset.")
        theta = self.arrange(np.concatenate((intercept, coef), axis=None), channels, predictors)
        out = np.empty((n, columns))
        parts, block, _ = self.plan(predictors)
        head = (parts, self.arrange_centre(centre), theta, offset, y, len(y) // (n or 1), kernel, channels, predictors)
        cost = n * (self.pass_cost(predictors) + 3 * columns)
        over_chunks(lambda start, stop: project(*head, start, stop, block, 1, out), n, block, cost)
        return out

    def reach(self, theta: np.ndarray, channels: int, predictors: int, centre: np.ndarray | None, step: int) -> float:
        """The largest linear predictor in size, over the rows that a sweep with this `step` visits."""
        theta, (parts, block, unit) = self.arrange(theta, channels, predictors), self.plan(predictors, step)
        head = (parts, self.arrange_centre(centre), theta, NOTHING, NOTHING, 0, 0, channels, predictors)

        def work(start: int, stop: int) -> list[float]:
            return [project(*head, start, stop, block, step, _NO_ROWS)]

        return max(over_chunks(work, self.shape[0], unit, self.shape[0] * self.pass_cost(predictors) / step))

    def transpose_dot(self, v: np.ndarray, centre: Vector | None = None) -> np.ndarray:
        """v (X - centre), for v with a line for each result."""
        v = np.require(v, np.float64, ["C", "W"])
        (n, p), k, centre = self.shape, len(v), self.arrange_centre(centre)
        if v.shape != (k, n):
            raise ValueError(f"v must have {n} columns, not shape {v.shape}.")

        def work(start: int, stop: int) -> np.ndarray:
            sums = np.zeros(k * p + LANES)
            pull_back(parts, centre, v, start, stop, block, sums)
            return sums

        parts, block, _ = self.plan(k)
        return self.restore(over_chunks(work, n, block, n * self.pass_cost(k), k * p), 0, k).reshape(k, p)

    def gram(self, weights: np.ndarray, centre: np.ndarray | None = None) -> np.ndarray:
        """Zᵀ diag(weights) Z for Z = [1, X - centre]. Only dense columns may have a centre."""
        (n, p), places, middle = self.shape, self.gram_places(1, 1), self.arrange_centre(centre)
        weights, parts = np.require(weights, np.float64, ["C", "W"]).reshape(1, n), self.parts

        def work(start: int, stop: int) -> np.ndarray:
            result, kept = np.empty((p + 1, p + 1)), np.ascontiguousarray(weights[:, start:stop])
            gram(parts, middle, 0, NOTHING, 0, self.width, np.arange(start, stop), kept, stop - start, places, result)
            return result

        return over_chunks(work, n, BLOCK, n * self.gram_cost, p * p)

    def take(self, rows: Any) -> "Matrix":
        """Some rows, by slice, mask or numbers."""
        dense = [column[rows] for column in self.dense] if isinstance(self.dense, list) else self.dense[rows]
        n_rows = len(np.broadcast_to(False, self.shape[0])[rows])
        return _rebuild(n_rows, dense, None if self.sparse is None else self.sparse[rows], self.names, self.order)

    def select(self, columns: Any) -> "Matrix":
        """Some columns, in the order given. Contiguous columns are shared, not copied."""
        columns = np.asarray(columns, dtype=np.intp)
        stored = columns if self.order is None else np.argsort(self.order)[columns]
        is_dense = stored < self.width
        dense = self.dense.take(stored[is_dense], axis=1) if self.by_row else list(map(self.column, stored[is_dense]))
        sparse = None if is_dense.all() else select_columns(self.sparse, stored[~is_dense] - self.width)
        order = np.argsort(~is_dense, kind="stable")
        names = self.names and [self.names[j] for j in columns]
        return _rebuild(self.shape[0], dense, sparse, names, order if (np.diff(order) < 0).any() else None)

    def replace(self, columns: np.ndarray, values: np.ndarray) -> "Matrix":
        """The same matrix with a line of `values` in place of each of these columns."""
        rest = np.setdiff1d(np.arange(self.shape[1]), columns)
        kept = self.select(rest)
        order = np.append(columns, rest if kept.order is None else rest[kept.order])
        return Matrix.from_parts(self.shape[0], [*values, *map(kept.column, range(kept.width))], kept.sparse, order)

    def map(self, function: Callable[[np.ndarray], np.ndarray], centre: Vector | None = None) -> "Matrix":
        """A function of each entry of X - centre. It must leave 0 as it is, so that sparse columns stay sparse."""
        dense, sparse = np.empty((self.shape[0], self.width)), self.sparse
        if self.width:
            dense[:] = np.transpose(self.dense) if isinstance(self.dense, list) else self.dense
            dense[:] = function(dense - self.arrange_centre(centre)[: self.width])
        if sparse is not None:
            sparse = sparse.astype(np.float64)
            sparse.sum_duplicates()
            sparse.data[:] = function(sparse.data)
        return Matrix(self.shape[0], dense if self.width else [], sparse, self.names, self.order)

    def scale_rows(self, shares: Vector, centre: Vector | None) -> "Matrix":
        """A copy in which each row keeps this share of its distance from the centre."""
        scaled, middle = self.map(np.positive), self.arrange_centre(centre)[: self.width]
        if self.width:
            rows = np.flatnonzero(shares != 1)
            scaled.dense[rows] = middle + (scaled.dense[rows] - middle) * shares[rows, None]
        if scaled.sparse is not None:
            scaled.sparse.data *= np.repeat(shares, np.diff(scaled.sparse.indptr))
        return scaled

    def compressed_columns(self, centre: Vector | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The starts, rows and values of X - centre as a CSC matrix. They are kept for the next call."""
        if self._compressed is None or self._compressed[0] is not centre:
            from scipy import sparse

            whole = self.map(np.positive, centre)
            parts = [sparse.csc_array(part) for part in (whole.dense, whole.sparse) if np.ndim(part) == 2]
            columns = sparse.hstack(parts, format="csc")
            columns = columns if self.order is None else columns[:, np.argsort(self.order)]
            self._compressed = centre, (columns.indptr.astype(np.intp), columns.indices.astype(np.uint32), columns.data)
        return self._compressed[1]

    def row_major(self) -> np.ndarray:
        """X as one array in C order, with no copy if it is stored so."""
        is_whole = self.sparse is None and self.order is None and not isinstance(self.dense, list)
        return np.ascontiguousarray(self.dense) if is_whole else self.toarray()

    def toarray(self) -> np.ndarray:
        array = np.empty(self.shape)
        if self.width:
            array[:, : self.width] = np.transpose(self.dense) if isinstance(self.dense, list) else self.dense
        if self.sparse is not None:
            array[:, self.width :] = self.sparse.toarray()
        return array if self.order is None else array[:, np.argsort(self.order)]

    def check_finite(self, names: Sequence | None = None) -> None:
        """Raise an error that names the first value that is NaN or infinite."""
        bad = np.flatnonzero(np.isnan(self.scores(np.zeros(1), np.zeros((1, self.shape[1])))[0]))
        if len(bad):
            row = self.take(bad[:1]).toarray()[0]
            j, names = int(np.argmin(np.isfinite(row))), self.names if names is None else names
            raise RowError(
                f"X contains {'NaN' if np.isnan(row[j]) else 'infinity'} in row ",
                bad[0],
                f", column {j if names is None else repr(names[j])}. Drop that row or fill in the value.",
            )


def _rebuild(n_rows: int, dense: Any, sparse: Any, names: list | None, order: np.ndarray | None) -> Matrix:
    dense = (
        [np.require(column, None, ["C", "A"]) for column in dense] if isinstance(dense, list) else parts_of(dense)[1]
    )
    return Matrix(n_rows, dense, sparse, names, order)
