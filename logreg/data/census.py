"""What each piece of the data holds, what they hold together, and the coding that all then follow."""

from typing import Any, NamedTuple

import numpy as np

from logreg.data.chunks.pieces import merge_present
from logreg.data.outcome import Choice, Labels, recode
from logreg.families.theta import Places
from logreg.rows.block import Block
from logreg.rows.matrix import Matrix

MOST_CLUSTERS = 2_000_000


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


class Census(NamedTuple):
    """Only rows with a weight above zero bring a class or a cluster."""

    n_complete: int
    n_dropped: int  # for a missing value
    has_weight: bool
    labels: Labels | None
    clusters: np.ndarray | None

    @classmethod
    def of(cls, rows: Checked) -> "Census":
        weight, groups = rows.weight, rows.per_row.get("cluster")
        has_weight = rows.n_complete > 0 and (weight is None or bool(weight.any()))
        labels = None if rows.labels is None or rows.y is None else Labels.tally(rows.labels, rows.y, weight)
        return cls(rows.n_complete, rows.n_dropped, has_weight, labels, groups and groups.present(weight))

    def merge(self, other: "Census") -> "Census":
        return Census(
            self.n_complete + other.n_complete,
            self.n_dropped + other.n_dropped,
            self.has_weight or other.has_weight,
            merge_present(Labels.merge, self.labels, other.labels),
            merge_present(_union, self.clusters, other.clusters),
        )


def _union(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    from pandas import unique

    # Joined with floats, or with an empty array of another type, long whole numbers would lose digits.
    ids = unique(np.concatenate([first, second], dtype=None if first.dtype == second.dtype else object))
    if len(ids) > MOST_CLUSTERS:
        raise ValueError(
            f"cluster= is offered for up to {MOST_CLUSTERS:,} clusters on data that is read in chunks. "
            "Use larger clusters, or robust=True if each row is its own"
        )
    return ids


class Coder:
    """What the whole data decided, and each piece must follow. It goes to where the pieces are, and holds no rows."""

    def __init__(self, choice: Choice, census: Census, outcome: str, copies: bool) -> None:
        self.family, self.classes, self.class_weights = choice
        self.outcome = outcome
        self.copies, self.clusters, self.n_clusters = copies, None, None
        if census.clusters is not None:
            from pandas import Index

            self.clusters, self.n_clusters = Index(census.clusters), len(census.clusters)
            if self.n_clusters < 2:
                raise ValueError("cluster= has one value only; clustered errors need at least two clusters")

    def block(self, rows: Checked, matrix: Matrix, y: np.ndarray, offset: np.ndarray | None) -> Block:
        weight, trials, cluster = rows.weight, rows.per_row.get("trials"), None
        if rows.labels is not None:
            labels = rows.labels.tolist()
            if self.class_weights is not None:
                factors = np.array([self.class_weights[label] for label in labels]).take(y.astype(np.intp))
                weight = factors if weight is None else factors * weight
            y = recode(y, labels, self.classes)
        if self.clusters is not None:  # a row without weight may be in no cluster that counts
            groups = rows.per_row["cluster"]
            cluster = np.maximum(self.clusters.get_indexer(groups.ids), 0)[groups.codes]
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
