"""docs/groups-derivation.md: the likelihoods of rows that come in groups."""

from .proofs import conditional, laplace
from .proofs.claims import Section
from .report import paragraphs

HEAD = """<!-- Written by `python -m logreg.derive --write`. Do not edit. -->
# The likelihoods of grouped rows

These are the formulas behind the [mixed and conditional models](designs.md). SymPy proves each line that is marked ✓.
"""


def sections() -> list[Section]:
    return [laplace.section(), conditional.section()]


def markdown() -> str:
    return "\n".join([HEAD, *(f"## {section.title}\n\n{paragraphs(section.parts)}" for section in sections())])
