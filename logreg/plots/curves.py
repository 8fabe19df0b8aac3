"""The effect plot: a Model's prediction along one variable."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from logreg.inference.curves import is_discrete
from logreg.model.model import fit_of
from logreg.plots.canvas import axes, legend, plain

MOST_TICKS = 20


def effect(model: Any, variable: str, *, values: Any = None, level: float = 0.95, ax: Axes | None = None) -> Axes:
    """Draw the prediction as one variable changes and the others stay typical, with its confidence band."""
    fit, table = fit_of(model, "This plot"), model.effect(variable, values=values, level=level)
    table = table.rename(columns=dict.fromkeys(("probability", "mean"), "estimate"))
    if table["estimate"].isna().all():
        raise ValueError(f"No prediction along {variable} is estimable with the other variables at typical values")
    curves = list(iter(table.groupby("class", sort=False, dropna=False)))  # pandas 2.2 has no len() with a null key
    is_factor = is_discrete(fit, variable)

    ax = axes(ax)
    for k, (label, curve) in enumerate(curves):
        name = plain(label) if len(curves) > 1 else None
        if is_factor:
            _draw_levels(ax, curve, 0.5 * ((k + 0.5) / len(curves) - 0.5), name)
        else:
            _draw_curve(ax, curve.sort_values("value"), name)
    outcome = plain(fit.outcome)
    if not fit.classes:
        measure = f"Mean of {outcome}"
    else:
        measure = f"P({outcome} = {plain(curves[0][0])})" if len(curves) == 1 else "Probability"
        ax.set_ylim(0.0, min(ax.get_ylim()[1], 1.02))
    band = f", with {100 * level:g}% {'intervals' if is_factor else 'band'}" if "lower" in table else ""
    ax.set(xlabel=plain(variable), ylabel=measure + band, title=f"Effect of {plain(variable)}")
    legend(ax, title=outcome)
    return ax


def _draw_curve(ax: Axes, curve: Any, name: str | None) -> None:
    (line,) = ax.plot(curve["value"], curve["estimate"], label=name)
    if "lower" in curve:
        ax.fill_between(curve["value"], curve["lower"], curve["upper"], color=line.get_color(), alpha=0.2, lw=0)


def _draw_levels(ax: Axes, curve: Any, shift: float, name: str | None) -> None:
    places = np.arange(len(curve))
    (dots,) = ax.plot(places + shift, curve["estimate"], "o", label=name)
    if "lower" in curve:
        ax.vlines(places + shift, curve["lower"], curve["upper"], color=dots.get_color(), linewidth=1.8)
    step = -(-len(curve) // MOST_TICKS)
    levels = [plain(value) for value in curve["value"][::step]]
    crowded = len(levels) * max(map(len, levels)) > 45
    slanted: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    ax.set_xticks(places[::step], levels, **slanted)
    ax.set_xlim(-0.5, len(curve) - 0.5)
