"""A fit with groups. Its θ has the fixed coefficients alone, and a row's groups add an offset to their predictor."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, NoReturn

import numpy as np

from logreg.data.formula import Frame
from logreg.data.formula.groups import CALLED, CONDITIONAL, MIXED
from logreg.data.groups import GroupedRows, Grouping, Levels
from logreg.data.new_rows import Like, NewRows, Reader, levels_of
from logreg.data.training import Training
from logreg.engine.groups.grouping import Factor
from logreg.engine.groups.random_terms import Effects
from logreg.inference import sums
from logreg.inference.covariance import Covariance
from logreg.inference.estimability import warn
from logreg.inference.fit import Fit, fields_of
from logreg.inference.groups.averaging import averaged_interval, averaged_predictions
from logreg.inference.predictions import Interval, interval, predictions
from logreg.rows.block import Block

_CERTAIN = 800.0  # a predictor at which a probability is exactly 0 or 1


class TrainingGroups(NamedTuple):
    """What a fit keeps of its rows' groups."""

    rows: GroupedRows
    kept: np.ndarray  # marks the rows whose groups have both outcomes, or for a mixed model all
    shifts: np.ndarray | None  # a conditional model's offsets, which give those rows their chances
    checksum: float  # the rows' loss without the groups, which shows whether they have been changed


@dataclass(frozen=True, kw_only=True, eq=False)
class GroupedReader(Reader):
    kind: str
    groupings: list[Grouping]

    def inputs(self, outcome: bool) -> Like:
        like: Like = {}
        for each in self.groupings:
            like |= {
                name: labels[-1:].tolist() for name, labels in zip(each.levels.columns, each.levels.values, strict=True)
            }
            like |= {
                name: levels_of(variable) for coding in each.codings for name, variable in coding.variables.items()
            }
        return like | super().inputs(outcome)

    def rows(self, new: Any, offset: Any, scored: bool = False) -> NewRows:
        if scored:
            raise ValueError(f"scoring new rows by their likelihood is not offered for {CALLED[self.kind]}")
        return super().rows(new, offset)

    @property
    def companions(self) -> list[str]:
        assert self.coding is not None
        slopes = (part.expression for each in self.groupings for coding in each.codings for part in coding.parts)
        names = [name for each in self.groupings for name in each.levels.columns]
        return list(dict.fromkeys([*names, *(name for expression in slopes for name in expression.columns)]))

    @cached_property
    def optional(self) -> frozenset[str]:
        assert self.coding is not None
        slopes = [part.expression for each in self.groupings for coding in each.codings for part in coding.parts]
        needed = [name for each in self.groupings for name in each.levels.columns]
        needed += [name for name in self.coding.variables if name not in self.coding.optional]
        needed += [name for expression in slopes for name in expression.unfilled]
        return frozenset([*self.coding.optional, *self.companions]).difference(needed)

    @property
    def needs_all_rows(self) -> bool:
        return self.kind == CONDITIONAL


