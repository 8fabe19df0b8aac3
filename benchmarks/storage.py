"""Contests that start from a file, a cluster or a new process."""

import compileall
import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import statsmodels.api as sm
from scipy import special

import logreg
from benchmarks import peers
from benchmarks.contest import DECADES, Contest, Entrant, agreement
from benchmarks.fitting import ours
from benchmarks.inference import split
from benchmarks.problems import Problem

COMMAND = Path(sys.executable).with_name("logreg")
STATSMODELS_SCRIPT = """
import sys, pandas, statsmodels.api as sm
table = pandas.read_csv(sys.argv[1], engine="pyarrow")
result = sm.Logit(table.pop("y"), sm.add_constant(table)).fit(disp=0, tol=0.01)
print(result.summary())
print(result.params.tolist())
"""
PANDAS_PREDICT_SCRIPT = """
import compileall
import json, sys, pandas, scipy.special
coef = json.load(open(sys.argv[1]))["coef"]
table = pandas.read_csv(sys.argv[2], engine="pyarrow").drop(columns="y")
p = scipy.special.expit(table @ coef[1:] + coef[0])
pandas.DataFrame({"p_0": 1 - p, "p_1": p, "prediction": 1 * (p > 0.5)}).to_csv(sys.argv[3], index=False)
"""
START_SCRIPTS = {
    "fit": "import logreg; theta = logreg.fit(X, y).coef",
    "estimator": "import logreg; m = logreg.LogisticRegression(alpha=0).fit(X, y); "
    "theta = np.r_[m.intercept_, m.coef_[0]]",
    "statsmodels": "import statsmodels.api as sm; theta = sm.Logit(y, sm.add_constant(X)).fit(disp=0).params",
}


def output_of(*command: Any, **variables: str) -> str:
    """Runs as on a user's machine, where Python keeps its bytecode."""
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | variables
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, env=environment).stdout


def write_bytecode() -> None:
    """pip wrote the peers' bytecode when it installed them. A checkout may have none."""
    for folder in (*logreg.__path__, *logreg.generated.__path__):
        compileall.compile_dir(folder, quiet=1)


def _last_line(output: str) -> tuple[Any, Any]:
    return split(json.loads(output.splitlines()[-1]))


def _write_csv(problem: Problem, folder: Path) -> tuple[Problem, Path]:
    problem, file = problem.but(values=problem.values.round(5)), folder / "data.csv"
    pyarrow.csv.write_csv(pa.Table.from_pandas(problem.table), file)
    return problem, file


def csv_to_summary(problem: Problem, folder: Path) -> Contest:
    problem, file = _write_csv(problem, folder)

    def summarised(model: Any) -> Any:
        str(model.summary())
        return model

    def rival(engine: str) -> Entrant:
        def run(tol: float) -> Any:
            table = pd.read_csv(file, engine=engine)
            model = sm.Logit(table.pop("y"), sm.add_constant(table))
            return summarised(model.fit(disp=0, tol=tol))

        name = f"pandas ({engine}) and statsmodels"
        return Entrant(name, run, lambda result: split(result.params), (0.1, *DECADES), forks=False)

    entrant = ours(lambda: summarised(logreg.fit("y ~ .", file)), lambda model: split(model.coef))
    return Contest(str(problem), entrant, lambda: [rival("pyarrow"), rival("c")], problem.objective)


def command_fit(problem: Problem, folder: Path) -> Contest:
    """As `csv_to_summary`, but each side is a new process."""
    write_bytecode()
    problem, file = _write_csv(problem, folder)
    entrant = ours(
        lambda: output_of(COMMAND, "fit", file, "y ~ ."),
        lambda _: split(json.loads(output_of(COMMAND, "fit", file, "y ~ .", "--json"))["coef"]),
    )
    script = (sys.executable, "-c", STATSMODELS_SCRIPT, file)
    rival = Entrant("pandas and statsmodels", lambda _: output_of(*script), _last_line)
    return Contest(str(problem), entrant, lambda: [rival], problem.objective)


