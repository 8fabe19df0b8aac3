"""Hosmer and Lemeshow's test, with Fagerland and Hosmer's forms for more than two classes."""

from typing import NamedTuple

import numpy as np

from logreg.families import Family
from logreg.families.theta import Places
from logreg.inference import sums
from logreg.inference.checks.extension import DesignEffect, Extension, design_effect, has_design
from logreg.inference.checks.finding import (
    MOST_FOR_QUICK,
    OK,
    SIGNIFICANT,
    Evidence,
    Finding,
    NotApplicable,
    refuse_penalised,
)
from logreg.inference.validation.own_rows import predicted
from logreg.rows.base import Rows
from logreg.rows.block import Block
from logreg.rows.threads import repeatable

GROUPS = 10
_COARSE = np.uint32(0xFFFF0000)
_EXACT = 1e-6  # a statistic that is only the solver's error


class _Ranking(NamedTuple):
    """What goes to where the rows are."""

    family: Family
    theta: np.ndarray

    def of(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities, and keys that rise with the risk: the bits of the odds, in single precision.

        So rows whose predictions differ only by rounding are tied.
        """
        p, last = predicted(block, self.family, self.theta), self.family.classes - 1
        if last == 1:
            high, low = p[:, 1], p[:, 0]
        else:
            score = np.arange(last + 1) / last if self.family.outcome == "ordered" else np.arange(last + 1) > 0
            high, low = np.einsum("nk,k", p, 1.0 * score), np.einsum("nk,k", p, 1.0 - score)
        with np.errstate(all="ignore"):
            return p, (high / low).astype(np.float32).view(np.uint32)


def hosmer_lemeshow(evidence: Evidence) -> list[Finding]:
    fit = evidence.fit
    if not fit.classes:
        raise NotApplicable("The outcome is a number, and this test counts classes.")
    if fit.group_kind:
        raise NotApplicable("The groups' own effects are fitted to their outcomes, so the test's χ² does not hold.")
    refuse_penalised(fit, "holds the predictions back from the data on purpose; validate() shows their calibration")
    rows, ranking, others = evidence.require_rows(), _Ranking(fit.family, fit.theta), len(fit.classes) - 1
    edges, are_patterns = _edges(rows, ranking, evidence.scale)
    observed, expected = (part * evidence.scale for part in rows.reduce(_counts, ranking, edges))
    df = len(edges) * others - fit.n_parameters
    if not are_patterns:
        df = (len(edges) - 2) * others + (others - 1) * (fit.family.outcome == "ordered")
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = float(np.nansum((observed - expected) ** 2 / expected))
        deviance = 2 * float(np.nansum(observed * np.log(observed / expected)))
    if df < 1 or statistic < _EXACT:
        raise NotApplicable("The model has a parameter for each group of risk, so nothing is left to test.")
    effect = _design_effect(evidence, rows, ranking, edges) if has_design(evidence) else DesignEffect()
    statistic, deviance = statistic / effect.mean, deviance / effect.mean
    # One event where hardly any is expected makes Pearson's statistic huge, but not the deviance.
    is_sparse = expected.min() < 1
    p, judged = effect.p(statistic, df), max(min(statistic, deviance), 0.0) if is_sparse else statistic
    verdict = evidence.verdict(effect.p(judged, df), (judged - df) * effect.mean)
    gap = np.abs(observed - expected).max(axis=1) / observed.sum(axis=1)
    sentence = f"In {len(edges)} groups of risk, observed and predicted frequencies differ by up to {gap.max():.2g}, "
    if verdict != OK:
        sentence += "which is more than chance. A curve, an interaction or another link may fit better."
    elif p >= SIGNIFICANT:
        sentence += "which chance can explain."
    elif effect.p(judged, df) >= SIGNIFICANT:
        sentence += "but the small p rests on a group that expects less than one case of a class."
    else:
        sentence += "which is more than chance with so many rows, but slight."
    if has_design(evidence):
        sentence += effect.remark
    return [Finding(verdict, sentence, "", statistic, df, p)]


def _edges(rows: Rows, ranking: _Ranking, scale: float) -> tuple[np.ndarray, bool]:
    """Each group's highest key, and whether each group has one prediction only.

    Rows in chunks are first tallied by their keys' leading bits, and then exactly where a group ends.
    """
    edges = np.empty(0, np.uint32)
    for _ in range(1 if rows.is_local else 2):
        keys, weights = rows.reduce(_tally, ranking, None if rows.is_local else edges, combine=_merge)
        below = np.cumsum(weights * scale)
        ranks = np.floor(1 + (below[-1] - 1) * np.arange(1, GROUPS) / GROUPS + 1e-6)  # as R's quantile() cuts
        places = np.minimum(np.searchsorted(below, ranks - 1e-6), len(keys) - 1)
        edges = keys if len(keys) <= GROUPS else np.unique(np.append(keys[places], keys[-1]))
    return edges, len(keys) <= GROUPS


def _tally(block: Block, ranking: _Ranking, exact: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    keys = ranking.of(block)[1]
    if exact is not None:
        keys = np.where(np.isin(keys & _COARSE, exact), keys, keys & _COARSE)
    return _distinct(keys, block.weight)


def _distinct(keys: np.ndarray, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    if weights is None:
        return np.unique(keys, return_counts=True)
    distinct, places = np.unique(keys[weights > 0], return_inverse=True)
    return distinct, np.bincount(places, weights[weights > 0])


def _merge(first: tuple, second: tuple) -> tuple[np.ndarray, np.ndarray]:
    return _distinct(*map(np.concatenate, zip(first, second, strict=True)))


def _groups(keys: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """With so few edges, comparing with each is several times as fast as a search."""
    return (keys > edges[:-1, None]).sum(axis=0, dtype=np.uint8).astype(np.intp)


def _counts(block: Block, ranking: _Ranking, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The observed and the expected weight, as [group, class]."""
    (p, keys), weight, size = ranking.of(block), sums.weight_of(block), len(edges)
    group, classes = _groups(keys, edges), range(p.shape[1])
    shares = (1 - block.y, block.y) if len(classes) == 2 else (block.y == k for k in classes)
    observed, expected = ([np.bincount(group, weight * each, size) for each in parts] for parts in (shares, p.T))
    return np.transpose(observed), np.transpose(expected)


def _design_effect(evidence: Evidence, rows: Rows, ranking: _Ranking, edges: np.ndarray) -> DesignEffect:
    """That of the score test for a coefficient for each group."""
    fit, p = evidence.fit, rows.n_columns
    if evidence.is_quick and len(fit.theta) > MOST_FOR_QUICK:
        raise NotApplicable("The model has too many coefficients.")
    rows, places = rows.map(_with_groups, ranking, edges, n_columns=p + len(edges)), Places(fit.family, p + len(edges))
    own = np.append(np.arange(fit.family.channels), places.of_columns(np.arange(p)))
    theta = np.zeros(places.size)
    theta[own] = fit.theta
    centre = sums.centre_of(rows, fit.family) if fit.has_constant and not fit.family.parameters else None
    added = places.split(np.arange(places.size))[1][:, p:]
    extra = np.ravel(added[1:] if fit.family.outcome == "nominal" else added[0])
    with repeatable(theta):
        at = Extension(rows, fit.family, places.centred(theta, centre), centre, own[fit.free])
        return design_effect(evidence, at, at.beyond(extra))


def _with_groups(block: Block, ranking: _Ranking, edges: np.ndarray) -> Block:
    group = _groups(ranking.of(block)[1], edges)
    marks = (group == np.arange(len(edges))[:, None]).astype(np.float64)
    return block.with_matrix(block.matrix.replace(block.n_columns + np.arange(len(edges)), marks))  # past the end
