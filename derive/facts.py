"""What a family declares about itself, worked out from its likelihood."""

from typing import NamedTuple

import sympy
from sympy import Basic, Expr, Symbol, erfcinv, log

from .algebra import is_zero
from .link import Link, z
from .primitives import log1p, where

below, above = sympy.symbols("below above", positive=True)


class Margin(NamedTuple):
    """A linear function of the channels whose rise never raises the loss of the rows that it applies to."""

    applies: Basic
    signs: list[tuple[Expr, Expr]]  # a channel, and its coefficient

    @classmethod
    def of(cls, applies: Basic, function: Expr, channels: dict[Symbol, Expr]) -> "Margin":
        return cls(
            applies, [(at, function.diff(variable)) for variable, at in channels.items() if function.has(variable)]
        )


class Facts(NamedTuple):
    """See `logreg.families.Family`, which reads them from the generated module."""

    outcome: str
    channels: Expr  # this and the next may depend on the number of classes
    predictors: Expr
    has_odds: bool
    is_canonical: bool
    is_shift_invariant: bool


def has_odds(link: Link) -> bool:
    return is_zero(log(link.cdf / (1 - link.cdf)) - z)


def _inverse(function: Expr, share: Expr) -> Expr:
    """The z at which the function equals the share, in a form that keeps the digits of a small share."""
    small = Symbol("small", positive=True)
    for root in sympy.solve(function - small, z, check=False, simplify=False):
        if is_zero(function.subs(z, root) - small):
            root = root.replace(erfcinv, lambda x: -erfcinv(2 - x) if x.subs(small, 0) == 2 else erfcinv(x))
            root = root.replace(log, lambda x: _log_near_one(x, small))
            return root.subs(small, share)
    raise ValueError(f"SymPy cannot invert {function}, so no fit could start from the classes' shares.")


def _log_near_one(x: Expr, small: Symbol) -> Expr:
    if sympy.cancel(1 / x + small) == 1:
        return -log1p(-small)
    return log1p(-small) if sympy.cancel(x + small) == 1 else log(x)


def quantile(link: Link) -> Expr:
    """The z at which g : 1 - g = below : above."""
    if has_odds(link):
        return log(below / above)
    total = below + above
    return where(below < above, _inverse(link.cdf, below / total), _inverse(1 - link.cdf, above / total))
