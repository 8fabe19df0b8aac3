"""Spline bases: bs and ns as in R, cr and cc as in formulaic. SciPy evaluates them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from logreg.data.formula.moments import MAX_DEGREE
from logreg.data.formula.quantiles import Distinct, rank_learner
from logreg.data.formula.summaries import Learner
from logreg.data.formula.values import flag, whole_number

MAX_KNOTS = 1000

Knots = Sequence[float] | float | None
Bound = float | None


def bs(
    x: np.ndarray,
    df: int | None = None,
    knots: Knots = None,
    degree: int = 3,
    include_intercept: bool = False,
    lower_bound: Bound = None,
    upper_bound: Bound = None,
    extrapolation: str = "extend",
) -> np.ndarray:
    """B-splines; beyond the bounds the outer polynomials continue."""
    breaks = _breaks(knots, lower_bound, upper_bound)
    spline = _b_splines(breaks, whole_number(degree, "degree", 0, MAX_DEGREE))
    return spline(_confine(x, breaks, extrapolation))[:, 0 if include_intercept else 1 :]


def ns(
    x: np.ndarray,
    df: int | None = None,
    knots: Knots = None,
    include_intercept: bool = False,
    lower_bound: Bound = None,
    upper_bound: Bound = None,
    extrapolation: str = "extend",
) -> np.ndarray:
    """Natural cubic splines: the combinations of B-splines with no curvature at the bounds."""
    breaks = _breaks(knots, lower_bound, upper_bound)
    spline, first = _b_splines(breaks, 3), 0 if include_intercept else 1
    basis = _straight_outside(spline, _confine(x, breaks, extrapolation), breaks)
    return _constrain(basis[:, first:], spline(breaks[[0, -1]], 2)[:, first:])


def cubic(
    cyclic: bool,
    x: np.ndarray,
    df: int | None = None,
    knots: Knots = None,
    lower_bound: Bound = None,
    upper_bound: Bound = None,
    constraints: str | Sequence[float] | None = None,
    extrapolation: str = "extend",
) -> np.ndarray:
    """Natural or periodic cubic splines, each 1 at its own knot and 0 at the others."""
    from scipy.interpolate import CubicSpline

    breaks = _breaks(knots, lower_bound, upper_bound)
    x = _confine(x, breaks, extrapolation)
    if cyclic:
        heights = np.eye(len(breaks) - 1)
        basis = CubicSpline(breaks, np.vstack([heights, heights[0]]), bc_type="periodic")(x)
    else:
        basis = _straight_outside(CubicSpline(breaks, np.eye(len(breaks)), bc_type="natural"), x, breaks)
    return basis if constraints is None else _constrain(basis, np.atleast_2d(np.array(constraints, float)))


def _breaks(knots: Knots, lower: Bound, upper: Bound) -> np.ndarray:
    inner = np.sort(np.atleast_1d(np.array(() if knots is None else knots, dtype=float)))
    breaks = np.array([lower, *inner, upper], dtype=float)
    if len(inner) > MAX_KNOTS:
        raise ValueError(f"a spline may have at most {MAX_KNOTS} knots")
    if not (np.isfinite(breaks).all() and breaks[0] < breaks[1] and breaks[-2] < breaks[-1]):
        raise ValueError(f"the knots {inner[:10].tolist()} must lie between bounds {lower} < {upper}")
    return breaks


def _b_splines(breaks: np.ndarray, degree: int) -> Any:
    from scipy.interpolate import BSpline

    return BSpline(np.pad(breaks, degree, mode="edge"), np.eye(len(breaks) + degree - 1), degree)


def _confine(x: np.ndarray, breaks: np.ndarray, extrapolation: str) -> np.ndarray:
    if extrapolation == "extend":
        return x
    if extrapolation not in ("clip", "raise"):
        raise ValueError(f"extrapolation must be 'extend', 'clip' or 'raise', not {extrapolation!r}")
    inside = np.clip(x, breaks[0], breaks[-1])
    if extrapolation == "raise" and (outside := np.abs(inside - x) > 0).any():
        raise ValueError(f"{x[outside][0]} is outside the bounds {breaks[0]} and {breaks[-1]}")
    return inside


def _straight_outside(spline: Any, x: np.ndarray, breaks: np.ndarray) -> np.ndarray:
    inside = np.clip(x, breaks[0], breaks[-1])
    basis, outside = spline(inside), inside != x
    basis[outside] += (x - inside)[outside, None] * spline(inside[outside], 1)
    return basis


def _constrain(basis: np.ndarray, constraints: np.ndarray) -> np.ndarray:
    """The basis of the splines whose coefficients c satisfy constraints @ c = 0."""
    return basis @ np.linalg.qr(constraints.T, mode="complete").Q[:, len(constraints) :]


def bs_learner(degree: int = 3, include_intercept: bool = False, **given: Any) -> Learner | None:
    return _knot_learner(given, whole_number(degree, "degree", 0, MAX_DEGREE) + flag(include_intercept, "intercept"))


def ns_learner(include_intercept: bool = False, **given: Any) -> Learner | None:
    return _knot_learner(given, 1 + flag(include_intercept, "intercept"))


def cubic_learner(cyclic: bool, constraints: Any = None, **given: Any) -> Learner | None:
    if isinstance(constraints, str) and constraints != "center":
        raise ValueError(f"constraints must be 'center' or numbers, not {constraints!r}")
    if given.get("df") is None and given.get("knots") is None:
        raise ValueError("give df= or knots=")
    n_constraints = 0 if constraints is None else len(np.atleast_2d(constraints))
    learner = _knot_learner(given, 2 - cyclic - n_constraints, by_distinct=True)
    if learner or constraints != "center":
        return learner

    def summarise(x: np.ndarray, weights: np.ndarray | None) -> _Totals:
        weights = np.ones(len(x)) if weights is None else weights
        return _Totals(weights.sum(), np.einsum("i,ij", weights, cubic(cyclic, x, **given)))

    return Learner(summarise, lambda totals: {"constraints": (totals.sums / totals.count).tolist()})


@dataclass(frozen=True)
class _Totals:
    count: float
    sums: np.ndarray

    def merge(self, other: "_Totals") -> "_Totals":
        return _Totals(self.count + other.count, self.sums + other.sums)


def _knot_learner(given: dict[str, Any], least_df: int, by_distinct: bool = False) -> Learner | None:
    """Bounds at the column's extremes, and df - least_df knots at the quantiles of its rows or distinct values."""
    df, knots, lower, upper, near = map(given.get, ("df", "knots", "lower_bound", "upper_bound", "near"))
    if df is not None and knots is not None:
        raise ValueError("give df= or knots=, not both")
    if df is None and lower is not None and upper is not None:
        return None
    count = 0 if df is None else whole_number(df, "df", max(least_df, 1), MAX_KNOTS) - least_df
    shares = np.linspace(0, 1, count + 2)

    def finish(found: Distinct) -> dict[str, Any]:
        if not len(found.values):
            raise ValueError(f"no value lies between the bounds {lower} and {upper}")
        low = float(found.values[0] if lower is None else lower)
        high = float(found.values[-1] if upper is None else upper)
        inner = knots if df is None else _knots(found, shares[1:-1], low, high, by_distinct, is_whole=not near)
        return {"df": None, "knots": inner, "lower_bound": low, "upper_bound": high}

    if df is None:
        return Learner(Distinct.extremes, finish)
    ranks = rank_learner(shares, finish, near)

    def summarise(x: np.ndarray, weights: np.ndarray | None) -> Distinct:
        inside = (x >= (-np.inf if lower is None else lower)) & (x <= (np.inf if upper is None else upper))
        return ranks.summarise(x[inside], None if weights is None else weights[inside])

    return Learner(summarise, ranks.finish)


def _knots(
    found: Distinct, shares: np.ndarray, low: float, high: float, by_distinct: bool, is_whole: bool
) -> list[float]:
    """Unless it `is_whole`, `found` has the ranks of the rows but not those of the distinct values."""
    knots = found.quantiles(shares)
    if by_distinct or (knots == low).all() or (knots == high).all():  # with such ties R gives up
        if len(shares) and not is_whole:
            raise ValueError(
                "its knots are quantiles of the different values, and data in chunks has over a million of those. "
                "Give knots=[...] in place of df="
            )
        return found.once_each().quantiles(shares).tolist()
    # Like R, move knots that ties have put on a bound an eighth of the way to the next knot.
    knots[knots == low] += (knots[knots > low].min() - low) / 8
    knots[knots == high] -= (high - knots[knots < high].max(initial=low)) / 8
    return knots.tolist()
