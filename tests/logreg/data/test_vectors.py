"""A vector or a column means the same in every library's form."""

from decimal import Decimal

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax

import logreg
from logreg import LogisticRegression

GAP = np.arange(400) == 7
FITS = [logreg.fit, logreg.path, LogisticRegression().fit, logreg.LogisticRegressionCV().fit]


def with_gap(values):
    """Forms of a vector whose row 7 is missing."""
    holed = [None if gap else value for gap, value in zip(GAP, values.tolist(), strict=True)]
    arrow = pa.chunked_array([pa.array(holed).dictionary_encode()])
    nans = [np.nan if value is None else value for value in holed]
    return [np.ma.masked_array(values, GAP), arrow, arrow.chunk(0), pl.Series(holed), pd.Categorical(holed), nans]


@pytest.mark.parametrize("fit", FITS)
@pytest.mark.parametrize("column", ["y", "kind"])
def test_a_missing_label_is_refused(survey, fit, column):
    for y in with_gap(survey[column].to_numpy()):
        with pytest.raises(ValueError, match="row 7"):
            fit(survey[["x"]], y)


def test_a_masked_label_is_refused_in_chunks(survey):
    X, y = da.from_array(survey[["x"]].to_numpy(), 90), np.ma.masked_array(survey.y, GAP)
    for labels in (y, da.from_array(y, 70)):
        with pytest.raises(ValueError, match="row 7"):
            logreg.fit(X, labels)


@pytest.mark.parametrize("argument", ["weights", "sampling_weights", "offset", "cluster"])
def test_a_missing_value_beside_x_is_refused(survey, argument):
    for values in with_gap(survey.w.to_numpy()):
        with pytest.raises(ValueError, match="row 7"):
            logreg.fit("y ~ x", survey, **{argument: values})


def test_a_masked_offset_gives_no_prediction(survey):
    model = logreg.fit("y ~ x", survey, offset="o")
    found = model.predict_proba(survey, offset=np.ma.masked_array(survey.o, GAP))
    assert np.isnan(found[:, 1]).tolist() == GAP.tolist()


@pytest.mark.parametrize("blank", ["", " "])
def test_a_blank_label_or_cluster_is_missing(survey, blank):
    labels = np.where(GAP, blank, survey.kind)
    for fit in (logreg.fit, logreg.path):
        with pytest.raises(ValueError, match="blank label"):
            fit(survey[["x"]], labels)
    with pytest.raises(ValueError, match="missing value in row 7"):
        logreg.fit("y ~ x", survey, cluster=labels)


def test_long_cluster_ids_keep_their_digits(survey):
    survey.loc[7, "x"] = np.nan
    ids = [None if gap else 10**17 + school for gap, school in zip(GAP, survey.school.tolist(), strict=True)]
    decimals = pa.array([value and Decimal(value) for value in ids], pa.decimal128(38, 0))
    expected = logreg.fit("y ~ x", survey, cluster="school").se
    for form in (ids, pa.array(ids), pl.Series(ids), pd.array(ids, "Int64"), decimals, pl.Series(decimals)):
        assert_allclose(logreg.fit("y ~ x", survey, cluster=form).se, expected)


@pytest.mark.parametrize("fit", FITS)
def test_a_null_in_an_arrow_dictionary_is_not_a_number(survey, fit):
    with pytest.raises(ValueError, match="NaN in row 7"):
        fit(pa.table({"w": with_gap(survey.w.to_numpy())[1]}), survey.y)


@pytest.mark.parametrize("zone", [None, "UTC", "Asia/Tokyo"])
def test_dates_are_not_numbers(survey, zone):
    days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=400, tz=zone)})
    fitted = LogisticRegression().fit(survey[["x"]].set_axis(["day"], axis=1), survey.y)
    arrow = pa.table(days)
    for X in (days, days.astype("category"), arrow, arrow.to_pandas(types_mapper=pd.ArrowDtype), pl.from_arrow(arrow)):
        for call in (lambda X: logreg.fit(X, survey.y), fitted.predict):
            with pytest.raises(ValueError, match=r"'day' does not hold numbers.*dates"):
                call(X)
    with pytest.raises(ValueError, match="offset must hold"):
        logreg.fit("y ~ x", survey, offset=days.day)


