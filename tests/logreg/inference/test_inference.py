"""Profile intervals, tests, marginal effects and influence."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, stats

import logreg
from logreg.model.model import fit_of

CUTOFF = stats.chi2.ppf(0.95, 1)


def moved(model, theta):
    return logreg.Model(replace(fit_of(model), theta=theta))


def jacobian(model, function):
    """Of a function of the model, in its free parameters, by central differences."""
    steps = 1e-5 * np.eye(len(fit_of(model).theta))[fit_of(model).free]
    theta = fit_of(model).theta
    return np.stack([(function(moved(model, theta + h)) - function(moved(model, theta - h))) / 2e-5 for h in steps], -1)


def covariance_of(model):
    fit = fit_of(model)
    return fit.covariance.matrix(np.flatnonzero(fit.free))


def delta_se(model, function):
    gradient = jacobian(model, function)
    return np.sqrt(np.einsum("...i,ij,...j", gradient, covariance_of(model), gradient))


@given(st.integers(0, 10_000), st.sampled_from([25, 60, 300]), st.sampled_from(["logit", "probit", "cloglog"]))
def test_profile_limits_lose_the_critical_deviance(make_survey, seed, n, link):
    survey = make_survey(seed, n)
    model = logreg.fit(survey[["x", "u"]], survey.k, trials=survey.t, link=link)
    for limit in model.conf_int(method="profile")[1]:
        held = logreg.fit(survey[["u"]], survey.k, trials=survey.t, link=link, offset=limit * survey.x)
        assert held.deviance - model.deviance == pytest.approx(CUTOFF, abs=1e-6)


@pytest.mark.parametrize("n", [30, 400])
def test_profile_limits_of_every_family(make_survey, case, n):
    (outcome, options), survey = case, make_survey(3, n)
    X = survey[["x"]].to_numpy()
    model = logreg.fit(X, survey[outcome], **options)
    y = model.observed().y.astype(int)
    limits = list(zip(fit_of(model).positions.ravel(), model.conf_int(method="profile").reshape(-1, 2), strict=True))
    if model.cutpoints is not None:
        limits += list(enumerate(model.cutpoint_table(method="profile")[["lower", "upper"]].to_numpy(), 1))
    for position, pair in limits:
        others = fit_of(model).free & (np.arange(len(fit_of(model).free)) != position)
        for limit in pair:
            theta = fit_of(model).theta.copy()
            shifted = model.cutpoints is not None and position <= len(model.cutpoints)
            theta[slice(1, 4) if shifted else position] += limit - theta[position]

            def deviance(values, theta=theta, others=others):
                theta[others] = values
                with np.errstate(all="ignore"):
                    total = -2 * np.log(moved(model, theta).predict_proba(X)[np.arange(n), y]).sum()
                return total if np.isfinite(total) else 1e6

            best = optimize.minimize(deviance, theta[others], method="BFGS").fun
            assert best - model.deviance == pytest.approx(CUTOFF, abs=1e-5)


def test_profile_tables_say_so_and_test_by_likelihood_ratio(survey):
    model = logreg.fit("y ~ x + u", survey)
    table = model.table(0.9, "profile")
    assert table.columns.name == "90% profile likelihood"
    assert_allclose(table["p"][1:], model.drop1()["p"], rtol=1e-6)
    assert np.array_equal(np.sign(table["z"]), np.sign(model.coef))
    odds = model.odds_ratios(0.9, "profile")
    assert_allclose(odds[["odds_ratio", "lower", "upper"]], np.exp(table[["coef", "lower", "upper"]][1:]))
    assert "90% profile likelihood" in model.summary(0.9, "profile")


def test_drop1_and_lr_test_are_differences_of_deviance(survey, case):
    outcome, options = case
    survey.loc[:9, "u"] = np.nan
    model = logreg.fit(f"{outcome} ~ x * g + u", survey, weights="w", **options)
    table = model.drop1()
    assert list(table.index) == ["u", "x:g"]
    for term, rest in (("u", "x * g"), ("x:g", "x + g + u")):
        smaller = logreg.fit(f"{outcome} ~ {rest}", survey[model.rows], weights="w", **options)
        statistic, df = smaller.deviance - model.deviance, model.coef.size - smaller.coef.size
        assert_allclose(table.loc[term], [df, statistic, stats.chi2.sf(statistic, df)], rtol=1e-6)
        assert_allclose(model.lr_test(smaller)[:3], [statistic, df, stats.chi2.sf(statistic, df)], rtol=1e-6)


@pytest.mark.parametrize(
    ("larger", "smaller", "df"),
    [
        ("poly(x, 3)", "x", 2),
        ("x + u", "I(x + u)", 1),
        ("g", "I(g == 'b')", 1),
        ("x + u", "u + offset(x)", 1),
        ("x", "1", 1),
    ],
)
def test_nesting_is_judged_by_the_columns_not_their_names(survey, larger, smaller, df):
    assert logreg.fit(f"y ~ {larger}", survey).lr_test(logreg.fit(f"y ~ {smaller}", survey)).df == df


@pytest.mark.parametrize(
    ("smaller", "options", "message"),
    [
        ("y ~ o", {}, "not nested"),
        ("y ~ log(u)", {}, "not nested"),
        ("y ~ x + offset(o)", {}, "not nested"),
        ("y ~ x", {"link": "probit"}, "not nested"),
        ("y ~ x + u + g", {}, r"larger.lr_test\(smaller\)"),
        ("y ~ u + x", {}, "same model"),
        ("y ~ x", {"weights": "w"}, "outcomes or weights"),
        ("y ~ x", {"robust": True}, "model's own variance"),
        ("y ~ x", {"alpha": 1.0}, "penalised"),
    ],
)
def test_lr_test_refuses(survey, smaller, options, message):
    with pytest.raises(ValueError, match=message):
        logreg.fit("y ~ x + u", survey).lr_test(logreg.fit(smaller, survey, **options))


@pytest.mark.parametrize("options", [{"robust": True}, {"cluster": "school"}, {"sampling_weights": "s"}])
def test_sandwich_errors_get_wald_tests_only(survey, options):
    model = logreg.fit("y ~ x + g", survey, **options)
    with pytest.raises(ValueError, match="model's own variance"):
        model.conf_int(method="profile")
    table = model.drop1()
    assert table.columns.name == "Wald"
    assert_allclose(
        table["chisq"],
        [
            (model.coef[1] / model.se[1]) ** 2,
            model.coef[2:] @ np.linalg.solve(model.cov[2:, 2:], model.coef[2:]),
        ],
    )


def test_marginal_effects_are_statsmodels(survey):
    X = survey[["x", "u"]]
    for outcome, peer in (("y", sm.Logit), ("kind", sm.MNLogit)):
        table = logreg.fit(X, survey[outcome]).marginal_effects()
        effects = peer(survey[outcome], sm.add_constant(X)).fit(disp=0).get_margeff()
        assert_allclose(table["effect"], effects.margeff.T.ravel(), rtol=1e-6)
        assert_allclose(table["se"], effects.margeff_se.T.ravel(), rtol=1e-6)


def test_a_variable_has_one_effect_through_all_its_terms(survey, case):
    outcome, options = case
    survey = survey[:120]
    model = logreg.fit(f"{outcome} ~ x * g + I(x**2) + log(u) + s", survey, weights="w", offset="o", **options)

    def effects(model):
        def mean(**changes):
            return np.average(model.predict_proba(survey.assign(**changes)), axis=0, weights=survey.w)

        def slope(name):
            return (mean(**{name: survey[name] + 1e-4}) - mean(**{name: survey[name] - 1e-4})) / 2e-4

        values = np.transpose(
            [slope("x"), mean(g="b") - mean(g="a"), mean(g="c") - mean(g="a"), slope("u"), slope("s")]
        )
        return values[1] if outcome == "y" else values.ravel()

    table = model.marginal_effects()
    assert list(table.index.get_level_values(-1)[:5]) == ["x", "g[b]", "g[c]", "u", "s"]
    assert_allclose(table["effect"], effects(model), rtol=1e-5, atol=1e-8)
    if outcome == "y":  # the other families' gradients are checked on a smaller model
        assert_allclose(table["se"], delta_se(model, effects), rtol=1e-4)


def test_effects_by_differences_equal_those_by_derivatives(survey, case):
    outcome, options = case
    plain, wrapped = (logreg.fit(f"{outcome} ~ {x} + u", survey, **options) for x in ("x", "I(2 * x)"))
    assert_allclose(wrapped.marginal_effects()[["effect", "se"]], plain.marginal_effects()[["effect", "se"]], rtol=1e-6)


def test_an_infinitely_steep_term_has_no_slope(survey):
    model = logreg.fit("y ~ x + sqrt(k)", survey)
    with pytest.raises(ValueError, match="k has no slope"):
        model.marginal_effects()
    assert list(model.marginal_effects(variables=["x"]).index) == ["x"]


def test_intervals_for_two_classes_are_statsmodels(survey):
    peer = smf.glm("y ~ x + g", survey, family=sm.families.Binomial()).fit(tol=1e-13).get_prediction(survey)
    _, lower, upper = logreg.fit("y ~ x + g", survey).predict_interval(survey, 0.9)
    assert_allclose(np.column_stack([lower[:, 1], upper[:, 1]]), peer.conf_int(alpha=0.1), rtol=1e-6)
    assert_allclose(lower[:, 0], 1 - upper[:, 1])


@pytest.mark.parametrize(("outcome", "family"), [("kind", "multinomial"), ("grade", "ordinal")])
def test_intervals_for_more_classes_use_the_delta_method(survey, outcome, family):
    X = survey[["x", "u"]]
    model = logreg.fit(X, survey[outcome], family=family)
    estimate, lower, upper = model.predict_interval(X)
    margin = stats.norm.ppf(0.975) * delta_se(model, lambda m: stats.logistic.ppf(m.predict_proba(X)))
    assert_allclose(
        [lower, upper],
        stats.logistic.cdf(stats.logistic.ppf(estimate) + np.array([-margin, margin])),
        rtol=1e-6,
    )


@pytest.mark.parametrize("link", ["Logit", "Probit"])
def test_residuals_and_influence_are_statsmodels(survey, link):
    family = sm.families.Binomial(getattr(sm.families.links, link)())
    peer = smf.glm("k + I(t - k) ~ x + g", survey, family=family).fit(tol=1e-13)
    model = logreg.fit("k ~ x + g", survey, trials="t", link=link.lower())
    table, leverage = model.influence(), peer.get_hat_matrix_diag(observed=False)
    assert_allclose(
        table[["fitted", "deviance", "pearson"]].T,
        [peer.mu, peer.resid_deviance, peer.resid_pearson],
        atol=1e-7,
    )
    assert_allclose(model.residuals("response"), survey.k / survey.t - peer.mu, atol=1e-7)
    assert_allclose(table["leverage"], leverage, rtol=1e-6)
    assert_allclose(table["cooks"], peer.resid_pearson**2 * leverage / (1 - leverage) ** 2 / 4, rtol=1e-4)


def test_cooks_distance_tracks_deleting_the_row(survey, case):
    outcome, options = case
    X, y = survey[["x", "u"]].to_numpy(), survey[outcome].to_numpy()
    model = logreg.fit(X, y, **options)
    table = model.influence()
    assert table["leverage"].sum() == pytest.approx(fit_of(model).n_parameters)
    assert (table["deviance"] ** 2).sum() == pytest.approx(model.deviance)
    for row in range(5):
        without = logreg.fit(np.delete(X, row, 0), np.delete(y, row), **options)
        step = (fit_of(without).theta - fit_of(model).theta)[fit_of(model).free]
        distance = step @ np.linalg.solve(covariance_of(model), step) / fit_of(model).n_parameters
        assert table["cooks"][row] == pytest.approx(distance, rel=0.15)  # one Newton step, not a refit


def test_influence_of_a_weighted_row_is_that_of_each_copy(survey):
    copies = survey.loc[survey.index.repeat(survey.w)]
    expected = logreg.fit("y ~ x + g", copies).influence()[~copies.index.duplicated()]
    assert_allclose(logreg.fit("y ~ x + g", survey, weights="w").influence(), expected, rtol=1e-6)


def test_many_rows_need_no_square_matrix():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200_000, 4)), rng.random(200_000) < 0.1
    logreg.fit(X[:500], y[:500], firth=True).influence()  # compile outside the measurement
    tracemalloc.start()
    table = logreg.fit(X, y, firth=True).influence()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
    assert table["leverage"].sum() == pytest.approx(5)


def test_tables_do_not_share_their_headings():
    model = logreg.fit(np.arange(6.0)[:, None], [0, 1, 0, 0, 1, 1])
    model.table().columns.name = "mine"
    assert model.table().columns.name == "95% Wald"
