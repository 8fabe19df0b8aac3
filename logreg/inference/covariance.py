"""The covariance of θ, held as a square root, and the variances and Wald statistics that follow from it.

On nearly collinear columns gᵀ R Rᵀ g loses twice the digits that |gᵀR|² does, so R Rᵀ is formed only to be shown.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from logreg.families import Family
from logreg.families.theta import Places
from logreg.inference.distribution import Distribution
from logreg.rows.matrix import Matrix
from logreg.rows.products import in_chunks, squared_norms
from logreg.rows.threads import repeatable

NEGLIGIBLE = 1e-8  # a sandwich's variance below this share of the model's own is rounding error
SINGULAR = (
    "the sandwich covariance is singular there, as it is with too few clusters, or with a parameter for each "
    "cluster or row. Leave out that term, or use the model's own standard errors"
)
NO_DF = (
    "There are no p-values or intervals: the model has more columns than the survey has degrees of freedom, which "
    "are its clusters less its strata. Use fewer terms, or a larger subset."
)


class JointTest(NamedTuple):
    statistic: float  # Wald's χ². With `df_denominator`, it is statistic / df that has the F distribution
    df: int
    df_denominator: float | None
    p: float


@dataclass(frozen=True, eq=False)
class Covariance:
    """Both arrays have a row for each entry of θ, which is 0 if the entry was not estimated."""

    root: np.ndarray  # the covariance is root rootᵀ
    blind: np.ndarray  # the root of the model's own covariance in the directions where a sandwich finds no variance
    df: float | None = None  # a survey design's degrees of freedom for tests and intervals

    @staticmethod
    def of_root(root: np.ndarray) -> "Covariance":
        """The model's own covariance, which unlike a sandwich has variance in every direction."""
        return Covariance(root, root[:, :0])

    @property
    def distribution(self) -> Distribution:
        return Distribution(self.df)

    def distribution_at(self, positions: np.ndarray) -> Distribution:
        """For these entries of θ. Only in pooled fits does each have degrees of freedom of its own."""
        return self.distribution

    def details_at(self, positions: np.ndarray) -> dict[str, np.ndarray]:
        """Further columns for a table of these entries."""
        return {}

    def along(self, gradients: np.ndarray) -> Self:
        """The covariance of some functions of θ, from their gradients as [function, θ]."""
        with repeatable(gradients):
            return replace(self, root=gradients @ self.root, blind=gradients @ self.blind)

    def test(self, theta: np.ndarray, positions: np.ndarray) -> JointTest:
        """That these entries are all 0."""
        statistic = self.wald(theta, positions)
        return JointTest(statistic, len(positions), self.df, self.distribution.joint_p(statistic, len(positions)))

    def errors(self, gradients: np.ndarray) -> np.ndarray:
        """The delta method, for gradients in θ along the last axis."""
        with repeatable(gradients):
            return _errors(gradients @ self.root, gradients @ self.blind)

    def errors_at(self, positions: np.ndarray) -> np.ndarray:
        """NaN for an entry that was not estimated."""
        return _errors(self.root, self.blind)[positions]

    def matrix(self, positions: np.ndarray) -> np.ndarray:
        root, unknown = self.root[positions], np.isnan(self.errors_at(positions))
        with repeatable(self.root):
            matrix = root @ root.T
        matrix[unknown] = matrix[:, unknown] = np.nan
        return matrix

    def wald(self, theta: np.ndarray, positions: np.ndarray) -> float:
        """The statistic for these entries all being 0; NaN if some combination of them has no variance."""
        rank = self.root.shape[1]
        if rank < len(positions):
            return math.nan
        with repeatable(self.root):
            basis, triangle = np.linalg.qr(np.hstack([self.root[positions], self.blind[positions]]).T)
            _, shares, axes = np.linalg.svd(basis[:rank], full_matrices=False)
            if shares[-1] ** 2 <= NEGLIGIBLE or not triangle.diagonal().all():
                return math.nan
            return float(np.square(axes @ np.linalg.solve(triangle.T, theta[positions]) / shares).sum())

    def of_scores(self, matrix: Matrix, family: Family) -> Iterator[tuple[slice, np.ndarray]]:
        """As `score_covariances`, with NaN for a row of which a sandwich sees nothing."""
        unseen = np.zeros(matrix.shape[0])
        for rows, covariance in score_covariances(matrix, family, self.blind) if self.blind.size else ():
            unseen[rows] = NEGLIGIBLE * np.einsum("ccn->n", covariance)
        for rows, covariance in score_covariances(matrix, family, self.root):
            if self.blind.size:
                covariance[:, :, np.einsum("ccn->n", covariance) < unseen[rows]] = np.nan
            yield rows, covariance


def _errors(seen: np.ndarray, unseen: np.ndarray) -> np.ndarray:
    variance, missed = (np.einsum("...m,...m", part, part) for part in (seen, unseen))
    return np.where(variance > NEGLIGIBLE * missed, np.sqrt(variance), np.nan)


def score_roots(matrix: Matrix, family: Family, root: np.ndarray) -> np.ndarray:
    """How far each column of a root moves each row's z, as [channel, row, column], less any shift that is idle."""
    constants, slopes = Places(family, matrix.shape[1]).split(root)
    moves = np.repeat(constants[:, None], matrix.shape[0], axis=1)
    for c in range(len(slopes) if root.size else 0):
        moves[c] = matrix.scores(constants[c], slopes[c].T).T
    if family.is_shift_invariant:  # beside a column far from 0, the shift would dwarf the rest once squared
        moves -= moves[0].copy()
    return moves


def score_covariances(matrix: Matrix, family: Family, root: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """Chunk by chunk, each row's covariance of z as [channel, channel, row]."""
    if family.channels == 1:
        yield slice(None), squared_norms(matrix, root)[None, None]
        return
    for rows, chunk in in_chunks(matrix, family.channels * max(root.shape[1], family.channels)):
        moves = score_roots(chunk, family, root)
        yield rows, np.einsum("cnm,dnm->cdn", moves, moves)


def quadratic_form(vectors: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """vᵀ M v in each row, for vectors[channel, row] and matrices[channel, channel, row]."""
    return np.einsum("cn,cdn,dn->n", vectors, matrices, vectors)
