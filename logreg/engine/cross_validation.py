"""Paths on several folds, their held-out scores, and the choice among them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from logreg.engine.further import separate_fits
from logreg.engine.objective import Array
from logreg.engine.path import Fit, follow
from logreg.engine.penalties.penalty import Penalty
from logreg.engine.solve import Task
from logreg.progress import Progress

RULES = ("best", "one_se")


class Split(NamedTuple):
    """One fold: the rows to fit, and a fit's score on the others. A higher score is better."""

    task: Task
    penalty: Penalty  # its alpha and l1_ratio are replaced
    score: Callable[[Fit], float]
    share: float = 1.0  # multiplies each alpha


class Search(NamedTuple):
    """The fits on the folds. `scores`, `thetas` and `n_iter` are indexed by fold, l1 ratio and alpha."""

    aliased: set[int]  # the columns that any of them left out
    alphas: Array
    l1_ratios: Array
    scores: Array
    thetas: Array
    n_iter: Array
    weights: Array | None = None  # of the folds, if they do not count alike

    @property
    def means(self) -> Array:
        return np.average(self.scores, axis=0, weights=self.weights)

    @property
    def errors(self) -> Array:
        """The standard errors of the means; a single fold has none."""
        with np.errstate(invalid="ignore"):
            spread = np.average((self.scores - self.means) ** 2, axis=0, weights=self.weights)
            return np.sqrt(spread / (len(self.scores) - 1))

    def choose(self, rule: str) -> tuple[int, int]:
        """The places of an l1 ratio and an alpha."""
        means = self.means
        i, j = _best(means)
        if rule == "one_se":
            close = means[i] >= means[i, j] - self.errors[i, j]
            j = int(np.where(close, self.alphas, -1).argmax())
        return i, j

    def average_of_bests(self, as_c: bool) -> tuple[float, float, Array]:
        """As in scikit-learn, the penalties are averaged in the form that they were given in."""
        from statistics import harmonic_mean

        i, j = np.transpose([_best(scores) for scores in self.scores])
        alpha = harmonic_mean(self.alphas[j].tolist()) if as_c else self.alphas[j].mean()
        return alpha, self.l1_ratios[i].mean(), self.thetas[np.arange(len(i)), i, j].mean(axis=0)


class CrossValidation(NamedTuple):
    """What a model keeps of the search that chose its alpha. The names of the fields are part of the saved format."""

    folds: int
    rule: str
    rare: list[int]  # the classes whose rows were never held out
    alphas: Array
    losses: Array  # the mean over the held-out rows
    errors: Array


def _best(scores: Array) -> tuple[int, int]:
    """A tie goes to the earlier alpha, as in scikit-learn."""
    j, i = divmod(int(scores.T.argmax()), len(scores))
    return i, j


def strongest_first(
    task: Task, penalty: Penalty, alphas: Array, guide: Array | None = None, start: Array | None = None
) -> Iterator[tuple[int, Fit]]:
    """Each alpha's index and fit. Warm starts and screening work from the strongest penalty down."""
    order = np.argsort(-alphas, kind="stable")
    if task.family.parameters:
        fits = separate_fits(task, penalty, alphas[order])
    else:
        fits = follow(task, penalty, alphas[order], None if guide is None else guide[order], start)
    return zip(order.tolist(), fits, strict=True)


def cross_validate(
    splits: Iterable[Split],
    folds: int,
    alphas: Array,
    l1_ratios: Array,
    *,
    start: Array | None = None,
    keeps_all: bool = True,
    verbose: bool = False,
) -> Search:
    """Each fold's path is guided by the one before. Without `keeps_all`, only the last fold's thetas are kept."""
    shape = (folds, len(l1_ratios), len(alphas))
    scores, n_iter, aliased, thetas = np.empty(shape), np.empty(shape, dtype=np.int32), set[int](), np.empty(0)
    with Progress("Cross-validation", scores.size, "fit") as progress:
        for k, (task, penalty, score, share) in enumerate(splits):
            for i, l1_ratio in enumerate(l1_ratios.tolist()):
                guide = thetas[k - 1 if keeps_all else 0, i] if k else None
                fresh = replace(task) if i else task  # a task screens columns by the fits that it has seen
                for j, fit in strongest_first(fresh, replace(penalty, l1_ratio=l1_ratio), share * alphas, guide, start):
                    if not thetas.size:
                        thetas = np.empty((folds if keeps_all else 1, *shape[1:], len(fit.theta)))
                    thetas[k if keeps_all else 0, i, j] = fit.theta
                    scores[k, i, j], n_iter[k, i, j] = score(fit), fit.n_iter
                    aliased.update(fit.aliased)
                    progress.advance()
            if verbose:
                print(f"fold {k}: best score {scores[k].max():.6g}")
    return Search(aliased, alphas, l1_ratios, scores, thetas, n_iter)
