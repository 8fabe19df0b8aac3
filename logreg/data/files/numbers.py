"""Numbers as people write them, and what a cell reveals about the decimal mark."""

import math
import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

OTHER_MARK = {".": ",", ",": "."}
_SHEET_ERRORS = ("#N/A", "#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#SPILL!", "#CALC!")
MISSING_LABELS = ("NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", "null", r"\N", ".", *_SHEET_ERRORS)
# "-" and "None" are absent on purpose: in a column of amounts they can mean zero.
MISSING_NUMBERS = (*MISSING_LABELS, "na", "N/a", "Null", "?")

_WITH_POINT = re.compile(
    r"[+-]?(?:(?:\d++\.?\d*+|\.\d+)(?:e[+-]?\d+)?|inf|infinity"
    r"|[1-9]\d{0,2}(?:(?:,\d{2,3})*,\d{3}|(?:[ ']\d{3})+)(?:\.\d*)?)",
    re.I,
)
_PLAIN = re.compile(r"-?\d++(?:([.,])(?:\d{4,}+|\d\d?))?", re.ASCII)  # most cells: no mark can separate thousands
_EITHER_WAY = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_TYPOGRAPHY = str.maketrans("\u2212\u2019\u00a0\u202f\u2009\uff0e", "-'   .")
_SWAP_MARKS = str.maketrans(".,", ",.")
_UNGROUP = str.maketrans("", "", ", '")
_PROBE = 16


class Number(NamedTuple):
    """A cell's value, and the decimal mark that it takes to read it so ("" if either does).

    1.234 and 1,234 are not `sure`: they are read as decimals, though the mark may separate thousands.
    """

    value: float
    mark: str = ""
    sure: bool = True


def read_number(cell: str) -> Number | None:
    """The number in a cell, if it holds one."""
    if plain := _PLAIN.fullmatch(cell):
        return Number(float(cell.replace(",", ".")), plain[1] or "")
    text = cell.strip()
    if not text.isascii():
        text = text.translate(_TYPOGRAPHY)
    point, comma = _with_point(text), _with_point(text.translate(_SWAP_MARKS))
    if point is None:
        return None if comma is None else Number(comma, ",")
    if comma is None:
        return Number(point, ".")
    if point == comma:
        return Number(point)
    return Number(point, ".", sure=False) if "." in text else Number(comma, ",", sure=False)


def _with_point(text: str) -> float | None:
    return float(text.translate(_UNGROUP)) if _WITH_POINT.fullmatch(text) else None


def cast_numbers(cells: pa.Array, missing: tuple[str, ...]) -> tuple[np.ndarray, int | None] | None:
    """`read_number` at full speed, for cells that are all plain numbers with one decimal mark, else None.

    Gives the values (NaN where missing) and the row that says most about the mark.
    """
    probe = [cell or "" for cell in cells[:_PROBE].to_pylist()]
    numbers = [Number(math.nan) if cell.strip() in missing else read_number(cell) for cell in probe]
    if None in numbers:
        return None
    written = bytes(cells.buffers()[2] or b"")
    mark = "," if b"," in written else "."
    if mark == "," and b"." in written:
        return None
    values = _cast(cells, mark)
    if values is None:
        cells = pc.utf8_trim_whitespace(cells)
        absent = pc.is_in(cells, pa.array(missing, pa.string()))
        values = _cast(pc.if_else(absent, None, cells), mark)
    if values is None:
        return None
    sure = [row for row, number in enumerate(numbers) if number and number.mark and number.sure]
    if sure or mark.encode() not in written:
        return values, sure[0] if sure else None
    return values, _telling_row(cells, mark, ~np.isnan(values))


def _cast(cells: pa.Array, mark: str) -> np.ndarray | None:
    try:
        pointed = cells if mark == "." else pc.replace_substring(cells, ",", ".")
        return pointed.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def _telling_row(cells: pa.Array, mark: str, present: np.ndarray) -> int | None:
    marked = pc.match_substring(cells, mark).fill_null(False).to_numpy(zero_copy_only=False) & present
    doubtful = pc.match_substring_regex(cells, _EITHER_WAY).fill_null(False).to_numpy(zero_copy_only=False)
    for rows in (marked & ~doubtful, marked):
        if rows.any():
            return int(rows.argmax())
    return None
