"""A start for a ridge with far more columns than rows, from the same problem with one column for each row.

At the minimum the slopes are a combination of the rows, each divided by the columns' penalties. XXᵀ squares the
condition number, so the answer is only a start, which the usual stopping rule then judges on X itself.
"""

from collections.abc import Callable, Iterator

import numpy as np

from logreg.engine.linalg import Cholesky
from logreg.engine.newton.loop import Run
from logreg.engine.objective import Array
from logreg.engine.penalties.penalty import Penalty
from logreg.engine.problem import Problem
from logreg.rows.block import Block
from logreg.rows.matrix import Matrix, as_matrix

_MOST_ROWS = 200  # beyond, the Hessians of the rows cost as much as the passes that they save
_LOST = 1e-3  # of the objective, on the way back to X
_MOST_NUMBERS = 500_000  # of X that are copied at once, and of a sparse X as a dense array


def suits(problem: Problem) -> bool:
    n, p, ridge = problem.rows.n_rows, problem.rows.n_columns, problem.ridge
    if not (n <= _MOST_ROWS and 2 * n <= p and problem.rows.is_local):
        return False
    if n * p > _MOST_NUMBERS and problem.rows.reduce(lambda block: block.matrix.sparse is not None):
        return False
    k = problem.channels
    # With several classes the smaller problem is not so small, and serves only where X's own Hessian is out of reach.
    if k > 1 and (problem.family.outcome != "nominal" or problem.has_hessian):
        return False
    is_plain = problem.is_convex and problem.kinks is None and not problem.pinned[k:].any()
    return is_plain and ridge is not None and bool(ridge[k:].all())


def run(problem: Problem, theta: Array, solve: Callable[[Problem, Array], Run]) -> Run | None:
    """What `solve` finds for the smaller problem, with the θ for X. None if rounding has spoilt it."""
    assert problem.ridge is not None
    block, n, k = problem.rows, problem.rows.n_rows, problem.channels
    assert isinstance(block, Block)
    softness, products = 1 / problem.slopes(problem.ridge)[0], np.zeros((n, n))
    for part, columns in _centred_columns(block.matrix, problem.origin):
        products += as_matrix(columns).gram(softness[part])[1:, 1:]
    if not np.isfinite(products).all():
        return None
    factor = Cholesky.of(products, np.arange(n))
    rows = block.with_matrix(as_matrix(np.tril(factor.lower) / factor.scale[:, None]))
    survey = problem.survey._replace(centre=np.zeros(n), costs=rows.costs(problem.family))
    small = Problem(rows, problem.family, Penalty(1.0), survey, problem.pinned[: k * (n + 1)], None)
    found = solve(small, theta[: k * (n + 1)])
    shares = np.einsum("mn,km->kn", factor.inverse_lower(), small.slopes(found.theta)) * factor.scale
    sums = [np.einsum("jn,kn->kj", part, shares) for _, part in _centred_columns(block.matrix, problem.origin)]
    theta = np.append(found.theta[:k], np.hstack(sums) * softness)
    is_same = problem.evaluate(theta, None).value <= found.value * (1 + _LOST)
    return found._replace(theta=theta) if is_same else None


def _centred_columns(matrix: Matrix, origin: Array) -> Iterator[tuple[slice, Array]]:
    """Xᵀ less its origin, in parts, so that a large X is never copied whole."""
    n, p = matrix.shape
    width = _MOST_NUMBERS // n
    for start in range(0, p, width):
        part = slice(start, start + width)
        some = matrix if p <= width else matrix.select(np.arange(start, min(start + width, p)))
        yield part, (some.row_major() - origin[part]).T
