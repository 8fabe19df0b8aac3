"""Fox and Monette's generalised variance inflation factors."""

from collections.abc import Callable
from functools import partial

import numpy as np

from logreg.families import Family
from logreg.inference import sums
from logreg.inference.checks.finding import (
    BAD,
    DOUBTFUL,
    MOST_FOR_QUICK,
    OK,
    Evidence,
    Finding,
    NotApplicable,
    aliased,
    refuse_penalised,
)
from logreg.inference.checks.terms import Term, terms_of
from logreg.inference.whitening import inverse_root
from logreg.rows.block import Block
from logreg.rows.threads import repeatable

_HIGH, _VERY_HIGH = 5, 10  # for each coefficient


def variance_inflation(evidence: Evidence) -> list[Finding]:
    fit = evidence.fit
    refuse_penalised(fit, "leaves the fit without variances to compare")
    if not (fit.has_constant or fit.group_kind):
        raise NotApplicable("Without an intercept, the factors would measure the columns' means, not collinearity.")
    terms = terms_of(fit)
    if len(terms) < 2:
        raise NotApplicable("The model has fewer than two terms.")
    if fit.covariance is None or (evidence.is_quick and len(fit.theta) > MOST_FOR_QUICK):
        raise NotApplicable("The model has too many coefficients.")
    own = [at[fit.free[at]] for at in (fit.places.of_columns(term.columns) for term in terms)]
    inflation = _Inflation(_root(evidence), np.concatenate(own))
    findings, linked = [], _linked_terms(terms)
    joint = {group: np.concatenate([own[i] for i in group]) for group in set(linked)}
    each = {group: np.exp(inflation.log(at) / len(at)) for group, at in joint.items() if len(at)}
    for term, at, group in zip(terms, own, linked, strict=True):
        if not len(at):
            findings.append(aliased(term.name))
            continue
        log = inflation.log(at) if len(group) > 1 else len(at) * np.log(each[group])
        verdict = BAD if each[group] > _VERY_HIGH else DOUBTFUL if each[group] > _HIGH else OK
        sentence = f"Overlap with the other terms widens the intervals of {term.name} {np.exp(log / len(at) / 2):,.2f} "
        if len(group) > 1 and verdict == OK and log / len(at) > np.log(_HIGH):
            sentence += "times, as is usual and harmless among terms that share a variable."
        else:
            sentence += "times." if verdict == OK else "times, so its effect is hard to tell from theirs."
        with np.errstate(over="ignore"):
            findings.append(Finding(verdict, sentence, term.name, float(np.exp(log)), len(at)))
    return findings


class _Inflation:
    """A set's factor is the determinant of its block of the covariance, times that of its block of the inverse."""

    def __init__(self, root: np.ndarray, positions: np.ndarray) -> None:
        self.place = np.zeros(len(root), np.intp)
        self.place[positions] = np.arange(len(positions))
        with repeatable(root):
            self.root = _triangle((root[positions] / np.linalg.norm(root[positions], axis=1)[:, None]).T)
            self.inverse = np.linalg.inv(self.root).T

    def log(self, positions: np.ndarray) -> float:
        parts = (each[:, self.place[positions]] for each in (self.root, self.inverse))
        if len(positions) == 1:
            return float(np.log(np.square(next(parts)).sum() * np.square(next(parts)).sum()))
        with repeatable(self.root):
            return 2 * sum(np.log(np.abs(_triangle(part).diagonal())).sum() for part in parts)


def _triangle(columns: np.ndarray) -> np.ndarray:
    return np.asarray(np.linalg.qr(columns, "r"))


def _root(evidence: Evidence) -> np.ndarray:
    """Of the model's own covariance. A sandwich from few clusters would show collinearity where there is none."""
    fit = evidence.fit
    if fit.errors == "model":
        return fit.require_covariance().root
    if fit.group_kind or evidence.share < 1:  # a sample may miss a rare level
        raise NotApplicable("The factors need the model's own covariance: fit without robust or clustered errors.")
    return inverse_root(evidence.require_rows(), fit.family, partial(_curvature, fit.family, fit.theta), fit.free)


def _curvature(family: Family, theta: np.ndarray, block: Block) -> Callable:
    z, weight = sums.scores(block, family, theta), sums.weight_of(block)
    curves = [family.loss(z, block.outcomes, against=c)[2] * weight for c in range(family.channels)]
    return lambda c, d, rows: curves[c][d, rows]


def _linked_terms(terms: list[Term]) -> list[frozenset[int]]:
    """For each term, those linked to it by shared variables. They overlap by design, so they are judged together."""
    linked = [frozenset([i]) for i in range(len(terms))]
    first: dict[str, int] = {}
    for i, term in enumerate(terms):
        for name in term.variables:
            joined = linked[i] | linked[first.setdefault(name, i)]
            for j in joined:
                linked[j] = joined
    return linked
