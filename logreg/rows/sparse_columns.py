"""Some columns of a large CSR matrix. SciPy's indexing takes as long as five passes, and on one thread."""

from functools import partial
from typing import Any

import numpy as np

from logreg.compile.jit import jit
from logreg.rows.threads import over_chunks

Array = np.ndarray
_FEW = 200_000  # entries, up to which SciPy's time is less than that of loading this code


def select_columns(X: Any, columns: Array) -> Any:
    """X[:, columns]"""
    places = np.full(X.shape[1], -1, X.indices.dtype)
    places[columns] = np.arange(len(columns))
    if X.nnz < _FEW or np.count_nonzero(places >= 0) < len(columns):
        return X[:, columns]
    starts, n = np.zeros(X.shape[0] + 1, X.indptr.dtype), X.shape[0]
    over_chunks(partial(_count, X.indptr, X.indices, places, starts), n, 1, 1.0 * X.nnz)
    np.cumsum(starts, out=starts)
    values, indices = np.empty(starts[-1], X.dtype), np.empty(starts[-1], X.indices.dtype)
    over_chunks(partial(_copy, X.indptr, X.indices, X.data, places, starts, indices, values), n, 1, 2.0 * X.nnz)
    return type(X)((values, indices, starts), (n, len(columns)))


@jit()
def _count(old_starts: Array, old_indices: Array, places: Array, counts: Array, first: int, stop: int) -> None:
    for i in range(first, stop):
        count = 0
        for e in range(np.uintp(old_starts[i]), np.uintp(old_starts[i + 1])):
            count += places[np.uintp(old_indices[e])] >= 0
        counts[i + 1] = count


@jit()
def _copy(
    old_starts: Array, old_indices: Array, old_values: Array, places: Array,
    starts: Array, indices: Array, values: Array, first: int, stop: int,
) -> None:  # fmt: skip
    """Every entry is written, and one that is not wanted is then written over. A branch could not be predicted."""
    e, at, end = np.uintp(old_starts[first]), np.uintp(starts[first]), np.uintp(starts[stop])
    while at < end:
        place = places[np.uintp(old_indices[e])]
        indices[at], values[at] = place, old_values[e]
        at, e = at + np.uintp(place >= 0), e + np.uintp(1)
