"""New data, coded as the fit's rows were."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from logreg.data.outcome import class_numbers, design_y, success_fraction
from logreg.data.per_row import among, check_aligned, further_columns, spanning
from logreg.data.vectors import as_numbers, as_vector
from logreg.families import Family
from logreg.families.theta import Places
from logreg.rows.block import Block
from logreg.rows.matrix import Matrix, as_matrix

if TYPE_CHECKING:
    from logreg.data.formula import Coding, Variable

Like = dict[str, list | None]  # columns, each with its levels, or None for a number
UNSEEN = ("error", "missing", "average")


def check_unseen(unseen: Any) -> None:
    if not isinstance(unseen, str) or unseen not in UNSEEN:
        raise ValueError(f'unseen must be "error", "missing" or "average", not {unseen!r}')


class Observed(NamedTuple):
    """Each row's class as a position in `classes` (with trials, its fraction of successes) and weight."""

    y: np.ndarray
    weight: np.ndarray


@dataclass(frozen=True)
class NewRows:
    matrix: Matrix
    offset: np.ndarray | None = None
    kept: np.ndarray | None = None  # marks the matrix's rows among the input's, if some may be missing
    extra: np.ndarray | None = None  # the likelihood's further columns
    frame: Any = None  # a formula's variables on those rows
    unseen: str = "error"  # the rule for a new level among them

    @classmethod
    def of(cls, block: Block) -> "NewRows":
        return cls(block.matrix, block.offset, extra=block.extra)


def spread(values: np.ndarray, kept: np.ndarray | None) -> np.ndarray:
    """One row for each row of the input, with NaN in those that had a missing value."""
    if kept is None or len(kept) == len(values):
        return values
    whole = np.full((len(kept), *values.shape[1:]), np.nan)
    whole[kept] = values
    return whole


