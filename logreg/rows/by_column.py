"""The Hessian as coordinate descent reads it: X by column, and each row's own curvature. No p × p matrix is made."""

from typing import NamedTuple

import numpy as np

from logreg.rows.base import Request
from logreg.rows.block import Block

Array = np.ndarray


class ByColumn(NamedTuple):
    starts: Array  # X - centre, as compressed sparse columns
    rows: Array
    values: Array
    curvature: Array  # [predictor, row, predictor]
    constants: Array  # the Hessian's rows for the constants


def by_column(block: Block, at: Request) -> ByColumn:
    family, columns = at.family, block.matrix.compressed_columns(at.centre)
    z = block.scores(at)
    curvature = np.array(
        [family.loss(z, block.outcomes, k)[2][: family.predictors].T for k in range(family.predictors)]
    )
    if block.weight is not None:
        curvature = np.where(block.weight[:, None] > 0, curvature * block.weight[:, None], 0.0)
    constants = np.array([block.hessian_row(at, channel) for channel in range(family.channels)])
    return ByColumn(*columns, np.ascontiguousarray(curvature), constants)
