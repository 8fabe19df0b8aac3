"""A likelihood of two classes as a scikit-learn classifier."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

import logreg
from logreg import LogisticRegression, LogisticRegressionCV
from logreg.model.fitted import Fitted
from logreg.saving import dumps, loads


@pytest.fixture
def rows(cases):
    table = cases["mislabelled"].data(0, 1500)
    return table[["x", "d", "z"]], np.where(table.y, "spam", "ham")


def test_a_focal_loss_is_a_classifier(focal, rows):
    X, y = rows

    def objective(theta):
        right = expit((theta[0] + X @ theta[1:]) * np.where(y == "spam", 1, -1))
        return theta[1:] @ theta[1:] - ((1 - right) ** 2 * np.log(right)).sum()

    theta = minimize(objective, np.zeros(4), jac="3-point", tol=1e-8).x
    chance = expit(theta[0] + X @ theta[1:])
    for fitted in (LogisticRegression(family=focal, alpha=2).fit(X, y), logreg.fit(X, y, family=focal, alpha=2)):
        assert_allclose(fitted.predict_proba(X), np.c_[1 - chance, chance], atol=1e-6)
        assert (fitted.predict(X) == np.where(chance > 0.5, "spam", "ham")).all()
    estimate, lower, upper = logreg.fit(X, y, family=focal, robust=True).predict_interval(X)
    assert ((lower < estimate) & (estimate < upper)).all()


def test_a_further_parameter_survives_every_copy(cases, rows):
    (X, y), family = rows, cases["mislabelled"].family
    estimator, model = LogisticRegression(family=family).fit(X, y), logreg.fit(X, y, family=family, alpha=1)
    assert estimator.parameters_ == pytest.approx(model.parameters.estimate.to_dict())
    expected, loaded = model.predict_proba(X), loads(dumps(estimator))
    warm = pickle.loads(pickle.dumps(estimator)).set_params(warm_start=True).fit(X, y)
    assert warm.n_iter_ < estimator.n_iter_
    for same in (loaded, clone(loaded).fit(X, y), warm, Fitted(estimator), estimator.set_params(family=None)):
        assert_allclose(same.predict_proba(X), expected, rtol=1e-6)
    assert_allclose(np.exp(estimator.predict_log_proba(X)), expected, rtol=1e-6)
    assert_allclose(estimator.fit(X, y).predict_proba(X), LogisticRegression().fit(X, y).predict_proba(X))


def test_the_class_follows_the_probability_and_not_the_predictor(rows):
    X, y = rows
    estimator = LogisticRegression(family=logreg.derive.builtin("binomial", "cloglog"), alpha=0).fit(X, y)
    model = logreg.fit(X, y, link="cloglog")
    assert (loads(dumps(estimator)).predict(X) == model.predict(X)).all()


@pytest.mark.parametrize("scoring", ["neg_log_loss", "balanced_accuracy", lambda m, X, y: m.predict_proba(X)[0, 0]])
def test_cross_validation_scores_as_a_grid_search_does(cases, rows, scoring):
    family, alphas = cases["mislabelled"].family, [30.0, 1.0]
    search = GridSearchCV(LogisticRegression(family=family), {"alpha": alphas}, cv=3, scoring=scoring).fit(*rows)
    ours = LogisticRegressionCV(family=family, alphas=alphas, cv=3, scoring=scoring).fit(*rows)
    assert_allclose(ours.mean_scores_[0], search.cv_results_["mean_test_score"], rtol=1e-6)
    assert_allclose(ours.predict_proba(rows[0]), search.predict_proba(rows[0]), rtol=1e-6)


def test_a_grid_search_over_families(focal, rows):
    search = GridSearchCV(LogisticRegression(), {"family": [focal, None]}, cv=3, scoring="neg_log_loss").fit(*rows)
    assert search.best_params_ == {"family": None}
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks(focal):
    check_estimator(LogisticRegression(family=focal))


def test_refusals(cases, focal, rows):
    X, y = rows
    for family, message in (("fractional", "family must be None"), (cases["beta"].family, "for two classes")):
        with pytest.raises(ValueError, match=message):
            LogisticRegression(family=family).fit(X, y)
    with pytest.raises(ValueError, match="Only binary classification"):
        LogisticRegression(family=focal).fit(X, np.arange(len(y)) % 3)


def test_a_focal_loss_has_sandwich_errors_and_no_aic(focal, rows):
    model = logreg.fit(*rows, family=focal)
    assert_allclose(model.se, logreg.fit(*rows, family=focal, robust=True).se)
    assert np.isnan([model.aic, model.bic]).all()
    assert [label for label, _ in model.summary().quality] == ["Loss", "Test of all slopes"]
    with pytest.raises(ValueError, match="robust"):
        model.conf_int(method="profile")
