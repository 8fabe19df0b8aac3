"""A file or a folder of files, opened: its columns by name, whatever the format."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from logreg.data.files import libsvm
from logreg.data.files.labels import fold
from logreg.data.files.limits import MAX_ARCHIVES
from logreg.data.files.options import DataFile
from logreg.data.files.part import Categories, Cells, Chunk, Labelled, Part, Task, Typed
from logreg.data.files.pieces import CodeUse, Plan, plan_like
from logreg.data.files.scan import MOST_THREADS, Scan
from logreg.data.files.statistical import Statistical, statistical_format
from logreg.data.files.unpack import Scratch, folder_files, open_bytes, stored, unzipped
from logreg.data.files.unread import refuse_unread
from logreg.errors import no_such_column
from logreg.rows.threads import in_order

Like = Mapping[str, Sequence[Any] | None]

_PARQUET, _ZIP, _OLD_EXCEL = b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")


@contextmanager
def open_data(data: str | os.PathLike[str]) -> Iterator["Source"]:
    """Open a file, a folder or "-" (standard input). Temporary files go when the block ends."""
    with ExitStack() as stack:
        yield Source(data if isinstance(data, DataFile) else DataFile(data), stack)


class Source:
    """The table in a file. Opening it reads only its first rows."""

    def __init__(self, options: DataFile, stack: ExitStack) -> None:
        self._options, self._stack, self._scratch = options, stack, Scratch(stack)
        self._notes: list[str] = []
        name = os.path.expanduser(options)
        self.title = "standard input" if name == "-" else name
        if os.path.isdir(name):
            files = folder_files(Path(name), self._notes)
            self._parts = [(self._open(f, str(f)), _partition(f.relative_to(name))) for f in files]
        else:
            self._parts = [(self._open(stored(name, self._scratch), self.title), {})]

    @property
    def names(self) -> list[str]:
        part, partition = self._parts[0]
        return [name for name in part.names if name] + [name for name in partition if name not in part.names]

    @property
    def notes(self) -> list[str]:
        """What was assumed in order to read the data."""
        return list(dict.fromkeys(self._notes))

    @property
    def expected_rows(self) -> int:
        """About how many rows there are; for compressed text, too few."""
        return sum(part.expected_rows for part, _ in self._parts)

    @property
    def is_sparse(self) -> bool:
        return len(self._parts) == 1 and isinstance(self._parts[0][0], libsvm.Libsvm)

    def scan(
        self,
        columns: Sequence[str] | None = None,
        labels: Collection[str] = (),
        like: Like | None = None,
        outcomes: Collection[str] = (),
        code_uses: Mapping[str, CodeUse] | None = None,
    ) -> Scan:
        """Parse these columns. Those in `labels` may mix numbers and words, and the order of `outcomes` matters.

        `like` is for prediction: it gives each column's levels in the fit, or None for numbers. Rows of
        empty cells are then kept. A column's name may differ in case from the file's.
        The columns in `code_uses` keep their codes in place of value labels.
        """
        names = list(dict.fromkeys(self.names if columns is None else columns))
        if not names:
            raise ValueError(f"No column of {self.title} was asked for.")
        labels, uses = set(labels), code_uses or {}
        plans = [
            plan_like(n, like[n]) if like and n in like else Plan(n, n in labels, n in outcomes, uses.get(n))
            for n in names
        ]
        tasks = partial(self._tasks, names, like is not None)
        scan = Scan(tasks, plans, self._with_codes(names), self._stack, self._notes, is_read_once=like is not None)
        if not scan.n_rows and like is None:
            raise ValueError(f"{self.title} has column names but no rows of data.")
        return scan

    def read(
        self, columns: Sequence[str] | None = None, labels: Collection[str] = (), like: Like | None = None
    ) -> pa.Table:
        """`scan`, as one table."""
        return self.scan(columns, labels, like).table()

    def verbatim(self, columns: Sequence[str]) -> Iterator[pa.Table]:
        """These columns as text, just as written, for the rows of a scan with `like`."""
        for chunk in in_order((task for _, task in self._tasks(columns, predicting=True)), MOST_THREADS):
            yield pa.table([_as_shown(column).cast(pa.string()) for column in chunk.columns], list(columns))

    def sparse(
        self, names: Sequence[str] | None = None, by_position: bool = False
    ) -> tuple[Any, np.ndarray, list[str]]:
        """A LIBSVM file as X (CSR), y and the features' names. Given names, X has just those features.

        The columns of a model that was fitted on an array are matched `by_position`, whatever their names.
        """
        if names is None:
            return self._libsvm().whole
        return *libsvm.stack(list(self.sparse_batches(names, by_position))), list(names)

    def sparse_batches(self, names: Sequence[str], by_position: bool = False) -> Iterator[tuple[Any, np.ndarray]]:
        return self._libsvm().batches(names, by_position)

    def _with_codes(self, names: Sequence[str]) -> DataFile:
        """The options, with each column's codes for a missing value under the name that is asked for."""
        options = self._options
        if not options.columns_with_codes:
            return options
        present, untaken = _Names(self.names), _Names(self.names, names)
        codes: dict[str | None, tuple[str, ...]] = {None: options.own_missing}
        asked = {untaken.find(name): name for name in names}
        for name in options.columns_with_codes:
            if (own := present.find(name)) is None:
                raise ValueError(
                    f"Missing values are given for {name!r}. {no_such_column(name, self.names, self.title)}"
                )
            key = asked.get(own, own)
            codes[key] = codes.get(key, ()) + options.for_column(name).own_missing
        return replace(options, missing=codes)

    def _libsvm(self) -> libsvm.Libsvm:
        part = self._parts[0][0]
        if not (self.is_sparse and isinstance(part, libsvm.Libsvm)):
            raise ValueError(f"{self.title} is not a LIBSVM file.")
        return part

    def _open(self, path: Path, title: str, depth: int = 1) -> Part:
        """The reader for this content. Each format's libraries load only when it turns up."""
        with open_bytes(path, title) as stream:
            start = stream.read(1 << 14) + stream.readline(1 << 14)  # so as not to end inside a letter
        with open(path, "rb") as raw:
            is_compressed = raw.read(4) != start[:4]
        statistical = statistical_format(start)
        if not (statistical or start.startswith((_PARQUET, _ZIP, _OLD_EXCEL))):
            if self._options.skip is None and self._options.delimiter is None:  # or the user knows that it is a table
                refuse_unread(start, title, is_compressed, in_archive=depth > 1)
            return self._open_text(path, title, start)
        if is_compressed:  # these formats are not read from start to end, so not through a decompressor
            with open_bytes(path, title) as stream:
                path = self._scratch.copy(stream)
        if statistical:
            return Statistical(path, title, statistical, self._options, self._notes)
        if start.startswith(_PARQUET):
            from logreg.data.files.parquet import Parquet

            return Parquet(path, title, self._options)
        if depth > MAX_ARCHIVES:
            raise ValueError(f"{title} holds over {MAX_ARCHIVES} archives inside each other. Unpack it first.")
        if start.startswith(_ZIP) and (member := unzipped(path, title, self._scratch)):
            return self._open(member, title, depth + 1)
        from logreg.data.files.workbook import Workbook

        return Workbook(path, title, self._options, self._notes)

    def _open_text(self, path: Path, title: str, start: bytes) -> Part:
        if self._options.delimiter is None and libsvm.is_libsvm(start):
            return libsvm.Libsvm(path, title, self._options, self._notes)
        from logreg.data.files.delimited import Delimited
        from logreg.data.files.encoding import Decoder

        decoder = Decoder(start, self._options.encoding, title, self._notes)
        path = decoder.with_byte_lines(path, self._scratch)
        return Delimited(path, title, decoder, self._options, self._notes)

    def _tasks(self, names: Sequence[str], predicting: bool) -> Iterator[tuple[Part, Task]]:
        for part, partition in self._parts:
            folders = _Names(partition.keys() - part.names, names)
            categories = getattr(part, "categories", {})  # only Parquet has them
            constants = {
                name: (partition[own], categories.get(own))
                for name in names
                if partition and (own := folders.find(name)) and name not in part.names
            }
            positions = self._positions(part, [n for n in names if n not in constants])
            # A folder's name may be all that is asked for, and a column is still needed to count the rows.
            for task in part.tasks(positions or [0], keep_empty=predicting):
                yield part, partial(_with_constants, task, names, constants) if constants else task

    def _positions(self, part: Part, names: Sequence[str]) -> list[int]:
        if isinstance(part, libsvm.Libsvm):
            found = [libsvm.position_of(name) for name in names]
            if None in found:
                raise ValueError(no_such_column(names[found.index(None)], ["y", "x1", "x2", "..."], part.title))
            return [position for position in found if position is not None]
        uses, index = Counter(part.names), {name: j for j, name in enumerate(part.names) if name}
        positions, present = [], _Names(index, names)
        for name in names:
            if (own := present.find(name)) is None:
                raise ValueError(no_such_column(name, list(index), part.title))
            if uses[own] > 1:
                raise ValueError(f"{part.title} has {uses[own]} columns named {name!r}. Rename them.")
            positions.append(index[own])
        return positions


