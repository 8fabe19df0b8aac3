"""Files, memory maps and Dask collections, cut into pieces that each have their share of the vectors."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Generator, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from logreg.data.chunks.cluster import Cluster
from logreg.data.chunks.kinds import is_dask, require_one_order
from logreg.data.chunks.local import Local
from logreg.data.chunks.pieces import Chunks, Piece, Site, applied, constant
from logreg.data.vectors import as_vector
from logreg.progress import track

if TYPE_CHECKING:
    import pyarrow as pa

    from logreg.data.files.scan import Scan

MAPPED_CELLS = 1 << 22
LEAST_CELLS = 1 << 20  # of a file's chunk, so that the arithmetic outweighs the calls
_ENOUGH_ROWS = 1 << 16  # a formula may make many columns out of few


def of_scan(scan: "Scan", vectors: Mapping[str, Any], stack: ExitStack) -> Chunks:
    """Pieces of Arrow tables, which can be visited while the scan's source is open."""
    least = min(LEAST_CELLS // len(scan.schema), _ENOUGH_ROWS)
    groups: list[list[int]] = []
    for length in scan.lengths:
        if not groups or sum(groups[-1]) >= least:
            groups.append([])
        groups[-1].append(length)
    cursor, lengths = stack.enter_context(closing(_Cursor(scan))), list(map(sum, groups))
    recipes = [applied(cursor.read, [], i == 0, len(group)) for i, group in enumerate(groups)]
    site = stack.enter_context(Local(vectors.values(), scan.hand_over_spool()))
    return _pieces(Chunks(site, recipes, lengths), vectors)


def of_collection(data: Any, vectors: Mapping[str, Any], stack: ExitStack) -> Chunks:
    """Pieces of a memory map, or of a Dask array or data frame. Vectors are matched by position."""
    if not is_dask(data):
        site = stack.enter_context(Local([data, *vectors.values()]))
        return _pieces(_sliced(site, np.asarray(data), _even_lengths(*data.shape)), vectors)
    lazy = {name: vector for name, vector in vectors.items() if is_dask(vector)}
    for name, vector in lazy.items():
        _check_flat(name, vector.ndim == 1 or (vector.ndim, vector.shape[1]) == (2, 1))
    require_one_order(data, vectors)
    whole, *others = _held(_dask_site(stack), [data, *lazy.values()])
    return _pieces(whole, {**vectors, **dict(zip(lazy, others, strict=True))})


def example_of(X: Any) -> Any:
    """One row of zeros with X's columns, which shows their number and names without reading X."""
    if hasattr(X, "columns") and X.ndim == 2:  # a Dask frame's shape takes as long to ask for as a pass
        import pandas as pd

        return pd.DataFrame(np.zeros((1, len(X.columns))), columns=X.columns)
    if X.ndim != 2 or np.isnan(X.shape[1]):
        raise ValueError("X must have two dimensions, rows and a known number of columns.")
    return np.zeros((1, X.shape[1]), X.dtype)


def with_columns(table: Any, names: Collection[str]) -> Any:
    """A Dask data frame that reads only these columns."""
    return table[[label for label in table.columns if str(label) in names]]


def in_whole_rows(collection: Any) -> Any:
    """A Dask collection whose chunks each hold every column."""
    return collection.rechunk({1: -1}) if len(getattr(collection, "chunks", ())) == 2 else collection


def _even_lengths(n_rows: int, n_columns: int) -> list[int]:
    size = max(MAPPED_CELLS // max(n_columns, 8), 1)
    return [min(size, n_rows - start) for start in range(0, n_rows, size)]


class _Cursor:
    """A scan's batches, a few at a time. They must be read in order, as a local site does."""

    def __init__(self, scan: "Scan") -> None:
        self._scan = scan
        self._rest = self._pass()

    def _pass(self) -> Generator["pa.RecordBatch", None, None]:
        yield from track(self._scan.batches(), "Coding", len(self._scan.lengths), "block")

    def read(self, is_first: bool, count: int) -> "pa.Table":
        import pyarrow as pa

        if is_first:
            self.close()
            self._rest = self._pass()
        return pa.Table.from_batches(islice(self._rest, count))

    def close(self) -> None:
        self._rest.close()


def _dask_site(stack: ExitStack) -> Site:
    from dask.base import get_scheduler

    client = getattr(get_scheduler(), "__self__", None)  # a client's scheduler is its method `get`
    return stack.enter_context(Local()) if client is None else Cluster(client)


def _held(site: Site, collections: list) -> list[Chunks]:
    """Compute Dask collections, together and once."""
    from dask.core import flatten

    collections = [in_whole_rows(collection) for collection in collections]
    # Optimised apart, X and y from one shuffled frame would each be shuffled, and no longer match.
    if len(collections) == 1 and hasattr(collections[0], "optimize"):
        collections = [collections[0].optimize()]
    graph: dict = {}
    for collection in collections:
        graph.update(collection.__dask_graph__())
    keys = [list(flatten(collection.__dask_keys__())) for collection in collections]
    recipes = iter(site.hold(graph, [key for some in keys for key in some]))
    groups = [[next(recipes) for _ in some] for some in keys]
    known = [c.chunks[0] if hasattr(c, "chunks") and not np.isnan(c.shape[0]) else None for c in collections]
    unknown = [recipe for group, lengths in zip(groups, known, strict=True) if lengths is None for recipe in group]
    counted = iter(Chunks(site, unknown, [0] * len(unknown)).reduce(_length_as_list) if unknown else ())
    return [
        Chunks(site, group, list(lengths or islice(counted, len(group))))
        for group, lengths in zip(groups, known, strict=True)
    ]


def _length_as_list(chunk: Any) -> list[int]:
    return [chunk.shape[0]]


def _sliced(site: Site, array: np.ndarray, lengths: list[int]) -> Chunks:
    return Chunks(site, [constant(part) for part in np.split(array, np.cumsum(lengths)[:-1])], lengths)


def _pieces(data: Chunks, vectors: Mapping[str, Any]) -> Chunks:
    starts = replace(data, recipes=[constant(start) for start in data.starts])
    beside = [_aligned(name, vector, data) for name, vector in vectors.items()]
    return replace(starts.map(_piece, list(vectors), beside=[data, *beside]), data=data)


def _piece(first_row: int, data: Any, *rest: Any) -> Piece:
    *vectors, names = rest
    return Piece(first_row, data, dict(zip(names, vectors, strict=True)))


def _check_flat(name: str, is_flat: bool) -> None:
    if not is_flat:
        raise ValueError(f"{name} must have one value for each row, in one dimension.")


def _aligned(name: str, vector: Any, data: Chunks) -> Chunks:
    """The vector, cut where the data is."""
    if not isinstance(vector, Chunks):
        vector = as_vector(vector)
        if not vector.ndim:
            return replace(data, recipes=[constant(vector)] * len(data.recipes))
        _check_flat(name, vector.size == len(vector))
    n_values = vector.n_rows if isinstance(vector, Chunks) else len(vector)
    if n_values != data.n_rows:
        raise ValueError(f"The data has {data.n_rows:,} rows, but {name} has {n_values:,} values.")
    if not isinstance(vector, Chunks):
        return _sliced(data.site, vector.reshape(-1), data.lengths)
    starts, recipes = vector.starts, []
    for start, length in zip(data.starts, data.lengths, strict=True):
        first = bisect_right(starts, start) - 1
        overlapping = [i for i in range(first, bisect_left(starts, start + length)) if vector.lengths[i]]
        cuts = [slice(max(start - starts[i], 0), start + length - starts[i]) for i in overlapping]
        recipes.append(applied(_joined, [vector.recipes[i] for i in overlapping], cuts))
    return replace(data, recipes=recipes)


def _joined(*inputs: Any) -> np.ndarray:
    *chunks, cuts = inputs
    parts = [as_vector(chunk).reshape(-1)[cut] for chunk, cut in zip(chunks, cuts, strict=True)]
    return parts[0] if len(parts) == 1 else np.concatenate(parts or [np.empty(0)])
