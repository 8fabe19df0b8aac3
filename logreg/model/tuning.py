"""A fit's penalty, standardised on its rows and with its strength chosen by cross-validation."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from logreg.data.folds import Folds
from logreg.data.outcome import is_pseudo_likelihood
from logreg.engine.cross_validation import CrossValidation, Search, Split, cross_validate
from logreg.engine.path import Fit, largest_alpha
from logreg.engine.penalties.penalty import Penalty
from logreg.engine.solve import Task
from logreg.errors import ConvergenceError, SeparationError
from logreg.inference.sums import total_loss
from logreg.model.options import Options
from logreg.rows.base import Rows

_FOLDS = 10
_PER_DECADE, _MOST_ALPHAS = 10, 400
_LEAST_L1 = 1e-3  # as in glmnet, a ridge's path starts where this l1_ratio's would
_OVERFITTED = 0.1  # a held-out loss this much above the least is not going to fall again
_FLAT = 1e-5  # of the loss: a smaller gain in half a decade is not worth another decade


def tuned_penalty(task: Task, penalty: Penalty, options: Options) -> tuple[Penalty, CrossValidation | None]:
    """Also the search, if there was one."""
    scaled = task.standardized(penalty) if options.standardize else penalty
    if not options.searches:
        return scaled, None
    top, floor = _span(task, scaled)
    # A share's weight is mostly its denominator, and its copies in two folds would give the answer away.
    are_counts = options.sampling_weights is None and not is_pseudo_likelihood(task.family)
    folds = Folds(task.rows, task.family, options.folds or _FOLDS, options.seed or 0, are_counts)
    if len(folds.weights) < 2:
        raise ValueError(
            f'alpha="cv" needs more {"rows" if options.cluster is None else "clusters"}: fewer than two can be held '
            "out while every class keeps some to be fitted on. Give alpha as a number"
        )
    search = _search(task, penalty, options.standardize, folds, top, floor)
    rule = options.rule or "best"
    record = CrossValidation(len(folds.weights), rule, folds.rare, search.alphas, -search.means[0], search.errors[0])
    return replace(scaled, alpha=float(search.alphas[search.choose(rule)[1]])), record


def notes_on(search: CrossValidation | None, classes: list) -> list[str]:
    if search is None or not search.rare:
        return []
    labels = ", ".join(repr(classes[k]) for k in search.rare)
    return [f"Cross-validation never held out the rows of {labels}: one fold had them all, and a fit needs some."]


def _span(task: Task, penalty: Penalty) -> tuple[float, float]:
    """An alpha that leaves the columns next to no effect, and one that leaves even the smallest column its own."""
    standard = task.standardized(penalty) if penalty.scale is None else penalty
    lasso = largest_alpha(replace(task), replace(standard, l1_ratio=1.0))
    if not lasso:
        raise ValueError(
            'alpha="cv" has nothing to choose: no penalised coefficient leaves 0, even without a penalty. '
            "Check the columns, penalty_factor and bounds"
        )
    assert standard.scale is not None
    counts = standard.strengths(len(standard.scale)) > 0
    counts &= True if standard.excluded is None else ~standard.excluded
    sizes = standard.scale[counts] if penalty.scale is None else np.ones(1)
    floor = 0.01 * lasso * (sizes if penalty.l1_ratio == 1 else np.minimum(sizes, sizes**2)).min()
    if penalty.l1_ratio < _LEAST_L1:
        return lasso / _LEAST_L1 * sizes.max() ** 2, floor
    return lasso / penalty.l1_ratio if standard is penalty else largest_alpha(replace(task), penalty), floor


def _grid(top: float) -> np.ndarray:
    return top * 10.0 ** (-np.arange(_MOST_ALPHAS) / _PER_DECADE)


def _search(task: Task, penalty: Penalty, standardize: bool, folds: Folds, top: float, floor: float) -> Search:
    """Down from `top`, a decade at a time, until the held-out loss has turned up or levelled off."""
    grid, ratios = _grid(top), np.array([penalty.l1_ratio])
    done, start, scores = 0, None, list[np.ndarray]()
    search: Search | None = None
    for end in range(2 * _PER_DECADE, _MOST_ALPHAS + 1, _PER_DECADE):
        splits = _splits(task, penalty, standardize, folds)
        try:
            part = cross_validate(splits, len(folds.weights), grid[done:end], ratios, start=start, keeps_all=False)
        except ConvergenceError:
            if search is None or search.choose("best")[1] == done - 1:
                raise
            break  # a penalty too weak for some fold to have an optimum, and past the best
        done, start, scores = end, part.thetas[0, 0, -1], [*scores, part.scores]
        search = part._replace(alphas=grid[:end], scores=np.concatenate(scores, axis=2), weights=folds.weights)
        if end >= len(grid) or _has_ended(-search.means[0], is_past_floor=grid[end - 1] <= 1.3 * floor):
            break
    if search is None or not np.isfinite(search.means).any():
        raise ValueError('alpha="cv" found no penalty at which every held-out row is possible. Give alpha as a number')
    return search


def _has_ended(losses: np.ndarray, is_past_floor: bool) -> bool:
    least = losses.min()
    if not np.isfinite(least):
        return True
    size = max(abs(least), losses[0] - least)
    if losses[-1] - least > _OVERFITTED * size:
        return True
    return is_past_floor and losses[: -_PER_DECADE // 2].min() - least <= _FLAT * size


def _splits(task: Task, penalty: Penalty, standardize: bool, folds: Folds) -> Iterator[Split]:
    """As in glmnet, each fold is standardised on its own rows, and has the same penalty for each unit of weight."""
    for k, weight in enumerate(folds.weights.tolist()):
        train, test = folds.parts(k)
        part = replace(task, rows=train, information=False, levels=None)
        own = _without_separation(part, part.standardized(penalty) if standardize else penalty)
        yield Split(part, own, partial(_score, test, weight), part.survey.totals.sum() / task.survey.totals.sum())


def _score(rows: Rows, weight: float, fit: Fit) -> float:
    loss = rows.reduce(total_loss, fit.family, fit.theta)
    return -loss / weight if np.isfinite(loss) else -np.inf


def _without_separation(task: Task, penalty: Penalty) -> Penalty:
    """A rare level may separate the classes in one fold alone. If it had no penalty, there it gets the others'."""
    while penalty.factor is not None and len(loose := penalty.unrestrained(task.rows.n_columns)):
        free = task.on(loose)
        try:
            free.solve(penalty.select(loose))
            break
        except SeparationError as error:
            named = loose[np.isin(list(free.names or ()), error.columns)]
            factor = penalty.factor.copy()
            factor[named if len(named) else loose] = factor[factor > 0].min()
            penalty = replace(penalty, factor=factor)
    return penalty
