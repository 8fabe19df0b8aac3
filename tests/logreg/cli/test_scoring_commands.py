import io
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics
from sklearn.datasets import dump_svmlight_file

import logreg
from logreg.data.files import delimited, parquet


@pytest.fixture(autouse=True)
def many_batches(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 2000)


def table(text):
    return pd.read_csv(io.StringIO(text))


def test_one_row_out_for_each_row_in(ok, frame):
    ok("fit", "data.csv", "y ~ x + g", "--save", "m.json")
    a, b, *levels = logreg.load("m.json").coef
    new = frame[["site", "g", "x"]].copy()
    new.loc[[3, 299], "x"] = np.nan
    new.loc[150] = np.nan
    new.assign(g=new.g.str.upper()).to_csv("new.csv", index=False, sep=";", decimal=",")
    assert ok("predict", "m.json", "new.csv", "-o", "out.csv", "--keep", "g", "--threshold", "0.3") == ""
    out = pd.read_csv("out.csv")
    p = expit(a + b * new.x + new.g.map(dict(zip("abc", [0, *levels], strict=True))))
    assert list(out) == ["g", "p_no", "p_yes", "prediction"]
    assert out.g.equals(new.g.str.upper())
    np.testing.assert_allclose(out.p_yes, p, rtol=1e-12)
    assert list(out.prediction.fillna("")) == list(np.select([p > 0.3, p <= 0.3], ["yes", "no"], ""))


def test_kept_columns_stay_in_step_with_batches_of_another_size(ok, monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_CELLS", 12_000)
    rng = np.random.default_rng(0)
    wide = pd.DataFrame(rng.normal(size=(4000, 10))).add_prefix("x").assign(y=rng.integers(0, 2, 4000))
    wide.to_parquet("wide.parquet")
    ok("fit", "wide.parquet", "--save", "m.json")
    out = table(ok("predict", "m.json", "wide.parquet", "--keep", "x3"))
    np.testing.assert_allclose(out.x3, wide.x3)
    np.testing.assert_allclose(out.p_1, logreg.load("m.json").predict_proba(wide)[:, 1])


def test_no_rows_give_a_header(ok):
    ok("fit", "data.csv", "y ~ x", "--save", "m.json")
    Path("new.csv").write_text("g,x\n")
    assert ok("predict", "m.json", "new.csv") == '"p_no","p_yes","prediction"\n'


def test_text_stays_text_in_a_spreadsheet(ok, frame):
    frame["y"] = frame.y.map({"yes": "=1+1", "no": "@a"})
    frame.assign(**{"-id": ["+cmd", "-2.5", "007"] * 100}).to_csv("data.csv", index=False)
    ok("fit", "data.csv", "y ~ x", "--save", "m.json")
    out = table(ok("predict", "m.json", "data.csv", "--keep=-id"))
    assert set(out.prediction) == {"'=1+1", "'@a"}
    assert list(out["'-id"][:3]) == ["'+cmd", "-2.5", "007"]


def test_a_late_fault_leaves_the_old_output(run, ok, frame):
    ok("fit", "data.csv", "y ~ g", "--save", "m.json")
    frame.loc[299, "g"] = "novel"
    frame.to_csv("data.csv", index=False)
    Path("out.csv").write_text("old")
    result = run("predict", "m.json", "data.csv", "-o", "out.csv")
    assert result.status == 1
    assert "novel" in result.err
    assert Path("out.csv").read_text() == "old"
    assert sorted(os.listdir()) == ["data.csv", "m.json", "out.csv"]


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        ("predict m.json data.csv -o m.json", "is an input"),
        ("predict m.json data.csv -o link.csv", "is an input"),
        ("predict m.json data.csv -o out.xlsx", "plain CSV"),
        ("predict m.json data.csv --threshold 2", "between 0 and 1"),
        ("predict data.csv m.json", "data.csv"),
        ("evaluate m.json data.csv --outcome g", "without a formula"),
        ("evaluate m.json data.csv --weights x", "negative"),
    ],
)
def test_mistakes(run, ok, argv, message):
    ok("fit", "data.csv", "y ~ x", "--save", "m.json")
    os.link("data.csv", "link.csv")
    result = run(*argv.split())
    assert (result.status, result.out) == (1, "")
    assert message in result.err


