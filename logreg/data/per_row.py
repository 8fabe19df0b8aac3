"""The arguments that have a value for each row: weights, trials, offsets, clusters, strata and the subset."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from logreg.data.chunks.kinds import is_dask
from logreg.data.vectors import as_vector, finite_numbers, is_blank
from logreg.errors import RowError

MOST_WAYS = 6  # of clustering; k ways take 2^k − 1 sums over the rows
STRATA = "sampling_strata"
WAYS = ("cluster", *(f"cluster[{way}]" for way in range(1, MOST_WAYS)))
LABELS = (STRATA, *WAYS)
NO_SUBSET = "subset= is true for no row, so there are no rows to fit"


class Groups(NamedTuple):
    """Row i is in the group ids[codes[i]]."""

    codes: np.ndarray
    ids: np.ndarray

    def present(self, weight: np.ndarray | None) -> np.ndarray:
        has_weight = np.bincount(self.codes, weight, len(self.ids)) > 0
        return self.ids if has_weight.all() else self.ids[has_weight]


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


def groups_of(vector: np.ndarray) -> Groups:
    """A missing label has the code −1."""
    from pandas import factorize

    codes, ids = factorize(vector)
    if ids.dtype.kind in "OU" and (blanks := [k for k, label in enumerate(ids) if is_blank(label)]):
        codes[np.isin(codes, blanks)] = -1
    return Groups(codes, ids)


def _groups(vector: np.ndarray, name: str) -> Groups:
    groups = groups_of(vector)
    if groups.codes.min(initial=0) < 0:
        raise RowError(f"{name}= has a missing value in row ", groups.codes.argmin(), "; fill it in or drop the row")
    return groups


def ways_of(cluster: Any) -> list:
    """A column's name or a vector for each way of clustering. A list may also be one way's labels."""
    if isinstance(cluster, list | tuple):
        if 0 < len(cluster) <= MOST_WAYS and all(isinstance(each, str) or np.ndim(each) == 1 for each in cluster):
            names = [each for each in cluster if isinstance(each, str)]
            return list(cluster) if len(set(names)) == len(names) else [cluster]
    elif len(getattr(cluster, "shape", ())) == 2 and 0 < cluster.shape[1] <= MOST_WAYS:
        if hasattr(cluster, "num_rows"):  # Arrow
            return cluster.columns
        return [getattr(cluster, "iloc", cluster)[:, j] for j in range(cluster.shape[1])]
    return [cluster]


def chosen_rows(vector: np.ndarray) -> np.ndarray:
    """The marks of subset=. As in R, a row for which it is missing is left out."""
    if vector.dtype == bool:
        return vector
    codes, ids = groups_of(vector)
    is_valid = np.array([isinstance(value, int | float | np.number | np.bool_) and value in (0, 1) for value in ids])
    if (is_wrong := ~np.append(is_valid, True).astype(bool)[codes]).any():
        row = is_wrong.argmax()
        raise RowError(
            "subset= must be True or False, or 1 or 0, for each row, but row ",
            row,
            f" has {ids.tolist()[codes[row]]!r}. Write a condition, such as subset=data['age'] >= 18",
        )
    return np.array([bool(ok) and value == 1 for ok, value in zip(is_valid, ids, strict=True)] + [False])[codes]


CHECKS: dict[str, Callable[[np.ndarray, str], Any]] = {
    "weights": _counts,
    "sampling_weights": _weights,
    "sample_weight": _weights,
    "trials": _counts,
    "offset": finite_numbers,
    **dict.fromkeys(LABELS, _groups),
}
ARGUMENTS = (*(name for name in CHECKS if name not in WAYS[1:]), "subset")
_WEIGHTS = ("weights", "trials", "sampling_weights", "sample_weight")
_MAY_BE_ONE_NUMBER = ("trials", "offset", "sample_weight", "sampling_weights")


def spanning(values: Any, n_rows: int, name: str) -> np.ndarray:
    """An argument as a vector over all the input's rows."""
    vector = as_vector(values)
    if not vector.ndim and name in _MAY_BE_ONE_NUMBER:
        return np.full(n_rows, vector)
    if vector.shape != (n_rows,):
        ways = f", or a list of up to {MOST_WAYS} different columns" * (name == "cluster")
        raise ValueError(f"{name}= needs a value for each of the {n_rows:,} rows{ways}, not shape {vector.shape}")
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
