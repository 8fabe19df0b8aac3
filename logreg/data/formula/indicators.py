"""How to get the indicator of each level, or of each cell of an interaction, from the design's columns."""

from functools import reduce
from itertools import product
from math import prod
from typing import Any

import numpy as np

from logreg.data.formula.contrasts import contrast_matrix
from logreg.data.formula.terms import Part, TermColumns

_MOST_ENTRIES = 5_000_000


def level_indicators(columns: TermColumns, intercept: bool) -> tuple[list[str], Any]:
    """Labels, and a CSR matrix V with a row for each, such that [1, X] @ V[i] is 1 in that level's rows and else 0."""
    from scipy import sparse

    parts, width = columns.parts, 1 + len(columns.names)
    main = [(skips, term) for skips, term in zip(columns.skips, columns.terms, strict=True) if term.parameter is None]
    starts = {tuple(skips.items()): 1 + term.columns.start for skips, term in main}
    factor_terms = [skips for skips, _ in main if all(parts[index].levels for index in skips)]
    # The constant is the intercept, or else the sum of the columns of a term that has one for every cell.
    whole = next(
        (
            term.columns
            for skips, term in main
            if all(parts[index].levels and not skip for index, skip in skips.items())
        ),
        None,
    )
    labels, blocks, budget = [], [sparse.csr_array((0, width))], _MOST_ENTRIES
    for skips in factor_terms:
        cost = prod(parts[i].size * (2 if parts[i].is_marks(skip) else parts[i].size) for i, skip in skips.items())
        if len(skips) > 1 and (len(skips) > 3 or (budget := budget - cost) < 0):
            continue
        shares = [_shares(parts[index], skip) for index, skip in skips.items()]
        pieces = []
        for choice in product(*(enumerate(share) for share in shares)):
            key = tuple(item for item, (is_constant, _) in zip(skips.items(), choice, strict=True) if not is_constant)
            piece = sparse.coo_array(reduce(sparse.kron, [share for _, share in reversed(choice)]))
            start = starts.get(key) if key else 0
            if not key and not intercept:
                start = None if whole is None else 1 + whole.start
                piece = sparse.coo_array(piece @ sparse.csr_array(np.ones((1, len(whole or ())))))
            if start is None:
                break
            pieces.append(sparse.csr_array((piece.data, (piece.row, piece.col + start)), (piece.shape[0], width)))
        else:
            blocks.append(sum(pieces[1:], pieces[0]))
            names = [_labels(parts[index], skip) for index, skip in reversed(skips.items())]
            labels += [":".join(reversed(cell)) for cell in product(*names)]
    indicators = sparse.csr_array(sparse.vstack(blocks))
    indicators.eliminate_zeros()
    return labels, indicators


def _shares(part: Part, skip: int) -> list[Any]:
    """Each level's indicator in terms of the factor's own columns and, if it has one too few, of the constant."""
    from scipy import sparse

    if not skip:
        return [sparse.eye_array(part.size)]
    if part.is_marks(skip):
        own = sparse.vstack([sparse.coo_array(-np.ones((1, part.size - 1))), sparse.eye_array(part.size - 1)])
        return [own, sparse.eye_array(part.size, 1)]
    inverse = np.linalg.inv(np.c_[np.ones(part.size), contrast_matrix(part.contrast, part.size)]).T
    return [sparse.coo_array(inverse[:, 1:]), sparse.coo_array(inverse[:, :1])]


def _labels(part: Part, skip: int) -> list[str]:
    return part.names(0)[:skip] + part.names(skip) if part.is_marks(skip) else part.names(0)
