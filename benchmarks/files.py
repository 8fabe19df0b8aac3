"""Contests for the formats of data files, and for saving and loading models."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyreadstat
import skops.io
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn import datasets, linear_model

import logreg
from benchmarks import peers
from benchmarks.contest import DECADES, Contest, Entrant, agreement
from benchmarks.fitting import estimator, ours
from benchmarks.inference import against, split, with_errors
from benchmarks.problems import Generator
from benchmarks.runner import Setting, Workload


class Format(NamedTuple):
    name: str
    write: Callable[[pd.DataFrame, Path], Any]
    read: Callable[[Path], pd.DataFrame]
    large: int = 100_000  # rows


def _write_parts(table: pd.DataFrame, folder: Path) -> None:
    folder.mkdir()
    for k, part in table.groupby(np.arange(len(table)) * 20 // len(table)):
        part.to_csv(folder / f"part-{k:02}.csv", index=False)


def _read_parts(folder: Path) -> pd.DataFrame:
    return pd.concat(map(pd.read_csv, sorted(folder.iterdir())), ignore_index=True)


_to_csv = partial(pd.DataFrame.to_csv, index=False)
_EUROPEAN: dict[str, Any] = {"sep": ";", "decimal": ",", "encoding": "utf-16"}
FORMATS = {
    "csv": Format("data.csv", _to_csv, partial(pd.read_csv, engine="pyarrow")),
    "gzip": Format("data.csv.gz", partial(_to_csv, compression={"method": "gzip", "compresslevel": 1}), pd.read_csv),
    "european": Format("data.csv", partial(_to_csv, **_EUROPEAN), partial(pd.read_csv, **_EUROPEAN)),
    "folder": Format("parts", _write_parts, _read_parts),
    "parquet": Format("data.parquet", pd.DataFrame.to_parquet, pd.read_parquet),
    "stata": Format("data.dta", partial(pd.DataFrame.to_stata, write_index=False), pd.read_stata),
    "spss": Format("data.sav", pyreadstat.write_sav, pd.read_spss, 50_000),
    "excel": Format(
        "data.xlsx", partial(pd.DataFrame.to_excel, index=False), partial(pd.read_excel, engine="calamine"), 10_000
    ),
}


def written(kind: Format, make: Generator, n: int, folder: Path) -> tuple[pd.DataFrame, Path]:
    """A factor and four numbers, and the file that holds them."""
    table = make.factors(n, 4, (3,))[1].round(5)
    kind.write(table, folder / kind.name)
    return table, folder / kind.name


def fit(kind: Format, n: int, s: Setting) -> Contest:
    """From a file to standard errors."""
    table, file = written(kind, s.make, n, s.folder)

    def theirs() -> float:
        data = kind.read(file)
        y, X = data.pop("y"), pd.get_dummies(data, drop_first=True, dtype=float).assign(ones=1.0)
        return with_errors(sm.Logit(y, X).fit(disp=0, tol=0.01)).llf

    # Arrow's threads would not survive a fork.
    rival = Entrant("pandas and statsmodels", lambda _: theirs(), forks=False)
    entrant = ours(lambda: with_errors(logreg.fit("y ~ .", file)), lambda model: model.loglik)
    return Contest(f"{len(table):,} rows", entrant, lambda: [rival], agreement(theirs()), optimum=1.0)


def libsvm(n: int, p: int, s: Setting) -> Contest:
    problem, file = s.make.text(n, p).but(alpha=1.0), str(s.folder / "data.svm")
    datasets.dump_svmlight_file(problem.X, problem.y, file, zero_based=False)
    problem = problem.but(values=datasets.load_svmlight_file(file, zero_based=False)[0])

    def run(tol: float) -> Any:
        rival = linear_model.LogisticRegression(solver="newton-cg", tol=tol)
        return rival.fit(*datasets.load_svmlight_file(file, zero_based=False))

    entrant = ours(lambda: logreg.fit("y ~ .", file, alpha=1.0), lambda model: split(model.coef))
    rival = Entrant("scikit-learn", run, peers.attributes, DECADES)
    return Contest(str(problem), entrant, lambda: [rival], problem.objective)


def reloaded(model: Any, file: Path) -> Any:
    model.save(file)
    return logreg.load(file)


def saved_model(levels: int, s: Setting) -> Contest:
    """Saving, loading and one prediction. statsmodels' pickle keeps the rows, since its formula needs them."""
    table, file = s.make.factors(2000, 3, (levels,))[1], s.folder / "model"
    formula, new = f"y ~ bs(x0, df=5) + x1 + x2 + f{levels}", table[:1]
    model, result = logreg.fit(formula, table), smf.logit(formula, table).fit(disp=0)

    def theirs() -> Any:
        result.save(file)
        return sm.load(file).predict(new)

    problem = f"{len(model.coef):,} coefficients"
    return against("statsmodels", problem, lambda: reloaded(model, file).predict_proba(new)[:, 1], theirs)


def saved_estimator(p: int, s: Setting) -> Contest:
    """Against skops, whose files are also safe to load."""
    model, file = estimator(s.make.text(2000, p).but(alpha=1.0)), s.folder / "model"
    rival = model.to_sklearn()

    def theirs() -> np.ndarray:
        skops.io.dump(rival, file)
        return skops.io.load(file).coef_

    return against("skops", f"{model.coef_.size:,} coefficients", lambda: reloaded(model, file).coef_, theirs)


def sweep() -> Iterator[Workload]:
    for name, kind in FORMATS.items():
        for n in (600, kind.large):
            yield Workload(f"file {name} {n} rows", 1, partial(fit, kind, n))
    for n, p in ((300, 500), (10_000, 10_000)):
        yield Workload(f"file libsvm {n}x{p}", 1, partial(libsvm, n, p))
    for levels in (3, 100):
        yield Workload(f"save model {levels} levels", 1, partial(saved_model, levels))
    for p in (100, 100_000):
        yield Workload(f"save estimator {p} columns", 1, partial(saved_estimator, p))
