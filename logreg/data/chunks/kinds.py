"""Which data is taken a chunk at a time. Asking imports nothing."""

import mmap
from collections.abc import Mapping
from typing import Any

import numpy as np

# Fitting in memory takes a few times the data's size, and the whole must stay under 1 GB.
LARGE_BYTES = 128 << 20


def is_dask(data: Any) -> bool:
    return type(data).__module__.startswith("dask.")


def require_one_order(data: Any, vectors: Mapping[str, Any]) -> None:
    """Dask's shuffles on disk and between workers order the rows anew each time that they run."""
    for name, vector in vectors.items():
        if (is_dask(vector) or np.ndim(vector)) and _shuffles(vector) != _shuffles(data):
            raise ValueError(
                f"The data and {name} would not come from the same run of a Dask shuffle (a merge, sort or new "
                "index), so their rows would not match. Pass columns of the shuffled frame itself, without "
                ".values or .to_dask_array(), or call .persist() on the frame first."
            )


def _shuffles(values: Any) -> set[str]:
    keys = values.__dask_graph__() if is_dask(values) else ()
    names = {str(key[0] if isinstance(key, tuple) else key) for key in keys}
    return {name for name in names if "diskshuffle-" in name or "shuffle-barrier-" in name}


def mapping_of(array: Any) -> mmap.mmap | None:
    """The map of a file that an array views. None for one that is copy-on-write, whose pages hold edits."""
    while isinstance(array, np.ndarray):
        if isinstance(array, np.memmap) and isinstance(array.base, mmap.mmap):
            return None if array.mode == "c" else array.base
        array = array.base
    return None


def comes_in_chunks(X: Any) -> bool:
    if isinstance(X, np.ndarray):
        return X.nbytes > LARGE_BYTES and mapping_of(X) is not None
    return is_dask(X)
