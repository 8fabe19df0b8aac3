"""The lines that a model's terms get in a table or a forest plot."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from logreg.data.formula import Coding, Column, Part, Term
from logreg.data.formula.contrasts import contrast_names
from logreg.data.formula.level_order import shown_order
from logreg.data.formula.levels import list_some
from logreg.inference.fit import Fit
from logreg.publication.terms import Overlaps, cells, is_curve, is_flag, listed, title_of, varied

TIMES = " × "
INTERACTION = "is an interaction"


class Line(NamedTuple):
    level: str
    column: int | None  # None for a reference level, and for a curve
    rows: str = "all"  # those that it counts: "all", "marked" by its column, the "rest" of its factor, or "none"


@dataclass(frozen=True)
class Entry:
    """A term, or a column of a model without a formula."""

    name: str  # as in the model
    title: str  # as shown
    variables: tuple[str, ...]
    columns: Sequence[int]
    lines: list[Line]
    is_curve: bool = False
    condition: str = ""  # the values of other variables at which its estimates hold
    cautions: tuple[str, ...] = ()  # why they are not plain comparisons
    within: str = ""  # the reference of a factor that is nested in others


def entries_of(fit: Fit, labels: Mapping[Any, Any], among: Iterable[int] | None = None) -> list[Entry]:
    """Without a formula there may be a million columns, so `among` can choose some first."""
    if fit.coding is None:
        names = enumerate(fit.columns) if among is None else ((j, fit.columns[j]) for j in among)
        return [Entry(name, str(labels.get(name, name)), (name,), [j], [Line("", j)]) for j, name in names]
    layout = _Layout(fit.coding, labels, "ratios of odds ratios" if fit.family.has_odds else "differences of effects")
    return [layout.entry(*pair) for pair in zip(fit.coding.terms, fit.coding.skips, strict=True)]


def label_keys(fits: Sequence[Fit]) -> list[Any]:
    """The names, and the pairs of a name and a level, that can be given a label."""
    known: list[Any] = []
    for fit in fits:
        known += [] if fit.coding else fit.columns
        known += [fit.outcome, *(term.name for term in (fit.coding.terms if fit.coding else ()))]
        for part in fit.coding.parts if fit.coding else ():
            names = dict.fromkeys((title_of(part), part.expression.label))
            known += [*names, *((name, level) for name in names for level in part.levels or (0, 1))]
    return known


def check_labels(fits: Sequence[Fit], labels: Mapping[Any, Any] | None) -> Mapping[Any, Any]:
    if not isinstance(labels, Mapping | None):
        raise ValueError(f"labels= must be a dict such as {{'age': 'Age, years', ('smoke', 1): 'Yes'}}, not {labels!r}")
    known = label_keys(fits) if labels else []
    for key in (key for key in labels or () if key not in known):
        alike = [each for each in dict.fromkeys(known) if isinstance(each, tuple) == isinstance(key, tuple)]
        alike.sort(key=lambda each: isinstance(key, tuple) and each[:1] != key[:1])
        raise ValueError(f"labels= names {key!r}, which is no term or (variable, level). There are {list_some(alike)}")
    return labels or {}


def chosen(models: Sequence[list[Entry]], terms: str | Sequence[str] | None) -> list[list[Entry]]:
    """Each model's entries that `terms` names, in its order. A variable that is not a term stands for all its terms."""
    if terms is None:
        return list(models)
    everything = [entry for entries in models for entry in entries]
    places: dict[str, int] = {}
    for at, name in enumerate([terms] if isinstance(terms, str) else terms):
        found = [entry for entry in everything if name in (entry.name, entry.title)]
        found = found or [entry for entry in everything if _squeezed(name) == _squeezed(entry.name)]
        found = found or [entry for entry in everything if name in entry.variables]
        if not found:
            names = list_some(list(dict.fromkeys(entry.name for entry in everything)))
            raise ValueError(f"terms= names {name!r}, which is not a term or a variable. The terms are {names}")
        places = {entry.name: at for entry in found} | places
    return [sorted((e for e in entries if e.name in places), key=lambda e: places[e.name]) for entries in models]


def _squeezed(name: object) -> str:
    return re.sub(r"\s", "", str(name))


