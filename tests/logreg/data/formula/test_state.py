import json
import re
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

from logreg.data.formula import read_coding, write_coding
from logreg.data.formula.transforms import FUNCTIONS

TEXT = (
    "cbind(y, k) ~ a * scale(x) + poly(z, 3) + ns(z, df=3):flag + cr(x, df=3, constraints='center')"
    " + C(k, Treatment(2)) + I(b in ['u'] & z > limit) + np.log(z) + offset(log(z))"
)


@pytest.fixture
def fitted(encode, table):
    return encode(TEXT, table, scope={"limit": 4})


def test_a_coding_survives_json_to_the_bit(fitted, table):
    coding, design, matrix = fitted
    loaded = read_coding(json.loads(json.dumps(write_coding(coding), allow_nan=False)))
    again = loaded.encode(table, outcome=True)
    assert_array_equal(again.matrix.toarray(), matrix)
    assert_array_equal([again.y, again.trials, again.offset], [design.y, design.trials, design.offset])
    assert (loaded.terms, loaded.variables, loaded.outcome) == (
        coding.terms,
        coding.variables,
        coding.outcome,
    )


@pytest.mark.parametrize("term", ["own(x)", "x.abs()", "np.sinc(x)", "scale(own(x))", "offset(own(x))"])
def test_only_the_stated_transforms_can_be_saved(encode, table, term):
    coding, _, _ = encode(f"y ~ {term}", table, scope={"own": abs})
    with pytest.raises(ValueError, match=r"cannot be saved.*Compute that column beforehand.*poly"):
        write_coding(coding)


@pytest.mark.parametrize("function", ["eval", "getattr", "open", "np.load", "__import__", "own"])
def test_only_the_stated_transforms_can_be_loaded(fitted, function):
    state = write_coding(fitted[0])
    state["offsets"][0]["expression"]["arguments"] = [{"call": function, "arguments": [{"column": "z"}], "options": {}}]
    with pytest.raises(ValueError, match="not a stated transform"):
        read_coding(state)


def test_a_state_with_a_piece_missing_is_refused(fitted):
    state = write_coding(fitted[0])
    for key in state:
        for damaged in ({k: v for k, v in state.items() if k != key}, state | {key: None}):
            with pytest.raises(ValueError):
                read_coding(damaged)
    state["parts"][1]["expression"]["options"] = {}
    with pytest.raises(ValueError, match="lacks the constants"):
        read_coding(state)


def test_the_manual_states_the_whole_list():
    manual = (Path(__file__).parents[4] / "docs" / "formulas.md").read_text(encoding="utf-8")
    first_cells = re.findall(r"^\| (.*?) \|", manual.split("## Transforms")[1].split("###")[0], re.MULTILINE)
    assert set(re.findall(r"`([\w.]+)`", " ".join(first_cells))) == set(FUNCTIONS)
