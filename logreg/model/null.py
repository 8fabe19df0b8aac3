"""The two models that a deviance is measured against: the saturated one, and the one without slopes."""

import math

import numpy as np

from logreg.data.predictors import Predictors
from logreg.data.training import Training
from logreg.engine.penalties.penalty import Penalty
from logreg.engine.solve import Task
from logreg.errors import ConvergenceError
from logreg.families.theta import Places
from logreg.inference import sums
from logreg.inference.totals import Totals, base_rate_loss, saturated_total


def saturated_loss(training: Training, counts: Totals, theta: np.ndarray) -> float:
    """Further parameters stay as they were fitted, as in R's glm.nb."""
    if training.family.parameters and not training.family.classes:
        return training.rows.reduce(saturated_total, training.family, theta)
    return counts.saturated_loss


def null_loss(training: Training, counts: Totals, theta: np.ndarray) -> float:
    """With only the intercept and the offset in the linear predictor."""
    family = training.family
    gives_base_rate = family.is_canonical if family.is_derived else family.classes > 0
    if training.has_constant and gives_base_rate and not counts.n_offset_blocks:
        return base_rate_loss(counts.class_counts)
    columns, held = _further_parameters(training, theta)
    rows = training.rows.select(columns)
    if not training.has_constant:
        return rows.reduce(sums.total_loss, family, held)
    fixed = dict(enumerate(held[1:].tolist(), 1)) if family.parameters else {}
    try:
        return Task(rows, family, information=True).solve(Penalty(), fixed=fixed).loss
    except ConvergenceError:  # a user's likelihood need not have a maximum there
        return math.nan


def _further_parameters(training: Training, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns that they need, and a θ on those columns that keeps them and nothing else.

    Two classes have one saturated model whatever the parameters, so their null model has no slopes at all: a
    parameter with a formula gets its average over the rows, on the link's scale.
    """
    family, columns = training.family, np.empty(0, dtype=np.intp)
    if not family.parameters:
        return columns, np.zeros(family.channels)
    constants, slopes = Places(family, len(training.columns)).split(theta.copy())
    if predictors := Predictors.of(family, training.coding):
        if family.classes:
            totals = training.rows.reduce(sums.column_sums)
            constants += np.einsum("kj,j", slopes, totals[1:] / totals[0])
        else:
            columns = np.flatnonzero(predictors.owners)
    constants[0] = 0
    return columns, np.append(constants, slopes[:, columns])
