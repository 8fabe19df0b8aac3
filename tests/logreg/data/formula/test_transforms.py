import mpmath
import numpy as np
import pytest
from formulaic import model_matrix
from numpy.testing import assert_allclose


@pytest.mark.parametrize(
    "term",
    [
        "scale(z)",
        "scale(z, center=False)",
        "scale(z, ddof=0)",
        "center(z)",
        "poly(z, 4)",
        "poly(z, degree=3, raw=True)",
        "poly(scale(log(z)), 2)",
        "bs(z, df=6, extrapolation='extend')",
        "bs(z, df=5, degree=2, include_intercept=True, extrapolation='clip')",
        "bs(z, knots=[3, 5], lower_bound=0, upper_bound=12)",
        "cr(z, df=4)",
        "cr(z, df=4, constraints='center')",
        "cc(z, df=5)",
        "cc(z, knots=[3, 5, 7], lower_bound=0, upper_bound=10, constraints='center')",
    ],
)
def test_transforms_match_formulaic_inside_and_outside_the_range(encode, table, term):
    coding, _, matrix = encode(f"y ~ 0 + {term}", table)
    theirs = model_matrix(f"0 + {term}", table)
    assert_allclose(matrix, theirs, atol=1e-12)
    new = table[:3].assign(z=[0.5, 4.0, 11.0])
    assert_allclose(coding.encode(new).matrix.toarray(), theirs.model_spec.get_model_matrix(new), atol=1e-11)


def test_ns_spans_the_natural_splines(encode, table):
    _, _, matrix = encode("y ~ ns(z, knots=c(3, 6), Boundary.knots=c(2, 8))", table)
    z = table.z.to_numpy()
    d = [(np.maximum(z - knot, 0) ** 3 - np.maximum(z - 8, 0) ** 3) / (8 - knot) for knot in (2, 3, 6)]
    powers = np.c_[z - 2, d[0] - d[2], d[1] - d[2]]
    assert np.linalg.matrix_rank(matrix) == matrix.shape[1] == 3
    assert_allclose(powers @ np.linalg.lstsq(powers, matrix)[0], matrix, atol=1e-12)


def test_a_basis_that_sums_to_one_makes_room_for_the_intercept(encode, table):
    _, _, matrix = encode("y ~ cr(z, df=4)", table)
    assert_allclose(matrix, encode("y ~ 0 + cr(z, df=4)", table)[2][:, 1:])


def test_tied_values_do_not_stack_the_knots(encode, table):
    _, _, matrix = encode("y ~ bs(z, df=6)", table.assign(z=np.maximum(table.z, 6)))
    assert np.linalg.matrix_rank(np.c_[np.ones(len(table)), matrix]) == 7


def test_poly_is_accurate_on_unix_times(encode):
    seconds = 1.7e9 + np.random.default_rng(0).integers(0, 10**6, 25)
    with mpmath.workdps(120):
        q, r = mpmath.qr(mpmath.matrix([[mpmath.mpf(s) ** k for k in range(5)] for s in seconds]), mode="skinny")
        exact = [[float(q[i, k] * mpmath.sign(r[k, k])) for k in range(1, 5)] for i in range(25)]
    assert_allclose(encode("y ~ poly(t, 4)", {"y": np.arange(25) % 2, "t": seconds})[2], exact, atol=1e-11)


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("bs(z, df=2)", "df must be a whole number from 3"),
        ("bs(z, df=5, knots=[3])", "not both"),
        ("bs(z, knots=[30])", "lie between"),
        ("bs(z, df=4, extrapolation='zero')", "extrapolation must be"),
        ("cr(z)", "give df= or knots="),
        ("poly(z, 1000)", "degree must be"),
        ("scale(poly(z, 2))", "single column"),
    ],
)
def test_bad_options(encode, table, term, message):
    with pytest.raises(ValueError, match=message):
        encode(f"y ~ {term}", table)
