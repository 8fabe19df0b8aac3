"""Whether each term of an ordinal model has one effect at all cutpoints."""

from dataclasses import replace

import numpy as np

from logreg.families import Family
from logreg.families.theta import Places
from logreg.inference import sums
from logreg.inference.checks.extension import DesignEffect, Extension, design_effect, has_design
from logreg.inference.checks.finding import (
    MOST_FOR_QUICK,
    NOT_APPLICABLE,
    OK,
    SIGNIFICANT,
    Evidence,
    Finding,
    NotApplicable,
    aliased,
    refuse_penalised,
)
from logreg.inference.checks.terms import Term, terms_of
from logreg.rows.base import Request, Sums
from logreg.rows.block import Block
from logreg.rows.threads import add, repeatable

_LARGEST = 4000  # entries of θ, with a slope for each column and cutpoint
_MOST_WORK = 2e10  # products in one Hessian for each term, beyond which refits would take minutes
_MOST_STEPS, _MOST_HALVINGS = 40, 12
_CONVERGED = 1e-13  # the predicted decrease, relative to the loss
_FAR_CROSSED = 5.0


class _MovingCutpoints(Family):
    """The ordinal likelihood, with slopes in each cutpoint too."""

    @property
    def predictors(self) -> int:  # type: ignore[override]
        return self.channels


def proportional_odds(evidence: Evidence) -> list[Finding]:
    fit = evidence.fit
    if fit.family.outcome != "ordered" or len(fit.classes) < 3:
        raise NotApplicable("It is for ordinal models of three or more classes.")
    if fit.group_kind:
        raise NotApplicable("It is not offered for a model with groups.")
    refuse_penalised(fit, "keeps the fit from the likelihood's maximum, which the test needs")
    if not (terms := terms_of(fit)):
        raise NotApplicable("The model has no slopes.")
    rows, family = evidence.require_rows(), _MovingCutpoints(fit.family.name, fit.family.link, fit.family.classes)
    places = Places(family, rows.n_columns)
    if places.size > (MOST_FOR_QUICK if evidence.is_quick else _LARGEST):
        raise NotApplicable(f"It is offered for up to {_LARGEST:,} columns times classes.")
    theta, centre = np.pad(fit.theta, (0, places.size - len(fit.theta))), sums.centre_of(rows, fit.family)
    refits = not evidence.is_quick and len(terms) * (rows.n_rows + 20 * places.size) * places.size**2 < _MOST_WORK
    with repeatable(theta):
        at = Extension(rows, family, places.centred(theta, centre), centre, np.flatnonzero(fit.free))
        return [_test(evidence, at, term, refits) for term in terms]


def _test(evidence: Evidence, at: Extension, term: Term, refits: bool) -> Finding:
    fit, places = evidence.fit, Places(at.family, at.rows.n_columns)
    columns = term.columns[fit.free[fit.places.of_columns(term.columns)]]
    extra = places.split(np.arange(places.size))[1][2:, columns].ravel()  # the first cutpoint's slope is the term's own
    if not len(extra):
        return aliased(term.name)
    if not (df := (directions := at.beyond(extra)).shape[1]):
        return Finding(NOT_APPLICABLE, f"The rows say nothing of how {term.name} differs by cutpoint.", term.name)
    effect = design_effect(evidence, at, directions) if has_design(evidence) else DesignEffect()
    best = _refit(at, extra) if refits else None
    gain = np.square(at.gradient @ directions).sum() if best is None else max(2 * (at.loss - best.loss), 0.0)
    statistic = float(gain * evidence.scale / effect.mean)
    p = effect.p(statistic, df)
    verdict = evidence.verdict(p, (statistic - df) * effect.mean)
    if verdict != OK:
        sentence = f"The effect of {term.name} differs between the cutpoints"
        if best is not None and len(columns) == 1:
            slopes = places.split(best.theta)[1][:, columns[0]]
            sentence += f" (from {slopes[0]:.3g} at the first to {slopes[0] - slopes[-1]:.3g} at the last)"
        sentence += ". A multinomial model does not assume one effect."
    elif p < SIGNIFICANT:
        sentence = f"The effect of {term.name} differs between the cutpoints, but only slightly."
    else:
        sentence = f"There is no sign that the effect of {term.name} differs between the cutpoints."
    if best is None and not evidence.is_quick:
        why = "the cutpoints would cross far in a refit" if refits else "refits would take long"
        sentence += f" This is a score test, since {why}."
    if has_design(evidence):
        sentence += effect.remark
    return Finding(verdict, sentence, term.name, statistic, df, p)


def _refit(at: Extension, extra: np.ndarray) -> Extension | None:
    """Newton's method with these entries free too. The engine's checks and starts assume cutpoints in order.

    None if there is no maximum: where a level lacks a middle class, that class's probability runs below 0.
    """
    at = replace(at, base=np.append(at.base, extra), sums_of=_sums_by_class)
    for _ in range(_MOST_STEPS):
        along = at.gradient @ at.within
        if along @ along < _CONVERGED * at.loss:
            crossing = at.rows.reduce(_crossing, at.family, at.theta, at.centre, combine=max)
            return at if crossing < _FAR_CROSSED else None
        trials = (replace(at, theta=at.theta - at.within @ along / 2**k) for k in range(_MOST_HALVINGS))
        if (better := next((each for each in trials if each.is_finite and each.loss <= at.loss), None)) is None:
            break
        at = better
    return None


def _sums_by_class(block: Block, request: Request) -> Sums:
    """As in R's clm, cutpoints may cross in a row unless its class lies between them.

    The kernel refuses any crossing, so for each class the cutpoints that it does not read are put in order.
    """
    family, total = request.family, None
    constants, slopes = Places(family, block.n_columns).split(request.theta)
    channels, has_weight = np.arange(family.channels), sums.weight_of(block) > 0
    for k in range(family.classes):
        if len(rows := np.flatnonzero((block.y == k) & has_weight)):
            read = np.append(0, channels[1:].clip(k, k + 1))
            theta = np.append(constants[read] + channels - read, slopes[read])
            total = add(total, block.take(rows).sums(request._replace(theta=theta)))
    return total  # type: ignore[return-value]


def _crossing(block: Block, family: Family, theta: np.ndarray, centre: np.ndarray) -> float:
    """The most by which a row's cutpoint lies below the one before it."""
    z = block.matrix.scores(*Places(family, block.n_columns).split(theta), None, centre)
    return float(-np.diff(z[1:, sums.weight_of(block) > 0], axis=0).min(initial=0))
