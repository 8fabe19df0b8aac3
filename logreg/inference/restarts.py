"""A search for the lowest of Firth's minima, from many starts at once.

Where few rows lie near the boundary between the classes, each choice of the rows that carry the information
can make a minimum of its own. Newton's method finds only the nearest.
"""

from dataclasses import dataclass

import numpy as np

from logreg.families import Family
from logreg.generated import firth
from logreg.inference.jeffreys import Jeffreys

DISTINCT = 1e-6  # a minimum must be this much lower to count as another
_LOSS_PER_PARAMETER = 2.5  # above this the likelihood outweighs the penalty's bumps
_MOST_WORK = 50_000  # rows × parameters²
_ROUNDS = ((128, 6), (32, 8), (8, 16))  # the starts that are kept, and the steps that they then take
_RIDGE = 1e-14


@dataclass(frozen=True)
class Restarts:
    y: np.ndarray
    weight: np.ndarray
    offset: np.ndarray
    family: Family
    estimated: np.ndarray
    design: np.ndarray  # with its column of ones
    basis: np.ndarray  # orthonormal, for the estimated columns; it changes the penalty by a constant

    @classmethod
    def if_needed(cls, jeffreys: Jeffreys, loss: float) -> "Restarts | None":
        """`loss` is the likelihood's own, at a minimum."""
        rows, family, estimated = jeffreys.rows, jeffreys.family, jeffreys.estimated
        if not 0 < rows.n_rows * len(estimated) ** 2 <= _MOST_WORK or loss > _LOSS_PER_PARAMETER * len(estimated):
            return None
        y, weight, offset, *columns = jeffreys.lines
        design = np.column_stack(columns)
        return cls(y, weight, offset, family, estimated, design, np.linalg.qr(design[:, estimated])[0])

    @np.errstate(all="ignore")  # a start may be far enough out to overflow
    def best(self, theta: np.ndarray, held: np.ndarray) -> np.ndarray:
        """A θ near the lowest minimum found, with the held places as in `theta`."""
        moving = np.setdiff1d(self.estimated, held)
        if not len(moving):
            return theta
        axes, triangle = np.linalg.qr(self.design[:, moving])
        scores = self.design @ theta
        z = scores + self._scatter(scores) @ axes @ axes.T
        for kept, steps in _ROUNDS:
            z = self._descend(z[:kept], axes, steps)
        best = theta.copy()
        best[moving] += np.linalg.solve(triangle, (z[0] - scores) @ axes)
        return best

    def _scatter(self, scores: np.ndarray) -> np.ndarray:
        """Moves that stretch the scores and turn the boundary. The first is no move."""
        rng, count = np.random.default_rng(0), _ROUNDS[0][0]
        turns = rng.normal(size=(count, self.basis.shape[1])) @ self.basis.T
        size = np.linalg.norm(scores) + np.sqrt(len(scores))
        turns *= size * rng.uniform(0, 1, (count, 1)) ** 2 / np.linalg.norm(turns, axis=1, keepdims=True)
        moves = scores * rng.uniform(-1, 2, (count, 1)) + turns
        moves[0] = 0
        return moves

    def _descend(self, z: np.ndarray, axes: np.ndarray, steps: int) -> np.ndarray:
        """Each start's scores after some steps, the lowest first. A step that fails is cut for the next try."""
        (value, step), length = self._evaluate(z, axes), np.ones(len(z))
        for _ in range(steps):
            trial = z - length[:, None] * step
            new_value, new_step = self._evaluate(trial, axes)
            fell = new_value < value
            z[fell], value[fell], step[fell] = trial[fell], new_value[fell], new_step[fell]
            length = np.where(fell, np.minimum(2 * length, 1.5), length / 4)
        return z[np.argsort(value)]

    def _evaluate(self, z: np.ndarray, axes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The objective for each line of scores, and Newton's step with the leverages held, which is downhill."""
        family, weight, flat = self.family, self.weight, (z + self.offset).reshape(1, -1)
        parts = (*family.loss(flat, np.tile(self.y, len(z))), *family.information(flat))
        loss, slope, curve, fisher, log_slope, log_curve = (part.reshape(z.shape) for part in parts)
        fisher = weight * fisher
        information = _grams(self.basis, fisher)
        leverage = fisher * ((self.basis @ np.linalg.inv(information)) * self.basis).sum(axis=2)
        gradient = weight * slope + firth.penalty_slope(
            np.where(leverage > 0, firth.weight_slope(leverage, log_slope), 0)
        )
        bend = weight * curve - np.where(leverage > 0, leverage * log_curve / 2, 0)
        step = np.linalg.solve(_grams(axes, bend), (gradient @ axes)[:, :, None])[:, :, 0] @ axes.T
        value = loss @ weight + firth.penalty(np.linalg.slogdet(information)[1])
        return np.where(np.isfinite(value), value, np.inf), step


def _grams(columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Σ w x xᵀ for each line of weights, kept invertible."""
    weights = np.where(weights < np.inf, np.maximum(weights, 0), 0)
    weights += _RIDGE * (weights.max(axis=1, keepdims=True) + _RIDGE)
    return (columns.T * weights[:, None]) @ columns
