"""A sample of rows that are elsewhere, fetched once, so that a pass over it costs no round trip."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from logreg.families import Family
from logreg.rows.base import Request, Rows
from logreg.rows.block import Block, Survey
from logreg.rows.matrix import as_matrix
from logreg.rows.threads import add

ROWS_PER_COLUMN = 8  # of the rarest class, below which a sample is of no use
_AMPLE_ROWS = 800  # for each column; from the fit to so many, one corrected Newton step mostly suffices
_FEW_CELLS, _MOST_CELLS = 1 << 16, 1 << 21

Part = tuple[np.ndarray | None, ...]  # X, y, the weights, the offset and the further columns


class Drawn(Rows):
    """One row in every `step` of the whole. It answers a request for every step-th block with all that it has."""

    def __init__(self, whole: Rows, block: Block, step: int) -> None:
        self.whole, self.block, self.step = whole, block, step
        self.n_rows, self.n_columns = whole.n_rows, whole.n_columns

    def reduce(self, function: Callable, *args: Any, combine: Callable[[Any, Any], Any] = add) -> Any:
        return function(self.block, *(arg._replace(step=1) if isinstance(arg, Request) else arg for arg in args))


def foresee_survey(rows: Rows, family: Family) -> None:
    """Let the next pass over the rows do the work of `survey_and_sample` too."""
    if not rows.is_local:
        rows.foresee(_survey_and_draw, family, _step(rows), combine=_merge)


def survey_and_sample(rows: Rows, family: Family) -> tuple[Survey, Drawn | None]:
    """In one pass. There is no sample of rows in memory, nor where it would hold too few of some class."""
    if rows.is_local:
        return rows.reduce(Block.survey, family), None
    survey, parts = rows.reduce(_survey_and_draw, family, step := _step(rows), combine=_merge)
    if not parts:
        return survey, None
    columns: list = [None if each[0] is None else np.concatenate(each) for each in zip(*parts, strict=True)]
    X, y, weight, offset, extra = columns
    block = Block(as_matrix(X), y, weight, offset, extra=extra)
    totals, n_used = block.survey(family).totals, len(y) if weight is None else np.count_nonzero(weight)
    is_useful = totals.min() * n_used > ROWS_PER_COLUMN * (rows.n_columns + 1) * totals.sum()
    return survey, Drawn(rows, block, step) if is_useful else None


def _step(rows: Rows) -> int:
    """The rows that each one drawn stands for, or 0 if too few could be fetched."""
    width = rows.n_columns + 1
    share = max(rows.n_rows / 32, min(rows.n_rows / 4, _FEW_CELLS / width))  # only of small data is it a large one
    step = math.ceil(rows.n_rows / max(min(share, _AMPLE_ROWS * width, _MOST_CELLS / width), 1))
    return step if rows.n_rows > 2 * ROWS_PER_COLUMN * width * step else 0


def _survey_and_draw(block: Block, family: Family, step: int) -> tuple[Survey, list[Part]]:
    if not step:
        return block.survey(family), []
    # Each is drawn from its own stretch of rows, so that neither sorted nor periodic data can mislead.
    rows = np.arange(0, block.n_rows, step)
    rows += np.random.default_rng(block.n_rows).integers(step, size=len(rows))
    few = block.take(rows[rows < block.n_rows])
    return block.survey(family), [(few.matrix.row_major(), few.y, few.weight, few.offset, few.extra)]


def _merge(a: tuple[Survey, list[Part]], b: tuple[Survey, list[Part]]) -> tuple[Survey, list[Part]]:
    return a[0].merge(b[0]), a[1] + b[1]
