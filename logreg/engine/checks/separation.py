"""Showing that the likelihood rises for ever along some direction, and naming the columns that it needs.

Each row demands that some differences between its channels do not fall: for two classes, that a success's predictor
does not fall and a failure's does not rise. A direction separates if it meets every demand and exceeds one.
Counting, Newton's method and a linear program propose directions. Only a check on every row accepts one.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple, NoReturn

import numpy as np

from logreg.engine.basis import find_basis
from logreg.engine.checks.counting import Counted, Levels, count_outcomes, has_zeros
from logreg.engine.checks.program import Unsettled, sparsest_direction
from logreg.engine.linalg import Cholesky
from logreg.engine.newton.loop import Run
from logreg.engine.newton.stopping import SAFE_PIVOT
from logreg.engine.objective import Array
from logreg.engine.problem import Problem
from logreg.errors import SeparationError, first_few
from logreg.families.theta import Places
from logreg.rows.base import Largest, Request
from logreg.rows.block import Block

FEW_PARAMETERS = 120  # with more, a linear program costs more than many Newton steps
_TIE = 1e-9  # a margin this small beside the largest counts as 0
_ROUNDING = 4e-15
_NEGLIGIBLE = (1e-3, 1e-6, 1e-9, 1e-12, 0.0)  # parts of a direction, beside its largest
_NULL, _NULL_BY_ROOT = 1e-12, 1e-26  # a curvature that counts as none, beside the diagonal
_SATURATED = 1e-5  # the slope of a row that is predicted perfectly
_NAMING = 30_000_000  # numbers of X that may be read to find fewer columns to name
_LEADING = 40  # slopes among which they are sought, if there are many parameters


class _Found(NamedTuple):
    columns: Array
    is_complete: bool
    shares: Array  # each of those columns' part in the direction


class Separation:
    """The checks on one problem. Each raises SeparationError if it succeeds."""

    def __init__(self, problem: Problem, names: Sequence | None, levels: Levels | None) -> None:
        self.problem, self.names, self.levels = problem, names, levels

    def refuse_by_counting(self) -> None:
        if self.levels is not None or self.problem.rows.reduce(has_zeros):
            counted = count_outcomes(self.problem, self.levels)
            if counted.levels or len(counted.columns):
                self._refuse(_Found(counted.columns, False, np.ones(len(counted.columns))), counted)

    def refuse_if_complete(self, theta: Array) -> None:
        if (found := self._confirm(theta)) and found.is_complete:
            self._refuse(self._narrowed(found))

    def refuse_by_run(self, run: Run) -> None:
        found = next(filter(None, map(self._confirm, self._candidates(run))), None)
        if found is not None:
            self._refuse(self._narrowed(found))

    def _narrowed(self, found: _Found) -> _Found:
        """Fewer columns that separate as well, if there are any."""
        for problem, places in self._searches(found):
            direction, cells = np.zeros(self.problem.places.size), problem.rows.n_rows * len(problem.free)
            with suppress(Unsettled):
                direction[places] = sparsest_direction(problem, max(_NAMING // cells, 8))
            if (fewest := self._confirm(direction)) and fewest.is_complete >= found.is_complete:
                return fewest
        return found

    def _searches(self, found: _Found) -> Iterator[tuple[Problem, Array]]:
        """With many parameters, only the columns that lead the direction. Each problem comes with its places in θ."""
        problem = self.problem
        if len(problem.free) <= FEW_PARAMETERS:
            yield problem, np.arange(problem.places.size)
            return
        most, ranked = _LEADING // problem.family.predictors, found.columns[np.argsort(-found.shares)]
        for count in (2, 5, most) if found.is_complete else (most,):  # more columns may separate more rows
            if 1 < count <= min(most, len(ranked) - 1):
                yield problem.select(leading := np.sort(ranked[:count]), problem.rows.select(leading))

    def _candidates(self, run: Run) -> Iterator[Array]:
        """θ itself separates completely, and Newton's step tends to a direction that separates partly.

        Once a long step has left the separated rows without curvature, that direction is θ's part in the null
        space of the Hessian, or of the other rows.
        """
        yield run.theta
        if run.step is not None:
            yield run.step
        hessian, root = run.point.hessian, run.point.root
        if hessian is not None and run.pivot < SAFE_PIVOT:
            yield self._without_curvature(run.theta, hessian, root)
        if abs(run.gap) < _SATURATED**2:
            yield self._unseen(run.theta)

    def _unseen(self, theta: Array) -> Array:
        """θ's part along the columns that are aliased once the perfectly predicted rows are left out."""
        problem, direction = self.problem, np.zeros(len(theta))
        rows = problem.rows.map(_uncertain_rows, Request(problem.family, theta, problem.centre))
        constants, slopes = problem.places.split(~problem.pinned)
        has_constant = constants[-1 if problem.family.is_shift_invariant else 0]
        basis = find_basis(rows, problem.origin, problem.sizes, np.append(has_constant, slopes.any(axis=0)))
        for k, line in enumerate(problem.slopes(theta)):
            sizes = line[basis.columns] * basis.is_zero
            direction[problem.places.of_channel(k)] = np.einsum("i,ij", sizes, basis.combinations)
        if problem.family.is_shift_invariant:
            direction[: problem.channels] -= direction[0]
        return direction

    def _without_curvature(self, theta: Array, hessian: Array, root: Array | None) -> Array:
        damping = (_NULL if root is None else _NULL_BY_ROOT) * hessian.diagonal() + 1e-280
        if root is None:
            factor = Cholesky.of(hessian + np.diag(damping), self.problem.free)
        else:
            factor = Cholesky.of_root(np.vstack([root, np.diag(np.sqrt(damping))]), self.problem.free)
        return factor.solve(damping * factor.solve(damping * theta))

    def refuse_by_program(self) -> bool:
        """Returns whether the program showed that there is no separation."""
        try:
            direction = sparsest_direction(self.problem)
        except Unsettled:
            return False
        if found := self._confirm(direction):
            self._refuse(found)
        return not direction.any()

    def _confirm(self, candidate: Array) -> _Found | None:
        """Check a direction, less its negligible parts, on every row."""
        problem, kinks = self.problem, self.problem.kinks
        candidate = np.where(problem.pinned | ~np.isfinite(candidate), 0.0, candidate)
        if kinks is not None:
            candidate[np.isfinite(np.where(candidate > 0, kinks.upper, kinks.lower))] = 0.0
        parts, tried = np.abs(candidate) * problem.places.spread(problem.sizes, 1.0), 0
        for negligible in _NEGLIGIBLE:
            direction = np.where(parts > negligible * parts.max(), candidate, 0.0)
            if np.count_nonzero(direction) == tried:
                continue
            tried = int(np.count_nonzero(direction))
            at = Request(problem.family, direction, problem.origin)
            shortfall, highest = problem.rows.reduce(_margins, at, 1e-3 * parts.max()).values
            tie = max(_TIE * highest, _ROUNDING)
            if shortfall <= tie and highest > 1e3 * _ROUNDING:
                columns = np.flatnonzero(problem.slopes(direction).any(axis=0))
                return _Found(columns, bool(shortfall < -tie), problem.slopes(parts).max(axis=0)[columns])
        return None

    def _counting(self) -> str:
        """The estimators number an array's columns from 0, as scikit-learn does, and `fit` from 1, as R does."""
        if self.names is None:
            return " Here x0 is the first column."
        is_numbered = len(self.names) > 1 and all(name == f"x{j}" for j, name in enumerate(self.names, 1))
        return " Here x1 is the first column." if is_numbered and self.levels is None else ""

    def _refuse(self, found: _Found, counted: Counted | None = None) -> NoReturn:
        how = "" if counted else "completely " if found.is_complete else "partly "
        if counted is None and self.levels is not None and not found.is_complete:
            counted = count_outcomes(self.problem, self.levels)
        columns = found.columns if counted is None else found.columns[~counted.covered[found.columns]]
        labels = [] if counted is None else counted.levels
        labels += [f"x{j}" if self.names is None else str(self.names[j]) for j in columns.tolist()]
        family = self.problem.family
        counting = self._counting() if len(columns) else ""
        firth = "firth=True in logreg.fit, or " if family.outcome == "binary" else ""
        raise SeparationError(
            f"The outcome is {how}separated by {first_few(labels) or 'the intercept'}: "
            f"{'every row is' if found.is_complete else 'some rows are'} predicted perfectly, so the likelihood has "
            f"no finite maximum. Use {firth}a penalty (alpha > 0), or drop or merge what separates.{counting}",
            labels,
        )


