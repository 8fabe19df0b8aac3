"""The document that holds a model: its header, its state and its checksum."""

import hashlib
import json
import os
from collections.abc import Callable
from typing import Any

from logreg.model.saving.atomic import replacing
from logreg.model.saving.values import decode, encode, plain

FORMAT = "logreg"
VERSION = 2

# The only classes that a file can name, by the package that defines them.
_KINDS = {
    "Model": "logreg.model.",
    "LogisticRegression": "logreg.estimators.",
    "LogisticRegressionCV": "logreg.estimators.",
}


def kind_of(model: Any) -> str:
    kind = type(model).__name__.removeprefix("Grouped").removeprefix("Pooled")  # its state says which it is
    if kind not in _KINDS or not type(model).__module__.startswith(_KINDS[kind]):
        raise ValueError(f"Only logreg's {', '.join(_KINDS)} can be saved, not a {kind}. Use pickle for it.")
    return kind


def write(model: Any, state: dict[str, Any], path: str | os.PathLike[str]) -> None:
    text = as_text(model, state)
    with replacing(path) as draft:
        draft.write_text(text, encoding="ascii")


def as_text(model: Any, state: dict[str, Any]) -> str:
    state = dict(state)
    document = {
        "format": FORMAT,
        "version": VERSION,
        "kind": kind_of(model),
        "names": list(map(str, state.pop("names"))),
        "coef": plain(state.pop("coef")),
        "se": plain(state.pop("se")),
        "state": encode(state),
    }
    return _lay_out(document | {"checksum": checksum(document)}, depth=0) + "\n"


def read(text: str | bytes, name: str, rebuild: Callable[[str, int, dict[str, Any]], Any]) -> Any:
    """`rebuild` takes the kind, the version and the state. Whatever it trips over is reported as damage."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{name} is damaged, or is not a saved model: it is not valid JSON ({error}).") from None
    _check_header(document, name)
    try:
        _check_content(document)
        return rebuild(document["kind"], document["version"], decode(document["state"]))
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ValueError(f"{name} is damaged: {fault}. Restore a copy, or fit and save the model again.") from error


def checksum(document: dict[str, Any]) -> str:
    """Finds accidents. Anyone can compute it, so the checks on the content do not rely on it."""
    content = {key: value for key, value in document.items() if key != "checksum"}
    content |= {key: plain(content[key]) for key in ("coef", "se")}  # a formatter may write 1e20 as an integer
    text = json.dumps(content, sort_keys=True, separators=(",", ":"), allow_nan=False)
    return hashlib.sha256(text.encode("ascii")).hexdigest()


def _check_header(document: Any, name: str) -> None:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f'{name} is not a saved logreg model: it lacks "format": "{FORMAT}".')
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise ValueError(f"{name} is damaged: its format version is {version!r}.")
    if version > VERSION:
        raise ValueError(
            f"{name} has format version {version}, which is newer than this logreg reads ({VERSION}). Upgrade logreg."
        )


def _check_content(document: dict[str, Any]) -> None:
    if document["checksum"] != checksum(document):
        raise ValueError("its content does not match its checksum, so it was changed after saving")
    if document["kind"] not in _KINDS:
        raise ValueError(f"{document['kind']!r} is not a kind of model")


def _lay_out(value: Any, depth: int) -> str:
    """A line for each entry of the document and of its state; json's own indent gives one to each number."""
    if not isinstance(value, dict) or depth == 2:
        return json.dumps(value, allow_nan=False)
    margin = "  " * depth
    lines = (f"{margin}  {json.dumps(key)}: {_lay_out(item, depth + 1)}" for key, item in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{margin}}}"
