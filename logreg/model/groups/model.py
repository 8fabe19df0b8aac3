"""A fitted model with groups, as users see it."""

from typing import Any

import numpy as np
import pandas as pd

from logreg.data.formula.groups import CONDITIONAL, MIXED
from logreg.inference import influence
from logreg.inference.groups import effects, nested, variances  # noqa: F401  (effects registers its methods)
from logreg.inference.groups.fit import GroupedFit
from logreg.inference.nested import Test
from logreg.model.display import Summary
from logreg.model.groups import summary
from logreg.model.groups.choice import predicted_events
from logreg.model.groups.state import grouped_fit_from  # which also registers how such a fit is saved
from logreg.model.model import Model, fit_of


class GroupedModel(Model):
    """What `logreg.fit` returns for a formula with random effects, strata() or absorbed factors."""

    _fit: GroupedFit

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> "GroupedModel":
        return cls(grouped_fit_from(state))

    def __repr__(self) -> str:
        fit = self._fit
        return f"<Model: {summary.title(fit)}; {fit.coding and fit.coding.formula}; {fit.n_obs:,} rows>"

    @property
    def rows(self) -> np.ndarray:
        """Marks the input's rows that were used, which leaves out those of groups with one outcome."""
        used, seen = super().rows, self._fit.seen
        used[used.copy()] = seen and seen.kept
        return used

    @property
    def variances(self) -> pd.DataFrame:
        """A row for each random term, with its standard deviation and a 95% interval."""
        return variances.variances(self._fit, 0.95)

    @property
    def icc(self) -> dict[str, float]:
        """Each grouping factor's share of the variance on the latent scale: its intraclass correlation."""
        return variances.intraclass(self._fit)

    def correlations(self, group: str) -> pd.DataFrame:
        """The correlations of one factor's random terms."""
        return variances.correlations(self._fit, group)

    def group_effects(self, group: str, level: float = 0.95) -> pd.DataFrame:
        """Each level's random effects with their errors, given the data; or an absorbed factor's coefficients."""
        return variances.group_effects(self._fit, group, level)

    def summary(self, level: float = 0.95, method: str | None = None) -> Summary:
        return summary.summarise(self._fit, level, method)

    def lr_test(self, smaller: Model) -> Test:
        return nested.lr_test(self._fit, fit_of(smaller, "lr_test()"))

    def drop1(self) -> pd.DataFrame:
        """A test of each term that no interaction contains, and of each random term."""
        return nested.drop1(self._fit).frame().astype({"df": int})

    def effect(
        self, variable: str, values: Any = None, level: float = 0.95, *, by: Any = None, at: Any = None
    ) -> pd.DataFrame:
        """The prediction for a new group along one variable."""
        if self._fit.kind != MIXED:
            self._fit.refuse("effect()")
        return super().effect(variable, values, level, by=by, at=at)

    def predict(
        self, new: Any = None, threshold: float | None = None, *, offset: Any = None, unseen: str = "error"
    ) -> np.ndarray:
        """With strata() and no `threshold`, the event goes to each set's likeliest row. Otherwise as for any model."""
        if threshold is not None or self._fit.kind != CONDITIONAL:
            return super().predict(new, 0.5 if threshold is None else threshold, offset=offset, unseen=unseen)
        return predicted_events(self._fit, new, offset, unseen)

    def residuals(self, kind: str = "deviance") -> np.ndarray:
        """Each used row's residual from `predict_proba()`, which includes its groups' effects."""
        return influence.residuals(self._fit.given_effects("residuals()"), kind)
