"""Predictions, effects, tests and diagnostics of a model with further parameters and columns."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize, minimize_scalar
from statsmodels.tools.numdiff import approx_fprime

import logreg
from logreg.report import render_report


@pytest.fixture
def varying(each):
    """A fit in which x enters both formulas and z only the parameter's, and SciPy's mean at any θ."""
    table = each.data(0, 1500 if each.name == "mislabelled" else 400, slope=0.4)
    columns = "zx" if each.formula else "1zx"
    model = each.fit(table, "~ z + x" + " - 1" * bool(each.formula))
    return table, model, lambda theta, at=table: each.mean(at, *each.channels(at, theta, columns))


def delta_method(function, model):
    gradient = approx_fprime(model.coef, function, 1e-4, centered=True).reshape(-1, len(model.coef))
    return function(model.coef), np.sqrt(np.einsum("ij,jk,ik->i", gradient, model.cov, gradient))


def test_predictions_and_their_intervals(varying):
    table, model, mean = varying
    expected, error = delta_method(mean, model)
    level, critical = 0.00079788435, 1e-3  # so narrow that the limits are the delta method's on any scale
    estimate, lower, upper = (
        part[:, -1] for part in model.predict_interval(table.drop(columns=["y", "censored"]), level)
    )
    assert_allclose(estimate, expected, rtol=1e-10)
    assert_allclose((upper - lower) / (2 * critical), error, rtol=1e-4, atol=1e-9)
    assert_allclose(model.predict_interval(), model.predict_interval(table), rtol=1e-12)
    assert_allclose(model.residuals("response"), table.y - expected, atol=1e-10)
    typical = table.mean().to_frame().T.assign(x=1.0)
    assert_allclose(model.effect("x", [1.0]).iloc[:, 2], mean(model.coef, typical), rtol=1e-10)


def test_marginal_effects_follow_every_formula(varying):
    table, model, mean = varying
    effects = model.marginal_effects()
    changes = {name: (table[name] - 1e-3, table[name] + 1e-3, 2e-3) for name in "xz"} | {"d": (0, 1, 1)}
    for name, (low, high, step) in changes.items():
        ends = [table.assign(**{name: value}) for value in (low, high)]

        def effect(theta, ends=ends, step=step):
            return np.mean([mean(theta, ends[1]) - mean(theta, ends[0])], axis=1) / step

        assert_allclose(
            effects.loc[name, ["effect", "se"]], np.ravel(delta_method(effect, model)), rtol=1e-4, atol=1e-9
        )


def test_effects_of_plain_columns_allow_for_a_constant_parameter(cases):
    case = cases["zero_inflated"]
    table = case.data(0)
    plain, through_terms = case.fit(table), case.fit(table, main="y ~ I(x + 0) + I(d + 0)")
    arrays = logreg.fit(table[["x", "d"]], table.y, family=case.family)
    for model in (plain, arrays):
        assert_allclose(model.marginal_effects(), through_terms.marginal_effects(), rtol=1e-6, atol=1e-12)


def test_a_column_that_is_also_a_variable_changes_in_both_roles(cases):
    case = cases["beta_binomial"]
    table = case.data(0)
    model = case.fit(table, main="y ~ x + n")
    slope = (model.predict(table.eval("n = n + 1e-4")) - model.predict(table.eval("n = n - 1e-4"))).mean() / 2e-4
    assert model.marginal_effects().effect["n"] == pytest.approx(slope, rel=1e-6)
    assert_allclose(model.effect("n", [3, 9])["mean"], model.predict({"x": [table.x.mean()] * 2, "n": [3, 9]}))


def test_likelihood_ratios_are_those_of_refits(each, varying):
    table, model, _ = varying
    tail = " - 1" * bool(each.formula)
    smaller = {"d": each.fit(table, "~ z + x" + tail, "y ~ x"), f"{each.parameter}:x": each.fit(table, "~ z" + tail)}
    for term, fit in smaller.items():
        expected = 2 * (model.loglik - fit.loglik)
        assert_allclose([model.drop1().chisq[term], *model.lr_test(fit)[:2]], [expected, expected, 1], rtol=1e-6)
    for limit in model.conf_int(method="profile")[2]:
        held = each.fit(table, "~ z + x" + tail, "y ~ x", offset=limit * table.d)
        assert 2 * (model.loglik - held.loglik) == pytest.approx(3.841459, rel=1e-5)
    assert model.influence().leverage.sum() == pytest.approx(len(model.coef))


def test_models_must_be_nested_in_every_formula(cases):
    case = cases["negative_binomial"]
    table = case.data(0, slope=0.4)
    assert case.fit(table, "~ z + x").lr_test(case.fit(table)).df == 2
    for further, main in (("~ z", "y ~ x"), (None, "y ~ z")):
        with pytest.raises(ValueError, match="not nested"):
            case.fit(table, "~ x" if further else "~ z").lr_test(case.fit(table, further, main))


def test_the_profile_interval_of_a_parameter(cases):
    case = cases["tobit"]
    table = case.data(0)
    model = case.fit(table)
    for limit in model.parameter_table(method="profile").loc["sigma", ["lower", "upper"]]:

        def loss(coef, limit=limit):
            return -case.density(table, *case.channels(table, np.append(coef, np.log(limit)), "1")).sum()

        assert 2 * (model.loglik + minimize(loss, model.coef).fun) == pytest.approx(3.841459, rel=1e-5)


def test_deviances_keep_the_parameters_as_fitted(cases):
    case = cases["negative_binomial"]
    table = case.data(0, slope=0.4)
    model = case.fit(table, "~ z")
    v = case.channels(table, model.coef, "1z")[1]
    saturated = case.density(table, np.log(table.y.clip(1e-14)), v).sum()
    null = minimize_scalar(lambda eta: -case.density(table, eta, v).sum()).fun
    assert_allclose([model.deviance, model.null_deviance], [2 * (saturated - model.loglik), 2 * (saturated + null)])
    assert np.square(model.residuals()).sum() == pytest.approx(model.deviance)


@pytest.mark.parametrize("name", ["heteroskedastic", "mislabelled"])
def test_the_null_model_of_two_classes_is_the_base_rate(cases, name):
    table = cases[name].data(0, 1500, slope=0.4)
    model = cases[name].fit(table.assign(y=np.where(table.y, "yes", "no")))
    assert model.null_deviance == pytest.approx(logreg.fit("y ~ 1", table).deviance)
    assert set(model.predict(table)) == {"yes", "no"}
    with pytest.raises(ValueError, match="odds ratios need the logit link"):
        model.odds_ratios()


def test_reports(cases):
    case = cases["beta_binomial"]
    table = case.data(0)
    page = render_report(case.fit(table, "~ z", "y ~ x"))
    assert "phi:z" in page
    assert "left out" not in page
    page = render_report(logreg.fit("I(y / n) ~ x", table, family="fractional"))
    assert "odds of the mean share" in page
    assert "left out" not in page
