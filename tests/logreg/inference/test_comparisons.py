"""Margins, comparisons and marginal effects, against predictions that are averaged by hand."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.special import expit
from statsmodels.tools.numdiff import approx_fprime

import logreg
from logreg import NotEstimableWarning
from logreg.data.formula import Coding
from logreg.inference import averages, grid, slopes


def mean_of(model, rows, **changes):
    means = np.average(model.predict_proba(rows.assign(**changes)), axis=0, weights=rows.w)
    return means[1:] if len(means) == 2 else means


@pytest.mark.parametrize(
    "terms",
    ["poly(x, 2) * g + log(u)", "g:u + x:C(t, Sum)", "g * C(t, Poly) + I(x * u)", "x + u + I(g == 'b' & x > 0) - 1"],
)
def test_margins_are_mean_predictions(survey, case, terms, monkeypatch):
    monkeypatch.setattr(averages, "_ROWS", 256)
    outcome, options = case
    terms = terms.replace(" - 1", "") if "family" in options else terms
    model = logreg.fit(f"{outcome} ~ {terms} + offset(u / 9)", survey, weights="w", offset="o", **options)
    found = model.margins("g", by=survey.school % 2, at={"u": [2, 3.5]})
    parts = [rows for _, rows in survey.groupby(survey.school % 2)]
    expected = [mean_of(model, rows, g=g, u=u) for u in (2, 3.5) for rows in parts for g in "abc"]
    assert_allclose(found["estimate"], np.transpose(expected).ravel(), rtol=1e-10)
    assert found.index.names[-3:] == ["u", "school", "g"]
    expected = [mean_of(model, survey, u=u) for u in (2, 3.5)]
    assert_allclose(model.margins("u", [2, 3.5])["estimate"], np.transpose(expected).ravel(), rtol=1e-10)
    moved = mean_of(model, survey, x=survey.x - 2) / mean_of(model, survey)
    assert_allclose(model.compare("x", step=-2, scale="ratio")["estimate"], moved, rtol=1e-10)


@pytest.mark.parametrize(("outcome", "options"), [("y", {}), ("kind", {}), ("grade", {"family": "ordinal"})])
def test_the_odds_ratio_of_a_plain_term_is_that_of_its_coefficient(survey, outcome, options):
    model = logreg.fit(f"{outcome} ~ x + g", survey, cluster="school", **options)
    table, columns = model.odds_ratios(level=0.9), ["lower", "upper", "p"]
    for name in "xg":
        found, expected = model.compare(name, scale="odds_ratio", level=0.9), table.filter(regex=rf"\b{name}\b", axis=0)
        assert_allclose(found[["estimate", *columns]], expected[["odds_ratio", *columns]], rtol=1e-9)
    ten = model.compare("x", values=(25, 35), scale="odds_ratio")["estimate"]
    assert_allclose(ten, table.filter(regex=r"\bx\b", axis=0)["odds_ratio"] ** 10)


def test_default_values(survey):
    data = survey.assign(b=survey.t % 2, band=survey.g.map({"a": "120+", "b": "40-79", "c": "0-39"}))
    model = logreg.fit("y ~ x + b + band + w", data, reference={"band": "40-79"})
    assert list(model.compare("band").index) == ["0-39 vs 40-79", "120+ vs 40-79"]
    assert [model.compare(name).index.item() for name in "bx"] == ["1 vs 0", "+1"]
    assert list(model.margins("band").index) == ["0-39", "40-79", "120+"]
    assert list(model.margins("w").index) == [1, 2, 3]
    assert_allclose(model.margins("x").index, np.quantile(data.x, np.linspace(0, 1, 5), method="inverted_cdf"))
    assert model.margins()["estimate"].item() == pytest.approx(data.y.mean())
    assert model.margins("x", at={"x": [0, 1]}).equals(model.margins("x", [0, 1]))
    assert_allclose(model.margins(["b", "band"]), model.margins("band", at={"b": [0, 1]}))


@pytest.mark.parametrize("layout", [pd.DataFrame, np.asarray, np.asfortranarray, sp.csr_array])
def test_an_array_gives_what_a_formula_does(survey, case, layout):
    (outcome, options), data = case, survey.assign(x1=survey.x, x2=survey.u, x3=survey.t % 2 * 1.0, w=survey.w - 1)
    one = logreg.fit(layout(data[["x1", "x2", "x3"]]), data[outcome], weights=data.w, **options)
    other = logreg.fit(f"{outcome} ~ x1 + x2 + x3", data, weights="w", **options)
    for ask in (
        lambda model: model.margins("x3", by=data.g, at={"x2": 2}),
        lambda model: model.compare("x1", by="x3", scale="ratio"),
        lambda model: model.marginal_effects(by=data.g, at={"x1": [0, 1]}),
        lambda model: model.effect("x1", by="x3", at={"x2": 2}).drop(columns="class"),
    ):
        pd.testing.assert_frame_equal(ask(one), ask(other), rtol=1e-6)


def test_labels_follow_the_rows_that_were_used(survey):
    data = survey.assign(x=survey.x.mask(survey.t == 1), w=1).set_axis(survey.index[::-1])
    model, labels = logreg.fit("y ~ x + g", data), pd.cut(data.u, [1, 2, 4], labels=["low", "high"])
    used = data.dropna()
    parts = used[used.u <= 2], used[(used.u > 2) & (used.u <= 4)], used[used.u > 4]
    found = model.margins(by=labels)
    assert_allclose(found["estimate"], np.ravel([mean_of(model, rows) for rows in parts]))
    assert list(found.index[:2]) == ["low", "high"]
    with pytest.raises(ValueError, match="another order"):
        model.margins(by=labels.sort_index())


def test_chunks_give_the_same_results(survey):
    formula, ordered = "kind ~ poly(x, 2) * g + cut(u, c(1, 2, 4, 5))", survey.sort_values("g")
    whole = logreg.fit(formula, ordered, weights="w")
    chunked = logreg.fit(
        formula, pytest.importorskip("dask.dataframe").from_pandas(ordered, 4, sort=False), weights="w"
    )
    for ask in (
        lambda model: model.margins("x", by="g"),
        lambda model: model.compare("u", scale="ratio", at={"x": 0}),
        lambda model: model.marginal_effects(by="g"),
    ):
        pd.testing.assert_frame_equal(ask(chunked), ask(whole), rtol=1e-5)
    with pytest.raises(ValueError, match="read them in chunks"):
        chunked.margins(by=ordered.t)


@pytest.mark.parametrize(
    "step", ["cut(u, 3)", "I(t == 2)", "I(u > 3)", "ifelse(t > 2, 1, 0)", "floor(u)", "qcut(u, 3)"]
)
def test_a_step_has_the_effect_of_a_column_that_holds_it(survey, case, step):
    (outcome, options), name = case, "u" if "u" in step.replace("cut", "") else "t"
    column = {
        "cut(u, 3)": pd.cut(survey.u, 3), "I(t == 2)": survey.t == 2, "I(u > 3)": survey.u > 3,
        "ifelse(t > 2, 1, 0)": (survey.t > 2) * 1, "floor(u)": np.floor(survey.u), "qcut(u, 3)": pd.qcut(survey.u, 3),
    }[step]  # fmt: skip
    for terms in ("x * {}", f"log({name}) + {{}}"):
        found, expected = (
            logreg.fit(f"{outcome} ~ {terms.format(term)}", survey.assign(own=column), **options).marginal_effects()
            for term in (step, "own")
        )
        assert_allclose(found, expected, rtol=1e-5, atol=1e-9)
        assert found.index.get_level_values(-1)[-1].startswith(step)


def test_a_number_that_is_only_cut_stands_for_its_bands(survey):
    model = logreg.fit("y ~ x + cut(u, c(1, 2, 4, 5))", survey)
    assert_allclose(model.margins("u"), model.margins("u", [1.5, 3, 4.5]))
    assert_allclose(model.compare("u", scale="ratio"), model.compare("u", [1.5, 3, 4.5], "ratio"))
    with pytest.raises(ValueError, match="has no value"):
        model.compare("u", step=1)


def test_a_hinge_has_a_slope_on_one_side_only(survey):
    for hinge in ("I((t - 3) * (t > 3))", "ifelse(t > 3, t - 3, 0)", "I(pmax(t, 3))"):
        model = logreg.fit(f"y ~ x + {hinge}", survey)
        found = model.marginal_effects(variables="t", at={"t": [2, 5]})
        assert (found.iloc[0][["effect", "se"]] == 0).all()
        slope = model.coef[2] * model.predict_proba(survey.assign(t=5)).prod(axis=1).mean()
        assert found["effect"].iloc[1] == pytest.approx(slope)


def test_a_users_own_step_function_has_no_slope(survey):
    def stairs(x):
        return np.floor(x)

    with pytest.warns(NotEstimableWarning, match="no term has a slope"):
        assert logreg.fit("y ~ stairs(u)", survey).marginal_effects().isna().all(axis=None)


def test_a_filled_number_has_a_slope_and_a_flag(survey):
    data = survey.assign(x=survey.x.mask(survey.t == 1))
    model = logreg.fit("y ~ fill(x) + u", data)
    assert list(model.marginal_effects().index) == ["x", "fill(x)[missing]", "u"]
    assert_allclose(model.margins("x", 1.0)["estimate"], mean_of(model, data.assign(w=1), x=1.0))


@pytest.mark.parametrize("column", ["school", "shop"])
def test_a_lumped_or_filled_factor_has_the_levels_of_its_term(survey, column):
    data = survey.assign(g=survey.g.mask(survey.t == 1), shop="s" + survey.school.astype(str), w=1)
    model, counts = logreg.fit(f"y ~ lump({column}, 20) + fill(g)", data), data[column].value_counts()
    lumped, filled = model.margins(column)["estimate"], model.margins("g")["estimate"]
    assert len(lumped) == len(model.effect(column)) == (counts >= 20).sum() + 1
    assert len(model.marginal_effects()) == len(model.coef) - 1
    assert_allclose(lumped["(other)"], mean_of(model, data, **{column: counts.idxmin()}))
    assert_allclose(lumped["(other)"], model.margins(column, counts.idxmin())["estimate"])
    assert_allclose(filled["(missing)"], mean_of(model, data, g=None))


def test_one_point_beside_each_of_many_rows_gives_the_slope_of_two(make_survey, monkeypatch):
    model = logreg.fit("kind ~ ns(x, df=3) * g + poly(u, 2)", make_survey(n=slopes._MANY_ROWS))
    quick = model.marginal_effects(variables=["x", "u"], by="g")
    monkeypatch.setattr(slopes, "_MANY_ROWS", np.inf)
    careful = model.marginal_effects(variables=["x", "u"], by="g")
    assert not quick.equals(careful)
    assert_allclose(quick[["effect", "se"]], careful[["effect", "se"]], rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize(("base", "spread"), [(0, 0), (0, 0.8), (-9, 0.5), (2, 1.5)])
def test_many_levels_that_only_shift_the_predictor_are_interpolated(base, spread, monkeypatch):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"g": rng.integers(0, 60, 3000), "x": rng.normal(size=3000), "t": 10**6})
    data["k"] = rng.binomial(data.t, expit(base + data.x / 10 + spread * rng.normal(size=60)[data.g]))
    model = logreg.fit("k ~ C(g) + x + offset(x / 20)", data, trials="t")
    quick = model.margins("g")
    monkeypatch.setattr(grid, "_MANY_ROWS", np.inf)
    summed = model.margins("g")
    assert not quick.equals(summed)
    assert_allclose(quick, summed, rtol=1e-8)


def test_the_levels_of_a_factor_share_one_coding_of_the_rows(survey, monkeypatch):
    model, lengths = logreg.fit("y ~ C(school) * x + ns(u, df=3)", survey, alpha=1), []
    original = Coding.product_matrix
    monkeypatch.setattr(Coding, "product_matrix", lambda *given: lengths.append(given[2].n_rows) or original(*given))
    found = model.margins("school")
    assert lengths.count(len(survey)) == 1
    assert list(found) == ["estimate"]
    assert_allclose(found["estimate"], np.ravel([mean_of(model, survey.assign(w=1), school=k) for k in range(25)]))


def test_only_the_subgroups_that_reach_an_empty_cell_are_nan(survey):
    data = survey.assign(h=np.where(survey.u > 3, "v", "u")).query("g != 'c' or h != 'v'")
    model = logreg.fit("y ~ g * h + x", data)
    for scale in ("difference", "ratio", "odds_ratio"):
        with pytest.warns(NotEstimableWarning, match="0 in every row"):
            found = model.compare("h", by="g", scale=scale)
        assert list(found["estimate"].isna()) == list(found["se"].isna()) == [False, False, True]
    assert model.compare("x", scale="odds_ratio", at={"g": "c", "h": "v"})["estimate"].item() == pytest.approx(
        np.exp(model.coef[model.names.index("x")])
    )


def test_a_margins_interval_stays_a_probability(survey):
    found = logreg.fit("y ~ x", survey[:40]).margins("x", [-5, 5])
    assert (found["lower"].iloc[0], found["upper"].iloc[1]) == (0, 1)


def test_a_mixed_model_averages_over_its_random_effects(survey):
    model = logreg.fit("y ~ x + g + (1 | school)", survey.assign(y=(survey.x + np.sin(survey.school) > survey.o * 4)))
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    z = (model.coef[0] + model.coef[1] * survey.x.to_numpy())[:, None] + model.variances["sd"].item() * nodes
    expected = [(expit(z + shift) @ weights).mean() / weights.sum() for shift in (0, *model.coef[2:])]
    assert_allclose(model.margins("g")["estimate"], expected, rtol=1e-8)
    assert_allclose(model.compare("g")["se"], model.marginal_effects()["se"][1:])
    assert_allclose(model.compare("x", scale="odds_ratio")["lower"], model.odds_ratios()["lower"]["x"])
    assert len(model.margins(by="school")) == 25


@pytest.mark.parametrize("groups", ["+ strata(school)", "| school"])
def test_within_groups_there_are_odds_ratios_only(survey, groups):
    model = logreg.fit(f"y ~ x + I(x^2) + z {groups}", survey.assign(z=survey.school % 3))
    found, line = model.compare("x", (1, 3), "odds_ratio").iloc[0], np.array([2, 8])
    expected = np.exp(line @ model.coef[:2]), np.sqrt(line @ model.cov[:2, :2] @ line)
    assert_allclose(found[["estimate", "se"]], expected)
    with pytest.warns(NotEstimableWarning, match="rests on z"):
        assert model.compare("z", scale="odds_ratio").isna().all(axis=None)
    with pytest.raises(ValueError, match="own intercepts"):
        model.margins("x")


def test_errors_are_the_delta_methods(survey):
    model = logreg.fit("k ~ x * u", survey, trials="t", robust=True)

    def log_ratio(coef):
        risks = [expit(coef[0] + coef[1] * x + (coef[2] + coef[3] * x) * survey.u) for x in (0.5, -1)]
        return np.log(np.divide(*np.average(risks, axis=1, weights=survey.t)))

    found, gradient = (
        model.compare("x", (-1, 0.5), "ratio").iloc[0],
        approx_fprime(model.coef, log_ratio, centered=True),
    )
    se = np.sqrt(gradient @ model.cov @ gradient)
    assert_allclose(found[["se", "lower"]], [se, np.exp(log_ratio(model.coef) - 1.959963985 * se)], rtol=1e-6)


def test_curves_by_another_variable_say_what_is_held(survey):
    model = logreg.fit("y ~ x * g + u + s", survey, weights="w", cluster="school")
    for same in (model, pickle.loads(pickle.dumps(model))):
        found = same.effect("x", [0, 1], by="g", at={"u": 2})
        assert found.attrs["held"] == {"u": 2, "s": pytest.approx(np.average(survey.s, weights=survey.w))}
        limits = model.predict_interval(found.rename(columns={"value": "x"}).assign(**found.attrs["held"]))
        assert_allclose(found[["probability", "lower", "upper"]].T, np.array(limits)[:, :, 1])
    assert model.effect("g", by="u")["u"].nunique() == 3


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda model: model.margins("z"), "'z' is not a variable"),
        (lambda model: model.margins("g", ["a", "d"]), "'d' is not a level of g"),
        (lambda model: model.margins(["g", "x"], [1]), "one variable"),
        (lambda model: model.margins(by="school"), r"by=data\["),
        (lambda model: model.margins(by=np.arange(3)), "each of the 400 rows"),
        (lambda model: model.margins(at={"x": np.nan}), "cannot be set to nan"),
        (lambda model: model.margins(at={"x": "high"}), "x is a number"),
        (lambda model: model.margins(at={"x": []}), "at least one value"),
        (lambda model: model.margins(at="x"), "must be a dict"),
        (lambda model: model.margins(at={"x": range(200), "u": range(1, 200)}), "39,800 combinations"),
        (lambda model: model.margins("u", -1), r"log\(u\)"),
        (lambda model: model.margins(level=95), "level must"),
        (lambda model: model.compare("x", 10), "step=10"),
        (lambda model: model.compare("x", (0, 1), step=1), "not both"),
        (lambda model: model.compare("x", step=0), "other than 0"),
        (lambda model: model.compare("g", step=1), "g is a factor"),
        (lambda model: model.compare("x", scale="risk"), "scale must be"),
        (lambda model: model.compare("x", scale="odds_ratio"), "logit link"),
        (lambda model: model.effect("x", by="x"), "runs along x"),
        (lambda model: pickle.loads(pickle.dumps(model)).compare("x"), "needs the training rows"),
    ],
)
def test_refusals(survey, ask, message):
    with pytest.raises(ValueError, match=message):
        ask(logreg.fit("y ~ x + log(u) + g", survey, link="probit"))


def test_too_many_subgroups_are_refused(make_survey):
    with pytest.raises(ValueError, match="more than 10,000 subgroups"):
        logreg.fit("y ~ x + u", make_survey(n=10_001)).compare("x", by="u")
