"""What the textbook solvers share: their checked input, and the way a run is driven and judged."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

from logreg.data.vectors import encode_classes
from logreg.engine.newton.schedule import LARGEST_HESSIAN
from logreg.engine.penalties.penalty import Penalty
from logreg.engine.solve import Task
from logreg.errors import ConvergenceError, SeparationError
from logreg.families import builtin
from logreg.progress import Progress
from logreg.rows.block import Block
from logreg.rows.matrix import as_matrix
from logreg.solvers.run import Run

# Compiled code does not hear Ctrl-C, so it returns after about this many numbers of X.
NUMBERS_PER_CALL = 200_000_000
MOST_PASSES_PER_CALL = 65_536

AnyRun = TypeVar("AnyRun", bound=Run)


class Exercise:
    """X and its two classes, checked."""

    def __init__(self, X: Any, y: Any, fit_intercept: bool) -> None:
        self.matrix, self.fit_intercept = as_matrix(X), bool(fit_intercept)
        self.n, self.width = self.matrix.shape
        self.classes, self.y = encode_classes(y)
        if len(self.y) != self.n:
            raise ValueError(f"X has {self.n} rows, but y has {len(self.y)}")
        if len(self.classes) != 2:
            raise ValueError(
                f"The textbook solvers need two classes, such as 0 and 1, but y has {len(self.classes)}. "
                "logreg.LogisticRegression takes more."
            )

    def dense(self) -> np.ndarray:
        """X in C order, as a loop over single rows needs it."""
        if self.matrix.sparse is not None:
            raise ValueError("This solver needs a dense X. For a sparse one use newton or logreg.LogisticRegression.")
        self.matrix.check_finite()
        stored = self.matrix.dense
        return self.matrix.toarray() if isinstance(stored, list) else np.ascontiguousarray(stored)

    def task(self) -> Task:
        rows = Block(self.matrix, self.y)
        return Task(rows, builtin("binomial"), self.fit_intercept, names=self.matrix.names)

    def has_minimum(self, theta: np.ndarray) -> bool:
        """Whether J without a ridge has one. The gradient vanishes on separated classes too."""
        if ((self.matrix.scores(theta[:1], theta[None, 1:])[0] * (self.y - 0.5)) > 0).all():
            return False
        try:
            # With more columns than a Hessian allows, partial separation goes unseen.
            return self.width >= LARGEST_HESSIAN or self.task().solve(Penalty(), theta).converged
        except (SeparationError, ConvergenceError):
            return False

    def finish(self, kind: type[AnyRun], theta: np.ndarray, history: np.ndarray, converged: bool) -> AnyRun:
        """theta starts with the intercept, which is 0 if there is none."""
        theta = theta if self.fit_intercept else theta[1:]
        return kind(theta, history, bool(converged), self.classes, self.fit_intercept, self.matrix.names)

    def repeat(self, loop: Callable[[np.ndarray], tuple[int, bool]], max_iter: int) -> tuple[np.ndarray, bool]:
        """Call a loop of `loops` until it is finished or has made max_iter passes."""
        allowance = min(max(NUMBERS_PER_CALL // (self.n * (self.width + 16)), 8), MOST_PASSES_PER_CALL)
        pieces, left, finished = [], max_iter, False
        with Progress("Fitting", max_iter, "pass") as progress:
            while left and not finished:
                history = np.empty(min(left, allowance))
                done, finished = loop(history)
                pieces.append(history[:done])
                left -= done
                progress.advance(done)
        return np.concatenate(pieces), finished


def count(value: Any, name: str) -> int:
    if not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"{name} must be a whole number, 1 or more, not {value!r}")
    return int(value)


def amount(value: Any, name: str, *, positive: bool = False) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf or (positive and not value):
        raise ValueError(f"{name} must be a finite number, {'above 0' if positive else '0 or more'}, not {value!r}")
    return float(value)
