"""The scores of some predictions against observed outcomes."""

import math
from typing import Any

import numpy as np

from logreg.compile.jit import jit
from logreg.inference.sums import EPSILON, weighted_sum
from logreg.inference.validation import calibration, ranking
from logreg.inference.validation.cases import Cases, scored_classes

CALIBRATION = ("calibration_slope", "calibration_intercept", "calibration_in_the_large")
_EXACT, _ROUGH = 1e-7, 3e-3  # the last step of a calibration's fit


class Probabilities:
    """Predictions of classes, ranked once, to be scored under any outcomes and weights.

    If they are `rough`, the area and the calibration are right to about 1e-5, which is ample for a bootstrap round.
    """

    def __init__(self, values: np.ndarray, rough: bool = False) -> None:
        self.n_classes, self.tolerance = values.shape[1], _ROUGH if rough else _EXACT
        self.is_binned = rough and len(values) > 2 * ranking.BINS
        self.lines = {k: np.ascontiguousarray(values[:, k]) for k in scored_classes(self.n_classes)}
        self.logits = {}
        for k, p in self.lines.items():
            odds = _odds(p, 1 - p if self.n_classes > 2 else np.ascontiguousarray(values[:, 0]))
            self.logits[k] = np.log(odds, out=odds)
        self.ranks = {
            k: ranking.bins_of(self.logits[k]) if self.is_binned else p.argsort() for k, p in self.lines.items()
        }
        self.logs = {k: np.log(np.maximum(p, EPSILON)) for k, p in self.lines.items()}

    def names(self, classes: list) -> list[str]:
        """Of what `scores` returns."""
        suffixes = [""] if self.n_classes == 2 else [f"[{label}]" for label in classes]
        return ["log_loss", "brier", "auc", *(name + suffix for suffix in suffixes for name in CALIBRATION)]

    def scores(self, cases: Cases) -> list[float]:
        weight, loss, brier = cases.weight, 0.0, 0.0
        areas: list[float] = []
        lines: list[float] = []
        for k, p in self.lines.items():
            share, ranks = cases.share(k, self.n_classes), self.ranks[k]
            own, rest, squares = _means(p, self.logs[k], self.logits[k], share, weight)
            loss, brier = loss + own + rest * (self.n_classes == 2), brier + squares
            area = (
                ranking.binned_area(ranks, share, weight) if self.is_binned else ranking.area(p, ranks, share, weight)
            )
            areas += [] if math.isnan(area) else [area]
            lines += calibration.recalibrate(self.logits[k], share, weight, self.tolerance)
        return [loss, brier, sum(areas) / len(areas) if areas else math.nan, *lines]

    def with_intervals(self, cases: Cases, classes: list, critical: float) -> dict[str, Any]:
        """The scores by name, with their limits. Of more than two classes, each has its own under "by_class"."""
        loss, brier, auc, *lines = self.scores(cases)
        by_class, influences = [], []
        for k, line in zip(self.ranks, np.reshape(lines, (-1, 3)).tolist(), strict=True):
            own, error = cases._replace(y=cases.share(k, self.n_classes)), math.nan
            ranked = self.lines[k], self.ranks[k], own.y, own.weight
            if not math.isnan(area := ranking.area(*ranked)):
                influence = ranking.influences(*ranked, area)
                error = ranking.delong_error(own, influence)
                influences.append(np.where(own.y, influence[1], influence[0]))
            found = _area_with_limits(area, critical * error)
            for name, value, error in zip(
                CALIBRATION, line, calibration.errors(self.logits[k], own, *line), strict=True
            ):
                found |= _with_limits(name, value, critical * error)
            by_class.append(found)
        if self.n_classes == 2:
            return {"log_loss": loss, "brier": brier, **by_class[0]}
        error = ranking.delong_error(cases, np.mean(influences, axis=0)) if influences else math.nan
        labelled = [{"class": label, **found} for label, found in zip(classes, by_class, strict=True)]
        return {"log_loss": loss, "brier": brier, **_area_with_limits(auc, critical * error), "by_class": labelled}


@jit()
def _odds(p: np.ndarray, rest: np.ndarray) -> np.ndarray:
    odds = np.empty(len(p))
    for i in range(len(p)):
        odds[i] = max(p[i], EPSILON) / max(rest[i], EPSILON)
    return odds


@jit(fastmath={"reassoc"})
def _means(p: np.ndarray, log: np.ndarray, logit: np.ndarray, share: np.ndarray, weight: np.ndarray) -> tuple:
    """The parts of the mean log loss from a class and from the rest, and the mean squared error."""
    own = rest = squares = total = 0.0
    for i in range(len(p)):
        events, others = weight[i] * share[i], weight[i] * (1.0 - share[i])
        own, rest = own - events * log[i], rest - others * (log[i] - logit[i])
        squares, total = squares + events * (1.0 - p[i]) ** 2 + others * p[i] ** 2, total + weight[i]
    return own / total, rest / total, squares / total


class Means:
    """Predictions of a number: each row's mean and then its loss. Some likelihoods state no mean."""

    def __init__(self, values: np.ndarray, has_mean: bool) -> None:
        (self.mean, self.loss), self.has_mean = values.T, has_mean

    def names(self, classes: list) -> list[str]:
        return ["log_loss", "rmse", "mae"] if self.has_mean else ["log_loss"]

    def scores(self, cases: Cases) -> list[float]:
        share, miss = cases.weight / cases.weight.sum(), np.abs(cases.y - self.mean)
        errors = [math.sqrt(weighted_sum(miss**2, share)), weighted_sum(miss, share)] if self.has_mean else []
        return [weighted_sum(self.loss, share), *errors]


def confusion(cases: Cases, chosen: np.ndarray, n_classes: int) -> np.ndarray:
    """The weight of each observed class, as a row, by the class that was chosen."""
    if n_classes == 2:
        return np.array([np.bincount(chosen, cases.weight * cases.share(k, 2), 2) for k in (0, 1)])
    cells = cases.y.astype(np.intp) * n_classes + chosen
    return np.bincount(cells, cases.weight, n_classes**2).reshape(n_classes, n_classes)


def _with_limits(name: str, value: float, margin: float, low: float = -np.inf, high: float = np.inf) -> dict[str, Any]:
    """With None for what is undefined, as JSON has no NaN."""
    values = np.clip([value, value - margin, value + margin], low, high).tolist()
    keys = (name, f"{name}_lower", f"{name}_upper")
    return {key: None if math.isnan(each) else each for key, each in zip(keys, values, strict=True)}


def _area_with_limits(area: float, margin: float) -> dict[str, Any]:
    return _with_limits("auc", area, margin, 0.0, 1.0)
