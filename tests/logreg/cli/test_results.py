"""What the commands print and write after a fit is what the Python calls give."""

import io
import json
import os
import runpy
import shlex
import sqlite3
from contextlib import closing
from pathlib import Path

import docx
import numpy as np
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import logreg

FORMULA = "y ~ x + g"


@pytest.fixture
def fit(ok):
    return lambda options="": ok("fit", "data.csv", FORMULA, *shlex.split(options))


@pytest.mark.parametrize(
    ("options", "keywords"),
    [
        ("--cluster site --cluster w", {"cluster": ["site", "w"]}),
        (
            "--sampling-weights w --sampling-strata grade --cluster site --subset 'x > -1' --lonely-cluster adjust",
            {"sampling_weights": "w", "sampling_strata": "grade", "cluster": "site", "subset": "x > -1"},
        ),
        ("--alpha 5 --standardize", {"alpha": 5, "standardize": True}),
        (
            "--alpha cv --l1-ratio 1 --folds 3 --rule one_se --seed 4 --cluster site",
            {"alpha": "cv", "l1_ratio": 1, "folds": 3, "rule": "one_se", "seed": 4, "cluster": "site"},
        ),
    ],
)
def test_designs_and_penalties_reach_the_fit(fit, frame, options, keywords):
    printed, model = json.loads(fit(f"{options} --json")), logreg.fit(FORMULA, frame, **keywords)
    assert_allclose(printed["coef"], model.coef, rtol=1e-8)
    if "alpha" not in keywords:
        assert_allclose(printed["se"], model.se, rtol=1e-8)


def test_a_fit_continues_from_the_model_that_it_replaces(fit, frame):
    fit("--save m.json")
    steps = len(logreg.load("m.json").history)
    fit("--start m.json --save m.json")
    assert len(logreg.load("m.json").history) < steps


@pytest.mark.parametrize(
    ("options", "key", "call"),
    [
        ("--margins g --level 0.9", "margins:g", lambda m: m.margins("g", level=0.9)),
        ("--margins x=-1,0.5 --by g", "margins:x", lambda m: m.margins("x", [-1, 0.5], by="g")),
        ("--compare g=c,a --at x=0,1", "compare:g", lambda m: m.compare("g", ["c", "a"], at={"x": [0, 1]})),
        ("--compare x --step 2 --scale ratio", "compare:x", lambda m: m.compare("x", scale="ratio", step=2)),
        ("--marginal-effects --by g", "marginal_effects", lambda m: m.marginal_effects(by="g")),
        ("--check", "check", lambda m: m.check()),
        ("--validate 5 --seed 3", "validate", lambda m: m.validate(5, 3)),
        ("--table - --crude", "table", lambda m: logreg.table(m, crude=True).to_frame()),
    ],
)
def test_results_follow_the_summary_or_join_the_json(fit, frame, options, key, call):
    model = logreg.fit(FORMULA, frame)
    expected = call(model).select_dtypes(float)
    printed = json.loads(fit(f"{options} --json"), parse_constant=pytest.fail)
    assert_allclose(printed["model"]["coef"], model.coef)
    assert_allclose(pd.DataFrame(printed[key])[expected.columns].astype(float), expected, rtol=1e-6, atol=1e-9)
    summary = str(model.summary(level=0.9 if "--level" in options else 0.95)).rstrip()
    text = fit(options)
    assert text.startswith(summary) and len(text.splitlines()) > len(summary.splitlines()) + len(expected)


def test_a_long_result_is_printed_whole(ok):
    text = ok("fit", "data.csv", "y ~ x + C(site)", "--margins", "x=0,1,2,3", "--by", "site")
    assert len(text.partition("Margins of x\n")[2].splitlines()) == 2 + 80


def test_hypotheses_are_tested_jointly(fit, frame):
    test, options = logreg.fit(FORMULA, frame).wald_test("g", "x = 1"), "--wald-test g --wald-test 'x = 1'"
    assert str(test) in fit(options)
    assert json.loads(fit(f"{options} --json"))["wald_test"]["p"] == pytest.approx(test.p)


