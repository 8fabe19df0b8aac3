"""The logistic regression of an outcome on the logit of its predicted probability."""

import numpy as np

from logreg.compile.calls import call
from logreg.compile.jit import jit
from logreg.families import BLOCK, STRIDE, builtin
from logreg.inference.validation.cases import Cases, between_units

_MOST_STEPS = 200
_FLAT, _TINY = 1e-14, 1e-100
_TIED = 1e-10  # logits that differ by less do so by rounding


@jit(fastmath={"reassoc"})
def _sums(kernel: int, z: np.ndarray, share: np.ndarray, weight: np.ndarray, a: float, b: float) -> tuple:
    """The loss of the predictor a + b z, its gradient in (a, b), and its Hessian's three entries."""
    lines = np.empty((4, 1, STRIDE))
    loss = ga = gb = haa = hab = hbb = 0.0
    for first in range(0, len(z), BLOCK):
        x, w = z[first : first + BLOCK], weight[first : first + BLOCK]
        for i in range(len(x)):
            lines[0, 0, i] = a + b * x[i]
        call(kernel, (len(x), STRIDE, 1, -1, lines[0], share[first:], lines[1], lines[2], lines[3]))
        for i in range(len(x)):
            slope, curve = w[i] * lines[2, 0, i], w[i] * lines[3, 0, i]
            loss += w[i] * lines[1, 0, i]
            ga, gb = ga + slope, gb + slope * x[i]
            haa, hab, hbb = haa + curve, hab + curve * x[i], hbb + curve * x[i] * x[i]
    return loss, ga, gb, haa, hab, hbb


@jit()
def _newton(
    kernel: int, z: np.ndarray, share: np.ndarray, weight: np.ndarray, at: tuple, tilts: bool, tolerance: float
) -> tuple[float, float]:
    """From (0, 1), where the sums are `at`. It ends on a step that moves a typical row by less than the tolerance."""
    a, b, reach = 0.0, 1.0, 2.0
    for _ in range(_MOST_STEPS):
        loss, ga, gb, haa, hab, hbb = at
        haa = max(haa, _TINY)
        spread = max(hbb - hab * hab / haa, _FLAT * hbb, _TINY)  # saturated rows have a slope but no curvature
        db = (hab * ga / haa - gb) / spread if tilts else 0.0
        da = -(ga + hab * db) / haa
        size = np.sqrt(abs(ga * da + gb * db) / haa) + abs(db) / max(abs(b), 1.0)
        if size < tolerance:
            return a + da, b + db
        length = min(1.0, reach / size)  # where most rows are saturated, a full step would be enormous
        trial = _sums(kernel, z, share, weight, a + length * da, b + length * db)
        if trial[0] <= loss * (1 + 1e-12):
            a, b, at, reach = a + length * da, b + length * db, trial, 2 * reach
        else:
            reach = length * size / 4
    return np.nan, np.nan


@jit()
def _recalibrate(kernel: int, z: np.ndarray, share: np.ndarray, weight: np.ndarray, tolerance: float) -> tuple:
    low_event = low_other = np.inf
    high_event = high_other = -np.inf
    overlaps = False
    for i in range(len(z)):
        is_event, is_other = weight[i] * share[i] > 0.0, weight[i] * (1.0 - share[i]) > 0.0
        low_event = min(low_event, z[i] if is_event else np.inf)
        high_event = max(high_event, z[i] if is_event else -np.inf)
        low_other = min(low_other, z[i] if is_other else np.inf)
        high_other = max(high_other, z[i] if is_other else -np.inf)
        overlaps = low_event + _TIED < high_other and low_other + _TIED < high_event
        if overlaps:
            break
    if low_event == np.inf or low_other == np.inf:
        return np.nan, np.nan, np.nan
    at = _sums(kernel, z, share, weight, 0.0, 1.0)
    a = b = np.nan
    if overlaps:  # else the logits separate the outcomes
        a, b = _newton(kernel, z, share, weight, at, True, tolerance)
    return b, a, _newton(kernel, z, share, weight, at, False, tolerance)[0]


def recalibrate(z: np.ndarray, share: np.ndarray, weight: np.ndarray, tolerance: float) -> tuple[float, float, float]:
    """The slope, the intercept beside it, and the intercept with the slope held at 1. NaN if there is no estimate.

    The error is about the square of the tolerance. The bootstrap needs four such fits for each of its own, so they
    are compiled whole, without the engine's set-up and checks.
    """
    return _recalibrate(builtin("binomial").address("loss"), z, np.ascontiguousarray(share), weight, tolerance)


def covariance(columns: np.ndarray, predictor: np.ndarray, cases: Cases) -> np.ndarray:
    """Of the coefficients of columns[column, row], in a logistic regression whose estimate gives this predictor."""
    _, slope, curve = builtin("binomial").loss(predictor, cases.y)
    inverse = np.linalg.pinv(np.einsum("in,jn", columns * (cases.weight * curve), columns), hermitian=True)
    if cases.unit is None:
        return inverse
    return inverse @ between_units(cases.unit, columns * (cases.weight * slope)) @ inverse


def errors(z: np.ndarray, cases: Cases, slope: float, intercept: float, in_the_large: float) -> list[float]:
    """The standard errors of what `recalibrate` returned."""
    columns, variances = np.array([z, np.ones(len(z))]), np.full(3, np.nan)
    if not np.isnan(slope):
        variances[:2] = covariance(columns, intercept + slope * z, cases).diagonal()
    if not np.isnan(in_the_large):
        variances[2] = covariance(columns[1:], in_the_large + z, cases)[0, 0]
    return np.sqrt(variances).tolist()
