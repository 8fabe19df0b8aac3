"""The errors that a fit can end in."""

from collections.abc import Sequence


class SeparationError(ValueError):
    """Some columns predict the outcome perfectly, so the likelihood has no finite maximum."""

    def __init__(self, message: str, columns: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.columns = list(columns)


class ConvergenceError(RuntimeError):
    """The solver stopped short of the optimum."""
