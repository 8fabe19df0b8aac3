"""The innermost step of a matrix product, in float32 or float64: a tile whose sums stay in registers."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

TILE_BYTES = 64  # of each of a tile's rows
MOST_TILE_ROWS = 12
_INT = ir.IntType(32)


def _rows(context: Any) -> int:
    """Twelve registers of sums keep the multipliers busy. Without AVX-512 a row takes two or more."""
    return MOST_TILE_ROWS if "+avx512f" in context.codegen().magic_tuple()[2] else MOST_TILE_ROWS // 2


@intrinsic
def tile_rows(typing: Any) -> Any:
    return types.intp(), lambda context, builder, signature, args: context.get_constant(types.intp, _rows(context))


@intrinsic(prefer_literal=True)
def add_tile(typing: Any, a: Any, a_places: Any, b: Any, c: Any, places: Any, depth: Any, halves: Any) -> Any:
    """Add Σ a[i, d] b[d, :] over d to c[i, :], for the tile's rows i. The three arrays are flat, and of one type.

    `a_places` is where a[0, 0] lies, then the steps for i and for d. `places` is where b and c start, then the
    step between the rows of both. `halves`, a constant, is the width in halves of TILE_BYTES. One half takes
    MOST_TILE_ROWS rows on any CPU, and four are for a CPU that has registers for so many.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        a_data, b_data, c_data = (context.make_array(a)(context, builder, args[i]).data for i in (0, 2, 3))
        (a_at, across, deeper), (b_at, c_at, step) = (cgutils.unpack_tuple(builder, args[i]) for i in (1, 4))
        lanes = 4 * halves.literal_value * TILE_BYTES // a.dtype.bitwidth
        vector = ir.VectorType(context.get_value_type(a.dtype), lanes)
        name = f"llvm.fmuladd.v{lanes}f{a.dtype.bitwidth}"
        fma = cgutils.get_or_insert_function(builder.module, ir.FunctionType(vector, [vector] * 3), name)

        def move(pointer: Any, count: Any, length: Any) -> Any:
            return builder.gep(pointer, [builder.mul(length.type(count) if isinstance(count, int) else count, length)])

        def row(data: Any, at: Any, i: Any) -> Any:
            return builder.bitcast(move(builder.gep(data, [at]), i, step), vector.as_pointer())

        sums = [
            cgutils.alloca_once_value(builder, vector(None))
            for _ in range(MOST_TILE_ROWS if halves.literal_value == 1 else _rows(context))
        ]
        with cgutils.for_range(builder, args[5]) as loop:
            right = builder.load(row(b_data, b_at, loop.index), align=1)
            column = move(builder.gep(a_data, [a_at]), loop.index, deeper)
            for i, total in enumerate(sums):
                first = builder.insert_element(vector(ir.Undefined), builder.load(move(column, i, across)), _INT(0))
                left = builder.shuffle_vector(first, first, ir.VectorType(_INT, lanes)(None))
                builder.store(builder.call(fma, [left, right, builder.load(total)]), total)
        for i, total in enumerate(sums):
            target = row(c_data, c_at, i)
            builder.store(builder.fadd(builder.load(target, align=1), builder.load(total)), target, align=1)

    three = types.UniTuple(types.intp, 3)
    return types.void(a, three, a, a, three, types.intp, halves), build
