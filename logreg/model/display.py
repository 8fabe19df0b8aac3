"""Results as text for a terminal and as HTML for a notebook."""

import math
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape

from logreg.inference.hypotheses import format_p

WIDTH = 100
NOT_TYPESET = "tex2jax_ignore mathjax_ignore"  # these classes keep a notebook from typesetting text between two $

Facts = list[tuple[str, str]]
Grid = list[list[str]]  # the first row is the heading


@dataclass(frozen=True, repr=False)
class Summary:
    """Print it, or leave it as the last line of a notebook's cell."""

    title: str
    setting: Facts
    grids: list[Grid]
    quality: Facts
    notes: list[str]

    def __repr__(self) -> str:
        widths = [max(map(len, cells)) for cells in zip(*(r for g in self.grids for r in g), strict=True)]
        parts = [
            [self.title],
            _facts_as_text(self.setting),
            *(_grid_as_text(grid, widths) for grid in self.grids),
            _facts_as_text(self.quality),
            wrapped(self.notes),
        ]
        return "\n\n".join(as_text(lines) for lines in parts if lines)

    def __contains__(self, text: str) -> bool:
        return text in repr(self)

    def _repr_html_(self) -> str:
        parts = [
            f"<p><strong>{escape(self.title)}</strong></p>",
            _facts_as_html(self.setting),
            *map(_grid_as_html, self.grids),
            _facts_as_html(self.quality),
            *paragraphs(self.notes),
        ]
        return f'<div class="logreg-summary {NOT_TYPESET}">\n' + "\n".join(parts) + "\n</div>"


def cell(column: str, value: float) -> str:
    if math.isnan(value):
        return "aliased" if column == "coef" else ""
    if column == "z":
        return f"{value:.2f}"
    if column == "df":
        return f"{value:.1f}"
    if column == "fmi":
        return f"{value:.3f}"
    if column == "p":
        return format_p(value)
    if value == 0:
        return "0"
    if 1e-3 <= abs(value) < 1e6:
        return f"{value:.4f}" if abs(value) >= 0.1 else f"{value:#.4g}"
    return f"{value:.3e}"


def _printable(line: str) -> str:
    """A label from a file must not steer the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in line)


def as_text(lines: Iterable[str]) -> str:
    return "\n".join(map(_printable, lines))


def wrapped(notes: Iterable[str]) -> list[str]:
    return [line for note in notes for line in textwrap.wrap(note, WIDTH)]


def paragraphs(notes: Iterable[str]) -> list[str]:
    return [f"<p>{escape(note)}</p>" for note in notes]


def _facts_as_text(facts: Facts) -> list[str]:
    width = max(len(label) for label, _ in facts)
    return [f"{label:<{width}}  {value}" for label, value in facts]


def _grid_as_text(grid: Grid, widths: list[int]) -> list[str]:
    return ["  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip() for name, *cells in grid]


def _html_row(label: str, cells: list[str], tag: str = "td", align: str = "right") -> str:
    rest = "".join(f'<{tag} style="text-align: {align}">{escape(cell)}</{tag}>' for cell in cells)
    return f'<tr><th style="text-align: left">{escape(label)}</th>{rest}</tr>'


def _facts_as_html(facts: Facts) -> str:
    return "<table>" + "".join(_html_row(label, [value], align="left") for label, value in facts) + "</table>"


def _grid_as_html(grid: Grid) -> str:
    (heading, *titles), *body = grid
    rows = "\n".join(_html_row(name, cells) for name, *cells in body)
    return f"<table><thead>{_html_row(heading, titles, 'th')}</thead><tbody>\n{rows}\n</tbody></table>"
