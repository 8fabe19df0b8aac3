"""The errors that a fit can end in, and the checks and wording that several packages share."""

import inspect
import math
import warnings
from collections.abc import Callable, Sequence
from numbers import Integral
from operator import index
from typing import Any, SupportsIndex

_OUR_FRAMES = ("logreg.", "functools", "numpy.")  # the last two wrap functions of ours, as decorators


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


def warn_caller(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the line of the user's program that asked for the result."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith(_OUR_FRAMES):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def is_whole(value: object, least: int = 0, most: float = math.inf) -> bool:
    """Whether an argument is a whole number in this range. True and False are not."""
    return isinstance(value, Integral) and not isinstance(value, bool) and least <= int(value) <= most


def first_few(items: Sequence[Any], limit: int = 10, spell: Callable[[Any], str] = str) -> str:
    """As in "a, b and 7 more"."""
    return ", ".join(map(spell, items[:limit])) + (f" and {len(items) - limit:,} more" if len(items) > limit else "")


def missing_extra(purpose: str, extra: str, packages: str) -> ImportError:
    return ImportError(f"{purpose} needs the extra {extra!r}: install logreg with it, or pip install {packages}")


def no_such_column(name: str, names: Sequence[str], title: str = "The data") -> str:
    """The message for a column that is not there, with the nearest name."""
    from difflib import get_close_matches

    folded = {other[:200].casefold(): other for other in names[:10_000]}  # comparing is slow
    close = get_close_matches(name[:200].casefold(), folded, n=1)
    guess = f" Did you mean {folded[close[0]]!r}?" if close else ""
    listed = ", ".join(repr(other[:200]) for other in names[:20]) + (", ..." if names[20:] else ".")
    return f"{title} has no column {name!r}.{guess} Its columns are {listed}"
