"""The calibration curve: a logistic regression of the outcome on a natural spline in the prediction's logit."""

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import expit, logit

from logreg.engine.solve import Task
from logreg.families import builtin
from logreg.inference.firth import solve_firth
from logreg.inference.normal import critical_value
from logreg.inference.sums import EPSILON
from logreg.inference.validation.calibration import covariance
from logreg.inference.validation.cases import Cases
from logreg.rows.block import Block
from logreg.rows.matrix import as_matrix

# The quantiles at which Harrell places knots, by the fewest events that they need.
_KNOTS = {500: (0.05, 0.275, 0.5, 0.725, 0.95), 100: (0.05, 0.35, 0.65, 0.95), 0: (0.1, 0.5, 0.9)}
_SHOWN = (0.005, 0.995)
_POINTS = 200


def calibration_curve(p: np.ndarray, cases: Cases, level: float) -> np.ndarray | None:
    """Lines of predictions, observed frequencies and their limits. None if p or the outcome does not vary.

    Firth's estimate stays finite where the most extreme predictions are all right.
    """
    critical, z = critical_value(level), logit(np.clip(p, EPSILON, 1 - EPSILON))
    if cases.unit is not None:  # sampling weights have no scale of their own
        cases = cases._replace(weight=cases.weight / cases.weight.mean())
    events = min((cases.weight * cases.y).sum(), (cases.weight * (1 - cases.y)).sum())
    shares = next(shares for least, shares in _KNOTS.items() if events >= least)
    low, high, *inner = np.quantile(z, [*_SHOWN, *shares], weights=cases.weight, method="inverted_cdf").round(9)
    if not events or low == high:
        return None
    knots = np.unique(inner if inner[0] < inner[-1] else [low, high])
    columns, grid = _basis(z, knots), np.linspace(low, high, _POINTS)
    block = Block(as_matrix(columns[1:].T), cases.y, cases.weight)
    theta = solve_firth(Task(block, builtin("binomial"))).theta
    at, spread = _basis(grid, knots), covariance(columns, np.einsum("j,jn", theta, columns), cases)
    margin = critical * np.sqrt(np.maximum(np.einsum("in,ij,jn->n", at, spread, at), 0))
    return expit([grid, theta @ at, theta @ at - margin, theta @ at + margin])


def _basis(z: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """A line of ones, and for each knot but the first the natural spline that is 1 there and 0 at the others."""
    spline, inside = CubicSpline(knots, np.eye(len(knots))[:, 1:], bc_type="natural"), np.clip(z, knots[0], knots[-1])
    return np.vstack([np.ones(len(z)), (spline(inside) + spline(inside, 1) * (z - inside)[:, None]).T])
