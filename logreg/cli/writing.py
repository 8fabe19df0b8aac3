"""Outputs that go to a file, a pipe or standard output: CSV that a spreadsheet will not run, and plots."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from logreg.cli.paths import check_outputs, is_standard_output
from logreg.model.saving.atomic import replacing

_NOT_CSV = {".bz2", ".gz", ".json", ".ods", ".parquet", ".tsv", ".xls", ".xlsx", ".xz", ".zip", ".zst"}
_FORMULA_START = r"^(\s*[=+\-@]|[\t\r])"
_SIGNED_NUMBER = r"^\s*[+-][\d.,]*\d([eE][+-]?\d+)?\s*$"


@contextmanager
def opened(name: str, inputs: list[str]) -> Iterator[IO[bytes]]:
    if is_standard_output(name):
        yield sys.stdout.buffer
    elif Path(name).is_fifo() or Path(name).is_char_device():
        with open(name, "wb") as output:
            yield output
    else:
        check_outputs([name], inputs)
        with replacing(name) as draft, open(draft, "wb") as output:
            yield output


def opened_csv(name: str, inputs: list[str]) -> AbstractContextManager[IO[bytes]]:
    if Path(name).suffix.lower() in _NOT_CSV:
        check_outputs([name], inputs)
        raise ValueError(f"the output is written as plain CSV, so {name} should end in .csv.")
    return opened(name, inputs)


def as_text(cells: pa.Array) -> pa.Array:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if not pa.types.is_string(cells.type):
        return cells
    runs = pc.and_not(pc.match_substring_regex(cells, _FORMULA_START), pc.match_substring_regex(cells, _SIGNED_NUMBER))
    return pc.if_else(runs, pc.binary_join_element_wise("'", cells, ""), cells)


def as_csv(table: pa.Table, header: bool) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    pyarrow.csv.write_csv(table, sink, pyarrow.csv.WriteOptions(include_header=header))
    return sink.getvalue()


def plot_writer(kind: str, name: str) -> Callable[[Any, Path], None]:
    """The function that saves this plot. A bad name or a missing extra is refused now, before the fit."""
    if Path(name).suffix.lower() not in (".png", ".pdf", ".svg"):
        raise ValueError(f"cannot tell a plot's format from the name {name!r}. End it in .png, .pdf or .svg.")
    from logreg import plots

    def write(result: Any, draft: Path) -> None:
        from matplotlib.figure import Figure

        figure = Figure(layout="constrained")
        getattr(plots, kind)(result, ax=figure.subplots())
        figure.savefig(draft, format=Path(name).suffix[1:].lower(), dpi=150)

    return write
