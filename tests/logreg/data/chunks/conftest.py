import numpy as np
import pandas as pd
import pytest

from logreg.model.model import fit_of

N_ROWS = 3000


@pytest.fixture(scope="session")
def table():
    """Sorted by the outcome, so that most chunks hold one class. Only the last rows have the level "z"."""
    rng = np.random.default_rng(7)
    x1, x2 = rng.normal(size=N_ROWS), rng.gamma(2.0, size=N_ROWS)
    latent = 0.8 * x1 - 0.4 * x2 + rng.logistic(size=N_ROWS)
    table = pd.DataFrame(
        {
            "y": (latent > -0.5).astype(int),
            "grade": np.array(["low", "mid", "top"])[np.digitize(latent, [-1.5, 0.3])],
            "x1": x1,
            "x2": x2,
            "gappy": np.where(rng.random(N_ROWS) < 0.05, np.nan, rng.normal(size=N_ROWS)),
            "g": rng.choice(["a", "b", "c"], N_ROWS),
            "w": rng.integers(0, 4, N_ROWS),
            "survey": rng.uniform(0.5, 2, N_ROWS),
            "shift": rng.normal(size=N_ROWS) / 3,
            "firm": rng.integers(0, 60, N_ROWS),
            "tries": rng.integers(0, 6, N_ROWS),
        }
    )
    table["wins"] = rng.binomial(table["tries"], 1 / (1 + np.exp(-x1)))
    last = np.arange(N_ROWS) >= N_ROWS - 60
    table.loc[last, "g"] = "z"
    table = pd.concat([table[~last].sort_values(["y", "grade"]), table[last]], ignore_index=True)
    table.loc[:399, "w"] = 0  # a whole chunk without weight, and a level that only it has
    table["h"] = np.where(table.index < 30, "unweighted", table["g"])
    return table


@pytest.fixture
def small_limits(monkeypatch):
    """Any test file counts as large, and is cut into chunks of some hundreds of rows."""
    monkeypatch.setattr("logreg.data.intake.LARGE_BYTES", 1000)
    monkeypatch.setattr("logreg.data.chunks.kinds.LARGE_BYTES", 1000)
    monkeypatch.setattr("logreg.data.files.scan.MEMORY_BYTES", 1000)
    monkeypatch.setattr("logreg.data.files.delimited.BLOCK_BYTES", 20_000)
    monkeypatch.setattr("logreg.data.files.parquet.BATCH_CELLS", 1)
    monkeypatch.setattr("logreg.data.chunks.sources.LEAST_CELLS", 1500)
    monkeypatch.setattr("logreg.data.chunks.sources.MAPPED_CELLS", 3200)


@pytest.fixture(scope="session")
def shared_client():
    from distributed import Client, LocalCluster

    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}  # its HTTP port must not clash either
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", scheduler_kwargs=quiet) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def client(shared_client):
    import dask

    shared_client.wait_for_workers(2, timeout=120)  # one that a test killed may still be restarting
    # Named, since a worker that restarts is sent the configuration, and cannot be sent a client.
    with dask.config.set(scheduler="distributed"), shared_client.as_current():
        yield shared_client


@pytest.fixture(params=["threads", "cluster"])
def scheduler(request):
    if request.param == "cluster":
        request.getfixturevalue("client")


@pytest.fixture(scope="session")
def partitioned():
    """Makes a Dask data frame of unknown length, whose first and fourth partitions are empty."""
    import dask.dataframe as dd

    def make(table):
        cuts = [0, 0, 400, 1300, 1300, 2800, None]
        return dd.from_map(table.__getitem__, list(map(slice, cuts, cuts[1:])), meta=table[:0])

    return make


@pytest.fixture(scope="session")
def assert_same():
    def check(model, whole):
        assert fit_of(model).training.used is None, "the fit was not made in chunks"
        assert model.names == whole.names
        for name in (
            "classes",
            "outcome",
            "n_obs",
            "n_dropped",
            "dropped",
            "aliased",
            "n_clusters",
            "trials",
        ):
            assert getattr(fit_of(model), name) == getattr(fit_of(whole), name), name
        numbers = ["coef", "loglik", "deviance", "null_deviance", "bic"]
        numbers += ["se"] * (fit_of(whole).covariance is not None) + ["cutpoints"] * (whole.cutpoints is not None)
        for name in numbers:
            np.testing.assert_allclose(getattr(model, name), getattr(whole, name), 1e-8, 1e-10, err_msg=name)

    return check
