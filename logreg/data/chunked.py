"""`Training` rows from data that comes in chunks: one pass learns how to code it, and a second codes it.

Functions that take a piece run where the piece is, so of the options they get only columns' names.
"""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from logreg.data import prepare
from logreg.data.chunks.chunks import Chunks, Combine
from logreg.data.chunks.labels import Labels
from logreg.data.chunks.rows import ChunkedRows, rows_of_arrays
from logreg.data.chunks.sources import Piece, example_of, of_collection, of_scan, with_columns
from logreg.data.formula import Coding, Formula, Frame, learn
from logreg.data.formula.frame import read_frame
from logreg.data.inputs import encode_classes
from logreg.data.options import Options
from logreg.data.outcome import Outcome, choose_family, design_y, has_classes, recode, success_fraction
from logreg.data.per_row import PerRow, require_clusters, require_weight
from logreg.data.training import Framed, Training
from logreg.families import Family
from logreg.rows.block import Block
from logreg.rows.matrix import Matrix, as_matrix

if TYPE_CHECKING:
    from logreg.data.files.scan import Scan

MOST_CLUSTERS = 2_000_000


class _Census(NamedTuple):
    """What some rows hold. Only those with a weight above zero count."""

    n_complete: int
    n_counted: int
    clusters: np.ndarray
    labels: Labels | None = None

    def merge(self, other: "_Census") -> "_Census":
        # An empty part has no telling type, and could turn long whole numbers into floats.
        parts = [part for part in (self.clusters, other.clusters) if len(part)]
        clusters = pd.unique(np.concatenate(parts)) if parts else self.clusters
        if len(clusters) > MOST_CLUSTERS:
            raise ValueError(
                f"cluster= is offered for up to {MOST_CLUSTERS:,} clusters on data that is read in chunks. "
                "Use larger clusters, or robust=True if each row is its own"
            )
        labels = self.labels and other.labels and self.labels.merge(other.labels)
        return _Census(self.n_complete + other.n_complete, self.n_counted + other.n_counted, clusters, labels)


class _Coder(NamedTuple):
    """What the whole data decided, and each chunk must follow."""

    family: Family
    classes: list
    outcome: str
    clusters: pd.Index | None

    @classmethod
    def of(cls, outcome: Outcome, options: Options, trials: bool, census: _Census) -> "_Coder":
        clusters = None if options.cluster is None else pd.Index(census.clusters)
        if clusters is not None:
            require_clusters(len(clusters))
        return cls(*choose_family(outcome, options, trials), outcome.name, clusters)

    @property
    def n_clusters(self) -> int | None:
        return None if self.clusters is None else len(self.clusters)

    def block(self, per_row: PerRow, matrix: Matrix, y: np.ndarray, cluster: Any) -> Block:
        block = replace(per_row, cluster=None).block(matrix, y, self.family)
        if self.clusters is not None:  # a row without weight may be in no cluster that counts
            block.cluster = np.maximum(self.clusters.get_indexer(cluster), 0)
        return block


def from_arrays(X: Any, y: Any, options: Options, stack: ExitStack) -> Training:
    name = prepare.outcome_name(y, options)
    if X.ndim == 1:
        X = X.to_frame() if hasattr(X, "to_frame") else X[:, None]
    example, has_trials = as_matrix(example_of(X)), options.trials is not None
    columns = prepare.column_names(example, options)
    pieces = of_collection(X, {"y": y, **options.per_row()}, stack)
    if not pieces.n_rows:
        raise ValueError("X has no rows")
    census = pieces.reduce(_census_of_arrays, not has_trials and has_classes(options), combine=_Census.merge)
    require_weight(census.n_counted)
    outcome = Outcome(name, [], True, False)
    if census.labels is not None:
        is_known = getattr(getattr(y, "cat", None), "known", True)  # Dask may not know a column's categories
        outcome = Outcome.of_array(name, census.labels.present(), y if is_known else None)
    coder = _Coder.of(outcome, options, has_trials, census)
    return prepare.array_training(
        example,
        options,
        rows=rows_of_arrays(pieces, len(columns), _block_of_arrays, coder),
        family=coder.family,
        classes=coder.classes,
        outcome=name,
        columns=columns,
        n_clusters=coder.n_clusters,
    )


def _per_row(vectors: dict[str, np.ndarray]) -> PerRow:
    given = {name: values for name, values in vectors.items() if name != "y"}
    return PerRow.of(given, np.ones(len(vectors["y"]), dtype=bool))


def _census_of_arrays(piece: Piece, labelled: bool) -> _Census | None:
    y = piece.vectors["y"]
    if not len(y):
        return None
    weight = _per_row(piece.vectors).weight
    counted: Any = slice(None) if weight is None else weight > 0
    clusters = pd.unique(piece.vectors["cluster"][counted]) if "cluster" in piece.vectors else np.empty(0)
    return _Census(len(y), len(y[counted]), clusters, Labels.of(y, weight) if labelled else None)


