# Written by `python -m logreg.derive --write`. Do not edit.
"""Elementary functions that vectorise."""

import math
from typing import Any, TypeAlias

import numba
from llvmlite import ir
from numba import types
from numba.extending import register_jitable

Ptr: TypeAlias = Any  # a C pointer to float64


_ROUNDER = 1.5 * 2.0**52  # adding it rounds to an integer, which the low bits then hold
_LN2_HIGH = 0.6931471805592082
_LN2_LOW = 7.371002565167799e-13
_LOG2_E = 1.4426950408889634
_SQRT_HALF = 0.7071067811865476
_PHI_0 = 0.3989422804014327
_MILLS_CENTRE = 4.0

# (exp(r) - 1 - r)/r² for |r| ≤ ln(2)/2, to 2e-16
_EXP = (
    0.5000000000000001,
    0.16666666666666669,
    0.041666666666624164,
    0.008333333333330065,
    0.0013888888917196719,
    0.00019841269863040545,
    2.4801521322368692e-05,
    2.7557268480310024e-06,
    2.7620075879983367e-07,
    2.5100375832561234e-08,
)

# 2(atanh(s) - s)/s³ in s², for |s| ≤ 3 - √8, to 5e-16
_LOG = (
    0.666666666666667,
    0.39999999999899505,
    0.28571428625975487,
    0.2222221113479508,
    0.18182889125261723,
    0.15331721600556042,
    0.14616449685043406,
)

# 2(atanh(s) - s)/s³ in s², for |s| ≤ 1/3, to 3e-18
_LOG_NEAR = (
    0.6666666666666666,
    0.39999999999999525,
    0.285714285716001,
    0.2222222219823677,
    0.18181819897962714,
    0.1538454396486055,
    0.13335178631449257,
    0.11734279061303197,
    0.10845178394880015,
    0.07492143795550767,
    0.1563057780092285,
)

# (exp(x) - 1 - x)/x² for -1 ≤ x ≤ 0, to 2e-18
_REMAINDER = (
    0.5,
    0.1666666666666664,
    0.04166666666665401,
    0.008333333333096557,
    0.0013888888865978557,
    0.0001984126853148021,
    2.4801539739718985e-05,
    2.7556179049708925e-06,
    2.753900275371731e-07,
    2.4856214837612005e-08,
    1.952715306431462e-09,
    1.0509453754979482e-10,
)

# (t + 4) mills_remainder(t) in (t - 4)/(t + 4), to 9e-18
_MILLS = (
    3.459869934984946,
    -1.8535921784840346,
    0.14950199498866434,
    0.44574305574267564,
    -0.1586867644344484,
    -0.13000728140952977,
    0.0824571504081285,
    0.041927799969099365,
    -0.038496389023386896,
    -0.014672895878097683,
    0.017242808589609693,
    0.0055694985943033895,
    -0.007509252578612629,
    -0.0022781189451877106,
    0.0031826137307593896,
    0.000981962990762989,
    -0.0013091791825023823,
    -0.00043165701694323046,
    0.000520698475335139,
    0.00018719788466851193,
    -0.0001988270228433505,
    -7.766079447585769e-05,
    7.146685707720891e-05,
    2.9737083369371363e-05,
    -2.304250109698386e-05,
    -9.95310365309615e-06,
    6.0787035614220245e-06,
    2.6656481209600204e-06,
    -1.1222224855398606e-06,
    -4.927094631434767e-07,
    1.0485829463262532e-07,
    4.579738431755593e-08,
)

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


