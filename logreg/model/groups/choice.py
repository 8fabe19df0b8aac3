"""The classes that a conditional model predicts. A set's rows share its events, so no fixed threshold suits them."""

from typing import Any

import numpy as np

from logreg.data.chunks.kinds import is_dask
from logreg.data.formula import read_frame
from logreg.data.groups import Levels
from logreg.data.new_rows import spread
from logreg.inference import sums
from logreg.inference.groups.fit import GroupedFit
from logreg.inference.predictions import predictions
from logreg.model import prediction


def predicted_events(fit: GroupedFit, new: Any, offset: Any, unseen: str) -> np.ndarray:
    """The label of each row, or NaN if it has no prediction."""
    if new is None:
        probabilities, kept, table = prediction.predict(fit, None, offset, unseen), None, None
    else:
        if is_dask(new):
            fit.reader.needed_columns(new, offset)  # which refuses it
        rows = fit.reader.treating(unseen).rows(new, offset)
        probabilities, kept, table = predictions(fit, rows), rows.kept, rows.frame
    chosen = np.where(np.isnan(probabilities[:, 1]), np.nan, likeliest_in_sets(fit, table, probabilities))
    return prediction.classify(np.array(fit.classes), spread(np.column_stack([1 - chosen, chosen]), kept), 0.5)


def likeliest_in_sets(fit: GroupedFit, table: Any, probabilities: np.ndarray) -> np.ndarray:
    """1 in each set's likeliest row, and 0 in the others and in rows without a prediction.

    With `table` None these are the rows of the fit, or their copies, and as many get 1 as the set had events.
    """
    chosen, known = np.zeros(len(probabilities), np.intp), np.flatnonzero(~np.isnan(probabilities[:, 1]))
    if not len(known):
        return chosen
    if table is None:
        training, seen = fit.own("predicting without new data")
        block = training.block().take(seen.kept)
        copies = 1 if len(chosen) == block.n_rows else sums.copies_of(block).round().astype(int)
        sets = seen.rows.factors[0].codes[seen.kept].repeat(copies)
        events = np.bincount(sets, block.y.repeat(copies)).round().clip(1)[sets]
    else:
        columns = fit.groupings[0].levels.columns
        sets = Levels.of(read_frame(table, columns).take(known), columns)[1].codes
        events = np.ones(len(sets))
    order = np.lexsort([-probabilities[known, 1], sets])
    ranks = np.arange(len(order)) - np.searchsorted(sets[order], sets[order])
    chosen[known[order]] = ranks < events[order]
    return chosen
