"""What the textbook solvers share: their checked input, and the way a run is driven and judged."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

from logreg.data.vectors import encode_classes
from logreg.engine.objective import LARGEST_HESSIAN
from logreg.engine.penalties.penalty import Penalty
from logreg.engine.solve import Task
from logreg.errors import ConvergenceError, SeparationError
from logreg.families import builtin
from logreg.progress import Progress
from logreg.rows.block import Block
from logreg.rows.matrix import Vector, as_matrix
from logreg.solvers.loops import coefficients
from logreg.solvers.run import Run
from logreg.solvers.trail import MOST_NUMBERS, Trail

# Compiled code does not hear Ctrl-C, so it returns after about this many numbers of X.
NUMBERS_PER_CALL = 200_000_000
MOST_PASSES_PER_CALL = 65_536
LARGEST_START = 1e100  # of a coefficient or a score, so that squares and sums stay finite

AnyRun = TypeVar("AnyRun", bound=Run)


class Exercise:
    """X, its two classes and the first θ, checked. Each θ starts with the intercept, which is 0 if there is none."""

    def __init__(self, X: Any, y: Any, fit_intercept: bool, start: Any) -> None:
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
        self.start = np.zeros(1 + self.width)
        if start is not None:
            self._start_at(start)

    def _start_at(self, start: Any) -> None:
        size = self.width + self.fit_intercept
        layout = "the intercept, then " * self.fit_intercept + "a slope for each column of X"
        values = np.asarray(start)
        if values.dtype.kind not in "iuf" or values.shape != (size,):
            raise ValueError(f"start must be a list of numbers of length {size} ({layout}), not {start!r:.80}")
        self.start[-size:] = values
        self.matrix.check_finite()
        if not all(np.abs(part).max() < LARGEST_START for part in (self.start, self._scores(self.start))):
            raise ValueError(f"start, and the scores that it gives, must be finite and below {LARGEST_START:.0e}")

    def _scores(self, theta: np.ndarray) -> np.ndarray:
        return self.matrix.scores(theta[:1], theta[None, 1:])[0]

    def dense(self) -> np.ndarray:
        """X in C order, as a loop over single rows needs it. The caller checks that it is finite."""
        if self.matrix.is_sparse:
            raise ValueError("This solver needs a dense X. For a sparse one use newton or logreg.LogisticRegression.")
        return self.matrix.row_major()

    def task(self) -> Task:
        rows = Block(self.matrix, self.y)
        return Task(rows, builtin("binomial"), self.fit_intercept, names=self.matrix.names)

    def lowest(self, theta: np.ndarray, penalty: Penalty) -> float:
        """J at its minimum, which the estimators' solver seeks from θ. NaN if there is none."""
        try:
            solution = self.task().solve(penalty, theta)
        except (SeparationError, ConvergenceError):
            return math.nan
        return solution.run.value / self.n if solution.converged else math.nan

    def has_minimum(self, theta: np.ndarray) -> bool:
        """Whether J without a ridge has one. The gradient vanishes on separated classes too."""
        if (self._scores(theta) * (self.y - 0.5) > 0).all():
            return False
        # With more columns than a Hessian allows, partial separation goes unseen.
        return self.width >= LARGEST_HESSIAN or not math.isnan(self.lowest(theta, Penalty()))

    def finish(
        self, kind: type[AnyRun], steps: np.ndarray, thetas: np.ndarray, history: np.ndarray, converged: bool
    ) -> AnyRun:
        thetas[0] = self.start  # as it was given, without the rounding of a trip through centred columns
        thetas = thetas if self.fit_intercept else thetas[:, 1:]
        about = self.classes, self.fit_intercept, self.matrix.names
        return kind(thetas[-1].copy(), history, bool(converged), *about, thetas, steps)

    def repeat(self, loop: Callable, max_iter: int, centre: Vector | None) -> tuple[Vector, Vector, Vector, bool]:
        """Call a loop of `loops`, for the columns less `centre`, until it is finished or has made max_iter passes.

        Returns the steps, thetas and history of a run, and whether it finished.
        """
        theta = coefficients(self.width)
        places = np.arange(-1, self.width)  # the loops keep the intercept last
        theta[places] = self.start
        if centre is not None:
            theta[-1] += theta @ centre
        allowance = max(NUMBERS_PER_CALL // (self.n * (self.width + 16)), 8)
        allowance = min(allowance, MOST_PASSES_PER_CALL, MOST_NUMBERS // len(theta) + 1, max_iter)
        history, thetas = np.empty(allowance), np.empty((allowance, len(theta)))
        trail, left, finished = Trail(), max_iter, False
        with Progress("Fitting", max_iter, "pass") as progress:
            while left and not finished:
                done, finished = loop(theta, history[:left], thetas)
                trail.add(thetas[:done].take(places, axis=1), history[:done].tolist())
                left -= done
                progress.advance(done)
        if not np.isfinite(theta).all():
            raise ValueError("θ overflowed with learning_rate as it is. Lower it, or leave it out.")
        steps, thetas = trail.ending_at(theta[places])
        if centre is not None:
            thetas[:, 0] -= thetas[:, 1:] @ centre[: self.width]
        return steps, thetas, np.array(trail.history), finished


def count(value: Any, name: str) -> int:
    if not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"{name} must be a whole number, 1 or more, not {value!r}")
    return int(value)


def amount(value: Any, name: str, *, positive: bool = False) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf or (positive and not value):
        raise ValueError(f"{name} must be a finite number, {'above 0' if positive else '0 or more'}, not {value!r}")
    return float(value)
