"""The columns that a formula uses, from any kind of table."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from operator import methodcaller
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
import pyarrow as pa

from logreg.data.formula.columns import Read, as_ordered, read_arrow, read_field, read_pandas, without_blanks
from logreg.data.formula.levels import Coded, categorize
from logreg.errors import no_such_column

# From version 3, pandas copies a column before it writes to one that a second frame shares.
_COPIES_ON_WRITE = int(pd.__version__.partition(".")[0]) >= 3


@dataclass(frozen=True, eq=False)
class Frame:
    """Columns of equal length, and their place in the user's table."""

    columns: dict[str, Any]
    n_rows: int
    gaps: dict[str, np.ndarray] = field(default_factory=dict)  # marks the missing values of columns that have any
    kept: np.ndarray | None = None  # which rows of the table these are; None for all
    missing: dict[str, int] = field(default_factory=dict)  # the missing values for which rows were left out
    first_row: int = 0
    weights: np.ndarray | None = None  # how many rows each stands for
    is_made_up: bool = False  # the values were set to ask what the model would predict, so no row may be left out
    # The second frame, which keeps a later edit of the user's table from reaching these views of its columns.
    guard: Any = field(default=None, repr=False)
    _coded: dict[str, Coded] = field(default_factory=dict, init=False, repr=False)
    # Every pass over the rows asks for the complete ones again: these are the answers, by the columns needed.
    completed: dict[tuple[str, ...], "Frame"] = field(default_factory=dict, init=False, repr=False)
    absences: dict[Any, list] = field(default_factory=dict, init=False, repr=False)  # the same, by expression
    # The values that showed that no row is absent, kept for their next use alone.
    handed_on: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"guard": None, "_coded": {}, "completed": {}, "absences": {}, "handed_on": {}}

    @property
    def rows(self) -> np.ndarray:
        """Marks these rows among the table's."""
        return np.ones(self.n_rows, dtype=bool) if self.kept is None else self.kept

    def marked(self, name: str) -> Any:
        """The column with its missing values marked in it, which whole numbers and booleans cannot do themselves."""
        column, gaps = self.columns[name], self.gaps.get(name)
        if gaps is None or not isinstance(column, np.ndarray) or column.dtype.kind == "f":
            return column
        return self.coded(name) if column.dtype == bool else np.where(gaps, np.nan, column)

    def values(self, name: str) -> np.ndarray:
        column = self.marked(name)
        return column.decode() if isinstance(column, Coded) else np.asarray(column)

    def coded(self, name: str) -> Coded:
        if name not in self._coded:
            coded = categorize(self.columns[name])
            if name in self.gaps and not coded.has_gaps:
                coded = replace(coded, codes=np.where(self.gaps[name], -1, coded.codes))
            self._coded[name] = coded
        return self._coded[name]

    def take(self, rows: np.ndarray | slice) -> "Frame":
        n_rows = len(range(self.n_rows)[rows] if isinstance(rows, slice) else np.arange(self.n_rows)[rows])
        columns = {name: column[rows] for name, column in self.columns.items()}
        gaps = {name: marks for name, whole in self.gaps.items() if (marks := whole[rows]).any()}
        return Frame(columns, n_rows, gaps, weights=None if self.weights is None else self.weights[rows])

    def select(self, names: Sequence[str]) -> "Frame":
        gaps = {name: self.gaps[name] for name in names if name in self.gaps}
        return Frame({name: self.columns[name] for name in names}, self.n_rows, gaps)

    def without(self, dropped: np.ndarray, missing: Mapping[str, int] | None = None) -> "Frame":
        """Leave out the rows marked, for the `missing` values. The others still know their place in the table."""
        kept = ~dropped
        if self.kept is not None:
            kept = self.kept.copy()
            kept[self.kept] = ~dropped
        rest = self.take(np.flatnonzero(~dropped))
        counts = dict(Counter(self.missing) + Counter(missing))
        return replace(rest, kept=kept, missing=counts, first_row=self.first_row)

    def assign(self, changes: Mapping[str, Any]) -> "Frame":
        """The same rows with some columns replaced; a single value fills its column."""
        columns, gaps = dict(self.columns), {name: marks for name, marks in self.gaps.items() if name not in changes}
        for name, value in changes.items():
            is_single = np.ndim(value) == 0
            column, marks = read_pandas(pd.Series([value] if is_single else value, copy=False))
            if not is_single and len(column) != self.n_rows:
                raise ValueError(f"Give {name!r} one value, or one for each of the {self.n_rows} rows.")
            rows = np.zeros(self.n_rows, dtype=np.intp) if is_single else slice(None)
            columns[name] = column[rows]
            if marks is not None:
                gaps[name] = marks[rows]
        changed = Frame(columns, self.n_rows, gaps, is_made_up=True)
        changed._coded.update((name, coded) for name, coded in self._coded.items() if name not in changes)
        return changed

    def place(self, row: int) -> str:
        """Where one of these rows is in the user's table."""
        position = row if self.kept is None else int(np.flatnonzero(self.kept)[row])
        return f"row {self.first_row + position} (counting from 0)"


def as_records(table: Any) -> Any:
    """A dict of single values is one row."""
    return [table] if isinstance(table, Mapping) and not any(map(np.ndim, table.values())) else table


