"""A learnt coding, which turns any table into the design that the fit would have made of it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from logreg.data.formula.expression import Expression
from logreg.data.formula.factors import UNSEEN_ADVICE
from logreg.data.formula.frame import Frame, read_frame, require_columns
from logreg.data.formula.indicators import level_indicators
from logreg.data.formula.levels import Coded, Level, categorize, find_levels, list_some, looks_numeric, same_numbers
from logreg.data.formula.missing import warn_of_nan, with_columns_present, with_values_present, without_rows
from logreg.data.formula.terms import Part, Side, Term, TermColumns
from logreg.data.formula.unseen import Widened, lenient, stood_in
from logreg.data.formula.values import gaps_of, is_factor, is_number
from logreg.rows.matrix import Matrix

UNSEEN_IN = "an unseen level in "
_MOST_WIDENED = 16  # sets of factors whose averages are kept for the next call


@dataclass(frozen=True)
class Variable:
    """A column of the data as the fit saw it, or the outcome."""

    name: str
    kind: str  # "number", "factor", "other" (dates), or "counts" for the outcome cbind(successes, failures)
    levels: tuple[Level, ...] = ()
    ordered: bool = False
    reference: Level | None = None
    typical: Level | None = None  # the mean, or the commonest level
    low: float | None = None
    high: float | None = None
    binary: bool = False  # a number that was 0 in some rows and 1 in all others


@dataclass(frozen=True, eq=False)
class Design:
    """The complete rows of one table."""

    frame: Frame
    matrix: Matrix
    offset: np.ndarray | None
    y: np.ndarray | None = None
    trials: np.ndarray | None = None

    @property
    def rows(self) -> np.ndarray:
        return self.frame.rows

    @property
    def missing(self) -> dict[str, int]:
        return self.frame.missing


@dataclass(frozen=True, eq=False)
class Coding:
    formula: str
    intercept: bool
    outcome: Variable
    responses: tuple[Expression, ...]  # the outcome, or the successes and the failures
    parts: tuple[Part, ...]
    products: tuple[tuple[int, ...], ...]  # each term, as indices into parts
    offsets: tuple[Expression, ...]
    variables: dict[str, Variable]
    n_rows: int
    missing: dict[str, int]
    required: tuple[str, ...] = ()  # in a model of format 1, the columns that no term may fill in
    further: tuple[Side, ...] = ()
    unseen: str = "error"  # these two are set by `treating`
    defers: bool = False
    _widened: dict[frozenset[int], Widened] = field(default_factory=dict, init=False, repr=False)

    def treating(self, unseen: str, defers: bool = False) -> "Coding":
        """The coding with this rule for levels that the fit never saw. If it `defers`, a matrix may be `Averaged`."""
        if unseen == "average" and any(part.levels and not part.counts for part in self.parts):
            raise ValueError(
                'unseen="average" needs the number of rows in each level, and this model was saved without them. '
                'Fit it again, or use unseen="missing".'
            )
        if unseen == "error":
            return replace(self, defers=True) if defers and any(part.spare for part in self.parts) else self
        parts = tuple(replace(part, expression=lenient(part.expression, unseen)) for part in self.parts)
        offsets = tuple(lenient(offset, unseen) for offset in self.offsets)
        return replace(self, parts=parts, offsets=offsets, unseen=unseen, defers=defers)

    @cached_property
    def _columns(self) -> TermColumns:
        return TermColumns(self.parts, self.products, self.intercept, self.further)

    @property
    def names(self) -> list[str]:
        return self._columns.names

    @property
    def terms(self) -> list[Term]:
        return self._columns.terms

    @property
    def skips(self) -> list[dict[int, int]]:
        """For each term and each of its parts, 1 if the part has a column fewer than its size, else 0."""
        return self._columns.skips

    @property
    def references(self) -> dict[str, Level]:
        skipped = {index for skips in self._columns.skips for index, skip in skips.items() if skip}
        factors = (self.parts[index] for index in sorted(skipped) if self.parts[index].is_marks(1))
        return {part.expression.label: part.levels[0] for part in factors}

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.variables)

    @cached_property
    def optional(self) -> frozenset[str]:
        """The columns whose gaps the formula deals with itself."""
        expressions = (*(part.expression for part in self.parts), *self.offsets)
        return frozenset(self.variables).difference(self.required, *(expression.needs for expression in expressions))

    def level_indicators(self) -> tuple[list[str], Any]:
        return level_indicators(self._columns, self.intercept)

    def encode(
        self,
        table: Any,
        *,
        outcome: bool = False,
        extra: Iterable[str] = (),
        optional: Iterable[str] = (),
        first_row: int = 0,
    ) -> Design:
        """The frame also gets the columns `extra`, which a row must have, and `optional`, which may have gaps.

        `first_row` is the place of a chunk in its file, for messages.
        """
        frame, values, averaged = self._read(table, outcome, extra, first_row, optional)
        if averaged and self.defers:
            matrix = cast(Matrix, averaged.deferred(values, frame.n_rows))
        else:
            matrix = Matrix.from_parts(frame.n_rows, *(averaged or self._columns).pieces(values, frame.n_rows))
        return Design(frame, matrix, self.offset(frame), *(self._outcome(frame) if outcome else ()))

    def product_matrix(self, terms: Sequence[dict[int, int]], frame: Frame) -> Matrix:
        """The columns of some products of the parts, each given as in `skips`. No other part is evaluated."""
        values = {index: _values(self.parts[index], frame) for index in set().union(*terms)}
        columns, factors = self._columns.with_terms(terms), self._averaged(values.items())
        pieces = (Widened.of(columns, factors) if factors else columns).pieces(values, frame.n_rows)
        return Matrix.from_parts(frame.n_rows, *pieces)

    def pieces(self, table: Any) -> tuple[Frame, list[np.ndarray], Any, np.ndarray]:
        """The complete rows, and their columns as `TermColumns.pieces` gives them."""
        frame, values, averaged = self._read(table, False, (), 0)
        return frame, *(averaged or self._columns).pieces(values, frame.n_rows)

    def _read(
        self, table: Any, outcome: bool, extra: Iterable[str], first_row: int, optional: Iterable[str] = ()
    ) -> tuple[Frame, list[np.ndarray], Widened | None]:
        """The rows that have a prediction, each part's values, and the columns to use if some get an average."""
        expressions = [*(self.responses if outcome else ()), *(part.expression for part in self.parts), *self.offsets]
        responses = [name for response in self.responses if outcome for name in response.columns]
        required = [*self.required, *map(str, extra)]
        has_blank_class = outcome and any(not str(level).strip() for level in self.outcome.levels)
        keep_blanks = {*self.required, *(responses if has_blank_class else ())}
        wanted = list(dict.fromkeys([*responses, *self.variables, *required, *optional]))
        frame = self._typed_as_fitted(read_frame(table, wanted, first_row, keep_blanks, lasts=False))
        frame = with_columns_present(frame, expressions, required)
        self._check_kinds(frame)
        frame = with_values_present(frame, expressions)
        self._columns.check_rows(frame.n_rows)
        if self.unseen != "error":
            frame = self._without_unseen(frame)
        values = [_values(part, frame, self.unseen) for part in self.parts]
        factors = self._averaged(enumerate(values))
        if factors and factors not in self._widened:
            widened = Widened.of(self._columns, factors)
            if len(self._widened) >= _MOST_WIDENED:
                return frame, values, widened
            self._widened[factors] = widened
        return frame, values, self._widened.get(factors)

    def _averaged(self, values: Iterable[tuple[int, np.ndarray]]) -> frozenset[int]:
        """The factors that get the average of their levels in some row."""
        return frozenset(
            at
            for at, codes in values
            if (part := self.parts[at]).levels
            and (self.unseen == "average" or part.spare)
            and codes.max(initial=0) == part.size
        )

    def _without_unseen(self, frame: Frame) -> Frame:
        """A number has no levels to average, so an unseen level inside one always costs the row."""
        found = {}
        for part in (*self.parts, *map(Part, self.offsets)) if frame.n_rows else ():
            if not part.levels:
                marks = stood_in(part.expression, frame)
            else:
                marks = _codes(part, frame, "missing") < 0 if self.unseen == "missing" else None
            if marks is not None and marks.any():
                found[UNSEEN_IN + part.expression.label] = marks
        return without_rows(frame, found.items())

    def warn_of_nan(self, missing: Mapping[str, int]) -> None:
        warn_of_nan(missing, self.variables, "whose prediction is NaN")

    def offset(self, frame: Frame) -> np.ndarray | None:
        """The sum of the offset() terms."""
        offsets = [_vector(offset, frame) for offset in self.offsets]
        return sum(offsets[1:], offsets[0]) if offsets else None

    def _outcome(self, frame: Frame) -> tuple[np.ndarray, np.ndarray | None]:
        if self.outcome.kind == "factor":
            return _values(Part(self.responses[0], self.outcome.levels), frame).astype(np.float64), None
        y, *failures = (_vector(response, frame) for response in self.responses)
        return y, y + failures[0] if failures else None

    def _typed_as_fitted(self, frame: Frame) -> Frame:
        """Where the fit had a factor's codes as text and these rows have numbers, or the other way round."""
        changed = {}
        for name, variable in self.variables.items():
            if not variable.levels:
                continue
            column = frame.columns[name]
            is_text = isinstance(column, Coded) and column.is_text
            if is_text != isinstance(variable.levels[-1], str) and (isinstance(column, Coded) or is_number(column)):
                coded = frame.coded(name)
                if (labels := same_numbers(name, coded.levels, variable.levels)) != list(coded.levels):
                    levels = tuple(dict.fromkeys(labels))
                    changed[name] = Coded(coded.recode(find_levels(labels, levels)), levels)
        return replace(frame, columns=frame.columns | changed) if changed else frame

    def _check_kinds(self, frame: Frame) -> None:
        for name, variable in self.variables.items():
            column = frame.columns[name]
            if variable.kind != "number" or is_number(column):
                continue
            values = frame.values(name)
            present = np.flatnonzero(~gaps_of(column)).tolist()
            if present and values.dtype.kind not in "biuf":
                row = next((at for at in present if not looks_numeric(values[at])), present[0])
                raise ValueError(
                    f"The fit had numbers in {name!r}, but {frame.place(row)} holds {str(values[row])!r} as "
                    f"{'text' if is_factor(column) else values.dtype}. Convert the column to numbers."
                )

    def grid(self, values: Mapping[str, Any]) -> Frame:
        """Rows with these values, and every other variable at its typical value."""
        require_columns(values, self.columns)
        n_rows = max((len(value) for value in values.values() if np.ndim(value)), default=1)
        chosen = {name: variable.typical for name, variable in self.variables.items()} | dict(values)
        for name, value in chosen.items():
            if value is None:
                raise ValueError(f"{name!r} has no typical value, being neither numbers nor a few levels.")
        return Frame({}, n_rows).assign(chosen)


