"""Folds for rows of any kind, as weights on the one X.

A row's fold follows from the seed and its place among the rows that have weight, so chunks make no difference.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from logreg.data.chunks.pieces import ChunkedRows, constant
from logreg.families import Family
from logreg.rows.base import Rows
from logreg.rows.block import Block

_NEVER = -1  # the fold of rows that are never held out
_ROUNDS = 6
_FEW = 64  # copies of a row that are dealt one by one; for more, a fold's count is as good as normal


class Folds:
    """Clusters stay whole. Failing those, rows that `are_counts` are dealt copy by copy, and other rows by class.

    Rows are never held out if their fold has all of some class, since no model could be fitted without them.
    """

    def __init__(self, rows: Rows, family: Family, count: int, seed: int, are_counts: bool) -> None:
        self.rows, self.family = rows, family
        censuses = rows.reduce(_census, family)
        key, fold_of_cluster = np.random.SeedSequence(seed).generate_state(1, np.uint64)[0], None
        tallies = np.array([census.tally for census in censuses])
        are_counts = are_counts and max(census.heaviest for census in censuses) > 1
        if censuses[0].clusters is not None:
            fold_of_cluster = _deal_clusters(censuses, count, key)
            count = int(fold_of_cluster.max()) + 1
        else:
            count = min(count, int(sum(census.weight for census in censuses) if are_counts else tallies.sum()))
        plan = _Plan(family, count, key, are_counts, tallies.sum(axis=0), fold_of_cluster)
        self._dealt = self._kept(plan.deal, list(tallies.cumsum(axis=0) - tallies))
        held = self._by_class(count)
        self._needed = (held > 0) & ((held > 0).sum(axis=0) == 1)  # by fold and class
        if self._needed.any() and fold_of_cluster is not None:
            for census in censuses:
                assert census.clusters is not None
                fold_of_cluster[census.clusters[self._needed.any(axis=0)[census.classes], 0]] = _NEVER
            self._dealt = self._kept(plan.deal, list(tallies))
        self.rare = np.flatnonzero(self._needed.any(axis=0)).tolist()  # the classes that are never held out
        weights = self._by_class(count, self._needed).sum(axis=1)
        self._numbers = np.flatnonzero(weights)
        self.weights = weights[self._numbers]  # that each fold holds out

    def parts(self, fold: int) -> tuple[Rows, Rows]:
        """The rows to fit and the rows to score."""
        number = self._numbers[fold]
        train, test = (self._beside(part, self.family, number, self._needed[number]) for part in (_train, _test))
        return train, test

    def _by_class(self, count: int, needed: np.ndarray | None = None) -> np.ndarray:
        needed = np.zeros((count, 0), bool) if needed is None else needed
        parts = (self._beside(_held_out, self.family, k, needed[k]) for k in range(count))
        return np.array([part.reduce(_class_weights, self.family) for part in parts])

    def _kept(self, function: Callable, values: list) -> Any:
        """function(block, value), with a value for each block that has rows."""
        if not isinstance(self.rows, ChunkedRows):
            return self.rows.reduce(function, *values)
        blocks, rest = self.rows.blocks, iter(values)
        recipes = [constant(next(rest) if has_rows else None) for has_rows in blocks.reduce(_has_rows)]
        return blocks.map(_unless_empty, function, beside=[replace(blocks, recipes=recipes)]).keep()

    def _beside(self, function: Callable, *args: Any) -> Rows:
        """The rows of function(block, what it was dealt, *args)."""
        rows = self.rows
        if not isinstance(rows, ChunkedRows):
            return rows.reduce(function, self._dealt, *args)
        blocks = rows.blocks.map(_unless_empty, function, *args, beside=[self._dealt])
        return ChunkedRows(blocks, rows.n_rows, rows.n_columns)


def _has_rows(block: Block | None) -> list[bool]:
    return [block is not None]


def _unless_empty(block: Block | None, value: Any, function: Callable, *args: Any) -> Any:
    return None if block is None else function(block, value, *args)


def _weights(block: Block) -> np.ndarray:
    return np.ones(block.n_rows) if block.weight is None else block.weight


def _members(block: Block, family: Family) -> tuple[np.ndarray, np.ndarray]:
    """The classes that each row's weight goes to, and how much: a line for each of its failures and successes."""
    weight = _weights(block)
    if family.classes == 2:
        return np.broadcast_to([[0], [1]], (2, block.n_rows)), np.array([weight * (1 - block.y), weight * block.y])
    return _strata(block, family)[None], weight[None]


def _strata(block: Block, family: Family) -> np.ndarray:
    return np.ceil(block.y).astype(np.intp) if family.classes else np.zeros(block.n_rows, np.intp)


def _class_weights(block: Block, family: Family) -> np.ndarray:
    classes, amounts = _members(block, family)
    return np.bincount(classes.ravel(), amounts.ravel(), max(family.classes, 1))


class _Census(NamedTuple):
    tally: np.ndarray  # the rows of each stratum
    weight: float
    heaviest: float
    clusters: np.ndarray | None  # each pair of a cluster and a class, in the order of their first rows

    @property
    def classes(self) -> np.ndarray:
        assert self.clusters is not None
        return self.clusters[:, 1]


def _census(block: Block, family: Family) -> list[_Census]:
    weight, (classes, amounts), pairs = _weights(block), _members(block, family), None
    size = max(family.classes, 1)
    if block.cluster is not None:
        codes = (block.cluster.astype(np.int64) * size + classes).T[amounts.T > 0]
        pairs = np.column_stack(np.divmod(_in_order(codes), size))
    tally = np.bincount(_strata(block, family)[weight > 0], minlength=size)
    return [_Census(tally, weight.sum(), weight.max(initial=0.0), pairs)]


