import numpy as np
import pytest
from scipy import special


@pytest.fixture(scope="session")
def problem():
    def make(n=300, p=5, classes=2, seed=0, density=1.0):
        random = np.random.default_rng(seed)
        X = random.normal(size=(n, p)) * (random.random((n, p)) < density)
        scores = X @ random.normal(size=(p, classes)) / np.sqrt(p * density)
        y = (scores + random.gumbel(size=(n, classes))).argmax(axis=1)
        y[:classes] = np.arange(classes)
        return X, y

    return make


@pytest.fixture(scope="session")
def violation():
    """How far a fit is from the optimality conditions, in plain NumPy, as a share of the total weight."""

    def measure(X, y, intercept, coef, alpha, l1_ratio, weight=None, factor=1.0, bounds=(-np.inf, np.inf)):
        coef, weight = np.atleast_2d(coef), np.ones(len(y)) if weight is None else weight
        z = X @ coef.T + intercept
        if len(coef) == 1:
            residual = special.expit(z) - y[:, None]
        else:
            residual = special.softmax(z, axis=1) - np.eye(len(coef))[y]
        residual *= weight[:, None]
        gradient = (X.T @ residual).T + alpha * (1 - l1_ratio) * factor * coef
        kink = alpha * l1_ratio * factor
        going_up = np.where(coef < bounds[1], gradient + np.where(coef >= 0, kink, -kink), 0)
        going_down = np.where(coef > bounds[0], -gradient + np.where(coef <= 0, kink, -kink), 0)
        return max(-going_up.min(), -going_down.min(), np.abs(residual.sum(axis=0)).max()) / weight.sum()

    return measure
