"""Which columns each term gets, by R's rules, and the matrix that holds them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import product
from math import prod
from typing import Any, NamedTuple

import numpy as np

from logreg.data.formula.algebra import check_interactions
from logreg.data.formula.contrasts import contrast_matrix, contrast_names
from logreg.data.formula.expression import Expression
from logreg.data.formula.grammar import shorten
from logreg.data.formula.levels import Level
from logreg.data.formula.tree import Call
from logreg.rows.matrix import Matrix

MAX_COLUMNS = 1_000_000
MAX_PRODUCTS = 100_000  # the numbers that one row gets from bases, contrasts and interactions
MAX_CELLS = 2_000_000_000  # those of all rows
_MAX_LETTERS = 200_000_000  # in the names of all columns

Values = Sequence[np.ndarray] | Mapping[int, np.ndarray]  # of each part, by its index


@dataclass(frozen=True, eq=False)
class Part:
    """A variable that terms are products of: a factor, or `width` numbers to a row."""

    expression: Expression
    levels: tuple[Level, ...] = ()  # the reference first; none for numbers
    width: int = 1
    contrast: str = "treatment"
    counts: tuple[float, ...] = ()  # each level's rows in the fit, written out; a model of format 1 has none

    @property
    def shares(self) -> np.ndarray:
        return np.array(self.counts) / sum(self.counts)

    @cached_property
    def spare(self) -> frozenset[Level]:
        """The levels that its transforms provide for, and that no row of the fit had. They get the average."""
        return self.expression.spare.difference(self.levels)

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

    def is_marks(self, skip: int) -> bool:
        """Whether each of its columns marks one level, so that a row needs one entry for them all."""
        return bool(self.levels) and (self.contrast == "treatment" or not skip)

    @cached_property
    def longest_name(self) -> int:
        return len(self.expression.label) + max((len(str(level)) for level in self.levels), default=0)

    def names(self, skip: int) -> list[str]:
        label = self.expression.label
        if self.levels and not self.is_marks(skip):
            return [f"{label}[{name}]" for name in contrast_names(self.contrast, self.levels)]
        if self.levels:
            return [f"{label}[{'T.' * skip}{level}]" for level in self.levels[skip:]]
        return [label] if self.width == 1 else [f"{label}[{k + 1}]" for k in range(skip, self.width)]


@dataclass(frozen=True)
class Term:
    name: str
    columns: range
    parts: frozenset[str]
    variables: tuple[str, ...]
    parameter: str | None = None  # the further parameter whose formula holds it


class Side(NamedTuple):
    """A further parameter's formula. Its terms follow those before it, and share no part with them."""

    parameter: str
    text: str
    intercept: bool
    n_terms: int


def by_side(
    terms: Sequence[tuple[int, ...]], intercept: bool, further: Sequence[Side]
) -> Iterator[tuple[str | None, Sequence[tuple[int, ...]], bool]]:
    """Each formula's parameter (None for the main one), terms and intercept."""
    start = len(terms) - sum(side.n_terms for side in further)
    yield None, terms[:start], intercept
    for side in further:
        yield side.parameter, terms[start : start + side.n_terms], side.intercept
        start += side.n_terms


