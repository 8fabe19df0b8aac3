"""A saved model or estimator, as the commands apply it."""

from logreg.cli.messages import tell
from logreg.model import scoring
from logreg.saving import load


class Scorer(scoring.Scorer):
    def __init__(self, path: str, threshold: float | None, unseen: str = "error") -> None:
        super().__init__(load(path), threshold, lambda note: tell(f"note: {note}"), unseen)
