"""A likelihood of one's own: stable, checked, portable, and fitted like statsmodels fits it."""

import pickle
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import sympy
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats
from sympy import Eq, Piecewise, erf, erfc, exp, log, loggamma, sqrt, tanh

import logreg
from logreg.derive import likelihood
from logreg.families import builtin

EXAMPLES = Path(__file__).parents[2] / "examples"
eta, y = sympy.symbols("eta y")
logistic, ratio = 1 / (1 + exp(-eta)), exp(eta) / (1 + exp(eta))
normal = (1 + erf(eta / sqrt(2))) / 2
POISSON = y * eta - exp(eta) - loggamma(y + 1)


def bernoulli(mu):
    return y * log(mu) + (1 - y) * log(1 - mu)


@pytest.mark.parametrize(
    ("link", "typed", "mean"),
    [
        ("logit", bernoulli(logistic), logistic),
        ("logit", log(ratio**y * (1 - ratio) ** (1 - y)), ratio),
        ("logit", y * eta - log(1 + exp(eta)), (1 + tanh(eta / 2)) / 2),
        ("logit", Piecewise((log(ratio), Eq(y, 1)), (log(1 - ratio), True)), ratio),
        ("probit", bernoulli(normal), normal),
        ("probit", log(normal.subs(eta, (2 * y - 1) * eta)), 0.5 * erfc(-eta / sqrt(2))),
        ("cloglog", bernoulli(1 - exp(-exp(eta))), 1 - exp(-exp(eta))),
    ],
)
def test_a_link_typed_as_in_a_textbook_is_accurate_in_the_tails(link, typed, mean):
    family, z = (
        likelihood(typed, eta=eta, y=y, mean=mean),
        np.array([-800, -40, -9, -1e-9, 0, 2, 30, 40, 800.0]),
    )
    for outcome in (0, 1):
        assert_allclose(
            np.vstack(family.loss(z, outcome)),
            np.vstack(builtin("binomial", link).loss(z, outcome)),
            rtol=1e-14,
        )
    assert_allclose(np.vstack(family.mean(z)), np.vstack(builtin("binomial", link).mean(z)), rtol=1e-14)


@pytest.mark.parametrize(
    ("typed", "density"),
    [
        (
            log(exp(eta) ** y * exp(-exp(eta)) / sympy.factorial(y)),
            lambda k, z: stats.poisson.logpmf(k, np.exp(z)),
        ),
        (
            log(sympy.binomial(9, y) * ratio**y * (1 - ratio) ** (9 - y)),
            lambda k, z: stats.binom.logpmf(k, 9, stats.logistic.cdf(z)),
        ),
        (-log(sympy.pi * sympy.cosh(y - eta)), lambda k, z: stats.hypsecant.logpdf(k, z)),
        (-y * exp(-eta) - eta, lambda k, z: stats.expon.logpdf(k, scale=np.exp(z))),
    ],
)
def test_other_distributions_agree_with_scipy(typed, density):
    z, outcomes = np.linspace(-4, 4, 9), np.arange(9.0)
    assert_allclose(likelihood(typed, eta=eta, y=y).loss(z, outcomes)[0], -density(outcomes, z), rtol=1e-12)


def test_the_loss_is_not_finite_outside_its_domain():
    family = likelihood(bernoulli(exp(eta)), eta=eta, y=y)
    assert_array_equal(family.loss(np.array([-1.0, 0.0, 0.5]), 1)[0], [1, 0, np.nan])


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        (y * sympy.besselj(0, eta) - eta**2, r"^besselj\(0, eta\) cannot be compiled"),
        (sympy.Function("f")(eta) + y, r"^f\(eta\) cannot be compiled"),
        (-sympy.Abs(y - eta) - eta**2, r"^Abs\(.*\) cannot be compiled: its derivatives need sign"),
        (y * log(sqrt(1 + exp(-4 * eta)) - 1), r"^sqrt\(.*\) - 1 is inaccurate"),
        (log(-1 - eta**2), "is not a finite real number"),
        (y * eta * sympy.Symbol("sigma"), "but it holds sigma"),
        (y**2, "does not depend on the linear predictor"),
        ("y * eta", "must be a SymPy expression, not str"),
    ],
)
def test_an_error_names_the_part_at_fault(typed, message):
    with pytest.raises(ValueError, match=message):
        likelihood(typed, eta=eta, y=y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": eta}, "two different SymPy symbols"),
        ({"mean": y * exp(eta)}, "mean= may depend only on eta"),
        ({"name": "binomial"}, "belongs to a built-in family"),
        ({"span": 0}, "must be positive"),
        ({"tolerance": 1e-19}, "is inaccurate"),
    ],
)
def test_arguments_are_checked(options, message):
    with pytest.raises(ValueError, match=message):
        likelihood(POISSON, **{"eta": eta, "y": y, **options})


