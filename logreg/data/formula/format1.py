"""Codings that were saved in format 1, whose formulas keep the meaning that they had when they were fitted.

There, a row with any missing value had no prediction, NaN compared as false, float32 was widened before most
comparisons, a number never equalled a text label, and a factor of numbers stood for its labels.
"""

import operator
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from logreg.data.formula import logic
from logreg.data.formula.levels import Coded, as_level, categorize
from logreg.data.formula.values import is_date, numbers, one_or_column


def _plain(value: Any) -> Any:
    return value.decode() if isinstance(value, Coded) else one_or_column(value)


def _equal(left: Any, right: Any) -> Any:
    if isinstance(left, Coded | np.ndarray) and isinstance(right, str):
        return _among(left, [right])
    return np.asarray(_plain(left) == _plain(right), dtype=bool)


def _among(x: Any, values: list[Any]) -> np.ndarray:
    coded = categorize(numbers(x) if getattr(x, "dtype", None) == np.float32 else x)
    wanted = {spelling for level in map(as_level, values) for spelling in (level, str(level))}
    return np.array([*(level in wanted or str(level) in wanted for level in coded.levels), False])[coded.codes]


def _ordering(test: Callable[[Any, Any], Any], *sides: Any) -> Any:
    return np.asarray(test(*(sides if any(map(is_date, sides)) else map(numbers, sides))))


def _where(condition: Any, yes: Any, no: Any) -> Any:
    if any(isinstance(side, Coded | str) for side in (yes, no)):
        return logic.where(numbers(condition) != 0, yes, no)
    return np.where(numbers(condition) != 0, _plain(yes), _plain(no))


def _cut(x: Any, breaks: list[float], right: bool = True) -> Coded:
    levels = tuple(("({}, {}]" if right else "[{}, {})").format(*pair) for pair in pairwise(map(as_level, breaks)))
    codes = pd.cut(numbers(x), breaks, right=right, labels=False)
    return Coded(np.nan_to_num(codes, nan=-1).astype(np.intp), levels, own_order=True, ordered=True)


_CHANGED: dict[str, Callable[..., Any]] = {
    "==": _equal,
    "!=": lambda left, right: ~_equal(left, right),
    "in": _among,
    "not in": lambda x, values: ~_among(x, values),
    "<": partial(_ordering, operator.lt),
    "<=": partial(_ordering, operator.le),
    ">": partial(_ordering, operator.gt),
    ">=": partial(_ordering, operator.ge),
    "and": lambda left, right: np.logical_and(numbers(left), numbers(right)),
    "or": lambda left, right: np.logical_or(numbers(left), numbers(right)),
    "not": lambda x: np.logical_not(numbers(x)),
    "where": _where,
    "cut": _cut,
    "as.numeric": lambda value: numbers(value),
    "I": lambda x: x,  # the calls around it do not read float32 as decimals
}
APPLY = {f"format 1 {name}": apply for name, apply in _CHANGED.items()}
_JUMPING = ("C", "sign", "floor", "ceil", "round", "//", "%")


def migrate_coding(state: Any) -> Any:
    """The state of a format 1 coding, as `read_coding` reads it."""
    try:
        return state | {
            "outcome": state["outcome"] | {"binary": False},
            "variables": [variable | {"binary": False} for variable in state["variables"]],
            "responses": list(map(_migrate_expression, state["responses"])),
            "parts": [_migrate_expression(part) | {"contrast": "treatment", "counts": []} for part in state["parts"]],
            "offsets": list(map(_migrate_expression, state["offsets"])),
            "further": [],
            "required": [variable["name"] for variable in state["variables"]],
        }
    except (KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"the formula's coding is incomplete ({type(error).__name__}: {error})") from error


def _migrate_expression(state: Any) -> Any:
    return state | {"expression": _migrate_node(state["expression"])}


def _migrate_node(node: Any) -> Any:
    if "call" not in node:
        return node
    name, arguments = node["call"], list(map(_migrate_node, node["arguments"]))
    options = {key: _migrate_node(option) for key, option in node["options"].items()}
    if name in _JUMPING and not (name == "C" and arguments[0].get("call", "C") == "C"):
        arguments = [{"call": "format 1 I", "arguments": [argument], "options": {}} for argument in arguments]
    if name == "mean":
        options.pop("ddof", None)
    name = f"format 1 {name}" if name in _CHANGED and name != "I" else "around" if name == "round" else name
    return {"call": name, "arguments": arguments, "options": options}
