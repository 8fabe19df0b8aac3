from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from logreg.cli import main


@pytest.fixture
def frame(tmp_path, monkeypatch):
    """A table, which is also data.csv in the current folder."""
    rng = np.random.default_rng(1)
    x, g = rng.normal(size=300), rng.choice(["a", "b", "c"], 300)
    score = x + (g == "b") + rng.logistic(size=300)
    frame = pd.DataFrame({"x": x, "g": g, "w": rng.integers(1, 4, 300), "site": rng.integers(0, 20, 300)})
    frame["grade"] = np.array(["low", "medium", "high"])[np.digitize(score, [-0.5, 1])]
    frame["y"] = np.where(score > 0, "yes", "no")
    monkeypatch.chdir(tmp_path)
    frame.to_csv("data.csv", index=False)
    return frame


@pytest.fixture
def run(capfd, frame):
    def run(*argv):
        try:
            status = main([str(word) for word in argv])
        except SystemExit as stop:
            status = stop.code
        out, err = capfd.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run


@pytest.fixture
def ok(run):
    """Run a command that must succeed, and give its output."""

    def ok(*argv):
        result = run(*argv)
        assert result.status == 0, result.err
        return result.out

    return ok
