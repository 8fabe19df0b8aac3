"""What every file format gives the reader: column names, and chunks of cells that know where they are."""

import reprlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logreg.data.files.value_labels import ValueLabels

_SHORT = reprlib.Repr()
_SHORT.maxstring = 60
shown = _SHORT.repr


class Cell(NamedTuple):
    """A cell to quote in a message."""

    text: str
    place: str

    def __str__(self) -> str:
        return f"{self.place} has {shown(self.text)}"


class Categories(NamedTuple):
    """What a file says of a categorical column."""

    ordered: bool
    order: tuple[str, ...] | None = None  # None if the file has lost it
    had_order: bool = False  # the frame listed its categories, which decides the reference even if they are not ranked


class Typed(NamedTuple):
    """Cells that the format itself declares to be labels."""

    cells: pa.DictionaryArray
    categories: Categories | None


class Labelled(NamedTuple):
    """Codes, some or all of which have labels."""

    cells: pa.Array
    labels: ValueLabels


Cells: TypeAlias = pa.Array | Typed | Labelled


def dates_as_text(moments: pa.Array) -> pa.Array:
    """As a CSV file or a sheet has them, whatever the stored precision."""
    return pc.replace_substring_regex(moments.cast(pa.string()), r"( 00:00:00)?(\.0+)?$", "")


@dataclass
class Chunk:
    """Some rows of the columns asked for. Strings are cells as written, which may turn out to be numbers."""

    columns: list[Cells]
    lines: np.ndarray
    file: str
    unit: str = "line"

    def place(self, row: int) -> str:
        return f"{self.unit} {self.lines[row]} of {self.file}"


Task = Callable[[], Chunk]


class Part(Protocol):
    """One file. A column that is not offered has the name ""."""

    title: str
    quick_to_reread: bool  # so a parsed copy on the disk would gain nothing, if it is read only once
    expected_rows: int  # from its size or its own count, without reading it; 0 if that tells nothing
    marks: set[str]  # the decimal marks that its first rows give reason to expect

    @property
    def names(self) -> list[str]: ...

    def tasks(self, positions: Sequence[int], keep_empty: bool) -> Iterator[Task]:
        """Work that yields the file's chunks, in order. The tasks may run on any thread."""
        ...
