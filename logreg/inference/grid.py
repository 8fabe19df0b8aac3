"""A grid of rows, and the sums of a function of their predictions when some variables are set to other values.

A sum travels as its value, followed by its gradient in θ. Any linear combination of such sums is another, and the
gradient gives its standard error by the delta method.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from logreg.data.formula import Coding, Frame
from logreg.data.formula.changes import ChangedColumns, Changes, can_share
from logreg.data.formula.steps import Steps
from logreg.inference import sums
from logreg.inference.fit import Fit
from logreg.rows.block import Block

_LINES = 8  # arrays as long as the rows that are multiplied by X together
_SCENARIOS = 256  # that are coded together
_MANY_ROWS = 2000
_INTERPOLATION_ERROR = 1e-9  # relative, even to the least of the totals

# Takes the fit, z, the likelihood's further columns, and a function that gives the rows' variables. For each outcome it
# yields the rows' values and their derivatives: by z, and then by any parameters beyond θ.
Measure = Callable[..., Iterator[tuple[np.ndarray, np.ndarray]]]


def means(fit: Fit, z: np.ndarray, extra: np.ndarray | None, _: Callable) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The outcome's mean or, with more than two classes, each class's probability."""
    if not sums.has_many_classes(fit.family):
        yield fit.family.mean(z, sums.beside(0.0, extra))[:2]
        return
    for k in range(fit.family.classes):
        p, slope, _curve = sums.class_terms(fit.family, z, k)
        yield p, -p * slope


def log_odds(fit: Fit, z: np.ndarray, *_: object) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The linear predictor or, in a multinomial model, each later class's less the first's."""
    unit = np.eye(len(z))
    for signs in unit[1:] - unit[0] if fit.family.outcome == "nominal" else unit[:1]:
        yield np.einsum("c,cn->n", signs, z), np.broadcast_to(signs[:, None], z.shape)


class Total(NamedTuple):
    """Some sums, and whether they can be estimated. Those of several grids add up."""

    values: np.ndarray  # [..., sum, outcome, 1 + θ], without the gradient if the fit has no covariance
    broken: np.ndarray  # [..., sum, relation]: how many rows break each relation among the columns

    def __sub__(self, other: "Total") -> "Total":
        return Total(self.values - other.values, self.broken + other.broken)

    def take(self, chosen: slice) -> "Total":
        return Total(self.values[..., chosen, :, :], self.broken[..., chosen, :])

    @classmethod
    def join(cls, totals: Sequence["Total"]) -> "Total":
        values, broken = zip(*totals, strict=True)
        return cls(np.concatenate(values, axis=-3), np.concatenate(broken, axis=-2))


class Predictions(NamedTuple):
    """Those of a grid's rows in some scenarios."""

    values: np.ndarray  # [scenario, outcome, row]
    slopes: np.ndarray  # [scenario, outcome, derivative, row]
    columns: ChangedColumns | None
    broken: np.ndarray


