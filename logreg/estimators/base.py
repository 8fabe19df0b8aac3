"""What a fitted estimator can do: predict, and be saved."""

from collections.abc import Callable
from contextlib import ExitStack
from copy import copy
from os import PathLike
from typing import Any, Self

import numpy as np
from scipy import sparse, special
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from logreg.data.chunks.kinds import is_dask
from logreg.data.chunks.pieces import Piece
from logreg.data.per_row import CHECKS, spanning
from logreg.data.training import Training
from logreg.estimators import state
from logreg.estimators.arguments import alpha_for, l1_ratio_for
from logreg.estimators.training import classes_of, family_for, log_odds, nonempty_matrix
from logreg.families import Family
from logreg.families.constants import with_parameters
from logreg.rows.matrix import Matrix


def _feature_names(names: list | None) -> list[str] | None:
    """As in scikit-learn, columns have names only if all of them are text."""
    if not names:
        return None
    is_text = {isinstance(name, str) for name in names}
    if len(is_text) > 1:
        raise ValueError("Some of X's column names are text and some are not. Make them all text.")
    return list(map(str, names)) if True in is_text else None


def _on_piece(piece: Piece, function: Callable, estimator: "LinearClassifier") -> Any:
    if not (n_rows := piece.data.shape[0]):
        return None
    weight = spanning(piece.vectors["sample_weight"], n_rows, "sample_weight")
    return function(estimator, piece.data, piece.vectors["y"], CHECKS["sample_weight"](weight, "sample_weight"))


