"""Firth's method, against its definition minimised by SciPy."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, stats

import logreg

DISTRIBUTIONS = {"logit": stats.logistic, "probit": stats.norm, "cloglog": stats.gumbel_l}


def minimum(X, y, start, link="logit", held=None):
    """The least penalised deviance and where it is, with some coefficients held."""
    X, law, theta = np.column_stack([np.ones(len(y)), X]), DISTRIBUTIONS[link], np.array(start, dtype=float)
    free = np.array([j not in (held or {}) for j in range(len(theta))])
    theta[~free] = list((held or {}).values())

    def deviance(values):
        theta[free] = values
        eta = X @ theta
        yes, no = law.logcdf(eta), law.logsf(eta)
        weight = np.exp(2 * law.logpdf(eta) - yes - no)
        return -2 * np.where(y, yes, no).sum() - np.linalg.slogdet(X.T * weight @ X)[1]

    result = optimize.minimize(deviance, theta[free], method="BFGS", jac="3-point", options={"gtol": 1e-7})
    theta[free] = result.x
    return result.fun, theta


def test_a_two_by_two_table_gains_a_half_in_each_cell():
    model = logreg.fit("k ~ x", {"x": [0, 1], "k": [2, 3], "t": [4, 3]}, trials="t", firth=True)
    assert_allclose(model.coef, [0, np.log(3.5 / 0.5)], atol=1e-9)


@pytest.mark.parametrize("link", DISTRIBUTIONS)
@pytest.mark.parametrize(("n", "budget"), [(25, np.inf), (400, np.inf), (400, 0)], ids=["few", "many", "rough"])
def test_estimate_intervals_and_tests(make_survey, monkeypatch, link, n, budget):
    monkeypatch.setattr("logreg.inference.jeffreys._CHEAP", budget)  # large problems get only a rough Hessian
    survey = make_survey(1, n)
    X, y = np.column_stack([survey.x, (survey.y == 1) & (survey.u > 3)]), survey.y.to_numpy()  # separated
    model = logreg.fit(X, y, firth=True, link=link)
    best, theta = minimum(X, y, np.zeros(3), link)
    assert_allclose(model.coef, theta, rtol=1e-5, atol=1e-6)
    for j, pair in enumerate(model.conf_int(method="profile")):
        for limit in pair:
            assert minimum(X, y, theta, link, {j: limit})[0] - best == pytest.approx(stats.chi2.ppf(0.95, 1), abs=1e-5)
    statistic = minimum(X, y, theta, link, {2: 0})[0] - best
    assert model.drop1()["chisq"]["x2"] == pytest.approx(statistic)
    assert model.lr_test(logreg.fit(X[:, :1], y, firth=True, link=link)).statistic == pytest.approx(statistic)


@given(st.integers(0, 10_000))
def test_the_adjusted_score_vanishes_on_small_separated_data(seed):
    rng = np.random.default_rng(seed)
    n, p = rng.integers(8, 40), rng.integers(1, 6)
    X = rng.normal(size=(n, p)) * 10.0 ** rng.integers(-3, 4, p)
    y = X[:, 0] > np.median(X[:, 0])
    model = logreg.fit(X, y, firth=True)
    design, mu = np.column_stack([np.ones(n), X]), model.predict_proba(X)[:, 1]
    covariance = np.linalg.inv(design.T * (mu * (1 - mu)) @ design)
    hat = np.einsum("ij,jk,ik->i", design, covariance, design) * mu * (1 - mu)
    assert_allclose(design.T @ (y - mu + hat * (0.5 - mu)) * model.se, 0, atol=1e-7)
    assert_allclose(model.se, np.sqrt(covariance.diagonal()), rtol=1e-7)


def test_many_columns():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 20))
    y = rng.logistic(size=3000) < X[:, :4].sum(axis=1) / 2 - 2
    model = logreg.fit(X, y, firth=True)
    design = np.column_stack([np.ones(3000), X])

    def by_scoring(theta, free):
        """Firth's own iteration for the logit: quicker than differences with so many columns."""
        for _ in range(12):
            mu = stats.logistic.cdf(design @ theta)
            information = design.T * (mu * (1 - mu)) @ design
            hat = (design @ np.linalg.inv(information) * design).sum(axis=1) * mu * (1 - mu)
            score = design.T @ (y - mu + hat * (0.5 - mu))
            theta[free] += np.linalg.solve(information[free, free], score[free])
        return -2 * np.log(np.where(y, mu, 1 - mu)).sum() - np.linalg.slogdet(information)[1], theta

    best, theta = by_scoring(model.coef, slice(None))
    assert_allclose(model.coef, theta, atol=1e-7)
    for limit in model.conf_int(method="profile")[-1]:
        rise = by_scoring(np.append(theta[:-1], limit), slice(-1))[0] - best
        assert rise == pytest.approx(stats.chi2.ppf(0.95, 1), abs=1e-5)


