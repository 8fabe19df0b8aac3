import gc
import os
import pickle
import time

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
from dask.utils import key_split
from distributed.stealing import fast_tasks

import logreg
from logreg.data.chunks import cluster
from logreg.data.chunks.cluster import Cluster
from logreg.model.model import fit_of

COLUMNS = ["x1", "x2", "shift"]


@pytest.fixture
def arrays(table):
    return table[COLUMNS].to_numpy(), table["y"].to_numpy()


@pytest.fixture
def unreadable(table):
    def fail(_):
        raise AssertionError("the data was read")

    return dd.from_map(fail, range(3), meta=table[:0])


def test_arrays_of_unknown_length(arrays, scheduler, assert_same):
    X, y = arrays
    lazy_X, lazy_y = da.from_array(X, (500, 2)), da.from_array(y[:, None], 700)
    chosen = X[:, 0] > -1
    model = logreg.fit(lazy_X[lazy_X[:, 0] > -1], lazy_y[da.from_array(chosen, 700)])
    assert_same(model, logreg.fit(X[chosen], y[chosen]))


def test_columns_of_a_shuffled_frame_stay_together(table, scheduler, assert_same):
    frame = dd.from_pandas(table, npartitions=5).shuffle("firm")
    assert_same(logreg.fit(frame[COLUMNS], frame["y"]), logreg.fit(table[COLUMNS], table["y"]))


@pytest.mark.parametrize("fit", [logreg.fit, logreg.LogisticRegression(alpha=0).fit])
def test_separate_runs_of_a_shuffle_are_refused(table, scheduler, fit):
    frame = dd.from_pandas(table[[*COLUMNS, "y", "firm"]], npartitions=3).shuffle("firm")
    for X, y in [
        (frame[COLUMNS].to_dask_array(lengths=True), frame["y"].to_dask_array(lengths=True)),
        (frame[COLUMNS], frame["y"].values),
        (frame[COLUMNS], frame["y"].compute()),
    ]:
        with pytest.raises(ValueError, match="same run of a Dask shuffle"):
            fit(X, y)
    frame = frame.persist()
    found, expected = fit(frame[COLUMNS].values, frame["y"].values), logreg.fit(table[COLUMNS], table["y"])
    np.testing.assert_allclose(found.predict_proba(table[COLUMNS].values), expected.predict_proba(), atol=1e-7)


def test_one_number_serves_for_every_chunk(table, partitioned, assert_same):
    assert_same(*(logreg.fit("wins ~ x1", data, trials=6, offset=0.5) for data in (partitioned(table), table)))


def test_an_ordered_categorical_gives_the_order(table, partitioned, assert_same):
    table = table.astype({"grade": pd.CategoricalDtype(["top", "mid", "low"], ordered=True)})
    fits = [logreg.fit(data["x1"], data["grade"], family="ordinal") for data in (partitioned(table), table)]
    assert_same(*fits)
    assert fits[0].classes.tolist() == ["top", "mid", "low"]


def test_the_input_is_computed_once(table):
    calls = []
    frame = dd.from_map(lambda i: calls.append(i) or table[i::3], range(3), meta=table[:0])
    logreg.LogisticRegression().fit(frame[COLUMNS], frame["y"])
    assert sorted(calls) == [0, 1, 2]


def test_a_tree_of_any_shape_gives_the_fit(arrays, client, monkeypatch, assert_same):
    monkeypatch.setattr("logreg.data.chunks.cluster.FAN_IN", 3)
    X, y = arrays
    assert_same(logreg.fit(da.from_array(X, 300), y), logreg.fit(X, y))


def test_only_sums_travel_though_a_worker_is_idle(client):
    full, idle = client.nthreads()
    X = da.random.default_rng(0).normal(size=(400_000, 10), chunks=(50_000, 10))
    y = da.random.default_rng(1).random(400_000, chunks=50_000) > 0.5
    X, y = client.persist(X, workers=[full]), client.persist(y, workers=[idle])

    def sent():
        return sum(client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total).values())

    before = sent()
    logreg.fit(X, y).drop1()
    assert 0 < sent() - before < X.nbytes / 8


