"""What a mixed model reports, against direct integration and differences."""

import numpy as np
import pandas as pd
import pytest
import sympy
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, logsumexp
from statsmodels.tools.numdiff import approx_fprime, approx_hess

import logreg
from logreg import plots
from logreg.saving import dumps, loads

NODES = np.linspace(-8, 8, 161)
WEIGHTS = stats.norm.pdf(NODES) / 10


def by_group(panel, log_density, theta):
    """Each group's log-likelihood under y ~ x + (1 | g), for θ = (intercept, slope, sd, ...)."""
    z = (theta[0] + theta[1] * panel.x.to_numpy())[:, None] + theta[2] * NODES
    return logsumexp(pd.DataFrame(log_density(z, *theta[3:])).groupby(panel.g).sum(), axis=1, b=WEIGHTS)


def bernoulli(panel):
    return lambda z: -np.logaddexp(0, (1 - 2 * panel.y.to_numpy()[:, None]) * z)


def test_errors_come_from_the_hessian_over_all_parameters_and_clusters_sum_the_groups_scores(panel):
    model = logreg.fit("y ~ x + (1 | g)", panel)
    theta, terms = np.append(model.coef, model.variances.sd), lambda t: by_group(panel, bernoulli(panel), t)
    covariance, scores = (
        -np.linalg.inv(approx_hess(theta, lambda t: terms(t).sum())),
        approx_fprime(theta, terms, centered=True),
    )
    assert_allclose(model.loglik, terms(theta).sum(), atol=2e-6)
    assert_allclose(model.cov, covariance[:2, :2], 1e-4, 1e-7)
    assert model.aic == 6 - 2 * model.loglik
    for options, size in (({"cluster": "region"}, 3), ({"robust": True}, 1)):
        moves = scores.reshape(-1, size, 3).sum(axis=1) @ covariance[:, :2]
        expected = moves.T @ moves * len(moves) / (len(moves) - 1)
        assert_allclose(logreg.fit("y ~ x + (1 | g)", panel, **options).cov, expected, 1e-3, 1e-6)

    def effect(t):
        p = expit((t[0] + t[1] * panel.x.to_numpy())[:, None] + t[2] * NODES)
        return t[1] * (p * (1 - p)).mean(axis=0) @ WEIGHTS

    gradient, found = approx_fprime(theta, effect, centered=True), model.marginal_effects().loc["x"]
    assert_allclose([found.effect, found.se], [effect(theta), np.sqrt(gradient @ covariance @ gradient)], 1e-4)


@pytest.mark.parametrize(
    ("terms", "link"), [("(1 | g)", "cloglog"), ("(1 + x + o || g)", "probit"), ("(x | g)", "logit")]
)
def test_the_formula_for_laplaces_hessian_agrees_with_differences(panel, terms, link, monkeypatch):
    def errors():
        return logreg.fit(f"k ~ x + f + level + {terms}", panel, trials="t", link=link, quadrature=1).cov

    by_formula = errors()
    monkeypatch.setattr("logreg.engine.groups.quadrature.Quadrature.coefficient_hessian", lambda *_: None)
    assert_allclose(by_formula, errors(), 1e-4, 1e-7)


def test_a_derived_likelihood_with_a_further_parameter(panel):
    (eta, y), k = sympy.symbols("eta y", real=True), sympy.Symbol("k", positive=True)
    mean, gamma = sympy.exp(eta), sympy.loggamma
    row = gamma(y + k) - gamma(k) - gamma(y + 1) + k * sympy.log(k / (k + mean)) + y * sympy.log(mean / (k + mean))
    family = logreg.derive.likelihood(row, eta=eta, y=y, mean=mean, parameters={k: (0, sympy.oo)}, outcome="count")
    model = logreg.fit("count ~ x + (1 | g)", panel, family=family)

    def loglik(t):
        return by_group(panel, lambda z, k: stats.nbinom.logpmf(panel[["count"]], k, k / (k + np.exp(z))), t).sum()

    theta = np.hstack([model.coef, model.variances.sd, model.parameters.estimate])
    errors = np.sqrt(-np.linalg.inv(approx_hess(theta, loglik)).diagonal())
    assert_allclose(model.loglik, loglik(theta), atol=2e-6)
    assert np.abs(approx_fprime(theta, loglik, centered=True) * errors).max() < 1e-3
    assert_allclose([*model.se, *model.parameters.se], errors[[0, 1, 3]], 1e-3)
    assert_allclose(model.predict({"x": [0], "g": [-1]}), np.exp(theta[0] + theta[2] ** 2 / 2))
    crossed = logreg.fit("count ~ x + (1 | g) + (1 | h)", panel, family=family)
    assert crossed.lr_test(model).p < 0.01
    assert loads(dumps(crossed)).parameters.equals(crossed.parameters)

    # Once the groups are allowed for, these counts vary less than Poisson's, so k runs to the edge of its range.
    even = panel.assign(count=np.rint(np.exp(1 + panel.level / 2 + panel.x / 4)))
    poisson = logreg.derive.likelihood(y * eta - mean - gamma(y + 1), eta=eta, y=y, mean=mean, outcome="count")
    edge, limit = (logreg.fit("count ~ x + (1 | g)", even, family=each) for each in (family, poisson))
    assert "k is at the edge of its range" in edge.summary() and loads(dumps(edge)).aic == edge.aic
    assert_allclose(
        [edge.loglik, edge.aic - 2, *edge.coef, *edge.se], [limit.loglik, limit.aic, *limit.coef, *limit.se], 1e-4
    )


