"""Stabilising: an expression is rewritten, from the inside out, into one that neither cancels nor overflows.

A rule only proposes. `if_proved` decides.
"""

from functools import cache, reduce
from itertools import permutations

import sympy
from sympy import Add, Basic, Dummy, Expr, Mul, Piecewise, S, Symbol, erfc, exp, log, loggamma, sqrt

from ..algebra import by_log_gamma, equation
from ..link import Link, z
from ..links import cloglog, logit, probit
from ..primitives import log_gamma, log_rising
from .chances import without_subtraction
from .stable import Chance, LogSum, Part, chance, if_proved, parts_of
from .statement import ETA, channels_in

MOST_PIECEWISE = 3  # inside one logarithm, where each doubles the cases


def stabilise(expression: Expr, link: Link | None = None) -> Expr:
    """An equal expression, in terms of the functions of `stable.py` and the primitives.

    A link that is given is looked for as its file spells it, so the rules need not know it.
    """
    if link is not None:
        p, q, g = parts_of(link).p(ETA), parts_of(link).q(ETA), link.cdf.xreplace({z: ETA})
        expression = expression.xreplace({form: if_proved(form, part) for form, part in ((1 - g, q), (g, p))})
    return _rewrite(expression)


@cache
def _rewrite(e: Basic) -> Basic:
    if not e.args or not isinstance(e, Expr) or e.is_number:
        return e
    if isinstance(e, Piecewise):
        return Piecewise(*((_rewrite(value), condition) for value, condition in e.args))
    if isinstance(e, log) and (split := if_proved(e, _by_cases(e))) != e:
        return _rewrite(split)
    if (plain := if_proved(e, by_log_gamma(e))) != e:
        return _rewrite(plain)
    e = e.func(*map(_rewrite, e.args))
    for kind, rule in RULES:
        if isinstance(e, kind):
            e = if_proved(e, rule(e))
    return e


def _by_cases(e: Expr) -> Expr | None:
    """The logarithm of cases is cases of logarithms."""
    pieces = e.atoms(Piecewise)
    if not 0 < len(pieces) <= MOST_PIECEWISE:
        return None
    piece = min(pieces, key=sympy.default_sort_key)
    return Piecewise(*((e.xreplace({piece: value}).xreplace(equation(case)), case) for value, case in piece.args))


def _logarithm(argument: Expr) -> Expr:
    """log(argument), with each factor that is known to be positive taken out."""
    total, rest = S.Zero, S.One
    for factor in Mul.make_args(argument):
        base, power = factor.as_base_exp()
        if isinstance(factor, exp):
            total += power
        elif isinstance(base, Chance):
            total -= power * type(base).minus_log(*base.args)
        elif power != 1 and (base.is_positive or not power.is_integer):
            total += power * _logarithm(base)
        elif factor.is_Add and channels_in(factor) and (split := _log_of_sum(factor)) is not None:
            total += split
        elif factor.is_positive:
            total += log(factor)
        else:
            rest *= factor
    return total + log(rest)


def _log_of_sum(total: Expr) -> Expr | None:
    if (product := _as_logistic(total)) is not None:
        return _logarithm(product)
    if all(term.is_positive for term in total.args):
        return reduce(LogSum, map(_logarithm, total.args))
    if (sides := _difference(total)) is None or not all(map(channels_in, sides)):
        return None
    (size, first), (other_size, second) = (side.as_coeff_Mul() for side in sides)
    links = {side.link if isinstance(side, Chance) else None for side in (first, second)}
    if size != other_size or links not in ({logit.LINK}, {probit.LINK}):
        return _log_of_difference(*sides)
    # g(b) - g(a) is taken in the tail where both are small.
    link = first.link
    b, a = (side.args[0] if side.func == parts_of(link).p else -side.args[0] for side in (first, second))
    left, right = (_log_of_difference(chance(link, u), chance(link, v)) for u, v in ((b, a), (-a, -b)))
    return log(size) + Piecewise((left, a + b < 0), (right, True))


def _log_of_difference(large: Expr, small: Expr) -> Expr:
    return _logarithm(large) - parts_of(cloglog.LINK).success(log(_logarithm(large) - _logarithm(small)))


def _is_monomial(e: Expr) -> bool:
    bases = (factor if isinstance(factor, exp) else factor.as_base_exp()[0] for factor in Mul.make_args(e))
    return bool(e.is_positive) and all(isinstance(base, exp | Chance) or not channels_in(base) for base in bases)


def _difference(total: Expr) -> tuple[Expr, Expr] | None:
    pairs = permutations(total.args) if len(total.args) == 2 else ()
    return next(((a, -b) for a, b in pairs if _is_monomial(a) and _is_monomial(-b)), None)


