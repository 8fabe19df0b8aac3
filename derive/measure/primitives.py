"""Each function in `logreg/compile/` against its meaning, over its domain."""

import inspect
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import sympy
from sympy import Expr, exp, log

from ..emit.printer import kernel, module
from ..loops import line, loop
from ..primitives import DOMAINS, MEANINGS, log_gamma, log_rising, polygamma, polygamma_gap, times
from ..stages.statement import channel
from . import run
from .errors import Build, Measurement, Miss, ulps, worst_miss
from .exact import exact

ULPS = 4
GAMMA_ULPS = 16  # these add up ten terms and a series
ORDERS = range(4)  # of polygamma, for the first four derivatives of log Γ
POINTS = 120


def _points(call: Expr, arity: int) -> np.ndarray:
    """Numbers of every size that lie within the domain."""
    random = np.random.default_rng(0)
    shape = (100 * POINTS, arity)
    if call.func in (log_gamma, log_rising, polygamma, polygamma_gap):
        sizes = np.where(random.random(shape) < 0.5, 10 ** random.uniform(-12, 12, shape), 14 * random.random(shape))
        return sizes[:POINTS]
    z = random.uniform(-1, 1, shape) * random.choice([1e-9, 1, 1, 4, 38, 700, *[1e300] * (call.func == log)], shape)
    variables = [channel(c) for c in range(arity)]
    for function, least, greatest in DOMAINS.get(call.func, lambda *_: [])(*call.args):
        values = sympy.lambdify(variables, function)(*z.T)
        z = z[(values >= float(least)) & (values <= float(greatest))]
    return z[:POINTS]


def _measure(call: Expr, arity: int, bound: int, build: Build) -> Miss | None:
    variables = tuple(channel(c) for c in range(arity))
    reads = {x: line("z", c) for c, x in enumerate(variables)}
    source = module("One function.", [kernel("loss", "The function.", [loop({line("value"): call}, reads)])])
    z = _points(call, arity)
    computed = run.call(build(source, "loss"), z, np.zeros(len(z)))[0, :1].T

    def unit(values: np.ndarray, point: np.ndarray) -> np.ndarray:
        """Two of them pass through 0 away from a point where they are expanded."""
        if call.func == log_rising:
            return ulps(values, 3 * point[1])
        return ulps(values, 3.0 * (call.func == polygamma and call.args[0] == 0))

    return worst_miss(exact((MEANINGS.get(call.func, call.func)(*call.args),), variables), z, computed, unit, bound)


def measurements() -> Iterator[Measurement]:
    functions: list[Any] = [exp, log, *(function for function in MEANINGS if function != times)]
    for function in functions:
        has_order = function in (polygamma, polygamma_gap)
        arity = len(inspect.signature(MEANINGS[function]).parameters) - has_order if function in MEANINGS else 1
        bound = GAMMA_ULPS if has_order or function in (log_gamma, log_rising) else ULPS
        for first in [[order] for order in ORDERS] if has_order else [[]]:
            call = function(*first, *(channel(c) for c in range(arity)))
            name = function.__name__ + "".join(f" of order {order}" for order in first)
            yield Measurement("functions", name, bound, partial(_measure, call, arity, bound))
