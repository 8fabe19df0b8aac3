"""Fit one problem through a public interface, and hold the outcome against the oracle."""

import warnings
from dataclasses import replace

import numpy as np

import logreg

from .oracle import GAP, Oracle
from .problems import LAYOUTS


def judge(case):
    """ "optimum", "aliased", "separated" or "underflow". Anything else raises."""
    oracle, p = Oracle(case), case.X.shape[1]
    try:
        with warnings.catch_warnings(action="error"):
            leads, coef, aliased = _fit(case)
    except logreg.SeparationError as error:
        columns = [int(name[1:]) for name in error.columns]
        assert oracle.separates(columns), f"{error.columns} do not separate"
        return "separated"
    except logreg.ConvergenceError as error:
        assert "underflows" in str(error), error
        assert Oracle(replace(case, alpha=0.0, bounds=None)).separates(range(p)), "the loss cannot reach 0"
        return "underflow"
    assert all(map(oracle.repeats, aliased)), f"not all of {aliased} repeat earlier columns"
    shortfall = oracle.shortfall(oracle.theta(leads, coef), oracle.flat(np.isin(np.arange(p), aliased), False))
    assert shortfall <= GAP, f"{shortfall:.1e} of the objective remains"
    if (not case.alpha or case.factor is not None) and len(case.y) < 2000:
        assert not oracle.separates(np.setdiff1d(np.arange(p), aliased)), "the separation was missed"
    return "aliased" if len(aliased) else "optimum"


def _fit(case):
    X, names = LAYOUTS[case.layout](case.X), [f"v{j}" for j in range(case.X.shape[1])]
    weight = None if (case.weight == 1).all() else case.weight
    options = {
        "alpha": case.alpha,
        "l1_ratio": case.l1_ratio,
        "penalty_factor": case.factor,
        "bounds": case.bounds,
    }
    has_estimator = case.link == "logit" and case.family != "ordinal"
    if has_estimator and (case.seed % 2 or (case.family == "multinomial" and case.alpha)):
        model = logreg.LogisticRegression(**options).fit(X, case.y, weight)
        return model.intercept_, model.coef_, list(model.aliased_)
    options |= {"family": case.family, "link": case.link, "weights": weight}
    model = logreg.fit(X, case.y, **options, **({} if case.layout == "frame" else {"names": names}))
    coef, aliased = np.nan_to_num(np.atleast_2d(model.coef)), [names.index(name) for name in model.aliased]
    if case.family == "ordinal":
        return model.cutpoints, coef, aliased
    if case.family == "multinomial":
        coef = np.vstack([np.zeros(coef.shape[1]), coef])
    return coef[:, 0], coef[:, 1:], aliased
