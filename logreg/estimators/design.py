"""`Design`: a formula as a step of a scikit-learn pipeline."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

from logreg.data.formula import Formula, Frame, column_names, learn, read_frame, without_empty_rows
from logreg.data.formula.coding import UNSEEN_IN
from logreg.data.formula.frame import as_records, from_records, is_records, with_optional
from logreg.data.formula.grammar import shorten
from logreg.data.new_rows import check_unseen, spread
from logreg.data.per_row import CHECKS, spanning
from logreg.estimators import arguments


class Design(TransformerMixin, BaseEstimator):
    """Turns a table into the columns of a formula, with the levels and constants that `fit` learns.

    There is no column for the intercept, which the estimator adds. Every row is kept, so a missing value that the
    formula does not fill is an error.

    Parameters
    ----------
    formula : str
        Such as "~ ns(age, df=4) + shop". It can call the listed transforms. An outcome before the ~ is not read.
    unseen : "error", "missing" or "average"
        What a level that `fit` never saw gives: an error, a row of NaN, or the known levels' shares of the rows.
    reference : dict
        The reference level of some factors.
    sparse_output : bool
        Whether a formula with factors gives a CSR array. A data frame from `set_output` is always dense.

    Attributes
    ----------
    n_features_in_, feature_names_in_
        As in scikit-learn. The columns of an array are called x0, x1 and so on.
    """

    def __init__(
        self,
        formula: str = "~ .",
        *,
        unseen: str = "error",
        reference: dict[str, Any] | None = None,
        sparse_output: bool = True,
    ) -> None:
        self.formula = formula
        self.unseen = unseen
        self.reference = reference
        self.sparse_output = sparse_output

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """A weight is the number of rows that its row stands for."""
        self._learn(X, sample_weight)
        return self

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        return self._columns(self._learn(X, sample_weight))

    def transform(self, X: Any) -> Any:
        """A table's columns are found by name, and it may lack those that the formula does not use."""
        check_is_fitted(self)
        if is_records(X := as_records(X)):
            X = from_records(X, with_optional(column_names(X), self._coding.optional, self._coding.variables))
        elif _is_array(X) or not (
            hasattr(self, "feature_names_in_") or set(self._coding.columns) <= set(column_names(X))
        ):
            X = _as_table(X)
            if X.shape[1] != self.n_features_in_:
                raise ValueError(
                    f"X has {X.shape[1]} features, but Design is expecting {self.n_features_in_} features as input."
                )
            X = X.set_axis(self._inputs, axis=1)
        return self._columns(X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names that `logreg.fit` gives the coefficients."""
        check_is_fitted(self)
        if input_features is not None:
            if hasattr(self, "feature_names_in_") and list(input_features) != self._inputs:
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(input_features) != self.n_features_in_:
                raise ValueError(f"input_features should have length equal to the {self.n_features_in_} features of X")
        return np.array(self._coding.names, dtype=object)

    def _learn(self, X: Any, sample_weight: Any) -> Frame:
        check_unseen(self.unseen)
        arguments.choice("sparse_output", self.sparse_output, (True, False))
        is_array = _is_array(X)
        table = _as_table(X).add_prefix("x") if is_array else X
        names = column_names(table)
        formula = Formula.of_predictors(self.formula, names, self.reference)
        frame = read_frame(table, formula.columns, lasts=False)
        weights = {}
        if sample_weight is not None:
            values = spanning(sample_weight, frame.n_rows, "sample_weight")
            weights["weights"] = CHECKS["sample_weight"](values, "sample_weight")
        counted = without_empty_rows(frame, formula, weights)
        coding = learn(formula, lambda function, *args, combine: function(counted, *args))
        _refuse_gaps(coding.missing)
        for name in (part.expression.source for part in coding.parts if not part.levels):
            if name and np.isinf(counted.columns[name]).any():
                raise ValueError(f"The column {name!r} holds inf. Correct that value, or make it a missing one.")
        self._coding = coding
        self._inputs, self._treating, self.n_features_in_ = names, {"error": self._coding}, len(names)
        self.__dict__.pop("feature_names_in_", None)
        if not is_array:
            self.feature_names_in_ = np.array(names, dtype=object)
        return frame

    def _columns(self, table: Any) -> Any:
        check_unseen(self.unseen)
        if self.unseen not in self._treating:
            self._treating[self.unseen] = self._coding.treating(self.unseen)
        coding = self._treating[self.unseen]
        frame, dense, entries, order = coding.pieces(table)
        _refuse_gaps({cause: n for cause, n in frame.missing.items() if not cause.startswith(UNSEEN_IN)})
        output = getattr(self, "_sklearn_output_config", {}).get("transform", get_config()["transform_output"])
        has_factors = any(coding.parts[at].is_marks(skip) for skips in coding.skips for at, skip in skips.items())
        if self.sparse_output and has_factors and output == "default":
            return _with_nan_rows(_compressed(dense, entries, order), frame.rows)
        array = np.empty((frame.n_rows, len(order)), order="F")
        for place, column in zip(order, dense, strict=False):
            array[:, place] = column
        if entries is not None:
            array[:, order[len(dense) :]] = entries.toarray()
        return spread(array, frame.kept)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.categorical = True
        return tags


def _refuse_gaps(missing: dict[str, int]) -> None:
    for cause, count in missing.items():
        raise ValueError(
            f"{count:,} row(s) have a missing value or NaN ({shorten(cause)}), and a step of a pipeline cannot drop "
            "rows. Put that column or term inside fill(), or drop the rows beforehand."
        )


def _is_array(X: Any) -> bool:
    if isinstance(X, list | tuple):
        return not (X and is_records(X))
    if isinstance(X, pd.DataFrame):  # as in scikit-learn, numbers are no names
        return not any(isinstance(name, str) for name in X.columns)
    return sparse.issparse(X) or (hasattr(X, "__array__") and not hasattr(X, "columns"))


def _as_table(X: Any) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        return X.set_axis(range(X.shape[1]), axis=1)
    if isinstance(X, list | tuple):  # NumPy would turn numbers beside text into text
        X = np.array(X, dtype=object)
    return pd.DataFrame(check_array(X, dtype=None, ensure_all_finite=False), copy=False)


def _compressed(dense: list[np.ndarray], entries: Any, order: np.ndarray) -> Any:
    if dense:
        n, width = entries.shape[0], len(dense)
        kind = np.int32 if n * width < 2**31 else np.int64  # scikit-learn's solvers take the former only
        places = np.tile(np.arange(width, dtype=kind), n), np.arange(0, n * width + 1, width, dtype=kind)
        numbers = sparse.csr_array((np.column_stack(dense).ravel(), *places), shape=(n, width))
        entries = sparse.hstack([numbers, entries], format="csr")
    entries = sparse.csr_array(
        (entries.data, order.astype(entries.indices.dtype)[entries.indices], entries.indptr), entries.shape
    )
    entries.sort_indices()
    return entries


def _with_nan_rows(matrix: Any, kept: np.ndarray) -> Any:
    if kept.all():
        return matrix
    both = sparse.vstack([matrix, sparse.csr_array(np.full((1, matrix.shape[1]), np.nan))], format="csr")
    return both[np.where(kept, kept.cumsum() - 1, matrix.shape[0])]
