"""`LogisticRegression`: scikit-learn's estimator on logreg's engine."""

from contextlib import ExitStack
from typing import Any, Self

import numpy as np

from logreg.data.training import Training
from logreg.engine.penalties.penalty import Penalty
from logreg.engine.solve import solve
from logreg.estimators import arguments
from logreg.estimators.base import LinearClassifier
from logreg.estimators.training import training_rows, warn_of_aliased
from logreg.families.theta import Places


class LogisticRegression(LinearClassifier):
    """Logistic regression for two or more classes, on dense or sparse X.

    It minimises Σ wᵢ lossᵢ + alpha (l1_ratio ‖β‖₁ + (1 − l1_ratio) ‖β‖²/2). The intercept is not penalised.

    Parameters
    ----------
    penalty : "l1", "l2", "elasticnet" or None
        The older way to set `l1_ratio`, or with None to set `alpha` to 0.
    alpha : float
        The strength of the penalty. With 0, separated data raise `SeparationError`.
    C : float
        1/alpha, in place of `alpha`.
    l1_ratio : float
        From 0 (ridge) to 1 (lasso).
    family : a likelihood of two classes from `logreg.derive`
        Its loss takes the place of the logistic loss.
    penalty_factor : array of shape (n_features,)
        Multiplies each column's penalty; 0 leaves a column unpenalised.
    bounds : (lower, upper)
        Limits on the coefficients, each a number, an array or None.
    fit_intercept : bool
    class_weight : dict or "balanced"
        Multiplies the weight of each class's rows.
    tol, max_iter : float, int
        By default the fit converges or raises `ConvergenceError`. Reaching a `max_iter` gives a warning.
    warm_start : bool
        Start from the last fit's coefficients, if the classes and the number of columns are the same.
    verbose : int
        Print the objective at each iteration, after the fit.
    solver, dual, intercept_scaling, random_state, n_jobs
        These choose how scikit-learn reaches the optimum. They are accepted and change nothing.

    Attributes
    ----------
    classes_, coef_, intercept_, n_iter_, n_features_in_, feature_names_in_
        As in scikit-learn.
    parameters_ : dict
        With a `family`, the value of each of its further parameters.
    aliased_ : array of int
        The columns that are combinations of earlier ones and have no penalty. Their coefficients are 0,
        and the fit warns of them.
    """

    def __init__(
        self,
        penalty: str | None = "auto",
        *,
        alpha: float = 1.0,
        C: float | None = None,
        l1_ratio: float | None = 0.0,
        family: Any = None,
        penalty_factor: Any = None,
        bounds: Any = None,
        fit_intercept: bool = True,
        class_weight: dict | str | None = None,
        tol: float | None = None,
        max_iter: int | None = None,
        warm_start: bool = False,
        verbose: int = 0,
        solver: str = "auto",
        dual: bool = False,
        intercept_scaling: float = 1.0,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.penalty = penalty
        self.alpha = alpha
        self.C = C
        self.l1_ratio = l1_ratio
        self.family = family
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.verbose = verbose
        self.solver = solver
        self.dual = dual
        self.intercept_scaling = intercept_scaling
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to an array, a sparse matrix or a data frame (Dask's too). A weight of 0 removes its row."""
        arguments.check_shared(self)
        arguments.choice("warm_start", self.warm_start, (True, False))
        l1_ratio = arguments.l1_ratio_for(self.penalty, self.l1_ratio)
        alpha = arguments.alpha_for(self.penalty, self.alpha, self.C)
        with ExitStack() as stack:
            training = training_rows(X, y, sample_weight, self.class_weight, self.family, stack)
            solution = solve(
                training.rows,
                training.family,
                Penalty.of(training.rows.n_columns, alpha, l1_ratio, self.penalty_factor, self.bounds),
                intercept=self.fit_intercept,
                start=self._start(training) if self.warm_start else None,
                tol=self.tol,
                max_iter=self.max_iter,
                names=training.columns or None,
            )
        warn_of_aliased(solution.aliased, training.columns)
        self._keep(training, solution.intercept, solution.coef)
        self.n_iter_ = np.array([solution.n_iter], dtype=np.int32)
        self.aliased_ = np.array(solution.aliased, dtype=np.intp)
        if self.verbose:
            print(
                *(f"iteration {i}: objective {value:.10g}" for i, value in enumerate(solution.history)),
                sep="\n",
            )
        return self

    def _start(self, training: Training) -> np.ndarray | None:
        places = Places(training.family, training.rows.n_columns)
        shape = (training.family.predictors, places.n_columns)
        if not hasattr(self, "coef_") or (coef := self._dense_coef()).shape != shape:
            return None
        theta = np.empty(places.size)
        constants, slopes = places.split(theta)
        if training.family != self._family(len(training.classes)):
            return None
        constants[:], slopes[:] = self._constants() if hasattr(self, "intercept_") else 0.0, coef
        constants[: len(slopes)] *= self.fit_intercept
        return theta
