"""A lasso's path on wide, dense data: several penalties at a time on the likeliest columns, then one check of all."""

import math
from collections.abc import Iterator

import numpy as np

from logreg.engine.newton import working_set
from logreg.engine.newton.stopping import row_limit
from logreg.engine.objective import Array
from logreg.engine.penalties import path_loop
from logreg.engine.penalties.path_steps import Stated
from logreg.engine.penalties.penalty import Kinks
from logreg.engine.problem import Problem
from logreg.rows.block import Block
from logreg.rows.lines import Lines, Outcomes

_BATCH = 8  # penalties that one matrix product checks
_ALL_AT_ONCE = 2e5  # numbers of X, up to which every column is held
_MOST_HELD = 8e6  # numbers; beyond, the general solver's threads gain more
_CACHED = 4e6  # numbers of X, beyond which the columns in hand are rounded to float32
_MOST_ROWS = 10_000
_LIKELY = 0.7  # a column is held if its gradient is to be this share of its penalty


def suits(problem: Problem) -> bool:
    is_short = problem.channels == 1 and problem.rows.n_rows <= _MOST_ROWS
    return is_short and working_set.suits(problem) and problem.rows.reduce(_is_dense)


def _is_dense(block: Block) -> bool:
    return block.matrix.length > block.n_columns / 4 or block.n_rows * block.n_columns <= _ALL_AT_ONCE


def run_along(
    problem: Problem, theta: Array, tolerance: float, multiples: Array
) -> Iterator[tuple[Array, Array, Array]]:
    """As `compiled_loop.run_along`."""
    return problem.rows.reduce(_run_along, problem, theta, tolerance, multiples)


def _run_along(
    block: Block, problem: Problem, theta: Array, tolerance: float, multiples: Array
) -> Iterator[tuple[Array, Array, Array]]:
    assert problem.kinks is not None
    (n, p), outcomes, violation = block.matrix.shape, Outcomes.of(block, problem.family), math.sqrt(10 * tolerance)
    gradients = np.tile(problem.sums(theta, None, measures=True).gradient, (2, 1))
    is_single = n * p > _CACHED and violation > 1e-4 and problem.suits_single(theta)
    subset = Lines(block.matrix, problem.origin, np.float32 if is_single else np.float64)
    ridge = np.zeros(1 + p) if problem.ridge is None else problem.ridge
    limits = problem.size, problem.steepness, tolerance, violation, row_limit(tolerance, problem.steepness)
    batch = 4 * _BATCH if n * p <= _ALL_AT_ONCE else _BATCH
    # These two and the gradients start at the last two solutions. Rows after them are solutions that failed the check.
    multiples, thetas = np.append([1.0, 1.0], multiples), np.array([theta, theta])
    while len(multiples) > 2:
        some = multiples[: 2 + batch]
        is_wanted = (_pressure(problem, some, thetas, gradients) > _LIKELY) | (n * p <= _ALL_AT_ONCE)
        is_wanted[subset.columns] |= len(thetas) > 2  # after a failed check no column leaves, so the sets cannot cycle
        if n * is_wanted.sum() > _MOST_HELD:
            return
        subset.hold(is_wanted)
        places = np.append(0, 1 + subset.columns)
        kinks = Kinks(*(vector[places] for vector in problem.kinks))
        data = subset.array, outcomes, problem.pinned[places], ridge[places], kinks
        found, pulls = np.full((2, len(some), len(places)), np.nan)
        found[: len(thetas)], pulls[:2] = thetas[:, places], gradients[:2, places]
        slopes, notes = np.zeros((len(some), n)), np.empty((len(some), 2))
        solved = path_loop.follow(Stated(*data, *limits), some, found, pulls, slopes, notes)
        if solved == 2:
            return
        thetas, gradients = (np.vstack([known[:2], np.zeros((solved - 2, 1 + p))]) for known in (thetas, gradients))
        if len(places) <= p:
            gradients[2:, 1:] = block.matrix.transpose_dot(slopes[2:], problem.centre)[: solved - 2]
        thetas[2:, places], gradients[2:, places] = found[2:solved], pulls[2:solved]
        pressures = working_set.pressure(problem, gradients[2:, 1:]) / some[2:solved, None]
        pressures[:, subset.columns] = 0.0
        done = int(np.append(pressures.max(axis=1) <= 1 + violation, False).argmin())
        if not np.isfinite(gradients).all() or (is_single and not problem.suits_single(thetas[-1])):
            return
        yield thetas[2 : 2 + done], notes[2 : 2 + done, 0], notes[2 : 2 + done, 1].astype(int)
        multiples, thetas, gradients = multiples[done:], thetas[done:], gradients[done:]


def _pressure(problem: Problem, multiples: Array, thetas: Array, gradients: Array) -> Array:
    """The most that each column's gradient is to be, over its penalty, along these multiples. Infinite if it is in."""
    known = len(gradients)
    (before, last), end = multiples[known - 2 : known], multiples[-1]
    trend = (gradients[-1] - gradients[-2]) * ((last - end) / (before - last) if end < last < before < 2 * last else 0)
    lines = np.vstack([gradients[1:] / multiples[1:known, None], (gradients[-1] + trend) / end])
    return np.where(thetas[:, 1:].any(axis=0), np.inf, working_set.pressure(problem, lines[:, 1:]).max(axis=0))
