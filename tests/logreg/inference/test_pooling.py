"""Rubin's rules."""

import json
import math
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import logreg
from logreg.saving import dumps, loads

from .sampled import KINDS, case

FROM_R = [json.loads(line) for line in (Path(__file__).parent / "sampled.jsonl").read_text().splitlines()]


@pytest.fixture(scope="module")
def sets():
    return case(5)[0]


def fits(sets, formula="y ~ x + g", **options):
    return [logreg.fit(formula, data, **options) for data in sets]


def by_hand(estimates, errors):
    """The estimate, its standard error and the large-sample degrees of freedom."""
    m, within = len(estimates), np.mean(np.square(errors), axis=0)
    between = np.var(estimates, axis=0, ddof=1) * (m + 1) / m
    return np.mean(estimates, axis=0), np.sqrt(within + between), (m - 1) * (1 + within / between) ** 2


@pytest.mark.parametrize("r", [r for r in FROM_R if KINDS[r["seed"] % 6] == "pool"], ids=lambda r: r["seed"])
def test_generated_imputations_agree_with_mice_and_mitools(r):
    sets, formula, options = case(r["seed"])
    models = fits(sets, formula, **options)
    pooled, large = logreg.pool(models), logreg.pool(models, df=math.inf)
    for name in ("coef", "se", "df", "fmi", "p"):
        assert_allclose(pooled.table()[name], r[name], rtol=1e-6)
    assert_allclose(large.table().df, r["large_df"], rtol=1e-6)
    for model, df in zip((pooled, large), r["f_df"], strict=True):
        test = model.wald_test("g")
        assert_allclose([test.statistic, test.df_denominator, test.p], [r["f"], df, stats.f.sf(r["f"], 2, df)], 1e-6)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("grade ~ x + g", {"family": "multinomial"}),
        ("grade ~ x + g", {"family": "ordinal"}),
        ("share ~ x + I(2 * x) + z", {"family": "fractional"}),
        ("y ~ ns(x, knots=[0], lower_bound=-3, upper_bound=3) + scale(z) + I(g == 'a')", {"cluster": ["unit", "year"]}),
        ("y ~ x", {"firth": True}),
        ("y ~ x + (1 | unit)", {}),
        ("y ~ x + strata(unit)", {}),
        ("y ~ x | unit", {"cluster": "unit"}),
    ],
)
def test_every_kind_of_model_is_pooled_printed_and_saved(sets, formula, options):
    models = fits(sets[:3], formula, **options)
    pooled = logreg.pool(iter(models), df=math.inf)
    coef, se, df = by_hand([model.coef for model in models], [model.se for model in models])
    assert_allclose([pooled.coef, pooled.se], [coef, se], rtol=1e-9)
    assert_allclose(pooled.conf_int()[..., 1], coef + stats.t.ppf(0.975, df) * se, rtol=1e-7)
    assert "Rubin's rules" in pooled.summary() and "fmi" in pooled.summary()._repr_html_()
    for copy in (loads(dumps(pooled)), pickle.loads(pickle.dumps(pooled))):
        assert_array_equal(copy.table(), pooled.table())
        assert_array_equal(copy.models[1].coef, models[1].coef)
        with pytest.raises(ValueError, match="training rows"):
            _ = copy.models[0].rows


def test_odds_ratios_tests_and_predictions_follow_from_the_coefficients(sets):
    pooled = logreg.pool(fits(sets))
    found = pooled.table()
    assert_allclose(pooled.odds_ratios(), np.c_[np.exp(found[["coef", "lower", "upper"]]), found.p][1:])
    assert_allclose([pooled.drop1().p["x"], pooled.wald_test("2 * x = 0").p], found.p["x"])
    assert_allclose(pooled.predict_proba({"x": 0.0, "g": "a"})[0, 1], 1 / (1 + np.exp(-pooled.coef[0])))
    assert f"{pooled.odds_ratios().odds_ratio['x']:.2f}" in str(logreg.table(pooled, crude=True))


def test_averages_over_the_rows_are_made_in_each_set_and_pooled(sets):
    models = fits(sets)
    pooled = logreg.pool(models, df=math.inf)
    for call, scale in [
        (lambda model: model.margins("g", level=0.9), np.asarray),
        (lambda model: model.marginal_effects(0.9), np.asarray),
        (lambda model: model.compare("x", (0, 1), by="g", level=0.9), np.asarray),
        (lambda model: model.compare("g", scale="ratio", level=0.9), np.log),
    ]:
        frames, found = list(map(call, models)), call(pooled)
        estimate, se, df = by_hand([scale(frame.iloc[:, 0]) for frame in frames], [frame.se for frame in frames])
        assert_allclose([scale(found.iloc[:, 0]), found.se], [estimate, se])
        assert_allclose(scale(found.upper), estimate + stats.t.ppf(0.95, df) * se)
    assert_allclose(pooled.compare("x", scale="odds_ratio").drop(columns="se"), pooled.odds_ratios().loc[["x"]])
    with pytest.raises(ValueError, match="different values or subgroups"):
        pooled.margins(by="x")


