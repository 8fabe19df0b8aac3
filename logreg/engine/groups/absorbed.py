"""Factors with a coefficient for each level, which are found but never formed as columns.

This is Newton's method on the slopes and the levels together. Each step is a weighted regression within the groups.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from logreg.compile.jit import jit
from logreg.compile.simd import LANES, fetch, fma, splat, total
from logreg.engine.groups.columns import choose_columns
from logreg.engine.groups.estimate import Estimate, in_theta, root_of
from logreg.engine.groups.grouping import Factor, largest_first, weighted_rows
from logreg.engine.groups.separation import Separation, on_a_cycle, with_both_outcomes
from logreg.engine.groups.within import Projection, Within, centre_of
from logreg.engine.linalg import Cholesky
from logreg.engine.newton.stopping import SAFE_PIVOT
from logreg.engine.objective import Array
from logreg.errors import ConvergenceError, SeparationError
from logreg.families import Family
from logreg.progress import track
from logreg.rows.block import Block
from logreg.rows.matrix import as_matrix

_TOLERANCE = 1e-13  # the predicted decrease before the last step, relative to the loss
_STILL = 1e-3  # how far that step's slopes may move a row
_FRESH = 2e-6  # and the average row, since the standard errors are from before that step
_LONGEST = 3.0  # a group's own step; one that has lost its curvature would ask for far more
_SUSPICION, _MOST_STEPS = 11, 200
_TILE = 1024


@dataclass(kw_only=True)
class Absorbed(Estimate):
    kept: Array  # marks the rows that were used
    factors: list[Factor]  # on those rows
    present: list[Array]  # marks each factor's levels that have such rows
    effects: list[Array]  # of those levels
    # The rows used, with the columns less their weighted regression on the factors. Their scores are the slopes' own.
    # They come along the columns of a root, which is for the Hessian or for another weight as a function of z.
    residualised: Callable[[Callable[[Array], Array] | None], tuple[Block, Array]]


class _Values(NamedTuple):
    """The parameters, or a step in them."""

    slopes: Array
    lead: Array
    rest: Array

    def plus(self, step: "_Values", length: float = 1.0) -> "_Values":
        return _Values(*(now + length * change for now, change in zip(self, step, strict=True)))


def solve_absorbed(block: Block, family: Family, factors: Sequence[Factor], names: Sequence[str]) -> Absorbed:
    kept = with_both_outcomes(block.y, factors)
    while kept.any():
        with np.errstate(all="ignore"):  # a trial step may overflow
            found = _Fit(block, family, factors, names, kept).run()
        if isinstance(found, Absorbed):
            return found
        rows = np.flatnonzero(kept)[found]
        kept = np.zeros_like(kept)
        kept[rows] = with_both_outcomes(block.y[rows], [factor.take(rows)[0] for factor in factors]) if len(rows) else 0
    listed = [factor.name for factor in factors]
    raise SeparationError(
        f"No rows are left: the levels of {' and '.join(listed)} predict every outcome perfectly, so nothing can be "
        "learnt within them. Absorb coarser factors, or use cluster= instead.",
        listed,
    )


class _Fit:
    def __init__(self, block: Block, family: Family, factors: Sequence[Factor], names: Sequence[str], kept: Array):
        self.block, self.family, self.names, self.kept = block, family, names, kept
        self.factors, self.present = map(list, zip(*(factor.take(kept) for factor in factors), strict=True))
        self.ranking = largest_first([factor.size for factor in self.factors])
        self.ranked = [self.factors[at] for at in self.ranking]
        used = np.flatnonzero(kept)
        self.centre = centre_of(block.take(used[:: max(len(used) // 64, 1)]), family)
        self.rows = Within(block, self.ranked, self.centre, used)
        self.curve, self.residual = np.empty((2, len(used)))
        self.separation: Separation | None = None

    def run(self) -> Absorbed | Array:
        """The fit; or marks among its rows, if the others turn out to be predicted by the factors alone."""
        rows, history, decrease = self.rows, [], np.inf
        values = self._start()
        loss = self._evaluate(values)
        for count in track(range(_MOST_STEPS), "Fitting"):
            history.append(loss)
            tolerance = 1e-13 if decrease < 1e-6 * loss or count >= _SUSPICION - 2 else 1e-3
            projection = rows.project(self.curve, self.residual, tolerance)
            step, factor, decrease = self._step(projection)
            is_sound = factor.intact and factor.pivot >= SAFE_PIVOT * 1e-3
            is_still = is_sound and self.columns.length(step.slopes) <= _STILL
            is_fresh = self.columns.length(step.slopes) <= _FRESH * np.sqrt(rows.n_rows)
            if is_still and is_fresh and decrease <= _TOLERANCE * loss and tolerance < 1e-3:
                return self._conclude(values.plus(step), loss - decrease, factor, projection, history)
            if count == _SUSPICION and not (marks := on_a_cycle(self.block.y[self.kept], self.factors)).all():
                return marks
            if count >= _SUSPICION and not is_still:
                self._refuse_separation(values, step)
            length = min(1.0, 30 / max(np.abs(step.rest).max(initial=0), 1e-300))
            while not (trial := self._evaluate(values.plus(step, length))) <= loss * (1 + 1e-13) and length > 1e-12:
                length /= 3
            if length <= 1e-12:
                break
            values, loss = values.plus(step, length), trial
        self._refuse_separation(values, step)
        raise ConvergenceError(
            "The fit did not converge. The outcome may be separated within the groups, or so nearly that rounding "
            "hides the difference. Drop or merge rare levels of the columns, look for far-out values such as fill "
            "codes, or absorb fewer factors."
        )

    def _start(self) -> _Values:
        """Choose the columns, and regress on them one Newton step from probabilities of 1/4 and 3/4, as glm does."""
        rows, ends = self.rows, np.array([[3.0, 1.0], [1.0, 3.0]])
        z = np.ravel([self.family.module().null_start(totals) for totals in ends])
        _, slope, curve = self.family.loss(z, np.arange(2.0))
        low, high = z - slope[0] / curve[0]
        self.curve[:], self.residual[:] = 1.0, low + (high - low) * rows.y - rows.offset
        x, first = rows.x, rows.project(self.curve, self.residual, 1e-9)
        self.columns = choose_columns(rows, self.centre, first)
        return self._step(first if rows.x is x else rows.project(self.curve, self.residual, 1e-6), np.inf)[0]

    def _evaluate(self, values: _Values) -> float:
        rows, slopes = self.rows, np.zeros(self.rows.x.shape[1])
        slopes[: rows.p] = values.slopes
        data = (rows.starts, rows.codes, rows.x, rows.offset, rows.y, rows.weight, self.family.address("loss"))
        arguments = (*data, slopes, values.lead, values.rest, self.curve, self.residual)
        return rows.over_groups(lambda first, last: _loss(first, last, *arguments), 10 + len(slopes) / 2)

    def _step(self, projection: Projection, longest: float = _LONGEST) -> tuple[_Values, Cholesky, float]:
        """Newton's step, the slopes' Hessian with the factors eliminated, and the predicted decrease."""
        products, own = projection.products, projection.own
        if not np.isfinite(products).all():
            raise ConvergenceError("The likelihood overflows. Rescale the offset and the largest columns.")
        factor = Cholesky.of(np.ascontiguousarray(products[:, :-1]), np.arange(self.rows.p))
        slopes = factor.solve(products[:, -1].copy())
        lead, rest = (np.einsum("gj,j->g", part, np.append(-slopes, 1.0)) for part in projection[1:3])
        lead = np.where(np.abs(own) > 1e9, 0.0, lead - own) + np.clip(own, -longest, longest)
        return _Values(slopes, lead, rest), factor, (projection.gain + float((slopes * products[:, -1]).sum())) / 2

    def _as_given(self, values: _Values) -> _Values:
        """For the user's columns less the centre."""
        slopes = np.einsum("jk,k->j", self.columns.basis, values.slopes)
        lead, rest = (np.einsum("gj,j->g", part, slopes) for part in (self.columns.lead, self.columns.rest))
        return _Values(slopes, values.lead - lead, values.rest - rest)

    def _unsorted(self, values: Array) -> Array:
        result = np.empty_like(values)
        result[self.rows.order] = values
        return result

    def _refuse_separation(self, values: _Values, step: _Values) -> None:
        rows = self.rows
        if self.separation is None:
            self.separation = Separation(self.block.take(self.kept), self.ranked, self.centre, self.names)
            self.separation.refuse_by_columns(np.flatnonzero(self.columns.basis.any(axis=1)).tolist())
        for slopes, lead, rest in map(self._as_given, (step, values)):
            self.separation.refuse_by_direction(slopes)
            if len(rest) and self.columns.length(step.slopes) > 0.02:
                self.separation.refuse_by_direction(slopes, self._unsorted(rows.fitted(0 * lead, rest)))

    def _conclude(
        self, values: _Values, loss: float, factor: Cholesky, projection: Projection, history: list[float]
    ) -> Absorbed:
        rows, columns, (slopes, lead, rest) = self.rows, self.columns, self._as_given(values)
        ranked = [lead - (slopes * self.centre).sum(), *(rest[a:b] for a, b in pairwise(rows.firsts))]
        for effect in ranked[1:]:  # only the sum over the factors is determined
            ranked[0] = ranked[0] + effect.mean()
            effect -= effect.mean()

        def root_from(factor: Cholesky) -> Array:
            return in_theta(np.einsum("jk,km->jm", columns.basis, root_of(factor)))

        def residualised(information: Callable[[Array], Array] | None) -> tuple[Block, Array]:
            used, p, own, own_factor = self.block.take(self.kept), rows.p, projection, factor
            z = np.einsum("nj,j->n", rows.x[:, :p], values.slopes) + rows.fitted(*values[1:]) + rows.offset
            if information is not None:
                own = rows.project(information(z) * rows.weight, self.residual, 1e-13)
                own_factor = self._step(own)[1]
            left = self._unsorted(rows.x[:, :p] - rows.fitted(own.lead[:, :p], own.rest[:, :p]))
            whitened = as_matrix(as_matrix(left).scores(np.zeros(p), root_of(own_factor).T).T)
            return Block(whitened, used.y, used.weight, self._unsorted(z), used.cluster, used.trials), root_from(
                own_factor
            )

        return Absorbed(
            theta=in_theta(slopes),
            root=root_from(factor),
            aliasing=columns.aliasing,
            loss=loss,
            history=history,
            kept=self.kept,
            factors=self.factors,
            present=self.present,
            effects=[ranked[at] for at in np.argsort(self.ranking)],
            residualised=residualised,
        )


