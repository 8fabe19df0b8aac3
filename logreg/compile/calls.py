"""Calls to compiled functions by their address, so that a caller compiles once for all its callees."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


@intrinsic
def call(typing: Any, address: Any, arguments: Any) -> Any:
    """Call the C function at `address` with a tuple of integers and arrays, the arrays as pointers."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        values = []
        for i, kind in enumerate(arguments):
            value = builder.extract_value(args[1], i)
            if isinstance(kind, types.Array):
                values.append(context.make_array(kind)(context, builder, value).data)
            else:
                values.append(context.cast(builder, value, kind, types.intp))
        function = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(builder.inttoptr(args[0], function.as_pointer()), values)

    return types.void(types.intp, arguments), build
