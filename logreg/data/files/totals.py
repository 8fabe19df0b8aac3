"""The row of totals under a spreadsheet's table, which must not pass for one more observation."""

import math
import re
from collections.abc import Iterable

from logreg.data.files.header import Record
from logreg.data.files.numbers import read_number

_LABEL = re.compile(r"\W*(grand )?(total[es]?|sum|summe|somme|gesamt)\b", re.I)


def refuse_totals(last_line: str, rows: Iterable[Record], title: str) -> None:
    """Raise if the last row alone is labelled as a total, and holds one. Only the label makes it read `rows`."""
    if not _LABEL.match(last_line):
        return
    above, rest = [], (row for row in rows if row.filled)
    for last in rest:
        if _LABEL.match(last.filled[0]):
            break
        above.append(last)
    else:
        return
    if next(rest, None):  # the label is a level
        return
    for j, total in enumerate(map(read_number, last.cells)):
        parts = [part.value for row in above if j < len(row.cells) and (part := read_number(row.cells[j]))]
        if total and len(list(filter(None, parts))) > 1 and math.isclose(total.value, sum(parts), rel_tol=1e-3):
            raise ValueError(f"Line {last.line} of {title} holds the totals of the rows above it. Remove it.")
