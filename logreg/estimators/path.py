"""`logreg.path`: the fits along a sequence of penalties."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from logreg.data.inputs import check_vector
from logreg.engine.path import follow, largest_alpha
from logreg.engine.penalties.penalty import Penalty
from logreg.estimators import arguments
from logreg.estimators.training import nonempty_matrix, prepare, row_weights
from logreg.families import Family, builtin
from logreg.progress import track
from logreg.rows.block import Block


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

    def __repr__(self) -> str:
        span = f"{len(self.alphas)} alphas from {self.alphas[0]:.4g} to {self.alphas[-1]:.4g}"
        return f"<Path: {span}, l1_ratio={self.l1_ratio:g}, {len(self.names)} columns>"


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
    if isinstance(family, Family):
        rows, labels = _own_rows(X, y, sample_weight, link, classes), None
    else:
        rows, labels, _ = prepare(X, y, sample_weight, order=_order(y, family, classes))
        if classes is not None and len(labels) < len(classes):
            unused = [label for label in classes if label not in labels.tolist()]
            raise ValueError(f"classes= lists {unused[0]!r}, which no row has. Leave it out.")
        family = _builtin(family, link, labels, fit_intercept)
    if offset is not None:
        rows = Block(rows.matrix, rows.y, rows.weight, check_vector(offset, rows.n_rows, "offset"))
    penalty = Penalty.of(rows.n_columns, 1.0, l1_ratio, penalty_factor, bounds)
    if isinstance(grid, int) and l1_ratio:
        largest = largest_alpha(rows, family, penalty, fit_intercept, rows.matrix.names)
        grid = _down_from(largest, grid, min_ratio or (1e-2 if rows.n_rows < rows.n_columns else 1e-4))
    elif isinstance(grid, int):
        grid = arguments.ridge_grid(grid)

    intercepts = np.empty((len(grid), family.channels))
    coefs = np.empty((len(grid), family.predictors, rows.n_columns))
    losses, n_iter = np.empty(len(grid)), np.empty(len(grid), dtype=np.int32)
    fits = strongest_first(rows, family, penalty, grid, intercept=fit_intercept, tol=tol, max_iter=max_iter)
    for i, fit in track(fits, "Path", len(grid), "fit"):
        intercepts[i], coefs[i], losses[i], n_iter[i] = fit.intercept, fit.coef, fit.loss, fit.n_iter
    cutpoints = intercepts[:, 1:] if family.channels > family.predictors else None
    if family.predictors == 1:
        intercepts, coefs = intercepts[:, 0], coefs[:, 0]
    names = [str(name) for name in rows.matrix.names or (f"x{j}" for j in range(rows.n_columns))]
    return Path(grid, coefs, intercepts, cutpoints, losses, n_iter, l1_ratio, names, labels)


def strongest_first(
    rows: Block, family: Family, penalty: Penalty, alphas: np.ndarray, guide: Any = None, **options: Any
) -> Iterator[tuple[int, Any]]:
    """Each alpha's index and fit. Warm starts and screening work from the strongest penalty down."""
    order = np.argsort(-alphas, kind="stable")
    guide = None if guide is None else guide[order]
    fits = follow(rows, family, penalty, alphas[order], guide=guide, names=rows.matrix.names, **options)
    return zip(order.tolist(), fits, strict=True)


def _down_from(largest: float, count: int, min_ratio: float) -> np.ndarray:
    if not largest:
        raise ValueError(
            "There is no path to follow: no penalised coefficient leaves 0, even without a penalty. "
            "Check X, penalty_factor and bounds, or pass a list as alphas."
        )
    return largest * np.geomspace(1, min_ratio, count)


def _own_rows(X: Any, y: Any, sample_weight: Any, link: str | None, classes: Sequence | None) -> Block:
    if link is not None or classes is not None:
        raise ValueError("A likelihood of your own takes neither link= nor classes=.")
    matrix = nonempty_matrix(X)
    n = matrix.shape[0]
    return Block(matrix, check_vector(y, n, "y"), row_weights(sample_weight, n))


def _order(y: Any, family: str | None, classes: Sequence | None) -> Sequence | None:
    if classes is not None:
        return classes
    if getattr(getattr(y, "dtype", None), "ordered", False):
        return y.dtype.categories.tolist()
    if family == "ordinal" and np.asarray(y).dtype.kind not in "biuf":
        raise ValueError("An ordinal fit needs the order of the labels. Pass classes=[lowest, ..., highest].")
    return None


def _builtin(name: str | None, link: str | None, classes: np.ndarray, intercept: bool) -> Family:
    name = name or ("binomial" if len(classes) == 2 else "multinomial")
    if name == "binomial" and len(classes) > 2:
        raise ValueError(f"family='binomial' needs two classes, but y has {len(classes)}: {classes[:10].tolist()}.")
    if name == "ordinal" and not intercept:
        raise ValueError("An ordinal model always has its cutpoints, so fit_intercept=False is not offered.")
    return builtin(name, link or "logit", len(classes))
