"""Predicted probabilities, their confidence limits, and classes."""

from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from logreg.data.chunks.kinds import is_dask
from logreg.data.new_rows import NewRows, needed_columns, new_rows, spread
from logreg.inference import sums
from logreg.inference.effects import check_variable
from logreg.inference.normal import critical_value
from logreg.inference.variances import quadratic_form, score_covariances, square_root
from logreg.rows.block import Block
from logreg.rows.matrix import as_matrix

if TYPE_CHECKING:
    import pandas as pd

    from logreg.model.model import Model

GRID_POINTS = 100


class Interval(NamedTuple):
    estimate: np.ndarray
    lower: np.ndarray
    upper: np.ndarray


def at_scores(model: "Model", z: np.ndarray) -> np.ndarray:
    """Each class's probability as [row, class]; for a likelihood without classes, its mean in one column."""
    if not model.state.classes:
        return model.family.mean(z)[0].reshape(-1, 1)
    return np.column_stack([sums.class_terms(model.family, z, k)[0] for k in range(len(model.state.classes))])


def fitted_values(model: "Model", rows: NewRows) -> np.ndarray:
    intercept, coef = model.layout.split(model.state.theta)
    if model.family.classes:
        return rows.matrix.predict(model.family, intercept, coef, rows.offset)
    return at_scores(model, rows.matrix.scores(intercept, coef, rows.offset))


def _lazily(function: Callable, model: "Model", new: Any, offset: Any, *shape: int) -> Any:
    """function(model, rows, offset) for a Dask collection. The model travels without its training rows."""
    from logreg.data.chunks.lazy import lazily

    function = partial(function, type(model)(model.state, model.coding, model.family))
    new, like = needed_columns(model, new, offset), np.empty((0, *shape, max(len(model.state.classes), 1)))
    if is_dask(offset) or np.ndim(offset):
        return lazily(function, new, like, offset)
    return lazily(partial(function, offset=offset), new, like)


def predict(model: "Model", new: Any, offset: Any) -> np.ndarray:
    if is_dask(new):
        return _lazily(predict, model, new, offset)
    rows = new_rows(model, new, offset)
    return spread(fitted_values(model, rows), rows.kept)


def chosen_classes(probabilities: np.ndarray, threshold: float) -> np.ndarray:
    """Each row's position among the classes; any position where the probabilities are NaN."""
    if not (isinstance(threshold, Real) and 0 <= threshold <= 1):
        raise ValueError(f"threshold must lie between 0 and 1, not {threshold!r}")
    if probabilities.shape[1] == 2:
        return (probabilities[:, 1] > threshold).astype(np.intp)
    if threshold != 0.5:
        raise ValueError("threshold= applies to models of two classes only")
    return probabilities.argmax(axis=1)


def classify(model: "Model", probabilities: np.ndarray, threshold: float) -> np.ndarray:
    if not is_dask(probabilities):
        return _labels(model.classes, threshold, probabilities)
    from logreg.data.chunks.lazy import lazily

    function = partial(_labels, model.classes, threshold)  # any chunk may turn out to have a missing value
    return lazily(function, probabilities, function(np.full((1, probabilities.shape[1]), np.nan)))


def _labels(classes: np.ndarray, threshold: float, probabilities: np.ndarray) -> np.ndarray:
    chosen = chosen_classes(probabilities, threshold)
    if len(classes) == 0:
        return probabilities[:, 0]
    labels, missing = classes[chosen], np.isnan(probabilities[:, 0])
    if missing.any():
        labels = labels.astype(float if classes.dtype.kind in "iuf" else object)
        labels[missing] = np.nan
    return labels


def predict_interval(model: "Model", new: Any, level: float, offset: Any) -> Interval:
    if is_dask(new):
        critical_value(level)
        model.free_covariance()
        stacked = _lazily(partial(_stacked_interval, level), model, new, offset, 3)
        return Interval(*(stacked[:, i] for i in range(3)))
    rows = new_rows(model, new, offset)
    return Interval(*(spread(part, rows.kept) for part in _interval(model, rows, level)))


def _stacked_interval(level: float, model: "Model", new: Any, offset: Any) -> np.ndarray:
    return np.stack(predict_interval(model, new, level, offset), axis=1)


