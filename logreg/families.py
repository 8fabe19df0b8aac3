"""A likelihood, as the rest of the runtime sees it: generated kernels that know one row."""

from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from logreg.generated import LINKS, ORDINAL_LINKS
from logreg.generated.support import compile_kernel, jit

STRIDE = 264  # a line of a kernel's buffers: 256 rows, and 8 more so that lines fall in different cache sets
BLOCK = 256

Derivatives = tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Family:
    """A row's loss is a function of `channels` inputs. The first `predictors` of them have slopes in X."""

    name: str
    link: str
    classes: int

    @cached_property
    def channels(self) -> int:
        return self.classes if self.name in ("multinomial", "ordinal") and self.classes else 1

    @cached_property
    def predictors(self) -> int:
        return self.channels if self.name == "multinomial" else 1

    def module(self) -> ModuleType:
        """The generated module that holds the kernels."""
        name = {"binomial": self.link, "ordinal": f"ordinal_{self.link}"}.get(self.name, self.name)
        return import_module(f"logreg.generated.{name}")

    def address(self, kernel: str) -> int:
        """A kernel's machine code, for `call`. An integer costs nothing to pass, and is never stale."""
        return _address(self, kernel)

    def loss(self, z: np.ndarray, y: np.ndarray | float, against: int = -1) -> Derivatives:
        """Each row's loss, its slopes, and the diagonal of its Hessian (or the column `against`)."""
        return self._apply("loss", z, y, against)

    def mean(self, z: np.ndarray) -> Derivatives:
        """The outcome's mean and its first two derivatives, for a family with one channel."""
        return self._apply("mean", z, 0.0, -1)

    def information(self, z: np.ndarray) -> Derivatives:
        """A binomial row's Fisher weight, and the first two derivatives of its logarithm."""
        return self._apply("information", z, 0.0, -1)

    def _apply(self, kernel: str, z: np.ndarray, y: np.ndarray | float, against: int) -> Derivatives:
        z = np.ascontiguousarray(np.atleast_2d(z), dtype=np.float64)
        if z.ndim != 2 or len(z) != self.channels or against >= self.channels:
            raise ValueError(f"z must have a line for each of {self.channels} channels, not shape {z.shape}.")
        value, slope, curve = np.empty(z.shape[1]), np.empty_like(z), np.empty_like(z)
        value[:] = y
        _apply(self.address(kernel), against, z, value, slope, curve)
        return value, slope, curve


@cache
def builtin(name: str, link: str = "logit", classes: int = 2) -> Family:
    if name not in ("binomial", "multinomial", "ordinal"):
        raise ValueError(f"family={name!r} is unknown. Choose 'binomial', 'multinomial' or 'ordinal'.")
    offered = {"binomial": LINKS, "multinomial": ("logit",), "ordinal": ORDINAL_LINKS}[name]
    if link not in offered:
        choices = " or ".join(map(repr, offered))
        raise ValueError(f"link={link!r} is not offered for the {name} model. Choose {choices}.")
    return Family(name, link, int(classes))


@cache
def _address(family: Family, kernel: str) -> int:
    return compile_kernel(getattr(family.module(), kernel)).address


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


@jit()
def _apply(kernel: int, against: int, z: np.ndarray, value: np.ndarray, slope: np.ndarray, curve: np.ndarray) -> None:
    """Run a kernel a block at a time. `value` comes in holding y."""
    channels, n = z.shape
    lines = np.empty((4, channels, STRIDE))
    for first in range(0, n, BLOCK):
        rows = min(BLOCK, n - first)
        for c in range(channels):
            for i in range(rows):
                lines[0, c, i] = z[c, first + i]
        call(kernel, (rows, STRIDE, channels, against, lines[0], value[first:], lines[1], lines[2], lines[3]))
        for i in range(rows):
            value[first + i] = lines[1, 0, i]
        for c in range(channels):
            for i in range(rows):
                slope[c, first + i] = lines[2, c, i]
                curve[c, first + i] = lines[3, c, i]
