"""Paths on arrays large enough for the pool of columns and the float32 screen."""

import numpy as np
import pytest
from scipy.special import expit

import logreg


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("awkward", [False, True])
def test_every_column_meets_the_optimality_conditions(order, awkward):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(700, 3100))
    y = X[:, :20].sum(axis=1) + 2 * rng.logistic(size=700) > 0
    weight = rng.uniform(0, 3, 700) if awkward else np.ones(700)
    level = 1e8 * (np.arange(3100) % 2) * awkward  # float32 would keep nothing of these columns' variation
    path = logreg.path(np.asarray(X + level, order=order), y, alphas=25, min_ratio=0.05, sample_weight=weight)
    assert np.count_nonzero(path.coefs[-1]) > 150
    assert path.n_iter.max() < 50  # a warm start stays warm, however far the columns are from 0
    for alpha, intercept, coef in zip(path.alphas, path.intercepts, path.coefs, strict=True):
        pull = (weight * (y - expit(X @ coef + (intercept + level @ coef)))) @ X / alpha
        assert abs(pull[coef == 0]).max() < 1.002
        np.testing.assert_allclose(pull[coef != 0], np.sign(coef[coef != 0]), atol=2e-3)
