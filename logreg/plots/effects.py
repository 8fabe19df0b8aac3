"""The forest plot of a Model's odds ratios."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import AutoLocator, FixedLocator, LogLocator, NullLocator, StrMethodFormatter

from logreg.model.model import fit_of
from logreg.plots.canvas import GUIDE, axes, plain

MOST_ROWS = 50
# Ratios beyond this are drawn here as arrows, since they may have overflowed.
FURTHEST = 1e100


def odds_ratios(
    model: Any, *, level: float = 0.95, method: str | None = None, top: int = MOST_ROWS, ax: Axes | None = None
) -> Axes:
    """Draw a forest plot of the odds ratios, or of the `top` that are furthest from 1."""
    fit_of(model, "This plot")
    return forest(model.odds_ratios(level=level, method=method), top, ax)


def forest(ratios: Any, top: int = MOST_ROWS, ax: Axes | None = None) -> Axes:
    """Draw a table from Model.odds_ratios."""
    table = ratios.dropna(subset="odds_ratio")
    if table.empty or top < 1:
        raise ValueError("There is no odds ratio to draw: the model needs a predictor, and top must be 1 or more")
    shown = table.iloc[strongest(table, top)].clip(1 / FURTHEST, FURTHEST)
    rows = np.arange(len(shown))

    ax = axes(ax, forest_size(len(shown)))
    ax.set_xscale("log")
    ax.axvline(1.0, **GUIDE)
    label = "Odds ratio"
    if "lower" in shown:
        ax.hlines(rows, shown["lower"], shown["upper"], color="C0", linewidth=1.8)
        label += f" with {ratios.columns.name} interval"
    ratio = shown["odds_ratio"].to_numpy()
    markers = np.select([ratio == FURTHEST, ratio == 1 / FURTHEST], [">", "<"], "o")
    for marker in np.unique(markers):
        ax.plot(ratio[markers == marker], rows[markers == marker], marker, color="C0", markersize=5)
    names = [": ".join(map(str, name)) if isinstance(name, tuple) else name for name in shown.index]
    ax.set_yticks(rows, [plain(name) for name in names])
    ax.grid(axis="y", color="0.92")
    ax.set_axisbelow(True)
    _ratio_ticks(ax)
    title = "Odds ratios" if len(shown) == len(table) else f"The {top} of {len(table)} odds ratios furthest from 1"
    ax.set(xlabel=label, ylim=(len(shown) - 0.4, -0.6), title=title)
    return ax


def strongest(table: Any, top: int) -> np.ndarray:
    """The positions, in order, of the `top` odds ratios that are furthest from 1."""
    distance = np.abs(np.log(table["odds_ratio"].to_numpy().clip(1 / FURTHEST, FURTHEST)))
    return np.sort(np.argsort(-distance, kind="stable")[:top])


def forest_size(n_ratios: int) -> tuple[float, float]:
    """Inches that leave room for every name."""
    return 7.2, 1.4 + 0.26 * max(n_ratios, 3)


def _ratio_ticks(ax: Axes) -> None:
    low, high = ax.get_xlim()
    if high / low < 8:
        ax.xaxis.set_major_locator(AutoLocator())
    elif high / low < 1000:
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    else:  # matplotlib 3.10 would not always put a tick at 1
        step = int(np.ceil((np.log10(high) - np.log10(low)) / 6))
        ax.xaxis.set_major_locator(FixedLocator([10.0**k for k in range(-300, 301) if k % step == 0]))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    ax.xaxis.set_minor_locator(NullLocator())
