"""Which data is taken a chunk at a time. Asking imports nothing."""

import mmap
from typing import Any

import numpy as np

# Fitting in memory takes a few times the data's size, and the whole must stay under 1 GB.
LARGE_BYTES = 128 << 20


def is_dask(data: Any) -> bool:
    return type(data).__module__.startswith("dask.")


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
