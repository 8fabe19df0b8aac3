"""A linear program for the fewest columns that separate.

It holds only the demands that earlier answers broke, so it stays small for any number of rows.
"""

from typing import Any, NamedTuple

import numpy as np

from logreg.engine.objective import Array
from logreg.engine.problem import Problem
from logreg.families import Family
from logreg.families.theta import Places
from logreg.rows.block import Block
from logreg.rows.threads import add

_TIE = 1e-9  # a margin this small, beside the row and the direction, counts as 0
_SLICE = 1 << 21  # numbers of X that are dense at a time
_MOST_PROGRAMS = 300
_SECONDS = 1.0  # for one program
_INFEASIBLE = 2  # linprog's status


class Unsettled(Exception):
    """The program failed, which proves nothing either way."""


class _Frame(NamedTuple):
    """Coordinates in which a typical value of each column is 1."""

    family: Family
    centre: Array
    scale: Array


class _Check(NamedTuple):
    broken: list[tuple[float, Array]]  # the worst demands that the direction breaks, with their margins
    ties: Array  # the sum of the demands that it only just meets
    n_ties: int
    n_exceeded: int


def sparsest_direction(problem: Problem, most: int = _MOST_PROGRAMS) -> Array:
    """The sum of the sparsest directions that each exceed a demand that earlier ones only met; 0 if there are none."""
    places, scale = problem.places, problem.sizes
    frame = _Frame(problem.family, problem.origin, scale)
    total, demands = np.zeros(places.size), list[Array]()
    found, direction = _inspect(problem, frame, total), None
    for _ in range(min(most, _MOST_PROGRAMS)):
        price = places.spread((~problem.slopes(total).any(axis=0)).astype(float), 0.0) + 1e-6
        if not found.n_ties or (direction := _cheapest(problem, price, found.ties, demands)) is None:
            return total / places.spread(scale, 1.0)
        if broken := _inspect(problem, frame, direction).broken:
            if any(np.array_equal(broken[0][1], known) for known in demands):
                break  # it met that demand only within the program's own tolerance
            demands += [demand for _, demand in broken]
            continue
        check = _inspect(problem, frame, total + direction)
        if check.n_exceeded <= found.n_exceeded:
            break
        total, found = total + direction, check
    else:
        raise Unsettled
    if not total.any():
        raise Unsettled
    return total / places.spread(scale, 1.0)


def _cheapest(problem: Problem, price: Array, wanted: Array, demands: list[Array]) -> Array | None:
    """The direction of least Σ price·|d| that meets the demands and has a positive product with `wanted`."""
    from scipy import sparse
    from scipy.optimize import linprog

    size, largest = len(price), np.abs(wanted[problem.free]).max(initial=0)
    if largest < 1e-11:
        return None
    rises = falls = ~problem.pinned
    if problem.kinks is not None:
        rises, falls = rises & (problem.kinks.upper == np.inf), falls & (problem.kinks.lower == -np.inf)
    lines = sparse.csr_array(np.array([wanted / largest, *demands]))
    both, moves = sparse.hstack([-lines, lines], format="csr"), np.append(rises, falls)

    def program(cost: Array, first: int, longest: float) -> Any:
        bounds = np.column_stack([np.zeros(2 * size), np.where(moves, longest, 0.0)])
        options = {"primal_feasibility_tolerance": 1e-10, "time_limit": _SECONDS}
        return linprog(cost, both[first:], -np.eye(1, 1 + len(demands))[0, first:], bounds=bounds, options=options)

    result = program(np.tile(price, 2), 0, np.inf)
    if result.status == _INFEASIBLE:
        return None
    if not result.success:  # the largest product within a box is easier, since 0 is always feasible
        result = program(both[:1].toarray()[0], 1, 1.0)
        if not result.success:
            raise Unsettled
        if result.fun > -_TIE:
            return None
    direction = result.x[:size] - result.x[size:]
    direction /= np.abs(direction).max()
    return np.where(np.abs(direction) > 1e-12, direction, 0.0)


def _inspect(problem: Problem, frame: _Frame, direction: Array) -> _Check:
    return problem.rows.reduce(_check_block, frame, direction, combine=_merge)


def _merge(a: _Check, b: _Check) -> _Check:
    worst = sorted(a.broken + b.broken, key=lambda pair: pair[0])[: _most_broken(len(a.ties))]
    return _Check(worst, *add(a[1:], b[1:]))


def _most_broken(size: int) -> int:
    return min(20 + 2 * size, 1000)


def _check_block(block: Block, frame: _Frame, direction: Array) -> _Check:
    family, size = frame.family, len(direction)
    predictors = family.predictors
    result, tie = _Check([], np.zeros(size), 0, 0), _TIE * np.abs(direction).max()
    constants, slopes = Places(family, block.n_columns).split(direction)
    for piece in block.pieces(_SLICE // (block.n_columns + 1)):
        x, y = (piece.matrix.toarray() - frame.centre) / frame.scale, piece.outcomes
        one = 1 / np.abs(x).max(axis=1, initial=1.0)[:, None]  # each row is scaled so that its largest value is 1
        x *= one
        z = one * constants
        z[:, :predictors] += x @ slopes.T
        # Where a row is huge in columns that the direction leaves alone, its margin is small but no less real.
        reach = np.maximum(np.abs(x[:, slopes.any(axis=0)]).max(axis=1, initial=0.0), one[:, 0])
        for rows, signs in family.demands(y):
            margins = (z[rows] * signs).sum(axis=1) / reach[rows]
            worst = np.flatnonzero(margins < -tie)
            worst = worst[np.argsort(margins[worst])[: _most_broken(size)]]
            broken = [
                (
                    margins[i],
                    np.append(signs[i] * one[rows[i]], np.outer(signs[i, :predictors], x[rows[i]])) / reach[rows[i]],
                )
                for i in worst
            ]
            tied = np.abs(margins) <= tie
            rows, signs = rows[tied], signs[tied]
            ties = np.append(signs.T @ one[rows], signs[:, :predictors].T @ x[rows])
            result = _merge(result, _Check(broken, ties, len(rows), int((margins > tie).sum())))
    return result
