"""The penalty and bounds of a fit, which may name their columns and terms."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from logreg.data.predictors import Predictors, task_settings
from logreg.data.training import Training
from logreg.engine.penalties.penalty import Penalty
from logreg.engine.solve import Task
from logreg.families import Family
from logreg.model.options import Options


def penalty_of(training: Training, options: Options) -> Penalty:
    factor, bounds = options.penalty_factor, options.bounds
    if isinstance(factor, Mapping):
        factor = _by_column(training, factor, 1.0, "penalty_factor")
    if isinstance(bounds, Mapping):
        for name, pair in bounds.items():
            if np.shape(pair) != (2,):
                raise ValueError(f"bounds= needs (lower, upper) for {name!r}, with None for no bound")
        sides = ({name: pair[side] for name, pair in bounds.items()} for side in (0, 1))
        bounds = tuple(_by_column(training, side, None, "bounds") for side in sides)
    alpha = 1.0 if options.searches else options.alpha
    return Penalty.of(len(training.columns), alpha, options.l1_ratio, factor, bounds)


def has_baseline(family: Family, penalty: Penalty) -> bool:
    """A penalty treats all classes alike, so that the order of their labels cannot change a prediction."""
    return family.outcome == "nominal" and (penalty.bounded or not penalty.alpha)


def task_of(training: Training, options: Options, baseline: bool = False, information: bool = False) -> Task:
    levels = None if training.coding is None else training.coding.level_indicators
    further = task_settings(Predictors.of(training.family, training.coding))
    settings = (training.has_constant, baseline, options.tol, options.max_iter, training.columns, information, levels)
    return Task(training.rows, training.family, *settings, **further)


def _by_column(training: Training, given: Mapping[str, Any], default: Any, argument: str) -> list:
    places = {term.name: term.columns for term in training.coding.terms} if training.coding else {}
    places.update((name, range(j, j + 1)) for j, name in enumerate(training.columns))
    values = [default] * len(training.columns)
    for name, value in given.items():
        if name not in places:
            some = ", ".join(map(repr, list(places)[:10]))
            raise ValueError(f"{argument}= names {name!r}, which is not a column or a term such as {some}")
        for j in places[name]:
            values[j] = value
    return values


def rests_on_a_bound(penalty: Penalty, slopes: np.ndarray) -> bool:
    lower, upper = penalty.limits(slopes.shape[1])
    return bool(np.any((slopes <= lower) | (slopes >= upper)))
