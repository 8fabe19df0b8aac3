"""A fitted model: the one face on its estimates, inference and predictions."""

import math
import os
from collections.abc import Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import numpy as np

from logreg.data.new_rows import Observed, inputs, observed
from logreg.data.training import Training
from logreg.families import Family, builtin
from logreg.families.theta import INTERCEPT, Places, has_constant
from logreg.inference import comparisons, effects, influence, tables
from logreg.inference.sums import total_loss
from logreg.model import prediction
from logreg.model.state import State
from logreg.model.summary import Summary, summarise, title

if TYPE_CHECKING:
    import pandas as pd

    from logreg.data.formula import Coding, Frame


def _from_state(name: str, doc: str) -> Any:
    return property(lambda model: getattr(model.state, name), doc=doc)


class Model:
    """What `logreg.fit` and `logreg.load` return.

    The state alone gives the summary, the Wald tables and predictions. The other methods read the
    training rows, which a loaded model does not have.
    """

    loglik = _from_state("loglik", "The log-likelihood at the estimate, without any penalty.")
    deviance = _from_state("deviance", "Twice the log-likelihood's shortfall from the saturated model's.")
    null_deviance = _from_state("null_deviance", "The deviance with only the intercept and the offset.")
    n_obs = _from_state("n_obs", "The number of rows used.")
    aliased = _from_state("aliased", "The columns that have no estimate, being collinear with earlier ones.")
    history = _from_state("history", "The objective at each of the solver's iterations.")
    converged = _from_state("converged", "False if max_iter stopped the solver.")

    def __init__(
        self,
        state: State,
        coding: "Coding | None" = None,
        family: Family | None = None,
        training: Training | None = None,
    ) -> None:
        self.state, self.coding, self.training = state, coding, training
        self.family = family or builtin(state.family, state.link, len(state.classes))
        self.layout = Places(self.family, len(state.columns))

    def __repr__(self) -> str:
        what = self.state.outcome if self.coding is None else self.coding.formula
        return f"<Model: {title(self)}; {what}; {self.n_obs:,} rows>"

    # Estimates

    @property
    def names(self) -> list[str]:
        return [INTERCEPT] * self.state.intercept + self.state.columns

    @property
    def classes(self) -> np.ndarray:
        return np.array(self.state.classes)

    @property
    def positions(self) -> np.ndarray:
        """Where the entries of `coef` are in `state.theta`."""
        return self.layout.of_coef(self.state.intercept)

    @property
    def coef(self) -> np.ndarray:
        """In the order of `names`, NaN if aliased; a multinomial has a row for each class after the first."""
        return np.where(self.state.free, self.state.theta, np.nan)[self.positions]

    @property
    def cutpoints(self) -> np.ndarray | None:
        positions = self.layout.of_cutpoints()
        return self.state.theta[positions] if len(positions) else None

    @property
    def has_constant(self) -> bool:
        return has_constant(self.family, self.state.intercept)

    @property
    def has_errors(self) -> bool:
        return self.state.covariance is not None

    @property
    def has_odds(self) -> bool:
        return self.state.link == "logit" and self.family.classes > 0

    def free_covariance(self) -> np.ndarray:
        """The covariance of the estimated entries of θ, or the error that says why there is none."""
        if self.state.covariance is None:
            raise ValueError(self.state.no_errors)
        return self.state.covariance

    def errors_at(self, positions: np.ndarray) -> np.ndarray:
        errors = np.full(self.layout.size, np.nan)
        errors[self.state.free] = np.sqrt(np.maximum(self.free_covariance().diagonal(), 0))
        return errors[positions]

    @property
    def se(self) -> np.ndarray:
        return self.errors_at(self.positions)

    @property
    def cov(self) -> np.ndarray:
        """The covariance of `coef.ravel()`."""
        covariance, positions = self.free_covariance(), self.positions.ravel()
        estimated = self.state.free[positions]
        kept = np.cumsum(self.state.free)[positions[estimated]] - 1
        cov = np.full((len(positions), len(positions)), np.nan)
        cov[np.ix_(estimated, estimated)] = covariance[np.ix_(kept, kept)]
        return cov

    @property
    def n_parameters(self) -> int:
        return int(np.count_nonzero(self.state.free))

    def _criterion(self, cost: float) -> float:
        if self.state.penalised or self.state.weighting == "sampling_weights":
            return math.nan
        return cost * self.n_parameters - 2 * self.loglik

    @property
    def aic(self) -> float:
        """NaN with a penalty or sampling weights, where counting parameters does not measure the optimism."""
        return self._criterion(2)

    @property
    def bic(self) -> float:
        return self._criterion(math.log(self.state.total_weight))

    @property
    def pseudo_r2(self) -> float:
        """McFadden's: 1 − loglik / the null model's."""
        return 1 - self.loglik / self.state.null_loglik if self.state.classes else math.nan

    # The training rows

    @property
    def has_data(self) -> bool:
        return self.training is not None

    @property
    def rows(self) -> np.ndarray:
        """Marks the input's rows that were used."""
        return self._kept("rows").marks("rows").copy()

    @property
    def frame(self) -> "Frame | None":
        return None if self.training is None else self.training.frame

    def _kept(self, purpose: str) -> Training:
        if self.training is None:
            raise ValueError(f"{purpose} needs the training rows, which a saved model does not hold: fit it again")
        return self.training

    def data_in_memory(self, purpose: str) -> Training:
        self._kept(purpose).marks(purpose)
        return self.data(purpose)

    def __getstate__(self) -> dict[str, Any]:
        """Rows in a temporary file or on a cluster stay behind."""
        is_elsewhere = self.training is not None and self.training.used is None
        return vars(self) | {"training": None} if is_elsewhere else vars(self)

    def data(self, purpose: str) -> Training:
        """The training rows, once it is sure that they are still those of the fit."""
        training = self._kept(purpose)
        # X is never copied, so the user may have written to it since.
        loss = training.rows.reduce(total_loss, self.family, self.state.theta)
        if not math.isclose(loss, self.state.loss, rel_tol=1e-9, abs_tol=1e-9):
            raise ValueError(f"{purpose} needs the training rows, but they were changed after the fit: fit again")
        return training

    # Inference

    def summary(self, level: float = 0.95, method: str = "wald") -> Summary:
        return summarise(self, level, method)

    def table(self, level: float = 0.95, method: str = "wald") -> "pd.DataFrame":
        """Coefficients with errors, tests and intervals. With "profile" the tests are likelihood ratios."""
        return tables.coefficient_table(self, level, method).frame()

    def cutpoint_table(self, level: float = 0.95, method: str = "wald") -> "pd.DataFrame":
        if self.cutpoints is None:
            raise ValueError("only an ordinal model has cutpoints")
        return tables.cutpoint_table(self, level, method).frame().drop(columns=["z", "p"], errors="ignore")

    def odds_ratios(self, level: float = 0.95, method: str = "wald") -> "pd.DataFrame":
        """exp(coef) for each slope, with its interval."""
        return tables.odds_ratio_table(self, level, method).frame()

    def conf_int(self, level: float = 0.95, method: str = "wald") -> np.ndarray:
        """The lower and upper limit of each coefficient, by "wald" or "profile"."""
        return tables.intervals(self, self.positions, level, method)

    def lr_test(self, smaller: "Model") -> comparisons.Test:
        """The likelihood-ratio test against a model nested in this one and fitted on the same rows."""
        return comparisons.lr_test(self, smaller)

    def drop1(self) -> "pd.DataFrame":
        """A test of each term that no interaction contains."""
        return comparisons.drop1(self).frame().astype({"df": int})

    @property
    def variables(self) -> list[str]:
        """The names that `marginal_effects` and `effect` take."""
        return effects.variables(self)

    def marginal_effects(self, level: float = 0.95, variables: Sequence[str] | None = None) -> "pd.DataFrame":
        """Each variable's average effect on the probability: a slope for a number, a change for a factor."""
        return effects.marginal_effects(self, level, variables).frame()

    def effect(self, variable: str, values: Any = None, level: float = 0.95) -> "pd.DataFrame":
        """The probability and its band along one variable, the others at their mean or commonest level."""
        return prediction.effect(self, variable, values, level)

    def residuals(self, kind: str = "deviance") -> np.ndarray:
        """The "deviance", "pearson" or "response" residual of each row used."""
        return influence.residuals(self, kind)

    def influence(self) -> "pd.DataFrame":
        """Each row's fitted value, residuals, leverage and Cook's distance, by its position in the input."""
        return influence.influence(self)

    # Prediction. Without `new`, for the rows used in the fit.

    def predict_proba(self, new: Any = None, *, offset: Any = None) -> np.ndarray:
        """A column for each class; NaN in a row with a missing value."""
        if not self.state.classes:
            raise ValueError("this likelihood has no classes; predict() gives its mean")
        return prediction.predict(self, new, offset)

    def predict(self, new: Any = None, threshold: float = 0.5, *, offset: Any = None) -> np.ndarray:
        """The class of each row, or the mean for a likelihood without classes."""
        return self.classify(prediction.predict(self, new, offset), threshold)

    def classify(self, probabilities: np.ndarray, threshold: float = 0.5) -> np.ndarray:
        """Of two classes the second, where its probability exceeds `threshold`; of more, the likeliest."""
        return prediction.classify(self, probabilities, threshold)

    def predict_interval(self, new: Any = None, level: float = 0.95, *, offset: Any = None) -> prediction.Interval:
        """The probabilities with their confidence limits, each in the shape of `predict_proba`."""
        return prediction.predict_interval(self, new, level, offset)

    def observed(self, new: Any = None) -> Observed:
        """The outcomes and weights to hold against `predict_proba(new)`."""
        return observed(self, new)

    def inputs(self, outcome: bool = False) -> dict[str, list | None]:
        """The columns that new data must have, each with its levels, or None for a number."""
        return inputs(self, outcome)

    # Saving

    def save(self, path: str | os.PathLike) -> None:
        """Write the model as JSON, without its rows; `logreg.load` reads it back."""
        from logreg.model.saving import save

        save(self, path)

    def to_state(self) -> dict[str, Any]:
        if not self.family.classes:
            raise ValueError("a model with a derived likelihood cannot be saved as data; pickle it instead")
        return {
            "names": self.names,
            "coef": self.coef,
            "se": self.se if self.has_errors else None,
            **vars(self.state),
            "coding": None if self.coding is None else self.coding.to_state(),
        }

    @classmethod
    def from_state(cls, saved: dict[str, Any]) -> "Model":
        state, coding = State(**{field.name: saved[field.name] for field in fields(State)}), None
        if state.source == "formula":
            from logreg.data.formula import Coding

            coding = Coding.from_state(saved["coding"])
            if list(coding.names) != state.columns:
                raise ValueError("the model's formula does not give its columns")
        model = cls(state, coding)
        state.check(model.layout.size)
        return model
