"""The data frame in which results are returned."""

from functools import lru_cache
from typing import Any

import pandas as pd

_LATEX = {special: "\\" + special for special in "&%$#_{}"}
_LATEX |= {"~": r"\textasciitilde ", "^": r"\textasciicircum ", "\\": r"\textbackslash "}
_ESCAPES_AXIS_NAMES = int(pd.__version__.partition(".")[0]) >= 3


class ResultFrame(pd.DataFrame):
    """An ordinary frame, but that `to_latex` escapes by default: its labels hold % and _, and users' names."""

    @property
    def _constructor(self) -> type["ResultFrame"]:
        return ResultFrame

    def to_latex(self, *args: Any, escape: bool | None = True, **options: Any) -> Any:
        frame = pd.DataFrame(self)
        if escape and not _ESCAPES_AXIS_NAMES:
            frame = frame.rename_axis(index=_escaped(self.index.names), columns=_escaped(self.columns.names))
        return frame.to_latex(*args, escape=escape, **options)


def headings(*labels: str, name: str | None = None) -> pd.Index:
    """pandas takes longer to make an index of text than a small table takes to compute, so each is made once."""
    return _index_of(labels).copy(name, deep=True)


_index_of = lru_cache(64)(pd.Index)


def _escaped(names: list) -> list:
    return [name.translate(str.maketrans(_LATEX)) if isinstance(name, str) else name for name in names]
