"""A path together with what the user says about how to read it."""

import codecs
import os
import shlex
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass


@dataclass(frozen=True)
class DataFile:
    """A file, a folder or "-" (standard input). An option left at None is worked out from the content.

    `skip` counts the lines above the table. `missing` adds to the usual spellings of a missing value,
    or replaces them if it includes "". `keep_case` keeps labels apart that differ only in case.
    """

    path: str | os.PathLike[str]
    _: KW_ONLY
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    skip: int | None = None
    sheet: str | None = None
    missing: Sequence[str] | None = None
    keep_case: bool = False

    def __post_init__(self) -> None:
        if self.delimiter is not None and not (len(self.delimiter) == 1 and self.delimiter in DELIMITERS):
            raise ValueError(f"The delimiter must be one of {list(DELIMITERS)}, not {self.delimiter!r}.")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")
        if self.skip is not None and self.skip < 0:
            raise ValueError(f"skip counts the lines above the table, so it cannot be {self.skip}.")
        if self.missing is not None:
            spellings = [self.missing] if isinstance(self.missing, str) else self.missing
            object.__setattr__(self, "missing", tuple(str(spelling).strip() for spelling in spellings))
        if self.encoding is not None:
            try:
                "".encode(codecs.lookup(self.encoding).name)
            except LookupError:
                raise ValueError(
                    f"{self.encoding!r} is not a known encoding; examples are utf-8, cp1252 and shift_jis."
                ) from None

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def missing_with(self, usual: Sequence[str]) -> tuple[str, ...]:
        """Every spelling of a missing value, given the usual ones for a kind of column."""
        own = tuple(self.missing or ())
        return own if "" in own else ("", *usual, *own)

    def refuse(self, kind: str, *options: str) -> None:
        """Raise if one of these options, which mean nothing for this kind of file, was given."""
        for option in options:
            if getattr(self, option) is not None:
                raise ValueError(f"{os.fspath(self)} is {kind}, so the option {option} does not apply to it.")


DELIMITERS = ",;\t| :~^"


def hint(option: str, value: object) -> str:
    """How to give a reading option, on the command line and in Python."""
    flag = option.replace("_", "-")
    if isinstance(value, bool):
        typed = f"--{flag}" if value else f"--no-{flag}"
    else:
        typed = f"--{flag} {shlex.quote(str(value))}"
    return f"{typed} (in Python, DataFile(path, {option}={value!r}))"
