"""Chunks as the solver sees them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from logreg.data.chunks.chunks import Chunks, Combine
from logreg.data.chunks.sources import Piece, Pieces
from logreg.rows.base import Rows
from logreg.rows.block import Block
from logreg.rows.matrix import as_matrix
from logreg.rows.threads import add


class ChunkedRows(Rows):
    """Each chunk is a Block, or None if it has no rows."""

    def __init__(self, blocks: Chunks, n_rows: int, n_columns: int) -> None:
        self.blocks, self.n_rows, self.n_columns = blocks, n_rows, n_columns
        self.latency = blocks.site.latency(len(blocks.recipes), n_rows * n_columns)

    def reduce(self, function: Callable, *args: Any, combine: Combine = add) -> Any:
        return self.blocks.reduce(_on_block, function, args, combine=combine)


def _on_block(block: Block | None, function: Callable, args: tuple) -> Any:
    return None if block is None else function(block, *args)


def rows_of_arrays(pieces: Pieces, n_columns: int, code: Callable[..., Block], *args: Any) -> ChunkedRows:
    """`code(matrix, vectors, *args)` makes a piece's block, once. Only its vectors are kept, not X."""
    vectors = pieces.map(_vectors, code, args).keep()
    return ChunkedRows(pieces.data.map(_block, beside=[vectors]), pieces.n_rows, n_columns)


def _vectors(piece: Piece, code: Callable[..., Block], args: tuple) -> tuple | None:
    if not piece.data.shape[0]:
        return None
    block = code(as_matrix(piece.data), piece.vectors, *args)
    # An array that came over the network may lie at an odd address, and would be copied in every pass.
    is_copy = isinstance(piece.data, np.ndarray) and not piece.data.flags.aligned
    return block.matrix if is_copy else None, block.y, block.weight, block.offset, block.cluster, block.trials


def _block(data: Any, kept: tuple | None) -> Block | None:
    return None if kept is None else Block(kept[0] or as_matrix(data), *kept[1:])
