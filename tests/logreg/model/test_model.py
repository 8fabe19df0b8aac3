"""Prediction, the summary, and a model's life after the fit."""

import copy
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm
import sympy
from numpy.testing import assert_allclose

import logreg
from logreg.model.fitted import Fitted


def test_columns_are_matched_by_name(survey):
    model = logreg.fit(survey[["x", "u"]], survey.y)
    usual = model.predict_proba(survey[["x", "u"]].to_numpy())
    swapped = survey[["g", "u", "x"]]
    for new in (swapped, pl.from_pandas(swapped), pa.table(swapped), swapped.to_dict("list")):
        assert_allclose(model.predict_proba(new), usual)
    assert_allclose(model.predict_proba(survey.loc[0, ["u", "x"]]), usual[:1])
    with pytest.raises(ValueError, match="no column 'u'"):
        model.predict_proba(survey[["x", "o"]])
    with pytest.raises(ValueError, match="2 columns"):
        model.predict_proba(np.ones((4, 3)))


def test_a_missing_value_spoils_its_own_row_only(survey, case):
    outcome, options = case
    new = survey[:5].assign(x=[0, np.nan, 1, 2, 3])
    for model in (
        logreg.fit(f"{outcome} ~ x", survey, **options),
        logreg.fit(survey[["x"]], survey[outcome], **options),
    ):
        for values in (model.predict_proba(new), *model.predict_interval(new)):
            assert np.array_equal(np.isnan(values).all(axis=1), new.x.isna())
        assert np.array_equal(np.delete(model.predict_proba(new), 1, 0), model.predict_proba(new.dropna()))
        assert np.isnan(model.predict(new)[1])


def test_one_new_row_gets_the_coding_of_the_fit(survey):
    model = logreg.fit("y ~ poly(x, 2) + bs(u, df=4) + scale(s) + g", survey)
    assert_allclose(model.predict_proba(survey[7:8]), model.predict_proba()[7:8])
    with pytest.raises(ValueError, match=r"\bg\b.*'z'|'z'.*\bg\b"):
        model.predict(survey.assign(g="z"))


def test_offsets_at_prediction(survey):
    named, given = (logreg.fit("y ~ x", survey, offset=offset) for offset in ("o", survey.o))
    fitted = named.predict_proba()
    assert_allclose(named.predict_proba(survey), fitted)
    assert_allclose(given.predict_proba(survey, offset=survey.o), fitted)
    assert_allclose(logreg.fit("y ~ x + offset(o)", survey).predict_proba(survey), fitted)
    with pytest.raises(ValueError, match="give offset="):
        given.predict_proba(survey)


def test_threshold(survey):
    model = logreg.fit("y ~ x", survey)
    assert np.array_equal(model.predict(survey, threshold=0.3), model.predict_proba(survey)[:, 1] > 0.3)
    with pytest.raises(ValueError, match="two classes"):
        logreg.fit("kind ~ x", survey).predict(survey, threshold=0.3)


def test_files(survey, tmp_path):
    path = tmp_path / "survey.csv"
    survey[["x", "g", "t", "o", "k", "kind"]].to_csv(path, index=False)
    for formula, options in (("k ~ x + g", {"trials": "t", "offset": "o"}), ("kind ~ x + g", {})):
        model = logreg.fit(formula, path, **options)
        assert_allclose(model.coef, logreg.fit(formula, survey, **options).coef)
        assert_allclose(model.predict_proba(path), model.predict_proba())
        assert_allclose(model.observed(path), model.observed())
    assert "the last column, kind, is the outcome" in logreg.fit(None, path).summary()


def test_libsvm_files_of_any_width(tmp_path):
    for name, text in {
        "fit": "+1 1:1 3:2\n-1 2:1\n+1 2:1 3:1\n-1 1:2\n",
        "narrow": "-1 1:1\n",
        "wide": "-1 1:1 9:5\n",
    }.items():
        (tmp_path / name).write_text(text * 3)
    model = logreg.fit(None, tmp_path / "fit", alpha=1.0)
    for name in ("narrow", "wide"):
        assert_allclose(model.predict_proba(tmp_path / name), model.predict_proba([[1, 0, 0]] * 3))


def test_effect_holds_the_others_at_typical_values(survey):
    model = logreg.fit("y ~ x + u", survey)
    curve = model.effect("x", [-1, 2])
    interval = model.predict_interval({"x": [-1, 2], "u": [survey.u.mean()] * 2})
    assert_allclose(curve[["probability", "lower", "upper"]].T, np.array(interval)[:, :, 1])
    on_arrays = logreg.fit(survey[["x", "u"]], survey.y).effect("x")
    assert_allclose(on_arrays["upper"], model.effect("x")["upper"])
    by_level = logreg.fit("kind ~ g + x", survey).effect("g")
    assert_allclose(by_level.groupby("value")["probability"].sum()[["a", "b", "c"]], 1)


