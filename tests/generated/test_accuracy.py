"""Every compiled kernel against mpmath, held to its stated bound.

The first test is the derivation's own measurement, and covers every link. The others are a second opinion on three
of them, from formulas typed without SymPy.
"""

from importlib import import_module
from pathlib import Path

import mpmath
import numpy as np
import pytest
from mpmath import mpf
from sympy import lambdify

from logreg import generated
from logreg.derive import link as symbols
from logreg.derive.links import all_links
from logreg.derive.measure import builtin, primitives
from logreg.derive.measure.run import compiled
from logreg.derive.models import multinomial

TYPED = [link for link in all_links() if link.name in ("logit", "probit", "cloglog")]
each_link = pytest.mark.parametrize("link", TYPED, ids=lambda link: link.name)
SOURCES = {path.stem: path.read_text(encoding="utf-8") for path in Path(generated.__file__).parent.glob("*.py")}
MEASUREMENTS = [*builtin.measurements(all_links(), SOURCES), *primitives.measurements()]


@pytest.mark.parametrize("measurement", MEASUREMENTS, ids=lambda each: f"{each.module} {each.name}")
def test_against_the_stated_likelihood(measurement, monkeypatch):
    if measurement.module in SOURCES:  # the installed module's kernels are compiled already
        installed = import_module(f"logreg.generated.{measurement.module}")
        monkeypatch.setattr("logreg.derive.measure.run.load", lambda source: installed)
    miss = measurement.worst(compiled)
    assert miss.error <= measurement.bound, miss


def within(bound, errors):
    worst = {name: round(float(np.max(error)), 1) for name, error in errors.items()}
    assert max(worst.values()) <= bound, worst


def growth(bound, variables, *values):
    with np.errstate(over="ignore", invalid="ignore"):
        return np.nan_to_num(lambdify(variables, bound.growth, "numpy")(*values), nan=1, posinf=1e300)


