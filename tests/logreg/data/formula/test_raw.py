"""fill, lump and qcut, against the same steps taken with pandas beforehand."""

from functools import reduce

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import logreg
from logreg.data.formula import Formula, learn, quantiles, write_coding


def raw_table(seed=0, n=600):
    rng = np.random.default_rng(seed)
    shares = 1 / np.arange(1, 26) ** 1.5
    table = pd.DataFrame(
        {
            "y": rng.integers(0, 2, n),
            "x": rng.lognormal(size=n),
            "z": rng.normal(size=n),
            "g": rng.choice(["a", "b", "c"], n),
            "shop": rng.choice([f"s{k:02}" for k in range(25)], n, p=shares / shares.sum()),
            "w": rng.integers(0, 4, n),
        }
    )
    return table.assign(
        x=table.x.mask(rng.random(n) < 0.2), h=table.g.mask(rng.random(n) < 0.3).sample(frac=1, random_state=seed).array
    )


@pytest.fixture
def raw():
    return raw_table()


def prepared(raw):
    sizes = raw.shop.map(raw.shop.value_counts())
    return raw.assign(
        filled=raw.x.fillna(raw.x.median()),
        gap=raw.x.isna() * 1.0,
        named=raw.h.fillna("zz"),
        pooled=raw.shop.where(sizes >= 20, "zz"),
        bin=pd.qcut(raw.z, 5),
        bin_x=pd.qcut(raw.x, 4).cat.add_categories("none").fillna("none"),
    )


PAIRS = {
    "fill(x)": "filled + gap",
    "fill(x, flag=FALSE)": "filled",
    "fill(x, 0) + z": "x.fillna(0) + gap + z",
    "fill(h)": "named",
    "fill(x > 1)": "ifelse(gap, 'zz', ifelse(filled > 1, 'b', 'a'))",
    "lump(shop, 20)": "pooled",
    "qcut(z, 5)": "bin",
    "ns(fill(x), df=4) + z": "ns(filled, df=4) + gap + z",
    "log(fill(x))": "log(filled) + gap",
    "fill(qcut(x, 4))": "bin_x",
    "fill(x) + I(fill(x)^2)": "filled + gap + I(filled^2)",
    "fill(x) + is.na(x)": "filled + gap",
    "fill(x) * g": "filled + gap + g + filled:g",
    "z + fill(x):g": "z + gap + filled:g",
    "I(fill(x) > 2)": "I(filled > 2) + gap",
    "lump(shop, 20) * z + fill(h)": "pooled * z + named",
    "I(lump(shop, 20) == '(other)')": "I(pooled == 'zz')",
    "as.numeric(qcut(z, q=5))": "as.numeric(bin)",
    "C(fill(h), sum)": "C(named, sum)",
    "fill(relevel(h, 'b'))": "relevel(named, 'b')",
    "lump(fill(h), 20)": "named",
    "0 + fill(x) + g": "0 + filled + gap + g",
}


@pytest.mark.parametrize(("ours", "by_hand"), PAIRS.items())
def test_they_equal_the_steps_taken_beforehand_and_are_saved(raw, ours, by_hand, tmp_path):
    model, expected = logreg.fit(f"y ~ {ours}", raw), logreg.fit(f"y ~ {by_hand}", prepared(raw))
    assert_allclose(model.coef, expected.coef, atol=1e-9)
    model.save(tmp_path / "model.json")
    loaded = logreg.load(tmp_path / "model.json")
    one_by_one = [loaded.predict_proba([row])[0] for row in raw.head(12).to_dict("records")]
    assert_allclose(one_by_one, expected.predict_proba()[:12], atol=1e-10)


FULL = "y ~ log(fill(x)) + fill(h) + lump(shop, 20) + qcut(z, 4)"


def test_names(raw):
    names = logreg.fit(FULL, raw, reference={"shop": "s01", "h": "c"}).names
    assert names[1:7] == [
        "log(fill(x))",
        "fill(x)[missing]",
        *(f"fill(h)[T.{h}]" for h in ("a", "b", "(missing)")),
        "lump(shop, 20)[T.s00]",
    ]
    assert names[-4] == "lump(shop, 20)[T.(other)]"
    assert names[-1].endswith(", inf)]")


@pytest.mark.parametrize("seed", range(3))
def test_weights_chunks_and_other_tables_learn_the_same(seed):
    raw = raw_table(seed)
    expected = logreg.fit(FULL, raw.loc[raw.index.repeat(raw.w)])
    ordered = raw.sort_values(["x", "h"])  # the last chunks have no value of x
    for data in (raw, pl.from_pandas(raw), dd.from_pandas(ordered.reset_index(drop=True), 12)):
        model = logreg.fit(FULL, data, weights="w")
        assert model.names == expected.names
        assert_allclose(model.coef, expected.coef, atol=1e-8)


