"""A further parameter at an end of its range, and one that the data do not determine."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit
from sympy import exp, log, oo, symbols

import logreg
from logreg.derive import likelihood
from logreg.saving import dumps, loads

ENDS = {"negative_binomial": np.inf, "zero_inflated": 0, "beta_binomial": np.inf, "mislabelled": 0}


def steady(case, seed, n=300):
    """Outcomes that are more regular than the simpler model expects, and that model's fit."""
    table, rng = case.data(seed, n), np.random.default_rng(seed)
    X, eta = sm.add_constant(table[["x", "d"]]), 0.8 + 0.5 * table.x + 0.3 * table.d
    noise = rng.uniform(-1, 1, n)
    if case.name == "mislabelled":
        table["y"] = 1 * (eta + noise > 0.8)
        return table, sm.Logit(table.y, X).fit(disp=0, tol=1e-12)
    if case.name == "beta_binomial":
        table["y"] = np.rint(table.n * expit(eta) + noise).clip(0, table.n)
        return table, sm.GLM(np.c_[table.y, table.n - table.y], X, sm.families.Binomial()).fit(tol=1e-13)
    table["y"] = np.rint(np.exp(eta) + noise).clip(0)
    return table, sm.Poisson(table.y, X).fit(disp=0, tol=1e-12)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ENDS)
def test_at_its_edge_the_fit_is_the_simpler_model(cases, name, seed):
    case = cases[name]
    table, peer = steady(case, seed, 300 * 4**seed)
    model = case.fit(table)
    assert_allclose([model.coef, model.se], [peer.params, peer.bse], rtol=1e-6)
    assert_allclose([model.loglik, model.aic], [peer.llf, 8 - 2 * peer.llf], rtol=1e-9)
    for same in (model, loads(dumps(model))):
        assert f"{case.parameter} is at the edge of its range" in same.summary()
        with pytest.warns(logreg.NotEstimableWarning, match="edge of its range"):
            assert_allclose(same.parameters.loc[case.parameter], [ENDS[name], np.nan, np.nan, np.nan])


def test_a_formula_at_the_edge_has_no_estimates(cases):
    case = cases["negative_binomial"]
    table, peer = steady(case, 0)
    model = case.fit(table, "~ z")
    assert_allclose([model.coef, model.se], [[*peer.params, np.nan, np.nan], [*peer.bse, np.nan, np.nan]], rtol=1e-6)
    assert "at edge" in model.summary()
    assert "aliased" not in model.summary()
    assert model.lr_test(case.fit(table))[:2] == pytest.approx((0, 1), abs=1e-8)
    with pytest.warns(logreg.NotEstimableWarning, match="k:z has no test: its parameter is at the edge"):
        model.drop1()


def test_a_refit_may_leave_the_edge(cases):
    case = cases["negative_binomial"]
    table, rng = case.data(0), np.random.default_rng(0)
    table["y"] = np.rint(np.exp(1 + table.x) + rng.uniform(-1, 1, len(table))).clip(0)
    model, smaller = case.fit(table), case.fit(table, main="y ~ d")
    assert "edge" in model.summary()
    assert "edge" not in smaller.summary()
    expected = 2 * (model.loglik - smaller.loglik)
    assert_allclose([model.drop1().chisq["x"], *model.lr_test(smaller)[:2]], [expected, expected, 1], rtol=1e-7)
    for limit in model.conf_int(method="profile")[1]:
        held = case.fit(table, main="y ~ d", offset=limit * table.x)
        assert 2 * (model.loglik - held.loglik) == pytest.approx(3.841459, rel=1e-5)


@pytest.mark.parametrize("name", ["negative_binomial", "zero_inflated", "mislabelled"])
def test_a_path_along_the_edge_is_the_simpler_models(cases, name):
    table, peer = steady(cases[name], 0)
    path = logreg.path(table[["x", "d"]], table.y, family=cases[name].family, alphas=[*np.geomspace(5, 1e-3, 12), 0])
    assert_allclose([path.intercepts[-1], *path.coefs[-1]], peer.params, rtol=1e-5)
    assert min(next(iter(path.parameters.values()))[-1] ** power for power in (1, -1)) < 1e-12


def test_a_profile_interval_may_reach_the_edge(cases):
    case = cases["negative_binomial"]
    table = case.data(1, value=4.0)
    model = case.fit(table)
    estimate, _, lower, upper = model.parameter_table(method="profile").loc["k"]
    assert lower < estimate < upper == np.inf
    held = minimize(
        lambda b: -case.density(table, *case.channels(table, np.append(b, np.log(lower)), "1")).sum(), model.coef
    )
    assert 2 * (model.loglik + held.fun) == pytest.approx(3.841459, rel=1e-4)


def test_an_edge_in_one_group_alone_is_refused(cases):
    case = cases["negative_binomial"]
    table = case.data(0)
    table["y"] = table.y.where(table.d == 1, np.rint(np.exp(0.4 + 0.8 * table.x)))
    with pytest.raises(logreg.SeparationError, match="k runs to the edge of its range in some rows") as caught:
        case.fit(table, "~ d")
    assert caught.value.columns == ["k:d"]
    assert np.isfinite(case.fit(table, "~ d", alpha=1).coef).all()


@pytest.mark.parametrize("formulas", [None, {"sigma": "~ z"}, {"sigma": "~ C(d) - 1"}])
@pytest.mark.parametrize("seed", range(5))
def test_a_scale_that_only_rescales_is_refused(cases, formulas, seed):
    case = cases["heteroskedastic"]
    with pytest.raises(logreg.ConvergenceError, match=r"further parameter \(sigma\).*leave out its intercept"):
        logreg.fit("y ~ x + d", case.data(seed), family=case.family, formulas=formulas)


def test_a_likelihood_without_a_bound_has_no_maximum_at_its_edge(cases):
    table = cases["tobit"].data(0).assign(y=lambda t: 9.0 + t.d, censored=False)
    with pytest.raises(logreg.ConvergenceError):
        cases["tobit"].fit(table)


@pytest.mark.parametrize("unit", [1e-6, 1e6, 1e15])
def test_a_large_or_small_scale_is_not_an_edge(cases, unit):
    case = cases["tobit"]
    table = case.data(0)
    expected, model = case.fit(table), case.fit(table.assign(y=table.y * unit))
    assert_allclose(model.parameters, expected.parameters * unit, rtol=1e-6)
    assert_allclose([model.coef, model.se], [expected.coef * unit, expected.se * unit], rtol=1e-6)


def test_a_parameter_without_a_link_may_be_large():
    eta, y, centre = symbols("eta y centre")
    row = -eta - (y - centre) ** 2 / (2 * exp(2 * eta)) - log(2)
    family = likelihood(row, eta=eta, y=y, parameters={centre: (-oo, oo)})
    values = np.random.default_rng(0).normal(1000, 3, 200)
    model = logreg.fit("y ~ 1", {"y": values}, family=family)
    assert_allclose(model.parameters.iloc[0, :2], [values.mean(), values.std() / np.sqrt(200)], rtol=1e-8)
