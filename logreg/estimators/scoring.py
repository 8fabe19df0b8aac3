"""A fit's score on a fold's held-out rows, from their linear predictors wherever the scorer allows."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import get_scorer

from logreg.data.training import Training
from logreg.estimators import scorers
from logreg.estimators.classifier import LogisticRegression
from logreg.estimators.folds import Fold
from logreg.estimators.training import classes_of, family_for, log_odds

Score = Callable[[np.ndarray, np.ndarray], float]  # of an intercept and coefficients; higher is better
_WANTS_A_POSITIVE_CLASS = re.compile("pos_label=1 is not a valid label|pos_label is not specified")


class HeldOut:
    """The usual scores are computed here, since scikit-learn's checks of each call outlast a small fit."""

    def __init__(self, training: Training, fold: Fold) -> None:
        self.training, self.rows = training, fold.test
        whole, self.plain = training.whole(), family_for(len(training.classes))
        # A range of dense rows is a view, and unshuffled folds hold out little more than one range.
        first, self.matrix = 0, whole.matrix
        if not whole.matrix.is_sparse:
            first = fold.test.min()
            self.matrix = whole.matrix.take(slice(first, fold.test.max() + 1))
        self.places = fold.test - first
        self.y, self.weight = whole.y[fold.test], None if whole.weight is None else whole.weight[fold.test]

    def predictors(self, intercept: np.ndarray, coef: np.ndarray) -> np.ndarray:
        """For another family than the logit's or the softmax, the log odds that it gives."""
        if (family := self.training.family) is not self.plain:
            return log_odds(self.matrix.predict(family, intercept, coef)[self.places]).T
        return self.matrix.scores(intercept, coef).take(self.places, axis=1)

    def neg_log_loss(self, intercept: np.ndarray, coef: np.ndarray) -> float:
        losses = self.plain.loss(self.predictors(intercept, coef), self.y)[0]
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

    def by_scorer(self, scoring: Any, X: Any) -> Score:
        scorer, codes, classes = get_scorer(scoring), self.y.astype(np.intp), classes_of(self.training)
        if scorers.reads_x(scorer):
            family = None if self.training.family is self.plain else self.training.family
            model, rows = LogisticRegression(family=family), _take(X, self.rows)

            def on_rows(intercept: np.ndarray, coef: np.ndarray) -> float:
                model._keep(self.training, intercept, coef)
                return scorers.call(scorer, model, rows, classes[codes], self.weight)

            return on_rows

        def with_labels(labels: np.ndarray, z: np.ndarray) -> float:
            return scorers.call(scorer, scorers.on_predictors(labels), z, labels[codes], self.weight)

        def on_predictors(intercept: np.ndarray, coef: np.ndarray) -> float:
            """As in scikit-learn, "f1" and its kind take the second class as the positive one, unless told."""
            z, numbers = self.predictors(intercept, coef).T, np.arange(len(classes))
            try:
                return with_labels(numbers if isinstance(scoring, str) else classes, z)
            except ValueError as error:
                if not _WANTS_A_POSITIVE_CLASS.search(str(error)):
                    raise
                return with_labels(numbers, z)

        return on_predictors


def _take(X: Any, rows: np.ndarray) -> Any:
    """Some rows, as the kind of thing that X is."""
    if sparse.issparse(X):
        return X.tocsr()[rows]
    if isinstance(X, list | tuple):
        return [X[i] for i in rows]
    return X.take(rows) if hasattr(X, "take") and hasattr(X, "columns") else X[rows]


def scorer_for(scoring: Any, X: Any, training: Training, fold: Fold) -> Score:
    held_out = HeldOut(training, fold)
    if scoring is None or scoring == "neg_log_loss":
        return held_out.neg_log_loss
    if scoring == "accuracy":
        return held_out.accuracy
    is_auc = scoring == "roc_auc" and len(training.classes) == 2
    score = held_out.roc_auc if is_auc else held_out.by_scorer(scoring, X)
    return _naming_the_rare_class(score, training, fold)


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
