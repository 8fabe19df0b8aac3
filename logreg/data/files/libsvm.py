"""LIBSVM's sparse text format: an outcome, then index:value pairs."""

import io
import re
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from logreg.data.files.limits import rest_of_line
from logreg.data.files.options import DataFile, hint
from logreg.data.files.part import Chunk, Task, shown
from logreg.data.files.unpack import open_bytes

OUTCOME = "y"
BLOCK_BYTES = 4 << 20
MAX_INDEX = 1 << 25
EVERY_INDEX_UP_TO = 100_000
_DENSE_CELLS = 1 << 21
_START = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:[ \t]*+(?:#[^\n]*+|[-+\d.eE]++)?[ \t\r]*+\n)*+"
    rb"[ \t]*[-+\d.eE]+[ \t]+(?:qid:\d+[ \t]+)?\d+:[-+\d.eE]+(?:[ \t]+\d+:|[ \t]*[\r\n#]|[ \t]*\Z)"
)
_FEATURE = re.compile(r"x(0|[1-9][0-9]{0,8})")


def is_libsvm(start: bytes) -> bool:
    return _START.match(start) is not None


def position_of(name: str) -> int | None:
    """The index of a feature, or -1 for the outcome. Any index will do: an absent feature is zero."""
    if name == OUTCOME:
        return -1
    return int(name[1:]) if _FEATURE.fullmatch(name) else None