@dataclass(frozen=True, kw_only=True, eq=False)
class GroupedFit(Fit):
    kind: str
    groupings: list[Grouping]  # a conditional model keeps no levels but one
    sizes: list[int]  # each factor's number of levels in the rows used
    effects: list[Any]  # for each factor, a mixed model's `Effects`, or the absorbed levels' coefficients
    parts: list[np.ndarray]  # a number for each absorbed level; effects from different parts have no known sum
    n_further: int  # parameters beyond θ
    points: int  # of the quadrature; 1 is Laplace's method, and 0 stands for no integral
    chose_points: bool
    mean_variances: list[float]  # of each factor's random part, over the rows
    seen: TrainingGroups | None = field(default=None, repr=False)

    @cached_property
    def reader(self) -> GroupedReader:
        return GroupedReader(**fields_of(GroupedReader, self))

    @property
    def group_kind(self) -> str:
        return self.kind

    @property
    def n_parameters(self) -> int:
        return super().n_parameters + self.n_further

    @property
    def variables(self) -> list[str]:
        return super().variables if self.kind == MIXED else []

    @cached_property
    def joint(self) -> Covariance:
        """Of θ, and then of each factor's covariance matrix, flat."""
        root, parts = self.require_covariance().root, []
        for effects in self.effects:
            half = np.einsum("jlm,kl->jkm", effects.moves, effects.root)
            parts.append((half + half.swapaxes(0, 1)).reshape(-1, half.shape[2]))
        joint = np.vstack([np.pad(root, ((0, 0), (0, parts[0].shape[1] - root.shape[1]))), *parts])
        return Covariance.of_root(joint)

    def place_of(self, group: str) -> int:
        for at, each in enumerate(self.groupings):
            if group == each.levels.name or sorted(str(group).split(":")) == sorted(each.levels.columns):
                return at
        names = ", ".join(repr(each.levels.name) for each in self.groupings)
        raise ValueError(f"{group!r} is not a grouping factor of the model, which has {names}")

    def refuse(self, purpose: str) -> NoReturn:
        raise ValueError(f"{purpose} is not offered for {CALLED[self.kind]}")

    def without_rows(self) -> "GroupedFit":
        return replace(self, training=None, seen=None)

    def has_intact_rows(self) -> bool:
        return self.seen is not None and self.fixed_part().has_intact_rows()

    def intact_training(self, purpose: str, in_memory: bool = False, with_frame: bool = False) -> NoReturn:
        """Code that knows nothing of the groups would get wrong results from the rows."""
        if purpose.startswith("lr_test"):
            raise ValueError("the model passed has groups and this one has none: write larger.lr_test(smaller)")
        self.refuse(purpose)

    def fixed_part(self, **changes: Any) -> Fit:
        """The same coefficients and rows as an ordinary fit, for checks on the columns and the rows."""
        own = fields_of(Fit, self)
        own["loss"] = self.seen.checksum if self.seen else self.loss
        return Fit(**own | changes)

    def own(self, purpose: str, with_frame: bool = False) -> tuple[Training, TrainingGroups]:
        training = self.fixed_part().intact_training(purpose, with_frame=with_frame)
        assert self.seen is not None
        return training, self.seen

    def own_rows(self, purpose: str) -> tuple[Block, NewRows]:
        training, seen = self.own(purpose)
        block = training.block() if seen.kept.all() else training.block().take(seen.kept)
        rows = NewRows.of(block)
        codes = [factor.take(seen.kept)[0].codes for factor in seen.rows.factors]
        return block, RowsInGroups(**vars(rows), codes=codes, values=seen.rows.values, shifts=seen.shifts)

    def given_effects(self, purpose: str) -> Fit:
        (block, rows), training = self.own_rows(purpose), self.require_training(purpose)
        block = block.take(slice(None))
        block.offset = with_effects(self, with_groups(self, rows)).offset
        training = replace(training, rows=block, used=np.ones(block.n_rows, bool), frame=None)
        return self.fixed_part(training=training, loss=sums.total_loss(block, self.family, self.theta))


@dataclass(frozen=True, kw_only=True)
class RowsInGroups(NewRows):
    codes: list[np.ndarray]  # each row's level of each factor, or −1 for a new one
    values: list[np.ndarray]  # of each factor's random terms, as [term, row]
    shifts: np.ndarray | None = None


def with_groups(fit: GroupedFit, rows: NewRows) -> RowsInGroups:
    if isinstance(rows, RowsInGroups):
        return rows
    assert rows.frame is not None
    frame: Frame = rows.frame
    if fit.kind == CONDITIONAL:
        sets = Levels.of(frame, fit.groupings[0].levels.columns)[1] if frame.n_rows else None
        return RowsInGroups(**vars(rows), codes=[], values=[], shifts=sets and _one_event(fit, rows, sets))
    codes = [each.levels.find(frame) for each in fit.groupings]
    values = [each.values(frame, rows.unseen) for each in fit.groupings if each.terms]
    return RowsInGroups(**vars(rows), codes=codes, values=values)


