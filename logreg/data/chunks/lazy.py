"""Predictions for a Dask collection, as a Dask array that has not been computed."""

from collections.abc import Callable
from functools import partial
from typing import Any
from uuid import uuid4

import numpy as np

from logreg.data.chunks.kinds import require_one_order
from logreg.data.chunks.sources import in_whole_rows


def lazily(function: Callable[..., np.ndarray], data: Any, like: np.ndarray, *vectors: Any) -> Any:
    """function(chunk, *vectors' chunks) for each chunk. `like` shows the result's type and columns."""
    import dask.array as da
    from dask.core import flatten
    from dask.highlevelgraph import HighLevelGraph

    for vector in vectors:
        require_one_order(data, {"a vector beside it": vector})
    data = in_whole_rows(data)
    if not vectors and hasattr(data, "optimize"):
        data = data.optimize()
    inputs = [data, *(_chunked_like(vector, data) for vector in vectors)]
    name, empty = f"logreg-predict-{uuid4().hex}", like[:0]
    layer: dict = {
        (name, i, *[0] * (like.ndim - 1)): (partial(_on_chunk, function, empty, i), *keys)
        for i, keys in enumerate(zip(*(flatten(each.__dask_keys__()) for each in inputs), strict=True))
    }
    lengths = data.chunks[0] if hasattr(data, "chunks") else (np.nan,) * len(layer)
    graph = HighLevelGraph.from_collections(name, layer, inputs)
    return da.Array(graph, name, (lengths, *((size,) for size in like.shape[1:])), meta=empty)


def _chunked_like(vector: Any, data: Any) -> Any:
    import dask.array as da

    if hasattr(data, "chunks") and not np.isnan(data.shape[0]) and np.shape(vector) == data.shape[:1]:
        return da.asarray(vector).rechunk(data.chunks[:1])
    if getattr(vector, "npartitions", None) != getattr(data, "numblocks", [data.npartitions])[0]:
        raise ValueError("Values for each row of a Dask collection must be a collection with the same partitions.")
    return vector


def _on_chunk(function: Callable, empty: np.ndarray, index: int, chunk: Any, *vectors: Any) -> np.ndarray:
    if not chunk.shape[0]:
        return empty
    try:
        return function(chunk, *vectors).astype(empty.dtype, copy=False)
    except ValueError as error:
        raise ValueError(f"In partition {index}, whose rows are counted from 0: {error}") from None