def test_tables_are_written_from_a_fit_and_from_saved_models(fit, ok, frame):
    fit("--table t.md --crude --label 'x=Dose, mg' --term x --digits 3 --p-values --save large.json")
    layout = {"crude": True, "labels": {"x": "Dose, mg"}, "terms": ["x"], "digits": 3, "p_values": True}
    logreg.table(logreg.fit(FORMULA, frame), **layout).save("expected.md")
    assert Path("t.md").read_bytes() == Path("expected.md").read_bytes()
    ok("fit", "data.csv", "y ~ x", "--save", "small.json")
    expected = logreg.table(logreg.load("small.json"), logreg.load("large.json"), names=["small", "large"])
    assert ok("table", "small.json", "large.json") == f"{expected}\n"
    ok("table", "small.json", "large.json", "-o", "t.docx", "--name", "One", "--name", "Two")
    assert "Two" in " ".join(cell.text for cell in docx.Document("t.docx").tables[0].rows[0].cells)


def test_fits_are_pooled_from_files_or_from_saved_models(fit, ok, frame):
    other = frame.assign(x=frame.x + np.random.default_rng(0).normal(0, 0.3, 300))
    other.to_csv("other.csv", index=False)
    models = [logreg.fit(FORMULA, table) for table in (frame, other)]
    printed = json.loads(fit("--pool other.csv --compare g --json"))
    assert_allclose(printed["model"]["se"], logreg.pool(models).se)
    assert_allclose(pd.DataFrame(printed["compare:g"]).se, logreg.pool(models).compare("g").se)
    models[0].save("a.json"), models[1].save("b.json")
    text = ok("pool", "a.json", "b.json", "--df", "30", "--save", "c.json", "--wald-test", "g", "--table", "t.md")
    assert str(logreg.pool(models, df=30).wald_test("g")) in text
    assert_allclose(logreg.load("c.json").conf_int(), logreg.pool(models, df=30).conf_int())


def test_a_path_is_printed_written_and_drawn(ok, frame):
    expected = logreg.path(FORMULA, frame, alphas=5, standardize=True)
    options = ["--alphas", "5", "--standardize", "-o", "path.csv", "--plot", "path.PNG"]
    assert len(ok("path", "data.csv", FORMULA, *options).splitlines()) == 1 + 5
    pd.testing.assert_frame_equal(pd.read_csv("path.csv"), pd.DataFrame(expected.to_frame()), check_dtype=False)
    assert Path("path.PNG").read_bytes().startswith(b"\x89PNG")
    frame[["x", "y"]].rename(columns={"x": "=1+1"}).to_csv("odd.csv", index=False)
    printed = pd.read_csv(io.StringIO(ok("path", "odd.csv", "--alphas", "3,0.5", "-o", "-")))
    assert printed.alpha.tolist() == [3, 0.5]
    assert not any(name.startswith("=") for name in printed)