def with_optional(keys: Sequence[str], optional: Iterable[str], used: Container[str]) -> list[str]:
    """The keys of some dicts, and the columns that may be absent from all of them because the formula fills them.

    Any other absent key is likelier a slip than a gap, and so is one that the rows have in another case.
    """
    taken = {key.casefold() for key in keys if key not in used}
    return list(dict.fromkeys([*keys, *(name for name in sorted(optional) if name.casefold() not in taken)]))


def is_records(table: Any) -> bool:
    """Whether it is a list of dicts, one for each row."""
    return isinstance(table, list | tuple) and all(issubclass(kind, Mapping) for kind in set(map(type, table)))


def _keys(rows: Sequence[Mapping]) -> dict[str, Any]:
    return {str(key): key for key in dict.fromkeys(chain.from_iterable(rows))}


def from_records(rows: Sequence[Mapping], wanted: Iterable[str]) -> pd.DataFrame:
    """A key that a row lacks is a missing value. As objects, so that a gap does not turn long ids into floats."""
    keys = _keys(rows)
    cells = {name: map(methodcaller("get", keys.get(name, name)), rows) for name in wanted}
    columns = {name: np.fromiter(values, object, len(rows)) for name, values in cells.items()}
    return pd.DataFrame(columns, index=range(len(rows)), dtype=object)


def column_names(table: Any) -> list[str]:
    if isinstance(table, Frame):
        return list(table.columns)
    if hasattr(table, "iloc") and table.ndim == 2:  # pandas or Dask
        return list(map(str, table.columns.tolist()))
    if isinstance(table, Mapping):
        return list(map(str, table))
    if is_records(table):
        return list(_keys(table))
    if isinstance(table, pa.RecordBatch):
        return list(table.schema.names)
    return _wrap(table).collect_schema().names()


def require_columns(wanted: Iterable[str], names: Sequence[str]) -> None:
    counts = Counter(names)
    for name in wanted:
        if not counts[name]:
            raise ValueError(no_such_column(name, names))
        if counts[name] > 1:
            raise ValueError(f"The data has {counts[name]} columns named {name!r}. Rename all but one.")


def read_frame(
    table: Any, wanted: Sequence[str], first_row: int = 0, keep_blanks: Container[str] = (), lasts: bool = True
) -> Frame:
    """All rows of the wanted columns. A frame that `lasts` beyond the call is safe from later edits of the table."""
    names = column_names(table) if not is_records(table) or table else list(wanted)
    require_columns(wanted, names)
    if isinstance(table, Frame):
        return table
    n_rows, read = _open(table, wanted, names, copies=lasts and not _COPIES_ON_WRITE)
    columns, gaps = {}, {}
    for name in map(str, wanted):
        columns[name], marks = read(name) if name in keep_blanks else without_blanks(*read(name))
        if marks is not None:
            gaps[name] = marks
    guard = table.copy(deep=False) if lasts and isinstance(table, pd.DataFrame) else None
    return Frame(columns, n_rows, gaps, first_row=first_row, guard=guard)


def _open(table: Any, wanted: Sequence[str], names: list[str], copies: bool) -> tuple[int, Callable[[str], Read]]:
    """The table's length, and a reader of its columns."""
    if is_records(table):
        table, names = from_records(table, wanted), list(wanted)
    if isinstance(table, Mapping):
        table = {name: _for_pandas(column) for name, column in table.items()}
        table = pd.DataFrame([table] if all(np.ndim(value) == 0 for value in table.values()) else table)
    if isinstance(table, pd.DataFrame):  # Arrow would lose the order of a categorical's levels
        labels = dict(zip(names, table.columns.tolist(), strict=True))
        return len(table), lambda name: read_pandas(table[labels[name]].copy() if copies else table[labels[name]])
    if isinstance(table, pa.Table | pa.RecordBatch):  # Narwhals would copy each column
        return len(table), lambda name: read_field(table, name)
    frame = _wrap(table)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.select(_exactly(frame, wanted or names[:1])).collect()
    return len(frame), lambda name: _read_series(frame.get_column(name))


def _for_pandas(column: Any) -> Any:
    """pandas would take a column of Polars or Arrow value by value, and so lose the order of its levels."""
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return pd.arrays.ArrowExtensionArray(column)
    if not nw.dependencies.is_polars_series(column):
        return column
    series = nw.from_native(column, series_only=True)
    if isinstance(series.dtype, nw.Enum):
        return pd.Categorical(series.to_list(), series.dtype.categories, ordered=True)
    return pd.arrays.ArrowExtensionArray(series.to_arrow())


def _read_series(series: Any) -> Read:
    values, gaps = read_arrow(series.to_arrow())
    if isinstance(series.dtype, nw.Enum):  # Polars 1 does not tell Arrow that an enum is ordered
        values = as_ordered(values, tuple(series.dtype.categories))
    return values, gaps


def _exactly(frame: Any, wanted: Sequence[str]) -> nw.Expr:
    # By position, because Polars reads some names as patterns.
    names = frame.collect_schema().names()
    return nw.nth([names.index(name) for name in wanted])


def _wrap(table: Any) -> Any:
    frame = nw.from_native(table, pass_through=True)
    if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
        raise ValueError(
            "A formula needs a table with named columns (pandas, Polars, Arrow, a dict of columns or a list of dicts), "
            f"not {type(table).__name__}."
        )
    return frame
