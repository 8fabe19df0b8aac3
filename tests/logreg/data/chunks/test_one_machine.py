import gc
import os
import sys
import tempfile
import tracemalloc
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import logreg
from logreg.cli import main
from logreg.data.chunks.kinds import comes_in_chunks
from logreg.data.files.delimited import Delimited
from logreg.data.spool import Spool
from logreg.rows.block import Block

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@pytest.fixture
def csv(table, tmp_path):
    table.to_csv(tmp_path / "rows.csv", index=False)
    return tmp_path / "rows.csv"


@pytest.fixture
def temporary_files(tmp_path, monkeypatch):
    """Lists the temporary files that have a name or are still open."""
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))

    def listing():
        opened = [os.path.realpath(link) for link in Path("/proc/self/fd").iterdir()]
        return [*folder.iterdir(), *(name for name in opened if name.startswith(str(folder)))]

    return listing


def test_a_small_file_is_loaded_whole(csv):
    assert len(logreg.fit("y ~ bs(x1, df=4)", csv).influence()) == 3000


def test_text_is_parsed_once(csv, small_limits, monkeypatch):
    parse, lines = Delimited._parse, []
    monkeypatch.setattr(Delimited, "_parse", lambda *args: lines.append(args[2]) or parse(*args))
    logreg.fit("y ~ scale(log(center(x2) + 9)) + g", csv, robust=True).drop1()
    assert len(lines) == len(set(lines)) > 5


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_spline_learns_the_same_knots_from_a_file_in_chunks(table, tmp_path, suffix, small_limits):
    getattr(table, f"to_{suffix}")(tmp_path / "rows", index=False)
    chunked, whole = (logreg.fit("y ~ bs(x1, df=5)", data) for data in (tmp_path / "rows", table))
    np.testing.assert_allclose(chunked.coef, whole.coef, rtol=1e-8)


@on_linux
def test_the_temporary_file_goes_with_the_model(csv, small_limits, temporary_files):
    model = logreg.fit("y ~ x1", csv)
    assert len(set(temporary_files())) == 1
    del model
    gc.collect()
    assert not temporary_files()


@on_linux
@pytest.mark.parametrize("failure", [KeyboardInterrupt, MemoryError])
@pytest.mark.parametrize("place", [(Block, "sums"), (Spool, "put")])
def test_a_failure_leaves_no_temporary_file(csv, small_limits, temporary_files, monkeypatch, failure, place):
    during = []

    def fail(*_):
        during.extend(temporary_files())
        raise failure

    monkeypatch.setattr(*place, fail)
    with suppress(failure):  # pytest.raises would keep the traceback, and with it the chunk in hand
        logreg.fit("y ~ x1", csv)
    gc.collect()
    assert during
    assert not temporary_files()


def test_progress_is_shown(csv, small_limits, monkeypatch, capsys):
    monkeypatch.setattr("logreg.progress.QUIET_SECONDS", 0.0)
    monkeypatch.setattr("logreg.progress._watched", lambda: True)
    logreg.fit("y ~ x1", csv)
    shown = capsys.readouterr().err
    assert all(label in shown for label in ("Reading", "Coding"))


def test_the_command_line_fits_reports_and_predicts(csv, table, small_limits, tmp_path, capsys):
    model, page, output = (str(tmp_path / name) for name in ("model.json", "report.html", "p.csv"))
    assert main(["fit", str(csv), "y ~ gappy + g", "--save", model, "--report", page]) == 0
    whole = logreg.fit("y ~ gappy + g", table)
    assert capsys.readouterr().out.strip() == str(whole.summary()).strip()
    assert "needs the rows in memory" in Path(page).read_text(encoding="utf-8")
    assert main(["predict", model, str(csv), "-o", output]) == 0
    found = pd.read_csv(output, skip_blank_lines=False)[["p_0", "p_1"]]
    np.testing.assert_allclose(found, whole.predict_proba(table), 1e-8)


def resident_bytes(path):
    """How much of a mapped file is in this process's memory."""
    total, inside = 0, False
    for line in Path("/proc/self/smaps").read_text().splitlines():
        if not line.split()[0].endswith(":"):
            inside = line.endswith(str(path))
        elif inside and line.startswith("Rss:"):
            total += 1024 * int(line.split()[1])
    return total


@on_linux
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_memory_map_is_neither_copied_nor_left_resident(tmp_path, monkeypatch, order, dtype):
    monkeypatch.setattr("logreg.data.chunks.kinds.LARGE_BYTES", 1000)
    monkeypatch.setattr("logreg.data.chunks.sources.MAPPED_CELLS", 200_000)
    rng = np.random.default_rng(0)
    X = np.asarray(rng.normal(size=(100_000, 30)), dtype, order)
    y = X[:, 0] + rng.logistic(size=len(X)) > 0
    np.save(tmp_path / "X.npy", X)
    mapped, expected = np.load(tmp_path / "X.npy", mmap_mode="r"), logreg.fit(X, y)
    logreg.LogisticRegression().fit(mapped, y)
    tracemalloc.start()
    model, _ = logreg.fit(mapped, y), logreg.LogisticRegression().fit(mapped, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 5
    assert resident_bytes(tmp_path / "X.npy") < X.nbytes / 5
    np.testing.assert_allclose(model.coef, expected.coef, 1e-8, 1e-10)
    mapped.sum()
    assert resident_bytes(tmp_path / "X.npy") >= X.nbytes


def test_edits_to_a_map_survive_the_fit(table, tmp_path, small_limits):
    np.save(tmp_path / "X.npy", np.zeros((len(table), 2)))
    for mode in ("c", "r+"):
        X = np.load(tmp_path / "X.npy", mmap_mode=mode)
        X[:] = table[["x1", "x2"]]
        assert comes_in_chunks(X) == (mode == "r+")
        logreg.fit(X, table["y"])
        np.testing.assert_array_equal(X, table[["x1", "x2"]])


def test_a_spool_returns_what_it_was_given_and_stores_shared_memory_once():
    spool, values = Spool(), np.arange(10_000.0)
    first, second = spool.put({"a": values, "b": values[:], "none": values[:0]}), spool.put(values[::3])
    np.testing.assert_array_equal(second(), values[::3])
    back = first()
    np.testing.assert_array_equal(back["a"], values)
    assert np.shares_memory(back["a"], back["b"])
    assert back["none"].shape == (0,)


@on_linux
def test_open_files_do_not_grow_with_the_chunks(table, temporary_files):
    spool = Spool()
    readers = [spool.put(np.full(5, i)) for i in range(300)]
    held = [read() for read in readers]
    assert len(temporary_files()) <= 2
    assert [values[0] for values in held] == list(range(300))


@on_linux
def test_finely_chunked_dask_data_needs_few_open_files(table):
    import resource

    import dask.array as da

    X, y = table[["x1", "x2"]].to_numpy(), table["y"].to_numpy()
    expected, limits = logreg.fit(X, y), resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (len(os.listdir("/proc/self/fd")) + 40, limits[1]))
    try:
        models = [logreg.fit(da.from_array(X, (rows, 2)), da.from_array(y, 30)) for rows in (30, 3000)]
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    for model in models:
        np.testing.assert_allclose(model.coef, expected.coef, 1e-8)
