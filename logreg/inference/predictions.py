"""The predictions for some coded rows, and their confidence limits."""

from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np

from logreg.data.new_rows import NewRows
from logreg.inference import sums
from logreg.inference.covariance import SINGULAR, quadratic_form
from logreg.inference.estimability import warn
from logreg.inference.fit import Equation, Fit
from logreg.rows.matrix import as_matrix


class Interval(NamedTuple):
    estimate: np.ndarray
    lower: np.ndarray
    upper: np.ndarray


@singledispatch
def predictions(equation: Equation, rows: NewRows) -> np.ndarray:
    """Each class's probability as [row, class], or the mean in one column. NaN in a row that is not estimable."""
    intercept, coef = equation.places.split(equation.theta)
    if equation.family.classes:
        values = rows.matrix.predict(equation.family, intercept, coef, rows.offset, rows.extra)
    else:
        values = _at_scores(equation, rows.matrix.scores(intercept, coef, rows.offset), rows.extra)
    if equation.aliasing and (lost := (broken := equation.aliasing.broken_by(rows.matrix)) >= 0).any():
        values[lost] = np.nan
        reason = equation.aliasing.reason(broken[lost.argmax()], equation.columns)
        warn(f"The prediction is NaN in some rows: {reason}.")
    return values


def _at_scores(equation: Equation, z: np.ndarray, extra: np.ndarray | None) -> np.ndarray:
    if equation.classes:
        return as_matrix(z.T).predict(equation.family, np.zeros(len(z)), np.eye(len(z)), extra=extra)
    return equation.family.mean(z, sums.beside(0.0, extra))[0].reshape(-1, 1)


@singledispatch
def interval(fit: Fit, rows: NewRows, level: float) -> Interval:
    critical, covariance = fit.distribution.critical_value(level), fit.require_covariance()
    z, estimate = fit.scores(rows), predictions(fit, rows)
    lower, upper = np.empty_like(estimate), np.empty_like(estimate)
    is_singular = False
    for part, of_scores in covariance.of_scores(rows.matrix, fit.family):
        at, extra = z[:, part].copy(), None if rows.extra is None else rows.extra[part]
        if sums.has_many_classes(fit.family):
            lower[part], upper[part] = _on_the_logit_scale(fit, at, of_scores, critical)
        else:
            lower[part], upper[part] = _through_the_link(fit, at, extra, of_scores, critical)
        is_singular |= bool(covariance.blind.size and (np.isnan(of_scores[0, 0]) & ~np.isnan(z[0, part])).any())
    if is_singular:
        warn(f"Some predictions have no interval: {SINGULAR}.")
    if fit.aliasing:
        lower[np.isnan(estimate)] = upper[np.isnan(estimate)] = np.nan
    return Interval(estimate, lower, upper)


def _through_the_link(fit: Fit, z: np.ndarray, extra: Any, covariance: np.ndarray, critical: float) -> tuple:
    """The mean at the two points of z's confidence ellipsoid where, to first order, it is least and greatest."""
    slope = np.eye(len(z), 1) * np.ones(z.shape[1])
    if len(z) > 1:
        found = fit.family.mean(z, sums.beside(0.0, extra))[1]
        size = np.abs(found).max(axis=0)
        np.divide(found, size, out=slope, where=size > 0)
    error = np.sqrt(np.maximum(quadratic_form(slope, covariance), np.finfo(float).tiny))
    margin = critical * np.einsum("cdn,dn->cn", covariance, slope) / error
    below, above = _at_scores(fit, z - margin, extra), _at_scores(fit, z + margin, extra)
    lower, upper = np.minimum(below, above), np.maximum(below, above)
    if fit.family.is_derived:  # a user's mean may turn, or have a pole, between the two
        centre = _at_scores(fit, z, extra)
        outside = (centre < lower - 1e-12 * np.abs(lower)) | (centre > upper + 1e-12 * np.abs(upper))
        lower[outside] = upper[outside] = np.nan
    return lower, upper


def _on_the_logit_scale(fit: Fit, z: np.ndarray, covariance: np.ndarray, critical: float) -> tuple:
    """The delta method for log(P / (1 − P)), which keeps the limits between 0 and 1."""
    terms = [sums.class_terms(fit.family, z, k) for k in range(len(fit.classes))]
    p = np.column_stack([probability for probability, _, _ in terms])
    variance_of_log = np.column_stack([quadratic_form(slope, covariance) for _, slope, _ in terms])
    rest = np.einsum("nk,kj->nj", p, 1 - np.eye(p.shape[1])).clip(np.finfo(float).tiny)  # 1 − P without cancellation
    odds = np.exp(np.minimum(critical * np.sqrt(np.maximum(variance_of_log, 0)) / rest, 700))
    return p / (p + rest * odds), p * odds / (p * odds + rest)
