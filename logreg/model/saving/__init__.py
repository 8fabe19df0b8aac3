"""Models as versioned JSON. docs/saved-models.md describes the format."""

from logreg.model.saving.document import dumps, load, loads, save

__all__ = ["dumps", "load", "loads", "save"]