# Taylor's series of window_mass: table j multiplies (mh)^2j.
_MASS_0 = (
    1.0,
    -0.16666666666666666,
    0.025,
    -0.002976190476190476,
    0.00028935185185185184,
    -2.3674242424242424e-05,
    1.6693376068376068e-06,
    -1.033399470899471e-07,
    5.698894140989729e-09,
    -2.832783637334076e-10,
    1.2814973597463678e-11,
)
_MASS_1 = (
    0.16666666666666666,
    -0.05,
    0.008928571428571428,
    -0.0011574074074074073,
    0.00011837121212121212,
    -1.0016025641025641e-05,
    7.233796296296296e-07,
    -4.559115312791783e-08,
    2.5495052736006684e-09,
    -1.2814973597463678e-10,
)
_MASS_2 = (
    0.008333333333333333,
    -0.002976190476190476,
    0.0005787037037037037,
    -7.891414141414142e-05,
    8.346688034188035e-06,
    -7.233796296296296e-07,
    5.318967864923747e-08,
    -3.3993403648008913e-09,
    1.9222460396195515e-10,
)
_MASS_3 = (
    0.0001984126984126984,
    -7.716049382716049e-05,
    1.5782828282828283e-05,
    -2.2257834757834756e-06,
    2.4112654320987655e-07,
    -2.1275871459694988e-08,
    1.5863588369070824e-09,
    -1.0251978877970942e-10,
)
_MASS_4 = (
    2.7557319223985893e-06,
    -1.1273448773448773e-06,
    2.38476800976801e-07,
    -3.444664902998236e-08,
    3.7992627606598195e-09,
    -3.3993403648008913e-10,
    2.5629947194927355e-11,
)
_MASS_5 = (
    2.505210838544172e-08,
    -1.0598968932302266e-08,
    2.2964432686654908e-09,
    -3.3771224539198397e-10,
    3.777044849778768e-11,
)
_MASS_6 = (
    1.6059043836821613e-10,
    -6.958918995956033e-11,
    1.5350556608726544e-11,
    -2.2891180907750108e-12,
)
_MASS_7 = (
    7.647163731819816e-13,
    -3.373748705214625e-13,
)


@_inline
def window_mass(m: float, h: float) -> float:
    """The mean of φ(m + hs)/φ(m) over -1 ≤ s ≤ 1, for h ≤ 1/2 and |mh| ≤ 1/2."""
    x, v = m * h, h * h
    in_v = (
        _polynomial(v, _MASS_0),
        _polynomial(v, _MASS_1),
        _polynomial(v, _MASS_2),
        _polynomial(v, _MASS_3),
        _polynomial(v, _MASS_4),
        _polynomial(v, _MASS_5),
        _polynomial(v, _MASS_6),
        _polynomial(v, _MASS_7),
    )
    return _polynomial(x * x, in_v)


# Taylor's series of window_moment: table j multiplies (mh)^2j.
_MOMENT_0 = (
    0.3333333333333333,
    -0.1,
    0.017857142857142856,
    -0.0023148148148148147,
    0.00023674242424242425,
    -2.0032051282051282e-05,
    1.4467592592592592e-06,
    -9.118230625583566e-08,
    5.099010547201337e-09,
    -2.5629947194927355e-10,
    1.1700628067249444e-11,
)
_MOMENT_1 = (
    0.03333333333333333,
    -0.011904761904761904,
    0.0023148148148148147,
    -0.0003156565656565657,
    3.338675213675214e-05,
    -2.8935185185185184e-06,
    2.1275871459694989e-07,
    -1.3597361459203565e-08,
    7.688984158478206e-10,
    -3.900209355749815e-11,
)
_MOMENT_2 = (
    0.0011904761904761906,
    -0.000462962962962963,
    9.46969696969697e-05,
    -1.3354700854700855e-05,
    1.4467592592592592e-06,
    -1.2765522875816995e-07,
    9.518153021442496e-09,
    -6.151187326782565e-10,
    3.510188420174833e-11,
)
_MOMENT_3 = (
    2.2045855379188714e-05,
    -9.018759018759019e-06,
    1.907814407814408e-06,
    -2.755731922398589e-07,
    3.0394102085278556e-08,
    -2.719472291840713e-09,
    2.0503957755941884e-10,
    -1.3372146362570793e-11,
)
_MOMENT_4 = (
    2.505210838544172e-07,
    -1.0598968932302265e-07,
    2.296443268665491e-08,
    -3.3771224539198397e-09,
    3.7770448497787677e-10,
    -3.417326292656981e-11,
)
_MOMENT_5 = (
    1.9270852604185937e-09,
    -8.350702795147239e-10,
    1.8420667930471853e-10,
    -2.746941708930013e-11,
    3.1066602660518006e-12,
)
_MOMENT_6 = (
    1.0706029224547743e-11,
    -4.723248187300475e-12,
    1.0565160418961588e-12,
)


@_inline
def window_moment(m: float, h: float) -> float:
    """The mean of s φ(m + hs)/φ(m) over -1 ≤ s ≤ 1, for h ≤ 1/2 and |mh| ≤ 1/2."""
    x, v = m * h, h * h
    in_v = (
        _polynomial(v, _MOMENT_0),
        _polynomial(v, _MOMENT_1),
        _polynomial(v, _MOMENT_2),
        _polynomial(v, _MOMENT_3),
        _polynomial(v, _MOMENT_4),
        _polynomial(v, _MOMENT_5),
        _polynomial(v, _MOMENT_6),
    )
    return -x * _polynomial(x * x, in_v)