def test_a_narrower_span_accepts_what_is_accurate_there():
    family = likelihood(y * log(sqrt(1 + exp(-4 * eta)) - 1), eta=eta, y=y, span=2)
    assert_allclose(family.loss(np.zeros(1), 1)[0], -np.log(np.sqrt(2) - 1))


def test_any_symbols_serve_even_with_the_names_swapped():
    score, count = sympy.symbols("y eta", real=True)
    swapped = likelihood(POISSON.xreplace({eta: score, y: count}), eta=score, y=count)
    assert swapped == likelihood(POISSON, eta=eta, y=y)


def test_the_report_shows_the_derivatives_and_the_kernel():
    report = likelihood(POISSON, eta=eta, y=y).report()
    assert "L' = e^{\\eta} - y" in report
    assert "L'' = e^{\\eta}" in report
    assert "def loss(" in report


def test_a_family_travels_without_sympy_and_is_compiled_once():
    family = likelihood(POISSON, eta=eta, y=y)
    code = (
        "import pickle, sys, numpy; from logreg.compile.jit import compile_kernel\n"
        "family = pickle.load(sys.stdin.buffer)\n"
        "hits = compile_kernel(family.module().loss).cache_hits\n"
        "print(family.loss(numpy.zeros(1), 1)[0], hits, 'sympy' in sys.modules)"
    )
    run = subprocess.run([sys.executable, "-c", code], input=pickle.dumps(family), capture_output=True)
    assert run.stdout.strip() == b"[1.] 1 False", run.stderr


def agrees(model, theirs):
    assert_allclose(model.coef, theirs.params, rtol=1e-7)
    assert_allclose(model.se, theirs.bse, rtol=1e-6)
    assert_allclose(model.loglik, theirs.llf, rtol=1e-10)


def test_the_cauchit_example_agrees_with_statsmodels():
    example = runpy.run_path(str(EXAMPLES / "cauchit.py"))
    family = sm.families.Binomial(sm.families.links.Cauchy())
    glm = smf.glm("affair ~ rate_marriage + age + yrs_married + religious", example["data"], family=family)
    agrees(example["model"], glm.fit(method="newton", tol=1e-12))  # "newton" gives the observed information


def test_the_poisson_example_agrees_with_statsmodels():
    example = runpy.run_path(str(EXAMPLES / "poisson.py"))
    theirs = smf.poisson("mdvis ~ lncoins + idp + physlm + disea", example["data"]).fit(disp=0)
    agrees(example["model"], theirs)
    assert_allclose(example["model"].predict(example["data"]), theirs.predict(), rtol=1e-7)


@pytest.fixture(scope="module")
def counts():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"a": rng.normal(size=300), "b": rng.normal(size=300), "t": rng.random(300)})
    return data.assign(w=rng.integers(1, 4, 300), k=rng.poisson(np.exp(1 + data["a"] / 2 + data["t"])))


