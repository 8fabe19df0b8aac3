"""The table as users hold it."""

import os
from typing import Any

import pandas as pd

from logreg.inference.frames import ResultFrame
from logreg.model.saving.atomic import replacing
from logreg.publication import formats
from logreg.publication.grid import Grid


class ResultTable:
    """What `logreg.table` returns. Print it, leave it as the last line of a notebook's cell, or save it."""

    def __init__(self, grid: Grid, records: list[dict[str, Any]]) -> None:
        self._grid, self._records = grid, records

    @property
    def notes(self) -> list[str]:
        return list(filter(None, self._grid.notes))

    def __repr__(self) -> str:
        return formats.text(self._grid)

    def _repr_html_(self) -> str:
        return formats.html(self._grid)

    def to_frame(self, numbers: bool = False) -> pd.DataFrame:
        """The cells as they are printed; or with `numbers`, a row for each estimate with nothing rounded."""
        headings = [" ".join(lines) for lines in self._grid.headings]
        frame = ResultFrame(self._records) if numbers else ResultFrame(self._grid.body, columns=headings)
        frame.attrs["notes"] = self.notes
        return frame

    def save(self, path: str | os.PathLike) -> None:
        """Write a .docx, .tex, .md, .html or .txt file, whole or not at all."""
        content = formats.writer_for(path)(self._grid)
        with replacing(path) as draft:
            draft.write_bytes(content.encode() if isinstance(content, str) else content)
