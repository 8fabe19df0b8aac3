"""The syntax tree of one variable of a formula, and its value on a frame.

Nothing here or elsewhere hands text to Python's eval: a tree can only call the stated transforms, or a
function object that the caller's own program supplied.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from logreg.data.formula.columns import is_factor, is_number, read_pandas, to_pandas
from logreg.data.formula.frame import Frame
from logreg.data.formula.levels import Coded, categorize
from logreg.data.formula.moments import Lesson
from logreg.data.formula.transforms import TRANSFORMS, numbers


@dataclass(frozen=True, eq=False)
class Column:
    name: str


@dataclass(frozen=True, eq=False)
class Constant:
    value: Any


@dataclass(frozen=True, eq=False)
class Call:
    function: str | Callable[..., Any]  # a key of TRANSFORMS, or the user's own
    arguments: tuple["Node", ...]
    options: dict[str, "Node"] = field(default_factory=dict)

    @property
    def is_own(self) -> bool:
        return not isinstance(self.function, str)

    @property
    def constants(self) -> dict[str, Any]:
        return {name: node.value for name, node in self.options.items() if isinstance(node, Constant)}

    def lesson(self) -> Lesson | None:
        """What this call has yet to learn from the data."""
        plan = TRANSFORMS[self.function].lesson if isinstance(self.function, str) else None
        return plan(**self.constants) if plan else None


Node = Column | Constant | Call


@dataclass(frozen=True, eq=False)
class Expression:
    label: str
    node: Node

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(node.name for node in walk(self.node) if isinstance(node, Column)))

    @property
    def calls(self) -> list[Call]:
        return [node for node in walk(self.node) if isinstance(node, Call)]

    @property
    def source(self) -> str | None:
        """The column, if the expression is just that, perhaps inside C()."""
        node = self.node
        while isinstance(node, Call) and node.function == "C":
            node = node.arguments[0]
        return node.name if isinstance(node, Column) else None

    def evaluate(self, frame: Frame) -> np.ndarray | Coded:
        """Finite numbers, one or several to a row, or a factor with a level in every row."""
        if isinstance(self.node, Column):
            value = frame.columns[self.node.name]
        else:
            with blame(self.label):
                value = value_of(self.node, frame)
        if is_factor(value):
            value = categorize(value)
        elif not is_number(value):
            raise ValueError(
                f"{self.label} holds {getattr(value, 'dtype', type(value).__name__)}, not numbers or levels. "
                "Make a date a number, as in I(date.dt.year) or a column of days, or a factor with C(date)."
            )
        if np.ndim(value.codes if isinstance(value, Coded) else value) == 0 or len(value) != frame.n_rows:
            raise ValueError(f"{self.label} must give one value for each row.")
        self._check_defined(value, frame)
        return value

    def _check_defined(self, value: np.ndarray | Coded, frame: Frame) -> None:
        defined = value.codes >= 0 if isinstance(value, Coded) else np.isfinite(value)
        if defined.all():
            return
        at = tuple(np.argwhere(~defined)[0])
        fault = "has no level" if isinstance(value, Coded) else f"is {value[at]}"
        inputs = ", ".join(f"{name} = {frame.values(name)[at[0]]}" for name in self.columns)
        raise ValueError(
            f"{self.label} {fault} in {frame.place(at[0])}, where {inputs}. "
            "Change the term or the value, or leave out such rows."
        )


@contextmanager
def blame(label: str) -> Iterator[None]:
    """Turn any failure inside into a ValueError that names the term. A user's function may raise anything."""
    try:
        with np.errstate(all="ignore"):  # the result is checked instead, to name the row
            yield
    except MemoryError:
        raise
    except Exception as error:
        raise ValueError(f"In {label}: {str(error).rstrip('.')}.") from error


def walk(node: Node) -> Iterator[Node]:
    """Every node, children before their parent."""
    if isinstance(node, Call):
        for child in (*node.arguments, *node.options.values()):
            yield from walk(child)
    yield node