def test_weights_offsets_and_penalties(counts):
    poisson = likelihood(POISSON, eta=eta, y=y, mean=exp(eta))
    glm = smf.glm("k ~ a + b", counts, family=sm.families.Poisson(), freq_weights=counts["w"], offset=counts["t"])
    options = {"family": poisson, "weights": "w", "offset": "t"}
    agrees(logreg.fit("k ~ a + b", counts, **options), glm.fit(tol=1e-12))
    ridge = logreg.fit("k ~ a + b", counts, alpha=50, **options).coef
    assert_allclose(glm.score(ridge), 50 * ridge * [0, 1, 1], atol=1e-3)


def test_a_family_without_a_mean_fits_but_says_why_it_cannot_predict(counts):
    model = logreg.fit("k ~ a", counts, family=likelihood(POISSON, eta=eta, y=y))
    assert_allclose(model.coef, smf.poisson("k ~ a", counts).fit(disp=0).params, rtol=1e-7)
    with pytest.raises(ValueError, match="mean="):
        model.predict(counts)


def test_the_fit_converges_where_the_likelihood_is_not_concave():
    rng = np.random.default_rng(1)
    x = rng.normal(size=200)
    outcome = 20 + 3 * x + rng.standard_t(3, 200)  # at zero coefficients every row curves the wrong way
    model = logreg.fit(x[:, None], outcome, family=likelihood(-2 * log(1 + (y - eta) ** 2 / 3), eta=eta, y=y))
    best = optimize.minimize(lambda b: -stats.t.logpdf(outcome - b[0] - b[1] * x, 3).sum(), [20, 3], tol=1e-10)
    assert_allclose(model.coef, best.x, rtol=1e-6)


def test_the_fit_steps_back_from_a_value_that_is_not_finite():
    rng = np.random.default_rng(2)
    x = rng.random(400)
    outcome = rng.exponential(1 / (0.2 + x / 10))
    # The rate is 1 + eta, and the first full Newton step from 0 makes it negative.
    model = logreg.fit(x[:, None], outcome, family=likelihood(log(1 + eta) - (1 + eta) * y, eta=eta, y=y))
    residual = 1 / (1 + model.coef[0] + model.coef[1] * x) - outcome
    assert_allclose([residual.sum(), residual @ x], 0, atol=1e-6)


def _doses():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, 80)
    return x, rng.binomial(5, 0.15 + 0.3 * x)


@pytest.mark.filterwarnings("ignore:The .* link function does not respect")
@pytest.mark.parametrize(("p", "link"), [(exp(eta), "Log"), (eta, "Identity")])
def test_a_link_that_is_a_probability_on_part_of_the_line_has_two_classes(p, link):
    x, k = _doses()
    model = logreg.fit(x, k, trials=5, family=likelihood(log(p**y * (1 - p) ** (1 - y)), eta=eta, y=y, mean=p))
    family = sm.families.Binomial(getattr(sm.families.links, link)())
    theirs = sm.GLM(np.column_stack([k, 5 - k]), sm.add_constant(x), family).fit(tol=1e-13)
    assert_allclose([*model.coef, model.loglik], [*theirs.params, theirs.llf], rtol=1e-6)
    assert_allclose(model.predict_proba(x)[:, 1], theirs.fittedvalues, rtol=1e-6)


def test_trials_are_refused_where_a_fraction_would_give_another_likelihood():
    x, k = _doses()
    family = likelihood(-log(1 + exp((1 - 2 * y) * eta)), eta=eta, y=y)
    assert_allclose(logreg.fit(x, k > 1, family=family).coef, logreg.fit(x, k > 1).coef)
    with pytest.raises(ValueError, match="trials need a likelihood of the form"):
        logreg.fit(x, k, trials=5, family=family)


def test_an_interval_across_a_pole_of_the_mean_is_missing():
    x, k = _doses()
    model = logreg.fit(x, k + 1, family=likelihood(log(eta) - y * eta, eta=eta, y=y, mean=1 / eta))
    pole = -model.coef[0] / model.coef[1]
    estimate, lower, upper = model.predict_interval(np.array([0.0, 0.99 * pole]))
    assert_allclose([lower[0, 0], upper[0, 0]], 1 / model.conf_int()[0, ::-1])
    assert np.isfinite(estimate).all() and np.isnan([lower[1], upper[1]]).all()
