"""The forest plot of a Model's odds ratios: the lines of `logreg.table`, drawn."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, LogLocator, MaxNLocator, NullLocator, StrMethodFormatter

from logreg.model.model import fit_of
from logreg.plots.canvas import GUIDE, axes, plain
from logreg.publication.estimates import Estimate, Estimates, printed
from logreg.publication.grid import MARK
from logreg.publication.layout import INTERACTION, Entry, check_labels, chosen, entries_of
from logreg.publication.terms import listed

MOST_ROWS = 50
# Ratios beyond this are drawn here as arrows, since they may have overflowed.
FURTHEST = 1e100


class Row(NamedTuple):
    name: str
    value: Estimate
    group: tuple[int, str]  # its class and its term
    cautions: tuple[str, ...]


def odds_ratios(
    model: Any,
    *,
    level: float = 0.95,
    method: str | None = None,
    top: int = MOST_ROWS,
    terms: str | Sequence[str] | None = None,
    labels: Mapping[Any, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a forest plot of the odds ratios, or of the `top` that are furthest from 1.

    `terms` and `labels` are as for `logreg.table`. The pieces of a spline are left out.
    """
    fit = fit_of(model, "This plot")
    fit.require_odds("plots.effect")
    estimates, among = Estimates(fit, level, method, exponentiate=True), None
    everything = estimates.values[0].ravel()
    if fit.coding is None and terms is None and len(everything) > top:
        among = np.unique(strongest(everything, top) % len(fit.columns)).tolist()
    (entries,) = chosen([entries_of(fit, check_labels([fit], labels), among)], terms)
    rows = _rows(estimates, [entry for entry in entries if not entry.is_curve])
    ratios = [at for at, row in enumerate(rows) if row.value.kind == "estimate" and not math.isnan(row.value.estimate)]
    curves = [plain(entry.title) for entry in entries if entry.is_curve]
    if curves and not ratios:
        raise ValueError(f"There is no odds ratio to draw for a curve, as in {curves[0]}; plots.effect draws it")
    if not ratios or top < 1:
        raise ValueError("There is no odds ratio to draw: the model needs a predictor, and top must be 1 or more")
    title = "Odds ratios"
    if (n_ratios := np.count_nonzero(~np.isnan(everything)) if among else len(ratios)) > top:
        kept = {ratios[at] for at in strongest(np.array([rows[at].value.estimate for at in ratios]), top)}
        groups = {rows[at].group for at in kept}
        rows = [r for at, r in enumerate(rows) if at in kept or (r.value.kind == "reference" and r.group in groups)]
        title = f"The {top} of {n_ratios} odds ratios furthest from 1"

    is_new, ax = ax is None, axes(ax)
    _draw(ax, rows)
    if is_new:
        fit_figure(ax)
    label = "Odds ratio" + (f" with {estimates.table.caption} interval" if fit.covariance is not None else "")
    if cautions := [caution for row in rows for caution in row.cautions]:
        are_interactions = all(caution.startswith(INTERACTION) for caution in cautions)
        label += f"\n{MARK} " + ("A ratio of odds ratios" if are_interactions else "Not a plain odds ratio")
    if curves:
        label += f"\nCurves are not shown: {listed(curves) if len(curves) < 3 else f'{len(curves)} terms'}"
    ax.set(xlabel=label, ylim=(len(rows) - 0.4, -0.6), title=title)
    return ax


def fit_figure(ax: Axes) -> None:
    """Make the figure large enough for every name."""
    names, numbers = ([len(text.get_text()) for text in texts] for texts in (ax.get_yticklabels(), ax.texts))
    size = 4.6 + 0.09 * (max(names) + max(numbers)), 1.5 + 0.26 * max(len(names), 3)
    ax.get_figure(root=True).set_size_inches(size)  # type: ignore[union-attr]


def strongest(ratios: np.ndarray, top: int) -> np.ndarray:
    """The positions, in order, of the `top` odds ratios that are furthest from 1."""
    distance = np.abs(np.log(ratios.clip(1 / FURTHEST, FURTHEST)))
    return np.sort(np.argsort(-distance, kind="stable")[:top])


def _rows(estimates: Estimates, entries: list[Entry]) -> list[Row]:
    fit, rows = estimates.fit, []
    for k, label in enumerate(estimates.table.classes or [None]):
        prefix = "" if label is None else f"{plain(label)} vs {plain(fit.classes[0])}, "
        for entry in entries:
            suffix = f" (at {plain(entry.condition)})" if entry.condition else ""
            suffix += MARK * bool(entry.cautions)
            for line in entry.lines:
                name = prefix + plain(entry.title) + (f": {plain(line.level)}" if line.level else "") + suffix
                rows.append(Row(name, estimates.of(entry, line, fit.columns, k), (k, entry.name), entry.cautions))
    return rows


def _draw(ax: Axes, rows: list[Row]) -> None:
    places, is_reference = np.arange(len(rows)), np.array([row.value.kind == "reference" for row in rows])
    ratio, lower, upper = np.array([row.value[1:4] for row in rows]).clip(1 / FURTHEST, FURTHEST).T
    ax.set_xscale("log")
    ax.axvline(1.0, **GUIDE)
    if is_reference.any():
        ax.plot(ratio[is_reference], places[is_reference], "s", color="0.35", markerfacecolor="white", markersize=5)
    if (known := ~np.isnan(lower)).any():
        ax.hlines(places[known], lower[known], upper[known], color="C0", linewidth=1.8)
    cases = [is_reference | np.isnan(ratio), ratio == FURTHEST, ratio == 1 / FURTHEST]
    markers = np.select(cases, ["", ">", "<"], "o")
    for marker in filter(None, np.unique(markers)):
        ax.plot(ratio[markers == marker], places[markers == marker], marker, color="C0", markersize=5)
    ax.set_yticks(places, [row.name for row in rows])
    ax.tick_params(axis="y", length=0)
    beside: dict[str, Any] = {"xycoords": ax.get_yaxis_transform(), "textcoords": "offset points", "va": "center"}
    for at, row in enumerate(rows):
        ax.annotate(printed(row.value, True), (1, at), (8, 0), color="0.35" if is_reference[at] else None, **beside)
    # Every other term is shaded, so that a factor's levels read as one.
    edges = [0, *(at for at in places[1:] if rows[at].group != rows[at - 1].group), len(rows)]
    for start, stop in zip(edges[1::2], edges[2::2], strict=False):
        ax.axhspan(start - 0.5, stop - 0.5, color="0.95", linewidth=0, zorder=0)
    _ratio_ticks(ax)


def _ratio_ticks(ax: Axes) -> None:
    low, high = ax.get_xlim()
    if high / low < 5:
        ax.xaxis.set_major_locator(MaxNLocator(6, steps=(1, 2, 5, 10)))
    elif high / low < 300:
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    else:  # matplotlib 3.10 would not always put a tick at 1
        first, last = math.ceil(math.log10(low)), math.floor(math.log10(high))
        step = math.ceil((last - first + 1) / 6)
        ax.xaxis.set_major_locator(FixedLocator([10.0**k for k in range(first + -first % step, last + 1, step)]))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    ax.xaxis.set_minor_locator(NullLocator())
