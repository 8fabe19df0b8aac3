"""Averages and curves for models with groups. A mixed model's mean is averaged over the random effects."""

from collections.abc import Callable, Iterator, Mapping
from copy import copy

import numpy as np

from logreg.data.formula import Frame
from logreg.data.formula.groups import MIXED
from logreg.data.new_rows import NewRows
from logreg.inference import sums
from logreg.inference.averages import Population, population
from logreg.inference.curves import typical_rows
from logreg.inference.fit import Fit
from logreg.inference.grid import Measure, log_odds, means
from logreg.inference.groups.averaging import averaged_mean, by_covariances
from logreg.inference.groups.fit import GroupedFit, RowsInGroups, variance_of


def _averaged_means(
    fit: GroupedFit, z: np.ndarray, extra: np.ndarray | None, frame: Callable[[], Frame]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The derivatives go on with the entries of each factor's covariance matrix, as `joint` does."""
    values = [each.values(frame()) for each in fit.groupings]
    mean, slope, by_variance = averaged_mean(fit.family, z, variance_of(fit.effects, values), extra)
    yield mean, np.vstack([slope, by_covariances(values) * by_variance])


@population.register
def _population(fit: GroupedFit, purpose: str, measure: Measure = means, with_frame: bool = True) -> Population:
    """An odds ratio is that within a group, whose own effect cancels."""
    if fit.kind != MIXED and measure is not log_odds:
        raise ValueError(
            f"{purpose} needs the groups' own intercepts for a probability, but strata() leaves them out and short "
            'groups estimate them poorly. Use odds_ratios(), compare(..., scale="odds_ratio"), or random intercepts '
            "as in (1 | g)"
        )
    training, seen = fit.own(purpose, with_frame=True)
    if measure is not log_odds:
        return Population(fit.without_rows(), training, training.rows, fit.joint, _averaged_means)
    rows = copy(training.whole())
    rows.weight = sums.weight_of(rows) * seen.kept
    return Population(fit.fixed_part(training=None), training, rows, fit.covariance, log_odds)


@typical_rows.register
def _typical_rows(fit: GroupedFit, values: Mapping[str, list]) -> NewRows:
    rows = typical_rows.dispatch(Fit)(fit, values)
    typical = {
        key: each.typical
        for owner in fit.groupings
        for coding in owner.codings
        for key, each in coding.variables.items()
    }
    frame = rows.frame.assign({key: typical[key] for key in typical.keys() - rows.frame.columns})
    codes = [np.full(frame.n_rows, -1)] * len(fit.groupings)
    return RowsInGroups(**vars(rows), codes=codes, values=[each.values(frame) for each in fit.groupings])
