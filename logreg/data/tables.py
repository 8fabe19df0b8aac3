"""Training rows from a formula and a table: passes that learn the coding, then one that applies it."""

from collections.abc import Callable
from functools import partial
from operator import add
from typing import Any, NamedTuple

import numpy as np

from logreg.data.census import Census, Checked, Coder
from logreg.data.chunks.pieces import Combine, Piece, Pieces
from logreg.data.clustering import Sample
from logreg.data.formula import Coding, Formula, Frame, complete_rows, learn, read_frame, without_empty_rows
from logreg.data.formula.expression import Expression
from logreg.data.outcome import Outcome, design_y, success_fraction
from logreg.data.per_row import CHECKS, LABELS, NO_SUBSET, among, chosen_rows, further_columns, spanning, weight_of
from logreg.data.spec import Spec
from logreg.data.subset import learn_condition, values_of
from logreg.data.training import Framed, Training
from logreg.data.vectors import finite_numbers

NO_FORMULA = "No formula was given"
_DESIGN = ("sampling_weights", *LABELS)


def training_rows(pieces: Pieces, formula: Formula, spec: Spec, notes: list[str], index: Any = None) -> Training:
    named = {name: value for name, value in spec.per_row().items() if isinstance(value, str)}
    condition = learn_condition(spec.subset, pieces) if isinstance(spec.subset, Formula) else None
    read, passes = pieces.map(_read, formula, named, spec.further_columns, condition), []

    def reduce(function: Callable, current: Formula, *, combine: Combine) -> Any:
        """The census is taken in the formula's own passes, since each may read a file."""
        found, census = read.reduce(_with_census, function, current, combine=partial(_merge_both, combine))
        if not found.n_counted and spec.subset is not None and not read.reduce(_n_chosen, combine=add):
            raise ValueError(NO_SUBSET)
        passes.append((current, census))
        return found

    coding = learn(formula, reduce)
    formula, census = passes[-1]
    checked = read.map(_check, formula)
    whole = checked.whole
    trials = "" if coding.outcome.kind == "counts" else spec.column_of("trials")
    try:
        choice = spec.choose(Outcome.of_variable(coding.outcome), trials is not None)
    except ValueError as error:
        raise ValueError("\n".join([str(error), *(note for note in notes if note.startswith(NO_FORMULA))])) from None
    coder = Coder(choice, census, coding.outcome.name, spec)
    blocks = checked.map(_block, coding, coder, whole is None)
    groups = None
    if formula.groups:
        from logreg.data.groups import grouped_rows

        assert whole is not None and read.whole is not None  # chunks were refused
        frame = read.whole.frame
        groups = grouped_rows(formula, whole.data, lambda function, each, combine: function(frame, each))
    return Training(
        rows=pieces.as_rows(blocks, coding.n_rows, len(coding.names), views_data=False),
        family=coder.family,
        classes=coder.classes,
        outcome=coding.outcome.name,
        columns=list(coding.names),
        intercept=coding.intercept and coder.family.outcome != "ordered",
        source="formula",
        trials=trials,
        offset=spec.column_of("offset"),
        coding=coding,
        used=whole and whole.data.rows,
        index=index,
        frame=whole and whole.data,
        groups=groups,
        clustering=coder.clustering,
        dropped=dict(coding.missing),
        n_dropped=census.n_dropped,
        notes=notes + census.notes,
    )


class _Read(NamedTuple):
    """A piece's rows, complete or not: which are is known only once the formula has learnt its constants."""

    frame: Frame
    vectors: dict[str, np.ndarray]  # for all the piece's rows
    named: dict[str, str]
    further: tuple[str, ...]
    checked: dict[Formula, Checked | None]  # so that rows in memory are checked once
    design: dict[str, np.ndarray]  # a survey's weights, strata and clusters in all the piece's rows
    chosen: np.ndarray | None