def command_predict(problem: Problem, folder: Path) -> Contest:
    write_bytecode()
    problem, file = _write_csv(problem, folder)
    saved, out = folder / "model.json", folder / "out.csv"
    model = logreg.fit("y ~ .", problem.table)
    model.save(saved)

    def read(_: str) -> pd.Series:
        return pd.read_csv(out)["p_1"]

    script = (sys.executable, "-c", PANDAS_PREDICT_SCRIPT, saved, file, out)
    return Contest(
        str(problem),
        ours(lambda: output_of(COMMAND, "predict", saved, file, "-o", out), read),
        lambda: [Entrant("pandas", lambda _: output_of(*script), read)],
        agreement(special.expit(problem.values @ model.coef[1:] + model.coef[0])),
        optimum=1.0,
    )


def streamed_parquet(problem: Problem, folder: Path) -> Contest:
    """The rival is logreg itself, once pandas has loaded the whole file."""
    file = folder / "data.parquet"
    table = pa.table(dict(zip(problem.names, problem.values.T, strict=True)) | {"y": problem.y})
    pyarrow.parquet.write_table(table, file, row_group_size=250_000, use_dictionary=False)

    def read(model: Any) -> tuple[Any, Any]:
        return split(model.coef)

    rival = Entrant("load and fit", lambda _: logreg.fit("y ~ .", pd.read_parquet(file)), read, forks=False)
    entrant = ours(lambda: logreg.fit("y ~ .", file), read)
    return Contest(str(problem), entrant, lambda: [rival], problem.objective)


def on_dask(problem: Problem, cleanup: ExitStack, face: str = "estimator", n_partitions: int = 20) -> Contest:
    """The rows already lie on two local workers, and dask-glm gets its column of ones there too.

    `face` is "estimator" or "fit" on arrays, or "formula" on a data frame.
    """
    import dask.array as da
    import dask.dataframe as dd
    from dask_glm.algorithms import newton
    from distributed import Client, wait

    client = Client(n_workers=2, threads_per_worker=1, dashboard_address=None, memory_limit=None)
    cleanup.enter_context(client)

    def spread(array: np.ndarray) -> Any:
        parts = np.array_split(array, n_partitions)
        futures = client.scatter(parts, hash=False)
        blocks = [da.from_delayed(f, part.shape, part.dtype) for f, part in zip(futures, parts, strict=True)]
        return wait_for(da.concatenate(blocks))

    def wait_for(array: Any) -> Any:
        wait(array := array.persist())
        return array

    X, y = spread(np.asarray(problem.X)), spread(problem.y.astype(np.float64))

    def rivals() -> list[Entrant]:
        pad = ((0, 0), (1, 0))
        design = wait_for(X.map_blocks(np.pad, pad, constant_values=1, chunks=(X.chunks[0], X.shape[1] + 1)))

        def run(tol: float) -> np.ndarray:
            return newton(design, y, tol=tol, normalize=False)

        return [Entrant("dask-glm newton", run, split, (0.1, *DECADES), forks=False)]

    if face == "estimator":
        entrant = ours(lambda: logreg.LogisticRegression(alpha=0).fit(X, y), peers.attributes)
    else:
        data = (X, y) if face == "fit" else ("y ~ .", wait_for(dd.from_pandas(problem.table, n_partitions)))
        entrant = ours(lambda: logreg.fit(*data), lambda model: split(model.coef))
    return Contest(str(problem), entrant, rivals, problem.objective)


def start_script(problem: Problem, face: str) -> tuple[str, ...]:
    data = f"import numpy as np; X, y = np.array({problem.values.tolist()}), np.array({problem.y.tolist()})"
    return sys.executable, "-c", f"{data}; {START_SCRIPTS[face]}; print(theta.tolist())"


def start_up(problem: Problem, face: str) -> Contest:
    """A new process imports a library and fits."""
    write_bytecode()
    script = start_script(problem, "statsmodels")
    rival = Entrant("statsmodels", lambda _: output_of(*script), _last_line, prepare=lambda: output_of(*script))
    entrant = ours(lambda: output_of(*start_script(problem, face)), _last_line)
    return Contest(str(problem), entrant, lambda: [rival], problem.objective)
