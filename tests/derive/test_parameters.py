"""Likelihoods with further parameters and columns: their kernels, and what they declare."""

import mpmath
import numba
import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats
from sympy import Interval, exp, log, loggamma, oo

from logreg.compile.jit import KERNEL
from logreg.derive import likelihood
from logreg.derive.custom.kernels import check_of, statement_of
from logreg.derive.measure import own, run
from logreg.derive.stages import rewrites
from logreg.derive.stages.statement import ETA
from logreg.families import Parameter, Support, builtin

pytestmark = pytest.mark.xdist_group("likelihoods")  # one process derives them

eta, y, k, c = sympy.symbols("eta y k c")
g, POISSON = 1 / (1 + exp(-eta)), y * eta - exp(eta) - loggamma(y + 1)
NORMAL = -((y - eta) ** 2) / (2 * k**2) - log(k)
RANDOM = np.random.default_rng(0)
Z, COUNTS, FLAGS = RANDOM.normal(size=(2, 300)), RANDOM.poisson(2, 300) * 1.0, RANDOM.integers(0, 2, 300) * 1.0
MU, G, K, RATE = np.exp(Z[0]), special.expit(Z[0]), np.exp(Z[1]), special.expit(Z[1])
SHARES = RANDOM.random(300)
SCIPY = {
    "negative binomial": (COUNTS, stats.nbinom.logpmf(COUNTS, K, K / (K + MU))),
    "zero-inflated Poisson": (COUNTS, np.log(RATE * (COUNTS == 0) + (1 - RATE) * stats.poisson.pmf(COUNTS, MU))),
    "beta": (SHARES, stats.beta.logpdf(SHARES, G * K, (1 - G) * K)),
    "beta-binomial": (
        np.column_stack([COUNTS, COUNTS + 3]),
        stats.betabinom.logpmf(COUNTS, COUNTS + 3, G * K, (1 - G) * K),
    ),
    "Tobit": (
        np.column_stack([COUNTS, FLAGS]),
        np.where(FLAGS, stats.norm.logcdf(COUNTS, Z[0], K), stats.norm.logpdf(COUNTS, Z[0], K)),
    ),
    "heteroskedastic probit": (FLAGS, stats.norm.logcdf((2 * FLAGS - 1) * Z[0] / K)),
    "mislabelled logit": (FLAGS, stats.bernoulli.logpmf(FLAGS, RATE / 2 + (1 - RATE) * G)),
    "focal": (FLAGS, np.where(FLAGS, (1 - G) ** 2 * np.log(G), G**2 * np.log1p(-G))),
}
SCIPY["zero-inflated Poisson as a mixture"] = SCIPY["zero-inflated Poisson"]
SCIPY["negative binomial by its density"] = COUNTS, stats.nbinom.logpmf(COUNTS, 1 / K, 1 / (1 + K * MU))
SCIPY["truncated Poisson"] = COUNTS + 1, stats.poisson.logpmf(COUNTS + 1, MU) - stats.poisson.logsf(0, MU)


@pytest.mark.parametrize("name", SCIPY)
def test_the_loss_is_scipys(name, derived):
    family, (outcomes, expected) = derived(name), SCIPY[name]
    assert_allclose(-family.loss(Z[: family.channels], outcomes)[0], expected, rtol=1e-11, atol=1e-13)


@pytest.mark.parametrize("name", list(SCIPY)[:8])
def test_the_kernel_is_accurate_far_beyond_the_span(name, derived):
    family = derived(name)
    check = check_of(family.specification)._replace(span=30)
    miss = own.measure(statement_of(family.text), "loss", run.compiled(family.kernel("loss")["source"], "loss"), check)
    assert miss.error < 1e-8, miss


def test_a_huge_shape_gives_the_poisson_likelihood(derived):
    z = np.vstack([Z[0], np.full(300, 60.0)])
    assert_allclose(-derived("negative binomial").loss(z, COUNTS)[0], stats.poisson.logpmf(COUNTS, MU), atol=1e-12)


@pytest.mark.parametrize("odd", [3.0, 0.5, 1e6, -1.0, np.nan])
def test_what_rows_share_changes_no_bit(odd, derived):
    """Constant parameters and small counts come from a table, and a block with any other row does without it."""
    family, z, outcomes = derived("negative binomial"), np.vstack([Z[0], np.full(300, 0.4)]), COUNTS.copy()
    outcomes[17] = odd
    alone = np.hstack([np.vstack(family.loss(z[:, [i]], outcomes[i])) for i in range(300)])
    assert_array_equal(np.vstack(family.loss(z, outcomes)), alone)


