"""Every kind of chunks gives the fit that the same rows give in memory."""

from itertools import product

import dask.array as da
import numpy as np
import pandas as pd
import pytest

import logreg

GRADES = {"family": "ordinal", "classes": ["low", "mid", "top"]}
FORMULAS = {
    "plain": ("y ~ x1 + gappy + g", {}),
    "transforms": ("y ~ poly(x1, 2) + scale(log(center(x2) + 9)):g", {"link": "probit", "robust": True}),
    "spline": ("y ~ bs(x1, knots=[0], lower_bound=-5, upper_bound=5)", {"reference": {"y": 1}}),
    "weights": ("y ~ scale(x1) + gappy + h + offset(shift)", {"weights": "w", "cluster": "firm"}),
    "trials": ("wins ~ x1 + g", {"trials": "tries", "robust": True}),
    "cbind": ("cbind(wins, tries - wins) ~ scale(x1)", {"cluster": "g"}),
    "multinomial": ("grade ~ x1 + g", {"sampling_weights": "survey", "offset": "shift"}),
    "ordinal": ("grade ~ x1 + g", {**GRADES, "weights": "w", "offset": "shift", "cluster": "firm"}),
    "ridge": ("grade ~ x1 + x2 + g", {"alpha": 5.0, "weights": "w"}),
    "elastic net": ("grade ~ x1 + x2 + g", {**GRADES, "alpha": 20.0, "l1_ratio": 0.7}),
    "collinear": ("y ~ x1 + x2 + I(x1 + x2) + g", {}),
    "firth": ("y ~ x1 + g", {"firth": True}),
}
ARRAYS = {
    "binomial": ("y", {}, {"weights": "w", "offset": "shift", "cluster": "firm"}),
    "trials": ("wins", {"robust": True}, {"trials": "tries"}),
    "multinomial": ("grade", {}, {"sampling_weights": "survey"}),
    "ordinal": ("grade", {**GRADES, "robust": True}, {"weights": "w", "offset": "shift"}),
    "lasso": ("y", {"alpha": 30.0, "l1_ratio": 1.0}, {}),
}
ESTIMATORS = {
    "default": ("y", {}),
    "no penalty": ("y", {"alpha": 0, "class_weight": {0: 2.5}}),
    "multinomial": ("grade", {"class_weight": "balanced"}),
    "lasso": ("grade", {"alpha": 30.0, "l1_ratio": 1.0}),
}
COLUMNS = ["x1", "x2", "shift"]


@pytest.fixture(params=["csv", "parquet", "folder", "threads", "cluster"])
def in_chunks(request, table, tmp_path, partitioned, small_limits):
    if request.param == "csv":
        table.to_csv(tmp_path / "rows.csv", index=False)
    elif request.param == "parquet":
        table.to_parquet(tmp_path / "rows.parquet", row_group_size=700)
    elif request.param == "folder":
        for name, rows in {"a": table[:900], "b": table[:0], "c": table[900:]}.items():
            rows.to_parquet(tmp_path / f"{name}.parquet")
    else:
        if request.param == "cluster":
            request.getfixturevalue("client")
        return partitioned(table)
    return tmp_path if request.param == "folder" else tmp_path / f"rows.{request.param}"


@pytest.fixture(params=["memory map", "threads", "cluster", "frame"])
def spread(request, table, tmp_path, partitioned, small_limits):
    """X in chunks, X whole, and a function from a column's name to its vector, cut elsewhere than X is."""
    X = table[COLUMNS].to_numpy()
    if request.param == "memory map":
        np.save(tmp_path / "X.npy", X.astype(np.float32))
        return np.load(tmp_path / "X.npy", mmap_mode="r"), X.astype(np.float32), table.__getitem__
    if request.param != "threads":
        request.getfixturevalue("client")
    if request.param == "frame":
        return partitioned(table)[COLUMNS], table[COLUMNS], partitioned(table).__getitem__
    chunked = da.from_array(X, chunks=((0, 400, 900, 0, 1700), (2, 1)))
    return chunked, X, lambda name: da.from_array(np.array(table[name].tolist()), chunks=700)


def crossed(cases, every, others, some):
    """The kinds differ only in how chunks arrive, so `every` kind takes all cases and the others take some."""
    return [*product(every, cases), *product(others, some)]


@pytest.mark.parametrize(
    ("in_chunks", "case"),
    crossed(FORMULAS, ["csv", "cluster"], ["parquet", "folder", "threads"], ["transforms", "weights", "ordinal"]),
    indirect=["in_chunks"],
)
def test_a_formula(case, in_chunks, table, assert_same):
    formula, options = FORMULAS[case]
    assert_same(logreg.fit(formula, in_chunks, **options), logreg.fit(formula, table, **options))


