"""The functions that a kernel may call, each with its exact meaning.

Proofs replace a primitive by that meaning. `generated/support.py` implements it, under the same name,
with the coefficients of `approximations.py`, and the tests measure one against the other.
"""

from collections.abc import Callable

from sympy import Expr, Function, S, erfc, exp, log, oo, pi, sqrt

MEANINGS: dict[Callable, Callable[..., Expr]] = {}

# where(condition, a, b) computes both a and b, then keeps one: a loop that uses it has no branch.
where = Function("where")


def primitive(meaning: Callable[..., Expr]) -> Callable[..., Expr]:
    """An opaque SymPy function, which no automatic simplification can undo."""
    function = Function(meaning.__name__, real=True)
    MEANINGS[function] = meaning
    return function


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


@primitive
def log1p_near(x: Expr) -> Expr:
    """Implemented for -1/2 ≤ x ≤ 1, where it needs no range reduction."""
    return log(1 + x)


@primitive
def expm1(x: Expr) -> Expr:
    return exp(x) - 1


@primitive
def exp_remainder(x: Expr) -> Expr:
    """What multiplies x² in exp(x) = 1 + x + x² R(x). Implemented for -1 ≤ x ≤ 0."""
    return (exp(x) - 1 - x) / x**2


@primitive
def phi(t: Expr) -> Expr:
    return normal_density(t)


@primitive
def mills_remainder(t: Expr) -> Expr:
    """The r in the continued fraction φ(t)/Φ(-t) = t + 1/(t + r). Implemented for t ≥ 0."""
    return S.Zero if t == oo else 1 / (normal_density(t) / normal_cdf(-t) - t) - t


@primitive
def window_mass(m: Expr, h: Expr) -> Expr:
    """The mean of φ(m + hs)/φ(m) over -1 ≤ s ≤ 1. Implemented for h ≤ 1/2 and |mh| ≤ 1/2."""
    return (normal_cdf(m + h) - normal_cdf(m - h)) / (2 * h * normal_density(m))


@primitive
def window_moment(m: Expr, h: Expr) -> Expr:
    """The mean of s φ(m + hs)/φ(m) over the same window."""
    mass = normal_cdf(m + h) - normal_cdf(m - h)
    return (normal_density(m - h) - normal_density(m + h) - m * mass) / (2 * h**2 * normal_density(m))
