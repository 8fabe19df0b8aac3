"""The module of a two-class model."""

from .. import pipeline
from ..emit import rows
from ..emit.printer import module
from ..facts import quantile
from ..link import Link
from ..models import binomial
from ..stages.statement import ETA, Y
from . import facts, textbook

INFORMATION = "Fisher's weight W, and the two derivatives of log W."


def source(link: Link) -> str:
    statement = binomial.statement(link)
    functions = [
        facts.declarations(binomial.facts(link)),
        facts.null_start({"above, below": "totals[0], totals[1]"}, quantile(link)),
        facts.margins(binomial.MARGINS),
        *(pipeline.source(statement, kernel) for kernel in pipeline.SUMMARIES),
        rows.source("information", INFORMATION, [ETA], [Y], *binomial.forms(link, "information")),
    ]
    if link.name == "logit":
        functions.append(textbook.functions(statement))
    return module(f"Two classes with the {link.name} link: g(z) = {link.cdf}.", functions)
