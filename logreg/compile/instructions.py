"""Single instructions for the kernels. None has a branch, so a loop that uses them still vectorises."""

from typing import Any, TypeAlias

import numba
from llvmlite import ir
from numba import types
from numba.core.cgutils import unpack_tuple
from numba.extending import overload, register_jitable

Ptr: TypeAlias = Any  # a C pointer to float64

_INLINE = {"forceinline": True, "error_model": "numpy", "no_cfunc_wrapper": True}
inline: Any = register_jitable(**_INLINE)
_intrinsic: Any = numba.extending.intrinsic  # a caller omits the first argument, which mypy cannot know
_real, _DOUBLE = types.float64, ir.DoubleType()


def unrolled(function: Any) -> Any:
    """As `inline`, but compiled anew for each integer constant that it is given, so that its loops unroll."""
    overload(function, jit_options=_INLINE, strict=False, prefer_literal=True)(lambda *arguments: function)
    return function


def _fuse(builder: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(_DOUBLE, [_DOUBLE] * 3)
    return builder.call(builder.module.declare_intrinsic("llvm.fmuladd", [_DOUBLE], kind), operands)


@_intrinsic
def muladd(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, fused where the CPU can. Nothing here relies on the fusing."""
    return _real(_real, _real, _real), lambda context, builder, signature, args: _fuse(builder, *args)


def _horner(builder: Any, x: Any, terms: list) -> Any:
    """Horner's rule in x² over pairs of terms, which halves the chain of dependent operations."""
    square = builder.fmul(x, x)
    total = terms.pop() if len(terms) % 2 else _fuse(builder, terms.pop(), x, terms.pop())
    while terms:
        total = _fuse(builder, total, square, _fuse(builder, terms.pop(), x, terms.pop()))
    return total


@_intrinsic
def polynomial(typing: Any, x: Any, coefficients: Any) -> Any:
    """The sum of coefficients[i] x^i."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _horner(builder, args[0], unpack_tuple(builder, args[1]))

    return _real(_real, coefficients), build


@_intrinsic
def polynomial_2d(typing: Any, x: Any, v: Any, coefficients: Any) -> Any:
    """The sum of coefficients[i][j] x^i v^j."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        in_v = [_horner(builder, args[1], unpack_tuple(builder, row)) for row in unpack_tuple(builder, args[2])]
        return _horner(builder, args[0], in_v)

    return _real(_real, _real, coefficients), build


@_intrinsic
def bits(typing: Any, x: Any) -> Any:
    return types.int64(_real), lambda context, builder, _, args: builder.bitcast(args[0], ir.IntType(64))


@_intrinsic
def from_bits(typing: Any, bits: Any) -> Any:
    return _real(types.int64), lambda context, builder, _, args: builder.bitcast(args[0], _DOUBLE)


@_intrinsic
def where(typing: Any, condition: Any, a: Any, b: Any) -> Any:
    """a if condition else b, as one instruction."""
    return _real(types.boolean, _real, _real), lambda context, builder, _, args: builder.select(*args)


@_intrinsic
def times(typing: Any, a: Any, b: Any) -> Any:
    """a * b, but exactly 0 where a is 0, even if b is infinite."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        zero = _DOUBLE(0)
        return builder.select(builder.fcmp_ordered("==", args[0], zero), zero, builder.fmul(*args))

    return _real(_real, _real), build


@_intrinsic
def scratch(typing: Any, size: Any) -> Any:
    """Room for a line of a block on the stack, where LLVM knows that it overlaps nothing."""
    signature = types.CPointer(_real)(types.intp)
    return signature, lambda context, builder, _, args: builder.alloca(_DOUBLE, args[0])
