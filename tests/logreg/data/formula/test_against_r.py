"""Random formulas give the rows, rank and span that R gives them. from_r/make.R made the values."""

import json
import os
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import logreg
from logreg.data.formula import Formula, learn, read_coding, write_coding

# Point this at the output of make.R with another seed to check more formulas.
FOLDER = Path(os.environ.get("LOGREG_R_FORMULAS", Path(__file__).parent / "from_r"))


@pytest.fixture(scope="module")
def table():
    table = pd.read_csv(FOLDER / "table.csv", parse_dates=["day"])
    return table.assign(grade=pd.Categorical(table.grade, ["top", "low", "mid"], ordered=True))


def judge(text, table, cuts):
    """What make.R reports, from a coding that was learnt in chunks and has been through JSON."""
    chunks = [table[start:end] for start, end in zip([0, *cuts], [*cuts, len(table)], strict=True)]

    def over_chunks(function, *args, combine):
        return reduce(combine, (function(chunk, *args) for chunk in chunks))

    coding = learn(Formula.parse(text, list(table)), over_chunks)
    design = read_coding(json.loads(json.dumps(write_coding(coding)))).encode(table, outcome=True)
    assert design.frame.n_rows == coding.n_rows
    x = np.c_[np.ones((coding.n_rows, int(coding.intercept))), design.matrix.toarray()]
    y = design.y - (0 if design.offset is None else design.offset)
    scaled = x / np.maximum(np.linalg.norm(x, axis=0), 1e-300)
    coef, _, rank, _ = np.linalg.lstsq(scaled, y, rcond=1e-9)
    return [*x.shape, rank, np.square(y - scaled @ coef).sum(), np.square(design.y[:, None] * x).sum()]


@pytest.mark.parametrize("cuts", [(), (1, 3, 100)], ids=["in memory", "in chunks"])
def test_generated_formulas(table, cuts):
    cases, wrong = list(json.loads((FOLDER / "formulas.json").read_text()).items()), []
    for text, expected in cases[:: 3 if cuts else 1]:
        expected = [value for value in expected if value is not None]
        try:
            found = judge(text, table, cuts)[: len(expected)]
        except ValueError as error:
            found = str(error)
        if found != pytest.approx(expected, rel=1e-8):
            wrong.append(f"{text}: {found}, not {expected}")
    assert len(cases) >= 400
    assert not wrong, "\n".join(wrong)


def test_the_reference_formulas_have_the_deviance_of_glm(data):
    table = pd.read_csv(data / "formulas.csv")
    for text, expected in json.loads((data / "formulas.json").read_text()).items():
        model = logreg.fit(text, table)
        found = {"rows": model.n_obs, "rank": np.isfinite(model.coef).sum(), "deviance": model.deviance}
        assert found == pytest.approx(expected, rel=1e-9), text
