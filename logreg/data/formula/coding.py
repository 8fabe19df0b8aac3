"""A learnt coding, which turns any table into the design that the fit would have made of it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from logreg.data.formula.expression import Expression, with_columns_present, with_values_present
from logreg.data.formula.frame import Frame, read_frame, require_columns
from logreg.data.formula.indicators import level_indicators
from logreg.data.formula.levels import Coded, Level, categorize, list_some, looks_numeric
from logreg.data.formula.terms import Part, Side, Term, TermColumns
from logreg.data.formula.values import gaps_of, is_factor, is_number
from logreg.rows.matrix import Matrix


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

    def level_indicators(self) -> tuple[list[str], Any]:
        return level_indicators(self._columns, self.intercept)

    def encode(self, table: Any, *, outcome: bool = False, extra: Iterable[str] = (), first_row: int = 0) -> Design:
        """`first_row` is the place of a chunk in its file, for messages."""
        expressions = [*(self.responses if outcome else ()), *(part.expression for part in self.parts), *self.offsets]
        responses = [name for response in self.responses if outcome for name in response.columns]
        required = [*self.required, *map(str, extra)]
        has_blank_class = outcome and any(not str(level).strip() for level in self.outcome.levels)
        keep_blanks = {*self.required, *(responses if has_blank_class else ())}
        wanted = list(dict.fromkeys([*responses, *self.variables, *required]))
        frame = read_frame(table, wanted, first_row, keep_blanks, lasts=False)
        frame = with_columns_present(frame, expressions, required)
        self._check_kinds(frame)
        frame = with_values_present(frame, expressions)
        self._columns.check_rows(frame.n_rows)
        matrix = self._columns.matrix([_values(part, frame) for part in self.parts], frame.n_rows)
        return Design(frame, matrix, self.offset(frame), *(self._outcome(frame) if outcome else ()))

    def offset(self, frame: Frame) -> np.ndarray | None:
        """The sum of the offset() terms."""
        offsets = [_vector(offset, frame) for offset in self.offsets]
        return sum(offsets[1:], offsets[0]) if offsets else None

    def _outcome(self, frame: Frame) -> tuple[np.ndarray, np.ndarray | None]:
        if self.outcome.kind == "factor":
            return _values(Part(self.responses[0], self.outcome.levels), frame).astype(np.float64), None
        y, *failures = (_vector(response, frame) for response in self.responses)
        return y, y + failures[0] if failures else None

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


def _values(part: Part, frame: Frame) -> np.ndarray:
    """A factor's codes, or floats of shape [rows, width] whose columns are contiguous."""
    if not frame.n_rows:  # an empty column has no telling type, and a user's function may not cope
        return np.zeros(0, dtype=np.int32) if part.levels else np.zeros((0, part.width))
    value = part.expression.evaluate(frame)
    if part.levels:
        return _codes(categorize(value), part, frame)
    numbers = value.decode() if isinstance(value, Coded) else value
    if numbers.dtype == object or numbers.size != frame.n_rows * part.width:
        raise ValueError(f"{part.expression.label} must give {part.width} number(s) for each row.")
    return np.asfortranarray(numbers, dtype=np.float64).reshape(frame.n_rows, part.width, order="F")


def _vector(expression: Expression, frame: Frame) -> np.ndarray:
    return _values(Part(expression), frame)[:, 0]


def _codes(coded: Coded, part: Part, frame: Frame) -> np.ndarray:
    codes = coded.positions(part.levels)
    if codes.min() >= 0:
        return codes
    row = int(codes.argmin())
    raise ValueError(
        f"{part.expression.source or part.expression.label} has the level {coded.levels[coded.codes[row]]!r} "
        f"in {frame.place(row)}, which the fit never saw. It knows {list_some(part.levels)}. "
        "Recode the level, or make it a missing value."
    )
