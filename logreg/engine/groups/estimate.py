"""What a fit with groups hands back."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from logreg.engine.checks.aliasing import Aliasing
from logreg.engine.linalg import Cholesky
from logreg.engine.objective import Array


@dataclass(kw_only=True)
class Estimate:
    theta: Array  # as `Places` has it, for the columns as given
    root: Array  # of θ's covariance, with a row of zeros for an entry that was not estimated
    aliasing: Aliasing
    loss: float
    history: list[float]


@dataclass(kw_only=True)
class Marginal(Estimate):
    """From a likelihood that is a sum over groups, not over rows."""

    # For each row's cluster: the clusters' gradients, along the columns of `root`. Each must hold whole groups.
    cluster_scores: Callable[[Array, int], Array]


def root_of(factor: Cholesky) -> Array:
    """R, where R Rᵀ is the inverse of the matrix."""
    return (factor.inverse_lower() * factor.scale).T


def in_theta(slopes: Array) -> Array:
    """θ, or its root, for a model in which the groups take the intercept's place."""
    return np.concatenate([np.zeros((1, *slopes.shape[1:])), slopes])


def sums_by(codes: Array, size: int, values: Array) -> Array:
    """The sums of the rows of `values` that have each code."""
    return np.reshape([np.bincount(codes, column, size) for column in values.T], (-1, size)).T
