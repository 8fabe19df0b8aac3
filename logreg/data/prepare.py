"""Turn arrays and tables in memory into `Training` rows."""

from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from logreg.data.inputs import check_vector, encode_classes
from logreg.data.options import Options
from logreg.data.outcome import Outcome, choose_family, design_y, has_classes, recode, success_fraction
from logreg.data.per_row import PerRow
from logreg.data.training import Framed, Training
from logreg.families import Family
from logreg.families.theta import INTERCEPT
from logreg.rows.matrix import Matrix, as_matrix

if TYPE_CHECKING:
    from logreg.data.formula import Coding, Design, Formula

_NO_FORMULA = "No formula was given"


def from_arrays(X: Any, y: Any, options: Options) -> Training:
    if np.shape(y)[1:] == (1,):
        y = y.iloc[:, 0] if hasattr(y, "iloc") else np.asarray(y)[:, 0]
    name = outcome_name(y, options)
    matrix = as_matrix(np.asarray(X)[:, None] if len(np.shape(X)) == 1 else X)
    n_rows = matrix.shape[0]
    if n_rows == 0:
        raise ValueError("X has no rows")
    everything = np.ones(n_rows, dtype=bool)
    per_row = PerRow.of(options.per_row(), everything)
    counted = per_row.counted()
    if per_row.trials is None and has_classes(options):
        labels, codes = encode_classes(y)
        if len(codes) != n_rows:
            raise ValueError(f"X has {n_rows:,} rows but y has {len(codes):,} values")
        levels = labels.tolist()
        present = levels if counted is None else [levels[int(k)] for k in np.unique(codes[counted])]
        family, classes = choose_family(Outcome.of_array(name, present, y), options, False)
        values = recode(codes, levels, classes)
    else:
        family, classes = choose_family(Outcome(name, [], True, False), options, per_row.trials is not None)
        values = numeric_y(y, n_rows, per_row, name)
    return array_training(
        matrix,
        options,
        rows=per_row.block(matrix, values, family),
        family=family,
        classes=classes,
        outcome=name,
        columns=column_names(matrix, options),
        used=everything if counted is None else counted,
        n_clusters=per_row.clusters()[1],
    )


def outcome_name(y: Any, options: Options) -> str:
    """Also refuses the arguments that only a formula can have."""
    for column in options.named_columns():
        raise ValueError(f"the column {column!r} can be named only with a formula; with arrays, pass its values")
    if isinstance(y, str):
        raise ValueError('give the outcome\'s values, fit(X, y), or the formula first, fit("y ~ .", table)')
    name = None if hasattr(y, "chunks") else getattr(y, "name", None)  # a Dask array's name is a hash
    name = name if name and isinstance(name, str) else "y"
    for column in options.reference or ():
        if column != name:
            raise ValueError(f"reference= names {column!r}, but arrays have no factors: use a formula")
    return name


def numeric_y(y: Any, n_rows: int, per_row: PerRow, name: str) -> np.ndarray:
    """The y of an outcome that counts successes, or that a user's likelihood takes as it is."""
    values = check_vector(y, n_rows, name)
    if per_row.trials is None:
        return values
    return success_fraction(values, per_row.trials, name, np.ones(n_rows, dtype=bool))


def array_training(matrix: Matrix, options: Options, *, family: Family, **rest: Any) -> Training:
    return Training(
        family=family,
        intercept=bool(options.intercept) and family.name != "ordinal",
        source="array" if matrix.names is None and options.names is None else "frame",
        trials=options.column_of("trials"),
        **rest,
    )


