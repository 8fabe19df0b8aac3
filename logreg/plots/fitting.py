"""How a fit went: its cost by iteration, its path of penalties, and its cross-validation."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from logreg.model.model import Model, fit_of
from logreg.plots.canvas import GUIDE, axes, legend, plain


def convergence(run: Any, *, label: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the history of a run or a Model. Give each a label to compare several on one axes."""
    if not hasattr(run, "history"):
        raise ValueError(f"A {type(run).__name__} keeps no history: give a result of logreg.solvers or logreg.fit")
    ax = axes(ax)
    marker = "o" if len(run.history) <= 50 else None
    ax.plot(run.history, marker=marker, markersize=5, label=None if label is None else plain(label))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    ax.set(xlabel="Iteration", ylabel=getattr(run, "measure", "Objective"), title="Convergence")
    legend(ax)
    return ax


def path(result: Any, *, named: int = 10, ax: Axes | None = None) -> Axes:
    """Draw each coefficient of logreg.path against the penalty. The `named` largest get names."""
    if named < 0:
        raise ValueError(f"named is a count of coefficients, so it cannot be {named}")
    order = np.argsort(result.alphas)
    alphas, coefs = result.alphas[order], result.coefs[order].reshape(len(order), -1)
    size = np.abs(coefs).max(axis=0)
    ranked = np.argsort(-size, kind="stable")[: np.count_nonzero(size)]

    ax = axes(ax, (8.0, 4.8))
    _penalty_axis(ax, alphas)
    ax.axhline(0.0, **GUIDE)
    others = [np.column_stack([alphas, coefs[:, j]]) for j in ranked[named:]]
    ax.add_collection(LineCollection(others, colors="0.75", linewidths=0.7, zorder=1))
    for j in ranked[:named]:
        k, column = divmod(j, len(result.names))
        name = result.names[column] if result.coefs.ndim == 2 else f"{result.classes[k]}: {result.names[column]}"
        ax.plot(alphas, coefs[:, j], marker="o" if len(alphas) < 10 else None, label=plain(name))
    ax.autoscale_view()
    ax.set(ylabel="Coefficient", title="Coefficients along the path")
    legend(ax, loc="upper left", bbox_to_anchor=(1.0, 1.0), frameon=False)
    return ax


def cv(estimator: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the held-out score ± one standard error, and the chosen penalty, of a search for alpha."""
    if isinstance(estimator, Model) and (search := (fit := fit_of(estimator)).cv):
        alphas, curves = search.alphas, [(fit.l1_ratio, search.losses, search.errors)]
        measure, alpha, ratio = "log loss" if fit.classes else "loss", fit.alpha, fit.l1_ratio
    elif hasattr(estimator, "mean_scores_"):
        scoring = estimator.scoring or "neg_log_loss"
        name = scoring if isinstance(scoring, str) else "score"
        means = -estimator.mean_scores_ if name.startswith("neg_") else estimator.mean_scores_
        alphas, curves = estimator.alphas_, list(zip(estimator.l1_ratios_, means, estimator.score_errors_, strict=True))
        measure = name.removeprefix("neg_").replace("_", " ")
        alpha, ratio = np.ravel(estimator.alpha_)[0], np.ravel(estimator.l1_ratio_)[0]
    else:
        raise ValueError('This plot needs a fitted logreg.LogisticRegressionCV, or a model fitted with alpha="cv"')
    order = np.argsort(alphas)

    ax = axes(ax)
    _penalty_axis(ax, alphas)
    for l1_ratio, means, errors in curves:
        mean, error = means[order], errors[order]
        (line,) = ax.plot(alphas[order], mean, marker="o", markersize=4, label=f"l1_ratio = {l1_ratio:g}")
        ax.fill_between(alphas[order], mean - error, mean + error, color=line.get_color(), alpha=0.18, linewidth=0)
    ax.axvline(alpha, **GUIDE, label=f"chosen: alpha = {alpha:.3g}, l1_ratio = {ratio:g}")
    ax.set(ylabel=f"Held-out {measure} ± 1 standard error", title="Cross-validation")
    legend(ax)
    return ax


def _penalty_axis(ax: Axes, alphas: np.ndarray) -> None:
    """Logarithmic, with room for no penalty at all."""
    if alphas.all():
        ax.set_xscale("log")
    elif alphas.any():
        ax.set_xscale("symlog", linthresh=alphas[alphas > 0].min())
    ax.set_xlabel("Penalty (alpha)")
