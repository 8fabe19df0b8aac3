"""`logreg.pool`, and the model that it returns."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from logreg.inference.pooling import PooledFit, pool_fits
from logreg.inference.rubin import combine
from logreg.model.display import Summary
from logreg.model.model import Model, fit_of
from logreg.model.saving.state import state_of
from logreg.model.summary import title

if TYPE_CHECKING:
    import pandas as pd


def pool(models: Iterable[Model], df: float | None = None) -> "PooledModel":
    """Combine one model's fits to several imputed data sets, by Rubin's rules.

    Args:
        models: Two or more results of `logreg.fit` or `logreg.load`.
        df: The degrees of freedom that complete data would have. By default they are a survey design's, or else
            the rows less the parameters. `math.inf` gives the large-sample rules.

    Raises:
        ValueError: The models' coefficients do not mean the same, or have no standard errors.
    """
    if isinstance(models, str) or not isinstance(models, Iterable):
        raise ValueError("pool() takes a list of models, one for each imputed data set, as in pool([a, b])")
    return PooledModel(pool_fits([fit_of(model, "pool()") for model in models], df))


class PooledModel(Model):
    """What `logreg.pool` returns. Its predictions are those of the mean coefficients."""

    _fit: PooledFit

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}; pooled over {len(self._fit.fits):,} data sets>"

    @property
    def models(self) -> list[Model]:
        """The fit to each data set."""
        if not self._fit.has_groups:
            return list(map(Model, self._fit.fits))
        from logreg.model.groups.model import GroupedModel

        return list(map(GroupedModel, self._fit.fits))

    def summary(self, level: float = 0.95, method: str | None = None) -> Summary:
        fit, plain = self._fit, super().summary(level, method)
        name = self.models[0].summary(level, "wald").title if fit.has_groups else title(fit)
        df = fit.require_covariance().df
        facts = [
            ("Imputed data sets", f"{len(fit.fits):,}"),
            ("Complete-data df", f"{math.inf if df is None else df:,.10g}"),
        ]
        notes = ["fmi is the fraction of the information on an estimate that is missing."]
        notes += ["The groups' effects and their variances are not pooled: see each of .models."] * fit.has_groups
        return replace(plain, title=f"{name}, pooled", quality=facts + plain.quality, notes=plain.notes + notes)

    def effect(self, *args: Any, **options: Any) -> "pd.DataFrame":
        self._fit.require_no_groups("effect()")
        return super().effect(*args, **options)

    # An average over the rows is made in each data set, and those averages are pooled.

    def margins(
        self, variable: Any = None, values: Any = None, *, by: Any = None, at: Any = None, level: float = 0.95
    ) -> "pd.DataFrame":
        frames = [each.margins(variable, values, by=by, at=at, level=level) for each in self.models]
        if unequal := _unequal_values(frames, variable):
            frames = [each.margins(variable, by=by, at={**(at or {}), **unequal}, level=level) for each in self.models]
        frame = self._pooled(frames, level)
        if self._fit.classes or not self._fit.family.is_derived:
            frame[["lower", "upper"]] = frame[["lower", "upper"]].clip(0, 1)
        return frame

    def compare(self, *args: Any, level: float = 0.95, **options: Any) -> "pd.DataFrame":
        frames = [each.compare(*args, level=level, **options) for each in self.models]
        return self._pooled(frames, level, is_ratio=frames[0].attrs["scale"] != "difference")

    def marginal_effects(self, level: float = 0.95, *args: Any, **options: Any) -> "pd.DataFrame":
        return self._pooled([each.marginal_effects(level, *args, **options) for each in self.models], level)

    def _pooled(self, frames: Sequence["pd.DataFrame"], level: float, is_ratio: bool = False) -> "pd.DataFrame":
        """Each frame's first column is the estimate. A ratio's standard error is that of its logarithm."""
        pooled = frames[0].copy()
        if not all(frame.index.equals(pooled.index) for frame in frames):
            raise ValueError(
                "the data sets give results for different values or subgroups, which cannot be pooled. Name the "
                "values, and choose subgroups that occur in every set"
            )
        estimates, errors = (np.array([frame[name] for frame in frames]) for name in (pooled.columns[0], "se"))
        df = self._fit.require_covariance().df
        estimate, se, distribution = combine(np.log(estimates) if is_ratio else estimates, errors, df)
        columns = {pooled.columns[0]: estimate, **distribution.wald(estimate, se, level)}
        for name in pooled.columns:
            pooled[name] = np.exp(columns[name]) if is_ratio and name not in ("se", "p") else columns[name]
        return pooled


def _unequal_values(frames: Sequence["pd.DataFrame"], variable: Any) -> dict[str, list]:
    """The first data set's values of each variable whose default ones, such as its quartiles, depend on the set."""
    names = [] if variable is None else variable if isinstance(variable, list | tuple) else [variable]
    places = {name: place for place, name in enumerate(frames[0].index.names)}  # the last, as by= may repeat a name
    found = {name: [frame.index.unique(places[name]).tolist() for frame in frames] for name in names}
    return {name: first for name, (first, *others) in found.items() if any(each != first for each in others)}


@state_of.register
def _state_of(fit: PooledFit) -> dict[str, Any]:
    """The fits are saved, and are pooled again when they are loaded."""
    covariance, shown = fit.require_covariance(), ("names", "coef", "se")
    states = [{name: value for name, value in state_of(each).items() if name not in shown} for each in fit.fits]
    own = dict(zip(shown, (fit.names, fit.coef, covariance.errors_at(fit.positions)), strict=True))
    return own | {"df": math.inf if covariance.df is None else covariance.df, "pooled": states}
