"""Averages over the rows of a fit, by subgroup and at chosen values, in one pass over the data."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from logreg.data.formula import Frame
from logreg.data.formula.changes import Changes
from logreg.data.formula.level_order import natural_order, shown_levels
from logreg.data.formula.levels import Coded, categorize
from logreg.data.formula.quantiles import Distinct
from logreg.data.formula.steps import Steps
from logreg.data.per_row import check_aligned
from logreg.data.training import Training
from logreg.inference import sums
from logreg.inference.covariance import Covariance
from logreg.inference.fit import Fit
from logreg.inference.grid import Grid, Measure, Total, means
from logreg.inference.settings import MOST_SETTINGS, crossed, one_or_several, recoding_part, settings_of, variable_of
from logreg.rows.base import Rows
from logreg.rows.block import Block
from logreg.rows.threads import add, over_chunks

_ROWS, _NUMBERS = 1 << 16, 1 << 22  # of a grid, so that its arrays stay in the cache

Question = Callable[[Grid], Total]


class Averages(NamedTuple):
    """A cell is a combination of the values of `at` and a subgroup. It is the first axis of each total."""

    titles: list[str]
    cells: list[tuple]
    totals: list[Total]  # one for each question


@dataclass(frozen=True, eq=False)
class Population:
    """The rows over which a measure is averaged."""

    fit: Fit  # without its rows, since it is sent to theirs
    training: Training
    rows: Rows
    covariance: Covariance | None  # of all that the measure depends on
    measure: Measure

    def average(self, questions: Sequence[Question], by: Any, at: Any) -> Averages:
        settings, groups = settings_of(self.fit, at), dict(self._subgroups(by))
        found = self.rows.reduce(_by_subgroup, self.fit, self.measure, questions, groups, crossed(settings))
        ranks = [self._ranks(name, groups[name], {key[j] for key in found}) for j, name in enumerate(groups)]
        keys = sorted(found, key=lambda key: [rank[level] for rank, level in zip(ranks, key, strict=True)])
        cells, answers = [], []
        for i, changes in enumerate(crossed(settings)):
            for key in keys:
                weight, totals = found[key]
                cells.append((*changes.values(), *key))
                answers.append([Total(total.values / weight, total.broken) for total in totals[i]])
        stacked = [Total(*map(np.array, zip(*each, strict=True))) for each in zip(*answers, strict=True)]
        return Averages([*settings, *groups], cells, stacked)

    def distinct(self, name: str, steps: Steps | None = None) -> Distinct:
        """The values of a number, with their weights."""
        return self.rows.reduce(_distinct, self.fit, name, steps, combine=Distinct.merge)

    def _subgroups(self, by: Any) -> Iterator[tuple[str, Coded | None]]:
        """Each name, with the rows' labels if they were given."""
        fit, training = self.fit, self.training
        known = fit.columns if fit.coding is None else [*fit.coding.variables, *fit.reader.companions]
        for j, each in enumerate(one_or_several(by)):
            if isinstance(each, str) and each in known:
                yield each, None
                continue
            if np.ndim(each) != 1:
                raise ValueError(
                    f"by= takes variables of the model, and {each!r:.60} is not one. For other subgroups give a series "
                    'or an array with a label for each row of the data, as in by=data["region"]'
                )
            used, name = training.marks("by= with a label for each row"), getattr(each, "name", None)
            if len(each) != len(used):
                raise ValueError(f"by= needs a label for each of the {len(used):,} rows of the data, not {len(each):,}")
            if training.index is not None:
                check_aligned(pd.DataFrame(index=training.index), {"by=": each})
            labels = Frame({}, len(used)).assign({"": each}).coded("")[used]
            if len(labels) < self.rows.n_rows:  # an array keeps its rows of weight 0
                labels = labels[np.cumsum(sums.weight_of(training.whole()) > 0) - 1]
            yield str(name or f"group {j + 1}"), labels

    def _ranks(self, name: str, labels: Coded | None, present: set) -> dict[Any, int]:
        is_variable = self.fit.coding and labels is None and name in self.fit.coding.variables
        variable = variable_of(self.fit, name) if is_variable else None
        own = labels.levels if labels is not None and labels.own_order else shown_levels(variable) if variable else ()
        order = [*own, *natural_order(list(present - {None, *own})), None]
        return {level: rank for rank, level in enumerate(order)}


