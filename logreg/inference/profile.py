"""The profile likelihood: refits with some coefficients held, and the intervals that come from them."""

import math
from dataclasses import replace

import numpy as np

from logreg.data.predictors import task_settings
from logreg.engine.checks.edges import FAR
from logreg.engine.penalties.penalty import Penalty
from logreg.engine.solve import Task
from logreg.errors import ConvergenceError
from logreg.inference.covariance import Covariance
from logreg.inference.firth import hold_firth
from logreg.inference.fit import Fit
from logreg.inference.jeffreys import Jeffreys
from logreg.inference.normal import critical_value
from logreg.inference.profile_limits import LimitSearch
from logreg.inference.restarts import DISTINCT, Restarts
from logreg.inference.sums import total_loss
from logreg.rows.base import Rows
from logreg.rows.block import Block
from logreg.rows.matrix import as_matrix
from logreg.rows.threads import repeatable

_TOLERANCE = 1e-7  # squared, it is the refits' error relative to the loss
_POOR_START = 10.0  # a start this far above the contour may be where the objective is flat or overflows
_FARTHEST = 1e12  # standard errors, beyond which an interval is open
_MOST_STEPS = 1000
_WORST_CONDITION = 1e8  # beyond it, Firth's determinant keeps too few digits for the columns as given


def check_likelihood_ratio(fit: Fit, purpose: str) -> None:
    fit.require_covariance()
    if fit.errors == "pooled":
        raise ValueError(
            f"{purpose} needs a likelihood, which a pooled model lacks. Use Wald intervals and wald_test()"
        )
    if fit.errors != "model":
        raise ValueError(
            f"{purpose} assumes the model's own variance, so it is not valid with robust or clustered errors "
            "or sampling weights. Use Wald intervals, and drop1() for Wald tests"
        )
    if not fit.converged:
        raise ValueError(f"{purpose} needs the maximum, but the fit did not converge: leave out max_iter=")


