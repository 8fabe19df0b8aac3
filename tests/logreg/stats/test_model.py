"""Prediction, the summary, and a model's life after the fit."""

import pickle

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm
import sympy
from numpy.testing import assert_allclose

import logreg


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
    assert pickle.loads(pickle.dumps(model)).influence().equals(model.influence())


def test_a_state_whose_parts_disagree_is_refused(survey):
    state = logreg.fit("y ~ x", survey).to_state()
    with pytest.raises(ValueError, match="theta"):
        logreg.Model.from_state({**state, "theta": np.zeros(5)})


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
    for ask in (model.predict_proba, model.residuals, model.to_state):
        with pytest.raises(ValueError, match="likelihood"):
            ask()


def test_a_derived_link_is_a_two_class_model(survey, derived):
    survey["label"] = np.array(["no", "yes"])[survey.y]
    model = logreg.fit("label ~ x + u", survey, family=derived["cauchit"])
    problem = sm.GLM(survey.y, sm.add_constant(survey[["x", "u"]]), sm.families.Binomial(sm.families.links.Cauchy()))
    peer = problem.fit(problem.fit().params, method="newton")
    assert_allclose([model.coef, model.se], [peer.params, peer.bse], rtol=1e-6)
    assert_allclose(model.predict_proba(survey)[:, 1], peer.predict(), rtol=1e-6)
    assert_allclose([model.deviance, model.null_deviance], [peer.deviance, peer.null_deviance])
    assert set(model.predict(survey)) == {"no", "yes"}
