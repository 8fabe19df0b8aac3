"""Several grouping factors, nested or crossed: one integral over all their effects, by Laplace's method.

With h(u) = Σ loss(fixed + A u) + |u|²/2 and its Hessian H at the mode, the value is h + ½ log det H.
docs/groups-derivation.md proves the gradient.
"""

from collections.abc import Sequence
from itertools import islice

import numpy as np
from scipy import sparse

from logreg.engine.groups.conjugate import ConjugateGradients
from logreg.engine.groups.elimination import Elimination, Structure
from logreg.engine.groups.grouping import SortedRows, weighted_rows
from logreg.engine.groups.integral import Found, Integral
from logreg.engine.groups.random_terms import Random
from logreg.engine.groups.stacks import collect
from logreg.engine.linalg import dot
from logreg.engine.objective import Array
from logreg.families import Family

_MOST_STEPS = 200
_STALE = 12  # conjugate-gradient steps after which an earlier H is no longer worth using as their preconditioner


class Laplace(Integral):
    def __init__(self, rows: SortedRows, family: Family, randoms: Sequence[Random], x: Array) -> None:
        super().__init__(rows, family, randoms, x)
        self.structure = s = Structure(rows, randoms)
        self.index = np.vstack([s.places[0][:, s.codes], s.n_lead + s.index])  # [term, row], into u
        self.cuts = np.cumsum([len(random.z) for random in randoms])[:-1]
        self.layout = self.index.T.ravel(), np.arange(rows.n_rows + 1) * len(self.index)
        self.recent: Elimination | None = None

    def start(self) -> Array:
        return np.zeros(self.structure.n_lead + self.structure.n_rest)

    def _design(self, roots: Sequence[Array]) -> tuple[Array, sparse.csr_array]:
        """A = Z Λ, as its entries [term, row] and as a matrix."""
        a = np.vstack([np.einsum("jk,jn->kn", root, each.z) for root, each in zip(roots, self.randoms, strict=True)])
        return a, sparse.csr_array((a.T.ravel(), *self.layout), (self.rows.n_rows, len(self.start())))

    def _rows(self, kernel: str, fixed: Array, moved: Array) -> Array:
        inputs = fixed.copy()
        inputs[0] += moved
        return weighted_rows(self.family.address(kernel), inputs, self.y, self.rows.weight)

    def _find_mode(self, fixed: Array, a: Array, design: sparse.csr_array, u: Array, tolerance: float) -> tuple | None:
        """Newton's method. Returns the mode, h and its gradient there, and the rows' losses and derivatives."""
        step, promised, best = np.zeros_like(u), 0.0, np.inf
        for count in range(_MOST_STEPS):
            rows = self._rows("loss", fixed, design @ u)
            h = rows[0, 0].sum() + dot(u, u) / 2
            if not h <= best - 1e-2 * promised + 1e-12 * (1 + abs(best)):
                if not count:
                    return None
                u, step, promised = u - 0.6 * step, 0.4 * step, 0.4 * promised
                continue
            gradient = design.T @ rows[1, 0] + u
            step = -self._solve(a, design, np.maximum(rows[2, 0], 0.0), gradient, tolerance)
            if not (size := np.abs(step).max()) > tolerance * 2 ** min(max(count - 6, 0), 12):
                return (u, h, gradient, rows) if size < np.inf else None
            step *= min(1.0, 10 / size)
            u, best, promised = u + step, h, -dot(step, gradient)
        return None

    def _solve(self, a: Array, design: sparse.csr_array, weight: Array, gradient: Array, tolerance: float) -> Array:
        """H⁻¹ gradient, well enough for Newton's method. An earlier H is usually close, and inverting one is costly."""
        if self.recent is not None and np.isfinite(self.recent.half_log_determinant):
            transposed, weights = design.T, weight[:, None]
            solver = ConjugateGradients(
                lambda v: transposed @ (weights * (design @ v)) + v, self.recent.solve, gradient[:, None]
            )
            if np.abs(solver.direction).max() <= tolerance / 10:
                return solver.direction[:, 0]
            target = solver.error * np.clip(solver.error, 1e-12, 1e-3)
            if len(list(islice(solver.steps(lambda: target), _STALE))) < _STALE:
                return solver.solution[:, 0]
        self.recent = Elimination(self.structure, a, weight)
        return self.recent.solve(gradient[:, None])[:, 0]

    def evaluate(self, fixed: Array, roots: Sequence[Array], modes: Array, tolerance: float) -> Found:
        a, design = self._design(roots)
        if (found := self._find_mode(fixed, a, design, modes, tolerance)) is None:
            empty = [np.zeros((*root.shape, 1)) for root in roots]
            return Found(np.nan, np.zeros_like(fixed), empty, modes, np.zeros(self.rows.n_rows))
        u, h, residual, (_, slopes, curves) = found
        self.recent = None  # so that its memory is free for the next
        self.recent = elimination = Elimination(self.structure, a, curves[0])
        spread = elimination.selected()[0]
        third = self._rows("curvature", fixed, design @ u)[1] * (np.einsum("kn,kn->n", a, spread) / 2)
        pull = elimination.solve((design.T @ third[0] + residual)[:, None])[:, 0]
        total = slopes + third - curves * (design @ pull)
        by_entry = total[0] * u[self.index] + curves[0] * spread - slopes[0] * pull[self.index]
        parts = zip(np.split(by_entry, self.cuts), self.randoms, strict=True)
        loadings = [collect(np.ascontiguousarray(part), random.z, self.rows.starts) for part, random in parts]
        return Found(h + elimination.half_log_determinant - dot(pull, residual), total, loadings, u, curves[0])

    def explained(self, curves: Array, roots: Sequence[Array]) -> Array:
        """By the last H, which `evaluate` made for these same arguments."""
        assert self.recent is not None
        sums = self._design(roots)[1].T @ (self.x * curves).T
        return np.einsum("mj,mk->jk", sums, self.recent.solve(sums))

    def crossed(self, curves: Array) -> list[Array]:
        return [
            np.array([[np.bincount(each.factor.codes, curves * one * other) for other in each.z] for one in each.z])
            for each in self.randoms
        ]

    def posterior(self, found: Found, roots: Sequence[Array]) -> list[tuple[Array, Array]]:
        s, elimination = self.structure, self.recent
        assert elimination is not None
        others = [places - s.n_lead for places in s.places[1:]]
        blocks = [elimination.selected()[1], *(elimination.inverse[s.lines[own][:, None] + own] for own in others)]
        return [(found.modes[places], block) for places, block in zip(s.places, blocks, strict=True)]