def test_cbind_and_trials_place_the_knots_of_the_rows_written_out(raw):
    raw = raw.assign(s=raw.w, n=raw.w + (raw.z > 0) * 5 + raw.y)
    terms = "ns(z, df=3) + poly(fill(x), 2) + lump(shop, 60)"
    long = pd.concat(
        [raw.loc[raw.index.repeat(raw.s)].assign(y=1), raw.loc[raw.index.repeat(raw.n - raw.s)].assign(y=0)]
    )
    expected = logreg.fit(f"y ~ {terms}", long).coef
    assert_allclose(logreg.fit(f"cbind(s, n - s) ~ {terms}", raw).coef, expected, atol=1e-8)
    assert_allclose(logreg.fit(f"s ~ {terms}", raw, trials="n").coef, expected, atol=1e-8)


def test_a_gap_that_first_appears_at_prediction(raw):
    raw.loc[raw.x.isna(), "y"] = np.nan  # the rows used have no gap
    model = logreg.fit("y ~ fill(x) + fill(g)", raw)
    assert model.names == ["Intercept", "fill(x)", "fill(g)[T.b]", "fill(g)[T.c]"]
    shares = raw.dropna(subset="y").g.value_counts(normalize=True)
    z = model.coef @ [1, raw.x.median(), shares["b"], shares["c"]]
    for row in ({"x": None, "g": None}, {"x": np.nan, "g": ""}, {}):
        assert model.predict_proba([row])[0, 1] == pytest.approx(1 / (1 + np.exp(-z)))
    with pytest.raises(ValueError, match="never saw"):
        model.predict_proba([{"g": "new"}])


def test_an_unseen_level_joins_the_pool_or_without_one_gets_the_average(raw):
    model = logreg.fit("y ~ lump(shop, 20)", raw)
    p = model.predict_proba({"shop": ["new", "s24", None]})[:, 1]
    assert_array_equal(p, [p[1], p[1], np.nan])
    average = logreg.fit("y ~ g", raw).predict_proba({"g": ["new"]}, unseen="average")
    assert_allclose(logreg.fit("y ~ lump(g, 5)", raw).predict_proba({"g": ["new"]}), average)


@pytest.mark.parametrize("other", ["x", "log(x)", "cut(x, quantile(x), include.lowest=TRUE)", "sqrt(scale(z))"])
@pytest.mark.filterwarnings("ignore:The arithmetic")
def test_lump_counts_the_rows_that_are_used(raw, other):
    model = logreg.fit(f"y ~ lump(shop, 15) + {other}", raw)
    counts = raw.shop[model.rows].value_counts()
    assert (counts >= 15).sum() < (raw.shop.value_counts() >= 15).sum()
    assert sum(name.startswith("lump") for name in model.names) == (counts >= 15).sum()


def test_a_real_level_named_like_ours_stays_apart(raw):
    raw = raw.replace({"shop": {"s01": "(other)"}, "h": {"b": "(missing)"}})
    model = logreg.fit("y ~ lump(shop, 20) + fill(h)", raw)
    expected = logreg.fit("y ~ pooled + named", prepared(raw))
    assert {"lump(shop, 20)[T.((other))]", "fill(h)[T.((missing))]"} <= set(model.names)
    assert_allclose(model.predict_proba(raw), expected.predict_proba())


def test_lump_takes_long_ids_and_more_levels_than_a_factor_may_have():
    ids = 2**60 + np.r_[np.arange(110_000), np.zeros(50, int), np.ones(50, int)]
    table = pd.DataFrame({"id": pd.array([*ids, None], "Int64"), "y": np.arange(len(ids) + 1) % 2})
    model = logreg.fit("y ~ lump(id, 10)", table)
    assert model.names[1:] == [f"lump(id, 10)[T.{2**60 + 1}]", "lump(id, 10)[T.(other)]"]
    assert_array_equal(model.predict_proba([{"id": 2**60 + 1}, {"id": None}])[0], model.predict_proba()[1])


