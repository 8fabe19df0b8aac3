"""The minimum of a quadratic model plus an L1 penalty, within bounds: Newton's step where there are kinks."""

import numpy as np

from logreg.generated.support import jit

from .linalg import Cholesky, dot
from .objective import Array
from .penalty import Kinks

_ROUNDS = 100
_ACCURACY = 1e-6  # of the fall in the model that is still to be had, relative to the fall so far


class Quadratic:
    """Coordinate descent finds which entries sit on a kink; Cholesky's method then solves for the others.

    Either alone would be slow: the first on correlated columns, the second while many entries change sides.
    """

    def __init__(self, hessian: Array, free: Array, floor: Array, kinks: Kinks) -> None:
        self.hessian, self.free, self.kinks = hessian, free, kinks
        diagonal = hessian.diagonal()
        if (diagonal < 0).any() or (diagonal < floor).any():
            damping = Cholesky(hessian, free, floor).damping if (diagonal < 0).any() else 0.0
            self.hessian = hessian.copy()
            np.fill_diagonal(
                self.hessian, np.maximum(diagonal, floor) + damping * np.maximum(abs(diagonal), floor)
            )
        self.factor: Cholesky | None = None

    def has_factored(self, moving: Array) -> bool:
        return self.factor is not None and np.array_equal(self.factor.index, self.free[moving[self.free]])

    def minimize(self, theta: Array, gradient: Array) -> tuple[Array, float]:
        """The step, and the fall in the objective that its first order promises."""
        target, slope = theta.copy(), gradient.copy()
        fall, sweeps = 0.0, 4 + len(self.free) // 40
        for _ in range(_ROUNDS):
            first, gained = _sweep(self.hessian, self.free, *self.kinks, target, slope, sweeps if fall else 3)
            if first <= _ACCURACY * fall:
                break
            fall += gained + self._solve_face(target, slope)
        step = target - theta
        side = np.sign(theta)
        crossed = np.abs(target) - side * target  # with side·step, the change in |theta| without cancellation
        return step, -dot(gradient + self.kinks.l1 * side, step) - dot(self.kinks.l1, crossed)

    def _solve_face(self, target: Array, slope: Array) -> float:
        """Move to the minimum over the entries off a kink, fixing each one that meets a kink on the way."""
        l1, lower, upper = self.kinks
        off = (lower < target) & (target < upper) & ((target != 0) | (l1 == 0))
        face = self.free[off[self.free]]
        if not len(face):
            return 0.0
        if self.factor is None or not self.has_factored(off):
            self.factor = Cholesky(self.hessian, face, np.zeros(len(target)))
        _, low, high = self.kinks.piece(target, slope)
        pull = slope + l1 * np.sign(target)
        moved, rest, fixed = target.copy(), -self.factor.solve(pull), list[Array]()
        for _ in range(len(face)):
            end = np.where(rest > 0, high, low)
            with np.errstate(over="ignore"):
                room = np.divide(end - moved, rest, out=np.full(len(rest), np.inf), where=rest != 0)
            j = int(room.argmin())
            moved = np.clip(moved + min(room[j], 1.0) * rest, low, high)
            if room[j] >= 1:
                break
            moved[j] = end[j]
            # The column of the inverse for entry j, given that the earlier ones are fixed too.
            column = self.factor.solve(np.eye(1, len(rest), j)[0])
            for earlier in fixed:
                column -= earlier[j] * earlier
            if not column[j] > 0:
                break
            column[~off] = 0.0
            fixed.append(column / np.sqrt(column[j]))
            rest = (1 - room[j]) * (rest - column * (rest[j] / column[j]))
            rest[j], off[j] = 0.0, False
        change = moved - target
        response = np.einsum("ij,j->i", self.hessian, change)
        gain = -dot(pull + response / 2, change)
        if not gain > 0:
            return 0.0
        target[:] = moved
        slope += response
        return gain


@jit()
def _sweep(
    hessian: Array,
    free: Array,
    l1: Array,
    lower: Array,
    upper: Array,
    target: Array,
    slope: Array,
    sweeps: int,
) -> tuple[float, float]:
    """Coordinate descent, in place. Returns the model's fall in the first sweep and in all."""
    first = gained = 0.0
    for sweep in range(sweeps):
        for j in free:
            curvature = hessian[j, j] + 1e-300
            above, below = (
                target[j] - (slope[j] + l1[j]) / curvature,
                target[j] - (slope[j] - l1[j]) / curvature,
            )
            best = min(max(above if above > 0.0 else min(below, 0.0), lower[j]), upper[j])
            change = best - target[j]
            if change != 0.0:
                gained += curvature * change * change / 2
                target[j] = best
                for i in range(len(slope)):
                    slope[i] += change * hessian[j, i]
        first = first if sweep else gained
    return first, gained
