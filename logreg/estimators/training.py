"""From a user's X, y and weights to rows for the engine. X is not read here: the first pass checks it."""

from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from logreg.data.chunks.kinds import is_dask
from logreg.data.inputs import check_weights, encode_classes
from logreg.families import Family, builtin
from logreg.rows.base import Rows
from logreg.rows.block import Block
from logreg.rows.matrix import Matrix, as_matrix

R = TypeVar("R", bound=Rows)


class Training(NamedTuple, Generic[R]):
    rows: R
    classes: np.ndarray
    names: list | None

    @property
    def family(self) -> Family:
        return family_for(len(self.classes))


def family_for(n_classes: int) -> Family:
    return builtin("binomial" if n_classes == 2 else "multinomial", "logit", n_classes)


def nonempty_matrix(X: Any) -> Matrix:
    if is_dask(X):
        raise ValueError(
            "Cross-validation and paths are not offered on Dask collections. Choose alpha on a sample that "
            "fits in memory, then fit LogisticRegression(alpha=...) to the whole."
        )
    matrix = as_matrix(X)
    if 0 in matrix.shape:
        lacking = "feature(s)" if matrix.shape[0] else "sample(s)"
        raise ValueError(f"X has 0 {lacking} (shape={matrix.shape}) while a minimum of 1 is required.")
    return matrix


def row_weights(sample_weight: Any, n: int) -> np.ndarray | None:
    """As in scikit-learn, one number weights every row."""
    if sample_weight is None:
        return None
    return check_weights(np.full(n, sample_weight) if np.isscalar(sample_weight) else sample_weight, n, "sample_weight")


def prepare(X: Any, y: Any, sample_weight: Any, class_weight: Any = None, order: Any = None) -> Training[Block]:
    matrix = nonempty_matrix(X)
    n = matrix.shape[0]
    classes, codes = _encode(y, n, order)
    weight = row_weights(sample_weight, n)
    if class_weight is not None:
        index = codes.astype(np.intp)
        factor = _class_factors(class_weight, classes, np.bincount(index, weight, len(classes)))[index]
        weight = factor if weight is None else weight * factor
    if order is not None or (weight is not None and not weight.all()):
        classes, codes = _without_weightless(classes, codes, weight)
    if len(classes) < 2:
        where = "y holds" if weight is None else "The rows with a weight above zero hold"
        raise ValueError(f"{where} only one class, {classes.tolist()[0]!r}. A fit needs at least 2 classes.")
    return Training(Block(matrix, codes, weight), classes, matrix.names)


def _encode(y: Any, n: int, order: Any) -> tuple[np.ndarray, np.ndarray]:
    if y is None:
        raise ValueError("The fit requires y to be passed, but the target y is None.")
    labels = np.asarray(y)
    if labels.ndim != 1:
        from sklearn.utils import column_or_1d

        labels = column_or_1d(y, warn=True)
    if len(labels) != n:
        raise ValueError(f"Inconsistent numbers of samples: X has {n} rows and y has {len(labels)}.")
    classes, codes = encode_classes(labels, order)
    if classes.dtype.kind == "O" and not isinstance(classes[0], str):
        classes = np.array(classes.tolist())
    if classes.dtype.kind == "f" and order is None and not all(c.is_integer() for c in classes.tolist()):
        raise ValueError(
            f"Unknown label type: y is continuous, with values such as {classes[classes % 1 != 0][0]}. "
            "Give each row a class; for shares of successes, use logreg.fit with trials=."
        )
    return classes, codes


def _class_factors(class_weight: Any, classes: np.ndarray, totals: np.ndarray) -> np.ndarray:
    if isinstance(class_weight, str) and class_weight == "balanced":
        present = totals > 0
        return totals.sum() / present.sum() / np.where(present, totals, np.inf)
    if not isinstance(class_weight, dict):
        raise ValueError(f"class_weight must be 'balanced', None or a dict by class; got {class_weight!r}.")
    labels = classes.tolist()
    strangers = [label for label in class_weight if label not in labels]
    # A class may be absent from one fold, so a stranger is a mistake only if it leaves a class unweighted.
    if strangers and any(label not in class_weight for label in labels):
        raise ValueError(f"class_weight names {strangers[0]!r}, but the classes are {labels}.")
    factors = np.array([class_weight.get(label, 1.0) for label in labels], dtype=np.float64)
    if not (np.isfinite(factors).all() and factors.min() >= 0 and factors @ totals > 0):
        raise ValueError(f"class_weight must be finite, not negative and not all zero; got {class_weight!r}.")
    return factors


def _without_weightless(
    classes: np.ndarray, codes: np.ndarray, weight: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """A weight of 0 removes a row, so a class that has no other rows is no class."""
    index = codes.astype(np.intp)
    present = np.bincount(index, weight, len(classes)) > 0
    if present.all():
        return classes, codes
    return classes[present], np.maximum(np.cumsum(present) - 1.0, 0.0)[index]
