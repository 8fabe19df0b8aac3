"""Loading a kernel's source, and calling the kernel."""

import ctypes
import hashlib
import sys
from collections.abc import Callable
from functools import cache
from itertools import combinations_with_replacement
from types import ModuleType

import numpy as np

Kernel = Callable[..., None]  # with the signature of all kernels, and arrays for its pointers
UNTOUCHED = 12345.0


@cache
def load(source: str) -> ModuleType:
    """Source that this package emitted. It has no file: the compiled code is cached by its bytecode."""
    name = f"logreg_likelihood_{hashlib.sha256(source.encode()).hexdigest()[:24]}"
    module = ModuleType(name)
    exec(compile(source, f"<{name}>", "exec"), vars(module))
    return sys.modules.setdefault(name, module)


def compiled(source: str, name: str) -> Kernel:
    """A function of the source, compiled if it is a kernel."""
    # The import waits until it is needed, so that the proofs run without Numba.
    from logreg.compile.jit import compile_kernel

    if f"def {name}(\n    rows: int" not in source:
        return getattr(load(source), name)
    function, pointer = compile_kernel(getattr(load(source), name)).ctypes, ctypes.POINTER(ctypes.c_double)
    return lambda *arguments: function(*arguments[:4], *(array.ctypes.data_as(pointer) for array in arguments[4:]))


def call(kernel: Kernel, z: np.ndarray, y: np.ndarray, against: int = -1) -> np.ndarray:
    """The lines of value, slope and curve. z and y have a row for each point."""
    rows, channels = z.shape
    buffers = np.full((4, channels + 1, rows + 3), UNTOUCHED)
    buffers[0, :channels, :rows] = z.T
    scores, *results = (buffer.reshape(-1) for buffer in buffers)
    kernel(rows, rows + 3, channels, against, scores, np.array(y, float, order="C").reshape(-1), *results)
    if (buffers[:, :, rows:] != UNTOUCHED).any():
        raise AssertionError("a kernel wrote past its rows")
    return buffers[1:, :, :rows]


def results(kernel: Kernel, z: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each point the value, the gradient and the Hessian's upper triangle. NaN where its columns disagree."""
    channels = z.shape[1]
    value, slope, diagonal = call(kernel, z, y)
    columns = [call(kernel, z, y, against)[2] for against in range(channels)]
    upper = []
    for a, b in combinations_with_replacement(range(channels), 2):
        one, twin = columns[a][b], diagonal[a] if a == b else columns[b][a]
        upper.append(np.where(np.isclose(one, twin, rtol=2e-15, atol=1e-305), one, np.nan))
    return np.column_stack([value[0], *slope[:channels], *upper])


def probabilities(kernel: Kernel, z: np.ndarray, y: np.ndarray) -> np.ndarray:
    return call(kernel, z, y)[1, : max(z.shape[1], 2)].T
