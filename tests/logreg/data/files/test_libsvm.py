import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

import logreg
from logreg.files import DataFile, open_data


@pytest.fixture
def rows(write):
    def rows(text, names, by_position=False, **options):
        with open_data(DataFile(write(text), **options)) as source:
            return source.sparse(names, by_position)[0].toarray().tolist()

    return rows


@pytest.mark.parametrize(
    ("text", "names", "by_position", "options"),
    [
        ("1 0:7 1:8\n", ["a", "b", "c"], True, {}),
        ("1 1:7 2:8 3:0\n", ["a", "b", "c"], True, {}),
        ("1 1:7 2:8\n", ["a", "b", "c"], True, {"zero_based": False}),
        ("1 1:7 2:8 9:1\n", ["x1", "x2", "x3"], False, {}),
        ("1 0:7 1:8\n", ["x1", "x2", "x3"], False, {"zero_based": True}),
        ("1 0:7 1:8\n", ["x0", "x1", "x2"], False, {}),
        ("1 1:7 2:8\n", ["x0", "x1", "x2"], False, {"zero_based": False}),
    ],
)
def test_features_meet_their_own_coefficients(rows, text, names, by_position, options):
    assert rows(text, names, by_position, **options) == [[7, 8, 0]]


@pytest.mark.parametrize(
    ("text", "names", "by_position"),
    [("1 1:7 2:8\n", ["x1", "x2", "x3"], True), ("1 0:7\n", ["x1", "x2"], False), ("1 1:7 2:8\n", ["x0", "x1"], False)],
)
def test_indices_that_may_count_either_way_are_refused(rows, text, names, by_position):
    with pytest.raises(ValueError, match="--zero-based"):
        rows(text, names, by_position)


def test_a_huge_index_costs_no_more_than_a_small_one(write):
    text = "1 1:1 {}:1\n0 1:2\n1 2:1\n0 1:1 2:1\n"
    small, huge = write(text.format(3), "small"), write(text.format(33_000_000), "huge")
    expected = logreg.fit(None, small, alpha=1)
    tracemalloc.start()
    model = logreg.fit(None, huge, alpha=1)
    probabilities = model.predict_proba(huge)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6
    assert model.names[-1] == "x33000000"
    assert_allclose(model.coef, expected.coef)
    assert np.array_equal(probabilities, expected.predict_proba(small))
