"""Margins, comparisons, marginal effects and joint tests, of a model that is already fitted."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf

import logreg
from benchmarks.contest import Contest
from benchmarks.inference import against
from benchmarks.limits import in_fits
from benchmarks.problems import Generator
from benchmarks.report import Measurement
from benchmarks.runner import Setting, Workload

EFFECTS = "y ~ ns(x0, df=4) + bs(x1, df=5) + x2 * f2 + x3 + f30"


def effects(make: Generator, n: int, formula: str = EFFECTS) -> Measurement:
    table = make.factors(n, 4, (2, 30))[1]
    return in_fits(f"{len(table):,} rows", partial(logreg.fit, formula, table), logreg.Model.marginal_effects)


def after_fit(method: str, n: int, setting: Setting) -> Contest:
    """Standard errors, or the statistic, against statsmodels."""
    table = setting.make.factors(n, 3, (2, 6))[1]
    formula, levels = "y ~ f2 + f6 + x0 + x1 + x2", list(table["f6"].cat.categories)
    model, result = logreg.fit(formula, table), smf.logit(formula, table).fit(disp=0)

    def error_of_mean(rows: pd.DataFrame) -> float:
        return result.get_prediction(rows, average=True).se.item()

    run, theirs = {
        "margins": (
            lambda: model.margins("f6")["se"],
            lambda: [error_of_mean(table.assign(f6=level)) for level in levels],
        ),
        "margins by": (
            lambda: model.margins(by="f6", at={"x0": 1})["se"],
            lambda: [error_of_mean(rows.assign(x0=1.0)) for _, rows in table.groupby("f6", observed=True)],
        ),
        "compare": (
            lambda: model.compare("f2")["se"],
            lambda: result.get_margeff(dummy=True).summary_frame()["Std. Err."][:1],
        ),
        "wald_test": (
            lambda: model.wald_test("x2", "2 * x0 - x1 = 0").statistic,
            lambda: np.squeeze(result.wald_test("x2 = 0, 2 * x0 - x1 = 0", scalar=True).statistic),
        ),
        "effect by": (
            lambda: model.effect("x0", [-1, 0, 1], by="f6", at={"x1": 0, "x2": 0, "f2": levels[0]})["lower"],
            lambda: result.get_prediction(
                pd.DataFrame({"f6": np.repeat(levels, 3), "x0": [-1, 0, 1] * 6, "x1": 0, "x2": 0, "f2": levels[0]})
            ).conf_int()[:, 0],
        ),
    }[method]
    return against("statsmodels", f"{len(table):,} rows", run, theirs)


def sweep() -> Iterator[Workload]:
    for method in ("margins", "margins by", "compare", "wald_test", "effect by"):
        for n in (1200, 50_000):
            yield Workload(f"model {method} {n} rows", 1, partial(after_fit, method, n))
    for name, formula in {"splines": EFFECTS, "factor by number": "y ~ ns(x0, df=4) + x1 * f30 + x2 + x3 + f2"}.items():
        for n in (6000, 200_000):
            build = partial(lambda n, formula, s: effects(s.make, n, formula), n, formula)
            yield Workload(f"marginal effects {name} {n} rows", 2, build)
