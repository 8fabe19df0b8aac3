"""`logreg evaluate`."""

import json
from argparse import Namespace
from typing import Any, NamedTuple

import numpy as np
from sklearn import metrics

from logreg.cli.messages import tell
from logreg.cli.paths import data_file
from logreg.cli.scoring import Scored, Scorer, counting_from, numbers
from logreg.data.files import Source, open_data


class Cases(NamedTuple):
    """Rows with one true class each. A row that counts successes is two of them, weighted.

    For an outcome that is a number, `probabilities` holds each row's mean and then its loss.
    """

    truth: np.ndarray
    weight: np.ndarray
    probabilities: np.ndarray
    chosen: np.ndarray


def run(arguments: Namespace) -> None:
    scorer = Scorer(arguments.model, arguments.threshold)
    with open_data(data_file(arguments)) as source:
        cases, n_rows, n_dropped = _gather(scorer, source, arguments.outcome, arguments.weights)
    if n_dropped:
        tell(f"note: left out {n_dropped:,} row(s) with {scorer.why_unscored}.")
    scores = {"rows": n_rows, **(_scores(cases, scorer.classes) if scorer.classes else _errors(cases, scorer))}
    as_text = _as_text if scorer.classes else _errors_as_text
    print(json.dumps(scores, indent=2) if arguments.json else as_text(scores))


def _gather(scorer: Scorer, source: Source, outcome: str | None, weights: str | None) -> tuple[Cases, int, int]:
    """The cases, and the counts of rows used and left out."""
    if not scorer.has_formula:
        outcome = outcome or ("y" if source.is_sparse else _last_other(scorer, source, weights))
        extra: dict[str, list | None] = {outcome: scorer.classes or None}
    elif outcome is None:
        extra = scorer.inputs(outcome=True)
    else:
        raise ValueError("--outcome is for a model without a formula: this one names its own outcome.")
    parts, n_rows, n_dropped = [], 0, 0
    predicts = bool(scorer.classes) or scorer.equation.family.has_mean
    for scored in scorer.batches(source, {**extra, weights: None} if weights else {**extra}, predicts):
        y, weight = _observed(scorer, scored, outcome)
        values = scored.probabilities
        if not scorer.classes:
            with counting_from(scored.first_row):
                values = np.column_stack([values, scorer.losses(scored.rows, y)])
        if weights:
            weight = weight * numbers(scored.table[weights])
            if (weight < 0).any() or np.isinf(weight).any():
                raise ValueError(f"column {weights!r} has a negative or infinite weight.")
        known = ~np.isnan(y + weight + values[:, -1])
        parts += _as_cases(Cases(y, weight, values, scored.chosen), known, len(scorer.classes))
        n_rows, n_dropped = n_rows + int(known.sum()), n_dropped + int((~known).sum())
    if not any(len(part.truth) for part in parts):
        raise ValueError(f"{source.title} has no row with an outcome and all the model's inputs.")
    return Cases(*map(np.concatenate, zip(*parts, strict=True))), n_rows, n_dropped


def _last_other(scorer: Scorer, source: Source, weights: str | None) -> str:
    taken = {weights, *(scorer.columns if scorer.by_name else ())}
    others = [name for name in source.names if name not in taken]
    if not others:
        raise ValueError(f"{source.title} has only the model's inputs, and no column for the outcome.")
    tell(f"note: the outcome is taken to be {others[-1]!r}; --outcome names another column.")
    return others[-1]


def _observed(scorer: Scorer, scored: Scored, outcome: str | None) -> tuple[np.ndarray, np.ndarray]:
    if outcome is None:
        with counting_from(scored.first_row):
            return scorer.observed(scored.table)
    if not scorer.classes:
        y = numbers(scored.table[outcome])
        return y, np.ones(len(y))
    position = {None: np.nan, **{label: k for k, label in enumerate(scorer.classes)}}
    try:
        y = np.array([position[label] for label in scored.table[outcome].to_pylist()], float)
    except KeyError as error:
        raise ValueError(f"{outcome} has the value {error}, which is not among {scorer.classes}.") from None
    return y, np.ones(len(y))


def _as_cases(rows: Cases, known: np.ndarray, n_classes: int) -> list[Cases]:
    y, weight = rows.truth, rows.weight
    shares = [(np.zeros(len(y)), weight * (1 - y)), (np.ones(len(y)), weight * y)] if n_classes == 2 else [(y, weight)]
    split = [rows._replace(truth=truth, weight=share) for truth, share in shares]
    return [Cases(*(values[known & (part.weight > 0)] for values in part)) for part in split]


def _scores(cases: Cases, classes: list) -> dict[str, Any]:
    truth, weight, probabilities = cases.truth.astype(int), cases.weight, cases.probabilities
    how = {"sample_weight": weight, "labels": np.arange(len(classes))}
    present = np.unique(truth)
    ranked = [] if len(present) < 2 else [1] if len(classes) == 2 else present
    areas = [metrics.roc_auc_score(truth == k, probabilities[:, k], sample_weight=weight) for k in ranked]
    confusion = metrics.confusion_matrix(truth, cases.chosen, **how).round(6)
    return {
        "log_loss": metrics.log_loss(truth, probabilities, **how),
        "accuracy": metrics.accuracy_score(truth, cases.chosen, sample_weight=weight),
        "auc": float(np.mean(areas)) if areas else None,
        "brier": metrics.brier_score_loss(truth, probabilities, **how),
        "classes": classes,
        "confusion": (confusion.astype(int) if (confusion % 1 == 0).all() else confusion).tolist(),
    }


def _errors(cases: Cases, scorer: Scorer) -> dict[str, Any]:
    """The scores of an outcome that is a number. A likelihood that states no mean has its loss alone."""
    (mean, loss), weight = cases.probabilities.T, cases.weight
    scores = {"log_loss": float(np.average(loss, weights=weight))}
    if scorer.equation.family.has_mean:
        scores["rmse"] = metrics.root_mean_squared_error(cases.truth, mean, sample_weight=weight)
        scores["mae"] = metrics.mean_absolute_error(cases.truth, mean, sample_weight=weight)
    return scores


def _errors_as_text(scores: dict[str, Any]) -> str:
    titles = {"log_loss": "Log loss", "rmse": "RMSE", "mae": "MAE"}
    lines = (f"{title:<13}{scores[key]:.6f}" for key, title in titles.items() if key in scores)
    return "\n".join([f"Rows         {scores['rows']}", *lines])


def _as_text(scores: dict[str, Any]) -> str:
    labels = [str(label) for label in scores["classes"]]
    auc = "undefined (only one class occurs)" if scores["auc"] is None else f"{scores['auc']:.6f}"
    if len(labels) > 2 and scores["auc"] is not None:
        auc += "  (mean over the classes, each against the rest)"
    grid = [["", *labels]]
    grid += [[label, *map(str, row)] for label, row in zip(labels, scores["confusion"], strict=True)]
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    return "\n".join(
        [
            f"Rows         {scores['rows']}",
            f"Log loss     {scores['log_loss']:.6f}",
            f"Accuracy     {scores['accuracy']:.6f}",
            f"AUC          {auc}",
            f"Brier score  {scores['brier']:.6f}",
            "",
            "Confusion matrix (rows: observed, columns: predicted)",
            *("  ".join(map(str.rjust, row, widths)) for row in grid),
        ]
    )
