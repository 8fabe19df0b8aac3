"""One problem, and what its generator knows about the answer."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

LAYOUTS = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "frame": lambda X: pd.DataFrame(X, columns=[f"v{j}" for j in range(X.shape[1])]),
    "csr": sparse.csr_array,
    "csc": sparse.csc_matrix,
}
FAMILIES = [
    *[("binomial", "logit")] * 4,
    *[("multinomial", "logit")] * 2,
    *[(name, link) for name in ("binomial", "ordinal") for link in ("probit", "cloglog")],
    ("ordinal", "logit"),
]


class Tangle(NamedTuple):
    """Nearly collinear columns, as `X[:, columns] = origin + basis @ mix` for a well-conditioned basis."""

    columns: list
    origin: np.ndarray
    basis: np.ndarray
    mix: np.ndarray


class Fill(NamedTuple):
    """Cells of 1e12 or more, in rows of one class.

    The least slope of the right sign predicts those rows perfectly. So to ten digits the optimum is that of the other
    rows: as it stands if they want that sign too, and otherwise with the column's slopes at 0.
    """

    rows: np.ndarray
    column: int
    is_right: bool


class Truth(NamedTuple):
    """What holds without a penalty."""

    separating: list  # sets of columns, each of which separates the outcome
    aliased: list
    levels: list  # the factor's levels that separate it


@dataclass
class Case:
    seed: int
    family: str
    link: str
    layout: str  # one of LAYOUTS, or "formula"
    X: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    traits: list
    alpha: float = 0.0
    l1_ratio: float = 0.0
    factor: np.ndarray | None = None
    bounds: tuple | None = None
    is_large: bool = False
    alphas: np.ndarray | None = None  # of a path, which ends at alpha
    tail: sparse.csr_array | None = None  # further columns: word counts, or the dummies of `codes`
    codes: np.ndarray | None = None  # each row's level of a factor, whose reference is 0
    tangles: list = field(default_factory=list)
    fills: list = field(default_factory=list)
    truth: Truth | None = None

    def __post_init__(self):
        self.classes = int(self.y.max()) + 1
        self.width = self.X.shape[1] + (0 if self.tail is None else self.tail.shape[1])

    def __str__(self):
        extras = [name for name in ("factor", "bounds", "alphas") if getattr(self, name) is not None]
        return (
            f"seed {self.seed}: {self.family} {self.link} {self.classes} classes, {self.layout} "
            f"{len(self.y)}x{self.width}, alpha={self.alpha:.2g} l1_ratio={self.l1_ratio}, "
            + " ".join(self.traits + extras)
        )

    def data(self):
        """The predictors as a user would pass them."""
        if self.layout == "formula":
            labels = [level_name(code) for code in range(self.codes.max() + 1)]
            return LAYOUTS["frame"](self.X).assign(g=pd.Categorical.from_codes(self.codes, labels))
        if self.tail is None:
            return LAYOUTS[self.layout](self.X)
        whole = sparse.hstack([sparse.csr_array(self.X), self.tail], format="csr")
        return LAYOUTS[self.layout](whole if self.layout in ("csr", "csc") else whole.toarray())


def level_name(code):
    return f"level{code:04}"
