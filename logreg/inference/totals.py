"""What the rows say before any fit: counts, and the losses of the saturated and the null model."""

from typing import NamedTuple

import numpy as np

from logreg.families import Family
from logreg.inference.sums import copies_of, scores, weight_of, weighted_sum
from logreg.rows.block import Block


class Totals(NamedTuple):
    n_rows: int  # those of positive weight
    weight: float  # without the trials
    class_counts: np.ndarray
    saturated_loss: float
    log_choices: float  # Σ log C(trials, successes), the part of the log-likelihood that the kernel omits
    n_offset_blocks: int
    extra: np.ndarray  # the weighted mean of each further column, times `weight`


def base_rate_loss(class_counts: np.ndarray) -> float:
    """The loss of giving every row the classes' shares."""
    return float(-class_counts @ np.log(class_counts / class_counts.sum()))


def totals(block: Block, family: Family, n_classes: int) -> Totals:
    y, weight, offsets = block.y, block.weight, int(block.offset is not None)
    n_rows = block.n_rows if weight is None else int(np.count_nonzero(weight))
    total = block.n_rows if weight is None else weight.sum()
    if n_classes == 2:
        successes = y.sum() if weight is None else weighted_sum(y, weight)
        counts = np.array([total - successes if weight is None else weighted_sum(1 - y, weight), successes])
    else:
        counts = np.bincount(y.astype(np.intp), weight, n_classes).astype(float) if n_classes else np.zeros(0)
    saturated = 0.0  # a single trial's class can be predicted with certainty
    if block.trials is not None or not n_classes:
        counted = weight_of(block) > 0
        saturated = weighted_sum(family.saturated_loss(block.outcomes[counted]), weight_of(block)[counted])
    extra = np.zeros(0) if block.extra is None else np.einsum("nj,n", block.extra, copies_of(block))
    if block.trials is None:
        return Totals(n_rows, total, counts, saturated, 0.0, offsets, extra)

    from scipy.special import gammaln

    trials, copies, successes = block.trials, copies_of(block), np.rint(y * block.trials)
    choices = gammaln(trials + 1) - gammaln(successes + 1) - gammaln(trials - successes + 1)
    return Totals(n_rows, copies.sum(), counts, saturated, weighted_sum(choices, copies), offsets, extra)


def saturated_losses(block: Block, family: Family, theta: np.ndarray) -> np.ndarray:
    """Each row's least loss, with any further parameters as θ has them."""
    constants = scores(block, family, theta)[1:] if family.predictors > 1 else theta[1 : family.channels]
    return family.saturated_loss(block.outcomes, constants)


def saturated_total(block: Block, family: Family, theta: np.ndarray) -> float:
    weight = weight_of(block)
    return weighted_sum(np.where(weight > 0, saturated_losses(block, family, theta), 0), weight)