@pytest.mark.parametrize(
    ("values", "levels"),
    [
        ([0] * 7 + [1, 2, 3], ["(-inf, 0]", "(0, inf)"]),
        ([1, 2] + [9] * 8, ["(-inf, 2]", "(2, inf)"]),
        ([0] * 5 + [1] * 5, ["(-inf, 0]", "(0, inf)"]),
        ([4] * 10, ["(-inf, inf)"]),
    ],
)
def test_tied_quantiles_give_fewer_bins_and_none_is_empty(encode, values, levels):
    coding, _, _ = encode("y ~ qcut(x, 4)", {"x": values, "y": [0, 1] * 5})
    assert list(coding.parts[0].levels) == levels
    assert not coding.parts[0].spare


def test_values_beyond_the_range_of_the_fit_are_in_the_outer_bins(raw):
    model = logreg.fit("y ~ qcut(z, 5)", raw)
    far = model.predict_proba({"z": [-np.inf, -1e9, 1e9]})
    assert_array_equal(far, model.predict_proba({"z": [raw.z.min(), raw.z.min(), raw.z.max()]}))


def test_each_formula_of_a_likelihood_gets_its_own_flag(encode, raw):
    coding, _, _ = encode("y ~ fill(x) + z", raw, formulas={"k": "~ log(fill(x))"})
    assert coding.names == ["fill(x)", "fill(x)[missing]", "z", "k:log(fill(x))", "k:fill(x)[missing]"]


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("lump(shop)", "'n'"),
        ("lump(shop, 0.05)", "fewest rows"),
        ("qcut(z, 1)", "number of bins"),
        ("qcut(g, 3)", "needs numbers"),
        ("fill(ns(x, df=3))", r"Put fill\(\) inside"),
        ("fill(h, 0)", "For a factor"),
        ("fill(x, 'none')", "must be a number"),
        ("fill(x + NA)", "no finite value"),
    ],
)
def test_mistakes_are_named(raw, terms, message):
    with pytest.raises(ValueError, match=message):
        logreg.fit(f"y ~ {terms}", raw)


@pytest.mark.parametrize("term", ["sqrt(z)", "log(z)", "I(z^0.5)", "poly(log(z), 2)", "I(pmax(z, 0) / pmax(z, 0) + z)"])
def test_nan_from_arithmetic_drops_the_row_with_a_warning(raw, term):
    expected, count = logreg.fit(f"y ~ {term}", raw[raw.z > 0]), (raw.z < 0).sum()
    for data in (raw, dd.from_pandas(raw, 2)):
        with pytest.warns(RuntimeWarning, match=f"NaN in {count} row") as caught:
            model = logreg.fit(f"y ~ {term}", data)
        assert [each.filename for each in caught] == [__file__]
        assert_allclose(model.coef, expected.coef)
        assert f"{count} dropped" in str(model.summary())
    with pytest.warns(RuntimeWarning, match="prediction is NaN"):
        assert_array_equal(np.isnan(model.predict_proba(raw)[:, 0]), raw.z < 0)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("term", ["ifelse(z > 0, log(z), 0)", "fill(log(z))"])
def test_nan_that_the_formula_deals_with_costs_no_row(raw, term):
    assert logreg.fit(f"y ~ {term}", raw).n_obs == len(raw)


@pytest.mark.parametrize("term", ["log(w)", "poly(log(w), 2)", "fill(log(w))", "I(1 / w)"])
def test_infinity_is_an_error(raw, term):
    with pytest.raises(ValueError, match="in row"):
        logreg.fit(f"y ~ {term}", raw)


@pytest.mark.parametrize("seed", range(4))
def test_quantiles_from_chunks_are_exact_however_many_values_there_are(monkeypatch, encode, seed):
    monkeypatch.setattr(quantiles, "MAX_DISTINCT", 400)
    rng = np.random.default_rng(seed)
    x = [
        rng.normal(size=9000),
        1e9 + rng.random(9000),
        rng.normal(size=9000).clip(-1, 0.8),
        -rng.lognormal(0, 30, 9000),
    ][seed]
    table = pd.DataFrame({"x": x, "y": rng.integers(0, 2, 9000)})
    text = "y ~ fill(x) + qcut(x, 7) + I(x - median(x) + IQR(x)) + cut(x, quantile(x), include.lowest=TRUE)"
    text += " + bs(x, df=7) + bs(x, df=3) + bs(x, knots=[median(x)])"
    text += " + bs(x, df=6, lower_bound=quantile(x, 0.3), upper_bound=quantile(x, 0.75), extrapolation='clip')"
    chunks = [table[at : at + 1000] for at in range(0, 9000, 1000)]
    coding = learn(
        Formula.parse(text, ["x", "y"]),
        lambda function, *args, combine: reduce(combine, (function(chunk, *args) for chunk in chunks)),
    )
    assert write_coding(coding)["parts"] == write_coding(encode(text, table)[0])["parts"]
