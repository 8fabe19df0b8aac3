"""How functions and kernels are compiled."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from llvmlite.binding import ffi
from numba import types
from numba.core.ccallback import CFunc
from numba.core.compiler_lock import global_compiler_lock

from logreg.compile.cache import Cache
from logreg.forking import hold_across_fork

# f(rows, stride, channels, against, z, y, value, slope, curve). z, slope and curve are indexed by
# channel * stride + row; y and value by row.
KERNEL = types.void(*[types.intp] * 4, *[types.CPointer(types.float64)] * 5)

hold_across_fork(global_compiler_lock._lock)
hold_across_fork(ffi.lib._lock._lock)


def jit(**options: Any) -> Callable[[Callable], Any]:
    """numba.njit, cached on disk, without the GIL and with IEEE division."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}

    def decorate(function: Callable) -> Any:
        compiled = numba.njit(**options)(function)
        compiled._cache = Cache(function, options)
        return compiled

    return decorate


@cache
def _kernel(function: Callable, signature: Any) -> Any:
    options = {"error_model": "numpy"}
    kernel = CFunc(function, (signature.args, signature.return_type), {}, options)
    kernel._cache = Cache(function, dict(options))
    kernel.compile()
    return kernel


def compile_kernel(function: Callable, signature: Any = KERNEL) -> Any:
    """A kernel as a cached C function, which compiled code can take as an argument."""
    with global_compiler_lock:  # or two threads would each make one, and only one would be kept
        return _kernel(function, signature)
