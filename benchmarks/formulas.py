"""Contests for the formula grammar and its transforms: fitting, and predicting for new rows."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import formulaic
import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf

import logreg
from benchmarks.contest import Contest, Entrant
from benchmarks.fitting import ours
from benchmarks.inference import against, with_errors
from benchmarks.problems import Generator
from benchmarks.runner import Setting, Workload

# Our terms, and terms for the peers whose columns span the same space.
TERMS = {
    "splines": ("bs(x0, df=6) + ns(x1, df=4)", "bs(x0, df=6) + cr(x1, df=4, constraints='center')"),
    "polynomials": ("poly(x0, 3) + scale(x1)", "x0 + I(x0**2) + I(x0**3) + scale(x1)"),
    "interactions": ("(x0 + x1 + x2 + f2 + f5)^2", "(x0 + x1 + x2 + f2 + f5)**2"),
    "contrasts": ("C(f5, sum) * x0 + C(f2, helmert)", "C(f5, Sum) * x0 + C(f2, Helmert)"),
    "arithmetic": (
        "log(abs(x0) + 1) + ifelse(x1 > 0 & x2 < 1, x1, 0) + I(town %in% c('t1', 't2'))",
        "np.log(np.abs(x0) + 1) + np.where((x1 > 0) & (x2 < 1), x1, 0) + I(town.isin(['t1', 't2']))",
    ),
    "labels": (
        "town + cut(x0, c(-9, -1, 0, 1, 9)) + C(quarter(day))",
        "town + pd.cut(x0, [-9, -1, 0, 1, 9]) + C(day.dt.quarter)",
    ),
}


def table_of(make: Generator, n: int) -> pd.DataFrame:
    """Three numbers, two categoricals, a column of text and one of dates."""
    table = make.factors(n, 3, (2, 5))[1]
    towns, days = (make.random.integers(count, size=len(table)) for count in (8, 1000))
    return table.assign(town=np.char.mod("t%d", towns), day=np.datetime64("2020-01-01") + days)


def fit(terms: tuple[str, str], n: int, s: Setting) -> Contest:
    """From a data frame to standard errors. The bases differ, so the log-likelihoods must agree."""
    table, (own, theirs) = table_of(s.make, n), (f"y ~ {each}" for each in terms)

    def by_formulaic(tol: float) -> Any:
        y, X = formulaic.model_matrix(theirs, table, output="numpy", context={"pd": pd})
        return with_errors(sm.Logit(np.asarray(y), np.asarray(X)).fit(disp=0, tol=tol))

    def by_patsy(tol: float) -> Any:
        return with_errors(smf.logit(theirs, table).fit(disp=0, tol=tol))

    runs = {"formulaic and statsmodels": by_formulaic, "statsmodels": by_patsy}
    rivals = [Entrant(name, run, lambda result: -result.llf, (0.1, 1e-3)) for name, run in runs.items()]
    entrant = ours(lambda: with_errors(logreg.fit(own, table)), lambda model: -model.loglik)
    return Contest(f"{len(table):,} rows", entrant, lambda: rivals, lambda loss: loss)


def predict(terms: tuple[str, str], n: int, s: Setting) -> Contest:
    table = table_of(s.make, 2000)
    model, result = logreg.fit(f"y ~ {terms[0]}", table), smf.logit(f"y ~ {terms[1]}", table).fit(disp=0)
    new = table.sample(s.make.size(n), replace=True, random_state=0, ignore_index=True)
    run = partial(model.predict_proba, new)
    return against("statsmodels", f"{len(new):,} rows", run, partial(result.predict, new), lambda p: p[:, 1])


def sweep() -> Iterator[Workload]:
    for name, terms in TERMS.items():
        for contest, sizes in {fit: (1000, 40_000), predict: (1, 100_000)}.items():
            for n in sizes:
                yield Workload(f"formula {contest.__name__} {name} {n} rows", 1, partial(contest, terms, n))
