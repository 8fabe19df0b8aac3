"""Finding a direction along which the likelihood rises for ever, and the columns that it needs.

Each row asks that some differences between its channels do not fall: for two classes, that a success's predictor
does not fall and a failure's does not rise. A direction separates if it meets every demand and exceeds one.
The linear program holds only the demands that earlier answers broke, so it stays small for any number of rows.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from logreg.engine.newton.loop import Run
from logreg.engine.objective import Array
from logreg.engine.penalties.penalty import spread
from logreg.engine.problem import Problem
from logreg.errors import SeparationError
from logreg.families import Family
from logreg.rows.block import Block
from logreg.rows.threads import add

_TIE = 1e-9  # a margin this small, beside the row and the direction, counts as 0
_SLICE = 1 << 21  # numbers of X that are dense at a time
FEW_PARAMETERS = 120  # with more, a direction from the solver is reported as it is
_NAMED = 10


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


def refuse_separation(problem: Problem, run: Run, names: Sequence | None, thorough: bool) -> None:
    """Raise SeparationError if the run shows that the classes are separated or, when `thorough`, if they are."""
    p, family = problem.rows.n_columns, problem.family
    centre = np.zeros(p) if problem.centre is None else problem.centre
    logs, counts = problem.rows.reduce(_magnitudes, centre)
    frame = _Frame(family, centre, np.exp(logs / np.maximum(counts, 1)))
    found = _from_solver(problem, run, frame) or (_from_program(problem, frame) if thorough else None)
    if found and found[1].n_exceeded:
        direction, check = found
        sizes = np.abs(problem.slopes(direction)).max(axis=0, initial=0)
        columns = np.flatnonzero(sizes > 1e-7 * sizes.max(initial=0))
        labels = [f"x{j}" if names is None else str(names[j]) for j in columns.tolist()]
        raise SeparationError(_message(labels, family, complete=not check.n_ties), labels)


def _message(labels: list[str], family: Family, complete: bool) -> str:
    listed = ", ".join(labels[:_NAMED]) + (f" and {len(labels) - _NAMED} more" if len(labels) > _NAMED else "")
    firth = "firth=True in logreg.fit, or " if family.name == "binomial" else ""
    return (
        f"The outcome is {'completely' if complete else 'partly'} separated by {listed or 'the intercept'}: "
        f"{'every row is' if complete else 'some rows are'} predicted perfectly, so the likelihood has no finite "
        f"maximum. Use {firth}a penalty (alpha > 0), or drop or merge what separates."
    )


def _from_solver(problem: Problem, run: Run, frame: _Frame) -> tuple[Array, _Check] | None:
    """Theta itself separates completely, and Newton's step tends to a direction that separates partly."""
    if len(problem.free) <= FEW_PARAMETERS or problem.kinks is not None:
        return None
    candidates = [(run.theta, 0.0), *([(-run.factor.solve(run.point.gradient), 1e-5)] if run.factor else [])]
    for candidate, negligible in candidates:
        direction = candidate * spread(frame.scale, frame.family, 1.0)
        direction[np.abs(direction) < negligible * np.abs(direction).max()] = 0.0
        check = _inspect(problem, frame, direction)
        if check.n_exceeded and not check.broken:
            return direction, check
    return None


def _from_program(problem: Problem, frame: _Frame) -> tuple[Array, _Check]:
    """Add up the sparsest directions that each exceed some demand that the earlier ones only met."""
    size = len(problem.pinned)
    total, demands = np.zeros(size), list[Array]()
    found = _inspect(problem, frame, total)
    while found.n_ties:
        price = spread((~problem.slopes(total).any(axis=0)).astype(float), frame.family, 0.0) + 1e-6
        while (direction := _cheapest(problem, price, found.ties, demands)) is not None:
            broken = _inspect(problem, frame, direction).broken
            if not broken:
                break
            if any(np.array_equal(broken[0][1], known) for known in demands):
                return total, found  # it met that demand only within the program's own tolerance
            demands += [demand for _, demand in broken]
        if direction is None:
            break
        check = _inspect(problem, frame, total + direction)
        if check.n_exceeded <= found.n_exceeded:
            break
        total, found = total + direction, check
    return total, found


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
    result = linprog(
        np.tile(price, 2),
        A_ub=sparse.hstack([-lines, lines]),
        b_ub=-np.eye(1, 1 + len(demands))[0],
        bounds=np.column_stack([np.zeros(2 * size), np.where(np.append(rises, falls), np.inf, 0.0)]),
        options={"primal_feasibility_tolerance": 1e-10},
    )
    if not result.success:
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


def _slices(block: Block, centre: Array) -> Iterator[tuple[Array, Array]]:
    """X less its centre, and y, for the rows that have weight, a slice at a time."""
    rows = max(_SLICE // (block.n_columns + 1), 1)
    for start in range(0, block.n_rows, rows):
        part = block.take(slice(start, start + rows))
        used: Any = slice(None) if part.weight is None else part.weight > 0
        yield part.matrix.toarray()[used] - centre, part.y[used]


def _magnitudes(block: Block, centre: Array) -> tuple[Array, Array]:
    """For the geometric mean of each column's values other than 0, which no outlier sways."""
    sums = (np.zeros(len(centre)), np.zeros(len(centre)))
    for x, _ in _slices(block, centre):
        sums = add(sums, (np.log(np.abs(x), out=np.zeros_like(x), where=x != 0).sum(axis=0), (x != 0).sum(axis=0)))
    return sums


def _check_block(block: Block, frame: _Frame, direction: Array) -> _Check:
    family, size = frame.family, len(direction)
    channels, predictors = family.channels, family.predictors
    result, tie = _Check([], np.zeros(size), 0, 0), _TIE * np.abs(direction).max()
    slopes = direction[channels:].reshape(predictors, -1)
    for x, y in _slices(block, frame.centre):
        x /= frame.scale
        one = 1 / np.abs(x).max(axis=1, initial=1.0)[:, None]  # each row is scaled so that its largest value is 1
        x *= one
        z = one * direction[:channels]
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
