"""What each odds ratio means, in a sentence."""

import math
from typing import Any, NamedTuple

from logreg.data.formula import Call, Coding, Column, Part
from logreg.data.formula.level_order import shown_columns
from logreg.inference.fit import Fit
from logreg.plots.forest import strongest
from logreg.publication.members import members
from logreg.publication.terms import Overlaps, cells, is_curve, listed, name_of, varied

MOST_SENTENCES = 200
STEPS = {
    "log": "each 2.718-fold increase in {}",
    "log2": "each doubling of {}",
    "log10": "each tenfold increase in {}",
    "center": "each increase of 1 in {}",
    "scale": "each increase of one standard deviation in {}",
}
NO_MEANING = "so its ratio has no meaning alone; see the plots of the effects."


class Meaning(NamedTuple):
    name: str
    ratio: str
    interval: str
    sentence: str


def meanings(fit: Fit, ratios: Any) -> list[Meaning]:
    """A line for each row of the table of odds ratios, or for the strongest of very many."""
    columns, overlaps, found = fit.columns, Overlaps(fit.coding) if fit.coding else None, []
    positions = strongest(ratios["odds_ratio"].to_numpy(), MOST_SENTENCES).tolist()
    for position in _in_order_shown(fit, positions):
        values, (k, column) = ratios.iloc[position], divmod(position, len(columns))
        ratio, name = values["odds_ratio"], columns[column]
        if fit.family.outcome == "nominal":
            name = f"{fit.classes[k + 1]}: {name}"
        if math.isnan(ratio):
            found.append(Meaning(name, "", "", "No estimate: this column is a combination of earlier ones."))
            continue
        interval = f"{number(values['lower'])} to {number(values['upper'])}" if "lower" in values else ""
        found.append(
            Meaning(name, number(ratio), interval, _sentence(fit, overlaps, column, _odds(fit, k), number(ratio)))
        )
    return found


def _in_order_shown(fit: Fit, positions: list[int]) -> list[int]:
    if fit.coding is None:
        return positions
    ranks, width = {column: rank for rank, column in enumerate(shown_columns(fit.coding))}, len(fit.columns)
    return sorted(positions, key=lambda position: (position // width, ranks[position % width]))


def cautions(fit: Fit, ratios: Any) -> list[str]:
    """What a reader must know before reading the ratios, or why there are none."""
    if ratios is None:
        kind = "a likelihood of its own" if fit.family.is_derived else f"the {fit.family.link} link"
        return [f"This model uses {kind}, so its coefficients are not log-odds and it has no odds ratios."]
    if not len(ratios):
        return ["This model has no predictors, so it has no odds ratios."]
    notes = [
        "The odds of an event are its probability divided by that of the alternative. A ratio "
        "above 1 raises them and one below 1 lowers them; it is not a ratio of probabilities. Each sentence "
        "compares rows that are alike in the model's other variables, and describes an association, which "
        "need not be a cause."
    ]
    if members(fit)[0].group_kind:
        notes.append("The rows compared are also in the same group, so a ratio is about change within a group.")
    if "lower" in ratios:
        notes.append("Where an interval includes 1, the data do not settle the direction.")
    elif fit.penalised:
        notes.append("A penalty or a bound holds these ratios back, so they have no intervals.")
    if fit.aliased:
        notes.append("Some columns have no estimate, and the ratios of those they repeat include their effect.")
    if len(ratios) > MOST_SENTENCES:
        notes.append(f"These are the {MOST_SENTENCES} of {len(ratios):,} ratios that are furthest from 1.")
    return notes


def number(ratio: float) -> str:
    """Three digits, or enough to show two digits of the distance from 1."""
    if 0 < abs(ratio - 1) < 0.1:
        return f"{ratio:.{min(15, 1 - math.floor(math.log10(abs(ratio - 1))))}f}"
    return f"{ratio:,.0f}" if 999.5 <= ratio < 1e6 else f"{ratio:#.3g}".removesuffix(".")


def _odds(fit: Fit, k: int) -> str:
    outcome, classes = fit.outcome, fit.classes
    if fit.family.outcome == "ordered":
        return f"odds of {outcome} being above any given level"
    if fit.family.outcome == "nominal":
        return f"odds of {outcome} = {classes[k + 1]} against {classes[0]}"
    if not classes:
        return f"odds of the mean share of {outcome}"
    return "odds of a success" if fit.trials is not None else f"odds of {outcome} = {classes[1]}"


def _sentence(fit: Fit, overlaps: Overlaps | None, column: int, odds: str, ratio: str) -> str:
    if overlaps is None:
        return f"The {odds} are multiplied by {ratio} for each increase of 1 in {fit.columns[column]}."
    coding = overlaps.coding
    skips, chosen = _locate(coding, column)
    for index in skips:
        if reason := _not_alone(overlaps, coding.parts[index]):
            return reason
        if (part := coding.parts[index]).levels and not part.is_marks(skips[index]):
            return f"This is one of the {part.contrast} contrasts of {name_of(part)}, {NO_MEANING}"

    changed = varied(coding, skips)
    within = [index for index in skips if index not in changed]
    levels = [f"{name_of(coding.parts[i])} is {coding.parts[i].levels[chosen[i]]}" for i in within]
    if not changed:
        where = listed(levels + ["every other term is 0"] * (len(coding.terms) > 1))
        if coding.intercept or fit.family.outcome == "ordered":
            return f"The {odds} are {ratio} times those of the baseline when {where}."
        return f"Not a ratio, as the model has no intercept: the {odds} are {ratio} when {where}."
    if (values := overlaps.held(skips)) is None:
        return f"This column overlaps other terms, {NO_MEANING}"
    levels += [f"{name_of(part)} is {value}" for part, value in values]
    provided = f", when {listed(levels)}" if levels else ""
    *others, last = (_change(coding.parts[index], chosen[index]) for index in changed)
    if not others:
        return f"The {odds} are multiplied by {ratio} {last}{provided}."
    if len(others) == 1:
        subject = f"The odds ratio {others[0]}"
    else:
        subject = f"The interaction of the odds ratios {listed(others)}"
    return f"{subject} is itself multiplied by {ratio} {last}{provided}."


def _locate(coding: Coding, column: int) -> tuple[dict[int, int], dict[int, int]]:
    """The column's term, as its parts' skips, and which level of each part the column stands for."""
    pairs = zip(coding.terms, coding.skips, strict=True)
    term, skips = next((term, skips) for term, skips in pairs if column in term.columns)
    return skips, next(chosen for each, chosen in cells(coding, term, skips) if each == column)


def _not_alone(overlaps: Overlaps, part: Part) -> str | None:
    """Why this part cannot change while the rest of the model stays the same, if it cannot."""
    columns = part.expression.columns
    if is_curve(part):
        return f"This is one of {part.width} pieces of the curve in {listed(columns)}, {NO_MEANING}"
    if tied := overlaps.tied_to(part):
        return f"{name_of(part)} cannot change without {listed(tied)}, {NO_MEANING}"
    return None


def _change(part: Part, level: int) -> str:
    if part.levels:
        return f"for {name_of(part)} = {part.levels[level]} rather than {part.levels[0]}"
    node = part.expression.node
    # With a further argument, such as another base, the call means something else.
    is_usual = "," not in part.expression.label
    if isinstance(node, Call) and node.function in STEPS and is_usual and isinstance(node.arguments[0], Column):
        return "for " + STEPS[str(node.function)].format(node.arguments[0].name)
    return f"for each increase of 1 in {name_of(part)}"