@dataclass(frozen=True, kw_only=True, eq=False)
class Reader:
    """How a fit read its data. The fields mean what `Training`'s do."""

    coding: "Coding | None"
    family: Family
    columns: list[str]
    source: str
    classes: list
    outcome: str
    offset: str | None
    trials: str | None

    def treating(self, unseen: str, defers: bool = False) -> "Reader":
        """The reader with this rule for levels that the fit never saw; see `Coding.treating`."""
        check_unseen(unseen)
        if self.coding is None:
            return self
        if (unseen, defers) not in self._treating:
            self._treating[unseen, defers] = replace(self, coding=self.coding.treating(unseen, defers))
        return self._treating[unseen, defers]

    @cached_property
    def _treating(self) -> dict[tuple[str, bool], "Reader"]:
        return {}

    @property
    def mean_columns(self) -> list[str]:
        """The likelihood's further columns that a prediction needs."""
        return [name for name in self.family.columns if name in self.family.mean_inputs]

    @property
    def array_columns(self) -> list[str]:
        """What new data holds, in order, for a model without a formula."""
        return [*self.columns, *self.mean_columns]

    @property
    def companions(self) -> list[str]:
        """The columns that a prediction needs beside those of X and the offset."""
        return []

    @property
    def optional(self) -> frozenset[str]:
        """The columns whose gaps the formula deals with itself."""
        return frozenset() if self.coding is None else self.coding.optional

    @property
    def needs_all_rows(self) -> bool:
        """Whether a row's prediction depends on other rows, so that they cannot be taken in chunks."""
        return False

    def rows(self, new: Any, offset: Any, scored: bool = False) -> NewRows:
        """Rows that are to be `scored` by the likelihood need all its further columns, and not the mean's alone."""
        if offset is None and self.offset is not None:
            offset = self.offset
            if not offset:
                raise ValueError("the fit had an offset given as values, so give offset= for the new rows too")
        check_aligned(new, {"offset": offset})
        rows = self._encoded(self._row_as_table(new), offset, scored)
        if rows.offset is None:
            return rows
        return replace(rows, offset=Places(self.family, len(self.columns)).first_channel(rows.offset))

    def inputs(self, outcome: bool) -> Like:
        if self.coding is None:
            return dict.fromkeys(self.array_columns)
        like: Like = {name: levels_of(self.coding.variables[name]) for name in self.coding.columns}
        like |= {name: None for name in (self.family.columns if outcome else self.mean_columns) if name not in like}
        like |= {self.offset: None} if self.offset else {}
        if outcome:
            names = [name for response in self.coding.responses for name in response.columns]
            like |= dict.fromkeys(names, levels_of(self.coding.outcome)) | ({self.trials: None} if self.trials else {})
        return like

    def needed_columns(self, new: Any, offset: Any) -> Any:
        """A Dask collection with only what prediction reads. One that lacks some of it is refused now."""
        from logreg.data.chunks.sources import example_of, with_columns
        from logreg.data.formula.frame import column_names, require_columns

        if self.needs_all_rows:
            raise ValueError("a prediction within a set needs all its rows at once: compute the Dask collection first")
        if self.coding is None:
            self._matrix(example_of(new))
            return new
        name = self.offset if offset is None else offset
        wanted = [
            *self.coding.columns,
            *self.companions,
            *self.mean_columns,
            *([name] if isinstance(name, str) and name else []),
        ]
        require_columns(wanted, column_names(new))
        return with_columns(new, wanted)

    def observed(self, new: Any) -> Observed:
        coding = self.coding
        if coding is None:
            return self._observed_in_libsvm(new)
        if self.trials == "" and coding.outcome.kind != "counts":
            raise ValueError("the fit's trials were given as values; name their column to read them from new data")
        extra = [self.trials] if self.trials else []
        new = self._row_as_table(new)
        design = coding.encode(_table(new, replace(self, offset=None).inputs(True)), outcome=True, extra=extra)
        assert design.y is not None
        if self.trials is None:
            y, weight = design_y(design.y, coding.outcome, self.classes), np.ones(len(design.y))
        else:
            weight = design.frame.values(extra[0]) if design.trials is None else design.trials
            with among(design.rows):
                y = success_fraction(design.y, weight, self.outcome)
        return Observed(spread(y, design.rows), spread(weight, design.rows))

    def _observed_in_libsvm(self, new: Any) -> Observed:
        if _is_path(new):
            with _opened(new) as source:
                if source.is_sparse:
                    y = source.sparse()[1]
                    y = class_numbers(y, self.classes, self.outcome) if self.classes else y
                    return Observed(y, np.ones(len(y)))
        raise ValueError("a model fitted without a formula can read outcomes from a LIBSVM file only")

    def _row_as_table(self, new: Any) -> Any:
        """One row of a pandas frame is a series, labelled by the columns. A list of dicts has a row in each."""
        if isinstance(new, dict) and not new.keys() >= self.optional:
            from logreg.data.formula.frame import as_records

            new = as_records(new)
        if isinstance(new, list | tuple) and (self.coding is not None or (new and isinstance(new[0], Mapping))):
            return self._records_as_table(new)
        is_series = hasattr(new, "iloc") and new.ndim == 1
        if is_series and self.source != "array" and any(name in new.index for name in self.inputs(False)):
            return {name: [value] for name, value in new.items()}
        return new

    def _records_as_table(self, rows: Any) -> Any:
        from logreg.data.formula.frame import column_names, from_records, with_optional

        names = column_names(rows) if rows else list(self.inputs(True))
        if self.coding is None:
            return from_records(rows, names).infer_objects().fillna(np.nan).infer_objects()
        return from_records(rows, with_optional(names, self.optional, self.coding.variables))

    def _encoded(self, new: Any, offset: Any, scored: bool) -> NewRows:
        named = [offset] if isinstance(offset, str) else []
        if self.coding is None:
            if scored and self.mean_columns != list(self.family.columns):
                raise ValueError("the likelihood's further columns can be read for a formula's model only")
            if named:
                raise ValueError("offset= can name a column only for a formula's model; pass its values")
            return _shifted(self._split(self._matrix(new)), offset)
        if _is_path(new):
            new = _table(new, replace(self, offset=offset if named else None).inputs(scored))
        read = self.family.columns if scored else self.mean_columns
        companions = self.companions
        needed = [*named, *read, *(name for name in companions if name not in self.optional)]
        design = self.coding.encode(new, extra=needed, optional=companions)
        if design.missing:
            self.coding.warn_of_nan(design.missing)
        frame, unread = design.frame, np.ones(design.frame.n_rows if self.family.columns else 0)
        with among(frame.kept):
            extra = further_columns(self.family.columns, lambda name: frame.values(name) if name in read else unread)
        rows = NewRows(design.matrix, design.offset, design.rows, extra, frame, self.coding.unseen)
        return _shifted(rows, spread(design.frame.values(offset), design.rows) if named else offset)

    def _split(self, matrix: Matrix) -> NewRows:
        """X, and the further columns that follow it."""
        if not self.family.columns:
            return NewRows(matrix)
        p, extra = len(self.columns), np.ones((matrix.shape[0], len(self.family.columns)))
        if not self.mean_columns:
            return NewRows(matrix, extra=extra)
        extra[:, np.isin(self.family.columns, self.mean_columns)] = matrix.select(range(p, matrix.shape[1])).toarray()
        return NewRows(matrix.select(range(p)), extra=extra)

    def _matrix(self, new: Any) -> Matrix:
        """The columns of a model that was fitted without a formula."""
        columns, by_name = self.array_columns, self.source != "array"
        if _is_path(new):
            with _opened(new) as source:
                if source.is_sparse:
                    return as_matrix(source.sparse(columns, by_position=not by_name)[0])
                new = source.read(columns, like=dict.fromkeys(columns))
        if isinstance(new, dict) or hasattr(new, "columns"):
            new = _select(new, columns, by_name)
        elif len(np.shape(new)) == 1 and not hasattr(new, "tocsr"):
            new = as_vector(new)[:, None] if len(columns) == 1 else as_vector(new)[None]
        matrix = as_matrix(new)
        if matrix.shape[1] != len(columns):
            more = f", counting {', '.join(self.mean_columns)} at the end" * bool(self.mean_columns)
            raise ValueError(f"the model has {len(columns):,} columns{more}, but the new data has {matrix.shape[1]:,}")
        return matrix


