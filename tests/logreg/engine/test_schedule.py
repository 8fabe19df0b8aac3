"""What the solver spends on a problem whose Hessian costs many passes."""

import numpy as np

from logreg.engine.objective import EXACT
from logreg.engine.problem import Problem
from tests.stress.judge import fit_publicly
from tests.stress.problems import draw


def test_no_dear_hessian_is_taken_at_a_point_that_the_line_search_rejects(monkeypatch):
    evaluate, taken, tried = Problem.evaluate, [], []

    def watched(problem, theta, effort):
        point = evaluate(problem, theta, effort)
        if problem.step == 1 and effort == EXACT:
            taken.append(point.value)
        elif problem.step == 1 and taken:
            tried.append(point.value)
        return point

    monkeypatch.setattr(Problem, "evaluate", watched)
    fit_publicly(draw(10_300))
    assert len(taken) > 1 and max(tried) > taken[0]
    assert (np.diff(taken) < 1e-9 * taken[0]).all()
