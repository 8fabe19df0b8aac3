"""Each model's chapter: its derivatives, its stable steps, and the proofs that the two agree."""

from functools import partial

from sympy import Basic, Expr, oo

from ..emit.printer import assignments, code
from ..link import Bound, Curve, Link, Ordinal, y, z
from ..models import binomial, multinomial, ordinal
from ..steps import Steps
from . import softmax
from .branches import computes
from .claims import Claim, Named, Parts, Section, equal, latex, tends

ORDINAL = r"""
With ordered classes, $`P(y \le k) = g(c_k - \eta)`$. A class lies between two cutpoints, so its probability
is $`P = g(b) - g(a)`$, with $`a = \mathrm{lower} - \eta`$ and $`b = \mathrm{upper} - \eta`$. The first class
has $`a = -\infty`$ and the last $`b = \infty`$. The subtraction loses every digit when the cutpoints are
close or both lie in a tail, so each link has its own way round it. A result named `d_eta_lower` is the
derivative of $`-\log P`$ by $`\eta`$ and by the lower cutpoint.
"""


def listing(steps: Steps, results: dict[str, Basic]) -> str:
    return f"```text\n{assignments(steps, results, 0)}\n```"


def stated(bound: Bound) -> str:
    return f"{bound.ulps} ulp" + ("" if bound.growth == 1 else f" times $`{latex(bound.growth)}`$")


def _by_name(forms: binomial.Binomial) -> dict[str, Expr]:
    """Every result under a name such as loss.slope."""
    names = {"probabilities": ("failure", "success")}
    return {
        f"{kernel}.{name}": result
        for kernel, results in forms._asdict().items()
        for name, result in zip(names.get(kernel, Curve._fields), results, strict=True)
    }


def stable_form_claims(link: Link) -> list[Claim]:
    (steps, forms), textbook = binomial.stable(link), _by_name(binomial.textbook(link))
    return [
        Claim(
            f"The {link.name} kernel's `{name}` equals its textbook form.",
            "",
            partial(computes, steps, form, textbook[name]),
        )
        for name, form in _by_name(forms).items()
    ]


def link_section(link: Link) -> Section:
    (steps, forms), textbook = binomial.stable(link), binomial.textbook(link)
    g, slope = Named("g", link.cdf), Named("g'", link.cdf.diff(z))
    bend, loss = Named("g''", link.cdf.diff(z, 2)), Curve(*map(Named, ("L", "L'", "L''"), textbook.loss))
    spread = Named("g (1 - g)", g * (1 - g))
    expected = Named(r"\mathbb{E}[L'']", textbook.loss.curve.subs(y, link.cdf))
    parts: Parts = [
        f"```math\n{g.definition()}, \\qquad {slope.definition()}\n```",
        tends("g starts from 0.", g, z, -oo, 0),
        tends("It ends at 1.", g, z, oo, 1),
        "A row's loss is $`L = -y \\log g - (1 - y) \\log(1 - g)`$.",
        equal("Its slope is the error, rescaled.", loss.slope, (g - y) * slope / spread),
        equal(
            "Its curvature follows.",
            loss.curve,
            y * (slope**2 / g**2 - bend / g) + (1 - y) * (slope**2 / (1 - g) ** 2 + bend / (1 - g)),
        ),
        equal(
            "The mean of that over y is Fisher's weight W.",
            expected,
            slope**2 / spread,
            Named("W", textbook.information.value),
        ),
        link.story,
        listing(steps, _by_name(forms)),
        *stable_form_claims(link),
        f"**Error bound:** {stated(link.bound)}.",
    ]
    return Section(f"The {link.name} link", parts)


def interval_claims(link: Link, model: Ordinal) -> list[Claim]:
    steps, forms = ordinal.stable(model)

    def holds(position: str) -> bool:
        pairs = zip(forms, ordinal.textbook(link, position), strict=True)
        return all(computes(steps, form, textbook, ordinal.CLASSES[position]) for form, textbook in pairs)

    sentence = "For a {} class, all {} results of the ordinal {} kernel equal their textbook forms."
    return [
        Claim(sentence.format(position, len(forms), link.name), "", partial(holds, position))
        for position in ordinal.CLASSES
    ]


def ordinal_section(links: list[Link]) -> Section:
    parts: Parts = [ORDINAL]
    for link in links:
        if link.ordinal is None:
            continue
        steps, forms = ordinal.stable(link.ordinal)
        parts += [
            f"#### Ordinal {link.name}",
            link.ordinal.story,
            listing(steps, forms._asdict()),
            *interval_claims(link, link.ordinal),
        ]
        parts.append(f"**Error bound:** {stated(link.ordinal.bound)}.")
    return Section("Ordered classes", parts)


def multinomial_section() -> Section:
    steps, entry = multinomial.stable()
    shared = {"term": multinomial.TERM, "scale": multinomial.SCALE, "loss": multinomial.LOSS}
    preamble = "\n".join(f"{name} = {code(form)}" for name, form in shared.items())
    parts: Parts = [
        *softmax.parts(),
        "The kernel takes the largest score, `top`, from all of them. The leading class's term is"
        " then exactly 1; `rest` is the"
        " sum of the other terms, and `behind` is how far the observed class's score lies below `top`.",
        f"```text\n{preamble}\n{assignments(steps, entry._asdict(), 0)}\n```",
        softmax.kernel_claim(),
        f"**Error bound:** {stated(multinomial.BOUND)} for up to ten classes.",
    ]
    return Section("Any number of classes", parts)
