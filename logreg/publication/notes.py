"""The notes under a table: what was modelled, on which rows, and what a reader could mistake."""

from logreg.data.formula.groups import CONDITIONAL, MIXED
from logreg.inference.fit import Fit
from logreg.inference.groups.fit import GroupedFit
from logreg.publication.counts import count
from logreg.publication.estimates import Estimates
from logreg.publication.layout import Entry
from logreg.publication.members import has_rows, members
from logreg.publication.terms import listed


def about_model(estimates: Estimates, outcome: str, left_out: list[str]) -> list[str]:
    fit = estimates.fit
    found = [_outcome(fit, outcome), _rows(fit)]
    found += [note for note in fit.notes if note.startswith("Rows outside the subset")]
    if offsets := _offsets(fit):
        found.append(f"Offset: {listed(offsets)}.")
    if not fit.converged:
        found.insert(0, "NOT CONVERGED: the fit was stopped by max_iter.")
    if left_out:
        found.append(f"Also adjusted for {listed(left_out) if len(left_out) <= 20 else f'{len(left_out):,} terms'}.")
    if isinstance(first := members(fit)[0], GroupedFit):
        how = {MIXED: "random effects of", CONDITIONAL: "conditioning on"}.get(first.kind, "fixed effects of")
        found.append(f"Estimates are within groups, by {how} {listed(each.levels.name for each in first.groupings)}.")
    if fit.covariance is None:
        found.append(
            "A penalty or a bound holds the estimates back, so they have no intervals."
            if fit.penalised
            else f"{fit.no_errors}"
        )
    else:
        intervals = f"{estimates.table.caption} intervals"
        errors = "" if fit.errors == "model" else f"; standard errors: {fit.errors_label}"
        found.append(("Firth's method, with " if fit.firth else "") + f"{intervals}{errors}.")
    if len(members(fit)) > 1:
        found.append(f"Pooled over {len(members(fit))} imputed data sets; counts are their means.")
    if not has_rows(fit):
        found.append("Counts by level need the rows of the fit, which a saved model does not hold.")
    elif fit.weighting == "sampling_weights":
        found.append(f"Counts are unweighted; {'percentages' if fit.classes else 'means'} and estimates are weighted.")
    elif fit.weighting or fit.trials is not None:
        found.append("N counts trials." if fit.trials is not None else "N counts each row by its weight.")
    return found + estimates.table.notes


def _outcome(fit: Fit, name: str) -> str:
    family, classes = fit.family, fit.classes
    scale = "" if family.has_odds else f" ({family.name} likelihood)" if family.is_derived else f" ({family.link} link)"
    if fit.trials is not None:
        return f"Outcome: a success in {name}{scale}."
    if family.outcome == "nominal":
        return f"Outcome: {name}, each class against {classes[0]}{scale}."
    if family.outcome == "ordered":
        return f"Outcome: a higher {name}, in the order {' < '.join(map(str, classes))}{scale}."
    return f"Outcome: {name} = {classes[1]} against {classes[0]}{scale}." if classes else f"Outcome: {name}{scale}."


def _offsets(fit: Fit) -> list[str]:
    written = [each.label for each in fit.coding.offsets] if fit.coding else []
    return written + ([] if fit.offset is None else [fit.offset or "given"])


def _rows(fit: Fit) -> str:
    text = f"{fit.n_obs:,} rows"
    if len(fit.classes) == 2 and fit.weighting != "sampling_weights":
        total = sum(fit.class_counts)
        text += f", with {count(fit.class_counts[1])} events" + (f" in {count(total)}" if total != fit.n_obs else "")
    return text + (f"; {fit.n_dropped:,} more had missing values." if fit.n_dropped else ".")


def cautions(fit: Fit, entry: Entry) -> list[str]:
    """Each goes on from the entry's title."""
    found = list(entry.cautions)
    if entry.is_curve:
        test = " (the p-value is Wald's, for all of them)" * (fit.covariance is not None)
        found.append(f"is a curve, whose coefficients have no meaning one by one{test}")
    if entry.within:
        found.append(f"compares each line with {entry.within}")
    if entry.condition:
        found.append(f"is in an interaction, so its adjusted estimates hold where {entry.condition}")
    if (relation := fit.aliasing.broken_by_changing(list(entry.columns))) >= 0:
        found.append(f"cannot be told apart from other terms, since {fit.aliasing.describe(relation, fit.columns)}")
    return found