def _block_of_arrays(matrix: Matrix, vectors: dict[str, np.ndarray], coder: _Coder) -> Block:
    per_row = _per_row(vectors)
    if coder.classes and per_row.trials is None:
        labels, codes = encode_classes(vectors["y"])
        y = recode(codes, labels.tolist(), coder.classes)
    else:
        y = prepare.numeric_y(vectors["y"], matrix.shape[0], per_row, coder.outcome)
    return coder.block(per_row, matrix, y, vectors.get("cluster"))


def from_scan(formula: Formula, scan: "Scan", options: Options, notes: list[str], stack: ExitStack) -> Training:
    return _from_pieces(formula, of_scan(scan, _given(options, named=False), stack), options, notes)


def from_dask(formula: Formula, table: Any, options: Options, notes: list[str], stack: ExitStack) -> Training:
    formula.require_knots()
    table = with_columns(table, formula.columns)
    return _from_pieces(formula, of_collection(table, _given(options, named=False), stack), options, notes)


def _given(options: Options, named: bool) -> dict[str, Any]:
    return {name: value for name, value in options.per_row().items() if isinstance(value, str) == named}


def _from_pieces(formula: Formula, pieces: Chunks, options: Options, notes: list[str]) -> Training:
    named, censuses = _given(options, named=True), []
    frames = pieces.map(_counted_rows, formula, named)

    def reduce(function: Callable, *args: Any, combine: Combine) -> Any:
        found, census = frames.reduce(_with_census, function, args, combine=partial(_merge_both, combine))
        censuses.append(census)
        if census.n_complete:
            require_weight(census.n_counted)
        return found

    coding, census = learn(formula, reduce), censuses[-1]
    has_trials = options.trials is not None or coding.outcome.kind == "counts"
    coder = _Coder.of(Outcome.of_formula(coding), options, has_trials, census)
    return prepare.formula_training(
        coding,
        options,
        rows=ChunkedRows(frames.map(_block_of_frame, coding, coder).keep(), coding.n_rows, len(coding.names)),
        family=coder.family,
        classes=coder.classes,
        n_clusters=coder.n_clusters,
        dropped=coding.missing,
        n_dropped=pieces.n_rows - census.n_complete,
        notes=notes,
    )


class _Counted(NamedTuple):
    frame: Frame
    given: dict[str, Any]  # each per-row argument: a column's name, or values for all the piece's rows
    n_complete: int

    def values(self, name: str) -> np.ndarray:
        value = self.given[name]
        return self.frame.values(value) if isinstance(value, str) else value[self.frame.rows]


def _counted_rows(piece: Piece, formula: Formula, named: dict[str, str]) -> _Counted:
    """A row of weight 0, or with no trials, is a removed row: it must add no level, class or constant."""
    frame = read_frame(piece.data, formula.columns, piece.first_row)
    rows = _Counted(frame, {**named, **piece.vectors}, frame.n_rows)
    if not frame.n_rows:
        return rows
    empty = [rows.values(name) == 0 for name in ("weights", "sampling_weights") if name in rows.given]
    if "trials" in rows.given or len(formula.outcome) == 2:
        counts: list = [response.evaluate(frame) for response in formula.outcome]
        counts += [rows.values("trials")] if "trials" in rows.given else []
        if all(isinstance(count, np.ndarray) for count in counts):  # a factor is refused later
            empty.append((np.column_stack(counts) == 0).all(axis=1))
    return rows._replace(frame=frame.without(np.any(empty, axis=0))) if np.any(empty) else rows


def _with_census(rows: _Counted, function: Callable, args: tuple) -> tuple[Any, _Census]:
    clusters = pd.unique(rows.values("cluster")) if "cluster" in rows.given else np.empty(0)
    return function(rows.frame, *args), _Census(rows.n_complete, rows.frame.n_rows, clusters)


def _merge_both(combine: Combine, a: tuple[Any, _Census], b: tuple[Any, _Census]) -> tuple[Any, _Census]:
    return combine(a[0], b[0]), a[1].merge(b[1])


def _block_of_frame(rows: _Counted, coding: Coding, coder: _Coder) -> Block | None:
    if not rows.frame.n_rows:
        return None
    design = coding.encode(rows.frame, outcome=True)
    per_row = prepare.per_row_of(design, rows.given)
    assert design.y is not None
    if per_row.trials is None:
        y = design_y(design.y, coding, coder.classes)
    else:
        y = success_fraction(design.y, per_row.trials, coder.outcome, design.rows)
    block = coder.block(per_row, design.matrix, y, rows.values("cluster") if "cluster" in rows.given else None)
    return Framed(block, Frame({name: rows.frame.columns[name] for name in coding.columns}, block.n_rows))
