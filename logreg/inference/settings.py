"""The variables that a question names, and the values that it sets them to."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from difflib import get_close_matches
from itertools import product
from numbers import Real
from typing import Any

import numpy as np

from logreg.data.formula import Coding, Variable
from logreg.data.formula.level_order import shown_order
from logreg.data.formula.levels import as_level, find_levels, list_some
from logreg.data.formula.terms import Part
from logreg.inference import sums
from logreg.inference.fit import Fit
from logreg.rows.block import Block
from logreg.rows.products import count_ones

MOST_SETTINGS = 10_000


def check_variable(name: Any, known: Collection[str]) -> None:
    if not isinstance(name, str) or name not in known:
        nearest = get_close_matches(str(name), known, n=10, cutoff=0)
        raise ValueError(f"{name!r} is not a variable of the model, which has {', '.join(map(repr, nearest))}")


def one_or_several(given: Any) -> list:
    """An argument such as by= as a list. An array or a series is one item."""
    return [] if given is None else list(given) if isinstance(given, list | tuple) else [given]


def zero_one(fit: Fit) -> set[str]:
    """The numbers that took the values 0 and 1 alone. Without a formula, only the training rows can tell."""
    if fit.coding is not None:
        return {name for name, variable in fit.coding.variables.items() if variable.binary}
    ones = fit.require_training("effect()").rows.reduce(_count_ones)
    return {fit.columns[j] for j in np.flatnonzero((ones > 0) & (ones < fit.n_obs))}


def _count_ones(block: Block) -> np.ndarray:
    return count_ones(block.matrix, sums.weight_of(block) > 0)


def variable_of(fit: Fit, name: str) -> Variable:
    """A factor that the model reads only through lump() or fill() has their levels, which it can be set to."""
    if fit.coding is None:
        return Variable(name, "number", binary=name in zero_one(fit))
    variable = fit.coding.variables[name]
    if (part := recoding_part(fit.coding, name)) is None:
        return variable
    levels = tuple(part.levels[at] for at in shown_order(part, fit.coding))
    return replace(variable, levels=levels, ordered=True, reference=part.levels[0])


def recoding_part(coding: Coding, name: str) -> Part | None:
    """The lump() or fill() through which alone the model reads a factor."""
    is_factor = name in coding.variables and coding.variables[name].levels
    parts = [part for part in coding.parts if name in part.expression.columns] if is_factor else []
    calls = {call.function for part in parts for call in part.expression.calls} - {"C", "known"}
    is_recoded = calls and calls <= {"lump", "fill"} and all(part.levels == parts[0].levels != () for part in parts)
    return parts[0] if is_recoded else None


def checked_values(fit: Fit, name: str, given: Any) -> list:
    """One value or several, as the model's own levels or as numbers."""
    values = list(given) if np.ndim(given) == 1 else [given]
    if not values:
        raise ValueError(f"give at least one value of {name}")
    if fit.coding and fit.coding.variables[name].kind == "factor":
        levels = list(dict.fromkeys([*variable_of(fit, name).levels, *fit.coding.variables[name].levels]))
        if -1 in (places := find_levels(map(as_level, values), levels)):
            raise ValueError(f"{values[places.index(-1)]!r} is not a level of {name}, which has {list_some(levels)}")
        return [levels[place] for place in places]
    for value in values:
        if not (isinstance(value, Real | np.bool_) and math.isfinite(value)):
            raise ValueError(f"{name} is a number, so it cannot be set to {value!r:.60}")
    return [float(value) for value in values]


def settings_of(fit: Fit, at: Any) -> dict[str, list]:
    """The argument at=, with a list of values for each variable. One that only an offset holds may be set too."""
    if not isinstance(at, Mapping | None):
        raise ValueError(f"at= must be a dict such as {{'age': [40, 60]}}, not {at!r:.60}")
    variables = fit.coding.variables if fit.coding else {}
    known = [name for name, each in variables.items() if each.kind != "other"] if fit.coding else fit.columns
    for name in at or ():
        check_variable(name, known)
    return {name: checked_values(fit, name, values) for name, values in (at or {}).items()}


def crossed(settings: Mapping[str, list]) -> list[dict[str, Any]]:
    """Every combination of the values, the last variable's changing fastest."""
    count = math.prod(map(len, settings.values()))
    if count > MOST_SETTINGS:
        raise ValueError(
            f"the values of {', '.join(settings)} make {count:,} combinations, and up to {MOST_SETTINGS:,} are "
            "offered. Give fewer values"
        )
    return [dict(zip(settings, values, strict=True)) for values in product(*settings.values())]