def test_the_scheduler_lets_no_worker_steal_a_task():
    [key] = cluster._layer("sum", [(print,)])
    assert key_split(key) in fast_tasks


def test_the_workers_are_left_clean(table, partitioned, client):
    before = set(client.futures)
    model = logreg.fit("y ~ x1", partitioned(table))
    assert set(client.futures) - before
    del model
    for _ in range(600):  # the client lets go of a future on its own thread
        gc.collect()
        if set(client.futures) <= before:
            break
        time.sleep(0.05)
    assert set(client.futures) <= before


def test_a_killed_worker_changes_nothing(table, partitioned, client, monkeypatch):
    expected = logreg.fit("grade ~ x1 + g", partitioned(table), robust=True)
    fold, passes, lost = Cluster.fold, [], []

    def fold_and_kill(site, recipes, combine):
        passes.append(len(recipes))
        if len(passes) == 6:
            [victim] = client.who_has(recipes[2].held)[recipes[2].held[0].key][:1]
            lost.append(victim)
            psutil.Process(client.run(os.getpid, workers=[victim])[victim]).kill()
        return fold(site, recipes, combine)

    monkeypatch.setattr(Cluster, "fold", fold_and_kill)
    model = logreg.fit("grade ~ x1 + g", partitioned(table), robust=True)
    assert len(passes) > 6
    assert lost[0] not in client.nthreads()
    np.testing.assert_array_equal(model.coef, expected.coef)
    np.testing.assert_array_equal(model.se, expected.se)


@pytest.mark.parametrize("outcome", ["y", "grade"])
def test_the_estimator_predicts_lazily(table, partitioned, unreadable, outcome, scheduler):
    fitted = logreg.LogisticRegression().fit(table[COLUMNS], table[outcome])
    for name in ("predict", "predict_proba", "predict_log_proba", "decision_function"):
        method = getattr(fitted, name)
        assert isinstance(method(unreadable[COLUMNS]), da.Array)
        found, expected = method(partitioned(table)[COLUMNS]).compute(), method(table[COLUMNS])
        if name == "predict":
            np.testing.assert_array_equal(found, expected)
        else:
            np.testing.assert_allclose(found, expected, 1e-12)


def test_a_prediction_outlives_a_refit(arrays):
    X, y = arrays
    fitted = logreg.LogisticRegression().fit(X, y)
    lazy, expected = fitted.predict_proba(da.from_array(X, (700, 2))), fitted.predict_proba(X)
    fitted.fit(X, 1 - y)
    assert lazy.shape == expected.shape
    np.testing.assert_allclose(lazy.compute(), expected, 1e-12)
    assert fitted.score(da.from_array(X, 700), da.from_array(y, 900)) == fitted.score(X, y)


def test_a_model_predicts_lazily(table, partitioned, unreadable, scheduler):
    model, frame = logreg.fit("y ~ gappy + g", partitioned(table), offset="shift"), partitioned(table)
    assert isinstance(model.predict(unreadable), da.Array)
    np.testing.assert_allclose(model.predict_proba(frame).compute(), model.predict_proba(table), 1e-12)
    np.testing.assert_array_equal(model.predict(frame, 0.3).compute(), model.predict(table, 0.3))
    np.testing.assert_allclose(dask.compute(*model.predict_interval(frame)), model.predict_interval(table), 1e-12)
    given = model.predict_proba(frame, offset=frame["x1"]).compute()
    np.testing.assert_allclose(given, model.predict_proba(table, offset=table["x1"]), 1e-12)


def test_an_offset_goes_with_a_lazy_array(arrays):
    X, y = arrays
    model = logreg.fit(X[:, :2], y, offset=X[:, 2])
    found = model.predict_proba(da.from_array(X[:, :2], 700), offset=X[:, 2]).compute()
    np.testing.assert_allclose(found, model.predict_proba(), 1e-12)


