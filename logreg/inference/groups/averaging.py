"""The outcome's mean for a new group: an average over the normal random part of the linear predictor."""

from collections.abc import Iterator

import numpy as np

from logreg.data.new_rows import NewRows
from logreg.families import Family
from logreg.inference.covariance import Covariance, score_roots
from logreg.inference.fit import Equation
from logreg.inference.normal import critical_value
from logreg.inference.sums import beside
from logreg.rows.products import in_chunks

NARROWEST, WIDEST = 0.5, 2.0**8  # the standard deviations between which the nodes follow them
STEP = 0.35  # between nodes, in the predictor
REACH, MOST_SHIFT = 7.5, 10  # of the nodes, in standard deviations, and how much further a mean's growth may take them
_NUMBERS = 1 << 16  # nodes that are evaluated together


def _batches(spread: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Rows of similar standard deviation, with nodes and weights for them.

    The trapezoid rule converges geometrically here. Its step must be short beside 1 in both t and the predictor, and a
    mean that grows like an exponential moves the integrand's peak out by the standard deviation.
    """
    bounds = np.where(spread > 0, 2 ** (np.ceil(2 * np.log2(spread.clip(NARROWEST, WIDEST))) / 2), 0.0)
    for bound in np.unique(bounds):
        step = STEP / max(bound, NARROWEST)
        half = int((REACH + min(bound, MOST_SHIFT)) / step) if bound else 0
        t, rows = step * np.arange(-half, half + 1), np.flatnonzero(bounds == bound)
        weights = np.exp(-t * t / 2)
        for first in range(0, len(rows), size := max(_NUMBERS // len(t), 1)):
            yield rows[first : first + size], t, weights / weights.sum()


def averaged_mean(
    family: Family, z: np.ndarray, variance: np.ndarray, extra: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's average mean, its derivatives by z, and its derivative by the variance.

    The last is half the average of the mean's second derivative. `extra` has the likelihood's further columns.
    """
    spread, results = np.sqrt(variance), (np.empty(z.shape[1]), np.empty_like(z), np.empty(z.shape[1]))
    for rows, t, weights in _batches(spread):
        inputs = np.repeat(z[:, rows], len(t), axis=1)
        inputs[0] += np.outer(spread[rows], t).ravel()
        value, slope, curve = family.mean(
            inputs, beside(0.0, None if extra is None else np.repeat(extra[rows], len(t), axis=0))
        )
        for result, found in zip(results, (value, slope, curve[0] / 2), strict=True):
            result[..., rows] = np.einsum("...k,k", found.reshape(*found.shape[:-1], len(rows), len(t)), weights)
    return results


def by_covariances(values: list[np.ndarray]) -> np.ndarray:
    """The derivatives of each row's variance by the entries of each factor's covariance matrix, as [entry, row]."""
    return np.vstack([(z[:, None] * z).reshape(len(z) ** 2, -1) for z in values])


def _as_predictions(equation: Equation, mean: np.ndarray) -> np.ndarray:
    return np.column_stack([1 - mean, mean]).clip(0, 1) if equation.classes else mean[:, None]


def averaged_predictions(equation: Equation, rows: NewRows, variance: np.ndarray, values: np.ndarray) -> None:
    """Replace the predictions of the rows that have a variance."""
    chosen = (variance > 0) & ~np.isnan(values[:, 0])
    extra = None if rows.extra is None else rows.extra[chosen]
    mean = averaged_mean(equation.family, equation.scores(rows)[:, chosen], variance[chosen], extra)[0]
    values[chosen] = _as_predictions(equation, mean)


def averaged_interval(
    equation: Equation, joint: Covariance, rows: NewRows, unknown: list[np.ndarray],
    variance: np.ndarray, known_variance: np.ndarray, level: float,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    """The delta method on the predictor's scale. `known_variance` is that of the known effects, given the data."""
    critical, family, size, z = critical_value(level), equation.family, len(equation.theta), equation.scores(rows)
    _, slope, by_variance = averaged_mean(family, z, variance, rows.extra)
    shares = np.divide([*slope[1:], by_variance], slope[0], out=np.zeros_like(slope), where=slope[0] != 0)
    margin = np.zeros_like(z)
    for part, chunk in in_chunks(rows.matrix, family.channels * joint.root.shape[1]):
        moves = score_roots(chunk, family, joint.root[:size])
        moved = moves[0] + np.einsum("cn,cnm->nm", shares[:-1, part], moves[1:])
        by_entry = by_covariances([values[:, part] for values in unknown]) * shares[-1, part]
        moved += np.einsum("en,em->nm", by_entry, joint.root[size:])
        margin[0, part] = critical * np.sqrt(np.square(moved).sum(axis=1) + known_variance[part])
    ends = [
        _as_predictions(equation, averaged_mean(family, z + sign * margin, variance, rows.extra)[0]) for sign in (-1, 1)
    ]
    return np.minimum(*ends), np.maximum(*ends)
