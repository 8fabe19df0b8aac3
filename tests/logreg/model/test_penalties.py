import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

import logreg


@pytest.mark.parametrize("outcome", ["y", "kind"])
def test_ridge_is_scikit_learns(survey, outcome):
    X = survey[["x", "u"]]
    model = logreg.fit(X, survey[outcome], alpha=20.0, weights=survey.w)
    peer = LogisticRegression(C=1 / 20, solver="newton-cholesky", tol=1e-12).fit(X, survey[outcome], survey.w)
    assert_allclose(model.predict_proba(X), peer.predict_proba(X), rtol=1e-5)


def test_lasso_with_an_exempt_term_is_optimal(survey):
    model = logreg.fit("y ~ x + u + o + g", survey, alpha=15.0, l1_ratio=1.0, penalty_factor={"g": 0, "u": 2})
    X = np.column_stack([survey.x, survey.u, survey.o, survey.g == "b", survey.g == "c"])
    score = X.T @ model.residuals("response")
    assert model.coef[3] == 0 and abs(score[2]) < 15
    assert_allclose(score[[0, 1, 3, 4]], [15, -30, 0, 0], atol=1e-3)


def test_a_huge_penalty_leaves_the_base_rate(survey):
    rare = np.arange(400) < 3
    assert_allclose(logreg.fit(survey[["x"]], rare, alpha=1e12).predict_proba(survey)[:, 1], 3 / 400, rtol=1e-6)


def test_a_bound_that_binds_fixes_the_coefficient(survey):
    model = logreg.fit("y ~ x + u", survey, bounds={"x": (None, 0.25)})
    assert model.coef[1] == 0.25
    assert_allclose(model.coef[[0, 2]], logreg.fit("y ~ u", survey, offset=0.25 * survey.x).coef, rtol=1e-5)
    with pytest.raises(ValueError, match="rests on a bound"):
        model.conf_int()


def test_bounds_that_do_not_bind_leave_the_inference(survey, case):
    outcome, options = case
    bounded = logreg.fit(f"{outcome} ~ x + u", survey, bounds=(-5, 5), **options)
    assert_allclose(bounded.se, logreg.fit(f"{outcome} ~ x + u", survey, **options).se)


@pytest.mark.parametrize("lower", [0, 0.1])
def test_multinomial_bounds_hold_for_the_coefficients_shown(survey, lower):
    model = logreg.fit("kind ~ x + u", survey, bounds=(lower, None))
    assert model.coef[:, 1:].min() == lower < model.coef[:, 1:].max()


def test_a_penalised_fit_gives_no_p_values(survey, case):
    outcome, options = case
    model = logreg.fit(f"{outcome} ~ x + g", survey, alpha=1.0, **options)
    for ask in (lambda: model.se, lambda: model.cov, model.conf_int, model.drop1, model.predict_interval):
        with pytest.raises(ValueError, match="penalised"):
            ask()
    assert list(model.table()) == ["coef"]
    assert list(model.marginal_effects()) == ["effect"]
    assert "penalised" in model.summary()
    assert np.isnan(model.aic)


def test_a_million_sparse_columns():
    rng = np.random.default_rng(0)
    X = sp.csr_array((np.ones(5000), rng.integers(0, 1_000_000, 5000), np.arange(0, 5001, 10)), (500, 1_000_000))
    y = rng.random(500) < 0.5
    logreg.fit(X[:, :10], y, alpha=1.0)  # compile outside the measurement
    tracemalloc.start()
    model = logreg.fit(X, y, alpha=1.0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 600e6
    assert "of 1,000,001 coefficients are not zero" in model.summary()
    assert (model.predict(X) == y).mean() > 0.95


@pytest.mark.parametrize("options", [{}, {"robust": True}, {"firth": True}])
def test_standard_errors_are_refused_past_the_limit(survey, options):
    with pytest.raises(ValueError, match="8,192"):
        logreg.fit(sp.eye_array(400, 10_000), survey.y, **options)
