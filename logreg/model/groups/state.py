"""A `GroupedFit` as plain data, and back, with the same distrust of the file as for any other fit."""

from typing import Any

import numpy as np

from logreg.data.formula import read_coding, write_coding
from logreg.data.formula.groups import ABSORBED, CALLED, MIXED
from logreg.data.groups import MOST_RANDOM_TERMS, Grouping, Levels, Terms
from logreg.engine.groups.random_terms import Effects
from logreg.inference.fit import Fit, fields_of
from logreg.inference.groups.fit import GroupedFit
from logreg.model.group_options import check_family
from logreg.model.saving.state import fit_from, is_of, require, require_array, state_of

_PLAIN = {"kind": str, "sizes": list[int], "n_further": int, "points": int, "chose_points": bool}
_PLAIN |= {"mean_variances": list[float]}


@state_of.register
def _state_of(fit: GroupedFit) -> dict[str, Any]:
    factors = [
        {
            "columns": list(each.levels.columns),
            "values": each.levels.values,
            "cells": each.levels.cells.astype(np.int64),
            "terms": [[terms.coding and write_coding(terms.coding), terms.is_correlated] for terms in each.terms],
        }
        for each in fit.groupings
    ]
    for factor, effects in zip(factors, fit.effects, strict=False):
        factor |= effects._asdict() if fit.kind == MIXED else {"effects": effects}
    for factor, parts in zip(factors, fit.parts, strict=False):
        factor["parts"] = parts.astype(np.int64)
    groups = {name: getattr(fit, name) for name in _PLAIN} | {"factors": factors}
    return state_of.dispatch(Fit)(fit) | {"groups": groups}


def grouped_fit_from(state: dict[str, Any]) -> GroupedFit:
    plain, groups = fit_from(state), state["groups"]
    for name, kind in _PLAIN.items():
        require(name, is_of(groups[name], kind))
    kind, factors = groups["kind"], groups["factors"]
    require("kind", kind in CALLED and plain.coding is not None and plain.covariance is not None)
    check_family(kind, plain.family)
    require("sizes", len(groups["sizes"]) == len(factors) > 0)
    require("mean_variances", len(groups["mean_variances"]) == len(factors) * (kind == MIXED))
    require("mean_variances", all(variance >= 0 for variance in groups["mean_variances"]))
    groupings = [_grouping(factor, kind) for factor in factors]
    effects: list[Any] = []
    parts: list[np.ndarray] = []
    for factor, grouping in zip(factors, groupings, strict=True):
        if kind == MIXED:
            effects.append(_effects(factor, grouping, np.shape(factors[0]["moves"])[-1], plain))
        elif kind == ABSORBED:
            effects.append(require_array(factor, "effects", (grouping.levels.size,)))
            if len(factors) > 1 and len(parts) < 2:
                parts.append(require_array(factor, "parts", (grouping.levels.size,), np.int64))
    own = fields_of(Fit, plain) | {name: groups[name] for name in _PLAIN}
    return GroupedFit(**own, groupings=groupings, effects=effects, parts=parts)


def _grouping(factor: dict[str, Any], kind: str) -> Grouping:
    columns, values = factor["columns"], factor["values"]
    require(
        "columns", is_of(columns, list[str]) and is_of(values, list[np.ndarray]) and 0 < len(columns) == len(values)
    )
    cells = require_array(factor, "cells", (len(columns), np.shape(factor["cells"])[-1]), np.int64)
    require("cells", 0 < np.unique(cells, axis=1).shape[1] == cells.shape[1])
    for labels, places in zip(values, cells, strict=True):
        require("values", labels.ndim == 1 and is_of(listed := labels.tolist(), list[str | int | float]))
        require("values", len(set(listed)) == len(listed) and 0 <= places.min() <= places.max() < len(listed))
    terms = [Terms(None if coding is None else read_coding(coding), bool(joint)) for coding, joint in factor["terms"]]
    grouping = Grouping(Levels(tuple(columns), values, cells), terms)
    require("terms", bool(grouping.names) == (kind == MIXED) and len(grouping.names) <= MOST_RANDOM_TERMS)
    return grouping


def _effects(factor: dict[str, Any], grouping: Grouping, width: int, plain: Fit) -> Effects:
    q, size = len(grouping.names), grouping.levels.size
    require("moves", width >= max(plain.require_covariance().root.shape[1], 1))
    shapes = (q, q), (q, q, width), (q, size), (q, q, size), (2, q), (q,)
    effects = Effects(*(require_array(factor, *pair) for pair in zip(Effects._fields, shapes, strict=True)))
    require("covariances", np.einsum("jjg->jg", effects.covariances).min() >= 0 and effects.information.min() >= 0)
    return effects
