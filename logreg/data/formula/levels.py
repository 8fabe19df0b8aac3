"""Factors as codes into a list of levels, and the order and spelling of levels."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from logreg.errors import first_few

Level = str | int | float | bool

MAX_LEVELS = 100_000
_NUMERAL = re.compile(r" *[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,2})? *")


@dataclass(frozen=True, eq=False)
class Coded:
    """A column whose row i holds levels[codes[i]], or is missing where the code is -1."""

    codes: np.ndarray
    levels: tuple[Level, ...]
    own_order: bool = False  # the levels are listed in the user's order, not in order of appearance
    ordered: bool = False  # the levels are declared to run from low to high

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> "Coded":
        return Coded(self.codes[rows], self.levels, self.own_order, self.ordered)

    @cached_property
    def has_gaps(self) -> bool:
        return bool(self.codes.min(initial=0) < 0)

    @cached_property
    def counts(self) -> np.ndarray:
        return self.weigh(None)

    def weigh(self, weights: np.ndarray | None) -> np.ndarray:
        """Each level's total weight."""
        if not self.has_gaps:
            return np.bincount(self.codes, weights, len(self.levels))
        return np.bincount(self.codes.astype(np.intp) + 1, weights, len(self.levels) + 1)[1:]

    @property
    def is_text(self) -> bool:
        return any(isinstance(level, str) for level in self.levels)

    def decode(self) -> np.ndarray:
        """The values, with None or NaN for those that are missing."""
        is_text = self.is_text
        gap = [None if is_text else np.nan] if self.has_gaps else []
        return np.array([*self.levels, *gap], dtype=object if is_text else None)[self.codes]

    def positions(self, levels: Sequence[Level]) -> np.ndarray:
        """Each row's place in another list of levels, or -1."""
        return self.recode(find_levels(self.levels, levels))

    def recode(self, places: list[int]) -> np.ndarray:
        if places == list(range(len(places))):
            return self.codes
        return np.array([*places, -1], dtype=np.int32).take(self.codes)

    def without(self, unwanted: Sequence[bool]) -> "Coded":
        """The levels marked become missing values."""
        if not any(unwanted):
            return self
        places = np.where(unwanted, -1, np.cumsum(np.logical_not(unwanted)) - 1).tolist()
        levels = tuple(level for level, place in zip(self.levels, places, strict=True) if place >= 0)
        return Coded(self.recode(places), levels, self.own_order, self.ordered)


def as_level(value: Any) -> Level:
    """The value as JSON can hold it, with 2.0 and 2 the same level."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, int | np.integer) or (isinstance(value, Decimal) and value == value.to_integral_value()):
        return int(value)
    if isinstance(value, float | np.floating | Decimal):
        number = float(value)
        if number.is_integer():
            return int(number) if abs(number) < 2**53 else number
        return float(str(value)) if isinstance(value, np.floating) else number  # a float32 is the decimal it prints as
    return str(value).removesuffix(" 00:00:00")  # a day is one level, as a date or as its midnight


def as_levels(values: Any) -> tuple[Level, ...]:
    return tuple(map(as_level, values.to_numpy() if values.dtype == np.float32 else values.tolist()))


def as_decimals(values: Any) -> Any:
    """A column of float32 as the decimals that were typed: 5.7 rather than 5.699999809."""
    if not isinstance(values, np.ndarray) or values.dtype != np.float32:
        return values
    printed = np.asarray(pa.array(values).cast(pa.string()).cast(pa.float64()))
    return np.where(values == np.rint(values), values, printed)


def categorize(values: Any) -> Coded:
    if isinstance(values, Coded):
        return values
    if np.ndim(values) != 1:
        raise ValueError("it needs a single column")
    if values.dtype == bool:
        return Coded(values.view(np.int8), (False, True))
    if isinstance(values, np.ndarray) and values.dtype.kind in "iu" and values.size:
        low, high = int(values.min()), int(values.max())
        if high - low < 100:  # small whole numbers are their own codes, with no hashing
            return Coded((values - low).astype(np.intp, copy=False), tuple(range(low, high + 1)))
    codes, distinct = pd.factorize(values)
    return Coded(codes, tuple(map(as_level, as_decimals(distinct).tolist())))


def as_text(level: Level) -> str:
    """As R's as.character writes it."""
    return str(level).upper() if isinstance(level, bool) else str(level)


def find_levels(wanted: Iterable[Level], levels: Sequence[Level]) -> list[int]:
    """Where each wanted level is, or -1. The text "2" finds 2, since files and options blur the two."""
    wanted = tuple(wanted)
    exact = {level: place for place, level in reversed(list(enumerate(levels)))}
    found = [exact.get(level, -1) for level in wanted]
    if -1 not in found:
        return found
    alike = {_likeness(level): place for level, place in exact.items()}
    return [alike.get(_likeness(level), -1) if at < 0 else at for level, at in zip(wanted, found, strict=True)]


def _likeness(level: Level) -> str:
    if isinstance(level, float) and abs(level) < 2**24 and float(np.float32(level)) == level:
        return str(as_level(np.float32(level)))  # a float32 that was widened on its way here
    return as_text(level).upper() if level in ("True", "False") else as_text(level)


def same_numbers(name: str, labels: Sequence[Level], levels: Sequence[Level]) -> list[Level]:
    """Each label, or the level that is the same number in the other type: 12 for "12.0", and "007" for 7.

    A file's reader chooses the type, so it says nothing of the code. Two texts are never merged.
    """
    written: dict[Level, list[Level]] = {}
    if not all(isinstance(label, str) for label in labels):
        for level in levels:
            if isinstance(level, str):
                written.setdefault(_as_number(level), []).append(level)
    known = set(levels)

    def find(label: Level) -> Level:
        if label in known or isinstance(label, bool):
            return label
        if isinstance(label, str):
            return number if (number := _as_number(label)) in known else label
        found = [label] if as_text(label) in known else written.get(label, [label])
        if found[1:]:
            raise ValueError(
                f"{name} holds the number {label}, which could be any of the fit's levels {list_some(found)}. "
                "Read the column as text."
            )
        return found[0]

    return list(map(find, labels))


def _as_number(text: str) -> Level:
    """The text itself if it is no finite number. A long id keeps all its digits."""
    return as_level(Decimal(text)) if _NUMERAL.fullmatch(text) else text


def looks_numeric(value: Any) -> bool:
    try:
        float(value)
    except (TypeError, ValueError, OverflowError):
        return False
    return True


def sort_levels(levels: Iterable[Level]) -> list[Level]:
    """Numbers by value, then text as a dictionary or R has it: a, A, á, b, B."""
    return sorted(levels, key=_collation)


@lru_cache(maxsize=4096)
def _collation(level: Level) -> tuple[Any, ...]:
    if not isinstance(level, str):
        return (0, level)
    accented = unicodedata.normalize("NFKD", level).casefold()
    return (1, "".join(map(_ranked, accented)), accented, level.swapcase(), level)


@lru_cache(maxsize=4096)
def _ranked(character: str) -> str:
    """Signs come before digits, and digits before letters. An accent does not count."""
    return "" if unicodedata.combining(character) else f"{2 * character.isalpha() + character.isdigit()}{character}"


def list_some(items: Sequence[Any], limit: int = 10) -> str:
    """The items for a message, cut short if they are many."""
    return first_few(items, limit, repr)
