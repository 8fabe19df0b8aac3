"""`logreg.path`: the fits along a sequence of penalties."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from logreg.data import intake
from logreg.data.outcome import Choice, Outcome, check_family
from logreg.data.spec import Spec
from logreg.data.training import Training
from logreg.engine.path import follow, largest_alpha
from logreg.engine.penalties.penalty import Penalty
from logreg.engine.solve import Task
from logreg.estimators import arguments
from logreg.estimators.training import classes_of, in_memory, nonempty_matrix, require_whole, warn_of_aliased
from logreg.families import Family
from logreg.progress import track
from logreg.rows.base import Rows
from logreg.rows.matrix import Matrix


@dataclass(frozen=True, eq=False)
class Path:
    """Each array has a row for each of `alphas`. A multinomial's have a further axis for the classes."""

    alphas: np.ndarray
    coefs: np.ndarray
    intercepts: np.ndarray
    cutpoints: np.ndarray | None
    losses: np.ndarray  # Σ wᵢ lossᵢ, without the penalty
    n_iter: np.ndarray
    l1_ratio: float
    names: list[str]
    classes: np.ndarray | None
    parameters: dict[str, np.ndarray]  # the likelihood's further ones, on their own scale

    def __repr__(self) -> str:
        span = f"{len(self.alphas)} alphas from {self.alphas[0]:.4g} to {self.alphas[-1]:.4g}"
        return f"<Path: {span}, l1_ratio={self.l1_ratio:g}, {len(self.names)} columns>"


class _PathSpec(Spec):
    """`logreg.fit`'s rules, but whole numbers are classes without being told, as a path has no trials."""

    def choose(self, outcome: Outcome, trials: bool) -> Choice:
        if self.family is None and len(outcome.levels) > 2 and outcome.numeric:
            require_whole(outcome.levels if self.classes is None else [])
            return replace(self, family="multinomial").choose(outcome, trials)
        return super().choose(outcome, trials)

    def column_names(self, matrix: Matrix) -> list:
        return [str(name) for name in nonempty_matrix(matrix).names or (f"x{j}" for j in range(matrix.shape[1]))]


def path(
    X: Any,
    y: Any,
    *,
    l1_ratio: float = 1.0,
    alphas: int | Sequence[float] | np.ndarray = 100,
    min_ratio: float | None = None,
    family: str | Family | None = None,
    link: str | None = None,
    classes: Sequence | None = None,
    sample_weight: Any = None,
    offset: Any = None,
    penalty_factor: Any = None,
    bounds: Any = None,
    fit_intercept: bool = True,
    tol: float | None = None,
    max_iter: int | None = None,
) -> Path:
    """Fit at each penalty, starting from the fit at the one before.

    `alphas` is a list, in any order, or a count. A count runs from the smallest penalty that zeroes every
    coefficient down to `min_ratio` of it (by default 0.01 if X has more columns than rows, else 0.0001), and
    for ridge from 1e4 to 1e-4. `family`, `link`, `classes` and `offset` are as in `logreg.fit`, and the rest
    as in `LogisticRegression`.
    """
    arguments.choice("fit_intercept", fit_intercept, (True, False))
    l1_ratio, grid = arguments.number("l1_ratio", l1_ratio, high=1), arguments.count_or_list("alphas", alphas)
    if min_ratio is not None and not (l1_ratio and isinstance(grid, int) and 0 < min_ratio < 1):
        raise ValueError("min_ratio must lie between 0 and 1, and needs l1_ratio above 0 and a count as alphas.")
    check_family(family)
    if family == "ordinal" and not fit_intercept:
        raise ValueError("An ordinal model always has its cutpoints, so fit_intercept=False is not offered.")
    spec = _PathSpec(family=family, link=link, classes=classes, sample_weight=sample_weight, offset=offset)
    training = intake.of_arrays(in_memory(X), y, spec, ExitStack())
    rows, family = training.rows, training.family
    penalty = Penalty.of(rows.n_columns, 1.0, l1_ratio, penalty_factor, bounds)
    if isinstance(grid, int) and l1_ratio:
        largest = largest_alpha(Task(rows, family, fit_intercept, names=training.columns), penalty)
        grid = _down_from(largest, grid, min_ratio or (1e-2 if rows.n_rows < rows.n_columns else 1e-4))
    elif isinstance(grid, int):
        grid = arguments.ridge_grid(grid)

    intercepts = np.empty((len(grid), family.channels))
    coefs = np.empty((len(grid), family.predictors, rows.n_columns))
    losses, n_iter, aliased = np.empty(len(grid)), np.empty(len(grid), dtype=np.int32), set[int]()
    fits = strongest_first(rows, training, penalty, grid, intercept=fit_intercept, tol=tol, max_iter=max_iter)
    for i, fit in track(fits, "Path", len(grid), "fit"):
        intercepts[i], coefs[i], losses[i], n_iter[i] = fit.intercept, fit.coef, fit.loss, fit.n_iter
        aliased.update(fit.aliased)
    warn_of_aliased(sorted(aliased), training.columns)
    cutpoints = intercepts[:, 1:] if family.outcome == "ordered" else None
    parameters = {each.name: each.from_link(intercepts[:, c]) for c, each in enumerate(family.parameters, 1)}
    if family.predictors == 1:
        intercepts, coefs = intercepts[:, 0], coefs[:, 0]
    labels = classes_of(training) if training.classes else None
    return Path(grid, coefs, intercepts, cutpoints, losses, n_iter, l1_ratio, training.columns, labels, parameters)


def strongest_first(
    rows: Rows, training: Training, penalty: Penalty, alphas: np.ndarray, guide: Any = None, **options: Any
) -> Iterator[tuple[int, Any]]:
    """Each alpha's index and fit. Warm starts and screening work from the strongest penalty down."""
    order = np.argsort(-alphas, kind="stable")
    guide = None if guide is None else guide[order]
    fits = follow(Task(rows, training.family, names=training.columns or None, **options), penalty, alphas[order], guide)
    return zip(order.tolist(), fits, strict=True)


def _down_from(largest: float, count: int, min_ratio: float) -> np.ndarray:
    if not largest:
        raise ValueError(
            "There is no path to follow: no penalised coefficient leaves 0, even without a penalty. "
            "Check X, penalty_factor and bounds, or pass a list as alphas."
        )
    return largest * np.geomspace(1, min_ratio, count)
