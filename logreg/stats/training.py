"""The rows of a fit, checked and coded, with the names needed to report on them."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from logreg.families import Family
from logreg.rows.base import Rows
from logreg.rows.block import Block

if TYPE_CHECKING:
    from logreg.formula import Coding, Frame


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
    used: np.ndarray  # marks, among the input's rows, those that count in the fit
    trials: str | None = None
    n_clusters: int | None = None  # the rows' cluster codes run below this
    coding: "Coding | None" = None
    frame: "Frame | None" = None  # the formula's variables on the rows used
    dropped: dict[str, int] = field(default_factory=dict)
    n_dropped: int = 0
    notes: list[str] = field(default_factory=list)

    @property
    def has_constant(self) -> bool:
        return self.intercept or self.family.channels > self.family.predictors

    def block(self) -> Block:
        """The rows used, for results that have a value for each."""
        if not isinstance(self.rows, Block):
            raise ValueError("this needs the rows in memory; fit on a table or an array to get it")
        # Rows of weight 0 stay in an array's block, since taking them out would copy X.
        return self.rows.take(np.flatnonzero(self.used)) if self.rows.n_rows > self.used.sum() else self.rows
