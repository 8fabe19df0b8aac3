"""Which group each row is in, and the values that its random effects multiply."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from logreg.data.formula import Coding, Formula, Frame, learn
from logreg.data.formula.levels import Coded, categorize, find_levels, same_numbers, sort_levels
from logreg.engine.groups.grouping import Factor
from logreg.families.theta import INTERCEPT

MOST_RANDOM_TERMS = 20  # of one factor
_COLLATED = 5000  # labels; more are sorted by their code points


@dataclass(frozen=True, eq=False)
class Levels:
    """A factor's groups. Group g has the value values[c][cells[c, g]] in column c."""

    columns: tuple[str, ...]
    values: list[np.ndarray]
    cells: np.ndarray

    @property
    def name(self) -> str:
        return ":".join(self.columns)

    @property
    def size(self) -> int:
        return self.cells.shape[1]

    @classmethod
    def of(cls, frame: Frame, columns: tuple[str, ...]) -> tuple["Levels", Factor]:
        parts, values = zip(*(_coded(frame.columns[name]) for name in columns), strict=True)
        codes, cells = parts[0], np.arange(len(values[0]))[None]
        for part, distinct in zip(parts[1:], values[1:], strict=True):
            codes, pairs = _coded(codes * np.int64(len(distinct)) + part)
            cells = np.vstack([cells[:, pairs // len(distinct)], pairs % len(distinct)])
        levels = cls(columns, list(values), cells)
        return levels, Factor(levels.name, codes, levels.size)

    def among(self, present: np.ndarray) -> "Levels":
        return replace(self, cells=self.cells[:, present])

    @cached_property
    def _indexes(self) -> tuple[list[pd.Index], pd.Index]:
        cells = pd.Index(self.cells[0]) if len(self.columns) == 1 else pd.MultiIndex.from_arrays(list(self.cells))
        return list(map(pd.Index, self.values)), cells

    def find(self, frame: Frame) -> np.ndarray:
        """Each row's group, or −1 for one that the fit did not have."""
        (indexes, cells), found = self._indexes, []
        for name, index in zip(self.columns, indexes, strict=True):
            codes, distinct = _coded(frame.columns[name])
            places = index.get_indexer(distinct)
            if (places < 0).any() and not (distinct.dtype.kind in "iu" and index.dtype.kind in "iu"):
                known = index.tolist()
                places[places < 0] = find_levels(same_numbers(name, distinct[places < 0].tolist(), known), known)
            found.append(places[codes])
        return cells.get_indexer(found[0] if len(found) == 1 else pd.MultiIndex.from_arrays(found))

    def labels(self) -> pd.Index:
        parts = [values[cells] for values, cells in zip(self.values, self.cells, strict=True)]
        return pd.MultiIndex.from_arrays(parts, names=self.columns) if parts[1:] else pd.Index(parts[0], name=self.name)


def _coded(column: Any) -> tuple[np.ndarray, np.ndarray]:
    """Codes into the values that occur, which are in order. Whole numbers stay an array, as they may be millions."""
    if isinstance(column, np.ndarray) and column.dtype.kind == "f" and np.abs(column).max(initial=0) < 2**53:
        column = whole if ((whole := column.astype(np.int64)) == column).all() else column
    if isinstance(column, np.ndarray) and column.dtype.kind in "iu" and len(column):
        low, span = column.min(), int(column.max()) - int(column.min()) + 1
        if span > 4 * len(column) or column.itemsize < 4:
            codes, values = pd.factorize(column, sort=True)
            return codes.astype(np.int32), values
        factor, present = Factor("", column - low, span).take(slice(None))  # type: ignore[arg-type]
        return factor.codes, np.flatnonzero(present).astype(column.dtype) + low
    coded: Coded = categorize(column)
    levels = [level for level, count in zip(coded.levels, coded.counts, strict=True) if count]
    if not coded.own_order:
        levels = sort_levels(levels) if len(levels) <= _COLLATED else sorted(levels, key=_numbers_first)
    levels = list(dict.fromkeys(levels))
    return coded.positions(levels).astype(np.int32), np.fromiter(levels, object, len(levels))


def _numbers_first(level: Any) -> tuple[bool, Any]:
    return isinstance(level, str), level


@dataclass(frozen=True, eq=False)
class Terms:
    """What is left of one random term's bar."""

    coding: Coding | None  # None for an intercept alone
    is_correlated: bool

    @property
    def names(self) -> list[str]:
        return [INTERCEPT] if self.coding is None else [INTERCEPT] * self.coding.intercept + self.coding.names

    def values(self, frame: Frame, unseen: str = "error") -> np.ndarray:
        """As [term, row]. `unseen` is the rule for a level that the fit did not have."""
        ones = np.ones((1, frame.n_rows))
        if self.coding is None:
            return ones
        design = self.coding.treating(unseen).encode(replace(frame, kept=None) if unseen != "error" else frame)
        if design.matrix.shape[0] < frame.n_rows:
            if unseen != "error":
                values = np.full((len(self.names), frame.n_rows), np.nan)
                values[:, design.rows] = self.values(design.frame, unseen)
                return values
            raise ValueError(
                f"A random slope among {', '.join(self.coding.names)} has no value in some rows. Drop them."
            )
        return np.vstack([ones[: int(self.coding.intercept)], design.matrix.toarray().T])


@dataclass(frozen=True, eq=False)
class Grouping:
    """One factor of a model with groups. Only a mixed model's has terms."""

    levels: Levels
    terms: Sequence[Terms] = ()

    @property
    def names(self) -> list[str]:
        return [name for terms in self.terms for name in terms.names]

    @property
    def codings(self) -> list[Coding]:
        return [terms.coding for terms in self.terms if terms.coding is not None]

    @property
    def blocks(self) -> np.ndarray:
        """A number for each term, which those that are correlated share."""
        return np.cumsum([not (at and terms.is_correlated) for terms in self.terms for at in range(len(terms.names))])

    def values(self, frame: Frame, unseen: str = "error") -> np.ndarray:
        return np.ascontiguousarray(np.vstack([terms.values(frame, unseen) for terms in self.terms]))


@dataclass(frozen=True, eq=False)
class GroupedRows:
    """The groups of a fit's rows."""

    kind: str
    groupings: list[Grouping]
    factors: list[Factor]
    values: list[np.ndarray]  # of each factor's random terms, as [term, row]


def grouped_rows(formula: Formula, frame: Frame, reduce: Callable) -> GroupedRows:
    """`frame` has the rows used, and `reduce` is as for `learn`. Terms of one factor are joined."""
    joined: dict[frozenset[str], tuple[tuple[str, ...], list[Terms]]] = {}
    for term, slopes in formula.groups:
        terms = joined.setdefault(frozenset(term.columns), (term.columns, []))[1]
        if term.kind == "mixed":
            terms.append(Terms(None if slopes is None else learn(slopes, reduce), term.is_correlated))
    groupings, factors = [], []
    for columns, terms in joined.values():
        levels, factor = Levels.of(frame, columns)
        groupings.append(Grouping(levels, terms))
        factors.append(factor)
        if len(names := groupings[-1].names) > MOST_RANDOM_TERMS:
            raise ValueError(
                f"{levels.name} has {len(names):,} random terms, and up to {MOST_RANDOM_TERMS} are offered. For a "
                f"factor f with many levels, write (1 | {levels.name}) + (1 | {levels.name}:f)."
            )
        if len(set(names)) < len(names):
            raise ValueError(
                f"{levels.name} has the random term {max(names, key=names.count)} twice. For a slope without an "
                f"intercept, write (0 + x | {levels.name})."
            )
    values = [each.values(frame) for each in groupings if each.terms]
    return GroupedRows(formula.groups[0][0].kind, groupings, factors, values)
