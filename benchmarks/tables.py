"""Contests for `logreg.table`. No peer makes such a table, so the rival is the script that a user would write."""

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf

import logreg
from benchmarks.contest import Contest
from benchmarks.inference import against
from benchmarks.problems import Problem


def journal_table(problem: Problem, data: pd.DataFrame, crude: bool) -> Contest:
    """From a fitted model to the printed table. The sorted ratios and limits must agree."""
    names = list(data.columns.drop("y"))
    factors = [name for name in names if not pd.api.types.is_numeric_dtype(data[name])]
    text = f"y ~ {' + '.join(names)}"
    model, result = logreg.fit(text, data), smf.logit(text, data).fit(disp=0)

    def run() -> object:
        str(table := logreg.table(model, crude=crude))
        return table

    def read(table: object) -> np.ndarray:
        found = table.to_frame(numbers=True).query("kind == 'estimate'")
        return np.sort(found[["estimate", "lower", "upper"]], axis=None)

    def by_hand() -> np.ndarray:
        fits = [result, *(smf.logit(f"y ~ {name}", data).fit(disp=0) for name in names if crude)]
        ratios = np.exp(pd.concat([pd.concat([fit.params, fit.conf_int()], axis=1).iloc[1:] for fit in fits]))
        for name in factors:
            data.groupby(name, observed=True)["y"].agg(["size", "sum", "mean"]).to_string()
        ratios.to_string()
        return np.sort(ratios, axis=None)

    return against("statsmodels and pandas", problem, run, by_hand, read)
