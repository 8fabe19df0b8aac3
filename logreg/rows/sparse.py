"""A check of a SciPy sparse matrix's indices, which its own conversions and our passes both follow blindly."""

from typing import Any, NoReturn

import numpy as np

_UNSIGNED = {np.dtype(np.int32): np.uint32, np.dtype(np.int64): np.uint64}


def checked_csr(X: Any) -> Any:
    """X as CSR. SciPy's constructors look at few of the indices, and its `check_format` edits the matrix."""
    if X.format == "lil":
        if len(X.rows) != X.shape[0] or list(map(len, X.rows)) != list(map(len, X.data)):
            _refuse("its lists of columns and of values differ in length")
        X = X.tocsr()  # which only joins the lists
    if X.format in ("csr", "csc", "bsr"):
        _check_compressed(X)
    elif X.format == "coo":
        for axis, indices, size in zip(("row", "column"), X.coords, X.shape, strict=True):
            _check_array(indices, f"{axis} indices", X.data.size)
            _check_range(indices, axis, size)
    elif X.format == "dia":
        _check_array(X.offsets, "offsets", len(X.data))
    if X.format != "dok" and X.data.ndim != {"bsr": 3, "dia": 2}.get(X.format, 1):
        _refuse(f"its values have shape {X.data.shape}")
    return X.tocsr()


def _check_compressed(X: Any) -> None:
    height, width = X.data.shape[1:] if X.format == "bsr" and X.data.ndim == 3 else (1, 1)
    if not (height and width) or X.shape[0] % height or X.shape[1] % width:
        _refuse(f"its blocks of {height} by {width} do not tile its shape {X.shape}")
    lines, size = X.shape[::-1] if X.format == "csc" else (X.shape[0] // height, X.shape[1] // width)
    pointers, indices = X.indptr, X.indices
    _check_array(pointers, "pointers (indptr)", lines + 1)
    _check_array(indices, "indices", len(X.data))
    if pointers[0] or pointers[-1] > len(indices) or np.count_nonzero(pointers[1:] < pointers[:-1]):
        _refuse(f"its pointers (indptr) must rise from 0 to the number of its values, {len(indices):,}")
    _check_range(indices[: pointers[-1]], "row" if X.format == "csc" else "column", size)


def _check_array(array: Any, name: str, length: int) -> None:
    if not isinstance(array, np.ndarray) or array.dtype not in _UNSIGNED:
        kind = getattr(array, "dtype", type(array).__name__)
        _refuse(f"its {name} are {kind}, and must be int32 or int64 in this machine's byte order")
    if array.shape != (length,):
        _refuse(f"its {name} have shape {array.shape}, where {length:,} are needed")


def _check_range(indices: np.ndarray, axis: str, size: int) -> None:
    # Read without its sign, a negative index is larger than any other, so one pass finds both kinds.
    if len(indices) and not 0 <= (worst := indices.item(indices.view(_UNSIGNED[indices.dtype]).argmax())) < size:
        _refuse(f"it has the {axis} index {worst}, outside 0 to {size - 1:,}")


def _refuse(fault: str) -> NoReturn:
    raise ValueError(f"The sparse matrix X is damaged: {fault}. Build it again, counting its indices from 0.")
