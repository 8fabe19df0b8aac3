"""unseen= and lists of dicts. An average is checked against predictions for each known level in turn."""

import pickle
import tracemalloc
from itertools import product

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import logreg
from logreg.data.formula import migrate_coding, read_coding, write_coding


@pytest.fixture
def new(table):
    rows = table.head(5).copy()
    rows.loc[[1, 3], "a"], rows.loc[[2, 3], "b"] = "new", "newer"
    return rows


def log_odds(p):
    return np.log(p[:, 1:] / p[:, :1])


def averaged_by_hand(model, table, new):
    shares = {name: table.groupby(name).k.sum() / table.k.sum() for name in "ab"}
    result = []
    for row in new.to_dict("records"):
        choices = [[(row[name], 1)] if row[name] in own else own.items() for name, own in shares.items()]
        cells = [(row | {"a": a, "b": b}, u * v) for (a, u), (b, v) in product(*choices)]
        result.append(sum(share * log_odds(model.predict_proba([cell]))[0] for cell, share in cells))
    return result


@pytest.mark.parametrize(
    "terms",
    [
        "x + a + b",
        "a * b + x",
        "0 + a + b:x",
        "poly(x, 2) * a + z + b",
        "C(a, sum) * C(b, helmert) + x",
        "C(a, levels=c('r', 'q', 'p')) + fill(b)",
        "factor(a, labels=c('P', 'Q', 'R')) + b",
        "I(ordered(a, levels=c('p', 'q', 'r')) > 'p') + b",
    ],
)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_three_rules(table, new, terms, n_classes, tmp_path):
    table["class"] = table.y if n_classes == 2 else np.array(list("ABC"))[np.arange(len(table)) % 3]
    logreg.fit(f"class ~ {terms}", table, weights="k").save(tmp_path / "model.json")
    model = logreg.load(tmp_path / "model.json")
    with pytest.raises(ValueError, match="'new'"):
        model.predict_proba(new)
    missing = model.predict_proba(new, unseen="missing")
    assert np.isnan(missing[1:4]).all()
    assert_allclose(missing[[0, 4]], model.predict_proba(new.iloc[[0, 4]]))
    average = model.predict_proba(new, unseen="average")
    assert_allclose(log_odds(average), averaged_by_hand(model, table, new), atol=1e-12)
    assert_allclose(model.predict_interval(new, unseen="average").estimate, average)


def test_the_interval_is_that_of_the_averaged_row(table, new):
    model = logreg.fit("y ~ a + x", table)
    row = np.array([1, (table.a == "q").mean(), (table.a == "r").mean(), new.x[1]])
    upper = model.predict_interval(new, unseen="average").upper[1, 1]
    assert np.log(upper / (1 - upper)) == pytest.approx(row @ model.coef + 1.959963985 * (row @ model.cov @ row) ** 0.5)


@pytest.mark.parametrize("unseen", ["missing", "average"])
def test_every_kind_of_new_data_and_prediction(table, new, unseen, tmp_path):
    model = logreg.fit("y ~ a * x + b", table)
    expected = model.predict_proba(new, unseen=unseen)
    new.to_csv(tmp_path / "new.csv", index=False)
    model = pickle.loads(pickle.dumps(model))
    for data in (tmp_path / "new.csv", new.to_dict("records"), dd.from_pandas(new, 2)):
        assert_allclose(np.asarray(model.predict_proba(data, unseen=unseen)), expected)
        assert_allclose(np.asarray(model.predict_interval(data, unseen=unseen).estimate), expected)
        labels = np.where(np.isnan(expected[:, 1]), np.nan, expected[:, 1] > 0.5)
        assert_array_equal(np.asarray(model.predict(data, unseen=unseen)), labels)
    assert_array_equal(model.observed(new, unseen=unseen).y, new.y.mask(np.isnan(expected[:, 0])))
    assert model.predict_proba(new[1:2], offset=[1.0], unseen=unseen).shape == (1, 2)


