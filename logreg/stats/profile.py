"""The profile likelihood: refits with some coefficients held, and the intervals that come from them."""

import math
from typing import TYPE_CHECKING

import numpy as np

from logreg.engine.penalty import Penalty
from logreg.engine.solve import Task
from logreg.stats.contour import Contour
from logreg.stats.firth import Jeffreys, hold_firth
from logreg.stats.normal import critical_value
from logreg.stats.sums import total_loss

if TYPE_CHECKING:
    from logreg.stats.model import Model

_TOLERANCE = 1e-7  # squared, it is the refits' error relative to the loss
_MOST_DOUBLINGS = 40


def check_likelihood_ratio(model: "Model", purpose: str) -> None:
    model.free_covariance()
    if model.state.errors != "model":
        raise ValueError(
            f"{purpose} assumes the model's own variance, so it is not valid with robust or clustered errors "
            "or sampling weights. Use Wald intervals, and drop1() for Wald tests"
        )
    if not model.state.converged:
        raise ValueError(f"{purpose} needs the maximum, but the fit did not converge: leave out max_iter=")


class Profile:
    """A model's objective, with Firth's penalty if it has one, minimised over the places that are not held."""

    def __init__(self, model: "Model", purpose: str) -> None:
        check_likelihood_ratio(model, purpose)
        self.model, self.rows, self.theta = model, model.data(purpose).rows, model.state.theta
        family, free = model.family, model.state.free
        self.task = Task(self.rows, family, model.has_constant, family.predictors > 1, _TOLERANCE)
        self.covariance = np.zeros((len(free), len(free)))
        self.covariance[np.ix_(free, free)] = model.free_covariance()
        self.aliased = {int(place): 0.0 for place in np.flatnonzero(~free) if place >= family.channels}
        self.jeffreys = None
        if model.state.firth:
            centre = self.task.survey.centre if model.has_constant else None
            self.jeffreys = Jeffreys(self.rows, family, np.flatnonzero(free), centre)
        self.least = self.value(self.theta)

    def value(self, theta: np.ndarray) -> float:
        value = self.rows.reduce(total_loss, self.model.family, theta)
        value += 0 if self.jeffreys is None else self.jeffreys.evaluate(theta).value
        return value if math.isfinite(value) else math.inf

    def hold(self, places: np.ndarray, values: np.ndarray, near: np.ndarray) -> tuple[float, np.ndarray]:
        """Twice the rise of the objective when these places are held, and the θ that attains it."""
        fixed = self.aliased | dict(zip(places.tolist(), values.tolist(), strict=True))
        start = min(self._starts(places, values, near), key=self.value)
        if self.jeffreys is None:
            solution = self.task.solve(Penalty(), start, fixed)
        else:
            solution = hold_firth(self.task, self.jeffreys, start, fixed)
        return max(2 * (solution.loss - self.least), 0.0), solution.theta

    def _starts(self, places: np.ndarray, values: np.ndarray, near: np.ndarray) -> list[np.ndarray]:
        """Where a quadratic would have its minimum; and, for when that is far off, the slopes all at 0."""
        change = values - near[places]
        along = near + self.covariance[:, places] @ np.linalg.solve(
            self.covariance[np.ix_(places, places)], change
        )
        flat = self.task.pose(Penalty(), None, np.empty(0, dtype=np.intp), {})[1]
        cutpoints = self.model.layout.of_cutpoints()
        if places[0] in cutpoints:  # moving them together keeps them in order
            flat[cutpoints] += values[0] - flat[places[0]]
        along[places] = flat[places] = values
        return [along, flat]

    def statistic(self, places: np.ndarray) -> float:
        """The likelihood-ratio statistic for these places all being 0."""
        return self.hold(places, np.zeros(len(places)), self.theta)[0]

    def bracket(self, place: int, side: float, critical: float) -> float:
        """One limit by a search that needs no good start: step outward until past it, then close in."""
        from scipy.optimize import brentq

        unit, estimate = side * math.sqrt(self.covariance[place, place]), self.theta[place]
        known = {0.0: (0.0, self.theta)}

        def excess(distance: float) -> float:
            if distance not in known:
                near = known[max(seen for seen in known if seen < distance)][1]
                known[distance] = self.hold(np.array([place]), np.array([estimate + distance * unit]), near)
            return math.sqrt(known[distance][0]) - critical

        inside, outside = 0.0, critical / 2
        for _ in range(_MOST_DOUBLINGS):
            if excess(outside) >= 0:
                return estimate + unit * brentq(excess, inside, outside, xtol=1e-9)
            inside, outside = outside, 2 * outside
        return side * math.inf


def profile_intervals(model: "Model", positions: np.ndarray, level: float) -> np.ndarray:
    profile, critical = Profile(model, "a profile interval"), critical_value(level)
    estimated = model.state.free[positions]
    places, sides = np.repeat(positions[estimated], 2), np.tile([-1.0, 1.0], np.count_nonzero(estimated))
    found = Contour(profile, places, sides, critical).limits()
    for i in np.flatnonzero(np.isnan(found)):
        found[i] = profile.bracket(places[i], sides[i], critical)
    limits = np.full((*positions.shape, 2), np.nan)
    limits[estimated] = found.reshape(-1, 2)
    return limits


def signed_roots(model: "Model", positions: np.ndarray) -> np.ndarray:
    """The likelihood ratio's counterpart of z, for each place being 0."""
    profile, state = Profile(model, "a profile test"), model.state
    squares = [
        profile.statistic(np.array([place])) if state.free[place] else np.nan for place in positions.flat
    ]
    return np.copysign(np.sqrt(squares).reshape(positions.shape), state.theta[positions])
