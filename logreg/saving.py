"""The public names of `logreg.model.saving`: models as JSON, in a file or as text."""

from logreg.model.saving import dumps, load, loads, save

__all__ = ["dumps", "load", "loads", "save"]
