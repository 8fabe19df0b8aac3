"""What a model's summary says."""

import math
from dataclasses import replace

import numpy as np

from logreg.inference.fit import Fit
from logreg.inference.hypotheses import overall_test
from logreg.inference.parameters import edge_notes, parameter_table
from logreg.inference.tables import Table, coefficient_table, cutpoint_table
from logreg.model.checks import alarms
from logreg.model.display import Facts, Grid, Summary, cell

# A fit without standard errors may have a million columns; its summary lists this many.
LONGEST_LIST = 100
FEW_CLUSTERS = 20


def summarise(fit: Fit, level: float, method: str | None, has_null: bool = True) -> Summary:
    """`has_null` says that the null model is this one without its slopes, as it is unless there are groups."""
    table = coefficient_table(fit, level, method)
    notes = _notes(fit, table)
    shown = np.arange(len(fit.names))
    if fit.covariance is None and len(shown) > LONGEST_LIST:
        size = np.nan_to_num(np.abs(np.atleast_2d(fit.coef))).max(axis=0)
        shown = np.sort(np.argsort(-size, kind="stable")[: min(LONGEST_LIST, np.count_nonzero(size))])
        notes.append(
            f"{np.count_nonzero(size):,} of {len(size):,} coefficients are not zero. "
            f"The {len(shown)} largest are shown; model.table() has them all."
        )
    elif fit.coding is not None:
        from logreg.data.formula.level_order import shown_columns

        slopes = np.flatnonzero(np.atleast_2d(fit.positions)[0] >= fit.family.channels)
        shown[slopes] = slopes[shown_columns(fit.coding)]
    if table.classes is None:
        grids = [_grid("", table, shown)]
    else:
        grids = [_grid(f"{c} vs {fit.classes[0]}", table, shown, k) for k, c in enumerate(table.classes)]
    if len(fit.places.of_cutpoints()):
        cutpoints = cutpoint_table(fit, level, method)
        grids.append(_grid("Cutpoints", cutpoints, np.arange(len(cutpoints.names))))
    for row, is_held in zip(grids[0][1:], fit.at_edge[fit.positions[shown]] if fit.edges else (), strict=False):
        row[1] = "at edge" if is_held else row[1]
    if fit.family.parameters and (further := parameter_table(fit, level, method)).names:
        blank = np.full(len(further.names), np.nan)
        columns = {"estimate": further.columns["estimate"]}
        columns |= {key: further.columns.get(key, blank) for key in list(table.columns)[1:]}
        grids.append(_grid("Parameters", replace(further, columns=columns), np.arange(len(blank))))
    test = overall_test(fit, table.method, has_null)
    quality = _quality(fit) + [("Test of all slopes", str(test))] * (test is not None)
    return Summary(title(fit), _setting(fit), grids, quality, notes + fit.notes + alarms(fit))


def title(fit: Fit) -> str:
    if fit.family.is_derived:
        name = f"Regression with the {'likelihood' if fit.family.is_likelihood else 'loss'} {fit.family.name!r}"
    else:
        name = f"{fit.family.name.capitalize()} regression, {fit.family.link} link"
    return name + (", Firth's method" if fit.firth else "")


def _setting(fit: Fit) -> Facts:
    coding = fit.coding
    facts = [] if coding is None else [("Formula", coding.formula)]
    for side in () if coding is None else coding.further:
        link = next(each.link for each in fit.family.parameters if each.name == side.parameter)
        facts.append((f"Formula of {side.parameter}", f"{side.text.strip()} ({link} link)"))
    facts.append(("Outcome", _outcome(fit)))
    if coding is not None and coding.references:
        facts.append(("Reference levels", ", ".join(f"{f} = {v}" for f, v in coding.references.items())))
    facts.append(("Rows used", _rows(fit)))
    if fit.classes:
        counts = zip(fit.classes, fit.class_counts, strict=True)
        facts.append(("Class totals", ", ".join(f"{label}: {_total(count)}" for label, count in counts)))
    if fit.weighting:
        kind = "counts" if fit.weighting == "weights" else "sampling weights"
        facts.append(("Weights", f"{kind}, {_total(fit.total_weight)} in all"))
    for label, column in (("Trials", fit.trials), ("Offset", fit.offset)):
        if column is not None:
            facts.append((label, column or "given"))
    if fit.alpha:
        scaling = ", on standardised columns" * fit.standardized
        facts.append(("Penalty", f"alpha = {fit.alpha:g}, l1_ratio = {fit.l1_ratio:g}{scaling}"))
    if fit.cv is not None:
        whole = " of whole clusters" * (fit.errors == "cluster")
        rule = "the least held-out loss" if fit.cv.rule == "best" else "the one-standard-error rule"
        facts.append(("Chosen by", f"{fit.cv.folds}-fold cross-validation{whole}, with {rule}"))
        facts.append(("Held-out loss", f"{fit.cv.losses[fit.cv.alphas == fit.alpha][0]:.5g} on average"))
    if fit.covariance is not None:
        facts.append(("Standard errors", fit.errors_label))
    return facts


