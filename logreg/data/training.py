"""The rows of a fit, checked and coded, with the names needed to report on them."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from logreg.families import Family
from logreg.families.theta import has_constant
from logreg.rows.base import Rows
from logreg.rows.block import Block

if TYPE_CHECKING:
    from logreg.data.formula import Coding, Frame


class Framed(Block):
    """A formula's block, with the variables that its columns were made from."""

    def __init__(self, block: Block, frame: "Frame") -> None:
        super().__init__(block.matrix, block.y, block.weight, block.offset, block.cluster, block.trials)
        self.frame = frame


@dataclass(frozen=True, kw_only=True, eq=False)
class Training:
    """All that `estimate` needs. A row's weight in `rows` is its own weight times its trials."""

    rows: Rows
    family: Family
    classes: list
    outcome: str
    columns: list[str]
    intercept: bool
    source: str
    used: np.ndarray | None = None  # marks the input's rows that count in the fit, if they are in memory
    trials: str | None = None
    n_clusters: int | None = None  # the rows' cluster codes run below this
    coding: "Coding | None" = None
    frame: "Frame | None" = None  # the formula's variables on the rows used
    dropped: dict[str, int] = field(default_factory=dict)
    n_dropped: int = 0
    notes: list[str] = field(default_factory=list)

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

    def block(self) -> Block:
        """The rows used, for results that have a value for each."""
        used = self.marks()
        assert isinstance(self.rows, Block)
        # Rows of weight 0 stay in an array's block, since taking them out would copy X.
        return self.rows.take(np.flatnonzero(used)) if self.rows.n_rows > used.sum() else self.rows
