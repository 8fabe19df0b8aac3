"""A row of X times a vector of coefficients, as nodes. A factor's columns become one lookup of its coefficient."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import product
from math import prod
from operator import mul

import numpy as np

from logreg.data.formula import Coding
from logreg.data.formula.contrasts import contrast_matrix
from logreg.data.formula.expression import Expression
from logreg.data.formula.levels import find_levels
from logreg.data.formula.terms import Part
from logreg.model.export.graph import NAN, Node, lookup, negation, node, some, total, where
from logreg.model.export.inputs import Inputs
from logreg.model.export.splines import Basis
from logreg.model.export.variables import Translation

Addend = tuple[Node, float]


@dataclass
class Columns:
    """The design of a model without a formula."""

    columns: list[Node]

    def addends(self, coef: np.ndarray, is_sparse: bool = False) -> list[Addend]:
        """A sparse sum leaves out the zeros, so a missing value need not make it missing."""
        return [(self.columns[j], coef[j]) for j in (np.flatnonzero(coef) if is_sparse else range(len(coef)))]

    def sizes(self) -> "Columns":
        return Columns(list(map(abs, self.columns)))


@dataclass
class Design:
    coding: Coding
    inputs: Inputs
    unseen: str
    values: list[Node | Basis | list[Node]] = field(init=False)  # of each part: a factor's is its level's place
    is_sizes: bool = False

    def __post_init__(self) -> None:
        self.coding = self.coding.treating(self.unseen)
        self.values = [self._factor(p) if p.levels else self._numbers(p.expression) for p in self.coding.parts]
        for name in self.coding.required:
            self.inputs.require(self.inputs.presence(self.coding.variables[name]))

    def sizes(self) -> "Design":
        """The design with each entry's size in its place, or for a spline a bound on it."""
        sizes = copy(self)
        sizes.values = [
            list(map(abs, each)) if isinstance(each, list) else abs(each) if isinstance(each, Basis) else each
            for each in self.values
        ]
        sizes.is_sizes = True
        return sizes

    def offsets(self) -> list[Node]:
        found = map(self._numbers, self.coding.offsets)
        return [(each.columns() if isinstance(each, Basis) else each)[0] for each in found]

    def _numbers(self, expression: Expression) -> Basis | list[Node]:
        found = Translation(expression, self.coding.variables, self.inputs)
        self.inputs.conditions.append(negation(some(found.unseen)))
        if isinstance(found.result, Basis):
            return found.result
        return [column.called(expression.label) for column in found.columns(found.result)]

    def _averages(self, part: Part) -> bool:
        return self.unseen == "average" or bool(part.spare)

    def _factor(self, part: Part) -> Node:
        """The place after the last level stands for their average."""
        found = Translation(part.expression, self.coding.variables, self.inputs, part.levels)
        factor, new = found.factor(found.result), part.size if self.unseen == "average" else NAN
        pairs = zip(factor.values.levels, find_levels(factor.values.levels, part.levels), strict=True)
        places = [at if at >= 0 else part.size if level in part.spare else new for level, at in pairs]
        place = factor.giving(np.array([*places, NAN])[factor.values.codes])
        if self.unseen == "average":
            return where(some(found.unseen), new + 0 * place, place).called(part.expression.label)
        self.inputs.conditions.append(negation(some(found.unseen)))
        return place.called(part.expression.label)

    def addends(self, coef: np.ndarray, is_sparse: bool = False) -> list[Addend]:
        found: list[Addend] = []
        for term, skips in zip(self.coding.terms, self.coding.skips, strict=True):
            own = coef[term.columns.start : term.columns.stop]
            if not is_sparse or own.any():
                found += [(x.called(term.name), weight) for x, weight in self._term(skips, own, is_sparse)]
        return found

    def _by_level(self, part: Part, skip: int, coef: np.ndarray) -> np.ndarray:
        """Along the first axis, from a coefficient for each column to one for each level or number."""
        if part.levels and not part.is_marks(skip):
            rows = contrast_matrix(part.contrast, part.size)
            coef = np.tensordot(np.abs(rows) if self.is_sizes else rows, coef, 1)
        elif skip:
            coef = np.insert(coef, 0, 0.0, axis=0)
        if part.levels and self._averages(part):
            coef = np.concatenate([coef, np.tensordot(part.shares, coef, 1)[None]])
        return coef

    def _term(self, skips: dict[int, int], coef: np.ndarray, is_sparse: bool) -> Iterator[Addend]:
        parts, values = [self.coding.parts[at] for at in skips], [self.values[at] for at in skips]
        coef = coef.reshape([part.size - skip for part, skip in zip(parts, skips.values(), strict=True)], order="F")
        for axis, (part, skip) in enumerate(zip(parts, skips.values(), strict=True)):
            coef = self._by_level(part, skip, coef.swapaxes(0, axis)).swapaxes(0, axis)
        codes = {axis: value for axis, value in enumerate(values) if isinstance(value, Node)}
        bases = {axis: value for axis, value in enumerate(values) if isinstance(value, Basis)}
        widest = sorted(bases, key=lambda axis: len(bases[axis]))[-1:]
        numbers = {
            axis: value.columns() if isinstance(value, Basis) else value
            for axis, value in enumerate(values)
            if not isinstance(value, Node) and axis not in widest
        }
        sizes = [coef.shape[axis] for axis in codes]
        cell = total(codes.values(), [prod(sizes[at + 1 :]) for at in range(len(sizes))]) if codes else node(0)
        if len(codes) > 1 and cell.op == "sum":
            cell.called(":".join(parts[axis].expression.label for axis in codes) + " cell")
            cell.meaning = partial(_levels_of_cell, [parts[axis] for axis in codes], sizes)
        tables = coef.transpose([*numbers, *codes, *widest]).reshape(-1, prod(sizes), *(coef.shape[a] for a in widest))
        look_up = partial(_look_up, is_sparse)
        for factors, table in zip(product(*numbers.values()), tables, strict=True):
            slope = bases[widest[0]].combined(table, cell, look_up) if widest else look_up(cell, table)
            if slope.op != "constant":
                yield reduce(mul, factors, slope), 1.0
            elif slope.value or not is_sparse:
                yield reduce(mul, factors) if factors else node(1), slope.value


def _levels_of_cell(parts: list[Part], sizes: list[int], cell: int) -> str:
    places = zip(parts, np.unravel_index(cell, sizes), strict=True)
    return " and ".join(repr(part.levels[at]) if at < part.size else "the average" for part, at in places)


def _look_up(is_sparse: bool, key: Node, values: np.ndarray) -> Node:
    if is_sparse:
        return lookup(key, {at: values[at] for at in np.flatnonzero(values).tolist()}, 0.0)
    return lookup(key, dict(enumerate(values.tolist())))


def summed(addends: list[Addend], constant: float = 0.0) -> Node:
    return total([x for x, _ in addends], [weight for _, weight in addends], constant)
