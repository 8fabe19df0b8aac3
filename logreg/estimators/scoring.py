"""A fit's score on a fold's held-out rows, from their linear predictors wherever the scorer allows."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import get_scorer
from sklearn.utils import _safe_indexing

from logreg.estimators.classifier import LogisticRegression
from logreg.estimators.folds import Fold
from logreg.estimators.training import Training

Score = Callable[[np.ndarray, np.ndarray], float]  # of an intercept and coefficients; higher is better

# A scorer made by `make_scorer` only ever passes X on to the estimator.
_MadeScorer = type(get_scorer("accuracy"))


class HeldOut:
    """The usual scores are computed here, since scikit-learn's checks of each call outlast a small fit."""

    def __init__(self, training: Training, fold: Fold) -> None:
        self.training, self.rows = training, fold.test
        whole = training.rows
        # A range of dense rows is a view, and unshuffled folds hold out little more than one range.
        first, self.matrix = 0, whole.matrix
        if whole.matrix.sparse is None:
            first = fold.test.min()
            self.matrix = whole.matrix.take(slice(first, fold.test.max() + 1))
        self.places = fold.test - first
        self.y, self.weight = whole.y[fold.test], None if whole.weight is None else whole.weight[fold.test]

    def predictors(self, intercept: np.ndarray, coef: np.ndarray) -> np.ndarray:
        return self.matrix.scores(intercept, coef).take(self.places, axis=1)

    def neg_log_loss(self, intercept: np.ndarray, coef: np.ndarray) -> float:
        losses = self.training.family.loss(self.predictors(intercept, coef), self.y)[0]
        return -np.average(losses, weights=self.weight)

    def accuracy(self, intercept: np.ndarray, coef: np.ndarray) -> float:
        z = self.predictors(intercept, coef)
        return np.average((z[0] > 0 if len(z) == 1 else z.argmax(axis=0)) == self.y, weights=self.weight)

    def roc_auc(self, intercept: np.ndarray, coef: np.ndarray) -> float:
        """The weighted share of pairs in which the positive row scores higher. A tie counts as half."""
        rank = np.unique(self.predictors(intercept, coef)[0], return_inverse=True)[1]
        weight = 1.0 if self.weight is None else self.weight
        positive, negative = np.bincount(rank, weight * self.y), np.bincount(rank, weight * (1 - self.y))
        pairs = positive.sum() * negative.sum()
        return (positive * (negative.cumsum() - negative / 2)).sum() / pairs if pairs else np.nan

    def by_scorer(self, scorer: Callable, X: Any) -> Score:
        model, classes = LogisticRegression(), self.training.classes
        model.classes_ = np.arange(len(classes)) if _wants_numbers(scorer) else classes
        labels = model.classes_[self.y.astype(np.intp)]
        keywords = {} if self.weight is None else {"sample_weight": self.weight}
        if keywords and not _takes_weights(scorer):
            raise ValueError("The rows have weights, but the scorer takes no sample_weight. Add that argument.")

        def on_predictors(intercept: np.ndarray, coef: np.ndarray) -> float:
            """With the identity as coefficients, a model predicts from these what the fit does from X."""
            model.intercept_, model.coef_ = np.zeros(len(coef)), np.eye(len(coef))
            return scorer(model, self.predictors(intercept, coef).T, labels, **keywords)

        if isinstance(scorer, _MadeScorer):
            return on_predictors
        rows = _safe_indexing(X.tocsr() if sparse.issparse(X) else X, self.rows)

        def on_rows(intercept: np.ndarray, coef: np.ndarray) -> float:
            """Any other function may look at X itself, so it gets the held-out rows and the real fit."""
            model._keep(self.training, intercept, coef)
            return scorer(model, rows, labels, **keywords)

        return on_rows


def scorer_for(scoring: Any, X: Any, training: Training, fold: Fold) -> Score:
    held_out = HeldOut(training, fold)
    if scoring is None or scoring == "neg_log_loss":
        return held_out.neg_log_loss
    if scoring == "accuracy":
        return held_out.accuracy
    is_auc = scoring == "roc_auc" and len(training.classes) == 2
    score = held_out.roc_auc if is_auc else held_out.by_scorer(get_scorer(scoring), X)
    return _naming_the_rare_class(score, training, fold)


def _wants_numbers(scorer: Any) -> bool:
    """As in scikit-learn, "f1" and its kind see the classes as 0, 1, ... unless they were given labels."""
    return isinstance(scorer, _MadeScorer) and all(scorer._kwargs.get(k) is None for k in ("pos_label", "labels"))


def _takes_weights(scorer: Any) -> bool:
    parameters = inspect.signature(scorer._score_func if isinstance(scorer, _MadeScorer) else scorer).parameters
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
