"""Folds as weights on the one X, and their scores from the linear predictors, so that no row is copied."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.metrics import get_scorer
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv
from sklearn.utils import _safe_indexing

from logreg.rows.block import Block

from .classifier import LogisticRegression
from .training import Training

Score = Callable[[np.ndarray, np.ndarray], float]  # of an intercept and coefficients; higher is better

# A scorer made by `make_scorer` only ever passes X on to the estimator.
_MadeScorer = type(get_scorer("accuracy"))


class Fold(NamedTuple):
    number: int
    train: np.ndarray
    test: np.ndarray

    def rows(self, training: Training) -> Block:
        """All the rows, each weighted by how often the fold trains on it."""
        whole = training.rows
        counts = np.bincount(self.train, minlength=whole.n_rows)
        return Block(whole.matrix, whole.y, counts if whole.weight is None else counts * whole.weight)

    def absent(self, training: Training, part: np.ndarray) -> list:
        """The classes that have no weight in a part of the rows."""
        whole, classes = training
        weight = None if whole.weight is None else whole.weight[part]
        return classes[np.bincount(whole.y[part].astype(np.intp), weight, len(classes)) == 0].tolist()


def split(cv: Any, X: Any, training: Training, groups: Any) -> list[Fold]:
    codes = training.rows.y.astype(np.intp)
    if cv is None or isinstance(cv, int | np.integer):
        cv = (StratifiedKFold if groups is None else StratifiedGroupKFold)(5 if cv is None else cv)
    elif groups is not None and not hasattr(cv, "split"):
        raise ValueError("groups= has no effect when cv lists the folds itself. Leave out one of them.")
    # A splitter would convert a sparse X, and only to count its rows.
    shown = np.empty((len(codes), 0)) if sparse.issparse(X) else X
    parts = check_cv(cv).split(shown, codes, groups)
    everyone = np.arange(len(codes))
    folds = [Fold(i, everyone[train], everyone[test]) for i, (train, test) in enumerate(parts)]
    if not folds:
        raise ValueError("cv gave no folds. A generator is used up by one fit, so pass a list or a splitter.")
    for fold in folds:
        _check(fold, training)
    return folds


def _check(fold: Fold, training: Training) -> None:
    if absent := fold.absent(training, fold.train):
        raise ValueError(
            f"The class {absent[0]!r} is too rare: fold {fold.number} has none of its rows to train on. "
            "Merge it with another class, drop it, or choose folds that spread it."
        )
    if len(fold.absent(training, fold.test)) == len(training.classes):
        raise ValueError(f"Fold {fold.number} holds out no row with a weight above zero. Choose other folds.")


def scorer_for(scoring: Any, X: Any, training: Training, fold: Fold) -> Score:
    rows = training.rows
    y, weight = rows.y[fold.test], None if rows.weight is None else rows.weight[fold.test]

    def held_out(intercept: np.ndarray, coef: np.ndarray) -> np.ndarray:
        return rows.matrix.scores(intercept, coef).take(fold.test, axis=1)

    if scoring is None or scoring == "neg_log_loss":
        return lambda *fit: -float(np.average(training.family.loss(held_out(*fit), y)[0], weights=weight))

    scorer, model = get_scorer(scoring), LogisticRegression()
    model.classes_ = np.arange(len(training.classes)) if _wants_numbers(scorer) else training.classes
    labels = model.classes_[y.astype(np.intp)]
    keywords = {} if weight is None else {"sample_weight": weight}
    if keywords and not _takes_weights(scorer):
        raise ValueError(
            "The rows have weights, but the scorer takes no sample_weight. Give it that argument."
        )

    def on_scores(intercept: np.ndarray, coef: np.ndarray) -> float:
        """A model with the identity as coefficients predicts from the scores what the fit does from X."""
        model.intercept_, model.coef_ = np.zeros(len(coef)), np.eye(len(coef))
        return scorer(model, held_out(intercept, coef).T, labels, **keywords)

    if isinstance(scorer, _MadeScorer):
        return _naming_the_rare_class(on_scores, training, fold)

    test_rows = _safe_indexing(X.tocsr() if sparse.issparse(X) else X, fold.test)

    def on_rows(intercept: np.ndarray, coef: np.ndarray) -> float:
        """Any other function may look at X itself, so it gets the held-out rows and the real fit."""
        model._keep(training, intercept, coef)
        return scorer(model, test_rows, labels, **keywords)

    return _naming_the_rare_class(on_rows, training, fold)


def _wants_numbers(scorer: Any) -> bool:
    """As in scikit-learn, "f1" and its kind see the classes as 0, 1, ... unless they were given labels."""
    return isinstance(scorer, _MadeScorer) and all(
        scorer._kwargs.get(k) is None for k in ("pos_label", "labels")
    )


def _takes_weights(scorer: Any) -> bool:
    parameters = inspect.signature(
        scorer._score_func if isinstance(scorer, _MadeScorer) else scorer
    ).parameters
    return any(each.name == "sample_weight" or each.kind is each.VAR_KEYWORD for each in parameters.values())


def _naming_the_rare_class(score: Score, training: Training, fold: Fold) -> Score:
    absent = fold.absent(training, fold.test)
    cause = absent and f": it holds out no row of the class {absent[0]!r}. Use fewer folds or another scorer"
    message = f"Fold {fold.number} has no score{cause or ', since the scorer gave NaN'}."

    def checked(intercept: np.ndarray, coef: np.ndarray) -> float:
        try:
            value = score(intercept, coef)
        except ValueError as error:
            if not absent:
                raise
            raise ValueError(message) from error
        if np.isnan(value):
            raise ValueError(message)
        return value

    return checked