def test_identical_fits_have_no_variance_between_them(sets):
    model = fits(sets[:1])[0]
    pooled = logreg.pool([model, model], df=math.inf)
    assert_allclose(pooled.table().iloc[:, :6], model.table())
    assert_allclose(pooled.wald_test("g").p, model.wald_test("g").p)
    assert "no imputed value reached the model" in pooled.summary()


def test_what_a_sandwich_cannot_see_in_each_set_has_no_pooled_error(sets):
    pooled = logreg.pool(fits(sets, "y ~ g", cluster="g"))
    assert np.isnan(pooled.se).all()


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ ns(x, df=3)", r"ns\(x, df=3\) took other constants.*knots=\[.*lower_bound="),
        ("y ~ poly(x, 2)", "raw=True"),
        ("y ~ scale(x)", "center=50"),
        ("y ~ I(x - mean(x))", "Write the constants"),
        ("y ~ z + offset(center(x))", "Subtract a number"),
    ],
)
def test_constants_learnt_from_an_imputed_column_are_refused(sets, formula, message):
    with pytest.raises(ValueError, match=message):
        logreg.pool(fits(sets[:2], formula))


def test_the_advice_on_knots_works_and_the_order_of_rows_does_not_matter(sets):
    with pytest.raises(ValueError) as refusal:
        logreg.pool(fits(sets, "y ~ ns(x, df=3)"))
    shuffled = [data.sample(frac=1, random_state=seed) for seed, data in enumerate(sets)]
    formula = f"y ~ ns(x, {str(refusal.value).rpartition(': ')[2]}) + poly(z, 2)"
    assert_allclose(logreg.pool(fits(shuffled, formula)).table(), logreg.pool(fits(sets, formula)).table(), rtol=1e-6)


@pytest.mark.parametrize(
    ("formula", "change", "options", "message"),
    [
        ("y ~ x", {}, {}, "differ in their terms"),
        ("y ~ x + g", {}, {"link": "probit"}, "family or link"),
        ("y ~ x + g", {}, {"classes": [1, 0]}, "classes"),
        ("y ~ x + g", {}, {"robust": True}, "kind of standard errors"),
        ("y ~ x + g", {}, {"offset": "share"}, "offset"),
        ("y ~ x + g + (1 | unit)", {}, {}, "groups"),
        ("y ~ x + g", {}, {"reference": {"g": "b"}}, "g has the levels"),
        ("y ~ x + g", {"g": lambda data: data.g.replace("a", "b")}, {}, "g has the levels.*Merge"),
        ("y ~ x + g", {"x": 1.0}, {}, "x is aliased in one"),
        ("y ~ x + g", {}, {"alpha": 1}, "model 2 has none"),
    ],
)
def test_models_that_differ_are_refused(sets, formula, change, options, message):
    with pytest.raises(ValueError, match=message):
        logreg.pool([*fits(sets[:1]), logreg.fit(formula, sets[1].assign(**change), **options)])


def test_other_refusals(sets):
    models = fits(sets[:2])
    pooled, grouped = logreg.pool(models), logreg.pool(fits(sets[:2], "y ~ x | unit"))
    for call, message in [
        (lambda: logreg.pool(models[:1]), "two or more"),
        (lambda: logreg.pool(models[0]), "a list of models"),
        (lambda: logreg.pool(sets), "needs a Model"),
        (lambda: logreg.pool([pooled, pooled]), "pooled again"),
        (lambda: logreg.pool(*models), "pool\\(\\[a, b\\]\\)"),
        (lambda: logreg.pool(models, df=-1), "df must be"),
        (lambda: pooled.conf_int(method="profile"), "a pooled model lacks"),
        (lambda: pooled.lr_test(models[0]), "a pooled model lacks"),
        (pooled.residuals, "each of a pooled model's .models"),
        (lambda: grouped.predict(sets[0]), "groups' effects"),
        (lambda: grouped.effect("x"), "groups' effects"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize("names", ["x", ["g", "x"]])
def test_margins_of_an_imputed_number_are_at_the_first_sets_quartiles(sets, names):
    models = fits([data.assign(x=data.x + k / 10) for k, data in enumerate(sets)])
    values = models[0].margins("x").index.tolist()
    frames = [model.margins(names, at={"x": values}) for model in models]
    found = logreg.pool(models).margins(names)
    assert found.index.equals(frames[0].index)
    assert_allclose(found[["estimate", "se"]].T, by_hand([f.estimate for f in frames], [f.se for f in frames])[:2])
