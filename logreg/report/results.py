"""The report's tables: odds ratios, adjusted risks, checks and scores. Each says why if the model cannot give it."""

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from logreg.data.formula.levels import as_level
from logreg.inference.checks.finding import BAD
from logreg.inference.estimability import collecting_reasons
from logreg.inference.fit import Fit
from logreg.model.evaluation import evaluate
from logreg.model.model import Model, fit_of
from logreg.publication.estimates import Estimate, printed
from logreg.publication.layout import entries_of
from logreg.publication.members import has_rows
from logreg.publication.table import table

MOST_VARIABLES, MOST_LEVELS, MOST_LINES, MOST_CRUDE_FITS = 20, 20, 200, 30
ROUNDS = 200
_SMALL = 200_000  # rows times parameters, up to which the bootstrap runs unasked
_SCORES = {
    "auc": "AUC",
    "calibration_slope": "Calibration slope",
    "calibration_intercept": "Calibration intercept",
    "calibration_in_the_large": "Calibration in the large",
    "log_loss": "Log loss",
    "brier": "Brier score",
    "accuracy": "Accuracy",
    "rmse": "Root mean squared error",
    "mae": "Mean absolute error",
}


class Sheet(NamedTuple):
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    numbers: range  # the columns that hold them


def left_out(name: str, reason: Exception) -> str:
    return f"{name} is left out: {str(reason).rstrip('.')}."


class Section:
    def __init__(self) -> None:
        self.sheets: list[Sheet] = []
        self.notes: list[str] = []
        self.html = ""  # which has escaped its own text

    @contextmanager
    def trying(self, name: str) -> Iterator[None]:
        """A refusal, or a warning of a gap, becomes a note."""
        with collecting_reasons() as reasons:
            try:
                yield
            except ValueError as reason:
                self.notes.append(left_out(name, reason))
        self.notes += [f"{name} has gaps. {reason}" for reason in reasons[:1]]


def journal_table(model: Model, level: float, method: str | None) -> Section:
    section, fit = Section(), fit_of(model)
    if len(fit.columns) > MOST_LINES:
        section.notes.append(f"The model has more than {MOST_LINES} columns; logreg.table shows the terms you choose.")
    elif fit.columns:
        crude = has_rows(fit) and 1 < len(entries_of(fit, {})) <= MOST_CRUDE_FITS
        with section.trying("The table"):
            section.html = table(model, crude=crude, level=level, method=method)._repr_html_()
    return section


def adjusted(model: Model, level: float) -> Section:
    section, fit = Section(), fit_of(model)
    if not has_rows(fit):
        section.notes += ["These need the rows of the fit, which a saved model does not hold."] * bool(fit.variables)
        return section
    if len(fit.variables) > MOST_VARIABLES:
        section.notes.append(f"The first {MOST_VARIABLES} variables; model.margins() and model.compare() give any.")
    rows: list[list[str]] = []
    for name in fit.variables[:MOST_VARIABLES]:
        with section.trying(name):
            rows += _adjusted_rows(model, name, level)
    limits = f" ({100 * level:g}% CI)" * (fit.covariance is not None)
    measures = ("Risk, %", "Difference, points", "Risk ratio") if fit.classes else ("Mean", "Difference", "Ratio")
    labels = ["Variable", *["Class"] * (len(fit.classes) > 2), "Value"]
    if rows:
        headings = [*labels, *(measure + limits for measure in measures)]
        section.sheets.append(Sheet(headings, rows, range(len(labels), len(headings))))
    return section


