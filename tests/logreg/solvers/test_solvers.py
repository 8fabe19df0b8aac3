import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import expit
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression

from logreg.solvers import exercise, gradient_descent, newton, perceptron

every_solver = pytest.mark.parametrize("solver", [newton, gradient_descent, perceptron])
both_minimisers = pytest.mark.parametrize("solver", [newton, gradient_descent])


def sample(n=300, p=3, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return X, (rng.logistic(size=n) < 0.3 + X @ rng.normal(size=p) / p**0.5).astype(float)


def with_ones(X):
    return np.column_stack([np.ones(len(X)), X])


def cost(theta, X, y, ridge=0.0):
    z = with_ones(X) @ theta
    return ((np.logaddexp(0, z) - y * z).sum() + ridge * theta[1:] @ theta[1:] / 2) / len(y)


def best(X, y):
    return sm.Logit(y, with_ones(X)).fit(disp=False, tol=1e-12).params


def test_newton_gives_the_published_admissions_run(data, expected):
    run = newton(np.loadtxt(data / "ex4x.dat"), np.loadtxt(data / "ex4y.dat"), max_iter=7)
    np.testing.assert_allclose(run.history, expected["ex4"]["newton_cost"], rtol=1e-10)
    np.testing.assert_allclose(run.theta, expected["ex4"]["coef"], rtol=1e-9)
    assert run.predict_proba([[20, 80]])[0, 0] == pytest.approx(expected["ex4"]["not_admitted_20_80"], rel=1e-9)
    assert run.converged


@pytest.mark.parametrize("n", [300, 60_000])
def test_newton_takes_the_textbooks_steps(n):
    X, y = sample(n)
    ones, theta, costs = with_ones(X), np.zeros(4), []
    for _ in range(2):
        costs.append(cost(theta, X, y))
        h = expit(ones @ theta)
        theta = theta - np.linalg.solve(ones.T * (h * (1 - h)) @ ones, ones.T @ (h - y))
    run = newton(X, y, max_iter=2)
    np.testing.assert_allclose(run.theta, theta, rtol=1e-10)
    np.testing.assert_allclose(run.history, costs, rtol=1e-12)
    assert (run.n_iter, run.converged) == (2, False)


def test_newton_is_damped_where_a_full_step_diverges():
    copies = [50, 1, 50, 1, 5, 10]
    run = newton(np.repeat([0, 0, 0.001, 100, -1, -1], copies)[:, None], np.repeat([0, 1, 0, 0, 0, 1], copies))
    np.testing.assert_allclose(run.theta, [-4.60305, -5.29635], atol=1e-5)
    assert run.converged
    assert np.diff(run.history).max() < 1e-15


@both_minimisers
@given(seed=st.integers(0, 10**6), p=st.integers(1, 18))
def test_the_defaults_reach_the_maximum_whatever_the_units(solver, seed, p):
    X, y = sample(400, p, seed)
    rng = np.random.default_rng(seed)
    scale = 10.0 ** rng.integers(-6, 10, p)
    unscaled = (X + rng.integers(0, 1000, p)) * scale
    run, reference = solver(unscaled, y), best(X, y)
    assert run.converged
    np.testing.assert_allclose(run.theta[1:] * scale, reference[1:], atol=1e-6)
    np.testing.assert_allclose(run.predict_proba(unscaled)[:, 1], expit(with_ones(X) @ reference), atol=1e-6)
    assert np.diff(run.history).max() < 1e-12


@both_minimisers
def test_ridge_is_the_estimators_alpha(solver):
    X, y = load_breast_cancer(return_X_y=True)
    X = X[:, :8]
    reference = LogisticRegression(C=1 / 3, solver="newton-cholesky", tol=1e-12).fit(X, y)
    theta = np.r_[reference.intercept_, reference.coef_[0]]
    run = solver(X, y, ridge=3.0)
    assert run.converged
    assert run.history[-1] == pytest.approx(cost(theta, X, y, 3.0), rel=1e-10)
    np.testing.assert_allclose(run.predict_proba(X), reference.predict_proba(X), atol=1e-5)


@pytest.mark.parametrize("batch", [1, 7, 100, None])
@pytest.mark.parametrize("p", [1, 3, 8, 11, 50])
def test_a_learning_rate_gives_the_textbooks_update(batch, p):
    X, y = sample(250, p)
    ones, theta, costs, size = with_ones(X), np.zeros(p + 1), [], batch or 250
    for _ in range(3):
        costs.append(cost(theta, X, y, 2.0))
        for start in range(0, 250, size):
            rows = slice(start, start + size)
            penalty = 2.0 * np.r_[0, theta[1:]] * len(y[rows]) / 250
            theta = theta - 0.1 * (ones[rows].T @ (expit(ones[rows] @ theta) - y[rows]) + penalty) / size
    run = gradient_descent(X, y, 0.1, batch_size=batch, max_iter=3, ridge=2.0, shuffle=False)
    np.testing.assert_allclose(run.theta, theta, rtol=1e-10)
    np.testing.assert_allclose(run.history, costs, rtol=1e-12)
    assert not run.converged


@pytest.mark.parametrize("batch", [1, 32])
@pytest.mark.parametrize("n", [200, 20_000])
def test_batches_converge_on_unscaled_rows_sorted_by_outcome(batch, n):
    X, y = sample(n)
    lowest = cost(best(X, y), X, y)
    X, y = X[np.argsort(y)] * [1e-3, 1, 1e4] + 50, np.sort(y)
    run = gradient_descent(X, y, batch_size=batch)
    assert run.converged
    assert cost(run.theta, X, y) == pytest.approx(lowest, abs=1e-10)


@pytest.mark.parametrize(("solver", "options"), [(gradient_descent, {"batch_size": 4}), (perceptron, {})])
def test_the_seed_alone_decides_a_shuffled_run(solver, options, monkeypatch):
    def theta(seed):
        return solver(*sample(), shuffle=True, seed=seed, max_iter=20, **options).theta.tolist()

    whole = theta(1)
    assert whole != theta(2)
    monkeypatch.setattr(exercise, "MOST_PASSES_PER_CALL", 3)
    assert whole == theta(1)


def test_the_perceptron_follows_the_textbooks_rule():
    X, y = sample(100, 11)
    theta, mistakes = np.zeros(12), [0] * 4
    for done in range(4):
        for row, label in zip(with_ones(X), y, strict=True):
            error = label - (row @ theta >= 0)
            theta += 0.5 * error * row
            mistakes[done] += error != 0
    run = perceptron(X, y, 0.5, max_iter=4)
    np.testing.assert_allclose(run.theta, theta, atol=1e-12)
    assert (run.history.tolist(), run.converged) == (mistakes, False)


def test_the_perceptron_separates_what_can_be_and_gives_only_labels():
    X, y = [[1.0], [2.0], [3.0], [4.0]], ["no", "no", "yes", "yes"]
    run = perceptron(X, y)
    assert (run.converged, run.history[-1], run.predict(X).tolist()) == (True, 0, y)
    assert not hasattr(run, "predict_proba")


@both_minimisers
@pytest.mark.parametrize(
    ("x", "y"),
    [([1, 2, 3, 4], [0, 0, 1, 1]), ([0, 0, 0, 0, 1, 1, 1], [0, 1, 0, 1, 1, 1, 1])],
    ids=["all", "part"],
)
def test_separated_classes_do_not_raise_and_do_not_converge(solver, x, y):
    X = np.array(x)[:, None]
    run = solver(X, y)
    assert not run.converged
    assert np.isfinite(run.theta).all()
    assert run.predict_proba(X)[-1, 1] > 0.999
    assert solver(X, y, ridge=1.0).converged


@both_minimisers
def test_repeated_and_constant_columns_leave_the_probabilities_alone(solver):
    X, y = sample()
    wide = np.column_stack([X, X[:, 0], np.full(len(X), 0.1)])
    run = solver(wide, y)
    assert run.converged
    np.testing.assert_allclose(run.predict_proba(wide)[:, 1], expit(with_ones(X) @ best(X, y)), atol=1e-6)


@every_solver
def test_a_column_of_ones_stands_in_for_the_intercept(solver):
    X, y = sample()
    np.testing.assert_allclose(solver(with_ones(X), y, fit_intercept=False).theta, solver(X, y).theta, atol=1e-6)


@every_solver
@pytest.mark.parametrize("labels", [(-1, 1), (1, 2), (False, True), ("no", "yes")])
def test_any_two_labels_give_the_same_run(solver, labels):
    X, y = sample()
    run, plain = solver(X, np.array(labels)[y.astype(int)]), solver(X, y)
    assert run.theta.tolist() == plain.theta.tolist()
    assert run.predict(X).tolist() == [labels[int(k)] for k in plain.predict(X)]


@every_solver
@pytest.mark.parametrize("layout", [np.asfortranarray, np.float32, np.ndarray.tolist, pd.DataFrame])
def test_any_layout_gives_the_same_run(solver, layout):
    X, y = sample()
    X = X.astype(np.float32).astype(float)
    np.testing.assert_allclose(solver(layout(X), y).theta, solver(X, y).theta, rtol=1e-9)


def test_a_frames_columns_are_matched_by_name_also_after_pickling():
    X, y = sample()
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    run = pickle.loads(pickle.dumps(newton(frame, y)))
    np.testing.assert_allclose(run.decision_function(frame[["c", "a", "b"]]), with_ones(X) @ run.theta)
    with pytest.raises(ValueError, match="lacks the column 'b'"):
        run.predict(frame[["a", "c"]])
    with pytest.raises(ValueError, match="2 columns"):
        run.predict(X[:, :2])


@every_solver
@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([[1], [2], [3]], [0, 1], "3 rows"),
        ([[1], [2], [3]], [0, 1, 2], "two classes"),
        ([[1], [2], [3]], [1, 1, 1], "class"),
        ([[1], [2], [3]], [0, 1, np.nan], "row 2"),
        ([[1], [np.inf], [3]], [0, 1, 0], "row 1"),
        ([1, 2, 3], [0, 1, 0], "2-D|two dim"),
        (np.empty((0, 2)), [], "no rows|empty"),
    ],
)
def test_bad_data_is_refused(solver, X, y, message):
    with pytest.raises(ValueError, match=message):
        solver(X, y)


@pytest.mark.parametrize(
    ("solver", "name", "value"),
    [
        (newton, "max_iter", 0),
        (newton, "ridge", -1),
        (gradient_descent, "learning_rate", 0),
        (gradient_descent, "batch_size", 2.5),
        (gradient_descent, "tol", np.nan),
        (perceptron, "learning_rate", "fast"),
    ],
)
def test_bad_settings_are_refused(solver, name, value):
    with pytest.raises(ValueError, match=name):
        solver(*sample(), **{name: value})


@pytest.mark.parametrize("solver", [gradient_descent, perceptron])
def test_sparse_rows_are_never_made_dense(solver):
    with pytest.raises(ValueError, match="sparse"):
        solver(sparse.eye_array(4), [0, 1, 0, 1])


def test_a_learning_rate_that_overflows_is_named():
    with pytest.raises(ValueError, match="overflowed with learning_rate"):
        gradient_descent(*sample(), learning_rate=1000.0, ridge=100.0)
