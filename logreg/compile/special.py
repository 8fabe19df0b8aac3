"""Special functions without branches. Each is held to the domain that `derive/primitives.py` gives it."""

from logreg.compile.coefficients import MASS, MILLS, MILLS_CENTRE, MOMENT, REMAINDER
from logreg.compile.instructions import inline, polynomial, polynomial_2d


@inline
def exp_remainder(x: float) -> float:
    """(exp(x) - 1 - x)/x² for -1 ≤ x ≤ 0."""
    return polynomial(x, REMAINDER)


@inline
def mills_remainder(t: float) -> float:
    """The r in φ(t)/Φ(-t) = t + 1/(t + r), for t ≥ 0."""
    total = t + MILLS_CENTRE
    return polynomial(1.0 - 2.0 * MILLS_CENTRE / total, MILLS) / total


@inline
def window_mass(m: float, h: float) -> float:
    """The mean of φ(m + hs)/φ(m) over -1 ≤ s ≤ 1, for h ≤ 1/2 and |mh| ≤ 1/2."""
    x = m * h
    return polynomial_2d(x * x, h * h, MASS)


@inline
def window_moment(m: float, h: float) -> float:
    """The mean of s φ(m + hs)/φ(m) over the same window."""
    x = m * h
    return -x * polynomial_2d(x * x, h * h, MOMENT)