def _one_event(fit: GroupedFit, rows: NewRows, sets: Factor) -> np.ndarray:
    """The offsets under which a row's probability is that of being its set's one event."""
    z = fit.scores(rows)[0]
    top = np.full(sets.size, -np.inf)
    np.maximum.at(top, sets.codes, z)
    odds = np.exp(z - top[sets.codes])
    is_top = odds == 1
    others = np.bincount(sets.codes, odds * ~is_top)[sets.codes] - odds * ~is_top
    others += np.bincount(sets.codes, is_top)[sets.codes] - is_top
    with np.errstate(divide="ignore"):
        return np.minimum(-np.log(others), _CERTAIN) - top[sets.codes]


def with_effects(fit: GroupedFit, rows: RowsInGroups) -> NewRows:
    """The rows with their known groups' effects in the offset."""
    shifts = np.zeros(rows.matrix.shape[0]) if rows.shifts is None else rows.shifts.copy()
    if fit.kind == MIXED:
        for effects, codes, values in zip(fit.effects, rows.codes, rows.values, strict=True):
            shifts += np.einsum("jn,jn->n", values, effects.means[:, codes]) * (codes >= 0)
    elif fit.kind != CONDITIONAL:
        parts = [own[codes] for own, codes in zip(fit.parts, rows.codes, strict=False)]
        is_known = np.all([*(codes >= 0 for codes in rows.codes), *(part == parts[0] for part in parts)], axis=0)
        shifts += np.where(
            is_known, sum(own[codes] for own, codes in zip(fit.effects, rows.codes, strict=True)), np.nan
        )
        if not is_known.all():
            warn(
                "The prediction is NaN in some rows: their absorbed level is new, or had one outcome only, or no rows "
                "of the fit link it to their other level."
            )
    return replace(NewRows(**fields_of(NewRows, rows)), offset=shifts if rows.offset is None else rows.offset + shifts)


def unknown_terms(rows: RowsInGroups) -> list[np.ndarray]:
    """Each factor's random terms, with zeros in the rows whose level is known."""
    return [values * (codes < 0) for values, codes in zip(rows.values, rows.codes, strict=True)]


def variance_of(effects: list[Effects], values: list[np.ndarray]) -> np.ndarray:
    """Each row's variance of its random part."""
    moved = [np.einsum("jk,jn->kn", each.root, z) for each, z in zip(effects, values, strict=True)]
    return np.square(np.vstack(moved)).sum(axis=0)


@predictions.register
def _predictions(fit: GroupedFit, rows: NewRows) -> np.ndarray:
    rows = with_groups(fit, rows)
    known = with_effects(fit, rows)
    values = predictions.dispatch(Fit)(fit, known)
    if fit.kind == MIXED and any((codes < 0).any() for codes in rows.codes):
        averaged_predictions(fit, known, variance_of(fit.effects, unknown_terms(rows)), values)
    return values


@interval.register
def _interval(fit: GroupedFit, rows: NewRows, level: float) -> Interval:
    if fit.kind != MIXED:
        fit.refuse("predict_interval()")
    rows = with_groups(fit, rows)
    unknown, known_variance = unknown_terms(rows), np.zeros(rows.matrix.shape[0])
    for effects, codes, z in zip(fit.effects, rows.codes, rows.values, strict=True):
        known_variance += np.einsum("jn,jkn,kn->n", z, effects.covariances[:, :, codes], z) * (codes >= 0)
    limits = averaged_interval(
        fit, fit.joint, with_effects(fit, rows), unknown, variance_of(fit.effects, unknown), known_variance, level
    )
    estimate = _predictions(fit, rows)
    return Interval(estimate, *(np.where(np.isnan(estimate), np.nan, limit) for limit in limits))