def _adjusted_rows(model: Model, name: str, level: float) -> list[list[str]]:
    fit = fit_of(model)
    if fit.coding and len(fit.coding.variables[name].levels) > MOST_LEVELS:
        raise ValueError(f"it has more than {MOST_LEVELS} levels. model.margins() and model.compare() give them all")
    margins = model.margins(name, level=level)
    values = list(margins.index.get_level_values(-1).unique())
    is_factor = fit.coding is not None and fit.coding.variables[name].kind == "factor"
    is_number = not is_factor and not any(isinstance(as_level(value), str | bool) for value in values)  # else bands
    given = values if is_number else None
    compared = [model.compare(name, given, level=level)]
    if (margins["estimate"].dropna() > 0).all():
        compared.append(model.compare(name, given, scale="ratio", level=level))
    scale, digits = (100, 1) if fit.classes else (1, 3)
    rows: list[list[str]] = []
    for key, margin in margins.iterrows():
        *labels, value = key if isinstance(key, tuple) else (key,)
        cells = [_cell(margin * scale, False, digits), "", ""]
        for at, frame in enumerate(compared):
            reference = _reference(values, frame.index.get_level_values(-1)[0])
            contrast = f"{as_level(value)} vs {reference}"
            if as_level(value) == reference:
                cells[1 + at] = "reference"
            else:
                found = frame.loc[(*labels, contrast) if labels else contrast]
                cells[1 + at] = _cell(found, True, 2) if at else _cell(found * scale, False, digits)
        rows.append(["" if rows else name, *map(str, labels), f"{value:.6g}" if is_number else str(value), *cells])
    return rows


def _reference(values: list, contrast: str) -> Any:
    return max((each for each in map(as_level, values) if contrast.endswith(f" vs {each}")), key=lambda v: len(str(v)))


def _cell(row: Any, is_ratio: bool, digits: int) -> str:
    limits = (row.get(key, math.nan) for key in ("estimate", "lower", "upper"))
    return printed(Estimate("estimate", *limits), is_ratio, digits)


def checks(model: Model) -> Section:
    section = Section()
    with section.trying("The table of checks"):
        (headings, *rows), notes = model.check().shown()
        section.sheets.append(
            Sheet([each if each in ("df", "p") else each.title() for each in headings], rows, range(2, 5))
        )
        section.notes += notes
    return section


def alarms(findings: Section) -> list[str]:
    """The checks that fail badly, for the top of the page."""
    failed = [row for sheet in findings.sheets for row in sheet.rows if row[-2] == BAD]
    return [f"{check}{f' of {term}' * bool(term)}: {finding}" for check, term, *_, finding in failed]


def scores(model: Model, level: float, bootstrap: int | None, seed: int) -> Section:
    section, fit = Section(), fit_of(model)
    if fit.training is None:
        return section
    columns: dict[str, dict[str, str]] = {}
    with section.trying("The table of scores"):
        found = evaluate(model, level=level)
        frame = found.to_frame().dropna(subset="estimate")
        limits = f" ({100 * level:g}% CI)" * bool(frame["lower"].notna().any())
        columns[f"On the rows of the fit{limits}"] = {name: _cell(row, False, 3) for name, row in frame.iterrows()}
        section.notes += found.notes
    if rounds := _default_rounds(fit) if bootstrap is None else bootstrap:
        with section.trying("The correction for optimism"), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Of the bootstrap samples")  # its notes say the same
            frame = model.validate(bootstrap=rounds, seed=seed)
            for key, title in (("optimism", "Optimism"), ("se", "se"), ("corrected", "Corrected")):
                columns[title] = {
                    name: printed(Estimate("estimate", v), False, 3) for name, v in frame[key].dropna().items()
                }
            section.notes += frame.attrs["notes"]
    elif bootstrap is None and fit.training.groups is None:
        section.notes.append(f"To correct these for optimism, ask for the report with {ROUNDS} bootstrap rounds.")
    names = dict.fromkeys(name for column in columns.values() for name in column)
    rows = [[_score_name(name), *(column.get(name, "") for column in columns.values())] for name in names]
    if rows:
        section.sheets.append(Sheet(["Score", *columns], rows, range(1, 1 + len(columns))))
    return section


def _default_rounds(fit: Fit) -> int:
    is_plain = not fit.penalised and not fit.firth and not fit.group_kind
    return ROUNDS if is_plain and fit.columns and fit.n_obs * len(fit.theta) <= _SMALL else 0


def _score_name(name: str) -> str:
    key, bracket, label = name.partition("[")
    return _SCORES.get(key, key) + (f", {label[:-1]} against the rest" if bracket else "")
