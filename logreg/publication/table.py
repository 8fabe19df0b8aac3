"""`logreg.table`: one or more models' lines, side by side."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from logreg.errors import ConvergenceError, SeparationError, is_whole
from logreg.inference.fit import Fit
from logreg.model.model import Model, fit_of
from logreg.publication import notes
from logreg.publication.counts import Counts
from logreg.publication.crude import CrudeFits
from logreg.publication.estimates import Estimate, Estimates, printed, printed_p
from logreg.publication.grid import MARK, Grid
from logreg.publication.layout import Entry, Line, check_labels, chosen, entries_of
from logreg.publication.members import has_rows
from logreg.publication.result import ResultTable
from logreg.publication.terms import listed

MOST_LINES = 5000

Key = tuple[str, str, int]  # a line's title and level, and how many before it in its model have the same


class Style(NamedTuple):
    level: float
    method: str | None
    exponentiate: bool | None
    digits: int
    p_values: bool


class Column(NamedTuple):
    heading: tuple[str, ...]
    cells: dict[Key, str]


def table(
    *models: Model,
    crude: bool = False,
    names: Sequence[str] | None = None,
    terms: str | Sequence[str] | None = None,
    labels: Mapping[Any, str] | None = None,
    level: float = 0.95,
    method: str | None = None,
    digits: int = 2,
    p_values: bool = False,
    exponentiate: bool | None = None,
) -> ResultTable:
    """The table that journals print: each level's rows and events, and its odds ratio with an interval.

    Args:
        models: One model, or several to set side by side.
        crude: Add the estimates from fitting each term alone, on the same rows with the same weights and design.
        names: A heading for each model.
        terms: The terms or variables to show, in this order. The others are named in a note.
        labels: Text to show in place of names and levels, as {"age": "Age, years", ("smoke", 1): "Yes"}.
        level: The intervals' confidence level.
        method: "wald" or "profile"; by default that of the model's summary.
        digits: Decimal places. An estimate gets more if it could not be told from its limits or from 0.
        p_values: Add a column of p-values to each column of estimates.
        exponentiate: Show exp(coefficient). By default only the logit link does, whose odds ratios these are.
    """
    if len(models) == 1 and isinstance(models[0], list | tuple):
        models = tuple(models[0])
    fits = [fit_of(model, "logreg.table") for model in models]
    if not fits:
        raise ValueError("logreg.table needs at least one model from logreg.fit")
    if not is_whole(digits, 0, 12):
        raise ValueError(f"digits= must be a whole number from 0 to 12, not {digits!r}")
    style, labels = Style(level, method, exponentiate, digits, p_values), check_labels(fits, labels)
    everything = [entries_of(fit, labels) for fit in fits]
    shown = chosen(everything, terms)
    if not 0 < (n_lines := max(sum(len(entry.lines) for entry in entries) for entries in shown)) <= MOST_LINES:
        advice = "Choose some with terms=, or use model.table()" if n_lines else "It needs a predictor"
        raise ValueError(f"The table would have {n_lines:,} lines, and it may have 1 to {MOST_LINES:,}. {advice}")
    panels = [Panel(*each, style) for each in zip(_names(names, len(fits), crude), fits, shown, strict=True)]
    columns = _columns(panels, crude)
    keys = _merged([list(panel.lines) for panel in panels])
    cautions = _cautions(panels)
    said = [_key(panels, crude)]
    for panel, entries in zip(panels, everything, strict=True):
        kept = {entry.name for entry in panel.entries}
        left_out = [entry.title for entry in entries if entry.name not in kept]
        about = notes.about_model(panel.estimates, labels.get(panel.fit.outcome, panel.fit.outcome), left_out)
        said.append(" ".join([f"{panel.name}."] * (len(panels) > 1) + about + panel.failures))
    said += [f"{MARK} {title} {caution}." for title, own in cautions.items() for caution in own]
    body = [
        [title, level, *(column.cells.get((title, level, n), "") for column in columns)] for title, level, n in keys
    ]
    grid = Grid([("Variable",), ("Level",), *(column.heading for column in columns)], body, said, set(cautions))
    return ResultTable(grid, [record for panel in panels for record in panel.records])


def _names(names: Sequence[str] | None, n_models: int, crude: bool) -> list[str]:
    if names is None:
        return [f"Model {k + 1}" for k in range(n_models)] if n_models > 1 else ["Adjusted" if crude else ""]
    given = [names] if isinstance(names, str) else list(map(str, names))
    if len(given) != n_models or len({*given, *["Crude"] * crude}) < n_models + crude:
        raise ValueError(f"names= needs a different name for each of the {n_models} model(s), not {names!r}")
    return given


class Panel:
    """One model's part of the table."""

    def __init__(self, name: str, fit: Fit, entries: list[Entry], style: Style) -> None:
        self.name, self.fit, self.entries, self.style = name, fit, entries, style
        self.is_ratio = fit.family.has_odds if style.exponentiate is None else bool(style.exponentiate)
        self.measure = "Coefficient" if not self.is_ratio else "OR" if fit.family.has_odds else "exp(coefficient)"
        self.estimates = self._estimates_of(fit)
        self.counts = Counts(fit) if has_rows(fit) else None
        self.lines: dict[Key, tuple[Entry, Line]] = {}
        for entry in entries:
            for line in entry.lines:
                free = next(n for n in range(MOST_LINES) if (entry.title, line.level, n) not in self.lines)
                self.lines[entry.title, line.level, free] = entry, line
        self.records: list[dict[str, Any]] = []
        self.failures: list[str] = []

    def _estimates_of(self, fit: Fit) -> Estimates:
        return Estimates(fit, self.style.level, self.style.method, self.is_ratio)

    def count_columns(self) -> list[Column]:
        if self.counts is None:
            return []
        cells = {key: self.counts.printed(*pair) for key, pair in self.lines.items()}
        headings = enumerate(self.counts.headings)
        return [Column((heading,), {key: row[at] for key, row in cells.items()}) for at, heading in headings]

    def adjusted_columns(self) -> list[Column]:
        return list(self._columns(self.name, {entry.name: self.estimates for entry in self.entries}))

    def crude_columns(self, name: str, entries: list[Entry]) -> list[Column]:
        fits, sources, shared = CrudeFits(self.fit), {}, {}
        for entry in entries:
            try:
                if (columns := fits.columns_for(entry)) not in shared:
                    shared[columns] = self._estimates_of(fits.of(entry))
                sources[entry.name] = shared[columns]
            except SeparationError:
                self.failures.append(f"{entry.title} has no crude estimate: alone it separates the outcomes.")
            except (ConvergenceError, ValueError) as reason:
                self.failures.append(f"{entry.title} has no crude estimate: {str(reason).rstrip('.')}.")
        return list(self._columns(name, sources))

    def _columns(self, name: str, sources: dict[str, Estimates]) -> Iterator[Column]:
        fit, style = self.fit, self.style
        has_intervals = any(source.fit.covariance is not None for source in sources.values())
        measure = self.measure + f" ({100 * style.level:g}% CI)" * has_intervals
        for k, label in enumerate(self.estimates.table.classes or [None]):
            values: dict[Key, Estimate] = {}
            for key, (entry, line) in self.lines.items():
                if entry.name in sources:
                    values[key] = value = sources[entry.name].of(entry, line, fit.columns, k)
                    place = {"model": name, **({} if label is None else {"class": label}), "term": entry.name}
                    counts = self.counts.numbers(entry, line) if self.counts else {}
                    self.records.append(place | {"variable": key[0], "level": key[1]} | value._asdict() | counts)
            above = tuple(filter(None, (name, "" if label is None else f"{label} vs {fit.classes[0]}")))
            cells = {key: v._replace(p=math.nan) if style.p_values else v for key, v in values.items()}
            yield Column((*above, measure), {key: printed(v, self.is_ratio, style.digits) for key, v in cells.items()})
            if style.p_values and has_intervals:
                yield Column((*above, "p"), {key: printed_p(value.p) for key, value in values.items()})


