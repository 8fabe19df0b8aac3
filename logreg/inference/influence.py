"""Residuals, leverage and Cook's distance. With `weights=`, each is that of one copy of the row."""

from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from logreg.data.new_rows import NewRows
from logreg.inference import sums
from logreg.inference.covariance import quadratic_form, score_covariances
from logreg.inference.fit import Fit
from logreg.inference.predictions import predictions
from logreg.inference.totals import saturated_losses
from logreg.inference.whitening import inverse_root
from logreg.rows.block import Block

if TYPE_CHECKING:
    import pandas as pd

KINDS = ("deviance", "pearson", "response")


def residuals(fit: Fit, kind: str) -> np.ndarray:
    if kind not in KINDS:
        raise ValueError(f"kind must be one of {', '.join(map(repr, KINDS))}, not {kind!r}")
    if kind not in _kinds(fit):
        raise ValueError(f'this likelihood states no variance, so it has no {kind} residuals: use "deviance"')
    block = fit.intact_training("residuals()", in_memory=True).block()
    return _residuals(fit, block, predictions(fit, NewRows.of(block)), kind)


def _kinds(fit: Fit) -> tuple[str, ...]:
    return ("deviance", "response") if fit.family.is_derived and not fit.classes else KINDS


def _loss(fit: Fit, block: Block) -> np.ndarray:
    return fit.family.loss(sums.scores(block, fit.family, fit.theta), block.outcomes)[0]


def _residuals(fit: Fit, block: Block, fitted: np.ndarray, kind: str) -> np.ndarray:
    y = block.y
    if not fit.classes:
        return _of_numbers(fit, block, fitted[:, 0], kind)
    if sums.has_many_classes(fit.family):  # among several classes a residual has a size but no sign
        if kind == "response":
            return np.eye(fitted.shape[1])[y.astype(np.intp)] - fitted
        loss = _loss(fit, block)
        return np.sqrt(2 * loss if kind == "deviance" else np.expm1(loss))
    response = y * fitted[:, 0] - (1 - y) * fitted[:, 1]  # y − P, accurate in both tails
    trials = 1 if block.trials is None else block.trials
    if kind == "response":
        return response
    if kind == "pearson":
        return response * np.sqrt(trials / np.maximum(fitted[:, 0] * fitted[:, 1], np.finfo(float).tiny))
    excess = _loss(fit, block) - (0 if block.trials is None else fit.family.saturated_loss(y))
    return np.copysign(np.sqrt(2 * trials * np.maximum(excess, 0)), response)


def _of_numbers(fit: Fit, block: Block, mean: np.ndarray, kind: str) -> np.ndarray:
    if kind != "deviance":
        variance = np.maximum(mean * (1 - mean), np.finfo(float).tiny) if kind == "pearson" else 1  # of a share
        return (block.y - mean) / np.sqrt(variance)
    z, family = sums.scores(block, fit.family, fit.theta), fit.family
    loss, slope, _ = family.loss(z, block.outcomes)
    excess = np.maximum(loss - saturated_losses(block, family, fit.theta), 0)
    # Positive where the row asks for a higher mean. A censored row may do so although its y is below the mean.
    return np.copysign(np.sqrt(2 * excess), -slope[0] * np.sign(family.mean(z, block.outcomes)[1][0]))


def influence(fit: Fit) -> "pd.DataFrame":
    import pandas as pd

    from logreg.inference.frames import ResultFrame

    fit.require_covariance()
    training = fit.intact_training("influence()", in_memory=True)
    block = training.block()
    fitted = predictions(fit, NewRows.of(block))
    many = sums.has_many_classes(fit.family)
    columns = {"fitted": fitted[np.arange(len(fitted)), block.y.astype(np.intp)] if many else fitted[:, -1]}
    for kind in _kinds(fit)[:2]:
        columns[kind] = _residuals(fit, block, fitted, kind)
    columns["leverage"], columns["cooks"] = _leverage_and_cooks(fit, block)
    used = training.marks()
    if training.index is None:
        index = pd.Index(np.flatnonzero(used))
    else:
        index = training.index.view() if used.all() else training.index[used]
    index = index.rename("row") if list(index.names) == [None] else index
    return ResultFrame(np.array(list(columns.values())).T, index, _headings(*columns).view(), copy=False)


@cache
def _headings(*names: str) -> "pd.Index":
    """Making an index of text takes pandas longer than a small model's influence does."""
    import pandas as pd

    return pd.Index(names)


def _information(fit: Fit, block: Block) -> np.ndarray:
    """Each row's expected information about z, as [channel, channel, row]; for a number's likelihood, the observed."""
    z, family = sums.scores(block, fit.family, fit.theta), fit.family

    def hessian(y: np.ndarray | float) -> np.ndarray:
        return np.array([family.loss(z, y, against=c)[2] for c in range(family.channels)])

    if family.is_derived and not fit.classes:
        return hessian(block.outcomes)
    if family.is_derived:
        chances = enumerate(predictions(fit, NewRows.of(block)).T)
        return np.sum([np.where(p > 0, p * hessian(sums.beside(k, block.extra)), 0) for k, p in chances], axis=0)
    terms = (sums.class_terms(family, z, k) for k in range(len(fit.classes) or 2))
    return sum(p * slope * slope[:, None] for p, slope, _ in terms)  # type: ignore[return-value]


def _leverage_and_cooks(fit: Fit, block: Block) -> tuple[np.ndarray, np.ndarray]:
    """For V the covariance of a row's z, leverage is tr(W V). Deleting the row is one Newton step."""
    family, weight = fit.family, sums.weight_of(block)
    if fit.weighting == "sampling_weights":
        own = weight = weight / sums.copies_of(block).mean()
    else:
        own = np.ones(block.n_rows) if block.trials is None else block.trials
    information = _information(fit, block)
    if family.is_canonical and not family.is_derived and fit.errors == "model":  # observed and expected are the same
        root = fit.require_covariance().root
    else:
        root = inverse_root(block, family, lambda _: lambda c, d, at: weight[at] * information[c, d, at], fit.free)

    information *= own
    slope = own * family.loss(sums.scores(block, family, fit.theta), block.outcomes)[1]
    leverage, cooks = np.empty(block.n_rows), np.empty(block.n_rows)
    for rows, covariance in score_covariances(block.matrix, family, root):
        hat = np.einsum("cdn,den->nce", information[:, :, rows], covariance)
        leverage[rows] = np.einsum("ncc->n", hat)
        cooks[rows] = quadratic_form(_undo_own_pull(hat, slope[:, rows]), covariance)
    return leverage, cooks / max(int(fit.free.sum()), 1)


def _undo_own_pull(hat: np.ndarray, slope: np.ndarray) -> np.ndarray:
    """(I − hat)⁻¹ slope in each row; NaN for a row that alone determines a parameter."""
    rest = np.eye(len(slope)) - hat
    if len(slope) == 1:
        return slope / np.where(rest[:, 0, 0] > 1e-10, rest[:, 0, 0], np.nan)
    rest[np.linalg.det(rest) < 1e-10] = np.nan
    return np.linalg.solve(rest, slope.T[:, :, None])[:, :, 0].T
