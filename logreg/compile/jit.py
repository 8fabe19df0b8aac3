"""How functions and kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba import types
from numba.core.caching import FunctionCache
from numba.core.ccallback import CFunc
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic
from numba.core.runtime import rtsys

from logreg import generated

# f(rows, stride, channels, against, z, y, value, slope, curve). z, slope and curve are indexed by
# channel * stride + row; y and value by row.
KERNEL = types.void(*[types.intp] * 4, *[types.CPointer(types.float64)] * 5)

_SOURCES = sorted(Path(generated.__file__).parent.glob("*.py"))
_VERSION = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()


def _sources(names: dict[str, Any], found: set[str]) -> set[str]:
    """The files that compiled code in a module may draw on, by way of the compiled code that it imports."""
    found.add(names.get("__file__", __file__))
    for value in list(names.values()):
        if isinstance(value, Dispatcher | _Intrinsic):
            home = (value.py_func if isinstance(value, Dispatcher) else value._defn).__globals__
            if "__file__" in home and home["__file__"] not in found:
                _sources(home, found)
    return found


class _Cache(FunctionCache):
    """Numba's key covers the caller's file alone. This one also covers its callees and every generated file."""

    def _index_key(self, sig: Any, codegen: Any) -> tuple:
        texts = sorted(Path(path).read_bytes() for path in _sources(self._py_func.__globals__, set()))
        return (*super()._index_key(sig, codegen), _VERSION, hashlib.sha256(b"".join(texts)).hexdigest())

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """As Numba's, less the import of its whole compiler, which running compiled code does not need."""
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def _cached(compiled: Any, function: Callable) -> Any:
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        compiled._cache = _Cache(function)
    return compiled


def jit(**options: Any) -> Callable[[Callable], Any]:
    """numba.njit, cached on disk, without the GIL and with IEEE division."""
    decorate = numba.njit(**{"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options})
    return lambda function: _cached(decorate(function), function)


@cache
def compile_kernel(function: Callable, signature: Any = KERNEL) -> Any:
    """A kernel as a cached C function, which compiled code can take as an argument."""
    kernel = CFunc(function, (signature.args, signature.return_type), {}, {"error_model": "numpy"})
    _cached(kernel, function).compile()
    return kernel
