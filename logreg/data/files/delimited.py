"""CSV, TSV and space-separated text, parsed a block of lines at a time."""

import io
import re
from collections.abc import Generator, Iterator, Sequence
from functools import partial
from importlib.util import find_spec, module_from_spec
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from logreg.data.files.encoding import Decoder
from logreg.data.files.header import HEAD_ROWS, Record, find_header
from logreg.data.files.limits import MAX_COLUMNS, MAX_LINE_BYTES, check_width, rest_of_line
from logreg.data.files.options import LAYOUT, DataFile, hint
from logreg.data.files.part import Chunk, Task, shown
from logreg.data.files.totals import refuse_totals
from logreg.data.files.unpack import open_bytes

BLOCK_BYTES = 4 << 20
_HEAD_BYTES, _TAIL_BYTES = 1 << 18, 1 << 16
_SNIFF_LINES, _SNIFF_CHARACTERS = 40, 6000
_SNIFF_LINE_CHARACTERS = 20_000
_LONGEST_CELL_LINES = 10_000
_LINE_END = re.compile(rb"\r\n?|\n")
_PLAIN_NAME, _PLAIN_CELL = re.compile(r'("?)(?:[^\W\d][\w. -]*)?\1'), re.compile(r'("?)[\w.+ -]*\1')


def _own_csv() -> Any:
    """A second copy of the csv module's core. Its limit of 128 KB to a cell is otherwise the whole process's."""
    spec: Any = find_spec("_csv")
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(1 << 30)
    return module


csv = _own_csv()


