"""What each family declares agrees with its kernels."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sympy import exp, log, loggamma, symbols

from logreg.derive import likelihood
from logreg.families import builtin
from logreg.generated import MODULES

FAMILIES = [
    builtin(name, link, 2 if name == "binomial" else 4)
    for name in ("binomial", "multinomial", "ordinal")
    for link in MODULES[name]
]
each_family = pytest.mark.parametrize("family", FAMILIES, ids=lambda family: f"{family.name}-{family.link}")
eta, y = symbols("eta y")


@each_family
@pytest.mark.parametrize("totals", [[3, 5, 1, 2], [1e-12, 1, 1, 1], [1, 1e-12, 1e-3, 1e-12]])
def test_the_null_start_gives_each_class_its_share(family, totals):
    totals = np.array(totals[: family.classes], float)
    z = np.tile(np.reshape(family.null_start(totals), (-1, 1)), family.classes)
    assert_allclose(np.exp(-family.loss(z, np.arange(family.classes))[0]), totals / totals.sum(), rtol=1e-6)


@each_family
def test_no_loss_rises_in_a_direction_that_meets_the_demands(family):
    rng, labels = np.random.default_rng(0), np.arange(400.0) % family.classes
    z, direction = rng.uniform(0.1, 1, (family.channels, 400)).cumsum(axis=0), rng.normal(size=(family.channels, 400))
    meets = np.ones(400, bool)
    for rows, signs in family.demands(labels):
        meets[rows] &= np.einsum("ic,ci->i", signs, direction[:, rows]) >= 0
    change = (family.loss(z, labels)[1] * direction).sum(axis=0)
    assert 50 < meets.sum() < 350 and (change[meets] <= 0).all()


@each_family
def test_the_flags(family):
    assert family.has_odds == (family.link == "logit")
    assert family.is_canonical == (family.link == "logit" and family.name != "ordinal")
    assert family.is_shift_invariant == (family.name != "binomial")


def test_the_saturated_loss_of_counts():
    poisson, counts = likelihood(y * eta - exp(eta) - loggamma(y + 1), eta=eta, y=y), np.array([0, 3, 1, 0, 77, 5e3])
    assert_allclose(poisson.saturated_loss(counts), -stats.poisson.logpmf(counts, counts), rtol=1e-11)


def test_the_saturated_loss_of_many_distinct_numbers_is_nan_only_where_there_is_none():
    waits = np.append(0, np.random.default_rng(0).lognormal(0, 5, 3000))
    for row in (-y * exp(-eta) - eta, log(eta) - y * eta):
        least = likelihood(row, eta=eta, y=y).saturated_loss(waits)
        assert np.isnan(least[0])
        assert_allclose(least[1:], 1 + np.log(waits[1:]), atol=1e-13)
