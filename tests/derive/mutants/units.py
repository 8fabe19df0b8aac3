"""What is emitted, the checks that it must pass, and a denser look at its results. Imported anew for each mutant."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from sympy import Eq, Max, Min, Ne, Not, Piecewise, Rational, S, erf, exp, log, loggamma, oo, sqrt

from logreg.derive import pipeline
from logreg.derive.emit.printer import module
from logreg.derive.links import all_links
from logreg.derive.measure import builtin, own, run
from logreg.derive.measure.errors import ulps
from logreg.derive.models import binomial as two_classes
from logreg.derive.models import multinomial as softmax
from logreg.derive.modules import binomial, multinomial, ordinal
from logreg.derive.proofs import kernels
from logreg.derive.stages.statement import Range, Statement, variables

from .interpreter import build

DENSE = 400  # where the measurement has 24


class Unit(NamedTuple):
    source: Callable
    is_accurate: Callable  # of the source
    is_proved: Callable
    probes: Callable  # of the source: its results at many points, each with the error that it is allowed


def _within_bounds(name, source):
    found = ((each.worst(build), each.bound) for each in builtin.measurements(all_links(), {name: source}))
    return all(miss and miss.error <= bound for miss, bound in found)


def _all_hold(claims):
    return all(claim.holds() for claim in claims())


def _allowed(values, points, unit, bound):
    return values, lambda: bound * np.array([unit(row, point) for row, point in zip(values, points, strict=True)])


def _binomial_probes(link, source):
    for name in two_classes.KERNELS:
        points, unit = builtin.two_classes(link, name, np.append(builtin.scores(DENSE), [-np.inf, np.inf, np.nan]))
        results = run.probabilities if name == "probabilities" else run.results
        yield _allowed(results(build(source, name), points[:, :1], points[:, 1:]), points, unit, link.bound.ulps)


def _ordinal_probes(link, source):
    for name in ("loss", "probabilities"):
        for y in range(4):
            points, unit = builtin.intervals(link.ordinal.bound, y, DENSE)
            values = builtin.of_class(build(source, name), name, points, y)
            yield _allowed(values, points, unit, link.ordinal.bound.ulps)
    for order in ([0, 2, 1, 3], [0, 1, 3, 2]):
        is_finite = np.isfinite(run.call(build(source, "loss"), points[:8, order], np.arange(8) % 4)[0, 0])
        yield is_finite * 1.0, lambda: 0


def _multinomial_probes(source):
    points = builtin.class_scores(6, DENSE)
    for name in ("loss", "probabilities"):
        for y in range(6):
            values = builtin.of_class(build(source, name), name, points, y)
            yield values, partial(lambda values: softmax.BOUND.ulps * ulps(values), values)


def _own(statement, check):
    def probes(source):
        channels, random = len(statement.channels), np.random.default_rng(1)
        for is_constant in (False, True):
            z = random.uniform(-5, 5, (250, channels))
            z[:, 1:] = z[0, 1:] if is_constant else z[:, 1:]
            y = np.column_stack([random.choice(values, 250) for values in check.data])
            values = run.results(build(source, "loss"), z, y)
            yield (
                values,
                partial(lambda values: 1e-8 * np.maximum(abs(values).max(axis=1, keepdims=True), 1e-4), values),
            )

    def is_accurate(source):
        return own.measure(statement, "loss", build(source, "loss"), check).error <= check.tolerance

    return Unit(lambda: module("", [pipeline.source(statement, "loss")]), is_accurate, lambda: True, probes)


def _own_units():
    """Between them these use each part of the emitter that only a user's likelihood needs."""
    eta, y, rate, scale, flag = variables(2, [False])
    poisson = y * eta - exp(eta) - loggamma(y + 1)
    inflated = Piecewise((log(rate + (1 - rate) * exp(-exp(eta))), Eq(y, 0)), (log(1 - rate) + poisson, True))
    yield "inflated", _own(Statement(inflated, None, (Range(S.Zero, S.One),)), own.Check(10, 1e-8, [[0, 1, 7]]))
    u = (y - eta) / scale
    heavy = -log(1 + u**2) - sqrt(2 + u**2) * rate - (3 + eta**2) ** Rational(-1, 3) - u**3 * (exp(eta / 9) - 1)
    middle = Piecewise((heavy, (y > 0) & (y <= 2)), (-(u**2) / 2, (y < -1) | (y >= 7)), (-u / (1 + rate), True))
    censored = flag * log((1 + erf(u / sqrt(2))) / 2) + (1 - flag) * log(exp(middle) / scale)
    rest = Piecewise((eta * Max(y, 1, flag), Ne(y, 2)), (eta / (3 + y) / (2 + flag) * Min(y, flag), True))
    censored += rest + Piecewise((eta**2, Not((y > 2) & (flag > 0))), (eta, True))
    statement = Statement(censored, None, (Range(S.Zero, S.One), Range(S.Zero, oo)), (False,))
    yield "censored", _own(statement, own.Check(3, 1e-8, [[-2, -1, 0, 1, 2, 3, 7, 8], [0, 1]]))


def units():
    found = {}
    for link in all_links():
        claims = partial(kernels.stable_form_claims, link)
        found[link.name] = Unit(
            partial(binomial.source, link),
            partial(_within_bounds, link.name),
            partial(_all_hold, lambda claims=claims: [*claims(), *kernels.general_claims()]),
            partial(_binomial_probes, link),
        )
        if link.ordinal:
            found[f"ordinal_{link.name}"] = Unit(
                partial(ordinal.source, link, link.ordinal),
                partial(_within_bounds, f"ordinal_{link.name}"),
                partial(_all_hold, kernels.ordinal_section([link]).claims),
                partial(_ordinal_probes, link),
            )
    proofs = partial(_all_hold, lambda: kernels.multinomial_section().claims())
    found["multinomial"] = Unit(multinomial.source, partial(_within_bounds, "multinomial"), proofs, _multinomial_probes)
    return found | dict(_own_units())
