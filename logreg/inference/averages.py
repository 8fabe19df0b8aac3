"""Weighted sums of the predictions over the fit's rows, as they are or with some variables set to other values.

A sum travels as an array [outcome, 1 + len(θ)]: its value, then its gradient in θ. Any linear combination of such
arrays is another, and `Covariance.errors` turns its gradient into a standard error.
"""

from collections.abc import Iterator, Mapping
from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np

from logreg.data.training import Framed
from logreg.families import Family
from logreg.inference import sums
from logreg.inference.fit import Equation
from logreg.rows.block import Block


class Total(NamedTuple):
    """A sum, and whether it can be estimated. Those of several blocks add up."""

    values: np.ndarray
    broken: np.ndarray  # for each relation among the columns, a count of rows that break it

    def __sub__(self, other: "Total") -> "Total":
        return Total(self.values - other.values, self.broken + other.broken)

    @property
    def relation(self) -> int:
        """The number of a relation that some row breaks, or −1."""
        return int(self.broken.argmax()) if self.broken.any() else -1


def means(family: Family, z: np.ndarray, extra: np.ndarray | None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each row's mean with its derivatives in z; with more than two classes, each class's probability in turn."""
    if not sums.has_many_classes(family):
        yield family.mean(z, sums.beside(0.0, extra))[:2]
        return
    for k in range(family.classes):
        p, slope, _ = sums.class_terms(family, z, k)
        yield p, -p * slope


def summed(block: Block, family: Family, value: np.ndarray, by_channel: np.ndarray) -> np.ndarray:
    """The weighted sum of a quantity, then its gradient in θ, from each row's value and derivatives in z."""
    if block.weight is not None:
        value, by_channel = value * block.weight, by_channel * block.weight
    return np.concatenate([[value.sum()], sums.pull_back(block.matrix, family, by_channel)])


def total_if(block: Framed, equation: Equation, changes: Mapping[str, Any], factor: Any = 1.0) -> Total:
    """Σ w × factor × mean, were these variables to take these values."""
    coding, family, aliasing = equation.coding, equation.family, equation.aliasing
    assert coding is not None
    matrix, offset, weight, extra = block.matrix, block.offset, sums.weight_of(block), block.extra
    broken = np.zeros(len(aliasing.columns), np.intp)
    frame = block.frame.assign(changes) if changes else block.frame
    if changes:
        design = coding.encode(frame)
        matrix = design.matrix
        if matrix.shape[0] < block.n_rows:
            raise ValueError(f"a term has no value in some rows once {', '.join(changes)} is changed")
        if any(is_in_offset(equation, name) for name in changes):
            before = coding.offset(block.frame)
            assert offset is not None and design.offset is not None and before is not None
            offset = offset + equation.places.first_channel(design.offset - before)
        if extra is not None:
            extra = extra.copy()
            for name in changes.keys() & family.columns:
                extra[:, family.columns.index(name)] = changes[name]
        if aliasing:
            broken += np.bincount(1 + aliasing.broken_by(matrix)[weight > 0], minlength=1 + len(broken))[1:]
    return Total(summed_means(equation, Block(matrix, block.y, weight * factor, offset, extra=extra), frame), broken)


@singledispatch
def summed_means(equation: Equation, block: Block, frame: Any) -> np.ndarray:
    """`frame` has the variables of the block's rows, which a model with groups reads."""
    z = sums.scores(block, equation.family, equation.theta)
    return np.array([summed(block, equation.family, *mean) for mean in means(equation.family, z, block.extra)])


def is_in_offset(equation: Equation, name: str) -> bool:
    return equation.coding is not None and any(name in offset.columns for offset in equation.coding.offsets)
