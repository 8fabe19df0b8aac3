"""Files of each format, fitted on generated data. Users hold files like those of format 1: never write them again."""

import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import logreg
from logreg.saving import dumps, loads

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


@pytest.mark.parametrize("version", [1, 2])
def test_a_file_gives_what_its_model_gave_and_can_be_saved_again(version):
    results, folder = runpy.run_path(FOLDER.parent / "make_fixtures.py")["results"], FOLDER.parent / f"format{version}"
    for name, expected in json.loads((folder / "results.json").read_text()).items():
        assert json.loads((folder / f"{name}.json").read_text())["version"] == version
        model = logreg.load(folder / f"{name}.json")
        for found in map(results, (model, loads(dumps(model)))):
            assert found.keys() == expected.keys()
            for key, values in expected.items():
                assert_allclose(found[key], values, rtol=1e-9, atol=1e-15, err_msg=f"{name}: {key}")


@pytest.mark.filterwarnings("ignore::logreg.inference.estimability.NotEstimableWarning")
def test_only_format_1_predicts_an_empty_cell():
    old, new = (logreg.load(FOLDER.parent / f"format{version}" / "aliased.json") for version in (1, 2))
    assert not np.isnan(old.predict_proba(ROWS)).any()
    assert np.array_equal(np.isnan(new.predict_proba(ROWS)[:, 0]), ROWS.flag & (ROWS.g == "é"))


@pytest.mark.parametrize("version", [1, 2])
def test_a_singular_sandwich_is_recognised_in_either_format(version):
    with pytest.warns(UserWarning, match="singular"):
        table = logreg.load(FOLDER.parent / f"format{version}" / "clustered.json").drop1()
    assert list(table["p"].isna()) == [False, True]


def test_sampling_weights_in_format_1_keep_their_errors_and_normal_tests():
    model = logreg.load(FOLDER / "sampling_weights.json")
    as_saved = [0.623001532101, 0.140152640205, 4.44516443779, 8.78246653211e-06, 0.348307404962, 0.897695659241]
    for each in (model, loads(dumps(model))):
        assert_allclose(each.table().loc["x"], as_saved, rtol=1e-10)
        assert "clustered (12 clusters)" in each.summary()


def test_the_file_alone_gives_the_predictions():
    document = json.loads((FOLDER / "binomial_logit.json").read_text())
    scale = document["state"]["coding"]["parts"][3]["expression"]["options"]
    pressure = (ROWS["blood pressure"] - scale["center"]["constant"]) / scale["scale"]["constant"]
    b, e = ROWS.g == "b", ROWS.g == "é"
    X = np.column_stack([np.ones(5), b, e, ROWS.x, np.log(ROWS.z), pressure, ROWS.flag, b * ROWS.x, e * ROWS.x])
    expected = np.array(EXPECTED["probabilities"]["binomial_logit"])[:, 1]
    assert_allclose(expit(X @ document["coef"]), expected, rtol=1e-12)