def test_later_edits_of_the_data_change_nothing_silently(survey):
    X, y, weights = survey[["x", "u"]].to_numpy().copy(), survey.y.to_numpy(float), survey.w.to_numpy(float)
    model = logreg.fit(X, y, weights=weights)
    summary, tests = str(model.summary()), model.drop1()
    y[:], weights[:], model.coef[:] = 0, 1, 0
    assert model.drop1().equals(tests)
    X[0, 0] += 1
    assert str(model.summary()) == summary
    with pytest.raises(ValueError, match="changed after the fit"):
        model.drop1()


def test_later_edits_of_a_table_change_nothing_silently(survey):
    model = logreg.fit("y ~ log(u)", survey)
    effects = model.marginal_effects()
    survey.loc[:, "u"] *= 2
    assert model.marginal_effects().equals(effects)


def test_an_edit_of_the_memory_under_a_table_changes_nothing_silently(survey):
    values = survey[["y", "u"]].to_numpy(float, copy=True)
    model = logreg.fit("y ~ log(u)", pd.DataFrame(values, columns=["y", "u"], copy=False))
    effects = model.marginal_effects()
    values[:, 1] *= 2
    if pd.__version__.startswith("2."):  # the fit has copied the columns
        assert model.marginal_effects().equals(effects)
    else:
        with pytest.raises(ValueError, match="changed after the fit"):
            model.marginal_effects()


def test_a_loaded_model_does_all_that_needs_no_rows(survey, case, tmp_path):
    outcome, options = case
    model = logreg.fit(f"{outcome} ~ x + g", survey, cluster="school", offset="o", **options)
    model.save(tmp_path / "model.json")
    loaded = logreg.load(tmp_path / "model.json")
    assert str(loaded.summary()) == str(model.summary())
    assert loaded.table().equals(model.table())
    assert np.array_equal(loaded.predict_interval(survey), model.predict_interval(survey))
    for ask in (loaded.influence, loaded.marginal_effects, loaded.predict, lambda: loaded.rows):
        with pytest.raises(ValueError, match="a saved model does not hold"):
            ask()
    assert loaded.drop1().equals(model.drop1())  # Wald tests need no rows


@pytest.mark.parametrize("options", [{}, {"cluster": "school", "weights": "w", "offset": "o"}, {"firth": True}])
@pytest.mark.parametrize("formula", ["y ~ ns(x, df=3) + g + u + I(2 * u)", None])
def test_a_pickle_holds_nothing_of_the_rows(make_survey, formula, options):
    sizes = []
    for survey in (make_survey(0, 300), make_survey(0, 6000)):
        given = {name: survey[value] if isinstance(value, str) else value for name, value in options.items()}
        new = survey if formula else survey[["x", "u"]]
        model = logreg.fit(formula, survey, **options) if formula else logreg.fit(new, survey.y, **given)
        offset = {"offset": survey.o} if "offset" in options else {}
        expected = model.predict_interval(new, **offset)  # whatever this caches must stay behind too
        sizes.append(len(pickle.dumps(model)))
        back = pickle.loads(pickle.dumps(model))
        assert np.array_equal(back.predict_interval(new, **offset), expected)
        with pytest.raises(ValueError, match="nor a pickled one"):
            back.influence()
    assert abs(sizes[1] - sizes[0]) < 200


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_keeps_its_rows(survey, duplicate):
    model = logreg.fit("y ~ x + g", survey)
    assert duplicate(model).influence().equals(model.influence())


def test_a_model_shows_only_documented_attributes(survey):
    pages = "".join(page.read_text(encoding="utf-8") for page in (Path(__file__).parents[3] / "docs").glob("*.md"))
    shown = [name for name in dir(logreg.fit("y ~ x", survey)) if not name.startswith("_")]
    assert [name for name in shown if not re.search(rf"`{name}[`(]", pages)] == []


@pytest.mark.parametrize("outcome", ["y", "kind"])
def test_a_model_and_an_estimator_have_one_interface(survey, outcome):
    X = survey[["x", "u"]]
    new = survey[["u", "g", "x"]].assign(x=survey.x.where(survey.index > 0))
    for fitted in (logreg.fit(X, survey[outcome]), logreg.LogisticRegression().fit(X, survey[outcome])):
        face = Fitted(fitted)
        assert (face.classes, face.inputs()) == (sorted(set(survey[outcome])), {"x": None, "u": None})
        assert np.isnan(face.predict_proba(new)[0]).all()
        assert_allclose(face.predict_proba(new)[1:], fitted.predict_proba(X)[1:], rtol=1e-14)


