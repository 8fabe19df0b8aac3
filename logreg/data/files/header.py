"""Where the table starts in a text file or a sheet, and what its columns are called."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from logreg.data.files.numbers import MISSING_NUMBERS, read_number
from logreg.data.files.options import DataFile, hint
from logreg.data.files.part import shown

HEAD_ROWS = 200
_EVIDENCE_CELLS = 4000
_MOST_HEADER_ROWS = 4  # under the names
_AMOUNT = re.compile(r"\W*\d+(?![\d/])")  # as "12 kg" or "<5", but not the unit "1/s"
_QUESTION = re.compile(r'\w\s?\?\s*$|^\{"ImportId"')  # Qualtrics writes a row of each


class Record(NamedTuple):
    """A row's cells, with the numbers of its first and last line."""

    line: int
    end: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell.strip()]

    @property
    def is_blank(self) -> bool:
        return not any(map(str.strip, self.cells))

    @property
    def is_comment(self) -> bool:
        return bool(self.cells) and self.cells[0].startswith(("#", "```"))

    def fits(self, width: int) -> bool:
        return len(self.cells) == width or (len(self.cells) > width and not "".join(self.cells[width:]).strip())


@dataclass(frozen=True)
class Header:
    """A name for each cell of a row, the count of lines above the data, and the decimal marks seen."""

    names: list[str]
    skip: int
    marks: set[str]


def find_header(head: list[Record], options: DataFile, title: str, notes: list[str]) -> Header:
    """Tell titles, header and data apart in a file's first rows."""
    rows = [row for row in head if not row.is_blank]
    if not rows:
        raise ValueError(f"{title} holds no data.")
    sample = _Sample(rows, options)
    top = rows[0] if options.skip is not None else sample.top_row()
    if top is not rows[0]:
        notes.append(f"The table starts on line {top.line} of {title}; what is above it was skipped.")
    named = bool(options.header_rows or sample.is_header(top)) if options.header is None else options.header
    last = sample.last_header_row(top, title) if named else top
    body = [row for row in rows if row.line >= last.line + named and row.fits(sample.width)]
    if named:
        names = _header_names(top, body, sample.width, title)
    else:
        # A column between two that hold something is real, even if its first rows are empty.
        used = [j for j in range(sample.width) if _default_name(j, body)] or [0]
        names = [f"V{j + 1}" if used[0] <= j <= used[-1] else "" for j in range(sample.width)]
        if options.header is None:
            notes.append(
                f"{title} seems to have no header, so its columns are V1, V2 and so on. "
                f"If line {top.line} holds their names, give {hint('header', True)}."
            )
    if named and not names[0] and _are_row_names(body):
        notes.append(f"The unnamed first column of {title} was taken for row names and left out.")
    else:
        names[0] = names[0] or _default_name(0, body)
    names[1:] = [name or _default_name(j, body) for j, name in enumerate(names[1:], 1)]
    return Header(names, last.end if named else top.line - 1, sample.marks)


