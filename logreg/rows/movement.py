"""What a step would do to the rows that it moves most."""

from typing import NamedTuple

import numpy as np

from logreg.families.theta import Places
from logreg.rows.base import Largest, Request
from logreg.rows.block import Block

_ROWS = 1 << 18  # predictors at a time


class Movement(NamedTuple):
    largest: Largest  # the change in a predictor, and the change in a row's slope
    curvatures: np.ndarray  # those rows' part of the Hessian's diagonal


def movement(block: Block, at: Request, step: np.ndarray, limit: float) -> Movement:
    """Over the rows that move by more than `limit`. A row whose loss is flat before and after is left out."""
    family, places = at.family, Places(at.family, block.n_columns)
    total, length = Movement(Largest(np.zeros(2)), np.zeros(len(step))), max(_ROWS // family.channels, 1)
    for start in range(0, block.n_rows, length):
        piece = block if length >= block.n_rows else block.take(slice(start, start + length))
        changes = piece.matrix.scores(*places.split(step), centre=at.centre)
        moves = np.ptp(changes, axis=0) if family.outcome == "nominal" else np.abs(changes).max(axis=0)
        is_far = ~(moves <= limit) if piece.weight is None else ~(moves <= limit) & (piece.weight > 0)
        if not is_far.any():
            continue
        far = piece if is_far.all() else piece.take(np.flatnonzero(is_far))
        z = far.scores(at)
        _, before, curve = family.loss(z, far.outcomes)
        after = family.loss(z + changes[:, is_far], far.outcomes)[1]
        change = np.nan_to_num(np.abs(after - before).max(axis=0), nan=np.inf)
        move = np.nan_to_num(moves[is_far], nan=np.inf)[(change > 0) | curve.any(axis=0)].max(initial=0.0)
        total = total._replace(largest=total.largest + Largest(np.array([move, change.max()])))
        if change.max() > limit:  # the step matters, whatever the other rows say
            break
        diagonal = far.sums(at._replace(diagonal=True)).diagonal
        assert diagonal is not None
        total = total._replace(curvatures=total.curvatures + np.abs(diagonal))
    return total