def test_a_new_label_inside_a_term(table, new):
    model = logreg.fit("y ~ ifelse(a == 'p', x, 0)", table)
    assert_array_equal(model.predict_proba(new, unseen="average"), model.predict_proba(new.replace("new", "q")))
    assert_array_equal(np.isnan(model.predict_proba(new, unseen="missing")[:, 0]), new.a == "new")
    for terms in ("as.numeric(a)", "x + offset(as.numeric(a))"):
        p = logreg.fit(f"y ~ {terms}", table).predict_proba(new, unseen="average")
        assert_array_equal(np.isnan(p[:, 0]), new.a == "new")


@pytest.mark.parametrize("terms", ["a + (1 | g)", "x + (1 + a || g)", "a + x | g"])
def test_models_with_groups(table, new, terms):
    model = logreg.fit(f"y ~ {terms}", table.assign(g=np.arange(len(table)) % 6))
    new["g"] = 0
    assert_array_equal(np.isnan(model.predict_proba(new, unseen="missing")[:, 0]), new.a == "new")
    each = [
        share * log_odds(model.predict_proba(new.replace("new", a))) for a, share in table.a.value_counts(True).items()
    ]
    assert_allclose(log_odds(model.predict_proba(new, unseen="average")), sum(each), atol=1e-12)


def test_an_average_over_an_empty_cell_is_not_estimable(table, new):
    model = logreg.fit("y ~ a * b", table[(table.a != "r") | (table.b != "v")])
    with pytest.warns(logreg.NotEstimableWarning):
        p = model.predict_proba({"a": ["new", "new"], "b": ["u", "v"]}, unseen="average")
    assert_array_equal(np.isnan(p[:, 0]), [False, True])


def test_many_unseen_rows_and_many_levels_need_no_entry_for_each_pair():
    n = 20_000
    model = logreg.fit("y ~ C(g)", {"g": np.arange(n) % 4000, "y": np.arange(n) % 3 == 0}, alpha=1)
    model.predict_proba({"g": [-1]}, unseen="average")
    tracemalloc.start()
    p = model.predict_proba({"g": np.full(n, -1)}, unseen="average")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500 * n
    assert_allclose(log_odds(p), model.coef[0] + model.coef[1:].sum() / 4000)


def test_a_misspelt_rule_is_refused(table):
    for model in (logreg.fit("y ~ a", table), logreg.fit(table[["x"]], table.y)):
        for new in (None, table):
            with pytest.raises(ValueError, match="unseen must be"):
                model.predict_proba(new, unseen="mean")


def test_a_list_of_dicts(table):
    table["day"] = pd.date_range("2024-01-01", periods=len(table))
    model = logreg.fit("y ~ x + a + flag + C(k) + month(day)", table.to_dict("records"))
    rows = table.head(4).to_dict("records")
    del rows[1]["x"]
    rows[2]["flag"] = None
    assert_allclose(model.predict_proba(rows), np.where([[1], [0], [0], [1]], model.predict_proba()[:4], np.nan))
    assert model.predict_proba([]).shape == (0, 2)
    with pytest.raises(ValueError, match="no column 'x'"):
        model.predict_proba(rows[1:2])
    with pytest.raises(ValueError, match="list of dicts"):
        model.predict_proba([rows[0], 3])
    plain = logreg.fit(table[["z", "x"]], table.y)
    assert_allclose(plain.predict_proba(rows), np.where([[1], [0], [1], [1]], plain.predict_proba()[:4], np.nan))


def test_a_model_that_was_saved_without_counts_has_no_average(encode, table, new):
    coding = read_coding(migrate_coding(write_coding(encode("y ~ a", table)[0])))
    assert_array_equal(coding.treating("missing").encode(new).rows, new.a != "new")
    with pytest.raises(ValueError, match="Fit it again"):
        coding.treating("average")
