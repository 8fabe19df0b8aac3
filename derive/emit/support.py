"""The source of generated/support.py: the primitives that kernels call."""

from ..approximations import constants, polynomials, window_series
from .printer import NOTICE

HEAD = '''"""Elementary functions that vectorise."""

import math
from typing import Any, TypeAlias

import numba
from llvmlite import ir
from numba import types
from numba.extending import register_jitable

Ptr: TypeAlias = Any  # a C pointer to float64
'''

INSTRUCTIONS = '''
_inline: Any = register_jitable(forceinline=True, error_model="numpy", no_cfunc_wrapper=True)
_intrinsic: Any = numba.extending.intrinsic  # a caller omits the first argument, which mypy cannot know
_real, _DOUBLE = types.float64, ir.DoubleType()


def _fuse(builder: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(_DOUBLE, [_DOUBLE] * 3)
    return builder.call(builder.module.declare_intrinsic("llvm.fmuladd", [_DOUBLE], kind), operands)


@_intrinsic
def _muladd(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, fused where the CPU can. Nothing here relies on the fusing."""
    return _real(_real, _real, _real), lambda context, builder, signature, args: _fuse(builder, *args)


@_intrinsic
def _polynomial(typing: Any, x: Any, coefficients: Any) -> Any:
    """Horner's rule in x² over pairs of terms, which halves the chain of dependent operations."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        x, square = args[0], builder.fmul(args[0], args[0])
        terms = [builder.extract_value(args[1], i) for i in range(len(coefficients))]
        total = terms.pop() if len(terms) % 2 else _fuse(builder, terms.pop(), x, terms.pop())
        while terms:
            total = _fuse(builder, total, square, _fuse(builder, terms.pop(), x, terms.pop()))
        return total

    return _real(_real, coefficients), build


@_intrinsic
def _bits(typing: Any, x: Any) -> Any:
    return types.int64(_real), lambda context, builder, _, args: builder.bitcast(args[0], ir.IntType(64))


@_intrinsic
def _from_bits(typing: Any, bits: Any) -> Any:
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
'''

FUNCTIONS = '''
@_inline
def _exp_parts(high: float, low: float) -> tuple[float, float, float]:
    """(q, a, b) with exp(high + low) = (1 + q) a b. Two powers of 2 reach the subnormals; one would not."""
    high = where(high < -746.0, -746.0, high)
    high = where(high > 710.0, 710.0, high)
    shifted = _muladd(high, _LOG2_E, _ROUNDER)
    k = shifted - _ROUNDER
    r = _muladd(k, -_LN2_HIGH, high) + _muladd(k, -_LN2_LOW, low)
    exponents = _bits(shifted) + 2 * 1023
    half = exponents >> 1
    q = _muladd(r * r, _polynomial(r, _EXP), r)
    return q, _from_bits(half << 52), _from_bits((exponents - half) << 52)


@_inline
def exp(x: float) -> float:
    q, a, b = _exp_parts(x, -0.0)
    return _muladd(q, a, a) * b


@_inline
def expm1(x: float) -> float:
    q, a, b = _exp_parts(x, -0.0)
    return where(x > 700.0, _muladd(q, a, a) * b, _muladd(q, a * b, a * b - 1.0))


@_inline
def _log_sum(x: float, c: float, shift: float) -> float:
    """log(x + c) - shift ln 2, where c is 0 or 1 and x + c is not subnormal."""
    total = x + c
    k = (_bits(total) - _bits(_SQRT_HALF)) >> 52
    scale = _from_bits((1025 - k) << 52)  # 4 / 2^k, since 1 / 2^k may be subnormal
    # x + c = 2^k (1 + f). Building f from x, and not from the rounded total, keeps all its digits.
    f = _muladd(x * scale, 0.25, _muladd(c * 0.25, scale, -1.0))
    s = f / (2.0 + f)
    w = s * s
    n = _from_bits(_bits(_ROUNDER) + k) - (_ROUNDER + shift)
    small = _muladd(s, _muladd(w, _polynomial(w, _LOG), -f), n * _LN2_LOW)
    result = where(total < math.inf, _muladd(n, _LN2_HIGH, f + small), total)
    return where(total > 0.0, result, where(total == 0.0, -math.inf, math.nan))


@_inline
def log1p(x: float) -> float:
    return _log_sum(x, 1.0, 0.0)


@_inline
def log1p_near(x: float) -> float:
    """log(1 + x) = 2 atanh(x/(2 + x)), for -1/2 ≤ x ≤ 1."""
    s = x / (2.0 + x)
    w = s * s
    return _muladd(s, _muladd(w, _polynomial(w, _LOG_NEAR), -x), x)


@_inline
def log(x: float) -> float:
    tiny = x < 1e-300
    return _log_sum(where(tiny, x * 2.0**64, x), 0.0, where(tiny, 64.0, 0.0))


@_inline
def exp_remainder(x: float) -> float:
    """(exp(x) - 1 - x)/x² for -1 ≤ x ≤ 0."""
    return _polynomial(x, _REMAINDER)


@_inline
def phi(t: float) -> float:
    """The normal density. The head of t has 26 bits, so its square is exact and the tail loses nothing."""
    t = where(abs(t) > 40.0, 40.0, t)
    head = _from_bits(_bits(t) & -(1 << 27))
    q, a, b = _exp_parts(-0.5 * head * head, 0.5 * (head - t) * (head + t))
    return _muladd(q, _PHI_0, _PHI_0) * a * b


@_inline
def mills_remainder(t: float) -> float:
    """The r in φ(t)/Φ(-t) = t + 1/(t + r), for t ≥ 0."""
    total = t + _MILLS_CENTRE
    return _polynomial(1.0 - 2.0 * _MILLS_CENTRE / total, _MILLS) / total
'''

WINDOW = '''
@_inline
def window_{name}(m: float, h: float) -> float:
    """The mean of {integrand} over -1 ≤ s ≤ 1, for h ≤ 1/2 and |mh| ≤ 1/2."""
    x, v = m * h, h * h
    in_v = (
{lines}    )
    return {factor}_polynomial(x * x, in_v)
'''


def _table(name: str, coefficients: tuple[float, ...]) -> str:
    return f"_{name} = (\n" + "".join(f"    {c!r},\n" for c in coefficients) + ")\n"


def _numbers() -> str:
    text = "_ROUNDER = 1.5 * 2.0**52  # adding it rounds to an integer, which the low bits then hold\n"
    text += "".join(f"_{name} = {value!r}\n" for name, value in constants().items())
    for p in polynomials():
        text += f"\n# {p.target}, to {p.error:.0e}\n{_table(p.name, p.coefficients)}"
    return text


def _window(name: str, moment: int) -> str:
    series = window_series(moment)
    tables = "".join(_table(f"{name.upper()}_{j}", line) for j, line in enumerate(series))
    function = WINDOW.format(
        name=name,
        integrand="s " * moment + "φ(m + hs)/φ(m)",
        lines="".join(f"        _polynomial(v, _{name.upper()}_{j}),\n" for j in range(len(series))),
        factor="-x * " * moment,
    )
    return f"\n# Taylor's series of window_{name}: table j multiplies (mh)^2j.\n{tables}\n{function}"


def source() -> str:
    parts = [HEAD, "\n" + _numbers() + INSTRUCTIONS, FUNCTIONS, _window("mass", 0), _window("moment", 1)]
    return NOTICE + "\n".join(parts)
