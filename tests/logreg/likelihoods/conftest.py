"""The examples' families, each with data drawn from it and with its density as SciPy has it."""

import contextlib
import io
import runpy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import minimize
from scipy.special import expit
from statsmodels.tools.numdiff import approx_fprime, approx_hess3
from sympy import exp, log, symbols

import logreg
from logreg.derive import likelihood

EXAMPLES = Path(__file__).parents[3] / "examples"


@cache
def run_example(name):
    with contextlib.redirect_stdout(io.StringIO()):
        return runpy.run_path(str(EXAMPLES / f"{name}.py"))


@dataclass
class Case:
    """Each function takes the table, the linear predictor, and the further parameter on its link's scale."""

    name: str
    parameter: str
    typical: float
    draw: Callable
    density: Callable
    mean: Callable
    formula: str | None = None  # which its parameter must have

    @property
    def family(self):
        return run_example(self.name)["family"]

    def data(self, seed, n=400, slope=0.0, value=None):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame({"x": rng.normal(size=n), "z": rng.normal(size=n), "d": rng.integers(0, 2, n)})
        table["n"] = rng.integers(2, 20, n)
        eta = (0.4 + 0.8 * table.x + 0.3 * table.d) * (3 if self.name == "mislabelled" else 1)
        table["y"] = self.draw(table, eta, (self.typical if value is None else value) + slope * table.z, rng)
        return table.assign(censored=table.y == 0)

    def fit(self, table, further=None, main="y ~ x + d", **options):
        further = further or self.formula
        formulas = further and {self.parameter: further}
        return logreg.fit(main, table, family=self.family, formulas=formulas, **options)

    def channels(self, table, theta, columns):
        """For y ~ x + d, and a further parameter that is linear in these columns, of which "1" is the constant."""
        ones = np.ones(len(table.x))
        values = np.array([ones if name == "1" else getattr(table, name) for name in "1xd" + columns])
        return theta[:3] @ values[:3], theta[3:] @ values[3:]

    def maximum(self, table, columns="1", penalty=lambda theta: 0.0):
        """θ, the log-likelihood, the covariance and the rows' scores, all by differences."""
        table = SimpleNamespace(**{name: column.to_numpy() for name, column in table.items()})

        def rows(theta):
            return self.density(table, *self.channels(table, theta, columns))

        def loss(theta):
            return penalty(theta) - rows(theta).sum()

        start = [0.4, 0.8, 0.3, *(self.typical * (name == "1") for name in columns)]
        with np.errstate(all="ignore"):
            theta = minimize(loss, start, method="BFGS", jac="3-point", tol=1e-7).x
        covariance = np.linalg.inv(approx_hess3(theta, loss, 1e-3))
        return theta, rows(theta).sum(), covariance, approx_fprime(theta, rows, 1e-5, centered=True)


def _shapes(eta, v):
    return expit(eta) * np.exp(v), expit(-eta) * np.exp(v)


def _chance(eta, v):
    rate = expit(v) / 2
    return rate + (1 - 2 * rate) * expit(eta)


CASES = {
    case.name: case
    for case in [
        Case(
            "negative_binomial",
            "k",
            0.5,
            lambda t, eta, v, rng: rng.negative_binomial(np.exp(v), expit(v - eta)),
            lambda t, eta, v: stats.nbinom.logpmf(t.y, np.exp(v), expit(v - eta)),
            lambda t, eta, v: np.exp(eta),
        ),
        Case(
            "zero_inflated",
            "rate",
            -1.0,
            lambda t, eta, v, rng: rng.poisson(np.exp(eta)) * (rng.random(len(t)) > expit(v)),
            lambda t, eta, v: np.log(
                expit(v) * (np.asarray(t.y) == 0) + expit(-v) * stats.poisson.pmf(t.y, np.exp(eta))
            ),
            lambda t, eta, v: expit(-v) * np.exp(eta),
        ),
        Case(
            "beta",
            "phi",
            2.5,
            lambda t, eta, v, rng: rng.beta(*_shapes(eta, v)).clip(1e-9, 1 - 1e-9),
            lambda t, eta, v: stats.beta.logpdf(t.y, *_shapes(eta, v)),
            lambda t, eta, v: expit(eta),
        ),
        Case(
            "beta_binomial",
            "phi",
            1.5,
            lambda t, eta, v, rng: rng.binomial(t.n, rng.beta(*_shapes(eta, v))),
            lambda t, eta, v: stats.betabinom.logpmf(t.y, t.n, *_shapes(eta, v)),
            lambda t, eta, v: t.n.to_numpy() * expit(eta),
        ),
        Case(
            "tobit",
            "sigma",
            0.4,
            lambda t, eta, v, rng: np.maximum(rng.normal(eta, np.exp(v)), 0),
            lambda t, eta, v: np.where(
                t.censored, stats.norm.logcdf(0, eta, np.exp(v)), stats.norm.logpdf(t.y, eta, np.exp(v))
            ),
            lambda t, eta, v: eta,
        ),
        Case(
            "heteroskedastic",
            "sigma",
            0.0,
            lambda t, eta, v, rng: 1 * (rng.normal(eta, np.exp(v)) > 0),
            lambda t, eta, v: stats.norm.logcdf((2 * t.y - 1) * eta / np.exp(v)),
            lambda t, eta, v: stats.norm.cdf(eta / np.exp(v)),
            formula="~ z - 1",
        ),
        Case(
            "mislabelled",
            "rate",
            -1.0,
            lambda t, eta, v, rng: 1 * (rng.random(len(t)) < _chance(eta, v)),
            lambda t, eta, v: stats.bernoulli.logpmf(t.y, _chance(eta, v)),
            lambda t, eta, v: _chance(eta, v),
        ),
    ]
}


@pytest.fixture(params=CASES)
def each(request):
    return CASES[request.param]


@pytest.fixture(scope="session")
def cases():
    return CASES


@pytest.fixture(scope="session")
def example():
    """An example's variables, once it has run."""
    return run_example


@pytest.fixture(scope="session")
def focal():
    eta, y = symbols("eta y")
    g = 1 / (1 + exp(-eta))
    return likelihood(y * (1 - g) ** 2 * log(g) + (1 - y) * g**2 * log(1 - g), eta=eta, y=y, mean=g, name="focal")
