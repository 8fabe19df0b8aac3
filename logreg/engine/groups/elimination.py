"""The inverse of H = I + AᵀWA for the random effects of several factors, wherever some row needs it.

The first factor's effects are linked only within a group, so they are eliminated group by group. That leaves a matrix
over the other factors' effects, with a dense block for each set of levels that the rows link. Nested factors make
many small blocks, and crossed ones a single large one.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from logreg.compile.jit import jit
from logreg.engine.groups.grouping import SortedRows, components
from logreg.engine.groups.random_terms import Random
from logreg.engine.groups.stacks import LEFT, PLAIN, RIGHT, add_expanded, collect, inverse_root, product, scaled
from logreg.engine.linalg import Cholesky
from logreg.engine.objective import LARGEST_HESSIAN, Array
from logreg.rows.threads import one_blas_thread

_SMALL, _IN_ONE_CALL = 24, 2500  # sizes of a block
_WORK = 2e8  # multiplications in one compiled call


class Structure:
    """Where the effects and the entries of H are. In u, the first factor's come first, as [term, group]."""

    def __init__(self, rows: SortedRows, randoms: Sequence[Random]) -> None:
        self.starts, self.q, self.groups = rows.starts, len(randoms[0].z), rows.n_groups
        self.codes, self.n_lead = randoms[0].factor.codes.astype(np.uint32), self.q * self.groups
        sizes = [len(random.z) * random.factor.size for random in randoms[1:]]
        ends = pairwise(np.cumsum([0, *sizes]))
        listed = [np.arange(*pair).reshape(len(random.z), -1) for pair, random in zip(ends, randoms[1:], strict=True)]
        index = np.vstack([own[:, random.factor.codes] for own, random in zip(listed, randoms[1:], strict=True)])
        self.n_rest = m = sum(sizes)
        links = np.tile(randoms[0].factor.codes, len(index)), index.ravel().astype(np.int32)
        labels = components(*links, self.groups, m)[self.groups :]
        order, widths = np.argsort(labels, kind="stable"), np.unique(labels, return_counts=True)[1]
        if np.square(widths).sum() > LARGEST_HESSIAN**2:
            names = " and ".join(random.factor.name for random in randoms[1:])
            raise ValueError(
                f"Crossed random effects are offered for any number in the largest factor, and up to "
                f"{LARGEST_HESSIAN:,} in the others together. Those of {names} are {m:,}. Merge levels, or absorb the "
                "factors with |."
            )
        rank = np.argsort(order)
        self.index = rank[index]  # [term, row]: each row's places among the other factors' effects
        self.places = [np.arange(self.n_lead).reshape(self.q, -1), *(self.n_lead + rank[own] for own in listed)]
        self.bounds = np.append(0, np.cumsum(widths))  # of the blocks
        self.corners = np.append(0, np.cumsum(np.square(widths)))  # where each is in the flat array of all
        firsts, width = np.repeat(self.bounds[:-1], widths), np.repeat(widths, widths)
        self.lines = np.repeat(self.corners[:-1], widths) + (np.arange(m) - firsts) * width - firsts  # + k is (j, k)
        # A pair is a group of the first factor and one of the other effects that its rows have.
        pairs, slots = np.unique(self.codes * np.int64(m) + self.index, return_inverse=True)
        self.slots, self.partners = slots.reshape(self.index.shape), (pairs % m).astype(np.uint32)
        self.pair_starts = np.searchsorted(pairs, np.arange(self.groups + 1) * m)

    def ranges(self) -> Iterator[tuple[int, int]]:
        """Ranges of groups, each a fraction of a second's work on pairs of pairs."""
        work = np.cumsum(np.square(np.diff(self.pair_starts)) * self.q) // _WORK
        return pairwise([0, *(np.flatnonzero(np.diff(work)) + 1).tolist(), self.groups])


