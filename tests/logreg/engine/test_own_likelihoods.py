"""Likelihoods that are flat, or undefined, where the solver starts."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.optimize import minimize
from sympy import exp, log, symbols

import logreg
from logreg.derive import likelihood

eta, y = symbols("eta y", real=True)


def test_a_start_in_the_flat_tail_is_not_taken_for_separation():
    x, noise = np.random.default_rng(0).normal(size=(2, 200))
    outcome = 1e5 + 3e3 * x + noise
    model = logreg.fit(x[:, None], outcome, family=likelihood(-log(1 + (y - eta) ** 2), eta=eta, y=y))
    best = minimize(lambda b: np.log1p((noise - b[0] - b[1] * x) ** 2).sum(), [0, 0], tol=1e-10).x
    np.testing.assert_allclose(model.coef - [1e5, 3e3], best, atol=1e-6)


def test_without_an_intercept_the_start_is_still_within_the_domain():
    rng = np.random.default_rng(1)
    u = rng.uniform(1, 3, (300, 1))
    waits = rng.exponential(1 / (2 * u[:, 0]))
    model = logreg.fit(u, waits, family=likelihood(log(eta) - y * eta, eta=eta, y=y), intercept=False)
    assert model.coef[0] == pytest.approx(300 / (u[:, 0] @ waits), rel=1e-10)


def test_a_level_whose_counts_are_all_zero_separates():
    rng = np.random.default_rng(2)
    X = np.column_stack([rng.normal(size=100), np.arange(100) < 5])
    counts, poisson = rng.poisson(3, 100), likelihood(y * eta - exp(eta), eta=eta, y=y)
    expected = sm.Poisson(counts, sm.add_constant(X)).fit(disp=0, tol=1e-12).params
    np.testing.assert_allclose(logreg.fit(X, counts, family=poisson).coef, expected, rtol=1e-8)
    with pytest.raises(logreg.SeparationError, match="by x2:"):
        logreg.fit(X, counts * (1 - X[:, 1]), family=poisson)
