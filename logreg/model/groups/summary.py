"""What the summary of a model with groups adds to the usual one."""

from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from logreg.data.formula.groups import ABSORBED, CONDITIONAL, MIXED
from logreg.data.groups import GroupedRows
from logreg.inference.groups import variances
from logreg.inference.groups.fit import GroupedFit
from logreg.model import summary
from logreg.model.display import Facts, Summary, cell
from logreg.model.short_groups import SHORT, bias_note

_KINDS = {
    MIXED: "with random effects",
    CONDITIONAL: "conditional on each set's total",
    ABSORBED: "with absorbed factors",
}


def title(fit: GroupedFit) -> str:
    return f"{summary.title(fit)}, {_KINDS[fit.kind]}"


def summarise(fit: GroupedFit, level: float, method: str | None) -> Summary:
    plain = summary.summarise(fit, level, method, has_null=False)
    sizes = ", ".join(f"{each.levels.name}: {size:,}" for each, size in zip(fit.groupings, fit.sizes, strict=True))
    label = {MIXED: "Groups", CONDITIONAL: "Sets", ABSORBED: "Absorbed levels"}[fit.kind]
    plain = replace(plain, title=title(fit), setting=[*plain.setting, (label, sizes)])
    if fit.kind != MIXED:
        return plain
    grid, blanks = [["Random effects", "sd", "", "", "", "lower", "upper"]], [""] * 3
    for group, term, sd, *limits in variances.variances(fit, level).itertuples(index=False):
        grid.append([f"{group}: {term}", cell("sd", sd), *blanks, *(cell("sd", x) for x in limits)])
    facts, notes = _correlations(fit)
    if shares := variances.intraclass(fit):
        facts.append(("Intraclass correlation", ", ".join(f"{name}: {share:.4f}" for name, share in shares.items())))
    return replace(
        plain,
        setting=[*plain.setting, ("Likelihood", _method(fit))],
        grids=[*plain.grids, grid],
        quality=facts + plain.quality,
        notes=plain.notes + notes,
    )


def _method(fit: GroupedFit) -> str:
    if fit.points == 1:
        return "Laplace's method"
    points = " × ".join([str(fit.points)] * len(fit.groupings[0].names))
    return f"adaptive quadrature, {points} points" + (", chosen by the fit" if fit.chose_points else "")


def _correlations(fit: GroupedFit) -> tuple[Facts, list[str]]:
    """The correlations as facts, and a note on each estimate that is on its boundary."""
    facts: Facts = []
    notes: list[str] = []
    for grouping, effects in zip(fit.groupings, fit.effects, strict=True):
        group, names, blocks, said = grouping.levels.name, grouping.names, grouping.blocks, len(notes)
        matrix = variances.correlation_matrix(effects)
        for name in np.array(names)[~effects.root.any(axis=1)]:
            notes.append(f"The variance of {group}: {name} is zero: the groups differ in it no more than by chance.")
        for j, k in combinations(range(len(names)), 2):
            if blocks[j] == blocks[k] and not np.isnan(matrix[j, k]):
                facts.append((f"Correlation in {group}", f"{names[j]} with {names[k]}: {matrix[j, k]:z.4f}"))
                if abs(matrix[j, k]) == 1:
                    notes.append(
                        f"The correlation of {names[j]} and {names[k]} in {group} is {matrix[j, k]:+.0f}, on its "
                        "boundary: the data show only one way in which the groups differ in these."
                    )
        if said == len(notes) and not effects.root.any(axis=0).all():
            notes.append(f"The random effects of {group} are on a boundary: one is a combination of the others.")
    return facts, notes


def notes_on(rows: GroupedRows, found: Any, columns: list[str], trials: float, sizes: list[int]) -> list[str]:
    """What was dropped, what the groups absorb, and whether they are too short for the method."""
    names, notes = [factor.name for factor in rows.factors], []
    if rows.kind == MIXED:
        if found.points == 1 and 0 < trials < SHORT / 4 * max(sizes):
            notes.append(
                "The groups are short, and Laplace's method can be far off for those, above all in a variance."
            )
        if found.doubt:
            notes.append(
                "The variances are so large that the quadrature has not quite settled: more points would move the "
                f"estimates by up to {found.doubt:.1g} standard errors."
            )
        return notes
    if dropped := np.count_nonzero(~found.kept):
        lost = [(factor.size - size, factor.name) for factor, size in zip(rows.factors, sizes, strict=True)]
        if rows.kind == CONDITIONAL:
            notes.append(f"Left out for having one outcome only: {lost[0][0]:,} of the sets, with {dropped:,} rows.")
        else:
            levels = ", ".join(f"{count:,} of the levels of {name}" for count, name in lost if count)
            notes.append(
                f"Left out because the absorbed factors alone predict their outcome: {dropped:,} rows"
                + (f", and with them {levels}, which have one outcome only." if levels else ".")
            )
    factors = " and ".join(names)
    for j, terms in zip(*found.aliasing, strict=True):
        if others := [columns[k] for k in np.flatnonzero(terms[1:])]:
            notes.append(f"Within the groups of {factors}, {columns[j]} is a combination of {', '.join(others[:6])}.")
        elif rows.kind == CONDITIONAL:
            notes.append(f"{columns[j]} is constant within every set of {factors}, so it has no estimate.")
        else:
            notes.append(f"{columns[j]} is absorbed by {factors}, so it has no estimate.")
    if rows.kind == ABSORBED and trials:
        notes += bias_note(names[np.argmax(sizes)], max(sizes), trials)
    return notes
