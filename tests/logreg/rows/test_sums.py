"""Every layout gives the sums that plain NumPy gives."""

import os
import pickle
import platform
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from logreg.families import builtin
from logreg.rows.base import Request
from logreg.rows.block import Block
from logreg.rows.matrix import Matrix, as_matrix


def mixed(X):
    order = np.random.default_rng(0).permutation(X.shape[1])
    dense, coded = np.array_split(order, 2)
    return Matrix.from_parts(len(X), list(X[:, dense].T), sparse.csr_array(X[:, coded]), order)


def repeated_entries(X):
    """Each value stored as two halves, in falling column order."""
    (n, p), halves = X.shape, np.tile(X[:, ::-1] / 2, 2)
    columns = np.tile(np.arange(p)[::-1], 2 * n)
    return sparse.csr_array((halves.ravel(), columns, 2 * p * np.arange(n + 1)), shape=X.shape)


LAYOUTS = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "float32 F": lambda X: X.astype(np.float32, order="F"),
    "view": lambda X: np.pad(X[::-1], 3, constant_values=np.nan)[-4:2:-1, 3:-3],
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "pandas": pd.DataFrame,
    "polars": lambda X: pl.from_numpy(X, orient="row"),
    "csr": sparse.csr_array,
    "repeated": repeated_entries,
    "mixed": mixed,
}
FAMILIES = [builtin("binomial"), builtin("multinomial", "logit", 9), builtin("ordinal", "logit", 4)]


def draw(seed, n, p):
    rng = np.random.default_rng(seed)
    return rng, (rng.normal(size=(n, p)) * (rng.random((n, p)) < 0.7)).astype(np.float32).astype(float)


@pytest.mark.parametrize("layout", LAYOUTS)
@given(st.integers(0, 1000), st.sampled_from([1, 3, 8, 257, 700]), st.integers(1, 19), st.sampled_from(FAMILIES))
def test_loss_gradient_and_hessian(layout, seed, n, p, family):
    rng, X = draw(seed, n, p)
    channels, lines = family.channels, family.predictors
    y, w, offset = rng.integers(family.classes, size=n), rng.integers(3, size=n), rng.normal(size=n)
    theta = np.append(np.sort(rng.normal(size=channels)), rng.normal(size=lines * p) / 4)
    jacobian = np.zeros((channels, n, len(theta)))
    for c in range(channels):
        jacobian[c, :, c] = 1
        jacobian[c, :, channels + c * p : channels + (c + 1) * p] = X if c < lines else 0
    z = jacobian @ theta + np.eye(channels, 1) * offset
    value, slope, _ = family.loss(z, y)
    curves = np.array([family.loss(z, y, c)[2] for c in range(channels)]) * w
    hessian = sum(jacobian[c].T @ np.einsum("di,dij->ij", curves[c], jacobian) for c in range(channels))

    sums = Block(as_matrix(LAYOUTS[layout](X)), y, w, offset).sums(Request(family, theta, None, True, np.inf))

    close = {"rtol": 1e-10, "atol": 1e-12 * (1 + abs(hessian).max())}
    np.testing.assert_allclose(sums.loss, value @ w, **close)
    np.testing.assert_allclose(sums.gradient, np.einsum("ci,cij->j", slope * w, jacobian), **close)
    np.testing.assert_allclose(sums.hessian, hessian, **close)
    if layout != "repeated":  # there the diagonal, which only steers the solver, squares each half
        np.testing.assert_allclose(sums.diagonal, hessian.diagonal(), **close)


@pytest.mark.parametrize("layout", ["C", "F", "float32", "view", "polars", "mixed"])
@pytest.mark.parametrize(("n", "p"), [(3, 33), (203, 150), (501, 97)])
def test_many_classes(layout, n, p):
    rng, X = draw(5, n, p)
    family, y, coef = builtin("multinomial", "logit", 21), rng.integers(21, size=n), rng.normal(size=(21, p)) / 9
    value, slope, curve = family.loss(coef @ X.T, y)
    sums = Block(as_matrix(LAYOUTS[layout](X)), y).sums(Request(family, np.append(np.zeros(21), coef), None, True))
    np.testing.assert_allclose(sums.loss, value.sum(), rtol=1e-13)
    np.testing.assert_allclose(sums.gradient[21:], (slope @ X).ravel(), atol=1e-12)
    np.testing.assert_allclose(sums.diagonal[21:], (curve @ X**2).ravel(), atol=1e-12)


