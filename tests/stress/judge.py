"""Fit one problem through a public interface, and hold the outcome against the oracle."""

import re
import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np

import logreg

from . import existence
from .case import level_name
from .oracle import Oracle

# A small problem with no other traits is well conditioned, and its probabilities are held to six digits.
MILD = {"tall", "factor", "long-path", "weights", "two-row-level", "aliased", "correlated", "zeros"}
MILD |= {"sorted", "zero-weights", "extreme-scales", "collinear", "rare-class"}


class WrongAnswer(AssertionError):
    """Its arguments are the kind of fault and the details."""


class Answer(NamedTuple):
    alpha: float
    leads: np.ndarray  # the intercepts or the cutpoints
    coef: np.ndarray  # a row for each predictor
    aliased: list = ()
    probabilities: np.ndarray | None = None


def require(condition, reason, details=""):
    if not condition:
        raise WrongAnswer(reason, details)


def tolerances(case):
    """What the defaults promise: the objective's relative gap, and the error in any row's probabilities."""
    has_l1 = case.alpha * case.l1_ratio > 0
    if not case.is_large and MILD.issuperset(case.traits):
        return 1e-8, 1e-6
    return 1e-6 if has_l1 and (case.is_large or case.truth) else 1e-8, 1e-2 if has_l1 else 1e-3


def judge(case, fit=None):
    """ "optimum", "aliased", "separated" or "underflow". Anything else raises."""
    try:
        with warnings.catch_warnings(record=True, action="always") as caught:
            answers = (fit or fit_publicly)(case)
    except logreg.SeparationError as error:
        _check_separation(case, error)
        return "separated"
    except logreg.ConvergenceError as error:
        require("underflows" in str(error) and case.truth is None, "ConvergenceError", str(error))
        unpenalised = Oracle(replace(case, alpha=0.0, bounds=None))
        require(existence.separates(unpenalised, range(case.width)), "ConvergenceError", "the loss cannot reach 0")
        return "underflow"
    oracle, aliased = Oracle(case), [int(j) for j in answers[-1].aliased]
    _check_existence(oracle, aliased)
    for warning in caught:  # the only one that is due says that columns were dropped
        require(aliased and warning.category is not RuntimeWarning, "warning", str(warning.message))
    for answer in answers:
        _check_optimum(oracle, answer)
    return "aliased" if aliased else "optimum"


def _check_separation(case, error):
    named = {int(name[1:]) for name in error.columns if re.fullmatch(r"[vx]\d+", name)}
    if case.truth is None:
        require(existence.separates(Oracle(case), list(named)), "false separation", f"{error.columns} do not separate")
        return
    separating, _, levels = case.truth
    require(not case.alpha and (separating or levels), "false separation", str(error))
    if case.layout == "formula":
        mentioned = set(re.findall(r"level\d+", str(error)))
        names_level = len(mentioned) <= 10 and mentioned & set(map(level_name, levels))
    else:  # as bare dummies, the reference has no name
        names_level = 0 in levels or any(case.X.shape[1] + level - 1 in named for level in levels)
    is_cut_short = len(error.columns) >= 10 and case.layout != "formula"
    require(names_level or is_cut_short or any(named >= each for each in separating), "separation misnamed", str(error))


def _check_existence(oracle, aliased):
    case = oracle.case
    if case.truth is not None:
        is_separated = not case.alpha and (case.truth.separating or case.truth.levels)
        must = may = [] if case.alpha else case.truth.aliased
    elif not case.alpha or case.factor is not None:
        is_separated = existence.separates(oracle, np.setdiff1d(np.arange(case.width), aliased))
        must, may = existence.aliased(oracle)
        if case.bounds and not case.alpha:  # where no bound is met, logreg.fit gives the fit without them
            may += existence.aliased(Oracle(replace(case, bounds=None)))[1]
    else:
        is_separated, must, may = False, [], []
    require(not is_separated, "missed separation")
    require(set(aliased) <= set(may), "false aliasing", f"dropped {aliased}, but only {may} repeat earlier columns")
    require(case.alphas is not None or set(must) <= set(aliased), "missed aliasing", f"dropped {aliased}, not {must}")