def test_a_known_group_uses_its_effects_and_a_new_one_averages_over_them(panel):
    model = logreg.fit("y ~ x + (1 + x | g) + (1 | h)", panel)
    sd, r = model.variances.sd.to_numpy(), model.correlations("g").loc["x", "Intercept"]
    of_g, of_h = model.group_effects("g").loc[3].estimate @ [1, 2], model.group_effects("h").estimate[5]
    in_g = sd[0] ** 2 + 4 * r * sd[0] * sd[1] + 4 * sd[1] ** 2
    cases = [(of_g + of_h, 0), (of_g, sd[2] ** 2), (of_h, in_g), (0, in_g + sd[2] ** 2)]
    expected = [expit(model.coef @ [1, 2] + known + np.sqrt(variance) * NODES) @ WEIGHTS for known, variance in cases]
    new = {"x": [2] * 4, "g": [3, 3, 99, 99], "h": [5, 99, 5, 99]}
    estimate, lower, upper = (part[:, 1] for part in model.predict_interval(new))
    assert_allclose([model.predict_proba(new)[:, 1], estimate], [expected] * 2, 1e-9)
    assert (lower < estimate).all() and (estimate < upper).all()
    assert_allclose(model.effect("x", [2]).iloc[0, 2:].tolist(), [estimate[3], lower[3], upper[3]])
    assert_allclose(model.predict_proba(), model.predict_proba(panel))


def test_group_effects_are_the_modes_with_the_inverse_hessians_diagonal(panel):
    model = logreg.fit("y ~ x + (1 | h) + (1 | g)", panel)
    effects = pd.concat([model.group_effects(name) for name in "hg"])
    design = np.hstack([pd.get_dummies(panel[name], dtype=float) for name in "hg"])
    p, variances = model.predict_proba()[:, 1], model.variances.sd.to_numpy() ** 2
    precision = np.repeat(1 / variances, [8, 60])
    assert_allclose(design.T @ (panel.y - p), precision * effects.estimate, atol=1e-8)
    assert_allclose(effects.se**2, np.linalg.inv(design.T * (p * (1 - p)) @ design + np.diag(precision)).diagonal())
    assert_allclose(list(model.icc.values()), variances / (variances.sum() + np.pi**2 / 3))
    assert_allclose(plots.caterpillar(model, "g").lines[-1].get_xdata(), np.sort(effects.estimate[8:]))


def test_a_slopes_interval_does_not_depend_on_its_origin(panel):
    near, far = (logreg.fit(f"y ~ x + ({each} | g)", panel, quadrature=1).variances for each in ("x", "I(x + 2020)"))
    assert_allclose(*(each[["sd", "lower", "upper"]].iloc[1] for each in (near, far)), 1e-4)
    with pytest.raises(logreg.SeparationError, match=r"maximum\. Drop or merge"):
        logreg.fit("y ~ I(y * t) + (1 | g)", panel)


@pytest.mark.parametrize("points", [1, None])
def test_far_out_rows_that_are_predicted_perfectly_change_nothing(panel, points):
    far = (panel.index < 12) & (panel.y == 1)
    filled, without = (
        logreg.fit("y ~ x + (1 | g)", each, quadrature=points)
        for each in (panel.assign(x=panel.x.mask(far, 1e12)), panel[~far])
    )
    assert_allclose([filled.loglik, *filled.coef, *filled.se], [without.loglik, *without.coef, *without.se], 1e-4)


def test_a_variance_of_zero_is_a_result(make_panel):
    table = pd.concat([make_panel(n=30, sd=0).assign(g=g) for g in range(12)])
    model, plain = logreg.fit("y ~ x + (1 | g)", table), logreg.fit("y ~ x", table)
    sd, lower, upper = model.variances.iloc[0, 2:]
    assert sd == lower == 0 < upper < 1 and "The variance of g: Intercept is zero" in model.summary()
    assert_allclose([model.coef, model.se], [plain.coef, plain.se], 1e-5)
    assert model.lr_test(plain)[:3] == (0, 1, 1)
    assert model.predict_interval({"x": [0], "g": [99]}).lower == pytest.approx(
        plain.predict_interval({"x": [0]}).lower, 1e-5
    )


