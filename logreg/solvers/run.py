"""What a textbook solver returns."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from logreg.families import builtin
from logreg.rows.matrix import Matrix, as_matrix


@dataclass(frozen=True, eq=False)
class Run:
    """A linear rule and how it was found. It gives labels: the second class where θᵀx ≥ 0."""

    measure: ClassVar[str] = "Mistakes in the pass"

    theta: np.ndarray
    history: np.ndarray = field(repr=False)
    converged: bool
    classes: np.ndarray
    fit_intercept: bool = field(repr=False)
    names: list[str] | None = field(repr=False)
    thetas: np.ndarray = field(repr=False)  # row k is θ after steps[k] steps, from the start to `theta`
    steps: np.ndarray = field(repr=False)

    @property
    def n_iter(self) -> int:
        return len(self.history)

    def decision_function(self, X: Any) -> np.ndarray:
        """z = θᵀx for each row."""
        first = int(self.fit_intercept)
        intercept = self.theta[:1] if first else np.zeros(1)
        return self._matrix(X).scores(intercept, self.theta[None, first:])[0]

    def predict(self, X: Any) -> np.ndarray:
        return self.classes[(self.decision_function(X) >= 0).astype(int)]

    def _matrix(self, X: Any) -> Matrix:
        matrix, width = as_matrix(X), len(self.theta) - self.fit_intercept
        if self.names is not None and matrix.names is not None and matrix.names != self.names:
            if absent := [name for name in self.names if name not in matrix.names]:
                raise ValueError(f"X lacks the column {absent[0]!r}, which the run was fitted with")
            matrix = matrix.select(np.array([matrix.names.index(name) for name in self.names]))
        if matrix.shape[1] != width:
            raise ValueError(f"X has {matrix.shape[1]} columns, but the run was fitted with {width}")
        matrix.check_finite()
        return matrix


class LogisticRun(Run):
    """A run that minimised J, and so gives probabilities too."""

    measure = "Cost J"

    def predict_proba(self, X: Any) -> np.ndarray:
        """A column for each class."""
        z = self.decision_function(X)
        return np.column_stack([builtin("binomial").mean(side)[0] for side in (-z, z)])
