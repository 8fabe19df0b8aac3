"""Starts for likelihoods with further parameters, which may have several maxima."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from logreg.engine.path import Fit
from logreg.engine.penalties.penalty import Penalty
from logreg.engine.solve import Task
from logreg.errors import ConvergenceError
from logreg.families.theta import Places


def start_of(task: Task, penalty: Penalty) -> np.ndarray | None:
    """The fit with constant parameters. From a cold start, their slopes could lead to a lower local maximum."""
    if task.owners is None or not task.owners.any() or task.max_iter is not None:
        return None
    own, places = np.flatnonzero(task.owners == 0), Places(task.family, len(task.owners))
    try:
        plain = task.on(own).solve(penalty.select(own))
    except (ValueError, ConvergenceError):  # the fit itself will say why
        return None
    theta = np.zeros(places.size)
    constants, slopes = places.split(theta)
    constants[:], slopes[:, own] = plain.intercept, plain.coef
    for channel in plain.edges:  # where no slope would have any effect
        constants[channel] = np.ravel(task.family.null_start(task.survey.totals, task.survey.outcomes))[channel]
    return theta


def separate_fits(task: Task, penalty: Penalty, alphas: np.ndarray) -> Iterator[Fit]:
    """A path without warm starts. Under a strong penalty a parameter may run to its edge, and would not come back."""
    for alpha in alphas.tolist():
        own = replace(penalty, alpha=alpha)
        found = task.solve(own, start_of(task, own))
        yield Fit(found.problem.places, alpha, found.theta, found.loss, found.n_iter, found.aliased)