@pytest.mark.skipif("+avx2" not in numba.core.codegen.get_host_cpu_features(), reason="reads AVX2 assembly")
@pytest.mark.parametrize("name", ["negative binomial"])
def test_log_gamma_and_its_derivatives_vectorise(name, derived):
    assembly = numba.cfunc(KERNEL, error_model="numpy")(derived(name).module().loss)._library.get_asm_str()
    assert assembly.count("vdivpd") >= 20 and "lgamma" not in assembly


def test_derivatives_up_to_the_fifth_order():
    order = 3
    family = likelihood(log(g) - k * g * y + loggamma(k + exp(eta)), eta=eta, y=y, parameters={k: (0, oo)}, span=3)

    def loss(a, b):
        return (
            mpmath.log(1 + mpmath.exp(-a))
            + 2 * mpmath.exp(b) / (1 + mpmath.exp(-a))
            - mpmath.loggamma(mpmath.exp(b) + mpmath.exp(a))
        )

    value, slope, curve = family.derivative(order, np.array([[0.3], [-0.8]]), 2, against=0)
    with mpmath.workdps(40):
        exact = [mpmath.diff(loss, (0.3, -0.8), (order + a, b)) for a, b in ((0, 0), (1, 0), (0, 1), (2, 0), (1, 1))]
    assert_allclose([*value, *slope.ravel(), *curve.ravel()], np.array(exact, float), rtol=1e-11)


@pytest.mark.parametrize("ends", [(-np.inf, np.inf), (2, np.inf), (-np.inf, -1), (-1, 3)])
def test_a_range_picks_a_rising_link(ends):
    family = likelihood(-((y - eta - k) ** 2), eta=eta, y=y, parameters={k: ends}, span=3)
    [parameter] = family.parameters
    assert parameter == Parameter("k", *ends)
    values = parameter.from_link(Z[1])
    assert (ends[0] < values).all() and (values < ends[1]).all() and (parameter.slope(Z[1]) > 0).all()
    assert_allclose(parameter.to_link(values), Z[1], atol=1e-13)
    value, slope, _ = family.loss(Z, 0)
    assert_allclose([value, slope[1]], [(Z[0] + values) ** 2, slope[0] * parameter.slope(Z[1])], atol=1e-12)


def test_what_a_family_declares(derived):
    family = derived("Tobit")
    assert (family.channels, family.predictors, family.with_formulas().predictors) == (2, 1, 2)
    assert (family.columns, family.width, family.is_shift_invariant, family.outcome) == (
        ("censored",),
        2,
        False,
        "number",
    )
    for name in ("focal", "mislabelled logit", "heteroskedastic probit"):
        assert (derived(name).classes, derived(name).takes_shares, derived(name).has_odds) == (2, True, False)
    assert derived("zero-inflated Poisson as a mixture").classes == 0
    typed = likelihood(y * eta - log(1 + exp(eta)), eta=eta, y=y)
    assert typed.has_odds and typed.is_canonical
    assert_allclose(typed.mean(Z[0])[0], G)


def test_a_loss_of_the_observed_class_is_accurate_in_the_tails(derived):
    observed = y * g + (1 - y) * (1 - g)
    family, z = (
        likelihood((1 - observed) ** 2 * log(observed), eta=eta, y=y, mean=g),
        np.array([-800, -40, 0, 40, 800.0]),
    )
    for outcome in (0, 1):
        assert_allclose(np.vstack(family.loss(z, outcome)), np.vstack(derived("focal").loss(z, outcome)), rtol=1e-14)


def test_a_loss_that_might_be_for_shares_has_classes_only_when_told():
    assert likelihood(-((y - g) ** 2), eta=eta, y=y, mean=g).classes == 0
    assert likelihood(-((y - g) ** 2), eta=eta, y=y, mean=g, outcome="binary").classes == 2


