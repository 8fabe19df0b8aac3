"""A table as LaTeX, for a document to \\input."""

import re

import jinja2  # noqa: F401  (pandas needs it to write LaTeX)
import pandas as pd
from pylatexenc.latexencode import RULE_DICT, UnicodeToLatexEncoder, get_builtin_uni2latex_dict
from pylatexenc.latexencode import UnicodeToLatexConversionRule as Rule

from logreg.errors import warn_caller
from logreg.publication.grid import LONGEST_LABEL, Grid, Shown

_LONGEST_FLOAT = 36  # rows; more would run off the page
_WIDEST = 84  # letters that fit across a page; a wider table is scaled down
# pdflatex stops at a macro from a package or a font encoding that the document lacks, so only these blocks are
# translated: Latin, Greek, punctuation, currencies, and the usual signs of mathematics.
_KNOWN = {*range(0x180), *range(0x391, 0x3CA), *range(0x2010, 0x2031), *map(ord, "€™←→−√∞≈≠≤≥")} - {0x149}
_MACROS = {code: macro for code, macro in get_builtin_uni2latex_dict().items() if code in _KNOWN}
_MACROS |= {ord("|"): r"\textbar", ord('"'): r"\texttt{\char34}", ord("`"): r"\textasciigrave"}
_MACROS[0x2011] = r"\mbox{-}"
_MACROS |= {ord("["): "{[}", ord("*"): "{*}"}  # at the start of a row, these would be arguments of the \\ before it
_ENCODER = UnicodeToLatexEncoder(
    conversion_rules=[Rule(RULE_DICT, _MACROS)], replacement_latex_protection="braces", unknown_char_warning=False
)
_LIGATURES = re.compile(r"([-,'])(?=\1)")


def document(grid: Grid) -> str:
    shown = grid.shown()
    is_long, is_wide = len(shown.rows) > _LONGEST_FLOAT, sum(shown.widths) + 2 * len(shown.widths) > _WIDEST
    body, packages = _tabular(shown, "longtable" if is_long else None), ["booktabs", *["longtable"] * is_long]
    if is_wide and not is_long:
        body, packages = f"\\resizebox{{\\linewidth}}{{!}}{{%\n{body.rstrip()}}}\n", [*packages, "graphicx"]
    size = "scriptsize" if is_wide and is_long else "footnotesize"
    notes = "".join(f"\\par\\noindent {_escaped(note)}\n" for note in shown.notes)
    source = (
        f"% Needs \\usepackage[T1]{{fontenc}} and \\usepackage{{{', '.join(packages)}}}.\n"
        f"\\begingroup\\{size}\\setlength{{\\tabcolsep}}{{4pt}}\\par\\noindent\n{body}"
        f"\\par\\smallskip\\raggedright\n{notes}\\par\\endgroup\n"
    )
    if others := "".join(sorted({letter for letter in source if not letter.isascii()})[:10]):
        warn_caller(
            f"The table has letters that pdflatex lacks by default ({others}). They are written as they are: compile "
            "with lualatex or xelatex and a font that has them, or replace them with labels=."
        )
    return source


def _tabular(shown: Shown, environment: str | None) -> str:
    headings = [list(map(_escaped, lines)) for lines in shown.level_headings]
    frame, columns = pd.DataFrame([list(map(_escaped, row)) for row in shown.rows]), [side[0] for side in shown.sides]
    for at in (at for at in range(shown.n_labels) if shown.widths[at] == LONGEST_LABEL):
        frame[at], columns[at] = r"\raggedright " + frame[at], f"p{{{LONGEST_LABEL / 2:g}em}}"
    frame.columns = pd.MultiIndex.from_tuples(headings) if headings[0][1:] else [lines[0] for lines in headings]
    options = {"column_format": "".join(columns), "hrules": True, "sparse_columns": False, "environment": environment}
    return frame.style.hide(axis="index").to_latex(**options)


def _escaped(text: str) -> str:
    return _LIGATURES.sub(r"\1{}", _ENCODER.unicode_to_latex(text))
