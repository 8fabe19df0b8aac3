"""The kernels for ordered classes. Channel 0 is eta, and channel k is the cutpoint below class k."""

from sympy import exp

from ..link import Link
from ..models import ordinal
from .binomial import PROBABILITIES
from .printer import assignments, kernel, module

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
for i in range(rows):
    eta, lower, upper = z[i], lowers[i], uppers[i]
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
    for i in range(rows):
        eta = z[i]
        lower = where(k == 0, -math.inf, z[below + i])
        upper = where(k == channels - 1, math.inf, z[above + i])
{steps}
"""


def source(link: Link) -> str:
    steps, forms = ordinal.stable(link)
    lines = ["losses", *forms._fields[1:]]
    loss = LOSS.format(
        allocations="\n".join(f"{line} = scratch(rows)" for line in lines),
        steps=assignments(steps, {f"{line}[i]": form for line, form in zip(lines, forms, strict=True)}, 1),
    )
    classes = CLASSES.format(steps=assignments(steps, {"slope[below + i]": exp(-steps.let("loss", forms.value))}, 2))
    summary = "Minus the log-likelihood, its gradient, and the Hessian's diagonal or its column `against`."
    functions = [kernel("loss", summary, loss), kernel("probabilities", PROBABILITIES, classes)]
    return module(f"Ordered classes with the {link.name} link: P(y ≤ k) = g(z[1 + k] - z[0]).", functions)
