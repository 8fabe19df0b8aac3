"""The work that a fit in chunks does, counted."""

import os
from collections import Counter

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, wait

import logreg
from logreg.data.chunks.local import Local
from logreg.data.files.parquet import Parquet
from logreg.data.spool import Spool
from logreg.model.model import fit_of
from logreg.rows.drawn import survey_and_sample

N_ROWS, NAMES = 200_000, list("abcd")


@pytest.fixture(scope="module")
def tall():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(N_ROWS, 4)), columns=NAMES)
    return table.assign(y=1.0 * (table @ [0.5, -0.5, 0.2, 0] + rng.logistic(size=N_ROWS) > 0))


@pytest.fixture
def calls(monkeypatch):
    counts = Counter()

    def count(owner, name):
        original = getattr(owner, name)

        def counted(*args, **options):
            counts[name] += 1
            counts["submitted"] += len(args[1]) if name == "get" else 0
            return original(*args, **options)

        monkeypatch.setattr(owner, name, counted)

    for owner, name in [(Client, "get"), (Client, "gather"), (Client, "who_has"), (Local, "fold"), (Parquet, "tasks")]:
        count(owner, name)
    monkeypatch.setattr("logreg.data.chunks.cluster._FRESH", np.inf)
    return counts


@pytest.mark.parametrize("n_partitions", [2, 25])
@pytest.mark.parametrize("fit", [logreg.LogisticRegression(alpha=0).fit, logreg.fit])
def test_a_persisted_array_takes_few_trips_of_one_task_a_worker(tall, client, calls, fit, n_partitions):
    X, y = client.persist([da.from_array(tall[part].to_numpy(), N_ROWS // n_partitions) for part in (NAMES, "y")])
    wait([X, y])
    calls.clear()
    found = fit(X, y).predict_proba(tall[NAMES].to_numpy())
    assert calls["gather"] <= 5
    assert calls["get"] == calls["gather"] + 1
    assert calls["submitted"] <= 2 * calls["gather"] + n_partitions
    assert calls["who_has"] == 1
    np.testing.assert_allclose(found, logreg.fit(tall[NAMES], tall["y"]).predict_proba(), atol=1e-7)


def test_a_frame_takes_one_more_trip_for_its_lengths(tall, client, calls, assert_same):
    frame, expected = dd.from_pandas(tall, npartitions=4), logreg.fit("y ~ .", tall)
    for data in [("y ~ .", frame), (frame[NAMES], frame["y"])]:
        calls.clear()
        model = logreg.fit(*data)
        assert calls["gather"] <= 6
        assert_same(model, expected)


def test_where_the_partitions_lie_changes_no_bit(tall, client):
    first, second = client.nthreads()
    parts = np.array_split(tall.to_numpy(), 4)

    def fit(homes):
        futures = [client.scatter(part, workers=[home], hash=False) for part, home in zip(parts, homes, strict=True)]
        data = da.concatenate([da.from_delayed(future, parts[0].shape, float) for future in futures])
        return logreg.fit(data[:, :4], data[:, 4])

    one, other = fit([first] * 4), fit([second, first, first, second])
    np.testing.assert_array_equal([one.coef, one.se], [other.coef, other.se])


@pytest.mark.parametrize(
    "arrange",
    [
        lambda table: table.sort_values(["y", "a"]),
        lambda table: table.assign(d=1.0 * (table.index % 5000 == 7)),
        lambda table: table.assign(a=table["a"] * 1e3 + 1.7e9, b=np.exp(table["b"] / 2)),
    ],
    ids=["sorted", "rare column", "far from zero"],
)
def test_awkward_rows_take_few_passes(tall, calls, assert_same, arrange):
    table = arrange(tall)
    model = logreg.fit(*(da.from_array(table[part].to_numpy(), 30_000) for part in (NAMES, "y")))
    assert calls["fold"] <= 7
    assert_same(model, logreg.fit(table[NAMES].to_numpy(), table["y"].to_numpy()))


def test_a_large_fit_is_within_its_tolerance_after_two_passes(calls):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(400_000, 20))
    y = X @ rng.normal(size=20) / 4 + rng.logistic(size=len(X)) > 0
    found = logreg.LogisticRegression(alpha=0).fit(da.from_array(X, (200_000, 20)), y)
    assert calls["fold"] == 4
    np.testing.assert_allclose(found.coef_[0], logreg.fit(X, y).coef[1:], atol=1e-5)


def test_separation_that_the_sample_misses_is_reported(tall):
    X = tall[NAMES].assign(d=1.0 * tall.index.isin(tall.index[tall["y"] == 1][:3])).to_numpy()
    with pytest.raises(logreg.SeparationError):
        logreg.LogisticRegression(alpha=0).fit(da.from_array(X, 30_000), tall["y"].to_numpy())


def test_the_sample_is_small_and_misses_no_period(tall):
    X = da.from_array(tall[NAMES].assign(d=1.0 * (tall.index % 2)).to_numpy(), 30_000)
    training = fit_of(logreg.fit(X, tall["y"].to_numpy())).training
    drawn = survey_and_sample(training.rows, training.family)[1]
    assert drawn.block.n_rows * drawn.step == pytest.approx(N_ROWS, rel=0.01)
    assert drawn.block.n_rows < N_ROWS / 32
    assert drawn.block.matrix.column(3).mean() == pytest.approx(0.5, abs=0.05)


def test_parquet_is_decoded_once_and_its_numbers_are_written_once(
    tall, tmp_path, small_limits, calls, monkeypatch, assert_same
):
    monkeypatch.setattr("logreg.data.files.parquet.BATCH_CELLS", 400_000)
    tall.to_parquet(path := tmp_path / "tall.parquet")
    put, spools = Spool.put, set()
    monkeypatch.setattr(Spool, "put", lambda spool, value: spools.add(spool) or put(spool, value))
    model = logreg.fit("y ~ .", path)
    assert calls["tasks"] == 1
    assert sum(os.fstat(spool._file.fileno()).st_size for spool in spools) < 8 * N_ROWS * 7
    assert_same(model, logreg.fit("y ~ .", tall))
