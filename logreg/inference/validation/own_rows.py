"""The rows of a fit, as cases to score."""

import operator

import numpy as np

from logreg.data.clustering import Clustering
from logreg.families import Family
from logreg.families.theta import Places
from logreg.inference import sums
from logreg.inference.fit import Fit
from logreg.inference.validation.cases import Cases
from logreg.rows.block import Block


def predicted(block: Block, family: Family, theta: np.ndarray) -> np.ndarray:
    """Each row's probabilities or, if the outcome is a number, its mean and its loss."""
    if family.classes:
        return block.matrix.predict(family, *Places(family, block.n_columns).split(theta), block.offset, block.extra)
    z = sums.scores(block, family, theta)
    mean = family.mean(z, block.outcomes)[0] if family.has_mean else np.zeros(block.n_rows)
    return np.column_stack([mean, family.loss(z, block.outcomes)[0]])


def rows_are_units(fit: Fit) -> bool:
    """Whether the standard errors take a row as one unit, however many copies or trials its weight stands for."""
    return fit.weighting == "sampling_weights" or (fit.errors != "model" and fit.trials is not None)


def clusters_of(block: Block, clustering: Clustering) -> np.ndarray | None:
    """A key for each row's cluster. Of several ways of clustering, that with the fewest clusters."""
    if not clustering.n_ways:
        return None
    return clustering.keys(block, (0, 1) if clustering.has_strata else (int(np.argmin(clustering.sizes)),))


def own_cases(fit: Fit, purpose: str) -> tuple[Cases, np.ndarray]:
    """With the weights and the clusters of the fit, and what `predicted` gives for them."""
    clustering = fit.require_training(purpose).clustering
    rows = fit.given_effects(purpose).intact_training(purpose).rows
    parts = rows.reduce(_scored, fit.family, fit.theta, clustering, combine=operator.add)
    values, y, weight, copies = (np.concatenate([part[j] for part in parts]) for j in range(4))
    if clustering.n_ways:
        unit = np.unique(np.concatenate([part[4] for part in parts]), return_inverse=True)[1]
    elif not rows_are_units(fit):
        unit = None
    else:
        if fit.weighting == "weights":  # each copy of a row is a unit
            values, y, weight = (each.repeat(copies.round().astype(int), 0) for each in (values, y, weight / copies))
        unit = np.arange(len(y))
    return Cases(y, weight, unit), values


def _scored(block: Block, family: Family, theta: np.ndarray, clustering: Clustering) -> list[tuple]:
    weight = sums.weight_of(block)
    parts = predicted(block, family, theta), block.y, weight, sums.copies_of(block), clusters_of(block, clustering)
    return [tuple(part if part is None else part[weight > 0] for part in parts)]
