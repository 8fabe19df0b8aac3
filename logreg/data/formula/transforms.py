"""The stated list of functions and operators: all that a saved formula, or the command's, can call."""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from logreg.data.formula import factors, format1, logic, moments, quantiles, raw, splines
from logreg.data.formula.summaries import Learner
from logreg.data.formula.values import dates, flag, gaps_of, numbers, whole_number


class Transform(NamedTuple):
    apply: Callable[..., Any]
    # Takes the call's options, and says what they still lack. Such a transform's first argument is a
    # column, and the others are constants.
    learner: Callable[..., Learner | None] | None = None
    takes: str = "numbers"  # what that column is handed as: "numbers" or "anything"
    is_statistic: bool = False  # it gives constants, not a value for each row
    fills: bool = False  # a missing argument need not make the result missing
    # Whether a last digit can change the result by much. Columns of float32 inside it are then read as the
    # decimals that they print as. None leaves that to the call around it.
    jumps: bool | None = None
    compares: bool = False  # it takes a float32 column as it is, and rounds its constants to match
    is_partial: bool = False  # it gives NaN for some finite numbers
    counts_rows: bool = False  # it learns from the rows that the fit uses, not from all that have a value


def _numeric(function: np.ufunc, **facts: Any) -> Transform:
    def apply(*arguments: Any) -> Any:
        if len(arguments) != function.nin:  # NumPy would write its result into a further argument
            raise ValueError(f"{function.__name__} takes {function.nin} argument(s), not {len(arguments)}")
        return function(*map(numbers, arguments))

    return Transform(apply, **facts)


def _folded(function: np.ufunc) -> Transform:
    return Transform(lambda *arguments: reduce(function, map(numbers, arguments)))


def _extreme(plain: np.ufunc, skipping: np.ufunc) -> Transform:
    def apply(*arguments: Any, na_rm: bool = False) -> Any:
        return reduce(skipping if flag(na_rm, "na.rm") else plain, map(numbers, arguments))

    return Transform(apply, fills=True)


def _special(name: str, **facts: Any) -> Transform:
    def apply(x: Any) -> Any:
        from scipy import special

        return getattr(special, name)(numbers(x))

    return Transform(apply, **facts)


def _date_part(name: str) -> Transform:
    attribute = name.replace("dayof", "day_of_")
    return Transform(lambda x: np.asarray(getattr(dates(x), attribute), dtype=np.float64))


def _statistic(learner: Callable[..., Learner | None], apply: Any = moments.statistic, **facts: Any) -> Transform:
    return Transform(apply, learner, is_statistic=True, **facts)


def _comparison(test: logic.Test) -> Transform:
    return Transform(partial(logic.compare, test), jumps=True, compares=True)


def _log(x: Any, base: Any = None) -> Any:
    return np.log(numbers(x)) if base is None else np.log(numbers(x)) / np.log(numbers(base))


def _around(x: Any, digits: int = 0) -> Any:
    return np.round(numbers(x), whole_number(digits, "digits", -300, 300))


def _round(x: Any, digits: int = 0) -> Any:
    """R takes the nearer of the two candidates as float64 holds them, so 0.15 gives 0.1 where NumPy has 0.2."""
    scale, size = 10.0 ** whole_number(digits, "digits", -300, 300), np.abs(numbers(x))
    steps = np.floor(size * scale)
    down, up = steps / scale, np.ceil(size * scale) / scale
    is_down = (size - down < up - size) | ((size - down == up - size) & (steps % 2 == 0))
    return np.copysign(np.where(steps < 1e15, np.where(is_down, down, up), size), numbers(x))


def _as_date(x: Any) -> Any:
    return dates(x).tz_localize(None).normalize()


_SMOOTH = (
    *("abs", "cbrt", "square", "exp", "exp2", "expm1"),
    *("sin", "cos", "tan", "arctan", "sinh", "cosh", "tanh", "arcsinh"),
)
_PARTIAL = ("sqrt", "log2", "log10", "log1p", "arcsin", "arccos", "arccosh", "arctanh")
_STEPS = ("sign", "floor", "ceil", "trunc")
DATE_PARTS = ("year", "quarter", "month", "day", "dayofweek", "dayofyear", "hour")

