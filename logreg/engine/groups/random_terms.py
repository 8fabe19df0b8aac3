"""The random effects of one factor: b = L u for standard normal u, so that their covariance is L Lᵀ.

L is lower triangular and its entries are unconstrained. A variance of 0 or a correlation of ±1 is then an ordinary
minimum, at which a diagonal entry is 0.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from logreg.engine.groups.grouping import Factor
from logreg.engine.groups.stacks import LEFT, PLAIN, RIGHT, add_product, for_each, inverse_root, product
from logreg.engine.linalg import Cholesky
from logreg.engine.objective import Array

MOST_POINTS = (851, 141)  # of the quadrature in each dimension, with one random term and with two


class Random(NamedTuple):
    factor: Factor
    terms: Sequence[str]
    z: Array  # [term, row]
    blocks: Array  # a number for each term; those that share one are correlated

    @property
    def pattern(self) -> tuple[Array, ...]:
        """The places of L's parameters."""
        return np.nonzero(np.tril(self.blocks[:, None] == self.blocks))

    def without(self, term: int) -> "Random":
        others = np.arange(len(self.terms)) != term
        return Random(self.factor, [*self.terms[:term], *self.terms[term + 1 :]], self.z[others], self.blocks[others])

    def basis(self) -> Array:
        """T, for which the terms Tᵀz have a mean square of 1 and are orthogonal within each block."""
        basis = np.zeros((len(self.terms),) * 2)
        for j, name in enumerate(self.terms):
            basis[j, j], left = 1.0, self.z[j]
            size = whole = _rms(left)
            for k in np.flatnonzero(self.blocks[:j] == self.blocks[j]):
                earlier = np.einsum("j,jn->n", basis[:, k], self.z)
                share = (left * earlier).mean()
                left, basis[:, j] = left - share * earlier, basis[:, j] - share * basis[:, k]
                size = _rms(left)
            if not 1e-10 * whole < size < np.inf:
                raise ValueError(
                    f"The random term {name} of {self.factor.name} is 0, too large to square, or a combination of the "
                    "terms before it, so it has no variance of its own. Leave it out."
                )
            basis[:, j] /= size
        return basis


class Effects(NamedTuple):
    """One factor's random effects, for its terms as given."""

    root: Array  # L, with L Lᵀ their covariance
    moves: Array  # [term, term, column]: how each column of the estimate's root moves L
    means: Array  # [term, level]: each level's mode
    covariances: Array  # [term, term, level]: of its effects, given the data and the parameters
    # For a variance's interval, as [2, term]: Σ t² and Σ t³ over the levels, where 1/t is an effect's total variance.
    information: Array
    slope: Array  # of the loss by each variance, where that is 0


def offers_quadrature(randoms: Sequence[Random]) -> bool:
    return len(randoms) == 1 and len(randoms[0].terms) <= 2


def _rms(values: Array) -> float:
    return float(np.sqrt(np.einsum("n,n", values, values) / len(values)))


def information_left(crossed: Array, root: Array) -> Array:
    """Each group's T = Zᵀ(W⁻¹ + Z L Lᵀ Zᵀ)⁻¹Z, from ZᵀWZ and L. It is one over the variance of an effect's estimate."""
    loading = for_each(root, crossed.shape[2])
    moved = product(crossed, loading, PLAIN)
    moved = product(moved, inverse_root(product(loading, moved, LEFT))[0], PLAIN)
    return add_product(crossed.copy(), -1.0, moved, moved, RIGHT)


def expected_curvature(left: Array, root: Array, pattern: tuple[Array, ...]) -> Array:
    """The information on L's parameters, were the rows normal with those weights: ½ Σ tr(T dΣ T dΣ)."""
    (i, j), loading = pattern, for_each(root, left.shape[2])
    moved = product(left, loading, PLAIN)
    both = product(loading, moved, LEFT)
    information = np.einsum("ikg,jlg->ijkl", left, both) + np.einsum("ilg,kjg->ijkl", moved, moved)
    return np.ascontiguousarray(information[i, j][:, i, j])


def require_identified(random: Random, crossed: Array) -> None:
    """Refuse variances and covariances of which the rows can show only some combinations."""
    q = len(random.terms)
    if q > 1:
        information = expected_curvature(information_left(crossed, np.eye(q)), np.eye(q), random.pattern)
        factor = Cholesky.of(information, np.arange(len(information)))
        if not factor.intact or factor.pivot < 1e-11:
            raise ValueError(
                f"The variances of {', '.join(random.terms)} cannot be told apart within the groups of "
                f"{random.factor.name}. A random slope must vary within the groups, and a term may appear only once."
            )