def _hits(estimator: "LinearClassifier", X: Any, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
    from sklearn.metrics import accuracy_score

    if not weight.any():
        return np.zeros(2)
    return np.array([accuracy_score(y, estimator.predict(X), normalize=False, sample_weight=weight), weight.sum()])


class LinearClassifier(ClassifierMixin, BaseEstimator):
    """Predicts from `classes_`, `coef_` and `intercept_` alone, so a user may set or change them."""

    classes_: np.ndarray
    coef_: Any
    intercept_: np.ndarray
    family: Any

    def _keep(self, training: Training, intercept: np.ndarray, coef: np.ndarray) -> None:
        """Called last, so that a fit that fails or is interrupted leaves the estimator as it was."""
        if names := _feature_names(training.columns):
            self.feature_names_in_ = np.array(names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        self.classes_, self.n_features_in_ = classes_of(training), coef.shape[1]
        self.intercept_, self.coef_ = intercept[: len(coef)].copy(), coef.copy()
        if self.family is not None:
            further = zip(training.family.parameters, intercept[1:], strict=True)
            self.family_, self.parameters_ = training.family, {p.name: float(p.from_link(z)) for p, z in further}
        elif hasattr(self, "family_"):
            del self.family_, self.parameters_

    def _family(self, n_classes: int) -> Family:
        """That of the last fit, whatever `family` has been set to since."""
        return family_for(n_classes, vars(self).get("family_"))

    def _constants(self) -> np.ndarray:
        """The intercepts, then any further parameters on their links' scales."""
        intercept = np.array(self.intercept_, ndmin=1)
        return with_parameters(intercept, self.family_, self.parameters_) if "family_" in vars(self) else intercept

    def _dense_coef(self) -> np.ndarray:
        coef = self.coef_
        if isinstance(coef, np.ndarray) and coef.ndim == 2:
            return coef
        return coef.toarray() if sparse.issparse(coef) else np.atleast_2d(coef)

    def _apply(self, X: Any, probabilities: bool) -> np.ndarray:
        if not hasattr(self, "coef_"):
            check_is_fitted(self, "coef_")
        known = getattr(self, "feature_names_in_", None)
        if known is not None and isinstance(X, list) and X and isinstance(X[0], dict):
            import pandas as pd

            X = pd.DataFrame(X, columns=known)
        matrix, coef, intercept = nonempty_matrix(X), self._dense_coef(), self._constants()
        if matrix.names != (None if known is None else known.tolist()):
            self._check_names(matrix)
        if matrix.shape[1] != coef.shape[1]:
            raise ValueError(
                f"X has {matrix.shape[1]} features, but {type(self).__name__} is expecting "
                f"{coef.shape[1]} features as input."
            )
        if probabilities:
            result = matrix.predict(self._family(max(len(coef), 2)), intercept, coef)
        elif "family_" in vars(self):
            result = log_odds(matrix.predict(self.family_, intercept, coef))
        else:
            result = matrix.scores(intercept, coef).T
        # A value of X that is not finite spoils its row's result.
        if np.count_nonzero(np.isfinite(result)) < result.size:
            matrix.check_finite()
        return result

    def _check_names(self, matrix: Matrix) -> None:
        """In scikit-learn's words. It is shown the names alone, as plain text, since it overlooks other kinds."""
        import pandas as pd

        names = _feature_names(matrix.names)
        shown = np.empty((1, matrix.shape[1])) if names is None else pd.DataFrame(columns=names)
        validate_data(self, shown, reset=False, skip_check_array=True)

    def _lazily(self, method: str, X: Any) -> Any:
        """A Dask array. It holds a copy of the estimator, which a later fit cannot change."""
        from logreg.data.chunks.lazy import lazily
        from logreg.data.chunks.sources import example_of

        function = getattr(copy(self), method)
        return lazily(function, X, function(example_of(X)))

    def decision_function(self, X: Any) -> np.ndarray:
        """The log odds of the second class or, with more classes, a column of scores for each."""
        if is_dask(X):
            return self._lazily("decision_function", X)
        scores = self._apply(X, probabilities=False)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each row."""
        if is_dask(X):
            return self._lazily("predict", X)
        scores = self.decision_function(X)
        return np.take(self.classes_, scores > 0 if scores.ndim == 1 else scores.argmax(axis=1))

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class, a column each in the order of `classes_`."""
        if is_dask(X):
            return self._lazily("predict_proba", X)
        return self._apply(X, probabilities=True)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The logarithm of `predict_proba`, finite even where a probability rounds to 0."""
        if is_dask(X):
            return self._lazily("predict_log_proba", X)
        scores = self.decision_function(X)
        if scores.ndim == 1:
            return special.log_expit(np.column_stack([-scores, scores]))
        scores = scores - scores.max(axis=1, keepdims=True)
        others = np.exp(scores)  # SciPy 1.13's logsumexp rounds these away beside the leader's 1
        others[np.arange(len(scores)), scores.argmax(axis=1)] = 0.0
        return scores - np.log1p(others.sum(axis=1, keepdims=True))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows whose class is predicted."""
        if not is_dask(X):
            return super().score(X, y, sample_weight)
        right, total = self._over_chunks(_hits, X, y, sample_weight)
        return float(right / total)

    def _over_chunks(self, function: Callable, X: Any, y: Any, sample_weight: Any) -> Any:
        """The sum of function(estimator, X, y, weight) over a Dask collection's chunks, computed together."""
        from logreg.data.chunks.sources import example_of, of_collection

        self.decision_function(example_of(X))  # wrong columns are refused before the data is read
        vectors = {"y": y, "sample_weight": 1.0 if sample_weight is None else sample_weight}
        with ExitStack() as stack:
            result = of_collection(X, vectors, stack).reduce(_on_piece, function, self)
        if result is None:
            raise ValueError("X has no rows.")
        return result

    def sparsify(self) -> Self:
        """Hold `coef_` as a sparse array."""
        check_is_fitted(self)
        self.coef_ = sparse.csr_array(self.coef_)
        return self

    def densify(self) -> Self:
        """Hold `coef_` as a NumPy array, as a fit leaves it."""
        check_is_fitted(self)
        self.coef_ = self._dense_coef()
        return self

    def save(self, path: str | PathLike[str]) -> None:
        """Write the estimator as JSON, for `logreg.load`."""
        from logreg.model.saving.document import write

        write(self, self.to_state(), path)

    def export(self, to: str, **options: Any) -> Any:
        """The scoring function as text for "sql" and "python", or as bytes for "onnx"."""
        from logreg.model.export import export
        from logreg.model.fitted import Fitted

        return export(Fitted(self).equation, to, **options)

    def to_sklearn(self) -> Any:
        """A fitted `sklearn.linear_model.LogisticRegression` with the same predictions, which shares nothing."""
        from logreg.estimators.conversion import to_sklearn

        check_is_fitted(self)
        return to_sklearn(self, self._dense_coef(), *self._alpha_and_ratio())

    def _alpha_and_ratio(self) -> tuple[float, float]:
        """The penalty that cross-validation chose, or else the one that the arguments give."""
        if "alpha_" in (given := vars(self)):
            return float(np.ravel(given["alpha_"])[0]), float(np.ravel(given["l1_ratio_"])[0])
        alpha = alpha_for(given["penalty"], given["alpha"], given["C"])
        return alpha, l1_ratio_for(given["penalty"], given["l1_ratio"])

    def to_state(self) -> dict[str, Any]:
        check_is_fitted(self)
        return state.of(self, self._dense_coef())

    @classmethod
    def from_state(cls, saved: dict[str, Any]) -> Self:
        return state.restore(cls, saved)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_class = self.family is None
        return tags
