"""The module of the softmax model."""

from ..emit.printer import kernel, module
from ..models import multinomial as model
from ..pipeline import SUMMARIES
from . import facts

LOSS_OF_CHANNELS = "Minus the log-likelihood, its gradient, and the Hessian's diagonal or its column `against`."


def source() -> str:
    functions = [
        facts.declarations(model.facts()),
        facts.null_start({"total, first": "totals, totals[0]"}, model.START),
        facts.margins(model.MARGINS, for_each_class=True),
        kernel("loss", LOSS_OF_CHANNELS, model.loss_loops()),
        kernel("probabilities", SUMMARIES["probabilities"], model.probability_loops()),
    ]
    return module("Any number of classes: P(y = k) = exp(z[k]) / Σ exp(z[j]).", functions)
