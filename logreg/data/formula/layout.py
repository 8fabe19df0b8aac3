"""Which columns each term gets, by R's rules, and the matrix that holds them."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product
from math import prod
from typing import Any, NamedTuple

import numpy as np

from logreg.data.formula.expression import Call, Expression
from logreg.data.formula.levels import Level
from logreg.rows.matrix import Matrix

MAX_COLUMNS = 1_000_000


@dataclass(frozen=True, eq=False)
class Part:
    """A variable that terms are products of: a factor, or `width` numbers to a row."""

    expression: Expression
    levels: tuple[Level, ...] = ()  # the reference first; none for numbers
    width: int = 1
    contrast: str = "treatment"

    @property
    def size(self) -> int:
        return len(self.levels) or self.width

    @property
    def sums_to_one(self) -> bool:
        """Whether its columns add up to a constant, so that an intercept makes the first redundant."""
        node = self.expression.node
        if self.levels or not isinstance(node, Call):
            return len(self.levels) > 1
        return node.function in ("cr", "cc") and node.constants.get("constraints") is None and self.width > 1

    def names(self, skip: int) -> list[str]:
        label = self.expression.label
        if self.levels:
            return [f"{label}[{'T.' * skip}{level}]" for level in self.levels[skip:]]
        return [label] if self.width == 1 else [f"{label}[{k + 1}]" for k in range(skip, self.width)]


@dataclass(frozen=True)
class Term:
    name: str
    columns: range
    parts: frozenset[str]
    variables: tuple[str, ...]


class Piece(NamedTuple):
    """One part's share in one column."""

    label: str
    variables: tuple[str, ...]
    level: Level | None  # the level that the column marks; None for numbers
    reference: Level | None  # None where every level has a column
    width: int  # the part's columns in this term


class Layout:
    """The columns of a term are all products of its parts' columns, the first part varying fastest."""

    def __init__(self, parts: Sequence[Part], terms: Sequence[tuple[int, ...]], intercept: bool) -> None:
        self.parts = parts
        self.skips = _skips(parts, terms, intercept)
        self.names: list[str] = []
        self.terms: list[Term] = []
        for skips in self.skips:
            self._add_term(skips)

    def _add_term(self, skips: dict[int, int]) -> None:
        expressions = [self.parts[index].expression for index in skips]
        labels = [expression.label for expression in expressions]
        start = len(self.names)
        end = start + prod(self.parts[index].size - skip for index, skip in skips.items())
        if end > MAX_COLUMNS:
            raise ValueError(
                f"With {':'.join(labels)} the model has {end:,} columns, and the limit is {MAX_COLUMNS:,}. "
                "Leave out the term or merge levels."
            )
        names = [self.parts[index].names(skip) for index, skip in skips.items()]
        self.names += [":".join(reversed(choice)) for choice in product(*reversed(names))]
        variables = tuple(dict.fromkeys(name for expression in expressions for name in expression.columns))
        self.terms.append(Term(":".join(labels), range(start, end), frozenset(labels), variables))

    def pieces(self, column: int) -> tuple[Piece, ...]:
        """What a column is the product of, since a name cannot be taken apart reliably."""
        at = bisect_right(self.terms, column, key=lambda term: term.columns.start) - 1
        rest, pieces = column - self.terms[at].columns.start, []
        for index, skip in self.skips[at].items():
            part = self.parts[index]
            rest, k = divmod(rest, part.size - skip)
            level = part.levels[skip + k] if part.levels else None
            reference = part.levels[0] if part.levels and skip else None
            pieces.append(Piece(part.expression.label, part.expression.columns, level, reference, part.size - skip))
        return tuple(pieces)

    def matrix(self, values: Sequence[np.ndarray], n_rows: int) -> Matrix:
        """From each part's values: codes for a factor, and [n_rows, width] floats otherwise."""
        dense: list[np.ndarray] = []
        entries: list[tuple[np.ndarray, np.ndarray]] = []
        dense_order: list[int] = []
        sparse_order: list[int] = []
        for term, skips in zip(self.terms, self.skips, strict=True):
            place, present, products = self._multiply(skips, values)
            if place is None:
                dense += [column for _, column in products]
                dense_order += term.columns
            else:
                for shift, column in products:
                    entry = present if column is None else column * present
                    entries.append((place + (len(sparse_order) + shift), entry))
                sparse_order += term.columns
        sparse = _compress(entries, n_rows, len(sparse_order)) if entries else None
        return Matrix.from_parts(n_rows, dense, sparse, np.array(dense_order + sparse_order, dtype=np.intp))

    def _multiply(self, skips: dict[int, int], values: Sequence[np.ndarray]) -> tuple[Any, Any, list[Any]]:
        """A row has one entry for each product of the term's numbers, in column `place + shift`.

        The factors give `place`, and `present`, which is false where one is at a level without a column.
        """
        places, tests = [], []
        products: list[tuple[int, Any]] = [(0, None)]
        stride = 1
        for index, skip in skips.items():
            part, value = self.parts[index], values[index]
            if part.levels:
                tests.append(value >= skip)
                place = np.subtract(value, tests[-1] if skip else 0, dtype=np.int32)
                places.append(place * stride if stride > 1 else place)
            else:
                products = [
                    (shift + k * stride, column if so_far is None else so_far * column)
                    for k, column in enumerate(value.T[skip:])
                    for shift, so_far in products
                ]
            stride *= part.size - skip
        if not places:
            return None, None, products
        return reduce(np.add, places), reduce(np.logical_and, tests), products


def _skips(parts: Sequence[Part], terms: Sequence[tuple[int, ...]], intercept: bool) -> list[dict[int, int]]:
    """For each term and each of its parts, 1 if the part's first column is left out, else 0.

    R leaves it out when the rest of the term is empty or lies within an earlier term. Without an intercept,
    the first factor of all keeps it.
    """
    terms_with: defaultdict[int, set[int]] = defaultdict(set)
    needs_constant = not intercept
    result = []
    for at, term in enumerate(terms):
        skips = dict.fromkeys(term, 0)
        for index in (index for index in term if parts[index].sums_to_one):
            rest = [terms_with[other] for other in term if other != index]
            is_covered = not rest or bool(set.intersection(*rest))
            skips[index] = int(is_covered and not needs_constant)
            needs_constant = False
        for index in term:
            terms_with[index].add(at)
        result.append(skips)
    return result


def _compress(entries: list[tuple[np.ndarray, np.ndarray]], n_rows: int, n_columns: int) -> Any:
    size = n_rows * len(entries)
    index_type = np.int32 if size < 2**31 else np.int64
    indices = np.stack([columns for columns, _ in entries], axis=1, dtype=index_type)
    data = np.stack([values for _, values in entries], axis=1).astype(np.float64, copy=False)
    starts = np.arange(0, size + 1, len(entries), dtype=index_type)
    from scipy.sparse import csr_array  # slow to import, and only factors need it

    sparse = csr_array((data.ravel(), indices.ravel(), starts), shape=(n_rows, n_columns))
    sparse.eliminate_zeros()
    return sparse
