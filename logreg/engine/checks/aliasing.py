"""Which columns repeat what earlier columns say."""

from typing import NamedTuple

import numpy as np

from logreg.engine.basis import Basis, find_basis
from logreg.engine.objective import Array
from logreg.engine.problem import Problem


class Aliasing(NamedTuple):
    columns: Array
    dependencies: Array  # for each of those columns, the combination of [1, X] that equals it

    def among(self, columns: Array, p: int) -> "Aliasing":
        """For all p columns, if this was found for some of them."""
        dependencies = np.zeros((len(self.columns), 1 + p))
        dependencies[:, np.append(0, 1 + columns)] = self.dependencies if len(self.columns) else 0.0
        return Aliasing(columns[self.columns], dependencies)


NO_ALIASING = Aliasing(np.empty(0, dtype=np.intp), np.empty((0, 0)))


def find_aliased(problem: Problem, intercept: bool) -> Aliasing:
    """The columns that are, to rounding in every row, a combination of the intercept and earlier columns."""
    return aliasing_of(plain_basis(problem, intercept))


def plain_basis(problem: Problem, intercept: bool) -> Basis:
    """A bounded column plays no part, since the others could not always stand in for it."""
    p = problem.rows.n_columns
    extents = problem.extents()
    if ((extents > 0) & (extents < 1e-130)).any():
        raise ValueError("A column's values are all below 1e-130, too small to square. Rescale that column.")
    lower, upper = problem.penalty.limits(p)
    candidates = np.append(intercept, (lower == -np.inf) & (upper == np.inf))
    return find_basis(problem.rows, np.zeros(p) if problem.centre is None else problem.centre, candidates)


def aliasing_of(basis: Basis) -> Aliasing:
    columns, terms = basis.columns[basis.is_zero], basis.combinations[basis.is_zero]
    shifts = terms[:, 1:] * basis.centre
    constants = terms[:, 0] - shifts.sum(axis=1)
    is_real = np.abs(constants) > 1e-13 * (np.abs(terms[:, 0]) + np.abs(shifts).sum(axis=1))
    dependencies = 0.0 - np.column_stack([constants * is_real, terms[:, 1:]])
    dependencies[np.arange(len(columns)), 1 + columns] = 0.0
    return Aliasing(columns, dependencies)
