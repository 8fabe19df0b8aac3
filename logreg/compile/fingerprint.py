"""A digest of everything that a function's machine code depends on.

It reads the loaded bytecode, not the files: they may have been replaced since the import, and a derived
likelihood has none. So it follows callees and constants into other modules, and ignores comments.
"""

import hashlib
import re
import sys
from enum import EnumMeta
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba import types

_LIBRARIES = {"llvmlite", "numba", "numpy", *sys.stdlib_module_names}
_PLAIN = {bool, int, float, str, bytes, type(None)}
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_TOOLCHAIN = (
    sys.implementation.cache_tag,
    *(library.__version__ for library in (llvmlite, numba, np)),
    Path(__file__).with_name("simd.py").read_bytes(),  # no name leads to the operators that it overloads
)


def fingerprint(*values: Any) -> str:
    settings = numba.config.OPT, numba.config.BOUNDSCHECK, numba.config.DEBUGINFO_DEFAULT
    parts: list[str] = []
    _describe((_TOOLCHAIN, settings, values), parts, set())
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]


def _describe(value: Any, parts: list[str], seen: set[FunctionType]) -> None:
    parts.append(type(value).__name__)
    if type(value) in _PLAIN:
        parts.append(repr(value))
    elif isinstance(value, FunctionType):
        parts.append(f"{value.__module__}.{value.__qualname__}")
        if value not in seen and not _is_library(value.__module__):
            seen.add(value)
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            named = _named(value.__globals__, _names(value.__code__))
            _describe((value.__code__, value.__defaults__, cells, named), parts, seen)
    elif (inside := _contents(value)) is not None:
        parts.append(str(len(inside)))
        for item in inside:
            _describe(item, parts, seen)
    else:
        parts.append(_ADDRESS.sub("", repr(value)))


def _contents(value: Any) -> tuple | list | None:
    """What a value is made of, where its repr does not say all of it or varies between processes."""
    match value:
        case tuple() | list():
            return value
        case set() | frozenset():
            return sorted(map(repr, value))
        case dict():
            return list(value.items())
        case np.ndarray():
            return value.dtype, value.shape, value.tobytes()
        case CodeType():
            return value.co_code, value.co_exceptiontable, value.co_consts, value.co_names, value.co_varnames
        case ModuleType():
            return (value.__name__,)
        case EnumMeta():
            return list(value)
        case type():
            return value.__module__, value.__qualname__, getattr(value, "_fields", None)
        case types.BaseTuple():
            return getattr(value, "instance_class", None), value.types
        case types.Dispatcher():
            return (value.dispatcher,)
    if hasattr(value, "__wrapped__"):  # a compiled function or an intrinsic
        return value.__wrapped__, getattr(value, "targetoptions", None)
    return None


def _names(code: CodeType) -> list[str]:
    nested = (name for inner in code.co_consts if isinstance(inner, CodeType) for name in _names(inner))
    return list(dict.fromkeys([*code.co_names, *nested]))


def _named(namespace: dict[str, Any], names: list[str]) -> list[tuple[str, Any]]:
    """The values of these names in a module, and in the modules of ours that it reaches by them."""
    found = [(name, namespace[name]) for name in names if name in namespace]
    for name, value in list(found):
        if isinstance(value, ModuleType) and not _is_library(value.__name__):
            found += _named(vars(value), [other for other in names if other != name])
    return found


def _is_library(module_name: str | None) -> bool:
    return (module_name or "").partition(".")[0] in _LIBRARIES
