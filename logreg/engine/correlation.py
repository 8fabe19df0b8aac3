"""The columns' correlation, which stands in for the Hessian of a model with many classes.

Each class's block of the Hessian is close to a multiple of the columns' covariance, plus the ridge.
One eigendecomposition so inverts all the blocks, at every step.
"""

from typing import NamedTuple

import numpy as np

from logreg.rows.base import Rows
from logreg.rows.block import Block
from logreg.rows.matrix import Matrix
from logreg.rows.threads import one_blas_thread

Array = np.ndarray
_ROWS_PER_COLUMN, _GLANCE = 8, 128  # the rows that estimate the correlation, and that show whether there is any
_SPREAD = 0.5  # the variance of the eigenvalues below which the diagonal alone does as well
_RANGE = 100.0  # how far a column's variance may lie from the unit that it is measured in
_FLOOR = 1e-6  # on the eigenvalues, relative to the largest, since float32 finds them


class Correlation(NamedTuple):
    """The eigenvectors of the columns' covariance, in units that make the ridge nearly the same for all columns."""

    values: Array
    vectors: Matrix  # an eigenvector in each row
    transposed: Matrix
    variances: Array
    units: Array  # squared
    ridges: Array | None = None  # each class's ridge, relative to its rows' curvature

    @staticmethod
    def cost(p: int) -> float:
        """Rough nanoseconds, as in `Costs`."""
        return (0.025 * _ROWS_PER_COLUMN + 0.3) * p**3

    @classmethod
    def of(cls, rows: Rows, centre: Array | None, ridge: Array) -> "Correlation | None":
        """None if the columns are nearly uncorrelated. Without a centre there is no intercept to take their means."""
        from scipy.linalg import eigh

        if not rows.reduce(_spread, centre is not None, combine=max) > _SPREAD:
            return None
        gram = rows.reduce(_gram, max(rows.n_rows // (_ROWS_PER_COLUMN * rows.n_columns), 1), centre)
        means = gram[0, 1:] / gram[0, 0] * (centre is not None)
        covariance = gram[1:, 1:] / gram[0, 0] - np.outer(means, means)
        variances = np.maximum(covariance.diagonal(), 1e-300)
        units = ridge * np.median(variances) / np.median(ridge) if np.median(ridge) else variances
        units = np.clip(units, variances / _RANGE, variances * _RANGE)
        matrix = np.clip(np.nan_to_num(covariance / np.sqrt(units) / np.sqrt(units)[:, None]), -_RANGE, _RANGE)
        np.fill_diagonal(matrix, variances := np.nan_to_num(variances / units, nan=1.0))
        with one_blas_thread():
            values, vectors = eigh(matrix.astype(np.float32), driver="evd")
        sides = (Matrix(len(matrix), side, None) for side in (vectors.T, vectors))
        return cls(np.maximum(values, _FLOOR * values[-1]), next(sides), next(sides), variances, units)

    def beside(self, ridge: Array, curvatures: Array) -> "Correlation":
        """With the ridge on each column, and the total curvature of each class."""
        return self._replace(ridges=np.median(ridge / self.units) / np.maximum(curvatures, 1e-100)[:, None])

    def solve(self, lines: Array) -> Array:
        """Each class's line, times the inverse of that class's block, scaled to a unit diagonal."""
        zeros, scale = np.zeros(len(lines)), np.sqrt(self.variances + self.ridges)
        parts = self.vectors.scores(zeros, scale * lines) / (self.values + self.ridges)
        return scale * self.transposed.scores(zeros, parts)


def _spread(block: Block, is_centred: bool) -> float:
    """The variance of the correlation's eigenvalues, from the products of a few pairs of rows. 0 if X is sparse."""
    if block.matrix.is_sparse or block.n_rows < _GLANCE:
        return 0.0
    few = block.matrix.take(slice(None, None, block.n_rows // _GLANCE)).toarray()
    few -= few.mean(axis=0) * is_centred
    few /= np.sqrt(np.square(few).mean(axis=0) + 1e-300)
    products = Matrix(len(few), few, None).scores(np.zeros(len(few)), few)
    # Centring the rows makes each product of two of them smaller by this much.
    between = products[np.triu_indices(len(few), 1)] + products.diagonal().mean() / (len(few) - 1) * is_centred
    return float(np.square(between).mean() / (products.diagonal().mean() + 1e-300)) - 1


def _gram(block: Block, step: int, centre: Array | None) -> Array:
    sample = block.take(np.arange(0, block.n_rows, step))
    return sample.matrix.gram(np.ones(sample.n_rows) if sample.weight is None else sample.weight, centre)
