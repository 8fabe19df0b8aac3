"""Sums of probabilities, rearranged by g + (1 - g) = 1 so that they need no subtraction."""

from itertools import product

import sympy
from sympy import Add, Dummy, Expr, erf, sqrt, tanh

from ..links import logit, probit
from .stable import Chance, chance, parts_of

MOST_CHANCES = 3  # each has three ways to be written
MOST_FACTORS = 60


def _with_chances(total: Expr) -> Expr:
    """erf and tanh are distribution functions, shifted and scaled."""

    def factor(e: Expr) -> Expr:
        if isinstance(e, erf):
            return 2 * chance(probit.LINK, sqrt(2) * e.args[0]) - 1
        return 2 * chance(logit.LINK, 2 * e.args[0]) - 1 if isinstance(e, tanh) else e

    return Add(*(sympy.Mul(*map(factor, sympy.Mul.make_args(term))) for term in total.args))


def _cost(polynomial: Expr) -> tuple[bool, int]:
    terms = Add.make_args(polynomial)
    return not (all(term.is_positive for term in terms) or all(term.is_negative for term in terms)), len(terms)


def without_subtraction(total: Expr) -> Expr | None:
    """An equal sum whose terms have one sign, or failing that a shorter one."""
    masks: dict[Expr, Dummy] = {}
    pairs: dict[tuple[Dummy, Dummy], None] = {}

    def mask(e: Expr) -> Dummy:
        return masks.setdefault(e, Dummy(positive=True) if e.is_positive else Dummy())

    def outline(e: Expr) -> Expr:
        if isinstance(e, Chance):
            parts = parts_of(e.link)
            pairs[mask(parts.p(*e.args)), mask(parts.q(*e.args))] = None
        elif e.is_Rational:
            return e
        elif e.is_Mul or (e.is_Add and e.has(Chance)) or (e.is_Pow and e.exp in (2, 3) and e.has(Chance)):
            return e.func(*map(outline, e.args))
        return mask(e)

    converted = _with_chances(total)
    polynomial = outline(converted)
    if not 0 < len(pairs) <= MOST_CHANCES or sympy.count_ops(polynomial) > MOST_FACTORS:
        return None
    polynomial = polynomial.expand()

    def rewritten(ways: tuple[int, ...]) -> Expr:
        result = polynomial
        for (p, q), way in zip(pairs, ways, strict=True):
            result = result.xreplace({q: 1 - p}).expand()
            if way == 1:
                result = result.xreplace({p: 1 - q}).expand()
            elif way == 2:  # Bernstein's form, in which every term has the same degree
                powers = sympy.Poly(result, p).all_coeffs()
                result = Add(*(c * p ** (len(powers) - 1 - n) * (p + q) ** n for n, c in enumerate(powers))).expand()
        return result

    best = min(map(rewritten, product(range(3), repeat=len(pairs))), key=_cost)
    gains = _cost(best) < _cost(polynomial) if converted == total else _cost(best) <= (True, len(total.args))
    return best.xreplace({symbol: e for e, symbol in masks.items()}) if gains else None
