"""A cheap proof that an unpenalised fit has one finite maximum, so that an ordinary fit needs no other check.

Take any subset of the rows whose Hessian H has full rank, and the gradient g of all rows. If the step H⁻¹g moves
no linear predictor of the subset by much, each row's slope keeps its sign when extended along that step. Those
slopes are then positive weights under which the signed rows sum to 0, so no direction separates them.
"""

import math

import numpy as np

from logreg.engine.linalg import Cholesky, dot
from logreg.engine.newton.loop import Run
from logreg.engine.newton.stopping import SAFE_PIVOT
from logreg.engine.objective import EXACT, Array, Point
from logreg.engine.penalties.penalty import piece
from logreg.engine.problem import Problem

_ROWS_PER_COLUMN = 4


def is_certain(problem: Problem, run: Run) -> bool:
    point, family = run.point, problem.family
    if not run.converged:
        return False
    moving = problem.free
    if problem.kinks is not None:  # an entry that presses on its bound cannot run off
        _, low, high = piece(point.theta, point.gradient, problem.kinks)
        moving = moving[(low < high)[moving]]
    # The logit's slope changes no faster than itself. The others' can, by up to 700 times.
    limit = 0.25 if family.is_canonical else 1e-4

    def holds(sample: Problem, step: Array, limit: float) -> bool:
        if _most_move(problem, step) < limit or sample.reach(step) < limit:
            return True
        # A row whose slope and curvature have underflowed is in neither g nor H.
        return sample is problem and problem.move(point.theta, step, limit, np.zeros(len(step))) < limit

    def proves(sample: Problem, at: Point, factor: Cholesky | None = None) -> bool:
        assert at.hessian is not None
        factor = factor or at.factor(moving)
        if not factor.intact or factor.pivot < SAFE_PIVOT or (at.root is None and _is_constant(problem, at.hessian)):
            return False
        if at.root is not None and not holds(
            sample, factor.solve(_rounding(problem, at.hessian)), 0.1 / problem.steepness
        ):
            return False
        return (run.reach < limit and factor is run.factor) or holds(sample, factor.solve(point.gradient), limit)

    if point.exact and point.hessian is not None:
        return proves(problem, point, run.factor)
    if family.is_canonical and not family.is_derived and _earlier_hessian_proves(problem, run, limit):
        return True
    step = min(problem.rows.n_rows // max(_ROWS_PER_COLUMN * problem.rows.n_columns, 2000), 128)
    steps = (step, step // 4, step // 16) if step > 32 else (step, step // 4)
    samples = filter(None, [problem.at_hand(), *(problem.sample(k) for k in steps if k > 1), problem])
    return any(proves(each, point._replace(hessian=each.sums(point.theta, EXACT).hessian)) for each in samples)


def _most_move(problem: Problem, step: Array) -> float:
    return dot(np.abs(step), problem.places.spread(problem.extents(), 1.0))


def _earlier_hessian_proves(problem: Problem, run: Run, limit: float) -> bool:
    """It serves with a narrower limit: where predictors move by d, a probability falls by at most exp(2d) times."""
    source, factor = run.source, run.factor
    if source is None or factor is None or run.is_repaired or not (source.exact and factor.intact):
        return False
    assert source.hessian is not None
    if factor.pivot < SAFE_PIVOT or _is_constant(problem, source.hessian):
        return False
    drift = _most_move(problem, run.point.theta - source.theta)
    return _most_move(problem, factor.solve(run.point.gradient)) < limit * math.exp(-2 * drift)


def _rounding(problem: Problem, hessian: Array) -> Array:
    """An error that rounding could leave in the gradient. It can balance the pull of rows that are far separated."""
    sizes = np.sqrt(hessian.diagonal() * problem.weight / problem.rows.n_rows)
    return 1e-15 * sizes * np.random.default_rng(0).standard_normal(len(sizes))


def _is_constant(problem: Problem, hessian: Array) -> bool:
    """Whether a column varies so little beside its level that its rounding could pass for variation."""
    if problem.centre is None:
        return False
    last, p = problem.family.predictors - 1, len(problem.centre)
    diagonal = np.abs(hessian.diagonal())
    return bool(np.count_nonzero(diagonal[len(diagonal) - p :] < problem.centre**2 * (1e-20 * diagonal[last])))
