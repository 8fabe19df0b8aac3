"""One pass over one chunk: all that a coding still needs to know about its rows."""

from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from logreg.data.formula.evaluation import blame, value_of
from logreg.data.formula.expression import Expression
from logreg.data.formula.flags import flagged
from logreg.data.formula.frame import Frame, read_frame
from logreg.data.formula.levels import Coded, categorize
from logreg.data.formula.missing import with_columns_present, with_values_present
from logreg.data.formula.parse import Formula
from logreg.data.formula.summaries import Learner, Scan, Shape, Spread, Tally
from logreg.data.formula.tree import Call, Column
from logreg.data.formula.values import gaps_of, has_labels, is_factor, is_number, one_column

MAX_CLASSES = 1000
_REMOVING = ("weights", "sampling_weights", "subset")  # the rows where they are 0

Key = tuple[str, Any]


@dataclass(frozen=True)
class Example:
    """One row. It shows what an expression gives once its constants are known, which saves a pass."""

    frame: Frame

    def merge(self, other: "Example") -> "Example":
        return self


def without_empty_rows(frame: Frame, formula: Formula, per_row: Mapping[str, Any]) -> Frame:
    """A row with no weight or no trials is a removed row, and the others learn how many rows they stand for.

    `per_row` has a column's name or the rows' values for each argument. Values that are no counts are left for
    the caller's checks to refuse.
    """
    given = {name: _counts(frame, per_row.get(name)) for name in ("trials", *_REMOVING)}
    copies = [counts for name in ("weights", "trials") if (counts := given[name]) is not None]
    outcomes = _outcome_counts(frame, formula) if given["trials"] is not None or len(formula.outcome) == 2 else []
    if len(outcomes) == 2:
        copies.append(np.nan_to_num(np.add(*outcomes, dtype=np.float64), posinf=0))
    if copies:
        frame = replace(frame, weights=np.prod([np.where(counts > 0, counts, 1) for counts in copies], axis=0))
    empty = [counts == 0 for name in _REMOVING if (counts := given[name]) is not None]
    if len(totals := [*outcomes, *([] if given["trials"] is None else [given["trials"]])]) > 1:
        empty.append(~np.any(totals, axis=0))
    return frame.without(np.any(empty, axis=0)) if np.any(empty) else frame


def _counts(frame: Frame, given: Any) -> np.ndarray | None:
    if given is not None:
        with suppress(TypeError, ValueError):
            values = np.asarray(frame.values(given) if isinstance(given, str) else given, dtype=np.float64)
            return np.broadcast_to(np.where(np.isinf(values), np.nan, values), frame.n_rows)
    return None


def _outcome_counts(frame: Frame, formula: Formula) -> list[np.ndarray]:
    """The successes, and the failures if cbind() has them; nothing if the outcome is not plain numbers."""
    labelled = _labelled(frame)
    is_ready = frame.n_rows and all(response.is_learnt(labelled) for response in formula.outcome)
    values = [response.value(frame) for response in formula.outcome] if is_ready else []
    counts = [value for value in values if isinstance(value, np.ndarray) and value.ndim == 1]
    return counts if len(counts) == len(values) else []


def _labelled(frame: Frame) -> frozenset[str]:
    return frozenset(name for name, column in frame.columns.items() if has_labels(column))


def complete_rows(frame: Frame, formula: Formula) -> Frame | None:
    """The rows that the fit uses; None while they or the outcome rest on constants that are still to be learnt."""
    labelled = _labelled(frame)
    is_ready = knows_its_rows(formula, labelled) and all(response.is_learnt(labelled) for response in formula.outcome)
    return _complete_so_far(frame, formula, labelled) if is_ready else None


def _complete_so_far(frame: Frame, formula: Formula, labelled: Container[str]) -> Frame:
    frame = with_columns_present(frame, formula.expressions, formula.extra)
    return with_values_present(frame, [e for e in formula.expressions if e.calls and e.core.is_learnt(labelled)])


def knows_its_rows(formula: Formula, labelled: Container[str]) -> bool:
    return all(e.has_plain_gaps or e.core.is_learnt(labelled) for e in formula.expressions)


def learners(formula: Formula, labelled: Container[str]) -> list[tuple[Key, Call, Learner]]:
    """The calls that learn their constants in this pass. Those that count the rows used wait until these are known."""
    ready = list(_ready(formula, labelled))
    early = [each for each in ready if not each[1].transform.counts_rows]
    return early if 0 < len(early) < len(ready) and not knows_its_rows(formula, labelled) else ready


