"""A Parquet file, a few row groups' worth at a time."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from logreg.data.files.options import DataFile
from logreg.data.files.part import Chunk, Task
from logreg.data.files.unpack import damage_reported

BATCH_CELLS = 1 << 21


class Parquet:
    """Only the columns asked for are read from the disk."""

    quick_to_reread = True

    def __init__(self, path: Path, title: str, options: DataFile) -> None:
        options.refuse("Parquet", "delimiter", "encoding", "header", "skip", "sheet")
        self.path, self.title = path, title
        self.marks: set[str] = set()
        with damage_reported(title), pa.OSFile(str(path)) as stream:
            file = pq.ParquetFile(stream)
            self._stored, self.expected_rows = file.schema_arrow.names, file.metadata.num_rows
        # pandas stores an unnamed index under such a name.
        self.names = ["" if name.startswith("__index_level_") else name for name in self._stored]

    def tasks(self, positions: Sequence[int], keep_empty: bool) -> Iterator[Task]:
        names, done = [self._stored[j] for j in positions], 0
        with damage_reported(self.title), pa.OSFile(str(self.path)) as stream:
            # Buffered reads keep memory level however large a row group is.
            file = pq.ParquetFile(stream, buffer_size=1 << 18, pre_buffer=False)
            for batch in file.iter_batches(max(1024, BATCH_CELLS // max(8, len(names))), columns=names):
                yield partial(self._chunk, batch, names, done)
                done += batch.num_rows

    def _chunk(self, batch: pa.RecordBatch, names: list[str], done: int) -> Chunk:
        columns = [self._plain(batch.column(name), name) for name in names]
        return Chunk(columns, np.arange(done + 1, done + 1 + batch.num_rows), self.title, "row")

    def _plain(self, column: pa.Array, name: str) -> pa.Array:
        """The column as numbers or coded text."""
        kind = column.type
        if pa.types.is_integer(kind) or pa.types.is_floating(kind):
            return column
        if pa.types.is_dictionary(kind):
            return column.cast(pa.dictionary(pa.int32(), pa.string(), kind.ordered))
        try:
            numeric = pa.types.is_decimal(kind) or pa.types.is_null(kind)
            text = column.cast(pa.string())
            if pa.types.is_timestamp(kind):  # as a CSV file or a sheet has it, whatever the stored precision
                text = pc.replace_substring_regex(text, r"( 00:00:00)?(\.0+)?$", "")
            return text.cast(pa.float64()) if numeric else text.dictionary_encode()
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            raise ValueError(
                f"Column {name!r} of {self.title} has the type {kind}, which is neither numbers nor labels. "
                "Leave it out of the formula."
            ) from None
