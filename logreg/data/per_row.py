"""The arguments that have a value for each row: weights, trials, offsets and clusters."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from logreg.data.chunks.kinds import is_dask
from logreg.data.vectors import as_vector, finite_numbers, is_blank
from logreg.errors import RowError


class Groups(NamedTuple):
    """Row i is in the group ids[codes[i]]."""

    codes: np.ndarray
    ids: np.ndarray

    def present(self, weight: np.ndarray | None) -> np.ndarray:
        return self.ids[np.bincount(self.codes, weight, len(self.ids)) > 0]


def _weights(vector: np.ndarray, name: str) -> np.ndarray:
    weights = finite_numbers(vector, name)
    if weights.min(initial=0) < 0:
        row = np.argmax(weights < 0)
        raise RowError(f"{name} is negative in row ", row, f" ({weights[row]:g}). It must be 0 or more.")
    return weights


def _counts(vector: np.ndarray, name: str) -> np.ndarray:
    counts = _weights(vector, name)
    if (fractional := counts != np.rint(counts)).any():
        row = np.argmax(fractional)
        advice = "; for survey or importance weights use sampling_weights=" if name == "weights" else ""
        raise RowError(f"{name}= are counts, but row ", row, f" has {counts[row]:g}{advice}")
    return counts


def _groups(vector: np.ndarray, name: str) -> Groups:
    from pandas import factorize

    codes, ids = factorize(vector)
    blanks = [k for k, label in enumerate(ids) if is_blank(label)] if ids.dtype.kind in "OU" else []
    if (missing := np.isin(codes, [-1, *blanks])).any():
        raise RowError(f"{name}= has a missing value in row ", missing.argmax(), "; fill it in or drop the row")
    return Groups(codes, ids)


CHECKS: dict[str, Callable[[np.ndarray, str], Any]] = {
    "weights": _counts,
    "sampling_weights": _weights,
    "sample_weight": _weights,
    "trials": _counts,
    "offset": finite_numbers,
    "cluster": _groups,
}
_WEIGHTS = ("weights", "trials", "sampling_weights", "sample_weight")
_MAY_BE_ONE_NUMBER = ("trials", "offset", "sample_weight")


def spanning(values: Any, n_rows: int, name: str) -> np.ndarray:
    """An argument as a vector over all the input's rows."""
    vector = as_vector(values)
    if not vector.ndim and name in _MAY_BE_ONE_NUMBER:
        return np.full(n_rows, vector)
    if vector.shape != (n_rows,):
        raise ValueError(f"{name}= needs a value for each of the {n_rows:,} rows, not shape {vector.shape}")
    return vector


@contextmanager
def among(kept: np.ndarray | None) -> Iterator[None]:
    """For checks on the rows marked: an error names a row by its place among all."""
    try:
        yield
    except RowError as error:
        row = error.args[1]
        raise error.moved(0 if kept is None else np.flatnonzero(kept)[row] - row) from None


def weight_of(per_row: dict[str, Any]) -> np.ndarray | None:
    """Each row's weight in the likelihood."""
    weight = None
    for name in _WEIGHTS:
        if name in per_row:
            weight = per_row[name] if weight is None else weight * per_row[name]
    return weight


def further_columns(names: Sequence[str], read: Callable[[str], np.ndarray]) -> np.ndarray | None:
    """The columns that a likelihood reads beside the outcome, as [row, column]."""
    return np.column_stack([finite_numbers(read(name), name) for name in names]) if names else None


def pandas_index(values: Any) -> Any:
    """The row labels of a pandas frame or series; None for anything else."""
    is_pandas = hasattr(values, "iloc") and not is_dask(values)
    return values.index if is_pandas else None


def check_aligned(table: Any, given: dict[str, Any]) -> None:
    """Values are matched to rows by position, which pandas labels in another order would contradict."""
    if (index := pandas_index(table)) is None:
        return
    for name, values in given.items():
        own = pandas_index(values)
        if own is not None and not own.equals(index) and len(own) == len(index) and set(own) == set(index):
            raise ValueError(
                f"{name} has the data's row labels in another order. Match them by label with "
                ".loc[data.index], or by position with .to_numpy()"
            )
