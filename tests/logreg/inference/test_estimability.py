"""What the data do not determine is NaN, with the reason, and all else is the same under any coding."""

import json
import os
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

import logreg
from logreg.inference.estimability import NotEstimableWarning
from logreg.saving import dumps, loads

# aliased_designs.R makes this file, and larger ones.
DESIGNS = json.loads(Path(os.environ.get("LOGREG_DESIGNS", Path(__file__).parent / "aliased_designs.json")).read_text())
quietly = pytest.mark.filterwarnings("ignore::logreg.inference.estimability.NotEstimableWarning")
each_design = pytest.mark.parametrize("design", DESIGNS, ids=lambda design: f"{design['kind']} {design['formula']}")


def fitted(design, last_as_reference=False, **options):
    data, kind = pd.DataFrame(design["data"]), design["kind"]
    options["family" if kind in ("multinomial", "ordinal") else "link"] = kind
    if last_as_reference:
        # Without an intercept, the test of the first factor is that the other's reference has log-odds 0, as in R.
        names = ["cell"] if "0 +" in design["formula"] else ["g", "h", "cell"]
        options["reference"] = {name: max(data[name]) for name in names if name in data}
    return logreg.fit(design["formula"], data, weights="w", **options)


@quietly
@each_design
@pytest.mark.parametrize("last_as_reference", [False, True])
def test_tests_and_predictions_are_those_of_r(design, last_as_reference):
    model = fitted(design, last_as_reference)
    assert model.deviance == pytest.approx(design["deviance"])
    table = model.drop1()
    assert len(table) == len(design["drop1"])
    for (df, chisq), found in zip(design["drop1"].values(), table.itertuples(), strict=True):
        assert_allclose([found.df, found.chisq], [df, chisq if df else np.nan], atol=1e-5)
    expected = np.array(design["predictions"], dtype=float)
    for same in (model, loads(dumps(model)), pickle.loads(pickle.dumps(model))):
        assert_allclose(same.predict_proba(design["new"]), expected, atol=1e-5)
        assert np.array_equal(np.isnan(same.predict_interval(design["new"])), np.isnan([expected] * 3))


@quietly
@each_design
def test_marginal_effects_are_those_of_r(design):
    table = fitted(design).marginal_effects()
    assert set(table.index.get_level_values(-1)) == set(design["effects"])
    for name, expected in design["effects"].items():
        found = table[table.index.get_level_values(-1) == name]
        assert_allclose(found["effect"], np.array(expected[-len(found) :], dtype=float), atol=1e-5, err_msg=name)
        assert found["se"].isna().equals(found["effect"].isna())


@quietly
@each_design
def test_wald_tests_and_intervals_do_not_depend_on_the_reference(design):
    one, other = (loads(dumps(fitted(design, last, robust=True))) for last in (False, True))
    assert_allclose(one.predict_interval(design["new"]), other.predict_interval(design["new"]), rtol=1e-6)
    assert list(one.drop1()["df"]) == [df for df, _ in design["drop1"].values()]
    assert_allclose(one.drop1(), other.drop1(), rtol=1e-6, atol=1e-10)


@pytest.fixture
def holed(survey):
    """No row has g = c and h = v; z is the same within each level of g."""
    data = survey.assign(h=np.where(survey.u > 3, "v", "u"), z=survey.g.map({"a": 0.3, "b": 1.7, "c": 2.9}))
    return data[(data.g != "c") | (data.h != "v")]


