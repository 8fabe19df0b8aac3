"""Identifiers for nodes. They are made of ASCII letters, digits and _, so nothing that a user wrote becomes code."""

import re
from collections import Counter
from collections.abc import Iterable

from logreg.model.export.graph import Node

_PATTERNS = {
    "missing": "{} is missing",
    "interval": "{} interval",
    "lookup": "by {}",
    "clip": "clipped {}",
    **dict.fromkeys(("less", "less_equal", "equal", "not", "and", "or"), "test"),
    **dict.fromkeys(("sum", "multiply", "divide", "where", "constant"), "value"),
}


def hint(each: Node, depth: int = 2) -> str:
    """Its own name, or else what it does to which value."""
    if each.name:
        return each.name
    pattern = _PATTERNS.get(each.op, f"{each.op} {{}}")
    return pattern.format(hint(each.args[0], depth - 1) if each.args and depth else "value")


class Names:
    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self.taken = set(reserved)
        self.counts: Counter[str] = Counter()

    def new(self, words: str, numbered: bool = False) -> str:
        stem = re.sub("[^a-z0-9]+", "_", words.lower())[:32].strip("_") or "value"
        stem = stem if stem[0].isalpha() else f"x_{stem}"
        while True:
            self.counts[stem] += 1
            name = f"{stem}_{self.counts[stem]}" if numbered or self.counts[stem] > 1 else stem
            if name not in self.taken:
                self.taken.add(name)
                return name
