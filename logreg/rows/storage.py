"""How X lies in memory, as the compiled sweeps must know it: dense columns, a sparse part or both."""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from logreg.compile.simd import LANES
from logreg.families import BLOCK
from logreg.rows import layouts, tiles
from logreg.rows.sweeps import BACKWARD, FORWARD, INDEX

# The predictors and columns from which tiles are quicker. Fewer predictors gain only in float32, and so in a large fit.
_TILED, _TILED_IN_SINGLE, _LARGE = (13, 24), (5, 100), 1e8
_SHARED = 1000  # entries of θ, up to which matrices of one shape share their places
_INTP = np.dtype(np.intp)


class Storage:
    """`dense` is a 2-D array or a list of columns, and `sparse` is CSR or None.

    Column j of [dense | sparse] is column order[j] of the matrix.
    """

    def __init__(
        self, n_rows: int, dense: Any, sparse: Any, names: list | None = None, order: np.ndarray | None = None
    ) -> None:
        self.dense, self.sparse, self.names, self.order = dense, sparse, names, order
        self.width = len(dense) if isinstance(dense, list) else dense.shape[1]
        self.shape = (n_rows, self.width + (0 if sparse is None else sparse.shape[1]))
        self.by_row = not isinstance(dense, list) and dense.strides[0] != dense.itemsize
        # A block of whole rows should stay in the first cache.
        fitting = max(LANES, 2048 // max(self.width, 1) // LANES * LANES)
        self.block = min(BLOCK, fitting) if self.by_row else BLOCK
        self.entries = 0.0 if sparse is None else sparse.nnz / max(n_rows, 1)  # in the sparse part's average row
        self._gram_places: dict[tuple[int, int], np.ndarray] = {}
        self._held: list[np.ndarray] = []  # keeps alive the arrays whose addresses `parts` holds
        self._places: dict[tuple[int, int], np.ndarray | None] = {}

    @cached_property
    def parts(self) -> np.ndarray:
        """A line for each part: its four functions, its three arrays, its width and its first column."""
        parts = []
        if self.width:
            base = self.dense[0] if isinstance(self.dense, list) else self.dense
            if isinstance(self.dense, list):
                starts = np.array([column.ctypes.data for column in self.dense], dtype=np.intp) - base.ctypes.data
                starts //= base.itemsize
            elif self.by_row:
                starts = np.array([base.strides[0] // base.itemsize])
            else:
                starts = np.arange(self.width) * (base.strides[1] // base.itemsize)
            code = layouts.addresses("row" if self.by_row else "column", base.dtype, _INTP)
            parts.append((*code, base.ctypes.data, 0, starts.ctypes.data, self.width, 0))
            self._held.append(starts)
        if self.sparse is not None:
            held = [np.ascontiguousarray(array) for array in (self.sparse.data, self.sparse.indices)]
            code = layouts.addresses("sparse", held[0].dtype, held[1].dtype)
            held.append(self.sparse.indptr.astype(np.intp))
            parts.append((*code, *(array.ctypes.data for array in held), self.sparse.shape[1], self.width))
            self._held += held
        return np.array(parts, dtype=np.intp).reshape(-1, 9)

    @property
    def is_sparse(self) -> bool:
        """Whether any column is stored by its non-zero entries."""
        return self.sparse is not None

    @property
    def length(self) -> float:
        """The numbers that an average row stores."""
        return self.width + self.entries

    def pass_cost(self, predictors: int) -> float:
        """Rough nanoseconds for one row to go forward and backward."""
        return self.width * (0.4 + 0.2 * predictors) + self.entries * (1.5 + 0.3 * predictors)

    @property
    def gram_cost(self) -> float:
        """Rough nanoseconds for one row to join a Gram matrix."""
        return 4 + 0.025 * (self.width + 10) ** 2 + self.entries * (1.2 * self.entries + 0.3 * self.width + 3)

    def is_tiled(self, predictors: int) -> bool:
        """Whether a pass multiplies the dense part as a matrix, and so takes longer than reading it."""
        least, narrowest = _TILED
        if predictors < least and self.shape[0] * self.width * predictors > _LARGE:
            least, narrowest = _TILED_IN_SINGLE
        return predictors >= least and self.width >= narrowest

    def plan(self, predictors: int, step: int = 1, single: bool = False) -> tuple[np.ndarray, int, int]:
        """For a pass: the parts, a block's rows, and the distance between blocks."""
        parts, block = self.parts, self.block
        if self.is_tiled(predictors):
            parts, block = parts.copy(), tiles.ROWS if step == 1 else tiles.ROWS // 5
            code = tiles.addresses(self.column(0).dtype, np.float32 if single else np.float64)
            parts[0, [FORWARD, BACKWARD, INDEX]] = *code, self.by_row
        elif step > 1:  # a sample takes short blocks, so that it spreads
            block = min(block, 16 if self.by_row else 64)
        return parts, block, block * step

    def column(self, j: int) -> np.ndarray:
        """Column j of the dense part."""
        return self.dense[j] if isinstance(self.dense, list) else self.dense[:, j]

    def places(self, channels: int, predictors: int) -> np.ndarray | None:
        """For each entry of theta as the layouts read it, its place in theta. None if they are the same."""
        if (channels, predictors) not in self._places:
            places = None
            if self.order is not None or (self.sparse is not None and predictors > 1) or self.is_tiled(predictors):
                slopes = self._slopes(channels, predictors)
                dense = slopes[:, : self.width].ravel("F" if self.is_tiled(predictors) else "C")
                sparse = slopes[:, self.width :].ravel("F")
                places = np.concatenate([np.arange(channels), dense, sparse])
            self._places[channels, predictors] = places
        return self._places[channels, predictors]

    def gram_places(self, channels: int, predictors: int) -> np.ndarray:
        """For each predictor, the places in theta of [dense | ones | sparse]."""
        if self.order is None and predictors * self.shape[1] <= _SHARED:
            return _plain_gram_places(channels, predictors, self.width, self.shape[1])
        if (channels, predictors) not in self._gram_places:
            self._gram_places[channels, predictors] = _with_constants(self._slopes(channels, predictors), self.width)
        return self._gram_places[channels, predictors]

    def _slopes(self, channels: int, predictors: int) -> np.ndarray:
        slopes = np.arange(channels, channels + predictors * self.shape[1]).reshape(predictors, self.shape[1])
        return slopes if self.order is None else slopes[:, self.order]

    def arrange(self, theta: np.ndarray, channels: int, predictors: int) -> np.ndarray:
        """Theta as the layouts read it."""
        if len(theta) != channels + predictors * self.shape[1]:
            raise ValueError(f"X has {self.shape[1]} columns, which does not suit these coefficients.")
        places, arranged = self.places(channels, predictors), np.zeros(len(theta) + LANES)
        arranged[:-LANES] = theta if places is None else theta[places]
        return arranged

    def restore(self, arranged: np.ndarray, channels: int, predictors: int) -> np.ndarray:
        """The inverse of `arrange`."""
        places = self.places(channels, predictors)
        if places is None:
            return arranged[:-LANES]
        theta = np.empty(len(places))
        theta[places] = arranged[:-LANES]
        return theta

    def arrange_centre(self, centre: np.ndarray | None) -> np.ndarray:
        arranged = np.zeros(self.width + LANES)
        if centre is not None:
            arranged[:-LANES] = centre[: self.width] if self.order is None else centre[self.order[: self.width]]
        return arranged


def _with_constants(slopes: np.ndarray, width: int) -> np.ndarray:
    return np.ascontiguousarray(np.insert(slopes, width, np.arange(len(slopes)), axis=1))


@lru_cache(64)
def _plain_gram_places(channels: int, predictors: int, width: int, p: int) -> np.ndarray:
    return _with_constants(np.arange(channels, channels + predictors * p).reshape(predictors, p), width)
