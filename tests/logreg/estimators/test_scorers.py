import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import metrics
from sklearn.model_selection import StratifiedKFold

from logreg import LogisticRegression, LogisticRegressionCV


def fold_scores(X, y, weight, score):
    folds = StratifiedKFold(3).split(X, y)
    return [score(y[b], LogisticRegression().fit(X[a], y[a], weight[a]).predict(X[b]), weight[b]) for a, b in folds]


def searched(X, y, scoring, weight=None):
    return LogisticRegressionCV(alphas=[1], cv=3, scoring=scoring).fit(X, y, weight)


@pytest.mark.parametrize("labels", [["e", "p"], [1, 2], [-1, 1], ["e", "p", "q"]])
def test_a_scorer_sees_the_users_labels(problem, labels):
    X, codes = problem(classes=len(labels))
    y = np.array(labels)[codes]

    def found(truth, predicted, weight=None):
        return np.mean((truth == labels[1]) & (predicted == labels[1]))

    expected = fold_scores(X, y, np.ones(len(y)), found)
    assert min(expected) > 0
    assert_allclose(searched(X, y, metrics.make_scorer(found)).scores_.ravel(), expected)


def test_a_scorer_that_needs_a_positive_class_gets_the_second(problem):
    X, y = problem()
    for scorer in (metrics.make_scorer(metrics.f1_score), metrics.get_scorer("neg_brier_score")):
        assert_allclose(searched(X, np.array(["e", "p"])[y], scorer).scores_, searched(X, y, scorer).scores_)


@pytest.mark.parametrize("request_", [True, False, "other_weight"])
def test_a_scorers_request_for_weights_holds(problem, request_):
    X, y = problem()
    weight = 1 + 9 * (X[:, 0] > 0.5)

    def accuracy(truth, predicted, weight):
        return metrics.accuracy_score(truth, predicted, sample_weight=weight if request_ is True else None)

    with sklearn.config_context(enable_metadata_routing=True):
        scorer = metrics.make_scorer(metrics.accuracy_score).set_score_request(sample_weight=request_)
        model = searched(X, y, scorer, weight)
        assert model.score(X, y, weight) == accuracy(y, model.predict(X), weight)
    assert_allclose(model.scores_.ravel(), fold_scores(X, y, weight, accuracy))


def test_a_splitter_sees_the_users_labels(problem):
    class Recording(StratifiedKFold):
        def split(self, X, y, groups=None):
            seen.update(y)
            return super().split(X, y)

    (X, y), seen = problem(), set()
    LogisticRegressionCV(alphas=1, cv=Recording(2)).fit(X, np.array(["e", "p"])[y])
    assert seen == {"e", "p"}


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame, pa.table, sparse.coo_array, np.ndarray.tolist])
def test_a_function_gets_the_held_out_rows_in_the_form_of_x(problem, form):
    X, y = problem()
    given = form(dict(zip("abcde", X.T, strict=True)) if form in (pd.DataFrame, pl.DataFrame, pa.table) else X)
    found = searched(given, y, lambda model, X, y: model.score(X, y))
    assert_allclose(found.scores_, searched(X, y, "accuracy").scores_)


@pytest.mark.parametrize("scoring", [None, "roc_auc", "neg_log_loss"])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_shuffled_dask_frame_is_scored(survey, scoring, weighted):
    table = survey.assign(y=np.where(survey.y, "yes", "no"))
    model, lazy = searched(table[["x", "u"]], table.y, scoring), dd.from_pandas(table, npartitions=4).shuffle("w")
    found, expected = (model.score(d[["x", "u"]], d.y, d.s if weighted else None) for d in (lazy, table))
    assert found == pytest.approx(expected)
