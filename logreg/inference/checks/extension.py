"""A model with further parameters, seen from the fitted one: their score test, and the design's effect on it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from logreg.families import Family
from logreg.families.theta import Places
from logreg.inference.checks.finding import Evidence, NotApplicable
from logreg.inference.normal import chi_squared_p
from logreg.inference.sandwich import meat_of
from logreg.inference.scores import Scores
from logreg.inference.validation.own_rows import rows_are_units
from logreg.rows.base import Request, Rows, Sums
from logreg.rows.block import Block

_ROUNDING = 1e-11
_FEW = 1000


@dataclass
class Extension:
    """The loss near θ, which is for the columns less `centre`. The fitted model is free in the entries of `base`."""

    rows: Rows
    family: Family
    theta: np.ndarray
    centre: np.ndarray | None
    base: np.ndarray
    sums_of: Callable[[Block, Request], Sums] = Block.sums

    def __post_init__(self) -> None:
        sums = self.rows.reduce(self.sums_of, Request(self.family, self.theta, self.centre, rate=np.inf))
        self.loss, self.gradient, self.hessian = sums.loss, sums.gradient, sums.hessian
        self.is_finite = math.isfinite(sums.loss) and bool(np.isfinite(sums.hessian).all())
        if self.is_finite:
            part = self.hessian[np.ix_(self.base, self.base)]
            self.within = np.zeros((len(self.theta), (root := _inverse_root(part, part.diagonal())).shape[1]))
            self.within[self.base] = root

    def beyond(self, extra: np.ndarray) -> np.ndarray:
        """The directions that these entries add, orthonormal in the Hessian's norm and at right angles to `within`."""
        overlap, part = self.hessian[extra] @ self.within, self.hessian[np.ix_(extra, extra)]
        directions = -self.within @ overlap.T
        directions[extra] = np.eye(len(extra))
        return directions @ _inverse_root(part - overlap @ overlap.T, part.diagonal())


def _inverse_root(matrix: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Without the directions in which the matrix is only the rounding of entries of these sizes."""
    scale = 1 / np.sqrt(np.where(sizes > 0, sizes, np.inf))
    values, vectors = np.linalg.eigh(matrix * scale * scale[:, None])
    kept = values > _ROUNDING
    return scale[:, None] * vectors[:, kept] / np.sqrt(values[kept])


class DesignEffect(NamedTuple):
    """Rao and Scott's correction of a χ² statistic for rows that are not independent, or not equally weighted."""

    mean: float = 1.0
    evenness: float = 1.0  # Satterthwaite's share of the degrees of freedom
    design_df: int | None = None

    @property
    def remark(self) -> str:
        return f" The statistic is divided by the design effect, {self.mean:.2f}."

    def p(self, statistic: float, df: int) -> float:
        """For a statistic that has been divided by `mean`."""
        if self.design_df is None and self.evenness == 1 and df <= _FEW:  # most summaries need not import SciPy
            return chi_squared_p(statistic, df)
        from scipy.special import chdtrc, fdtrc

        if self.design_df is None:
            return float(chdtrc(df * self.evenness, statistic * self.evenness))
        return float(fdtrc(df * self.evenness, df * self.evenness * self.design_df, statistic / df))


def has_design(evidence: Evidence) -> bool:
    return evidence.fit.errors == "cluster" or rows_are_units(evidence.fit)


def design_effect(evidence: Evidence, at: Extension, directions: np.ndarray) -> DesignEffect:
    places, clustering = Places(at.family, at.rows.n_columns), evidence.fit.require_training("").clustering
    theta, root = (places.centred(each, at.centre, -1) for each in (at.theta, directions))
    try:
        meat = meat_of(Scores(at.rows, at.family, theta, root, clustering))
    except ValueError:  # a sample of the rows may lie in one cluster
        raise NotApplicable("There are too few clusters.") from None
    effects = np.maximum(np.linalg.eigvalsh(meat.matrix), 0) * evidence.scale
    df = min(meat.clusters) - 1 if meat.design_df is None and meat.clusters else meat.design_df
    if not effects.sum() > _ROUNDING or df == 0:
        raise NotApplicable("The clusters are too few, or too like the model's terms, to show the test's variance.")
    return DesignEffect(effects.mean(), effects.mean() ** 2 / np.square(effects).mean(), df)
