"""One column of pandas or Arrow as numbers, codes or dates, with its missing rows."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from logreg.data.formula.levels import Coded, as_level, categorize

# The values are a NumPy array of numbers or booleans, a Coded, or a pandas array (dates and durations).
# They are arbitrary in the rows that the mask marks as missing; None stands for no such row.
Read = tuple[Any, np.ndarray | None]

_OBJECTS_THAT_ARE_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal")


def read_pandas(series: pd.Series) -> Read:
    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        levels = tuple(map(as_level, dtype.categories.tolist()))
        return _with_gaps(Coded(series.array.codes, levels, True, bool(dtype.ordered)))
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        return _with_gaps(series.to_numpy())
    if dtype == np.dtype(object):
        return _read_objects(series)
    if dtype.kind in "biuf" or isinstance(dtype, pd.StringDtype | pd.ArrowDtype):
        if isinstance(dtype, pd.SparseDtype):
            return _with_gaps(series.to_numpy())
        return read_arrow(pa.array(series.array))
    return _read_other(series)


def read_arrow(array: pa.Array | pa.ChunkedArray) -> Read:
    kind = array.type
    if pa.types.is_dictionary(kind):
        return _read_dictionary(array, kind.ordered)
    if pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind):
        return _read_dictionary(array.dictionary_encode(), ordered=False)
    if pa.types.is_floating(kind):
        return _with_gaps(np.asarray(array))
    if pa.types.is_decimal(kind) or pa.types.is_null(kind):
        return _with_gaps(np.asarray(array.cast(pa.float64())))
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        if not array.null_count:
            return np.asarray(array), None
        return np.asarray(array.fill_null(pa.scalar(0).cast(kind))), np.asarray(array.is_null())
    return _read_other(array.to_pandas(date_as_object=False))


def _read_dictionary(array: pa.Array | pa.ChunkedArray, ordered: bool) -> Read:
    if isinstance(array, pa.ChunkedArray):
        array = array.unify_dictionaries().combine_chunks()
    codes = array.indices.cast(pa.int32())
    codes = np.asarray(codes.fill_null(-1) if codes.null_count else codes)
    if array.dictionary.null_count:
        codes = np.where(np.asarray(array.dictionary.is_null())[codes], -1, codes)
    # An unordered dictionary lists its values as they happened to appear, which is nobody's choice.
    return _with_gaps(Coded(codes, tuple(map(as_level, array.dictionary.to_pylist())), ordered, ordered))


def _read_objects(series: pd.Series) -> Read:
    holds = pd.api.types.infer_dtype(series, skipna=True)
    if holds in _OBJECTS_THAT_ARE_NUMBERS:
        return _with_gaps(series.to_numpy(dtype=float, na_value=np.nan))
    if holds in ("date", "datetime", "time", "timedelta"):
        return _read_other(series)
    try:
        return _with_gaps(categorize(series.to_numpy()))
    except TypeError:  # lists and the like cannot be levels
        return _read_other(series)


def _read_other(series: pd.Series) -> Read:
    return series.array, _if_any(series.isna().to_numpy())


def _with_gaps(values: np.ndarray | Coded) -> Read:
    if isinstance(values, Coded):
        return values, _if_any(values.codes < 0)
    return values, _if_any(np.isnan(values)) if values.dtype.kind == "f" else None


def _if_any(mask: np.ndarray) -> np.ndarray | None:
    return mask if mask.any() else None


def is_factor(values: Any) -> bool:
    return isinstance(values, Coded) or (isinstance(values, np.ndarray) and values.dtype == bool)


def is_number(values: Any) -> bool:
    return isinstance(values, np.ndarray) and values.dtype.kind in "iuf"


def to_pandas(values: Any) -> pd.Series:
    """A copy of the column, as a user's own function expects it."""
    if not isinstance(values, Coded):
        return pd.Series(values, copy=True)
    if values.own_order:
        return pd.Series(pd.Categorical.from_codes(values.codes, values.levels, values.ordered), copy=True)
    return pd.Series(values.decode())