class Libsvm:
    """Feature k is called xk, so files agree on it whether or not they use index 0 or the highest one."""

    quick_to_reread = False
    expected_rows = 0

    def __init__(self, path: Path, title: str, options: DataFile, notes: list[str]) -> None:
        options.allow("LIBSVM", "zero_based", has_cells=False)
        self.path, self.title, self.zero_based, self._notes = path, title, options.zero_based, notes
        self.marks: set[str] = set()

    @cached_property
    def whole(self) -> tuple[Any, np.ndarray, list[str]]:
        """X, y and the features' names: from index 1 (or 0) to the highest, unless nearly all of those are absent."""
        blocks = list(self._blocks())
        end = max(X.shape[1] for X, _ in blocks)
        first = 0 if self.zero_based or any((X.indices == 0).any() for X, _ in blocks) else 1
        used = np.unique(np.concatenate([np.unique(X.indices) for X, _ in blocks])) if end > EVERY_INDEX_UP_TO else None
        if used is not None and end - 1 > max(EVERY_INDEX_UP_TO, 10 * len(used)):
            indices = used
            self._notes.append(
                f"Of {end - first:,} features, the model has the {len(used):,} that occur in {self.title}."
            )
        else:
            indices = np.arange(first, end)
        return *stack([(_select(X, indices), y) for X, y in blocks]), [f"x{k}" for k in indices]

    @cached_property
    def names(self) -> list[str]:
        return [*self.whole[2], OUTCOME]

    def batches(self, names: Sequence[str], by_position: bool) -> Iterator[tuple[Any, np.ndarray]]:
        """X with just a model's features, and y, a block at a time. Those of an array go `by_position`."""
        if by_position:
            wanted = np.arange(len(names)) + self._first_index(len(names))
            return ((_select(X, wanted), y) for X, y in self._blocks())
        indices = [position_of(name) for name in names]
        for name, index in zip(names, indices, strict=True):
            if index is None or index < 0:
                raise ValueError(f"{self.title} is a LIBSVM file, with features x1, x2, ..., so no {name!r}.")
        return self._named(np.array(indices))

    def _first_index(self, n_features: int) -> int:
        """0 or 1. Only an index at either end of the model's features can show which."""
        if self.zero_based is not None:
            return int(not self.zero_based)
        has_zero, highest = self._extent()
        if not has_zero and highest < n_features:
            raise self._unclear(f"has neither the index 0 nor {n_features}, the model's number of columns")
        return int(not has_zero)

    def _named(self, wanted: np.ndarray) -> Iterator[tuple[Any, np.ndarray]]:
        """Index k is the feature xk, unless this file and the fit's count differently."""
        fit_has_zero = bool((wanted == 0).any())
        if self.zero_based is not None:
            wanted = wanted + fit_has_zero - self.zero_based
        elif fit_has_zero and self._extent() == (False, wanted.max() + 1):
            raise self._unclear(f"has no index 0, and its highest is one above the model's x{wanted.max()}")
        for X, y in self._blocks():
            if self.zero_based is None and not fit_has_zero and (X.indices == 0).any():
                raise self._unclear("has the index 0, but the model has no x0")
            yield _select(X, wanted), y

    def _extent(self) -> tuple[bool, int]:
        """Whether the index 0 occurs and, if it does not, the highest index."""
        highest = 0
        for X, _ in self._blocks():
            if (X.indices == 0).any():
                return True, 0
            highest = max(highest, X.shape[1] - 1)
        return False, highest

    def _unclear(self, evidence: str) -> ValueError:
        return ValueError(
            f"{self.title} {evidence}, so it is unclear whether its indices count from 0 or from 1. If the model's "
            f"first feature has the index 0 here, give {hint('zero_based', True)}; if 1, {hint('zero_based', False)}."
        )

    def tasks(self, positions: Sequence[int], keep_empty: bool) -> Iterator[Task]:
        step, done = max(1, _DENSE_CELLS // len(positions)), 0
        for X, y in self._blocks():
            for start in range(0, len(y), step):
                rows = slice(start, start + step)
                yield partial(self._chunk, X[rows], y[rows], positions, done + start)
            done += len(y)

    def _chunk(self, X: Any, y: np.ndarray, positions: Sequence[int], done: int) -> Chunk:
        dense = _select(X, np.maximum(positions, 0)).toarray(order="F")
        columns = [pa.array(y if index < 0 else dense[:, j]) for j, index in enumerate(positions)]
        return Chunk(columns, np.arange(done + 1, done + 1 + len(y)), self.title, "row")

    def _blocks(self) -> Iterator[tuple[Any, np.ndarray]]:
        line = 1
        with open_bytes(self.path, self.title) as stream:
            while block := stream.read(BLOCK_BYTES):
                block = (block + rest_of_line(stream, self.title)).removeprefix(b"\xef\xbb\xbf")
                if not block.isspace():
                    yield self._parse(block, line)
                line += block.count(b"\n")

    def _parse(self, block: bytes, first: int) -> tuple[Any, np.ndarray]:
        from sklearn.datasets import load_svmlight_file

        try:
            X, y = load_svmlight_file(io.BytesIO(block), zero_based=True)
            if X.shape[1] > MAX_INDEX + 1:
                fault = f"an index is above the limit of {MAX_INDEX:,}"
            elif self.zero_based is False and (X.indices == 0).any():
                fault = "the index 0 occurs, though the file was said to count from 1"
            else:
                return X, y
        except (ValueError, OverflowError, IndexError) as error:
            fault = str(error)[:200].rstrip(".")
        lines = io.BytesIO(block).readlines()
        if len(lines) > 1:
            # The loader does not say where; halving finds the line.
            half = len(lines) // 2
            self._parse(b"".join(lines[:half]), first)
            self._parse(b"".join(lines[half:]), first + half)
        text = shown(lines[0].decode(errors="replace").strip())
        raise ValueError(f"Line {first} of {self.title} is not valid LIBSVM ({fault}): {text}. Correct it.")


def stack(blocks: Sequence[tuple[Any, np.ndarray]]) -> tuple[Any, np.ndarray]:
    """One X and y from their blocks. Outcomes that are all whole become integers, as in other formats."""
    from scipy.sparse import vstack

    y = np.concatenate([y for _, y in blocks])
    whole = bool(np.all(np.abs(y) < 2**53) and np.all(y == np.trunc(y)))
    return vstack([X for X, _ in blocks], format="csr"), y.astype(np.int64) if whole else y


def _select(X: Any, indices: np.ndarray) -> Any:
    """These columns of X. SciPy's indexing takes memory for every column, and so only those that occur are kept."""
    if max(X.shape[1], indices.max(initial=0)) > max(EVERY_INDEX_UP_TO, 10 * (X.nnz + len(indices))):
        present, places = np.unique(np.concatenate([X.indices, indices]), return_inverse=True)
        return type(X)((X.data, places[: X.nnz], X.indptr), (X.shape[0], len(present)))[:, places[X.nnz :]]
    X.resize(X.shape[0], max(X.shape[1], indices.max(initial=0) + 1))
    return X[:, indices]
