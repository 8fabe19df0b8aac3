"""The penalised loss of a family over some rows, in coordinates that keep it well conditioned."""

from copy import copy
from functools import cached_property

import numpy as np

from logreg.engine.basis import typical_sizes
from logreg.engine.correlation import Correlation
from logreg.engine.linalg import dot
from logreg.engine.objective import (
    BY_COLUMN,
    DIAGONAL,
    EXACT,
    LARGEST_HESSIAN,
    Array,
    Diagonal,
    Effort,
    Objective,
    Point,
)
from logreg.engine.penalties.penalty import Penalty
from logreg.families import Family
from logreg.families.theta import Places
from logreg.rows.base import Request, Rows, Sums
from logreg.rows.block import Block, Survey
from logreg.rows.by_column import by_column
from logreg.rows.deviations import deviations
from logreg.rows.drawn import Drawn
from logreg.rows.movement import movement

FARTHEST = 1e10  # times its column's typical size, beyond which a value is far out
_SINGLE_TERMS = 3e3  # what the terms of a linear predictor may add up to, in size, for float32 to sum them
_SINGLE_RANGE = 1e8  # columns and weights must lie within this factor of 1, so that products stay within float32's
_SAMPLE_ROWS = 1000
_LIGHT_TAILS = 8.0  # the standard deviations from the centre within which such a column stays
_CORRELATION_PASSES = 12  # the most that the columns' correlation may cost


