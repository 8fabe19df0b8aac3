"""Measure a compiled kernel against the expression that the user typed, evaluated by mpmath."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import mpmath
import numpy as np
from sympy import Expr, Pow, lambdify, sqrt

from ..link import Curve, eta, y

Kernel = Callable[[np.ndarray, float], tuple[np.ndarray, ...]]

DIGITS = 340  # enough to see the smallest float beside 1
SECOND_OPINION = 420  # a result that was finite before has lost at most DIGITS of these
TINY = 1e-290
QUANTITIES = ("value", "first derivative", "second derivative")


@dataclass(frozen=True)
class Miss:
    """A kernel's relative error at one point."""

    error: float
    quantity: str
    eta: float
    y: float
    computed: float
    exact: float


def _exact(function: Callable, point: float, outcome: float, digits: int) -> list[float]:
    """NaN where the expression is undefined, not real or too large for a float."""
    with mpmath.workdps(digits):
        try:
            values = function(mpmath.mpf(point), mpmath.mpf(outcome))
        except (ZeroDivisionError, OverflowError, TypeError, ValueError):  # mpmath's ways to say "undefined"
            return [np.nan] * 3
    defined = all(not isinstance(value, mpmath.mpc) and abs(value) < 1 / TINY for value in values)
    return [float(value) if defined else np.nan for value in values[:3]]


def _errors(computed: np.ndarray, exact: np.ndarray) -> np.ndarray:
    """Relative errors, -1 where there is nothing to compare. At a root, the neighbours set the scale."""
    size = np.pad(np.nan_to_num(abs(exact)), ((0, 0), (1, 1)))
    scale = np.maximum(size[:, 1:-1], 1e-3 * np.maximum(size[:, :-2], size[:, 2:])).clip(TINY)
    # Where a loss is nearly a straight line its curvature cancels, and is too small to matter.
    scale[2] = np.maximum(scale[2], scale[1])
    with np.errstate(over="ignore"):
        errors = np.nan_to_num(abs(computed - exact) / scale, nan=np.inf, posinf=np.inf)
    return np.where(np.isnan(exact), -1.0, errors)


def worst_miss(
    kernel: Kernel, expression: Expr, points: np.ndarray, outcomes: Sequence[float], tolerance: float
) -> Miss | None:
    """The largest error of the value and its two derivatives, or None if they are nowhere defined."""
    # p**y is no probability where p is negative, although it is real for a whole y.
    domain = [sqrt(power.base) for power in expression.atoms(Pow) if power.base.has(eta) and power.exp.has(y)]
    function = lambdify((eta, y), [*Curve.of(expression, eta), *domain], "mpmath", cse=True)
    misses = []
    for outcome in outcomes:
        computed = np.vstack(kernel(points, outcome))
        exact = np.array([_exact(function, point, outcome, DIGITS) for point in points]).T
        errors = _errors(computed, exact)
        # The typed form may cancel even at this precision; the kernel is not to blame for that.
        for column in np.argsort(-errors.max(axis=0)):
            if errors[:, column].max() <= tolerance:
                break
            first = exact[:, column].copy()
            exact[:, column] = _exact(function, points[column], outcome, SECOND_OPINION)
            if np.array_equal(first, exact[:, column]):
                break
        errors = _errors(computed, exact)
        at = np.unravel_index(errors.argmax(), errors.shape)
        misses.append(Miss(errors[at], QUANTITIES[at[0]], points[at[1]], outcome, computed[at], exact[at]))
    return max((miss for miss in misses if miss.error >= 0), key=lambda miss: miss.error, default=None)