@pytest.mark.parametrize(
    ("spoilt", "value", "complaint"),
    [
        ("x2", np.nan, "NaN in row 2500, column 'x2'"),
        ("y", np.nan, "y contains NaN in row 2500"),
        ("survey", -1, "negative in row 2500"),
    ],
)
def test_a_bad_value_is_placed_in_the_whole_data(table, partitioned, scheduler, spoilt, value, complaint):
    frame = partitioned(table.assign(**{spoilt: table[spoilt].mask(table.index == 2500, value)}))
    with pytest.raises(ValueError, match=complaint):
        logreg.fit(frame[COLUMNS], frame["y"], sampling_weights=frame["survey"])
    with pytest.raises(ValueError, match=complaint):
        logreg.LogisticRegression().fit(frame[COLUMNS], frame["y"], frame["survey"])


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda d: logreg.fit("y ~ x3", d), "no column 'x3'"),
        (lambda d: logreg.LogisticRegressionCV().fit(d[COLUMNS], d["y"]), "not offered on Dask"),
        (lambda d: logreg.LogisticRegression().fit(d[COLUMNS], d[["y", "w"]]), "one value for each row"),
    ],
)
def test_refusals_come_before_any_reading(unreadable, call, complaint):
    with pytest.raises(ValueError, match=complaint):
        call(unreadable)


def test_missing_columns_are_refused_before_any_prediction(table, unreadable):
    with pytest.raises(ValueError, match="no column 'x1'"):
        logreg.fit("y ~ x1", table).predict(unreadable[["x2"]])
    with pytest.raises(ValueError, match="feature names"):
        logreg.LogisticRegression().fit(table[COLUMNS], table["y"]).predict(unreadable[COLUMNS[::-1]])


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda d: logreg.fit(d[COLUMNS], np.ones(7)), "3,000 rows, but y has 7"),
        (lambda d: logreg.fit(d[COLUMNS], d["y"] * 0), "one class"),
        (lambda d: logreg.fit(d[COLUMNS], d["x1"]), "different values"),
        (lambda d: logreg.fit(d[COLUMNS], d["y"], weights=d["w"] * 0), "weight zero"),
        (lambda d: logreg.fit("y ~ x1", d.assign(w=0), weights="w"), "weight zero"),
        (lambda d: logreg.fit("y ~ x1", d.assign(firm=1), cluster="firm"), "two clusters"),
        (lambda d: logreg.fit("y ~ x1", d[d["x1"] > 99]), "no rows"),
        (lambda d: logreg.fit("y ~ x1", d.assign(w=d["w"] / 2), weights="w"), r"counts, but row 40\d"),
        (lambda d: logreg.fit("y ~ x1", d.assign(n=0), trials="n"), "1 successes in 0 trials in row"),
        (lambda d: logreg.LogisticRegression().fit(d[COLUMNS], d["y"], d["w"] * 0), "weight zero"),
    ],
)
def test_bad_input(table, partitioned, call, complaint):
    with pytest.raises(ValueError, match=complaint):
        call(partitioned(table))


def test_results_for_each_row_are_refused(table, partitioned):
    model = logreg.fit("y ~ x1 + x2", partitioned(table))
    for call in (
        model.influence,
        model.residuals,
        model.predict,
        lambda: model.rows,
        lambda: model.lr_test(model),
    ):
        with pytest.raises(ValueError, match="needs the rows in memory"):
            call()


def test_a_model_is_saved_and_pickled_without_its_rows(table, partitioned, scheduler, tmp_path):
    model = logreg.fit("y ~ x1 + g", partitioned(table))
    model.save(tmp_path / "model.json")
    for copy in (pickle.loads(pickle.dumps(model)), logreg.load(tmp_path / "model.json")):
        assert fit_of(copy).training is None
        np.testing.assert_array_equal(copy.predict_proba(table), model.predict_proba(table))
