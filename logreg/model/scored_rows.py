"""Rows with known outcomes, from any input, as what scoring needs of them."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from logreg.data.chunks.kinds import is_dask
from logreg.data.files import Source, open_data
from logreg.data.formula.frame import column_names, is_records, require_columns
from logreg.data.per_row import CHECKS, among, check_aligned, spanning
from logreg.data.vectors import as_numbers, as_vector, is_blank
from logreg.inference.validation.cases import Cases
from logreg.model import prediction
from logreg.model.model import Model
from logreg.model.scoring import Scorer, counting_from

Gathered = tuple[Cases, np.ndarray, np.ndarray, int]  # the cases, their predictions and classes, and the rows used


def gather(scorer: Scorer, data: Any, y: Any, given: Mapping[str, Any]) -> Gathered:
    """`given` holds the weights, clusters and offset, each as values or a column's name."""
    if not isinstance(data, str | os.PathLike):
        if any(map(is_dask, (data, y, *given.values()))):
            import dask

            data, y, given = dask.compute(data, y, given)
        check_aligned(data, {"y": y, **given})
        if y is None and not scorer.has_formula:
            raise ValueError("a model without a formula needs the outcomes: give y=, as labels or a column's name")
        rows = data
        if not (scorer.has_formula or scorer.by_name) and (named := _names(y, *given.values())):
            import narwhals as nw

            rows = nw.from_native(data).drop(named, strict=False).to_native() if hasattr(data, "columns") else data
        return _from_batches(scorer, [(data, rows)], y, given, "The data", [])
    for name, values in {"y": y, "offset": given.get("offset")}.items():
        if np.ndim(values):
            raise ValueError(f"with a file, {name}= is the name of a column")
    with open_data(data) as source:
        like: dict[str, list | None] = {name: [] for name in _names(given.get("cluster"))}
        like |= dict.fromkeys(_names(*(values for name, values in given.items() if name != "cluster")))
        if scorer.has_formula:
            like |= scorer.inputs(outcome=True)
        else:
            y = y or ("y" if source.is_sparse else _last_other(scorer, source, like))
            like[y] = scorer.classes or None
        return _from_batches(scorer, scorer.read(source, like), y, given, source.title, source)


def past_pipeline(model: Any, data: Any, named: Mapping[str, Any]) -> tuple[Any, Any, dict[str, Any]]:
    """A pipeline's last step, the data as it reaches that step, and the arguments with their columns' values."""
    while hasattr(model, "steps") and data is not None:
        if isinstance(data, str | os.PathLike):
            raise ValueError("a pipeline takes a table or an array, not a file: read the file first")
        check_aligned(data, dict(named))
        named = {name: _column(data, each) if isinstance(each, str) else each for name, each in named.items()}
        model, data = model[-1], model[:-1].transform(data) if len(model) > 1 else data
    if not (isinstance(model, Model) or hasattr(model, "to_state")):
        raise ValueError(
            "evaluate() needs a Model from logreg.fit, one of logreg's estimators, or a pipeline that ends in one "
            f"with the data to score, not a {type(model).__name__}"
        )
    return model, data, dict(named)


def _names(*arguments: Any) -> list[str]:
    return [each for each in arguments if isinstance(each, str)]


def _last_other(scorer: Scorer, source: Source, taken: Iterable[str]) -> str:
    taken = {*taken, *(scorer.columns if scorer.by_name else ())}
    others = [name for name in source.names if name not in taken]
    if not others:
        raise ValueError(f"{source.title} has only the model's inputs, and no column for the outcome.")
    scorer.note(f"the outcome is taken to be {others[-1]!r}; --outcome, or y= in Python, names another column.")
    return others[-1]


def _column(table: Any, name: str) -> np.ndarray:
    """With NaN or None where a value is missing."""
    if isinstance(table, np.ndarray) or hasattr(table, "tocsr"):
        raise ValueError(f"an array has no column named {name!r}: pass the values themselves")
    require_columns([name], names := column_names(table))
    if is_records(table):
        return as_vector([row.get(name) for row in table])
    return as_vector(table.iloc[:, names.index(name)] if hasattr(table, "iloc") else table[name])


