"""The prediction along one variable, with the others at typical or chosen values."""

from collections.abc import Mapping
from functools import singledispatch
from typing import Any

import numpy as np
import pandas as pd

from logreg.data.formula import Variable
from logreg.data.formula.level_order import shown_levels
from logreg.data.new_rows import NewRows, spread
from logreg.inference import sums
from logreg.inference.fit import Fit
from logreg.inference.frames import ResultFrame
from logreg.inference.predictions import interval, predictions
from logreg.inference.settings import check_variable, checked_values, crossed, one_or_several, settings_of, variable_of
from logreg.rows.block import Block
from logreg.rows.matrix import as_matrix

GRID_POINTS = 100
_MOST_ROWS = 10_000_000
_TITLES = ("value", "class", "probability", "mean", "lower", "upper")


def is_discrete(fit: Fit, name: str) -> bool:
    """Whether a variable has no values between its levels."""
    variable = variable_of(fit, name)
    return variable.kind == "factor" or variable.binary


def curve(fit: Fit, name: str, values: Any, level: float, by: Any, at: Any) -> pd.DataFrame:
    """A variable with several values gets a column. attrs["held"] has those that have one."""
    settings = settings_of(fit, at)
    for other in one_or_several(by):
        check_variable(other, fit.variables)
        settings[other] = settings.get(other) or _usual_values(_described(fit, other), few=True)
    check_variable(name, fit.variables)
    if name in settings:
        raise ValueError(f"the curve runs along {name}, so by= and at= cannot hold it. Give its points as values=")
    variable = _described(fit, name)
    values = _usual_values(variable, few=False) if values is None else checked_values(fit, name, values)
    curves = crossed(settings)
    if len(curves) * len(values) > _MOST_ROWS:
        raise ValueError(f"the curves may have up to {_MOST_ROWS:,} points in all. Give fewer values")
    grid = {other: [each[other] for each in curves for _ in values] for other in settings}
    rows = typical_rows(fit, grid | {name: values * len(curves)})

    found = [predictions(fit, rows)] if fit.covariance is None else interval(fit, rows, level)
    titles = ("probability" if fit.classes else "mean", "lower", "upper")
    classes = fit.classes or [None]
    first = int(len(classes) == 2)
    varied = {other + "_" * (other in _TITLES): grid[other] for other in settings if len(settings[other]) > 1}
    frame = ResultFrame(
        {
            **{title: column * (len(classes) - first) for title, column in varied.items()},
            "value": values * len(curves) * (len(classes) - first),
            "class": np.repeat(classes[first:], len(values) * len(curves)),
            **{titles[i]: spread(column, rows.kept)[:, first:].T.ravel() for i, column in enumerate(found)},
        }
    )
    held = _typical_values(fit) | curves[0]
    frame.attrs["held"] = {key: held[key] for key in held if key != name and len(settings.get(key, ())) < 2}
    return frame


def _usual_values(variable: Variable, few: bool) -> list:
    """Points for a curve or, if `few`, a number's mean and the points halfway from there to its extremes."""
    if variable.kind == "factor":
        return shown_levels(variable)
    if variable.binary:
        return [0.0, 1.0]
    low, mean, high = np.array([variable.low, variable.typical, variable.high], float)
    if not few or low == high:
        return np.linspace(low, high, 1 if few else GRID_POINTS).tolist()
    digits = 1 - int(np.floor(np.log10(min(mean - low, high - mean) or high - low)))
    return np.unique(np.round([(low + mean) / 2, mean, (mean + high) / 2], digits).clip(low, high)).tolist()


def _described(fit: Fit, name: str) -> Variable:
    """Without a formula, a variable's range and mean are read from the training rows."""
    variable = variable_of(fit, name)
    if fit.coding is not None:
        return variable
    low, high = fit.intact_training("effect()").rows.reduce(_extremes, fit.columns.index(name), combine=np.minimum)
    return Variable(name, "number", typical=_typical_values(fit)[name], low=low, high=-high, binary=variable.binary)


def _extremes(block: Block, j: int) -> np.ndarray:
    """A column's least value, and its greatest negated, among the rows that have weight."""
    column = block.matrix.select(np.array([j])).toarray()[sums.weight_of(block) > 0]
    return np.array([column.min(initial=np.inf), (-column).min(initial=np.inf)])


def _typical_values(fit: Fit) -> dict[str, Any]:
    """All that a prediction reads."""
    further = dict(zip(fit.family.columns, fit.column_means, strict=True))
    further = {name: further[name] for name in fit.reader.mean_columns}
    if fit.offset is not None:
        further[fit.offset or "offset"] = 0.0
    if fit.coding is not None:
        return further | {name: variable.typical for name, variable in fit.coding.variables.items()}
    totals = fit.require_training("effect()").rows.reduce(sums.column_sums)
    return dict(zip(fit.columns, (totals[1:] / totals[0]).tolist(), strict=True)) | further


@singledispatch
def typical_rows(fit: Fit, values: Mapping[str, list]) -> NewRows:
    """Rows with these values, and typical ones of the other variables."""
    coding, n_rows = fit.coding, max(map(len, values.values()))
    extra = np.tile(np.array(fit.column_means, float), (n_rows, 1)) if fit.column_means else None
    if coding is None:
        typical = _typical_values(fit)
        columns = [np.broadcast_to(values.get(name, typical[name]), n_rows) for name in fit.columns]
        return NewRows(as_matrix(np.column_stack(columns)), extra=extra)
    design = coding.encode(coding.grid(values))
    for j, column in enumerate(fit.family.columns):
        if extra is not None and column in coding.variables:
            extra[:, j] = design.frame.values(column)
    return NewRows(design.matrix, fit.places.first_channel(design.offset), design.rows, extra, design.frame)