def _interval(model: "Model", rows: NewRows, level: float) -> Interval:
    critical = critical_value(level)
    root = square_root(model.free_covariance(), model.state.free)
    z = rows.matrix.scores(*model.layout.split(model.state.theta), rows.offset)
    estimate = fitted_values(model, rows)
    lower, upper = np.empty_like(estimate), np.empty_like(estimate)
    limits = _through_the_link if model.family.channels == 1 else _on_the_logit_scale
    for part, covariance in score_covariances(rows.matrix, model.family, root):
        lower[part], upper[part] = limits(model, z[:, part].copy(), covariance, critical)
    return Interval(estimate, lower, upper)


def _through_the_link(model: "Model", z: np.ndarray, covariance: np.ndarray, critical: float) -> tuple:
    margin = critical * np.sqrt(covariance[0])
    below, above = at_scores(model, z - margin), at_scores(model, z + margin)
    lower, upper = np.minimum(below, above), np.maximum(below, above)
    if not model.family.classes:  # a user's mean may turn, or have a pole, between the two
        centre = at_scores(model, z)
        outside = (centre < lower - 1e-12 * np.abs(lower)) | (centre > upper + 1e-12 * np.abs(upper))
        lower[outside] = upper[outside] = np.nan
    return lower, upper


def _on_the_logit_scale(model: "Model", z: np.ndarray, covariance: np.ndarray, critical: float) -> tuple:
    """The delta method for log(P / (1 − P)), which keeps the limits between 0 and 1."""
    terms = [sums.class_terms(model.family, z, k) for k in range(len(model.state.classes))]
    p = np.column_stack([probability for probability, _, _ in terms])
    variance_of_log = np.column_stack([quadratic_form(slope, covariance) for _, slope, _ in terms])
    rest = np.einsum("nk,kj->nj", p, 1 - np.eye(p.shape[1])).clip(np.finfo(float).tiny)  # 1 − P without cancellation
    odds = np.exp(np.minimum(critical * np.sqrt(np.maximum(variance_of_log, 0)) / rest, 700))
    return p / (p + rest * odds), p * odds / (p * odds + rest)


def effect(model: "Model", variable: str, values: Any, level: float) -> "pd.DataFrame":
    import pandas as pd

    check_variable(model, variable)
    values, rows = (_along_column if model.coding is None else _along_variable)(model, variable, values)
    if model.has_errors:
        columns = dict(zip(("probability", "lower", "upper"), _interval(model, rows, level), strict=True))
    else:
        columns = {"probability": fitted_values(model, rows)}
    classes = model.state.classes or [None]
    first = int(len(classes) == 2)
    return pd.DataFrame(
        {
            "value": np.tile(values, len(classes) - first),
            "class": np.repeat(classes[first:], len(values)),
            **{title: spread(column, rows.kept)[:, first:].T.ravel() for title, column in columns.items()},
        }
    )


def _along_variable(model: "Model", name: str, values: Any) -> tuple[np.ndarray, NewRows]:
    coding = model.coding
    assert coding is not None
    variable = coding.variables[name]
    if values is None:
        low, high = variable.low, variable.high
        values = list(variable.levels) if low is None or high is None else np.linspace(low, high, GRID_POINTS)
    values = np.atleast_1d(values)
    design = coding.encode(coding.grid({name: values}))
    return values, NewRows(design.matrix, model.layout.first_channel(design.offset), design.rows)


def _extremes(block: Block, j: int) -> np.ndarray:
    """A column's least value, and its greatest negated, among the rows that have weight."""
    column = block.matrix.select(np.array([j])).toarray()[sums.weight_of(block) > 0]
    return np.array([column.min(initial=np.inf), (-column).min(initial=np.inf)])


def _along_column(model: "Model", name: str, values: Any) -> tuple[np.ndarray, NewRows]:
    training, j = model.data("effect()"), model.state.columns.index(name)
    if values is None:
        low, high = training.rows.reduce(_extremes, j, combine=np.minimum)
        values = np.linspace(low, -high, GRID_POINTS)
    values = np.atleast_1d(values)
    totals = training.rows.reduce(sums.column_sums)
    grid = np.tile(totals[1:] / totals[0], (len(values), 1))
    grid[:, j] = values
    return values, NewRows(as_matrix(grid))
