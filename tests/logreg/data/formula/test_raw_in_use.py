"""Raw columns once a model is in use: codes of another type, absent keys, random slopes and subgroups."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import logreg


@pytest.fixture(scope="module")
def sales():
    rng = np.random.default_rng(0)
    n = 900
    shop, site, x = rng.zipf(1.5, n) % 40, rng.integers(0, 15, n), rng.normal(size=n)
    eta = rng.normal(size=40)[shop] + rng.normal(size=15)[site] + x * rng.normal(1, 1, 15)[site]
    table = pd.DataFrame({"y": (rng.logistic(size=n) < eta) * 1, "shop": shop, "site": site, "z": rng.normal(size=n)})
    return table.assign(x=np.where(rng.random(n) < 0.2, np.nan, x), g=rng.choice(["a", "b", None], n))


@pytest.mark.parametrize("terms", ["lump(shop, 20)", "fill(lump(shop, 20)):z", "C(site)", "z + (1 | shop)"])
@pytest.mark.parametrize("form", ["{:05}", "{:.1f}"])
def test_a_code_finds_its_level_as_text_and_as_a_number(sales, terms, form):
    text = sales.assign(shop=sales.shop.map(form.format), site=sales.site.map(form.format))
    for fitted, new in ((sales, text), (text, sales), (text, sales.astype({"shop": float, "site": "category"}))):
        model = logreg.fit(f"y ~ {terms}", fitted)
        assert_allclose(model.predict_proba(new, unseen="average"), model.predict_proba(fitted), rtol=1e-13)


def test_two_texts_of_one_number_stay_apart(sales):
    model = logreg.fit("y ~ code", sales.assign(code=np.array(["01", "001", "2.0"])[sales.site % 3]))
    assert np.isnan(model.predict_proba([{"code": "2"}], unseen="missing")).all()
    with pytest.raises(ValueError, match="code holds the number 1, which could be any of"):
        model.predict_proba([{"code": 1}], unseen="average")


def test_a_long_id_as_text_keeps_all_its_digits(sales):
    table = sales.assign(site=sales.site + 2**60)
    model = logreg.fit("y ~ lump(site, 5)", table)
    assert_allclose(model.predict_proba(table.assign(site=table.site.map("{}.0".format))), model.predict_proba(table))


def test_one_dict_may_lack_a_filled_key_but_not_have_it_in_another_case(sales):
    model, design = logreg.fit("y ~ fill(x) + z", sales), logreg.Design("~ fill(x) + z").fit(sales)
    for call in (model.predict_proba, design.transform):
        assert_allclose(call({"z": 1.0}), call(pd.DataFrame({"x": [np.nan], "z": [1.0]})))
        with pytest.raises(ValueError, match="no column 'x'"):
            call([{"X": 3.0, "z": 1.0}])


@pytest.mark.parametrize(
    ("terms", "by_hand"),
    [
        ("fill(x) + (fill(x) || site)", "median + gap + (median + gap || site)"),
        ("z + (0 + fill(x, flag=FALSE) | site)", "z + (0 + median | site)"),
        ("z + (fillna(x, 0) | site)", "z + (zero | site)"),
    ],
)
def test_a_random_slope_fills_its_gaps(sales, tmp_path, terms, by_hand):
    filled = sales.assign(median=sales.x.fillna(sales.x.median()), gap=sales.x.isna() * 1.0, zero=sales.x.fillna(0))
    model, expected = logreg.fit(f"y ~ {terms}", sales), logreg.fit(f"y ~ {by_hand}", filled)
    assert model.n_obs == len(sales)
    assert_allclose(model.coef, expected.coef, rtol=1e-6)
    model.save(tmp_path / "model.json")
    sales.to_csv(tmp_path / "new.csv", index=False)
    loaded, gaps, chances = logreg.load(tmp_path / "model.json"), sales.x.isna(), expected.predict_proba(filled)
    for new in (sales, tmp_path / "new.csv"):
        assert_allclose(loaded.predict_proba(new), chances, rtol=1e-6)
    assert_allclose(loaded.predict_proba(sales[gaps].drop(columns="x").to_dict("records")), chances[gaps], rtol=1e-6)
    assert_allclose(model.margins().estimate, expected.margins().estimate, rtol=1e-6)
    exec(loaded.export("python"), module := {})
    assert_allclose([module["predict_proba"](row) for row in sales[:20].to_dict("records")], chances[:20], rtol=1e-6)


def test_subgroups_are_the_levels_that_the_model_has(sales):
    model = logreg.fit("y ~ lump(shop, 60) + fill(g)", sales)
    pooled = sales.shop.astype(object).where(sales.groupby("shop").y.transform("size") >= 60, "(other)")
    for name, labels in (("shop", pooled), ("g", sales.g.fillna("(missing)"))):
        found = model.margins(by=name).estimate
        assert found.to_dict() == pytest.approx(sales.y.groupby(labels, sort=False).mean().to_dict())
        assert list(found.index) == list(model.margins(name).index)


def test_a_lumped_column_of_very_many_levels_has_margins_and_curves():
    rng = np.random.default_rng(1)
    n = 110_000
    user = np.where(np.arange(n) < 3000, np.arange(n) % 3, np.arange(n))
    table = pd.DataFrame({"y": rng.integers(0, 2, n), "user": user})
    model = logreg.fit("y ~ lump(user, 50)", table)
    shares = table.y.groupby(np.minimum(user, 3)).mean()
    assert list(model.margins("user").index) == [0, 1, 2, "(other)"]
    assert_allclose(model.margins("user").estimate, shares)
    assert_allclose(model.margins(by="user").estimate, shares)
    assert_allclose(model.effect("user").probability, shares)


def test_a_spline_with_df_is_fitted_in_chunks_as_in_memory(sales):
    formula = "y ~ ns(fill(x), df=3) + cr(z, df=4)"
    assert_allclose(logreg.fit(formula, dd.from_pandas(sales, 3)).coef, logreg.fit(formula, sales).coef, rtol=1e-7)