@pytest.mark.parametrize(
    "fit",
    [["y ~ x"], ["grade ~ x + g"], ["grade ~ x", "--family", "ordinal", "--classes", "low,medium,high"]],
)
def test_scores_follow_their_definitions(ok, frame, fit):
    ok("fit", "data.csv", *fit, "--save", "m.json")
    model = logreg.load("m.json")
    frame.loc[0, "x"] = np.nan
    frame.to_csv("data.csv", index=False)
    scores, rows = json.loads(ok("evaluate", "m.json", "data.csv", "--json")), frame[1:]
    p, hit = model.predict_proba(rows), rows[fit[0].split()[0]].to_numpy()[:, None] == model.classes
    pairs = [np.mean(p[hit[:, k], k][:, None] > p[~hit[:, k], k]) for k in range(p.shape[1])]
    assert scores["rows"] == 299
    assert scores["log_loss"] == pytest.approx(-np.log(p[hit]).mean())
    assert scores["accuracy"] == pytest.approx(np.mean(hit.argmax(1) == p.argmax(1)))
    assert scores["auc"] == pytest.approx(np.mean(pairs))
    assert scores["brier"] == pytest.approx(((p - hit) ** 2).sum(1).mean() / (2 if p.shape[1] == 2 else 1))
    assert scores["confusion"] == metrics.confusion_matrix(hit.argmax(1), p.argmax(1)).tolist()
    assert f"{scores['log_loss']:.6f}" in ok("evaluate", "m.json", "data.csv")


def test_trials_and_weights_count_as_repeated_rows(ok):
    Path("counts.csv").write_text("x,n,k\n0,4,1\n1,3,2\n2,5,4\n")
    Path("weighted.csv").write_text("x,w,k\n0,3,0\n0,1,1\n1,1,0\n1,2,1\n2,1,0\n2,4,1\n")
    ok("fit", "counts.csv", "k ~ x", "--trials", "n", "--save", "a.json")
    ok("fit", "weighted.csv", "k ~ x", "--weights", "w", "--save", "b.json")
    a = json.loads(ok("evaluate", "a.json", "counts.csv", "--json"))
    b = json.loads(ok("evaluate", "b.json", "weighted.csv", "--json", "--weights", "w"))
    assert a["confusion"] == b["confusion"] == [[3, 2], [1, 6]]
    assert a["log_loss"] == pytest.approx(b["log_loss"])


def test_one_class_has_no_auc(ok, frame):
    ok("fit", "data.csv", "y ~ x", "--save", "m.json")
    frame[frame.y == "yes"].to_csv("yes.csv", index=False)
    assert "undefined" in ok("evaluate", "m.json", "yes.csv")


@pytest.mark.parametrize("named", [True, False])
def test_a_saved_estimator(ok, frame, named):
    X = frame[["x", "w"]] if named else frame[["x", "w"]].to_numpy()
    estimator = logreg.LogisticRegression().fit(X, frame.y)
    estimator.save("e.json")
    frame[["w", "x"] if named else ["x", "w"]].to_csv("new.csv", index=False)
    np.testing.assert_allclose(table(ok("predict", "e.json", "new.csv")).p_yes, estimator.predict_proba(X)[:, 1])
    frame[["x", "w", "y"]].to_csv("test.csv", index=False)
    scores = json.loads(ok("evaluate", "e.json", "test.csv", "--json"))
    assert scores["accuracy"] == pytest.approx(estimator.score(X, frame.y))


def test_a_libsvm_feature_that_the_fit_never_saw_counts_for_nothing(ok, frame):
    X, y = frame[["x", "w", "site"]].to_numpy(), np.where(frame.y == "yes", 1, -1)
    dump_svmlight_file(X[:, :2], y, "train", zero_based=False)
    dump_svmlight_file(X, y, "test", zero_based=False)
    coef = json.loads(ok("fit", "train", "--classes", "-1,1", "--save", "m.json", "--json"))["coef"]
    out, p = table(ok("predict", "m.json", "test")), expit(coef[0] + X[:, :2] @ coef[1:])
    np.testing.assert_allclose(out.p_1, p)
    assert set(out.prediction) == {-1, 1}
    assert json.loads(ok("evaluate", "m.json", "test", "--json"))["log_loss"] == pytest.approx(metrics.log_loss(y, p))


def test_a_model_of_a_frames_dates_predicts_from_text(frame, ok):
    frame["day"] = pd.date_range("2024-01-01", periods=len(frame))
    model = logreg.fit("y ~ x + I(day > '2024-06-01')", frame)
    model.save("m.json")
    frame.to_csv("days.csv", index=False)
    ok("predict", "m.json", "days.csv", "-o", "out.csv")
    np.testing.assert_allclose(pd.read_csv("out.csv")["p_yes"], model.predict_proba(frame)[:, 1])
