"""Each term fitted alone, on the model's own rows, with its weights, offset, groups and kind of standard errors."""

import math
from dataclasses import replace

import numpy as np

from logreg.data.formula import Coding
from logreg.data.training import Training
from logreg.inference.fit import Fit
from logreg.inference.pooling import PooledFit, pool_fits
from logreg.model.estimate import estimate
from logreg.model.groups.estimate import estimate_grouped
from logreg.publication.layout import Entry
from logreg.publication.members import members, training_of

_UNPENALISED = {"alpha": 0.0, "l1_ratio": 0.0, "standardize": False}
_UNSET = dict.fromkeys(("penalty_factor", "bounds", "folds", "rule", "seed", "start"))


class CrudeFits:
    def __init__(self, fit: Fit) -> None:
        self.trainings = [training_of(each, "crude=True") for each in members(fit)]
        self.fit, self.df = fit, None
        if isinstance(fit, PooledFit):  # degrees of freedom that the user chose hold for the crude fits too
            used, usual = (each.require_covariance().df for each in (fit, pool_fits(fit.fits)))
            self.df = None if used == usual else math.inf if used is None else used

    def columns_for(self, entry: Entry) -> tuple[int, ...]:
        """Entries with the same columns share one fit."""
        coding = self.fit.coding
        if coding is None:
            return tuple(entry.columns)
        return tuple(j for at in _terms_with(coding, entry.name) for j in coding.terms[at].columns)

    def of(self, entry: Entry) -> Fit:
        fits = [_refit(training, entry) for training in self.trainings]
        return pool_fits(fits, self.df) if fits[1:] else fits[0]


def _terms_with(coding: Coding, name: str) -> list[int]:
    """The term, any other of the same variables (x² beside x), their margins, and further parameters' terms."""
    term = next(term for term in coding.terms if term.name == name)
    if term.parameter:
        raise ValueError(f"the formula of {term.parameter} is kept whole in every crude fit")
    own = set(term.variables)
    alike = [term.parts for term in coding.terms if set(term.variables) == own and not term.parameter]
    return [at for at, term in enumerate(coding.terms) if term.parameter or any(term.parts <= each for each in alike)]


def _refit(training: Training, entry: Entry) -> Fit:
    coding, columns, intercept = training.coding, list(entry.columns), training.intercept
    if coding is not None:
        kept = _terms_with(coding, entry.name)
        columns = [j for at in kept for j in coding.terms[at].columns]
        # Without an intercept, a factor with a column for every level is the constant, which must not leave with it.
        constants = [
            at
            for at, skips in enumerate(coding.skips)
            if not coding.terms[at].parameter
            and all(coding.parts[index].sums_to_one and not skip for index, skip in skips.items())
        ]
        has_intercept = coding.intercept or (bool(constants) and not set(constants) & set(kept))
        coding = replace(coding, products=tuple(coding.products[at] for at in kept), intercept=has_intercept)
        intercept = has_intercept and training.family.outcome != "ordered"
    names = [training.columns[j] for j in columns]
    if coding is not None and coding.names != names:
        raise ValueError("alone it would be coded by other columns, as the model lacks one of its margins")
    rows = training.rows.select(np.array(columns))
    alone = replace(training, rows=rows, columns=names, coding=coding, intercept=intercept, frame=None)
    options = replace(training.options, **_UNPENALISED, **_UNSET)
    return estimate(alone, options) if training.groups is None else estimate_grouped(alone, options)