def _from_batches(
    scorer: Scorer, batches: Iterable[tuple[Any, Any]], y: Any, given: Mapping[str, Any], title: str, source: Any
) -> Gathered:
    parts, done, offset = [], 0, given.get("offset")
    named = {name: column for name, column in given.items() if isinstance(column, str) and name != "offset"}
    for table, rows in batches:
        with counting_from(done), scorer.keeping_reason():
            scored = _scored(scorer, table, rows, y, offset)
        chosen = scorer.chosen(scored[0], rows) if scorer.classes else np.zeros(len(scored[0]))
        parts.append([*scored, chosen, *(_column(table, column) for column in named.values())])
        done += len(scored[0])
    scorer.finish(source and source.notes)
    joined = map(np.concatenate, zip(*parts, strict=True)) if done else [np.empty((0, 1))] * 4
    values, outcomes, trials, chosen, *read = joined
    per_row = {**given, **dict(zip(named, read, strict=False))}
    weights = per_row.get("sampling_weights", per_row.get("weights")) if done else None
    copies = np.ones(done) if weights is None else as_numbers(spanning(weights, done, "weights"), "weights")
    if (copies < 0).any() or np.isinf(copies).any():
        name = named.get("weights", named.get("sampling_weights"))
        raise ValueError(f"{f'column {name!r}' if name else 'weights='} has a negative or infinite weight.")
    known = ~np.isnan(outcomes + trials + copies + values[:, -1]) if done else np.zeros(0, bool)
    if not (used := known & (copies * np.ravel(trials) > 0)).any():
        raise ValueError(f"{title} has no row with an outcome and all the model's inputs.")
    if dropped := np.count_nonzero(~known):
        scorer.note(f"left out {dropped:,} row(s) with {scorer.why_unscored}.")
    unit = None
    if "cluster" in per_row:
        with among(used):
            unit = CHECKS["cluster"](spanning(per_row["cluster"], done, "cluster")[used], "cluster").codes
    elif "sampling_weights" in per_row or (copies[used] % 1).any():  # fractions of a row cannot be counts
        unit = np.arange(np.count_nonzero(used))
    return (
        Cases(outcomes[used], (copies * trials)[used], unit),
        values[used],
        chosen[used],
        int(np.count_nonzero(known)),
    )


def _scored(scorer: Scorer, table: Any, rows: Any, y: Any, offset: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's probabilities, or its mean and loss; its outcome; and its trials."""
    equation = scorer.equation
    if y is None:
        outcomes, trials = scorer.observed(table)
    else:
        labels = _column(table, y) if isinstance(y, str) else as_vector(y)
        name = y if isinstance(y, str) else "y"
        if labels.ndim != 1:
            raise ValueError(f"y must hold one label for each row, but has shape {labels.shape}")
        outcomes = _positions(labels, scorer.classes, name) if scorer.classes else as_numbers(labels, name)
        trials = np.ones(len(labels))
    predicts = scorer.classes or equation.family.has_mean
    values = prediction.predict(equation, rows, offset, scorer.unseen) if predicts else np.zeros((len(outcomes), 1))
    if len(values) != len(outcomes):
        raise ValueError(f"y has {len(outcomes):,} labels, but the data has {len(values):,} rows")
    if not scorer.classes:
        values = np.column_stack([values, scorer.losses(rows, outcomes, offset)])
    return values, outcomes, trials


def _positions(labels: np.ndarray, classes: list, name: str) -> np.ndarray:
    """Each label's place among the classes, or NaN if it is missing."""
    codes, distinct = pd.factorize(labels)
    position = {label: k for k, label in enumerate(classes)}
    for label in (label for label in distinct.tolist() if label not in position and not is_blank(label)):
        raise ValueError(f"{name} has the value {label!r}, which is not among {classes}.")
    return np.array([*(position.get(label, np.nan) for label in distinct.tolist()), np.nan])[codes]
