"""What a fit found, as a plain object. All inference starts from it, and only `training` holds anything of length n."""

import math
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from logreg.data.new_rows import Reader
from logreg.data.training import Training
from logreg.families import Family
from logreg.families.theta import INTERCEPT, Places, has_constant
from logreg.inference import sums
from logreg.inference.covariance import Covariance
from logreg.inference.estimability import Aliasing

if TYPE_CHECKING:
    from logreg.data.formula import Coding

ERRORS = {
    "model": "observed information",
    "robust": "robust (HC0)",
    "sampling": "robust (HC0), for sampling weights",
    "cluster": "clustered",
}
SOURCES = ("formula", "frame", "array", "libsvm")


@dataclass(frozen=True, kw_only=True, eq=False)
class Equation:
    """All that it takes to predict: how a row's columns are made, and their coefficients."""

    family: Family
    classes: list
    outcome: str
    columns: list[str]
    intercept: bool
    source: str  # one of SOURCES: how the columns of new data are found
    trials: str | None  # a column's name; "" if the values were given directly; None if not used
    offset: str | None  # likewise
    coding: "Coding | None" = field(repr=False)

    theta: np.ndarray  # see Places
    aliasing: Aliasing
    notes: list[str] = field(default_factory=list)

    @cached_property
    def places(self) -> Places:
        return Places(self.family, len(self.columns))

    @cached_property
    def reader(self) -> Reader:
        return Reader(**{each.name: getattr(self, each.name) for each in fields(Reader)})

    @property
    def has_constant(self) -> bool:
        return has_constant(self.family, self.intercept)

    @property
    def names(self) -> list[str]:
        return [INTERCEPT] * self.intercept + self.columns

    @property
    def variables(self) -> list[str]:
        """The names that have an effect of their own."""
        if self.coding is None:
            return list(self.columns)
        in_terms = {name for term in self.coding.terms for name in term.variables}
        return [name for name, each in self.coding.variables.items() if name in in_terms and each.kind != "other"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Fit(Equation):
    """The names of its fields are part of the saved format."""

    weighting: str | None  # "weights" or "sampling_weights"
    firth: bool
    alpha: float
    l1_ratio: float
    bounded: bool  # some coefficient rests on a bound

    free: np.ndarray  # marks the entries of theta that were estimated
    aliased: list[str]
    covariance: Covariance | None
    no_errors: str | None  # why there is no covariance
    errors: str  # a key of ERRORS
    n_clusters: int | None

    loss: float  # the weighted sum of the rows' losses
    loglik: float
    deviance: float
    null_loglik: float
    null_deviance: float

    n_obs: int
    total_weight: float
    class_counts: list[float]
    dropped: dict[str, int]  # missing values in each column
    n_dropped: int

    history: np.ndarray
    n_iter: int
    converged: bool

    training: Training | None = field(default=None, repr=False)

    @property
    def positions(self) -> np.ndarray:
        """Where the entries of `coef` are in θ."""
        return self.places.of_coef(self.intercept)

    @property
    def coef(self) -> np.ndarray:
        return np.where(self.free, self.theta, np.nan)[self.positions]

    @property
    def n_parameters(self) -> int:
        return int(np.count_nonzero(self.free))

    @property
    def penalised(self) -> bool:
        """Whether the estimate is something other than the likelihood's own maximum, Firth's apart."""
        return self.alpha > 0 or self.bounded

    def _criterion(self, cost: float) -> float:
        if self.penalised or self.weighting == "sampling_weights":
            return math.nan
        return cost * self.n_parameters - 2 * self.loglik

    @property
    def aic(self) -> float:
        return self._criterion(2)

    @property
    def bic(self) -> float:
        return self._criterion(math.log(self.total_weight))

    @property
    def pseudo_r2(self) -> float:
        """From the losses, which unlike `loglik` are the same for trials as for their rows written out."""
        null_loss = self.loss + (self.loglik - self.null_loglik)
        return 1 - self.loss / null_loss if self.classes and null_loss else math.nan

    def require_covariance(self) -> Covariance:
        if self.covariance is None:
            raise ValueError(self.no_errors)
        return self.covariance

    def without_rows(self) -> "Fit":
        return replace(self, training=None)

    def require_training(self, purpose: str) -> Training:
        if self.training is None:
            raise ValueError(
                f"{purpose} needs the training rows, which a saved model does not hold, nor a pickled one: fit it again"
            )
        return self.training

    def has_intact_rows(self) -> bool:
        """X is never copied, so the user may have written to it since the fit."""
        if self.training is None:
            return False
        rows = self.training.rows
        loss = rows.reduce(sums.total_loss, self.family, self.theta)
        if math.isclose(loss, self.loss, rel_tol=1e-9, abs_tol=1e-9):
            return True
        rounding = sums.score_rounding(rows, self.family, np.abs(self.theta))
        return abs(loss - self.loss) <= 4 * rounding * (abs(self.loss) + self.total_weight)

    def intact_training(self, purpose: str, in_memory: bool = False, with_frame: bool = False) -> Training:
        """The training rows, once it is sure that they are still those of the fit."""
        training = self.require_training(purpose)
        if in_memory:
            training.marks(purpose)
        if not self.has_intact_rows() or (with_frame and not training.frame_is_intact()):
            raise ValueError(f"{purpose} needs the training rows, but they were changed after the fit: fit again")
        return training
