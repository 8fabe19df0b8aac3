"""The kernels for ordered classes. Channel 0 is eta, and channel k is the cutpoint below class k."""

from textwrap import indent

from ..facts import quantile
from ..link import Link, Ordinal, eta, lower, upper
from ..models import ordinal
from . import facts
from .binomial import PROBABILITIES
from .multinomial import LOSS_OF_CHANNELS
from .printer import kernel, module, row_loop

# Selecting over all channels, where a gather would do, keeps every loop a plain vector loop.
LOSS = """lowers, uppers = scratch(rows), scratch(rows)
for i in range(rows):
    lowers[i], uppers[i] = -math.inf, math.inf
for k in range(1, channels):
    for i in range(rows):
        cutpoint = z[k * stride + i]
        lowers[i] = where(y[i] == k, cutpoint, lowers[i])
        uppers[i] = where(y[i] == k - 1, cutpoint, uppers[i])
for k in range(2, channels):
    for i in range(rows):  # cutpoints out of order spoil every row, whatever its class
        uppers[i] = where(z[k * stride + i] > z[(k - 1) * stride + i], uppers[i], math.nan)

{allocations}
{steps}
for i in range(rows):
    value[i], slope[i] = losses[i], d_eta[i]
    curve[i] = where(y[i] == against, d_eta_lower[i], where(y[i] == against - 1, d_eta_upper[i], 0.0))
    curve[i] = where(against <= 0, d_eta_eta[i], curve[i])
for k in range(1, channels):
    other = k if against < 0 else against
    for i in range(rows):
        by_lower = where(other == k, d_lower_lower[i], where(other == k + 1, d_lower_upper[i], 0.0))
        by_upper = where(other == k, d_upper_upper[i], where(other == k - 1, d_lower_upper[i], 0.0))
        by_lower = where(other == 0, d_eta_lower[i], by_lower)
        by_upper = where(other == 0, d_eta_upper[i], by_upper)
        is_lower, is_upper = y[i] == k, y[i] == k - 1
        slope[k * stride + i] = where(is_lower, d_lower[i], where(is_upper, d_upper[i], 0.0))
        curve[k * stride + i] = where(is_lower, by_lower, where(is_upper, by_upper, 0.0))
"""

CLASSES = """for k in range(channels):
    below, above = k * stride, min(k + 1, channels - 1) * stride
"""
CUTPOINTS = {
    eta: "z[i]",
    lower: "where(k == 0, -math.inf, z[below + i])",
    upper: "where(k == channels - 1, math.inf, z[above + i])",
}


def source(link: Link, model: Ordinal) -> str:
    steps, forms = ordinal.stable(model)
    lines = dict(zip(["losses", *forms._fields[2:]], forms[1:], strict=True))
    inputs = {eta: "z[i]", lower: "lowers[i]", upper: "uppers[i]"}
    loss = LOSS.format(
        allocations="\n".join(f"{line} = scratch(rows)" for line in lines),
        steps=row_loop(steps, inputs, {f"{line}[i]": form for line, form in lines.items()}),
    )
    one_class = row_loop(steps, CUTPOINTS, {"slope[below + i]": forms.probability}, split=False)
    classes = CLASSES + indent(one_class, "    ")
    sides = {"below, above": "np.cumsum(totals)[:-1], np.cumsum(totals[::-1])[-2::-1]"}
    functions = [
        facts.declarations(ordinal.facts(link)),
        facts.null_start(sides, quantile(link), "np.append(0.0, {})"),
        facts.margins(ordinal.MARGINS),
        kernel("loss", LOSS_OF_CHANNELS, loss),
        kernel("probabilities", PROBABILITIES, classes),
    ]
    return module(f"Ordered classes with the {link.name} link: P(y ≤ k) = g(z[1 + k] - z[0]).", functions)
