"""Bootstrap samples of a fit's rows, as new weights. X is never copied."""

from collections.abc import Iterator

import numpy as np

from logreg.inference import sums
from logreg.inference.fit import Fit
from logreg.inference.validation.cases import Cases
from logreg.inference.validation.own_rows import clusters_of, rows_are_units
from logreg.rows.block import Block


def samples(fit: Fit, block: Block, rng: np.random.Generator) -> tuple[Iterator[Cases], str]:
    """Endless samples of whatever the fit takes to be independent, and a name for that."""
    clustering, weight = fit.require_training("").clustering, sums.weight_of(block)
    clusters = clusters_of(block, clustering)
    name = "rows" if clusters is None else "clusters" + " in the way that has fewest" * (clustering.n_ways > 1)
    unit = np.arange(block.n_rows) if clusters is None else np.unique(clusters, return_inverse=True)[1]
    if clustering.has_strata:
        assert clustering.drawn is not None
        counts = _within_strata(unit, clustering.keys(block, (0,)), clustering.drawn.astype(np.intp), rng)
        return (Cases(block.y, weight * each) for each in counts), f"{name} within strata"
    if clusters is not None or fit.weighting == "sampling_weights":
        return (Cases(block.y, weight * each[unit]) for each in _counts(np.ones(unit.max() + 1), rng)), name
    if block.trials is None:
        return (Cases(block.y, each) for each in _counts(weight, rng)), name
    if rows_are_units(fit):
        return (Cases(block.y, each * block.trials) for each in _counts(sums.copies_of(block), rng)), name
    return _of_trials(block.y, weight, rng), "trials"


def _counts(copies: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """How often each is drawn, in as many draws as there are copies."""
    total, are_single = round(copies.sum()), (copies == 1).all()
    while True:
        if are_single:  # several times as fast
            yield np.bincount(rng.integers(total, size=total), minlength=total).astype(np.float64)
        else:
            yield rng.multinomial(total, copies / copies.sum()).astype(np.float64)


def _of_trials(y: np.ndarray, weight: np.ndarray, rng: np.random.Generator) -> Iterator[Cases]:
    for each in _counts(np.rint(np.concatenate([weight * y, weight * (1 - y)])), rng):
        successes, failures = each.reshape(2, -1)
        yield Cases(successes / np.maximum(successes + failures, 1), successes + failures)


def _within_strata(
    unit: np.ndarray, stratum: np.ndarray, drawn: np.ndarray, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Rao and Wu's multiplier of each row's weight: n − 1 draws from a stratum's n units, scaled by n / (n − 1).

    Units that have no row in the fit are drawn too. A stratum of one unit stays as it is.
    """
    own = np.zeros(unit.max() + 1, np.intp)
    own[unit] = stratum
    order, first, draws = own.argsort(kind="stable"), drawn.cumsum() - drawn, np.maximum(drawn - 1, 1)
    seat = np.empty_like(own)
    seat[order] = first[own[order]] + np.arange(len(own)) - np.searchsorted(own[order], own[order])
    low, high, scale = first.repeat(draws), (first + drawn).repeat(draws), (drawn / draws)[stratum]
    while True:
        yield np.bincount(rng.integers(low, high), minlength=drawn.sum())[seat[unit]] * scale
