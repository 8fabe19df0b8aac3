"""The rows and the events of each line, among the rows that the fit used."""

import numpy as np

from logreg.inference import sums
from logreg.inference.fit import Fit
from logreg.inference.groups.fit import GroupedFit
from logreg.publication.layout import Entry, Line
from logreg.publication.members import members, training_of
from logreg.rows.block import Block


class Counts:
    """Frequency weights and trials count as repeated rows. Sampling weights enter the shares alone."""

    def __init__(self, fit: Fit) -> None:
        self.is_sampled = fit.weighting == "sampling_weights"
        self.has_classes = bool(fit.classes)
        self.names = [str(label) for label in fit.classes] if len(fit.classes) > 2 else ["events"] * self.has_classes
        self.sums = np.mean([self._sums_of(each) for each in members(fit)], axis=0)

    def _sums_of(self, fit: Fit) -> np.ndarray:
        rows = training_of(fit, "Counting").rows
        if isinstance(fit, GroupedFit) and fit.seen and not fit.seen.kept.all():
            rows = rows.reduce(Block.take, fit.seen.kept)
        return rows.reduce(_column_sums, len(fit.classes), self.is_sampled)

    @property
    def headings(self) -> list[str]:
        return [
            "N",
            *([f"{name} (%)" for name in self.names] if self.names[1:] else ["Events (%)" if self.names else "Mean"]),
        ]

    def _of(self, entry: Entry, line: Line) -> np.ndarray:
        if line.rows == "marked" and line.column is not None:
            return self.sums[..., 1 + line.column]
        others = self.sums[..., 1 + np.array(entry.columns)].sum(axis=-1) if line.rows == "rest" else 0
        return self.sums[..., 0] - others

    def numbers(self, entry: Entry, line: Line) -> dict[str, float]:
        if line.rows == "none":
            return {}
        (n, *events), (weight, *totals) = self._of(entry, line).tolist()
        if not self.has_classes:
            return {"n": n, "mean": totals[0] / weight if n else np.nan}
        return {"n": n} | {
            f"n[{name}]" if self.names[1:] else name: v for name, v in zip(self.names, events, strict=True)
        }

    def printed(self, entry: Entry, line: Line) -> list[str]:
        if line.rows == "none":
            return [""] * len(self.headings)
        (n, *events), (weight, *totals) = self._of(entry, line).tolist()
        if not n:
            return ["0", *[""] * len(events)]
        if not self.has_classes:
            return [count(n), f"{totals[0] / weight:,.4g}"]
        return [count(n), *(f"{count(e)} ({100 * t / weight:z.1f})" for e, t in zip(events, totals, strict=True))]


def count(value: float) -> str:
    return f"{value:z,.1f}".removesuffix(".0")


def _column_sums(block: Block, n_classes: int, is_sampled: bool) -> np.ndarray:
    """As [counted or weighted, all rows and then each outcome, 1 and then each column]."""
    weight = sums.weight_of(block)
    counted = (weight > 0) * (1.0 if block.trials is None else block.trials) if is_sampled else weight
    outcomes = [1.0, *((block.y == k for k in range(n_classes)) if n_classes > 2 else [block.y])]
    values = np.array([each * outcome for each in (counted, weight) for outcome in outcomes])
    return np.column_stack([values.sum(axis=1), block.matrix.transpose_dot(values)]).reshape(2, len(outcomes), -1)