def test_the_search_for_alpha_is_drawn(fit):
    fit("--alpha cv --folds 2 --cv-plot cv.svg")
    assert "<svg" in Path("cv.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize("unseen", ["missing", "average"])
def test_an_unseen_level_is_treated_as_asked(fit, ok, run, frame, unseen):
    fit("--save m.json")
    new, model = frame.assign(g=frame.g.replace("c", "new")), logreg.load("m.json")
    new.to_csv("new.csv", index=False)
    assert "--unseen" in run("predict", "m.json", "new.csv").err
    printed = pd.read_csv(io.StringIO(ok("predict", "m.json", "new.csv", "--unseen", unseen)))
    assert_allclose(printed.p_yes, model.predict_proba(new, unseen=unseen)[:, 1])
    options = f"--unseen {unseen} --sampling-weights w --cluster site --level 0.8 --json".split()
    expected = logreg.evaluate(model, new, unseen=unseen, sampling_weights="w", cluster="site", level=0.8)
    assert json.loads(ok("evaluate", "m.json", "new.csv", *options))["auc_lower"] == pytest.approx(
        expected["auc_lower"]
    )


def test_each_export_scores_as_the_model_does(fit, ok, frame):
    fit("--save m.json")
    model = logreg.load("m.json")
    expected = model.predict_proba(frame)[:, 1]
    query = ok("export", "m.json", "--to", "sql", "--dialect", "sqlite", "--table", "cases", "--keep", "site")
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("cases", database)
        assert_allclose(pd.read_sql(query, database)[["site", "p_yes"]], np.column_stack([frame.site, expected]))
    ok("export", "m.json", "--to", "python", "--unseen", "average", "-o", "score.py")
    row = {"x": 0.5, "g": "new"}
    assert_allclose(runpy.run_path("score.py")["predict_proba"](row), model.predict_proba([row], unseen="average")[0])
    ok("export", "m.json", "--to", "onnx", "-o", "m.onnx")
    assert Path("m.onnx").read_bytes() == model.export("onnx")
    assert {given.name for given in onnxruntime.InferenceSession("m.onnx").get_inputs()} == {"x", "g"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--by g", "--by has no effect without --margins"),
        ("--margins g --scale ratio", "--scale has no effect without --compare"),
        ("--term x", "--term has no effect without --table"),
        ("--seed 1", "--seed has no effect"),
        ("--folds 3", "--folds, --rule and --seed have no effect without --alpha"),
        ("--cv-plot a.png", "needs --alpha cv"),
        ("--alpha cv --cv-plot a.doc", "End it in .png"),
        ("--sampling-strata g", "--sampling-strata needs --sampling-weights"),
        ("--table t.pdf", "End it in .docx"),
        ("--table t.md --term z", "'z'"),
        ("--table t.html --report t.html", "two outputs"),
        ("--compare gg", "'gg'"),
        ("--validate 0", "--validate is the number of rounds"),
        ("""--subset 'np.savetxt("ran", x)'""", "--subset"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(run, options, message):
    result = run("fit", "data.csv", FORMULA, "--save", "m.json", *shlex.split(options))
    assert (result.status, result.out, os.listdir()) == (1, "", ["data.csv"])
    assert message in result.err


@pytest.mark.parametrize("command", ["export m.json --to python -o", "pool m.json m.json --save", "table m.json -o"])
def test_a_model_that_is_read_is_never_replaced(fit, run, command):
    fit("--save m.json")
    assert "is an input" in run(*command.split(), "m.json").err


def test_subgroups_may_be_any_column_of_the_file(ok, run, frame):
    frame.loc[::7, "x"], frame.loc[::9, "grade"] = np.nan, None
    lines = frame.to_csv(index=False).splitlines()
    Path("data.csv").write_text("\n".join([*lines[:50], ",,,,,", "", *lines[50:]]))
    options = ("fit", "data.csv", FORMULA, "--subset", "site > 2", "--margins", "g", "--by", "grade", "--by", "w")
    found = pd.DataFrame(json.loads(ok(*options, "--json"))["margins:g"])
    expected = logreg.fit(FORMULA, frame, subset="site > 2").margins("g", by=[frame.grade, frame.w]).reset_index()
    assert_allclose(found[["w", "estimate", "se"]], expected[["w", "estimate", "se"]])
    assert "--by takes only variables of the model" in run(*options, "--pool", "data.csv").err


def test_a_step_moves_the_number_among_several_comparisons(fit, run, frame):
    found = json.loads(fit("--compare x --compare g --step 2 --json"))
    assert [row["contrast"] for name in "xg" for row in found[f"compare:{name}"]] == ["+2", "b vs a", "c vs a"]
    assert "as --compare NAME=A,B" in run("fit", "data.csv", FORMULA, "--compare", "g", "--step", "2").err


def test_labels_may_name_a_level_or_a_term_that_holds_an_equals_sign(ok, frame):
    labels = {"ns(x, df=2)": "Dose (mg=1)", ("g", "b"): "Beta", ("w", 2): "Two"}
    words = ["ns(x, df=2)=Dose (mg=1)", "g[b]=Beta", "w[2]=Two"]
    formula = "y ~ ns(x, df=2) + g + C(w)"
    text = ok("fit", "data.csv", formula, "--table", "-", *(f"--label={each}" for each in words))
    assert str(logreg.table(logreg.fit(formula, frame), labels=labels)) in text
