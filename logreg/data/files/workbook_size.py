"""Refuses a small workbook that would fill the memory, before the library that reads it whole is asked to."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from zipfile import ZipFile, ZipInfo

from logreg.data.files.limits import check_inflation

MAX_XML_BYTES = 4 << 30
MAX_TEXT_BYTES = 1 << 30
FREE_CELLS = 10_000_000  # up to this area, a sheet may be as empty as it likes
MAX_EMPTINESS = 20  # cells of the area for each one that is filled

_DIMENSION = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^<>/]*+>')
_SHARED_CELL = re.compile(rb't="s"[^<>]{0,99}+><v>(\d{1,9})<')
_OPEN_ELEMENT = re.compile(rb"<table:table(-row|-cell|)(?![\w-])([^<>]*+)>((?:[^<]++|<(?!/?table:))*+)")
_REPEAT = re.compile(rb'-repeated="(\d{1,30})"')
_SPACES = re.compile(rb'text:c="(\d{1,30})"')


def check_archive(archive: ZipFile, title: str) -> None:
    members = archive.infolist()
    size = sum(member.file_size for member in members)
    check_inflation(sum(member.compress_size for member in members), size, title, "Save the sheet as CSV")
    if size > MAX_XML_BYTES:
        raise _too_large(title, f"unpacks to over {MAX_XML_BYTES >> 30} GB")
    # A text is stored once, but the library copies it into each cell that has it.
    shared = b"".join(archive.read(member) for member in members if member.filename.endswith("/sharedStrings.xml"))
    lengths = [end.start() - start.start() for start, end in pairwise(re.finditer(b"<si>|</sst>", shared))]
    longest = max(lengths, default=0)
    for member in members:
        if longest * member.file_size > 16 * MAX_TEXT_BYTES:  # a cell takes over 16 bytes
            uses = Counter(int(k) for piece in _pieces(archive, member) for k in _SHARED_CELL.findall(piece))
            if sum(lengths[k] * count for k, count in uses.items() if k < len(lengths)) > MAX_TEXT_BYTES:
                raise _too_large(title, f"holds over {MAX_TEXT_BYTES >> 30} GB of text")
        check = _check_repeats if member.filename == "content.xml" else _check_spread
        check(archive, member, title)


def check_area(rows: int, columns: int, filled: int, title: str) -> None:
    if rows * columns > max(FREE_CELLS, MAX_EMPTINESS * filled):
        raise ValueError(
            f"A sheet of {title} reaches to row {rows:,} and column {columns:,} but is nearly empty, and the "
            f"limit for that is {FREE_CELLS:,} cells. Delete the stray cells, or save the table as CSV."
        )


def _check_spread(archive: ZipFile, member: ZipInfo, title: str) -> None:
    """The library makes room for every cell up to the farthest one that is filled."""
    rows = columns = filled = 0
    is_modest = None
    for piece in _pieces(archive, member):  # reading to the end also checks the size that the archive states
        if is_modest is None:
            stated = _DIMENSION.search(piece)
            is_modest = stated is not None and _column(stated[1]) * int(stated[2]) <= member.file_size
        if not is_modest and (cells := _FILLED_CELL.findall(piece)):
            rows = max(rows, *(int(row) for row in {row for _, row in cells}))
            columns = max(columns, *map(_column, {letters for letters, _ in cells}))
            filled += len(cells)
    check_area(rows, columns, filled, title)


def _check_repeats(archive: ZipFile, member: ZipInfo, title: str) -> None:
    """OpenDocument writes a run of equal rows, cells or spaces once, with a count, and the library expands it."""
    row = column = height = rows = columns = filled = text = 0
    for piece in _pieces(archive, member):
        for kind, attributes, content in _OPEN_ELEMENT.findall(piece):
            count = int(repeat[1]) if (repeat := _REPEAT.search(attributes)) else 1
            if not kind:  # a new sheet
                row = 0
            elif kind == b"-row":
                row, column, height = row + count, 0, count
            else:
                column += count
                if content.strip() or b"value" in attributes:
                    rows, columns, filled = max(rows, row), max(columns, column), filled + 1
                    text += height * count * (len(content) + sum(map(int, _SPACES.findall(content))))
    check_area(rows, columns, filled, title)
    if text > MAX_TEXT_BYTES:
        raise _too_large(title, f"holds over {MAX_TEXT_BYTES >> 30} GB of text")


def _pieces(archive: ZipFile, member: ZipInfo) -> Iterator[bytes]:
    with archive.open(member) as stream:
        yield from iter(partial(stream.read, 1 << 22), b"")


def _column(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _too_large(title: str, fault: str) -> ValueError:
    return ValueError(f"{title} {fault}, which is the limit for a workbook. Save the sheet as CSV.")
