"""A changing subset of a matrix's columns, for a solver that visits them many times."""

from functools import partial

import numpy as np

from logreg.compile.jit import jit
from logreg.rows.matrix import Matrix
from logreg.rows.threads import over_chunks

Array = np.ndarray
_CACHE = 16 << 20  # bytes
_SLACK = 1.15  # unwanted columns are dropped once they swell the set by this much


class ColumnSubset:
    """An array's columns are copied out once each, side by side, and stay while they are wanted."""

    def __init__(self, whole: Matrix) -> None:
        self.whole = self.matrix = whole
        self.columns = np.empty(0, dtype=np.intp)
        self._is_array = _is_array(whole)
        self._lines = np.empty((0, whole.shape[0]), whole.dense.dtype if self._is_array else float)

    @property
    def is_costly(self) -> bool:
        """Whether any change costs a pass over the whole matrix."""
        return self.whole.sparse is not None

    @property
    def is_large_array(self) -> bool:
        """Whether X is an array of float64 too large for the cache."""
        return self._is_array and self.whole.dense.dtype == np.float64 and self.whole.dense.nbytes > _CACHE

    def rounded(self, centre: np.ndarray | None) -> tuple[Matrix, np.ndarray]:
        """A float32 copy of the whole array less `centre`, and the length of each of its columns."""
        X = self.whole.dense
        copy, centre = np.empty(X.shape, np.float32), np.zeros(X.shape[1]) if centre is None else centre
        squares = over_chunks(lambda start, stop: _round(X, centre, start, stop, copy), len(X), 8, 1.0 * X.size)
        return Matrix(len(X), copy, None), np.where(squares < 1e70, np.sqrt(squares), np.inf)

    def hold(self, wanted: np.ndarray, keep_all: bool) -> None:
        """Make `matrix` hold at least the wanted columns, in the order of `columns`."""
        held = np.zeros(self.whole.shape[1], dtype=bool)
        held[self.columns] = True
        new = wanted[~held[wanted]]
        if not keep_all and len(self.columns) + len(new) > _SLACK * len(wanted):
            stay = np.isin(self.columns, wanted)
            if self.matrix is self.whole:
                stay, new = np.zeros_like(stay), wanted
            elif self._is_array:
                self._lines[: stay.sum()] = self._lines[: len(stay)][stay]
            self.columns = self.columns[stay]
        elif not len(new) and len(self.columns):
            return
        if len(self.columns) + len(new) == len(held):
            self.columns, self.matrix = np.arange(len(held)), self.whole
        elif self._is_array:
            self._copy(new)
        else:
            self.columns = np.union1d(self.columns, new)
            self.matrix = self.whole.select(self.columns)

    def _copy(self, new: np.ndarray) -> None:
        (n, p), start = self.whole.shape, len(self.columns)
        self.columns = np.append(self.columns, new)
        if len(self.columns) > len(self._lines):
            earlier, self._lines = self._lines, np.empty((min(2 * len(self.columns), p), n), self._lines.dtype)
            self._lines[:start] = earlier[:start]
        copy_columns(self.whole, new, np.zeros(len(new)), self._lines, np.arange(start, len(self.columns)))
        self.matrix = Matrix(n, self._lines[: len(self.columns)].T, None)


def _is_array(matrix: Matrix) -> bool:
    return matrix.sparse is None and matrix.order is None and not isinstance(matrix.dense, list)


def copy_columns(matrix: Matrix, columns: Array, centre: Array, lines: Array, places: Array) -> None:
    """Write these columns, each less its centre, to these rows of `lines`."""
    X, columns = (
        (matrix.dense, columns) if _is_array(matrix) else (matrix.select(columns).toarray(), np.arange(len(columns)))
    )
    over_chunks(partial(_extract, X, columns, centre, lines, places), len(X), 64, 5.0 * len(X) * len(columns))


@jit()
def _extract(X: Array, columns: Array, centre: Array, lines: Array, places: Array, start: int, stop: int) -> None:
    for first in range(start, stop, 16):
        for j in range(len(columns)):
            for i in range(first, min(first + 16, stop)):
                lines[places[j], i] = X[i, columns[j]] - centre[j]


@jit()
def _round(X: np.ndarray, centre: np.ndarray, start: int, stop: int, copy: np.ndarray) -> np.ndarray:
    squares = np.zeros(len(centre))
    for i in range(start, stop):
        for j in range(len(centre)):
            copy[i, j] = value = X[i, j] - centre[j]
            squares[j] += value * value
    return squares
