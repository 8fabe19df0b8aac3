"""`logreg predict`."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from logreg.cli.messages import tell
from logreg.cli.paths import check_outputs, data_file, is_standard_output
from logreg.cli.scoring import Scorer
from logreg.data.files import Source, open_data
from logreg.model.saving.atomic import replacing

_NOT_CSV = {".bz2", ".gz", ".json", ".ods", ".parquet", ".tsv", ".xls", ".xlsx", ".xz", ".zip", ".zst"}
_FORMULA_START = r"^(\s*[=+\-@]|[\t\r])"
_SIGNED_NUMBER = r"^\s*[+-][\d.,]*\d([eE][+-]?\d+)?\s*$"


def run(arguments: Namespace) -> None:
    with _opened(arguments.output, inputs=[arguments.model, arguments.data]) as output:
        scorer = Scorer(arguments.model, arguments.threshold)
        with open_data(data_file(arguments)) as source:
            unscored = _write(scorer, source, list(dict.fromkeys(arguments.keep)), output)
    if unscored:
        tell(f"note: {unscored:,} row(s) have {scorer.why_unscored}, so their predictions are empty.")


@contextmanager
def _opened(name: str, inputs: list[str]) -> Iterator[IO[bytes]]:
    if is_standard_output(name):
        yield sys.stdout.buffer
    elif Path(name).is_fifo() or Path(name).is_char_device():
        with open(name, "wb") as output:
            yield output
    else:
        check_outputs([name], inputs)
        if Path(name).suffix.lower() in _NOT_CSV:
            raise ValueError(f"predictions are written as plain CSV, so {name} should end in .csv.")
        with replacing(name) as draft, open(draft, "wb") as output:
            yield output


def _write(scorer: Scorer, source: Source, keep: list[str], output: IO[bytes]) -> int:
    """Write a row for each row of the source. Returns the count of those without a prediction."""
    own = [*(f"p_{label}" for label in scorer.classes), "prediction"]
    if clash := set(keep) & set(own):
        raise ValueError(f"the output has a column {clash.pop()!r} of its own, so it cannot keep that one.")
    names = as_text(pa.array([*keep, *own])).to_pylist()
    labels = as_text(pa.array(scorer.classes))
    copies = _Copies(source, keep)
    unscored, header = 0, True
    for scored in scorer.batches(source, {}):
        missing = np.isnan(scored.probabilities[:, 0])
        columns = [
            *map(as_text, copies.take(len(missing))),
            *(pa.array(column, mask=missing) for column in scored.probabilities.T),
            *([labels.take(pa.array(scored.chosen, mask=missing))] if scorer.classes else []),  # or else the mean is it
        ]
        output.write(_csv(pa.table(columns, names), header))
        unscored, header = unscored + int(missing.sum()), False
    if header:
        output.write(_csv(pa.table([pa.nulls(0)] * len(names), names), header))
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


def as_text(cells: pa.Array) -> pa.Array:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if not pa.types.is_string(cells.type):
        return cells
    runs = pc.and_not(pc.match_substring_regex(cells, _FORMULA_START), pc.match_substring_regex(cells, _SIGNED_NUMBER))
    return pc.if_else(runs, pc.binary_join_element_wise("'", cells, ""), cells)


def _csv(table: pa.Table, header: bool) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    pyarrow.csv.write_csv(table, sink, pyarrow.csv.WriteOptions(include_header=header))
    return sink.getvalue()
