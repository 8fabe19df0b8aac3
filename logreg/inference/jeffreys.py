"""Jeffreys' penalty, −½ log det I for the Fisher information I, and its derivatives.

They come from the generated derivatives of each row's log W, where I = Σ W x xᵀ.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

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
from logreg.rows.threads import one_blas_thread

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
    is_exact: bool  # whether its Hessian is

    @classmethod
    def of(cls, task: Task, estimated: np.ndarray) -> "Jeffreys":
        cost = (task.rows.n_columns + 1) * (task.survey.costs.gram + 20e3)
        return cls(task.rows, task.family, estimated, task.survey.centre if task.intercept else None, cost < _CHEAP)

    def at(self, theta: np.ndarray) -> Fisher:
        at = Fisher(self.family, theta)
        return at._replace(known=self.rows.reduce(at.of)) if self.rows.is_local else at

    def information(self, at: Fisher) -> np.ndarray:
        return self.rows.reduce(_information, at, self.centre)

    def evaluate(self, theta: np.ndarray, curvature: bool = False) -> Point:
        at = self.at(theta)
        point = self.given(self.information(at), at, curvature)[0]
        return point if point.hessian is None else point._replace(hessian=self.uncentred(point.hessian))

    def condition(self, theta: np.ndarray) -> float:
        """The factor by which the information magnifies its own rounding, roughly."""
        factor = Cholesky.of(self.information(self.at(theta)), self.estimated)
        return float(np.square(factor.inverse_lower()).sum()) if factor.intact else math.inf

    @property
    def places(self) -> Places:
        return Places(self.family, self.rows.n_columns)

    def uncentred(self, hessian: np.ndarray) -> np.ndarray:
        """A Hessian for the columns as given, from one for the centred columns."""
        return self.places.centred_gradient(self.places.centred_gradient(hessian, self.centre, -1).T, self.centre, -1)

    def given(self, information: np.ndarray, at: Fisher, curvature: bool) -> tuple[Point, float]:
        """As `evaluate`, but with the Hessian for centred columns; and the information's condition number."""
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
        if curvature and self.is_exact:
            changes = root @ self.rows.reduce(_changes, at, self.centre) @ root.T
            hessian = firth.penalty_curve(curve, np.einsum("rab,sab->rs", changes, changes))
        elif curvature:
            hessian = _rough_hessian(self.places.centred_gradient(slope, self.centre), curve, root, information)
        value = firth.penalty(2 * float(np.log(factor.lower.diagonal() / factor.scale).sum()))
        return Point(theta, value, firth.penalty_slope(slope), hessian), float(np.einsum("ij,ij", inverse, inverse))


def _rough_hessian(slope: np.ndarray, curve: np.ndarray, root: np.ndarray, information: np.ndarray) -> np.ndarray:
    """Of the term tr(I⁻¹ ∂I I⁻¹ ∂I), which costs n p³, this keeps only the product of the two traces.

    That errs where few rows carry a direction. There the result rivals the information, and is left out.
    """
    hessian = firth.penalty_curve(curve, np.outer(slope, slope) / len(root))
    with one_blas_thread():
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


def _changes(block: Block, at: Fisher, centre: np.ndarray | None) -> np.ndarray:
    """∂I for each parameter."""
    weight, slope, _ = at.of(block)
    columns = (block.matrix.toarray() - (0 if centre is None else centre)).T
    return np.array(
        [block.matrix.gram(firth.weight_slope(weight, slope[0]) * column, centre) for column in (1, *columns)]
    )
