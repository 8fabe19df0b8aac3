"""Line charts as SVG text.

The pictures are compared byte for byte with a fresh derivation. A plotting library's output changes with its version
and the fonts that it finds; this depends on the numbers alone.
"""

from collections.abc import Callable, Iterable, Sequence
from html import escape
from typing import Any

# Okabe and Ito's colours, which stay distinct for colour-blind readers.
BLUE, RED, GREEN, ORANGE, GREY = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#666666"
WIDTH, HEIGHT = 400, 290
LEFT, RIGHT, TOP, BOTTOM = 62, 380, 15, 240
SAMPLES = 60


def _text(x: float, y: float, words: str, more: str = 'text-anchor="middle"') -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {more}>{escape(words)}</text>'


class Chart:
    """Each axis runs from its first tick to its last."""

    def __init__(self, x_label: str, x_ticks: Sequence[float], y_label: str, y_ticks: Sequence[float]) -> None:
        self.x_ticks, self.y_ticks = x_ticks, y_ticks
        self.marks: list[str] = []
        self.lines: list[str] = []
        self.frame = [_text((LEFT + RIGHT) / 2, BOTTOM + 38, x_label)]
        self.frame.append(_text(-(TOP + BOTTOM) / 2, 16, y_label, 'text-anchor="middle" transform="rotate(-90)"'))
        for tick in x_ticks:
            x = self._place(tick, 0)[0]
            self.frame.append(f'<path d="M{x:.1f} {TOP}V{BOTTOM}" stroke="#e4e4e4"/>')
            self.frame.append(_text(x, BOTTOM + 18, f"{tick:g}".replace("-", "−")))
        for tick in y_ticks:
            y = self._place(0, tick)[1]
            self.frame.append(f'<path d="M{LEFT} {y:.1f}H{RIGHT}" stroke="#e4e4e4"/>')
            self.frame.append(_text(LEFT - 8, y + 4, f"{tick:g}".replace("-", "−"), 'text-anchor="end"'))

    def _place(self, x: Any, y: Any) -> tuple[float, float]:
        across = (float(x) - self.x_ticks[0]) / (self.x_ticks[-1] - self.x_ticks[0])
        up = (float(y) - self.y_ticks[0]) / (self.y_ticks[-1] - self.y_ticks[0])
        return LEFT + across * (RIGHT - LEFT), BOTTOM - up * (BOTTOM - TOP)

    def line(self, points: Iterable[tuple[Any, Any]], colour: str, dashed: bool = False) -> None:
        path = " ".join("{:.1f},{:.1f}".format(*self._place(*point)) for point in points)
        dashes = ' stroke-dasharray="5 4"' * dashed
        self.lines.append(f'<polyline points="{path}" stroke="{colour}"{dashes}/>')

    def curve(self, function: Callable, colour: str, dashed: bool = False) -> None:
        first, last = self.x_ticks[0], self.x_ticks[-1]
        places = (first + (last - first) * k / SAMPLES for k in range(SAMPLES + 1))
        self.line(((x, function(x)) for x in places), colour, dashed)

    def dot(self, x: Any, y: Any, colour: str, hollow: bool = False) -> None:
        x, y = self._place(x, y)
        fill = "white" if hollow else colour
        self.marks.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="4" fill="{fill}" stroke="{colour}" stroke-width="2"/>')

    def label(self, x: Any, y: Any, words: str, colour: str) -> None:
        self.marks.append(_text(*self._place(x, y), words, f'fill="{colour}"'))


def picture(*charts: Chart) -> str:
    """The charts side by side, on white so that a dark page shows them too."""
    area = f'x="{LEFT}" y="{TOP - 1}" width="{RIGHT - LEFT}" height="{BOTTOM - TOP + 2}"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH * len(charts)}" height="{HEIGHT}" '
        f'viewBox="0 0 {WIDTH * len(charts)} {HEIGHT}" font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<clipPath id="area"><rect {area}/></clipPath>',
    ]
    for k, chart in enumerate(charts):
        lines = ['<g clip-path="url(#area)" fill="none" stroke-width="2">', *chart.lines, "</g>"]
        parts += [f'<g transform="translate({k * WIDTH})">', *chart.frame, *lines, *chart.marks, "</g>"]
    return "\n".join([*parts, "</svg>\n"])
