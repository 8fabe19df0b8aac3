"""Each generated function against the stated likelihood. Nothing here knows one link from another."""

from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np
import sympy
from sympy import Expr, exp

from ..link import Bound, Link, eta, lower, upper, z
from ..models import binomial, firth, multinomial, ordinal
from ..pipeline import with_derivatives
from ..stages.statement import ETA, Y, channel
from . import run
from .errors import Build, Measurement, Miss, ulps, worst_miss
from .exact import exact

HIGHER = 4  # the third and fourth derivatives get this many times the link's bound
SUMS = 64  # ulps, for what is summed over rows or found from a sum


def scores(n: int) -> np.ndarray:
    """Of every size up to 700, on a grid where sums and differences are exact."""
    random = np.random.default_rng(0)
    spread = [random.uniform(-limit, limit, n) for limit in (1, 4, 40, 700)]
    tiny = random.choice([-1, 1], n // 4) * 10.0 ** random.uniform(-12, 0, n // 4)
    return _on_grid(np.concatenate([*spread, tiny, [0.0, 700, -700, 40, -40]]))


def _on_grid(x: np.ndarray) -> np.ndarray:
    return np.round(x * 2.0**42) / 2.0**42


@cache
def _growth(bound: Bound) -> Callable[..., float]:
    function = sympy.lambdify((z, eta, lower, upper), bound.growth, "numpy")
    return lambda *values: float(function(*values))


def two_classes(link: Link, name: str, points: np.ndarray) -> tuple[np.ndarray, Callable]:
    """The points as rows of z and y, and the unit of the errors there."""
    outcomes = [0, 1, 0.375] if name in ("loss", "curvature") else [0]

    def unit(values: np.ndarray, point: np.ndarray) -> np.ndarray:
        floors = np.zeros(len(values))
        if name == "loss" and 0 < point[1] < 1:
            floors[1] = 1  # the slope's two terms have opposite signs
        elif name == "information":
            floors[1] = 1
        elif name == "curvature":
            floors[1:] = HIGHER * np.maximum(abs(values[1:]), abs(values[0]) * (1 + point[0] ** 2))
        return ulps(values, floors) * _growth(link.bound)(point[0], 0, 0, 0)

    return np.array([(score, y) for y in outcomes for score in points]), unit


def _binomial(link: Link, name: str, source: str, build: Build) -> Miss | None:
    if name == "loss":  # a prediction that is certain and right costs nothing, even at an infinite score
        limits = run.results(build(source, name), np.array([[-np.inf], [np.inf]]), np.array([0.0, 1.0]))
        if limits.any():
            return Miss(np.inf, 0, (np.inf,), limits.sum(), 0.0)
    points, unit = two_classes(link, name, scores(24))
    results = run.probabilities if name == "probabilities" else run.results
    computed = results(build(source, name), points[:, :1], points[:, 1:])
    return worst_miss(exact(tuple(binomial.textbook(link, name)), (ETA, Y)), points, computed, unit, link.bound.ulps)


@cache
def _stated(log_likelihood: Expr, classes: int, name: str) -> tuple[Expr, ...]:
    if name == "probabilities":
        return (exp(log_likelihood),)
    return tuple(with_derivatives(-log_likelihood, [channel(c) for c in range(classes)]))


def of_class(kernel: run.Kernel, name: str, points: np.ndarray, y: int) -> np.ndarray:
    outcomes = np.full(len(points), y)
    return (
        run.results(kernel, points, outcomes) if name == "loss" else run.probabilities(kernel, points, outcomes)[:, [y]]
    )


def _class(
    row: Expr, name: str, kernel: run.Kernel, points: np.ndarray, y: int, unit: Callable, bound: int
) -> Miss | None:
    classes = points.shape[1]
    reference = exact(_stated(row, classes, name), tuple(channel(c) for c in range(classes)))
    return worst_miss(reference, points, of_class(kernel, name, points, y), unit, bound)


def _largest(misses: Iterator[Miss | None], bound: int) -> Miss | None:
    worst = None
    for miss in misses:
        if miss is None or miss.error > bound:
            return miss
        worst = miss if worst is None else max(worst, miss)
    return worst


def intervals(bound: Bound, y: int, n: int) -> tuple[np.ndarray, Callable]:
    """Rows of the linear predictor and three cutpoints, some of them very close; and the unit of the errors."""
    random, start = np.random.default_rng(y), scores(n)
    gaps = random.uniform(0.01, 4, (2, len(start)))
    gaps = _on_grid(np.where(random.random(gaps.shape) < 0.5, 10 ** random.uniform(-11, 2, gaps.shape), gaps))
    predictor = _on_grid(random.normal(size=len(start)))

    def unit(values: np.ndarray, point: np.ndarray) -> np.ndarray:
        floors = np.zeros(len(values))
        floors[1:2] = 0 < y < 3  # the slope in eta passes through 0
        return ulps(values, floors) * _growth(bound)(0, point[0], point[max(y, 1)], point[min(y + 1, 3)])

    return np.column_stack([predictor, *np.cumsum([predictor + start, *gaps], axis=0)]), unit


def _ordinal(link: Link, bound: Bound, name: str, source: str, build: Build) -> Miss | None:
    def of(y: int) -> Miss | None:
        points, unit = intervals(bound, y, 24 if y == 1 else 4)
        return _class(ordinal.log_likelihood(link, 4, y), name, build(source, name), points, y, unit, bound.ulps)

    for disordered in ([0.0, 1, -1, 2], [0.0, -1, 2, 1]) if name == "loss" else ():
        loss = run.call(build(source, name), np.tile(disordered, (4, 1)), np.arange(4))[0, 0]
        if np.isfinite(loss).any():  # cutpoints out of order must stop a fit, whichever classes the rows have
            return Miss(np.inf, 0, tuple(disordered), np.nanmin(loss), np.nan)
    return _largest(map(of, range(4)), bound.ulps)


def class_scores(classes: int, n: int) -> np.ndarray:
    random = np.random.default_rng(classes)
    points = _on_grid(random.uniform(-1, 1, (4 * n, classes)) * np.repeat([0.01, 3, 30, 350], n)[:, None])
    points[::7, 1] = points[::7, 0]
    return points


def _multinomial(name: str, source: str, build: Build) -> Miss | None:
    def of(classes: int, y: int) -> Miss | None:
        row, kernel = multinomial.log_likelihood(classes, y), build(source, name)
        return _class(row, name, kernel, class_scores(classes, 6), y, lambda values, _: ulps(values), bound)

    bound = multinomial.BOUND.ulps
    return _largest((of(classes, y) for classes in (2, 4) for y in range(classes)), bound)


def _null_start(rows: list[Expr], channels: int, source: str, build: Build) -> Miss | None:
    """At the start, the stated likelihood gives each class its share."""
    reference = exact(tuple(map(exp, rows)), tuple(channel(c) for c in range(channels)))
    totals = np.array([[3, 5, 1], [1, 40, 2], [40, 1, 9.0]])[:, : len(rows)]
    starts = np.array([np.atleast_1d(build(source, "null_start")(each)) for each in totals])
    shares = totals / totals.sum(axis=1, keepdims=True)
    return worst_miss(reference, starts, shares, lambda values, _: ulps(values, 1), SUMS)


def _textbook(link: Link, source: str, build: Build) -> Miss | None:
    X, y, theta = np.array([[1, 0.5], [1, -2], [1, 3.25]]), np.array([1, 0, 0.0]), np.array([0.25, -0.5])
    by, row = [channel(0), channel(1)], binomial.statement(link).log_likelihood
    exactly = np.vectorize(sympy.Rational)
    total: Expr = sum(
        row.xreplace({ETA: score, Y: outcome}) for score, outcome in zip(exactly(X) @ by, exactly(y), strict=True)
    )
    value, gradient, hessian = (build(source, name)(theta, X, y) for name in ("log_likelihood", "gradient", "hessian"))
    computed = [value, *gradient, *hessian[0], hessian[1, 1], hessian[1, 0], build(source, "sigmoid")(theta[0])]
    stated = (*with_derivatives(total, by), total.diff(*by), link.cdf.xreplace({z: by[0]}))
    return worst_miss(exact(stated, tuple(by)), theta[None], np.array([computed]), lambda v, _: ulps(v), SUMS)


def _firth(source: str, build: Build) -> Miss | None:
    def of(name: str, formula: firth.Formula) -> Miss | None:
        point = np.array([[0.75, -1.5, 3.25][: len(formula.arguments)]])
        computed = np.array([[build(source, name)(*point[0])]])
        return worst_miss(exact((formula.expression,), formula.arguments), point, computed, lambda v, _: ulps(v), SUMS)

    return _largest((of(*item) for item in firth.formulas().items()), SUMS)


def measurements(links: list[Link], sources: dict[str, str]) -> Iterator[Measurement]:
    """For the modules that have a source here."""

    def case(module: str, name: str, bound: int, measure: Callable, *arguments: object) -> list[Measurement]:
        found = [sources[module]] if module in sources else []
        return [Measurement(module, name, bound, partial(measure, *arguments, source)) for source in found]

    for link in links:
        for name in binomial.KERNELS:
            yield from case(link.name, name, link.bound.ulps, _binomial, link, name)
        rows = [binomial.statement(link).log_likelihood.subs(Y, y) for y in (0, 1)]
        yield from case(link.name, "null_start", SUMS, _null_start, rows, 1)
        if link.name == "logit":
            yield from case(link.name, "the textbook's functions", SUMS, _textbook, link)
        if link.ordinal:
            module, bound = f"ordinal_{link.name}", link.ordinal.bound
            for name in ("loss", "probabilities"):
                yield from case(module, name, bound.ulps, _ordinal, link, bound, name)
            rows = [ordinal.log_likelihood(link, 3, y) for y in range(3)]
            yield from case(module, "null_start", SUMS, _null_start, rows, 3)
    for name in ("loss", "probabilities"):
        yield from case("multinomial", name, multinomial.BOUND.ulps, _multinomial, name)
    rows = [multinomial.log_likelihood(3, y) for y in range(3)]
    yield from case("multinomial", "null_start", SUMS, _null_start, rows, 3)
    yield from case("firth", "formulas", SUMS, _firth)