def column_names(matrix: Matrix, options: Options) -> list[str]:
    if options.names is not None and matrix.names is not None:
        raise ValueError("names= is for arrays: this X has column names of its own")
    given = matrix.names if options.names is None else options.names
    if given is None:
        return [f"x{j}" for j in range(1, matrix.shape[1] + 1)]
    names = [str(name) for name in given]
    if len(names) != matrix.shape[1]:
        raise ValueError(f"names= has {len(names):,} names but X has {matrix.shape[1]:,} columns")
    for name, count in Counter([*names, INTERCEPT] if options.intercept else names).most_common(1):
        if count > 1:
            advice = "pass intercept=False or leave it out" if name == INTERCEPT else "rename one"
            raise ValueError(f"two coefficients would be named {name!r}: {advice}")
    return names


def refuse_names(options: Options) -> None:
    if options.names is not None:
        raise ValueError("names= is for arrays: a table or a file names its own columns")


def parse(text: str | None, names: list[str], options: Options, scope: Any) -> tuple["Formula", list[str]]:
    from logreg.data.formula import Formula

    refuse_names(options)
    if not options.intercept:
        raise ValueError('intercept=False is for arrays: in a formula, write "- 1"')
    extra, notes = options.named_columns(), []
    if text is None:
        last = [name for name in names if name not in extra][-1]
        notes.append(f"{_NO_FORMULA}, so the last column, {last}, is the outcome.")
        return Formula.on_all_others(last, names, extra=extra, reference=options.reference), notes
    return Formula.parse(text, names, extra=extra, reference=options.reference, scope=scope), notes


def from_formula(formula: "Formula", table: Any, options: Options, notes: list[str]) -> Training:
    from logreg.data.formula import build

    coding, design = build(formula, table)
    per_row, used, dropped = per_row_of(design, options.per_row()), design.rows.copy(), dict(design.missing)
    n_dropped = len(used) - design.frame.n_rows
    fractions = None
    assert design.y is not None
    if per_row.trials is not None and coding.outcome.kind != "factor":
        fractions = success_fraction(design.y, per_row.trials, coding.outcome.name, used)
    if (counted := per_row.counted()) is not None:
        # A row of weight 0 is a removed row: it must add no level, class or knot.
        coding, design = build(formula, design.frame.take(np.flatnonzero(counted)))
        per_row, fractions = per_row.take(counted), None if fractions is None else fractions[counted]
        used[used] = counted

    try:
        family, classes = choose_family(Outcome.of_formula(coding), options, per_row.trials is not None)
    except ValueError as error:
        why = [note for note in notes if note.startswith(_NO_FORMULA)]
        raise ValueError("\n".join([str(error), *why])) from None
    assert design.y is not None
    y = design_y(design.y, coding, classes) if fractions is None else fractions
    return formula_training(
        coding,
        options,
        rows=Framed(per_row.block(design.matrix, y, family), design.frame),
        family=family,
        classes=classes,
        used=used,
        n_clusters=per_row.clusters()[1],
        frame=design.frame,
        dropped=dropped,
        n_dropped=n_dropped,
        notes=notes,
    )


def formula_training(coding: "Coding", options: Options, *, family: Family, **rest: Any) -> Training:
    return Training(
        family=family,
        outcome=coding.outcome.name,
        columns=list(coding.names),
        intercept=coding.intercept and family.name != "ordinal",
        source="formula",
        trials="" if coding.outcome.kind == "counts" else options.column_of("trials"),
        coding=coding,
        **rest,
    )


def per_row_of(design: "Design", given: dict[str, Any]) -> PerRow:
    """The per-row arguments on a design's rows, joined with its own cbind() and offset() terms."""

    def column(name: str) -> np.ndarray:
        values = design.frame.values(name)
        whole = np.empty(len(design.rows), dtype=values.dtype)
        whole[design.rows] = values
        return whole

    per_row = PerRow.of({key: column(v) if isinstance(v, str) else v for key, v in given.items()}, design.rows)
    if design.trials is not None:
        if per_row.trials is not None:
            raise ValueError("cbind(successes, failures) already gives the trials: leave out trials=")
        per_row = replace(per_row, trials=design.trials)
    if design.offset is not None:
        per_row = replace(per_row, offset=design.offset + (0 if per_row.offset is None else per_row.offset))
    return per_row