def _shifted(rows: NewRows, offset: Any) -> NewRows:
    """Add an offset given for all the input's rows, or as one number."""
    if offset is None:
        return rows
    n_rows = rows.matrix.shape[0] if rows.kept is None else len(rows.kept)
    values = as_numbers(spanning(offset, n_rows, "offset"), "offset")
    values = values if rows.kept is None else values[rows.kept]
    return replace(rows, offset=values if rows.offset is None else rows.offset + values)


def levels_of(variable: "Variable") -> list | None:
    """Dates have no levels, and so are read as text."""
    return None if variable.kind in ("number", "counts") else list(variable.levels)


def _is_path(new: Any) -> bool:
    return isinstance(new, (str, os.PathLike))


def _opened(path: Any) -> Any:
    from logreg.data.files import open_data

    return open_data(path)


def _table(new: Any, like: Like) -> Any:
    if not _is_path(new):
        return new
    with _opened(new) as source:
        return source.read(list(like), like=like)


def _select(table: Any, columns: list[str], by_name: bool) -> Any:
    import narwhals as nw

    frame = nw.from_dict(table, backend="pandas") if isinstance(table, dict) else nw.from_native(table)
    present = {str(name): name for name in frame.columns}
    missing = [name for name in columns if name not in present]
    if missing and by_name:
        raise ValueError(f"the new data has no column {missing[0]!r}, which the model needs")
    if missing or list(present) == columns:
        return frame.to_native()
    return frame[:, [frame.columns.index(present[name]) for name in columns]].to_native()