def test_each_nan_comes_with_its_reason(holed):
    model, cell = logreg.fit("y ~ g * h + x", holed), r"g\[T.c\]:h\[T.v\] is 0 in every row"
    new = {"g": ["c", "c"], "h": ["u", "v"], "x": [0, 0]}
    with pytest.warns(NotEstimableWarning, match=cell) as caught:
        assert list(pd.isna(model.predict(new))) == [False, True]
    assert caught[0].filename == __file__
    with pytest.warns(NotEstimableWarning, match=cell):
        table = model.marginal_effects()
    assert list(table.index[table["p"].isna()]) == ["g[c]", "h[v]"]
    assert len(table.attrs["notes"]) == 2

    model = logreg.fit("y ~ g + z + x", holed)
    cause = "z is a combination of Intercept, g[T.b], g[T.c]"
    assert cause in " ".join(str(loads(dumps(model)).summary()).split())
    with pytest.warns(NotEstimableWarning, match="z has no test"):
        assert list(model.drop1()["df"]) == [1, 0, 1]
    with pytest.warns(NotEstimableWarning, match="z is a combination"):
        assert model.effect("z", [1.0])["probability"].isna().all()


@quietly
@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, sp.csr_array, pd.DataFrame])
def test_columns_of_an_array(survey, layout):
    X = np.column_stack([survey.x, survey.u, survey.s, survey.x - 3 * survey.u + 0.1])
    model, without = logreg.fit(layout(X), survey.y), logreg.fit(X[:, :3], survey.y)
    assert list(model.drop1()["df"]) == [0, 0, 1, 0]
    effects = model.marginal_effects()
    assert list(effects["effect"].isna()) == [True, True, False, True]
    assert_allclose(effects.iloc[2], without.marginal_effects().iloc[2], rtol=1e-6)
    far = np.array([[1e7, 1e7 / 3, 1, 0.1], [0, 0, 1, 0.1], [0, 0, 1, 0.1001]])
    assert list(np.isnan(model.predict_proba(layout(far))[:, 0])) == [False, False, True]


@quietly
def test_a_relation_among_large_numbers_is_judged_by_their_spread(survey):
    data = survey.assign(start=1.7e9 + np.rint(1e5 * survey.u), length=survey.t)
    data["end"] = data.start + data.length
    model = logreg.fit("y ~ start + length + end", data)
    assert not np.isnan(model.predict_proba(data)).any()
    assert np.isnan(model.predict_proba(data.assign(end=data.end + 1))).all()


@pytest.mark.parametrize("firth", [False, True])
def test_lr_test_counts_by_rank(holed, firth):
    larger = logreg.fit("y ~ g + z + x", holed, firth=firth)
    test = larger.lr_test(logreg.fit("y ~ z + x", holed, firth=firth))
    full_rank = logreg.fit("y ~ z + x + I(z^2)", holed, firth=firth).drop1().iloc[-1]
    assert_allclose([test.df, test.statistic], full_rank[["df", "chisq"]], rtol=1e-6)


def test_a_term_for_each_cluster_has_no_wald_test(survey, case):
    (outcome, options), data = case, survey.assign(site=survey.school % 6)
    model = logreg.fit(f"{outcome} ~ x + C(site)", data, cluster="site", **options)
    for same in (model, loads(dumps(model))):
        with pytest.warns(NotEstimableWarning, match=r"C\(site\) has no test: the sandwich"):
            table = same.drop1()
        assert list(table["p"].isna()) == [False, True]
    if model.coef.ndim == 1:
        at = model.names.index("x")
        assert table["chisq"]["x"] == pytest.approx((model.coef[at] / model.se[at]) ** 2)


@pytest.mark.parametrize("scale", [1e-9, 1.0, 1e9])
def test_a_sandwich_without_variance_gives_no_standard_error(survey, scale):
    data = survey.assign(s=survey.s * scale)
    model = logreg.fit("y ~ g", data, cluster="g", sampling_weights="s")
    assert "no standard error" in model.summary()
    for ask in (model.table, model.marginal_effects, lambda: model.effect("g")):
        with pytest.warns(NotEstimableWarning, match="singular"):
            assert ask()["lower"].isna().all()
    sound = (logreg.fit("y ~ g", rows, cluster="school", sampling_weights="s").se for rows in (data, survey))
    assert_allclose(*sound, rtol=1e-6, equal_nan=False)
