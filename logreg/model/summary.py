"""A model's summary, as text for a terminal and as HTML for a notebook."""

import math
import textwrap
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING

import numpy as np

from logreg.inference.tables import Table, coefficient_table, cutpoint_table
from logreg.model.state import ERRORS

if TYPE_CHECKING:
    from logreg.model.model import Model

# A fit without standard errors may have a million columns; its summary lists this many.
LONGEST_LIST = 100
WIDTH = 100
FEW_CLUSTERS = 20

Facts = list[tuple[str, str]]
Grid = list[list[str]]  # the first row is the heading


@dataclass(frozen=True, repr=False)
class Summary:
    """Print it, or leave it as the last line of a notebook's cell."""

    title: str
    setting: Facts
    grids: list[Grid]
    quality: Facts
    notes: list[str]

    def __repr__(self) -> str:
        widths = [max(map(len, cells)) for cells in zip(*(r for g in self.grids for r in g), strict=True)]
        parts = [
            [self.title],
            _facts_as_text(self.setting),
            *(_grid_as_text(grid, widths) for grid in self.grids),
            _facts_as_text(self.quality),
            [line for note in self.notes for line in textwrap.wrap(note, WIDTH)],
        ]
        return "\n\n".join("\n".join(map(_printable, lines)) for lines in parts if lines)

    def __contains__(self, text: str) -> bool:
        return text in repr(self)

    def _repr_html_(self) -> str:
        parts = [
            f"<p><strong>{escape(self.title)}</strong></p>",
            _facts_as_html(self.setting),
            *map(_grid_as_html, self.grids),
            _facts_as_html(self.quality),
            *(f"<p>{escape(note)}</p>" for note in self.notes),
        ]
        # The classes keep a notebook from typesetting the text between two dollar signs.
        return '<div class="logreg-summary tex2jax_ignore mathjax_ignore">\n' + "\n".join(parts) + "\n</div>"


def summarise(model: "Model", level: float, method: str) -> Summary:
    table = coefficient_table(model, level, method)
    notes = _notes(model, table, method)
    shown = np.arange(len(model.names))
    if not model.has_errors and len(shown) > LONGEST_LIST:
        size = np.nan_to_num(np.abs(np.atleast_2d(model.coef))).max(axis=0)
        shown = np.sort(np.argsort(-size, kind="stable")[: min(LONGEST_LIST, np.count_nonzero(size))])
        notes.append(
            f"{np.count_nonzero(size):,} of {len(size):,} coefficients are not zero. "
            f"The {len(shown)} largest are shown; model.table() has them all."
        )
    if table.classes is None:
        grids = [_grid("", table, shown)]
    else:
        grids = [_grid(f"{c} vs {model.classes[0]}", table, shown, k) for k, c in enumerate(table.classes)]
    if model.cutpoints is not None:
        cutpoints = cutpoint_table(model, level, method)
        grids.append(_grid("Cutpoints", cutpoints, np.arange(len(cutpoints.names))))
    return Summary(title(model), _setting(model), grids, _quality(model), notes + model.state.notes)


def title(model: "Model") -> str:
    state = model.state
    if not model.family.classes:
        name = f"Regression with the likelihood {state.family!r}"
    else:
        name = f"{state.family.capitalize()} regression, {state.link} link"
    return name + (", Firth's method" if state.firth else "")


def _setting(model: "Model") -> Facts:
    state, coding = model.state, model.coding
    facts = [] if coding is None else [("Formula", coding.formula)]
    facts.append(("Outcome", _outcome(model)))
    if coding is not None and coding.references:
        facts.append(("Reference levels", ", ".join(f"{f} = {v}" for f, v in coding.references.items())))
    facts.append(("Rows used", _rows(model)))
    if state.classes:
        counts = zip(state.classes, state.class_counts, strict=True)
        facts.append(("Class totals", ", ".join(f"{label}: {count:,.10g}" for label, count in counts)))
    if state.weighting:
        kind = "counts" if state.weighting == "weights" else "sampling weights"
        facts.append(("Weights", f"{kind}, {state.total_weight:,.10g} in all"))
    for label, column in (("Trials", state.trials), ("Offset", state.offset)):
        if column is not None:
            facts.append((label, column or "given"))
    if state.alpha:
        facts.append(("Penalty", f"alpha = {state.alpha:g}, l1_ratio = {state.l1_ratio:g}"))
    if model.has_errors:
        clusters = f" ({state.n_clusters:,} clusters)" if state.n_clusters else ""
        facts.append(("Standard errors", ERRORS[state.errors] + clusters))
    return facts