def test_the_mean_may_depend_on_parameters_and_columns(derived):
    mean, slope, _ = derived("zero-inflated Poisson").mean(Z)
    assert_allclose([mean, slope[1]], [(1 - RATE) * MU, -RATE * (1 - RATE) * MU], rtol=1e-13)
    assert_allclose(derived("beta-binomial").mean(Z, np.column_stack([0 * G, COUNTS]))[0], COUNTS * G, rtol=1e-14)
    inputs = {
        "beta-binomial": ("n",),
        "Tobit": (),
        "zero-inflated Poisson": ("rate",),
        "heteroskedastic probit": ("sigma",),
    }
    assert {name: derived(name).mean_inputs for name in inputs} == inputs


def test_a_positive_column_is_held_to_that():
    time = sympy.Symbol("time", positive=True)
    family = likelihood(y * log(time * exp(eta)) - time * exp(eta), eta=eta, y=y, columns=[time])
    with pytest.raises(ValueError, match="time has the value 0, but its symbol"):
        family.check_outcome(np.array([[1.0, 2], [0, 0]]), "events")


def test_the_start_finds_the_place_and_the_scale(derived):
    outcomes = 1e6 + 4e3 * Z[0]
    start = derived("Tobit").null_start(np.ones(1), np.column_stack([outcomes, np.zeros(300)]))
    assert_allclose([start[0], np.exp(start[1])], [outcomes.mean(), outcomes.std()], rtol=1e-6)
    for name in ("mislabelled logit", "heteroskedastic probit", "focal"):
        start = derived(name).null_start(np.array([1.0, 2.0]))
        assert np.isfinite(start).all() and derived(name).mean(start[:, None])[0] > 0.5


def test_the_saturated_loss_holds_the_parameters(derived):
    family = derived("negative binomial")
    for channel in (Z[1, :1], Z[1:]):
        shape = np.exp(channel[0])
        expected = -stats.nbinom.logpmf(COUNTS, shape, shape / (shape + COUNTS))
        assert_allclose(family.saturated_loss(COUNTS, channel), expected, atol=1e-12)
    data = np.column_stack([RANDOM.normal(size=2000) * 50, np.arange(2000) % 2])
    assert_allclose(
        derived("Tobit").saturated_loss(data, np.zeros(1)), -(1 - data[:, 1]) * stats.norm.logpdf(0), atol=1e-12
    )


def test_an_outcome_that_the_likelihood_cannot_give_is_named(derived):
    with pytest.raises(ValueError, match=r"days has the value 1, but the beta family needs .* above 0 and below 1"):
        derived("beta").check_outcome(np.array([0.5, 1]), "days")
    with pytest.raises(ValueError, match=r"has the value 2.5, .* a whole number that is at least 0"):
        derived("negative binomial").check_outcome(np.array([0, 2.5]), "days")
    with pytest.raises(ValueError, match="not finite where days is 5 and n is 3"):
        derived("beta-binomial").check_outcome(np.array([[3.0, 3], [5, 3]]), "days")
    with pytest.raises(ValueError, match="not finite where days is -2"):
        likelihood(POISSON, eta=eta, y=y).check_outcome(np.array([0.5, -2]), "days")
    with pytest.raises(ValueError, match=r"has the value 1.5, but the fractional family"):
        builtin("fractional").check_outcome(np.array([0, 1, 1.5]), "share")
    assert likelihood(POISSON, eta=eta, y=y, outcome=Interval(0, oo)).support[:3] == Support(0)[:3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"parameters": [k]}, "must map each symbol to its range"),
        ({"parameters": {k: (1, 0)}}, "range of k must be two rising numbers"),
        ({"parameters": {k: "positive"}}, "range of k must be two rising numbers"),
        ({"parameters": {k: (0, oo), c: (0, 1)}}, "does not depend on the parameter c"),
        ({"columns": ["k"]}, "list of SymPy symbols"),
        ({"columns": [k]}, "k has two roles"),
        ({"outcome": "real"}, "outcome='real' is unknown"),
        ({"outcome": "binary"}, "pass the probability of a 1 as mean="),
    ],
)
def test_arguments_are_checked(options, message):
    with pytest.raises(ValueError, match=message):
        likelihood(NORMAL, **{"eta": eta, "y": y, "parameters": {k: (0, oo)}, **options})


def test_a_rewrite_that_is_not_proved_is_not_made(monkeypatch):
    typed = log(3 + sympy.cosh(7 * ETA))
    monkeypatch.setattr(rewrites, "RULES", [(log, lambda e: e + sympy.Rational(1, 10**30))])
    assert rewrites.stabilise(typed) == typed