def _columns(panels: list[Panel], crude: bool) -> list[Column]:
    """Counts and crude estimates come once if the models agree on them, and otherwise before each model."""
    counts = [panel.count_columns() for panel in panels]
    crudes = [panel.crude_columns("Crude", panel.entries) if crude else [] for panel in panels]
    shared = _joined([[*own, *more] for own, more in zip(counts, crudes, strict=True) if own])
    if shared is not None and len({panel.fit.n_obs for panel in panels}) == 1:
        seen: set[tuple] = set()
        for panel in panels:
            places = [(r["model"], r.get("class"), r["variable"], r["level"]) for r in panel.records]
            panel.records = [record for record, place in zip(panel.records, places, strict=True) if place not in seen]
            seen.update(places)
        return shared + [column for panel in panels for column in panel.adjusted_columns()]
    columns = []
    for panel, own, more in zip(panels, counts, crudes, strict=True):
        panel.records = [record | {"model": f"{panel.name}, crude"} for record in panel.records]
        columns += [Column((panel.name, *column.heading), column.cells) for column in (*own, *more)]
        columns += panel.adjusted_columns()
    return columns


def _joined(groups: list[list[Column]]) -> list[Column] | None:
    """The models' columns as one set, or None if they differ in a heading or in a cell that two of them have."""
    joined = [Column(column.heading, {}) for column in (groups[0] if groups else ())]
    for group in groups:
        if [column.heading for column in group] != [column.heading for column in joined]:
            return None
        for ours, theirs in zip(joined, group, strict=True):
            if any(ours.cells.setdefault(key, cell) != cell for key, cell in theirs.cells.items()):
                return None
    return joined


