"""LIBSVM's sparse text format: an outcome, then index:value pairs."""

import io
import re
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from logreg.data.files.options import DataFile
from logreg.data.files.part import Chunk, Task, shown
from logreg.data.files.unpack import open_bytes

OUTCOME = "y"
BLOCK_BYTES = 4 << 20
MAX_INDEX = 1 << 25
_DENSE_CELLS = 1 << 21
_START = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:[ \t]*(?:#[^\n]*|[-+\d.eE]+)?[ \t\r]*\n)*"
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

    def __init__(self, path: Path, title: str, options: DataFile) -> None:
        options.refuse("LIBSVM", "delimiter", "decimal", "encoding", "header", "skip", "sheet", "missing")
        self.path, self.title = path, title
        self.marks: set[str] = set()

    @cached_property
    def whole(self) -> tuple[Any, np.ndarray, list[str]]:
        """X, y and the features' names, from index 1 (or 0 if it occurs) to the highest."""
        blocks = list(self._blocks())
        first = 0 if any((matrix.indices == 0).any() for matrix, _ in blocks) else 1
        indices = np.arange(first, max(matrix.shape[1] for matrix, _ in blocks))
        return *stack([(_select(X, indices), y) for X, y in blocks]), [f"x{k}" for k in indices]

    @cached_property
    def names(self) -> list[str]:
        return [*self.whole[2], OUTCOME]

    def batches(self, names: Sequence[str]) -> Iterator[tuple[Any, np.ndarray]]:
        """X with just these features, and y, a block at a time."""
        indices = [position_of(name) for name in names]
        for name, index in zip(names, indices, strict=True):
            if index is None or index < 0:
                raise ValueError(f"{self.title} is a LIBSVM file, with features x1, x2, ..., so no {name!r}.")
        wanted = np.array(indices)
        return ((_select(X, wanted), y) for X, y in self._blocks())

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
            while lines := stream.readlines(BLOCK_BYTES):
                lines[0] = lines[0].removeprefix(b"\xef\xbb\xbf")
                yield self._parse(lines, line)
                line += len(lines)

    def _parse(self, lines: list[bytes], first: int) -> tuple[Any, np.ndarray]:
        from sklearn.datasets import load_svmlight_file

        try:
            X, y = load_svmlight_file(io.BytesIO(b"".join(lines)), zero_based=True)
            if X.shape[1] <= MAX_INDEX + 1:
                return X, y
            fault = f"an index is above the limit of {MAX_INDEX:,}"
        except (ValueError, OverflowError, IndexError) as error:
            fault = str(error).rstrip(".")
        if len(lines) > 1:
            # The loader does not say where; halving finds the line.
            half = len(lines) // 2
            self._parse(lines[:half], first)
            self._parse(lines[half:], first + half)
        text = shown(lines[0].decode(errors="replace").strip())
        raise ValueError(f"Line {first} of {self.title} is not valid LIBSVM ({fault}): {text}. Correct it.")


def stack(blocks: Sequence[tuple[Any, np.ndarray]]) -> tuple[Any, np.ndarray]:
    """One X and y from their blocks. Outcomes that are all whole become integers, as in other formats."""
    from scipy.sparse import vstack

    y = np.concatenate([y for _, y in blocks])
    whole = bool(np.all(np.abs(y) < 2**53) and np.all(y == np.trunc(y)))
    return vstack([X for X, _ in blocks], format="csr"), y.astype(np.int64) if whole else y


def _select(X: Any, indices: np.ndarray) -> Any:
    X.resize(X.shape[0], max(X.shape[1], indices.max(initial=0) + 1))
    return X[:, indices]
