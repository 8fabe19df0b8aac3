"""Which columns vary within the groups, and a basis for them in which no digits are lost."""

from typing import NamedTuple

import numpy as np

from logreg.engine.checks.aliasing import NO_ALIASING, Aliasing
from logreg.engine.groups.within import Projection, Within
from logreg.engine.linalg import Cholesky, triangle
from logreg.engine.objective import Array
from logreg.rows.threads import one_blas_thread

_CLEAR = 1e-4  # the share of its sum of squares that each column must keep, for X to be used as it is
_LOST, _WRITTEN = 1e-9, 1e-14  # what rounding may leave of a column, relative to its spread and to its level


class Columns(NamedTuple):
    """The columns in use are (X − centre − the factors' `lead` and `rest`) @ basis."""

    basis: Array
    aliasing: Aliasing  # a column that the factors explain alone depends on no other
    products: Array  # of the columns in use, within the groups
    lead: Array
    rest: Array

    def length(self, step: Array) -> float:
        """A bound on how far a step in the slopes moves any row within its groups."""
        return float(np.sqrt(abs(np.einsum("j,jk,k", step, self.products, step))))


def choose_columns(rows: Within, centre: Array, first: Projection) -> Columns:
    """`first` is a projection with equal weights. Where that leaves a column in doubt, `rows` gets new ones."""
    p, products = rows.p, first.products[:, :-1]
    squares = np.einsum("nj,nj->j", rows.x, rows.x)[:p]
    if not np.isfinite(squares).all():
        raise ValueError("A column has values too large to square. Rescale that column.")
    noise = _LOST * np.sqrt(squares) + _WRITTEN * np.abs(centre) * np.sqrt(rows.n_rows)
    varies = (products.diagonal() > np.maximum(_CLEAR * squares, 1e4 * noise**2)).all()
    if varies and Cholesky.of(np.ascontiguousarray(products), np.arange(p)).pivot > _CLEAR:
        lead, rest = np.zeros((rows.n_groups, p)), np.zeros((len(first.rest), p))
        return Columns(np.eye(p), NO_ALIASING, products, lead, rest)
    lead, rest, left = _remove_factors(rows)
    basis, aliasing = _independent(triangle(left), noise)
    rows.clear(basis.shape[1])
    with one_blas_thread():
        rows.x[:, : rows.p] = left @ basis
    return Columns(basis, aliasing, np.eye(rows.p), lead, rest)


def _remove_factors(rows: Within) -> tuple[Array, Array, Array]:
    """The factors' part of each column, and what is left. A second round removes the first one's error."""
    p, ones, zeros = rows.p, np.ones(rows.n_rows), np.zeros(rows.n_rows)
    lead, rest = np.zeros((rows.n_groups, p)), np.zeros((rows.firsts[-1], p))
    for _ in range(2):
        found = rows.project(ones, zeros, 1e-24)
        left = rows.x[:, :p] - rows.fitted(found.lead[:, :p], found.rest[:, :p])
        lead, rest = lead + found.lead[:, :p], rest + found.rest[:, :p]
        rows.clear(p)
        rows.x[:, :p] = left
    return lead, rest, left


def _independent(columns: Array, noise: Array) -> tuple[Array, Aliasing]:
    """Gram and Schmidt's method in column order, passing over each column of which only noise is left."""
    p, rank = len(noise), 0
    units, basis, aliased, dependencies = np.zeros((p, p)), np.zeros((p, p)), [], []
    for j in range(p):
        left, terms = columns[:, j].copy(), np.eye(1, p, j)[0]
        for _ in range(2):
            shares = np.einsum("kj,j->k", units[:rank], left)
            left -= np.einsum("kj,k->j", units[:rank], shares)
            terms -= np.einsum("kj,k->j", basis[:rank], shares)
        size, allowed = np.sqrt(np.square(left).sum()), (noise * np.abs(terms)).sum()
        if size > allowed:
            units[rank], basis[rank], rank = left / size, terms / size, rank + 1
            continue
        terms[(np.abs(terms) * np.linalg.norm(columns, axis=0) <= allowed) | (np.arange(p) == j)] = 0.0
        aliased.append(j)
        dependencies.append(np.append(0.0, 0.0 - terms))
    return basis[:rank].T, Aliasing(np.array(aliased, np.intp), np.reshape(dependencies, (-1, 1 + p)))
