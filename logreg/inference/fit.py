"""What a fit found, as a plain object. All inference starts from it, and only `training` holds anything of length n."""

import math
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from logreg.data.new_rows import NewRows, Reader
from logreg.data.outcome import is_pseudo_likelihood
from logreg.data.predictors import Predictors
from logreg.data.training import Training
from logreg.engine.cross_validation import CrossValidation
from logreg.families import Family
from logreg.families.theta import INTERCEPT, Places, has_constant
from logreg.inference import sums
from logreg.inference.covariance import Covariance
from logreg.inference.distribution import Distribution
from logreg.inference.estimability import Aliasing
from logreg.rows.block import Block

if TYPE_CHECKING:
    from logreg.data.formula import Coding

ERRORS = {
    "model": "observed information",
    "robust": "robust (HC0)",
    "sampling": "robust (HC0), for sampling weights",
    "cluster": "clustered",
    "pooled": "Rubin's rules",
}
SOURCES = ("formula", "frame", "array", "libsvm")


def fields_of(kind: Any, source: object) -> dict[str, Any]:
    """The arguments that make the dataclass `kind` from the attributes of `source`. Nothing is copied."""
    return {each.name: getattr(source, each.name) for each in fields(kind)}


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
        return Reader(**fields_of(Reader, self))

    @cached_property
    def predictors(self) -> Predictors | None:
        return Predictors.of(self.family, self.coding)

    @property
    def group_kind(self) -> str | None:
        """For a model with groups: mixed, conditional or absorbed."""
        return None

    def scores(self, rows: NewRows) -> np.ndarray:
        """The linear predictors z[channel, row], with the offset."""
        return rows.matrix.scores(*self.places.split(self.theta), rows.offset)

    def is_constant(self, channel: int) -> bool:
        """Whether a further parameter has one value for all rows."""
        return self.predictors is None or self.predictors.positions_of(channel).tolist() == [channel]

    @property
    def has_constant(self) -> bool:
        return has_constant(self.family, self.intercept)

    @property
    def names(self) -> list[str]:
        if self.predictors:
            return self.predictors.names(self.columns)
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
    standardized: bool = False
    cv: CrossValidation | None = None  # the search that chose alpha
    bounded: bool  # some coefficient rests on a bound

    free: np.ndarray  # marks the entries of theta that were estimated
    aliased: list[str]
    edges: dict[str, int]  # the further parameters that are held at the lower (-1) or upper (1) end of their range
    covariance: Covariance | None
    no_errors: str | None  # why there is no covariance
    errors: str  # a key of ERRORS
    n_clusters: int | None = None  # the fewest in any way of clustering
    cluster_counts: list[int] = field(default_factory=list)  # in each way
    n_strata: int | None = None

    loss: float  # the weighted sum of the rows' losses
    loglik: float
    deviance: float
    null_loglik: float
    null_deviance: float

    n_obs: int
    total_weight: float
    class_counts: list[float]
    column_means: list[float]  # of the likelihood's further columns
    dropped: dict[str, int]  # missing values in each column
    n_dropped: int

    history: np.ndarray
    n_iter: int
    converged: bool

    training: Training | None = field(default=None, repr=False)

    @property
    def positions(self) -> np.ndarray:
        """Where the entries of `coef` are in θ."""
        return self.predictors.positions if self.predictors else self.places.of_coef(self.intercept)

    @property
    def estimates(self) -> np.ndarray:
        """θ, with NaN where there is no estimate."""
        return np.where(self.free, self.theta, np.nan)

    @property
    def coef(self) -> np.ndarray:
        return self.estimates[self.positions]

    @cached_property
    def at_edge(self) -> np.ndarray:
        """Marks the entries of θ that would be free, had their parameter not run to an edge."""
        marks = np.zeros(len(self.theta), dtype=bool)
        for channel, parameter in enumerate(self.family.parameters, 1):
            if parameter.name in self.edges:
                marks[self.predictors.positions_of(channel) if self.predictors else channel] = True
        marks[self.places.of_columns(self.aliasing.columns)] = False
        return marks

    @property
    def n_parameters(self) -> int:
        """One at its edge was estimated too."""
        return int(np.count_nonzero(self.free | self.at_edge))

    @property
    def is_pseudo(self) -> bool:
        """Whether the objective is not the likelihood of the data, though its maximum is a sound estimate."""
        return self.weighting == "sampling_weights" or is_pseudo_likelihood(self.family)

    @property
    def penalised(self) -> bool:
        """Whether the estimate is something other than the likelihood's own maximum, Firth's apart."""
        return self.alpha > 0 or self.bounded

    def _criterion(self, cost: float) -> float:
        if self.penalised or self.is_pseudo:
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

    def require_odds(self, instead: str) -> None:
        if not self.family.has_odds:
            raise ValueError(f"odds ratios need the logit link, with no further parameter; {instead} works with any")

    @property
    def distribution(self) -> Distribution:
        """Where every Wald interval and p-value of this fit gets its quantiles and tail areas."""
        return Distribution() if self.covariance is None else self.covariance.distribution

    @property
    def errors_label(self) -> str:
        """The kind of standard errors, in words."""
        counts = [" × ".join(f"{count:,}" for count in self.cluster_counts) + " clusters"] * bool(self.cluster_counts)
        counts += [f"{self.n_strata:,} {'stratum' if self.n_strata == 1 else 'strata'}"] if self.n_strata else []
        name = ERRORS[self.errors] if (df := self.distribution.df) is None else "survey design"
        name += f" ({' in '.join(counts)})" if counts else ""
        return name if df is None else f"{name}, t tests with {df:,} degree{'s' * (df != 1)} of freedom"

    def without_rows(self) -> "Fit":
        return replace(self, training=None)

    def require_training(self, purpose: str) -> Training:
        if self.training is None:
            raise ValueError(
                f"{purpose} needs the training rows, which a saved model does not hold, nor a pickled one: fit it again"
            )
        return self.training

    def own_rows(self, purpose: str) -> tuple[Block, NewRows]:
        """The rows used, as the fit and as prediction take them."""
        block = self.intact_training(purpose, in_memory=True).block()
        return block, NewRows.of(block)

    def given_effects(self, purpose: str) -> "Fit":
        """An ordinary fit on the rows used, with any groups' effects in its offset."""
        return self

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
