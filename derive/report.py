"""The derivation in order, and as a page of Markdown with maths that GitHub renders."""

from collections.abc import Iterable

from .proofs import errata, textbook
from .proofs.claims import Claim, Section

INTRODUCTION = """<!-- Written by `python -m logreg.derive --write`. Do not edit. -->
# The derivation

This page derives logistic regression from its likelihood; [the kernels](kernels.md) come after. SymPy has proved
every line marked ✓ and refuted every line marked ✗; `make derive` does so again, and fails if it cannot. The
page and the kernels in `generated/` are written from the same objects that the proofs are about.

An identity is proved by reducing the difference of its sides to a rational function of exponentials,
logarithms and error functions, and finding that to be zero. It then holds wherever both sides are defined. No
proof relies on sample points. Sums run over any number $`m`$ of rows, counted from 0, and $`\\log`$ is the
natural logarithm.
"""


def sections() -> list[Section]:
    return [*textbook.sections(), errata.section()]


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
    return "\n".join([INTRODUCTION, *(f"## {section.title}\n\n{paragraphs(section.parts)}" for section in sections())])
