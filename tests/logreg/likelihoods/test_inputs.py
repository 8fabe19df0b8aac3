"""Further columns and formulas by every way in, and what is refused."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import logreg
from logreg.data import intake


@pytest.mark.parametrize("name", ["beta_binomial", "tobit"])
def test_every_kind_of_table_gives_one_fit(cases, name, tmp_path, monkeypatch):
    case = cases[name]
    [column], whole = case.family.columns, case.data(0, slope=0.4).assign(g=list("abcd") * 100)
    gaps = whole.assign(z=whole.z.where(whole.index != 5), **{column: whole[column].where(whole.index > 2)})
    gaps = gaps.astype({"censored": "boolean"})
    further, options = "~ scale(z) + g", {"cluster": np.arange(400) % 30}
    expected = case.fit(whole.drop([0, 1, 2, 5]), "~ z + g", cluster=np.delete(options["cluster"], [0, 1, 2, 5]))
    gaps.to_csv(path := tmp_path / "rows.csv", index=False)
    models = [
        case.fit(data, further, **options) for data in (gaps, pl.from_pandas(gaps), dd.from_pandas(gaps, 3), path)
    ]
    monkeypatch.setattr(intake, "LARGE_BYTES", 1000)
    for model in [*models, case.fit(path, further, **options)]:
        assert f"4 dropped for missing values (z: 1, {column}: 3)" in model.summary()
        assert_allclose([model.coef[:3], model.se[:3]], [expected.coef[:3], expected.se[:3]], rtol=1e-8)
        assert_allclose([model.deviance, model.null_deviance], [expected.deviance, expected.null_deviance])
        assert_allclose(model.marginal_effects().se, expected.marginal_effects().se, rtol=1e-6)
    for new in (gaps, path, dd.from_pandas(gaps, 3)):
        assert_allclose(np.asarray(models[0].predict(new))[6:], expected.predict(whole)[6:])
        assert np.isnan(np.asarray(models[0].predict(new))[:3]).all() == (name == "beta_binomial")


def test_arrays_carry_the_columns_beside_y_and_after_x(cases):
    case = cases["beta_binomial"]
    table = case.data(0)
    expected, X, y = case.fit(table), table[["x", "d"]].to_numpy(), table[["y", "n"]].to_numpy()
    for given in ((X, y), (X, table[["n", "y"]]), (da.from_array(X, (150, 2)), da.from_array(y, (150, 2)))):
        model = logreg.fit(*given, family=case.family)
        assert_allclose([model.coef, model.se], [expected.coef, expected.se], rtol=1e-9)
        assert_allclose(model.predict(np.c_[X, table.n]), expected.predict())
    assert_allclose(logreg.fit(table[["x", "d"]], y, family=case.family).predict(table), expected.predict())
    with pytest.raises(ValueError, match="counting n at the end"):
        model.predict(X)
    with pytest.raises(ValueError, match="also reads n"):
        logreg.fit(X, table.y, family=case.family)


def test_weights_are_copies_and_a_row_without_weight_may_hold_anything(cases):
    case = cases["beta_binomial"]
    table, weights = case.data(0), np.arange(400) % 3
    expected = case.fit(table.loc[table.index.repeat(weights)], robust=True)
    y = np.c_[np.where(weights, table.y, -1), table.n]
    model = logreg.fit(table[["x", "d"]], y, family=case.family, weights=weights, robust=True)
    assert_allclose(model.parameters, expected.parameters, rtol=1e-8)
    assert_allclose([model.deviance, *model.se], [expected.deviance, *expected.se], rtol=1e-8)


def test_the_dot_leaves_out_the_likelihoods_columns(cases):
    case = cases["tobit"]
    model = case.fit(case.data(0)[["y", "x", "censored"]], "~ .", "y ~ . - 1")
    assert model.names == ["x", "sigma:Intercept", "sigma:x"]


@pytest.mark.parametrize(
    ("name", "change", "options", "message"),
    [
        ("negative_binomial", {"y": -1}, {}, "y has the value -1, but the negative binomial family needs a whole"),
        ("negative_binomial", {"y": 0.5}, {}, "y has the value 0.5"),
        ("beta", {"y": 1.0}, {}, "y has the value 1, .* below 1"),
        ("beta_binomial", {"y": 30}, {}, "not finite where y is 30 and n is"),
        ("beta_binomial", {"n": np.inf}, {}, "n contains infinity in row 7"),
        ("mislabelled", {"y": 2}, {}, "for two classes, but y has 3 values"),
        ("mislabelled", {}, {"firth": True}, "firth=True is for the binomial family only"),
        ("tobit", {}, {"formulas": {"k": "~ z"}}, "names 'k', but its further parameters are sigma"),
        ("tobit", {}, {"formulas": "~ z"}, "must be a dict"),
        ("tobit", {}, {"formulas": {"sigma": "z"}}, "as '~ predictors'"),
        ("tobit", {}, {"formulas": {"sigma": "y ~ z"}}, "as '~ predictors'"),
        ("tobit", {}, {"formulas": {"sigma": "~ y"}}, "y is the outcome"),
        ("tobit", {}, {"formulas": {"sigma": "~ offset(z)"}}, "cannot have an offset"),
        ("tobit", {}, {"formulas": {"sigma": "~ z"}, "bounds": (0, 1)}, "formulas= together with bounds="),
        ("negative_binomial", {}, {"trials": 300}, "trials are for two-class models"),
    ],
)
def test_refusals(cases, name, change, options, message):
    table = cases[name].data(0).astype({"y": float, "n": float})
    for column, value in change.items():
        table.loc[7, column] = value
    with pytest.raises(ValueError, match=message):
        logreg.fit("y ~ x", table, family=cases[name].family, **options)


def test_refusals_that_name_a_column(cases):
    case = cases["beta_binomial"]
    table = case.data(0)
    with pytest.raises(ValueError, match="The likelihood reads the column 'n'"):
        case.fit(table.drop(columns="n"))
    with pytest.raises(ValueError, match="no column 'n'"):
        case.fit(table).predict(table.drop(columns="n"))
    with pytest.raises(ValueError, match="n must hold numbers"):
        case.fit(table.assign(n="many"))
    with pytest.raises(ValueError, match="two coefficients would be named 'phi:z'"):
        case.fit(table.assign(phi=table.x), "~ z", "y ~ phi:z")
    with pytest.raises(ValueError, match="formulas= needs a table"):
        logreg.fit(table[["x"]], table[["y", "n"]], family=case.family, formulas={"phi": "~ z"})


def test_shares_are_refused_where_they_do_not_apply(cases):
    table = cases["beta"].data(0)
    with pytest.raises(ValueError, match='family="fractional"'):
        logreg.fit("y ~ x", table)
    with pytest.raises(ValueError, match=r"fractional family needs .* at most 1"):
        logreg.fit("I(100 * y) ~ x", table, family="fractional")
    with pytest.raises(logreg.SeparationError, match="by d"):
        logreg.fit("I(y * (1 - d)) ~ x + d", table, family="fractional")
    with pytest.raises(ValueError, match="not valid with robust"):
        logreg.fit("y ~ x", table, family="fractional").conf_int(method="profile")
