"""Any text gives a design or a ValueError, promptly and in little memory."""

import json
import os
import random
import re
import time
import tracemalloc
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from logreg.data.formula import Formula, read_coding, write_coding
from logreg.data.formula.transforms import FUNCTIONS
from tests.logreg.data.formula.building import build

R_FOLDER = Path(__file__).parent / "from_r"
ROUNDS = int(os.environ.get("LOGREG_FUZZ_ROUNDS", "1000"))
MOST_SECONDS, MOST_BYTES = 20, 300e6  # far above what any case takes: they are there to catch a runaway

X = [f"x{j}" for j in range(400)]
WIDE = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 400)), columns=X)
WIDE = WIDE.assign(y=WIDE.x0 > 0, k=np.arange(200))

REFUSED = {
    "*".join(X[:40]): "interactions",
    ".^3": "interactions|products",
    ":".join(X): "up to 30 variables",
    "+".join(["."] * 5000): "products to multiply",
    "(" * 5000 + "x1" + ")" * 5000: "nested",
    "I(" + "-" * 5000 + "x1)": "nested",
    "x1" + ".abs()" * 500: "nested",
    "I(" + "^".join(X) + ")": "nested",
    "I(" + "/".join(X) + ")": "one inside the other",
    "I(" + "0 < (" * 25 + "x1" + ") < 1" * 25 + ")": "operations",
    "x1 + " * 300_000 + "x1": "characters",
    "poly(x1, 9^9^9)": "degree",
    "bs(x1, df=1e9)": "df must be",
    "+".join(f"ns({x}, df=1000)" for x in X): "knots in all",
    "bs(x1, df=1000):bs(x2, df=1000)": "numbers to a row",
    "C(k):C(k + 1):C(k + 2)": "columns",
    "interaction(k, k, k)": "levels",
    "cut(x1, 1e9)": "number of intervals",
    "C(k, poly)": "up to 95",
    "I(x1 + 9^9^9)": "is inf",
    "I(k %in% 1:1e12)": "sequence",
    "I(k %in% c(" + "1:9999, " * 200 + "1))": "values in all",
    "I(k %in% range(10^10))": "values",
    f"C(k):C(k + 1):I(k == 1 | is.na('{'a' * 10_000}'))": "names of its columns",
}


@pytest.mark.parametrize("right", REFUSED, ids=lambda right: right[:30])
def test_a_formula_past_a_limit_is_refused(encode, right):
    with pytest.raises(ValueError, match=REFUSED[right]) as error:
        encode(f"y ~ {right}", WIDE)
    assert len(str(error.value)) < 2000


def test_large_formulas_that_users_bring(encode):
    assert encode("y ~ (x1 + x2)^999999999", WIDE)[0].names == ["x1", "x2", "x1:x2"]
    assert encode("y ~ " + " + ".join(X * 10), WIDE)[0].names == X
    assert len(encode(f"y ~ ({' + '.join(X[:100])})^2", WIDE)[0].names) == 5050
    nested = "".join(f"ifelse(k == {j}, {j}, " for j in range(50)) + "50" + ")" * 50
    coding, _, matrix = encode(f"y ~ I({' + '.join(X)} - x0) + {nested}", WIDE)
    assert_allclose(matrix, np.c_[WIDE[X[1:]].sum(axis=1), np.minimum(WIDE.k, 50)], atol=1e-12)
    assert_allclose(read_coding(write_coding(coding)).encode(WIDE).matrix.toarray(), matrix)


WORDS = r"""
    + - * / : ^ ( ) ( ) [ ] { } , , = . ~ ! & | < == %in% %% // ' ` \ in not
    0 1 2 -1 0.5 1e9 1e999 NA NULL TRUE '' 'no' '2023-13-01' c() 1:3 .cat.codes .dt.year .fillna(0)
    u lab site habit told grade day noise sum df= levels= labels= ref= knots= cbind offset factor seq
"""
PIECES = [*WORDS.split(), "9" * 400, "é", "\0", "\n", *FUNCTIONS]
JUNK = [None, True, -1, 0, 10**9, 1e308, "", "ns", "known", [], [0], [[1]], {}, {"column": "u"}, {"constant": 10**9}]


def damaged_text(text, rng):
    tokens = re.findall(r"[\w.]+|'[^']*'|%\w*/?%|\S", text)
    for _ in range(rng.randint(1, 2)):
        at = rng.randrange(len(tokens))
        alike = [piece for piece in PIECES if piece[0].isalnum() == tokens[at][0].isalnum()]
        tokens[at : at + rng.choice([0, 1, 1, 1])] = [rng.choice(alike)] * rng.choice([0, 1, 1, 1, 1, 1, 99])
    return " ".join(tokens)


def damage_state(state, rng):
    places, waiting = [], [state["parts"], state["terms"], state["variables"]]
    while waiting:
        owner = waiting.pop()
        for key in owner if isinstance(owner, dict) else range(min(len(owner), 3)):
            places.append((owner, key))
            waiting += [owner[key]] if isinstance(owner[key], dict | list) else []
    for owner, key in rng.sample(places, min(len(places), 1)):
        owner[key] = rng.choice(list(FUNCTIONS) if key == "call" else JUNK)


def test_damaged_formulas_and_codings_give_a_design_or_a_value_error():
    table = pd.read_csv(R_FOLDER / "table.csv", parse_dates=["day"])[:60].astype({"grade": "category", "v": "float32"})
    texts, rng, n_built = list(json.loads((R_FOLDER / "formulas.json").read_text())), random.Random(ROUNDS), 0
    tracemalloc.start()
    try:
        for _ in range(ROUNDS):
            text, start = damaged_text(rng.choice(texts), rng), time.process_time()
            try:
                with suppress(ValueError):
                    coding, design = build(Formula.parse(text, list(table)), table)
                    assert design.matrix.shape == (coding.n_rows, len(coding.names))
                    n_built += 1
                    damage_state(state := json.loads(json.dumps(write_coding(coding))), rng)
                    read_coding(state).encode(table)
                assert time.process_time() - start < MOST_SECONDS
                assert tracemalloc.get_traced_memory()[1] < MOST_BYTES
            except Exception as error:
                error.add_note(f"The formula was {text!r}")
                raise
    finally:
        tracemalloc.stop()
    assert n_built > ROUNDS / 20
