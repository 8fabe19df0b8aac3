"""Likelihoods that are typed as the logarithm of a whole density."""

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose
from scipy import stats
from sympy import exp, factorial, gamma, log, oo

from logreg.derive import likelihood
from logreg.derive.custom.notebook import in_own_symbols
from logreg.derive.stages.statement import Range, Statement, variables

eta, y, s, event = sympy.symbols("eta y s event")
SURVIVAL = 1 / (1 + (y / exp(eta)) ** (1 / s))


def test_a_positive_outcome_lets_a_log_logistic_be_stabilised():
    row = event * log(-SURVIVAL.diff(y)) + (1 - event) * log(SURVIVAL)
    family = likelihood(row, eta=eta, y=y, parameters={s: (0, oo)}, columns=[event], outcome=(0, oo))
    rng = np.random.default_rng(0)
    z, times, events = rng.normal(size=(2, 50)) * [[8], [3]], rng.lognormal(size=50), rng.integers(0, 2, 50)
    of_log = stats.logistic(z[0], np.exp(z[1]))
    expected = np.where(events, of_log.logpdf(np.log(times)) - np.log(times), of_log.logsf(np.log(times)))
    assert_allclose(-family.loss(z, np.column_stack([times, events]))[0], expected, rtol=1e-11, atol=1e-14)


def gradient_of(typed):
    symbols = variables(1, [])
    statement = Statement(typed.xreplace(dict(zip((eta, y, s), symbols, strict=True))), ranges=(Range(0, oo),))
    return in_own_symbols(statement, (eta, y, s), 1)


def test_the_gradient_of_a_density_holds_no_density():
    odds = s * exp(eta)
    row = log(gamma(y + 1 / s) / (gamma(1 / s) * factorial(y)) * (1 + odds) ** (-1 / s) * (odds / (1 + odds)) ** y)
    gradient, at = gradient_of(row), {eta: 0.3, y: 2, s: 0.7}
    assert not gradient.has(gamma, factorial)
    assert_allclose([float(e.subs(at)) for e in gradient], [float(row.diff(x).subs(at)) for x in (eta, s)], rtol=1e-12)


@pytest.mark.parametrize(
    "row",
    [log(eta * (y - s)), s * log(eta * (y - s)), log((eta**2) ** s), y * log(-eta * s), log((eta * (y - s)) ** y)],
)
def test_negative_factors_leave_the_gradient_real(row):
    at = {eta: -0.3, y: 2, s: 2.5}
    expected = [float(row.diff(x).subs(at)) for x in (eta, s)]
    assert_allclose([float(e.subs(at)) for e in gradient_of(row)], expected, rtol=1e-12)
