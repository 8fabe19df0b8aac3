"""The columns of a design that change when some variables are set to other values, without coding the rest again."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np

from logreg.data.formula.coding import Coding
from logreg.data.formula.frame import Frame
from logreg.rows.matrix import Matrix

Changes = Mapping[str, Any]  # for each variable one value, or an array with a value for each row


def can_share(coding: Coding | None, changes: Changes) -> bool:
    """Whether other values of these variables only scale the same columns, as those of x in I(x * u) do not."""
    reads = (set(part.expression.columns) for part in coding.parts) if coding else ()
    is_apart = all(names <= changes.keys() or names.isdisjoint(changes) for names in reads)
    return is_apart and not any(map(np.ndim, changes.values()))


class ChangedColumns(NamedTuple):
    """In scenario s, column `columns[j]` of the design is `scales[s, j]` times column `sources[j]` of (1, rest).

    A variable that is set to one value only scales columns, so all the levels of a factor share one `rest`.
    """

    columns: np.ndarray
    scales: np.ndarray
    sources: np.ndarray
    rest: Matrix | None

    @classmethod
    def of_array(cls, names: list[str], scenarios: Sequence[Changes]) -> "ChangedColumns":
        """Each variable is a column."""
        first = scenarios[0]
        columns = np.array([names.index(name) for name in first], np.intp)
        scales = np.array([[1.0 if np.ndim(value) else value for value in each.values()] for each in scenarios])
        varies = np.array([np.ndim(value) > 0 for value in first.values()], bool)
        rest = [value for value in first.values() if np.ndim(value)]
        return cls(columns, scales, varies * varies.cumsum(), Matrix.from_parts(len(rest[0]), rest) if rest else None)

    @classmethod
    def of_formula(cls, coding: Coding, frame: Frame, scenarios: Sequence[Changes]) -> "ChangedColumns":
        """Several scenarios must pass `can_share`."""
        first = scenarios[0]
        single = {name: [each[name] for each in scenarios] for name, value in first.items() if not np.ndim(value)}
        table = Frame({}, len(scenarios)).assign(single)
        columns: list[int] = []
        scales, sources, rests, width = [], [], [], 1
        for term, skips in zip(coding.terms, coding.skips, strict=True):
            if first.keys().isdisjoint(term.variables):
                continue
            sizes = {index: coding.parts[index].size - skip for index, skip in skips.items()}
            places = np.unravel_index(np.arange(len(term.columns)), list(sizes.values()), order="F")
            scale, source = np.ones((len(scenarios), len(term.columns))), np.zeros_like(places[0])
            rest: dict[int, int] = {}
            for (index, skip), place in zip(skips.items(), places, strict=True):
                if single.keys() >= set(coding.parts[index].expression.columns):
                    scale *= coding.product_matrix([{index: skip}], table).toarray()[:, place]
                else:
                    source += place * int(prod([sizes[other] for other in rest]))
                    rest[index] = skip
            if rest:
                rests.append(rest)
                source += width
                width += prod(sizes[index] for index in rest)
            columns += term.columns
            scales.append(scale)
            sources += source.tolist()
        read = {name for rest in rests for index in rest for name in coding.parts[index].expression.columns}
        changed = frame.assign({name: first[name] for name in read & first.keys()})
        return cls(
            np.array(columns, np.intp),
            np.hstack([np.empty((len(scenarios), 0)), *scales]),
            np.array(sources, np.intp),
            coding.product_matrix(rests, changed) if rests else None,
        )

    def scores(self, slopes: np.ndarray) -> np.ndarray:
        """What these columns add to the linear predictors, as [scenario, predictor, row or 1]."""
        shape = len(self.scales), len(slopes)
        lines = np.zeros((1 + (0 if self.rest is None else self.rest.shape[1]), prod(shape)))
        np.add.at(
            lines,
            self.sources,
            (self.scales[:, None] * slopes[:, self.columns]).reshape(prod(shape), len(self.columns)).T,
        )
        return (lines.T if self.rest is None else self.rest.scores(lines[0], lines[1:].T)).reshape(*shape, -1)

    def transpose_dot(self, lines: np.ndarray, totals: np.ndarray) -> np.ndarray:
        """The products of these columns with lines[scenario, outcome, predictor, row], which add up to `totals`."""
        products = totals[..., None]
        if self.rest is not None:
            of_rest = self.rest.transpose_dot(lines.reshape(totals.size, -1)).reshape(*totals.shape, -1)
            products = np.concatenate([products, of_rest], axis=-1)
        return products[..., self.sources] * self.scales[:, None, None]
