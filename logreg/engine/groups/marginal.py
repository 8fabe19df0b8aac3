"""A mixed model's likelihood as a function for Newton's method, and when to pay for its Hessian."""

from itertools import pairwise

import numpy as np

from logreg.engine.groups.integral import TIGHT, Found, Integral
from logreg.engine.groups.random_terms import expected_curvature, information_left
from logreg.engine.newton.schedule import Schedule
from logreg.engine.objective import EXACT, Array, Effort, Objective, Point
from logreg.rows.matrix import Matrix

ROUGH = 0.5  # the effort for a curvature that takes the rows to be normal
_STEP = 1e-6  # of a difference of gradients
_WIDEST = 1e4  # a standard deviation, in units, beyond which the function is not evaluated


class MarginalLikelihood(Objective):
    """θ is the coefficients of the integral's x, the family's further parameters, and the entries of each L.

    The columns are scaled so that a change of 1 in any entry moves the rows by about one unit.
    """

    def __init__(self, integral: Integral) -> None:
        self.integral, self.p = integral, len(integral.x)
        self.matrix = Matrix(integral.rows.n_rows, integral.x.T, None)
        self.patterns = [random.pattern for random in integral.randoms]
        self.n_fixed = self.p + integral.family.channels - 1
        ends = np.cumsum([self.n_fixed, *(len(pattern[0]) for pattern in self.patterns)]).tolist()
        self.spans = [slice(*pair) for pair in pairwise(ends)]
        self.free, self.channels, self.size = np.arange(ends[-1]), ends[-1], 1.0
        self.forget()

    def forget(self) -> None:
        self.lowest, self.modes = np.inf, self.integral.start()  # the modes at the best point are the next start

    def roots(self, theta: Array) -> list[Array]:
        roots = [np.zeros((len(random.z),) * 2) for random in self.integral.randoms]
        for root, pattern, span in zip(roots, self.patterns, self.spans, strict=True):
            root[pattern] = theta[span]
        return roots

    def _fixed(self, theta: Array) -> Array:
        fixed = self.matrix.scores(np.zeros(1), theta[None, : self.p], self.integral.rows.offset)
        others = theta[self.p : self.n_fixed, None]
        return np.vstack([fixed, np.repeat(others, fixed.shape[1], axis=1)]) if len(others) else fixed.reshape(1, -1)

    def find(self, theta: Array, tolerance: float = TIGHT) -> Found:
        return self.integral.evaluate(self._fixed(theta), self.roots(theta), self.modes, tolerance)

    def _gradient(self, found: Found) -> Array:
        by_root = (each.sum(axis=2)[pattern] for each, pattern in zip(found.loadings, self.patterns, strict=True))
        return np.concatenate([self.matrix.transpose_dot(found.slopes[:1])[0], found.slopes[1:].sum(axis=1), *by_root])

    def group_gradients(self, found: Found) -> Array:
        """The part of the gradient from each group of the first factor, as [group, θ]."""
        lines = [*(self.integral.x * found.slopes[0]), *found.slopes[1:]]
        by_root = (each[pattern] for each, pattern in zip(found.loadings, self.patterns, strict=True))
        return np.vstack([*map(self.integral.rows.sums, lines), *by_root]).T

    def evaluate(self, theta: Array, effort: Effort) -> Point:
        if not np.abs(theta[self.n_fixed :]).max() < _WIDEST:
            return Point(theta, np.inf, 0 * theta)
        found = self.find(theta, TIGHT if effort == EXACT else 1e-8)
        point = Point(theta, found.value, self._gradient(found))
        if not np.isfinite(point.value + point.gradient.sum()):
            return point._replace(value=np.inf)
        is_lowest = point.value <= self.lowest + 1e-9 * (1 + abs(self.lowest))
        if is_lowest:
            self.lowest, self.modes = point.value, found.modes
        if effort == EXACT and is_lowest and np.isfinite(hessian := self._hessian(point, found)).all():
            return point._replace(hessian=hessian)
        return point if effort is None else point._replace(hessian=self._rough(theta, found), exact=False)

    def _hessian(self, point: Point, found: Found) -> Array:
        """Rows without a formula come from differences of the exact gradient, and have about six digits."""
        theta, hessian = point.theta, np.empty((len(point.theta),) * 2)
        known = self.integral.coefficient_hessian(self._fixed(theta), self.roots(theta), found)
        first = 0 if known is None else self.p
        for at, step in enumerate(_STEP * np.eye(len(theta))[first:], first):
            hessian[at] = (self._gradient(self.find(theta + step, 100 * TIGHT)) - point.gradient) / _STEP
        if known is not None:
            hessian[:first] = np.hstack([known, hessian[first:, :first].T])
        return (hessian + hessian.T) / 2

    def _rough(self, theta: Array, found: Found) -> Array:
        integral, roots, hessian = self.integral, self.roots(theta), np.zeros((len(theta), len(theta)))
        curves, p = np.abs(found.curves), self.p
        whole = self.matrix.gram(curves)[1:, 1:]
        hessian[:p, :p] = whole * (1 + 1e-9) - integral.explained(curves, roots) if p else whole
        for at in range(p, self.n_fixed):
            hessian[at, at] = np.square(found.slopes[1 + at - p] / np.sqrt(integral.rows.weight)).sum()
        for crossed, root, pattern, span in zip(
            integral.crossed(curves), roots, self.patterns, self.spans, strict=True
        ):
            left = information_left(crossed, root)
            noise = np.sqrt(np.einsum("jjg,jjg->j", left, left))  # as L nears 0, the curvature is of this order
            hessian[span, span] = expected_curvature(left, root, pattern) + np.diag(noise[pattern[0]] / 2)
        return hessian

    def extents(self) -> Array:
        return np.empty(0)

    def move(self, theta: Array, step: Array, limit: float, curvatures: Array | None) -> float:
        return float(np.abs(step).max())


class Corrected(Schedule):
    """The rough curvature while the steps are long, then BFGS's corrections, and the Hessian only to finish."""

    always, memory, effort = False, 30, ROUGH

    def __init__(self, size: int, is_rough: bool) -> None:
        self.patience, self.end_exact = 12 + size, not is_rough
        self.refreshes, self.since, self.last = 3, 0, np.inf

    def next(self, gap: float, decrease: float, target: float, scale: float) -> Effort:
        rate, self.last, self.since = min(gap / self.last, 1.0), gap + 1e-300, self.since + 1
        if self.refreshes and decrease > 10:
            self.refreshes -= 1
            return ROUGH
        if (self.end_exact and gap * max(rate, 1e-2) <= target / 3) or self.since > self.patience:
            self.since = 0
            return EXACT
        return None

    def after_setback(self, length: float, planned: Effort, is_wall: bool) -> Effort:
        return None if length else EXACT