class Profile:
    """A model's objective, with any penalty of Firth's, minimised over the places that are not held."""

    def __init__(self, fit: Fit, rows: Rows, is_whitened: bool = False) -> None:
        self.family, self.rows, self.theta, self.root = fit.family, rows, fit.theta, fit.require_covariance().root
        baseline, further = fit.family.outcome == "nominal", task_settings(fit.predictors)
        self.task = Task(rows, fit.family, fit.has_constant, baseline, _TOLERANCE, **further)
        slopes = fit.places.of_columns(np.arange(rows.n_columns))
        self.aliased = dict.fromkeys(slopes[~(fit.free | fit.at_edge)[slopes]].tolist(), 0.0)
        self.jeffreys = Jeffreys.of(self.task, np.flatnonzero(fit.free)) if fit.firth else None
        self.fit, self.needs_whitening = fit, False
        self.least = rows.reduce(total_loss, self.family, self.theta)
        self.restarts = self.jeffreys and Restarts.if_needed(self.jeffreys, self.least)
        if self.jeffreys:
            penalty, condition = self.jeffreys.with_condition(self.theta)
            self.needs_whitening = not is_whitened and (condition > _WORST_CONDITION or penalty.value == math.inf)
            self.least += penalty.value

    @classmethod
    def of(cls, fit: Fit, purpose: str) -> "Profile":
        check_likelihood_ratio(fit, purpose)
        return cls(fit, fit.intact_training(purpose).rows)

    def _whitened(self, places: np.ndarray) -> tuple["Profile", np.ndarray]:
        """The same objective on uncorrelated columns, and the lower triangular L with θ[places] = L slopes[:len(L)]."""
        free, size = self.fit.free, self.root.shape[1]
        with repeatable(self.root):
            rotation, triangle = np.linalg.qr(self.root[places].T, mode="complete")
            columns = self.root @ rotation
            theta = np.append(0.0, np.linalg.solve(columns[free], self.theta[free]))
        root = np.eye(1 + size)[:, 1:]
        changes = {"theta": theta, "free": root.any(axis=1), "covariance": Covariance.of_root(root)}
        fit = replace(self.fit, columns=[""] * size, intercept=False, **changes)  # type: ignore[arg-type]
        rows = self.rows.map(_combined, columns, n_columns=size)
        return Profile(fit, rows, is_whitened=True), triangle[: len(places)].T

    def value(self, theta: np.ndarray) -> float:
        value = self.rows.reduce(total_loss, self.family, theta)
        value += 0 if self.jeffreys is None else self.jeffreys.evaluate(theta).value
        return value if math.isfinite(value) else math.inf

    def hold(self, places: np.ndarray, start: np.ndarray) -> tuple[float, np.ndarray]:
        """Twice the objective's rise when these places stay as in `start`, and the θ that attains it."""
        fixed = self.aliased | dict(zip(places.tolist(), start[places].tolist(), strict=True))
        if self.jeffreys is None:
            solution = self.task.solve(Penalty(), start, fixed)
        else:
            solution = hold_firth(self.task, self.jeffreys, start, fixed)
        return max(2 * (solution.loss - self.least), 0.0), solution.theta

    def statistic(self, places: np.ndarray) -> float:
        """The likelihood-ratio statistic for these places all being 0."""
        if self.needs_whitening:
            return self._whitened(places)[0].statistic(1 + np.arange(len(places)))
        with repeatable(self.root):
            basis, triangle = np.linalg.qr(self.root[places].T)
            shift = basis @ np.linalg.solve(triangle.T, self.theta[places])
            near = self.theta - self.root @ shift  # right if the objective is quadratic
        null = self.task.pose(Penalty(), None, np.empty(0, dtype=np.intp), {})[1]
        near[places] = null[places] = 0
        start = min(near, null, key=self.value)
        return self.hold(places, self.restarts.best(start, places) if self.restarts else start)[0]

    def limits(self, places: np.ndarray, critical: float) -> np.ndarray:
        """The lower and upper limit of each of these places."""
        if self.needs_whitening:
            each = map(self._whitened, places[:, None])
            found = [np.sort(scale[0] * one.limits(np.array([1]), critical)[0]) for one, scale in each]
            return np.reshape(found, (-1, 2))
        places, sides = np.repeat(places, 2), np.tile([-1.0, 1.0], len(places))
        if self.fit.edges:  # the search would hold the parameter at its edge, which a refit may leave
            thetas = np.full((len(places), len(self.theta)), np.nan)
        else:
            thetas = LimitSearch(self, places, sides, critical).points()
        points = zip(places, sides, thetas, strict=True)
        return np.reshape([self._limit(place, side, critical, theta) for place, side, theta in points], (-1, 2))

    def _limit(self, place: int, side: float, critical: float, theta: np.ndarray) -> float:
        """One limit, from its point on the contour, or from NaN if that is still to be found."""
        if np.isnan(theta[place]):
            theta = self._follow(self.theta, place, side, critical)
        while self.restarts and np.isfinite(theta[place]):  # another valley may reach farther
            lower = self.restarts.best(theta, np.array([place]))
            if self.value(lower) > self.least + critical**2 / 2 - DISTINCT:
                break
            theta = self._follow(lower, place, side, critical)
        return theta[place]

    def _follow(self, inside: np.ndarray, place: int, side: float, critical: float) -> np.ndarray:
        """Where a valley of any shape meets the contour: follow it until past there, then close in."""
        from scipy.optimize import brentq

        places, step = np.array([place]), critical / 2
        direction = side * np.einsum("jm,m", self.root, self.root[place]) / np.linalg.norm(self.root[place])
        for _ in range(_MOST_STEPS):
            if self.value(inside + step * direction) > self.least + critical**2 / 2 + _POOR_START:
                step /= 2
                continue
            rise, outside = self.hold(places, inside + step * direction)
            if rise >= critical**2:
                break
            is_open = self._is_at_edge(place, inside + step * direction, outside)
            inside, direction, step = outside, self._trend(inside, outside) / step, 2 * step
            if is_open or step > _FARTHEST:
                return np.full_like(inside, side * math.inf)
        else:
            raise ConvergenceError("The profile likelihood could not be followed to its limit. Use Wald intervals.")

        def excess(share: float) -> float:
            return math.sqrt(self.hold(places, inside + share * (outside - inside))[0]) - critical

        return inside + brentq(excess, 0, 1, xtol=1e-10) * (outside - inside)

    def _is_at_edge(self, place: int, asked: np.ndarray, found: np.ndarray) -> bool:
        """Whether the place is a further parameter as good as at its edge, or a slope of one that went there."""
        parameters = self.family.parameters
        if 1 <= place <= len(parameters) and parameters[place - 1].link != "identity":
            return abs(found[place] - self.theta[place]) > FAR
        return bool(parameters) and found[place] != asked[place]

    def _trend(self, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
        """The last move, but for a further parameter's jump to or from its edge."""
        move = outside - inside
        for channel in range(1, 1 + len(self.family.parameters)):
            if max(abs(inside[channel]), abs(outside[channel])) >= FAR and abs(move[channel]) > FAR / 2:
                move[self.fit.places.of_channel(channel)] = 0
        return move


def _combined(block: Block, columns: np.ndarray) -> Block:
    return block.with_matrix(as_matrix(block.matrix.scores(columns[0], columns[1:].T).T))


def profile_intervals(fit: Fit, positions: np.ndarray, level: float) -> np.ndarray:
    limits, estimated = np.full((*positions.shape, 2), np.nan), fit.free[positions]
    limits[estimated] = Profile.of(fit, "a profile interval").limits(positions[estimated], critical_value(level))
    return limits


def signed_roots(fit: Fit, positions: np.ndarray) -> np.ndarray:
    """The likelihood ratio's counterpart of z, for each place being 0."""
    profile = Profile.of(fit, "a profile test")
    squares = [profile.statistic(np.array([place])) if fit.free[place] else np.nan for place in positions.flat]
    return np.copysign(np.sqrt(squares).reshape(positions.shape), fit.theta[positions])