def _read(
    piece: Piece, formula: Formula, named: dict[str, str], further: tuple[str, ...], condition: Expression | None
) -> _Read:
    frame = read_frame(piece.data, formula.columns, piece.first_row)
    vectors = dict(piece.vectors)
    if condition is not None:
        vectors["subset"] = values_of(condition, frame)
    vectors = {name: spanning(values, frame.n_rows, name) for name, values in vectors.items()}
    given = named | vectors

    def whole(name: str) -> np.ndarray:
        return vectors[name] if name in vectors else frame.values(named[name])

    design = {name: whole(name) for name in given if name in _DESIGN} if "sampling_weights" in given else {}
    chosen = chosen_rows(whole("subset")) if "subset" in given else None
    rest = without_empty_rows(frame, formula, given if chosen is None else given | {"subset": chosen})
    return _Read(rest, vectors, named, further, {}, design, chosen)


def _n_chosen(rows: _Read) -> int:
    return rows.frame.n_rows if rows.chosen is None else int(rows.chosen.sum())


def _check(rows: _Read, formula: Formula) -> Checked | None:
    if formula not in rows.checked:
        frame = complete_rows(rows.frame, formula)
        rows.checked.clear()
        rows.checked[formula] = None if frame is None else _check_complete(rows, frame, formula)
    return rows.checked[formula]


def _check_complete(rows: _Read, frame: Frame, formula: Formula) -> Checked:
    n_dropped = rows.frame.n_rows - frame.n_rows
    if not frame.n_rows:
        return Checked(frame, 0, n_dropped, {}, sample=Sample.of(rows.design), chosen=rows.chosen)
    given = {name: values[frame.rows] for name, values in rows.vectors.items() if name in CHECKS}
    given |= {name: frame.values(column) for name, column in rows.named.items() if name in CHECKS}
    with among(frame.kept):
        per_row = {name: CHECKS[name](vector, name) for name, vector in given.items()}
        y = _successes(formula, frame, per_row) if "trials" in per_row or formula.outcome[1:] else None
        extra = further_columns(rows.further, frame.values)
    sample = Sample.of(per_row if frame.kept is None else rows.design)
    return Checked(frame, frame.n_rows, n_dropped, per_row, weight_of(per_row), y, None, extra, sample, rows.chosen)


def _successes(formula: Formula, frame: Frame, per_row: dict[str, Any]) -> np.ndarray | None:
    """Each row's fraction of successes. The trials of cbind() join `per_row`. A factor is refused later."""
    counts: list = [response.evaluate(frame) for response in formula.outcome]
    if not all(isinstance(count, np.ndarray) and count.size == frame.n_rows for count in counts):
        return None
    successes, *failures = (finite_numbers(np.ravel(count), formula.outcome_label) for count in counts)
    if failures:
        if "trials" in per_row:
            raise ValueError("cbind(successes, failures) already gives the trials: leave out trials=")
        per_row["trials"] = successes + failures[0]
    return success_fraction(successes, per_row["trials"], formula.outcome_label)


def _with_census(rows: _Read, function: Callable, formula: Formula) -> tuple[Any, Census | None]:
    checked = _check(rows, formula)
    return function(rows.frame, formula), checked and Census.of(checked)


def _merge_both(combine: Combine, a: tuple, b: tuple) -> tuple:
    return combine(a[0], b[0]), a[1] and b[1] and a[1].merge(b[1])


def _block(rows: Checked, coding: Coding, coder: Coder, is_stored: bool) -> Framed | None:
    frame = rows.data
    if not frame.n_rows:
        return None
    design, y, offset = coding.encode(frame, outcome=True), rows.y, rows.per_row.get("offset")
    if y is None:
        assert design.y is not None
        y = design_y(design.y, coding.outcome, coder.classes)
    if design.offset is not None:
        offset = design.offset if offset is None else design.offset + offset
    if is_stored:  # in a file or on a cluster, so only what effects read
        frame = frame.select(coding.columns)
    return Framed(coder.block(rows, design.matrix, y, offset), frame, design.offset, coding)