def _merged(orders: list[list[Key]]) -> list[Key]:
    """All models' lines. A new title goes last, and a new level after the one that it follows in its own model."""
    titles: dict[str, list[Key]] = {}
    for keys in orders:
        # Levels that another model lacks altogether, such as bands beside a slope, follow that model's lines.
        known = {key[0] for key in keys if key in titles.get(key[0], ())}
        places = {title: len(own) for title, own in titles.items() if title not in known}
        for key in keys:
            own, place = titles.setdefault(key[0], []), places.get(key[0], 0)
            if key not in own:
                own.insert(place, key)
            places[key[0]] = own.index(key) + 1
    return [key for keys in titles.values() for key in keys]


def _cautions(panels: list[Panel]) -> dict[str, list[str]]:
    """For each title, what must be said of it. With several models, each caution names those that it is about."""
    found: dict[tuple[str, str], list[str]] = {}
    for panel in panels:
        for entry in panel.entries:
            for caution in notes.cautions(panel.fit, entry):
                found.setdefault((entry.title, caution), []).append(panel.name)
    by_title: dict[str, list[str]] = {}
    for (title, caution), names in found.items():
        by_title.setdefault(title, []).append(caution + f" ({listed(names)})" * (len(names) < len(panels)))
    return by_title


def _key(panels: list[Panel], crude: bool) -> str:
    words = ["OR: odds ratio."] * any(panel.measure == "OR" for panel in panels)
    words += ["CI: confidence interval."] * (crude or any(panel.fit.covariance is not None for panel in panels))
    lines = [pair for panel in panels for pair in panel.lines.values()]
    if any(line.rows == "all" and not entry.is_curve for entry, line in lines):
        words.append("A number's estimate is for an increase of 1.")
    if crude:
        words.append("Crude: each variable alone (an interaction with its variables), on the same rows.")
        is_survey = any(panel.fit.weighting == "sampling_weights" for panel in panels)
        words += ["Each crude fit has its own degrees of freedom."] * is_survey
        words += ["Crude estimates have no penalty."] * any(panel.fit.penalised for panel in panels)
    return " ".join(words)