def _values(part: Part, frame: Frame, unseen: str = "error") -> np.ndarray:
    """A factor's codes, or floats of shape [rows, width] whose columns are contiguous."""
    if not frame.n_rows:  # an empty column has no telling type, and a user's function may not cope
        return np.zeros(0, dtype=np.int32) if part.levels else np.zeros((0, part.width))
    if part.levels:
        return _codes(part, frame, unseen)
    value = part.expression.evaluate(frame)
    numbers = value.decode() if isinstance(value, Coded) else value
    if numbers.dtype == object or numbers.size != frame.n_rows * part.width:
        raise ValueError(f"{part.expression.label} must give {part.width} number(s) for each row.")
    return np.asfortranarray(numbers, dtype=np.float64).reshape(frame.n_rows, part.width, order="F")


def _vector(expression: Expression, frame: Frame) -> np.ndarray:
    return _values(Part(expression), frame)[:, 0]


def _codes(part: Part, frame: Frame, unseen: str) -> np.ndarray:
    """One past the last level stands for the average, and −1 for a level that is to be missing."""
    coded = categorize(part.expression.evaluate(frame))
    places, new = find_levels(coded.levels, part.levels), part.size if unseen == "average" else -1
    if -1 in places:
        pairs = zip(coded.levels, places, strict=True)
        places = [at if at >= 0 else part.size if level in part.spare else new for level, at in pairs]
    codes = coded.recode(places)
    if unseen != "error":
        marks = stood_in(part.expression, frame)
        return codes if marks is None else np.where(marks, new, codes.astype(np.intp))
    if codes.min() >= 0:
        return codes
    row = int(codes.argmin())
    raise ValueError(
        f"{part.expression.source or part.expression.label} has the level {coded.levels[coded.codes[row]]!r} "
        f"in {frame.place(row)}, which the fit never saw. It knows {list_some(part.levels)}. "
        + (f"{UNSEEN_ADVICE}." if part.counts else "Recode the level, or make it a missing value.")
    )
