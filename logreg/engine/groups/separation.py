"""Rows that are predicted perfectly once each group has an intercept of its own.

Where the factors alone do that, the rows say nothing about the slopes, and are dropped. Where it takes a column, that
column's slope has no finite estimate.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import combinations

import numpy as np

from logreg.compile.jit import jit
from logreg.engine.basis import typical_sizes
from logreg.engine.groups.grouping import Factor
from logreg.engine.objective import Array
from logreg.errors import SeparationError, first_few
from logreg.rows.block import Block

_TIE = 1e-9  # an overlap this small beside a typical move counts as 0
_NEGLIGIBLE = (1e-2, 1e-5, 0.0)  # parts of a direction, beside its largest


def with_both_outcomes(y: Array, factors: Sequence[Factor]) -> Array:
    """Marks the rows that remain when levels with one outcome are dropped, until there are none."""
    kept, unchanged, at = np.ones(len(y), bool), 0, 0
    while unchanged < len(factors):
        factor = factors[at % len(factors)]
        unchanged, at = 1 if _drop_levels(y, factor.codes, factor.size, kept) else unchanged + 1, at + 1
        if at > 20 * len(factors):  # a long chain, which loses only its ends in each round
            rows = np.flatnonzero(kept)
            kept[rows] = on_a_cycle(y[rows], [each._replace(codes=each.codes[rows]) for each in factors])
            unchanged = at = 0
    return kept


@jit()
def _drop_levels(y: Array, codes: Array, size: int, kept: Array) -> bool:
    seen, dropped = np.zeros(size, np.uint8), False
    for i in range(len(y)):
        seen[np.uintp(codes[i])] |= kept[i] * ((y[i] > 0) + 2 * (y[i] < 1))
    for i in range(len(y)):
        if seen[np.uintp(codes[i])] != 3 and kept[i]:
            kept[i], dropped = False, True
    return dropped


def on_a_cycle(y: Array, factors: Sequence[Factor]) -> Array:
    """Marks the rows that no two factors together predict perfectly.

    A success in levels g and h demands a[g] ≥ −b[h] of a direction, and a failure the reverse. Taken as arrows, the
    demands on a cycle can only be met exactly, and all the others can be exceeded at once.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    kept = np.ones(len(y), bool)
    for one, other in combinations(factors, 2):
        g, h, size = one.codes, other.codes + one.size, one.size + other.size
        up, down = kept & (y > 0), kept & (y < 1)
        ends = np.append(g[up], h[down]), np.append(h[up], g[down])
        parts = connected_components(coo_array((np.ones(len(ends[0])), ends), (size, size)), connection="strong")[1]
        kept &= parts[g] == parts[h]
    return kept


class Separation:
    """Proposed directions, checked on every row. A check raises SeparationError if it succeeds."""

    def __init__(self, block: Block, factors: Sequence[Factor], centre: Array, names: Sequence[str]) -> None:
        self.block, self.factors, self.centre, self.names = block, factors, centre, names

    @cached_property
    def sizes(self) -> Array:
        return typical_sizes(self.block, self.centre)

    def refuse_by_columns(self, columns: Iterable[int]) -> None:
        """Try each column alone, within the groups of each factor."""
        found = []
        for j in columns:
            values = self.block.matrix.select([j]).toarray()[:, 0]
            if any(self._separates(sign * values, factor) for factor in self.factors for sign in (1, -1)):
                found.append(j)
        if found:
            self._refuse(found)

    def refuse_by_direction(self, slopes: Array, others: Array | None = None) -> None:
        """`others` is each row's move by the factors after the first."""

        def separates(direction: Array, tie: float = _TIE) -> bool:
            values = self.block.matrix.scores(np.zeros(1), direction[None], others, self.centre)[0]
            return bool(direction.any()) and self._separates(values, self.factors[0], tie * parts.max())

        parts = np.abs(slopes) * self.sizes
        for negligible in _NEGLIGIBLE:
            direction = np.where(parts > negligible * parts.max(initial=0), slopes, 0.0)
            if separates(direction, _TIE if others is None else 1e-7):
                for j in np.argsort(parts):
                    fewer = np.where(np.arange(len(parts)) == j, 0.0, direction)
                    direction = fewer if direction[j] and separates(fewer) else direction
                self._refuse(np.flatnonzero(direction).tolist())

    def _separates(self, values: Array, factor: Factor, tie: float = 0.0) -> bool:
        """Whether no failure lies above a success of its group, and some failure lies below one."""
        overlap, margin = _margins(np.ascontiguousarray(values), self.block.y, factor.codes, factor.size)
        return overlap <= tie and margin > max(1e4 * tie, 1e-13 * np.abs(values).max())

    def _refuse(self, columns: list[int]) -> None:
        labels, factors = [self.names[j] for j in columns], " and ".join(each.name for each in self.factors)
        raise SeparationError(
            f"The outcome is separated by {first_few(labels)} within the groups of {factors}: "
            "some rows are predicted perfectly, so the likelihood has no finite maximum. Drop or merge what separates.",
            labels,
        )


@jit()
def _margins(values: Array, y: Array, codes: Array, size: int) -> tuple[float, float]:
    """The most that a failure lies above a success of its group, and the most that one lies below."""
    lowest, highest = np.full((2, size), np.inf), np.full((2, size), -np.inf)
    for i in range(len(y)):
        for k in range(2):
            if y[i] != 1 - k:
                lowest[k, codes[i]] = min(lowest[k, codes[i]], values[i])
                highest[k, codes[i]] = max(highest[k, codes[i]], values[i])
    overlap = margin = 0.0
    for g in range(size):
        overlap, margin = max(overlap, highest[0, g] - lowest[1, g]), max(margin, highest[1, g] - lowest[0, g])
    return overlap, margin
