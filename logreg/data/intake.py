"""The one way in: any input as pieces, whole if it fits in memory and otherwise in chunks, then as `Training`.

What is opened on the way is closed with `stack`.
"""

import os
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from logreg.data import arrays
from logreg.data.arrow_notes import STORED_INDEX
from logreg.data.chunks.kinds import LARGE_BYTES, comes_in_chunks, is_dask
from logreg.data.chunks.pieces import Piece, Whole
from logreg.data.per_row import check_aligned, pandas_index
from logreg.data.spec import Spec
from logreg.data.training import Training
from logreg.data.vectors import as_vector
from logreg.errors import no_such_column
from logreg.rows.matrix import Matrix, as_matrix

if TYPE_CHECKING:
    from logreg.data.formula import Formula

_MOST_GROUPED_BYTES = 2 << 30  # of a file's numbers, which a model with groups reads whole


def of_arrays(X: Any, y: Any, spec: Spec, stack: ExitStack) -> Training:
    if spec.formulas:
        raise ValueError('formulas= needs a table and a main formula, as in fit("y ~ x", table, formulas=...)')
    further: dict[str, Any] = {}
    if spec.further_columns:
        y, further = _split_outcome(y, spec.further_columns)
    elif getattr(y, "ndim", None) != 1:
        y = _only_column(y)
    if (getattr(X, "ndim", None) or len(np.shape(X))) == 1 and not hasattr(X, "tocsr"):
        X = _as_column(X)
    vectors, name, index = {"y": y, **further, **spec.per_row()}, "y", pandas_index(X)
    if type(y) is not np.ndarray or spec.reference or len(vectors) > 1:
        name = _outcome_name(vectors, spec)
        check_aligned(X, vectors)
        index = pandas_index(y) if index is None else index
    if isinstance(X, Matrix) or not comes_in_chunks(X):
        matrix = as_matrix(X)
        return arrays.training_rows(Whole(Piece(0, matrix, vectors)), matrix, y, name, spec, index)
    from logreg.data.chunks.sources import example_of, of_collection

    example = as_matrix(example_of(X))
    spec.column_names(example)  # a clash is refused before the data is read
    return arrays.training_rows(of_collection(X, vectors, stack), example, y, name, spec, None)


def _split_outcome(y: Any, names: tuple[str, ...]) -> tuple[Any, dict[str, Any]]:
    """The outcome, and the likelihood's further columns: by name from a table, else in order after the outcome."""
    labels = list(getattr(y, "column_names", y.columns)) if hasattr(y, "columns") else None
    y = y if labels or is_dask(y) else np.asarray(y)
    others = [label for label in labels or () if label not in names]
    if y.shape[1:] != (1 + len(names),) or (labels and len(others) != 1):
        raise ValueError(
            f"this likelihood also reads {', '.join(names)}. With arrays, give y a column for the outcome and then "
            "one for each of those; in a table they must have those names"
        )
    first, *rest = (y[:, j] for j in range(y.shape[1])) if labels is None else (y[k] for k in (*others, *names))
    return first, {f"y[{name}]": column for name, column in zip(names, rest, strict=True)}


def _only_column(y: Any) -> Any:
    shape = np.shape(y)
    if len(shape) != 2 or shape[1] != 1:
        return y
    if hasattr(y, "column"):  # Arrow
        return y.column(0)
    return getattr(y, "iloc", y if hasattr(y, "shape") else np.asarray(y))[:, 0]


def _as_column(X: Any) -> Any:
    if is_dask(X):
        return X.to_frame() if hasattr(X, "to_frame") else X[:, None]
    return (X if isinstance(X, np.ndarray) else as_vector(X))[:, None]


def _outcome_name(vectors: dict[str, Any], spec: Spec) -> str:
    """Also refuses the arguments that only a formula can have."""
    y = vectors["y"]
    if isinstance(y, str):
        raise ValueError('give the outcome\'s values, fit(X, y), or the formula first, fit("y ~ .", table)')
    for column in vectors.values():
        if isinstance(column, str):
            raise ValueError(f"the column {column!r} can be named only with a formula; with arrays, pass its values")
    name = None if hasattr(y, "chunks") else getattr(y, "name", None)  # a Dask array's name is a hash
    name = str(name) if isinstance(name, str) and name else "y"
    for column in spec.reference or ():
        if column != name:
            raise ValueError(f"reference= names {column!r}, but arrays have no factors: use a formula")
    return name


