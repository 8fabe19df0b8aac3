"""The shortcuts at the start of a small fit save steps, and change no answer."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit, softmax

import logreg
from logreg.engine.newton import compiled_loop, row_space
from logreg.rows.block import Block


def draw(n, p, seed, shift=0.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return rng, X, (X[:, :3].sum(axis=1) + shift + rng.logistic(size=n) > 0).astype(int)


@pytest.mark.parametrize("shift", [0.0, -3.0, 3.0])
def test_the_discriminant_saves_steps_on_normal_columns(shift, monkeypatch):
    problems = [draw(2000, 10, seed, shift)[1:] for seed in range(5)]
    stretched, loop = [logreg.fit(X, y) for X, y in problems], compiled_loop._newton
    monkeypatch.setattr(compiled_loop, "_newton", lambda *given: loop(*given[:6], 0.0, *given[7:]))
    for (X, y), model in zip(problems, stretched, strict=True):
        plain = logreg.fit(X, y)
        assert len(model.history) < len(plain.history)
        np.testing.assert_allclose(model.coef, plain.coef, rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("seed", range(8))
def test_a_ridge_with_far_more_columns_than_rows_has_no_gradient_left(layout, seed):
    rng, X, y = draw(40, 450, seed)
    if seed % 2:  # XXᵀ is then singular, and has lost the small columns
        X[1], X[2] = X[0], 0
        X *= 10.0 ** rng.integers(-3, 4, 450)
    alpha, factor, weight = 10.0 ** (seed // 2 - 2), rng.uniform(0.5, 2, 450), rng.integers(0, 3, 40)
    offset, intercept = rng.normal(size=40), seed % 3 > 0
    options = {"penalty_factor": factor, "weights": weight, "offset": offset, "intercept": intercept}
    theta = logreg.fit(layout(X), y, alpha=alpha, **options).coef
    A = np.column_stack([np.ones((40, int(intercept))), X])
    q, ridge = expit(A @ theta + offset), np.append(np.zeros(int(intercept)), alpha * factor)
    gradient = A.T @ (weight * (q - y)) + ridge * theta
    step = np.linalg.solve((A.T * (weight * q * (1 - q))) @ A + np.diag(ridge), gradient)
    assert np.abs(A @ step).max() < 1e-6


def test_such_a_ridge_takes_few_passes_over_its_columns(monkeypatch):
    _, X, y = draw(50, 500, 0)
    widths, sums = [], Block.sums
    monkeypatch.setattr(Block, "sums", lambda block, request: widths.append(block.n_columns) or sums(block, request))
    quick = logreg.LogisticRegression(alpha=0.01).fit(X, y)
    assert widths.count(500) <= 3
    monkeypatch.setattr(row_space, "suits", lambda problem: False)
    np.testing.assert_allclose(quick.coef_, logreg.LogisticRegression(alpha=0.01).fit(X, y).coef_, atol=1e-5)


@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, np.float32])
@pytest.mark.parametrize("intercept", [False, True])
def test_such_a_ridge_converges_on_many_uncentred_columns_with_a_row_in_both_classes(layout, intercept):
    rng, X, y = draw(80, 20_000, 0)
    X[1], y[1] = X[0], 1 - y[0]
    X, weight, factor = layout(X + 3), rng.lognormal(size=80), rng.uniform(0.5, 2, 20_000)
    model = logreg.LogisticRegression(alpha=1e-3, fit_intercept=intercept, penalty_factor=factor, max_iter=100)
    slopes = model.fit(X, y, sample_weight=weight).coef_[0]
    assert model.n_iter_[0] < 50
    # Newton's step from the answer, in an orthonormal basis of the rows.
    basis, triangle = np.linalg.qr((X / np.sqrt(factor)).T)
    scaled, q = slopes * np.sqrt(factor), expit(X @ slopes + model.intercept_)
    np.testing.assert_allclose(basis @ (basis.T @ scaled), scaled, atol=1e-9)
    A, lead = np.column_stack([np.ones((80, int(intercept))), triangle.T]), np.zeros(int(intercept))
    gradient = A.T @ (weight * (q - y)) + 1e-3 * np.append(lead, basis.T @ scaled)
    hessian = (A.T * (weight * q * (1 - q))) @ A + 1e-3 * np.diag(np.append(lead, np.ones(80)))
    assert np.abs(q * (1 - q) * (A @ np.linalg.solve(hessian, gradient))).max() < 1e-7


@pytest.mark.parametrize("intercept", [False, True])
def test_such_a_ridge_converges_with_several_classes(intercept, monkeypatch):
    rng, X, _ = draw(40, 14_000, 0)
    X[1], y, factor = X[0], np.arange(40) % 4, rng.uniform(0.5, 2, 14_000)
    X += 3
    model = logreg.LogisticRegression(alpha=0.01, fit_intercept=intercept, penalty_factor=factor, max_iter=100)
    errors = softmax(X @ model.fit(X, y).coef_.T + model.intercept_, axis=1) - np.eye(4)[y]
    pull = 0.01 * factor * model.coef_
    assert model.n_iter_[0] < 50
    assert np.linalg.norm(errors.T @ X + pull) < 1e-3 * np.linalg.norm(pull)
    options = {"family": "multinomial", "alpha": 10.0, "penalty_factor": factor, "intercept": intercept}
    quick = logreg.fit(X, y, **options).predict_proba(X)
    monkeypatch.setattr(row_space, "suits", lambda problem: False)
    np.testing.assert_allclose(quick, logreg.fit(X, y, **options).predict_proba(X), atol=1e-4)


def test_such_a_ridge_names_a_missing_value():
    _, X, y = draw(20, 450, 0)
    X[3, 7] = np.nan
    with pytest.raises(ValueError, match="NaN in row 3, column 7"):
        logreg.LogisticRegression().fit(X, y)


@pytest.mark.parametrize("value", [1e8, 1e14, 1e20, 1e100])
def test_such_a_ridge_is_the_same_beside_a_fill_value(value, monkeypatch):
    _, X, y = draw(20, 450, 0)
    X[3, 7] = value
    quick = logreg.LogisticRegression().fit(X, y).predict_proba(X)
    monkeypatch.setattr(row_space, "suits", lambda problem: False)
    np.testing.assert_allclose(quick, logreg.LogisticRegression().fit(X, y).predict_proba(X), atol=1e-5)
