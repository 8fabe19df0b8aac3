"""Each model's chapter: its derivatives, its stable steps, and the proofs that the two agree."""

from functools import partial

from sympy import Basic, Expr, Symbol, oo, symbols

from ..algebra import is_zero
from ..emit.printer import assignments, code
from ..link import Bound, Curve, Link, Ordinal, eta, lower, textbook_tails, upper, y, z
from ..links import logit
from ..models import binomial, multinomial, ordinal
from ..primitives import log_gamma, log_rising, polygamma, polygamma_gap
from ..stages.lowering import log_sum
from ..stages.stable import LogSum, Part, parts_of, unfold
from ..steps import Steps
from . import loops, softmax
from .branches import computes
from .claims import Claim, Named, Parts, Section, equal, latex, positive, tends
from .domains import strays

DOMAINS = "Each call whose result is kept stays within its domain, for every {}."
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


def _tails(link: Link) -> tuple[Steps, dict[str, Expr]]:
    """The link's own steps, and its results under names such as success.slope."""
    steps = Steps()
    results: dict[str, Expr] = {}
    for name, form in link.tails(steps, z)._asdict().items():
        is_curve = isinstance(form, Curve)
        results |= {f"{name}.{order}": e for order, e in form._asdict().items()} if is_curve else {name: form}
    return steps, results


def stable_form_claims(link: Link) -> list[Claim]:
    def is_part_right(part: type[Part]) -> bool:
        steps = Steps()
        return computes(steps, part.pick(link.tails(steps, z)), part.textbook)

    def is_kernel_right(kernel: str) -> bool:
        steps, results = binomial.forms(link, kernel)
        return all(computes(steps, *pair) for pair in zip(results, binomial.textbook(link, kernel), strict=True))

    def differentiates(part: type[Part]) -> bool:
        return is_zero(unfold(part(z).diff(z)) - part.textbook.diff(z))

    steps, results = _tails(link)
    parts = parts_of(link).everything
    return [
        Claim(f"Each {link.name} form equals what it stands for.", "", lambda: all(map(is_part_right, parts))),
        Claim(
            "The derivative of each is a polynomial in the others, so derivatives of every order follow.",
            "",
            lambda: all(map(differentiates, parts)),
        ),
        Claim(DOMAINS.format("z"), "", lambda: not strays(steps, results.values())),
        *(
            Claim(f"The {link.name} kernel `{name}` equals its textbook form.", "", partial(is_kernel_right, name))
            for name in binomial.KERNELS
        ),
    ]


def general_claims() -> list[Claim]:
    """What a user's likelihood may need besides the links."""
    a, b = symbols("a b", real=True)
    steps = Steps()
    calls = [
        LogSum(a, b),
        log_gamma(a),
        log_rising(a, b),
        *(f for n in range(4) for f in (polygamma(n, a), polygamma_gap(n, a, b))),
    ]
    pairs = [(call, a) for call in calls] + [(LogSum(a, b), b)]
    form = log_sum(a - b, a, b, logit.tails(steps, a - b))
    return [
        Claim(
            "The stable form of log(exp(a) + exp(b)) equals it.",
            "",
            lambda: computes(steps, form, unfold(LogSum(a, b))),
        ),
        Claim(
            "The rules that differentiate it, log Γ and the differences of log Γ agree with their meanings.",
            "",
            lambda: all(is_zero(unfold(call.diff(x)) - unfold(call).diff(x)) for call, x in pairs),
        ),
    ]


def link_section(link: Link) -> Section:
    textbook = Curve.of(-binomial.log_likelihood(link.cdf))
    g, slope = Named("g", link.cdf), Named("g'", link.cdf.diff(z))
    bend, loss = Named("g''", link.cdf.diff(z, 2)), Curve(*map(Named, ("L", "L'", "L''"), textbook))
    spread = Named("g (1 - g)", g * (1 - g))
    expected = Named(r"\mathbb{E}[L'']", textbook.curve.subs(y, link.cdf))
    parts: Parts = [
        f"```math\n{g.definition()}, \\qquad {slope.definition()}\n```",
        tends("g starts from 0.", g, z, -oo, 0),
        tends("It ends at 1.", g, z, oo, 1),
        positive("It rises throughout, so an estimate is infinite only if the classes are separated.", slope),
        "A row's loss is $`L = -y \\log g - (1 - y) \\log(1 - g)`$.",
        equal("Its derivative is the prediction's error, rescaled.", loss.slope, (g - y) * slope / spread),
        equal(
            "Its second derivative follows.",
            loss.curve,
            y * (slope**2 / g**2 - bend / g) + (1 - y) * (slope**2 / (1 - g) ** 2 + bend / (1 - g)),
        ),
        equal(
            "The mean of that over y is Fisher's weight W.",
            expected,
            slope**2 / spread,
            Named("W", textbook_tails(link.cdf).information.value),
        ),
        link.story,
        listing(*_tails(link)),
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
    # Every pair of cutpoints in order has a middle and a positive half width.
    middle, half = Symbol("m", real=True), Symbol("h", positive=True)
    ends = {lower: eta + middle - half, upper: eta + middle + half}
    inputs = [missing or ends for missing in ordinal.CLASSES.values()]
    return [
        *(Claim(sentence.format(at, len(forms), link.name), "", partial(holds, at)) for at in ordinal.CLASSES),
        Claim(DOMAINS.format("interval"), "", lambda: not any(strays(steps, forms, each) for each in inputs)),
    ]


def ordinal_section(links: list[Link]) -> Section:
    parts: Parts = [ORDINAL, loops.ordinal_claim()]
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
        loops.softmax_claim(),
        f"**Error bound:** {stated(multinomial.BOUND)} for up to ten classes.",
    ]
    return Section("Any number of classes", parts)
