"""Likelihoods that a researcher might want, typed as a textbook has them."""

from functools import cache

import pytest
from sympy import (
    Eq,
    Piecewise,
    Rational,
    beta,
    binomial,
    erf,
    exp,
    factorial,
    gamma,
    log,
    loggamma,
    oo,
    pi,
    sqrt,
    symbols,
)

from logreg.derive import likelihood

eta, y, k, rate, phi, sigma, n, censored, top = symbols("eta y k rate phi sigma n censored top")
mu, g = exp(eta), 1 / (1 + exp(-eta))
a, b = g * phi, (1 - g) * phi
poisson = mu**y * exp(-mu) / factorial(y)
noisy = rate + (1 - 2 * rate) * g


def normal(x):
    return (1 + erf(x / sqrt(2))) / 2


def bernoulli(p):
    return y * log(p) + (1 - y) * log(1 - p)


STATED = {
    "negative binomial": (
        loggamma(y + k) - loggamma(k) - loggamma(y + 1) + k * log(k / (k + mu)) + y * log(mu / (k + mu)),
        {"mean": mu, "parameters": {k: (0, oo)}, "outcome": "count"},
    ),
    "zero-inflated Poisson": (
        Piecewise((log(rate + (1 - rate) * exp(-mu)), Eq(y, 0)), (log((1 - rate) * poisson), True)),
        {"mean": (1 - rate) * mu, "parameters": {rate: (0, 1)}, "outcome": "count"},
    ),
    "beta": (
        loggamma(phi) - loggamma(a) - loggamma(b) + (a - 1) * log(y) + (b - 1) * log(1 - y),
        {"mean": g, "parameters": {phi: (0, oo)}, "outcome": (0, 1)},
    ),
    "beta-binomial": (
        log(binomial(n, y) * beta(y + a, n - y + b) / beta(a, b)),
        {"mean": n * g, "parameters": {phi: (0, oo)}, "columns": [n], "outcome": "count"},
    ),
    "Tobit": (
        censored * log(normal((y - eta) / sigma))
        + (1 - censored) * log(exp(-(((y - eta) / sigma) ** 2) / 2) / (sigma * sqrt(2 * pi))),
        {"mean": eta, "parameters": {sigma: (0, oo)}, "columns": {censored: (0, 1)}},
    ),
    "heteroskedastic probit": (bernoulli(normal(eta / sigma)), {"parameters": {sigma: (0, oo)}}),
    "mislabelled logit": (bernoulli(noisy), {"mean": noisy, "parameters": {rate: (0, Rational(1, 2))}}),
    "focal": (y * (1 - g) ** 2 * log(g) + (1 - y) * g**2 * log(1 - g), {"mean": g}),
    # The same models in other spellings, and some relatives.
    "negative binomial by its density": (
        log(gamma(y + 1 / k) / (gamma(1 / k) * factorial(y)) * (1 + k * mu) ** (-y - 1 / k) * (k * mu) ** y),
        {"parameters": {k: (0, oo)}},
    ),
    "zero-inflated Poisson as a mixture": (
        log(rate * Piecewise((1, Eq(y, 0)), (0, True)) + (1 - rate) * poisson),
        {"parameters": {rate: (0, 1)}},
    ),
    "truncated Poisson": (log(poisson / (1 - exp(-mu))), {"outcomes": (1, 2, 7)}),
    "focal with any power": (y * (1 - g) ** 1.5 * log(g) + (1 - y) * g**1.5 * log(1 - g), {"mean": g}),
    "interval": (
        log(normal((top - eta) / sigma) - normal((y - eta) / sigma)),
        {"parameters": {sigma: (0, oo)}, "columns": {top: (3, 9)}},
    ),
    "Student": (
        loggamma((k + 1) / 2) - loggamma(k / 2) - log(pi * k * sigma**2) / 2
        - (k + 1) / 2 * log(1 + ((y - eta) / sigma) ** 2 / k),
        {"parameters": {sigma: (0, oo), k: (1, oo)}},
    ),
}  # fmt: skip


@cache
def _derived(name):
    row, options = STATED[name]
    return likelihood(row, eta=eta, y=y, name=name, **options)


@pytest.fixture(scope="session")
def derived():
    """A family by its name above."""
    return _derived