def test_numpys_strings_are_column_names(survey):
    X = survey[["x", "u"]].set_axis(pd.Index([np.str_("x"), np.str_("u")], dtype=object), axis=1)
    fitted = LogisticRegression().fit(X, survey.y)
    assert_allclose(fitted.predict_proba(X), fitted.predict_proba(survey[["x", "u"]]))
    with pytest.raises(ValueError, match="same order"):
        fitted.predict(X.iloc[:, ::-1])


LABELS = {
    "mixed case": np.asarray,
    "list": list,
    "categorical": lambda y: pd.Categorical(y, ["Died", "unused", "alive"]),
    "ordered": lambda y: pd.Series(pd.Categorical(y, ["Died", "alive"], ordered=True)),
    "enum": lambda y: pl.Series(y, dtype=pl.Enum(["Died", "alive"])),
    "polars categorical": lambda y: pl.Series(y, dtype=pl.Categorical),
    "dictionary": lambda y: pa.array(y).dictionary_encode(),
    "ordered dictionary": lambda y: pa.array(pd.Categorical(y, ["Died", "alive"], ordered=True)),
}


@pytest.mark.parametrize("form", LABELS)
def test_fit_and_path_order_the_classes_as_a_formula_does(survey, form):
    y, X = LABELS[form](np.where(survey.y, "Died", "alive")), survey[["x"]]
    make = pl.DataFrame if isinstance(y, pl.Series) else pa.table if isinstance(y, pa.Array) else dict
    expected = logreg.fit("y ~ x", make({"x": survey.x.to_numpy(), "y": y}))
    model, path = logreg.fit(X, y), logreg.path(X, y, alphas=[0])
    assert model.classes.tolist() == path.classes.tolist() == expected.classes.tolist()
    assert_allclose([model.coef[1], path.coefs[0, 0]], expected.coef[1], 1e-6)
    assert LogisticRegression().fit(X, y).classes_.tolist() == ["Died", "alive"]


def test_an_offset_means_the_same_in_a_path(survey):
    X, o = survey[["x", "u"]], survey.o.to_numpy()
    path = logreg.path(X, survey.kind, offset=o, alphas=[0])
    scores = X.to_numpy() @ path.coefs[0].T + path.intercepts[0] + np.outer(o, [0, 1, 1])
    assert_allclose(softmax(scores, axis=1), logreg.fit(X, survey.kind, offset=o).predict_proba(), atol=1e-7)
    assert_allclose(expit(logreg.path(X, survey.y, offset=2, alphas=[1e9]).intercepts + 2), survey.y.mean())


@pytest.mark.parametrize("wrap", [pa.table, pl.DataFrame, pd.DataFrame])
def test_stored_row_labels_are_no_predictor(survey, wrap):
    columns = {"x": survey.x, "y": survey.y, "__null_dask_index__": survey.u, "__index_level_0__": survey.o}
    for formula in ("y ~ .", None):
        assert logreg.fit(formula, wrap(columns)).names == ["Intercept", "x"]
    assert len(logreg.fit("y ~ `__index_level_0__`", wrap(columns)).names) == 2


@pytest.mark.parametrize("column", ["x", "u", "o"])
def test_effects_never_come_from_a_table_that_was_edited(survey, column):
    arrays = {name: survey[name].to_numpy(copy=True) for name in ("y", "x", "u", "o")}
    model = logreg.fit("y ~ x + log(u) + offset(o / 2)", pd.DataFrame(arrays, copy=False))
    before = model.marginal_effects()
    arrays[column] *= 3
    try:
        after = model.marginal_effects()
    except ValueError as error:
        assert "changed after the fit" in str(error)
    else:
        pd.testing.assert_frame_equal(after, before)
