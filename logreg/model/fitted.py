"""One interface for a `Model` and for an estimator, for the command and the plots."""

from typing import Any

import numpy as np

from logreg.data.new_rows import Observed
from logreg.families import builtin
from logreg.families.constants import with_parameters
from logreg.inference.estimability import Aliasing
from logreg.inference.fit import Equation
from logreg.model import prediction
from logreg.model.model import Model, fit_of


class Fitted:
    """Either kind predicts from its `Equation`, so a table is read, and a missing value treated, in one way."""

    def __init__(self, fitted: Any, unseen: str = "error") -> None:
        self.equation = equation = fit_of(fitted) if isinstance(fitted, Model) else _equation_of(fitted)
        self.classes, self.columns, self.notes = equation.classes, equation.reader.array_columns, equation.notes
        self.by_name, self.has_formula = equation.source != "array", equation.coding is not None
        self.unseen = unseen
        equation.reader.treating(unseen, True)  # a rule that the model cannot follow is refused before any row is read

    @property
    def variables(self) -> list[str]:
        return self.equation.variables

    def inputs(self, outcome: bool = False) -> dict[str, list | None]:
        """The columns that new data must have, each with its levels, or None for a number."""
        return self.equation.reader.inputs(outcome)

    def predict_proba(self, new: Any) -> np.ndarray:
        """For a table, or an array or sparse matrix of the columns in order. NaN in a row with a missing value."""
        return prediction.predict(self.equation, new, None, self.unseen)

    def observed(self, new: Any) -> Observed:
        return prediction.observed(self.equation, new, self.unseen)

    def losses(self, new: Any, y: np.ndarray, offset: Any = None) -> np.ndarray:
        """The negative log-likelihood of each row of a table at these outcomes; NaN where a value is missing."""
        return prediction.losses(self.equation, new, y, offset, self.unseen)


def _equation_of(estimator: Any) -> Equation:
    state = estimator.to_state()
    classes, coef, names = state["classes_"].tolist(), state["coef_"], state.get("feature_names_in_")
    plain = builtin("binomial" if len(coef) == 1 else "multinomial", "logit", len(classes))
    family = getattr(estimator, "family_", plain)
    constants = with_parameters(state["intercept_"], family, state.get("parameters_", {}))
    return Equation(
        family=family,
        classes=classes,
        outcome="y",
        columns=[f"x{j + 1}" for j in range(coef.shape[1])] if names is None else names.tolist(),
        intercept=True,
        source="array" if names is None else "frame",
        trials=None,
        offset=None,
        coding=None,
        theta=np.concatenate([constants, coef], axis=None, dtype=np.float64),
        aliasing=Aliasing.none(coef.shape[1]),
    )