@jit(fastmath={"reassoc"})
def _loss(
    first: int, last: int, starts: Array, codes: Array, x: Array, offset: Array, y: Array, weight: Array,
    kernel: int, slopes: Array, lead: Array, rest: Array, curve: Array, residual: Array,
) -> float:  # fmt: skip
    """The loss of some groups. Each row's curvature and residual are left for the next step."""
    loss, width, g = 0.0, x.shape[1], first
    for low in range(starts[first], starts[last], _TILE):
        high = min(low + _TILE, starts[last])
        z = np.empty((1, high - low))
        for i in range(low, high):
            g += i == starts[np.uintp(g + 1)]
            sums, row = splat(0.0), np.uintp(i)
            for j in range(0, width, LANES):
                sums = fma(fetch(x, i * width + j), fetch(slopes, j), sums)
            shift = lead[np.uintp(g)] + offset[row]
            for f in range(codes.shape[1]):
                shift += rest[codes[row, f]]
            z[0, np.uintp(i - low)] = total(sums) + shift
        found = weighted_rows(kernel, z, y[low:high], weight[low:high])
        curves, residuals = curve[low:high], residual[low:high]
        for i in range(high - low):
            loss += found[0, 0, i]
            curves[i], residuals[i] = found[2, 0, i], -found[1, 0, i]
    return loss
