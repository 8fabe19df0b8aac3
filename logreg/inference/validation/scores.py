"""The scores of some predictions against observed outcomes."""

import math
from typing import Any

import numpy as np

from logreg.inference.sums import EPSILON, weighted_sum
from logreg.inference.validation import calibration, ranking
from logreg.inference.validation.cases import Cases, contested

CALIBRATION = ("calibration_slope", "calibration_intercept", "calibration_in_the_large")
_EXACT = 1e-7


class Probabilities:
    """Predictions of classes, sorted once, to be scored under any outcomes and weights."""

    def __init__(self, values: np.ndarray) -> None:
        self.n_classes, self.lines = values.shape[1], np.ascontiguousarray(values.T, dtype=np.float64)
        self.logs = np.log(np.maximum(self.lines, EPSILON))
        self.orders = {k: self.lines[k].argsort() for k in contested(self.n_classes)}
        if self.n_classes == 2:
            self.logits = {1: self.logs[1] - self.logs[0]}
        else:
            self.logits = dict(enumerate(self.logs - np.log(np.maximum(1 - self.lines, EPSILON))))

    def names(self, classes: list) -> list[str]:
        """Of what `scores` returns."""
        suffixes = [""] if self.n_classes == 2 else [f"[{label}]" for label in classes]
        return ["log_loss", "brier", "auc", *(name + suffix for suffix in suffixes for name in CALIBRATION)]

    def scores(self, cases: Cases, tolerance: float = _EXACT) -> list[float]:
        weight, loss, brier, areas, lines = cases.weight, 0.0, 0.0, [], []
        for k, order in self.orders.items():
            share, p = cases.share(k, self.n_classes), self.lines[k]
            events = weight * share
            loss -= weighted_sum(self.logits[k] if self.n_classes == 2 else self.logs[k], events)
            brier += weighted_sum(p, weight * p - 2 * events) + events.sum()
            areas.append(ranking.area(p, order, share, weight))
            lines += calibration.recalibrate(self.logits[k], share, weight, tolerance)
        loss -= weighted_sum(self.logs[0], weight) if self.n_classes == 2 else 0
        total, areas = float(weight.sum()), [each for each in areas if not math.isnan(each)]
        auc = sum(areas) / len(areas) if areas else math.nan
        return [max(loss, 0.0) / total, max(float(brier), 0.0) / total, auc, *lines]

    def with_intervals(self, cases: Cases, classes: list, critical: float) -> dict[str, Any]:
        """The scores by name, with their limits. Of more than two classes, each has its own under "by_class"."""
        loss, brier, auc, *lines = self.scores(cases)
        by_class, pulls = [], []
        for k, line in zip(self.orders, np.reshape(lines, (-1, 3)).tolist(), strict=True):
            own, error = cases._replace(y=cases.share(k, self.n_classes)), math.nan
            ranked = self.lines[k], self.orders[k], own.y, own.weight
            if not math.isnan(area := ranking.area(*ranked)):
                pull = ranking.pulls(*ranked, area)
                error = ranking.delong_error(own, pull)
                pulls.append(np.where(own.y, pull[1], pull[0]))
            found = _area_with_limits(area, critical * error)
            for name, value, error in zip(
                CALIBRATION, line, calibration.errors(self.logits[k], own, *line), strict=True
            ):
                found |= _with_limits(name, value, critical * error)
            by_class.append(found)
        if self.n_classes == 2:
            return {"log_loss": loss, "brier": brier, **by_class[0]}
        error = ranking.delong_error(cases, np.mean(pulls, axis=0)) if pulls else math.nan
        labelled = [{"class": label, **found} for label, found in zip(classes, by_class, strict=True)]
        return {"log_loss": loss, "brier": brier, **_area_with_limits(auc, critical * error), "by_class": labelled}


class Means:
    """Predictions of a number: each row's mean and then its loss. Some likelihoods state no mean."""

    def __init__(self, values: np.ndarray, has_mean: bool) -> None:
        (self.mean, self.loss), self.has_mean = values.T, has_mean

    def names(self, classes: list) -> list[str]:
        return ["log_loss", "rmse", "mae"] if self.has_mean else ["log_loss"]

    def scores(self, cases: Cases, tolerance: float = _EXACT) -> list[float]:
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
