"""The kinds of value that transforms pass each other, and how each marks a missing one.

Numbers are an array with NaN. Labels are a Coded. Logical values are a boolean array or, if some are
missing, a Coded of False and True. Dates are a pandas array with NaT. A constant is a plain Python value.
"""

import re
from typing import Any

import numpy as np
import pandas as pd

from logreg.data.formula.levels import Coded, list_some

_YEAR_FIRST = re.compile(r"\d{4}([-/])\d\d?\1\d\d?(?:[ T]\d.*)?")
_UTC_OFFSET = re.compile(r"(:\d\d(?:\.\d+)?) ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?)$")


def is_factor(values: Any) -> bool:
    return isinstance(values, Coded) or (isinstance(values, np.ndarray) and values.dtype == bool)


def is_number(values: Any) -> bool:
    return isinstance(values, np.ndarray) and values.dtype.kind in "iuf"


def is_logical(values: Any) -> bool:
    if isinstance(values, Coded):
        return not values.own_order and all(isinstance(level, bool) for level in values.levels)
    return isinstance(values, bool) or is_factor(values)


def has_labels(values: Any) -> bool:
    return isinstance(values, Coded) and not is_logical(values)


def is_text(values: Any) -> bool:
    return isinstance(values, str) or (isinstance(values, Coded) and values.is_text)


def is_date(values: Any) -> bool:
    """Durations count too."""
    return getattr(getattr(values, "dtype", None), "kind", "") in ("m", "M")


def is_na(values: Any) -> bool:
    """NA, or a column with no value at all, whose type therefore tells nothing."""
    return not values.levels if isinstance(values, Coded) else isinstance(values, float) and values != values


def gaps_of(values: Any) -> Any:
    """Marks the rows with a missing value."""
    if isinstance(values, Coded):
        return values.codes < 0
    gaps = np.asarray(np.isnan(values) if is_number(values) else pd.isna(one_or_column(values)))
    return gaps.any(axis=1) if gaps.ndim == 2 else gaps


def one_or_column(value: Any) -> Any:
    if isinstance(value, list):
        raise ValueError("a list or array stands where a column or one value belongs. Add it to the data")
    return value


def numbers(value: Any) -> Any:
    """A column or a single value as float64, so that no integer overflows or grows without end."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return value.astype(np.float64, copy=False)
    if is_text(one_or_column(value)):
        raise ValueError("it needs numbers and was given text")
    if isinstance(value, Coded):
        return np.array([*value.levels, np.nan], dtype=np.float64)[value.codes]
    if not isinstance(value, int | float) and getattr(value, "dtype", np.dtype(object)).kind not in "biuf":
        raise ValueError(f"it needs numbers and was given {'dates' if is_date(value) else 'something else'}")
    return np.asarray(value, dtype=np.float64)


def one_column(value: Any) -> np.ndarray:
    column = numbers(value)
    if column.ndim != 1:
        raise ValueError("it needs a single column")
    return column


def logical(truth: Any, gaps: Any) -> Any:
    if not np.count_nonzero(gaps):
        return np.asarray(truth, dtype=bool)
    if np.ndim(truth) == 0 and np.ndim(gaps) == 0:
        return np.nan
    return Coded(np.where(gaps, -1, truth).astype(np.int8), (False, True))


def are_dates(labels: Any) -> bool:
    return all(isinstance(label, str) and _YEAR_FIRST.fullmatch(label) for label in labels)


def has_zone(value: Any) -> bool:
    if is_date(value):
        return getattr(value, "tz", None) is not None
    labels = value.levels if isinstance(value, Coded) else [value]
    return all(isinstance(label, str) and _UTC_OFFSET.search(label) for label in labels)


def dates(value: Any, in_utc: bool = False) -> Any:
    """Dates as they are, or from text with the year first, which is how a text file holds them.

    Text has no time zone, only an offset that changes in summer. So it gives the time on the clock, or else in UTC.
    """
    if is_date(value):
        return value
    labels = value.levels if isinstance(value, Coded) else [value]
    if odd := [label for label in labels if not are_dates([label])]:
        shown = "numbers" if isinstance(odd[0], np.ndarray) else list_some(odd, 1)
        raise ValueError(f"it needs dates, written as 2024-01-31, and was given {shown}")
    texts = [label if in_utc else _UTC_OFFSET.sub(r"\1", label) for label in map(str, labels)]
    parsed = pd.to_datetime(texts, format="mixed", yearfirst=True, utc=in_utc)
    return parsed.array.take(value.codes, allow_fill=True) if isinstance(value, Coded) else parsed[0]


def whole_number(value: Any, name: str, low: int, high: int) -> int:
    if not isinstance(value, int | float) or not low <= value <= high or value != int(value):
        raise ValueError(f"{name} must be a whole number from {low} to {high}, not {value!r}")
    return int(value)


def flag(value: Any, name: str) -> bool:
    if value not in (True, False):
        raise ValueError(f"{name} must be TRUE or FALSE, not {value!r}")
    return bool(value)


def as_list(value: Any) -> list[Any]:
    """R has no single values, only lists of one."""
    if not isinstance(value, list | str | int | float):
        raise ValueError("it needs a list of constants, such as c(1, 2)")
    return value if isinstance(value, list) else [value]
