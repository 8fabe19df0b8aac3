"""Sums Σ Jᵀ W J over the rows, for J = ∂z/∂θ, in the coordinates in which a given root is the identity.

A Gram matrix of the centred columns is quick, but nearly collinear columns cancel its digits away. Only then is
each row multiplied by the root first, which costs n p² even where X is sparse.
"""

from collections.abc import Callable

import numpy as np

from logreg.engine.linalg import Cholesky
from logreg.families import Family
from logreg.families.theta import Places
from logreg.inference import sums
from logreg.inference.covariance import score_roots
from logreg.rows.base import Rows
from logreg.rows.block import Block
from logreg.rows.products import in_chunks
from logreg.rows.threads import one_blas_thread, repeatable

# Takes a block, and returns W[c, d, rows] as a function of the two channels and a slice of its rows.
Weights = Callable[[Block], Callable[[int, int, slice], np.ndarray]]

_MOST_ROUNDING = 1e-9


def whiten(gram: np.ndarray, root: np.ndarray) -> np.ndarray | None:
    """Rᵀ G R, or None if the rounding of G would show in it."""
    with repeatable(root):
        product = root.T @ gram @ root
    rounding = sums.EPSILON * np.einsum("j,jm,jm", np.abs(gram.diagonal()), root, root)
    return product if rounding * len(product) <= _MOST_ROUNDING * product.trace() else None


def whitened_sum(rows: Rows, family: Family, weights: Weights, root: np.ndarray) -> np.ndarray:
    centre = sums.centre_of(rows, family)
    gram = rows.reduce(_gram, family, weights, centre)
    product = whiten(gram, Places(family, rows.n_columns).centred(root, centre))
    return rows.reduce(_row_by_row, family, weights, root) if product is None else product


def inverse_root(rows: Rows, family: Family, weights: Weights, free: np.ndarray) -> np.ndarray:
    """The root of the inverse of the sum over the free entries of θ, by repeated Cholesky factors."""
    places = Places(family, rows.n_columns)
    has_constants = places.split(free)[0].any()
    if family.parameters:  # centring moves the constant of every predictor that has a slope
        has_constants = free[: family.predictors][places.split(free)[1].any(axis=1)].all()
    centre = sums.centre_of(rows, family) if has_constants else None
    gram = rows.reduce(_gram, family, weights, centre)
    root = np.zeros((len(free), np.count_nonzero(free)))
    root[free] = _inverse_factor(gram[np.ix_(free, free)])
    rounding = sums.EPSILON * np.einsum("j,jm,jm", gram.diagonal(), root, root)
    root = places.centred(root, centre, -1)
    for _ in range(2 if rounding > _MOST_ROUNDING else 0):
        factor = _inverse_factor(rows.reduce(_row_by_row, family, weights, root))
        with one_blas_thread():
            root = root @ factor
    return root


def _inverse_factor(gram: np.ndarray) -> np.ndarray:
    """Upper triangular. Where rounding has left the matrix singular, it is that of a matrix close by."""
    factor = Cholesky.of(gram, np.arange(len(gram)))
    return (factor.inverse_lower() * factor.scale).T


def _row_by_row(block: Block, family: Family, weights: Weights, root: np.ndarray) -> np.ndarray:
    total, channels, weight = np.zeros((root.shape[1], root.shape[1])), range(family.channels), weights(block)
    for rows, chunk in in_chunks(block.matrix, family.channels * root.shape[1]):
        moves = score_roots(chunk, family, root)
        with one_blas_thread():
            for c in channels:
                total += moves[c].T @ sum(weight(c, d, rows)[:, None] * moves[d] for d in channels)
    return total


def _gram(block: Block, family: Family, weights: Weights, centre: np.ndarray | None) -> np.ndarray:
    places, matrix, weight = Places(family, block.n_columns), block.matrix, weights(block)
    total = np.zeros((places.size, places.size))
    for d in range(family.channels):
        for c in range(d + 1):
            values = weight(c, d, slice(None))
            if d < family.predictors:
                part = matrix.gram(values, centre)
            elif c < family.predictors:
                slopes = matrix.transpose_dot(values[None])[0] - (0 if centre is None else values.sum() * centre)
                part = np.concatenate([[values.sum()], slopes])[:, None]
            else:
                part = values.sum(keepdims=True)[None]
            total[np.ix_(places.of_channel(c), places.of_channel(d))] = part
            total[np.ix_(places.of_channel(d), places.of_channel(c))] = part.T
    return total
