"""The decision boundary in the plane of two columns."""

from collections.abc import Callable
from typing import Any

import narwhals as nw
import numpy as np
from matplotlib.axes import Axes

from logreg.plots.canvas import MANY_POINTS, axes, legend, plain
from logreg.plots.outcomes import class_indices, classes_of, predictor_of

RESOLUTION = 300
MARKERS = "o^sDvP<X>*"


def boundary(
    fitted: Any, X: Any, y: Any, *, features: Callable[[Any], Any] | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the rows, and the region in which each class is the most probable.

    fitted is a run, an estimator or a Model, and X has two columns. If the fit saw them expanded,
    as into polynomial terms, features is the function that expands them.
    """
    classes, fitted = classes_of(fitted), predictor_of(fitted)
    points, names = _plane(fitted, X)
    indices = class_indices(y, classes, len(points))
    across, up = np.meshgrid(_span(points[:, 0]), _span(points[:, 1]))
    grid = _like(X, np.column_stack([across.ravel(), up.ravel()]), names)
    scores = _scores(fitted, features(grid) if features else grid)
    if np.isnan(scores).all():
        raise ValueError("The model has no estimable prediction in this plane, since one column is aliased")

    ax = axes(ax)
    many = len(points) > MANY_POINTS
    for k, label in enumerate(classes):
        lead = (scores[:, k] - np.delete(scores, k, axis=1).max(axis=1)).reshape(across.shape)
        if np.nanmax(lead) > 0:
            ax.contourf(across, up, lead, levels=[0, np.nanmax(lead)], colors=f"C{k}", alpha=0.13)
        # The last class's edges are all edges of the others too.
        if np.nanmin(lead) < 0 < np.nanmax(lead) and k < len(classes) - 1:
            ax.contour(across, up, lead, levels=[0], colors="0.15", linewidths=1.4)
        ax.scatter(
            points[indices == k, 0],
            points[indices == k, 1],
            s=6 if many else 26,
            color=f"C{k}",
            marker=MARKERS[k % len(MARKERS)],
            alpha=0.8,
            linewidths=0,
            label=plain(label),
            rasterized=many,
        )
    across_name, up_name = names or ["x₁", "x₂"]
    ax.set(xlabel=plain(across_name), ylabel=plain(up_name), title="Decision boundary")
    legend(ax, loc="upper right" if many else "best")
    return ax


def _plane(fitted: Any, X: Any) -> tuple[np.ndarray, list[Any] | None]:
    """X's two columns as numbers, and their names if it has any. A model picks its own from a table."""
    table = nw.from_native(X, eager_only=True, pass_through=True)
    names = None
    if isinstance(table, nw.DataFrame):
        own = list(getattr(fitted, "variables", ()))
        names = own if len(table.columns) > 2 and own and set(own) <= set(table.columns) else table.columns
        X = table.select(nw.col(*names)).to_numpy() if names is own else table.to_numpy()
    points = np.asarray(X)
    if points.ndim != 2 or points.shape[1] != 2 or not len(points):
        raise ValueError(
            f"A boundary is drawn over two columns, but X has shape {points.shape}. "
            "If the fit saw two columns expanded, give those two, and the expansion as features="
        )
    try:
        points = points.astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"A boundary is drawn over two columns of numbers: {error}") from None
    return points, names


def _like(X: Any, grid: np.ndarray, names: list[Any] | None) -> Any:
    """The grid as the kind of table that X is."""
    if names is None:
        return grid
    columns = dict(zip(names, grid.T, strict=True))
    return nw.from_dict(columns, backend=nw.get_native_namespace(nw.from_native(X))).to_native()


def _span(column: np.ndarray) -> np.ndarray:
    low, high = np.nanmin(column), np.nanmax(column)
    margin = 0.05 * (high - low) or 0.5
    # The margin stays above zero if the column does: the model may take its logarithm.
    return np.linspace(max(low - margin, low / 2) if low >= 0 else low - margin, high + margin, RESOLUTION)


def _scores(fitted: Any, grid: Any) -> np.ndarray:
    """A column for each class, largest for the winner, and near enough linear to interpolate."""
    if not hasattr(fitted, "decision_function"):
        return np.log(np.maximum(fitted.predict_proba(grid), np.finfo(float).tiny))
    scores = np.asarray(fitted.decision_function(grid))
    return np.column_stack([np.zeros_like(scores), scores]) if scores.ndim == 1 else scores