def test_a_correlation_of_one_is_a_result():
    g, x = (each.ravel() for each in np.meshgrid(np.linspace(-1, 1, 15), np.linspace(-1, 1, 5)))
    table = pd.DataFrame({"g": g, "x": x, "k": np.rint(40 * expit(g * (1 - x)))})
    model = logreg.fit("k ~ x + (1 + x | g)", table, trials=40)
    assert model.correlations("g").iloc[0, 1] == -1 and "is -1, on its boundary" in model.summary()


def test_a_variance_is_tested_at_its_boundary_and_by_one_method_of_integration(panel):
    plain, one, slopes, crossed = (
        logreg.fit(f"y ~ x {terms}", panel) for terms in ("", "+ (1 | g)", "+ (1 + x | g)", "+ (1 | g) + (1 | h)")
    )
    laplace = logreg.fit("y ~ x + (1 | g)", panel, quadrature=1)
    cases = [(one, plain, plain, "(1 | g)", 1), (slopes, one, one, "(x | g)", 2), (crossed, one, laplace, "(1 | h)", 1)]
    for larger, smaller, compared, name, df in cases:
        statistic = 2 * (larger.loglik - compared.loglik)
        p = (stats.chi2.sf(statistic, df) + (stats.chi2.sf(statistic, 1) if df == 2 else 0)) / 2
        assert_allclose(larger.lr_test(smaller)[:3], (statistic, df, p), 1e-4)
        assert_allclose(larger.drop1().loc[name], (df, statistic, p), 1e-4)
    with pytest.raises(ValueError, match="not nested"):
        slopes.lr_test(crossed)


@pytest.mark.parametrize(
    ("terms", "same"),
    [
        ("(1 + x || g)", "(1 | g) + (0 + x | g)"),
        ("(x | g)", "(1 + I(2000 + 50 * x) | factor(g))"),
        ("(1 | region/h)", "(1 | h:region) + (1 | region)"),
        ("(1 + f | region)", "(0 + f | region)"),
    ],
)
def test_spellings_of_one_model(panel, terms, same):
    one, other = (logreg.fit(f"y ~ x + {each}", panel, quadrature=1) for each in (terms, same))
    assert_allclose([one.loglik, one.aic, *one.coef], [other.loglik, other.aic, *other.coef], 1e-5)


@pytest.mark.parametrize(
    ("terms", "error", "message"),
    [
        ("(1 | x)", ValueError, "one trial only"),
        ("(1 | one)", ValueError, "one level only"),
        ("(1 | g) + (1 | level)", ValueError, "same groups"),
        ("(1 | g) + (x | g)", ValueError, "Intercept twice"),
        ("(1 + one | g)", ValueError, "no variance of its own"),
        ("(1 + I(level > 0) | g)", ValueError, "cannot be told apart"),
        ("(1 | g:y)", logreg.SeparationError, "same throughout each level"),
    ],
)
def test_a_variance_that_the_data_cannot_give_is_refused_with_the_reason(panel, terms, error, message):
    with pytest.raises(error, match=message):
        logreg.fit(f"y ~ x + {terms}", panel.assign(one=1))


def test_crossed_factors_have_a_limit_that_nested_ones_do_not():
    rng, n = np.random.default_rng(0), 60_000
    table = pd.DataFrame({"a": np.arange(n) // 6, "b": np.arange(n) // 3, "c": rng.integers(0, 9000, n)})
    table["y"] = rng.logistic(size=n) < rng.normal(size=n)[table.a] + rng.normal(size=n)[table.b]
    assert (logreg.fit("y ~ (1 | a/b)", table).variances.sd > 0).all()
    with pytest.raises(ValueError, match="up to 8,192"):
        logreg.fit("y ~ (1 | a) + (1 | c)", table)


def test_a_crossed_block_gives_the_same_fit_whole_or_in_panels(make_panel, monkeypatch):
    table = make_panel(n=4000, groups=400).assign(h=np.random.default_rng(1).integers(0, 300, 4000))
    table["y"] |= table.h % 4 == 0
    whole = logreg.fit("y ~ x + (1 | g) + (1 | h)", table)
    monkeypatch.setattr("logreg.engine.groups.elimination._IN_ONE_CALL", 0)
    panels = logreg.fit("y ~ x + (1 | g) + (1 | h)", table)
    assert_allclose([panels.loglik, *panels.coef, *panels.se], [whole.loglik, *whole.coef, *whole.se], 1e-6)
