"""What a row's groups add to its linear predictor, and the prediction for a group that the fit did not have."""

import math
from collections.abc import Callable

import numpy as np

from logreg.data.formula.levels import as_level
from logreg.data.groups import Grouping, Levels
from logreg.inference.groups.averaging import MOST_SHIFT, NARROWEST, REACH, STEP, WIDEST
from logreg.inference.groups.fit import GroupedFit
from logreg.model.export.design import Design, summed
from logreg.model.export.functions import ceil, floor
from logreg.model.export.graph import NAN, Node, call, clip, equal, lookup, missing, node, total, where
from logreg.model.export.inputs import Inputs
from logreg.model.export.labels import Factor


def _keys(levels: Levels, inputs: Inputs) -> list[Node]:
    pairs = zip(levels.columns, levels.values, strict=True)
    keys = [inputs.with_levels(name, map(as_level, values.tolist())) for name, values in pairs]
    for key in keys:
        inputs.require(key)
    return keys


def _group(levels: Levels, inputs: Inputs) -> Node:
    """The row's place among the groups, which is missing for a new one."""
    labels = [list(map(as_level, values.tolist())) for values in levels.values]
    places = [Factor.of(key, own).places(own) for key, own in zip(_keys(levels, inputs), labels, strict=True)]
    strides = [math.prod(map(len, labels[:at])) for at in range(len(labels))]
    if strides[-1] * len(labels[-1]) > 2**53:
        raise ValueError(f"{levels.name} has too many combinations of labels to export. Join them in one column.")
    cells = (np.array(strides) @ levels.cells).tolist()
    return lookup(total(places, strides), dict(zip(cells, range(levels.size), strict=True))).called(levels.name)


def _of_group(group: Node, values: np.ndarray, default: float, name: str) -> Node:
    return lookup(group, dict(enumerate(values.tolist())), default).called(name)


def _random_terms(grouping: Grouping, inputs: Inputs, unseen: str) -> list[Node]:
    found: list[Node] = []
    for terms in grouping.terms:
        found += [node(1)] * (terms.coding is None or terms.coding.intercept)
        if terms.coding is not None:
            design = Design(terms.coding, inputs, unseen)
            inputs.require(summed(design.addends(np.zeros(len(terms.coding.names)))))
            found += [summed(design.addends(unit, is_sparse=True)) for unit in np.eye(len(terms.coding.names))]
    return found


def random_effects(fit: GroupedFit, inputs: Inputs, unseen: str) -> tuple[list[Node], Node]:
    """The known groups' effects, and the variance of those of the new ones."""
    shifts, variances = [], []
    for grouping, effects in zip(fit.groupings, fit.effects, strict=True):
        group, values = _group(grouping.levels, inputs), _random_terms(grouping, inputs, unseen)
        name = f"{grouping.levels.name} effect"
        means = [_of_group(group, own, NAN, name) for own in effects.means]
        is_new = missing(means[0]).called(f"{grouping.levels.name} is new")
        shifts.append(where(is_new, 0, total(mean * x for mean, x in zip(means, values, strict=True))))
        variances.append(where(is_new, total(total(values, column) ** 2 for column in effects.root.T), 0))
    return shifts, total(variances).called("variance")


def averaged(mean: Callable[[Node], Node], eta: Node, variance: Node) -> Node:
    """The mean over a normal random part, by the trapezoid rule of `inference.groups.averaging`."""
    spread = call("sqrt", variance).called("spread")
    bound = call("power", 2, 0.5 * ceil(2 * call("log2", clip(spread, NARROWEST, WIDEST))))
    width = (STEP / clip(bound, NARROWEST, WIDEST)).called("width")
    half = where(spread > 0, floor((REACH + clip(bound, 0, MOST_SHIFT)) / width), 0).called("half")
    t = (width * Node("step", (half,), name="step")).called("t")
    weighted = call("exp", -0.5 * (t * t)) * mean((eta + spread * t).called("moved"))
    return Node("series", (half, weighted), name="area") * (width / math.sqrt(2 * math.pi))


def absorbed_effects(fit: GroupedFit, inputs: Inputs) -> list[Node]:
    """Effects from parts of the data that no rows link have no known sum."""
    groups = [_group(each.levels, inputs) for each in fit.groupings]
    if len(np.unique(np.hstack([0, *fit.parts]))) > 1:
        first, *others = (_of_group(g, own, NAN, "part") for g, own in zip(groups, fit.parts, strict=False))
        inputs.conditions += [equal(first, other) for other in others]
    return [_of_group(g, own, NAN, f"{g.name} effect") for g, own in zip(groups, fit.effects, strict=True)]


def set_keys(fit: GroupedFit, inputs: Inputs) -> list[Node]:
    """A set needs no known label, and as text no two ids are merged."""
    keys = [inputs.read(name, "label") for name in fit.groupings[0].levels.columns]
    for key in keys:
        inputs.require(key)
    return keys


def one_event(eta: Node, keys: list[Node]) -> list[Node]:
    """The chances that a row is not, and that it is, its set's one event."""
    odds = call("exp", eta - Node("set_max", (eta, *keys), name="top")).called("odds")
    chance = (odds / Node("set_sum", (odds, *keys), name="total")).called("chance")
    return [1 - chance, chance]