def test_the_summary_says_what_was_fitted(survey):
    model = logreg.fit("y ~ x + g", survey, reference={"g": "b"}, cluster="school")
    text = str(model.summary())
    for part in (
        "P(y = 1)",
        "g = b",
        "400",
        "clustered (25 clusters)",
        "95% Wald",
        f"{model.bic:.3f}",
        "McFadden",
    ):
        assert part in text
    printed = next(line for line in text.splitlines() if line.startswith("x ")).split()[1:]
    assert_allclose([float(cell) for cell in printed], model.table().loc["x"], rtol=0.05)
    assert "0|1" in logreg.fit("grade ~ x", survey, family="ordinal").summary()
    assert "r vs p" in logreg.fit("kind ~ x", survey).summary()


def test_labels_stay_text(survey):
    survey["g"] = survey.g.map({"a": "<b>a", "b": "<script>b", "c": "\x1b[2Jc"})
    summary = logreg.fit("g ~ x", survey).summary()
    assert "<script>" not in summary._repr_html_() and "&lt;script&gt;b" in summary._repr_html_()
    assert "\x1b" not in str(summary)


@pytest.fixture(scope="module")
def derived():
    from logreg.derive import likelihood

    eta, y = sympy.symbols("eta y", real=True)
    mu = sympy.Rational(1, 2) + sympy.atan(eta) / sympy.pi
    return {
        "poisson": likelihood(y * eta - sympy.exp(eta), eta=eta, y=y, mean=sympy.exp(eta)),
        "cauchit": likelihood(y * sympy.log(mu) + (1 - y) * sympy.log(1 - mu), eta=eta, y=y, mean=mu),
    }


def test_a_derived_likelihood_of_counts(survey, derived):
    model = logreg.fit("count ~ x + u", survey, family=derived["poisson"], offset="o", robust=True)
    peer = sm.Poisson(survey["count"], sm.add_constant(survey[["x", "u"]]), offset=survey.o).fit(disp=0, cov_type="HC0")
    assert_allclose([model.coef, model.se], [peer.params, peer.bse], rtol=1e-6)
    assert_allclose(model.predict(survey), peer.predict(), rtol=1e-6)
    assert_allclose(model.residuals("response"), peer.resid, atol=1e-6)
    assert model.influence()["leverage"].sum() == pytest.approx(3)
    assert_allclose(model.marginal_effects()["effect"], model.coef[1:] * survey["count"].mean())
    assert "count" in model.summary()
    glm = sm.GLM(survey["count"], peer.model.exog, sm.families.Poisson(), offset=survey.o).fit(tol=1e-13)
    assert_allclose([model.deviance, model.null_deviance], [glm.deviance, glm.null_deviance])
    assert list(model.effect("x")) == ["value", "class", "mean", "lower", "upper"]
    assert_allclose(model.residuals(), glm.resid_deviance, atol=1e-6)
    for ask, cause in ((model.predict_proba, "no classes"), (lambda: model.residuals("pearson"), "no variance")):
        with pytest.raises(ValueError, match=cause):
            ask()


def test_a_derived_likelihood_has_no_mean_in_an_empty_cell(survey, derived):
    data = survey.assign(high=(survey.u > 3) & (survey.g != "c"))
    model = logreg.fit("count ~ g * high", data, family=derived["poisson"])
    with pytest.warns(logreg.NotEstimableWarning):
        means = model.predict({"g": ["c", "c"], "high": [False, True]})
    assert_allclose(means, [data["count"][data.g == "c"].mean(), np.nan])


def test_a_derived_link_is_a_two_class_model(survey, derived):
    survey["label"] = np.array(["no", "yes"])[survey.y]
    model = logreg.fit("label ~ x + u", survey, family=derived["cauchit"])
    problem = sm.GLM(survey.y, sm.add_constant(survey[["x", "u"]]), sm.families.Binomial(sm.families.links.Cauchy()))
    peer = problem.fit(problem.fit().params, method="newton")
    assert_allclose([model.coef, model.se], [peer.params, peer.bse], rtol=1e-6)
    assert_allclose(model.predict_proba(survey)[:, 1], peer.predict(), rtol=1e-6)
    assert_allclose([model.deviance, model.null_deviance], [peer.deviance, peer.null_deviance])
    assert set(model.predict(survey)) == {"no", "yes"}


@pytest.mark.parametrize(("weight", "totals"), [(1 / 3, "0: 1, 1: 0.666667"), (175233.0369, "0: 525,699, 1: 350,466")])
def test_weighted_class_totals_have_six_digits(weight, totals):
    model = logreg.fit("y ~ x", {"y": [0, 1, 0, 1, 0], "x": [1, 2, 3, 4, 5]}, sampling_weights=weight)
    assert f" {totals}\n" in str(model.summary())