class Problem(Objective):
    """Theta here belongs to the columns less `centre`, which moves the intercepts and nothing else.

    With several channels, shifting all intercepts together changes nothing, and nor does shifting a column's slopes
    in a multinomial model. Unless `pinned` settles such a shift, steps are simply kept from making it.
    """

    drawn: Drawn | None = None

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
        self.places, self.channels = Places(family, rows.n_columns), family.channels
        self.ridge, self.kinks = penalty.ridge(self.places), penalty.kinks(self.places, pinned)
        self.weight = sum(survey.totals.tolist())
        self.steepness, self.has_hessian = 1.0 if family.has_odds else 100.0, len(pinned) <= LARGEST_HESSIAN
        self.known_extents: Array | None = None  # a pass over all rows finds them on its way
        self.goes_by_column = False  # whether coordinate descent was needed, and so will be again
        self.columns: Array | None = None  # which columns of X these are, if not all
        self.edges: dict[int, float] = {}  # the channels that are held at an end of their range, and its sign
        self.loose_pivot = 1.0  # how well conditioned the columns without a penalty are
        self.size = 0.0 if family.classes and not family.is_derived else self.weight
        self.is_convex = not family.is_derived
        self.step = 1  # a sample visits every step-th block, and counts it step times
        self.wants_prior = False  # whether this is a sample whose fit is to start another, and has not been evaluated
        self.curvature = 0.0  # the rows' total when last seen; it sets the rate at which a Hessian samples them
        self.shifts = self._shifts() if family.is_shift_invariant else []

    @property
    def class_slopes(self) -> Array | None:
        """The places of each column's slopes, where shifting them all together leaves a multinomial's loss alone."""
        if self.family.outcome != "nominal":
            return None
        places = self.slopes(np.arange(self.places.size))
        return places[:, ~self.pinned[places].any(axis=0)]

    def _shifts(self) -> list[Array]:
        """Groups of places in theta whose sum stays put: one array for the intercepts, one for the slopes."""
        constants, slopes = self.places.split(np.arange(self.places.size))
        groups = [constants[None], slopes.T] if len(slopes) > 1 and self.penalty.smooth else [constants[None]]
        return [group[~self.pinned[group].any(axis=1)] for group in groups]

    def hold(self, channel: int, side: float) -> None:
        """Keep a further parameter at one end of its range."""
        self.pinned, self.edges = self.pinned.copy(), self.edges | {channel: side}
        self.pinned[self.places.of_channel(channel)] = True
        self.free = np.flatnonzero(~self.pinned)

    def sample(self, step: int, is_start: bool = False) -> "Problem":
        sample = copy(self)
        sample.wants_prior = is_start
        sample.step, sample.is_single = step, self.is_single and self.known_extents is not None
        return sample

    def at_hand(self, is_start: bool = False) -> "Problem | None":
        """The problem on a sample in this process, if the rows are elsewhere and one was fetched."""
        if self.drawn is None or self.drawn.whole is not self.rows or self.step > 1:
            return None
        sample = self.sample(self.drawn.step, is_start)
        sample.rows, sample.is_single = self.drawn, False
        return sample

    def remainder(self, theta: Array, step: Array) -> Array | None:
        if (sample := self.at_hand()) is None:
            return None
        here, there = sample.sums(theta, EXACT), sample.sums(theta + step, None)
        assert here.hessian is not None
        return sample.step * (there.gradient - here.gradient - np.einsum("ij,j", here.hessian, step))

    def sample_of_rows(self) -> "Problem | None":
        step = min(self.rows.n_rows // _SAMPLE_ROWS, 128)
        return self.sample(step) if self.is_single and self.step == 1 and step >= 8 else None

    def select(self, columns: Array, rows: Rows) -> tuple["Problem", Array]:
        """The problem on `rows`, which hold these columns alone, and its places in theta."""
        family, places = self.family, np.append(np.arange(self.channels), self.places.of_columns(columns))
        survey = self.survey._replace(costs=rows.reduce(Block.costs, family))
        centre = None if self.centre is None else self.centre[columns]
        part = Problem(rows, family, self.penalty.select(columns), survey, self.pinned[places], centre)
        part.curvature, part.loose_pivot, part.goes_by_column = self.curvature, self.loose_pivot, self.goes_by_column
        part.columns = columns
        part.known_extents = None if self.known_extents is None else self.known_extents[columns]
        return part, places

    def learn_from(self, earlier: "Problem") -> None:
        """Take over what a problem with another penalty has found out about the same rows."""
        if earlier.centre is self.centre:
            self.known_extents, self.goes_by_column = earlier.known_extents, earlier.goes_by_column
            known = vars(earlier) if earlier.penalty.smooth == self.penalty.smooth else {}
            vars(self).update({name: known[name] for name in ("_variances", "_correlation") if name in known})

    def slopes(self, theta: Array) -> Array:
        return self.places.split(theta)[1]

    def sums(self, theta: Array, effort: Effort, measures: bool = False) -> Sums:
        """The loss alone, over the rows that are visited. A pass that `measures` also finds the extents."""
        squares = not (self.is_single and effort == DIAGONAL) or self._variances is None
        measures = measures and self.known_extents is None and (self.step == 1 or self.wants_prior)
        wanted = effort == DIAGONAL, self._rate(effort), self.step, measures, squares, self.is_single
        sums = self.rows.reduce(Block.sums, Request(self.family, theta, self.centre, *wanted))
        if sums.extents is not None:
            self.known_extents = sums.extents.values
        if self.is_single and not self.suits_single(theta):
            self.is_single = False
            return self.sums(theta, effort)
        if effort is not None and 0 < (seen := abs(sums.curvature) * self.step) < np.inf:
            self.curvature = min(seen, 4 * self.curvature or seen)  # a trial step may have gone wild
        return sums

    def suits_single(self, theta: Array) -> bool:
        """Whether rounding the rows' products to float32 does no harm at theta."""
        extents = self.extents()
        sizes = np.append(extents[extents != 0], [self.survey.lightest, self.weight / self.rows.n_rows])
        is_in_range = sizes.min() * _SINGLE_RANGE > 1 and sizes.max() < _SINGLE_RANGE
        return bool(is_in_range and (np.abs(self.slopes(theta)) * extents).sum(axis=1).max() < _SINGLE_TERMS)

    def _rate(self, effort: Effort) -> float:
        if not effort:
            return 0.0
        return effort * self.rows.n_rows / self.curvature if effort < EXACT and self.curvature > 0 else np.inf

    def extents(self) -> Array:
        if self.known_extents is None:
            request = Request(self.family, np.zeros(self.places.size), self.centre, extents=True)
            self.known_extents = self.rows.reduce(Block.sums, request).extents.values
        return self.known_extents

    def evaluate(self, theta: Array, effort: Effort) -> Point:
        if effort == BY_COLUMN:
            self.goes_by_column = True
            hessian = self.rows.reduce(by_column, Request(self.family, theta, self.centre))
            return self.evaluate(theta, DIAGONAL)._replace(by_column=hessian)
        rate, sums = self._rate(effort), self.sums(theta, effort, measures=True)
        if self.step > 1:
            sums = Sums._make(part * self.step if isinstance(part, float | np.ndarray) else part for part in sums)
        if self.wants_prior:
            self._add_prior(sums)
        return self.penalise(theta, sums, effort == EXACT, rate * self.weight / self.rows.n_rows)

    def _add_prior(self, sums: Sums) -> None:
        """A weak ridge, since a start that is too small costs fewer passes than one that saturates some rows.

        The few rows of a rare column may have one outcome in a sample, and a long tail's end may be missing from it.
        """
        self.wants_prior = False
        firsts, seconds = sums.moments, sums.diagonal
        if sums.hessian is not None:
            firsts, seconds = sums.hessian[0], sums.hessian.diagonal()
        if firsts is not None and seconds is not None:
            first, second = (np.abs(self.slopes(moments)[0]) for moments in (firsts, seconds))
            extents, row = self.extents(), self.step * self.weight / self.rows.n_rows
            for_rare = np.minimum(4 * row * np.fmin(extents, second / first) ** 2, second)
            for_tails = np.minimum(0.5 * row * extents**2, 0.3 * second)
            prior = self.places.spread(np.maximum(for_rare, for_tails), 0.0)
            self.ridge = prior if self.ridge is None else prior + self.ridge

    def penalise(self, theta: Array, sums: Sums, exact: bool = False, rate: float = np.inf) -> Point:
        gradient, hessian = sums.gradient, sums.hessian
        if self.ridge is not None:
            gradient = gradient + self.ridge * theta
        if hessian is not None:
            if self.ridge is not None:
                hessian.ravel()[:: len(theta) + 1] += self.ridge
            for group in self.shifts:  # the gradient has no part along a shift, so any curvature there will do
                stiffness = hessian.diagonal()[group].min(axis=1) / group.shape[1]
                hessian[group[:, :, None], group[:, None, :]] += stiffness[:, None, None]
        diagonal = None if sums.moments is None else self._diagonal(sums)
        return Point(
            theta, sums.loss + self.cost(theta), gradient, hessian, diagonal, exact, rate, is_single=self.is_single
        )

    def cost(self, theta: Array) -> float:
        """The penalty's value."""
        ridge = 0.0 if self.ridge is None else dot(self.ridge * theta, theta) / 2
        return ridge if self.kinks is None else ridge + dot(self.kinks.l1, np.abs(theta))

    def _diagonal(self, sums: Sums) -> Diagonal:
        assert sums.moments is not None
        predictors, moments = self.family.predictors, self.slopes(sums.moments)
        totals = np.where(self.pinned[:predictors], np.inf, sums.moments[:predictors] + 1e-300)
        means = moments / totals[:, None]
        if sums.diagonal is None:
            assert self._variances is not None
            centred = np.abs(sums.moments)
            self.slopes(centred)[:] = np.outer(centred[:predictors], self._variances)
        else:
            slopes = self.slopes(centred := np.abs(sums.diagonal))
            np.maximum(slopes - means * moments, 1e-12 * slopes, out=slopes)
        if self.ridge is not None:
            centred += self.ridge
        centred = np.maximum(centred, sums.gradient**2 / (4 * (abs(sums.loss) + self.size)))
        inverse = np.where(self.pinned | (centred < 1e-300), 0.0, 1 / centred)
        correlation = self._correlation and self._correlation.beside(self._column_ridge, sums.moments[:predictors])
        return Diagonal(inverse, means, len(self.shifts) > 1 and len(self.shifts[1]) > 0, correlation)

    @property
    def _column_ridge(self) -> Array:
        return np.zeros(self.rows.n_columns) if self.ridge is None else self.slopes(self.ridge)[0]

    @cached_property
    def _variances(self) -> Array | None:
        """The columns' own, if they have light tails. Each class's rows then have about the same, at any θ."""
        if self.centre is None or self.family.outcome != "nominal":
            return None
        spreads, self.known_extents = deviations(self.rows, self.centre)
        return spreads**2 if (self.known_extents <= _LIGHT_TAILS * spreads).all() else None

    @cached_property
    def _correlation(self) -> Correlation | None:
        is_cheap = Correlation.cost(self.rows.n_columns) < _CORRELATION_PASSES * self.survey.costs.sweep
        if not (is_cheap and self.family.outcome == "nominal" and self.kinks is None):
            return None
        is_tame = self.extents().max() < _SINGLE_RANGE  # a fill value would pass for its column's whole variance
        return Correlation.of(self.rows, self.centre, self._column_ridge) if is_tame else None

    def reach(self, step: Array) -> float:
        """The largest change that a step makes to any visited row's linear predictor."""
        return self.rows.reduce(Block.reach, Request(self.family, step, self.centre, step=self.step), combine=max)

    def move(self, theta: Array, step: Array, limit: float, curvatures: Array | None) -> float:
        """A row does not matter if its slope stays as it is, and it holds next to none of any entry's `curvatures`."""
        found = self.rows.reduce(movement, Request(self.family, theta, self.centre), step, limit)
        move, change = found.largest.values
        if change <= limit / 4 and (curvatures is None or (found.curvatures <= 1e-3 * curvatures)[self.free].all()):
            return 0.0
        return move

    @property
    def origin(self) -> Array:
        """The centre, or 0 if there is none."""
        return np.zeros(self.rows.n_columns) if self.centre is None else self.centre

    @cached_property
    def sizes(self) -> Array:
        """A typical distance from the centre for each column. It costs several passes."""
        return typical_sizes(self.rows, self.origin)

    @property
    def far_columns(self) -> Array:
        return self.extents() > FARTHEST * self.sizes

    def far_places(self) -> Array | None:
        return self.places.spread(self.far_columns, False) if self.far_columns.sum() == 1 else None

    @property
    def has_far_values(self) -> bool:
        return bool(self.far_columns.any())

    @cached_property
    def _softness(self) -> Array:
        """One over each entry's penalty, and 0 where it has none or cannot move."""
        strength = self.places.spread(self.penalty.strengths(self.rows.n_columns), 0.0)
        return np.divide(1, strength, out=np.zeros_like(strength), where=(strength > 0) & ~self.pinned)

    def gap(self, point: Point, slope: Array, diagonal: Diagonal | None) -> float:
        """With a ridge, the duality gap. With L1, the worst violation relative to the penalty, squared."""
        penalty, gap = self.penalty, np.inf
        if not penalty.alpha:
            return gap
        relative = slope * self._softness
        if penalty.l1_ratio < 1:
            softer = relative if penalty.scale is None else relative / self.places.spread(penalty.scale, 1.0)
            gap = dot(softer, slope) / (2 * (1 - penalty.l1_ratio))
        if penalty.l1_ratio > 0:
            worst = float(max(relative.max(), -relative.min())) / penalty.l1_ratio
            gap = min(gap, 0.1 * worst * worst * (abs(point.value) + self.size))
        if penalty.factor is not None and (loose := self.slopes(slope * (self._softness == 0) * ~self.pinned)).any():
            if diagonal is None:
                return np.inf
            gap += float((loose**2 * self.slopes(diagonal.inverse)).sum()) / (self.loose_pivot + 1e-300)
        return gap
