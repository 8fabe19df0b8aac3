"""The complete rows of the columns that a formula uses, from any kind of table."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
import pyarrow as pa

from logreg.data.formula.columns import Read, read_arrow, read_pandas
from logreg.data.formula.levels import Coded, categorize
from logreg.errors import no_such_column


@dataclass(frozen=True, eq=False)
class Frame:
    """Columns of equal length with no missing value."""

    columns: dict[str, Any]
    n_rows: int
    kept: np.ndarray | None = None  # which rows of the table these are; None for all
    missing: dict[str, int] = field(default_factory=dict)
    first_row: int = 0
    # While a second frame refers to the same memory, pandas copies before it writes. So a later edit of
    # the user's table cannot reach these columns, although they are only views.
    guard: Any = field(default=None, repr=False)
    _coded: dict[str, Coded] = field(default_factory=dict, init=False, repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return Frame, (self.columns, self.n_rows, self.kept, self.missing, self.first_row)

    @property
    def rows(self) -> np.ndarray:
        """Marks these rows among the table's."""
        return np.ones(self.n_rows, dtype=bool) if self.kept is None else self.kept

    def values(self, name: str) -> np.ndarray:
        column = self.columns[name]
        return column.decode() if isinstance(column, Coded) else np.asarray(column)

    def coded(self, name: str) -> Coded:
        if name not in self._coded:
            self._coded[name] = categorize(self.columns[name])
        return self._coded[name]

    def take(self, rows: np.ndarray | slice) -> "Frame":
        n_rows = len(range(self.n_rows)[rows] if isinstance(rows, slice) else np.arange(self.n_rows)[rows])
        return Frame({name: column[rows] for name, column in self.columns.items()}, n_rows)

    def without(self, dropped: np.ndarray) -> "Frame":
        """Leave out the rows marked. The others still know their place in the table."""
        kept = ~dropped
        if self.kept is not None:
            kept = self.kept.copy()
            kept[self.kept] = ~dropped
        rest = self.take(np.flatnonzero(~dropped))
        return replace(rest, kept=kept, missing=self.missing, first_row=self.first_row)

    def assign(self, changes: Mapping[str, Any]) -> "Frame":
        """The same rows with some columns replaced; a single value fills its column."""
        require_columns(changes, list(self.columns))
        columns = {name: fill(value, self.n_rows) for name, value in changes.items()}
        changed = Frame(self.columns | columns, self.n_rows)
        changed._coded.update((name, coded) for name, coded in self._coded.items() if name not in changes)
        return changed

    def place(self, row: int) -> str:
        """Where one of these rows is in the user's table."""
        position = row if self.kept is None else int(np.flatnonzero(self.kept)[row])
        return f"row {self.first_row + position} (counting from 0)"


def fill(value: Any, n_rows: int) -> Any:
    """A column from its values, or from one value for every row."""
    is_single = np.ndim(value) == 0
    column, gaps = read_pandas(pd.Series([value] if is_single else value, copy=False))
    if gaps is not None or not (is_single or len(column) == n_rows):
        raise ValueError(f"Give a column one value, or one for each of the {n_rows} rows, with none missing.")
    return column[np.zeros(n_rows, dtype=np.intp)] if is_single else column


def column_names(table: Any) -> list[str]:
    if isinstance(table, Frame):
        return list(table.columns)
    if hasattr(table, "iloc") and table.ndim == 2:  # pandas or Dask
        return list(map(str, table.columns.tolist()))
    if isinstance(table, Mapping):
        return list(map(str, table))
    return _wrap(table).collect_schema().names()


def require_columns(wanted: Iterable[str], names: Sequence[str]) -> None:
    counts = Counter(names)
    for name in wanted:
        if not counts[name]:
            raise ValueError(no_such_column(name, names))
        if counts[name] > 1:
            raise ValueError(f"The data has {counts[name]} columns named {name!r}. Rename all but one.")


def read_frame(table: Any, wanted: Sequence[str], first_row: int = 0) -> Frame:
    """The wanted columns, without the rows in which any of them is missing."""
    names = column_names(table)
    require_columns(wanted, names)
    if isinstance(table, Frame):
        return table
    n_rows, read = _open(table, wanted, names)
    columns, missing, dropped = {}, {}, None
    for name in wanted:
        columns[name], gaps = read(name)
        if gaps is not None:
            missing[name] = int(np.count_nonzero(gaps))
            dropped = gaps if dropped is None else dropped | gaps
    guard = table.copy(deep=False) if isinstance(table, pd.DataFrame) else None
    frame = Frame(columns, n_rows, missing=missing, first_row=first_row, guard=guard)
    return frame if dropped is None else frame.without(dropped)


def _open(table: Any, wanted: Sequence[str], names: list[str]) -> tuple[int, Callable[[str], Read]]:
    """The table's length, and a reader of its columns."""
    if isinstance(table, Mapping):
        is_one_row = all(np.ndim(value) == 0 for value in table.values())
        table = pd.DataFrame([table] if is_one_row else dict(table))
    if isinstance(table, pd.DataFrame):  # Arrow would lose the order of a categorical's levels
        labels = dict(zip(names, table.columns.tolist(), strict=True))
        return len(table), lambda name: read_pandas(table[labels[name]])
    if isinstance(table, pa.Table):  # Narwhals would copy each column
        return len(table), lambda name: read_arrow(table[name])
    frame = _wrap(table)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.select(_exactly(frame, wanted or names[:1])).collect()
    return len(frame), lambda name: read_arrow(frame.get_column(name).to_arrow())


def _exactly(frame: Any, wanted: Sequence[str]) -> nw.Expr:
    # By position, because Polars reads some names as patterns.
    names = frame.collect_schema().names()
    return nw.nth([names.index(name) for name in wanted])


def _wrap(table: Any) -> Any:
    frame = nw.from_native(table, pass_through=True)
    if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
        raise ValueError(
            "A formula needs a table with named columns (pandas, Polars, Arrow or a dict of columns), "
            f"not {type(table).__name__}."
        )
    return frame
