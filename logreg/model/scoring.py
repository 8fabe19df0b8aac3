"""A model or an estimator applied to a file, a batch at a time."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from logreg.data.files import Source
from logreg.inference.estimability import collecting_reasons
from logreg.model.fitted import Fitted
from logreg.model.prediction import chosen_classes

_ROW = re.compile(r"(?<=row )\d+(?= \(counting from 0\)|, column)")


class Scored(NamedTuple):
    """For some rows, each class's probability (NaN if an input is missing) and the class chosen."""

    probabilities: np.ndarray
    chosen: np.ndarray


class Scorer(Fitted):
    """With the threshold that chooses between two classes, and a function that passes notes on to the user."""

    def __init__(
        self, fitted: Any, threshold: float | None, note: Callable[[str], None], unseen: str = "error"
    ) -> None:
        super().__init__(fitted, unseen)
        self.threshold, self.note = threshold, note
        self._not_estimable: str | None = None
        self.chosen(np.empty((0, len(self.classes) or 1)), None)  # refuses a bad threshold before the work

    def chosen(self, probabilities: np.ndarray, table: Any) -> np.ndarray:
        """The position of each row's class, for a table or, if that is None, for the rows of the fit."""
        if self.threshold is None and self.equation.reader.needs_all_rows:
            from logreg.model.groups.choice import likeliest_in_sets

            return likeliest_in_sets(self.equation, table, probabilities)  # type: ignore[arg-type]
        return chosen_classes(probabilities, 0.5 if self.threshold is None else self.threshold)

    @property
    def why_unscored(self) -> str:
        level = " or an unseen level" * (self.unseen == "missing")
        return f"a missing value{level}" + (" or no estimable prediction" if self._not_estimable else "")

    def batches(self, source: Source) -> Iterator[Scored]:
        done = 0
        for _, rows in self.read(source, {}):
            with counting_from(done), self.keeping_reason():
                probabilities = self.predict_proba(rows)
            yield Scored(probabilities, self.chosen(probabilities, rows))
            done += len(probabilities)
        self.finish(source.notes)

    def finish(self, notes: list[str]) -> None:
        for note in filter(None, [*notes, self._not_estimable]):
            self.note(note)

    def read(self, source: Source, extra: dict[str, list | None]) -> Iterator[tuple[Any, Any]]:
        """Each batch as it was read, with the `extra` columns, and as it is predicted from: a table or a matrix."""
        if self.has_formula:
            like = {**extra, **self.inputs()}
            # A model with only an intercept needs no column, but the rows must still be counted.
            columns = list(like) or source.names[:1]
            tables = map(pa.table, source.scan(columns, labels=columns, like=like).batches())
            if self.equation.reader.needs_all_rows:
                tables = map(pa.concat_tables, filter(None, [list(tables)]))
            return ((table, table) for table in tables)
        if source.is_sparse:
            if others := set(extra) - {"y"}:
                raise ValueError(f"a LIBSVM file has no column {others.pop()!r}: its outcome is y.")
            return (({"y": pa.array(y)}, X) for X, y in source.sparse_batches(self.columns, not self.by_name))
        columns = self.columns if self.by_name else [name for name in source.names if name not in extra]
        if len(columns) != len(self.columns):
            raise ValueError(
                f"the model was fitted on {len(self.columns)} unnamed columns, so they are matched by "
                f"position, but {source.title} has {len(columns)}."
            )
        like = {**extra, **dict.fromkeys(columns)}
        return ((batch, _matrix(batch, columns)) for batch in source.scan(list(like), like=like).batches())

    @contextmanager
    def keeping_reason(self) -> Iterator[None]:
        """Each batch would warn of the rows that are not estimable, so the first reason is kept for a note."""
        with collecting_reasons() as reasons:
            yield
        self._not_estimable = self._not_estimable or next(iter(reasons), None)


@contextmanager
def counting_from(first_row: int) -> Iterator[None]:
    """Make an error about a row of a batch give the row's place in the file."""
    try:
        yield
    except ValueError as error:
        raise ValueError(_ROW.sub(lambda row: str(first_row + int(row[0])), str(error))) from None


def _numbers(column: pa.Array) -> np.ndarray:
    """As float64, with NaN where a value is missing."""
    return column.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _matrix(batch: pa.RecordBatch, columns: list[str]) -> np.ndarray:
    return np.column_stack([_numbers(batch[name]) for name in columns])
