import multiprocessing
import os
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from logreg import ConvergenceError, LogisticRegression, SeparationError


def theta(model):
    return np.column_stack([model.intercept_, model.coef_])


def test_maximum_likelihood_is_statsmodels(problem):
    X, y = problem()
    expected = sm.Logit(y, sm.add_constant(X)).fit(disp=0).params
    assert_allclose(theta(LogisticRegression(alpha=0).fit(X, y))[0], expected, atol=1e-7)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("scale", [1e-6, 1e9])
def test_a_columns_scale_changes_only_its_coefficient(problem, classes, scale):
    X, y = problem(classes=classes)
    scales = np.array([1, scale, 1, 1, 1])
    plain, scaled = (LogisticRegression(alpha=0).fit(each, y) for each in (X, X * scales))
    assert_allclose(scaled.predict_proba(X * scales), plain.predict_proba(X), atol=1e-7)
    assert_allclose(scaled.coef_ * scales, plain.coef_, atol=1e-6)


@pytest.mark.parametrize("options", [{"alpha": 0}, {}, {"l1_ratio": 1}], ids=str)
def test_unix_times_fit_as_if_centred(problem, options):
    X, y = problem()
    X[:, 0] = np.round(X[:, 0] * 3600)
    shifted = X + np.array([1.7e9, 0, 0, 0, 0])
    centred, raw = (LogisticRegression(**options).fit(each, y) for each in (X, shifted))
    assert_allclose(raw.coef_, centred.coef_, rtol=1e-6)
    assert_allclose(raw.predict_proba(shifted), centred.predict_proba(X), atol=1e-7)


def test_where_a_full_newton_step_diverges():
    X = np.array([[0], [0], [0.001], [100], [-1], [-1]])
    model = LogisticRegression(alpha=0).fit(X, [0, 1, 0, 0, 0, 1], [50, 1, 50, 1, 5, 10])
    assert_allclose(theta(model)[0], [-4.60305, -5.29635], atol=1e-5)


def test_an_enormous_value_gives_an_answer_or_a_clear_error():
    try:
        model = LogisticRegression().fit([[0], [1e100]], [0, 1])
    except ConvergenceError as error:
        assert "objective" in str(error)
    else:
        assert_array_equal(model.predict([[0], [1e100]]), [0, 1])


def test_a_million_float32_rows_fit_as_float64_and_are_not_copied(problem):
    X, y = problem(1_000_000, 12)
    X = X.astype(np.float32)
    expected = theta(LogisticRegression().fit(X.astype(np.float64), y))
    LogisticRegression().fit(X, y)
    tracemalloc.start()
    model = LogisticRegression().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_allclose(theta(model), expected, atol=1e-6)
    assert peak < X.nbytes


THREADED_FIT = """
import numpy as np, logreg
random = np.random.default_rng(0)
X = random.normal(size=(100_000, 20))
y = X[:, 0] + random.logistic(size=len(X))
for labels, l1_ratio in (y > 0, 0), (y > 0, 1), (np.digitize(y, [-1, 1]), 0):
    print(logreg.LogisticRegression(l1_ratio=l1_ratio).fit(X, labels).coef_.tobytes().hex())
"""


def test_the_number_of_threads_changes_no_bit():
    def output(threads):
        environment = os.environ | {"NUMBA_NUM_THREADS": threads, "OPENBLAS_NUM_THREADS": threads}
        return subprocess.check_output([sys.executable, "-c", THREADED_FIT], env=environment)

    assert output("1") == output("2") == output("8") != b""


def test_fits_from_several_threads(problem):
    problems = [problem(50_000, 10, 2 + seed % 2, seed) for seed in range(6)]
    expected = [LogisticRegression().fit(*each).coef_ for each in problems]
    with ThreadPoolExecutor(6) as pool:
        for model, coef in zip(pool.map(lambda each: LogisticRegression().fit(*each), problems), expected, strict=True):
            assert_array_equal(model.coef_, coef)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fit_after_fork(problem):
    X, y = problem(100_000, 10)
    expected = LogisticRegression().fit(X, y).coef_
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(LogisticRegression().fit, (X, y)).get(120).coef_, expected)


def by_hand(coef):
    model = LogisticRegression()
    model.coef_, model.intercept_ = np.array(coef), np.zeros(len(coef))
    model.classes_ = np.arange(max(len(coef), 2))
    return model


@pytest.mark.parametrize("coef", [[[1.0]], [[0.0], [1.0]]])
def test_log_probabilities_in_the_tails(coef):
    expected = [[-800, 0], [0, -800], [-40, -4.248354255e-18]]
    assert_allclose(by_hand(coef).predict_log_proba([[800], [-800], [40]]), expected, rtol=1e-9)


def test_both_probabilities_are_accurate_in_the_tails():
    assert_allclose(by_hand([[1.0]]).predict_proba([[40], [-40]]), [[4.248354255e-18, 1], [1, 4.248354255e-18]])


def test_a_users_cap_warns(problem):
    with pytest.warns(ConvergenceWarning):
        model = LogisticRegression(max_iter=1).fit(*problem())
    assert model.n_iter_[0] == 1


