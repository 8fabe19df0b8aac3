"""Tables of estimates. They stay plain arrays until a data frame is asked for."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from logreg.inference.normal import critical_value, two_sided_p, wald

if TYPE_CHECKING:
    import pandas as pd

    from logreg.model.model import Model


@dataclass(frozen=True)
class Table:
    names: list[str]
    classes: list | None  # with classes, each column has a row of values for each class
    columns: dict[str, np.ndarray]
    level: float | None = None
    method: str | None = None  # None: estimates only

    @property
    def caption(self) -> str | None:
        if self.level is None:
            return self.method
        return f"{100 * self.level:g}% {'Wald' if self.method == 'wald' else 'profile likelihood'}"

    def frame(self) -> "pd.DataFrame":
        import pandas as pd

        if self.classes is None:
            index = pd.Index(self.names)
        else:
            codes = np.indices((len(self.classes), len(self.names))).reshape(2, -1)
            index = pd.MultiIndex([self.classes, self.names], codes, names=["class", "name"])
        values = np.column_stack([values.ravel() for values in self.columns.values()])
        frame = pd.DataFrame(values, index, pd.Index(list(self.columns), name=self.caption))
        frame.attrs = {"method": self.method, "level": self.level}
        return frame


def check_method(method: str) -> None:
    if method not in ("wald", "profile"):
        raise ValueError(f'method must be "wald" or "profile", not {method!r}')


def intervals(model: "Model", positions: np.ndarray, level: float, method: str) -> np.ndarray:
    """The lower and upper limits of some entries of θ, along a last axis."""
    check_method(method)
    margin = critical_value(level) * model.errors_at(positions)
    if method == "profile":
        from logreg.inference.profile import profile_intervals

        return profile_intervals(model, positions, level)
    estimate = model.state.theta[positions]
    return np.stack([estimate - margin, estimate + margin], axis=-1)


def coefficient_table(model: "Model", level: float, method: str) -> Table:
    classes = model.state.classes[1:] if model.positions.ndim == 2 else None
    return _table(model, Table(model.names, classes, {"coef": model.coef}), model.positions, level, method)


def cutpoint_table(model: "Model", level: float, method: str) -> Table:
    positions = model.layout.of_cutpoints()
    names = [f"{below}|{above}" for below, above in pairwise(model.state.classes)]
    estimates = Table(names, None, {"coef": model.state.theta[positions]})
    return _table(model, estimates, positions, level, method, tested=False)


def _table(
    model: "Model", estimates: Table, positions: np.ndarray, level: float, method: str, tested: bool = True
) -> Table:
    check_method(method)
    critical_value(level)
    if not model.has_errors and method == "wald":
        return estimates
    coef = estimates.columns["coef"]
    columns = {"coef": coef, **wald(coef, model.errors_at(positions), level)}
    if method == "profile":
        from logreg.inference.profile import signed_roots

        columns["lower"], columns["upper"] = np.moveaxis(intervals(model, positions, level, method), -1, 0)
        if tested:
            columns["z"] = signed_roots(model, positions)
            columns["p"] = two_sided_p(columns["z"])
    if not tested:  # zero is no special value for a cutpoint
        columns["z"] = columns["p"] = np.full(len(coef), np.nan)
    return replace(estimates, columns=columns, level=level, method=method)


def odds_ratio_table(model: "Model", level: float, method: str) -> Table:
    if not model.has_odds:
        raise ValueError("odds ratios need the logit link; marginal_effects() works with any")
    first = int(model.state.intercept)
    classes = model.state.classes[1:] if model.positions.ndim == 2 else None
    slopes = Table(model.names[first:], classes, {"coef": model.coef[..., first:]})
    table = _table(model, slopes, model.positions[..., first:], level, method)
    titles = {"coef": "odds_ratio", "lower": "lower", "upper": "upper"}
    with np.errstate(over="ignore"):
        columns = {title: np.exp(table.columns[key]) for key, title in titles.items() if key in table.columns}
    if model.has_errors:
        columns["p"] = table.columns["p"]
    return replace(table, columns=columns)
