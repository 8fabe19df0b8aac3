"""Separation that counting finds: a level of a factor, or a column of one sign, whose rows all pull one way."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from logreg.engine.objective import Array
from logreg.engine.problem import Problem
from logreg.families import Family
from logreg.rows.block import Block

# Gives the levels' labels, and a sparse row for each that turns [1, X] into its indicator.
Levels: TypeAlias = Callable[[], tuple[list[str], Any]]
_GLANCE = 64  # rows


class Counted(NamedTuple):
    levels: list[str]  # the labels of the levels that separate, those without a column of their own first
    covered: Array  # whether each column belongs to one of those levels
    columns: Array  # other columns that separate alone


def levels_within(levels: Levels, columns: Array) -> tuple[list[str], Any]:
    """The levels whose indicators need no other columns than these."""
    labels, indicators = levels()
    part = indicators[:, np.append(0, 1 + columns)]
    whole = np.flatnonzero(np.diff(part.indptr) == np.diff(indicators.indptr))
    return [labels[i] for i in whole], part[whole]


def has_zeros(block: Block) -> int:
    return int(block.matrix.is_sparse or not block.matrix.take(slice(_GLANCE)).toarray().all())


def count_outcomes(problem: Problem, levels: Levels | None) -> Counted:
    rows, p = problem.rows, problem.rows.n_columns
    pulls = rows.reduce(_pulls, problem.family)
    lower, upper = problem.penalty.limits(p)
    is_free = ~problem.slopes(problem.pinned)[-1 if problem.family.is_shift_invariant else 0]
    rises, falls = is_free & (upper == np.inf), is_free & (lower == -np.inf)
    labels, covered = list[str](), np.zeros(p, bool)
    if levels is not None:
        labels, indicators = levels()
        support = abs(indicators)[:, 1:]
        up, down = (indicators @ side.T > 0.5 for side in pulls)
        found = np.flatnonzero((up != down).any(axis=1) & (support @ (1.0 - (rises & falls)) == 0))
        found = found[np.argsort(-np.diff(indicators.indptr)[found], kind="stable")]
        labels, covered = [labels[i] for i in found], np.isin(np.arange(p), support[found].indices)
    columns = np.flatnonzero(((pulls[0] == 0) != (pulls[1] == 0)).any(axis=0)[1:] & ~covered)
    if len(columns):  # a sum of 0 may also come from values of both signs
        positive, negative = rows.select(columns).reduce(_signed_pulls, problem.family)
        helped, harmed = positive[0] + negative[1] > 0, positive[1] + negative[0] > 0
        columns = columns[((helped & ~harmed & rises[columns]) | (harmed & ~helped & falls[columns])).any(axis=0)]
    return Counted(labels, covered, columns)


def _sides(block: Block, family: Family) -> Array:
    """[side, predictor, row]: 1 where the row asks that the predictor does not fall (side 0), or does not rise."""
    sides = np.zeros((2, family.predictors, block.n_rows))
    for rows, signs in family.demands(block.outcomes):
        own = signs[:, : family.predictors].T
        sides[:, :, rows] += np.array([own > 0, own < 0])
    return np.sign(sides) * (1.0 if block.weight is None else block.weight > 0)


def _pulls(block: Block, family: Family) -> Array:
    """Each side's sums of [1, X]."""
    lines = _sides(block, family).reshape(-1, block.n_rows)
    sums = np.column_stack([lines.sum(axis=1), block.matrix.transpose_dot(lines)])
    return sums.reshape(2, family.predictors, -1)


def _signed_pulls(block: Block, family: Family) -> Array:
    """Each side's count of positive values in each column, then of negative ones."""
    counts = np.zeros((2, 2, family.predictors, block.n_columns))
    for piece in block.pieces():
        for count, has_sign in zip(counts, (lambda x: x > 0, lambda x: x < 0), strict=True):
            count += _pulls(piece.with_matrix(piece.matrix.map(has_sign)), family)[..., 1:]
    return counts