def _uncertain_rows(block: Block, at: Request) -> Block:
    is_uncertain = np.abs(at.family.loss(block.scores(at), block.outcomes)[1]).max(axis=0) > _SATURATED
    return Block(block.matrix, block.y, is_uncertain * (1.0 if block.weight is None else block.weight))


def _margins(block: Block, at: Request, floor: float) -> Largest:
    """Minus the lowest margin and the highest, each relative to the terms that it is the sum of.

    In a row whose terms are far below the `floor`, only the direction's own rounding may have made a margin.
    """
    constants, slopes = Places(at.family, block.n_columns).split(at.theta)
    worst = np.full(2, -np.inf)
    for piece in block.pieces():
        z = piece.matrix.scores(constants, slopes, centre=at.centre).T
        terms = piece.matrix.map(np.abs, at.centre).scores(np.abs(constants), np.abs(slopes)).T
        for rows, signs in at.family.demands(piece.outcomes):
            margins, sizes = (z[rows] * signs).sum(axis=1), (terms[rows] * np.abs(signs)).sum(axis=1) + 1e-300
            found = -margins / sizes, margins / np.maximum(sizes, floor)
            worst = np.maximum(worst, np.max(found, axis=1, initial=-np.inf))
        if worst[0] > _TIE:
            break
    return Largest(worst)
