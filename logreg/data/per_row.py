"""The arguments that have a value for each row: weights, trials, offsets and clusters."""

import sys
from dataclasses import dataclass
from typing import Any, SupportsIndex

import numpy as np

from logreg.data.inputs import check_vector, check_weights
from logreg.errors import RowError
from logreg.families import Family
from logreg.families.theta import Places
from logreg.rows.block import Block
from logreg.rows.matrix import Matrix


@dataclass(frozen=True)
class PerRow:
    """Checked copies, which the user's later edits cannot reach."""

    weights: np.ndarray | None = None
    trials: np.ndarray | None = None
    offset: np.ndarray | None = None
    cluster: np.ndarray | None = None  # codes

    @classmethod
    def of(cls, given: dict[str, Any], kept: np.ndarray) -> "PerRow":
        """Check values given for all the input's rows, and keep those of the rows marked."""
        checked = {}
        for name, values in given.items():
            if name in ("trials", "offset") and np.ndim(values) == 0:
                values = np.full(kept.shape, values)
            if np.shape(values) != kept.shape:
                raise ValueError(
                    f"{name}= needs a value for each of the {len(kept):,} rows, not shape {np.shape(values)}"
                )
            check = _cluster_codes if name == "cluster" else _numbers
            checked[name.removeprefix("sampling_")] = check(np.asarray(values), kept, name)
        return cls(**checked)

    def take(self, rows: np.ndarray) -> "PerRow":
        return PerRow(**{name: values[rows] for name, values in vars(self).items() if values is not None})

    @property
    def weight(self) -> np.ndarray | None:
        """Each row's weight in the likelihood."""
        if self.weights is None or self.trials is None:
            return self.trials if self.weights is None else self.weights
        return self.weights * self.trials

    def counted(self) -> np.ndarray | None:
        """Marks the rows with a positive weight; None if that is all of them."""
        weight = self.weight
        if weight is None or weight.all():
            return None
        require_weight(np.count_nonzero(weight))
        return weight > 0

    def clusters(self) -> tuple[np.ndarray | None, int | None]:
        """Codes that number the clusters with any weight, and their count."""
        if self.cluster is None:
            return None, None
        counted = np.bincount(self.cluster, self.weight) > 0
        require_clusters(np.count_nonzero(counted))
        return np.maximum(np.cumsum(counted) - 1, 0)[self.cluster], int(np.count_nonzero(counted))

    def block(self, matrix: Matrix, y: np.ndarray, family: Family) -> Block:
        offset = Places(family, matrix.shape[1]).first_channel(self.offset)
        return Block(matrix, y.copy(), self.weight, offset, self.clusters()[0], self.trials)


def check_aligned(table: Any, given: dict[str, Any]) -> None:
    """Values are matched to rows by position, which pandas labels in another order would contradict."""
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(table, pandas.DataFrame | pandas.Series):
        return
    for name, values in given.items():
        if not isinstance(values, pandas.DataFrame | pandas.Series) or values.index.equals(table.index):
            continue
        if len(values) == len(table) and set(values.index) == set(table.index):
            raise ValueError(
                f"{name} has the data's row labels in another order. Match them by label with "
                ".loc[data.index], or by position with .to_numpy()"
            )


def require_weight(n_counted: SupportsIndex) -> None:
    if not n_counted:
        raise ValueError("every row has weight zero or no trials, so there are no rows to fit")


def require_clusters(count: SupportsIndex) -> None:
    if int(count) < 2:
        raise ValueError("cluster= has one value only; clustered errors need at least two clusters")


def _numbers(values: np.ndarray, kept: np.ndarray, name: str) -> np.ndarray:
    # A dropped row may hold anything; filling it in keeps the messages' row numbers the user's own.
    values = values.copy()
    values[~kept] = 1
    numbers = check_vector(values, len(kept), name)
    if name == "offset" or not numbers.any():  # one chunk of the data may have no weight
        return numbers[kept]
    check_weights(numbers, len(kept), name)
    if name != "sampling_weights" and (fractional := numbers != np.rint(numbers)).any():
        row = np.argmax(fractional)
        advice = "; for survey or importance weights use sampling_weights=" if name == "weights" else ""
        raise RowError(f"{name}= are counts, but row ", row, f" has {numbers[row]:g}{advice}")
    return numbers[kept]


def _cluster_codes(values: np.ndarray, kept: np.ndarray, name: str) -> np.ndarray:
    from pandas import factorize

    codes = factorize(values[kept])[0]
    if (codes < 0).any():
        row = np.flatnonzero(kept)[np.argmax(codes < 0)]
        raise RowError(f"{name}= has a missing value in row ", row, "; give it a cluster or drop the row")
    return codes
