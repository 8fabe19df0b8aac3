"""Residuals, leverage and Cook's distance. With `weights=`, each is that of one copy of the row."""

from typing import TYPE_CHECKING

import numpy as np

from logreg.data.new_rows import NewRows
from logreg.families import Family
from logreg.inference import sums
from logreg.inference.totals import saturated_loss
from logreg.inference.variances import quadratic_form, score_covariances, square_root, uncentre
from logreg.model.prediction import fitted_values
from logreg.rows.block import Block

if TYPE_CHECKING:
    import pandas as pd

    from logreg.model.model import Model

KINDS = ("deviance", "pearson", "response")


def residuals(model: "Model", kind: str) -> np.ndarray:
    if kind not in KINDS:
        raise ValueError(f"kind must be one of {', '.join(map(repr, KINDS))}, not {kind!r}")
    if kind != "response" and not model.state.classes:
        raise ValueError(f'a derived likelihood states no variance, so it has no {kind} residuals: use "response"')
    block = model.data_in_memory("residuals()").block()
    return _residuals(model, block, fitted_values(model, NewRows(block.matrix, block.offset)), kind)


def _loss(model: "Model", block: Block) -> np.ndarray:
    return model.family.loss(sums.scores(block, model.family, model.state.theta), block.y)[0]


def _residuals(model: "Model", block: Block, fitted: np.ndarray, kind: str) -> np.ndarray:
    y = block.y
    if not model.state.classes:
        return y - fitted[:, 0]
    if model.family.channels > 1:  # among several classes a residual has a size but no sign
        if kind == "response":
            return np.eye(fitted.shape[1])[y.astype(np.intp)] - fitted
        loss = _loss(model, block)
        return np.sqrt(2 * loss if kind == "deviance" else np.expm1(loss))
    response = y * fitted[:, 0] - (1 - y) * fitted[:, 1]  # y − P, accurate in both tails
    trials = 1 if block.trials is None else block.trials
    if kind == "response":
        return response
    if kind == "pearson":
        return response * np.sqrt(trials / np.maximum(fitted[:, 0] * fitted[:, 1], np.finfo(float).tiny))
    excess = _loss(model, block) - (0 if block.trials is None else saturated_loss(y))
    return np.copysign(np.sqrt(2 * trials * np.maximum(excess, 0)), response)


def influence(model: "Model") -> "pd.DataFrame":
    import pandas as pd

    model.free_covariance()
    training = model.data_in_memory("influence()")
    block, n_classes = training.block(), len(model.state.classes)
    z = sums.scores(block, model.family, model.state.theta)
    fitted = fitted_values(model, NewRows(block.matrix, block.offset))
    many = model.family.channels > 1
    columns = {"fitted": fitted[np.arange(len(fitted)), block.y.astype(np.intp)] if many else fitted[:, -1]}
    for kind in ("deviance", "pearson") if n_classes else ("response",):
        columns[kind] = _residuals(model, block, fitted, kind)
    columns["leverage"], columns["cooks"] = _leverage_and_cooks(model, block, z)
    return pd.DataFrame(columns, pd.Index(np.flatnonzero(training.marks()), name="row"))


def _information(family: Family, n_classes: int, z: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each row's expected information about z, as [channel, channel, row]; without classes, the observed."""
    if not n_classes:
        return family.loss(z, y)[2][None]
    terms = (sums.class_terms(family, z, k) for k in range(n_classes))
    return sum(p * slope * slope[:, None] for p, slope, _ in terms)  # type: ignore[return-value]


def _leverage_and_cooks(model: "Model", block: Block, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For V the covariance of a row's z, leverage is tr(W V). Deleting the row is one Newton step."""
    family, free, weight = model.family, model.state.free, sums.weight_of(block)
    if model.state.weighting == "sampling_weights":
        own = weight = weight / sums.copies_of(block).mean()
    else:
        own = np.ones(block.n_rows) if block.trials is None else block.trials
    information = _information(family, len(model.state.classes), z, block.y)
    centre = sums.centre_of(block, family) if model.has_constant else None
    total = sums.cross_products(block.matrix, family, lambda c, d: weight * information[c, d], centre)
    root = uncentre(square_root(np.linalg.inv(total[np.ix_(free, free)]), free), model.layout, centre)

    information *= own
    slope = own * family.loss(z, block.y)[1]
    leverage, cooks = np.empty(block.n_rows), np.empty(block.n_rows)
    for rows, covariance in score_covariances(block.matrix, family, root):
        hat = np.einsum("cdn,den->nce", information[:, :, rows], covariance)
        leverage[rows] = np.einsum("ncc->n", hat)
        cooks[rows] = quadratic_form(_undo_own_pull(hat, slope[:, rows]), covariance)
    return leverage, cooks / max(model.n_parameters, 1)


def _undo_own_pull(hat: np.ndarray, slope: np.ndarray) -> np.ndarray:
    """(I − hat)⁻¹ slope in each row; NaN for a row that alone determines a parameter."""
    rest = np.eye(len(slope)) - hat
    if len(slope) == 1:
        return slope / np.where(rest[:, 0, 0] > 1e-10, rest[:, 0, 0], np.nan)
    rest[np.linalg.det(rest) < 1e-10] = np.nan
    return np.linalg.solve(rest, slope.T[:, :, None])[:, :, 0].T
