"""A fitted model as SQL, as a Python module or as ONNX. `scoring` builds one expression, and each target prints it."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from logreg.errors import missing_extra
from logreg.inference.fit import Equation

# The function that prints each target, the library that it needs, and the options that only it has.
_TARGETS = {
    "sql": ("query", "sqlglot", ("dialect", "table", "keep")),
    "python": ("module", None, ()),
    "onnx": ("model", "onnx", ()),
}


def export(equation: Equation, to: str, *, unseen: str = "missing", offset: str | None = None, **options: Any) -> Any:
    """Text for "sql" and "python", and bytes for "onnx"."""
    from logreg.model.export.scoring import scoring_of

    if not isinstance(to, str) or to not in _TARGETS:
        raise ValueError(f"There is no target {to!r}. Choose {' or '.join(map(repr, _TARGETS))}.")
    function, library, allowed = _TARGETS[to]
    if unknown := options.keys() - allowed:
        names = ", ".join(f"{name}=" for name in (*allowed, "unseen", "offset"))
        raise ValueError(f"An export to {to} has no option {min(unknown)}=. It takes {names}.")
    if unseen not in ("missing", "average"):
        raise ValueError(f'unseen must be "missing" or "average" in an export, which never raises, not {unseen!r}.')
    if not isinstance(offset, str | None):
        raise ValueError("offset= must name the column that will hold the offset.")
    if library and find_spec(library) is None:
        raise missing_extra(f"An export to {to}", to, library)
    return getattr(import_module(f"{__name__}.{to}"), function)(scoring_of(equation, unseen, offset), **options)
