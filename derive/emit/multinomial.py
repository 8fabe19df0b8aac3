"""The softmax kernels. The inner loops run over rows, so they vectorise for any number of classes."""

from ..models import multinomial as model
from . import facts
from .binomial import PROBABILITIES
from .printer import assignments, code, kernel, module

LOSS_OF_CHANNELS = "Minus the log-likelihood, its gradient, and the Hessian's diagonal or its column `against`."

TERMS = """tops, leaders, rests, scales = scratch(rows), scratch(rows), scratch(rows), scratch(rows)
for i in range(rows):
    tops[i], leaders[i], rests[i] = z[i], 0.0, 0.0
for k in range(1, channels):
    for i in range(rows):
        score, top = z[k * stride + i], tops[i]
        tops[i], leaders[i] = where(score > top, score, top), where(score > top, k, leaders[i])
for k in range(channels):
    for i in range(rows):
        score, top, leads = z[k * stride + i], tops[i], leaders[i] == k
        term = {term}
        slope[k * stride + i] = term
        rests[i] += where(leads, 0.0, term)
for i in range(rows):
    rest = rests[i]
    scales[i] = {scale}
"""

LOSS = """
chosen, others = scratch(rows), scratch(rows)
for i in range(rows):
    chosen[i] = z[i]
for k in range(1, channels):
    for i in range(rows):
        chosen[i] = where(y[i] == k, z[k * stride + i], chosen[i])
column = max(against, 0) * stride
for i in range(rows):
    behind = where(y[i] == leaders[i], 0.0, tops[i] - chosen[i])
    rest, term, scale = rests[i], slope[column + i], scales[i]
    value[i] = {loss}
    others[i] = {probability}
for k in range(channels):
    diagonal = (against < 0) | (against == k)
    for i in range(rows):
        term, rest, scale, other = slope[k * stride + i], rests[i], scales[i], others[i]
        leads, observed = leaders[i] == k, y[i] == k
{entry}
"""

CLASSES = """for k in range(channels):
    for i in range(rows):
        term, scale = slope[k * stride + i], scales[i]
        slope[k * stride + i] = {probability}
"""


def source() -> str:
    steps, entry = model.stable()
    parts = {
        "term": code(model.TERM),
        "scale": code(model.SCALE),
        "loss": code(model.LOSS),
        "probability": code(model.PROBABILITY),
        "entry": assignments(steps, {f"{name}[k * stride + i]": e for name, e in entry._asdict().items()}, 2),
    }
    functions = [
        facts.declarations(model.facts()),
        facts.null_start({"total, first": "totals, totals[0]"}, model.START),
        facts.margins(model.MARGINS, for_each_class=True),
        kernel("loss", LOSS_OF_CHANNELS, (TERMS + LOSS).format(**parts)),
        kernel("probabilities", PROBABILITIES, (TERMS + CLASSES).format(**parts)),
    ]
    return module("Any number of classes: P(y = k) = exp(z[k]) / Σ exp(z[j]).", functions)
