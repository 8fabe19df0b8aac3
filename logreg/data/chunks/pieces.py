"""What the way in needs of data that is cut into pieces, and the case of one piece: data in memory."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from logreg.rows.base import Rows

Combine = Callable[[Any, Any], Any]


class Piece(NamedTuple):
    first_row: int
    data: Any  # some rows of a table or an array
    vectors: dict[str, Any]  # their share of y, weights and the like


class Pieces(Protocol):
    """The functions run where a piece is, so they and their arguments must be picklable."""

    @property
    def whole(self) -> Any:
        """The only piece, if it is in this process's memory; otherwise None."""

    def map(self, function: Callable, *args: Any) -> "Pieces": ...

    def reduce(self, function: Callable, *args: Any, combine: Combine) -> Any: ...

    def as_rows(self, blocks: Any, n_rows: int, n_columns: int, views_data: bool) -> Rows:
        """Rows from these pieces, mapped to blocks. With `views_data`, a block's matrix is just its piece's data."""


class Whole:
    """Data in memory. Each step is done at once, and nothing is copied or stored."""

    def __init__(self, whole: Any) -> None:
        self.whole = whole

    def map(self, function: Callable, *args: Any) -> "Whole":
        return Whole(function(self.whole, *args))

    def reduce(self, function: Callable, *args: Any, combine: Combine) -> Any:
        return function(self.whole, *args)

    def as_rows(self, blocks: "Whole", n_rows: int, n_columns: int, views_data: bool) -> Rows:
        return blocks.whole


def identity(value: Any) -> Any:
    return value


def merge_present(combine: Combine, a: Any, b: Any) -> Any:
    """None stands for a piece with nothing to say."""
    return b if a is None else a if b is None else combine(a, b)
