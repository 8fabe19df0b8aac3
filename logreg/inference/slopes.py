"""The average slope of the mean in a number: exactly for a column of X, and by differences through other terms."""

from dataclasses import dataclass, replace

import numpy as np

from logreg.data.formula import Variable
from logreg.data.formula.steps import Steps
from logreg.data.formula.transforms import SPLINES
from logreg.data.training import Framed
from logreg.inference import sums
from logreg.inference.averages import Population
from logreg.inference.fit import Fit
from logreg.inference.grid import Grid, Predictions, Total

# Relative to a variable's spread. A central difference with the least step is good to about ten digits.
_LEAST_STEP, _GREATEST_STEP = 1e-5, 1e-2
# Steps shrink with |x| down to these shares of the spread. The shorter ones lose digits, unless a term is steep there.
_NEAR_ZERO = (1e-4, 1e-30)
_MANY_ROWS = 20_000
_SMOOTH = {*SPLINES, "poly", "scale", "center", "I", "+", "-", "*", "negative", "square"}


def by_predictor(grid: Grid) -> Total:
    """Σ w ∂(mean)/∂η, for each linear predictor η."""
    family, block = grid.fit.family, grid.block
    z = sums.scores(block, family, grid.fit.theta)

    def of_class(k: int, c: int) -> tuple[np.ndarray, np.ndarray]:
        p, slope, curve = sums.class_terms(family, z, k, against=c)  # P = exp(−loss), by the chain rule
        return -p * slope[c], p * (slope * slope[c] - curve)

    def along(c: int) -> Total:
        if sums.has_many_classes(family):
            values, slopes = zip(*(of_class(k, c) for k in range(family.classes)), strict=True)
        else:
            _, slope, curve = family.mean(z, sums.beside(0.0, block.extra), against=c)
            values, slopes = (slope[c],), (curve,)
        return grid.total(Predictions(np.array([values]), np.array([slopes]), None, broken), block.weight)

    broken = grid.broken({})[None]
    return Total.join([along(c) for c in range(family.predictors)])


def of_column(fit: Fit, slopes: Total, column: int) -> Total:
    """The slope in a column, from the averages of `by_predictor`."""
    values = np.einsum("k,ckom->com", fit.places.split(fit.theta)[1][:, column], slopes.values)
    if fit.covariance is not None:
        values[..., 1 + fit.places.of_columns(np.array([column]))] += slopes.values[..., 0].swapaxes(1, 2)
    broken = slopes.broken[:, 0] + (fit.aliasing.relations[:, 1 + column] != 0)
    return Total(values[:, None], broken[:, None])


def relative_step(source: Population) -> float:
    """Where large terms cancel, as in year + year² + year³, a short step would measure only their rounding."""
    fit = source.fit
    sizes = np.abs(fit.theta) + (0 if fit.covariance is None else np.linalg.norm(fit.covariance.root, axis=1))
    return np.clip(np.cbrt(sums.score_rounding(source.rows, fit.family, sizes)), _LEAST_STEP, _GREATEST_STEP)


def spread_of(source: Population, variable: Variable) -> float:
    return np.sqrt(np.divide(*source.rows.reduce(_squares, variable.name, variable.typical)))


def _squares(block: Framed, name: str, mean: float) -> tuple[float, float]:
    squares = np.square(np.asarray(block.frame.values(name), float) - mean)
    return sums.weighted_sum(np.nan_to_num(squares), sums.weight_of(block)), sums.total_weight(block)


def takes_one_point(fit: Fit, variable: Variable, steps: Steps, spread: float, step: float) -> bool:
    """Whether one point beside each row will do, on either side in turn, so that the errors cancel over many rows.

    That halves the cost of a spline, but shows neither steepness nor rounding, so neither may be possible.
    """
    expressions = [*steps.coding.offsets, *(part.expression for part in steps.coding.parts)]
    calls = {call.function for each in expressions if variable.name in each.columns for call in each.calls}
    is_centred = np.abs(np.array([variable.low, variable.high], float)).max() < 1e3 * spread
    return bool(fit.n_obs >= _MANY_ROWS and step < 10 * _LEAST_STEP and is_centred and calls <= _SMOOTH)


