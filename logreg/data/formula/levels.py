"""Factors as codes into a list of levels, and the order and spelling of levels."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

Level = str | int | float | bool


@dataclass(frozen=True, eq=False)
class Coded:
    """A column whose row i holds levels[codes[i]], or is missing where the code is -1."""

    codes: np.ndarray
    levels: tuple[Level, ...]
    own_order: bool = False  # the levels are listed in the user's order, not in order of appearance
    ordered: bool = False  # that order is declared to run from low to high

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> "Coded":
        return Coded(self.codes[rows], self.levels, self.own_order, self.ordered)

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.levels))

    def decode(self) -> np.ndarray:
        is_text = any(isinstance(level, str) for level in self.levels)
        return np.array(self.levels, dtype=object if is_text else None)[self.codes]

    def positions(self, levels: Sequence[Level]) -> np.ndarray:
        """Each row's place in another list of levels, or -1."""
        places = find_levels(self.levels, levels)
        if places == list(range(len(places))):
            return self.codes
        return np.array(places, dtype=np.int32).take(self.codes)


def as_level(value: Any) -> Level:
    """The value as JSON can hold it, with 2.0 and 2 the same level."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, int | np.integer):
        return int(value)
    if isinstance(value, float | np.floating | Decimal):
        number = float(value)
        return int(number) if number.is_integer() and abs(number) < 2**53 else number
    return str(value).removesuffix(" 00:00:00")  # a day is one level, as a date or as its midnight


def categorize(values: Any) -> Coded:
    if isinstance(values, Coded):
        return values
    if values.dtype == bool:
        return Coded(values.view(np.int8), (False, True))
    if isinstance(values, np.ndarray) and values.dtype.kind in "iu" and values.size:
        low, high = int(values.min()), int(values.max())
        if high - low < 100:  # small whole numbers are their own codes, with no hashing
            return Coded((values - low).astype(np.intp, copy=False), tuple(range(low, high + 1)))
    codes, distinct = pd.factorize(values)
    return Coded(codes, tuple(map(as_level, distinct.tolist())))


def find_levels(wanted: Iterable[Level], levels: Sequence[Level]) -> list[int]:
    """Where each wanted level is, or -1. The text "2" finds 2, since files and options blur the two."""
    places: dict[Level, int] = {str(level): place for place, level in enumerate(levels)}
    places.update((level, place) for place, level in enumerate(levels))
    return [places.get(level, places.get(str(level), -1)) for level in wanted]


def sort_levels(levels: Iterable[Level]) -> list[Level]:
    """Numbers by value, then text as a dictionary or R has it: a, A, á, b, B."""
    return sorted(levels, key=_collation)


@lru_cache(maxsize=4096)
def _collation(level: Level) -> tuple[Any, ...]:
    if not isinstance(level, str):
        return (0, level)
    accented = unicodedata.normalize("NFKD", level).casefold()
    letters = [(c.isalpha(), c.isdigit(), c) for c in accented if not unicodedata.combining(c)]
    return (1, letters, accented, level.swapcase(), level)


def list_some(items: Sequence[Any], limit: int = 10) -> str:
    """The items for a message, cut short if they are many."""
    shown = ", ".join(map(repr, items[:limit]))
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit} more"