def scores(n):
    rng = np.random.default_rng(0)
    spread = [rng.uniform(-limit, limit, n) for limit in (1, 4, 40, 700)]
    tiny = rng.choice([-1, 1], n // 4) * 10.0 ** rng.uniform(-12, 0, n // 4)
    return np.concatenate([*spread, tiny, [0.0, 700, -700, 40, -40]])


def minus_log(p, q):
    return -mpmath.log1p(-q) if q < 0.5 else -mpmath.log(p)


def two_classes(link, distribution, z):
    p, q, f, bend, twist = distribution(z)
    up, down = f / p, f / q
    success = minus_log(p, q), -up, up * (up - bend)
    failure = (mpmath.exp(z),) * 3 if link == "cloglog" else (minus_log(q, p), down, down * (down + bend))
    weight = up * down, 2 * bend - up + failure[1], 2 * (twist - bend**2) + success[2] + failure[2]
    if link == "cloglog":
        weight = up * failure[0], 2 - failure[0] - up, success[2] - failure[0]
    return [*success, *failure, q, p, f, f * bend, *weight]


@each_link
def test_two_classes(link, run, ulps, distributions):
    z, (digits, distribution) = scores(240), distributions[link.name]
    with mpmath.workdps(digits):
        exact = np.array([two_classes(link.name, distribution, mpf(x)) for x in z]).T
        errors = {}
        for y in (0, 1, 0.375):
            value, slope, curve = run(link.name, "loss", z, y)
            mixed = y * exact[:3] + (1 - y) * exact[3:6]
            terms = (y * abs(exact[1]) + (1 - y) * abs(exact[4])).astype(float)
            errors[f"loss {y}"] = ulps(value, mixed[0])
            errors[f"slope {y}"] = ulps(slope[0], mixed[1], terms)
            errors[f"curve {y}"] = ulps(curve[0], mixed[2])
        classes = run(link.name, "probabilities", z)[1]
        errors |= {"q": ulps(classes[0], exact[6]), "p": ulps(classes[1], exact[7])}
        for kernel, first, floor in (("mean", 7, 0), ("information", 10, 1)):
            value, slope, curve = run(link.name, kernel, z)
            errors[kernel] = ulps(value, exact[first])
            errors[f"{kernel}'"] = ulps(slope[0], exact[first + 1], floor)
            errors[f"{kernel}''"] = ulps(curve[0], exact[first + 2])
    allowance = growth(link.bound, symbols.z, z)
    within(link.bound.ulps, {name: error / allowance for name, error in errors.items()})


def one_interval(distribution, eta, lower, upper):
    """The probability, the loss, and its gradient and Hessian in (eta, lower, upper)."""
    below, above_a, f_a, bend_a, _ = distribution(lower - eta) if lower > -np.inf else (0, 1, 0, 0, 0)
    below_b, above, f_b, bend_b, _ = distribution(upper - eta) if upper < np.inf else (1, 0, 0, 0, 0)
    p = below_b - below if below < 0.5 else above_a - above
    r_a, r_b = f_a / p, f_b / p
    aa, ab, bb = r_a * (r_a + bend_a), -r_a * r_b, r_b * (r_b - bend_b)
    hessian = [aa + 2 * ab + bb, -aa - ab, -ab - bb, -aa - ab, aa, ab, -ab - bb, ab, bb]
    return [p, minus_log(p, below + above), r_b - r_a, r_a, -r_b, *hessian]


@each_link
@pytest.mark.parametrize("y", [0, 1, 2])
def test_ordinal(link, y, run, ulps, distributions):
    rng, (digits, distribution) = np.random.default_rng(y), distributions[link.name]
    start = scores(100 if y == 1 else 30)
    gap = np.where(
        rng.random(len(start)) < 0.5, 10 ** rng.uniform(-11, 2, len(start)), rng.uniform(0.01, 4, len(start))
    )
    if link.name == "cloglog":
        start = np.where(start > 6, -start, start)  # beyond that the reference has no digits left
        gap = np.minimum(gap, 20)
    # On this grid the kernel's own subtractions are exact, as the stated bounds assume.
    eta, start, gap = (np.round(x * 2.0**42) / 2.0**42 for x in (rng.normal(size=len(start)), start, gap))
    z = np.array([eta, eta + start, eta + start + gap])
    cuts = np.array([np.full_like(eta, -np.inf), *z[1:], np.full_like(eta, np.inf)])[y : y + 2]
    slots = [(slot, channel) for slot, channel in enumerate((0, y, y + 1)) if slot == 0 or channel in (1, 2)]
    name = f"ordinal_{link.name}"
    with mpmath.workdps(digits + 40):
        exact = np.array([one_interval(distribution, *map(mpf, row)) for row in zip(eta, *cuts, strict=True)]).T
        value, slope, diagonal = run(name, "loss", z, y)
        errors = {"p": ulps(run(name, "probabilities", z)[1][y], exact[0]), "loss": ulps(value, exact[1])}
        for a, channel in slots:
            errors[f"slope {a}"] = ulps(slope[channel], exact[2 + a], float(a == 0 and y == 1))
            column = run(name, "loss", z, y, against=channel)[2]
            assert np.array_equal(column[channel], diagonal[channel])
            errors |= {f"curve {a}{b}": ulps(column[other], exact[5 + 3 * a + b]) for b, other in slots}
    # An end class has one cutpoint, which then stands for both.
    finite = np.where(np.isfinite(cuts), cuts, cuts[::-1])
    allowance = growth(link.ordinal.bound, (symbols.eta, symbols.lower, symbols.upper), eta, *finite)
    within(link.ordinal.bound.ulps, {name: error / allowance for name, error in errors.items()})


@pytest.mark.parametrize("classes", [2, 3, 10])
def test_multinomial(classes, run, ulps):
    rng = np.random.default_rng(classes)
    z = np.round(rng.uniform(-1, 1, (classes, 240)) * np.repeat([0.01, 3, 30, 350], 60) * 2.0**40) / 2.0**40
    z[1, ::7] = z[0, ::7]
    y = rng.integers(0, classes, 240)
    observed = np.arange(classes)[:, None] == y
    with mpmath.workdps(340):
        terms = np.vectorize(mpmath.exp)(z)
        p = terms / terms.sum(axis=0)
        value, slope, curve = run("multinomial", "loss", z, y)
        column = run("multinomial", "loss", z, y, against=1)[2]
        pairs = {
            "p": (run("multinomial", "probabilities", z)[1], p),
            "loss": (value, -np.vectorize(mpmath.log)(p[y, np.arange(240)])),
            "slope": (slope, p - observed * 1),
            "diagonal": (curve, p * (1 - p)),
            "column": (column, p * (1 * (np.arange(classes) == 1)[:, None] - p[1])),
        }
        within(multinomial.BOUND.ulps, {name: ulps(a.ravel(), b.ravel()) for name, (a, b) in pairs.items()})
