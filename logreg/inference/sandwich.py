"""Robust and clustered covariances: the scores' own spread, between two inverse Hessians."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from logreg.families import Family
from logreg.families.theta import Places
from logreg.inference import sums
from logreg.inference.covariance import NEGLIGIBLE, Covariance
from logreg.inference.whitening import whiten, whitened_sum
from logreg.rows.base import Rows
from logreg.rows.block import Block
from logreg.rows.products import group_sums
from logreg.rows.threads import one_blas_thread

_MOST_SCORES = 1 << 21


def sandwich(
    rows: Rows, family: Family, theta: np.ndarray, root: np.ndarray, n_clusters: int | None, sampled: bool
) -> Covariance:
    """`root` is that of the inverse Hessian. If `sampled`, a weighted row is one unit, not many copies."""
    if n_clusters is None:
        meat = whitened_sum(rows, family, partial(_score_products, family, theta, sampled), root)
    else:
        meat = _cluster_meat(rows, family, theta, root, n_clusters)
    usual = np.divide(*rows.reduce(_usual_meat, family, theta, sampled)) if sampled or not family.classes else 1.0
    return with_meat(meat, root, n_clusters, usual)


def with_meat(meat: np.ndarray, root: np.ndarray, n_clusters: int | None, usual: float = 1.0) -> Covariance:
    """`meat` is the sum of the scores' products, along the columns of `root`."""
    meat = meat if n_clusters is None else meat * (n_clusters / (n_clusters - 1))
    with sums.repeatable(root):
        values, vectors = np.linalg.eigh(meat)
        seen = values > NEGLIGIBLE * usual
        if n_clusters is not None:  # their scores add up to 0, though only as nearly as the fit converged
            seen[: 1 - n_clusters] = False
        return Covariance(root @ (vectors[:, seen] * np.sqrt(values[seen])), root @ vectors[:, ~seen] * np.sqrt(usual))


def _slopes(block: Block, family: Family, theta: np.ndarray) -> np.ndarray:
    return family.loss(sums.scores(block, family, theta), block.outcomes)[1]


def _usual_meat(block: Block, family: Family, theta: np.ndarray, sampled: bool) -> tuple[float, float]:
    """The meat's size beside the Hessian's. Sampling weights, and an outcome's units, scale one but not the other."""
    weight, squares, curve = sums.weight_of(block), 1.0, 1.0
    if not family.classes:
        _, slopes, curves = family.loss(sums.scores(block, family, theta), block.outcomes)
        squares, curve = np.square(slopes).sum(axis=0), np.abs(curves).sum(axis=0)
    return (weight * squares * (sums.copies_of(block) if sampled else 1)).sum(), (weight * curve).sum()


def _score_products(family: Family, theta: np.ndarray, sampled: bool, block: Block) -> Callable:
    slope, weight = _slopes(block, family, theta), sums.weight_of(block)
    squared = weight * (weight if sampled else 1 if block.trials is None else block.trials)
    return lambda c, d, rows: squared[rows] * slope[c, rows] * slope[d, rows]


def _cluster_meat(rows: Rows, family: Family, theta: np.ndarray, root: np.ndarray, n_clusters: int) -> np.ndarray:
    centre = sums.centre_of(rows, family)
    root = Places(family, rows.n_columns).centred(root, centre)

    def scores() -> Iterator[Any]:
        """Rows in chunks hold no more than so many clusters' scores at a time, at the price of more passes."""
        at_once = n_clusters if rows.is_local else max(_MOST_SCORES // len(theta), 1)
        for first in range(0, n_clusters, at_once):
            yield rows.reduce(_cluster_scores, family, theta, centre, range(n_clusters)[first : first + at_once])

    gram = np.zeros((len(theta), len(theta)))
    for some in scores():
        gram += some.T @ some
    if (meat := whiten(gram, root)) is None:
        meat = np.zeros((root.shape[1], root.shape[1]))
        for some in scores():
            with one_blas_thread():
                whitened = some @ root
                meat += whitened.T @ whitened
    return meat


def _cluster_scores(block: Block, family: Family, theta: np.ndarray, centre: np.ndarray, codes: range) -> Any:
    """The scores of the clusters with these codes, as [cluster, θ], dense or sparse."""
    from scipy.sparse import csc_array, hstack, issparse

    assert block.cluster is not None
    inside = (codes.start <= block.cluster) & (block.cluster < codes.stop)
    if not inside.any():
        return None
    cluster = block.cluster[inside] - codes.start
    block = block if inside.all() else block.take(np.flatnonzero(inside))
    values = _slopes(block, family, theta) * sums.weight_of(block)
    constants = np.column_stack([np.bincount(cluster, channel, len(codes)) for channel in values])
    slopes = [group_sums(block.matrix, channel, cluster, len(codes), centre) for channel in values[: family.predictors]]
    if issparse(slopes[0]):
        return hstack([csc_array(constants), *slopes], format="csr")
    return np.hstack([constants, *slopes])
