"""`LogisticRegressionCV`: choose the penalty by cross-validation, then fit all the rows with it."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.metrics import get_scorer

from logreg.data.chunks.kinds import is_dask
from logreg.data.training import Training
from logreg.engine.cross_validation import RULES, Search, Split, cross_validate
from logreg.engine.penalties.penalty import Penalty
from logreg.engine.solve import Task, solve
from logreg.estimators import arguments, scorers
from logreg.estimators.base import LinearClassifier
from logreg.estimators.folds import Fold, split
from logreg.estimators.scoring import scorer_for
from logreg.estimators.training import in_memory, training_rows, warn_of_aliased
from logreg.families.theta import Places


def _predictors(estimator: LinearClassifier, X: Any, y: np.ndarray, weight: np.ndarray) -> list[tuple]:
    return [(estimator.decision_function(X).reshape(len(y), -1), y, weight)]


class LogisticRegressionCV(LinearClassifier):
    """`LogisticRegression` with `alpha` and `l1_ratio` chosen by cross-validation.

    Parameters
    ----------
    alphas : int or list of float
        The penalties to try. A count spreads them from 1e4 to 1e-4.
    Cs : int or list of float
        1/alphas, in place of `alphas`.
    l1_ratios : list of float
        The mixes to try, each from 0 (ridge) to 1 (lasso).
    cv : int, splitter or list of (train, test)
        By default 5 stratified folds, which keep each of `fit`'s `groups` together.
    scoring : str or callable
        A scikit-learn scorer. By default the folds are scored by log loss, and `score` gives the accuracy.
    rule : "best" or "one_se"
        Take the best mean score, or the strongest penalty within one standard error of it.
    refit : bool
        If False, average each fold's best fit instead of fitting all the rows.
    use_legacy_attributes : bool
        Give the attributes the shapes and dicts that they had before scikit-learn 1.10.
    verbose : int
        Print each fold's best score.

    The other arguments are `LogisticRegression`'s.

    Attributes
    ----------
    alpha_, C_, l1_ratio_ : float
        The choice.
    alphas_, Cs_, l1_ratios_ : arrays
        The candidates.
    scores_, n_iter_ : arrays of shape (n_folds, n_l1_ratios, n_alphas)
        A higher score is better.
    mean_scores_, score_errors_ : arrays of shape (n_l1_ratios, n_alphas)
        The mean over the folds, and its standard error.
    coefs_paths_ : array of shape (n_folds, n_l1_ratios, n_alphas, 1 or n_classes, n_features [+ 1])
        The folds' coefficients, with the intercept last.
    """

    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        *,
        alphas: Any = 10,
        Cs: Any = None,
        l1_ratios: Any = arguments.DEFAULT_L1_RATIOS,
        penalty: str = "auto",
        cv: Any = None,
        scoring: str | Callable | None = None,
        rule: str = "best",
        refit: bool = True,
        family: Any = None,
        penalty_factor: Any = None,
        bounds: Any = None,
        fit_intercept: bool = True,
        class_weight: dict | str | None = None,
        tol: float | None = None,
        max_iter: int | None = None,
        use_legacy_attributes: bool = False,
        verbose: int = 0,
        solver: str = "auto",
        dual: bool = False,
        intercept_scaling: float = 1.0,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.alphas = alphas
        self.Cs = Cs
        self.l1_ratios = l1_ratios
        self.penalty = penalty
        self.cv = cv
        self.scoring = scoring
        self.rule = rule
        self.refit = refit
        self.family = family
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
        self.use_legacy_attributes = use_legacy_attributes
        self.verbose = verbose
        self.solver = solver
        self.dual = dual
        self.intercept_scaling = intercept_scaling
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """The weights count in the fits and in the scores. `groups` go to the splitter."""
        self._check_arguments()
        alphas = arguments.alphas_for(self.alphas, self.Cs)
        l1_ratios = arguments.l1_ratios_for(self.penalty, self.l1_ratios)
        training = training_rows(in_memory(X), y, sample_weight, self.class_weight, self.family, ExitStack())
        search = self._search(X, training, groups, alphas, l1_ratios)
        if not self.refit:
            alpha, l1_ratio, theta = search.average_of_bests(as_c=not arguments.is_unset(self.Cs))
        else:
            i, j = search.choose(self.rule)
            alpha, l1_ratio, theta = alphas[j], l1_ratios[i], search.thetas[:, i, j].mean(axis=0)
            penalty, names = self._penalty(training, alpha, l1_ratio), training.columns or None
            solution = solve(training.rows, training.family, penalty, start=theta, names=names, **self._options())
            theta = solution.theta
        warn_of_aliased(solution.aliased if self.refit else sorted(search.aliased), training.columns)
        places = Places(training.family, training.rows.n_columns)
        self._keep(training, *places.split(theta))
        self._keep_search(search, places, float(alpha), float(l1_ratio))
        return self

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The score that `scoring` names or, by default, the accuracy."""
        if self._scoring() is None:
            return super().score(X, y, sample_weight)
        scorer = get_scorer(self.scoring)
        if not is_dask(X) or scorers.reads_x(scorer):
            return scorers.call(scorer, self, X, y, sample_weight)
        z, labels, weight = map(np.concatenate, zip(*self._over_chunks(_predictors, X, y, sample_weight), strict=True))
        model = scorers.on_predictors(self.classes_)
        return scorers.call(scorer, model, z, labels, None if sample_weight is None else weight)

    def _check_arguments(self) -> None:
        arguments.check_shared(self)
        arguments.choice("rule", self.rule, RULES)
        arguments.choice("refit", self.refit, (True, False))
        if not (self._scoring() is None or callable(get_scorer(self.scoring))):
            raise ValueError(f"scoring must be a scorer or its name; got {self.scoring!r}.")
        if self.rule == "one_se" and not self.refit:
            raise ValueError('rule="one_se" conflicts with refit=False, which averages the best fit of each fold.')

    def _scoring(self) -> Any:
        return None if arguments.is_unset(self.scoring) else self.scoring

    def _penalty(self, training: Training, alpha: float, l1_ratio: float) -> Penalty:
        return Penalty.of(training.rows.n_columns, alpha, l1_ratio, self.penalty_factor, self.bounds)

    def _options(self) -> dict[str, Any]:
        return {"intercept": self.fit_intercept, "tol": self.tol, "max_iter": self.max_iter}

    def _search(self, X: Any, training: Training, groups: Any, alphas: np.ndarray, l1_ratios: np.ndarray) -> Search:
        folds, family = split(self.cv, X, training, groups), training.family
        if self.rule == "one_se" and len(folds) < 2:
            raise ValueError('rule="one_se" needs at least two folds for a standard error.')
        penalty, names = self._penalty(training, 1.0, 0.0), training.columns or None

        def split_of(fold: Fold) -> Split:
            score = scorer_for(self._scoring(), X, training, fold)
            task = Task(fold.rows(training), family, names=names, **self._options())
            return Split(task, penalty, lambda fit: score(fit.intercept, fit.coef))

        return cross_validate(map(split_of, folds), len(folds), alphas, l1_ratios, verbose=bool(self.verbose))

    def _keep_search(self, search: Search, places: Places, alpha: float, l1_ratio: float) -> None:
        constants, slopes = places.split(np.moveaxis(search.thetas, -1, 0))
        paths = np.concatenate([slopes, constants[: len(slopes), None]], axis=1) if self.fit_intercept else slopes
        paths = np.moveaxis(paths, (0, 1), (-2, -1))
        with np.errstate(divide="ignore"):
            self.Cs_, C = 1 / search.alphas, float(1 / np.float64(alpha))
        self.alphas_, self.l1_ratios_ = search.alphas, search.l1_ratios
        self.mean_scores_, self.score_errors_ = search.means, search.errors
        fitted: dict[str, Any] = {"alpha_": alpha, "C_": C, "l1_ratio_": l1_ratio}
        fitted |= {"scores_": search.scores, "n_iter_": search.n_iter, "coefs_paths_": paths}
        is_legacy = self.use_legacy_attributes and not arguments.is_unset(self.use_legacy_attributes)
        self.__dict__.update(self._legacy(fitted) if is_legacy else fitted)

    def _legacy(self, fitted: dict[str, Any]) -> dict[str, Any]:
        """One entry for each class that has coefficients, with the alphas' axis before the l1 ratios'."""
        labels = self.classes_[-len(self.coef_) :].tolist()

        def turned(values: np.ndarray) -> np.ndarray:
            return values[:, 0] if arguments.is_unset(self.l1_ratios) else values.swapaxes(1, 2)

        return {name: np.full(len(labels), fitted[name]) for name in ("alpha_", "C_", "l1_ratio_")} | {
            "scores_": dict.fromkeys(labels, turned(fitted["scores_"])),
            "n_iter_": turned(fitted["n_iter_"])[None],
            "coefs_paths_": {label: turned(fitted["coefs_paths_"][..., k, :]) for k, label in enumerate(labels)},
        }
