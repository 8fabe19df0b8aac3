"""Separation, collinear columns and convergence, on inputs that take the solver's paths for large data."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import sparse
from sklearn.svm import SVC

import logreg
from logreg.engine.checks import program, separation
from logreg.engine.newton.descent import Descent
from logreg.engine.problem import Problem


def draw(n, p, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return X, (X[:, :3].sum(axis=1) + rng.logistic(size=n) > 0).astype(int)


def separating_columns(X, y, **options):
    with pytest.raises(logreg.SeparationError) as caught:
        logreg.LogisticRegression(**{"alpha": 0, **options}).fit(X, y)
    return caught.value.columns


@pytest.mark.parametrize("n", [300, 60_000])
def test_only_the_columns_that_separate_are_named(n):
    X, _ = draw(n, 8)
    assert separating_columns(X, X[:, 3] > 0.2) == ["x3"]


@pytest.mark.parametrize(("n", "p"), [(200, 6), (100_000, 12), (5000, 150)])
def test_every_rare_level_of_one_class_is_named(n, p):
    X, y = draw(n, p)
    X[:, 4:6] = 0
    X[np.flatnonzero(y)[5:7], 4] = X[np.flatnonzero(1 - y)[-3:], 5] = 1
    assert separating_columns(X, y) == ["x4", "x5"]


@pytest.mark.parametrize("tied", [0, 2500])
@pytest.mark.parametrize("seed", range(3))
def test_two_columns_that_separate_are_found_among_hundreds(tied, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(5000, 200))
    y = X[:, 0] > rng.logistic(size=len(X))
    X[:, 7] = X[:, 3] + np.where(y, 1, -1) * rng.uniform(0.001, 0.3, len(X)) * (np.arange(len(X)) >= tied)
    assert separating_columns(X, y) == ["x3", "x7"]


def test_the_message_says_how_an_array_s_columns_are_counted():
    X, _ = draw(200, 4)
    with pytest.raises(logreg.SeparationError, match=r"by x2: .* x0 is the first column"):
        logreg.LogisticRegression(alpha=0).fit(X, X[:, 2] > 0)
    with pytest.raises(logreg.SeparationError, match=r"by x3: .* x1 is the first column"):
        logreg.fit(X, X[:, 2] > 0)


def test_an_unpenalised_column_can_separate_a_penalised_fit():
    X, _ = draw(200, 4)
    assert separating_columns(X, X[:, 2] > 0, alpha=1, penalty_factor=[1, 0, 0, 1]) == ["x2"]


@pytest.mark.parametrize(("n", "p"), [(100, 3), (200_000, 20), (20_000, 200)])
def test_an_ordinary_fit_needs_no_linear_program(n, p, monkeypatch):
    monkeypatch.delattr(Problem, "sizes")
    assert logreg.LogisticRegression(alpha=0).fit(*draw(n, p)).aliased_.size == 0


def test_one_far_row_does_not_end_the_fit_early():
    X, y = draw(200, 3)
    expected = sm.Logit(y, sm.add_constant(X)).fit(disp=0, tol=1e-12).params
    model = logreg.LogisticRegression(alpha=0).fit(np.vstack([X, [999_999_999, 0, 0]]), np.append(y, 1))
    np.testing.assert_allclose(np.append(model.intercept_, model.coef_), expected, rtol=1e-8)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_scaled_dummies_that_add_up_to_the_intercept_are_aliased(layout):
    X, y = draw(100_000, 3)
    dummies = 0.7 * np.eye(3)[np.arange(len(y)) % 3]
    with pytest.warns(UserWarning, match="combinations of earlier ones"):
        assert logreg.LogisticRegression(alpha=0).fit(layout(np.hstack([X, dummies])), y).aliased_.tolist() == [5]


def test_a_column_that_is_constant_but_for_rounding_is_aliased():
    X, y = draw(100, 3)
    constant = np.where(np.arange(100) % 2, 0.1 + 0.2, 0.3)
    with pytest.warns(UserWarning, match="combinations of earlier ones"):
        assert logreg.LogisticRegression(alpha=0).fit(np.column_stack([X, constant]), y).aliased_.tolist() == [3]


def test_columns_that_differ_in_a_few_rows_are_both_estimated():
    X, y = draw(200_000, 20)
    X[:, 5] = X[:, 4]
    X[[*np.flatnonzero(y)[1001:1004], np.flatnonzero(1 - y)[77]], 5] += 1
    model = logreg.LogisticRegression(alpha=0).fit(X, y)
    expected = sm.Logit(y, sm.add_constant(X)).fit(disp=0, tol=1e-12)
    assert abs(model.coef_[0] - expected.params[1:]).max() < 0.01 * expected.bse[5]


@pytest.mark.parametrize(("scale", "word"), [(1e200, "too large"), (1e-200, "too small")])
def test_a_scale_beyond_floating_point_is_refused(scale, word):
    X, y = draw(100, 3)
    with pytest.raises(ValueError, match=word):
        logreg.LogisticRegression(alpha=0).fit(X * [1, scale, 1], y)


def test_too_many_coefficients_without_a_penalty_are_refused():
    with pytest.raises(ValueError, match="Use a penalty"):
        logreg.LogisticRegression(alpha=0).fit(sparse.eye_array(20_000), np.arange(20_000) % 2)


def test_a_fit_that_cannot_converge_says_what_it_reached():
    """The optimum's loss is far below the smallest float."""
    with pytest.raises(logreg.ConvergenceError, match=r"the objective is .* underflows"):
        logreg.LogisticRegression(alpha=1e-300).fit([[-1e100], [1e100]], [0, 1])


