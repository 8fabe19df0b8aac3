"""The rows of a mixed model, and what a method of integrating over their random effects must give."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from logreg.engine.groups.grouping import SortedRows
from logreg.engine.groups.random_terms import Random
from logreg.engine.objective import Array
from logreg.families import Family

TIGHT = 1e-12  # a tolerance for the modes that leaves only rounding error


class Found(NamedTuple):
    """Minus the log of the integral, and its derivatives. The value is not finite if the modes were not found."""

    value: float
    slopes: Array  # by each row's inputs, as [channel, row]
    loadings: list[Array]  # by each factor's L, as [row, column, group of the first factor]
    modes: Array  # of u, in the method's own layout
    curves: Array  # of the rows' losses there


class Integral(ABC):
    """The first factor has the most effects, and the rows and each factor's z and codes are in its order."""

    points = 1  # in each dimension

    def __init__(self, rows: SortedRows, family: Family, randoms: Sequence[Random], x: Array) -> None:
        self.rows, self.family, self.randoms, self.x = rows, family, randoms, x
        self.y = np.ravel(rows.y)

    @abstractmethod
    def start(self) -> Array:
        """Modes of 0."""

    @abstractmethod
    def evaluate(self, fixed: Array, roots: Sequence[Array], modes: Array, tolerance: float) -> Found:
        """`fixed` is [channel, row], and `roots` has each factor's L. The search for the modes starts at `modes`."""

    def coefficient_hessian(self, fixed: Array, roots: Sequence[Array], found: Found) -> Array | None:
        """The Hessian in the coefficients of x, if the method has a formula for it."""
        return None

    @abstractmethod
    def explained(self, curves: Array, roots: Sequence[Array]) -> Array:
        """The part of XᵀWX that the random effects can stand in for."""

    @abstractmethod
    def crossed(self, curves: Array) -> list[Array]:
        """Each factor's ZᵀWZ, as [term, term, level]."""

    @abstractmethod
    def posterior(self, found: Found, roots: Sequence[Array]) -> list[tuple[Array, Array]]:
        """Each factor's modes of u as [term, level], and the inverse Hessian's blocks as [term, term, level]."""
