"""The benchmark's referee, on entrants whose accuracy is known."""

import json
import threading
from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm

from benchmarks import report
from benchmarks.contest import DECADES, Budget, Contest, Entrant, Outcome, Referee, Standing
from benchmarks.problems import Generator

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def outcome(peer, ours=1.0, patience=60.0):
    """An answer is its own objective, and the best is 1."""
    contest = Contest("toy", Entrant("logreg", lambda _: ours), lambda: [peer], lambda answer: answer)
    return Referee(contest, Budget(1e-4, lambda _: patience)).run(alone=False)


CAREFUL = Entrant("careful", lambda tol: 1 + tol**2 / 20, tolerances=DECADES)


def test_a_peer_gets_the_loosest_tolerance_that_passes():
    result = outcome(CAREFUL)
    assert result.ours.status == result.rival.status == "passed"
    assert result.rival.tolerance == pytest.approx(3e-4)


def test_the_tolerances_between_strides_are_tried_too():
    result = outcome(replace(CAREFUL, tolerances=(1, 0.1, 1e-4, 1e-5, 1e-6), stride=4))
    assert result.rival.tolerance == pytest.approx(3e-4)


def test_a_peer_exposes_an_inaccurate_logreg_even_if_it_passes_early():
    assert report.Result("toy", 1, outcome(CAREFUL, ours=1 + 1e-5)).verdict == "INACCURATE"


@pytest.mark.parametrize(
    ("run", "status"),
    [
        (lambda _: 1.1, "inaccurate"),
        (lambda _: np.nan, "inaccurate"),
        (lambda _: 1 / 0, "failed: ZeroDivisionError"),
    ],
)
def test_a_peer_that_does_not_pass_is_no_rival(run, status):
    result = outcome(Entrant("peer", run))
    assert result.peers[0].status.startswith(status)
    assert result.rival is None


def test_a_hopeless_peer_is_cut_off_and_shown_as_such(tmp_path):
    results = [report.Result("toy", 2, outcome(Entrant("stuck", lambda _: threading.Event().wait()), patience=0.01))]
    report.save(results, tmp_path / "run", {})
    report.chart(results, tmp_path / "run")
    assert "stuck: cut off at 10 ms | > " in (tmp_path / "run.md").read_text(encoding="utf-8")
    assert json.loads((tmp_path / "run.json").read_text())["results"][0]["outcome"]["peers"][0]["gap"] is None
    assert "stuck" in (tmp_path / "run.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(("link", "model"), [("logit", sm.Logit), ("probit", sm.Probit)])
def test_the_objective_is_the_negative_log_likelihood_plus_the_penalty(link, model):
    problem = Generator(0, 1).dense(100, 2).but(alpha=4, l1_ratio=0.25, link=link)
    loglik = model(problem.y, sm.add_constant(problem.values)).loglike(np.array([0.3, 1, -2]))
    assert problem.objective((0.3, [1, -2])) == pytest.approx(-loglik + 3 + 3 * 2.5)


def test_a_run_is_compared_with_a_saved_one_with_the_greatest_slowdown_first(tmp_path):
    def results(**times):
        return [report.Result(name, 1, Outcome("toy", Standing("logreg", "passed", t))) for name, t in times.items()]

    report.save([*results(a=2.0, b=1.0), report.Result("c", 1, error="broke")], tmp_path / "run", {})
    table = report.changes(results(a=1.0, b=1.5, c=1.0), report.saved_times(tmp_path / "run.json"))
    assert table.splitlines()[2:] == ["| b | 1 s | 1.5 s | 1.50 |", "| a | 2 s | 1 s | 0.50 |"]
