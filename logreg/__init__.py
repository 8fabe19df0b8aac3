"""Logistic regression whose maths is derived, proved and compiled by machine."""

from importlib import import_module
from typing import Any

from logreg import forking  # noqa: F401  (it must be in place before any name loads)

# Names load on first use, so that importing is quick and works while generated/ is being rewritten.
_HOMES = {
    "ConvergenceError": "errors",
    "Design": "estimators.design",
    "LogisticRegression": "estimators.classifier",
    "LogisticRegressionCV": "estimators.cross_validated",
    "Model": "model.model",
    "NotEstimableWarning": "inference.estimability",
    "SeparationError": "errors",
    "evaluate": "model.evaluation",
    "fit": "model.fit",
    "load": "saving",
    "path": "estimators.path",
    "pool": "model.pooled",
    "table": "publication.table",
}
_PACKAGES = ("derive", "generated", "plots", "solvers")

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted([*_HOMES, *_PACKAGES])
