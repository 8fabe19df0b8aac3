"""Each call of a primitive stays within its domain, by interval arithmetic with exact ends.

A call counts on each path that keeps its result, and may rely on the conditions of that path. A part's interval
is the overlap of three: from its arguments' intervals, from its exact value, and from the conditions.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache, reduce
from typing import NamedTuple

import sympy
from sympy import Basic, Expr, S, Symbol, erf, erfc, exp, log, oo

from ..primitives import DOMAINS, VALUES, expm1, log1p, log1p_near, times
from ..steps import Steps
from .branches import Path, paths

MONOTONE = {exp: exp, erf: erf, erfc: erfc, expm1: lambda x: exp(x) - 1}
LOGARITHMS = {log: 0, log1p: 1, log1p_near: 1}


class Span(NamedTuple):
    low: Expr = -oo
    high: Expr = oo

    @classmethod
    def around(cls, *points: Expr) -> "Span":
        return cls(min(points), max(points))

    def overlap(self, other: "Span") -> "Span":
        return Span(max(self.low, other.low), min(self.high, other.high))

    def plus(self, other: "Span") -> "Span":
        low, high = self.low + other.low, self.high + other.high
        return Span(-oo if low is S.NaN else low, oo if high is S.NaN else high)

    def times(self, other: "Span") -> "Span":
        return Span.around(*(S.Zero if 0 in (a, b) else a * b for a in self for b in other))

    def power(self, n: int) -> "Span":
        if n >= 0:
            return Span.around(self.low**n, self.high**n, *[S.Zero] * bool(self.low < 0 < self.high))
        low, high = self.power(-n)
        if low < 0 <= high or high == 0:
            return Span()
        return Span(1 / high, oo if low == 0 else 1 / low)


def _combined(e: Basic, spans: list[Span]) -> Span:
    if e.is_number:
        return Span(e, e) if e.is_extended_real else Span()
    if e.is_Add:
        return reduce(Span.plus, spans)
    if e.is_Mul or e.func == times:
        return reduce(Span.times, spans)
    if e.is_Pow and e.exp.is_Integer:
        return spans[0].power(int(e.exp))
    if e.func in MONOTONE:
        return Span.around(*map(MONOTONE[e.func], spans[0]))
    if e.func in LOGARITHMS:
        ends = (end + LOGARITHMS[e.func] for end in spans[0])
        return Span(*(log(end) if end > 0 else -oo for end in ends))
    return Span(S.Zero) if e.is_nonnegative else Span(*VALUES.get(e.func, ()))


def _split(e: Expr) -> tuple[Expr, Expr, Expr]:
    """e = constant + size × core, with the same core for its multiples."""
    constant, rest = e.as_coeff_Add()
    size, core = rest.as_content_primitive()
    return (constant, -size, -core) if core.could_extract_minus_sign() else (constant, size, core)


def _known(outcomes: Mapping[Basic, bool]) -> Iterator[tuple[Expr, Span]]:
    """What the conditions say about some cores. The sides' exponentials compare as the sides do."""
    for condition, holds in outcomes.items():
        if isinstance(condition, sympy.And if holds else sympy.Or):
            yield from _known(dict.fromkeys(condition.args, holds))
        elif hasattr(condition, "lts"):
            slack = (condition.gts - condition.lts) * (1 if holds else -1)
            for nonnegative in (slack, exp(slack) - 1, 1 - exp(-slack)):
                constant, size, core = _split(nonnegative)
                yield core, Span(-constant / size) if size > 0 else Span(high=-constant / size)


def _strays(path: Path) -> Iterator[Basic]:
    known = list(_known(path.outcomes))

    @cache
    def of_value(value: Expr) -> Span:
        span = _combined(value, [] if value.is_number else [of_value(argument) for argument in value.args])
        constant, size, core = _split(value)
        for bounds in (bounds for other, bounds in known if other == core):
            span = span.overlap(bounds.times(Span(size, size)).plus(Span(constant, constant)))
        return span

    @cache
    def of_part(e: Basic) -> Span:
        other = path.stands_for(e)
        span = _combined(e, [of_part(argument) for argument in e.args]) if other is None else of_part(other)
        return span.overlap(of_value(path.value(e)))

    for call in [e for e in path.values if e.func in DOMAINS]:
        for function, least, greatest in DOMAINS[call.func](*call.args):
            if not least <= of_part(function).low or not of_part(function).high <= greatest:
                yield call


def strays(steps: Steps, results: Iterable[Basic], inputs: Mapping[Symbol, Basic] | None = None) -> set[Basic]:
    """The calls that could not be shown to stay within their domains."""
    return {call for result in results for path in paths(steps, result, inputs or {}) for call in _strays(path)}