@pytest.mark.parametrize(
    ("spread", "case"),
    crossed(ARRAYS, ["memory map", "threads"], ["cluster", "frame"], ["binomial", "ordinal"]),
    indirect=["spread"],
)
def test_arrays(case, spread, table, assert_same):
    (X, whole, vector), (outcome, options, per_row) = spread, ARRAYS[case]
    y = vector(outcome)
    model = logreg.fit(X, y, **options, **{key: vector(name) for key, name in per_row.items()})
    y = table[outcome].to_numpy() if isinstance(y, da.Array) else table[outcome]
    assert_same(model, logreg.fit(whole, y, **options, **{key: table[name] for key, name in per_row.items()}))


@pytest.mark.parametrize(
    ("spread", "case"),
    crossed(ESTIMATORS, ["memory map", "threads"], ["cluster", "frame"], ["multinomial"]),
    indirect=["spread"],
)
def test_the_estimator(case, spread, table):
    (X, whole, vector), (outcome, options) = spread, ESTIMATORS[case]
    fitted = logreg.LogisticRegression(**options).fit(X, vector(outcome), vector("w"))
    expected = logreg.LogisticRegression(**options).fit(whole, table[outcome], table["w"])
    assert fitted.classes_.tolist() == expected.classes_.tolist()
    assert hasattr(fitted, "feature_names_in_") == isinstance(whole, pd.DataFrame)
    np.testing.assert_allclose(fitted.coef_, expected.coef_, 1e-8, 1e-10)
    np.testing.assert_allclose(fitted.intercept_, expected.intercept_, 1e-8, 1e-10)


def test_weights_given_as_values(in_chunks, table, assert_same):
    options = {"weights": table["w"].to_numpy(), "cluster": table["g"]}
    assert_same(logreg.fit("y ~ gappy", in_chunks, **options), logreg.fit("y ~ gappy", table, **options))


def test_inference_after_the_fit(in_chunks, table):
    model, whole = (logreg.fit("y ~ x1 + I(x1**2) + x2 + g", data, weights="w") for data in (in_chunks, table))
    np.testing.assert_allclose(model.marginal_effects(), whole.marginal_effects(), 1e-6, 1e-9)
    np.testing.assert_allclose(model.drop1(), whole.drop1(), 1e-6, 1e-9)
    assert str(model.summary()) == str(whole.summary())


def test_clusters_too_many_for_one_pass(table, partitioned, monkeypatch, assert_same):
    monkeypatch.setattr("logreg.inference.scores._MOST_SCORES", 100)
    for formula in ("y ~ x1 + g", "y ~ x1 + x2"):
        assert_same(*(logreg.fit(formula, data, cluster="firm") for data in (partitioned(table), table)))


def test_separation_is_reported(in_chunks):
    with pytest.raises(logreg.SeparationError) as caught:
        logreg.fit("y ~ x1 + I((grade == 'top') * 1.0)", in_chunks)
    assert caught.value.columns == ["I((grade == 'top') * 1.0)"]


def test_the_estimator_reports_separation_and_collinearity(table, partitioned, scheduler):
    frame = partitioned(table.assign(copy=table["x1"], tell=table["grade"] == "top"))
    with pytest.warns(UserWarning, match="'copy'"):
        assert logreg.LogisticRegression(alpha=0).fit(frame[["x1", "copy"]], frame["y"]).aliased_.tolist() == [1]
    with pytest.raises(logreg.SeparationError, match="by tell:"):
        logreg.LogisticRegression(alpha=0).fit(frame[["x1", "tell"]], frame["y"])


def test_a_bad_term_is_placed_in_the_whole_data(in_chunks, table):
    row = int(np.argmax((table["x1"] > 2.5) & (table["w"] > 0) & table["gappy"].notna()))
    assert row > 400
    with pytest.raises(ValueError, match=f"row {row} "):
        logreg.fit(f"y ~ gappy + I(1 / (x1 - {table['x1'][row].item()!r}))", in_chunks, weights="w")


@pytest.mark.parametrize("seed", range(6))
def test_any_cutting_of_many_rows(seed, assert_same):
    """Enough rows that the solver starts from a sample and thins its Hessians."""
    rng = np.random.default_rng(seed)
    n, p = 60_000, int(rng.integers(3, 40))
    X = rng.normal(size=(n, p)) + rng.normal(size=(n, 1))
    y = np.digitize(X @ rng.normal(size=p) / p + rng.logistic(size=n), [-1, 1][: 1 + seed % 2])
    order = np.argsort(y, kind="stable")
    X, y = X[order], y[order]
    cuts = tuple(np.diff([0, *np.sort(rng.integers(0, n, 7)), n]).tolist())
    options = {"family": "multinomial" if seed % 2 else None, "alpha": [0, 0, 3.0][seed % 3]}
    assert_same(logreg.fit(da.from_array(X, (cuts, p)), y, **options), logreg.fit(X, y, **options))
    tight = [logreg.LogisticRegression(tol=1e-9).fit(data, y) for data in (da.from_array(X, (cuts, p)), X)]
    np.testing.assert_allclose(tight[0].coef_, tight[1].coef_, 1e-8, 1e-10)
