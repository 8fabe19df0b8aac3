"""The effect plot: a Model's prediction along one variable, perhaps at several values of another."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from logreg.inference.curves import is_discrete
from logreg.model.model import fit_of
from logreg.plots.canvas import axes, legend, plain

MOST_TICKS = 20
MOST_CURVES = 20  # for the values of by= and at=
MOST_HELD = 8
_LINES = ("-", "--", ":", "-.")
_MARKERS = "os^Dv"
_COLOURS = 10
_FEW_CURVES = 3


def effect(
    model: Any, variable: str, *, values: Any = None, by: Any = None, at: Any = None,
    level: float = 0.95, ax: Axes | None = None,
) -> Axes:  # fmt: skip
    """Draw the prediction and its band as one variable changes, with a curve for each value of `by`.

    The other variables stay typical, or as `at` sets them. A line under the title gives their values.
    """
    fit, table = fit_of(model, "This plot"), model.effect(variable, values=values, level=level, by=by, at=at)
    varied, held = list(table.columns[: table.columns.get_loc("value")]), table.attrs["held"]
    settings = list(table[varied].itertuples(index=False, name=None)) or [()] * len(table)
    table = table.drop(columns=varied).rename(columns=dict.fromkeys(("probability", "mean"), "estimate"))
    if table["estimate"].isna().all():
        raise ValueError(f"No prediction along {variable} is estimable with the other variables at typical values")
    classes, distinct = list(dict.fromkeys(table["class"])), list(dict.fromkeys(settings))
    if len(distinct) > MOST_CURVES:
        raise ValueError(
            f"{' and '.join(varied)} would make {len(distinct):,} curves, and a plot has room for {MOST_CURVES}. "
            f"Choose some, as in at={{{varied[0]!r}: [...]}}"
        )
    rows: dict[tuple, list[int]] = {}
    for row, key in enumerate(zip(table["class"], settings, strict=True)):
        rows.setdefault(key, []).append(row)
    is_factor, outcome, has_classes = is_discrete(fit, variable), plain(fit.outcome), len(classes) > 1

    is_new, ax = ax is None, axes(ax)
    # matplotlib would put the legend on top of intervals, or of many curves. Only a layout makes room beside the axes.
    is_beside = len(rows) > (1 if is_factor else _FEW_CURVES) and ax.figure.figure.get_layout_engine() is not None
    for k, ((label, setting), own) in enumerate(rows.items()):
        colour, kind = (classes.index(label), distinct.index(setting)) if has_classes else (k, k // _COLOURS)
        style = {"color": f"C{colour}", "label": ", ".join([plain(label)] * has_classes + list(map(_shown, setting)))}
        if is_factor:
            _draw_levels(ax, table.iloc[own], 0.5 * ((k + 0.5) / len(rows) - 0.5), kind, style, 28 if is_beside else 45)
        else:
            _draw_curve(ax, table.iloc[own].sort_values("value"), kind, style)
    if not fit.classes:
        measure = f"Mean of {outcome}"
    else:
        measure = "Probability" if has_classes else f"P({outcome} = {plain(classes[0])})"
        ax.set_ylim(0.0, min(ax.get_ylim()[1], 1.02))
    band = f", with {100 * level:g}% {'intervals' if is_factor else 'band'}" if "lower" in table else ""
    ax.set(xlabel=plain(variable), ylabel=measure + band)
    _head(ax, f"Effect of {plain(variable)}" + f" by {' and '.join(map(plain, varied))}" * bool(varied), held)
    place = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False} if is_beside else {}
    legend(ax, title=", ".join([outcome] * has_classes + list(map(plain, varied))), **place)
    if is_new:
        make_room(ax)
    return ax


def make_room(ax: Axes) -> None:
    """Enlarge the figure by a legend beside the axes and by slanted names, which would squeeze them if long."""
    figure, key = ax.get_figure(root=True), ax.get_legend()
    assert figure is not None
    wider = max(key.get_window_extent().x1 - ax.bbox.x1, 0) if key else 0
    taller = max((text.get_window_extent().height for text in ax.get_xticklabels() if text.get_rotation()), default=0)
    figure.set_size_inches(*(figure.get_size_inches() + np.array([wider, taller]) / figure.dpi))


def _shown(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else plain(value)


def _head(ax: Axes, title: str, held: dict[str, Any]) -> None:
    """The title, and below it what is held fixed, in lines that fit the axes."""
    facts = [f"{plain(name)} = {_shown(_rounded(value))}" for name, value in list(held.items())[:MOST_HELD]]
    more = f", and {len(held) - MOST_HELD:,} more" * (len(held) > MOST_HELD)
    text = "Held fixed: " + ", ".join(fact.replace(" ", "\N{NO-BREAK SPACE}") for fact in facts) + more
    letters = max(int(15 * ax.bbox.width / ax.figure.dpi), 30)
    lines = textwrap.wrap(text, letters, break_long_words=False, break_on_hyphens=False) if held else []
    ax.set_title(title, pad=6 + 11.5 * len(lines))
    if lines:
        note, look = "\n".join(lines).replace("\N{NO-BREAK SPACE}", " "), {"fontsize": "small", "color": "0.35"}
        ax.annotate(note, (0.5, 1), (0, 3), "axes fraction", "offset points", ha="center", va="bottom", **look)  # type: ignore[arg-type]


def _rounded(value: Any) -> Any:
    """Four digits, but all of those before the point."""
    return (float(f"{value:.4g}") if abs(value) < 1e4 else round(value)) if isinstance(value, float) else value


def _draw_curve(ax: Axes, curve: Any, kind: int, style: dict[str, Any]) -> None:
    ax.plot(curve["value"], curve["estimate"], linestyle=_LINES[kind % len(_LINES)], **style)
    if "lower" in curve:
        ax.fill_between(curve["value"], curve["lower"], curve["upper"], color=style["color"], alpha=0.2, lw=0)


def _draw_levels(ax: Axes, curve: Any, shift: float, kind: int, style: dict[str, Any], letters: int) -> None:
    places = np.arange(len(curve))
    ax.plot(places + shift, curve["estimate"], _MARKERS[kind % len(_MARKERS)], **style)
    if "lower" in curve:
        ax.vlines(places + shift, curve["lower"], curve["upper"], color=style["color"], linewidth=1.8)
    step = -(-len(curve) // MOST_TICKS)
    levels = [plain(value) for value in curve["value"][::step]]
    crowded = len(levels) * max(map(len, levels)) > letters
    slanted: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    ax.set_xticks(places[::step], levels, **slanted)
    ax.set_xlim(-0.5, len(curve) - 0.5)
