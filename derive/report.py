"""The lesson in order, and as a page of Markdown with maths that GitHub renders."""

import re
from collections.abc import Iterable
from functools import cache

from .lesson import errata, fitting, further, model, pictures
from .lesson.page import chapter, table
from .lesson.symbols import MEANINGS
from .proofs.claims import Claim, Section

INTRODUCTION = """<!-- Written by `python -m logreg.derive --write`. Do not edit. -->
# Logistic regression, step by step

This lesson builds logistic regression from one assumption, and fits a small example by hand. You need derivatives,
the chain rule, matrix products and a little probability. All logarithms are natural ones. A computer has
[checked each equation](#how-this-page-is-checked), and there is [a table of the symbols](#symbols) at the end.
"""

CHECKING = """
This page is written by a program, `make regenerate`, which writes nothing if a step is false. Each equation is printed
from the same expression that SymPy proves, and each of the three errors is put to the same checker and refuted.

An identity is proved by reducing the difference of its sides to a rational function of exponentials, logarithms and
error functions, and finding that to be zero. It then holds wherever both sides are defined; no proof relies on sample
points. The sums run over any number of rows. A derivative involves at most two coefficients, so the proofs treat the
rest of each score as an unknown constant, and hold for any number of features.

The results in the tables and pictures are computed from those expressions with 30 digits. The tests run the code on
this page, and compare what logreg prints with those results. The reasoning in words between the equations is not
checked by machine, and nor are the standard theorems that it quotes, such as the speed of Newton's method or the
approximation behind standard errors.
"""


@cache
def sections() -> list[Section]:
    chapters = [
        *(model.odds, model.logistic, model.boundary, model.likelihood, model.squared_error),
        *(fitting.gradient, fitting.descent, fitting.hessian, fitting.newton, fitting.worked_step),
        *(further.ridge_penalty, further.perceptron, further.standard_errors, errata.section, further.other_models),
    ]
    written = (write() for write in chapters)
    return [Section(f"{number}. {section.title}", section.parts) for number, section in enumerate(written, 1)]


def paragraphs(parts: Iterable[str | Claim]) -> str:
    blocks: list[str] = []
    for part in parts:
        if isinstance(part, str):
            blocks.append(part.strip())
            continue
        line = f"{'✓' if part.verdict == 'proved' else '✗'} {part.sentence}"
        if part.formula:
            blocks.append(f"{line}\n\n```math\n{part.formula}\n```")
        elif blocks and blocks[-1].startswith("- ✓"):
            blocks[-1] += f"\n- {line}"
        else:
            blocks.append(f"- {line}")
    return "\n\n".join(blocks) + "\n"


def markdown() -> str:
    titles = [section.title for section in sections()]
    anchors = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
    contents = "".join(f"{title.replace('. ', '. [', 1)}](#{at})\n" for title, at in zip(titles, anchors, strict=True))
    symbols = table(["Symbol", "Meaning"], ([f"${tex}$", meaning] for tex, meaning in MEANINGS.items()))
    closing = [chapter("Symbols", symbols), chapter("How this page is checked", CHECKING)]
    bodies = (f"## {section.title}\n\n{section.parts[0]}\n" for section in [*sections(), *closing])
    return "\n".join([INTRODUCTION, contents, *bodies])


def files() -> dict[str, str]:
    """The page and its pictures, by their paths in the checkout."""
    return {"docs/derivation.md": markdown(), **pictures.files()}
