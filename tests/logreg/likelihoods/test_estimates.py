"""Estimates and standard errors, against a general optimiser on SciPy's densities, statsmodels and R."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import expit
from statsmodels.othermod.betareg import BetaModel

import logreg

FROM_R = json.loads((Path(__file__).parent / "from_r.json").read_text())


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "name", ["negative_binomial", "zero_inflated", "beta", "beta_binomial", "tobit", "mislabelled"]
)
def test_a_constant_parameter(cases, name, seed):
    case = cases[name]
    table = case.data(seed, 1500 if name == "mislabelled" else 400)
    model, (theta, loglik, covariance, _) = case.fit(table), case.maximum(table)
    errors = np.sqrt(covariance.diagonal())
    assert model.names == ["Intercept", "x", "d"]
    assert model.cutpoints is None
    assert_allclose([model.coef, model.se], [theta[:3], errors[:3]], rtol=1e-4, atol=1e-6)
    assert_allclose([model.loglik, model.aic], [loglik, 8 - 2 * loglik], rtol=1e-10)

    own = np.exp if case.parameter != "rate" else lambda v: expit(v) / (1 + (name == "mislabelled"))
    v, margin = theta[3], 1.959963985 * errors[3]
    expected = [own(v), errors[3] * (own(v + 1e-6) - own(v - 1e-6)) / 2e-6, own(v - margin), own(v + margin)]
    assert list(model.parameters) == ["estimate", "se", "lower", "upper"]
    assert_allclose(model.parameters.loc[case.parameter], expected, rtol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_a_parameter_with_a_formula_and_every_kind_of_error(each, seed):
    table = each.data(seed, 1500 if each.name == "mislabelled" else 400, slope=0.4)
    columns, further = ("z", None) if each.formula else ("1z", "~ z")
    theta, loglik, covariance, scores = each.maximum(table, columns)
    model = each.fit(table, further)
    assert model.names[3:] == [f"{each.parameter}:{name}" for name in ["Intercept", "z"][-len(columns) :]]
    assert model.parameters.empty
    assert_allclose(model.coef, theta, rtol=1e-4, atol=1e-5)
    assert_allclose(model.cov, covariance, rtol=1e-3, atol=1e-7)
    assert model.loglik == pytest.approx(loglik, rel=1e-10)
    groups = np.arange(len(table)) % 40
    summed = pd.DataFrame(scores).groupby(groups).sum().to_numpy() * np.sqrt(40 / 39)
    for options, units in (({"robust": True}, scores), ({"cluster": groups}, summed)):
        expected = np.linalg.norm(units @ covariance, axis=0)
        assert_allclose(each.fit(table, further, **options).se, expected, rtol=2e-4)


@pytest.mark.parametrize("r", FROM_R, ids=range(len(FROM_R)))
def test_against_r(cases, r):
    table = pd.DataFrame(r["data"])

    def check(name, model, **more):
        ours = {key: more[key] if key in more else getattr(model, key) for key in r[name]}
        for key, expected in r[name].items():
            assert_allclose(ours[key], expected, rtol=1e-5, atol=1e-6, err_msg=f"{name} {key}")

    model = cases["negative_binomial"].fit(table, main="count ~ x + g")
    check("negative_binomial", model, k=model.parameters.estimate["k"], residuals=model.residuals()[:6])
    model = cases["zero_inflated"].fit(table, "~ z", main="inflated ~ x + g")
    check("zero_inflated", model, mean=model.predict()[:6])
    model = cases["beta"].fit(table, "~ z", main="share ~ x + g")
    check("beta", model, mean=model.predict()[:6])
    model, robust = (cases["tobit"].fit(table, "~ 1", main="level ~ x + g", robust=flag) for flag in (False, True))
    more = {"sigma": model.parameters.estimate["sigma"], "robust": robust.se, "residuals": model.residuals()[:6]}
    check("tobit", model, coef=model.coef[:3], **more)
    model = logreg.fit("portion ~ x + g", table, family="fractional")
    rows = model.influence()[:6]
    check("fractional", model, pearson=rows.pearson, residuals=rows.deviance, leverage=rows.leverage)


def test_the_examples_against_statsmodels(example):
    def compare(name, peer, order=slice(None)):
        model = example(name)["model"]
        peer = peer.fit(start_params=None, method="bfgs", maxiter=500, disp=0)
        peer = peer.model.fit(start_params=peer.params, method="newton", disp=0)
        estimates, errors = (np.asarray(values)[order] for values in (peer.params, peer.bse))
        assert_allclose(model.coef, estimates, rtol=1e-5)
        assert model.loglik == pytest.approx(peer.llf, rel=1e-10)
        return model, errors, peer

    visits = example("zero_inflated")["data"]
    X = sm.add_constant(visits[["lncoins", "idp", "physlm", "disea"]])
    model, errors, peer = compare("negative_binomial", sm.NegativeBinomial(visits.mdvis, X), slice(-1))
    alpha, error = peer.params.iloc[-1], peer.bse.iloc[-1]
    assert_allclose([*model.se, *model.parameters.iloc[0, :2]], [*errors, 1 / alpha, error / alpha**2], rtol=1e-5)
    schools = example("beta")["data"]
    X = sm.add_constant(schools[["LOWINC", "PERASIAN"]])
    model, errors, _ = compare("beta", BetaModel(schools.share, X, X.iloc[:, :2]))
    assert_allclose(model.se, errors, rtol=1e-5)
    assert example("mislabelled")["model"].parameters.eval("lower < 0.1 < upper").all()


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
@pytest.mark.parametrize("seed", range(2))
def test_shares_against_statsmodels(cases, link, seed):
    table = cases["beta_binomial"].data(seed).eval("y = y / n")
    assert {0, 1} < set(table.y)
    links = sm.families.links
    family = sm.families.Binomial({"logit": links.Logit, "probit": links.Probit, "cloglog": links.CLogLog}[link]())
    X, groups = sm.add_constant(table[["x", "d"]]), np.arange(len(table)) % 30
    peer = sm.GLM(table.y, X, family).fit(method="newton", tol=1e-12, cov_type="HC0")
    for model in (
        logreg.fit("y ~ x + d", table, family="fractional", link=link),
        logreg.fit(table[["x", "d"]], table.y, family=logreg.derive.builtin("fractional", link)),
    ):
        assert_allclose([model.coef, model.se], [peer.params, peer.bse], rtol=1e-6)
        assert_allclose([model.deviance, model.null_deviance], [peer.deviance, peer.null_deviance], rtol=1e-8)
        assert_allclose(model.predict(table), peer.predict(), rtol=1e-7)
        assert_allclose(model.marginal_effects().loc["x", "effect"], peer.get_margeff().margeff[0], rtol=1e-6)
        assert np.isnan(model.aic)
        assert "robust" in model.summary()
    clustered = peer.model.fit(
        method="newton", cov_type="cluster", cov_kwds={"groups": groups, "use_correction": False}
    )
    model = logreg.fit("y ~ x + d", table, family="fractional", link=link, cluster=groups)
    assert_allclose(model.se, clustered.bse * np.sqrt(30 / 29), rtol=1e-6)


@pytest.mark.parametrize("l1_ratio", [0, 0.5])
def test_a_penalty_covers_the_slopes_of_every_formula(cases, l1_ratio):
    case = cases["zero_inflated"]
    table = case.data(0, slope=0.8)

    def penalty(theta):
        slopes = theta[[1, 2, 4]]
        return 5 * (l1_ratio * np.abs(slopes).sum() + (1 - l1_ratio) * slopes @ slopes / 2)

    model = case.fit(table, "~ z", alpha=5, l1_ratio=l1_ratio)
    assert_allclose(model.coef, case.maximum(table, "1z", penalty)[0], atol=1e-5)


def test_a_path_has_the_parameters_of_each_fit(cases):
    case = cases["tobit"]
    table = case.data(0)
    X, y = table[["x", "d", "z"]], table[["y", "censored"]]
    path = logreg.path(X, y, family=case.family, alphas=8, min_ratio=0.01)
    assert not path.coefs[0].any()
    assert path.coefs[1].any()
    for i, alpha in enumerate(path.alphas):
        model = logreg.fit(X, y, family=case.family, alpha=alpha, l1_ratio=1)
        found = [path.intercepts[i], *path.coefs[i], path.parameters["sigma"][i]]
        assert_allclose(found, [*model.coef, *model.parameters.estimate], atol=1e-6)


def test_collinear_columns_in_either_formula(cases):
    case = cases["negative_binomial"]
    table = case.data(0, slope=0.4).eval("year = 2000 + 5 * z")
    plain = case.fit(table, "~ z + I(z**2)", main="y ~ x + z + I(z**2)")
    model = case.fit(table, "~ year + I(year**2) + I(2 * year)", main="y ~ x + I(-x) + year + I(year**2)")
    assert model.aliased == ["I(-x)", "k:I(2 * year)"]
    assert_allclose([model.aic, model.se[1], model.se[-2] * 25], [plain.aic, plain.se[1], plain.se[-1]], rtol=1e-6)
    assert_allclose(model.predict_interval(table), plain.predict_interval(table), rtol=1e-6)
    with pytest.warns(logreg.NotEstimableWarning):
        assert model.drop1().chisq.iloc[-2] == pytest.approx(plain.drop1().chisq.iloc[-1], rel=1e-5)


@pytest.mark.parametrize("name", ["heteroskedastic", "zero_inflated"])
def test_nearly_collinear_columns_where_the_likelihood_is_not_concave(cases, name):
    case = cases[name]
    table, further = case.data(1, 1500, slope=0.4).eval("year = 2000 + 3 * x"), "~ z + x" + " - 1" * bool(case.formula)
    plain, model = (case.fit(table, further, f"y ~ d + {v} + I({v}**2) + I({v}**3)") for v in ("x", "year"))
    assert_allclose([model.loglik, *model.se[[1, -2, -1]]], [plain.loglik, *plain.se[[1, -2, -1]]], rtol=1e-6)