def _outcome(model: "Model") -> str:
    name, classes = model.state.outcome, model.state.classes
    if model.state.trials is not None:
        return f"{name}, modelling the probability of a success"
    if model.state.family == "multinomial":
        return f"{name}, modelling each class against the baseline {classes[0]}"
    if model.state.family == "ordinal":
        return f"{name}, in the order {' < '.join(map(str, classes))}"
    return f"{name}, modelling P({name} = {classes[1]}) against {classes[0]}" if classes else name


def _rows(model: "Model") -> str:
    state = model.state
    if not state.n_dropped:
        return f"{state.n_obs:,}"
    causes = ", ".join(f"{column}: {count:,}" for column, count in state.dropped.items())
    return f"{state.n_obs:,}; {state.n_dropped:,} dropped for missing values ({causes})"


def _quality(model: "Model") -> Facts:
    pseudo = model.state.weighting == "sampling_weights"
    values = {
        "Log pseudo-likelihood" if pseudo else "Log-likelihood": model.loglik,
        "Deviance": model.deviance,
        "Null deviance": model.null_deviance,
        "AIC": model.aic,
        "BIC": model.bic,
    }
    facts = [(label, f"{value:.3f}") for label, value in values.items() if not math.isnan(value)]
    if not math.isnan(model.pseudo_r2):
        facts.append(("Pseudo-R² (McFadden)", f"{model.pseudo_r2:z.4f}"))
    return facts


def _notes(model: "Model", table: Table, method: str) -> list[str]:
    state = model.state
    notes = [state.no_errors or f"Intervals and tests: {table.caption}."]
    if not state.converged:
        notes.insert(0, f"NOT CONVERGED: stopped by max_iter after {state.n_iter} iterations.")
    if state.firth and method == "wald":
        notes.append('With few events or separation, method="profile" is more reliable.')
    if model.has_errors and state.n_clusters is not None and state.n_clusters < FEW_CLUSTERS:
        notes.append(f"With only {state.n_clusters} clusters, the standard errors may be far too small.")
    if state.aliased:
        notes.append(f"Aliased (collinear with earlier columns, so no estimate): {', '.join(state.aliased)}.")
    return notes


def _grid(heading: str, table: Table, shown: np.ndarray, predictor: int = 0) -> Grid:
    columns = {key: np.atleast_2d(values)[predictor] for key, values in table.columns.items()}
    body = [[table.names[j], *(_cell(key, values[j]) for key, values in columns.items())] for j in shown]
    return [[heading, *columns], *body]


def _cell(column: str, value: float) -> str:
    if math.isnan(value):
        return "aliased" if column == "coef" else ""
    if column == "z":
        return f"{value:.2f}"
    if column == "p":
        return "<1e-300" if value < 1e-300 else f"{value:.1e}" if value < 1e-4 else f"{value:.4f}"
    if value == 0:
        return "0"
    if 1e-3 <= abs(value) < 1e6:
        return f"{value:.4f}" if abs(value) >= 0.1 else f"{value:#.4g}"
    return f"{value:.3e}"


def _printable(line: str) -> str:
    """A label from a file must not steer the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in line)


def _facts_as_text(facts: Facts) -> list[str]:
    width = max(len(label) for label, _ in facts)
    return [f"{label:<{width}}  {value}" for label, value in facts]


def _grid_as_text(grid: Grid, widths: list[int]) -> list[str]:
    return ["  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip() for name, *cells in grid]


def _html_row(label: str, cells: list[str], tag: str = "td", align: str = "right") -> str:
    rest = "".join(f'<{tag} style="text-align: {align}">{escape(cell)}</{tag}>' for cell in cells)
    return f'<tr><th style="text-align: left">{escape(label)}</th>{rest}</tr>'


def _facts_as_html(facts: Facts) -> str:
    return "<table>" + "".join(_html_row(label, [value], align="left") for label, value in facts) + "</table>"


def _grid_as_html(grid: Grid) -> str:
    (heading, *titles), *body = grid
    rows = "\n".join(_html_row(name, cells) for name, *cells in body)
    return f"<table><thead>{_html_row(heading, titles, 'th')}</thead><tbody>\n{rows}\n</tbody></table>"