class _Names:
    """A file's column names, found by their spelling or else by all but their case."""

    def __init__(self, present: Collection[str], taken: Collection[str] = ()) -> None:
        self._present, self._taken = set(present), set(taken)

    @cached_property
    def _folded(self) -> dict[str, list[str]]:
        groups = defaultdict(list)
        for name in self._present - self._taken:
            groups[fold(name)].append(name)
        return groups

    def find(self, name: str) -> str | None:
        alike = [name] if name in self._present else self._folded[fold(name)]
        return alike[0] if len(alike) == 1 else None


def _as_shown(column: Cells) -> pa.Array:
    if isinstance(column, Labelled):
        return column.labels.applied(column.cells)
    return column.cells if isinstance(column, Typed) else column


def _partition(file: Path) -> dict[str, str]:
    """The columns that a partitioned data set keeps in the names of its folders, as in year=2024/."""
    pairs = (folder.split("=", 1) for folder in file.parts[:-1] if "=" in folder)
    return {unquote(k): "" if v == "__HIVE_DEFAULT_PARTITION__" else unquote(v) for k, v in pairs}


def _with_constants(task: Task, names: Sequence[str], constants: dict[str, tuple[str, Categories | None]]) -> Chunk:
    chunk = task()
    stored_columns, n = iter(chunk.columns), len(chunk.lines)
    columns = [_repeated(*constants[name], n) if name in constants else next(stored_columns) for name in names]
    return replace(chunk, columns=columns)


def _repeated(text: str, categories: Categories | None, n: int) -> pa.Array | Typed:
    """A folder's value in every row. A column that was categorical in the frame is still a factor."""
    if categories is None or not text:
        return pa.repeat(text, n)
    label = int(text) if _WHOLE_NUMBER.fullmatch(text) else text
    return Typed(pa.repeat(label, n).dictionary_encode(), categories)
