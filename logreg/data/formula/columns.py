"""One column of pandas or Arrow as numbers, codes or dates, with its missing rows."""

from contextlib import suppress
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from logreg.data.arrow_notes import enum_levels, pandas_categoricals
from logreg.data.formula.levels import Coded, Level, as_level, as_levels, categorize
from logreg.data.formula.summaries import common_order
from logreg.data.vectors import is_blank

# The values are a NumPy array of numbers or booleans, a Coded, or a pandas array (dates and durations).
# They are arbitrary in the rows that the mask marks as missing; None stands for no such row.
Read = tuple[Any, np.ndarray | None]

_OBJECTS_THAT_ARE_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal")


def read_pandas(series: pd.Series) -> Read:
    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return _with_gaps(Coded(series.array.codes, as_levels(dtype.categories), True, bool(dtype.ordered)))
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
    if pa.types.is_decimal(kind):
        return _read_decimals(array)
    if pa.types.is_null(kind):
        return _with_gaps(np.asarray(array.cast(pa.float64())))
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        if not array.null_count:
            return np.asarray(array), None
        return np.asarray(array.fill_null(pa.scalar(0).cast(kind))), np.asarray(array.is_null())
    return _read_other(array.to_pandas(date_as_object=False))


def read_field(table: pa.Table | pa.RecordBatch, name: str) -> Read:
    """A column of an Arrow table. Its type cannot always say that the levels have an order, so writers add notes."""
    values, gaps = read_arrow(table[name])
    if not isinstance(values, Coded) or values.own_order:
        return values, gaps
    field = table.field(name)
    if (levels := enum_levels(field)) is not None:
        return as_ordered(values, levels), gaps
    is_listed = (field.metadata or {}).get(b"order") == b"own"  # the note of our file readers
    if not is_listed and pa.types.is_dictionary(field.type):
        is_listed = name in pandas_categoricals(table.schema)
    return replace(values, own_order=is_listed), gaps


def as_ordered(values: Coded, levels: tuple[Level, ...]) -> Coded:
    return Coded(values.positions(levels), levels, own_order=True, ordered=True)


def _read_decimals(array: pa.Array | pa.ChunkedArray) -> Read:
    """Whole ones are often ids, which float64 would merge."""
    if array.type.scale:
        values = np.asarray(array.cast(pa.string()).cast(pa.float64()))  # Arrow's own cast can miss the nearest float
        if not (np.abs(values) >= 2**53).any() or (np.abs(values) % 1 > 0).any():
            return _with_gaps(values)
    try:
        return read_arrow(array.cast(pa.int64()))
    except pa.ArrowInvalid:
        return _read_dictionary(array.dictionary_encode(), ordered=False)


def _read_dictionary(array: pa.Array | pa.ChunkedArray, ordered: bool) -> Read:
    # An unordered dictionary lists its values as they happened to appear, which is nobody's choice.
    order = None
    if isinstance(array, pa.ChunkedArray):
        if ordered and array.num_chunks > 1:
            orders = sorted((_entries(chunk) for chunk in array.chunks), key=len, reverse=True)
            order = reduce(lambda a, b: common_order(a, b, ordered), orders[1:], common_order(orders[0], (), ordered))
            ordered = order is not None
        if any(chunk.dictionary.null_count for chunk in array.chunks):  # Arrow cannot unify these
            array = array.cast(array.type.value_type).dictionary_encode()
        array = array.unify_dictionaries().combine_chunks()
    codes = array.indices.cast(pa.int32())
    coded = Coded(np.asarray(codes.fill_null(-1) if codes.null_count else codes), _entries(array, nulls=True))
    coded = coded.without(array.dictionary.is_null(nan_is_null=True).to_pylist())
    if order is not None:
        coded = Coded(coded.positions(order), order)
    return _with_gaps(Coded(coded.codes, coded.levels, ordered, ordered))


def _entries(array: pa.DictionaryArray, nulls: bool = False) -> tuple[Level, ...]:
    entries = array.dictionary if nulls else array.dictionary.drop_null()
    return tuple(map(as_level, np.asarray(entries) if entries.type == pa.float32() else entries.to_pylist()))


def _read_objects(series: pd.Series) -> Read:
    holds = pd.api.types.infer_dtype(series, skipna=True)
    if holds in _OBJECTS_THAT_ARE_NUMBERS:
        values = series.to_numpy(dtype=float, na_value=np.nan)
        if holds in ("integer", "decimal") and (np.abs(values) >= 2**53).any():
            with suppress(pa.ArrowInvalid, OverflowError):
                return read_arrow(pa.array(series, from_pandas=True))
            return _with_gaps(categorize(series.to_numpy()))
        return _with_gaps(values)
    if holds in ("date", "datetime"):
        with suppress(ValueError):  # several time zones
            series = pd.to_datetime(series)
    if holds in ("date", "datetime", "time", "timedelta"):
        return _read_other(series)
    try:
        return _with_gaps(categorize(series.to_numpy()))
    except TypeError:  # lists and the like cannot be levels
        return _read_other(series)


def without_blanks(values: Any, gaps: np.ndarray | None) -> Read:
    """Empty text is a missing value, as it is in a file."""
    if not isinstance(values, Coded):
        return values, gaps
    blank = list(map(is_blank, values.levels))
    return _with_gaps(values.without(blank)) if any(blank) else (values, gaps)


def _read_other(series: pd.Series) -> Read:
    return series.array, _if_any(series.isna().to_numpy())


def _with_gaps(values: np.ndarray | Coded) -> Read:
    if isinstance(values, Coded):
        return values, values.codes < 0 if values.has_gaps else None
    if values.dtype == np.float16:
        values = values.astype(str).astype(np.float64)
    return values, _if_any(np.isnan(values)) if values.dtype.kind == "f" else None


def _if_any(mask: np.ndarray) -> np.ndarray | None:
    return mask if mask.any() else None
