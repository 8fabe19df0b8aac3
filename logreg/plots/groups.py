"""The groups of a mixed model."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from logreg.model.model import fit_of
from logreg.plots.canvas import GUIDE, MANY_POINTS, axes, plain

MOST_NAMES = 40


def caterpillar(
    model: Any, group: str | None = None, term: str | None = None, *, level: float = 0.95, ax: Axes | None = None
) -> Axes:
    """Draw each group's random effect with its interval, in order of size. The defaults are the first of each."""
    fit_of(model, "This plot")
    if not hasattr(model, "group_effects"):
        raise ValueError("This plot needs a model with random effects, such as y ~ x + (1 | g)")
    first = model.variances["group"].iloc[0]
    group = first if group is None else group
    table = model.group_effects(group, level)
    terms = list(dict.fromkeys(table["term"]))
    term = terms[0] if term is None else term
    if term not in terms:
        raise ValueError(f"{term!r} is not a random term of {group}, which has {', '.join(map(repr, terms))}")
    table = table[table["term"] == term].sort_values("estimate", kind="stable")
    rows, is_named = np.arange(len(table)), len(table) <= MOST_NAMES

    ax = axes(ax, (6.4, 1.6 + 0.18 * min(max(len(table), 8), MOST_NAMES)) if is_named else None)
    style: dict[str, Any] = {"color": "C0", "rasterized": len(table) > MANY_POINTS}
    ax.axvline(0.0, **GUIDE)
    ax.hlines(rows, table["lower"], table["upper"], linewidth=1.5 if is_named else 0.6, alpha=0.5, **style)
    ax.plot(table["estimate"], rows, "o", markersize=4 if is_named else 1.5, **style)
    names = [":".join(map(str, name)) if isinstance(name, tuple) else name for name in table.index[:MOST_NAMES]]
    ax.set_yticks(rows if is_named else [], [plain(name) for name in names] if is_named else [])
    ax.set(
        xlabel=f"{plain(term)}, with {100 * level:g}% intervals",
        ylabel=plain(group) if is_named else f"The {len(table):,} levels of {plain(group)}, in order",
        title=f"Random effects of {plain(group)}",
    )
    return ax
