"""Files of format 1, fitted on generated data. Users hold files like them: never write them again."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import logreg

FOLDER = Path(__file__).parent / "format1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
ROWS = pd.DataFrame(EXPECTED["rows"])


@pytest.mark.parametrize("name", EXPECTED["probabilities"])
def test_a_file_of_format_1_predicts_as_it_did(name):
    model = logreg.load(FOLDER / f"{name}.json")
    rows = ROWS if isinstance(model, logreg.Model) else ROWS[["x", "z"]]
    # Another processor may round differently from the one that wrote the expected values.
    assert_allclose(model.predict_proba(rows), EXPECTED["probabilities"][name], rtol=1e-12)
    if isinstance(model, logreg.Model):
        assert all(column in str(model.summary()) for column in model.names)


def test_the_file_alone_gives_the_predictions():
    document = json.loads((FOLDER / "binomial_logit.json").read_text())
    scale = document["state"]["coding"]["parts"][3]["expression"]["options"]
    pressure = (ROWS["blood pressure"] - scale["center"]["constant"]) / scale["scale"]["constant"]
    b, e = ROWS.g == "b", ROWS.g == "é"
    X = np.column_stack([np.ones(5), b, e, ROWS.x, np.log(ROWS.z), pressure, ROWS.flag, b * ROWS.x, e * ROWS.x])
    expected = np.array(EXPECTED["probabilities"]["binomial_logit"])[:, 1]
    assert_allclose(expit(X @ document["coef"]), expected, rtol=1e-12)
