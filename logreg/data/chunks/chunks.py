"""An ordered series of chunks, each given by a recipe that runs where the chunk's inputs are held."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, islice
from typing import Any, NamedTuple

from logreg.errors import RowError
from logreg.rows.threads import add

Combine = Callable[[Any, Any], Any]


class Recipe(NamedTuple):
    """A chunk is make(*values), where the values are those of the `held` futures on a cluster."""

    make: Callable
    held: tuple = ()


def identity(value: Any) -> Any:
    return value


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


def _merge(combine: Combine, a: Any, b: Any) -> Any:
    """None stands for a chunk with nothing to say."""
    return b if a is None else a if b is None else combine(a, b)


class Site(ABC):
    """Where chunks are held and worked on."""

    @abstractmethod
    def fold(self, recipes: Sequence[Recipe], combine: Combine) -> Any:
        """Combine the chunks, in an order that depends on their number alone."""

    @abstractmethod
    def keep(self, recipes: Sequence[Recipe]) -> list[Recipe]:
        """Make the chunks once, and give recipes that only fetch them."""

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

    def keep(self) -> "Chunks":
        return replace(self, recipes=self.site.keep(self._placed()))

    def reduce(self, function: Callable, *args: Any, combine: Combine = add) -> Any:
        return self.site.fold(self.map(function, *args)._placed(), partial(_merge, combine))

    def _placed(self) -> list[Recipe]:
        """Recipes whose errors name a row by its place in the whole."""
        pairs = zip(self.starts, self.recipes, strict=True)
        return [Recipe(partial(_counting_from, start, make), held) for start, (make, held) in pairs]