class Delimited:
    """A text file with one row to a line."""

    quick_to_reread = False

    def __init__(self, path: Path, title: str, decode: Decoder, options: DataFile, notes: list[str]) -> None:
        options.allow("text", "delimiter", "encoding", *LAYOUT)
        self.path, self.title, self.decode = path, title, decode
        self.quote, self.escape = '"', ""
        first = options.skip or 0
        blocks = self._blocks(first, _HEAD_BYTES, least_lines=20)
        line, head = next((found for found in blocks if found[1].strip()), (1, b""))
        blocks.close()
        self._sniff(head.decode(), options.delimiter)
        rows = (row for row in self._records(head, line) if not row.is_blank)
        header = find_header(list(islice(rows, HEAD_ROWS)), options, title, notes)
        self.names, self.skip = header.names, header.skip
        self.expected_rows = path.stat().st_size * _count(head, "\n") // max(len(head), 1)
        # Semicolons are what spreadsheets write where the comma is the decimal mark.
        self.marks = header.marks or ({".", ","} if self.delimiter == ";" else set())

    def tasks(self, positions: Sequence[int], keep_empty: bool) -> Iterator[Task]:
        # Wide rows get longer blocks, since each column of a block has a fixed cost.
        size = BLOCK_BYTES * min(1 + len(self.names) // 200, 8)
        for line, block in self._blocks(self.skip, size):
            yield partial(self._parse, block, line, positions, keep_empty)

    def _sniff(self, text: str, delimiter: str | None) -> None:
        filled = (line for line in text.splitlines() if line.strip() and not line.startswith("#"))
        lines = [line[:_SNIFF_LINE_CHARACTERS] for line in islice(filled, _SNIFF_LINES)]
        count = max(3, _SNIFF_CHARACTERS * len(lines) // (sum(map(len, lines)) + 1))
        sample = "\n".join(re.sub(" +", " ", line.strip(" ")) for line in lines[:count]).replace("\0", "")
        if plain := _plain_delimiter(sample, delimiter or ",;\t|"):
            self.delimiter = plain
            return
        from clevercsv import Detector  # its import takes as long as reading 20 MB

        found = Detector().detect(sample, delimiters=list(delimiter or ",;\t| ")) if sample else None
        self.delimiter = delimiter or (found and found.delimiter) or ","
        if found and found.quotechar == "'":
            self.quote = "'"
        if found and found.escapechar == "\\" and "\\" + self.quote in sample:
            self.escape = "\\"

    def _blocks(self, skip: int, size: int, least_lines: int = 0) -> Generator[tuple[int, bytes], None, None]:
        """Whole rows as UTF-8, after `skip` lines, with the number of their first line."""
        line = 1
        with open_bytes(self.path, self.title) as stream:
            while block := stream.read(size):
                block = b"".join([block, *islice(self._lines(stream), 1 + least_lines)])
                if line <= skip:
                    *skipped, block = _LINE_END.split(block, min(skip + 1 - line, len(block)))
                    line += len(skipped)
                    if line <= skip:
                        continue
                block = self._to_closing_quote(block, stream)
                if block:
                    yield line, self.decode(block, line)
                line += _count(block, "\n")

    def _lines(self, stream: IO[bytes]) -> Iterator[bytes]:
        """The next lines, until together they are as long as one may be."""
        room = MAX_LINE_BYTES
        while room > 0 and (line := rest_of_line(stream, self.title)):
            room -= len(line)
            yield line

    def _to_closing_quote(self, block: bytes, stream: IO[bytes]) -> bytes:
        """Extend a block that may end inside a quoted cell."""
        pieces, inside = [block], self._flips_quoting(block)
        lines = islice(self._lines(stream), _LONGEST_CELL_LINES)
        while inside and (line := next(lines, None)):
            pieces.append(line)
            inside ^= self._flips_quoting(line)
        return b"".join(pieces)

    def _flips_quoting(self, text: bytes) -> bool:
        if self.quote.encode() not in text:
            return False
        escaped = text.replace(b"\\\\", b"").count(f"\\{self.quote}".encode()) if self.escape else 0
        return (_count(text, self.quote) - escaped) % 2 == 1

    def _parse(self, block: bytes, line: int, positions: Sequence[int], keep_empty: bool) -> Chunk:
        # Empty lines at the end need not send a whole block to the slow parser.
        filled = len(block if keep_empty else block.rstrip(f"{self.delimiter} \r\n".encode()))
        block = block[: end + 1] if (end := block.find(b"\n", filled)) >= 0 else block
        if not filled:
            return Chunk([pa.nulls(0, pa.string())] * len(positions), np.empty(0, int), self.title)
        last_line = block[-_TAIL_BYTES:].rstrip(b',;\t|" \r\n').splitlines()[-1:]
        refuse_totals(b"".join(last_line).decode(errors="replace"), self._records(block, line), self.title)
        for text, lines in self._forms(block, keep_empty):
            table = self._parse_regular(text, positions)
            if table is not None and (keep_empty or not self._has_empty_row(table, text)):
                columns = [column.combine_chunks() for column in table.columns]
                return Chunk(columns, line + (np.arange(table.num_rows) if lines is None else lines), self.title)
        records = self._records(block, line, blank_lines=keep_empty and len(self.names) == 1)
        rows = [row for row in records if self._is_row(row, keep_empty)]
        cells = [row.cells + [""] * (len(self.names) - len(row.cells)) for row in rows]
        columns = [pa.array([row[j] or None for row in cells], pa.string()) for j in positions]
        return Chunk(columns, np.array([row.line for row in rows], int), self.title)

    def _forms(self, block: bytes, keep_empty: bool) -> Iterator[tuple[bytes, np.ndarray | None]]:
        """The block, and then its lines that are not blank, with their places in it."""
        yield block, None
        if keep_empty and len(self.names) == 1:  # a blank line is then a missing value
            return
        filler = " \t\r".replace(self.delimiter, "") if keep_empty else f"{self.delimiter} \t\r"
        text, lines = _without_blank_lines(block, filler.encode())
        if 0 < len(text) < len(block):
            yield text, lines

    def _parse_regular(self, block: bytes, positions: Sequence[int]) -> pa.Table | None:
        """The block, if each of its lines is one full row. That proves that no quote swallowed a row."""
        padding = [b"  ", b"\t", b" \n", b" \r", b"\n "] if self.delimiter == " " else []
        if self.quote.encode() in block and b" " in block:
            padding.append(f"{self.delimiter} {self.quote}".encode())
        if block.startswith(b" ") or any(pattern in block for pattern in padding):
            return None
        wanted = [str(j) for j in positions]
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(self._with_nulls_escaped(block)),
                pyarrow.csv.ReadOptions(
                    use_threads=False,
                    block_size=min(len(block) + 1, 1 << 30),
                    column_names=[str(j) for j in range(len(self.names))],
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.delimiter, quote_char=self.quote, escape_char=self.escape or False
                ),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False,
                    column_types=dict.fromkeys(wanted, pa.string()),
                    include_columns=wanted,
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid:
            return None
        return table if table.num_rows == _count(block, "\n") + (not block.endswith(b"\n")) else None

    def _with_nulls_escaped(self, block: bytes) -> bytes:
        """MySQL's \\N for a missing value would lose its backslash, and become the label N."""
        if not self.escape:
            return block
        edge = re.escape(f"{self.delimiter}\r\n".encode())
        return re.sub(rb"\\N(?<![^%b]\\N)(?![^%b])" % (edge, edge), rb"\\\\N", block)

    def _check_width(self, line: str) -> None:
        """Before the line is split, which takes some 60 bytes for each cell."""
        if line.count(self.delimiter) >= MAX_COLUMNS:
            unquoted = re.sub(f"{self.quote}[^{self.quote}]*{self.quote}", "", line)
            check_width(re.sub("  +", " ", unquoted).count(self.delimiter) + 1, self.title)

    def _has_empty_row(self, table: pa.Table, block: bytes) -> bool:
        if not all(column.null_count for column in table.columns):
            return False
        filler = re.escape(f"{self.delimiter}{self.quote} \r".encode())
        return re.search(rb"\n[%b]+(\n|\Z)" % filler, b"\n" + block) is not None

    def _is_row(self, row: Record, keep_empty: bool) -> bool:
        width = len(self.names)
        if not "".join(row.cells).strip():
            return keep_empty and (len(row.cells) > 1 or width == 1)
        if row.fits(width):
            return True
        if row.is_comment:
            return False
        raise ValueError(
            f"Line {row.line} of {self.title} has {len(row.cells)} cell(s) where the table has {width}: "
            f"{shown(self.delimiter.join(row.cells))}. Correct or remove the line; a cell that holds "
            f"{self.delimiter!r} needs quotes, and a missing value needs an empty cell or NA."
        )

    def _records(self, block: bytes, first: int, blank_lines: bool = False) -> Iterator[Record]:
        """The block's rows whatever their shape, each with its exact lines."""
        lines = io.StringIO(self._with_nulls_escaped(block).decode(), newline=None).readlines()
        if self.delimiter == " ":
            lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
        for line in lines:
            if len(line) >= MAX_COLUMNS:
                self._check_width(line)
        read = partial(
            csv.reader,
            delimiter=self.delimiter,
            quotechar=self.quote,
            escapechar=self.escape or None,
            skipinitialspace=True,
        )
        reader, done = read(lines), 0
        for cells in reader:
            if reader.line_num > done + 1:
                try:
                    next(read(lines[done : reader.line_num], strict=True))
                except csv.Error:
                    raise ValueError(
                        f"Line {first + done} of {self.title} opens a quote that is not properly closed: "
                        f"{shown(lines[done].strip())}. Close it or remove it; if {self.delimiter!r} is "
                        f"not the file's delimiter, name that, as in {hint('delimiter', ';')}."
                    ) from None
            if cells or blank_lines:
                yield Record(first + done, first + reader.line_num - 1, cells)
            done = reader.line_num


def _plain_delimiter(sample: str, candidates: str) -> str | None:
    """The delimiter where there can be no doubt: it cuts each line into as many cells, the first into names, and
    no cell holds another delimiter, an apostrophe, a backslash or a stray quote."""
    header, *rows = sample.split("\n")
    for delimiter in candidates:
        if delimiter in ",;\t|" and (count := header.count(delimiter)):
            cells = (cell for row in rows for cell in row.split(delimiter))
            is_even = all(row.count(delimiter) == count for row in rows)
            is_named = all(map(_PLAIN_NAME.fullmatch, header.split(delimiter)))
            return delimiter if is_even and is_named and all(map(_PLAIN_CELL.fullmatch, cells)) else None
    return None


def _without_blank_lines(text: bytes, filler: bytes) -> tuple[bytes, np.ndarray]:
    """The lines that hold more than filler, and their numbers from 0."""
    codes, is_content = np.frombuffer(text, np.uint8), np.ones(256, bool)
    is_content[list(filler + b"\n")] = False
    is_end = codes == ord("\n")
    is_start = np.append(True, is_end[:-1])
    starts = np.flatnonzero(is_start & ~is_end)
    is_filled = np.logical_or.reduceat(is_content[codes], starts)
    is_kept = np.repeat(np.append(False, is_filled), np.diff(starts, prepend=0, append=len(codes)))
    return codes[is_kept & ~(is_start & is_end)].tobytes(), np.cumsum(is_end, dtype=np.int32)[starts[is_filled]].astype(
        int
    )


def _count(text: bytes, character: str) -> int:
    """Several times as fast as bytes.count, and other threads run meanwhile."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord(character)))
