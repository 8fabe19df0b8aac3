"""What values each node can take, so that a target guards only the operations that could fail."""

import math
import sys
from collections.abc import Iterable
from typing import NamedTuple

from logreg.model.export.graph import INF, Node

# PostgreSQL raises an error where a result overflows or underflows, so there products are kept within these.
TINY, HUGE = 1e-304, 1e304
EXP_LIMIT = 700.0


class Bounds(NamedTuple):
    low: float = -INF
    high: float = INF
    least: float = 5e-324  # the smallest size but 0
    most: float = sys.float_info.max  # the largest size but infinity

    @property
    def has_zero(self) -> bool:
        return self.low <= 0 <= self.high


def bounds_of(order: Iterable[Node]) -> dict[Node, Bounds]:
    found: dict[Node, Bounds] = {}
    for each in order:
        low, high, least, most = _bounds(each, [found[arg] for arg in each.args])
        low, high = (low, high) if low <= high else (-INF, INF)
        found[each] = Bounds(low, high, max(least, low, -high, 5e-324), min(most, max(-low, high), Bounds().most))
    return found


def _of_values(values: Iterable[float]) -> Bounds:
    known = [float(value) for value in values if value == value] or [1.0]
    sizes = [abs(value) for value in known if 0 < abs(value) < INF] or [1.0]
    return Bounds(min(known), max(known), min(sizes), max(sizes))


def _either(*sides: Bounds) -> Bounds:
    lows, highs, leasts, mosts = zip(*sides, strict=True)
    return Bounds(min(lows), max(highs), min(leasts), max(mosts))


def _product(a: Bounds, b: Bounds) -> Bounds:
    corners = [x * y if x and y else 0.0 for x in a[:2] for y in b[:2]]
    most = a.most * b.most
    return Bounds(min(corners), max(corners), a.least * b.least, most if most <= 100 * HUGE else HUGE)


def _sum(constant: float, weights: tuple[float, ...], args: list[Bounds]) -> Bounds:
    if weights in ((1.0,), (-1.0,)):
        [x] = args
        terms = [x if weights[0] > 0 else x._replace(low=-x.high, high=-x.low)]
    else:
        terms = [_product(x, Bounds(w, w, abs(w), abs(w))) for w, x in zip(weights, args, strict=True)]
    lows, highs, leasts, mosts = zip(*terms, strict=True)
    # What cancellation leaves is at least a last digit of its terms.
    least = abs(constant) if constant and len(terms) == 1 else min(*leasts, abs(constant) or INF)
    least *= 2.0**-54 if constant or len(terms) > 1 else 1
    return Bounds(constant + sum(lows), constant + sum(highs), least, abs(constant) + sum(mosts))


def _bounds(each: Node, args: list[Bounds]) -> Bounds:
    match each.op, args:
        case "constant", _:
            return _of_values([each.value])
        case "lookup", _:
            return _of_values([*each.value[0].values(), each.value[1]])
        case "sum", _:
            return _sum(each.value[0], each.value[1], args)
        case "multiply", [a, b]:
            return _product(a, b)
        case "divide", [a, b]:
            ends = (-INF, INF) if b.has_zero else (1 / b.high, 1 / b.low)
            return _product(a, Bounds(*ends, 1 / b.most if b.most else INF, 1 / b.least))
        case "where", [_, *sides]:
            return _either(*sides)
        case "clip", [x]:
            return _either(_of_values(each.value), x)._replace(low=each.value[0], high=each.value[1])
        case "abs", [x]:
            return x._replace(low=max(x.low, -x.high, 0), high=max(-x.low, x.high))
        case "exp", [x]:
            low = math.exp(min(x.low, EXP_LIMIT)) if x.low >= -EXP_LIMIT else 0.0
            high = math.exp(x.high) if x.high <= EXP_LIMIT else INF
            return Bounds(low, high, math.exp(-EXP_LIMIT), math.exp(EXP_LIMIT))
        case "sqrt", _:
            return Bounds(0, INF, 1e-162, 1e155)
        case (("log" | "log10"), _):
            return Bounds(least=1e-17, most=750)
        case (("interval" | "step"), _):
            return Bounds(-1e6, 1e6, 1)
    return Bounds()
