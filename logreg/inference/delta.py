"""The delta method: from averages and their gradients to a table with errors, intervals and tests."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from logreg.data.formula.levels import as_level
from logreg.inference.averages import Averages, Population
from logreg.inference.covariance import SINGULAR
from logreg.inference.grid import Total
from logreg.inference.tables import Table

Columns = dict[str, np.ndarray]


class Results(NamedTuple):
    """What is estimated in each cell."""

    titles: list[str]
    labels: Sequence[tuple]
    total: Total
    gaps: dict[int, str]  # why some of them are NaN


def delta_table(
    population: Population, averages: Averages, results: Results, level: float, noun: str, title: str = "estimate",
    finish: Callable[[Columns], Columns] = dict,
) -> pd.DataFrame:  # fmt: skip
    """The columns of a Wald table as `finish` leaves them, with a row for each class, cell and result."""
    fit, covariance, (values, broken) = population.fit, population.covariance, results.total
    values = np.moveaxis(np.where(broken.sum(axis=2)[..., None, None] > 0, np.nan, values), 2, 0)
    columns = {title: values[..., 0]}
    if covariance is not None:
        is_estimated = np.append(fit.free, np.ones(len(covariance.root) - len(fit.free), bool))
        is_known = ~values[..., 1:][..., is_estimated].any(axis=-1)  # as is the effect of a variable on nothing
        errors = np.where(is_known, 0.0, covariance.errors(values[..., 1:]))
        columns |= fit.distribution.wald(values[..., 0], errors, level)

    notes = []
    for j in np.flatnonzero(np.isnan(columns[title] + columns.get("se", 0)).any(axis=(0, 1))).tolist():
        subject = f"The {noun} {', '.join(map(str, results.labels[j]))}".strip()
        where = "" if np.isnan(values[:, :, j, 0]).all() else " in some rows"
        if broken[:, j].any():
            reason = fit.aliasing.reason(broken[:, j].sum(axis=0).argmax(), fit.columns)
            notes.append(f"{subject} is NaN{where}: {reason}.")
        elif np.isnan(values[:, :, j, 0]).any():
            notes.append(f"{subject} is NaN{where}: {results.gaps.get(j, 'the model has no prediction there')}.")
        else:
            notes.append(f"{subject} has no standard error: {SINGULAR}.")

    classes: list[tuple] = [(label,) for label in fit.classes[-len(values) :]] if len(values) > 1 else [()]
    keys = [(*of_class, *cell, *label) for of_class in classes for cell in averages.cells for label in results.labels]
    inference = () if covariance is None else (level, "wald")
    index = _index(["class"] * len(classes[0]) + averages.titles + results.titles, keys)
    return Table([], None, finish(columns), *inference, notes=notes).frame(index)  # type: ignore[misc]


def _index(titles: list[str], keys: list[tuple]) -> pd.Index:
    """Its levels are in the order of the rows, so that pandas takes it as sorted."""
    if not titles:
        return pd.Index(["all"])
    lines: list[Any] = [
        pd.Index([as_level(value) if isinstance(value, float) else value for value in line])
        for line in zip(*keys, strict=True)
    ]
    if len(titles) == 1:
        lines[0].name = titles[0]
        return lines[0]
    codes, levels = zip(*map(pd.factorize, lines), strict=True)
    names = [title + "_" * titles[j + 1 :].count(title) for j, title in enumerate(titles)]
    return pd.MultiIndex(levels, codes, names=names)
