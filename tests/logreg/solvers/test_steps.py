"""Where a run starts, what it keeps of its steps, and Newton's method where the plain step is not enough."""

import tracemalloc

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import expit

from logreg.generated.logit import gradient, hessian, log_likelihood
from logreg.solvers import exercise, gradient_descent, newton, perceptron, trail

every_solver = pytest.mark.parametrize("solver", [newton, gradient_descent, perceptron])
both_minimisers = pytest.mark.parametrize("solver", [newton, gradient_descent])


def sample(n=200, seed=0):
    """X, the same with a column of ones, and y."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    y = (rng.logistic(size=n) < X @ [1, -0.5, 0]).astype(float)
    return X + 2, sm.add_constant(X + 2), y


def best(ones, y):
    return sm.Logit(y, ones).fit(disp=False, tol=1e-12).params


@pytest.mark.parametrize("n", [200, 60_000])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("ridge", [0, 5])
def test_each_newton_step_is_that_of_the_generated_gradient_and_hessian(n, layout, ridge):
    X, ones, y = sample(n)
    run, penalty = newton(layout(X), y, ridge=ridge, start=[0.1, 0.2, -0.1, 0]), np.diag([0, ridge, ridge, ridge])
    assert run.converged
    for theta, following, J in zip(run.thetas[:-1], run.thetas[1:], run.history, strict=True):
        step = np.linalg.solve(hessian(theta, ones, y) - penalty, gradient(theta, ones, y) - penalty @ theta)
        np.testing.assert_allclose(following, theta - step, atol=1e-10)
        assert pytest.approx((theta @ penalty @ theta / 2 - log_likelihood(theta, ones, y)) / n, rel=1e-11) == J


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(
    ("solver", "options"),
    [(newton, {}), (gradient_descent, {}), (gradient_descent, {"batch_size": 7}), (perceptron, {"shuffle": True})],
)
def test_each_row_of_thetas_is_where_a_shorter_run_ends(solver, options, fit_intercept):
    X, _, y = sample()
    options = {**options, "fit_intercept": fit_intercept, "start": [0.3, 0.1, -0.2, 0.1][1 - fit_intercept :]}
    run = solver(X, y, max_iter=3, **options)
    assert (run.steps.tolist(), run.thetas[0].tolist()) == ([0, 1, 2, 3], options["start"])
    for k in (1, 2, 3):
        np.testing.assert_allclose(run.thetas[k], solver(X, y, max_iter=k, **options).theta, atol=1e-13)


@pytest.mark.parametrize(
    ("solver", "options"), [(newton, {}), (gradient_descent, {"learning_rate": 0.1}), (perceptron, {})]
)
def test_a_run_goes_on_from_where_another_stopped(solver, options):
    X, _, y = sample()
    whole, start = solver(X, y, max_iter=4, **options), solver(X, y, max_iter=2, **options).theta
    given_start = start.copy()
    rest = solver(X, y, max_iter=2, start=start, **options)
    np.testing.assert_allclose(rest.thetas, whole.thetas[2:], atol=1e-12)
    np.testing.assert_allclose(rest.history, whole.history[2:], atol=1e-12)
    assert start.tolist() == given_start.tolist()


@both_minimisers
@given(seed=st.integers(0, 10**6), size=st.sampled_from([1, 10, 100, 1000]))
def test_a_start_far_away_reaches_the_same_minimum(solver, seed, size):
    X, ones, y = sample(seed=seed)
    run = solver(X, y, start=size * np.random.default_rng(seed).normal(size=4))
    assert run.converged
    np.testing.assert_allclose(run.theta, best(ones, y), atol=1e-5)
    assert (np.diff(run.history) <= 1e-12 * run.history[1:]).all()


@both_minimisers
@pytest.mark.parametrize("start", [[-250, 100], [-25_000, 10_000]])
def test_a_start_at_which_the_gradient_of_separated_classes_vanishes_is_no_minimum(solver, start):
    assert not solver([[1], [2], [3], [4]], [0, 0, 1, 1], start=start).converged


@both_minimisers
def test_a_ridge_takes_a_constant_columns_slope_from_its_start_to_zero(solver):
    X, _, y = sample()
    run = solver(np.column_stack([X, np.full(len(X), 3.0)]), y, ridge=2.0, start=[0, 0, 0, 0, 1])
    assert run.converged
    np.testing.assert_allclose(run.theta, [*newton(X, y, ridge=2.0).theta, 0], atol=1e-5)


@pytest.mark.parametrize("gap", [1e-5, 1e-8])
def test_newton_tells_nearly_equal_columns_apart(gap):
    X, ones, y = sample()
    X[:, 1] = X[:, 0] + gap * X[:, 1]
    run = newton(X, y)
    assert run.converged
    np.testing.assert_allclose(run.predict_proba(X)[:, 1], expit(ones @ best(ones, y)), atol=1e-6)


@pytest.mark.parametrize("far", [1e6, 1e12, 1e20])
def test_newton_does_not_stop_where_one_far_row_holds_all_the_curvature(far):
    X, ones, y = sample()
    run = newton(np.vstack([X, [far, 0, 0]]), [*y, 1])
    assert run.converged
    np.testing.assert_allclose(run.theta, best(ones, y), atol=1e-7)


@every_solver
@pytest.mark.parametrize("start", [[0, 0, 0], [[0] * 4], 0, "zero", [None] * 4, [0, np.nan, 0, 0], [1e200] * 4])
def test_a_bad_start_is_refused(solver, start):
    X, _, y = sample()
    with pytest.raises(ValueError, match="start"):
        solver(X, y, start=start)


@pytest.mark.parametrize("passes_per_call", [1, 7, 1000])
@pytest.mark.parametrize(("passes", "stride"), [(10, 1), (11, 2), (40, 4), (41, 8)])
def test_a_long_run_keeps_evenly_spaced_steps_and_both_ends(passes, stride, passes_per_call, monkeypatch):
    X, _, y = sample()
    whole = gradient_descent(X, y, 0.1, max_iter=passes)
    monkeypatch.setattr(trail, "MOST_NUMBERS", 40)
    monkeypatch.setattr(exercise, "MOST_PASSES_PER_CALL", passes_per_call)
    run = gradient_descent(X, y, 0.1, max_iter=passes)
    assert run.steps.tolist() == [*range(0, passes, stride), passes]
    assert run.thetas.tolist() == whole.thetas[run.steps].tolist()
    assert run.history.tolist() == whole.history.tolist()


def test_the_memory_of_a_long_wide_run_is_bounded():
    X, y = np.ones((2, 2000)), [0, 1]
    perceptron(X, y, max_iter=1)
    tracemalloc.start()
    run = perceptron(X, y, max_iter=20_000)  # every θ would take 320 MB
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert run.steps[-1] == 20_000
    assert peak < 100e6
