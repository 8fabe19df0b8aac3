"""The way from each kind of input to `Training` rows: whole if it fits in memory, and otherwise in chunks."""

import os
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from logreg.data import prepare
from logreg.data.chunks.kinds import LARGE_BYTES, comes_in_chunks, is_dask
from logreg.data.options import Options
from logreg.data.per_row import check_aligned
from logreg.data.training import Training


def of_arrays(X: Any, y: Any, options: Options, stack: ExitStack) -> Training:
    check_aligned(X, {"y": y, **options.per_row()})
    if not comes_in_chunks(X):
        return prepare.from_arrays(X, y, options)
    from logreg.data import chunked

    return chunked.from_arrays(X, y, options, stack)


def of_formula(text: str | None, data: Any, options: Options, scope: Any, stack: ExitStack) -> Training:
    from logreg.data.formula import column_names

    if isinstance(data, str | os.PathLike):
        return _of_file(text, data, options, scope, stack)
    check_aligned(data, options.per_row())
    formula, notes = prepare.parse(text, column_names(data), options, scope)
    if not is_dask(data):
        return prepare.from_formula(formula, data, options, notes)
    from logreg.data import chunked

    return chunked.from_dask(formula, data, options, notes, stack)


def _of_file(text: str | None, path: Any, options: Options, scope: Any, stack: ExitStack) -> Training:
    from logreg.data.files import open_data

    with open_data(path) as source:
        if source.is_sparse and (text is None or "".join(text.split()) == f"{source.names[-1]}~."):
            X, y, names = source.sparse()
            prepare.refuse_names(options)
            training = prepare.from_arrays(X, y, replace(options, names=names))
            return replace(training, source="libsvm", notes=list(source.notes))
        formula, notes = prepare.parse(text, source.names, options, scope)
        labels = [*formula.factor_columns, *(options.reference or ()), options.column_of("cluster")]
        if options.classes is not None:
            labels += [name for response in formula.outcome for name in response.columns]
        most_rows = LARGE_BYTES // (8 * len(formula.columns))
        if looks_large := source.expected_rows > most_rows:
            formula.require_knots()
        scan = source.scan(formula.columns, labels=[name for name in formula.columns if name in labels])
        notes += source.notes
        if not looks_large and scan.n_rows <= most_rows:
            return prepare.from_formula(formula, scan.table(), options, notes)
        from logreg.data import chunked

        return chunked.from_scan(formula, scan, options, notes, stack)
