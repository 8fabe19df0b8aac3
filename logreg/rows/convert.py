"""From what users pass as X to the arrays that the layouts can read, copying only what they cannot."""

import sys
from typing import Any

import numpy as np

from logreg.rows.sparse import checked_csr

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
_FEW_ROWS = 16
_SMALL = 200_000  # cells; a frame below this is quicker to copy whole than to visit column by column


def parts_of(X: Any) -> tuple[int, Any, Any, list | None]:
    """The number of rows, the dense part, the sparse part and the columns' names."""
    if not isinstance(X, np.ndarray):
        if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(X):
            return X.shape[0], [], _sparse(X), None
        if hasattr(X, "columns"):
            return _frame(X)
    array = _array(X)
    return len(array), array, None, None


def _check(shape: tuple[int, ...], kind: str) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"X must have two dimensions, rows and columns, but its shape is {shape}. "
            "Reshape your data with X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row."
        )
    if kind == "c":
        raise ValueError("Complex data not supported: X must hold real numbers.")
    if kind in "mM":
        raise ValueError("X holds dates or durations. Turn them into numbers in a unit of your choice.")


def _array(X: Any) -> np.ndarray:
    array = np.asarray(X)
    _check(array.shape, array.dtype.kind)
    if array is not X and np.ma.is_masked(X):
        return np.where(X.mask, np.nan, array)
    if array.dtype not in _FLOATS:
        return array.astype(np.float64)
    return array if array.itemsize in array.strides and array.flags.aligned else np.array(array, order="C")


def _sparse(X: Any) -> Any:
    _check(X.shape, X.dtype.kind)
    X = checked_csr(X)
    return X if X.dtype in _FLOATS else X.astype(np.float64)


def far_from_zero(X: Any) -> np.ndarray:
    """The columns of a CSR matrix that, in a few rows, are never 0 and vary little beside their level."""
    if X.shape[0] < _FEW_ROWS:
        return np.empty(0, dtype=np.intp)
    starts = X.indptr[:-1][:: X.shape[0] // _FEW_ROWS][:_FEW_ROWS].tolist()
    stops = X.indptr[1:][:: X.shape[0] // _FEW_ROWS][:_FEW_ROWS].tolist()
    entries = np.concatenate(list(map(np.arange, starts, stops)))
    values, columns = X.data[entries], X.indices[entries]
    order = np.lexsort((values, columns))
    values, columns = values[order], columns[order]
    # Each such column now has a run of sorted values, one from each row.
    runs = np.flatnonzero(columns[: 1 - _FEW_ROWS] == columns[_FEW_ROWS - 1 :])
    low, middle, high = (values[runs + quarter * _FEW_ROWS // 4] for quarter in (1, 2, 3))
    return np.unique(columns[runs[10 * (high - low) < np.abs(middle)]]).astype(np.intp)


def _frame(X: Any) -> tuple[int, Any, Any, list | None]:
    if hasattr(X, "iloc"):
        kinds = set(X.dtypes)
        if kinds and all(str(kind).startswith("Sparse") and kind.fill_value == 0 for kind in kinds):
            return len(X), [], _sparse(X.sparse.to_coo()), list(X.columns)
        plain = all(isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in kinds)
        if plain and (X.size < _SMALL or _is_one_array(X)):
            return (
                len(X),
                _array(X.to_numpy(dtype=None if len(kinds) == 1 else np.float64)),
                None,
                list(X.columns),
            )
        names, columns = list(X.columns), [column for _, column in X.items()]
    else:
        import narwhals as nw

        frame = nw.from_native(X, eager_only=True)
        names, columns = frame.columns, list(frame.iter_columns())
    arrays = [_column(name, column) for name, column in zip(names, columns, strict=True)]
    dtype = np.float32 if all(array.dtype == np.float32 for array in arrays) else np.float64
    return len(X), [np.require(array, dtype, ["C", "A"]) for array in arrays], None, names


def _is_one_array(X: Any) -> bool:
    """Whether pandas holds the frame in one array, and so hands out a view of it."""
    row = X.iloc[:1]
    return np.may_share_memory(row.to_numpy(), row.iloc[:, 0].to_numpy())


def _column(name: Any, column: Any) -> np.ndarray:
    try:
        return _pandas_column(column) if hasattr(column, "iloc") else _narwhals_column(column)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"Column {name!r} does not hold numbers ({error}). Encode it, or give logreg.fit a formula."
        ) from None


def _pandas_column(column: Any) -> np.ndarray:
    # Dates with a time zone would become counts of whatever unit they are held in.
    kind = getattr(column.dtype, "categories", column).dtype.kind
    _check((1, 1), kind)
    array = column.to_numpy()
    return array if array.dtype.kind in "biuf" else column.to_numpy(np.float64, na_value=np.nan)


def _narwhals_column(column: Any) -> np.ndarray:
    array = without_dictionary(column.to_native()).to_numpy()
    _check((1, 1), "M" if column.dtype.is_temporal() else array.dtype.kind)
    return array if array.dtype.kind in "biuf" else array.astype(np.float64)


def without_dictionary(values: Any) -> Any:
    """An Arrow dictionary as its values, since on the way to NumPy it would lose its nulls. Anything else as it is."""
    kind = getattr(getattr(values, "type", None), "value_type", None)
    return values.cast(kind) if kind is not None and hasattr(values.type, "index_type") else values
