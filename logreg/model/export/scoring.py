"""A fitted model's whole scoring function, from a row's columns to its predictions."""

from dataclasses import dataclass

import numpy as np

from logreg.data.formula.groups import CONDITIONAL, MIXED
from logreg.inference.estimability import ROUNDING, Aliasing
from logreg.inference.fit import Equation
from logreg.inference.groups.fit import GroupedFit
from logreg.model.export import groups, links
from logreg.model.export.design import Columns, Design, summed
from logreg.model.export.graph import INF, NAN, Node, clip, every, node, where
from logreg.model.export.inputs import Inputs


@dataclass(frozen=True)
class Scoring:
    results: list[Node]  # each class's probability, or the mean
    classes: list
    formula: str | None
    matrix: list[str]  # the columns in order, if the model takes a matrix and not a table
    optional: frozenset[str]  # the columns that the formula fills
    widths: dict[str, int]  # as in `Inputs`


def scoring_of(equation: Equation, unseen: str, offset: str | None) -> Scoring:
    family, coding, reader = equation.family, equation.coding, equation.reader
    if not family.classes and not family.has_mean:
        raise ValueError(f"The family {family.name!r} has no mean to export. Pass mean= to likelihood().")
    inputs = Inputs(coding.required if coding else ())
    # Nothing says whether a column outside a formula held numbers or true and false, and a flag may be either.
    design: Design | Columns
    if coding is None:
        design, shifts = Columns([inputs.read(name, "flag") for name in equation.columns]), []
    else:
        design = Design(coding, inputs, unseen)
        shifts = design.offsets()

    def number(name: str) -> Node:
        found = inputs.read(name, "flag")
        inputs.conditions.append(abs(found) < INF)
        return found

    if (offset := equation.offset if offset is None else offset) == "":
        raise ValueError("The fit had an offset given as values, so name the column that will hold it with offset=.")
    shifts += [] if offset is None else [number(offset)]
    columns = [number(name) if name in reader.mean_columns else node(1) for name in family.columns]

    kind, variance, keys = equation.group_kind, node(0), []
    if isinstance(equation, GroupedFit):
        if kind == MIXED:
            effects, variance = groups.random_effects(equation, inputs, unseen)
            shifts += effects
        elif kind == CONDITIONAL:
            keys = groups.set_keys(equation, inputs)
        else:
            shifts += groups.absorbed_effects(equation, inputs)

    z = _predictors(equation, design, shifts)
    is_complete = every([*inputs.conditions, *(abs(each) < INF for each in z)])
    is_scored = every([is_complete, *_estimable(equation.aliasing, design)]).called("is_scored")
    if keys:
        results = groups.one_event(where(is_complete, z[0], NAN), keys)
    else:
        results = links.probabilities(family, z, columns) if family.classes else [links.mean(family, z, columns)]
    if variance.op != "constant" or variance.value:
        mean = groups.averaged(lambda eta: links.mean(family, [eta, *z[1:]], columns), z[0], variance).called("average")
        averages = [1 - clip(mean, 0, 1), clip(mean, 0, 1)] if family.classes else [mean]
        results = [where(variance > 0, *pair) for pair in zip(averages, results, strict=True)]
    inputs.settle()
    names = [f"p {label}" for label in equation.classes] or ["mean"]
    return Scoring(
        results=[where(is_scored, result, NAN).called(name) for result, name in zip(results, names, strict=True)],
        classes=list(equation.classes),
        formula=coding.formula if coding else None,
        matrix=[] if coding else reader.array_columns,
        optional=reader.optional,
        widths=inputs.widths,
    )


def _predictors(equation: Equation, design: Design | Columns, shifts: list[Node]) -> list[Node]:
    """Each channel's value. One has all the terms, even at 0, so that any missing value is noticed."""
    constants, slopes = equation.places.split(equation.theta)
    sign, found = float(np.ravel(equation.places.first_channel(np.ones(1)))[0]), []  # type: ignore[arg-type]
    dense = int(np.count_nonzero(slopes, axis=1).argmax())
    for channel, constant in enumerate(constants):
        addends = design.addends(slopes[channel], is_sparse=channel != dense) if channel < len(slopes) else []
        addends += [(shift, sign) for shift in shifts if channel == 0]
        found.append(summed(addends, constant).called("eta" if len(slopes) == 1 else f"eta {channel}"))
    return found


def _estimable(aliasing: Aliasing, design: Design | Columns) -> list[Node]:
    """A row must obey each relation among the fit's columns, as in `Aliasing.broken_by`."""
    tests, sizes = [], design.sizes() if aliasing else design
    for relation, slack in zip(aliasing.relations, aliasing.slack, strict=True):
        addends = design.addends(relation[1:], is_sparse=True)
        size = summed(sizes.addends(np.abs(relation[1:]), is_sparse=True), abs(relation[0]))
        tests.append(abs(summed(addends, relation[0]).called("aliasing")) <= slack + ROUNDING * size)
    return tests