class _Sample:
    """What the lower half of the first rows, which is clear of titles, says about the columns."""

    def __init__(self, rows: list[Record], options: DataFile) -> None:
        self.rows, self.options = rows, options
        # The columns have no names yet, so each one's codes count for all.
        codes = (code for name in options.columns_with_codes for code in options.for_column(name).own_missing)
        self.missing = {*options.missing_with(MISSING_NUMBERS), *codes}
        lower = rows[len(rows) // 2 :]
        lengths = Counter(len(row.cells) for row in rows if not row.is_comment)
        lengths.update(len(row.cells) for row in lower)
        self.width = max(lengths, key=lambda length: (lengths[length], length))
        evidence = [row for row in lower if row.fits(self.width)][-max(8, _EVIDENCE_CELLS // self.width) :]
        self.numeric: list[int] = []
        self.marks: set[str] = set()
        for j in range(self.width):
            cells = [read_number(row.cells[j]) for row in evidence if row.cells[j].strip() not in self.missing]
            if 2 * cells.count(None) < len(cells):
                self.numeric.append(j)
                self.marks.update(cell.mark for cell in cells if cell and cell.mark and cell.sure)

    def top_row(self) -> Record:
        """The header if there is one below the titles, or else the first row that is no title."""
        if self.numeric and self.options.header is not False:
            above = list(takewhile(lambda row: not self._is_data(row), self.rows))
            lines = {row.line for row in self.rows}
            if headers := [row for row in above if self._names_all_numbers(row)]:
                return max(headers, key=lambda row: (len(row.filled), row.end + 1 in lines))
        return next((row for row in self.rows if not self._is_title(row)), self.rows[0])

    def is_header(self, row: Record) -> bool:
        below = [other for other in self.rows if other.line > row.line and other.fits(self.width)]
        if not row.fits(self.width):
            return any(self._is_word(cell) for cell in row.cells)
        if not self.numeric:
            return not all(any(r.cells[j] == row.cells[j] for r in below) for j in range(self.width))
        cells = [row.cells[j].strip() for j in self.numeric]
        # pandas heads the columns of an array 0, 1, 2, ...
        counted = row.filled[: max(3, len(row.filled) - 1)] == [*map(str, range(max(3, len(row.filled) - 1)))]
        return (
            any(self._is_word(cell) and not cell[0].isdigit() for cell in cells)
            or self._names_all_numbers(row)
            or (counted and not self._counts(below))
        )

    def last_header_row(self, top: Record, title: str) -> Record:
        """Rows of questions or units under the names would pass for observations, so they have to be declared."""
        below = [row for row in self.rows if row.line > top.line and (row.fits(self.width) or not row.is_comment)]
        if self.options.header_rows is not None:
            return [top, *below][: self.options.header_rows][-1]
        notes = [row for i, row in enumerate(below[:_MOST_HEADER_ROWS]) if self._describes(row, below[i + 1 :])]
        if not notes or not all(self._has_no_number(row) for row in below[: below.index(notes[-1])]):
            return top
        count = below.index(notes[-1]) + 2
        raise ValueError(
            f"Line {notes[0].line} of {title} seems to describe the columns, as questions or units do: "
            f"{shown(', '.join(notes[0].filled))}. To take the names from line {top.line} and the data from line "
            f"{notes[-1].end + 1} on, give {hint('header_rows', count)}. If that line is data, give 1 instead."
        )

    def _has_no_number(self, row: Record) -> bool:
        return not any(map(read_number, row.cells))

    def _describes(self, row: Record, below: list[Record]) -> bool:
        """Whether the row has words where numbers belong, or questions, and nothing that the rows below have."""
        if not self._has_no_number(row):
            return False
        words = {j: cell for j, cell in enumerate(row.cells[: self.width]) if self._is_word(cell)}
        data = [other for other in below[_MOST_HEADER_ROWS:] or below[-1:] if other.fits(self.width)]
        if not data or any(other.cells[j] == cell for other in data for j, cell in words.items()):
            return False
        if any(not _AMOUNT.match(words[j]) for j in self.numeric if j in words):
            return True
        asking = [j for j, cell in words.items() if _QUESTION.search(cell)]
        return 2 * len(asking) >= len(words) > 1 and not any(_QUESTION.search(r.cells[j]) for r in data for j in asking)

    def _counts(self, rows: list[Record]) -> bool:
        """Whether the rows hold only small whole numbers, among which 0, 1, 2 is nothing special."""
        return all(len(row.cells[j].strip()) <= 1 for row in rows for j in self.numeric)

    def _is_word(self, cell: str) -> bool:
        return cell.strip() not in self.missing and read_number(cell) is None

    def _is_data(self, row: Record) -> bool:
        cells = (row.cells[j] for j in self.numeric)
        return row.fits(self.width) and all(cell.strip() and not self._is_word(cell) for cell in cells)

    def _names_all_numbers(self, row: Record) -> bool:
        if not (row.fits(self.width) or len(row.cells) == self.width - 1) or self._is_title(row):
            return False
        padded = [""] * (self.width - len(row.cells)) + row.cells
        cells = [padded[j] for j in self.numeric if padded[j].strip()]
        return any(map(self._is_word, cells)) and not any(map(read_number, cells))

    def _is_title(self, row: Record) -> bool:
        if row.is_comment and not row.fits(self.width):
            return True
        lone = len(row.filled) == 1 and self.width > 1 and self._is_word(row.filled[0])
        # A lone label above numbers, with the cells after it empty, is more likely a row with gaps.
        labelled = row.fits(self.width) and any(r.cells[:1] == row.cells[:1] for r in self.rows if r != row)
        return lone and not labelled and bool(row.cells[0].strip() or self.width > 2)


def _header_names(header: Record, body: list[Record], width: int, title: str) -> list[str]:
    names = [unicodedata.normalize("NFC", " ".join(cell.split())) for cell in header.cells]
    if header.fits(width):
        return names[:width]
    if len(names) == width - 1:
        if not any(row.cells[width - 1].strip() for row in body):
            return [*names, ""]
        # R's write.table gives the column of row names no cell in the header.
        first = [row.cells[0].strip() for row in body]
        if _are_row_names(body) and (first[:3] == ["1", "2", "3"][: len(first)] or not read_number(first[0])):
            return ["", *names]
    raise ValueError(
        f"Line {header.line} of {title} has {len(names)} column names, but the rows below it have {width} "
        f"cells. Put quotes around cells that hold the delimiter, or give {hint('delimiter', ';')} or, "
        f"if that line is a title, {hint('skip', header.end)}."
    )


def _are_row_names(body: list[Record]) -> bool:
    cells = [row.cells[0].strip() for row in body]
    measured = any(number and number.mark for number in map(read_number, cells))
    return any(cells) and len(set(cells)) == len(cells) and not measured


def _default_name(position: int, body: list[Record]) -> str:
    """V1, V2, ... as in R; an unnamed column with nothing in it is only a stray delimiter."""
    return f"V{position + 1}" if any(row.cells[position].strip() for row in body) else ""
