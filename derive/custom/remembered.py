"""Results of the derivation, kept on the disk beside the compiled kernels."""

import hashlib
import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import logreg.compile
from logreg.compile.cache import keep, recall

_FOUND: dict[str, Any] = {}


@cache
def _version() -> str:
    """What was derived, or measured, by other code must be derived again."""
    ours = [*Path(__file__).parents[1].rglob("*.py"), *Path(logreg.compile.__file__).parent.glob("*.py")]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(ours))).hexdigest()


def remembered(question: list, answer: Callable[[], Any]) -> Any:
    """The question and the answer are both plain data."""
    name = "derivation-" + hashlib.sha256(json.dumps([_version(), question]).encode()).hexdigest()[:32]
    if name not in _FOUND:
        if (payload := recall(name)) is None:
            keep(name, payload := json.dumps(answer()).encode())
        _FOUND[name] = json.loads(payload)
    return _FOUND[name]
