"""A Parquet file, a few row groups' worth at a time."""

from base64 import b64decode
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from logreg.data.arrow_notes import STORED_INDEX, enum_levels, pandas_categoricals
from logreg.data.files.limits import check_width
from logreg.data.files.options import DataFile
from logreg.data.files.part import Categories, Chunk, Task, Typed, dates_as_text
from logreg.data.files.unpack import damage_reported

BATCH_CELLS = 1 << 21


class Parquet:
    """Only the columns asked for are read from the disk."""

    quick_to_reread = True

    def __init__(self, path: Path, title: str, options: DataFile) -> None:
        options.allow("Parquet")
        self.path, self.title = path, title
        self.marks: set[str] = set()
        with damage_reported(title), pa.OSFile(str(path)) as stream:
            file = pq.ParquetFile(stream)
            schema, self.expected_rows = file.schema_arrow, file.metadata.num_rows
            check_width(len(schema), title)
            # pandas stores a frame's index last, where it would pass for the outcome.
            index = (schema.pandas_metadata or {}).get("index_columns", ())
            self._stored = sorted(schema.names, key=lambda name: name not in index)
            self._text = {field.name for field in schema if _is_text(field.type)}
            self.categories = _categories(file)
            self._in_own_order = _with_own_dictionary(file)
        self.names = ["" if STORED_INDEX.fullmatch(name) else name for name in self._stored]

    def tasks(self, positions: Sequence[int], keep_empty: bool) -> Iterator[Task]:
        names, done = [self._stored[j] for j in positions], 0
        with damage_reported(self.title), pa.OSFile(str(self.path)) as stream:
            # Memory stays level however large a row group is, and however often a long label is repeated.
            coded = list(self._text.intersection(names))
            file = pq.ParquetFile(stream, buffer_size=1 << 18, pre_buffer=False, read_dictionary=coded)
            for batch in file.iter_batches(max(1024, BATCH_CELLS // max(8, len(names))), columns=names):
                yield partial(self._chunk, batch, names, done)
                done += batch.num_rows

    def _chunk(self, batch: pa.RecordBatch, names: list[str], done: int) -> Chunk:
        with damage_reported(self.title):
            batch.validate(full=True)
            columns = [self._plain(batch.column(name), name) for name in names]
        return Chunk(columns, np.arange(done + 1, done + 1 + batch.num_rows), self.title, "row")

    def _plain(self, column: pa.Array, name: str) -> pa.Array | Typed:
        """The column as numbers, as the words true and false, or as labels."""
        kind, categories = column.type, self.categories.get(name)
        if pa.types.is_null(kind) or (pa.types.is_boolean(kind) and categories is None):
            return column.cast(pa.string())
        if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind) or kind == pa.bool_():
            return column if categories is None else Typed(column.dictionary_encode(), categories)
        try:
            if pa.types.is_dictionary(kind):
                labels, codes = column.dictionary.cast(pa.string()), column.indices.dictionary_encode()
                if categories and categories.order is None and name in self._in_own_order:
                    categories = categories._replace(order=tuple(labels.to_pylist()))
                return Typed(pa.DictionaryArray.from_arrays(codes.indices, labels.take(codes.dictionary)), categories)
            text = dates_as_text(column) if pa.types.is_timestamp(kind) else column.cast(pa.string())
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            raise ValueError(
                f"Column {name!r} of {self.title} has the type {kind}, which is neither numbers nor labels. "
                "Leave it out of the formula."
            ) from None
        return Typed(text.dictionary_encode(), categories)


def _is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def _categories(file: pq.ParquetFile) -> dict[str, Categories]:
    """The columns that were categorical in the frame. Parquet has no such type, so writers note it on the side."""
    of_pandas = pandas_categoricals(file.schema_arrow)
    found = {name: Categories(ordered, had_order=True) for name, ordered in of_pandas.items()}
    written = (file.metadata.metadata or {}).get(b"ARROW:schema")
    for field in pa.ipc.read_schema(pa.py_buffer(b64decode(written))) if written else ():
        if (levels := enum_levels(field)) is not None:
            found[field.name] = Categories(True, levels)
        elif pa.types.is_dictionary(field.type):
            found[field.name] = Categories(field.type.ordered, had_order=field.name in of_pandas)
    return found


def _with_own_dictionary(file: pq.ParquetFile) -> set[str]:
    """The columns whose dictionary is the frame's list of categories. Others list them as they happen to appear."""
    metadata = file.metadata
    if not (metadata.num_row_groups and (metadata.created_by or "").startswith("parquet-cpp")):
        return set()
    coded = {field.name for field in file.schema_arrow if pa.types.is_dictionary(field.type)}
    first = metadata.row_group(0)
    places = (j for j in range(metadata.num_columns if coded else 0) if file.schema.column(j).path in coded)
    return {first.column(j).path_in_schema for j in places if first.column(j).has_dictionary_page}
