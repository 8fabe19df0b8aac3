"""A path together with what the user says about how to read it."""

import codecs
import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any


@dataclass(frozen=True)
class DataFile:
    """A file, a folder or "-" (standard input). An option left at None is worked out from the content.

    `skip` counts the lines above the table. `missing` adds to the usual spellings of a missing value,
    or replaces them if it includes ""; a dict gives them for each column, and under None for all.
    `keep_case` keeps labels apart that differ only in case. `zero_based` is for LIBSVM's indices.
    `header_rows` counts the header's rows, of which the first has the names. `codes` names the columns of a
    Stata, SPSS or SAS file to read without their value labels (True for all), and `catalog` is SAS's file of labels.
    """

    path: str | os.PathLike[str]
    _: KW_ONLY
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    header_rows: int | None = None
    skip: int | None = None
    sheet: str | None = None
    missing: Sequence[Any] | Mapping[Any, Any] | None = None
    keep_case: bool = False
    zero_based: bool | None = None
    codes: Sequence[str] | bool | None = None
    catalog: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        if self.delimiter is not None and not (len(self.delimiter) == 1 and self.delimiter in DELIMITERS):
            raise ValueError(f"The delimiter must be one of {list(DELIMITERS)}, not {self.delimiter!r}.")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")
        if self.skip is not None and self.skip < 0:
            raise ValueError(f"skip counts the lines above the table, so it cannot be {self.skip}.")
        if self.header_rows is not None and (self.header_rows < 1 or self.header is False):
            raise ValueError("header_rows counts the rows of a header, so it needs a header and is 1 or more.")
        if self.codes is not None and self.codes is not True:
            object.__setattr__(self, "codes", _spellings(self.codes) if self.codes else None)
        if isinstance(self.missing, Mapping):
            by_column = {name if name is None else str(name): _spellings(c) for name, c in self.missing.items()}
            object.__setattr__(self, "missing", by_column)
        elif self.missing is not None:
            object.__setattr__(self, "missing", _spellings(self.missing))
        if self.encoding is not None:
            try:
                "".encode(codecs.lookup(self.encoding).name)
            except LookupError:
                raise ValueError(
                    f"{self.encoding!r} is not a known encoding; examples are utf-8, cp1252 and shift_jis."
                ) from None

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    @property
    def columns_with_codes(self) -> list[str]:
        return [name for name in self.missing if name is not None] if isinstance(self.missing, Mapping) else []

    @property
    def own_missing(self) -> tuple[str, ...]:
        """The user's spellings of a missing value that hold for every column."""
        return tuple(self.missing.get(None, ()) if isinstance(self.missing, Mapping) else self.missing or ())

    def for_column(self, name: str) -> "DataFile":
        if not isinstance(self.missing, Mapping):
            return self
        return replace(self, missing=(*self.own_missing, *self.missing.get(name, ())))

    def missing_with(self, usual: Sequence[str]) -> tuple[str, ...]:
        """Every spelling of a missing value, given the usual ones for a kind of column."""
        own = self.own_missing
        return own if "" in own else ("", *usual, *own)

    @property
    def without_labels(self) -> Sequence[str]:
        """The columns that `codes` names."""
        return self.codes if isinstance(self.codes, Sequence) else ()

    def allow(self, kind: str, *options: str, has_cells: bool = True) -> None:
        """Raise if an option for some other kind of file was given."""
        for option in _FOR_SOME_FORMATS + (() if has_cells else ("decimal", "missing")):
            if option not in options and getattr(self, option) is not None:
                raise ValueError(f"{os.fspath(self)} is {kind}, so the option {option} does not apply to it.")


DELIMITERS = ",;\t| :~^"
LAYOUT = ("header", "header_rows", "skip")
_FOR_SOME_FORMATS = ("delimiter", "encoding", *LAYOUT, "sheet", "zero_based", "codes", "catalog")


def _spellings(codes: Any) -> tuple[str, ...]:
    several = isinstance(codes, Iterable) and not isinstance(codes, str)
    return tuple(str(code).strip() for code in (codes if several else [codes]))


def hint(option: str, value: object) -> str:
    """How to give a reading option, on the command line and in Python."""
    flag = option.replace("_", "-")
    if isinstance(value, bool):
        typed = f"--{flag}" if value else f"--no-{flag}"
    elif isinstance(value, dict):
        typed = " ".join(f"--{flag} {shlex.quote(f'{name}={code}')}" for name in value for code in value[name])
    else:
        # Without a leading "=", the command would take the start of such a code for a column's name.
        text = f"={value}" if option == "missing" and "=" in str(value) else str(value)
        typed = f"--{flag} {shlex.quote(text)}"
    return f"{typed} (in Python, DataFile(path, {option}={value!r}))"
