"""`logreg predict`."""

from argparse import Namespace
from typing import IO

import numpy as np
import pyarrow as pa

from logreg.cli.messages import tell
from logreg.cli.paths import data_file, data_inputs
from logreg.cli.scoring import Scorer
from logreg.cli.writing import as_csv, as_text, opened_csv
from logreg.data.files import Source, open_data


def run(arguments: Namespace) -> None:
    with opened_csv(arguments.output, [arguments.model, *data_inputs(arguments)]) as output:
        scorer = Scorer(arguments.model, arguments.threshold, arguments.unseen)
        with open_data(data_file(arguments)) as source:
            unscored = _write(scorer, source, list(dict.fromkeys(arguments.keep)), output)
    if unscored:
        tell(f"note: {unscored:,} row(s) have {scorer.why_unscored}, so their predictions are empty.")


def _write(scorer: Scorer, source: Source, keep: list[str], output: IO[bytes]) -> int:
    """Write a row for each row of the source. Returns the count of those without a prediction."""
    own = [*(f"p_{label}" for label in scorer.classes), "prediction"]
    if clash := set(keep) & set(own):
        raise ValueError(f"the output has a column {clash.pop()!r} of its own, so it cannot keep that one.")
    names = as_text(pa.array([*keep, *own])).to_pylist()
    labels = as_text(pa.array(scorer.classes))
    copies = _Copies(source, keep)
    unscored, header = 0, True
    for scored in scorer.batches(source):
        missing = np.isnan(scored.probabilities[:, 0])
        columns = [
            *map(as_text, copies.take(len(missing))),
            *(pa.array(column, mask=missing) for column in scored.probabilities.T),
            *([labels.take(pa.array(scored.chosen, mask=missing))] if scorer.classes else []),  # or else the mean is it
        ]
        output.write(as_csv(pa.table(columns, names), header))
        unscored, header = unscored + int(missing.sum()), False
    if header:
        output.write(as_csv(pa.table([pa.nulls(0)] * len(names), names), header))
    return unscored


class _Copies:
    """The kept columns, handed out in step with the predictions, whose batches may be of other sizes."""

    def __init__(self, source: Source, keep: list[str]) -> None:
        self._rest = source.verbatim(keep)
        self._ready = pa.schema([(name, pa.string()) for name in keep]).empty_table()

    def take(self, n_rows: int) -> list[pa.ChunkedArray]:
        while self._ready.num_columns and self._ready.num_rows < n_rows:
            self._ready = pa.concat_tables([self._ready, next(self._rest)])
        taken, self._ready = self._ready[:n_rows], self._ready[n_rows:]
        return taken.columns