def _in_order(codes: np.ndarray) -> np.ndarray:
    return codes[np.sort(np.unique(codes, return_index=True)[1])]


def _deal_clusters(censuses: list[_Census], count: int, key: np.uint64) -> np.ndarray:
    """Shuffled, sorted by their rarest class and dealt in turn, so that a rare class reaches many folds."""
    pairs = np.concatenate([census.clusters for census in censuses if census.clusters is not None])
    present, (clusters, classes) = _in_order(pairs[:, 0]), np.unique(pairs, axis=0).T
    rank = np.bincount(classes).argsort(kind="stable").argsort()
    rarest = np.full(present.max() + 1, len(rank))
    np.minimum.at(rarest, clusters, rank[classes])
    order = np.lexsort((_random(key, np.arange(len(present))), rarest[present]))
    folds = np.full(len(rarest), _NEVER)
    folds[present[order]] = np.arange(len(present)) % min(count, len(present))
    return folds


def _random(key: np.uint64, *counters: Any) -> np.ndarray:
    """A uniform number for each value of the counters, by SplitMix64's mixing function."""
    bits = np.array([key])
    for counter in counters:
        bits = bits + (np.atleast_1d(counter).astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return ((bits >> np.uint64(12)) + 0.5) / 2.0**52


class _Plan(NamedTuple):
    family: Family
    folds: int
    key: np.uint64
    are_counts: bool
    tally: np.ndarray
    fold_of_cluster: np.ndarray | None

    def deal(self, block: Block, before: np.ndarray) -> np.ndarray:
        """Each row's fold, or for counts each fold's share of `_members`. `before` tallies the earlier blocks."""
        live = np.flatnonzero(_weights(block))
        if self.fold_of_cluster is None and self.are_counts:
            return self._copies(np.rint(_members(block, self.family)[1]), live, before.sum())
        folds = np.full(block.n_rows, _NEVER, np.int32)
        if self.fold_of_cluster is not None:
            assert block.cluster is not None
            folds[live] = self.fold_of_cluster[block.cluster[live]]
            return folds
        strata = _strata(block, self.family)[live]
        for stratum in np.unique(strata):
            rows = live[strata == stratum]
            places = self._shuffled(stratum, before[stratum] + np.arange(len(rows)))
            folds[rows] = (self.tally[:stratum].sum() + places) % self.folds
        return folds

    def _shuffled(self, stratum: int, places: np.ndarray) -> np.ndarray:
        """These entries of a random permutation of the stratum: a Feistel network, run again where it overshoots."""
        size = int(self.tally[stratum])
        side = math.isqrt(size) + 1
        shifts = (side * _random(self.key, stratum, np.arange(_ROUNDS)[:, None], np.arange(side))).astype(np.intp)
        pending = np.arange(len(places))
        while len(pending):
            high, low = np.divmod(places[pending], side)
            for shift in shifts:
                high, low = low, (high + shift[low]) % side
            places[pending] = high * side + low
            pending = pending[places[pending] >= size]
        return places

    def _copies(self, amounts: np.ndarray, live: np.ndarray, first: int) -> np.ndarray:
        from scipy.special import ndtri

        dealt = np.zeros((self.folds, *amounts.shape), np.min_scalar_type(int(min(amounts.max(initial=0), 2.0**63))))
        for side, counts in enumerate(amounts[:, live]):
            few, many = np.flatnonzero(counts <= _FEW), np.flatnonzero(counts > _FEW)
            for copy in range(int(counts[few].max(initial=0))):
                few = few[counts[few] > copy]
                dealt[(_random(self.key, side, copy, first + few) * self.folds).astype(np.intp), side, live[few]] += 1
            left = counts[many]
            for fold in range(self.folds):
                chance, z = 1 / (self.folds - fold), ndtri(_random(self.key, side, fold, first + many))
                drawn = np.clip(np.rint(left * chance + z * np.sqrt(left * chance * (1 - chance))), 0, left)
                dealt[fold, side, live[many]], left = drawn, left - drawn
        return dealt


def _held(block: Block, dealt: np.ndarray, family: Family, fold: int, needed: np.ndarray) -> tuple[np.ndarray, ...]:
    """The amounts of `_members` that a fold fits, and those that it holds out."""
    classes, amounts = _members(block, family)
    is_needed = needed[classes] & (amounts > 0) if needed.any() else np.zeros((1, 1), bool)
    if dealt.ndim > 1:
        held = dealt[fold] * ~is_needed
        return np.rint(amounts) - held, held.astype(float)
    held = amounts * ((dealt == fold) & ~is_needed.any(axis=0))
    return amounts - held, held


def _with_amounts(block: Block, amounts: np.ndarray) -> Block:
    weight = amounts.sum(axis=0)
    y = np.divide(amounts[1], weight, out=block.y.copy(), where=weight > 0) if len(amounts) == 2 else block.y
    return Block(block.matrix, y, weight, block.offset, extra=block.extra)


def _train(block: Block, *fold: Any) -> Block:
    return _with_amounts(block, _held(block, *fold)[0])


def _held_out(block: Block, *fold: Any) -> Block:
    return _with_amounts(block, _held(block, *fold)[1])


def _test(block: Block, *fold: Any) -> Block:
    """The held-out rows alone, where they are few enough to copy."""
    held = _held_out(block, *fold)
    rows = np.flatnonzero(_weights(held))
    return held.take(rows) if 0 < len(rows) <= block.n_rows / 8 else held
