"""Each target, run for real: a model and a table go in, and the exported code's predictions come out."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
import warnings
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import psycopg
import pytest

TYPES = {"f": "DOUBLE PRECISION", "i": "BIGINT", "u": "BIGINT", "b": "BOOLEAN", "M": "TIMESTAMP"}


@pytest.fixture(scope="session")
def postgres():
    """A server of our own on a Unix socket. LOGREG_POSTGRES names the folder of its programs, if not on the path."""
    if not (initdb := shutil.which("initdb", path=os.environ.get("LOGREG_POSTGRES"))):
        pytest.skip("set LOGREG_POSTGRES to the folder that holds PostgreSQL's initdb")
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [Path(initdb).with_name(program), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL, timeout=120)

        run("initdb", "--auth=trust", "--username=test", "--encoding=UTF8", "--no-locale", "--no-sync")
        run("pg_ctl", "-w", "-l", f"{folder}/log", "-o", f"-k {folder} -c listen_addresses= -c fsync=off", "start")
        try:
            with psycopg.connect(host=folder, user="test", dbname="postgres", autocommit=True) as connection:
                yield connection
        finally:
            run("pg_ctl", "-w", "-m", "immediate", "stop")


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class Database:
    def __init__(self, name, connection):
        self.name, self.connection = name, connection

    def store(self, frame, table="data", types=None):
        kinds = {name: TYPES.get(column.dtype.kind, "TEXT") for name, column in frame.items()} | (types or {})
        self.connection.execute(f"DROP TABLE IF EXISTS {quoted(table)}")
        self.connection.execute(f"CREATE TABLE {quoted(table)} ({', '.join(f'{quoted(n)} {kinds[n]}' for n in frame)})")
        rows = [
            [None if pd.isna(v) else str(v) if isinstance(v, pd.Timestamp) else v for v in row]
            for row in frame.astype(object).values
        ]
        if self.name == "postgres":
            with self.connection.cursor().copy(f"COPY {quoted(table)} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        elif self.name == "duckdb":
            self.connection.from_df(frame.set_axis(range(frame.shape[1]), axis=1)).create_view("given")
            self.connection.execute(f"INSERT INTO {quoted(table)} FROM given")
        else:
            self.connection.executemany(f"INSERT INTO {quoted(table)} VALUES ({', '.join('?' * frame.shape[1])})", rows)

    def run(self, model, **options):
        rows = self.connection.execute(model.export("sql", dialect=self.name, **options)).fetchall()
        assert not any(value != value for row in rows for value in row), "a missing result must be NULL, not NaN"
        return np.array(rows, dtype=float)

    def __call__(self, model, frame, **options):
        self.store(frame, options.get("table", "data"))
        return self.run(model, **options)


def in_python(model, frame, **options):
    exec(model.export("python", **options), module := {})
    predict = module.get("predict_proba") or module["predict"]
    return np.array([predict(row) for row in frame.to_dict("records")]).reshape(len(frame), -1)


def in_onnx(model, frame, **options):
    def column(name, kind):
        if name not in frame:
            return frame.to_numpy(float, na_value=np.nan)
        values = frame[name]
        if kind == "tensor(string)":
            return np.array([["" if pd.isna(value) else str(value)] for value in values], dtype=object)
        if values.dtype.kind in "MO" and not isinstance(values.dtype, pd.CategoricalDtype):
            values = (pd.to_datetime(values) - pd.Timestamp(0)).dt.total_seconds()
        return values.to_numpy(float, na_value=np.nan)[:, None]

    onnx.checker.check_model(graph := model.export("onnx", **options))
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph, settings)
    return session.run(None, {each.name: column(each.name, each.type) for each in session.get_inputs()})[0]


in_python.name, in_onnx.name = "python", "onnx"


def connected(request):
    if request.param == "postgres":
        yield Database("postgres", request.getfixturevalue("postgres"))
        return
    with closing(sqlite3.connect(":memory:") if request.param == "sqlite" else duckdb.connect()) as connection:
        yield Database(request.param, connection)


@pytest.fixture(scope="session", params=["sqlite", "duckdb", "postgres"])
def database(request):
    yield from connected(request)


@pytest.fixture(scope="session", params=["python", "onnx", "sqlite", "duckdb", "postgres"])
def target(request):
    plain = {"python": in_python, "onnx": in_onnx}
    yield from [plain[request.param]] if request.param in plain else connected(request)


def predicted(model, frame, **options):
    """The model's own predictions, with NaN in a row that it refuses, such as one where a term is infinite."""
    try:
        with warnings.catch_warnings(action="ignore"):
            predict = model.predict_proba if len(model.classes) else model.predict
            return predict(frame, **{"unseen": "missing"} | options).reshape(len(frame), -1)
    except ValueError:
        if len(frame) == 1:
            return np.full((1, len(model.classes) or 1), np.nan)
    half = len(frame) // 2
    return np.vstack([predicted(model, part, **options) for part in (frame[:half], frame[half:])])


@pytest.fixture
def agrees(target):
    """Checks that the target gives the model's own predictions, and returns them."""

    def check(model, frame, **options):
        expected = predicted(model, frame, **{k: v for k, v in options.items() if k in ("unseen", "offset")})
        assert np.isfinite(expected).any()
        np.testing.assert_allclose(
            target(model, frame, **options), expected, rtol=1e-9, atol=1e-12, err_msg=repr(model)
        )
        return expected

    return check
