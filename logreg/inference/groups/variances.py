"""What a mixed model says of its random effects: their variances, their correlations, and each group's own."""

import math

import numpy as np
import pandas as pd

from logreg.data.formula.groups import CONDITIONAL, MIXED
from logreg.engine.groups.random_terms import Effects
from logreg.inference.frames import ResultFrame
from logreg.inference.groups.fit import GroupedFit
from logreg.inference.normal import critical_value

# Of the noise that is added to the linear predictor, in the view of the outcome as that sum's sign.
_LATENT_VARIANCE = {"logit": math.pi**2 / 3, "probit": 1.0, "cloglog": math.pi**2 / 6}


def _require_mixed(fit: GroupedFit, purpose: str) -> None:
    if fit.kind != MIXED:
        raise ValueError(f"only a model with random effects, such as (1 | g), has {purpose}")


def deviations(effects: Effects, level: float) -> np.ndarray:
    """Each term's standard deviation and its limits, as [term, 3].

    An estimated variance v is close to normal on the scale log(v + τ), where τ is the sampling variance of a group's
    effect, so the interval is Wald's there. At v = 0 it ends where a parabola through the likelihood says.
    """
    critical, (squares, cubes) = critical_value(level), effects.information
    variance = np.square(effects.root).sum(axis=1)
    error = 2 * np.linalg.norm(np.einsum("jk,jkm->jm", effects.root, effects.moves), axis=1)
    scale = np.maximum(squares / cubes, variance)
    limits = variance + scale * np.expm1(np.outer([-1, 1], np.minimum(critical * error / scale, 300)))
    # Wald's error is too large near 0, where the likelihood is far from a parabola in the standard deviation.
    slope = effects.slope
    edge = critical**2 / (slope + np.sqrt(slope**2 + critical**2 * squares / 2))
    limits[1] = np.where(variance > 0, limits[1], scale * np.expm1(edge / scale))
    return np.sqrt(np.maximum([variance, *limits], 0)).T


def variances(fit: GroupedFit, level: float) -> pd.DataFrame:
    _require_mixed(fit, "variances")
    values = np.vstack([deviations(effects, level) for effects in fit.effects])
    groups, terms = zip(*((each.levels.name, name) for each in fit.groupings for name in each.names), strict=True)
    return ResultFrame({"group": groups, "term": terms, **dict(zip(("sd", "lower", "upper"), values.T, strict=True))})


def correlation_matrix(effects: Effects) -> np.ndarray:
    """NaN for a term without variance. Where L has lost rank, a correlation of ±1 is exactly that."""
    with np.errstate(invalid="ignore"):
        units = effects.root / np.linalg.norm(effects.root, axis=1, keepdims=True)
    matrix = np.einsum("jl,kl->jk", units, units)
    return np.where(np.abs(matrix) > 1 - 1e-14, np.sign(matrix), matrix)


def correlations(fit: GroupedFit, group: str) -> pd.DataFrame:
    _require_mixed(fit, "correlations")
    at = fit.place_of(group)
    return ResultFrame(correlation_matrix(fit.effects[at]), fit.groupings[at].names, fit.groupings[at].names)


def intraclass(fit: GroupedFit) -> dict[str, float]:
    """Each factor's share of the latent variance; nothing for a likelihood that has no such variance."""
    _require_mixed(fit, "an intraclass correlation")
    link = "logit" if fit.family.has_odds else fit.family.link
    if fit.family.outcome != "binary" or link not in _LATENT_VARIANCE:
        return {}
    total = sum(fit.mean_variances) + _LATENT_VARIANCE[link]
    return {each.levels.name: own / total for each, own in zip(fit.groupings, fit.mean_variances, strict=True)}


def group_effects(fit: GroupedFit, group: str, level: float) -> pd.DataFrame:
    if fit.kind == CONDITIONAL:
        fit.refuse("group_effects()")
    at, critical = fit.place_of(group), critical_value(level)
    labels, effects = fit.groupings[at].levels.labels(), fit.effects[at]
    if fit.kind != MIXED:
        return ResultFrame({"estimate": effects}, labels)
    means, errors = effects.means.ravel(), np.sqrt(np.einsum("jjg->jg", effects.covariances)).ravel()
    columns = {"estimate": means, "se": errors, "lower": means - critical * errors, "upper": means + critical * errors}
    index = labels.take(np.tile(np.arange(len(labels)), len(effects.means)))
    return ResultFrame({"term": np.repeat(fit.groupings[at].names, len(labels)), **columns}, index)
