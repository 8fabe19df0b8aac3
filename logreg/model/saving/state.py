"""A `Fit` as plain data, and back. A file may hold anything, and compiled code trusts what it is given."""

import math
from dataclasses import fields
from functools import singledispatch
from types import GenericAlias
from typing import Any, get_args, get_origin

import numpy as np

from logreg.engine.cross_validation import RULES, CrossValidation
from logreg.families import Family
from logreg.families.theta import Places
from logreg.inference.covariance import Covariance
from logreg.inference.estimability import Aliasing
from logreg.inference.fit import ERRORS, SOURCES, Fit
from logreg.model.checks import with_alarms
from logreg.model.saving.families import read_family, write_family
from logreg.model.saving.values import check_text_array

_OBJECTS = ("family", "coding", "aliasing", "covariance", "cv", "training")
_PLAIN = {field.name: field.type for field in fields(Fit) if field.name not in _OBJECTS}


@singledispatch
def state_of(fit: Fit) -> dict[str, Any]:
    fit, covariance = with_alarms(fit), fit.covariance
    return {
        "names": fit.names,
        "coef": fit.coef,
        "se": None if covariance is None else covariance.errors_at(fit.positions),
        **write_family(fit.family),
        **{name: getattr(fit, name) for name in _PLAIN},
        "root": None if covariance is None else covariance.root[fit.free],
        "blind": None if covariance is None else covariance.blind[fit.free],
        "df": None if covariance is None else covariance.df,
        "cv": None if fit.cv is None else fit.cv._asdict(),
        "related": fit.aliasing.columns.tolist(),
        "relations": fit.aliasing.relations,
        "slack": fit.aliasing.slack,
        "coding": None if fit.coding is None else _written(fit.coding),
    }


def fit_from(state: dict[str, Any]) -> Fit:
    plain = {name: state[name] for name in _PLAIN}
    for name, kind in _PLAIN.items():
        require(name, is_of(plain[name], kind))
    family = _family(state)
    places = Places(family, len(state["columns"]))
    theta, free = require_array(state, "theta", (places.size,)), require_array(state, "free", (places.size,), bool)
    held = [c for c, parameter in enumerate(family.parameters, 1) if parameter.name in state["edges"]]
    require("edges", len(held) == len(state["edges"]) and set(state["edges"].values()) <= {-1, 1})
    require("edges", not any(free[places.of_channel(channel)].any() for channel in held))
    require("column_means", len(state["column_means"]) == len(family.columns))
    require(
        "theta", not np.delete(theta * ~free, held).any() and bool((np.diff(theta[places.of_cutpoints()]) >= 0).all())
    )
    require("intercept", not (state["intercept"] and len(places.of_cutpoints())))
    require("class_counts", len(state["class_counts"]) == len(state["classes"]))
    require("aliased", set(state["aliased"]) <= set(state["columns"]))
    require("errors", state["errors"] in ERRORS.keys() - {"pooled"})
    require("source", state["source"] in SOURCES and (state["source"] == "formula") == (state["coding"] is not None))
    require("no_errors", (state["root"] is None) == bool(state["no_errors"]))
    require("total_weight", 0 < state["total_weight"] < math.inf)
    require("history", state["history"].ndim == 1 and state["history"].dtype == float)
    require("free", state["root"] is None or family.channels <= max(64, 1 + int(np.count_nonzero(free))))
    objects = {"coding": _coding(state, family), "aliasing": _aliasing(state), "covariance": _covariance(state, free)}
    return Fit(family=family, cv=_search(state), **objects, **plain)


def _family(state: dict[str, Any]) -> Family:
    classes = state["classes"]
    require("classes", all(isinstance(label, str | int | float) for label in classes))
    require("classes", len(set(classes)) == len(classes))
    check_text_array(classes)
    return read_family(state, len(classes))


def _written(coding: Any) -> dict[str, Any]:
    from logreg.data.formula import write_coding

    return write_coding(coding)


def _coding(state: dict[str, Any], family: Family) -> Any:
    has_formulas = bool(family.parameters) and family.predictors > 1
    if state["coding"] is None:
        require("likelihood", not has_formulas)
        return None
    from logreg.data.formula import read_coding

    coding = read_coding(state["coding"])
    if list(coding.names) != state["columns"]:
        raise ValueError("the model's formula does not give its columns")
    named = [side.parameter for side in coding.further]
    require("likelihood", has_formulas == bool(named) and len(set(named)) == len(named))
    require("likelihood", set(named) <= {parameter.name for parameter in family.parameters})
    require("intercept", not named or state["intercept"] == coding.intercept)
    return coding


def _covariance(state: dict[str, Any], free: np.ndarray) -> Covariance | None:
    size, parts = int(np.count_nonzero(free)), []
    if state["root"] is None:
        require("blind", state["blind"] is None)
        return None
    rank = np.shape(state["root"])[-1]
    # An aliased column takes a few bytes of the file, but a row of these arrays.
    require("free", len(free) * size <= max(64 * size * size, 1 << 26))
    for name, width in (("root", rank), ("blind", size - rank)):
        values = require_array(state, name, (size, width))
        parts.append(np.zeros((len(free), width)))
        parts[-1][free] = values
    require("df", state["df"] is None or (is_of(state["df"], int) and state["df"] >= 0))
    return Covariance(parts[0], parts[1], state["df"])


def _search(state: dict[str, Any]) -> CrossValidation | None:
    if state["cv"] is None:
        return None
    search = CrossValidation(**state["cv"])
    alphas = require_array(state["cv"], "alphas", (len(search.alphas),))
    require("cv", is_of(search.folds, int) and search.rule in RULES and is_of(search.rare, list[int]))
    require("cv", state["alpha"] in alphas and bool((alphas > 0).all()))
    require("cv", all(each.shape == alphas.shape and each.dtype == float for each in (search.losses, search.errors)))
    return search


def _aliasing(state: dict[str, Any]) -> Aliasing:
    related, p = state["related"], len(state["columns"])
    require("related", is_of(related, list[int]) and all(0 <= j < p for j in related))
    require("related", not related or sorted(state["columns"][j] for j in set(related)) == sorted(state["aliased"]))
    columns, relations = np.array(related, np.intp), require_array(state, "relations", (len(related), 1 + p))
    require("relations", np.array_equal(relations[:, 1 + columns], np.eye(len(related))))
    return Aliasing(columns, relations, require_array(state, "slack", (len(related),)))


def require_array(state: dict[str, Any], name: str, shape: tuple, dtype: type = float) -> np.ndarray:
    array = state[name]
    require(name, isinstance(array, np.ndarray) and array.shape == shape and array.dtype == dtype)
    require(name, bool(np.isfinite(array).all()))
    return array


def is_of(value: Any, kind: Any) -> bool:
    """Whether a value has the type that a field declares."""
    if isinstance(kind, GenericAlias):
        if not isinstance(value, get_origin(kind)):
            return False
        parts: tuple = (value, value.values()) if isinstance(value, dict) else (value,)
        return all(is_of(item, of) for items, of in zip(parts, get_args(kind), strict=True) for item in items)
    if isinstance(value, int) and abs(value) >= 2**63:
        return False
    return isinstance(value, int | float if kind is float else kind)


def require(name: str, agrees: bool) -> None:
    if not agrees:
        raise ValueError(f"the model's {name!r} does not agree with the rest of it")
