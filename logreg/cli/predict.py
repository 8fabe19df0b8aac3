"""`logreg predict`."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import repeat
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from logreg.cli.messages import tell
from logreg.cli.paths import check_outputs, data_file
from logreg.cli.scoring import Scorer
from logreg.files import Source, open_data
from logreg.saving.atomic import replacing

_NOT_CSV = {".bz2", ".gz", ".json", ".ods", ".parquet", ".tsv", ".xls", ".xlsx", ".xz", ".zip", ".zst"}
_FORMULA_START = r"^(\s*[=+\-@]|[\t\r])"
_SIGNED_NUMBER = r"^\s*[+-][\d.,]*\d([eE][+-]?\d+)?\s*$"


def run(arguments: Namespace) -> None:
    if arguments.output != "-":
        check_outputs([arguments.output], [arguments.model, arguments.data])
    if Path(arguments.output).suffix.lower() in _NOT_CSV:
        raise ValueError(f"predictions are written as plain CSV, so {arguments.output} should end in .csv.")
    scorer = Scorer(arguments.model, arguments.threshold)
    with (
        open_data(data_file(arguments)) as source,
        _opened(arguments.output) as output,
    ):
        unscored = _write(scorer, source, list(dict.fromkeys(arguments.keep)), output)
    if unscored:
        tell(f"note: {unscored:,} row(s) have a missing value, so their predictions are empty.")


@contextmanager
def _opened(name: str) -> Iterator[IO[bytes]]:
    if name == "-":
        yield sys.stdout.buffer
    else:
        with replacing(name) as draft, open(draft, "wb") as output:
            yield output


def _write(scorer: Scorer, source: Source, keep: list[str], output: IO[bytes]) -> int:
    """Write a row for each row of the source. Returns the count of those without a prediction."""
    own = [*(f"p_{label}" for label in scorer.classes), "prediction"]
    if clash := set(keep) & set(own):
        raise ValueError(f"the output has a column {clash.pop()!r} of its own, so it cannot keep that one.")
    names = as_text(pa.array([*keep, *own])).to_pylist()
    labels = as_text(pa.array(scorer.classes))
    copies = source.verbatim(keep) if keep else repeat([])
    unscored, header = 0, True
    for scored, kept in zip(scorer.batches(source, {}), copies, strict=False):
        missing = np.isnan(scored.probabilities[:, 0])
        columns = [
            *map(as_text, kept),
            *(pa.array(column, mask=missing) for column in scored.probabilities.T),
            labels.take(pa.array(scored.chosen, mask=missing)),
        ]
        output.write(_csv(pa.table(columns, names), header))
        unscored, header = unscored + int(missing.sum()), False
    if header:
        output.write(_csv(pa.table([pa.nulls(0)] * len(names), names), header))
    return unscored


def as_text(cells: pa.Array) -> pa.Array:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if not pa.types.is_string(cells.type):
        return cells
    runs = pc.and_not(
        pc.match_substring_regex(cells, _FORMULA_START), pc.match_substring_regex(cells, _SIGNED_NUMBER)
    )
    return pc.if_else(runs, pc.binary_join_element_wise("'", cells, ""), cells)


def _csv(table: pa.Table, header: bool) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    pyarrow.csv.write_csv(table, sink, pyarrow.csv.WriteOptions(include_header=header))
    return sink.getvalue()
