"""Sums of the scores' products, over rows or over clusters of them, along the columns of a root."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from logreg.data.clustering import Clustering
from logreg.families import Family
from logreg.families.theta import Places
from logreg.inference import sums
from logreg.inference.covariance import score_roots
from logreg.inference.whitening import whiten, whitened_sum
from logreg.rows.base import Rows
from logreg.rows.block import Block
from logreg.rows.products import group_sums
from logreg.rows.threads import one_blas_thread

_MOST_SCORES = 1 << 21
_FEW_SCORES = 1 << 14  # for fewer, a Gram matrix or a sparse product takes longer to set up than to do
MOST_COMBINATIONS = 20_000_000


@dataclass(frozen=True, eq=False)
class Scores:
    """Where a method takes `factors`, the products in each stratum are multiplied by its factor."""

    rows: Rows
    family: Family
    theta: np.ndarray
    root: np.ndarray
    clustering: Clustering

    def _at(self, factors: np.ndarray | None = None) -> "_At":
        return _At(self.family, self.theta, self.clustering, None if factors is None else np.sqrt(factors))

    def n_rows(self) -> int:
        return self.rows.reduce(_n_rows)

    def usual_size(self) -> float:
        """The products' size beside the Hessian's. Sampling weights, and an outcome's units, scale only the former."""
        if self.clustering.drawn is None and self.family.classes:
            return 1.0
        return np.divide(*self.rows.reduce(_usual_sizes, self._at()))

    @property
    def _are_few(self) -> bool:
        return self.rows.is_local and self.rows.n_rows * len(self.theta) * self.family.channels <= _FEW_SCORES

    def of_rows(self, factors: np.ndarray | None = None) -> np.ndarray:
        if self._are_few and factors is None:
            block, scores = self._each_row
            if self.clustering.drawn is None and block.weight is not None:
                scores = scores / np.sqrt(sums.copies_of(block))[:, None]
            return np.einsum("nj,nk->jk", scores, scores)
        return whitened_sum(self.rows, self.family, partial(_row_products, self._at(factors)), self.root)

    def of_clusters(self, ways: tuple[int, ...], factors: np.ndarray | None = None) -> tuple[np.ndarray, int]:
        """Over the combinations of labels in these ways; and their number."""
        rows, size, at = self.rows, len(self.theta), self._at(factors)
        if self._are_few:
            return self._of_few(ways, at.scales)
        centre = sums.centre_of(rows, self.family)
        root = Places(self.family, rows.n_columns).centred(self.root, centre)
        keys = rows.reduce(_keys, self.clustering, ways, combine=_union)

        def scores() -> Iterator[Any]:
            """Rows in chunks hold no more than so many clusters' scores at a time, at the price of more passes."""
            at_once = len(keys) if rows.is_local else max(_MOST_SCORES // size, 1)
            for first in range(0, len(keys), at_once):
                yield rows.reduce(_cluster_scores, at, centre, ways, keys[first : first + at_once])

        gram = np.zeros((size, size))
        for some in scores():
            gram += some.T @ some
        if (total := whiten(gram, root)) is None:
            total = np.zeros((root.shape[1], root.shape[1]))
            for some in scores():
                with one_blas_thread():
                    whitened = some @ root
                    total += whitened.T @ whitened
        return total, len(keys)

    @cached_property
    def _each_row(self) -> tuple[Block, np.ndarray]:
        """The rows that have weight, and their scores as [row, column of the root]."""
        block = self.rows.reduce(_with_weight)
        values = self._at().slopes(block) * sums.weight_of(block)
        return block, np.einsum("cn,cnm->nm", values, score_roots(block.matrix, self.family, self.root))

    def _of_few(self, ways: tuple[int, ...], scales: np.ndarray | None) -> tuple[np.ndarray, int]:
        block, scores = self._each_row
        if scales is not None:
            scores = scores * scales[self.clustering.keys(block, (0,)), None]
        keys = self.clustering.keys(block, ways)
        keys = keys[order := np.argsort(keys, kind="stable")]
        totals = np.add.reduceat(scores[order], np.flatnonzero(np.append(True, keys[1:] != keys[:-1])))
        return np.einsum("cj,ck->jk", totals, totals), len(totals)


class _At(NamedTuple):
    """What goes to where the rows are."""

    family: Family
    theta: np.ndarray
    clustering: Clustering
    scales: np.ndarray | None  # for each stratum

    def slopes(self, block: Block) -> np.ndarray:
        slopes = self.family.loss(sums.scores(block, self.family, self.theta), block.outcomes)[1]
        return slopes if self.scales is None else slopes * self.scales[self.clustering.keys(block, (0,))]


def _with_weight(block: Block) -> Block:
    return block if block.weight is None or block.weight.all() else block.take(np.flatnonzero(block.weight))


def _n_rows(block: Block) -> int:
    return int(np.count_nonzero(sums.weight_of(block)))


def _usual_sizes(block: Block, at: _At) -> tuple[float, float]:
    weight, squares, curve = sums.weight_of(block), 1.0, 1.0
    if not at.family.classes:
        _, slopes, curves = at.family.loss(sums.scores(block, at.family, at.theta), block.outcomes)
        squares, curve = np.square(slopes).sum(axis=0), np.abs(curves).sum(axis=0)
    copies = 1 if at.clustering.drawn is None else sums.copies_of(block)
    return (weight * squares * copies).sum(), (weight * curve).sum()


def _row_products(at: _At, block: Block) -> Callable:
    """A row with a sampling weight is one unit. With a count, it is so many copies."""
    slope, weight = at.slopes(block), sums.weight_of(block)
    squared = weight * (weight if at.clustering.drawn is not None else 1 if block.trials is None else block.trials)
    return lambda c, d, rows: squared[rows] * slope[c, rows] * slope[d, rows]


def _keys(block: Block, clustering: Clustering, ways: tuple[int, ...]) -> np.ndarray:
    """Those of the rows that have weight, in order."""
    keys = clustering.keys(block, ways)
    if len(ways) == 1:
        return np.bincount(keys, block.weight).nonzero()[0]
    return _distinct(np.sort(keys if block.weight is None else keys[block.weight > 0]))


def _distinct(ordered: np.ndarray) -> np.ndarray:
    return np.delete(ordered, np.flatnonzero(ordered[1:] == ordered[:-1]))


def _union(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    keys = _distinct(np.sort(np.concatenate([first, second]), kind="stable"))  # which merges two runs in one pass
    if len(keys) > MOST_COMBINATIONS:
        raise ValueError(
            f"cluster= is offered for up to {MOST_COMBINATIONS:,} combinations of clusters on data that is read in "
            "chunks. Use larger clusters, or cluster in one way"
        )
    return keys


def _cluster_scores(block: Block, at: _At, centre: np.ndarray, ways: tuple[int, ...], keys: np.ndarray) -> Any:
    """The scores of the clusters with these keys, as [cluster, θ], dense or sparse."""
    from scipy.sparse import csc_array, hstack, issparse

    own = at.clustering.keys(block, ways)
    inside = (keys[0] <= own) & (own <= keys[-1])
    if not inside.all():
        if not inside.any():
            return None
        block, own = block.take(np.flatnonzero(inside)), own[inside]
    # A row without weight may have a key that is not listed. It adds nothing to the cluster that it is put in.
    has_no_gaps = keys.dtype.kind == "i" and keys[-1] - keys[0] < len(keys)
    cluster = own - keys[0] if has_no_gaps else np.searchsorted(keys, own)
    values = at.slopes(block) * sums.weight_of(block)
    constants = np.column_stack([np.bincount(cluster, channel, len(keys)) for channel in values])
    slopes = [group_sums(block.matrix, each, cluster, len(keys), centre) for each in values[: at.family.predictors]]
    if issparse(slopes[0]):
        return hstack([csc_array(constants), *slopes], format="csr")
    return np.hstack([constants, *slopes])