class Elimination:
    """H for the rows' weights. `a` is A's entries as [term, row], the first factor's terms first."""

    def __init__(self, structure: Structure, a: Array, weight: Array) -> None:
        s = self.structure = structure
        lead, self.rest = a[: s.q], a[s.q :]
        self.root, logs = inverse_root(collect(scaled(lead, weight), lead, s.starts))
        self.lead = add_expanded(np.zeros_like(lead), 1.0, lead, self.root, s.codes)  # under which its block of H is I
        weighted, slots = scaled(self.rest, weight), s.slots.ravel()
        self.coupling = np.array([np.bincount(slots, (weighted * line).ravel()) for line in self.lead])
        self.links = [
            sparse.csr_array((line, s.partners, s.pair_starts), (s.groups, s.n_rest)) for line in self.coupling
        ]
        self.inverse = np.zeros(s.corners[-1])
        self.inverse[s.lines + np.arange(s.n_rest)] = 1.0
        _add_rows(s.index, s.lines, self.rest, weighted, self.inverse)
        for first, last in s.ranges():
            _subtract_groups(first, last, s.pair_starts, s.partners, s.lines, self.coupling, self.inverse)
        self.half_log_determinant = logs.sum() + self._invert()  # NaN unless H is positive definite

    def _invert(self) -> float:
        s = self.structure
        widths, logs = np.diff(s.bounds), 0.0
        for width in np.unique(widths[widths <= _SMALL]):
            cells = s.corners[:-1][widths == width] + np.arange(width * width).reshape(width, width, 1)
            root, found = inverse_root(self.inverse[cells] - np.eye(width)[:, :, None])
            self.inverse[cells], logs = product(root, root, RIGHT), logs + found.sum()
        for at in np.flatnonzero(widths > _SMALL):
            logs += _invert_large(self.inverse[s.corners[at] : s.corners[at + 1]].reshape(widths[at], -1))
        return logs

    def solve(self, b: Array) -> Array:
        """H⁻¹ b, for b as [effect, column]."""
        s = self.structure
        lead = product(self.root, np.ascontiguousarray(b[: s.n_lead].reshape(s.q, s.groups, -1).swapaxes(1, 2)), LEFT)
        rest = b[s.n_lead :] - sum(link.T @ line.T for link, line in zip(self.links, lead, strict=True))
        rest = _multiply(s.bounds, s.lines, self.inverse, np.ascontiguousarray(rest.T)).T
        lead -= np.array([(link @ rest).T for link in self.links])
        return np.vstack([product(self.root, lead, PLAIN).swapaxes(1, 2).reshape(s.n_lead, -1), rest])

    def selected(self) -> tuple[Array, Array]:
        """Each row's H⁻¹a at its own effects, as [term, row]; and the first factor's blocks of H⁻¹."""
        s, moved = self.structure, np.empty_like(self.coupling)
        for first, last in s.ranges():
            _move_groups(first, last, s.pair_starts, s.partners, s.lines, self.coupling, self.inverse, moved)
        blocks = collect(moved, self.coupling, s.pair_starts) + np.eye(s.q)[:, :, None]
        in_rows, lines = moved[:, s.slots], s.lines[s.index]
        lead = add_expanded(-np.einsum("jkn,kn->jn", in_rows, self.rest, order="C"), 1.0, self.lead, blocks, s.codes)
        rest = -np.einsum("jkn,jn->kn", in_rows, self.lead)
        for index, values in zip(s.index, self.rest, strict=True):
            rest += self.inverse[lines + index] * values
        lead = add_expanded(np.zeros_like(lead), 1.0, lead, np.ascontiguousarray(self.root.swapaxes(0, 1)), s.codes)
        return np.vstack([lead, rest]), product(product(self.root, blocks, PLAIN), self.root, RIGHT)


def _invert_large(block: Array) -> float:
    """In place, from its lower triangle. Returns half the log of its determinant."""
    from scipy.linalg.lapack import dpotrf, dpotri

    n = len(block)
    if n <= _IN_ONE_CALL:
        with one_blas_thread():
            if dpotrf(block.T, overwrite_a=True, clean=False)[1]:
                return np.nan
            logs = np.log(block.diagonal()).sum()
            dpotri(block.T, overwrite_c=True)
        _mirror(block)
        return logs
    if not (np.isfinite(block).all() and (factor := Cholesky.of(block, np.arange(n))).intact):
        return np.nan
    root = factor.inverse_lower()
    root *= factor.scale
    for start in range(0, n, 256):
        with one_blas_thread():
            block[start : start + 256, : start + 256] = (
                root[start:, start : start + 256].T @ root[start:, : start + 256]
            )
    _mirror(block)
    return np.log(factor.lower.diagonal() / factor.scale).sum()


@jit()
def _mirror(block: Array) -> None:
    for first in range(0, len(block), 16):
        for j in range(min(first + 16, len(block))):
            for i in range(max(first, j), min(first + 16, len(block))):
                block[j, i] = block[i, j]


@jit()
def _add_rows(index: Array, lines: Array, a: Array, weighted: Array, flat: Array) -> None:
    for j in range(len(a)):
        for k in range(len(a)):
            for i in range(a.shape[1]):
                flat[lines[index[j, i]] + index[k, i]] += a[j, i] * weighted[k, i]


@jit()
def _subtract_groups(
    first: int, last: int, starts: Array, partners: Array, lines: Array, k: Array, flat: Array
) -> None:
    """The lower triangle of KᵀK."""
    for line in k:
        for g in range(first, last):
            for a in range(starts[g], starts[g + 1]):
                value, row = line[a], lines[partners[a]]
                for b in range(np.uintp(starts[g]), np.uintp(a + 1)):
                    flat[np.uintp(row + partners[b])] -= value * line[b]


@jit(fastmath={"reassoc"})
def _move_groups(
    first: int, last: int, starts: Array, partners: Array, lines: Array, k: Array, flat: Array, out: Array
) -> None:
    """K times the inverse, where K itself has entries."""
    for j in range(len(k)):
        for g in range(first, last):
            for a in range(starts[g], starts[g + 1]):
                total, row = 0.0, lines[partners[a]]
                for b in range(np.uintp(starts[g]), np.uintp(starts[g + 1])):
                    total += flat[np.uintp(row + partners[b])] * k[j, b]
                out[j, a] = total


@jit(fastmath={"reassoc"})
def _multiply(bounds: Array, lines: Array, flat: Array, vectors: Array) -> Array:
    out = np.empty_like(vectors)
    for at in range(len(bounds) - 1):
        low, high = bounds[at], bounds[at + 1]
        for j in range(low, high):
            row = flat[lines[j] + low : lines[j] + high]
            for c in range(len(vectors)):
                total, vector = 0.0, vectors[c, low:high]
                for k in range(len(row)):
                    total += row[k] * vector[k]
                out[c, j] = total
    return out
