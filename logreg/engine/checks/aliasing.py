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


def find_aliased(problem: Problem) -> Aliasing:
    """The columns that are, to rounding in every row, a combination of the constant and earlier columns."""
    found = [aliasing_of(basis) for basis in plain_bases(problem)]
    columns, dependencies = (np.concatenate(part) for part in zip(*found, strict=True))
    return Aliasing(np.sort(columns), dependencies[np.argsort(columns)])


def plain_bases(problem: Problem) -> list[Basis]:
    """One for each predictor with columns of its own. Bounded ones are left out: nothing can stand in for them."""
    p, extents = problem.rows.n_columns, problem.extents()
    if ((extents > 0) & (extents < 1e-130)).any():
        raise ValueError("A column's values are all below 1e-130, too small to square. Rescale that column.")
    lower, upper = problem.penalty.limits(p)
    is_open = (lower == -np.inf) & (upper == np.inf)
    constants, slopes = problem.places.split(~problem.pinned)
    if problem.family.is_shift_invariant:  # the channels share their columns, and the first may be held as a baseline
        constants, slopes = constants[-1:], slopes[-1:]
    lines = [np.append(constant, line & is_open) for constant, line in zip(constants, slopes, strict=False)]
    return [find_basis(problem.rows, problem.origin, problem.sizes, candidates) for candidates in lines]


def aliasing_of(basis: Basis) -> Aliasing:
    columns, terms = basis.columns[basis.is_zero], basis.combinations[basis.is_zero]
    shifts = terms[:, 1:] * basis.centre
    constants = terms[:, 0] - shifts.sum(axis=1)
    is_real = np.abs(constants) > 1e-13 * (np.abs(terms[:, 0]) + np.abs(shifts).sum(axis=1))
    dependencies = 0.0 - np.column_stack([constants * is_real, terms[:, 1:]])
    dependencies[np.arange(len(columns)), 1 + columns] = 0.0
    return Aliasing(columns, dependencies)
