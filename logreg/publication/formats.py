"""A table as text, Markdown and HTML, and the writer for each kind of file."""

import os
import re
import textwrap
from collections.abc import Callable
from html import escape
from importlib import import_module
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

from tabulate import tabulate

from logreg.errors import missing_extra
from logreg.model.display import NOT_TYPESET
from logreg.publication.grid import LONGEST_LABEL, Grid

# Signs of markup, and what would make a note the item of a list.
_MARKUP = re.compile(r"[\\`*_\[\]{}|~$^#@]|(?:^[-+]|(?<=^\d)[.)]|(?<=^\d\d)[.)])(?= )")
_RULE = "1px solid currentColor"


def text(grid: Grid) -> str:
    shown = grid.shown()
    headings = ["\n".join(lines) for lines in shown.level_headings]
    body = tabulate(shown.rows, headings, "simple", disable_numparse=True, colalign=shown.sides)
    width = min(max(body.find("\n"), 80), 110)
    return "\n".join([body, "", *(line for note in shown.notes for line in textwrap.wrap(note, width))])


def markdown(grid: Grid) -> str:
    shown = grid.shown()
    headings = [_as_markdown(" ".join(lines)) for lines in shown.headings]
    rows = [list(map(_as_markdown, row)) for row in shown.rows]
    body = tabulate(rows, headings, "pipe", disable_numparse=True, colalign=shown.sides)
    return "\n\n".join([body, *map(_as_markdown, shown.notes)]) + "\n"


def _as_markdown(cell: str) -> str:
    return escape(_MARKUP.sub(r"\\\g<0>", cell), quote=False)


def html(grid: Grid) -> str:
    """The styles are inline, since notebooks drop a style sheet."""
    shown, root = grid.shown(), Element("div", {"class": f"logreg-table {NOT_TYPESET}"})
    table = SubElement(root, "table", style=f"border-collapse: collapse; border-block: {_RULE}")
    head = SubElement(SubElement(table, "thead"), "tr", style=f"border-bottom: {_RULE}; vertical-align: bottom")
    styles = [f"padding: .15em .6em; text-align: {side}" for side in shown.sides]
    for lines, style in zip(shown.headings, styles, strict=True):
        style += "; vertical-align: bottom; white-space: pre"
        SubElement(head, "th", scope="col", style=style).text = "\n".join(lines)
    body = SubElement(table, "tbody")
    for cells in shown.rows:
        row = SubElement(body, "tr")
        for cell, style in zip(cells, styles, strict=True):
            SubElement(row, "td", style=style + "; white-space: nowrap" * (len(cell) <= LONGEST_LABEL)).text = cell
    for note in shown.notes:
        SubElement(root, "p", style="margin: .3em 0; font-size: .88em").text = note
    return tostring(root, encoding="unicode", method="html")


def page(grid: Grid) -> str:
    head = '<head><meta charset="utf-8"><title>Table</title></head>'
    return f'<!DOCTYPE html>\n<html lang="en">\n{head}\n<body>\n{html(grid)}\n</body>\n</html>\n'


_PLAIN = {".md": markdown, ".html": page, ".htm": page, ".txt": lambda grid: text(grid) + "\n"}
_WITH_EXTRA = {".docx": "word", ".tex": "latex"}


def writer_for(path: str | os.PathLike) -> Callable[[Grid], str | bytes]:
    suffix = Path(path).suffix.lower()
    if suffix in _PLAIN:
        return _PLAIN[suffix]
    if suffix not in _WITH_EXTRA:
        raise ValueError(
            f"Cannot tell a table's format from the name {os.fspath(path)!r}. End it in .docx (Word), .tex (LaTeX), "
            ".md, .html or .txt. For a spreadsheet, save the data frame from to_frame()."
        )
    try:
        return import_module(f"logreg.publication.{_WITH_EXTRA[suffix]}").document
    except ImportError as error:
        raise missing_extra(f"Writing {suffix}", "tables", "python-docx pylatexenc jinja2") from error