@pytest.mark.parametrize(("single", "rounding"), [(False, 1e-13), (True, 2e-6)])
def test_tiles_of_every_width(single, rounding):
    for classes in range(13, 75):
        rng, X = draw(classes, 250, classes + 11)
        family, y = builtin("multinomial", "logit", classes), rng.integers(classes, size=len(X))
        coef, weights = rng.normal(size=(classes, X.shape[1])) / 9, rng.random(len(X))
        matrix, theta = as_matrix(X.astype(np.float32)), np.append(np.zeros(classes), coef)
        gradient = Block(matrix, y).sums(Request(family, theta, None, single=single)).gradient
        expected = (family.loss(coef @ X.T, y)[1] @ X).ravel()
        np.testing.assert_allclose(gradient[classes:], expected, atol=rounding * abs(expected).max(), rtol=0)
        np.testing.assert_allclose(matrix.gram(weights)[1:, 1:], X.T * weights @ X, atol=1e-11)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names an x86 CPU")
def test_tiles_on_a_cpu_with_few_registers():
    command = [sys.executable, "-m", "pytest", "-qp", "no:cacheprovider", f"{__file__}::test_tiles_of_every_width"]
    plain = {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": ""}
    result = subprocess.run(command, env=os.environ | plain, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("layout", ["float32", "float32 F"])
def test_products_in_float32_are_right_to_its_rounding(layout):
    rng, X = draw(6, 500, 203)
    block, theta = (
        Block(as_matrix(LAYOUTS[layout](X + 1000)), rng.integers(21, size=500)),
        rng.normal(size=21 * 204) / 9,
    )
    request = Request(builtin("multinomial", "logit", 21), theta, np.full(203, 1000.0), True)
    exact, single = block.sums(request), block.sums(request._replace(single=True))
    assert 0 < abs(single.gradient - exact.gradient).max() < 1e-6 * abs(exact.gradient).max()
    np.testing.assert_allclose(single.diagonal, exact.diagonal, rtol=1e-5)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("n", [5, 40_001])
def test_products_and_pieces(layout, n):
    rng, X = draw(1, n, 11)
    matrix = pickle.loads(pickle.dumps(as_matrix(LAYOUTS[layout](X))))
    coef, v, ones = rng.normal(size=(3, 11)), rng.normal(size=(3, n)), np.column_stack([np.ones(n), X])
    np.testing.assert_allclose(matrix.scores(np.ones(3), coef), 1 + coef @ X.T, atol=1e-12)
    np.testing.assert_allclose(matrix.transpose_dot(v), v @ X, atol=1e-10)
    np.testing.assert_allclose(matrix.gram(v[0]), ones.T * v[0] @ ones, atol=1e-10)
    np.testing.assert_array_equal(matrix.select([7, 2, 3]).take([4, 0]).toarray(), X[[4, 0]][:, [7, 2, 3]])


@pytest.mark.parametrize("columns", [[7, 2, 3], [0], [10], [3, 3], range(11)])
@pytest.mark.parametrize("layout", ["csr", "repeated"])
def test_columns_of_a_large_sparse_matrix(layout, columns):
    X = draw(7, 40_001, 11)[1]
    X[-50:] = 0
    np.testing.assert_array_equal(as_matrix(LAYOUTS[layout](X)).select(columns).toarray(), X[:, columns])


def test_a_sampled_hessian_is_near_the_exact_one():
    rng, X = draw(2, 100_000, 5)
    block = Block(as_matrix(X), rng.integers(2, size=len(X)))
    request = Request(builtin("binomial"), rng.normal(size=6), rate=np.inf)
    exact, sampled = block.sums(request), block.sums(request._replace(rate=0.5))
    assert 0 < abs(sampled.hessian - exact.hessian).max() < 0.05 * exact.hessian.max()
    np.testing.assert_allclose(sampled.gradient, exact.gradient, rtol=1e-12)


@pytest.mark.parametrize("layout", ["C", "F", "float32", "float32 F", "view"])
def test_an_array_of_floats_is_not_copied(layout):
    X = LAYOUTS[layout](draw(3, 50, 4)[1])
    assert np.shares_memory(as_matrix(X).dense, X)


@pytest.mark.parametrize("layout", ["C", "F", "csr", "mixed"])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_a_value_that_is_not_finite_is_located(layout, value, word):
    X = draw(4, 300, 6)[1]
    X[271, 4] = value
    with pytest.raises(ValueError, match=f"{word} in row 271, column 4"):
        as_matrix(LAYOUTS[layout](X)).check_finite()
