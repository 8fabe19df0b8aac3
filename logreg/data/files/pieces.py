"""One column of one chunk, read as numbers or as labels. This needs no other chunk, so it runs on any thread."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logreg.data.files.numbers import MISSING_NUMBERS, cast_numbers, read_number
from logreg.data.files.options import DataFile
from logreg.data.files.part import Categories, Cells, Labelled, Typed
from logreg.data.files.value_labels import ValueLabels

EXACT_INTEGERS = 2.0**53
CodeUse = Literal["compared", "computed"]


@dataclass(frozen=True)
class Plan:
    """What is known about a column before a parse."""

    name: str
    declared: bool = False  # the user calls it categorical, so it may mix numbers and words
    is_outcome: bool = False
    code_use: CodeUse | None = None  # what the formula does with the codes of a column that has value labels
    numeric: bool = False  # a fit needs numbers here
    known: tuple[str, ...] = ()  # a fit's levels
    as_text: bool = False
    long_ids: bool = False  # whole numbers that float64 would run together, and so are read as text
    thousands: str = ""  # the mark that an earlier parse showed to separate thousands


def plan_like(name: str, levels: Sequence[Any] | None) -> Plan:
    """The plan for a column that a fit saw as numbers (None), as dates (no levels) or with these levels."""
    if levels is None:
        return Plan(name, numeric=True)
    if not levels:
        return Plan(name, declared=True, as_text=True)
    if any(isinstance(level, str) for level in levels):
        return Plan(name, known=tuple(map(str, levels)), as_text=True)
    if any(isinstance(level, int) and abs(level) >= EXACT_INTEGERS for level in levels):
        return Plan(name, declared=True, as_text=True, long_ids=True)
    return Plan(name, numeric=True)


class Numbers(NamedTuple):
    """A chunk's values, NaN where missing, and a cell that shows their decimal mark."""

    values: np.ndarray
    whole: bool
    largest: float = 0.0
    single: bool = False  # stored as float32
    telling: tuple[int, str] | None = None
    labels: ValueLabels | None = None


class Coded(NamedTuple):
    """A chunk's distinct spellings, and each row's index into them. An empty cell is the spelling ""."""

    spellings: list[str]
    codes: np.ndarray
    stated: pa.DataType | None = None  # the labels' type, if the file itself says that they are labels
    categories: Categories | None = None


class Reader:
    """Makes the pieces of one column."""

    def __init__(self, plan: Plan, options: DataFile) -> None:
        self.plan = plan
        self.missing = options.missing_with(MISSING_NUMBERS)
        self._own_missing = options.own_missing
        self._missing_codes = [number.value for number in map(read_number, options.own_missing) if number]

    def __call__(self, cells: Cells) -> Numbers | Coded:
        if isinstance(cells, Labelled):
            return self._labelled(*cells)
        if isinstance(cells, Typed):
            return self._typed(*cells)
        if self.plan.as_text or cells.null_count == len(cells):
            return _coded(cells.dictionary_encode())
        if not pa.types.is_string(cells.type):
            return self.numbers(_floats(cells), single=cells.type == pa.float32())
        if self.plan.thousands:
            cells = pc.replace_substring_regex(cells, rf"(\d)[{self.plan.thousands}]", r"\1")
        if (cast := cast_numbers(cells, self.missing)) is None:
            return _coded(cells.dictionary_encode())
        values, row = cast
        return self.numbers(values)._replace(telling=None if row is None else (row, cells[row].as_py()))

    def numbers(self, values: np.ndarray, single: bool = False) -> Numbers:
        if self._missing_codes:
            with np.errstate(over="ignore"):
                codes = np.array(self._missing_codes, np.float32 if single else np.float64)
            values = np.where(np.isin(values, codes), np.nan, values)
        if any((np.floor(some) < some).any() for some in (values[:64], values)):
            return Numbers(values, False, single=single)
        return Numbers(values, True, float(np.fmax.reduce(np.abs(values), initial=0.0)), single)

    def _labelled(self, cells: pa.Array, labels: ValueLabels) -> Numbers | Coded:
        """Numbers stay codes, since only the whole column shows whether each has a label."""
        missing = labels.codes_of(self._own_missing)
        if labels.of_text and (self.plan.numeric or self.plan.code_use):
            return self._typed(cells, None)
        if labels.of_text or self.plan.as_text:
            named = labels.applied(cells, {*missing, *self._own_missing, *self._missing_codes}, set(self.plan.known))
            return self._typed(named, Categories(False, tuple(labels.names.values())))
        values = _floats(cells)
        values = np.where(np.isin(values, missing), np.nan, values) if missing else values
        piece = self.numbers(values, single=cells.type == pa.float32())
        return piece if self.plan.numeric or self.plan.code_use == "computed" else piece._replace(labels=labels)

    def _typed(self, cells: pa.DictionaryArray, categories: Categories | None) -> Numbers | Coded:
        kind = cells.type.value_type
        if not self.plan.numeric:
            return _coded(cells)._replace(stated=kind, categories=categories)
        return _coded(cells) if pa.types.is_string(kind) else self(cells.dictionary_decode())


def _floats(cells: pa.Array) -> np.ndarray:
    if pa.types.is_decimal(cells.type):  # the direct cast does not give the nearest float
        cells = cells.cast(pa.string())
    return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def _coded(cells: pa.DictionaryArray) -> Coded:
    labels = cells.dictionary
    if pa.types.is_floating(labels.type):
        labels = pc.if_else(pc.is_nan(labels), None, labels)
    spellings = [spelling or "" for spelling in labels.cast(pa.string()).to_pylist()]
    return Coded([*spellings, ""], cells.indices.fill_null(len(spellings)).to_numpy())
