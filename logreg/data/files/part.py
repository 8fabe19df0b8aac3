"""What every file format gives the reader: column names, and chunks of cells that know where they are."""

import reprlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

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


class Typed(NamedTuple):
    """Cells that the format itself declares to be labels."""

    cells: pa.DictionaryArray
    categories: Categories | None


@dataclass
class Chunk:
    """Some rows of the columns asked for. Strings are cells as written, which may turn out to be numbers."""

    columns: list[pa.Array | Typed]
    lines: np.ndarray
    file: str
    unit: str = "line"

    def place(self, row: int) -> str:
        return f"{self.unit} {self.lines[row]} of {self.file}"


Task = Callable[[], Chunk]


class Part(Protocol):
    """One file. A column that is not offered has the name ""."""

    title: str
    quick_to_reread: bool  # so a parsed copy on the disk would gain nothing
    expected_rows: int  # from its size or its own count, without reading it; 0 if that tells nothing
    marks: set[str]  # the decimal marks that its first rows give reason to expect

    @property
    def names(self) -> list[str]: ...

    def tasks(self, positions: Sequence[int], keep_empty: bool) -> Iterator[Task]:
        """Work that yields the file's chunks, in order. The tasks may run on any thread."""
        ...
