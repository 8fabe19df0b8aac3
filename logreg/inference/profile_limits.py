"""Profile limits as the extreme points of one contour of the objective, all sought in the same passes.

Each step goes to the extreme point of a quadratic with the fit's own curvature, so it needs only a gradient.
Where the objective is too far from that quadratic the steps do not shrink, and the limit is left as NaN.
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Protocol

import numpy as np

from logreg.engine.few_rows import penalties
from logreg.engine.solve import Task
from logreg.families import Family
from logreg.inference.jeffreys import Jeffreys
from logreg.inference.sums import score_rounding, total_weight
from logreg.rows.base import Request, Rows, Sums
from logreg.rows.block import Block
from logreg.rows.local import Local, losses_at
from logreg.rows.threads import over_chunks

# The error allowed in a limit, in standard errors. More digits of Firth's would cost n p² for every limit.
_ERROR, _FIRTH_ERROR, _ROUGH_ERROR = 1e-9, 5e-7, 1e-4
_SHORT_PASS = 100e3  # nanoseconds, beside which Python's call of each would count
_SLOWEST_RATE = 0.7
_MOST_NOISE = 0.01  # standard errors; a longer step is never put down to rounding


class Minimum(Protocol):
    """An objective about its minimum."""

    rows: Rows
    family: Family
    task: Task
    jeffreys: Jeffreys | None
    theta: np.ndarray
    least: float
    root: np.ndarray  # of the inverse Hessian


def _losses(block: Block, family: Family, thetas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    cost = block.costs(family).sweep
    if family.channels == 1 and cost < _SHORT_PASS:
        rows = Local.of(block, family, None)
        return over_chunks(lambda start, stop: losses_at(rows, thetas, start, stop), len(thetas), 1, len(thetas) * cost)

    def some(start: int, stop: int) -> list[Sums]:
        return [block.sums(Request(family, theta)) for theta in thetas[start:stop]]

    sums = over_chunks(some, len(thetas), 1, len(thetas) * cost)
    return np.array([each.loss for each in sums]), np.array([each.gradient for each in sums])


_dot_rows = partial(np.einsum, "ij,ij->i")
_times = partial(np.einsum, "ij,jk->ik")


class _Expansion:
    """Firth's penalty on many rows, as a quadratic for each limit about the point where it was last computed."""

    def __init__(self, jeffreys: Jeffreys, theta: np.ndarray, count: int) -> None:
        self.jeffreys, point = jeffreys, jeffreys.evaluate(theta, curvature=True)
        self.hessian, self.values = point.hessian, np.full(count, point.value)
        self.anchors, self.gradients = np.tile(theta, (count, 1)), np.tile(point.gradient, (count, 1))

    def move(self, limit: int, theta: np.ndarray) -> None:
        self.anchors[limit], self.values[limit], self.gradients[limit] = self.jeffreys.evaluate(theta)[:3]

    def at(self, limits: np.ndarray, thetas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        moves = thetas - self.anchors[limits]
        bend, gradients = _times(moves, self.hessian), self.gradients[limits]
        return self.values[limits] + _dot_rows(moves, gradients + bend / 2), gradients + bend


class LimitSearch:
    """Limit i is the least (side −1) or the greatest (side 1) value of θ[places[i]] on the contour."""

    def __init__(self, profile: Minimum, places: np.ndarray, sides: np.ndarray, critical: float) -> None:
        self.profile, self.places, self.sides, self.critical = profile, places, sides, critical
        self.units = profile.root[places] / np.linalg.norm(profile.root[places], axis=1, keepdims=True)
        axes = _times(self.units, profile.root.T)  # each is one standard error long
        self.thetas = profile.theta + (sides * critical)[:, None] * axes
        jeffreys = profile.jeffreys
        self.penalty = _Expansion(jeffreys, profile.theta, len(places)) if jeffreys and not jeffreys.is_exact else None
        self.gram_cost = profile.task.survey.costs.gram

    def points(self) -> np.ndarray:
        """The θ at which each limit is reached."""
        every = np.arange(len(self.places))
        with np.errstate(all="ignore"):  # a step may leave the likelihood's domain
            travelled = self._repeat(self._step, every, _ROUGH_ERROR if self.penalty else _ERROR)
            if self.penalty:
                travelled += self._repeat(self._renew_penalty, every[np.isfinite(travelled)], _FIRTH_ERROR)
        return np.where(np.isfinite(travelled)[:, None], self.thetas, np.nan)

    def _repeat(self, move: Callable[[np.ndarray], np.ndarray], active: np.ndarray, error: float) -> np.ndarray:
        """Move limits until each is within `error`. Returns the distances gone, NaN where that failed."""
        travelled, last = np.zeros(len(self.places)), np.full(len(active), self.critical / 2)
        while len(active):
            lengths = move(active)
            rate = lengths / last
            remaining = rate * lengths**2 / self.critical  # at an extreme point, errors count in second order
            is_close = remaining <= error
            shrinks = rate <= _SLOWEST_RATE
            if not (is_close | shrinks).all():
                is_close |= ~shrinks & (lengths <= self._noise)
            travelled[active] += np.where(is_close | shrinks, lengths, np.nan)
            active, last = active[shrinks & ~is_close], lengths[shrinks & ~is_close]
        return travelled

    @cached_property
    def _noise(self) -> float:
        """The length of the steps that rounding alone causes, as with raw powers of a year. No refit does better."""
        profile = self.profile
        sizes = np.abs(profile.theta) + self.critical * np.linalg.norm(profile.root, axis=1)
        rounding = score_rounding(profile.rows, profile.family, sizes)
        return min(rounding * np.sqrt(profile.rows.reduce(total_weight)), _MOST_NOISE)

    def _renew_penalty(self, active: np.ndarray) -> np.ndarray:
        def renew(start: int, stop: int) -> None:
            assert self.penalty
            for limit in active[start:stop]:
                self.penalty.move(limit, self.thetas[limit])

        is_local = self.profile.rows.is_local  # other rows share out each pass themselves
        over_chunks(renew, len(active), 1, 2 * len(active) * self.gram_cost * is_local)
        return self._repeat(self._step, active, _FIRTH_ERROR)[active]

    def _step(self, active: np.ndarray) -> np.ndarray:
        """One step for each of these limits. Returns the steps' lengths, in standard errors."""
        profile, thetas = self.profile, self.thetas[active]
        values, gradients = profile.rows.reduce(_losses, profile.family, thetas)
        if jeffreys := profile.jeffreys:
            costs, slopes = self.penalty.at(active, thetas) if self.penalty else penalties(jeffreys.as_given, thetas)
            values, gradients = values + costs, gradients + slopes
        # The parts of a step cancel, so they are added in whitened coordinates, where that costs no digits.
        whitened = _times(gradients, profile.root)
        room = self.critical**2 - 2 * (values - profile.least) + _dot_rows(whitened, whitened)
        steps = (self.sides[active] * np.sqrt(room))[:, None] * self.units[active] - whitened
        self.thetas[active] = thetas + _times(steps, profile.root.T)
        return np.linalg.norm(steps, axis=1)
