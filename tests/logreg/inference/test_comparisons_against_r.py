"""Margins, comparisons, slopes and joint tests against R's. LOGREG_R_COMPARISONS names other output of compared.py."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import logreg

from .compared import case

HERE = Path(__file__).parent
FROM_R = Path(os.environ.get("LOGREG_R_COMPARISONS", HERE / "compared.jsonl")).read_text().splitlines()


@pytest.mark.parametrize("expected", list(map(json.loads, FROM_R)), ids=lambda expected: str(expected["seed"]))
def test_generated_models_agree_with_marginaleffects_and_car(expected):
    data, formula, options, questions = case(expected["seed"])
    model = logreg.fit(formula, data, **options)
    for question, answer in zip(questions, expected["answers"], strict=True):
        found = getattr(model, question.pop("method"))(**question).rename(columns={"effect": "estimate"})
        if question.get("scale", "difference") != "difference":
            found[["estimate", "upper"]] = np.log(found[["estimate", "upper"]])
        for column, values in answer.items():
            assert_allclose(found[column], values, rtol=1e-5, atol=1e-6, err_msg=f"{formula}: {question}")
    if expected["tests"]:
        term, joint = model.wald_test("g"), model.wald_test("g", "2 * b - Intercept = 0.5")
        is_survey = "sampling_weights" in options
        found = [term.statistic, joint.statistic * joint.df, term.p] if is_survey else [term.statistic, joint.statistic]
        assert_allclose(found, expected["tests"], rtol=1e-5)


def test_the_titanic_agrees_with_marginaleffects(data):
    expected = json.loads((data / "designs.json").read_text())["titanic_compare"]
    formula = "Survived ~ Sex * factor(Pclass) + ns(Age, knots = c(15, 35), Boundary.knots = c(1, 70))"
    model = logreg.fit(formula, data / "titanic_train.csv")
    ratio = model.compare("Age", values=(10, 40), scale="ratio")
    for name, found in {
        "risks_by_sex": model.margins("Sex"),
        "sex_difference_by_class": model.compare("Sex", by="Pclass"),
        "log_risk_ratio_age_40_against_10": ratio.assign(estimate=np.log(ratio["estimate"])),
    }.items():
        assert_allclose(found[["estimate", "se"]], pd.DataFrame(expected[name])[["estimate", "std.error"]], rtol=1e-5)