@singledispatch
def population(fit: Fit, purpose: str, measure: Measure = means, with_frame: bool = True) -> Population:
    training = fit.intact_training(purpose, with_frame=with_frame)
    return Population(fit.without_rows(), training, training.rows, fit.covariance, measure)


class _Sums(dict):
    """For each subgroup, its weight and its totals."""

    def __add__(self, other: "_Sums") -> "_Sums":
        both = _Sums(self | other | {key: add(self[key], other[key]) for key in self.keys() & other.keys()})
        _check_count(len(both))
        return both


def _check_count(n_subgroups: int) -> None:
    if n_subgroups > MOST_SETTINGS:
        raise ValueError(
            f"by= makes more than {MOST_SETTINGS:,} subgroups. Give a number's values in at=, or cut it into bands, as "
            'in by=pd.cut(data["age"], 4)'
        )


def _grid_of(block: Block, fit: Fit, measure: Measure) -> Grid:
    return Grid(fit, measure, block, fit.coding, getattr(block, "frame", None) or Frame({}, block.n_rows))


def _take(grid: Grid, rows: Any) -> Grid:
    return replace(grid, block=grid.block.take(rows), frame=grid.frame.take(rows))


def _distinct(block: Block, fit: Fit, name: str, steps: Steps | None) -> Distinct:
    x, weight = _grid_of(block, fit, means).holding(steps).numbers(name), sums.weight_of(block)
    counted = (weight > 0) & ~np.isnan(x)
    return Distinct.of(x[counted], weight[counted])


def _labels(grid: Grid, name: str) -> Coded:
    if grid.coding is None:
        return categorize(grid.numbers(name))
    part = recoding_part(grid.coding, name)
    return grid.frame.coded(name) if part is None else categorize(part.expression.value(grid.frame))


def _by_subgroup(
    block: Block, fit: Fit, measure: Measure, questions: Sequence[Question],
    groups: dict[str, Coded | None], settings: list[Changes],
) -> _Sums:  # fmt: skip
    grid = _grid_of(block, fit, measure)
    if not (counted := np.flatnonzero(grid.weight)).size:
        return _Sums()
    if not groups:
        return _Sums({(): _answers(grid, 0, block.n_rows, questions, settings)})
    labels = [_labels(grid, name) if given is None else given for name, given in groups.items()]
    order = counted[np.lexsort([each.codes[counted] for each in labels])]
    codes = np.array([each.codes[order] for each in labels])
    starts = np.flatnonzero(np.diff(codes, prepend=-2).any(axis=0)).tolist()
    _check_count(len(starts))
    grid, found = _take(grid, order), _Sums()
    for start, stop in zip(starts, [*starts[1:], len(order)], strict=True):
        key = tuple(each.levels[at] if at >= 0 else None for each, at in zip(labels, codes[:, start], strict=True))
        found[key] = add(found.get(key), _answers(grid, start, stop, questions, settings))
    return found


def _answers(whole: Grid, start: int, stop: int, questions: Sequence[Question], settings: list[Changes]) -> tuple:
    """The weight of these rows, and for each setting each question's total."""
    length = int(np.clip(_NUMBERS / (whole.block.matrix.length + 1), 256, _ROWS))

    def work(first: int, last: int) -> tuple | None:
        total = None
        for at in range(start + first, start + last, length):
            end = min(at + length, stop)
            grid = whole if end - at == whole.block.n_rows else _take(whole, slice(at, end))
            if grid.weight.any():
                grid = grid if grid.weight.all() else _take(grid, np.flatnonzero(grid.weight))
                found = tuple(tuple(ask(each) for ask in questions) for each in map(grid.changed, settings))
                total = add(total, (grid.weight.sum(), found))
        return total

    return over_chunks(work, stop - start, length, 50.0 * (stop - start) * len(questions) * len(settings))
