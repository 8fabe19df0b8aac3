"""A model of a derived family as a file, in another process and for the command."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import logreg
from logreg.cli import main
from logreg.saving import dumps, loads


def test_a_loaded_model_says_the_same(each):
    table = each.data(0, 1500, slope=0.4)
    for model in (each.fit(table), each.fit(table, each.formula or "~ poly(z, 2)")):
        loaded = loads(text := dumps(model))
        assert "def " not in text
        assert str(loaded.summary()) == str(model.summary())
        assert_array_equal(loaded.predict_interval(table), model.predict_interval(table))
        assert loaded.effect("x").equals(model.effect("x"))


def test_another_process_predicts_the_same(cases, tmp_path):
    case = cases["beta_binomial"]
    (table := case.data(0, slope=0.4)).to_parquet(tmp_path / "rows.parquet")
    (model := case.fit(table, "~ z")).save(tmp_path / "model.json")
    command = [sys.executable, "-m", "logreg", "predict", "model.json", "rows.parquet", "-o", "means.csv"]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=600)
    assert_allclose(pd.read_csv(tmp_path / "means.csv").prediction, model.predict(table), rtol=1e-14)


@pytest.mark.parametrize("name", ["beta_binomial", "tobit", "mislabelled"])
def test_the_command_evaluates(cases, name, tmp_path, capsys):
    case = cases[name]
    table = case.data(0, 1500, slope=0.4)
    (model := case.fit(table, "~ z")).save(saved := tmp_path / "model.json")
    pd.concat([table, table[:1].assign(z=np.nan)]).to_csv(path := tmp_path / "rows.csv", index=False)
    assert not main(["evaluate", str(saved), str(path), "--json"])
    scores = json.loads(capsys.readouterr().out)
    assert_allclose([scores["rows"], scores["log_loss"]], [1500, -model.loglik / 1500])
    if not len(model.classes):
        errors = model.residuals("response")
        assert_allclose([scores["rmse"], scores["mae"]], [np.sqrt(np.mean(errors**2)), np.abs(errors).mean()])


def test_the_command_fits_shares(cases, tmp_path, capsys):
    (table := cases["beta"].data(0)).to_csv(path := str(tmp_path / "rows.csv"), index=False)
    saved, model = str(tmp_path / "model.json"), logreg.fit("y ~ x", table, family="fractional")
    assert not main(["fit", path, "y ~ x", "--family", "fractional", "--save", saved])
    assert capsys.readouterr().out.strip() == str(model.summary())
    assert not main(["evaluate", saved, path])
    assert f"RMSE         {model.residuals('response').std():.6f}" in capsys.readouterr().out
