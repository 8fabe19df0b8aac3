import numpy as np
import pytest

from logreg.engine.linalg import triangle


@pytest.mark.parametrize("seed", range(30))
def test_the_triangle_has_the_matrix_s_products_wherever_its_rows_start(seed):
    random = np.random.default_rng(seed)
    m, n = random.integers(1, 700), random.integers(1, 400)
    matrix = random.normal(size=(m, n)) * (np.arange(n) >= random.integers(n + 1, size=(m, 1)) * (seed % 3 > 0))
    matrix[:, random.random(n) < 0.1 * (seed % 2)] = 0.0
    given = matrix.copy()
    upper = triangle(given)
    assert np.array_equal(given, matrix) and np.array_equal(upper, np.triu(upper))
    np.testing.assert_allclose(upper.T @ upper, matrix.T @ matrix, atol=1e-11)


def test_the_triangle_keeps_a_direction_that_the_products_lose():
    x, small = np.random.default_rng(0).normal(size=(2, 500))
    matrix = np.column_stack([x, x + 1e-11 * small])
    np.testing.assert_allclose(abs(triangle(matrix)[1, 1]), abs(np.linalg.qr(matrix, mode="r")[1, 1]), rtol=1e-4)


@pytest.mark.parametrize("rows", [slice(None), slice(None, None, -1), slice(1, None)])
def test_the_triangle_of_a_triangle_s_rows_is_a_new_one_with_their_products(rows):
    matrix = np.triu(np.random.default_rng(0).normal(size=(150, 150)))[rows]
    upper = triangle(matrix)
    assert upper.shape == (150, 150) and np.array_equal(upper, np.triu(upper)) and not np.shares_memory(upper, matrix)
    np.testing.assert_allclose(upper.T @ upper, matrix.T @ matrix, atol=1e-11)
