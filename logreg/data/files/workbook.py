"""One sheet of an Excel or OpenDocument workbook."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from logreg.data.files.header import HEAD_ROWS, Record, find_header
from logreg.data.files.options import LAYOUT, DataFile, hint
from logreg.data.files.part import Chunk, Task
from logreg.data.files.totals import refuse_totals
from logreg.data.files.unpack import damage_reported
from logreg.data.files.workbook_size import check_area
from logreg.errors import missing_extra


class Workbook:
    """A sheet is read whole: the format caps it at about a million rows."""

    quick_to_reread = False
    expected_rows = 0

    def __init__(self, path: Path, title: str, options: DataFile, notes: list[str]) -> None:
        options.allow("a workbook", "sheet", *LAYOUT)
        self.title = title
        self.rows = _read_sheet(path, title, options.sheet, notes)
        first = options.skip or 0
        head = [self._record(i) for i in range(len(self.rows))[first : first + HEAD_ROWS]]
        header = find_header(head, options, title, notes)
        self.names, self.skip = header.names, header.skip
        self.marks = {".", ","} if "," in header.marks else set()

    def tasks(self, positions: Sequence[int], keep_empty: bool) -> Iterator[Task]:
        yield partial(self._chunk, positions, keep_empty)

    def _record(self, i: int) -> Record:
        return Record(i + 1, i + 1, [_text(cell) for cell in self.rows[i]])

    def _chunk(self, positions: Sequence[int], keep_empty: bool) -> Chunk:
        filled = [i for i in range(self.skip, len(self.rows)) if _is_filled(self.rows[i])]
        if filled:
            refuse_totals(" ".join(self._record(filled[-1]).cells), map(self._record, filled), self.title)
        kept = list(range(filled[0], filled[-1] + 1)) if keep_empty and filled else filled
        columns = [_column([self.rows[i][j] for i in kept]) for j in positions]
        return Chunk(columns, np.array(kept, int) + 1, self.title, "row")


def _read_sheet(path: Path, title: str, wanted: str | None, notes: list[str]) -> list[list[Any]]:
    try:
        from python_calamine import CalamineWorkbook, SheetVisibleEnum
    except ImportError:
        raise missing_extra(f"Reading {title}", "excel", "python-calamine") from None

    with damage_reported(title), open(path, "rb") as stream:
        book = CalamineWorkbook.from_filelike(stream)
        if wanted is not None and wanted not in book.sheet_names:
            raise ValueError(f"{title} has no sheet {wanted!r}; its sheets are {book.sheet_names}.")
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = []
        for name in visible if wanted is None else [wanted]:
            sheets.append(book.get_sheet_by_name(name, load_merged_cells=False))
            if min(sheets[-1].height, sheets[-1].width) > 1:  # less than that is a cover page
                break
        else:
            sheets.sort(key=lambda sheet: sheet.height)
        if wanted is None and len(visible) > 1:
            other = next(name for name in visible if name != sheets[-1].name)
            notes.append(f"Read the sheet {sheets[-1].name!r}. For another, give {hint('sheet', other)}.")
        if not sheets or (end := sheets[-1].end) is None:
            return []
        check_area(end[0] + 1, end[1] + 1, sheets[-1].height * sheets[-1].width, title)
        return sheets[-1].to_python(skip_empty_area=False)


def _is_filled(row: list[Any]) -> bool:
    return any(str(cell).strip() for cell in row if cell != "")


def _column(cells: list[Any]) -> pa.Array:
    if all(type(cell) in (float, int) or cell == "" for cell in cells):
        return pa.array([None if cell == "" else float(cell) for cell in cells], pa.float64())
    return pa.array([_text(cell) or None for cell in cells], pa.string())


def _text(cell: Any) -> str:
    """A cell as text, with every digit of a number."""
    if not isinstance(cell, float):
        return str(cell)
    # A fourth decimal keeps the number 1.234 from being taken for a thousand and more.
    return f"{cell}0" if str(cell)[-4:-3] == "." else str(cell).removesuffix(".0")
