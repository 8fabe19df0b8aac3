"""Against pROC, car, ordinal and rms. LOGREG_R_CHECKS points at the values of a longer run of from_r.R."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import logreg

R = json.loads(Path(os.environ.get("LOGREG_R_CHECKS", Path(__file__).with_name("from_r.json"))).read_text())
each_study = pytest.mark.parametrize("seed", R["studies"])


def of(model, check, column="statistic"):
    table = model.check()
    return table.loc[table["check"] == check, column].tolist()


def close(values):
    return pytest.approx(values, rel=1e-5, abs=1e-6)


@each_study
def test_scores_on_other_rows(study, seed):
    data, wanted = study(int(seed)), R["studies"][seed]
    scores = logreg.evaluate(logreg.fit("y ~ x + u + g", data[:150], link=data.link[0]), data[150:])
    assert [scores["auc_lower"], scores["auc"], scores["auc_upper"]] == close(wanted["auc"])
    assert [scores["calibration_slope"], scores["calibration_intercept"]] == close(wanted["line"])
    assert [scores["calibration_slope_lower"], scores["calibration_slope_upper"]] == close(wanted["slope_limits"])
    assert scores.to_frame().loc["calibration_in_the_large"].tolist() == close(wanted["in_the_large"])


@each_study
def test_checks_of_two_classes(study, seed):
    data, wanted = study(int(seed)), R["studies"][seed]
    link = data.link[0]
    assert of(logreg.fit("y ~ x + u + g", data, link=link), "Hosmer–Lemeshow") == close([wanted["hosmer_lemeshow"]])
    assert of(logreg.fit("k ~ x + u + g", data, trials="t", link=link), "overdispersion") == close(
        [wanted["dispersion"]]
    )
    assert of(logreg.fit("y ~ x * g + u", data), "GVIF") == close(wanted["gvif"])


@each_study
def test_proportional_odds(study, seed):
    data, wanted = study(int(seed)), R["studies"][seed]
    model = logreg.fit("grade ~ x + u + g", data, family="ordinal", link=data.link[0])
    assert of(model, "proportional odds") == close(wanted["proportional_odds"])
    assert of(model, "proportional odds", "df") == wanted["proportional_odds_df"]


def test_corrected_scores_are_those_of_rms_but_for_chance(study):
    table = logreg.fit("y ~ x + u + g", study(0)[:150]).validate(2000)
    for name, value in R["corrected"].items():
        assert abs(table["corrected"][name] - value) < 4 * 2**0.5 * table["se"][name]
    assert table["optimism"]["auc"] > 20 * table["se"]["auc"]


def test_the_titanic_and_the_world_values_survey(data):
    wanted, titanic = json.loads((data / "designs.json").read_text()), pd.read_csv(data / "titanic_train.csv")
    model = logreg.fit("Survived ~ Sex * C(Pclass) + ns(Age, knots=c(15, 35), Boundary.knots=c(1, 70))", titanic)
    auc = logreg.evaluate(model, titanic).to_frame().loc["auc", ["lower", "estimate", "upper"]]
    np.testing.assert_allclose(auc, wanted["titanic_compare"]["auc_delong"], rtol=1e-6)
    additive = logreg.fit("Survived ~ Sex + C(Pclass) + Age", titanic)
    assert of(additive, "GVIF") == close(wanted["titanic_compare"]["gvif_additive"])
    formula, classes = "poverty ~ religion + degree + country + age + gender", ["Too Little", "About Right", "Too Much"]
    ordinal = logreg.fit(formula, data / "WVS.csv", family="ordinal", classes=classes)
    assert of(ordinal, "proportional odds") == close(wanted["WVS_proportional_odds"]["chisq"])
    assert "differ between the cutpoints (country)" in " ".join(ordinal.summary().notes)
