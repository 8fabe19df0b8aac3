import pickle
from functools import reduce

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from logreg.data.formula import Formula, learn, quantiles


class Chunks:
    """Sends everything through pickle, as a cluster would, and notes the passes and the sizes."""

    def __init__(self, *tables):
        self.tables, self.passes, self.largest = tables, 0, 0

    def reduce(self, function, *args, combine):
        self.passes += 1
        function, args = pickle.loads(pickle.dumps((function, args)))
        results = [pickle.dumps(function(table, *args)) for table in self.tables]
        self.largest = max(map(len, results))
        return reduce(combine, map(pickle.loads, results))

    def learn(self, text):
        return learn(Formula.parse(text, list(self.tables[0])), self.reduce)


def awkward(n):
    rng = np.random.default_rng(2)
    table = pd.DataFrame({"x": np.sort(rng.lognormal(size=n)), "t": 1.7e9 + 1e6 * rng.random(n)})
    table["y"] = np.where(table.index < n // 2, "no", "yes")
    table["g"] = [*rng.choice(["m", "n"], n - 1), "a"]
    table["k"] = rng.integers(4, size=n)
    table.loc[:4, "t"] = np.nan
    return table


@given(st.lists(st.integers(0, 80), max_size=8))
def test_any_split_gives_the_coding_of_the_whole(encode, cuts):
    table = awkward(80)
    text = "y ~ g * scale(x) + poly(t, 3) + poly(k, 3) + poly(x, 5) + C(k)"
    text += " + bs(x, knots=[1], Boundary.knots=[0, 9])"
    edges = [0, *sorted(cuts), 80]
    chunks = Chunks(*(table[edges[at] : edges[at + 1]] for at in range(len(edges) - 1)))
    coding = chunks.learn(text)
    whole, _, matrix = encode(text, table)
    assert chunks.passes == 1
    assert (coding.names, coding.outcome, coding.missing) == (whole.names, whole.outcome, {"t": 5})
    assert coding.variables["x"].typical == pytest.approx(whole.variables["x"].typical, rel=1e-14)
    assert_allclose(coding.encode(table).matrix.toarray(), matrix, atol=1e-11)


@pytest.mark.parametrize(
    "term",
    [
        "poly(scale(x), 2)",
        "I(x > mean(x))",
        "cr(x, knots=[1, 2], lower_bound=0, upper_bound=9, constraints='center'):C(center(k) > 0)",
    ],
)
def test_nested_constants_take_one_more_pass(encode, term):
    table = awkward(80)
    chunks = Chunks(table[:30], table[30:])
    coding = chunks.learn(f"y ~ {term}")
    assert chunks.passes == 2
    assert_allclose(coding.encode(table).matrix.toarray(), encode(f"y ~ {term}", table)[2], atol=1e-13)


def test_a_summary_does_not_grow_with_its_chunk():
    chunks = Chunks(awkward(50_000))
    chunks.learn("y ~ g + poly(x, 3) + t")
    assert chunks.largest < 3000


@pytest.mark.parametrize(
    "term", ["bs(x, df=5)", "ns(x, knots=[1])", "cr(x, df=4, lower_bound=1, upper_bound=9)", "cc(k, df=3)", "ns(t, 3)"]
)
def test_a_spline_takes_its_knots_from_all_the_chunks(encode, term):
    table = awkward(80)
    coding = Chunks(table[:10], table[10:50], table[50:]).learn(f"y ~ {term}")
    assert_allclose(coding.encode(table).matrix.toarray(), encode(f"y ~ {term}", table)[2], atol=1e-13)


def test_knots_among_too_many_distinct_values_are_refused(monkeypatch):
    monkeypatch.setattr(quantiles, "MAX_DISTINCT", 400)
    table = awkward(2000)
    with pytest.raises(ValueError, match=r"cr\(x, df=4\).*Give knots="):
        Chunks(table[:1000], table[1000:]).learn("y ~ cr(x, df=4)")


def test_categories_that_each_chunk_made_for_itself(encode):
    table = pd.DataFrame({"y": [0, 1] * 3, "g": list("bcbcBa")})
    chunks = Chunks(*(part.astype({"g": "category"}) for part in (table[:3], table[3:])))
    assert chunks.learn("y ~ g").names == encode("y ~ g", table.astype({"g": "category"}))[0].names


def test_a_column_must_keep_its_type():
    chunks = Chunks({"y": [0, 1], "x": [1, 2]}, {"y": [0, 1], "x": ["3", "four"]})
    with pytest.raises(ValueError, match="x holds numbers in one part"):
        chunks.learn("y ~ x")
