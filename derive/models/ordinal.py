"""Ordered classes: P(y ≤ k) = g(cutpoint k - eta), so a class is an interval between two cutpoints."""

from sympy import Basic, Eq, Expr, Min, S, Symbol, log, oo

from ..algebra import is_zero
from ..facts import Facts, Margin, has_odds
from ..link import Interval, Link, Ordinal, eta, lower, upper, y, z
from ..loops import Loop, against, channels, k, line, loop
from ..primitives import NAN, where
from ..stages.statement import Y, channel
from ..steps import Steps

# The first class has no lower cutpoint and the last no upper one.
CLASSES = {"first": {lower: -oo}, "middle": {}, "last": {upper: oo}}
CHANNELS = {eta: S.Zero, lower: y, upper: y + 1}
MARGINS = [Margin.of(y < channels - 1, upper - eta, CHANNELS), Margin.of(y > 0, eta - lower, CHANNELS)]


def probability(link: Link, position: str = "middle") -> Expr:
    below = S.Zero if position == "first" else link.cdf.subs(z, lower - eta)
    return (S.One if position == "last" else link.cdf.subs(z, upper - eta)) - below


def with_derivatives(probability: Expr, loss: Expr) -> Interval:
    variables = {variable.name: variable for variable in CHANNELS}
    orders = [[variables[name] for name in field.split("_")[1:]] for field in Interval._fields[2:]]
    return Interval(probability, loss, *(loss.diff(*order) for order in orders))


def textbook(link: Link, position: str) -> Interval:
    return with_derivatives(probability(link, position), -log(probability(link, position)))


def facts(link: Link) -> Facts:
    shift = sum(probability(link).diff(variable) for variable in CHANNELS)
    return Facts("ordered", Symbol("classes"), S.One, has_odds(link), False, is_zero(shift))


def stable(ordinal: Ordinal) -> tuple[Steps, Interval]:
    steps = Steps()
    a, b = steps.let("a", lower - eta), steps.let("b", upper - eta)
    gap = steps.let("gap", upper - lower, "not b - a, which has lost the digits that close cutpoints differ in")
    return steps, ordinal.interval(steps, a, b, gap)


def ends(classes: int, observed: int) -> tuple[str, dict[Symbol, Expr]]:
    """A class's position, and the channels that its interval is made of."""
    position = "first" if observed == 0 else "last" if observed == classes - 1 else "middle"
    return position, {variable: channel(int(at.subs(y, observed))) for variable, at in CHANNELS.items()}


def log_likelihood(link: Link, classes: int, observed: int) -> Expr:
    position, places = ends(classes, observed)
    return log(probability(link, position).xreplace(places))


# Selecting over all channels, where a gather would do, keeps every loop a plain vector loop.
READS = {eta: line("z"), lower: line("lowers"), upper: line("uppers")}
CUTPOINTS = {variable: at.xreplace({y: Y}) for variable, at in CHANNELS.items() if at != 0}


def gather() -> list[Loop]:
    """Find each row's two cutpoints. Cutpoints out of order spoil every row, whatever its class."""
    cutpoint, before = Symbol("cutpoint", real=True), Symbol("before", real=True)
    reads = {**READS, Y: line("y"), cutpoint: line("z", k), before: line("z", k - 1)}
    return [
        loop({READS[variable]: end for missing in CLASSES.values() for variable, end in missing.items()}),
        loop({READS[v]: where(_is(at, k), cutpoint, v) for v, at in CUTPOINTS.items()}, reads, first=1),
        loop({READS[upper]: where(cutpoint > before, upper, NAN)}, reads, first=2),
    ]


def _is(at: Expr, index: Expr) -> Basic:
    """Whether a variable sits in this channel, with all but the row's class on the right."""
    return Eq(Y, index - (at - Y)) if at.has(Y) else Eq(index, at)


def _derivative(*variables: Symbol) -> Symbol:
    return Symbol("_".join(["d", *(variable.name for variable in CHANNELS for _ in range(variables.count(variable)))]))


def stores(forms: Interval) -> dict[Expr, Basic]:
    return {line(f"all_{name}"): form for name, form in forms._asdict().items() if name != "probability"}


def scatter() -> list[Loop]:
    """The chain rule. Each variable is one channel, so a channel's derivative is that variable's, or 0."""
    other = Symbol("other", real=True)
    reads = {Y: line("y"), **{Symbol(name): line(f"all_{name}") for name in Interval._fields[2:]}}

    def by_cutpoint(index: Expr, derivatives: dict[Symbol, Basic]) -> Basic:
        return where(
            _is(CUTPOINTS[lower], index), derivatives[lower], where(_is(CUTPOINTS[upper], index), derivatives[upper], 0)
        )

    steps = Steps()
    seconds = {}
    for variable, at in CUTPOINTS.items():
        # Where this variable is channel k, another is as far from k as it is from this one.
        beside = S.Zero
        for neighbour, place in CUTPOINTS.items():
            beside = steps.let("beside", where(Eq(other, k + place - at), _derivative(variable, neighbour), beside))
        seconds[variable] = steps.let(f"by_{variable}", where(Eq(other, 0), _derivative(variable, eta), beside))
    mixed = steps.let("mixed", by_cutpoint(against, {variable: _derivative(eta, variable) for variable in CUTPOINTS}))
    first = {line("value"): line("all_value"), line("slope"): _derivative(eta)}
    first[line("curve")] = where(against > 0, mixed, _derivative(eta, eta))
    rest = {line("slope", k): by_cutpoint(k, {variable: _derivative(variable) for variable in CUTPOINTS})}
    rest[line("curve", k)] = by_cutpoint(k, seconds)
    return [loop(first, reads, steps), loop(rest, {**reads, other: where(against < 0, k, against)}, steps, first=1)]


def probability_loops(steps: Steps, probability: Expr) -> list[Loop]:
    below, above = (CHANNELS[variable].xreplace({y: k}) for variable in (lower, upper))
    reads = {
        eta: READS[eta],
        lower: where(Eq(k, 0), CLASSES["first"][lower], line("z", below)),
        upper: where(Eq(k, channels - 1), CLASSES["last"][upper], line("z", Min(above, channels - 1))),
    }
    return [loop({line("slope", k): probability}, reads, steps, first=0)]
