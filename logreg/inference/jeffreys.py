"""Jeffreys' penalty, −½ log det I for the Fisher information I, and its derivatives.

They come from the generated derivatives of each row's log W, where I = Σ W x xᵀ.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from logreg.engine.few_rows import FewRows, add_penalty, gathered
from logreg.engine.linalg import Cholesky
from logreg.engine.objective import Point
from logreg.engine.solve import Task
from logreg.families import Derivatives, Family
from logreg.families.theta import Places
from logreg.generated import firth
from logreg.inference import sums
from logreg.rows.base import Rows
from logreg.rows.block import Block
from logreg.rows.products import squared_norms
from logreg.rows.threads import repeatable

_CHEAP = 1e6  # nanoseconds for the exact Hessian, which takes a Gram matrix for each parameter
_LARGEST_BEND = 0.25  # of a rough Hessian, relative to the information


class Fisher(NamedTuple):
    """Each row's W at one θ, with the two derivatives of log W."""

    family: Family
    theta: np.ndarray
    known: Derivatives | None = None  # rows in memory need not compute them again for each sum

    def of(self, block: Block) -> Derivatives:
        if self.known is not None:
            return self.known
        weight, slope, curve = self.family.information(sums.scores(block, self.family, self.theta))
        if not weight.all():  # far out, a weight of 0 may meet an infinite slope
            slope[:, weight == 0] = curve[:, weight == 0] = 0
        return weight if block.weight is None else weight * block.weight, slope, curve


@dataclass(frozen=True)
class Jeffreys:
    """The penalty, as a function of θ for the columns as given."""

    rows: Rows
    family: Family
    estimated: np.ndarray  # the places in θ that the information covers, whichever of them a test holds
    centre: np.ndarray | None  # changes no determinant, but saves its digits
    is_exact: bool  # whether its Hessian is, since the rows are few

    @classmethod
    def of(cls, task: Task, estimated: np.ndarray) -> "Jeffreys":
        cost = (task.rows.n_columns + 1) * (task.survey.costs.gram + 20e3)
        return cls(task.rows, task.family, estimated, task.survey.centre if task.intercept else None, cost < _CHEAP)

    @cached_property
    def lines(self) -> np.ndarray:
        return gathered(self.rows)

    def few_rows(self, centre: np.ndarray | None) -> FewRows:
        """The rows for compiled code, whose θ belongs to the columns less this centre."""
        lines = self.lines
        basis = columns = _less(lines[3:], self.centre)
        if centre is not self.centre:
            columns = _less(lines[3:], centre)
        return FewRows(self.family.address("information"), lines[1], lines[2], columns, basis[self.estimated])

    @cached_property
    def as_given(self) -> FewRows:
        return self.few_rows(None)

    def at(self, theta: np.ndarray) -> Fisher:
        at = Fisher(self.family, theta)
        return at._replace(known=self.rows.reduce(at.of)) if self.rows.is_local else at

    def information(self, at: Fisher) -> np.ndarray:
        return self.rows.reduce(_information, at, self.centre)

    def evaluate(self, theta: np.ndarray, curvature: bool = False) -> Point:
        return self.with_condition(theta, curvature)[0]

    def with_condition(self, theta: np.ndarray, curvature: bool = False) -> tuple[Point, float]:
        """The penalty, and the factor by which the information magnifies its own rounding, roughly."""
        if self.is_exact:
            return exactly(self.as_given, theta, curvature)
        at = self.at(theta)
        point, condition = self.given(self.information(at), at, curvature)
        return point if point.hessian is None else point._replace(hessian=self.uncentred(point.hessian)), condition

    @property
    def places(self) -> Places:
        return Places(self.family, self.rows.n_columns)

    def uncentred(self, hessian: np.ndarray) -> np.ndarray:
        """A Hessian for the columns as given, from one for the centred columns."""
        return self.places.centred_gradient(self.places.centred_gradient(hessian, self.centre, -1).T, self.centre, -1)

    def given(self, information: np.ndarray, at: Fisher, curvature: bool) -> tuple[Point, float]:
        """As `with_condition` on many rows, but with the Hessian for centred columns."""
        theta, is_finite = at.theta, math.isfinite(information.trace())
        factor = Cholesky.of(information, self.estimated) if is_finite else None
        if factor is None or not factor.intact:
            return Point(theta, math.inf, np.full(len(theta), np.nan), np.zeros_like(information)), 1.0
        root = np.zeros((len(self.estimated), len(theta)))
        inverse = factor.inverse_lower()
        root[:, self.estimated] = inverse * factor.scale
        as_given = self.places.centred(root.T, self.centre, -1)
        slope, curve = self.rows.reduce(_traces, at, as_given, self.centre, curvature)
        hessian = None
        if curvature:
            hessian = _rough_hessian(self.places.centred_gradient(slope, self.centre), curve, root, information)
        value = firth.penalty(2 * float(np.log(factor.lower.diagonal() / factor.scale).sum()))
        return Point(theta, value, firth.penalty_slope(slope), hessian), float(np.einsum("ij,ij", inverse, inverse))


def exactly(rows: FewRows, theta: np.ndarray, curvature: bool) -> tuple[Point, float]:
    """As `Jeffreys.with_condition`, in the coordinates that these rows have."""
    gradient, hessian = np.zeros(len(theta)), np.zeros((len(theta), len(theta)))
    value, condition = add_penalty(rows, np.array(theta), curvature, gradient, hessian)
    gradient = gradient if value < math.inf else gradient + np.nan
    return Point(theta, value, gradient, hessian if curvature else None), condition


def _less(design: np.ndarray, centre: np.ndarray | None) -> np.ndarray:
    return design if centre is None else design - np.concatenate(([0.0], centre))[:, None]


def _rough_hessian(slope: np.ndarray, curve: np.ndarray, root: np.ndarray, information: np.ndarray) -> np.ndarray:
    """Of the term tr(I⁻¹ ∂I I⁻¹ ∂I), which costs n p³, this keeps only the product of the two traces.

    That errs where few rows carry a direction. There the result rivals the information, and is left out.
    """
    hessian = firth.penalty_curve(curve, np.outer(slope, slope) / len(root))
    with repeatable(root):
        relative = root @ hessian @ root.T
        if np.abs(relative).sum(axis=0).max() < _LARGEST_BEND:
            return hessian
        values, vectors = np.linalg.eigh(relative)
        directions = information @ root.T @ vectors
        return directions * np.where(np.abs(values) < _LARGEST_BEND, values, 0) @ directions.T


def _information(block: Block, at: Fisher, centre: np.ndarray | None) -> np.ndarray:
    return block.matrix.gram(at.of(block)[0], centre)


def _traces(
    block: Block, at: Fisher, root: np.ndarray, centre: np.ndarray | None, second: bool
) -> tuple[np.ndarray, np.ndarray | None]:
    """tr(I⁻¹ ∂I) and tr(I⁻¹ ∂²I): sums over the rows, weighted by leverage."""
    weight, slope, curve = at.of(block)
    leverage = weight * squared_norms(block.matrix, root)
    first = sums.pull_back(block.matrix, at.family, firth.weight_slope(leverage, slope))
    return first, block.matrix.gram(firth.weight_curve(leverage, slope, curve), centre) if second else None
