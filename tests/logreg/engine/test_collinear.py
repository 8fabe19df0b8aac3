"""Columns that nearly repeat others are kept, and those that repeat them are found, at any size and centring."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import logreg
from logreg.engine import linalg
from logreg.engine.penalties.penalty import Penalty
from logreg.engine.solve import solve
from logreg.families import builtin
from logreg.rows.block import Block
from logreg.rows.matrix import as_matrix


def years(rng, n):
    year = rng.integers(2018, 2025, (n, 1)).astype(float)
    return year ** [1, 2, 3], ((year - 2021) / 2) ** [1, 2, 3]


def times(rng, n):
    start = 1.7e9 + 9e7 * rng.random(n)
    end = start + rng.exponential(size=n)
    return np.column_stack([start, end]), np.column_stack([(start - 1.745e9) / 9e7, end - start])


def draw(columns, n, classes=2):
    rng = np.random.default_rng(n)
    raw, centred = columns(rng, n)
    latent = 0.5 * centred[:, -1] + rng.logistic(size=n)
    return raw, centred, np.searchsorted(np.quantile(latent, np.arange(1, classes) / classes), latent)


@pytest.mark.parametrize("columns", [years, times])
@pytest.mark.parametrize("n", [300, 40_000])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_raw_columns_give_the_fit_of_centred_ones(columns, n, layout):
    raw, centred, y = draw(columns, n)
    model, expected = logreg.fit(layout(raw), y), sm.Logit(y, sm.add_constant(centred)).fit(disp=0, tol=1e-12)
    assert model.aliased == []
    assert model.loglik == pytest.approx(expected.llf, rel=1e-9)
    assert model.coef[-1] / model.se[-1] == pytest.approx(expected.tvalues[-1], rel=1e-6)
    np.testing.assert_allclose(model.predict_proba(raw)[:, 1], expected.predict(), atol=1e-6)


@pytest.mark.parametrize("columns", [years, times])
@pytest.mark.parametrize(
    "options", [{"family": "multinomial"}, {"family": "ordinal"}, {"link": "probit"}, {"firth": True}], ids=str
)
def test_so_does_every_family(columns, options):
    raw, centred, y = draw(columns, 600, 3 if "family" in options else 2)
    model, expected = logreg.fit(raw, y, **options), logreg.fit(centred, y, **options)
    np.testing.assert_allclose(model.predict_proba(raw), expected.predict_proba(centred), atol=1e-6)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_penalised_fit_finds_the_difference_between_two_times(l1_ratio):
    """The two coefficients are b and -b but for 1e-8, so the penalty is that of one column, twice."""
    raw, centred, y = draw(times, 5000)
    model = logreg.LogisticRegression(alpha=10, l1_ratio=l1_ratio).fit(raw, y)
    expected = logreg.LogisticRegression(alpha=10, l1_ratio=l1_ratio, penalty_factor=[0, 2]).fit(centred, y)
    np.testing.assert_allclose(model.predict_proba(raw), expected.predict_proba(centred), atol=1e-6)


@given(st.integers(0, 10**6), st.sampled_from([40, 3000]), st.integers(0, 9), st.booleans())
def test_a_combination_is_aliased_and_its_terms_are_known(seed, n, digits, as_text):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 4)) * 10.0 ** rng.integers(-2, 3, 4) + [10.0**digits, 0, 0, 0]
    X[:, 3] = 5 + 0.5 * X[:, 0] - 3 * X[:, 2]
    X = np.vectorize(lambda x: float(f"{x:.15g}"))(X) if as_text else X
    solution = solve(Block(as_matrix(X), np.arange(n) % 2), builtin("binomial"), Penalty())
    assert solution.aliased.tolist() == [3]
    assert solution.dependencies[0, [2, 4]].tolist() == [0, 0]
    np.testing.assert_allclose(solution.dependencies[0, [1, 3]], [0.5, -3], rtol=1e-3)


def test_a_sum_that_was_rounded_to_float32_is_aliased_whatever_it_is_stored_as():
    X = np.random.default_rng(0).normal(size=(500, 3)).astype(np.float32)
    X[:, 2] = X[:, 0] + X[:, 1]
    for stored in (X, X.astype(np.float64)):
        assert logreg.fit(stored, np.arange(500) % 2).aliased == ["x3"]


@pytest.mark.parametrize(("n", "p"), [(500, 3), (50_000, 3), (150_000, 20)])
@pytest.mark.parametrize("seed", range(3))
def test_a_copy_that_differs_in_two_events_separates(n, p, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    y, rows = X[:, 2] + rng.logistic(size=n) > 0, rng.choice(n, 2, replace=False)
    X[:, 1], y[rows] = X[:, 0], True
    X[rows, 1] += 1
    with pytest.raises(logreg.SeparationError) as caught:
        logreg.LogisticRegression(alpha=0).fit(X, y)
    assert caught.value.columns == ["x0", "x1"]


def test_large_matrices_are_factored_in_panels_to_the_same_result(monkeypatch):
    monkeypatch.setattr(linalg, "_WHOLE", 100)
    root = np.random.default_rng(0).normal(size=(900, 650))
    hessian, places = root.T @ root, np.arange(650)
    for factor in (linalg.Cholesky.of(hessian, places), linalg.Cholesky.of_root(root, places)):
        inverse = factor.inverse_lower() * factor.scale
        np.testing.assert_allclose(inverse.T @ inverse @ hessian, np.eye(650), atol=1e-10)
