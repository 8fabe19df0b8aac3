"""Paths on wide, dense data, judged by the optimality conditions in plain NumPy."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import logreg
from logreg.engine import wide_path
from logreg.engine.solve import Task


@pytest.fixture
def solves(monkeypatch):
    """The penalties that the general solver was given."""
    seen, solve = [], Task.solve

    def watched(task, penalty, *args):
        seen.extend([penalty.alpha] * bool(penalty.alpha))
        return solve(task, penalty, *args)

    monkeypatch.setattr(Task, "solve", watched)
    return seen


def draw(rng, n, p):
    X = rng.normal(size=(n, p)) + rng.choice([0, 3]) * rng.normal(size=(n, 1))
    y = (X[:, :5] @ rng.normal(size=5) + rng.logistic(size=n) > 0).astype(float)
    y[:2] = 0, 1
    return X * 10 ** rng.uniform(-0.5, 0.5, p), y


def violation(path, X, y, weights=1.0, offset=0.0, penalty_factor=1.0, bounds=(-np.inf, np.inf), link="logit", **_):
    """The worst breach of the optimality conditions, relative to the L1 penalty."""
    z, sign, coefs = path.coefs @ X.T + path.intercepts[:, None] + offset, 2 * y - 1, path.coefs
    slopes = expit(z) - y if link == "logit" else -sign * np.exp(stats.norm.logpdf(z) - stats.norm.logcdf(sign * z))
    l1 = path.l1_ratio * path.alphas[:, None]
    gradient = (slopes * weights) @ X + (path.alphas[:, None] - l1) * penalty_factor * coefs
    up = np.where(coefs < bounds[1], -gradient - l1 * penalty_factor * np.where(coefs >= 0, 1, -1), 0)
    down = np.where(coefs > bounds[0], gradient + l1 * penalty_factor * np.where(coefs > 0, 1, -1), 0)
    return (np.maximum(up, down) / l1).max()


@pytest.mark.parametrize("seed", range(24))
def test_each_fit_is_optimal_and_few_need_the_general_solver(seed, solves):
    rng = np.random.default_rng(seed)
    n, p = [(37, 150), (90, 400), (250, 1100)][seed % 3]
    X, y = draw(rng, n, p)
    choices = {
        "weights": np.append([1, 1], rng.integers(3, size=n - 2)),
        "offset": rng.normal(size=n),
        "penalty_factor": np.append(0, rng.uniform(0.5, 2, p - 1)),
        "bounds": (-0.2, np.inf),
        "link": "probit",
        "l1_ratio": 0.4,
        "intercept": False,
    }
    options = {name: value for name, value in choices.items() if rng.random() < 0.35}
    path = logreg.path(pd.DataFrame(X) if seed % 2 else X, y, alphas=40, min_ratio=0.01, **options)
    assert violation(path, X, y, **options) < (1.5e-3 if p > 1000 else 1e-4)
    assert len(solves) <= 3


def test_columns_that_the_forecast_misses_are_found_by_the_check(monkeypatch, solves):
    monkeypatch.setattr(wide_path, "_LIKELY", 1.0)
    X, y = draw(np.random.default_rng(1), 300, 1200)
    assert violation(logreg.path(X, y, alphas=12), X, y) < 1.5e-3
    assert len(solves) == 1


@pytest.mark.parametrize("scale", [1.0, 1e-60, 1e60])
def test_rounding_the_columns_in_hand_keeps_the_losses(scale, monkeypatch):
    monkeypatch.setattr(wide_path, "_CACHED", 0)
    X, y = draw(np.random.default_rng(2), 300, 1200)
    X = (X + 1000) * scale
    path = logreg.path(X, y, alphas=20)
    z = path.coefs @ X.T + path.intercepts[:, None]
    np.testing.assert_allclose(path.losses, (np.logaddexp(0, z) - y * z).sum(axis=1), rtol=1e-7)
    path.intercepts[:] += path.coefs @ X.mean(axis=0)
    assert violation(path, X - X.mean(axis=0), y) < 1.5e-3