@pytest.mark.parametrize(("x", "y"), [([1, 2, 3, 4], [0, 0, 1, 1]), ([0, 0, 0, 0, 1, 1, 1], [0, 1, 0, 1, 1, 1, 1])])
def test_separation_names_the_column_and_leaves_the_estimator_unfitted(x, y):
    model = LogisticRegression(alpha=0)
    with pytest.raises(SeparationError, match="dose"):
        model.fit(pd.DataFrame({"dose": x}), y)
    assert vars(model) == vars(LogisticRegression(alpha=0))


@pytest.mark.parametrize("classes", [2, 3])
def test_collinear_columns_get_zero(problem, classes):
    X, y = problem(classes=classes)
    wider = np.column_stack([X, X[:, 0], np.full(len(y), 7), X[:, 1] + X[:, 2]])
    with pytest.warns(UserWarning, match="5, 6, 7"):
        model = LogisticRegression(alpha=0).fit(wider, y)
    assert model.aliased_.tolist() == [5, 6, 7]
    assert not model.coef_[:, 5:].any()
    assert_allclose(theta(model)[:, :6], theta(LogisticRegression(alpha=0).fit(X, y)), atol=1e-6)


@pytest.mark.parametrize("labels", [[-1, 1], [1, 2], [False, True], ["no", "yes"], [0.0, 1.0]], ids=str)
@pytest.mark.parametrize("holder", [np.array, list, pd.Series, pl.Series, pd.Categorical])
def test_any_labels_give_the_same_fit(problem, labels, holder):
    X, y = problem()
    model = LogisticRegression().fit(X, holder([labels[k] for k in y]))
    assert model.classes_.tolist() == labels
    assert_array_equal(model.coef_, LogisticRegression().fit(X, y).coef_)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("options", [{"alpha": 0}, {}, {"l1_ratio": 1}, {"class_weight": "balanced"}], ids=str)
def test_weights_are_repeated_or_removed_rows(problem, classes, options):
    X, y = problem(classes=classes)
    counts = np.random.default_rng(0).integers(4, size=len(y))
    weighted = LogisticRegression(**options).fit(X, y, counts)
    repeated = LogisticRegression(**options).fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_allclose(theta(weighted), theta(repeated), atol=1e-7)


def test_one_number_weights_every_row(problem):
    X, y = problem()
    assert_allclose(theta(LogisticRegression().fit(X, y, 4)), theta(LogisticRegression(alpha=0.25).fit(X, y)))


@pytest.mark.parametrize("gone", [0, 1, 2])
def test_a_class_without_weight_is_no_class(problem, gone):
    X, y = problem(classes=3)
    weighted, removed = (
        LogisticRegression().fit(X, y, y != gone),
        LogisticRegression().fit(X[y != gone], y[y != gone]),
    )
    assert_array_equal(weighted.classes_, removed.classes_)
    assert_allclose(theta(weighted), theta(removed), atol=1e-7)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_huge_penalty_leaves_the_base_rate(problem, l1_ratio):
    X, _ = problem(1000)
    model = LogisticRegression(alpha=1e12, l1_ratio=l1_ratio).fit(X, np.arange(1000) < 7)
    assert_allclose(model.predict_proba(X)[:, 1], 0.007, rtol=1e-7)


@pytest.mark.parametrize(
    "layout",
    [np.asfortranarray, np.ndarray.tolist, pd.DataFrame, pl.DataFrame, lambda X: X.repeat(2, axis=1)[:, ::2]],
)
def test_layouts_give_the_same_fit(problem, layout):
    X, y = problem()
    model, expected = LogisticRegression().fit(layout(X), y), LogisticRegression().fit(X, y)
    assert_allclose(model.predict_proba(layout(X)), expected.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_warm_start_saves_iterations(problem, classes):
    X, y = problem(classes=classes)
    model = LogisticRegression(warm_start=True).fit(X, y)
    cold, iterations = theta(model), model.n_iter_[0]
    assert model.fit(X, y).n_iter_[0] < iterations
    assert_allclose(theta(model), cold, atol=1e-6)
    assert_array_equal(model.fit(X[:, :3], y).coef_, LogisticRegression().fit(X[:, :3], y).coef_)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("options", [{}, {"l1_ratio": 1, "alpha": 1e6}], ids=str)
def test_values_that_are_not_finite_are_located(problem, value, options):
    X, y = problem()
    model = LogisticRegression(**options).fit(X, y)
    X[17, 3] = value
    for call in (model.predict, model.predict_proba, lambda X: model.fit(X, y)):
        with pytest.raises(ValueError, match="row 17, column 3"):
            call(X)


@pytest.mark.parametrize(
    ("y", "weight", "message"),
    [
        ([1, 1, 1], None, "only one class, 1"),
        ([0, 1, 1], [0, 1, 1], "only one class, 1"),
        ([0, 1, 1], [1, -1, 1], "negative in row 1"),
        ([0, 1, np.nan], None, "row 2"),
        ([0, 1, 0.5], None, "continuous"),
        ([0, 1], None, "3 rows but y has 2"),
    ],
)
def test_bad_outcomes_and_weights(y, weight, message):
    with pytest.raises(ValueError, match=message):
        LogisticRegression().fit([[1], [2], [3]], y, weight)


def test_verbose_prints_the_objective(problem, capsys):
    LogisticRegression(verbose=1).fit(*problem())
    values = [float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()]
    assert len(values) > 1
    assert values == sorted(values, reverse=True)
