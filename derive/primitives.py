"""The functions that a kernel may call, each with its exact meaning and its domain.

Proofs replace a primitive by that meaning, and show that each call stays within the domain. `logreg/compile/`
implements it under the same name, and `measure/primitives.py` compares the two over the domain.
"""

from collections.abc import Callable
from typing import Any

import sympy
from sympy import Expr, Function, Rational, S, Symbol, erfc, exp, log, oo, pi, sqrt

Limits = list[tuple[Expr, Any, Any]]  # functions of the arguments, each with its least and greatest value

MEANINGS: dict[Callable, Callable[..., Expr]] = {}
# A primitive that is not listed here is implemented wherever its meaning is real, and gives NaN elsewhere.
DOMAINS: dict[Callable, Callable[..., Limits]] = {}

# where(condition, a, b) computes both a and b, then keeps one: a loop that uses it has no branch.
where = Function("where")
NAN = Symbol("math.nan")


def primitive(meaning: Callable[..., Expr]) -> Any:
    """An opaque SymPy function, which no automatic simplification can undo."""
    function = Function(meaning.__name__, real=True)
    MEANINGS[function] = meaning
    return function


def within(domain: Callable[..., Limits]) -> Callable:
    def restrict(function: Any) -> Any:
        DOMAINS[function] = domain
        return function

    return restrict


def differentiable(name: str, meaning: Callable[..., Expr], derivative: Callable[..., Expr]) -> Any:
    """A primitive that SymPy can differentiate. Only its argument x may depend on a channel."""
    function = type(name, (Function,), {"fdiff": lambda self, argindex=1: derivative(*self.args), "is_real": True})
    MEANINGS[function] = meaning
    return function


def _window(m: Expr, h: Expr) -> Limits:
    return [(h, 0, S.Half), (m * h, -S.Half, S.Half)]


def normal_density(x: Expr) -> Expr:
    return exp(-(x**2) / 2) / sqrt(2 * pi)


def normal_cdf(x: Expr) -> Expr:
    return erfc(-x / sqrt(2)) / 2


@primitive
def times(a: Expr, b: Expr) -> Expr:
    """A product in which a zero first factor beats an infinite second one."""
    return S.Zero if a == 0 else a * b


@primitive
def log1p(x: Expr) -> Expr:
    return log(1 + x)


@within(lambda x: [(x, -S.Half, 1)])
@primitive
def log1p_near(x: Expr) -> Expr:
    """On this domain it needs no range reduction."""
    return log(1 + x)


@primitive
def expm1(x: Expr) -> Expr:
    return exp(x) - 1


@within(lambda x: [(x, -1, 0)])
@primitive
def exp_remainder(x: Expr) -> Expr:
    """What multiplies x² in exp(x) = 1 + x + x² R(x)."""
    return (exp(x) - 1 - x) / x**2


@primitive
def phi(t: Expr) -> Expr:
    return normal_density(t)


@within(lambda t: [(t, 0, oo)])
@primitive
def mills_remainder(t: Expr) -> Expr:
    """The r in the continued fraction φ(t)/Φ(-t) = t + 1/(t + r)."""
    return S.Zero if t == oo else 1 / (normal_density(t) / normal_cdf(-t) - t) - t


@within(_window)
@primitive
def window_mass(m: Expr, h: Expr) -> Expr:
    """The mean of φ(m + hs)/φ(m) over -1 ≤ s ≤ 1."""
    return (normal_cdf(m + h) - normal_cdf(m - h)) / (2 * h * normal_density(m))


@within(_window)
@primitive
def window_moment(m: Expr, h: Expr) -> Expr:
    """The mean of s φ(m + hs)/φ(m) over the same window."""
    mass = normal_cdf(m + h) - normal_cdf(m - h)
    return (normal_density(m - h) - normal_density(m + h) - m * mass) / (2 * h**2 * normal_density(m))


polygamma: Any = differentiable(
    "polygamma", lambda order, x: sympy.polygamma(order, x), lambda order, x: polygamma(order + 1, x)
)
log_gamma: Any = differentiable("log_gamma", lambda x: sympy.loggamma(x), lambda x: polygamma(0, x))
polygamma_gap: Any = differentiable(
    "polygamma_gap",
    lambda order, x, n: sympy.polygamma(order, x + n) - sympy.polygamma(order, x),
    lambda order, x, n: polygamma_gap(order + 1, x, n),
)
log_rising: Any = differentiable(
    "log_rising", lambda x, n: sympy.loggamma(x + n) - sympy.loggamma(x), lambda x, n: polygamma_gap(0, x, n)
)

# The least and greatest value on the domain, where interval arithmetic cannot find them from the meaning.
# R(x) is the integral of (1 - t) exp(xt) over 0 ≤ t ≤ 1, and exp(xt) is between 0 and 1.
VALUES = {exp_remainder: (S.Zero, Rational(1, 2))}
