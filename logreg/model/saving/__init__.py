"""Models as versioned JSON. docs/saved-models.md describes the format, and `logreg.saving` has the public names."""

from typing import Any

from logreg.model.saving.document import write


def save(estimator: Any, path: Any) -> None:  # until the estimators call `write`
    write(estimator, estimator.to_state(), path)