def _as_logistic(total: Expr) -> Expr | None:
    """a + b = a/g(log a - log b). Not where both can be far smaller than their sum, as in a mixture."""
    if not (total.is_Add and len(total.args) == 2 and channels_in(total) and all(map(_is_monomial, total.args))):
        return None
    a, b = sorted(total.args, key=lambda term: (term.has(ETA), len(channels_in(term))))
    logs = _logarithm(a), _logarithm(b)
    is_linear = not any(channels_in(e.diff(channel)) for e in logs for channel in channels_in(e))
    if not (is_linear or not (channels_in(a) or any(isinstance(f, Chance) for f in Mul.make_args(b)))):
        return None
    return a / chance(logit.LINK, logs[0] - logs[1])


def _event(total: Expr) -> Expr | None:
    """1 - exp(-x), for a positive x, is the cloglog link at log x."""
    for sign in (1, -1):
        if (sides := _difference(sign * total)) is not None:
            x = _logarithm(sides[0]) - _logarithm(sides[1])
            if x.is_positive and channels_in(x):
                return sign * sides[0] * parts_of(cloglog.LINK).p(_logarithm(x))
    return None


def _power(e: Expr) -> Expr | None:
    base, power = e.args
    if not (power.is_number and power > 0):
        base = if_proved(base, _as_logistic(base))
    if not power.is_integer and _is_monomial(base) and base.has(Chance):
        return exp(power * _logarithm(base))
    return base**power


def _odds(e: Expr) -> Expr | None:
    """exp(u) (1 - g(u)) = g(u), for the logit link."""
    parts = parts_of(logit.LINK)
    exponentials = [factor for factor in e.args if isinstance(factor, exp)]
    exponent = Add(*(factor.exp for factor in exponentials))
    for factor in e.args:
        base, power = factor.as_base_exp()
        if base.func in (parts.p, parts.q) and power.is_Integer:
            other, sign = (parts.q, 1) if base.func == parts.p else (parts.p, -1)
            left = sympy.expand_mul(exponent + sign * power * base.args[0])
            if len(channels_in(left)) < len(channels_in(exponent)):
                return e / factor / Mul(*exponentials) * exp(left) * other(*base.args) ** power
    return None


def _absorb_score(total: Expr) -> Expr | None:
    """In y u - log(1 + exp(u)) the terms cancel. Writing u = failure - success collects them instead."""
    parts = parts_of(logit.LINK)
    for u in sorted({loss.args[0] for loss in total.atoms(parts.success, parts.failure)}, key=str):
        s, f = Dummy(), Dummy()
        outline = total.xreplace({parts.success(u): s, parts.failure(u): f})
        if not channels_in(u) or outline.has(Piecewise):
            continue
        score: Symbol = ETA if u.has(ETA) else min(channels_in(u), key=str)
        on_s, on_f = outline.diff(s), outline.diff(f)
        if on_s.has(score, s, f) or on_f.has(score, s, f):
            continue
        rest = sympy.expand_mul(outline.xreplace({s: 0, f: 0}))
        slopes = (term.diff(score) / u.diff(score) for term in Add.make_args(rest) if not term.has(Part))
        shared = sympy.cancel(Add(*(slope for slope in slopes if not slope.has(score))))
        if shared != 0 and not sympy.denom(shared).free_symbols - channels_in(shared):
            losses = (on_s - shared).expand() * parts.success(u) + (on_f + shared).expand() * parts.failure(u)
            return losses + sympy.expand_mul(rest - shared * u)
    return None


def _rising(total: Expr) -> Expr:
    """log Γ(x + n) - log Γ(x) becomes one function, where n is data."""
    calls = [(c, e) for c, e in (term.as_coeff_Mul() for term in total.args) if e.func == log_gamma and channels_in(e)]
    for (c, end), (other, start) in permutations(calls, 2):
        n = end.args[0] - start.args[0]
        goes_up = not n.is_negative and len(Add.make_args(end.args[0])) >= len(Add.make_args(start.args[0]))
        if c == -other and goes_up and not channels_in(n):
            paired = total - c * end + c * start + c * log_rising(start.args[0], n)
            return _rising(paired) if paired.is_Add else paired
    return total


RULES = [
    (loggamma, lambda e: log_gamma(*e.args)),
    (erfc, lambda e: 2 * chance(probit.LINK, -sqrt(2) * e.args[0])),
    (sympy.Pow, _power),
    (Mul, _odds),
    (log, lambda e: _logarithm(e.args[0])),
    (Add, without_subtraction),
    (Add, _event),
    (Add, _absorb_score),
    (Add, _rising),
]
