"""A line's estimate with its interval, as numbers and as a journal prints them."""

import math
from typing import NamedTuple

import numpy as np

from logreg.inference.fit import Fit
from logreg.inference.tables import coefficient_table
from logreg.publication.layout import Entry, Line

_MOST_EXTRA_DIGITS = 6


class Estimate(NamedTuple):
    kind: str  # "estimate", "reference" or "curve"
    estimate: float = math.nan
    lower: float = math.nan
    upper: float = math.nan
    p: float = math.nan


class Estimates:
    """Those of one fit, by the names of its columns, so that a fit to some of a model's terms serves its lines."""

    def __init__(self, fit: Fit, level: float, method: str | None, exponentiate: bool) -> None:
        first = int(fit.intercept)
        table = coefficient_table(fit, level, method, first)
        self.fit, self.table, self.exponentiate = fit, table, exponentiate
        self.places = {name: at for at, name in enumerate(table.names)}
        self.positions = np.atleast_2d(fit.positions[..., first:])
        blank = np.full(self.positions.shape, np.nan)
        self.values = np.array(
            [np.atleast_2d(table.columns.get(key, blank)) for key in ("coef", "lower", "upper", "p")]
        )
        if exponentiate:
            with np.errstate(over="ignore"):
                self.values[:3] = np.exp(self.values[:3])

    def of(self, entry: Entry, line: Line, columns: list[str], k: int) -> Estimate:
        """`columns` are those of the model that has the entry. `k` counts a multinomial's classes after the first."""
        if line.column is not None:
            return Estimate("estimate", *self.values[:, k, self.places[columns[line.column]]].tolist())
        if not entry.is_curve:
            return Estimate("reference", float(self.exponentiate))
        fit, positions = self.fit, self.positions[k, [self.places[columns[j]] for j in entry.columns]]
        positions = positions[fit.free[positions]]
        if fit.covariance is None or not len(positions):
            return Estimate("curve")
        return Estimate("curve", p=fit.covariance.test(fit.theta, positions).p)


def printed(value: Estimate, is_ratio: bool, digits: int = 2) -> str:
    """As in "2.02 (1.08–3.78)", with more digits where these would not tell the estimate from its limits or from 0."""
    if value.kind == "reference":
        return f"{value.estimate:g} (reference)"
    if value.kind == "curve":
        return "curve" if math.isnan(value.p) else f"curve (p {printed_p(value.p, '= ')})".replace("<", "< ")
    if math.isnan(value.estimate):
        return "not estimable"
    numbers = [value.estimate] if math.isnan(value.lower) else [value.estimate, value.lower, value.upper]
    for places in range(digits, digits + _MOST_EXTRA_DIGITS + 1):
        texts = [_number(number, places, is_ratio) for number in numbers]
        if len(set(texts)) == len(set(numbers)):
            break
    return texts[0] + (f" ({texts[1]}{'–' if is_ratio else ' to '}{texts[2]})" if texts[1:] else "")


def _number(value: float, places: int, is_ratio: bool) -> str:
    if is_ratio and 0 < value < 10.0**-places:
        text = f"{value:.1e}" if value < 1e-4 else f"{value:.2g}"
    else:
        text = f"{value:.1e}" if abs(value) >= 1e6 else f"{value:z.{places}f}"
    return text.replace("inf", "∞").replace("-", "−")


def printed_p(p: float, equals: str = "") -> str:
    return "" if math.isnan(p) else "<0.001" if p < 0.001 else f"{equals}{p:.3f}"
