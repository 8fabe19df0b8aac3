"""Contests for the checks of a fit, its scores and their validation."""

from functools import partial

import numpy as np
import statsmodels.api as sm
from scipy import special, stats
from sklearn import metrics
from statsmodels.stats.diagnostic_gen import test_chisquare_binning
from statsmodels.stats.moment_helpers import cov2corr

import logreg
from benchmarks import peers
from benchmarks.contest import Contest
from benchmarks.inference import against
from benchmarks.limits import in_fits
from benchmarks.problems import Problem
from benchmarks.report import Measurement


def check(problem: Problem) -> Contest:
    """Against statsmodels' Hosmer–Lemeshow test, and VIFs from its covariance."""
    design = peers.with_ones(problem)
    model, result = logreg.fit(problem.X, problem.y), sm.Logit(problem.y, design).fit(disp=0)

    def theirs() -> np.ndarray:
        p, y = result.predict(), problem.y
        test_chisquare_binning(np.column_stack([1 - y, y]), np.column_stack([1 - p, p]), p)
        return np.linalg.inv(cov2corr(result.cov_params()[1:, 1:])).diagonal()

    return against("statsmodels", problem, model.check, theirs, lambda t: t["statistic"][t["check"] == "GVIF"])


def evaluate(problem: Problem) -> Contest:
    """Against scikit-learn's scores, DeLong's variance from SciPy's ranks, and statsmodels' calibration."""
    X, y = problem.X, problem.y
    estimator = logreg.LogisticRegression().fit(X[::2], y[::2])

    def theirs() -> list[float]:
        p = estimator.predict_proba(X)[:, 1]
        z, ranks = special.logit(p), stats.rankdata(p)
        places = [(ranks[y == k] - stats.rankdata(p[y == k])) / np.sum(y != k) for k in (0, 1)]
        error = np.sqrt(sum(each.var(ddof=1) / len(each) for each in places))
        metrics.confusion_matrix(y, p > 0.5)
        return [
            metrics.log_loss(y, p),
            metrics.brier_score_loss(y, p),
            metrics.roc_auc_score(y, p) - stats.norm.isf(0.025) * error,
            sm.Logit(y, sm.add_constant(z)).fit(disp=0, start_params=[0, 1]).params[1],
            sm.Logit(y, np.ones(len(y)), offset=z).fit(disp=0).params[0],
        ]

    keys = ("log_loss", "brier", "auc_lower", "calibration_slope", "calibration_in_the_large")
    run = partial(logreg.evaluate, estimator, X, y)
    return against("scikit-learn, statsmodels", problem, run, theirs, lambda scores: [scores[key] for key in keys])


def validate(problem: Problem, rounds: int) -> Measurement:
    fit = partial(logreg.fit, problem.X, problem.y)
    return in_fits(f"{problem}, {rounds} rounds", fit, lambda model: model.validate(rounds), rounds)