@dataclass(frozen=True, eq=False)
class Grid:
    """Every row has weight. Without a formula, each column of X is a variable."""

    fit: Fit
    measure: Measure
    block: Block
    coding: Coding | None
    frame: Frame

    @cached_property
    def weight(self) -> np.ndarray:
        return sums.weight_of(self.block)

    @cached_property
    def as_it_is(self) -> Predictions:
        return self.predict({})

    def numbers(self, name: str) -> np.ndarray:
        if self.coding is None:
            return self.block.matrix.select([self.fit.columns.index(name)]).toarray()[:, 0]
        return np.asarray(self.frame.values(name), float)

    def holding(self, steps: Steps | None) -> "Grid":
        """The same rows, with these steps as variables."""
        return replace(self, coding=steps.coding, frame=steps.frame(self.frame)) if steps and steps.nodes else self

    def changed(self, changes: Changes) -> "Grid":
        """The grid with other values, coded anew."""
        if not changes:
            return self
        frame, block = self.frame, self.block
        if self.coding is None:
            columns = np.array([self.fit.columns.index(name) for name in changes])
            matrix = block.matrix.replace(columns, np.array([np.full(block.n_rows, x) for x in changes.values()]))
        else:
            matrix = self.coding.encode(frame := frame.assign(changes)).matrix
        moved = Block(matrix, block.y, block.weight, self._offset(changes), extra=self._extra(changes))
        return replace(self, block=moved, frame=frame)

    def totals(self, scenarios: Sequence[Changes]) -> Total:
        """The weighted sum of the measure in each of these scenarios, which change the same variables."""
        found, size = [], _SCENARIOS if scenarios[1:] and can_share(self.coding, scenarios[0]) else 1
        for some in (scenarios[part] for part in _batches(len(scenarios), size)):
            columns, rest = self._split(some)
            found.append(self._interpolated(some, columns, rest) or self._summed(some, columns, rest))
        return Total.join(found)

    def predict(self, changes: Changes) -> Predictions:
        columns, rest = self._split([changes])
        return self._predicted([changes], columns.scores(self._slopes), rest, columns)

    @property
    def _slopes(self) -> np.ndarray:
        return self.fit.places.split(self.fit.theta)[1]

    def _split(self, scenarios: Sequence[Changes]) -> tuple[ChangedColumns, np.ndarray]:
        """The columns that hold a changed variable, which alone are made again; and z without them."""
        if self.coding is None:
            changed = ChangedColumns.of_array(self.fit.columns, scenarios)
        else:
            changed = ChangedColumns.of_formula(self.coding, self.frame, scenarios)
        constants, slopes = self.fit.places.split(self.fit.theta.copy())
        slopes[:, changed.columns] = 0
        return changed, np.ascontiguousarray(self.block.matrix.scores(constants, slopes))

    def _summed(self, scenarios: Sequence[Changes], columns: ChangedColumns, rest: np.ndarray) -> Total:
        totals = []
        for few in _batches(len(scenarios), max(_LINES // self.fit.family.channels**2, 1)):
            own = columns._replace(scales=columns.scales[few])
            predictions = self._predicted(scenarios[few], own.scores(self._slopes), rest, own)
            totals.append(self.total(predictions, self.block.weight))
        return Total.join(totals)

    def _interpolated(self, scenarios: Sequence[Changes], columns: ChangedColumns, rest: np.ndarray) -> Total | None:
        """A logit's totals at many levels that only shift z, from those at fewer shifts; None if that does not apply.

        They are analytic in the shift within π of the real axis, which bounds the error of Chebyshev interpolation.
        """
        family = self.fit.family
        is_logit = self.measure is means and family.is_canonical and family.channels == family.width == 1
        if not is_logit or columns.rest is not None or self.block.n_rows < _MANY_ROWS or len(scenarios) <= _LINES:
            return None
        shifts = columns.scores(self._slopes).ravel()
        middle, radius = (shifts.max() + shifts.min()) / 2, max(np.ptp(shifts) / 2, 1e-3)
        count = int((radius - np.log(_INTERPOLATION_ERROR)) / np.arcsinh(np.pi / radius)) + 1
        if count >= len(scenarios) or self._offset(scenarios[0]) is not self.block.offset:
            return None
        nodes = chebpts1(count)
        added = [middle + radius * nodes[few, None, None] for few in _batches(count, _LINES)]
        totals = [self.total(self._predicted([{}] * len(each), each, rest), self.block.weight) for each in added]
        shares = np.einsum("sk,nk->sn", *(chebvander(x, count - 1) for x in ((shifts - middle) / radius, nodes)))
        values = np.einsum("sn,nom->som", (2 * shares - 1) / count, Total.join(totals).values)
        if self.fit.covariance is not None:
            values[:, 0, 1 + self.fit.places.of_columns(columns.columns)] = columns.scales * values[:, :, 1]
        return Total(values, np.array([self.broken(each) for each in scenarios]))

    def _predicted(
        self, scenarios: Sequence[Changes], added: np.ndarray, rest: np.ndarray, columns: ChangedColumns | None = None
    ) -> Predictions:
        z = np.empty((len(rest), len(scenarios), rest.shape[1]))
        moved = added.shape[1]
        np.add(rest[:moved, None], added.swapaxes(0, 1), out=z[:moved])
        z[moved:] = rest[moved:, None]
        for line, changes in zip(z[0], scenarios, strict=True):
            if (offset := self._offset(changes)) is not None:
                line += offset
        if self.measure is means and self.block.extra is None:  # they depend on z alone, so one call serves all
            found = zip(*means(self.fit, z.reshape(len(z), -1), None, dict), strict=True)
            values, slopes = (np.moveaxis(_stacked(each).reshape(len(each), -1, *z.shape[1:]), 2, 0) for each in found)
            values = values[:, :, 0]
        else:
            pairs = [
                list(self.measure(self.fit, z[:, s], self._extra(changes), partial(self.frame.assign, changes)))
                for s, changes in enumerate(scenarios)
            ]
            values, slopes = (np.array([[pair[i] for pair in each] for each in pairs]) for i in (0, 1))
        return Predictions(values, slopes, columns, np.array([self.broken(each) for each in scenarios]))

    def total(self, predictions: Predictions, weight: np.ndarray | None) -> Total:
        """The chain rule leads from the derivatives in each row's z to the gradient of their sum in θ."""
        family, (values, slopes, columns, broken) = self.fit.family, predictions
        value = (values if weight is None else values * weight).sum(axis=-1, keepdims=True)
        if self.fit.covariance is None:
            return Total(value, broken)
        slopes = slopes if weight is None else slopes * weight
        totals, lines = slopes.sum(axis=-1), slopes[:, :, : family.predictors]
        products = self.block.matrix.transpose_dot(lines.reshape(-1, self.block.n_rows)).reshape(*lines.shape[:-1], -1)
        if columns is not None:
            products[..., columns.columns] = columns.transpose_dot(lines, totals[..., : family.predictors])
        constants, further = np.split(totals, [family.channels], axis=2)
        return Total(np.concatenate([value, constants, products.reshape(*value.shape[:2], -1), further], 2), broken)

    def change(self, ends: Sequence[Predictions], weights: Sequence[np.ndarray]) -> Total:
        """Σ weight × (the prediction at an end − that of the row as it is), over the rows and the ends."""
        here, pairs = self.as_it_is, list(zip(ends, weights, strict=True))
        values = sum((end.values - here.values) * weight for end, weight in pairs)
        slopes = np.concatenate([sum((end.slopes - here.slopes) * w for end, w in pairs), here.slopes * sum(weights)])
        broken = here.broken + sum(end.broken for end in ends)
        total, taken = self.total(Predictions(np.repeat(values, 2, axis=0), slopes, None, broken), None).values
        if self.fit.covariance is not None and ends[0].columns is not None:
            at = 1 + self.fit.places.of_columns(ends[0].columns.columns)
            total[:, at] = -taken[:, at]
            for (_, of_end, columns, _), weight in pairs:
                assert columns is not None
                lines = of_end[:, :, : self.fit.family.predictors] * weight
                total[:, at] += columns.transpose_dot(lines, lines.sum(axis=-1)).reshape(len(total), -1)
        return Total(total[None], broken)

    def _offset(self, changes: Changes) -> np.ndarray | None:
        offset, coding, signed = self.block.offset, self.coding, self.fit.places.first_channel
        if offset is None or coding is None:
            return offset
        if any(name in each.columns for each in coding.offsets for name in changes):
            after, before = coding.offset(self.frame.assign(changes)), coding.offset(self.frame)
            offset = offset + signed(np.subtract(after, before))  # type: ignore[arg-type]
        if (name := self.fit.offset) and name in changes:
            offset = offset + signed(changes[name] - self.numbers(name))
        return offset

    def _extra(self, changes: Changes) -> np.ndarray | None:
        extra, names = self.block.extra, self.fit.family.columns
        if extra is not None and self.coding is not None:
            extra = extra.copy()
            for name in changes.keys() & names:
                extra[:, names.index(name)] = changes[name]
        return extra

    def broken(self, changes: Changes) -> np.ndarray:
        """A difference of log odds can be estimable where neither side is, so it is judged by its gradient."""
        aliasing = self.fit.aliasing
        if not aliasing or self.measure is log_odds:
            return np.zeros(len(aliasing.columns), np.intp)
        broken = aliasing.broken_by(self.changed(changes).block.matrix)
        return np.bincount(1 + broken, minlength=1 + len(aliasing.columns))[1:]


def _stacked(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """Without copying a single one."""
    return arrays[0][None] if len(arrays) == 1 else np.array(arrays)


def _batches(count: int, size: int) -> Iterator[slice]:
    return (slice(first, first + size) for first in range(0, count, size))