def _check_optimum(oracle, answer):
    gap, error = tolerances(oracle.case)
    oracle.penalise(answer.alpha)
    point, of_fills = oracle.at(answer.leads, answer.coef), oracle.loss_of_fills(answer.leads, answer.coef)
    value, where = point.value + of_fills.sum(), f"at alpha={answer.alpha:.3g}"
    require(np.isfinite(value), "objective", f"it is not finite {where}")
    require((oracle.lower <= point.theta).all() and (point.theta <= oracle.upper).all(), "broken bound", where)
    best = oracle.optimum(point, answer.aliased, gap, error, enough=value * (1 - gap))
    require(best is not None, "the oracle did not settle", where)
    require(best.value >= value * (1 - gap), "objective", f"at least {1 - best.value / value:.1e} remains {where}")
    expected = oracle.probabilities(best)
    worst = max(abs(oracle.probabilities(point) - expected).max(), -np.expm1(-of_fills.max(initial=0)))
    require(worst <= error, "probabilities", f"a row is off by {worst:.1e}, above {error:.0e}, {where}")
    if answer.probabilities is not None:
        worst = abs(answer.probabilities[oracle.used] - expected).max()
        require(worst <= error, "predict_proba", f"a row is off by {worst:.1e}, though the coefficients are right")


def fit_publicly(case):
    X, weight = case.data(), None if (case.weight == 1).all() else case.weight
    options = {"l1_ratio": case.l1_ratio, "penalty_factor": case.factor, "bounds": case.bounds}
    if case.alphas is not None:
        return _path(case, X, sample_weight=weight, **options)
    has_estimator = case.link == "logit" and case.family != "ordinal" and case.layout != "formula"
    prefers_estimator = (case.seed if case.truth is None else case.seed // 10) % 2
    if has_estimator and (prefers_estimator or (case.family == "multinomial" and case.alpha)):
        model = logreg.LogisticRegression(alpha=case.alpha, **options).fit(X, case.y, weight)
        return [Answer(case.alpha, model.intercept_, model.coef_, list(model.aliased_), model.predict_proba(X))]
    return [_model(case, X, alpha=case.alpha, family=case.family, link=case.link, weights=weight, **options)]


def _path(case, X, **options):
    """The last fit of the path, and one other."""
    path = logreg.path(X, case.y, alphas=case.alphas, family=case.family, link=case.link, **options)
    leads = path.cutpoints if case.family == "ordinal" else path.intercepts
    picks = case.seed // 10 % (len(case.alphas) - 1), -1
    return [Answer(path.alphas[i], np.atleast_1d(leads[i]), np.atleast_2d(path.coefs[i])) for i in picks]


def _model(case, X, **options):
    names = [f"v{j}" for j in range(case.width)]
    if case.layout == "formula":
        model = logreg.fit(f"y ~ {' + '.join(X.columns)}", X.assign(y=case.y), **options)
    else:
        model = logreg.fit(X, case.y, **options, **({} if case.layout == "frame" else {"names": names}))
    coef, aliased = (
        np.nan_to_num(np.atleast_2d(model.coef)),
        [model.names[-case.width :].index(n) for n in model.aliased],
    )
    if case.family == "multinomial" and len(coef) < case.classes:
        coef = np.vstack([np.zeros(coef.shape[1]), coef])
        coef = _least_penalised(coef, case.l1_ratio) if case.alpha else coef
    leads = model.cutpoints if case.family == "ordinal" else coef[:, 0]
    predicted = model.predict_proba(X)
    predicted = np.column_stack([1 - predicted, predicted]) if predicted.ndim == 1 else predicted
    return Answer(case.alpha, leads, coef[:, -case.width :], aliased, predicted)


def _least_penalised(coef, l1_ratio):
    """A model reports each class against the first, but the penalty treats all alike. This undoes that shift."""
    balances = np.linspace(-1, 1, len(coef) + 1)[:, None]  # the mean sign of a column's entries
    between_kinks = coef.mean(axis=0) + balances * l1_ratio / (1 - l1_ratio or np.inf)
    shifted = coef - np.vstack([coef, between_kinks])[:, None]
    penalties = (l1_ratio * abs(shifted) + (1 - l1_ratio) * shifted**2 / 2).sum(axis=1)
    return shifted[penalties.argmin(axis=0), :, np.arange(coef.shape[1])].T
