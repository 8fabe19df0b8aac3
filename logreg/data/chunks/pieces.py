"""Data as an ordered series of pieces: one in memory, or many that are each made where their inputs are held.

A function of a piece runs where the piece is, so it and its arguments must be picklable.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, islice
from typing import Any, NamedTuple

import numpy as np

from logreg.errors import RowError
from logreg.rows.base import Rows
from logreg.rows.block import Block
from logreg.rows.matrix import as_matrix
from logreg.rows.threads import add

Combine = Callable[[Any, Any], Any]
_VECTORS = 5  # y, weights, offset, trials and clusters


class Piece(NamedTuple):
    first_row: int
    data: Any  # some rows of a table or an array
    vectors: dict[str, Any]  # their share of y, weights and the like


class Whole:
    """Data in memory. Each step is done at once, and nothing is copied or stored."""

    def __init__(self, whole: Any) -> None:
        self.whole = whole

    def map(self, function: Callable, *args: Any) -> "Whole":
        return Whole(function(self.whole, *args))

    def reduce(self, function: Callable, *args: Any, combine: Combine) -> Any:
        return function(self.whole, *args)

    def as_rows(self, blocks: Any, n_rows: int, n_columns: int, views_data: bool) -> Rows:
        return blocks.whole


def identity(value: Any) -> Any:
    return value


def merge_present(combine: Combine, a: Any, b: Any) -> Any:
    """None stands for a piece with nothing to say."""
    return b if a is None else a if b is None else combine(a, b)


class Recipe(NamedTuple):
    """A chunk is make(*values), where the values are those of the `held` futures on a cluster."""

    make: Callable
    held: tuple = ()


def constant(value: Any) -> Recipe:
    return Recipe(partial(identity, value))


def applied(function: Callable, inputs: Sequence[Recipe], *args: Any) -> Recipe:
    """The recipe for function(*inputs, *args)."""
    shapes = [(recipe.make, len(recipe.held)) for recipe in inputs]
    return Recipe(partial(_apply, function, shapes, args), tuple(h for recipe in inputs for h in recipe.held))


def _apply(function: Callable, shapes: list[tuple[Callable, int]], args: tuple, *values: Any) -> Any:
    rest = iter(values)
    return function(*[make(*islice(rest, count)) for make, count in shapes], *args)


def _counting_from(first_row: int, make: Callable, *values: Any) -> Any:
    try:
        return make(*values)
    except RowError as error:
        raise error.moved(first_row) from None


class Site(ABC):
    """Where chunks are held and worked on."""

    @abstractmethod
    def fold(self, recipes: Sequence[Recipe], combine: Combine) -> Any:
        """Combine the chunks, in an order that depends on their number alone."""

    @abstractmethod
    def keep(self, recipes: Sequence[Recipe], growth: Sequence[int]) -> list[Recipe]:
        """Make the chunks once, and give recipes that only fetch them. An error may wait for the next `fold`.

        `growth` is about the most bytes by which each chunk exceeds its inputs.
        """

    @abstractmethod
    def hold(self, graph: Mapping, keys: list) -> list[Recipe]:
        """Like `keep`, for some results of a Dask graph."""

    @abstractmethod
    def latency(self, n_chunks: int, n_cells: int) -> float:
        """Rough nanoseconds that a pass takes beyond its arithmetic."""


@dataclass(frozen=True)
class Chunks:
    site: Site
    recipes: list[Recipe]
    lengths: list[int]  # the input's rows in each chunk
    data: "Chunks | None" = None  # a piece's data without its vectors, which may be on another worker

    whole = None

    @property
    def n_rows(self) -> int:
        return sum(self.lengths)

    @property
    def starts(self) -> list[int]:
        return list(accumulate(self.lengths, initial=0))[:-1]

    def map(self, function: Callable, *args: Any, beside: Sequence["Chunks"] = ()) -> "Chunks":
        """function(chunk, *chunks beside it, *args), worked out anew whenever it is needed."""
        inputs = zip(self.recipes, *(other.recipes for other in beside), strict=True)
        return replace(self, recipes=[applied(function, recipes, *args) for recipes in inputs])

    def keep(self, n_columns: int = 0) -> "Chunks":
        """`n_columns` are those that the chunks add to their inputs, beside a block's vectors."""
        growth = [8 * (n_columns + _VECTORS) * length for length in self.lengths]
        return replace(self, recipes=self.site.keep(self._placed(), growth))

    def reduce(self, function: Callable, *args: Any, combine: Combine = add) -> Any:
        return self.site.fold(self.map(function, *args)._placed(), partial(merge_present, combine))

    def as_rows(self, blocks: Any, n_rows: int, n_columns: int, views_data: bool) -> Rows:
        """The blocks are made once and kept. With `views_data` their matrix is the data, and is not kept again."""
        if not views_data:
            return ChunkedRows(blocks.keep(n_columns), n_rows, n_columns)
        assert self.data is not None
        vectors = blocks.map(_without_matrix, beside=[self.data]).keep()
        return ChunkedRows(self.data.map(_with_matrix, beside=[vectors]), n_rows, n_columns)

    def _placed(self) -> list[Recipe]:
        """Recipes whose errors name a row by its place in the whole."""
        pairs = zip(self.starts, self.recipes, strict=True)
        return [Recipe(partial(_counting_from, start, make), held) for start, (make, held) in pairs]


Pieces = Whole | Chunks


class ChunkedRows(Rows):
    """Each chunk is a Block, or None if it has no rows."""

    def __init__(self, blocks: Chunks, n_rows: int, n_columns: int) -> None:
        self.blocks, self.n_rows, self.n_columns = blocks, n_rows, n_columns
        self.latency = blocks.site.latency(len(blocks.recipes), n_rows * n_columns)
        self._foreseen: tuple[Callable, tuple, Combine] | None = None
        self._answers: dict[Callable, tuple[tuple, Any]] = {}

    def foresee(self, function: Callable, *args: Any, combine: Combine = add) -> None:
        self._foreseen = function, args, combine

    def reduce(self, function: Callable, *args: Any, combine: Combine = add) -> Any:
        if (answer := self._answers.pop(function, None)) and answer[0] == args:
            return answer[1]
        if self._foreseen is None:
            return self.blocks.reduce(_on_block, function, args, combine=combine)
        (later, its_args, its_combine), self._foreseen = self._foreseen, None
        calls = (function, args), (later, its_args)
        result, its_result = self.reduce(_each, calls, combine=partial(_merge_each, (combine, its_combine)))
        self._answers[later] = its_args, its_result
        return result


def _each(block: Block, calls: Sequence[tuple[Callable, tuple]]) -> list:
    return [function(block, *args) for function, args in calls]


def _merge_each(combines: Sequence[Combine], a: list, b: list) -> list:
    return [merge_present(*each) for each in zip(combines, a, b, strict=True)]


def _on_block(block: Block | None, function: Callable, args: tuple) -> Any:
    return None if block is None else function(block, *args)


def _without_matrix(block: Block | None, data: Any) -> Block | None:
    # An array that came over the network may lie at an odd address, and would be copied in every pass.
    is_copy = isinstance(data, np.ndarray) and not data.flags.aligned
    return block if block is None or is_copy else block.select([])


def _with_matrix(data: Any, kept: Block | None) -> Block | None:
    return kept if kept is None or kept.n_columns else kept.with_matrix(as_matrix(data))
