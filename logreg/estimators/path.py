"""`logreg.path`: the fits along a sequence of penalties."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from logreg.data import intake
from logreg.data.chunks.kinds import is_dask
from logreg.data.outcome import Choice, Outcome
from logreg.data.predictors import Predictors
from logreg.data.spec import Spec
from logreg.data.training import Training
from logreg.engine.cross_validation import strongest_first
from logreg.engine.path import largest_alpha
from logreg.estimators import arguments
from logreg.estimators.training import classes_of, in_memory, nonempty_matrix, require_whole, warn_of_aliased
from logreg.families import Family
from logreg.families.theta import Places
from logreg.inference.tables import cutpoint_names
from logreg.model.options import Options
from logreg.model.penalty_options import penalty_of, task_of
from logreg.progress import track
from logreg.rows.matrix import Matrix

if TYPE_CHECKING:
    import pandas as pd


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
    parameters: dict[str, np.ndarray]  # the likelihood's further ones that have no formula, on their own scale
    notes: list[str] = field(default_factory=list)

    def __repr__(self) -> str:
        span = f"{len(self.alphas)} alphas from {self.alphas[0]:.4g} to {self.alphas[-1]:.4g}"
        return f"<Path: {span}, l1_ratio={self.l1_ratio:g}, {len(self.names)} columns>"

    def __str__(self) -> str:
        lines = (f"{a:12.5g} {k:8d} {loss:14.8g}" for a, k, loss in zip(*self._overview().values(), strict=True))
        return "\n".join([f"{'alpha':>12} {'nonzero':>8} {'loss':>14}", *lines, *self.notes])

    def _overview(self) -> dict[str, np.ndarray]:
        nonzero = np.count_nonzero(self.coefs.reshape(len(self.alphas), -1), axis=1)
        return {"alpha": self.alphas, "nonzero": nonzero, "loss": self.losses}

    def to_frame(self) -> "pd.DataFrame":
        """A row for each penalty: alpha, the count of slopes that are not 0, the loss, and then every estimate."""
        import pandas as pd

        names, values = ["Intercept", *self.names], np.concatenate([self.intercepts[..., None], self.coefs], axis=-1)
        labels = [] if self.classes is None else self.classes.tolist()
        if values.ndim == 3:
            names, values = [f"{k}:{name}" for k in labels for name in names], values.reshape(len(values), -1)
        if self.cutpoints is not None:
            names = [*self.names, *cutpoint_names(labels)]
            values = np.hstack([self.coefs, self.cutpoints])
        parts = pd.DataFrame(self._overview()), pd.DataFrame(values, columns=names), pd.DataFrame(self.parameters)
        return pd.concat(parts, axis=1)


class _PathOptions(Options):
    """`logreg.fit`'s rules, but whole numbers without trials are classes without being told."""

    outlives_the_call = False

    def check_groups(self, formula: Any) -> None:
        Spec.check_groups(self, formula)

    def choose(self, outcome: Outcome, trials: bool) -> Choice:
        if self.family is None and not trials and len(outcome.levels) > 2 and outcome.numeric:
            require_whole(outcome.levels if self.classes is None else [])
            return replace(self, family="multinomial").choose(outcome, trials)
        return super().choose(outcome, trials)

    def column_names(self, matrix: Matrix) -> list:
        own = nonempty_matrix(matrix).names
        return [str(name) for name in own] if own and self.names is None else super().column_names(matrix)


