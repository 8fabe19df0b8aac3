"""How time and memory grow when a job becomes ten times as large, in its rows or in whatever else drives its cost."""

from collections.abc import Callable, Iterator
from functools import partial
from time import process_time
from typing import Any

import numpy as np
import pandas as pd

import logreg
from benchmarks import files, formulas, grouped, likelihoods
from benchmarks.fitting import estimator
from benchmarks.limits import peak_memory
from benchmarks.problems import Problem
from benchmarks.report import Measurement
from benchmarks.runner import Setting, Workload

# The larger job no longer fits in the processor's cache, and may sort. A quadratic cost would show as 100.
LIMIT = 15
Call = Callable[[], Any]
Job = Callable[[Setting, int], Call]  # from a size, the call to measure

_FORMULA = "y ~ ns(x0, df=4) + x1 * f2 + x2 + f5 + town"


def _processor_time(call: Call) -> float:
    """The least among a few calls. Unlike the clock's time, it does not fall when a larger job takes more threads."""
    times: list[float] = []
    while sum(times) < 0.2:
        start = process_time()
        call()
        times.append(process_time() - start)
    return min(times)


def growth(job: Job, n: int, s: Setting) -> Measurement:
    def cost(size: int) -> tuple[float, float]:
        folder = s.folder / str(size)
        folder.mkdir()
        call = job(Setting(s.make, s.layout, folder, s.cleanup), size)
        call()  # which may load code
        return _processor_time(call), peak_memory(call)

    (seconds, held), (more_seconds, more_held) = cost(n), cost(10 * n)
    problem = f"{seconds:.2g} to {more_seconds:.2g} CPU seconds, {held / 1e6:,.1f} to {more_held / 1e6:,.1f} MB"
    return Measurement(problem, max(more_seconds / seconds, more_held / held), "× the time or memory")


def _arrays(s: Setting, n: int, **options: Any) -> Call:
    problem = s.make.ordinal(n, 10, 4) if "family" in options else s.make.dense(n, 10, 0.5)
    return partial(logreg.fit, problem.X, problem.y, **options)


def _estimator(make: Callable[[Setting, int], Problem]) -> Job:
    return lambda s, n: partial(estimator, make(s, n))


def _path(s: Setting, n: int) -> Call:
    problem = s.make.dense(n, 20, 0.5)
    return partial(logreg.path, problem.X, problem.y, alphas=20)


def _formula(s: Setting, n: int) -> Call:
    return partial(logreg.fit, _FORMULA, formulas.table_of(s.make, n))


def _after_fit(method: Callable[[logreg.Model, pd.DataFrame], Any]) -> Job:
    def job(s: Setting, n: int) -> Call:
        table = formulas.table_of(s.make, n)
        return partial(method, logreg.fit(_FORMULA, table), table)

    return job


def _labelled(s: Setting, n: int) -> pd.DataFrame:
    """With labels that grow with the rows: `g` has a level for 20 rows, `h` for 50, and `stratum` for 4 of g's."""
    table = s.make.dense(n, 3).table
    g, h = (s.make.random.permutation(len(table)) // size for size in (20, 50))
    return table.assign(g=np.char.mod("g%d", g), h=h, stratum=g // 4, w=1.0 + h % 3)


def _with_labels(terms: str, **options: Any) -> Job:
    return lambda s, n: partial(logreg.fit, f"y ~ x0 + x1 + x2 {terms}", _labelled(s, n), **options)


def _with_levels(method: Callable[[logreg.Model, pd.DataFrame, Setting], Any]) -> Job:
    def job(s: Setting, n: int) -> Call:
        table = _labelled(s, n)
        return partial(method, logreg.fit("y ~ x0 + g", table, alpha=1), table, s)

    return job


def _groups(terms: str, *sizes: int, method: Callable[..., Any] | None = None) -> Job:
    """With a factor for each size, whose groups have that many rows on average."""

    def job(s: Setting, n: int) -> Call:
        problem = grouped.draw(s.make, n, 4, [n // size for size in sizes], terms)
        fit = partial(logreg.fit, problem.formula, problem.table)
        return partial(method, fit(), problem, s) if method else fit

    return job


def _file(kind: files.Format, s: Setting, n: int) -> Call:
    return partial(logreg.fit, "y ~ .", files.written(kind, s.make, n, s.folder)[1])


JOBS: dict[str, tuple[int, Job]] = {
    "fit": (100_000, _arrays),
    "multinomial": (30_000, partial(_arrays, family="multinomial")),
    "ordinal": (30_000, partial(_arrays, family="ordinal")),
    "firth": (20_000, partial(_arrays, firth=True)),
    "alpha cv": (3000, partial(_arrays, alpha="cv", folds=3)),
    "path": (20_000, _path),
    "sparse rows": (10_000, _estimator(lambda s, n: s.make.text(n, 10_000).but(alpha=1.0))),
    "sparse columns": (20_000, _estimator(lambda s, p: s.make.text(5000, p).but(alpha=1.0))),
    "lasso columns": (2000, _estimator(lambda s, p: s.make.wider_than_tall(500, p).lasso(0.2))),
    "further parameters": (20_000, lambda s, n: likelihoods.zero_inflated(s.make, n).fit),
    "formula": (50_000, _formula),
    "predict": (50_000, _after_fit(logreg.Model.predict_interval)),
    "drop1": (20_000, _after_fit(lambda model, _: model.drop1())),
    "marginal effects": (50_000, _after_fit(lambda model, _: model.marginal_effects())),
    "influence": (50_000, _after_fit(lambda model, _: model.influence())),
    "check": (50_000, _after_fit(lambda model, _: model.check())),
    "evaluate": (50_000, _after_fit(logreg.evaluate)),
    "validate": (20_000, _after_fit(lambda model, _: model.validate(5))),
    "table": (20_000, _after_fit(lambda model, _: logreg.table(model, crude=True))),
    "clusters": (50_000, _with_labels("", cluster=["g", "h"])),
    "survey strata": (50_000, _with_labels("", cluster="g", sampling_strata="stratum", sampling_weights="w")),
    "levels": (50_000, _with_labels("+ g", alpha=1)),
    "levels lumped": (50_000, _with_labels("+ lump(g, 21) + qcut(w * x0, 5)", alpha=1)),
    "levels predict": (50_000, _with_levels(lambda model, table, _: model.predict_proba(table, unseen="average"))),
    "levels save": (50_000, _with_levels(lambda model, _, s: files.reloaded(model, s.folder / "model"))),
    "levels export": (20_000, _with_levels(lambda model, *_: model.export("sql"))),
    "intercepts groups": (20_000, _groups("+ (1 | g)", 20)),
    "slopes groups": (3000, _groups("+ (1 + x0 | g)", 30)),
    "nested groups": (10_000, _groups("+ (1 | h/g)", 10, 100)),
    "absorbed levels": (50_000, _groups("| g + h", 20, 200)),
    "conditional sets": (20_000, _groups("+ strata(g)", 10)),
    **{
        f"groups {name}": (10_000, _groups("+ (1 | g)", 10, method=grouped.AFTER_FIT[name]))
        for name in ("predict", "effects", "save")
    },
    **{f"file {name}": (30_000, partial(_file, files.FORMATS[name])) for name in ("csv", "parquet", "stata")},
}


def sweep() -> Iterator[Workload]:
    return (Workload(f"growth {name}", LIMIT, partial(growth, job, n)) for name, (n, job) in JOBS.items())
