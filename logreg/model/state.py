"""What a fit found, as plain values: enough to print and to predict, and nothing of length n."""

from dataclasses import dataclass

import numpy as np

ERRORS = {
    "model": "observed information",
    "robust": "robust (HC0)",
    "sampling": "robust (HC0), for sampling weights",
    "cluster": "clustered",
}
SOURCES = ("formula", "frame", "array", "libsvm")


@dataclass(frozen=True, kw_only=True, eq=False)
class State:
    """The result of a fit. The names of its fields are part of the saved format."""

    family: str
    link: str
    classes: list
    outcome: str
    columns: list[str]
    intercept: bool
    source: str  # one of SOURCES: how the columns of new data are found
    trials: str | None  # a column's name; "" if the values were given directly; None if not used
    offset: str | None  # likewise
    weighting: str | None  # "weights" or "sampling_weights"

    firth: bool
    alpha: float
    l1_ratio: float
    bounded: bool  # some coefficient rests on a bound

    theta: np.ndarray  # see Places
    free: np.ndarray  # marks the entries of theta that were estimated
    aliased: list[str]
    covariance: np.ndarray | None  # of the free entries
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
    notes: list[str]

    history: np.ndarray
    n_iter: int
    converged: bool

    @property
    def penalised(self) -> bool:
        """Whether the estimate is something other than the likelihood's own maximum, Firth's apart."""
        return self.alpha > 0 or self.bounded

    def check(self, size: int) -> None:
        """Refuse a loaded state whose parts do not belong together."""
        n_free = int(np.count_nonzero(self.free))
        agreed = {
            "theta": self.theta.shape == (size,) and self.theta.dtype == np.float64,
            "free": self.free.shape == (size,) and self.free.dtype == np.bool_,
            "covariance": self.covariance is None or self.covariance.shape == (n_free, n_free),
            "no_errors": (self.covariance is None) != (self.no_errors is None),
            "class_counts": len(self.class_counts) == len(self.classes),
            "aliased": set(self.aliased) <= set(self.columns),
            "errors": self.errors in ERRORS,
            "source": self.source in SOURCES,
        }
        for field, agrees in agreed.items():
            if not agrees:
                raise ValueError(f"the model's {field!r} does not agree with the rest of it")
