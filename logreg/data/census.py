"""What each piece of the data holds, what they hold together, and the coding that all then follow."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from logreg.data.chunks.pieces import merge_present
from logreg.data.clustering import Clustering, Sample, clustering_of, merge_labels
from logreg.data.outcome import Choice, Labels, recode
from logreg.data.per_row import LABELS, Groups
from logreg.data.spec import Spec
from logreg.families.theta import Places
from logreg.rows.block import Block
from logreg.rows.matrix import Matrix

_INDEPENDENT = Clustering()


class Checked(NamedTuple):
    """One piece's complete rows, as far as they can be read without the other pieces."""

    data: Any  # X, or a formula's frame
    n_complete: int
    n_dropped: int  # for a missing value
    per_row: dict[str, Any]
    weight: np.ndarray | None = None
    y: np.ndarray | None = None  # numbers, fractions of successes or places in `labels`; None if a formula codes it
    labels: np.ndarray | None = None
    extra: np.ndarray | None = None  # the likelihood's further columns
    sample: Sample | None = None
    chosen: np.ndarray | None = None  # marks the piece's rows that subset= keeps


class Census(NamedTuple):
    """Only rows with a weight above zero bring a class or a cluster."""

    n_complete: int
    n_dropped: int  # for a missing value
    has_weight: bool
    labels: Labels | None
    clusters: dict[str, np.ndarray] | None  # the labels in each of `LABELS` that was given
    sample: Sample | None
    n_outside: int  # of the subset

    @classmethod
    def of(cls, rows: Checked) -> "Census":
        weight, per_row = rows.weight, rows.per_row
        has_weight = rows.n_complete > 0 and (weight is None or bool(weight.any()))
        labels = None if rows.labels is None or rows.y is None else Labels.tally(rows.labels, rows.y, weight)
        clusters = per_row and {name: per_row[name].present(weight) for name in LABELS if name in per_row}
        n_outside = 0 if rows.chosen is None else int(np.count_nonzero(~rows.chosen))
        return cls(rows.n_complete, rows.n_dropped, has_weight, labels, clusters or None, rows.sample, n_outside)

    def merge(self, other: "Census") -> "Census":
        return Census(
            self.n_complete + other.n_complete,
            self.n_dropped + other.n_dropped,
            self.has_weight or other.has_weight,
            merge_present(Labels.merge, self.labels, other.labels),
            merge_present(merge_labels, self.clusters, other.clusters),
            merge_present(Sample.merge, self.sample, other.sample),
            self.n_outside + other.n_outside,
        )

    @property
    def notes(self) -> list[str]:
        stay = " They still count in the survey's design." * (self.sample is not None)
        return [f"Rows outside the subset: {self.n_outside:,}.{stay}"] if self.n_outside else []


class Coder:
    """What the whole data decided, and each piece must follow. It goes to where the pieces are, and holds no rows."""

    def __init__(self, choice: Choice, census: Census, outcome: str, spec: Spec) -> None:
        self.family, self.classes, self.class_weights = choice
        self.outcome, self.copies, self.clustering = outcome, spec.outlives_the_call, _INDEPENDENT
        self.labels = census.clusters or {}
        if census.clusters or census.sample:
            self.clustering = clustering_of(self.labels, census.sample, spec.lonely_cluster)

    @cached_property
    def _indexes(self) -> dict[str, Any]:
        from pandas import Index

        return {name: Index(labels) for name, labels in self.labels.items()}

    def _codes(self, name: str, groups: Groups) -> np.ndarray:
        """A row without weight may be in no cluster that counts."""
        if groups.ids is self.labels[name]:  # the one piece of data in memory
            return groups.codes
        return np.maximum(self._indexes[name].get_indexer(groups.ids), 0)[groups.codes]

    def block(self, rows: Checked, matrix: Matrix, y: np.ndarray, offset: np.ndarray | None) -> Block:
        weight, trials, cluster = rows.weight, rows.per_row.get("trials"), None
        if rows.labels is not None:
            labels = rows.labels.tolist()
            if self.class_weights is not None:
                factors = np.array([self.class_weights[label] for label in labels]).take(y.astype(np.intp))
                weight = factors if weight is None else factors * weight
            y = recode(y, labels, self.classes)
        if self.labels:
            ways = [self._codes(name, rows.per_row[name]) for name in self.labels]
            cluster = np.column_stack(ways) if ways[1:] or self.clustering.has_strata else ways[0]
        if offset is not None:
            offset = Places(self.family, matrix.shape[1]).first_channel(offset)
        if self.copies:
            y = y.copy()
            weight, offset, trials = (None if vector is None else vector.copy() for vector in (weight, offset, trials))
        block = Block(matrix, y, weight, offset, cluster, trials, rows.extra)
        is_checked = not self.family.classes or (rows.extra is not None and trials is None)
        return self._with_possible_outcomes(block) if is_checked else block

    def _with_possible_outcomes(self, block: Block) -> Block:
        """A row without weight may hold anything, so it borrows the outcome of one that counts."""
        if block.weight is None or block.weight.all():
            self.family.check_outcome(block.outcomes, self.outcome)
            return block
        counts = block.weight > 0
        self.family.check_outcome(block.outcomes[counts], self.outcome)
        rows = np.where(counts, np.arange(block.n_rows), counts.argmax())
        extra = None if block.extra is None else block.extra[rows]
        return Block(block.matrix, block.y[rows], block.weight, block.offset, block.cluster, block.trials, extra)
