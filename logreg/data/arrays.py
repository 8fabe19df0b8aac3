"""Training rows from X and y. X is not read here: the solver's first pass checks it."""

from typing import Any

import numpy as np

from logreg.data.census import Census, Checked, Coder
from logreg.data.chunks.pieces import Piece, Pieces
from logreg.data.clustering import Sample, sample_of
from logreg.data.outcome import Outcome, has_classes, success_fraction
from logreg.data.per_row import CHECKS, NO_SUBSET, among, chosen_rows, further_columns, spanning, weight_of
from logreg.data.spec import Spec
from logreg.data.training import Training
from logreg.data.vectors import NO_WEIGHT, as_vector, encode_classes, finite_numbers
from logreg.rows.block import Block
from logreg.rows.matrix import Matrix, as_matrix


def training_rows(pieces: Pieces, example: Matrix, y: Any, name: str, spec: Spec, index: Any) -> Training:
    """`example` has X's columns, and `y` is the outcome as it was passed, which may declare an order."""
    has_trials = spec.trials is not None
    checked = pieces.map(_check, name, not has_trials and has_classes(spec.family), spec.further_columns)
    census = checked.reduce(Census.of, combine=Census.merge)
    if not census.n_complete:
        raise ValueError(NO_SUBSET if census.n_outside else "X has no rows")
    if not census.has_weight:
        raise ValueError(NO_WEIGHT)
    if census.labels is None:
        choice = spec.choose(Outcome(name, [], numeric=True, ordered=False), has_trials)
    else:
        choice = spec.choose_from_labels(name, census.labels, y)
    coder = Coder(choice, census, name, spec)
    blocks = checked.map(_block, coder)
    return Training(
        rows=pieces.as_rows(blocks, census.n_complete, example.shape[1], views_data=spec.subset is None),
        family=coder.family,
        classes=coder.classes,
        outcome=name,
        columns=spec.column_names(example),
        intercept=bool(spec.intercept) and coder.family.outcome != "ordered",
        source="array" if example.names is None and spec.names is None else "frame",
        trials=spec.column_of("trials"),
        offset=spec.column_of("offset"),
        label_type=census.labels and census.labels.values.dtype,
        used=_used(checked.whole) if spec.outlives_the_call else None,
        index=index,
        clustering=coder.clustering,
        notes=census.notes,
    )


def _check(piece: Piece, name: str, has_labels: bool, further: tuple[str, ...]) -> Checked:
    """Rows of weight 0 stay, since taking them out would copy X."""
    n_rows, y = piece.data.shape[0], as_vector(piece.vectors["y"])
    if not n_rows:
        return Checked(None, 0, 0, {})
    if y.ndim != 1:
        raise ValueError(f"y must have one value for each row, but its shape is {y.shape}.")
    if len(y) != n_rows:
        raise ValueError(f"Inconsistent numbers of samples: X has {n_rows:,} rows but y has {len(y):,}.")
    if "subset" in piece.vectors:
        return _check_subset(piece, name, has_labels, further)
    per_row = {}
    for key, values in piece.vectors.items():
        if key in CHECKS:
            per_row[key] = CHECKS[key](spanning(values, n_rows, key), key)
    labels, y = encode_classes(y) if has_labels else (None, finite_numbers(y, name))
    if "trials" in per_row:
        y = success_fraction(y, per_row["trials"], name)
    extra = further_columns(further, lambda column: as_vector(piece.vectors[f"y[{column}]"]))
    return Checked(piece.data, n_rows, 0, per_row, weight_of(per_row), y, labels, extra, Sample.of(per_row))


def _check_subset(piece: Piece, name: str, has_labels: bool, further: tuple[str, ...]) -> Checked:
    """The rows chosen are copied, so that the others may hold anything."""
    n_rows = piece.data.shape[0]
    vectors = {key: spanning(values, n_rows, key) for key, values in piece.vectors.items()}
    chosen = chosen_rows(vectors.pop("subset"))
    matrix, own = as_matrix(piece.data).take(np.flatnonzero(chosen)), {key: v[chosen] for key, v in vectors.items()}
    with among(chosen):
        matrix.check_finite(matrix.names)
        checked = _check(Piece(0, matrix, own), name, has_labels, further)
    return checked._replace(sample=sample_of(vectors, n_rows), chosen=chosen.copy())


def _used(rows: Checked | None) -> np.ndarray | None:
    if rows is None:
        return None
    used = np.ones(rows.n_complete, dtype=bool) if rows.weight is None else rows.weight > 0
    if rows.chosen is None:
        return used
    marks = rows.chosen.copy()
    marks[rows.chosen] = used
    return marks


def _block(rows: Checked, coder: Coder) -> Block | None:
    return None if rows.y is None else coder.block(rows, as_matrix(rows.data), rows.y, rows.per_row.get("offset"))
