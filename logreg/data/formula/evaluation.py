"""The value of a tree on the rows of a frame, with the user's own functions among its calls."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from logreg.data.formula.columns import read_pandas
from logreg.data.formula.frame import Frame
from logreg.data.formula.grammar import shorten
from logreg.data.formula.levels import Coded, as_decimals
from logreg.data.formula.tree import Call, Column, Constant, Node, has_rows
from logreg.data.formula.values import gaps_of, is_date, is_factor, is_logical, is_number, logical, numbers, one_column


@contextmanager
def blame(label: str) -> Iterator[None]:
    """Turn any failure inside into a ValueError that names the term. A user's function may raise anything."""
    try:
        with np.errstate(all="ignore"):  # the result is checked instead, to name the row
            yield
    except MemoryError:
        raise
    except Exception as error:
        raise ValueError(f"In {shorten(label)}: {str(error).rstrip('.')}.") from error


def value_of(node: Node, frame: Frame, decimals: bool = False) -> Any:
    """With `decimals`, a column of float32 stands for the decimals that it prints as."""
    if isinstance(node, Constant):
        return node.value
    if isinstance(node, Column):
        column, gaps = frame.marked(node.name), frame.gaps.get(node.name)
        if gaps is not None and gaps.all() and not is_date(column):
            return Coded(np.full(frame.n_rows, -1), ())
        return as_decimals(column) if decimals else column
    if node.is_own:
        return _own_column(node, frame)
    transform = node.transform
    decimals = decimals if transform.jumps is None else transform.jumps
    arguments = [
        value_of(child, frame, decimals and not (transform.compares and isinstance(child, Column)))
        for child in node.arguments
    ]
    options = {name: value_of(child, frame, decimals) for name, child in node.options.items()}
    if node.function in ("C", "lump", "stand in") and isinstance(node.arguments[0], Column):
        arguments[0] = frame.coded(node.arguments[0].name)
    elif transform.learner and transform.takes == "numbers" and not transform.compares:
        arguments[0] = one_column(arguments[0])
    if len({value.shape for value in (*arguments, *options.values()) if isinstance(value, np.ndarray)}) > 1:
        raise ValueError("it mixes values with different numbers of columns. Join such terms with : instead")
    value = transform.apply(*arguments, **options)
    return value[:, 0] if isinstance(value, np.ndarray) and value.shape[1:] == (1,) else value


class _WithGaps(pd.Series):
    """A series whose missing values stay missing through comparisons, as R's do, and which np.isnan still finds."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return self.isna() if ufunc is np.isnan else super().__array_ufunc__(ufunc, method, *inputs, **options)


def _own_column(call: Call, frame: Frame) -> Any:
    """Rows with a missing argument are offered to the function. If it fails on them, their value is missing."""
    inputs = {
        node: frame.marked(node.name) if isinstance(node, Column) else value_of(node, frame) for node in _inputs(call)
    }
    gaps = {node: marks for node, value in inputs.items() if (marks := gaps_of(value)).any()}
    if not gaps:
        return _as_column(_own_value(call, inputs))
    with suppress(Exception):
        value = _as_column(_own_value(call, inputs))
        # Categoricals and dates cannot carry a missing value through a comparison, which then just says false.
        lost = [marks for node, marks in gaps.items() if not _is_nullable(inputs[node])]
        if lost and is_logical(value):
            return logical(numbers(value) == 1, np.any([gaps_of(value), *lost], axis=0))
        return value
    rows = np.flatnonzero(~np.any(list(gaps.values()), axis=0))
    if not len(rows):
        return Coded(np.full(frame.n_rows, -1), ())
    value = _as_column(_own_value(call, {node: values[rows] for node, values in inputs.items()}))
    return _spread(value, rows, frame.n_rows)


def _inputs(call: Call) -> Iterator[Node]:
    for child in call.children:
        if isinstance(child, Call) and child.is_own:
            yield from _inputs(child)
        elif has_rows(child):
            yield child


def _own_value(node: Node, inputs: dict[Node, Any]) -> Any:
    """The user's functions and methods work on pandas series, and pass each other whatever they like."""
    if isinstance(node, Call) and not isinstance(node.function, str):
        options = {name: _own_value(child, inputs) for name, child in node.options.items()}
        return node.function(*(_own_value(child, inputs) for child in node.arguments), **options)
    return node.value if isinstance(node, Constant) else _to_pandas(inputs[node])


def _is_nullable(values: Any) -> bool:
    return not values.own_order if isinstance(values, Coded) else isinstance(values, np.ndarray)


def _to_pandas(values: Any) -> Any:
    """A copy of the column, as a user's own function expects it."""
    if isinstance(values, Coded) and values.own_order:
        return pd.Series(pd.Categorical.from_codes(values.codes, values.levels, values.ordered), copy=True)
    plain = values.decode() if isinstance(values, Coded) else values
    if np.ndim(plain) != 1:
        return plain
    if not _is_nullable(values) or not gaps_of(values).any():
        return pd.Series(plain, copy=True)
    if not is_factor(values) or not values.levels:
        return _WithGaps(pd.array(plain), copy=True)
    return _WithGaps(plain, dtype="boolean" if is_logical(values) else "string" if values.is_text else "Float64")


def _as_column(value: Any) -> Any:
    if not isinstance(value, list | np.ndarray | pd.Series | pd.DataFrame | pd.api.extensions.ExtensionArray):
        return value
    if np.ndim(value) != 1:
        if np.ndim(value) != 2:
            return value
        table = pd.DataFrame(value).to_numpy(dtype=np.float64, na_value=np.nan)
        return table[:, 0] if table.shape[1:] == (1,) else table
    column, gaps = read_pandas(pd.Series(value, copy=False))
    return Frame({"": column}, len(column), {} if gaps is None else {"": gaps}).marked("")


def _spread(value: Any, rows: np.ndarray, n_rows: int) -> Any:
    places = np.full(n_rows, -1)
    places[rows] = np.arange(len(rows))
    if isinstance(value, Coded):
        return replace(value, codes=np.where(places < 0, -1, value.codes[places]))
    if is_logical(value):
        return logical(value[places], places < 0)
    if is_number(value):
        return np.where(places < 0, np.nan, value[places].T).T
    return value.take(places, allow_fill=True)


def is_row_by_row(call: Call, frame: Frame) -> bool:
    """Whether a few rows get the same values on their own as among all the others."""
    n, whole = frame.n_rows, _comparable(value_of(call, frame))
    if whole is None:
        return True
    samples = (slice(0, 1), slice(n - 1, n), slice(n // 2, n // 2 + 1000))
    return all(_agrees(call, frame.take(rows), whole[rows] if whole.shape[:1] == (n,) else whole) for rows in samples)


def _comparable(value: Any) -> np.ndarray | None:
    if isinstance(value, Coded):
        return value.decode()
    return np.asarray(value) if np.isscalar(value) or hasattr(value, "dtype") else None


def _agrees(call: Call, frame: Frame, expected: np.ndarray) -> bool:
    try:
        found = _comparable(value_of(call, frame))
    except Exception:
        return False
    if found is None or found.shape != expected.shape or not np.array_equal(pd.isna(found), pd.isna(expected)):
        return False
    found, expected = found[~np.asarray(pd.isna(found))], expected[~np.asarray(pd.isna(expected))]
    if found.dtype.kind in "biuf" and expected.dtype.kind in "biuf":
        size = np.abs(expected[np.isfinite(expected)].astype(float)).max(initial=0)
        return np.allclose(found, expected, rtol=0, atol=1e-6 * size)
    return np.array_equal(found, expected)
