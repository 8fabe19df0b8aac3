"""From training rows of any kind to a `Fit`."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from logreg.data.predictors import Predictors
from logreg.data.training import Training
from logreg.engine.further import start_of
from logreg.engine.newton.schedule import LARGEST_HESSIAN
from logreg.engine.penalties.penalty import Penalty
from logreg.engine.solution import Solution
from logreg.engine.solve import Task
from logreg.families.theta import Places
from logreg.inference.estimability import Aliasing
from logreg.inference.firth import solve_firth
from logreg.inference.fit import Fit
from logreg.inference.sums import total_loss
from logreg.inference.totals import Totals, totals
from logreg.model import null
from logreg.model.further import check_parameters, explaining
from logreg.model.options import Options
from logreg.model.penalty_options import has_baseline, penalty_of, rests_on_a_bound, task_of
from logreg.model.short_groups import bias_of_dummies
from logreg.model.standard_errors import errors_of
from logreg.model.start import start_from
from logreg.model.tuning import notes_on, tuned_penalty
from logreg.rows.drawn import foresee_survey
from logreg.rows.threads import repeatable

_PENALISED = (
    "A penalised fit has no standard errors, intervals or p-values: shrinkage and selection make the usual "
    "ones wrong. For inference fit without alpha=, with firth=True if the data is separated."
)
_BOUNDED = (
    "A coefficient rests on a bound, where the usual standard errors, intervals and p-values do not hold. "
    "For inference fit without bounds=."
)
_FROM_TRAINING = (
    *("family", "classes", "outcome", "columns", "intercept", "source", "trials", "offset", "coding"),
    *("dropped", "n_dropped"),
)
_TOO_LARGE = f"Standard errors are offered for at most {LARGEST_HESSIAN:,} parameters."


def estimate(training: Training, options: Options) -> Fit:
    rows, family, penalty = training.rows, training.family, penalty_of(training, options)
    foresee_survey(rows, family)
    counts = rows.reduce(totals, family, len(training.classes))
    if not counts.class_counts.all():
        raise ValueError(f"{training.outcome} has one class only: the trials all succeed, or all fail")
    predictors = _predictors(training)
    with explaining(family):
        task = _task(training, options, penalty)
        penalty, search = tuned_penalty(task, penalty, options)
        training.penalty = penalty
        solution, no_errors = _solve(training, options, task, penalty)
        if family.parameters and solution.converged and not no_errors:
            check_parameters(training, predictors, solution)
    theta, free, aliasing = solution.theta, solution.free, Aliasing.none(rows.n_columns)
    if family.outcome == "nominal":
        theta, free = _against_baseline(solution, Places(family, rows.n_columns))
    if len(solution.aliased):
        aliasing = Aliasing.of(rows, solution.aliased, solution.dependencies)
    is_plain = no_errors is None and options.tol is None  # else the solver's last loss is an estimate
    loss = solution.loss if is_plain else rows.reduce(total_loss, family, theta)
    is_counted = is_plain and not options.firth and options.sampling_weights is None
    notes = bias_of_dummies(training, counts.class_counts.sum()) if is_counted else []
    errors: dict[str, Any] = {"covariance": None}
    if not no_errors:
        errors = errors_of(training, options.errors, theta, free, _root(solution, free))
    return Fit(
        **described(training, options, errors.pop("notes", []) + notes + notes_on(search, training.classes)),
        **errors,
        **measures(counts, loss, null.null_loss(training, counts, theta), null.saturated_loss(training, counts, theta)),
        alpha=penalty.alpha,
        l1_ratio=penalty.l1_ratio,
        standardized=bool(options.standardize),
        cv=search,
        bounded=no_errors == _BOUNDED,
        theta=theta,
        free=free,
        aliased=[training.columns[j] for j in solution.aliased],
        aliasing=aliasing,
        edges={family.parameters[channel - 1].name: int(side) for channel, side in solution.edges.items()},
        no_errors=no_errors,
        history=solution.history,
        n_iter=solution.n_iter,
        converged=bool(solution.converged),
    )


def described(training: Training, options: Options, notes: list[str]) -> dict[str, Any]:
    """The fields of a `Fit` that come from its input. `notes` go before the input's own."""
    own = {name: getattr(training, name) for name in _FROM_TRAINING}
    asked = {"weighting": options.weighting, "firth": bool(options.firth), "errors": options.errors}
    return {**own, **asked, "notes": notes + training.notes, "training": training}


def measures(counts: Totals, loss: float, null_loss: float, saturated_loss: float) -> dict[str, Any]:
    """The fields of a `Fit` that count its rows and measure its quality."""
    return {
        "loss": loss,
        "loglik": counts.log_choices - loss,
        "deviance": 2 * (loss - saturated_loss),
        "null_loglik": counts.log_choices - null_loss,
        "null_deviance": 2 * (null_loss - saturated_loss),
        "n_obs": counts.n_rows,
        "total_weight": float(counts.weight),
        "class_counts": counts.class_counts.tolist(),
        "column_means": (counts.extra / counts.weight).tolist(),
    }


def _is_too_large(training: Training) -> bool:
    return Places(training.family, len(training.columns)).size > LARGEST_HESSIAN


def _task(training: Training, options: Options, penalty: Penalty) -> Task:
    is_exact = not _is_too_large(training) if penalty.alpha else not (options.firth or penalty.bounded)
    return task_of(training, options, has_baseline(training.family, penalty), is_exact)


def _solve(training: Training, options: Options, task: Task, penalty: Penalty) -> tuple[Solution, str | None]:
    """The solution, and the reason if it can have no standard errors."""
    if options.firth:
        if _is_too_large(training):
            raise ValueError(f"firth=True is offered for at most {LARGEST_HESSIAN:,} parameters; use alpha=")
        return solve_firth(task), None
    start = None if options.start is None else start_from(options.start, training, task, penalty)
    if penalty.alpha or not penalty.bounded:
        solution = task.solve(penalty, start_of(task, penalty) if start is None else start)
        return solution, _PENALISED if penalty.alpha else None
    solution = task.solve(penalty, start)
    if rests_on_a_bound(penalty, solution.coef[int(task.baseline) :]):
        return solution, _BOUNDED
    if _is_too_large(training):
        return solution, _TOO_LARGE
    return replace(task, information=True).solve(Penalty(), solution.theta), None  # the bounds played no part


def _predictors(training: Training) -> Predictors | None:
    if predictors := Predictors.of(training.family, training.coding):
        for name in (name for name, count in Counter(predictors.names(training.columns)).items() if count > 1):
            raise ValueError(
                f"two coefficients would be named {name!r}: rename the column that a parameter is named like"
            )
    return predictors


def _root(solution: Solution, free: np.ndarray) -> np.ndarray:
    root = solution.root()
    if root.shape[1] > np.count_nonzero(free):  # the solver also moved along a shift that changes nothing
        with repeatable(root):
            square = np.linalg.qr(root[free].T).R.T
        root = np.zeros((len(free), len(square)))
        root[free] = square
    return root


def _against_baseline(solution: Solution, places: Places) -> tuple[np.ndarray, np.ndarray]:
    """A multinomial's θ with its first class at zero, and which entries that leaves estimated."""
    theta, free = solution.theta.copy(), solution.free.copy()
    for part in places.split(theta):
        part -= part[0].copy()
    free[places.of_channel(0)] = False
    return theta, free
