"""Rows for the engine from a memory map or a Dask collection."""

from contextlib import ExitStack
from typing import Any

import numpy as np

from logreg.data.chunks.labels import Labels
from logreg.data.chunks.rows import rows_of_arrays
from logreg.data.chunks.sources import Piece, example_of, of_collection
from logreg.data.inputs import check_vector, check_weights, encode_classes
from logreg.estimators.training import Training, nonempty_matrix, prepare
from logreg.rows.block import Block
from logreg.rows.matrix import Matrix


def prepare_chunks(X: Any, y: Any, sample_weight: Any, class_weight: Any, stack: ExitStack) -> Training:
    example = nonempty_matrix(example_of(X))
    vectors = {"y": y} if sample_weight is None else {"y": y, "sample_weight": sample_weight}
    pieces = of_collection(X, vectors, stack)
    if not pieces.n_rows:
        raise ValueError("X has no rows.")
    labels = pieces.reduce(_labels, combine=Labels.merge)
    # One row for each label, with that label's whole weight, has the classes and class weights of the data.
    summary = prepare(np.ones((len(labels.values), 1)), labels.values, labels.weights, class_weight)
    factors = None if class_weight is None else summary.rows.weight / np.where(labels.weights, labels.weights, 1)
    rows = rows_of_arrays(pieces, example.shape[1], _block, labels.values, summary.rows.y, factors)
    return Training(rows, summary.classes, example.names)


def _weight(vectors: dict[str, np.ndarray]) -> np.ndarray | None:
    if "sample_weight" not in vectors:
        return None
    weight = check_vector(vectors["sample_weight"], len(vectors["y"]), "sample_weight")
    return check_weights(weight, len(weight), "sample_weight") if weight.any() else weight


def _labels(piece: Piece) -> Labels | None:
    y = piece.vectors["y"]
    return Labels.of(y, _weight(piece.vectors)) if len(y) else None


def _block(
    matrix: Matrix,
    vectors: dict[str, np.ndarray],
    labels: np.ndarray,
    codes: np.ndarray,
    factors: np.ndarray | None,
) -> Block:
    """`codes` and `factors` give each of the labels its class and that class's weight."""
    own, places = encode_classes(vectors["y"])
    known, places, weight = np.searchsorted(labels, own), places.astype(np.intp), _weight(vectors)
    if factors is not None:
        weight = factors[known].take(places) * (1.0 if weight is None else weight)
    return Block(matrix, codes[known].take(places), weight)
