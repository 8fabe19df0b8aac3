"""Folds as weights on the one X, so that no row is copied."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv

from logreg.data.training import Training
from logreg.errors import warn_caller
from logreg.estimators.training import classes_of
from logreg.rows.block import Block


class Fold(NamedTuple):
    number: int
    train: np.ndarray
    test: np.ndarray

    def rows(self, training: Training) -> Block:
        """All the rows, each weighted by how often the fold trains on it."""
        whole = training.whole()
        counts = np.bincount(self.train, minlength=whole.n_rows)
        return Block(whole.matrix, whole.y, counts if whole.weight is None else counts * whole.weight)

    def absent(self, training: Training, part: np.ndarray) -> list:
        """The classes that have no weight in a part of the rows."""
        whole, classes = training.whole(), classes_of(training)
        weight = None if whole.weight is None else whole.weight[part]
        return classes[np.bincount(whole.y[part].astype(np.intp), weight, len(classes)) == 0].tolist()


def split(cv: Any, X: Any, training: Training, groups: Any) -> list[Fold]:
    codes = training.whole().y.astype(np.intp)
    labels = classes_of(training)[codes]
    if is_count := cv is None or isinstance(cv, int | np.integer):
        cv, labels = (StratifiedKFold if groups is None else StratifiedGroupKFold)(5 if cv is None else cv), codes
    elif groups is not None and not hasattr(cv, "split"):
        raise ValueError("groups= has no effect when cv lists the folds itself. Leave out one of them.")
    # A splitter would convert a sparse X, and only to count its rows.
    shown = np.empty((len(codes), 0)) if sparse.issparse(X) else X
    parts = check_cv(cv).split(shown, labels, groups)
    everyone = np.arange(len(codes))
    folds = [Fold(i, everyone[train], everyone[test]) for i, (train, test) in enumerate(parts)]
    if not folds:
        raise ValueError("cv gave no folds. A generator is used up by one fit, so pass a list or a splitter.")
    if is_count:  # folds that the user chose may keep rows apart for a reason, such as their order in time
        folds = _keeping_rare_classes(folds, training, codes)
    for fold in folds:
        _check(fold, training)
    return folds


def _keeping_rare_classes(folds: list[Fold], training: Training, codes: np.ndarray) -> list[Fold]:
    """As in `logreg.fit`, a class that one fold holds whole is never held out, if two others are left to score."""
    rare = [label for fold in folds for label in fold.absent(training, fold.train)]
    if not rare or len(training.classes) - len(rare) < 2:
        return folds
    warn_caller(
        f"One fold would hold all the rows of the class {rare[0]!r}, so those of such a class are never held out.",
        UserWarning,
    )
    kept = np.isin(classes_of(training), rare)[codes]
    return [Fold(number, np.union1d(train, np.flatnonzero(kept)), test[~kept[test]]) for number, train, test in folds]


def _check(fold: Fold, training: Training) -> None:
    if absent := fold.absent(training, fold.train):
        raise ValueError(
            f"The class {absent[0]!r} is too rare: fold {fold.number} has none of its rows to train on. "
            "Merge it with another class, drop it, or choose folds that spread it."
        )
    if len(fold.absent(training, fold.test)) == len(training.classes):
        raise ValueError(f"Fold {fold.number} holds out no row with a weight above zero. Choose other folds.")