class _Layout:
    def __init__(self, coding: Coding, labels: Mapping[Any, Any], interactions: str) -> None:
        self.coding, self.labels, self.interactions = coding, labels, interactions
        self.overlaps = Overlaps(coding)
        self.uses = Counter(name for name, _ in {(title_of(part), part.expression.label) for part in coding.parts})

    def title(self, part: Part) -> str:
        name, label = title_of(part), part.expression.label
        return str(self.labels.get(label, self.labels.get(name, name) if self.uses[name] == 1 else label))

    def level(self, part: Part, value: object) -> str:
        return str(self.labels.get((part.expression.label, value), self.labels.get((title_of(part), value), value)))

    def is_binary(self, part: Part) -> bool:
        node = part.expression.node
        return self.coding.variables[node.name].binary if isinstance(node, Column) else is_flag(part.expression)

    def entry(self, term: Term, skips: dict[int, int]) -> Entry:
        parts = [self.coding.parts[index] for index in skips]
        title = (f"{term.parameter}: " if term.parameter else "") + TIMES.join(map(self.title, parts))
        curved = any(map(is_curve, parts))
        lines = [Line("", None)] if curved else self.lines(term, skips)
        values = self.overlaps.held(skips)
        condition = listed(self.setting(*each) for each in values) if values else ""
        cautions = [] if curved else self.cautions(term, skips, values is None)
        title = str(self.labels.get(term.name, title))
        within = "" if curved else self.within(skips)
        return Entry(term.name, title, term.variables, term.columns, lines, curved, condition, tuple(cautions), within)

    def setting(self, part: Part, value: object) -> str:
        """Where log(x) or a spline in x is 0, x is not, so such a part keeps its own name whatever its label."""
        is_transformed = not (part.levels or part.expression.source)
        return f"{part.expression.label if is_transformed else self.title(part)} = {self.level(part, value)}"

    def within(self, skips: dict[int, int]) -> str:
        """What a nested factor's lines are compared with, since it has no line for its reference."""
        changed = [self.coding.parts[index] for index in varied(self.coding, skips)]
        if len(changed) != 1 or len(skips) == 1 or not (changed[0].levels and changed[0].is_marks(1)):
            return ""
        others = [self.title(part) for index in skips if (part := self.coding.parts[index]) is not changed[0]]
        return f"{self.setting(changed[0], changed[0].levels[0])} at the same level of {listed(others)}"

    def lines(self, term: Term, skips: dict[int, int]) -> list[Line]:
        parts = {index: self.coding.parts[index] for index in skips}
        marked = {index: part.is_marks(skips[index]) for index, part in parts.items()}
        ranks = {
            index: {at: rank for rank, at in enumerate(shown_order(part, self.coding))} if marked[index] else {}
            for index, part in parts.items()
        }
        is_counted = all(marked[index] or self.is_binary(part) for index, part in parts.items())
        rows = "marked" if is_counted else "none" if len(parts) > 1 or any(p.levels for p in parts.values()) else "all"
        found = [(choice, column, rows) for column, choice in cells(self.coding, term, skips)]
        lines: list[Line] = []
        if len(parts) == 1 and is_counted:
            ((index, part),) = parts.items()
            if skips[index]:
                found.append(({index: 0}, None, "rest"))  # type: ignore[arg-type]
            elif not part.levels:
                lines.append(Line(self.level(part, 0), None, "rest"))
        found.sort(key=lambda cell: [ranks[index].get(at, at) for index, at in cell[0].items()])
        for choice, column, rows in found:
            names = (self.piece(parts[index], skips[index], at) for index, at in choice.items())
            lines.append(Line(TIMES.join(filter(None, names)), column, rows))
        return lines

    def piece(self, part: Part, skip: int, at: int) -> str:
        if part.is_marks(skip):
            return self.level(part, part.levels[at])
        if part.levels:
            return contrast_names(part.contrast, part.levels)[at - skip]
        if self.is_binary(part):
            return self.level(part, 1)
        return part.names(0)[at].removeprefix(part.expression.label).strip("[]")

    def cautions(self, term: Term, skips: dict[int, int], overlaps: bool) -> list[str]:
        found, changed = [], varied(self.coding, skips)
        if term.parameter:
            return [f"is in the formula of {term.parameter}, and its coefficients are on the scale of that one's link"]
        for index, skip in skips.items():
            part = self.coding.parts[index]
            if part.levels and not part.is_marks(skip):
                found.append(f"has {part.contrast} contrasts, which do not compare a level with a reference")
            elif len(skips) == 1 and (tied := self.overlaps.tied_to(part)):
                found.append(f"cannot change without {listed(tied)}, so its estimate has no meaning alone")
        if not changed:
            found.append("has no reference level, so its estimates are each level's baseline, not comparisons")
        elif overlaps:
            found.append("overlaps other terms, so its estimates have no meaning alone")
        elif len(changed) > 1:
            references = [self.coding.parts[index] for index in changed if self.coding.parts[index].is_marks(1)]
            against = [self.setting(part, part.levels[0]) for part in references]
            suffix = f", against {listed(against)}" if against else ""
            found.append(f"{INTERACTION}, so its estimates are {self.interactions}{suffix}")
        return found
