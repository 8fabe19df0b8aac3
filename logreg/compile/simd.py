"""Vectors of eight doubles for compiled code, which LLVM maps to whatever registers the CPU has.

Sums over a vector's lanes run in a fixed order, so no fast-math flag is needed. Nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

LANES = 8
_INT, _VECTOR = ir.IntType(32), ir.VectorType(ir.DoubleType(), LANES)


class _Vector(types.Type):
    pass


vector = _Vector("logreg.vector")
register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _llvm(builder: Any, name: str, result: Any, *args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(builder.module.globals.get(name) or ir.Function(builder.module, kind, name), args)


def _shuffle(builder: Any, a: Any, b: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(_INT, len(lanes))(lanes))


def _splat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, LANES)(ir.Undefined), value, _INT(0))
    return _shuffle(builder, first, first, [0] * LANES)


def _element(context: Any, builder: Any, kind: Any, source: Any, index: Any) -> Any:
    """The address of an element of a pointer or of a contiguous array, counted flat."""
    is_array = isinstance(kind, types.Array)
    return builder.gep(context.make_array(kind)(context, builder, source).data if is_array else source, [index])


def _stored_as(context: Any, builder: Any, kind: Any, source: Any, index: Any) -> tuple[Any, Any]:
    """The type of eight elements in the source's own precision, and their address."""
    lanes = ir.VectorType(context.get_value_type(kind.dtype), LANES)
    return lanes, builder.bitcast(_element(context, builder, kind, source, index), lanes.as_pointer())


@intrinsic
def load(typing: Any, source: Any, index: Any, left: Any) -> Any:
    """Eight numbers from source[index], as doubles. Only the first `left` are read; the others are 0."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind, address = _stored_as(context, builder, source, *args[:2])
        with builder.if_else(builder.icmp_signed(">=", args[2], args[2].type(LANES)), True) as (all_, some):
            with all_:
                whole, whole_block = builder.load(address, align=1), builder.block
            with some:
                left = _splat(builder, builder.trunc(args[2], _INT))
                mask = builder.icmp_signed("<", left.type(list(range(LANES))), left)
                name = f"llvm.masked.load.v{LANES}f{source.dtype.bitwidth}.p0"
                part, part_block = (
                    _llvm(builder, name, kind, address, _INT(1), mask, kind(None)),
                    builder.block,
                )
        value = builder.phi(kind)
        value.add_incoming(whole, whole_block)
        value.add_incoming(part, part_block)
        return value if kind == _VECTOR else builder.fpext(value, _VECTOR)

    return vector(source, types.intp, types.intp), build


@intrinsic
def fetch(typing: Any, source: Any, index: Any) -> Any:
    """Eight doubles from source[index], where all eight are known to exist."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _element(context, builder, source, *args)
        return builder.load(builder.bitcast(address, _VECTOR.as_pointer()), align=1)

    return vector(source, types.intp), build


@intrinsic
def store(typing: Any, target: Any, index: Any, value: Any) -> Any:
    """Eight numbers to target[index], rounded if the target holds float32."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind, address = _stored_as(context, builder, target, *args[:2])
        builder.store(args[2] if kind == _VECTOR else builder.fptrunc(args[2], kind), address, align=1)

    return types.void(target, types.intp, vector), build


@intrinsic
def prefetch(typing: Any, source: Any, index: Any) -> Any:
    """Ask for the cache line of source[index]. An index past the end is harmless."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_element(context, builder, source, *args), ir.IntType(8).as_pointer())
        _llvm(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT(0), _INT(2), _INT(1))

    return types.void(source, types.intp), build


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    return vector(types.float64), lambda context, builder, _, args: _splat(builder, args[0])


@intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c"""
    name = f"llvm.fmuladd.v{LANES}f64"
    return vector(a, b, c), lambda context, builder, _, args: _llvm(builder, name, _VECTOR, *args)


@intrinsic
def weighted(typing: Any, weight: Any, value: Any) -> Any:
    """weight * value, but exactly 0 where the weight is 0, even if the value is not finite."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        zero = _VECTOR(None)
        return builder.select(builder.fcmp_ordered("==", args[0], zero), zero, builder.fmul(*args))

    return vector(vector, vector), build


@intrinsic
def widen(typing: Any, extent: Any, value: Any) -> Any:
    """The larger of `extent` and |value|, lane by lane."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        size = _llvm(builder, f"llvm.fabs.v{LANES}f64", _VECTOR, args[1])
        return builder.select(builder.fcmp_ordered(">", size, args[0]), size, args[0])

    return vector(vector, vector), build


@intrinsic
def largest(typing: Any, value: Any) -> Any:
    name = f"llvm.vector.reduce.fmax.v{LANES}f64"
    return types.float64(vector), lambda context, builder, _, args: _llvm(builder, name, ir.DoubleType(), *args)


def _halves(builder: Any, value: Any) -> Any:
    lanes = list(range(value.type.count))
    low, high = lanes[: len(lanes) // 2], lanes[len(lanes) // 2 :]
    return builder.fadd(_shuffle(builder, value, value, low), _shuffle(builder, value, value, high))


@intrinsic
def total(typing: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.extract_element(_halves(builder, _halves(builder, _halves(builder, args[0]))), _INT(0))

    return types.float64(vector), build


@intrinsic
def add_totals(typing: Any, target: Any, index: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Add the totals of four vectors to four neighbours in memory, sharing the shuffles among them."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def merge(u: Any, v: Any, low: list[int], high: list[int]) -> Any:
            return builder.fadd(_shuffle(builder, u, v, low), _shuffle(builder, u, v, high))

        a, b, c, d = (_halves(builder, value) for value in args[2:])
        pairs = [merge(u, v, [0, 4, 2, 6], [1, 5, 3, 7]) for u, v in ((a, b), (c, d))]
        sums = merge(pairs[0], pairs[1], [0, 1, 4, 5], [2, 3, 6, 7])
        address = builder.bitcast(_element(context, builder, target, *args[:2]), sums.type.as_pointer())
        builder.store(builder.fadd(builder.load(address, align=1), sums), address, align=1)

    return types.void(target, types.intp, vector, vector, vector, vector), build


@intrinsic
def compact(typing: Any) -> Any:
    """Keep LLVM from unrolling or inlining the calling function. Where that gains nothing, it saves compile time."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.function.attributes.add("optsize")
        builder.function.attributes.add("noinline")

    return types.void(), build


def _define(operation: Callable, instruction: str) -> None:
    @intrinsic
    def lanewise(typing: Any, a: Any, b: Any) -> Any:
        return vector(a, b), lambda context, builder, _, args: getattr(builder, instruction)(*args)

    overload(operation)(lambda a, b: (lambda a, b: lanewise(a, b)) if a == b == vector else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
