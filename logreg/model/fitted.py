"""One interface for a `Model` and for an estimator, for the command and the plots."""

from typing import Any

import numpy as np

from logreg.data.new_rows import Observed
from logreg.families import builtin
from logreg.inference.estimability import Aliasing
from logreg.inference.fit import Equation
from logreg.model import prediction
from logreg.model.model import Model, fit_of


class Fitted:
    """Either kind predicts from its `Equation`, so a table is read, and a missing value treated, in one way."""

    def __init__(self, fitted: Any) -> None:
        self.equation = equation = fit_of(fitted) if isinstance(fitted, Model) else _equation_of(fitted.to_state())
        self.classes, self.columns, self.notes = equation.classes, equation.columns, equation.notes
        self.by_name, self.has_formula = equation.source != "array", equation.coding is not None

    @property
    def variables(self) -> list[str]:
        return self.equation.variables

    def inputs(self, outcome: bool = False) -> dict[str, list | None]:
        """The columns that new data must have, each with its levels, or None for a number."""
        return self.equation.reader.inputs(outcome)

    def predict_proba(self, new: Any) -> np.ndarray:
        """For a table, or an array or sparse matrix of the columns in order. NaN in a row with a missing value."""
        return prediction.predict(self.equation, new, None)

    def observed(self, new: Any) -> Observed:
        return prediction.observed(self.equation, new)

    choose = staticmethod(prediction.chosen_classes)


def _equation_of(state: dict[str, Any]) -> Equation:
    classes, coef, names = state["classes_"].tolist(), state["coef_"], state.get("feature_names_in_")
    return Equation(
        family=builtin("binomial" if len(coef) == 1 else "multinomial", "logit", len(classes)),
        classes=classes,
        outcome="y",
        columns=[f"x{j + 1}" for j in range(coef.shape[1])] if names is None else names.tolist(),
        intercept=True,
        source="array" if names is None else "frame",
        trials=None,
        offset=None,
        coding=None,
        theta=np.concatenate([state["intercept_"], coef], axis=None, dtype=np.float64),
        aliasing=Aliasing.none(coef.shape[1]),
    )
