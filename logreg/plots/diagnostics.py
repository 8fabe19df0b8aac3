"""How well a fit predicts, and which rows it leans on."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from logreg.inference.validation.cases import Cases
from logreg.inference.validation.smoothing import calibration_curve
from logreg.model.model import fit_of
from logreg.plots.canvas import GUIDE, MANY_POINTS, axes, legend, plain
from logreg.plots.outcomes import OneVsRest, one_vs_rest


def roc(fitted: Any, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Draw the ROC curve of the modelled class or, of three or more, of each against the rest.

    A Model needs no X and y for its own rows, and no y for a table that holds the outcome.
    """
    from sklearn.metrics import auc, roc_curve

    curves = [scored for scored in one_vs_rest(fitted, X, y) if 0 < scored.happened.mean() < 1]
    if not curves:
        raise ValueError("A ROC curve needs rows of at least two classes, but these all have the same")
    ax = axes(ax)
    for label, happened, probability, weight, _ in curves:
        false, true, _ = roc_curve(happened, probability, sample_weight=weight)
        ax.plot(false, true, label=f"{plain(label)} (AUC = {auc(false, true):.3f})")
    ax.plot([0, 1], [0, 1], **GUIDE)
    ax.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01), aspect="equal")
    ax.set(xlabel="False positive rate", ylabel="True positive rate", title="ROC curve")
    legend(ax, loc="lower right")
    return ax


def calibration(
    fitted: Any, X: Any = None, y: Any = None, *, bins: int = 10, level: float = 0.95, ax: Axes | None = None
) -> Axes:
    """Draw observed against predicted frequency: in groups of about equal weight, and as a curve with its band.

    X and y: see roc.
    """
    if not isinstance(bins, int | np.integer) or bins < 1:
        raise ValueError(f"bins must be a whole number, 1 or more, not {bins!r}")
    classes = list(one_vs_rest(fitted, X, y))
    curves = [calibration_curve(c.probability, Cases(1.0 * c.happened, c.weight, c.unit), level) for c in classes]
    ax = axes(ax)
    marks = [ax.plot(*_grouped(each, bins), "o", markersize=5, label=plain(each.label))[0] for each in classes]
    drawn = [(curve, mark.get_color()) for curve, mark in zip(curves, marks, strict=True) if curve is not None]
    for curve, colour in drawn:
        ax.plot(*curve[:2], color=colour)
    # A rare outcome fills only a corner of the unit square. The bands may run out of it.
    top = min(1.0, 1.1 * max(ax.dataLim.x1, ax.dataLim.y1))
    for curve, colour in drawn:
        ax.fill_between(curve[0], *curve[2:], color=colour, alpha=0.18, linewidth=0)
    ax.axline((0, 0), slope=1, **GUIDE)
    limits = (-0.02 * top, 1.02 * top)
    ax.set(
        xlim=limits, ylim=limits, aspect="equal", title="Calibration" + f", with a {100 * level:g}% band" * bool(drawn)
    )
    ax.set(xlabel="Predicted probability", ylabel="Observed frequency")
    legend(ax, loc="upper left")
    return ax


def _grouped(scored: OneVsRest, bins: int) -> tuple[np.ndarray, np.ndarray]:
    """Each group's mean prediction and observed frequency. calibration_curve would take no weights."""
    _, happened, probability, weight, _ = scored
    edges = np.quantile(probability, np.arange(1, bins + 1) / bins, weights=weight, method="inverted_cdf")
    group = np.searchsorted(edges[:-1], probability)
    total, observed, predicted = (np.bincount(group, weight * part) for part in (1, happened, probability))
    used = total > 0
    return predicted[used] / total[used], observed[used] / total[used]


def influence(model: Any, *, named: int = 3, ax: Axes | None = None) -> Axes:
    """Draw each row's residual against its leverage, with Cook's distance as its area.

    The `named` rows with the largest distance get their pandas label, or else their position, counted from 0.
    """
    fit_of(model, "This plot")
    table = model.influence()
    largest, many = table.nlargest(named, "cooks"), len(table) > MANY_POINTS
    if many:
        # Of rows that would cover the same pixels, one will do.
        place = table[["leverage", "deviance", "cooks"]]
        table = table[~(place * (500 / place.abs().max())).round().duplicated().to_numpy()]
    share = (table["cooks"] / table["cooks"].max()).fillna(0.0)

    ax = axes(ax)
    ax.axhline(0.0, **GUIDE)
    area = (3 if many else 8) + 220 * share
    ax.scatter(table["leverage"], table["deviance"], s=area, alpha=0.45, linewidths=0, rasterized=True)
    ax.margins(y=0.08)
    ax.set_xlim(0.0, (1.3 if len(largest) else 1.05) * ax.dataLim.x1)
    _name_rows(ax, largest.sort_values("deviance"))
    title = f"Influence (area: Cook's distance, at most {table['cooks'].max():.2g})"
    ax.set(xlabel="Leverage", ylabel="Deviance residual", title=title)
    return ax


def _name_rows(ax: Axes, rows: Any) -> None:
    """In a column at the right, each with a line to its point, since such rows are often neighbours."""
    low, high = ax.get_ylim()
    gap = min(0.2 * ax.figure.dpi / ax.bbox.height, 1 / (len(rows) + 1))  # a fifth of an inch, if there is room
    steps = gap * np.arange(len(rows))
    wanted = (rows["deviance"].to_numpy() - low) / (high - low)
    heights = np.maximum.accumulate(wanted - steps).clip(gap / 2, 1 - gap * (len(rows) - 0.5)) + steps
    look: dict[str, Any] = {"textcoords": "axes fraction", "ha": "right", "va": "center", "fontsize": "small"}
    line = {"arrowstyle": "-", "color": "0.45", "linewidth": 0.6, "relpos": (0, 0.5)}
    for row, point, height in zip(rows.index, rows[["leverage", "deviance"]].to_numpy(), heights, strict=True):
        ax.annotate(f"row {plain(row)}", tuple(point), (0.99, height), arrowprops=line, **look)
