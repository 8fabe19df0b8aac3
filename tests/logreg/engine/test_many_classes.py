"""Fits with many classes, which multiply in float32 until they are nearly done."""

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

import logreg
from logreg.rows.block import Block

N, P, K = 9000, 600, 20


def embeddings(decay, seed=0):
    """Rows of unit length around a centre for each class. The variance of direction j falls as j to this power."""
    rng = np.random.default_rng(seed)
    y, turn = rng.integers(K, size=N), np.linalg.qr(rng.normal(size=(P, P)))[0]
    X = (0.15 * rng.normal(size=(K, P))[y] + rng.normal(size=(N, P)) + 0.5) * np.arange(1, P + 1) ** (-decay / 2) @ turn
    return (X / np.linalg.norm(X, axis=1, keepdims=True)).astype(np.float32), y


def gap(model, X, y, weight):
    """A bound on how far the objective is above its minimum, relative to it: the ridge's duality gap."""
    X, alpha = X.astype(float), 1 / model.C
    z = X @ model.coef_.T + model.intercept_
    residuals = weight[:, None] * (softmax(z, axis=1) - np.eye(K)[y])
    value = weight @ (logsumexp(z, axis=1) - z[np.arange(N), y]) + alpha * np.square(model.coef_).sum() / 2
    assert np.square(residuals.sum(axis=0)).sum() < 1e-8 * value * weight.sum()
    return np.square(residuals.T @ (X - X.mean(axis=0)) + alpha * model.coef_).sum() / (2 * alpha * value)


@pytest.fixture
def passes(monkeypatch):
    """The requests of the passes over all rows and classes."""
    seen, sums = [], Block.sums

    def watched(block, request):
        seen.extend([request] * (request.step == 1 and request.family.channels == K))
        return sums(block, request)

    monkeypatch.setattr(Block, "sums", watched)
    return seen


@pytest.mark.parametrize("decay", [0, 1, 2])
def test_correlated_columns_take_few_passes_and_the_last_is_in_float64(decay, passes):
    X, y = embeddings(decay)
    assert gap(logreg.LogisticRegression(C=10).fit(X, y), X, y, np.ones(N)) < 1e-8
    assert passes[0].single and not passes[-1].single
    assert len(passes) < 30


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_columns_or_weights_beyond_float32_fall_back_to_float64(scale, passes):
    X, y = embeddings(0)
    weight = np.random.default_rng(1).integers(3, size=N) * scale**-2
    model = logreg.LogisticRegression(C=10 * scale**2).fit(X, y, weight)
    assert gap(model, X, y, weight) < 1e-8
    X = X.astype(float) * scale
    assert gap(logreg.LogisticRegression(C=10 / scale**2).fit(X, y), X, y, np.ones(N)) < 1e-8
    assert sum(request.single for request in passes) == 2


def test_a_tight_tolerance_goes_past_what_float32_can_see():
    X, y = embeddings(1)
    assert gap(logreg.LogisticRegression(C=10, tol=1e-8).fit(X, y), X, y, np.ones(N)) < 1e-15


def test_a_value_that_is_not_finite_is_still_located():
    X, y = embeddings(0)
    X[4321, 7] = np.nan
    with pytest.raises(ValueError, match="NaN in row 4321, column 7"):
        logreg.LogisticRegression().fit(X, y)
