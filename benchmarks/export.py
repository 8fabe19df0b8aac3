"""What it costs to export a model, and to score with the export."""

import sqlite3
import timeit
from collections.abc import Iterator
from functools import partial
from typing import Any

import duckdb
import numpy as np
import onnxruntime
import pandas as pd
from skl2onnx import to_onnx

import logreg
from benchmarks.contest import Contest, Entrant, agreement, fastest
from benchmarks.fitting import estimator, ours
from benchmarks.problems import Problem
from benchmarks.report import Measurement
from benchmarks.runner import Setting, Workload


def one_row(problem: Problem) -> Measurement:
    """The exported module, from a dict to a list."""
    model, module = estimator(problem), {}
    exec(model.export("python"), module)
    score = partial(module["predict_proba"], dict(zip(module["COLUMNS"], problem.values[0].tolist(), strict=True)))
    np.testing.assert_allclose(score(), model.predict_proba(problem.values[:1])[0], rtol=1e-9)
    return Measurement(f"1 × {problem.values.shape[1]}", min(timeit.repeat(score, number=1000, repeat=20)) * 1000, "µs")


def as_onnx(problem: Problem) -> Contest:
    """From a fitted estimator to bytes, which are judged by their predictions."""
    model, new = estimator(problem), problem.values[:50]

    def read(graph: bytes) -> Any:
        return onnxruntime.InferenceSession(graph).run(None, {"X": new})[-1]

    def rivals() -> list[Entrant]:
        rival = model.to_sklearn()
        return [Entrant("skl2onnx", lambda _: to_onnx(rival, new, options={"zipmap": False}).SerializeToString(), read)]

    judge = agreement(model.predict_proba(new))
    return Contest(str(problem), ours(partial(model.export, "onnx"), read), rivals, judge, 1e-9, 1.0)


def _model(s: Setting, columns: int, levels: int) -> tuple[logreg.Model, pd.DataFrame]:
    table = s.make.factors(max(2000, 5 * levels), columns, (levels,))[1]
    return logreg.fit("y ~ .", table, alpha=1e-3), table


def exporting(to: str, columns: int, levels: int, s: Setting) -> Measurement:
    seconds = fastest(partial(_model(s, columns, levels)[0].export, to), 0.2, least=2)[0]
    return Measurement(f"{columns:,} columns, {levels:,} levels", 1000 * seconds, "ms")


def in_database(dialect: str, columns: int, levels: int, s: Setting) -> Measurement:
    model, table = _model(s, columns, levels)
    connection: Any = sqlite3.connect(":memory:") if dialect == "sqlite" else duckdb.connect()
    s.cleanup.callback(connection.close)
    if dialect == "sqlite":
        table.to_sql("data", connection)
    else:
        connection.from_df(table).create("data")
    query = model.export("sql", dialect=dialect)
    seconds, rows = fastest(lambda: connection.execute(query).fetchall(), 0.2)
    np.testing.assert_allclose(rows, model.predict_proba(table), atol=1e-9)
    return Measurement(f"{len(table):,} rows, {columns:,} columns, {levels:,} levels", 1000 * seconds, "ms")


def sweep() -> Iterator[Workload]:
    for p in (4, 1000):
        yield Workload(f"export onnx {p}", 1, partial(lambda p, s: as_onnx(s.make.dense(2000, p).but(alpha=1.0)), p))
    for columns, levels, limit in ((30, 5, 100), (1000, 5, 1000), (3, 30_000, 3000)):
        for to in ("sql", "python", "onnx"):
            yield Workload(f"export {to} {columns}+{levels}", limit, partial(exporting, to, columns, levels))
    for dialect in ("sqlite", "duckdb"):
        for columns, levels in ((30, 5), (3, 1000)):
            yield Workload(
                f"export run {dialect} {columns}+{levels}", 500, partial(in_database, dialect, columns, levels)
            )
