"""Factors as codes, rows sorted by one of them, and work on whole groups of such rows."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from logreg.compile.calls import call
from logreg.compile.jit import jit
from logreg.engine.objective import Array
from logreg.families import BLOCK
from logreg.rows.block import Block
from logreg.rows.threads import add, over_chunks

MOST_COLUMNS, MOST_CELLS = 1000, 2**30  # of X, which is held dense
_SLAB = 1e10  # nanoseconds of work that `over_chunks` cuts into calls of well under a second


class Factor(NamedTuple):
    name: str
    codes: Array  # int32, and each of 0 to size − 1 occurs
    size: int

    def take(self, rows: Array) -> tuple["Factor", Array]:
        """The factor on some rows, and which of its levels those have."""
        codes, present = self.codes[rows], np.zeros(self.size, bool)
        present[codes] = True
        renumbered = np.cumsum(present, dtype=np.int32) - np.int32(1)
        return Factor(self.name, renumbered.take(codes), int(renumbered[-1]) + 1), present

    def lies_within(self, codes: Array) -> Array | None:
        """Each level's code in another grouping, or None if some level has several."""
        outer = np.empty(self.size, codes.dtype)
        outer[self.codes] = codes
        return outer if np.array_equal(outer[self.codes], codes) else None


class SortedRows:
    """The rows in the order of a factor: group g is rows starts[g] to starts[g + 1]."""

    def __init__(self, block: Block, factor: Factor, kept: Array | None = None) -> None:
        """With `kept`, only those rows of the block are used, and the factor is for them alone."""
        self.order, self.starts = _counting_sort(factor.codes, factor.size)
        self.source = self.order if kept is None else kept.take(self.order)  # each row's place in the block
        self.n_rows, self.n_groups = len(self.order), factor.size
        if block.n_columns > MOST_COLUMNS or self.n_rows * block.n_columns > MOST_CELLS:
            raise ValueError(
                f"A model with groups is offered for up to {MOST_COLUMNS:,} columns and {MOST_CELLS:,} numbers in X, "
                f"and this one has {self.n_rows:,} rows of {block.n_columns:,} columns. Make a factor with many "
                "levels a group, as in (1 | g) or y ~ x | g."
            )
        self.y = block.outcomes.take(self.source, axis=0)
        self.weight = np.ones(self.n_rows) if block.weight is None else block.weight.take(self.source)
        self.offset = np.zeros(self.n_rows) if block.offset is None else block.offset.take(self.source)

    def over_groups(self, work: Callable[[int, int], Any], row_cost: float, result_size: int = 0) -> Any:
        """The sum of work(first, last) over ranges of groups. The ranges do not depend on the number of threads."""

        def slab(begin: int, rows: int) -> Any:
            def chunk(start: int, stop: int) -> Any:
                return work(*self.starts.searchsorted((begin + start, begin + stop)).tolist())

            return over_chunks(chunk, rows, BLOCK, rows * row_cost, result_size)

        step = max(int(_SLAB / row_cost), 1)
        return reduce(add, (slab(begin, min(step, self.n_rows - begin)) for begin in range(0, self.n_rows, step)))

    def sums(self, values: Array) -> Array:
        return np.add.reduceat(values, self.starts[:-1])

    def repeat(self, values: Array) -> Array:
        """Each group's value in each of its rows."""
        return np.repeat(values, np.diff(self.starts), axis=0)


def largest_first(sizes: Sequence[int]) -> list[int]:
    return sorted(range(len(sizes)), key=lambda at: -sizes[at])


@jit()
def _counting_sort(codes: Array, size: int) -> tuple[Array, Array]:
    starts, order = np.zeros(size + 2, np.intp), np.empty(len(codes), np.intp)
    for code in codes:
        starts[code + 2] += 1
    for g in range(size):
        starts[g + 2] += starts[g + 1]
    for i in range(len(codes)):
        order[starts[codes[i] + 1]] = i
        starts[codes[i] + 1] += 1
    return order, starts[:-1]


@jit()
def weighted_rows(kernel: int, z: Array, y: Array, weight: Array) -> Array:
    """A family's kernel times the weights, as [value | slope | curve, channel, row].

    The curves are the derivatives of channel 0's slope. y is flat, and starts at the first of these rows.
    """
    channels, n = z.shape
    width, out = len(y) // max(n, 1), np.empty((3, channels, n))
    for first in range(0, n, BLOCK):
        head = (min(BLOCK, n - first), n, channels, 0, z[0, first:], y[first * width :])
        call(kernel, head + (out[0, 0, first:], out[1, 0, first:], out[2, 0, first:]))  # noqa: RUF005
    for part in range(3):
        for c in range(channels if part else 1):
            line = out[part, c]
            for i in range(n):
                line[i] *= weight[i]
    return out


@jit()
def components(first: Array, second: Array, n_first: int, n_second: int) -> Array:
    """For each level of two factors, the least level that a chain of rows links it to. The second's come last."""
    parent, left = np.arange(n_first + n_second), n_first + n_second - 1
    for i in range(len(first)):
        a, b = np.intp(first[i]), n_first + second[i]
        while parent[a] != parent[b]:  # Rem's algorithm
            if parent[a] < parent[b]:
                a, b = b, a
            above, parent[a] = parent[a], parent[b]
            left -= above == a
            a = above
        if not left:
            break
    for level in range(len(parent)):
        parent[level] = parent[parent[level]]
    return parent
