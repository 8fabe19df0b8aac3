"""The module of a model for ordered classes."""

from ..emit.printer import kernel, module
from ..emit.rows import in_two
from ..facts import quantile
from ..link import Link, Ordinal
from ..models import ordinal
from ..pipeline import SUMMARIES
from . import facts
from .multinomial import LOSS_OF_CHANNELS


def source(link: Link, model: Ordinal) -> str:
    steps, forms = ordinal.stable(model)
    sides = {"below, above": "np.cumsum(totals)[:-1], np.cumsum(totals[::-1])[-2::-1]"}
    loss = [*ordinal.gather(), *in_two(steps, ordinal.READS, ordinal.stores(forms)), *ordinal.scatter()]
    functions = [
        facts.declarations(ordinal.facts(link)),
        facts.null_start(sides, quantile(link), "np.append(0.0, {})"),
        facts.margins(ordinal.MARGINS),
        kernel("loss", LOSS_OF_CHANNELS, loss),
        kernel("probabilities", SUMMARIES["probabilities"], ordinal.probability_loops(steps, forms.probability)),
    ]
    return module(f"Ordered classes with the {link.name} link: P(y ≤ k) = g(z[1 + k] - z[0]).", functions)