def _ready(formula: Formula, labelled: Container[str]) -> Iterator[tuple[Key, Call, Learner]]:
    """The calls in which nothing is still learning."""
    for index, expression in enumerate(formula.expressions):
        waiting: set[Any] = set()
        for at, call in enumerate(expression.calls):
            if not waiting.isdisjoint(call.children):
                waiting.add(call)
            elif not call.is_idle(labelled) and (learner := call.learner()):
                waiting.add(call)
                yield (expression.label, ("learner", index, at)), call, learner


def scan(table: Any, formula: Formula, first_row: int = 0) -> Scan:
    """As in R, constants come from every row that has the value, and levels from the complete rows."""
    frame = read_frame(table, formula.columns, first_row)
    labelled = _labelled(frame)
    complete = _complete_so_far(frame, formula, labelled)
    findings = dict(_summaries(frame, complete, formula, labelled)) if frame.n_rows else {}
    if complete.n_rows and knows_its_rows(formula, labelled):
        findings.update(_descriptions(complete, formula, labelled))
    return Scan(len(frame.rows), frame.n_rows, complete.n_rows, complete.missing, labelled, findings)


def _summaries(whole: Frame, complete: Frame, formula: Formula, labelled: Container[str]) -> Iterator[tuple[Key, Any]]:
    for key, call, learner in learners(formula, labelled):
        frame, argument = complete if call.transform.counts_rows else whole, call.arguments[0]
        if not frame.n_rows:
            continue
        Expression(key[0], argument).check_row_by_row(frame)
        with blame(key[0]):
            if call.function == "lump" and isinstance(argument, Column):  # a long id with gaps is no float
                x: Any = frame.coded(argument.name)
            else:
                x = value_of(argument, frame, bool(call.transform.jumps))
            weights = frame.weights
            if call.transform.takes == "numbers":
                x = one_column(x)
                if not (finite := np.isfinite(x)).all():  # in a row of the fit, the term itself reports infinity
                    x, weights = x[finite], None if weights is None else weights[finite]
            if len(x.levels if isinstance(x, Coded) else x) and (found := learner.summarise(x, weights)) is not None:
                yield key, found


def _descriptions(frame: Frame, formula: Formula, labelled: Container[str]) -> Iterator[tuple[Key, Any]]:
    factors, weights = set(formula.factor_columns), frame.weights
    for name in dict.fromkeys(name for e in (*formula.parts, *formula.offsets) for name in e.columns):
        values, rows = frame.columns[name], ~frame.gaps[name] if name in frame.gaps else slice(None)
        if name in frame.gaps and frame.gaps[name].all():
            continue
        if name in factors or is_factor(values):
            yield (name, "column"), Tally.of(frame.coded(name), weights)
        elif is_number(values):
            yield (name, "column"), Spread.of(values[rows], None if weights is None else weights[rows])
        else:
            yield (name, "column"), Shape(0)
    learnt = [expression.is_learnt(labelled) for expression in formula.expressions]
    for index, expression in enumerate(formula.expressions):
        if learnt[index]:
            expression.check_row_by_row(frame)
            yield (expression.label, index), describe(expression, frame, weights)
    for label, filled in (flag for part in formula.parts for flag in flagged(part)):
        with blame(filled.label):
            if filled.is_learnt(labelled) and gaps_of(value_of(filled.node, frame)).any():
                yield (label, "flag"), Shape(1)
    for response in formula.outcome[:1]:
        if response.is_learnt(labelled) and isinstance(y := response.evaluate(frame), np.ndarray):
            yield (response.label, "values"), _outcomes(y.ravel())
    if not all(learnt):
        yield ("", "example"), Example(_first_row(frame))


def _outcomes(y: np.ndarray) -> Tally:
    """The first rows of a continuous outcome already pass the limit, which spares making a level of each row."""
    if y.dtype.kind == "f" and len(y) > MAX_CLASSES and len(np.unique(y[: 2 * MAX_CLASSES])) > MAX_CLASSES:
        return Tally(None, None, False, MAX_CLASSES)
    return Tally.of(categorize(y), limit=MAX_CLASSES)


def describe(expression: Expression, frame: Frame, weights: np.ndarray | None = None) -> Tally | Shape:
    if isinstance(expression.node, Column) and is_number(frame.columns[expression.node.name]):
        return Shape(1)
    value = expression.evaluate(frame)
    return Tally.of(value, weights) if isinstance(value, Coded) else Shape(value.size // len(value))


def _first_row(frame: Frame) -> Frame:
    """A copy, which does not keep the chunk alive."""
    kept = None if frame.kept is None else frame.kept[: frame.kept.argmax() + 1].copy()
    return replace(frame.take(np.zeros(1, dtype=np.intp)), kept=kept, first_row=frame.first_row)
