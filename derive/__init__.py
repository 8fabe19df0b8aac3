"""The derivation: state a likelihood, stabilise, differentiate, prove, emit and measure.

`python -m logreg.derive` runs it for the built-in models, and `likelihood` for a model of one's own.
"""

from importlib import import_module
from typing import Any

# These need generated/, which the rest of this package must do without.
_HOMES = {"builtin": "custom.builtin", "from_plain": "custom.likelihood", "likelihood": "custom.likelihood"}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
