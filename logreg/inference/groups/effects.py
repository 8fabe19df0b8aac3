"""A mixed model's marginal effects and curves, which are those of its mean averaged over the random effects."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from logreg.data.formula import Frame
from logreg.data.formula.groups import MIXED
from logreg.data.new_rows import NewRows
from logreg.inference import sums
from logreg.inference.averages import summed, summed_means
from logreg.inference.curves import along_variable
from logreg.inference.effects import chosen_variables, effect_table, through_terms
from logreg.inference.fit import Fit
from logreg.inference.groups.averaging import averaged_mean, by_covariances
from logreg.inference.groups.fit import GroupedFit, Placed, variance_of
from logreg.inference.tables import Table
from logreg.rows.block import Block


@summed_means.register
def _summed_means(fit: GroupedFit, block: Block, frame: Frame) -> np.ndarray:
    """The gradient goes on with the entries of each factor's covariance matrix, as `joint` does."""
    values, z = [each.values(frame) for each in fit.groupings], sums.scores(block, fit.family, fit.theta)
    mean, slope, by_variance = averaged_mean(fit.family, z, variance_of(fit.effects, values), block.extra)
    further = np.einsum("en,n->e", by_covariances(values), by_variance * sums.weight_of(block))
    return np.append(summed(block, fit.family, mean, slope), further)[None]


def marginal_effects(fit: GroupedFit, level: float, chosen: Sequence[str] | None) -> Table:
    if fit.kind != MIXED:
        raise ValueError(
            "marginal_effects() needs the groups' own intercepts, which strata() leaves out and short groups estimate "
            "poorly. Use odds_ratios(), or random intercepts as in (1 | g)"
        )
    chosen = chosen_variables(fit, level, chosen)
    rows, effects = fit.own("marginal_effects()", with_frame=True)[0].rows, []
    for label, change in (pair for name in chosen for pair in through_terms(fit, rows, name)):
        effects.append((label, change.values * (1 if change.values[:, 1:].any() else np.nan), change.relation))
    return effect_table(fit, fit.joint, rows, effects, level)


@along_variable.register
def _along_variable(fit: GroupedFit, name: str, values: Any) -> tuple[np.ndarray, NewRows]:
    values, rows = along_variable.dispatch(Fit)(fit, name, values)
    assert fit.coding is not None
    typical = {
        key: each.typical
        for owner in fit.groupings
        for coding in owner.codings
        for key, each in coding.variables.items()
    }
    frame = fit.coding.grid({name: values}).assign({key: typical[key] for key in typical.keys() - fit.coding.variables})
    codes = [np.full(len(values), -1)] * len(fit.groupings)
    return values, Placed(**vars(rows), codes=codes, values=[each.values(frame) for each in fit.groupings])