@dataclass(frozen=True)
class Slope:
    """A question for `Population.average`. Transforms have no derivatives, so it takes differences."""

    variable: Variable
    steps: Steps
    spread: float
    step: float
    near_zero: float = _NEAR_ZERO[0]
    is_quick: bool = False  # see `takes_one_point`

    def __call__(self, grid: Grid) -> Total:
        """The slope of the parabola through each row and two points near it; then the gap between its two chords."""
        name, grid = self.variable.name, grid.holding(self.steps)
        x = grid.numbers(name)
        points = self._points(x)
        ends = [grid.predict({name: point}) for point in points]
        # Where the mean is flat or x is missing, the slope is 0 and not rounding error. Coefficients of 0 make it flat
        # without any rounding, and must keep their gradient.
        assert ends[0].columns is not None
        moves = ~np.isnan(x)
        if not self.is_quick and grid.fit.theta[grid.fit.places.of_columns(ends[0].columns.columns)].any():
            moves &= (ends[0].values != ends[1].values).any(axis=(0, 1))
        weights = [np.where(moves, grid.weight / (point - x), 0) for point in points]
        if self.is_quick:
            return grid.change(ends, weights)
        share = np.where(moves, (points[1] - x) / (points[1] - points[0]), 0)
        slope = grid.change(ends, [weights[0] * share, weights[1] * (1 - share)])
        gap = np.zeros_like(slope.values)
        for end, weight in zip(ends, (weights[0], -weights[1]), strict=True):
            gap[..., 0] += np.einsum("son,n->so", end.values - grid.as_it_is.values, weight)
        return Total.join([slope, Total(gap, slope.broken)])

    def _points(self, x: np.ndarray) -> list[np.ndarray]:
        """Near zero the step shrinks, for the sake of log(x); and no point leaves the range that the fit saw."""
        low, high, size = self.variable.low, self.variable.high, np.abs(x)
        assert low is not None and high is not None
        if self.is_quick:
            h = np.tile([self.step, -self.step], len(x) // 2 + 1)[: len(x)] * (self.spread / 10)
            return [x + np.where((x + h < low) | (x + h > high), -h, h)]
        h = np.maximum(size.clip(self.near_zero * self.spread, self.spread), size * (4 * sums.EPSILON / _LEAST_STEP))
        h = np.minimum(self.step * h, (high - low) / 4)
        return [x + h * np.where(x - h < low, 2, -1), x + h * np.where(x + h > high, -2, 1)]

    def settled(self, found: Total, source: Population, by: object, at: object) -> Total:
        """The slope in `found` if its chords agree. If not, one that a longer step confirms."""
        fine = found.take(slice(1))
        if self.is_quick or (self.step < 10 * _LEAST_STEP and self._agrees(fine, found.values[:, 1:], 1e-4)):
            return fine
        assert self.variable.low is not None
        for near_zero in _NEAR_ZERO[: 1 + (self.variable.low > 0)]:
            questions = [replace(self, step=k * self.step, near_zero=near_zero) for k in (1, 4)]
            fine, coarse = (total.take(slice(1)) for total in source.average(questions, by, at).totals)
            error = fine - coarse
            fine = Total(fine.values + error.values / 15, error.broken)  # Richardson's extrapolation
            if self._agrees(fine, error.values, 1e-3):
                return fine
        name = self.variable.name
        raise ValueError(
            f"{name} has no slope at some rows, where a term that holds it jumps or is infinitely steep. Use "
            f"compare({name!r}) for the effect of a whole step, and leave {name} out here with variables=[...]"
        )

    def _agrees(self, slope: Total, error: np.ndarray, share: float) -> bool:
        allowed = share * np.abs(slope.values[..., 0]).max(axis=2) + max(1e-3 * share, self.step**2) / self.spread
        return bool((slope.broken.any(axis=2) | (np.abs(error[..., 0]).max(axis=2) <= allowed)).all())
