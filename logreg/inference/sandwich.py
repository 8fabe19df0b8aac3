"""Robust and clustered covariances: the scores' own spread, between two inverse Hessians."""

from typing import Any

import numpy as np

from logreg.data.training import Training
from logreg.families import Family
from logreg.families.theta import Places
from logreg.inference import sums
from logreg.rows.block import Block

_MOST_SCORES = 1 << 21


def sandwich(training: Training, theta: np.ndarray, bread: np.ndarray, sampled: bool) -> np.ndarray:
    """`bread` and the result cover all of θ. If `sampled`, a weighted row is one unit, not many copies."""
    rows, family, groups = training.rows, training.family, training.n_clusters
    layout, centre = Places(family, rows.n_columns), sums.centre_of(rows, family)
    if groups is None:
        meat = rows.reduce(_row_meat, family, theta, centre, sampled)
    else:
        # Chunks hold no more than so many clusters' scores at a time, at the price of more passes.
        at_once = groups if isinstance(rows, Block) else max(_MOST_SCORES // layout.size, 1)
        meat = np.zeros((layout.size, layout.size))
        for first in range(0, groups, at_once):
            totals = rows.reduce(_scores_of_some, family, theta, centre, range(groups)[first : first + at_once])
            meat += totals.T @ totals * (groups / (groups - 1))
    # The meat is that of centred columns, or a column such as Unix time would cancel its digits away.
    bread = bread.copy()
    for c in range(family.predictors):
        bread[:, c] += bread[:, layout.of_channel(c)[1:]] @ centre
    if family.channels > family.predictors:  # these channels' scores add up to 0, so a common part is idle
        bread[:, : family.channels] -= bread[:, :1].copy()
    covariance = bread @ meat @ bread.T
    return (covariance + covariance.T) / 2


def _slopes(block: Block, family: Family, theta: np.ndarray) -> np.ndarray:
    return family.loss(sums.scores(block, family, theta), block.y)[1]


def _row_meat(block: Block, family: Family, theta: np.ndarray, centre: np.ndarray, sampled: bool) -> np.ndarray:
    slope, weight = _slopes(block, family, theta), sums.weight_of(block)
    squared = weight * (weight if sampled else 1 if block.trials is None else block.trials)
    return sums.cross_products(block.matrix, family, lambda c, d: squared * slope[c] * slope[d], centre)


def _scores_of_some(block: Block, family: Family, theta: np.ndarray, centre: np.ndarray, codes: range) -> Any:
    assert block.cluster is not None
    inside = (codes.start <= block.cluster) & (block.cluster < codes.stop)
    if not inside.any():
        return None
    block = block if inside.all() else block.take(np.flatnonzero(inside))
    return _cluster_scores(block, family, theta, centre, codes)


def _cluster_scores(block: Block, family: Family, theta: np.ndarray, centre: np.ndarray, codes: range) -> Any:
    """Each cluster's score, as [cluster, θ]. Sparse if X is, since clusters may be as many as rows."""
    from scipy.sparse import csc_array, hstack

    assert block.cluster is not None
    matrix, constants, slopes = block.matrix, [], []
    cluster, n_codes = block.cluster - codes.start, len(codes)
    order = np.arange(block.n_columns) if matrix.order is None else matrix.order
    for c, values in enumerate(_slopes(block, family, theta) * sums.weight_of(block)):
        members = csc_array((values, cluster, np.arange(block.n_rows + 1)), (n_codes, block.n_rows))
        constants.append(members @ np.ones((block.n_rows, 1)))
        if c < family.predictors:
            if matrix.by_row:
                part = members @ matrix.dense
            else:
                part = np.reshape([members @ matrix.column(j) for j in range(matrix.width)], (-1, n_codes)).T
            part -= constants[-1] * centre[order[: matrix.width]]
            if matrix.sparse is not None:
                part = hstack([csc_array(part), members.tocsr() @ matrix.sparse], format="csc")
            slopes.append(part[:, np.argsort(order)])
    if matrix.sparse is None:
        return np.hstack(constants + slopes)
    return hstack([csc_array(np.hstack(constants)), *slopes], format="csr")
