"""Codings that were saved in format 1."""

from typing import Any


def migrate_coding(state: Any) -> Any:
    return state
