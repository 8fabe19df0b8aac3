"""The errors that a fit can end in."""

from collections.abc import Sequence
from operator import index
from typing import SupportsIndex


class RowError(ValueError):
    """A bad value in one row. The message is `before`, the row's number, then `after`."""

    def __init__(self, before: str, row: SupportsIndex, after: str) -> None:
        super().__init__(before, index(row), after)

    def __str__(self) -> str:
        return "".join(map(str, self.args))

    def moved(self, first_row: int) -> "RowError":
        """The same error, for rows that were a chunk of the data starting at `first_row`."""
        before, row, after = self.args
        return RowError(before, first_row + row, after)


class SeparationError(ValueError):
    """Some columns predict the outcome perfectly, so the likelihood has no finite maximum."""

    def __init__(self, message: str, columns: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.columns = list(columns)


class ConvergenceError(RuntimeError):
    """The solver stopped short of the optimum."""
