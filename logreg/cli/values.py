"""From the text of an option to its value."""

import argparse
import csv
import re
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, TypeVar

T = TypeVar("T")


def as_missing(text: str) -> tuple[str | None, str]:
    column, equals, code = text.partition("=")
    return (column.strip() or None, code) if equals else (None, text)


def as_delimiter(text: str) -> str:
    return {"tab": "\t", r"\t": "\t", "space": " "}.get(text, text)


def as_label(text: str) -> Any:
    """A label with the type that it would have in a file."""
    text = text.strip()
    if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)", text):
        return float(text) if "." in text else int(text)
    return {"true": True, "false": False}.get(text.lower(), text)


def as_labels(text: str) -> list[Any]:
    written = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True))
    labels = [as_label(label) for label in written]
    return [label.strip() for label in written] if str in map(type, labels) else labels


def as_named(convert: Callable[[str], T]) -> Callable[[str], tuple[str, T]]:
    def pair(text: str) -> tuple[str, T]:
        # A level may hold "=" (as ">=65" does), and so may a term (as "poly(x, degree=2)" does).
        name, equals, value = text.rpartition("=") if convert is float else _after_name(text)
        if not (name and equals):
            raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE")
        return name.strip(), convert(value)

    return pair


def _after_name(text: str) -> tuple[str, str, str]:
    """Split at the first "=" outside brackets, or else at the first."""
    depths = accumulate((letter in "([") - (letter in ")]") for letter in text)
    at = next((at for at, depth in enumerate(depths) if text[at] == "=" and depth <= 0), None)
    return text.partition("=") if at is None else (text[:at], "=", text[at + 1 :])


def as_bounds(text: str) -> tuple[str, tuple[float, float]]:
    name, _, limits = text.rpartition("=")
    try:
        low, high = limits.split(",")
        return name.strip(), (float(low or "-inf"), float(high or "inf"))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form LOW,HIGH or NAME=LOW,HIGH") from None


def as_variable(text: str) -> tuple[str, list[Any] | None]:
    """NAME, or NAME=A,B,... to choose its values."""
    return as_named(as_labels)(text) if "=" in text else (text.strip(), None)


def as_alpha(text: str) -> float | str:
    try:
        return text if text == "cv" else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is neither a number nor cv") from None


def as_alphas(text: str) -> int | list[float]:
    try:
        return int(text) if text.isdecimal() else [float(part) for part in text.removesuffix(",").split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is neither a count nor a list such as 10,1,0.1") from None


def given(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    """The options that were given, so that the library's own defaults hold for the others."""
    return {name: value for name in names if (value := getattr(arguments, name, None)) is not None}


def by_name(pairs: Sequence[tuple[str, T]], option: str) -> dict[str, T]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError(f"{option} is given twice for the same name. Give it once.")
    return dict(pairs)
