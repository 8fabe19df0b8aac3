"""Models and estimators as JSON, in a file or as text."""

import os
from pathlib import Path
from typing import Any

from logreg.model.model import Model, fit_of
from logreg.model.saving import document, format1
from logreg.model.saving.state import fit_from, state_of

__all__ = ["dumps", "load", "loads", "save"]


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted model or estimator as JSON. An existing file is replaced whole, or not at all."""
    document.write(model, _state(model), path)


def dumps(model: Any) -> str:
    return document.as_text(model, _state(model))


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model or estimator that `save` wrote. No code from the file runs, now or at prediction."""
    return loads(Path(path).expanduser().read_bytes(), name=os.fspath(path))


def loads(text: str | bytes, name: str = "The text") -> Any:
    return document.read(text, name, _rebuild)


def _state(model: Any) -> dict[str, Any]:
    return state_of(fit_of(model)) if document.kind_of(model) == "Model" else model.to_state()


def _rebuild(kind: str, version: int, state: dict[str, Any]) -> Any:
    if kind == "Model" and "pooled" in state:
        from logreg.model.pooled import pool

        return pool([_rebuild(kind, version, each) for each in state["pooled"]], state["df"])
    if kind == "Model" and "groups" in state:
        from logreg.model.groups.model import GroupedModel

        return GroupedModel._from_state(state)
    if kind == "Model":
        return Model(fit_from(format1.migrate(state) if version == 1 else state))
    from logreg.estimators.classifier import LogisticRegression
    from logreg.estimators.cross_validated import LogisticRegressionCV

    return (LogisticRegression if kind == "LogisticRegression" else LogisticRegressionCV).from_state(state)