def _outcome(fit: Fit) -> str:
    name, classes = fit.outcome, fit.classes
    if fit.trials is not None:
        return f"{name}, modelling the probability of a success"
    if fit.family.outcome == "nominal":
        return f"{name}, modelling each class against the baseline {classes[0]}"
    if fit.family.outcome == "ordered":
        return f"{name}, in the order {' < '.join(map(str, classes))}"
    return f"{name}, modelling P({name} = {classes[1]}) against {classes[0]}" if classes else name


def _total(weight: float) -> str:
    """Six digits, but all of those before the point."""
    return f"{weight:,.0f}" if 1e5 <= weight < 1e15 else f"{weight:,.6g}"


def _rows(fit: Fit) -> str:
    if not fit.n_dropped:
        return f"{fit.n_obs:,}"
    causes = ", ".join(f"{column}: {count:,}" for column, count in fit.dropped.items())
    return f"{fit.n_obs:,}; {fit.n_dropped:,} dropped for missing values ({causes})"


def _quality(fit: Fit) -> Facts:
    values = {
        "Log pseudo-likelihood" if fit.is_pseudo else "Log-likelihood": fit.loglik,
        "Deviance": fit.deviance,
        "Null deviance": fit.null_deviance,
        "AIC": fit.aic,
        "BIC": fit.bic,
    }
    if fit.classes and not fit.family.is_likelihood:
        return [("Loss", f"{fit.loss:.3f}")]
    facts = [(label, f"{value:.3f}") for label, value in values.items() if not math.isnan(value)]
    if not math.isnan(fit.pseudo_r2):
        facts.append(("Pseudo-R² (McFadden)", f"{fit.pseudo_r2:z.4f}"))
    return facts


def _notes(fit: Fit, table: Table) -> list[str]:
    notes = [fit.no_errors or f"Intervals and tests: {table.caption}."]
    if not fit.converged:
        notes.insert(0, f"NOT CONVERGED: stopped by max_iter after {fit.n_iter} iterations.")
    if fit.classes and not fit.family.is_likelihood:
        notes.append(
            "This loss is not a log-likelihood, since its two classes' likelihoods do not add up to 1. So it has only "
            "sandwich errors and Wald tests, and no AIC or BIC."
        )
    if fit.firth and table.method == "wald":
        notes.append('With few events or separation, method="profile" is more reliable. It needs the rows of the fit.')
    if fit.covariance is not None and fit.n_clusters is not None and fit.n_clusters < FEW_CLUSTERS:
        notes.append(f"With only {fit.n_clusters} clusters, the standard errors may be far too small.")
    notes += edge_notes(fit)
    if fit.aliased:
        notes.append(f"Aliased (collinear with earlier columns, so no estimate): {', '.join(fit.aliased)}.")
    if causes := [fit.aliasing.describe(i, fit.columns) for i in range(len(fit.aliasing.columns))[:LONGEST_LIST]]:
        notes.append(f"In these rows {'; '.join(causes)}.")
    return notes + table.notes


def _grid(heading: str, table: Table, shown: np.ndarray, predictor: int = 0) -> Grid:
    columns = {key: np.atleast_2d(values)[predictor] for key, values in table.columns.items()}
    body = [[table.names[j], *(cell(key, values[j]) for key, values in columns.items())] for j in shown]
    return [[heading, *(table.letter if key == "z" else key for key in columns)], *body]