class TermColumns:
    """The columns of a term are all products of its parts' columns, the first part varying fastest."""

    def __init__(
        self, parts: Sequence[Part], terms: Sequence[tuple[int, ...]], intercept: bool, further: Sequence[Side] = ()
    ) -> None:
        check_interactions(sum(len(term) > 1 for term in terms), max(map(len, terms), default=0))
        self.parts = parts
        sides = by_side(terms, intercept, further)
        owned = [(name, skips) for name, own, constant in sides for skips in _skips(parts, own, constant)]
        self.skips = [skips for _, skips in owned]
        self.n_products = self._check_size(max((len(side.parameter) for side in further), default=0))
        self.names: list[str] = []
        self.terms: list[Term] = []
        for parameter, skips in owned:
            self._add_term(skips, parameter)

    def _check_size(self, longest_prefix: int) -> int:
        n_columns = n_products = n_letters = 0
        for skips in self.skips:
            pairs = [(self.parts[index], skip) for index, skip in skips.items()]
            width = prod(part.size - skip for part, skip in pairs)
            products = prod(part.size - skip for part, skip in pairs if not part.is_marks(skip))
            n_columns += width
            n_products += products if products > 1 or len(pairs) > 1 else 0
            n_letters += width * (longest_prefix + sum(part.longest_name for part, _ in pairs))
            for count, limit, what in (
                (n_columns, MAX_COLUMNS, "columns"),
                (n_products, MAX_PRODUCTS, "numbers to a row from bases, contrasts and interactions"),
                (n_letters, _MAX_LETTERS, "characters in the names of its columns"),
            ):
                if count > limit:
                    label = shorten(":".join(part.expression.label for part, _ in pairs))
                    raise ValueError(
                        f"With {label} the model has {count:,} {what}, and the limit is {limit:,}. "
                        "Leave out the term or merge levels."
                    )
        return n_products

    def _add_term(self, skips: dict[int, int], parameter: str | None) -> None:
        expressions = [self.parts[index].expression for index in skips]
        labels = [expression.label for expression in expressions]
        start, prefix = len(self.names), "" if parameter is None else f"{parameter}:"
        names = [self.parts[index].names(skip) for index, skip in skips.items()]
        self.names += [prefix + ":".join(reversed(choice)) for choice in product(*reversed(names))]
        variables = tuple(dict.fromkeys(name for expression in expressions for name in expression.columns))
        columns = range(start, len(self.names))
        self.terms.append(Term(prefix + ":".join(labels), columns, frozenset(labels), variables, parameter))

    def with_terms(self, terms: Sequence[dict[int, int]]) -> "TermColumns":
        """Other products of the same parts, each given as an entry of `skips` is."""
        other = TermColumns(self.parts, (), True)
        other.skips = list(terms)
        for skips in terms:
            other._add_term(skips, None)
        return other

    def check_rows(self, n_rows: int) -> None:
        if n_rows * self.n_products > MAX_CELLS:
            raise ValueError(
                f"The formula's bases and interactions make {self.n_products:,} numbers for each of {n_rows:,} "
                f"rows, and the limit is {MAX_CELLS:,} at a time. Leave out terms, or give the data in chunks."
            )

    def matrix(self, values: Values, n_rows: int) -> Matrix:
        """From each part's values: codes for a factor, and [n_rows, width] floats otherwise."""
        return Matrix.from_parts(n_rows, *self.pieces(values, n_rows))

    def pieces(self, values: Values, n_rows: int) -> tuple[list[np.ndarray], Any, np.ndarray]:
        """The dense columns, the sparse ones as a CSR matrix or None, and the place of each among all."""
        dense: list[np.ndarray] = []
        entries: list[tuple[np.ndarray, np.ndarray]] = []
        dense_order: list[int] = []
        sparse_order: list[int] = []
        for skips in self.skips:
            place, present, products = self._multiply(skips, values)
            start = len(dense_order) + len(sparse_order)
            columns = range(start, start + prod(self.parts[index].size - skip for index, skip in skips.items()))
            if place is None:
                dense += [column for _, column in products]
                dense_order += columns
            else:
                for shift, column in products:
                    entry = present if column is None else column * present
                    entries.append((place + (len(sparse_order) + shift), entry))
                sparse_order += columns
        sparse = _compress(entries, n_rows, len(sparse_order)) if entries else None
        return dense, sparse, np.array(dense_order + sparse_order, dtype=np.intp)

    def _multiply(self, skips: dict[int, int], values: Values) -> tuple[Any, Any, list[Any]]:
        """A row has one entry for each product of the term's numbers, in column `place + shift`.

        The factors give `place`, and `present`, which is false where one is at a level without a column.
        """
        places, tests = [], []
        products: list[tuple[int, Any]] = [(0, None)]
        stride = 1
        for index, skip in skips.items():
            part, value = self.parts[index], values[index]
            if part.is_marks(skip):
                tests.append(value >= skip)
                place = np.subtract(value, tests[-1] if skip else 0, dtype=np.int32)
                places.append(place * stride if stride > 1 else place)
            else:
                columns = contrast_matrix(part.contrast, part.size).T[:, value] if part.levels else value.T[skip:]
                products = [
                    (shift + k * stride, column if so_far is None else so_far * column)
                    for k, column in enumerate(columns)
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
    earlier: set[tuple[int, ...]] = {()}
    interactions_with: defaultdict[int, int] = defaultdict(int)  # for each part, a bit for each interaction
    needs_constant, bit = not intercept, 1
    result = []
    for term in terms:
        skips = dict.fromkeys(term, 0)
        for index in (index for index in term if parts[index].sums_to_one):
            rest = tuple(other for other in term if other != index)
            is_covered = rest in earlier or reduce(int.__and__, (interactions_with[other] for other in rest)) > 0
            skips[index] = int(is_covered and not needs_constant)
            needs_constant = False
        earlier.add(term)
        if len(term) > 1:
            for index in term:
                interactions_with[index] |= bit
            bit <<= 1
        result.append(skips)
    return result


def has_all_margins(parts: Sequence[Part], terms: Sequence[tuple[int, ...]], intercept: bool) -> bool:
    """Whether each factor that loses a column has the rest of its term in the model. If so, contrasts only rename."""
    present = {(), *terms}
    return all(
        tuple(other for other in skips if other != index) in present
        for skips in _skips(parts, terms, intercept)
        for index, skip in skips.items()
        if skip
    )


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
