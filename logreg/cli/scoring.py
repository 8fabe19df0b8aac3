"""A saved model or estimator applied to a file, a batch at a time."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from logreg.cli.messages import tell
from logreg.data.files import Source
from logreg.model.model import Model
from logreg.model.prediction import chosen_classes
from logreg.saving import load

_ROW = re.compile(r"(?<=row )\d+(?= \(counting from 0\)|, column)")


class Scored(NamedTuple):
    """Some rows as read, each class's probability (NaN if an input is missing), and the class chosen."""

    first_row: int
    table: Any
    probabilities: np.ndarray
    chosen: np.ndarray


class Scorer:
    """One face on `logreg.fit`'s models and on the estimators."""

    def __init__(self, path: str, threshold: float) -> None:
        self.fitted, self.threshold = load(path), threshold
        is_model = isinstance(self.fitted, Model)
        self.classes = list(self.fitted.state.classes) if is_model else self.fitted.classes_.tolist()
        self.has_formula = is_model and self.fitted.coding is not None
        if is_model:
            self.columns, self.by_name = self.fitted.state.columns, self.fitted.state.source != "array"
        else:
            self.by_name = hasattr(self.fitted, "feature_names_in_")
            numbered = [f"x{j + 1}" for j in range(self.fitted.n_features_in_)]
            self.columns = self.fitted.feature_names_in_.tolist() if self.by_name else numbered
        chosen_classes(np.empty((0, len(self.classes))), threshold)  # refuses a bad threshold before the work

    def batches(self, source: Source, extra: dict[str, list | None]) -> Iterator[Scored]:
        """Score the file, reading the `extra` columns too."""
        done = 0
        for table, rows in self._read(source, extra):
            with counting_from(done):
                probabilities = self._probabilities(rows)
            yield Scored(done, table, probabilities, chosen_classes(probabilities, self.threshold))
            done += len(probabilities)
        for note in source.notes:
            tell(f"note: {note}")

    def _read(self, source: Source, extra: dict[str, list | None]) -> Iterator[tuple[Any, Any]]:
        if self.has_formula:
            like = {**extra, **self.fitted.inputs()}
            # A model with only an intercept needs no column, but the rows must still be counted.
            columns = list(like) or source.names[:1]
            tables = map(pa.table, source.scan(columns, labels=columns, like=like).batches())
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

    def _probabilities(self, rows: Any) -> np.ndarray:
        if not isinstance(rows, np.ndarray):
            return self.fitted.predict_proba(rows)
        complete = ~np.isnan(rows).any(axis=1)
        probabilities = np.full((len(rows), len(self.classes)), np.nan)
        if complete.any():
            probabilities[complete] = self.fitted.predict_proba(self._named(rows[complete]))
        return probabilities

    def _named(self, matrix: np.ndarray) -> Any:
        if not self.by_name or isinstance(self.fitted, Model):
            return matrix
        import pandas as pd

        return pd.DataFrame(matrix, columns=self.columns)


@contextmanager
def counting_from(first_row: int) -> Iterator[None]:
    """Make an error about a row of a batch give the row's place in the file."""
    try:
        yield
    except ValueError as error:
        raise ValueError(_ROW.sub(lambda row: str(first_row + int(row[0])), str(error))) from None


def numbers(column: pa.Array) -> np.ndarray:
    """As float64, with NaN where a value is missing."""
    return column.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _matrix(batch: pa.RecordBatch, columns: list[str]) -> np.ndarray:
    return np.column_stack([numbers(batch[name]) for name in columns])
