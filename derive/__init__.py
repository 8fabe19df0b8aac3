"""The derivation: state a likelihood, differentiate, prove, choose stable forms, prove again, emit.

`python -m logreg.derive` runs it for the built-in models, and `likelihood` for a model of one's own.
"""

from typing import Any

__all__ = ["likelihood"]


def __getattr__(name: str) -> Any:
    # A user's likelihood is compiled with generated/, which the rest of this package must do without.
    if name == "likelihood":
        from .custom.pipeline import likelihood

        return likelihood
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
