"""Fits on which the predicted decrease is tiny long before the answer is right."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit

import logreg
from logreg.engine.newton import compiled_loop
from logreg.engine.penalties import coordinate
from logreg.rows.block import Block


def draw(n, p, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return rng, X, (X[:, :2].sum(axis=1) + rng.logistic(size=n) > 0).astype(int)


def ridge_by_newton(X, y, alpha):
    A, ridge = np.column_stack([np.ones(len(y)), X]), np.append(0, np.full(X.shape[1], alpha))
    theta = np.zeros(A.shape[1])
    for _ in range(45):
        q = expit(A @ theta)
        theta -= np.linalg.solve((A.T * (q * (1 - q))) @ A + np.diag(ridge), A.T @ (q - y) + ridge * theta)
    return theta


@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, sparse.csr_array])
def test_rare_huge_columns_keep_their_saturated_coefficients(layout):
    rng, X, y = draw(60_000, 24)
    for j in range(2, 6):
        rows = rng.choice(len(y), 5, replace=False)
        X[:, j], y[rows] = 0, 1
        X[rows, j] = 1e4 * rng.uniform(0.5, 2, 5)
    expected, model = ridge_by_newton(X, y, 1.0), logreg.LogisticRegression().fit(layout(X), y)
    np.testing.assert_allclose(model.coef_[0, 2:6], expected[3:7], rtol=1e-3)
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], expit(X @ expected[1:] + expected[0]), atol=1e-3)


@pytest.mark.parametrize("value", [1e9, 1e14, 1e20, 9.96921e36])
@pytest.mark.parametrize(
    "options",
    [{}, {"link": "probit"}, {"link": "cloglog"}, {"alpha": 1}, {"alpha": 3, "l1_ratio": 1}, {"family": "ordinal"}],
    ids=str,
)
def test_a_fill_value_in_a_row_that_is_predicted_rightly_changes_nothing(value, options):
    _, X, y = draw(1000, 3)
    y += ("family" in options) * (X[:, 2] > 0)
    model = logreg.fit(np.vstack([[value, 0, 0], X]), np.append(y.max(), y), **options)
    np.testing.assert_allclose(model.coef, logreg.fit(X, y, **options).coef, rtol=1e-7, atol=1e-10)


@pytest.mark.parametrize("n", [500, 150_000])
def test_a_whole_row_of_fill_values_changes_nothing(n):
    _, X, y = draw(n, 4)
    model = logreg.LogisticRegression().fit(np.vstack([np.full(4, 1e20), X]), np.append(1, y))
    np.testing.assert_allclose(model.coef_[0], ridge_by_newton(X, y, 1.0)[1:], atol=1e-4)


@pytest.mark.parametrize("n", [500, 150_000])
def test_a_fill_value_in_a_row_that_would_be_predicted_wrongly_holds_its_slope_at_zero(n):
    _, X, y = draw(n, 4)
    with_fill = np.vstack([[1e20, 0, 0, 0], X])
    model = logreg.LogisticRegression().fit(with_fill, np.append(0, y))
    np.testing.assert_allclose(model.coef_[0], np.append(0, ridge_by_newton(X[:, 1:], y, 1.0)[1:]), atol=1e-4)
    assert model.predict_proba(with_fill[:1])[0, 0] > 1 - 1e-9


@pytest.mark.parametrize("options", [{}, {"alpha": 1}, {"alpha": 1, "l1_ratio": 1}, {"link": "probit"}], ids=str)
def test_fill_values_in_two_columns_are_harmless_in_events_and_refused_in_both_outcomes(options):
    _, X, y = draw(1000, 4)
    X[:8, :2], y[:8] = 1e20, 1
    np.testing.assert_allclose(logreg.fit(X, y, **options).coef, logreg.fit(X[8:], y[8:], **options).coef, rtol=1e-7)
    y[:3] = 0
    with pytest.raises(ValueError, match=r"1e\+20 in both column 'x1' and column 'x2'.*mark it as missing"):
        logreg.fit(X, y, **options)


def test_one_exception_among_many_filled_rows_is_fitted():
    _, X, y = draw(3000, 3)
    X[:400, 0], y[:400], y[0] = 1e20, 1, 0
    probability = logreg.fit(X, y).predict_proba(X[:400])[:, 1]
    assert probability.sum() == pytest.approx(399, abs=1e-6)


def test_a_level_of_two_rows_among_many_under_cloglog():
    """With a coefficient of their own, an event and a non-event at one x have probability one half."""
    rng, X, _ = draw(120_000, 21)
    y = (X[:, 0] + rng.logistic(size=len(X)) > 3).astype(int)
    for first in (104_090, 56_382, 7):
        rows, own = [first, first + 1000], X.copy()
        own[:, 20] = 0
        own[rows, 20], own[rows[1], :20], y[rows] = 1, own[first, :20], [0, 1]
        np.testing.assert_allclose(logreg.fit(own, y, link="cloglog").predict_proba(own[rows])[:, 1], 0.5, rtol=1e-7)


@pytest.mark.parametrize("penalty", [{"alpha": 0}, {"alpha": 0.1}, {"alpha": 2, "l1_ratio": 1}], ids=str)
def test_the_compiled_loop_and_the_general_one_stop_at_the_same_point(penalty, monkeypatch):
    problems = []
    for seed in range(30):
        rng, X, y = draw(200, 4, seed)
        X[:, 3] = [X[:, 3], np.exp(2 * X[:, 3]), X[:, 0] + 1e-3 * X[:, 3]][seed % 3]
        X[np.flatnonzero(y)[0], 0] = 10 ** rng.uniform(0, 12 * (seed % 2))
        problems.append((X, y))
    finished, run = [], compiled_loop.run
    monkeypatch.setattr(compiled_loop, "run", lambda *given: finished.append(run(*given)) or finished[-1])
    compiled = [logreg.LogisticRegression(**penalty).fit(X, y) for X, y in problems]
    assert 10 < sum(each.converged for each in finished) < len(finished)
    monkeypatch.setattr(compiled_loop, "suits", lambda problem: False)
    for (X, y), model in zip(problems, compiled, strict=True):
        general = logreg.LogisticRegression(**penalty).fit(X, y)
        np.testing.assert_allclose(model.predict_proba(X), general.predict_proba(X), atol=1e-8)
        np.testing.assert_allclose(model.coef_, general.coef_, rtol=1e-5, atol=1e-8)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_weak_lasso_on_counts_is_optimal_without_a_hessian(classes, monkeypatch):
    rng, n, p, alpha = np.random.default_rng(0), 900, 4000, 0.01
    shares = 1 / np.arange(1, p + 1)
    cells = np.arange(n).repeat(40), rng.choice(p, 40 * n, p=shares / shares.sum())
    X = sparse.csr_array((np.ones(40 * n), cells), shape=(n, p))
    y = np.argmax(X @ rng.normal(size=(p, classes)) * 0.2 + rng.gumbel(size=(n, classes)), axis=1)
    rates, sweeps, sums, sweep = [], [], Block.sums, coordinate._sweep
    monkeypatch.setattr(Block, "sums", lambda block, request: rates.append(request.rate) or sums(block, request))
    monkeypatch.setattr(coordinate, "_sweep", lambda *given: sweeps.append(1) or sweep(*given))
    model = logreg.LogisticRegression(alpha=alpha, l1_ratio=1).fit(X, y)
    assert not any(rates)
    assert 0 < len(sweeps) < 5000
    pull = (X.T @ (np.eye(classes)[y] - model.predict_proba(X))).T[-len(model.coef_) :] / alpha
    assert abs(pull).max() < 1.002
    np.testing.assert_allclose(pull[model.coef_ != 0], np.sign(model.coef_[model.coef_ != 0]), atol=2e-3)
