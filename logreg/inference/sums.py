"""Sums over one block of rows, for `Rows.reduce`, and the pieces they are made of."""

import numpy as np

from logreg.families import Family
from logreg.families.theta import Places
from logreg.rows.base import Request, Rows
from logreg.rows.block import Block, Survey
from logreg.rows.matrix import Matrix

EPSILON = 2.0**-52


def centre_of(rows: Rows, family: Family) -> np.ndarray:
    """A typical value of each dense column, and 0 for a sparse one."""
    return rows.reduce(Block.survey, family, combine=Survey.merge).centre


def weighted_sum(values: np.ndarray, weight: np.ndarray) -> float:
    """Not `@`: BLAS would start threads, whose number changes the last bits."""
    return float(np.einsum("n,n", values, weight))


def weight_of(block: Block) -> np.ndarray:
    return np.ones(block.n_rows) if block.weight is None else block.weight


def copies_of(block: Block) -> np.ndarray:
    """Each row's own weight, without its trials."""
    return weight_of(block) if block.trials is None else weight_of(block) / np.maximum(block.trials, 1)


def scores(block: Block, family: Family, theta: np.ndarray) -> np.ndarray:
    """The kernel's inputs z[channel, row]."""
    z = block.matrix.scores(*Places(family, block.n_columns).split(theta), block.offset)
    if block.weight is not None:
        z[: family.predictors, block.weight == 0] = 0  # far out, such a row would add 0 × ∞
    return z


def total_loss(block: Block, family: Family, theta: np.ndarray) -> float:
    return block.sums(Request(family, theta)).loss


def total_weight(block: Block) -> float:
    return weight_of(block).sum()


def column_sums(block: Block) -> np.ndarray:
    """The total weight, then each column's weighted sum."""
    weight = weight_of(block)
    return np.concatenate([[weight.sum()], block.matrix.transpose_dot(weight[None])[0]])


def score_rounding(rows: Rows, family: Family, sizes: np.ndarray) -> float:
    """The rounding error to expect in a row's z, for entries of θ of these sizes."""
    totals = rows.reduce(column_sums)
    typical = Places(family, rows.n_columns).spread(np.abs(totals[1:]) / totals[0], 1.0)
    return EPSILON * weighted_sum(typical, sizes)


def pull_back(matrix: Matrix, family: Family, by_channel: np.ndarray) -> np.ndarray:
    """The chain rule: from derivatives in each row's z to the derivative of their sum in θ."""
    slopes = matrix.transpose_dot(by_channel[: family.predictors])
    return np.concatenate([by_channel.sum(axis=1), slopes.ravel()])


def has_many_classes(family: Family) -> bool:
    """If so a prediction is each class's probability, and otherwise one mean."""
    return family.outcome in ("nominal", "ordered")


def beside(y: float, extra: np.ndarray | None) -> np.ndarray | float:
    """One outcome for all rows, as a kernel reads it: with each row's further columns."""
    return y if extra is None else np.insert(extra, 0, y, axis=1)


def class_terms(family: Family, z: np.ndarray, k: int, against: int = -1) -> tuple[np.ndarray, ...]:
    """P(class k) in each row, with the slope and the curvature of its loss, −log P; both 0 where P is."""
    value, slope, curve = family.loss(z, float(k), against)
    probability = np.exp(-value)
    if not probability.all():
        slope[:, probability == 0] = curve[:, probability == 0] = 0
    return probability, slope, curve