def path(
    X: Any,
    y: Any = None,
    *,
    data: Any = None,
    l1_ratio: float = 1.0,
    alphas: int | Sequence[float] | np.ndarray = 100,
    min_ratio: float | None = None,
    standardize: bool = False,
    penalty_factor: Any = None,
    bounds: Any = None,
    family: str | Family | None = None,
    link: str | None = None,
    formulas: Mapping[str, str] | None = None,
    classes: Sequence | None = None,
    reference: Mapping[str, Any] | None = None,
    weights: Any = None,
    sampling_weights: Any = None,
    sample_weight: Any = None,
    trials: Any = None,
    offset: Any = None,
    subset: Any = None,
    intercept: bool = True,
    fit_intercept: bool = True,
    names: Sequence[str] | None = None,
    tol: float | None = None,
    max_iter: int | None = None,
) -> Path:
    """Fit at each penalty, starting from the fit before: `path("y ~ x + g", table_or_path)` or `path(X, y)`.

    `alphas` is a list, in any order, or a count. A count runs from the smallest penalty that zeroes every
    coefficient down to `min_ratio` of it (by default 0.01 if X has more columns than rows, else 0.0001), and
    for ridge from 1e4 to 1e-4. `sample_weight` and `fit_intercept` are as in `LogisticRegression`, and the rest
    as in `logreg.fit`.
    """
    given = dict(locals())
    for name in ("X", "y", "data", "alphas", "min_ratio", "fit_intercept"):
        del given[name]
    if (y is None) == (data is None):
        raise ValueError('Give a formula and a table, as in path("y ~ x", table), or arrays, as in path(X, y).')
    for name, value in (("fit_intercept", fit_intercept), ("intercept", intercept)):
        arguments.choice(name, value, (True, False))
    l1_ratio, grid = arguments.number("l1_ratio", l1_ratio, high=1), arguments.count_or_list("alphas", alphas)
    if min_ratio is not None and not (l1_ratio and isinstance(grid, int) and 0 < min_ratio < 1):
        raise ValueError("min_ratio must lie between 0 and 1, and needs l1_ratio above 0 and a count as alphas.")
    if family == "ordinal" and not (fit_intercept and intercept):
        name = "fit_intercept" if intercept else "intercept"
        raise ValueError(f"An ordinal model always has its cutpoints, so {name}=False is not offered.")
    given.update(alpha=1.0, intercept=bool(fit_intercept and intercept))
    options = _PathOptions(**given)
    with ExitStack() as stack:
        data = data if y is None else y
        if X is None or isinstance(X, str):
            from logreg.data.formula import caller_scope

            training = intake.of_formula(X, data, options, caller_scope(1), stack)
        else:
            training = intake.of_arrays(X if is_dask(X) else in_memory(X), data, options, stack)
        found, aliased = _follow(training, options, grid, min_ratio)
    warn_of_aliased(sorted(aliased), training.columns)
    return found


def _follow(
    training: Training, options: Options, grid: int | np.ndarray, min_ratio: float | None
) -> tuple[Path, set[int]]:
    rows, family, task = training.rows, training.family, task_of(training, options)
    penalty = penalty_of(training, options)
    penalty = task.standardized(penalty) if options.standardize else penalty
    if isinstance(grid, int) and penalty.l1_ratio:
        shortest = min_ratio or (1e-2 if rows.n_rows < rows.n_columns else 1e-4)
        grid = _down_from(largest_alpha(task, penalty), grid, shortest)
    elif isinstance(grid, int):
        grid = arguments.ridge_grid(grid)

    places = Places(family, rows.n_columns)
    thetas = np.empty((len(grid), places.size))
    losses, n_iter, aliased = np.empty(len(grid)), np.empty(len(grid), dtype=np.int32), set[int]()
    for i, fit in track(strongest_first(task, penalty, grid), "Path", len(grid), "fit"):
        thetas[i], losses[i], n_iter[i] = fit.theta, fit.loss, fit.n_iter
        aliased.update(fit.aliased)
    constants, coefs = (np.moveaxis(part, -1, 0) for part in places.split(thetas.T))
    cutpoints = constants[:, 1:] if family.outcome == "ordered" else None
    names, varying = training.columns, set[int]()
    intercepts, coefs = (constants, coefs) if family.outcome == "nominal" else (constants[:, 0], coefs[:, 0])
    if predictors := Predictors.of(family, training.coding):
        first, varying = int(training.intercept), set(predictors.intercepts)
        names, coefs = predictors.names(names)[first:], thetas[:, predictors.positions[first:]]
    further = enumerate(family.parameters, 1)
    parameters = {each.name: each.from_link(constants[:, c]) for c, each in further if c not in varying}
    labels, notes = classes_of(training) if training.classes else None, list(training.notes)
    if training.n_dropped:
        notes.append(f"Rows dropped for missing values: {training.n_dropped:,}.")
    fits = grid, coefs, intercepts, cutpoints, losses, n_iter
    return Path(*fits, penalty.l1_ratio, names, labels, parameters, notes), aliased


def _down_from(largest: float, count: int, min_ratio: float) -> np.ndarray:
    if not largest:
        raise ValueError(
            "There is no path to follow: no penalised coefficient leaves 0, even without a penalty. "
            "Check X, penalty_factor and bounds, or pass a list as alphas."
        )
    return largest * np.geomspace(1, min_ratio, count)
