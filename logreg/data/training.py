"""The rows of a fit, checked and coded, with the names needed to report on them."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from logreg.data.chunks.pieces import identity
from logreg.data.clustering import Clustering
from logreg.engine.penalties.penalty import Penalty
from logreg.families import Family
from logreg.families.theta import has_constant
from logreg.rows.base import Rows
from logreg.rows.block import Block

if TYPE_CHECKING:
    from logreg.data.formula import Coding, Frame


class Framed(Block):
    """A formula's block, with the variables that its columns and its offset() terms were made from."""

    def __init__(self, block: Block, frame: "Frame", offset_terms: np.ndarray | None, coding: "Coding") -> None:
        vars(self).update(vars(block))
        self.frame, self._offset_terms = frame, None if offset_terms is None else offset_terms.copy()
        # A basis is slow to make again, so checksums stand in for that, unless a user's function could have changed.
        calls = (call for each in (*coding.offsets, *(part.expression for part in coding.parts)) for call in each.calls)
        is_slow = any(part.width > 1 for part in coding.parts) and not any(call.is_own for call in calls)
        self._checksums = self._checksums_now() if is_slow else None

    def _checksums_now(self) -> np.ndarray:
        """NaN for a column that has none, and so equal to nothing."""
        ramp, columns = np.arange(1.0, self.n_rows + 1), (getattr(x, "codes", x) for x in self.frame.columns.values())
        numbers = (x if isinstance(x, np.ndarray) and x.dtype.kind in "biuf" else None for x in columns)
        with np.errstate(all="ignore"):
            return np.array([np.nan if x is None else np.einsum("n,n", x, ramp) for x in numbers])

    def follows_from_frame(self, coding: "Coding") -> bool:
        if self._checksums is not None and (self._checksums - self._checksums_now() == 0).all():
            return True
        try:
            design = coding.encode(self.frame)
        except ValueError:
            return False
        probe = np.zeros(1), np.cos(np.arange(self.n_columns))[None]  # no two columns' changes cancel
        pairs = (design.matrix.scores(*probe), self.matrix.scores(*probe)), (design.offset, self._offset_terms)
        return all(then is None or np.array_equal(now, then) for now, then in pairs)  # type: ignore[arg-type]


@dataclass(kw_only=True, eq=False)
class Training:
    """A row's weight in `rows` is its own weight times its trials."""

    rows: Rows
    family: Family
    classes: list
    outcome: str
    columns: list[str]
    intercept: bool
    source: str  # "formula", "frame", "array" or "libsvm": how the columns of new data are found
    trials: str | None = None  # a column's name; "" if the values were given directly; None if not used
    offset: str | None = None  # likewise
    coding: "Coding | None" = None
    label_type: np.dtype | None = None  # of a y that was passed as labels
    used: np.ndarray | None = None  # marks the input's rows that count in the fit, if they are in memory
    index: Any = None  # pandas's labels for all the input's rows
    frame: "Frame | None" = None  # the formula's variables on the rows used, if they are in memory
    groups: Any = None  # the `GroupedRows` of a formula with group terms
    clustering: Clustering = field(default_factory=Clustering)
    penalty: Penalty | None = None  # what the fit was made with, for refits
    dropped: dict[str, int] = field(default_factory=dict)
    n_dropped: int = 0
    notes: list[str] = field(default_factory=list)
    options: Any = None  # the arguments of `logreg.fit`, for fitting some of the columns in the same way

    @property
    def has_constant(self) -> bool:
        return has_constant(self.family, self.intercept)

    def marks(self, purpose: str = "this") -> np.ndarray:
        """`used`, for a result that has a value for each row."""
        if self.used is None:
            raise ValueError(
                f"{purpose} needs the rows in memory, but this fit read them in chunks. Load the data, or a "
                "sample of it, into a table or an array and fit that"
            )
        return self.used

    def whole(self) -> Block:
        """The one chunk of data in memory. An array's rows of weight 0 are still in it."""
        return self.rows.reduce(identity)

    def block(self) -> Block:
        """The rows used, for results that have a value for each."""
        n_used, whole = self.marks().sum(), self.whole()
        return whole if whole.weight is None or whole.n_rows == n_used else whole.take(np.flatnonzero(whole.weight))

    def frame_is_intact(self) -> bool:
        """Whether the variables still give the fit's columns. They may be views that the user has written to."""
        return self.frame is None or self.rows.reduce(Framed.follows_from_frame, self.coding)
