"""The penalised loss of a family over some rows, in coordinates that keep it well conditioned."""

from copy import copy
from functools import cached_property

import numpy as np

from logreg.engine.linalg import dot
from logreg.engine.objective import DIAGONAL, EXACT, Array, Diagonal, Effort, Objective, Point
from logreg.engine.penalties.penalty import Penalty, spread
from logreg.families import Family
from logreg.rows.base import Request, Rows, Sums
from logreg.rows.block import Block, Survey


class Problem(Objective):
    """Theta here belongs to the columns less `centre`, which moves the intercepts and nothing else.

    With several channels, shifting all intercepts together changes nothing, and nor does shifting a column's slopes
    in a multinomial model. Unless `pinned` settles such a shift, steps are simply kept from making it.
    """

    def __init__(
        self,
        rows: Rows,
        family: Family,
        penalty: Penalty,
        survey: Survey,
        pinned: Array,
        centre: Array | None,
    ) -> None:
        self.rows, self.family, self.penalty, self.survey = rows, family, penalty, survey
        self.pinned, self.free, self.centre = pinned, (~pinned).nonzero()[0], centre
        self.ridge, self.kinks = penalty.ridge(family, rows.n_columns), penalty.kinks(family, rows.n_columns, pinned)
        self.weight = sum(survey.totals.tolist())
        self.size = 0.0 if family.classes else self.weight
        self.step = 1  # a sample visits every step-th block, and counts it step times
        self.curvature = 0.0  # the rows' total when last seen; it sets the rate at which a Hessian samples them
        self.shifts = self._shifts() if family.channels > 1 else []

    def _shifts(self) -> list[Array]:
        """Groups of places in theta whose sum stays put: one array for the intercepts, one for the slopes."""
        channels, p = self.family.channels, self.rows.n_columns
        groups = [np.arange(channels)[None]]
        if self.family.predictors > 1 and self.penalty.smooth:
            groups.append(channels + np.arange(p)[:, None] + p * np.arange(channels))
        return [group[~self.pinned[group].any(axis=1)] for group in groups]

    def sample(self, step: int) -> "Problem":
        sample = copy(self)
        sample.step = step
        return sample

    def select(self, columns: Array, rows: Rows) -> tuple["Problem", Array]:
        """The problem on `rows`, which hold these columns alone, and its places in theta."""
        family, p = self.family, self.rows.n_columns
        slopes = family.channels + columns + p * np.arange(family.predictors)[:, None]
        places = np.concatenate([np.arange(family.channels), slopes.ravel()])
        survey = self.survey._replace(costs=rows.reduce(Block.costs, family))
        centre = None if self.centre is None else self.centre[columns]
        part = Problem(rows, family, self.penalty.select(columns), survey, self.pinned[places], centre)
        part.curvature = self.curvature
        return part, places

    def slopes(self, theta: Array) -> Array:
        return theta[self.family.channels :].reshape(self.family.predictors, -1)

    def recentre(self, theta: Array, sign: int) -> Array:
        """Theta for the centred columns (sign 1), or back (sign -1)."""
        theta = theta.copy()
        if self.centre is not None:
            for k, line in enumerate(self.slopes(theta)):
                theta[k] += sign * dot(line, self.centre)
        return theta

    def sums(self, theta: Array, effort: Effort) -> Sums:
        """The loss alone, over the rows that are visited."""
        rate = 0.0
        if effort:
            known = effort < EXACT and self.curvature > 0
            rate = effort * self.rows.n_rows / self.curvature if known else np.inf
        request = Request(self.family, theta, self.centre, effort == DIAGONAL, rate, self.step)
        sums = self.rows.reduce(Block.sums, request)
        if effort is not None:
            self.curvature = abs(sums.curvature) * self.step
        return sums

    def evaluate(self, theta: Array, effort: Effort) -> Point:
        sums = self.sums(theta, effort)
        if self.step > 1:
            sums = Sums._make(None if part is None else part * self.step for part in sums)
        return self.penalise(theta, sums, effort == EXACT)

    def penalise(self, theta: Array, sums: Sums, exact: bool = False) -> Point:
        gradient, hessian = sums.gradient, sums.hessian
        if self.ridge is not None:
            gradient = gradient + self.ridge * theta
        if hessian is not None:
            if self.ridge is not None:
                hessian.ravel()[:: len(theta) + 1] += self.ridge
            for group in self.shifts:  # the gradient has no part along a shift, so any curvature there will do
                stiffness = hessian.diagonal()[group].min(axis=1) / group.shape[1]
                hessian[group[:, :, None], group[:, None, :]] += stiffness[:, None, None]
        diagonal = None if sums.diagonal is None else self._diagonal(sums)
        return Point(theta, sums.loss + self.cost(theta), gradient, hessian, diagonal, exact)

    def cost(self, theta: Array) -> float:
        """The penalty's value."""
        ridge = 0.0 if self.ridge is None else dot(self.ridge * theta, theta) / 2
        return ridge if self.kinks is None else ridge + dot(self.kinks.l1, np.abs(theta))

    def _diagonal(self, sums: Sums) -> Diagonal:
        assert sums.moments is not None and sums.diagonal is not None
        predictors, moments = self.family.predictors, self.slopes(sums.moments)
        totals = np.where(self.pinned[:predictors], np.inf, sums.moments[:predictors] + 1e-300)
        means, centred = moments / totals[:, None], np.abs(sums.diagonal)
        slopes = self.slopes(centred)
        np.maximum(slopes - means * moments, 1e-12 * slopes, out=slopes)
        if self.ridge is not None:
            centred += self.ridge
        centred = np.maximum(centred, sums.gradient**2 / (4 * (abs(sums.loss) + self.size)))
        inverse = np.where(self.pinned | (centred < 1e-300), 0.0, 1 / centred)
        return Diagonal(inverse, means, len(self.shifts) > 1 and len(self.shifts[1]) > 0)

    def reach(self, step: Array) -> float:
        return self.rows.reduce(Block.reach, Request(self.family, step, self.centre, step=self.step), combine=max)

    @cached_property
    def _softness(self) -> Array:
        """One over each entry's penalty, and 0 where it has none or cannot move."""
        strength = spread(self.penalty.strengths(self.rows.n_columns), self.family, 0.0)
        return np.divide(1, strength, out=np.zeros_like(strength), where=(strength > 0) & ~self.pinned)

    def gap(self, point: Point, slope: Array) -> float:
        """With a ridge, the duality gap. With L1, the worst violation relative to the penalty, squared."""
        penalty, gap = self.penalty, np.inf
        if not penalty.alpha:
            return gap
        relative = slope * self._softness
        if penalty.l1_ratio < 1:
            gap = dot(relative, slope) / (2 * (1 - penalty.l1_ratio))
        if penalty.l1_ratio > 0:
            worst = float(max(relative.max(), -relative.min())) / penalty.l1_ratio
            gap = min(gap, 0.1 * worst * worst * (abs(point.value) + self.size))
        return gap
