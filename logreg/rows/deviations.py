"""Each column's standard deviation and its largest distance from a centre, from one pass and no copy of X."""

import numpy as np

from logreg.families import builtin
from logreg.rows.base import Largest, Request, Rows
from logreg.rows.block import Block
from logreg.rows.threads import add

_ROUNDING = 1e-11  # of a mean square, in a variance that is found by subtracting from it


def deviations(rows: Rows, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weighted, and divided by the total weight. A constant column has exactly 0, and an overflow is not finite.

    `centre` is a survey's, which lies among a dense column's values and so keeps the subtraction accurate.
    """
    with np.errstate(all="ignore"):
        (sums, squares), extents = rows.reduce(_moments, centre)
        means, mean_squares = sums[1:] / sums[0], squares[1:] / sums[0]
        variances = mean_squares - means**2
        return np.where(variances / _ROUNDING <= np.nan_to_num(mean_squares), 0.0, np.sqrt(variances)), extents.values


def _moments(block: Block, centre: np.ndarray) -> tuple[np.ndarray, Largest]:
    """At θ = 0 the logit's curvature is the same in every row, so the Hessian's diagonal holds the squares."""
    request = Request(
        builtin("binomial", "logit", 2), np.zeros(1 + block.n_columns), centre, diagonal=True, extents=True
    )
    may_repeat = block.matrix.sparse is not None and not block.matrix.sparse.has_canonical_format
    total = np.zeros((2, 1 + block.n_columns)), Largest(np.zeros(block.n_columns))
    for piece in block.pieces() if may_repeat else [block]:
        matrix = piece.matrix.map(np.positive) if may_repeat else piece.matrix  # adds up an entry that is stored twice
        sums = Block(matrix, np.zeros(piece.n_rows), piece.weight).sums(request)
        total = add(total, (np.array([sums.moments, sums.diagonal]), sums.extents))
    return total
