"""What all plots share: their axes, their legend, and users' names as plain text."""

import re
from typing import Any

from matplotlib.axes import Axes

GUIDE: dict[str, Any] = {"color": "0.45", "linewidth": 1.0, "linestyle": "--", "zorder": 1}
# Beyond this many points a vector image is slow to draw and large, so they are drawn as pixels.
MANY_POINTS = 2000
LONGEST_NAME = 44
# The labels that matplotlib gives to what has none.
UNNAMED = re.compile(r"_child\d+|_nolegend_|")


def axes(ax: Axes | None, size: tuple[float, float] | None = None) -> Axes:
    """The user's axes, or those of a new figure."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=size, layout="constrained")[1]
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def plain(name: object) -> str:
    """A name as matplotlib must be given it to draw it as it is, on one line of bounded length."""
    text = str(name).removesuffix(".0") if isinstance(name, float) else str(name)
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    if len(text) > LONGEST_NAME:
        text = f"{text[: LONGEST_NAME // 2]}…{text[-LONGEST_NAME // 2 + 1 :]}"
    return text.replace("$", r"\$")


def legend(ax: Axes, **options: Any) -> None:
    """A legend of all that has a label. matplotlib's own would leave out names that start with "_"."""
    labels = {artist: str(artist.get_label()) for artist in [*ax.lines, *ax.collections]}
    named = {artist: label for artist, label in labels.items() if not UNNAMED.fullmatch(label)}
    if named:
        ax.legend(list(named), list(named.values()), fontsize="small", **options)
