"""The prediction along one variable, with the others at typical values."""

from functools import singledispatch
from typing import TYPE_CHECKING, Any

import numpy as np

from logreg.data.new_rows import NewRows, spread
from logreg.inference import sums
from logreg.inference.effects import check_variable, zero_one
from logreg.inference.fit import Fit
from logreg.inference.predictions import interval, predictions
from logreg.rows.block import Block
from logreg.rows.matrix import as_matrix

if TYPE_CHECKING:
    import pandas as pd

GRID_POINTS = 100


def is_discrete(fit: Fit, name: str) -> bool:
    """Whether a variable has no values between its levels."""
    return (fit.coding is not None and fit.coding.variables[name].kind == "factor") or name in zero_one(fit)


def curve(fit: Fit, name: str, values: Any, level: float) -> "pd.DataFrame":
    from logreg.inference.frames import ResultFrame

    check_variable(fit, name)
    if values is None and name in zero_one(fit):
        values = [0.0, 1.0]
    values, rows = (_along_column if fit.coding is None else along_variable)(fit, name, values)
    found = [predictions(fit, rows)] if fit.covariance is None else interval(fit, rows, level)
    titles = ("probability" if fit.classes else "mean", "lower", "upper")
    classes = fit.classes or [None]
    first = int(len(classes) == 2)
    return ResultFrame(
        {
            "value": np.tile(values, len(classes) - first),
            "class": np.repeat(classes[first:], len(values)),
            **{titles[i]: spread(column, rows.kept)[:, first:].T.ravel() for i, column in enumerate(found)},
        }
    )


@singledispatch
def along_variable(fit: Fit, name: str, values: Any) -> tuple[np.ndarray, NewRows]:
    coding = fit.coding
    assert coding is not None
    variable = coding.variables[name]
    if values is None:
        low, high = variable.low, variable.high
        values = list(variable.levels) if low is None or high is None else np.linspace(low, high, GRID_POINTS)
    values = np.atleast_1d(values)
    design = coding.encode(coding.grid({name: values}))
    extra = _typical_columns(fit, design.frame.n_rows)
    for j, column in enumerate(fit.family.columns):
        if extra is not None and column in coding.variables:
            extra[:, j] = design.frame.values(column)
    return values, NewRows(design.matrix, fit.places.first_channel(design.offset), design.rows, extra)


def _typical_columns(fit: Fit, n_rows: int) -> np.ndarray | None:
    return np.tile(np.array(fit.column_means, float), (n_rows, 1)) if fit.column_means else None


def _extremes(block: Block, j: int) -> np.ndarray:
    """A column's least value, and its greatest negated, among the rows that have weight."""
    column = block.matrix.select(np.array([j])).toarray()[sums.weight_of(block) > 0]
    return np.array([column.min(initial=np.inf), (-column).min(initial=np.inf)])


def _along_column(fit: Fit, name: str, values: Any) -> tuple[np.ndarray, NewRows]:
    training, j = fit.intact_training("effect()"), fit.columns.index(name)
    if values is None:
        low, high = training.rows.reduce(_extremes, j, combine=np.minimum)
        values = np.linspace(low, -high, GRID_POINTS)
    values = np.atleast_1d(values)
    totals = training.rows.reduce(sums.column_sums)
    grid = np.tile(totals[1:] / totals[0], (len(values), 1))
    grid[:, j] = values
    return values, NewRows(as_matrix(grid), extra=_typical_columns(fit, len(grid)))
