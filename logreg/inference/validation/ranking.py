"""The area under the ROC curve, and DeLong's standard error for it."""

import math

import numpy as np

from logreg.compile.jit import jit
from logreg.inference.validation.cases import Cases, between_units

BINS = 2048


@jit()
def area(p: np.ndarray, order: np.ndarray, share: np.ndarray, weight: np.ndarray) -> float:
    """The chance that an event outranks a non-event, with a tie as half; NaN unless both occur. `order` sorts p."""
    wins = events = below = tied_events = tied_others = 0.0
    last = -1.0
    for i in order:
        if p[i] != last:
            wins += tied_events * (below + tied_others / 2)
            events, below = events + tied_events, below + tied_others
            last, tied_events, tied_others = p[i], 0.0, 0.0
        tied_events += weight[i] * share[i]
        tied_others += weight[i] * (1.0 - share[i])
    pairs = (events + tied_events) * (below + tied_others)
    return (wins + tied_events * (below + tied_others / 2)) / pairs if pairs > 0.0 else np.nan


def bins_of(z: np.ndarray) -> np.ndarray:
    """Bins so narrow that taking each as a tie moves the area by about 1e-6. Unlike sorting, they cost one pass."""
    some = np.sort(z[:: max(len(z) // BINS, 1)])
    low, high = some[len(some) // 1000], some[~(len(some) // 1000)]
    return _bins(z, low, (BINS - 3) / (high - low) if high > low else 1e300)


@jit()
def _bins(z: np.ndarray, low: float, scale: float) -> np.ndarray:
    bins = np.empty(len(z), np.uint16)
    for i in range(len(z)):
        place = (z[i] - low) * scale + 1.0
        bins[i] = min(place, BINS - 1.0) if place > 0.0 else 0.0
    return bins


@jit()
def binned_area(bins: np.ndarray, share: np.ndarray, weight: np.ndarray) -> float:
    events, totals = np.zeros(BINS), np.zeros(BINS)
    for i in range(len(bins)):
        events[bins[i]] += weight[i] * share[i]
        totals[bins[i]] += weight[i]
    for j in range(BINS):
        events[j] = events[j] / totals[j] if totals[j] else 0.0
    return area(np.arange(float(BINS)), np.arange(BINS), events, totals)


def influences(p: np.ndarray, order: np.ndarray, share: np.ndarray, weight: np.ndarray, auc: float) -> np.ndarray:
    """How far one more unit of weight in each row would move the area: as a non-event, and as an event."""
    rank = np.empty(len(p), np.intp)
    rank[order] = np.cumsum(np.diff(p[order], prepend=p[order[0]]) > 0)
    others, events = np.bincount(rank, weight * (1 - share)), np.bincount(rank, weight * share)
    beaten_by = 1 - (np.cumsum(events) - events / 2) / events.sum()
    beats = (np.cumsum(others) - others / 2) / others.sum()
    return np.array([(beaten_by - auc) / others.sum(), (beats - auc) / events.sum()])[:, rank]


def delong_error(cases: Cases, influence: np.ndarray) -> float:
    """For one class against the rest, from its `influences`; the cases' y is then that class's share.

    For several classes at once, `influence` is one line, which holds each row's influence in its own class.
    """
    y, weight, unit = cases
    if influence.ndim == 2:
        y, weight = np.repeat([0, 1], len(y)), np.concatenate([weight * (1 - y), weight * y])
        influence, unit = influence.ravel(), None if unit is None else np.tile(unit, 2)
    _, group = np.unique(y, return_inverse=True) if y.dtype.kind == "f" else (None, y)
    totals = np.bincount(group, weight)
    # The classes' sizes are taken as given.
    influence = influence - (np.bincount(group, weight * influence) / totals)[group]
    if unit is not None:
        return math.sqrt(between_units(unit, (weight * influence)[None])[0, 0])
    if totals.min() <= 1:
        return math.nan
    return math.sqrt((np.bincount(group, weight * influence**2) * totals / (totals - 1)).sum())
