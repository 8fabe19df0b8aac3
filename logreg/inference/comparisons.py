"""Adjusted means, and their differences and ratios."""

import math
from collections.abc import Sequence
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from logreg.data.formula import Variable
from logreg.data.formula.changes import Changes
from logreg.data.formula.level_order import shown_levels
from logreg.data.formula.levels import as_level
from logreg.data.formula.steps import Steps
from logreg.inference.averages import Population, population
from logreg.inference.delta import Columns, Results, delta_table
from logreg.inference.fit import Fit
from logreg.inference.grid import Grid, Total, log_odds, means
from logreg.inference.normal import critical_value
from logreg.inference.restrictions import why_not_estimable
from logreg.inference.settings import check_variable, checked_values, crossed, one_or_several, settings_of, variable_of

SCALES = ("difference", "ratio", "odds_ratio")
_FEW_VALUES = 10


def totals_if(scenarios: Sequence[Changes], steps: Steps | None, grid: Grid) -> Total:
    return grid.holding(steps).totals(scenarios)


def _totals_after(name: str, step: float, grid: Grid) -> Total:
    """As the rows are, and with a number moved by `step`."""
    return Total.join([grid.totals([{name: grid.numbers(name) + by}]) for by in (0.0, step)])


def reference_first(variable: Variable) -> list:
    """The values that are compared by default; none for a number that moves by a unit."""
    if variable.kind == "factor":
        return [variable.reference, *(level for level in shown_levels(variable) if level != variable.reference)]
    return [0.0, 1.0] if variable.binary else []


def against_first(total: Total) -> Total:
    return total.take(slice(1, None)) - total.take(slice(1))


def _chosen(fit: Fit, name: str, as_number: bool) -> tuple[Variable, Steps | None]:
    """A number that the model only cuts into bands stands for those bands, unless it is asked for `as_number`."""
    variable = variable_of(fit, name)
    if fit.coding and variable.kind == "number" and not (as_number or variable.binary):
        steps = Steps.of(fit.coding, name)
        if not steps.has_slope and len(steps.nodes) == len(steps.variables) == 1 and steps.variables[0].levels:
            return steps.variables[0], steps
    return variable, None


def margins(fit: Fit, names: Any, values: Any, by: Any, at: Any, level: float) -> pd.DataFrame:
    critical_value(level)
    source, at = population(fit, "margins()"), settings_of(fit, at)
    names = one_or_several(names)
    if values is not None and (len(names) != 1 or names[0] in at):
        raise ValueError("values= goes with one variable that at= does not set; give the values of several in at=")
    settings, steps = {}, None
    for name in names:
        check_variable(name, fit.variables)
        given = at.pop(name, values)
        variable, own = _chosen(fit, name, given is not None or steps is not None)
        settings[variable.name] = _usual_values(source, variable) if given is None else checked_values(fit, name, given)
        steps = steps or own
    scenarios = crossed(settings)
    found = source.average([partial(totals_if, scenarios, steps)], by, at)
    results = Results(list(dict.fromkeys(names)), [tuple(each.values()) for each in scenarios], found.totals[0], {})
    is_risk = bool(fit.classes) or not fit.family.is_derived
    return delta_table(source, found, results, level, "margin", finish=partial(_margin_columns, is_risk))


def _margin_columns(is_risk: bool, columns: Columns) -> Columns:
    limits = {key: columns[key].clip(0, 1) for key in ("lower", "upper") if is_risk and key in columns}
    return {key: values for key, values in columns.items() if key not in ("z", "p")} | limits


def _usual_values(source: Population, variable: Variable) -> list:
    """A factor's levels, a number's values if they are few, or else its extremes and quartiles."""
    if variable.kind == "factor":
        return list(shown_levels(variable))
    found = source.distinct(variable.name)
    if len(found.values) <= _FEW_VALUES:
        return found.values.tolist()
    shares = np.cumsum(found.counts) / found.counts.sum()
    return np.unique(found.values[[0, *np.searchsorted(shares, [0.25, 0.5, 0.75]), -1]]).tolist()


def compare(fit: Fit, name: str, values: Any, step: Any, scale: str, by: Any, at: Any, level: float) -> pd.DataFrame:
    _check_request(fit, values, step, scale, level)
    source = population(fit, "compare()", log_odds if scale == "odds_ratio" else means)
    check_variable(name, source.fit.variables)
    variable, steps = _chosen(fit, name, values is not None or step is not None)
    if step is not None and variable.kind == "factor":
        raise ValueError(f"step= is for a number, and {name} is a factor: give two of its levels as values=")
    chosen = checked_values(fit, name, values) if values is not None else [] if step else reference_first(variable)
    if len(chosen) == 1:
        raise ValueError(
            f"a comparison needs two values of {name} or more, as in values=(25, 35); step=10 moves a number by 10"
        )
    if chosen:
        question = partial(totals_if, [{variable.name: value} for value in chosen], steps)
        labels = [(f"{as_level(value)} vs {as_level(chosen[0])}",) for value in chosen[1:]]
    else:
        question, labels = partial(_totals_after, name, step or 1), [(f"{step or 1:+g}",)]
    found = source.average([question], by, at)
    if scale == "odds_ratio":
        total, gaps = _log_odds_ratios(source.fit, found.totals[0])
    else:
        total, gaps = against_first(_logarithm(found.totals[0]) if scale == "ratio" else found.totals[0]), {}
    results = Results(["contrast"], labels, total, gaps)
    frame = delta_table(source, found, results, level, f"comparison of {name}", finish=partial(_on_scale, scale))
    frame.attrs |= {"variable": name, "scale": scale}
    return frame


def _on_scale(scale: str, columns: Columns) -> Columns:
    """A ratio is estimated as its logarithm."""
    kept = {key: columns[key] for key in ("estimate", "se", "lower", "upper", "p") if key in columns}
    with np.errstate(over="ignore"):
        return {key: x if scale == "difference" or key in ("se", "p") else np.exp(x) for key, x in kept.items()}


def _check_request(fit: Fit, values: Any, step: Any, scale: str, level: float) -> None:
    critical_value(level)
    if scale not in SCALES:
        raise ValueError(f'scale must be "difference", "ratio" or "odds_ratio", not {scale!r}')
    if scale == "odds_ratio":
        fit.require_odds('scale="ratio"')
    if step is not None and values is not None:
        raise ValueError("give values= or step=, not both")
    if step is not None and not (isinstance(step, Real) and math.isfinite(step) and step):
        raise ValueError(f"step must be a number other than 0, not {step!r}")


def _logarithm(total: Total) -> Total:
    value, gradient = np.split(total.values, [1], axis=-1)
    if (value[~total.broken.any(axis=-1)] <= 0).any():
        raise ValueError('a ratio needs means above 0, and one is not: use scale="difference"')
    value = np.where(value > 0, value, np.nan)
    return Total(np.concatenate([np.log(value), gradient / value], axis=-1), total.broken)


def _log_odds_ratios(fit: Fit, total: Total) -> tuple[Total, dict[int, str]]:
    """The log odds are linear in θ, so a difference of them is estimable if that combination of coefficients is."""
    ratios, gaps = against_first(total), {}
    for cell, j in np.ndindex(ratios.values.shape[:2]) if fit.covariance is not None and fit.aliased else ():
        sizes = np.abs(total.values[cell, [0, 1 + j], :, 1:]).sum(axis=0)
        if reason := why_not_estimable(fit, ratios.values[cell, j, :, 1:], sizes):
            ratios.values[cell, j], gaps[j] = np.nan, reason
    return ratios, gaps