FUNCTIONS = {
    **{name: _numeric(getattr(np, name)) for name in _SMOOTH},
    **{name: _numeric(getattr(np, name), is_partial=True) for name in _PARTIAL},
    **{name: _numeric(getattr(np, name), jumps=True) for name in _STEPS},
    **{name: _date_part(name) for name in DATE_PARTS},
    "plogis": _special("expit"),
    "qlogis": _special("logit", is_partial=True),
    "pnorm": _special("ndtr"),
    "qnorm": _special("ndtri", is_partial=True),
    "power": _numeric(np.power, fills=True, is_partial=True),
    "minimum": _extreme(np.minimum, np.fmin),
    "maximum": _extreme(np.maximum, np.fmax),
    "log": Transform(_log, is_partial=True),
    "round": Transform(_round, jumps=True),
    "around": Transform(_around, jumps=True),
    "clip": Transform(lambda x, low, high: np.clip(numbers(x), numbers(low), numbers(high))),
    "where": Transform(logic.where, fills=True),
    "fillna": Transform(logic.fillna, fills=True),
    "is.na": Transform(lambda x: gaps_of(x), fills=True),
    "xor": Transform(lambda x, y: logic.compare(operator.ne, logic.negate(x), logic.negate(y))),
    "I": Transform(lambda x: x),
    "as.numeric": Transform(factors.as_numeric),
    "as.integer": Transform(lambda x: np.trunc(factors.as_numeric(x)), jumps=True),
    "as.logical": Transform(lambda x: logic.either(x)),
    "as.character": Transform(factors.as_character, jumps=True),
    "as.Date": Transform(_as_date),
    "C": Transform(factors.factor, factors.factor_learner, "anything", jumps=True, compares=True),
    "cut": Transform(factors.cut, factors.cut_learner, jumps=True, compares=True),
    "fill": Transform(raw.fill, raw.fill_learner, "anything", fills=True),
    "lump": Transform(raw.lump, raw.lump_learner, "anything", jumps=True, compares=True, counts_rows=True),
    "qcut": Transform(raw.qcut, raw.qcut_learner, jumps=True),
    "interaction": Transform(factors.interaction),
    "mean": _statistic(partial(moments.moment_learner, 0), moments.statistic),
    "sd": _statistic(partial(moments.moment_learner, 1), moments.deviation),
    "std": _statistic(partial(moments.moment_learner, 1, ddof=0), moments.deviation),
    "var": _statistic(partial(moments.moment_learner, 2)),
    "quantile": _statistic(quantiles.quantile_learner, quantiles.quantile, jumps=True),
    "median": _statistic(partial(quantiles.order_learner, 0.5, np.asarray), jumps=True),
    "IQR": _statistic(partial(quantiles.order_learner, [0.25, 0.75], np.ptp), jumps=True),
    "min": _statistic(partial(quantiles.extreme_learner, 0), jumps=True),
    "max": _statistic(partial(quantiles.extreme_learner, -1), jumps=True),
    "range": _statistic(partial(quantiles.extreme_learner, [0, -1]), jumps=True),
    "center": Transform(moments.center, partial(moments.scale_learner, scale=False)),
    "scale": Transform(moments.scale, moments.scale_learner),
    "poly": Transform(moments.poly, moments.poly_learner),
    "bs": Transform(splines.bs, splines.bs_learner),
    "ns": Transform(splines.ns, splines.ns_learner),
    "cr": Transform(partial(splines.cubic, False), partial(splines.cubic_learner, False)),
    "cc": Transform(partial(splines.cubic, True), partial(splines.cubic_learner, True)),
}
SPLINES = ("bs", "ns", "cr", "cc")

# What signs and other spellings become. A formula cannot call these by name.
OPERATORS = {
    "+": _folded(np.add),
    "-": _numeric(np.subtract),
    "*": _folded(np.multiply),
    "/": _numeric(np.divide, is_partial=True),
    "//": _numeric(np.floor_divide, jumps=True, is_partial=True),
    "%": _numeric(np.mod, jumps=True, is_partial=True),
    "**": FUNCTIONS["power"],
    "negative": _numeric(np.negative),
    "and": Transform(logic.both, fills=True),
    "or": Transform(logic.either, fills=True),
    "not": Transform(logic.negate),
    "==": _comparison(operator.eq),
    "!=": _comparison(operator.ne),
    "<": _comparison(operator.lt),
    "<=": _comparison(operator.le),
    ">": _comparison(operator.gt),
    ">=": _comparison(operator.ge),
    "in": Transform(logic.among, fills=True, jumps=True, compares=True),
    "known": Transform(factors.known, factors.known_learner, "anything"),
    "stand in": Transform(factors.stand_in, jumps=True, compares=True),
    "codes": Transform(factors.codes),
    "relabel": Transform(factors.relabel),
    "label numbers": Transform(factors.label_numbers),
    # These two give constants once the statistics inside them are learnt.
    "join": Transform(lambda *items: np.hstack(items)),
    "item": Transform(lambda items, at: items[at]),
}

TRANSFORMS = FUNCTIONS | OPERATORS | {name: Transform(apply, jumps=False) for name, apply in format1.APPLY.items()}
