"""The clusters and strata of a fit's rows, and of the whole sample that a survey drew."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from logreg.data.per_row import LABELS, STRATA, WAYS, Groups, groups_of, spanning
from logreg.rows.block import Block

MOST_CLUSTERS = 2_000_000
LONELY = ("error", "adjust", "average", "certainty")
_MOST_NAMED = 5


@dataclass(frozen=True, eq=False)
class Clustering:
    """How to read `Block.cluster`. It is a vector for plain clusters, and else [row, way] with any strata first."""

    sizes: tuple[int, ...] = ()  # each way's codes run below its size
    has_strata: bool = False
    drawn: np.ndarray | None = None  # with sampling weights: each stratum's units, used in the fit or not
    lonely: str = LONELY[0]

    @property
    def n_ways(self) -> int:
        """Of clustering, which the strata are not."""
        return len(self.sizes) - self.has_strata

    def keys(self, block: Block, ways: Sequence[int]) -> np.ndarray:
        """A value for each row, which is the same, in any block, for rows that agree in all these ways."""
        assert block.cluster is not None
        codes, sizes = block.cluster.reshape(block.n_rows, -1), [self.sizes[way] for way in ways]
        if len(ways) == 1:
            return codes[:, ways[0]]
        if math.prod(sizes) < 2**63:
            return np.ravel_multi_index([codes[:, way] for way in ways], sizes)
        return np.ascontiguousarray(codes[:, list(ways)], ">u4").view(f"S{4 * len(ways)}")[:, 0]


class Sample(NamedTuple):
    """Each combination of a stratum and a cluster in a survey. Rows that the fit leaves out count too."""

    labels: dict[str, np.ndarray]  # by the argument that gave them
    n_rows: np.ndarray

    @classmethod
    def of(cls, per_row: dict[str, Any]) -> "Sample | None":
        """From all the rows, checked or not. One without a weight, a stratum or a cluster is not in the sample."""
        if (weights := per_row.get("sampling_weights")) is None:
            return None
        names = [] if WAYS[1] in per_row else [name for name in LABELS if name in per_row]
        groups = {name: each if isinstance(each := per_row[name], Groups) else groups_of(each) for name in names}
        is_known = weights == weights if weights.dtype.kind != "O" else groups_of(weights).codes >= 0
        for each in groups.values():
            is_known &= each.codes >= 0
        return cls._tally({name: Groups(codes[is_known], ids) for name, (codes, ids) in groups.items()}, is_known.sum())

    @classmethod
    def _tally(cls, groups: dict[str, Groups], n_rows: Any) -> "Sample":
        """`n_rows` has the rows that each entry stands for, or is their total if each stands for one."""
        if not groups:
            return cls({}, np.atleast_1d(n_rows.sum()))
        from pandas import factorize

        sizes = [max(len(each.ids), 1) for each in groups.values()]
        codes, keys = factorize(np.ravel_multi_index([each.codes for each in groups.values()], sizes))
        places = zip(groups.items(), np.unravel_index(keys, sizes), strict=True)
        counts = np.bincount(codes, n_rows if n_rows.ndim else None)
        return cls({name: each.ids[place] for (name, each), place in places}, counts)

    def merge(self, other: "Sample") -> "Sample":
        groups = {name: groups_of(_joined(labels, other.labels[name])) for name, labels in self.labels.items()}
        merged = self._tally(groups, np.concatenate([self.n_rows, other.n_rows]))
        _check_count(len(merged.n_rows))
        return merged

    def drawn(self, strata: np.ndarray | None) -> np.ndarray:
        """The units in each of these strata. They are the clusters, or without those the rows."""
        units = np.ones(len(self.n_rows)) if WAYS[0] in self.labels else self.n_rows
        if strata is None:
            return np.atleast_1d(units.sum())
        from pandas import Index

        return np.bincount(Index(strata).get_indexer(self.labels[STRATA]) + 1, units, len(strata) + 1)[1:]


def sample_of(vectors: dict[str, Any], n_rows: int) -> Sample | None:
    """From the arguments as they were given."""
    names = ("sampling_weights", *LABELS)
    return Sample.of({name: spanning(vectors[name], n_rows, name) for name in names if name in vectors})


def merge_labels(first: dict[str, np.ndarray], second: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    from pandas import unique

    merged = {name: unique(_joined(ids, second[name])) for name, ids in first.items()}
    _check_count(max(map(len, merged.values())))
    return merged


def _joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    # Joined with floats, or with an empty array of another type, long whole numbers would lose digits.
    return np.concatenate([first, second], dtype=None if first.dtype == second.dtype else object)


def _check_count(n_clusters: int) -> None:
    if n_clusters > MOST_CLUSTERS:
        raise ValueError(
            f"cluster= is offered for up to {MOST_CLUSTERS:,} clusters on data that is read in chunks. "
            "Use larger clusters, or robust=True if each row is its own"
        )


def clustering_of(labels: dict[str, np.ndarray], sample: Sample | None, lonely: str) -> Clustering:
    """`labels` has those that occur in the rows used, by argument and in the order of `LABELS`."""
    strata = labels.get(STRATA)
    drawn = None if sample is None else sample.drawn(strata)
    for name, ids in labels.items() if strata is None else ():
        if len(ids) < 2:
            raise ValueError(f"{name}= has one value only; clustered errors need at least two clusters")
    if strata is not None and drawn is not None and (is_lonely := drawn < 2).any():
        unit = "cluster" if WAYS[0] in labels else "row"
        if is_lonely.all():
            raise ValueError(
                f"every stratum has one {unit} only, which shows nothing of its variance. sampling_strata= takes the "
                "larger groups, and cluster= the units that were drawn within them"
            )
        if lonely == "error":
            named = ", ".join(map(repr, strata[is_lonely][:_MOST_NAMED].tolist()))
            raise ValueError(
                f"{is_lonely.sum():,} of the strata in sampling_strata= ({named}) had one {unit} only, which shows "
                "nothing of its variance. If rows were removed before the fit, pass them all and choose with subset=. "
                'Otherwise merge such a stratum with a similar one, or pass lonely_cluster="adjust"'
            )
    return Clustering(tuple(map(len, labels.values())), strata is not None, drawn, lonely)