@pytest.mark.parametrize("n", [560, 640, 720, 800, 900])
def test_many_columns_near_separation_need_no_large_linear_program(n, monkeypatch):
    def only_small(problem, *limit, program=separation.sparsest_direction):
        assert problem.rows.n_columns <= 40
        return program(problem, *limit)

    monkeypatch.setattr(separation, "sparsest_direction", only_small)
    X, y = draw(n, 250)
    try:
        model = logreg.LogisticRegression(alpha=0).fit(X, y)
    except logreg.SeparationError:
        assert SVC(kernel="linear", C=1e6).fit(X, y).score(X, y) == 1
    else:
        assert abs((y - model.predict_proba(X)[:, 1]) @ X).max() < 1e-3


@pytest.mark.parametrize("levels", [6, 2000])
@pytest.mark.parametrize(("level", "name"), [(0, "g[m0000]"), (3, "g[T.m0003]")])
@pytest.mark.parametrize("family", ["binomial", "multinomial", "ordinal"])
def test_a_level_with_one_outcome_is_named_even_if_it_is_the_reference(levels, level, name, family, monkeypatch):
    classes = 2 if family == "binomial" else 3
    codes = np.arange(4 * classes * levels) // (4 * classes)
    y = np.where(codes == level, 0, np.arange(len(codes)) % classes)
    table = pd.DataFrame({"y": y, "x": draw(len(y), 1)[0][:, 0], "g": [f"m{code:04}" for code in codes]})
    if levels > 100:
        monkeypatch.delattr(Descent, "run")  # counting needs no fit
    with pytest.raises(logreg.SeparationError, match=name.replace("[", r"\[")) as caught:
        logreg.fit("y ~ x + g", table, family=family)
    assert caught.value.columns == [name]


def test_the_message_names_ten_of_many_levels():
    codes = np.arange(900) // 3
    with pytest.raises(logreg.SeparationError, match=r"x8, x9 and 290 more: ") as caught:
        logreg.LogisticRegression(alpha=0).fit(np.eye(300)[codes], codes % 2)
    assert len(caught.value.columns) == 300


def test_values_that_the_linear_program_cannot_take_still_separate():
    X, y = draw(300, 4)
    X[:, 3] = X[:, 2]
    X[np.flatnonzero(y)[:3], 3] += [1, 1e10, 1e18]
    assert separating_columns(X, y) == ["x2", "x3"]


def test_a_linear_program_that_fails_is_not_taken_for_no_separation(monkeypatch):
    def fail(*_):
        raise program.Unsettled

    monkeypatch.setattr(program, "_cheapest", fail)
    monkeypatch.setattr(separation.Separation, "_candidates", lambda *_: iter(()))
    X, y = draw(300, 4)
    X[:, 3] = X[:, 2]
    X[np.flatnonzero(y)[:2], 3] += 1
    with pytest.raises(logreg.ConvergenceError):
        logreg.LogisticRegression(alpha=0).fit(X, y)
