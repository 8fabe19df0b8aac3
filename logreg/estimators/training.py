"""scikit-learn's rules for X, y and weights, where they differ from `logreg.fit`'s."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np

from logreg.data import intake
from logreg.data.chunks.kinds import comes_in_chunks, is_dask
from logreg.data.outcome import Choice, Labels
from logreg.data.spec import Spec
from logreg.data.training import Training
from logreg.data.vectors import as_vector
from logreg.errors import first_few, warn_caller
from logreg.families import Family, builtin
from logreg.rows.matrix import Matrix, as_matrix


@dataclass(kw_only=True)
class EstimatorSpec(Spec):
    """Any whole numbers or text are classes, in NumPy's order."""

    class_weight: Any = None

    def column_names(self, matrix: Matrix) -> list:
        """Empty for an array: making up a million names would take longer than a sparse fit."""
        return matrix.names or []

    def choose_from_labels(self, name: str, labels: Labels, y: Any) -> Choice:
        require_whole(labels.values.tolist())
        class_weights = None
        if self.class_weight is not None:
            assert labels.weights is not None
            factors = _class_factors(self.class_weight, labels.values.tolist(), labels.weights)
            class_weights = dict(zip(labels.values.tolist(), factors, strict=True))
            labels = Labels(labels.values, labels.weights * factors)
        classes = labels.present().tolist()
        if len(classes) < 2:
            where = "y holds" if labels.weights is None else "The rows with a weight above zero hold"
            raise ValueError(f"{where} only one class, {classes[0]!r}. A fit needs at least 2 classes.")
        if self.family is not None and len(classes) > 2:
            raise ValueError(f"Only binary classification is supported with family=, but y has {len(classes)} classes.")
        return Choice(family_for(len(classes), self.family), classes, class_weights)


def training_rows(X: Any, y: Any, sample_weight: Any, class_weight: Any, family: Any, stack: ExitStack) -> Training:
    """Rows are matched by position, whatever labels pandas gives them."""
    if y is None:
        raise ValueError("The fit requires y to be passed, but the target y is None.")
    if comes_in_chunks(X):
        from logreg.data.chunks.sources import example_of

        nonempty_matrix(example_of(X))
    else:
        X, y = nonempty_matrix(X), as_vector(y)
        if y.ndim != 1:
            from sklearn.utils import column_or_1d

            y = column_or_1d(y, warn=True)
    if sample_weight is None and class_weight is not None:
        sample_weight = 1.0  # so that the census totals each class
    spec = EstimatorSpec(family=family, sample_weight=sample_weight, class_weight=class_weight)
    return intake.of_arrays(X, y, spec, stack)


def in_memory(X: Any) -> Any:
    """X for the many fits of a path or a search, which a memory map serves as an ordinary array."""
    if is_dask(X):
        raise ValueError(
            'LogisticRegressionCV is not offered on Dask collections. Use logreg.fit(X, y, alpha="cv"), or choose '
            "alpha on a sample that fits in memory."
        )
    return as_matrix(X) if comes_in_chunks(X) else X


def classes_of(training: Training) -> np.ndarray:
    """In y's own type, except that numbers held as objects become numbers."""
    classes = np.array(training.classes, training.label_type)
    return np.array(training.classes) if classes.dtype.hasobject and not isinstance(classes[0], str) else classes


def warn_of_aliased(aliased: Sequence[int] | np.ndarray, names: list) -> None:
    """`coef_` has no NaN to show that a column was left out."""
    if len(aliased):
        listed = first_few(list(aliased), spell=lambda j: repr(str(names[j])) if names else str(j))
        warn_caller(
            "These columns of X are combinations of earlier ones and the intercept, so their coefficients are "
            f"set to 0: {listed}. Leave them out, or penalise them."
        )


def family_for(n_classes: int, given: Any = None) -> Family:
    return given or builtin("binomial" if n_classes == 2 else "multinomial", "logit", n_classes)


def log_odds(probabilities: np.ndarray) -> np.ndarray:
    """Of the second of two classes, as one column. It stays finite where a probability rounds to 0."""
    return np.diff(np.log(np.maximum(probabilities, np.finfo(float).tiny)), axis=1)


def nonempty_matrix(X: Any) -> Matrix:
    matrix = as_matrix(X)
    if 0 in matrix.shape:
        lacking = "feature(s)" if matrix.shape[0] else "sample(s)"
        raise ValueError(f"X has 0 {lacking} (shape={matrix.shape}) while a minimum of 1 is required.")
    return matrix


def require_whole(labels: list) -> None:
    for label in labels:
        if isinstance(label, float) and not label.is_integer():
            raise ValueError(
                f"Unknown label type: y is continuous, with values such as {label}. "
                "Give each row a class; for shares of successes, use logreg.fit with trials=."
            )


def _class_factors(class_weight: Any, labels: list, totals: np.ndarray) -> np.ndarray:
    if isinstance(class_weight, str) and class_weight == "balanced":
        present = totals > 0
        return totals.sum() / present.sum() / np.where(present, totals, np.inf)
    if not isinstance(class_weight, dict):
        raise ValueError(f"class_weight must be 'balanced', None or a dict by class; got {class_weight!r}.")
    strangers = [label for label in class_weight if label not in labels]
    # A class may be absent from one fold, so a stranger is a mistake only if it leaves a class unweighted.
    if strangers and any(label not in class_weight for label in labels):
        raise ValueError(f"class_weight names {strangers[0]!r}, but the classes are {labels}.")
    factors = np.array([class_weight.get(label, 1.0) for label in labels], dtype=np.float64)
    if not (np.isfinite(factors).all() and factors.min() >= 0 and factors @ totals > 0):
        raise ValueError(f"class_weight must be finite, not negative and not all zero; got {class_weight!r}.")
    return factors
