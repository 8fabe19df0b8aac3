"""The stated list of functions and operators: all that a saved formula can call."""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from logreg.data.formula import moments, splines
from logreg.data.formula.levels import Coded, as_level, categorize, list_some


class Transform(NamedTuple):
    apply: Callable[..., Any]
    # Takes the call's options, and says what they still lack. Such a transform's first argument is a
    # column of numbers, and the others are constants.
    lesson: Callable[..., moments.Lesson | None] | None = None


def numbers(value: Any) -> Any:
    """A column or a single value as float64, so that no integer overflows or grows without end."""
    value = _plain(value)
    if not isinstance(value, int | float | np.ndarray | np.generic) or np.asarray(value).dtype.kind not in "biuf":
        holds = "text" if isinstance(value, str) or getattr(value, "dtype", None) == "O" else "something else"
        raise ValueError(f"it needs numbers and was given {holds}")
    return np.asarray(value, dtype=np.float64)


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        raise ValueError("a list or array stands where a column or one value belongs. Add it to the data")
    return value.decode() if isinstance(value, Coded) else value


def _numeric(function: np.ufunc) -> Transform:
    def apply(*arguments: Any) -> Any:
        if len(arguments) != function.nin:  # NumPy would write its result into a further argument
            raise ValueError(f"{function.__name__} takes {function.nin} argument(s), not {len(arguments)}")
        return function(*map(numbers, arguments))

    return Transform(apply)


def _equal(left: Any, right: Any) -> Any:
    if isinstance(left, Coded | np.ndarray) and isinstance(right, str):
        return _among(left, [right])
    return np.asarray(_plain(left) == _plain(right), dtype=bool)


def _among(x: Any, values: Sequence[Any]) -> np.ndarray:
    return categorize(x).positions(_levels(values)) >= 0


def _levels(values: Sequence[Any]) -> list[Any]:
    if not isinstance(values, list):
        raise ValueError(f"it needs a list of values, not {values!r}")
    return list(map(as_level, values))


def _ordering(compare: Callable[[Any, Any], Any]) -> Transform:
    def apply(left: Any, right: Any) -> Any:
        has_dates = any(getattr(side, "dtype", np.dtype(float)).kind in "mM" for side in (left, right))
        return np.asarray(compare(left, right) if has_dates else compare(numbers(left), numbers(right)))

    return Transform(apply)


def _log(x: Any, base: Any = None) -> Any:
    return np.log(numbers(x)) if base is None else np.log(numbers(x)) / np.log(numbers(base))


def _round(x: Any, digits: int = 0) -> Any:
    return np.round(numbers(x), moments.whole_number(digits, "digits", -300, 300))


def _where(condition: Any, yes: Any, no: Any) -> Any:
    choices = [np.array(value, object) if isinstance(value, str) else _plain(value) for value in (yes, no)]
    return np.where(numbers(condition) != 0, *choices)


def _factor(x: Any, levels: Sequence[Any] | None = None, reference: Any = None) -> Coded:
    """The reference is not used here: it decides the order of the columns, when the coding is learnt."""
    coded = categorize(x)
    if levels is None:
        return coded
    levels = _levels(levels)
    if len(set(levels)) < len(levels):
        raise ValueError("levels= lists a level twice")
    codes = coded.positions(levels)
    if (codes < 0).any():
        level = coded.levels[coded.codes[codes.argmin()]]
        raise ValueError(f"the level {level!r} is not among levels= {list_some(levels)}")
    return Coded(codes, tuple(levels), own_order=True, ordered=True)


def _cut(x: Any, breaks: Sequence[float], right: bool = True) -> Coded:
    """Intervals as levels; a value in none of them gets the code -1."""
    if not isinstance(breaks, list) or len(breaks) < 2 or not (np.diff(breaks) > 0).all():
        raise ValueError("breaks must be a list of two or more rising numbers")
    form = "({}, {}]" if right else "[{}, {})"
    levels = tuple(form.format(*pair) for pair in pairwise(map(as_level, breaks)))
    codes = np.digitize(numbers(x), breaks, right=right) - 1
    return Coded(np.where(codes < len(levels), codes, -1), levels, own_order=True, ordered=True)


_UFUNCS = (
    *("abs", "sign", "sqrt", "cbrt", "square", "power", "exp", "exp2", "expm1", "log2", "log10", "log1p"),
    *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "sinh", "cosh", "tanh", "arcsinh"),
    *("floor", "ceil", "minimum", "maximum"),
)

FUNCTIONS = {
    **{name: _numeric(getattr(np, name)) for name in _UFUNCS},
    "log": Transform(_log),
    "round": Transform(_round),
    "clip": Transform(lambda x, low, high: np.clip(numbers(x), numbers(low), numbers(high))),
    "where": Transform(_where),
    "I": Transform(lambda x: x),
    "as.numeric": Transform(numbers),
    "C": Transform(_factor),
    "cut": Transform(_cut),
    "mean": Transform(moments.statistic, moments.statistic_lesson),
    "sd": Transform(moments.statistic, partial(moments.statistic_lesson, ddof=1)),
    "std": Transform(moments.statistic, partial(moments.statistic_lesson, ddof=0)),
    "center": Transform(moments.center, partial(moments.scale_lesson, scale=False)),
    "scale": Transform(moments.scale, moments.scale_lesson),
    "poly": Transform(moments.poly, moments.poly_lesson),
    "bs": Transform(splines.bs, splines.bs_lesson),
    "ns": Transform(splines.ns, splines.ns_lesson),
    "cr": Transform(partial(splines.cubic, False), partial(splines.cubic_lesson, False)),
    "cc": Transform(partial(splines.cubic, True), partial(splines.cubic_lesson, True)),
}

OPERATORS = {
    "+": _numeric(np.add),
    "-": _numeric(np.subtract),
    "*": _numeric(np.multiply),
    "/": _numeric(np.divide),
    "//": _numeric(np.floor_divide),
    "%": _numeric(np.mod),
    "**": _numeric(np.power),
    "negative": _numeric(np.negative),
    "and": _numeric(np.logical_and),
    "or": _numeric(np.logical_or),
    "not": _numeric(np.logical_not),
    "==": Transform(_equal),
    "!=": Transform(lambda left, right: ~_equal(left, right)),
    "in": Transform(_among),
    "not in": Transform(lambda x, values: ~_among(x, values)),
    "<": _ordering(operator.lt),
    "<=": _ordering(operator.le),
    ">": _ordering(operator.gt),
    ">=": _ordering(operator.ge),
}

TRANSFORMS = FUNCTIONS | OPERATORS

# Other spellings, from R, patsy and formulaic.
SYNONYMS = {
    "factor": "C",
    "as.factor": "C",
    "ordered": "C",
    "as.ordered": "C",
    "relevel": "C",
    "ifelse": "where",
    "pmin": "minimum",
    "pmax": "maximum",
    "ceiling": "ceil",
    "standardize": "scale",
    "cs": "cr",
}

# By identity, so that np.log is on the list under whatever name NumPy was imported.
NUMPY_FUNCTIONS = {id(getattr(np, name)): name for name in FUNCTIONS if hasattr(np, name)}
