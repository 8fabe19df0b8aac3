"""The average slope of the mean in a number: exactly for a column of X, and by differences through other terms."""

from dataclasses import dataclass, replace

import numpy as np

from logreg.data.formula import Variable
from logreg.data.formula.steps import Steps
from logreg.data.training import Framed
from logreg.inference import sums
from logreg.inference.averages import Population
from logreg.inference.fit import Fit
from logreg.inference.grid import Grid, Predictions, Total

# Relative to a variable's spread. A central difference with the least step is good to about ten digits.
_LEAST_STEP, _GREATEST_STEP = 1e-5, 1e-2
# Steps shrink with |x| down to these shares of the spread. The shorter ones lose digits, unless a term is steep there.
_NEAR_ZERO = (1e-4, 1e-30)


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
        return grid.total(Predictions(np.array([values]), np.array([slopes]), None, broken), grid.weight)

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


@dataclass(frozen=True)
class Slope:
    """A question for `Population.average`. Transforms have no derivatives, so it takes differences."""

    variable: Variable
    steps: Steps
    spread: float
    step: float
    near_zero: float = _NEAR_ZERO[0]

    def __call__(self, grid: Grid) -> Total:
        """The slope of the parabola through each row and two points near it; then the gap between its two chords."""
        name, low, high, spread = self.variable.name, self.variable.low, self.variable.high, self.spread
        assert low is not None and high is not None
        here, grid = grid.as_it_is, grid.holding(self.steps)
        x = grid.numbers(name)
        # Near zero the step shrinks, for the sake of log(x); and no point leaves the range that the fit saw.
        h = np.maximum(np.clip(np.abs(x), self.near_zero * spread, spread), 4 * np.spacing(np.abs(x)) / _LEAST_STEP)
        h = np.minimum(self.step * h, (high - low) / 4)
        points = x + h * np.where(x - h < low, 2, -1), x + h * np.where(x + h > high, -2, 1)
        ends, parts, chords = [grid.predict([{name: point}]) for point in points], [], []
        # Where the mean is flat or x is missing, the slope is 0 and not rounding error. Coefficients of 0 make it flat
        # without any rounding, and must keep their gradient.
        moves = (ends[0].values != ends[1].values).any(axis=(0, 1))
        assert ends[0].columns is not None
        if not grid.fit.theta[grid.fit.places.of_columns(ends[0].columns.columns)].any():
            moves = ~np.isnan(x)
        for there, point, other in zip(ends, points, points[::-1], strict=True):
            weight = np.where(moves, grid.weight / (point - x), 0)
            share = np.where(moves, weight * (other - x) / (other - point), 0)
            parts.append(grid.total(there, share) - grid.total(here, share))
            chords.append(np.einsum("son,n->so", there.values - here.values, weight))
        values = np.concatenate([parts[0].values + parts[1].values, np.zeros_like(parts[0].values)])
        values[1, :, 0] = chords[0] - chords[1]
        return Total(values, np.repeat(parts[0].broken + parts[1].broken, 2, axis=0))

    def settled(self, found: Total, source: Population, by: object, at: object) -> Total:
        """The slope in `found` if its chords agree. If not, one that a longer step confirms."""
        fine = found.take(slice(1))
        if self.step < 10 * _LEAST_STEP and self._agrees(fine, found.values[:, 1:], 1e-4):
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
