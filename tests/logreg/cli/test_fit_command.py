import inspect
import json
import os
from pathlib import Path

import numpy as np
import pytest
import statsmodels.formula.api as smf

import logreg
from logreg.cli.messages import tell
from logreg.model.model import fit_of


def test_json_agrees_with_statsmodels(ok, frame):
    printed = json.loads(ok("fit", "data.csv", "--json", "y ~ g + x"))
    peer = smf.logit("y ~ g + x", frame.assign(y=(frame.y == "yes") * 1)).fit(disp=0)
    assert printed["names"] == list(peer.params.index)
    np.testing.assert_allclose(printed["coef"], peer.params, rtol=1e-7)
    np.testing.assert_allclose(printed["se"], peer.bse, rtol=1e-7)


@pytest.mark.parametrize(
    ("formula", "flags", "options"),
    [
        ("y ~ x", "--link probit --robust", {"link": "probit", "robust": True}),
        ("y ~ x", "--classes yes,no --weights w", {"classes": ["yes", "no"], "weights": "w"}),
        ("y ~ x", "--sampling-weights w --cluster site", {"sampling_weights": "w", "cluster": "site"}),
        ("y ~ x", "--firth --offset w", {"firth": True, "offset": "w"}),
        ("y ~ g + C(w)", "--reference g=b --reference w=2", {"reference": {"g": "b", "w": 2}}),
        ("y ~ x + g", "--bounds -0.1,0.2", {"bounds": (-0.1, 0.2)}),
        ("y ~ x + g", "--bounds x=,0.2", {"bounds": {"x": (None, 0.2)}}),
        (
            "y ~ x + g",
            "--alpha 9 --l1-ratio 1 --penalty-factor x=0",
            {"alpha": 9, "l1_ratio": 1, "penalty_factor": {"x": 0}},
        ),
        ("grade ~ x", "", {}),
        ("w ~ x", "--family ordinal --classes 3,2,1", {"family": "ordinal", "classes": [3, 2, 1]}),
    ],
)
def test_options_reach_the_fit(ok, frame, formula, flags, options):
    printed = json.loads(ok("fit", "data.csv", formula, "--json", *flags.split()))
    model = logreg.fit(formula, frame, **options)
    assert printed["names"] == model.names
    np.testing.assert_allclose(printed["coef"], model.coef, rtol=1e-9)
    if fit_of(model).covariance is not None:
        np.testing.assert_allclose(printed["se"], model.se, rtol=1e-9)


def test_every_option_of_fit_has_a_flag(ok):
    text = ok("fit", "--help").replace("--no-", "--")
    for name, parameter in inspect.signature(logreg.fit).parameters.items():
        # A file names its own columns, and the command's families have no further parameters.
        if parameter.kind is parameter.KEYWORD_ONLY and name not in ("names", "formulas"):
            assert f"--{name.replace('_', '-')}" in text


def test_without_a_formula_the_output_names_the_outcome(run, frame):
    frame[["x", "y"]].to_csv("two.csv", index=False)
    assert "the last column, y, is the outcome" in run("fit", "two.csv").out
    assert "the last column, y, is the outcome" in run("fit", "two.csv", "--json").err


def test_saves_and_reports(ok):
    summary = ok("fit", "data.csv", "y ~ x", "--save", "m.json", "--report", "r.html")
    assert summary.strip() == str(logreg.load("m.json").summary()).strip()
    assert "<html" in Path("r.html").read_text(encoding="utf-8")


def test_a_warning_is_one_line(run):
    result = run("fit", "data.csv", "y ~ x", "--max-iter", "1")
    assert (result.status, result.err.count("\n")) == (0, 1)
    assert result.err.startswith("logreg: warning:")


def test_messages_speak_of_options_not_keyword_arguments(capsys):
    tell("Use firth=True in logreg.fit, give l1_ratio= or alpha=1, or write C(g, reference='a').")
    assert capsys.readouterr().err == (
        "logreg: Use --firth, give --l1-ratio or --alpha 1, or write C(g, reference='a').\n"
    )


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["absent.csv"], "absent.csv: No such file"),
        (["y ~ x", "data.csv"], "data comes first"),
        (["data.csv", "y ~ sitte"], "'site'"),
        (["data.csv", "y ~ x +"], "formula"),
        (["data.csv", "y ~ grade"], "--firth"),
        (["data.csv", "grade ~ x", "--family", "ordinal"], "--classes"),
        (["data.csv", "y ~ x", "--alpha", "lots"], "--alpha"),
        (["data.csv", "y ~ x", "--reference", "g"], "NAME=VALUE"),
        (["data.csv", "y ~ x", "--bounds", "1"], "LOW,HIGH"),
        (["data.csv", "y ~ x", "--json", "--level", "0.9"], "--level"),
        (["data.csv", "y ~ x", "--save", "./data.csv"], "is an input"),
        ([".", "y ~ x", "--save", "m.json"], "input folder"),
        (["data.csv", "y ~ x", "--save", "m", "--report", "m"], "two outputs"),
        (["data.csv", "y ~ x", "--save", "m.json", "--report", "nowhere/r.html"], "no folder"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_no_file(run, argv, message):
    before = Path("data.csv").read_bytes()
    result = run("fit", *argv)
    assert result.status in (1, 2)
    assert (result.out, result.err.count("logreg: ")) == ("", 1)
    assert message in result.err
    assert (os.listdir(), Path("data.csv").read_bytes()) == (["data.csv"], before)


def test_reference_files(run, ok, data):
    assert "yes" in ok("fit", data / "bank.csv")
    result = run("fit", data / "titanic_train.csv", "Survived ~ .")
    assert result.status == 1
    assert "Name" in result.err
    assert "different value in every row" in result.err
    assert "177" in ok("fit", data / "titanic_train.csv", "Survived ~ Sex + Age")
    ok("fit", data / "a1a", "--alpha", "1", "--save", "m.json")
    assert ok("predict", "m.json", data / "a1a.t").count("\n") == 1 + 30956
