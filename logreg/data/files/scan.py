"""One parse of the columns asked for, which can then be replayed in batches with their final types."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from logreg.data.files.column import Column
from logreg.data.files.options import DataFile
from logreg.data.files.part import Chunk, Part, Task
from logreg.data.files.pieces import Coded, Numbers, Plan
from logreg.data.spool import Spool
from logreg.progress import track
from logreg.rows.threads import in_order

MEMORY_BYTES = 128 << 20
MOST_THREADS = 8

Tasks = Callable[[], Iterator[tuple[Part, Task]]]


class Scan:
    """The rows of some columns. Memory stays level however many there are."""

    def __init__(
        self,
        tasks: Tasks,
        plans: Sequence[Plan],
        options: DataFile,
        stack: ExitStack,
        notes: list[str],
        is_read_once: bool,
    ) -> None:
        self._tasks, self._is_read_once = tasks, is_read_once
        self._marks: set[str] = set()
        self._columns = [Column(plan, options) for plan in plans]
        self._parsed = self._parse(stack)
        sure = {mark for column in self._columns if not column.ids for mark, sure in column.marked if sure}
        revised = [column.revised(sure if len(sure) == 1 else self._marks) for column in self._columns]
        if any(revised):
            # The only case of a second parse: text that first looked like numbers, or marks for thousands.
            self._parsed.close()
            self._columns = [Column(new or old, options) for new, old in zip(revised, plans, strict=True)]
            self._parsed = self._parse(stack)
        self._settled = [column.settle(notes) for column in self._columns]
        named = list(zip([plan.name for plan in plans], self._settled, strict=True))
        self.schema = pa.schema(
            pa.field(name, column.type, metadata={"order": "own"} if column.has_own_order else None)
            for name, column in named
        )
        self.levels = {name: column.levels for name, column in named if column.levels is not None}
        self.lengths = self._parsed.lengths  # of the batches
        self.n_rows = sum(self.lengths)

    def batches(self) -> Iterator[pa.RecordBatch]:
        """The rows in order, as often as wanted. Every batch has the same schema and levels."""
        for arrays in self._parsed if self._parsed.complete else (arrays for _, arrays in self._chunks()):
            columns = [column.convert(array) for column, array in zip(self._settled, arrays, strict=True)]
            yield pa.RecordBatch.from_arrays(columns, schema=self.schema)

    def table(self) -> pa.Table:
        return pa.Table.from_batches(self.batches(), self.schema)

    def hand_over_spool(self) -> Spool | None:
        """The file that holds the parsed rows, if one does. It is then the caller's to close."""
        spool, self._parsed.spool = self._parsed.spool, None
        return spool

    def _parse(self, stack: ExitStack) -> "_Parsed":
        parsed = _Parsed()
        stack.callback(parsed.close)
        for part, arrays in track(self._chunks(), "Reading", unit="block"):
            self._marks |= part.marks
            parsed.append(arrays, spill=not (part.quick_to_reread and self._is_read_once))
        return parsed

    def _chunks(self) -> Iterator[tuple[Part, list[np.ndarray]]]:
        for part, chunk, pieces in in_order((partial(self._prepare, *t) for t in self._tasks()), MOST_THREADS):
            if len(chunk.lines):
                yield part, [c.add(piece, chunk) for c, piece in zip(self._columns, pieces, strict=True)]

    def _prepare(self, part: Part, task: Task) -> tuple[Part, Chunk, list[Numbers | Coded]]:
        chunk = task()
        pairs = zip(self._columns, chunk.columns, strict=True)
        return part, chunk, [column.prepare(cells) for column, cells in pairs]


class _Parsed:
    """Parsed chunks: in memory while they are few, and then on the disk, unless they are quick to read again."""

    def __init__(self) -> None:
        self.lengths: list[int] = []
        self.nbytes = 0
        self.complete = True
        self._held: list[list[np.ndarray]] = []
        self._spooled: list[Callable[[], Any]] = []
        self.spool: Spool | None = None

    def append(self, arrays: list[np.ndarray], spill: bool) -> None:
        self.lengths.append(len(arrays[0]))
        self.nbytes += sum(array.nbytes for array in arrays)
        if self.nbytes <= MEMORY_BYTES:
            self._held.append(arrays)
        elif spill and self.complete:
            self.spool = self.spool or Spool()
            self._spooled += map(self.spool.put, [*self._held, arrays])
            self._held.clear()
        else:
            self.close()

    def __iter__(self) -> Iterator[list[np.ndarray]]:
        yield from self._held
        yield from (read() for read in self._spooled)

    def close(self) -> None:
        self.complete = False
        self._held.clear()
        self._spooled.clear()
        if self.spool is not None:
            self.spool.close()
