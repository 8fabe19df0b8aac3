"""A name is only ever a name, and a restricted formula reaches the listed transforms alone."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from logreg.data.formula import Formula, Restricted
from tests.logreg.data.formula.building import build

AWKWARD = ["a`b", "y` + I(np.savetxt('f', [1])) + `x", "two\nlines", "~", ".", "'", '"', "\\", "", "log(x)", "1"]


@given(st.lists(st.sampled_from(AWKWARD) | st.text(), min_size=3, max_size=3, unique=True))
def test_any_names_make_a_formula(names):
    x, g, y = names
    table = {x: [1.5, 2.5, 4.0], g: ["u", "v", "u"], y: [0, 1, 1]}
    formula = Formula.on_all_others(y, names, reference={g: "v"})
    for one in (formula, Formula.parse(f"Q({y!r}) ~ .", names, reference={g: "v"})):
        coding, design = build(one, table)
        assert (coding.outcome.name, coding.names) == (y, [x, f"{g}[T.u]"])
        assert_array_equal(design.matrix.toarray(), [[1.5, 1], [2.5, 0], [4, 1]])
        assert_array_equal(design.y, table[y])


@pytest.mark.parametrize(
    "term",
    ["spy(x)", "I(x + spy())", "I(x + limit)", "np.sinc(x)", "x.abs()", "I(x.values)", "I(x + len('a'))", "I(x[0])"],
)
def test_a_restricted_formula_reaches_nothing_else(encode, table, term):
    calls = []
    with pytest.raises(ValueError):
        encode(Restricted(f"y ~ {term}"), table, scope={"spy": lambda *x: calls.append(x), "limit": 1, "np": np})
    assert not calls


def test_a_restricted_formula_keeps_numpys_spelling(encode, table):
    assert_array_equal(encode(Restricted("y ~ np.log(z)"), table)[2][:, 0], np.log(table.z))
