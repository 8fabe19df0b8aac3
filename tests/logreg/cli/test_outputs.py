import os
import sys
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import pytest

from logreg.cli import main


@pytest.fixture
def predictions(ok):
    ok("fit", "data.csv", "y ~ x + g", "--save", "m.json")
    return ok("predict", "m.json", "data.csv")


def test_a_file_that_standard_output_appends_to_is_never_replaced(predictions):
    Path("log").write_text("earlier\n")
    with open("log", "a") as log, redirect_stdout(log):
        assert main(["predict", "m.json", "data.csv", "-o", "log"]) == 0
        assert main(["fit", "data.csv", "y ~ x", "--save", "log"]) == 1
    assert Path("log").read_text() == "earlier\n" + predictions


@pytest.mark.skipif(sys.platform == "win32", reason="needs a named pipe")
def test_predictions_can_go_to_a_named_pipe(predictions, ok):
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        ok("predict", "m.json", "data.csv", "-o", "pipe")
        assert reader.read() == predictions


def test_a_report_that_fails_leaves_no_model(run, monkeypatch):
    def fail(*_):
        raise OSError("disk full")

    monkeypatch.setattr("logreg.report.write_report", fail)
    assert run("fit", "data.csv", "y ~ x", "--save", "m.json", "--report", "r.html").status == 1
    assert os.listdir() == ["data.csv"]


def test_the_report_has_the_summarys_intervals(ok):
    ok("fit", "data.csv", "y ~ x", "--level", 0.8, "--method", "profile", "--report", "r.html", "--json")
    page = Path("r.html").read_text(encoding="utf-8")
    assert "80% profile" in page
    assert "95%" not in page


@pytest.mark.parametrize(("command", "column"), [("predict", "g"), ("evaluate", "y")])
def test_an_error_in_a_late_batch_gives_the_row_in_the_file(predictions, frame, run, monkeypatch, command, column):
    monkeypatch.setattr("logreg.data.files.delimited.BLOCK_BYTES", 2000)
    frame.loc[250, column] = "new"
    frame.to_csv("new.csv", index=False)
    assert "'new' in row 250 " in run(command, "m.json", "new.csv").err


def test_a_formula_without_quotes_gets_a_hint(run):
    assert "in quotes" in run("fit", "data.csv", "y", "~", "x").err


def test_rows_that_are_not_estimable_are_explained_once(frame, ok, run, monkeypatch):
    frame["late"] = np.where(frame.site > 9, "u", "v")
    unseen = (frame.g == "c") & (frame.late == "v")
    frame[~unseen].to_csv("some.csv", index=False)
    frame.to_csv("all.csv", index=False)
    ok("fit", "some.csv", "y ~ g * late", "--save", "m.json")
    monkeypatch.setattr("logreg.data.files.delimited.BLOCK_BYTES", 2000)
    result = run("predict", "m.json", "all.csv")
    assert [line == ",," for line in result.out.splitlines()[1:]] == unseen.tolist()
    reason, count = result.err.splitlines()
    assert "late" in reason
    assert f"{unseen.sum()} row(s) have a missing value or no estimable" in count
