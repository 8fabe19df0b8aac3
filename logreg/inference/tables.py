"""Tables of estimates. They stay plain arrays until a data frame is asked for."""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from logreg.inference.covariance import NO_DF, SINGULAR
from logreg.inference.estimability import warn
from logreg.inference.fit import Fit
from logreg.inference.normal import critical_value, two_sided_p

if TYPE_CHECKING:
    import pandas as pd

_MOST_WARNED = 3


@dataclass(frozen=True)
class Table:
    names: list[str]
    classes: list | None  # with classes, each column has a row of values for each class
    columns: dict[str, np.ndarray]
    level: float | None = None
    method: str | None = None  # None: estimates only
    notes: list[str] = field(default_factory=list)  # why some values are NaN
    letter: str = "z"  # heads the column "z" in print

    @property
    def caption(self) -> str | None:
        if self.level is None:
            return self.method
        return f"{100 * self.level:g}% {'Wald' if self.method == 'wald' else 'profile likelihood'}"

    def frame(self, index: "pd.Index | None" = None) -> "pd.DataFrame":
        """The rows are labelled by class and name, unless an index is given."""
        import pandas as pd

        from logreg.inference.frames import ResultFrame, headings

        if index is None and self.classes is None:
            index = pd.Index(self.names)
        elif index is None and self.classes is not None:
            codes = np.indices((len(self.classes), len(self.names))).reshape(2, -1)
            index = pd.MultiIndex([self.classes, self.names], codes, names=["class", "name"])
        values = np.column_stack([values.ravel() for values in self.columns.values()])
        frame = ResultFrame(values, index, headings(*self.columns, name=self.caption))
        frame.attrs = {"method": self.method, "level": self.level}
        if self.notes:
            frame.attrs["notes"] = self.notes
            more = [f'The table\'s attrs["notes"] has all {len(self.notes):,} reasons.']
            warn(" ".join(self.notes[:_MOST_WARNED] + more * (len(self.notes) > _MOST_WARNED)))
        return frame


def chosen_method(fit: Fit, method: str | None) -> str:
    if method is None:  # Firth's fits are for data so sparse that Wald's intervals and tests mislead
        return "profile" if fit.firth and fit.converged and fit.has_intact_rows() else "wald"
    if method not in ("wald", "profile"):
        raise ValueError(f'method must be "wald" or "profile", not {method!r}')
    return method


def intervals(fit: Fit, positions: np.ndarray, level: float, method: str) -> np.ndarray:
    """The lower and upper limits of some entries of θ, along a last axis."""
    covariance = fit.require_covariance()
    margin = covariance.distribution_at(positions).critical_value(level) * covariance.errors_at(positions)
    if method == "profile":
        from logreg.inference.profile import profile_intervals

        return profile_intervals(fit, positions, level)
    return np.stack([fit.theta[positions] - margin, fit.theta[positions] + margin], axis=-1)


def coefficient_table(fit: Fit, level: float, method: str | None, first: int = 0) -> Table:
    """Of the coefficients from the `first` on."""
    classes = fit.classes[1:] if fit.positions.ndim == 2 else None
    estimates = Table(fit.names[first:], classes, {"coef": fit.coef[..., first:]})
    return with_errors(fit, estimates, fit.positions[..., first:], level, method)


def cutpoint_names(classes: list) -> list[str]:
    return [f"{below}|{above}" for below, above in pairwise(classes)]


def cutpoint_table(fit: Fit, level: float, method: str | None) -> Table:
    positions = fit.places.of_cutpoints()
    if not len(positions):
        raise ValueError("only an ordinal model has cutpoints")
    names = cutpoint_names(fit.classes)
    return with_errors(fit, Table(names, None, {"coef": fit.theta[positions]}), positions, level, method, tested=False)


def with_errors(
    fit: Fit, estimates: Table, positions: np.ndarray, level: float, method: str | None, tested: bool = True
) -> Table:
    method = chosen_method(fit, method)
    critical_value(level)
    if fit.covariance is None and method == "wald":
        return estimates
    coef, covariance = estimates.columns["coef"], fit.require_covariance()
    errors = covariance.errors_at(positions)
    columns = {"coef": coef, **covariance.distribution_at(positions).wald(coef, errors, level)}
    columns |= covariance.details_at(positions)
    if method == "profile" and positions.size:
        from logreg.inference.profile import signed_roots

        columns["lower"], columns["upper"] = np.moveaxis(intervals(fit, positions, level, method), -1, 0)
        if tested:
            columns["z"] = signed_roots(fit, positions)
            columns["p"] = two_sided_p(columns["z"])
    if not tested:  # zero is no special value for a cutpoint or a further parameter
        columns["z"] = columns["p"] = np.full(len(coef), np.nan)
    unknown = np.count_nonzero(np.isnan(errors) & ~np.isnan(coef))
    notes = [f"{unknown:,} of the estimates have no standard error: {SINGULAR}."] if unknown else []
    notes += [NO_DF] * (covariance.df == 0)
    return replace(estimates, columns=columns, level=level, method=method, notes=notes, letter=fit.distribution.letter)


def odds_ratio_table(fit: Fit, level: float, method: str | None) -> Table:
    fit.require_odds("marginal_effects()")
    table = coefficient_table(fit, level, method, first=int(fit.intercept))
    titles = {"coef": "odds_ratio", "lower": "lower", "upper": "upper"}
    with np.errstate(over="ignore"):
        columns = {title: np.exp(table.columns[key]) for key, title in titles.items() if key in table.columns}
    if fit.covariance is not None:
        columns["p"] = table.columns["p"]
    return replace(table, columns=columns)