def with_options(node: Node, learnt: dict[Call, dict[str, Any]]) -> Node:
    """The tree with the learnt constants written into their calls."""
    if not isinstance(node, Call):
        return node
    arguments = tuple(with_options(child, learnt) for child in node.arguments)
    options = {name: with_options(child, learnt) for name, child in node.options.items()}
    options.update((name, Constant(value)) for name, value in learnt.get(node, {}).items())
    return Call(node.function, arguments, options)


def value_of(node: Node, frame: Frame) -> Any:
    if isinstance(node, Constant):
        return node.value
    if isinstance(node, Column):
        return frame.columns[node.name]
    if not isinstance(node.function, str):
        return _as_column(_own_value(node, frame))
    arguments = [value_of(child, frame) for child in node.arguments]
    options = {name: value_of(child, frame) for name, child in node.options.items()}
    transform = TRANSFORMS[node.function]
    if transform.lesson:
        arguments[0] = one_column(arguments[0])
    elif node.function == "C" and isinstance(node.arguments[0], Column):
        arguments[0] = frame.coded(node.arguments[0].name)
    value = transform.apply(*arguments, **options)
    return _as_column(value) if node.function == "where" else value


def one_column(value: Any) -> np.ndarray:
    column = numbers(value)
    if column.ndim != 1:
        raise ValueError("it needs a single column")
    return column


def _own_value(node: Node, frame: Frame) -> Any:
    """The user's functions and methods work on pandas series, and pass each other whatever they like."""
    if isinstance(node, Call) and not isinstance(node.function, str):
        options = {name: _own_value(child, frame) for name, child in node.options.items()}
        return node.function(*(_own_value(child, frame) for child in node.arguments), **options)
    value = value_of(node, frame)
    is_column = isinstance(value, Coded) or np.ndim(value) == 1
    return to_pandas(value) if is_column and not isinstance(node, Constant) else value


def _as_column(value: Any) -> Any:
    if not isinstance(value, list | np.ndarray | pd.Series | pd.DataFrame | pd.api.extensions.ExtensionArray):
        return value
    if np.ndim(value) != 1:
        return np.asarray(value, dtype=np.float64) if np.ndim(value) == 2 else value
    column, gaps = read_pandas(pd.Series(value, copy=False))
    return column if gaps is None or not isinstance(column, np.ndarray) else np.where(gaps, np.nan, column)


def check_row_by_row(expression: Expression, frame: Frame) -> None:
    """Refuse a user's function whose value in one row depends on the others: new data would change it."""
    n = frame.n_rows
    for call in expression.calls:
        if not call.is_own:
            continue
        with blame(expression.label):
            whole = _comparable(value_of(call, frame))
        if whole is None:
            continue
        for rows in (slice(0, 1), slice(n - 1, n), slice(n // 2, n // 2 + 1000)):
            if not _agrees(call, frame.take(rows), whole[rows] if whole.shape[:1] == (n,) else whole):
                raise ValueError(
                    f"The value of {expression.label} in a row depends on the other rows, so new data would "
                    "be coded differently. Use center(), scale(), mean() or sd(), which keep the fit's "
                    "constants, or compute the column beforehand."
                )


def _comparable(value: Any) -> np.ndarray | None:
    if isinstance(value, Coded):
        return np.array([*value.levels, None], dtype=object)[value.codes]
    return np.asarray(value) if np.isscalar(value) or hasattr(value, "dtype") else None


def _agrees(call: Call, frame: Frame, expected: np.ndarray) -> bool:
    try:
        with blame("a few rows"):
            found = _comparable(value_of(call, frame))
    except ValueError:
        return False
    if found is None or found.shape != expected.shape:
        return False
    if found.dtype.kind in "biuf" and expected.dtype.kind in "biuf":
        size = np.abs(expected[np.isfinite(expected)].astype(float)).max(initial=0)
        return np.allclose(found, expected, rtol=0, atol=1e-6 * size, equal_nan=True)
    return np.array_equal(found, expected)
