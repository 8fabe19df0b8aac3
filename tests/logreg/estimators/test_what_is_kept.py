import pickle

import numpy as np
import pandas as pd
import pytest

import logreg
from logreg import LogisticRegression, LogisticRegressionCV


@pytest.mark.parametrize(
    "fit",
    [LogisticRegression().fit, LogisticRegressionCV(alphas=2).fit, lambda X, y: logreg.path(X, y, alphas=2)],
)
def test_a_pickle_does_not_grow_with_the_rows(problem, fit):
    few, many = (pickle.dumps(fit(*problem(n, 3))) for n in (100, 2000))
    assert len(few) == len(many)


@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(alpha=0),
        LogisticRegression(penalty_factor=[0, 1, 0]),
        LogisticRegressionCV(alphas=2, penalty_factor=[0, 1, 0]),
        LogisticRegressionCV(alphas=2, penalty_factor=[0, 1, 0], refit=False),
    ],
)
def test_a_dropped_column_is_named_in_a_warning(problem, estimator):
    X, y = problem(200, 2)
    X = np.column_stack([X, 2 * X[:, 0]])
    with pytest.warns(UserWarning, match="set to 0: 'twice'"):
        estimator.fit(pd.DataFrame(X, columns=["a", "b", "twice"]), y)
    with pytest.warns(UserWarning, match=r"set to 0: 2\."):
        assert estimator.fit(X, y).coef_[0, 2] == 0


def test_a_path_warns_of_a_dropped_column(problem):
    X, y = problem(200, 2)
    with pytest.warns(UserWarning, match="set to 0: 'x3'"):
        logreg.path(np.column_stack([X, X[:, 0]]), y, alphas=[1, 0])