def test_weights_offsets_layouts_and_aliasing(survey):
    survey = survey[:60].assign(twice=2 * survey.x, seconds=np.rint(survey.u * 1e4))
    copies = survey.loc[survey.index.repeat(survey.w)]
    plain = logreg.fit("y ~ x + seconds", copies, offset="o", firth=True)
    weighted = logreg.fit("y ~ x + twice + I(seconds + 1.7e9)", survey, weights="w", offset="o", firth=True)
    assert weighted.aliased == ["twice"]
    assert_allclose(weighted.table(method="profile").iloc[[1, 3]], plain.table(method="profile")[1:], rtol=1e-5)
    sparse = logreg.fit(sp.csr_array(copies[["x", "seconds"]].to_numpy()), copies.y, offset=copies.o, firth=True)
    assert_allclose(sparse.coef, plain.coef, rtol=1e-7)


@pytest.mark.parametrize(("seed", "link"), [(11, "cloglog"), (22, "probit"), (60, "logit"), (42, "logit")])
def test_of_several_minima_the_lowest_gives_the_estimate_and_each_limit(seed, link):
    rng = np.random.default_rng(seed)
    n, p = rng.integers(6, 20), rng.integers(1, 4)
    X = rng.normal(size=(n, p))
    y = 2 * X[:, 0] + rng.logistic(size=n) > 0
    model = logreg.fit(X, y, firth=True, link=link)
    starts = model.coef * rng.uniform(0, 3, (12, 1)) + model.se * rng.normal(size=(12, p + 1))

    def lowest(held):
        with np.errstate(all="ignore"):
            return np.nanmin([minimum(X, y, start, link, held)[0] for start in starts])

    best = lowest({})
    assert_allclose(minimum(X, y, model.coef, link)[0], best, atol=1e-6)
    z, *limits = model.table(method="profile").loc["x1", ["z", "lower", "upper"]]
    rises = [lowest({1: value}) - best for value in (0, *limits)]
    assert_allclose(rises, [z**2, *[stats.chi2.ppf(0.95, 1)] * 2], atol=1e-4)


@pytest.mark.parametrize("link", DISTRIBUTIONS)
@pytest.mark.parametrize("seed", range(4))
def test_few_rows_give_what_the_passes_over_many_do(monkeypatch, link, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(150, 3)) * [1, 100, 0.01] + [0, 2000, 0]
    y = rng.logistic(size=150) < X[:, 0]
    options = {"weights": rng.integers(0, 4, 150), "offset": rng.normal(size=150) / 3, "intercept": seed > 0}
    layout = [np.asarray, np.asfortranarray, sp.csr_array, np.float32][seed]
    few = logreg.fit(layout(X), y, firth=True, link=link, **options)
    limits = few.conf_int(method="profile")
    monkeypatch.setattr("logreg.inference.jeffreys._CHEAP", 0)
    many = logreg.fit(layout(X), y, firth=True, link=link, **options)
    assert_allclose((few.coef - many.coef) / few.se, 0, atol=1e-6)
    assert_allclose((limits - many.conf_int(method="profile")) / few.se[:, None], 0, atol=1e-5)