def of_formula(text: str | None, data: Any, spec: Spec, scope: Any, stack: ExitStack) -> Training:
    from logreg.data import tables
    from logreg.data.formula import column_names

    if spec.names is not None:
        raise ValueError("names= is for arrays: a table or a file names its own columns")
    vectors = {name: value for name, value in spec.per_row().items() if not isinstance(value, str)}
    if isinstance(data, str | os.PathLike):
        return _of_file(text, data, vectors, spec, scope, stack)
    check_aligned(data, vectors)
    formula, spec, notes = _parse(text, column_names(data), spec, scope)
    if not is_dask(data):
        return tables.training_rows(Whole(Piece(0, data, vectors)), formula, spec, notes, pandas_index(data))
    from logreg.data.chunks.sources import of_collection, with_columns

    _check_for_chunks(formula)
    pieces = of_collection(with_columns(data, formula.columns), vectors, stack)
    return tables.training_rows(pieces, formula, spec, notes)


def _of_file(text: str | None, path: Any, vectors: dict, spec: Spec, scope: Any, stack: ExitStack) -> Training:
    from logreg.data import tables
    from logreg.data.code_uses import code_uses
    from logreg.data.files import open_data

    with open_data(path) as source:
        if source.is_sparse and (text is None or "".join(text.split()) == f"{source.names[-1]}~."):
            X, y, names = source.sparse()
            training = of_arrays(X, y, replace(spec, names=names), stack)
            return replace(training, source="libsvm", notes=[*source.notes, *training.notes])
        formula, spec, notes = _parse(text, source.names, spec, scope, any_case=True)
        labels = [*formula.factor_columns, *(spec.reference or ()), *spec.label_columns()]
        outcomes = [name for response in formula.outcome for name in response.columns]
        labels += [] if spec.classes is None else outcomes
        most_rows = (_MOST_GROUPED_BYTES if formula.groups else LARGE_BYTES) // (8 * len(formula.columns))
        if looks_large := source.expected_rows > most_rows:
            _check_for_chunks(formula)
        wanted = [name for name in formula.columns if name in labels]
        scan = source.scan(
            formula.columns, wanted, None, outcomes if spec.classes is None else [], code_uses(formula, spec)
        )
        notes += source.notes
        if not looks_large and scan.n_rows <= most_rows:
            return tables.training_rows(Whole(Piece(0, scan.table(), vectors)), formula, spec, notes)
        from logreg.data.chunks.sources import of_scan

        _check_for_chunks(formula)
        return tables.training_rows(of_scan(scan, vectors, stack), formula, spec, notes)


def _check_for_chunks(formula: "Formula") -> None:
    if formula.groups:
        raise ValueError(
            "random effects, strata() and absorbed factors are not offered for data in chunks: a Dask collection, "
            f"or a file with over {_MOST_GROUPED_BYTES >> 30} GB of numbers. Load it into a table, or use cluster="
        )


def _parse(
    text: str | None, names: list[str], spec: Spec, scope: Any, any_case: bool = False
) -> tuple["Formula", Spec, list[str]]:
    """The formula, the spec with any condition in subset= read, and a note if the formula was assumed."""
    if not isinstance(spec.subset, str) or spec.subset in names:
        formula, notes = _parse_formula(text, names, spec, scope, any_case)
        return formula, spec, notes
    from logreg.data.formula import Restricted
    from logreg.data.subset import parse_condition

    is_restricted = isinstance(text, Restricted) or isinstance(spec.subset, Restricted)
    condition = parse_condition(spec.subset, names, None if is_restricted else scope, any_case)
    formula, notes = _parse_formula(text, names, replace(spec, subset=None), scope, any_case)
    columns = tuple(dict.fromkeys([*formula.columns, *condition.columns]))
    return replace(formula, columns=columns), replace(spec, subset=condition), notes


def _parse_formula(
    text: str | None, names: list[str], spec: Spec, scope: Any, any_case: bool
) -> tuple["Formula", list[str]]:
    from logreg.data.formula import Formula
    from logreg.data.tables import NO_FORMULA

    if not spec.intercept:
        raise ValueError('intercept=False is for arrays: in a formula, write "- 1"')
    extra = spec.named_columns()
    names = [name for name in names if not STORED_INDEX.fullmatch(name) or name in extra or name in (text or "")]
    for name in spec.further_columns:
        if name.casefold() not in map(str.casefold, names):
            raise ValueError(f"The likelihood reads the column {name!r}. {no_such_column(name, names)}")
    shared: dict = {"extra": extra, "reference": spec.reference, "any_case": any_case, "formulas": spec.formulas}
    if text is not None:
        formula = Formula.parse(text, names, scope=scope, **shared)
        spec.check_groups(formula)
        return formula, []
    if not (others := [name for name in names if name not in extra]):
        raise ValueError("The data has no column that could be the outcome.")
    note = f"{NO_FORMULA}, so the last column, {others[-1]}, is the outcome."
    return Formula.on_all_others(others[-1], names, **shared), [note]
