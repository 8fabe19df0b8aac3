"""`logreg.evaluate`: a model's scores on rows with known outcomes."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from logreg.inference.fit import Fit
from logreg.inference.normal import critical_value
from logreg.inference.validation.own_rows import own_cases
from logreg.inference.validation.scores import CALIBRATION, Means, Probabilities, confusion
from logreg.model.display import as_text
from logreg.model.scored_rows import gather, past_pipeline
from logreg.model.scoring import Scorer
from logreg.model.summary import FEW_CLUSTERS

if TYPE_CHECKING:
    import pandas as pd

_TITLES = {"log_loss": "Log loss", "accuracy": "Accuracy", "auc": "AUC", "brier": "Brier score"}
_TITLES |= {"rmse": "RMSE", "mae": "MAE"}
_CALIBRATION_TITLES = dict(zip(CALIBRATION, ("slope", "intercept", "in the large"), strict=True))


class Evaluation(dict[str, Any]):
    """The scores by name, with None for one that is undefined. It prints as the command's report."""

    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        lines = [f"Rows         {self['rows']}"]
        lines += [f"{title:<13}{self._cell(self, key)}" for key, title in _TITLES.items() if key in self]
        if "classes" in self:
            lines += ["", *self._calibration(), "", *self._confusion()]
        return as_text(lines + [f"Note: {note}" for note in self.notes])

    def to_frame(self) -> "pd.DataFrame":
        """A row for each score, with its limits. Of more than two classes, one's own are named as "auc[label]"."""
        from logreg.inference.frames import ResultFrame

        parts = [("", self), *((f"[{each['class']}]", each) for each in self.get("by_class", ()))]
        rows = {
            key + suffix: [scores.get(key + end) for end in ("", "_lower", "_upper")]
            for suffix, scores in parts
            for key in (*_TITLES, *CALIBRATION)
            if key in scores
        }
        return ResultFrame(list(rows.values()), list(rows), ["estimate", "lower", "upper"], dtype=float)

    def _cell(self, scores: Mapping[str, Any], key: str) -> str:
        if scores[key] is None:
            return "undefined (only one class occurs)" if key == "auc" else "undefined"
        text, lower, upper = f"{scores[key]:z.6f}", scores.get(f"{key}_lower"), scores.get(f"{key}_upper")
        remarks = [] if lower is None else [f"{100 * self['level']:g}% interval {lower:z.4f} to {upper:z.4f}"]
        if key == "auc" and "by_class" in scores:
            remarks.insert(0, "mean over the classes, each against the rest")
        return f"{text}  ({'; '.join(remarks)})" if remarks else text

    def _calibration(self) -> list[str]:
        lines = []
        for scores in self.get("by_class", [self]):
            lines.append(f"Calibration of {scores['class']} against the rest" if "class" in scores else "Calibration")
            lines += [f"  {title:<14}{self._cell(scores, key)}" for key, title in _CALIBRATION_TITLES.items()]
        return lines

    def _confusion(self) -> list[str]:
        labels = [str(label) for label in self["classes"]]
        grid = [["", *labels]]
        grid += [[label, *map(str, row)] for label, row in zip(labels, self["confusion"], strict=True)]
        widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
        heading = "Confusion matrix (rows: observed, columns: predicted)"
        return [heading, *("  ".join(map(str.rjust, row, widths)) for row in grid)]


def evaluate(
    model: Any,
    data: Any = None,
    y: Any = None,
    *,
    weights: Any = None,
    sampling_weights: Any = None,
    cluster: Any = None,
    offset: Any = None,
    unseen: str = "error",
    threshold: float | None = None,
    level: float = 0.95,
) -> Evaluation:
    """Score a model or an estimator on rows with known outcomes: its loss, accuracy, AUC and calibration.

    Args:
        data: A table, a file or an array. Without it, a Model is scored on its own rows, which flatters it.
        y: For a model without a formula, the outcomes or their column's name.
        weights: Counts of the rows. Like the next three, a column's name or an array.
        sampling_weights: Survey weights. The intervals do not depend on their scale.
        cluster: Each row's cluster, for intervals that allow for them.
        offset: For a model that was fitted with one.
        unseen: For a level that the fit never saw: "error", "missing" to leave its rows out, or "average".
        threshold: Of two classes, the second is predicted where its probability exceeds this. By default that is
            0.5 or, after strata(), each set's likeliest row gets the event.
        level: Of the intervals.
    """
    notes: list[str] = []
    given = {"weights": weights, "sampling_weights": sampling_weights, "cluster": cluster, "offset": offset}
    model, data, given = past_pipeline(model, data, {"y": y, **given})
    scores = evaluate_with(Scorer(model, threshold, notes.append, unseen), data, given.pop("y"), given, level)
    scores.notes = tuple(notes)
    return scores


def evaluate_with(scorer: Scorer, data: Any, y: Any, given: Mapping[str, Any], level: float = 0.95) -> Evaluation:
    critical, equation = critical_value(level), scorer.equation
    given = {name: values for name, values in given.items() if values is not None}
    if "weights" in given and "sampling_weights" in given:
        raise ValueError("give weights= or sampling_weights=, not both: multiply them to make sampling_weights=")
    if data is not None:
        if y is not None and scorer.has_formula:
            raise ValueError("y= is for a model without a formula: this one finds its outcome in the data")
        cases, values, chosen, n_rows = gather(scorer, data, y, given)
    elif not isinstance(equation, Fit):
        raise ValueError("an estimator keeps no rows, so give the data and the outcomes: evaluate(estimator, X, y)")
    elif given or y is not None:
        raise ValueError(f"{next(iter(given), 'y')}= goes with new data; the rows of the fit have their own")
    else:
        cases, values = own_cases(equation, "evaluate() without new data")
        chosen, n_rows = scorer.chosen(values, None) if scorer.classes else np.empty(0), equation.n_obs
    if not (classes := scorer.classes):
        means = Means(values, equation.family.has_mean)
        return Evaluation(rows=n_rows, **dict(zip(means.names(classes), means.scores(cases), strict=True)))
    if cases.unit is not None and (n_units := len(np.unique(cases.unit))) < min(FEW_CLUSTERS, len(cases.unit)):
        nested = " If they are numbered within strata, give each a label of its own." * ("cluster" in given)
        scorer.note(f"with only {n_units} clusters, the intervals may be far too narrow.{nested}")
    counts = confusion(cases, chosen, len(classes))
    scores = Probabilities(values).with_intervals(cases, classes, critical)
    shown = counts.round(6)
    return Evaluation(
        rows=n_rows,
        log_loss=scores.pop("log_loss"),
        accuracy=float(np.trace(counts) / counts.sum()),
        **scores,
        level=float(level),
        classes=list(classes),
        confusion=(shown.astype(int) if (shown % 1 == 0).all() else shown).tolist(),
    )
