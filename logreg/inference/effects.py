"""Average marginal effects, with standard errors by the delta method. Each is a sum as in `averages`."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from functools import reduce

import numpy as np

from logreg.data.training import Framed
from logreg.families import Family
from logreg.families.theta import Places
from logreg.inference import sums
from logreg.inference.averages import Total, is_in_offset, means, summed, total_if
from logreg.inference.covariance import SINGULAR, Covariance
from logreg.inference.fit import Fit
from logreg.inference.normal import critical_value, wald
from logreg.inference.tables import Table
from logreg.rows.base import Rows
from logreg.rows.block import Block
from logreg.rows.products import count_ones
from logreg.rows.threads import add

# Relative to a variable's spread. A central difference with the least step is good to about ten digits.
_LEAST_STEP, _GREATEST_STEP = 1e-5, 1e-2

# A name, the sum of its effect over the rows, and the number of a relation that the effect breaks, or −1.
Effect = tuple[str, np.ndarray, int]


def check_variable(fit: Fit, name: str) -> None:
    if name not in (known := fit.variables):
        nearest = get_close_matches(str(name), known, n=10, cutoff=0)
        raise ValueError(f"{name!r} is not a variable of the model, which has {', '.join(map(repr, nearest))}")


def zero_one(fit: Fit) -> set[str]:
    """The numbers that took the values 0 and 1 alone. Without a formula, only the training rows can tell."""
    if fit.coding is not None:
        return {name for name, variable in fit.coding.variables.items() if variable.binary}
    ones = fit.require_training("effect()").rows.reduce(_count_ones)
    return {fit.columns[j] for j in np.flatnonzero((ones > 0) & (ones < fit.n_obs))}


def _count_ones(block: Block) -> np.ndarray:
    return count_ones(block.matrix, sums.weight_of(block) > 0)


def chosen_variables(fit: Fit, level: float, chosen: Sequence[str] | None) -> Sequence[str]:
    critical_value(level)
    chosen = [chosen] if isinstance(chosen, str) else chosen
    for name in chosen or ():
        check_variable(fit, name)
    return fit.variables if chosen is None else chosen


def marginal_effects(fit: Fit, level: float, chosen: Sequence[str] | None) -> Table:
    chosen, plain = chosen_variables(fit, level, chosen), _plain_columns(fit)
    rows = fit.intact_training("marginal_effects()", with_frame=not plain.keys() >= set(chosen)).rows
    return effect_table(fit, fit.covariance, rows, list(_effects(fit, rows, chosen, plain)), level)


def effect_table(fit: Fit, covariance: Covariance | None, rows: Rows, effects: list[Effect], level: float) -> Table:
    if not effects:
        raise ValueError("there are no marginal effects: the model has no variables, or variables= lists none")

    names, totals, relations = zip(*effects, strict=True)
    values = np.stack(totals, axis=1) / rows.reduce(sums.total_weight)  # [outcome, name, 1 + θ]
    values[:, np.array(relations) >= 0] = np.nan
    estimates, classes = values[:, :, 0], fit.classes if sums.has_many_classes(fit.family) else None
    errors = np.zeros_like(estimates) if covariance is None else covariance.errors(values[:, :, 1:])
    errors[:, ~values.any(axis=(0, 2))] = 0  # the mean does not depend on these variables
    notes = []
    for j in np.flatnonzero(np.isnan(estimates + errors).any(axis=0)):
        if relations[j] >= 0:
            notes.append(f"The effect of {names[j]} is NaN: {fit.aliasing.reason(relations[j], fit.columns)}.")
        elif np.isnan(estimates[:, j]).any():
            notes.append(f"The effect of {names[j]} is NaN: no term has a slope in it at the rows of the fit.")
        else:
            notes.append(f"The effect of {names[j]} has no standard error: {SINGULAR}.")
    if covariance is None:
        return Table(list(names), classes, {"effect": estimates}, notes=notes)
    return Table(list(names), classes, {"effect": estimates, **wald(estimates, errors, level)}, level, "wald", notes)


def _effects(fit: Fit, rows: Rows, chosen: Sequence[str], plain: dict[str, int]) -> Iterator[Effect]:
    binary, equation = zero_one(fit), fit.without_rows()
    width = 1 if fit.covariance is None else None  # a gradient for each column would be a p × p matrix
    if any(name in plain and name not in binary for name in chosen):
        by_score = rows.reduce(_mean_slopes, fit.family, fit.theta)
    if flipped := [name for name in chosen if name in plain and name in binary]:
        found = rows.reduce(_flips, fit.family, fit.theta, [plain[name] for name in flipped], width)
        flips = dict(zip(flipped, found, strict=True))
    for name in chosen:
        if name in plain:
            total = flips[name] if name in binary else _slope_of_column(fit, by_score[:, :, :width], plain[name])
            yield name, total, fit.aliasing.broken_by_changing([plain[name]])
        elif not _moves_the_mean(fit, name):
            for label, change in through_terms(equation, rows, name):
                yield label, np.zeros_like(change.values[:, :width]), -1
        else:
            for label, change in through_terms(equation, rows, name):
                is_flat = not change.values[:, 1:][:, fit.free].any()  # which is not the same as no effect
                yield label, change.values[:, :width] * (np.nan if is_flat else 1), change.relation


def _moves_the_mean(fit: Fit, name: str) -> bool:
    """False for a variable of the formula of a dispersion, say, and of no other."""
    assert fit.coding is not None
    inputs = (None, *fit.family.mean_inputs)
    is_in_term = any(term.parameter in inputs for term in fit.coding.terms if name in term.variables)
    return is_in_term or is_in_offset(fit, name) or name in fit.reader.mean_columns


def _plain_columns(fit: Fit) -> dict[str, int]:
    """The variables that enter the model once, as they are, each with its column."""
    if fit.coding is None:
        return {name: j for j, name in enumerate(fit.columns)}
    plain = {}
    for name, variable in fit.coding.variables.items():
        terms = [term for term in fit.coding.terms if name in term.variables]
        is_alone = [term.name for term in terms] in ([name], [f"`{name}`"]) and terms[0].parameter is None
        if variable.kind == "number" and is_alone and not is_in_offset(fit, name) and name not in fit.family.columns:
            plain[name] = terms[0].columns[0]
    return plain


def _mean_slopes(block: Block, family: Family, theta: np.ndarray) -> np.ndarray:
    """Σ w ∂(mean)/∂η, for each linear predictor η."""
    z = sums.scores(block, family, theta)

    def of_class(k: int, c: int) -> np.ndarray:
        p, slope, curve = sums.class_terms(family, z, k, against=c)  # P = exp(−loss), by the chain rule
        return summed(block, family, -p * slope[c], p * (slope * slope[c] - curve))

    def of_mean(c: int) -> np.ndarray:
        _, slope, curve = family.mean(z, sums.beside(0.0, block.extra), against=c)
        return summed(block, family, slope[c], curve)

    if not sums.has_many_classes(family):
        return np.array([[of_mean(c)] for c in range(family.predictors)])
    return np.array([[of_class(k, c) for k in range(family.classes)] for c in range(family.predictors)])


def _slope_of_column(fit: Fit, by_score: np.ndarray, column: int) -> np.ndarray:
    total = np.tensordot(fit.places.split(fit.theta)[1][:, column], by_score, 1)
    if total.shape[1] > 1:
        total[:, 1 + fit.places.of_columns(np.array([column]))] += by_score[:, :, 0].T
    return total


def _flips(block: Block, family: Family, theta: np.ndarray, columns: list[int], width: int | None) -> np.ndarray:
    """Σ w (the mean at 1 − the mean at 0), for each of these columns. A row is at one of the two already."""
    places, weight, z = Places(family, block.n_columns), sums.weight_of(block), sums.scores(block, family, theta)
    slopes, now = places.split(theta)[1], list(means(family, z, block.extra))
    totals = np.empty((len(columns), len(now), width or 1 + places.size))
    for total, j in zip(totals, columns, strict=True):
        sign, other = np.where(block.matrix.select([j]).toarray()[:, 0] == 0, 1.0, -1.0), z.copy()
        other[: len(slopes)] += slopes[:, j, None] * sign
        then = means(family, other, block.extra)
        for one, (value, slope), (new_value, new_slope) in zip(total, now, then, strict=True):
            if width:
                one[0] = sums.weighted_sum(sign * (new_value - value), weight)
                continue
            one[:] = summed(block, family, sign * (new_value - value), sign * (new_slope - slope))
            one[1 + places.of_columns(np.array([j]))] += (new_slope[: len(slopes)] * weight).sum(axis=1)
    return totals


def through_terms(fit: Fit, rows: Rows, name: str) -> Iterator[tuple[str, Total]]:
    assert fit.coding is not None
    variable = fit.coding.variables[name]
    if variable.kind == "factor":
        base = rows.reduce(total_if, fit, {name: variable.reference})
        for level in variable.levels:
            if level != variable.reference:
                yield f"{name}[{level}]", rows.reduce(total_if, fit, {name: level}) - base
    elif variable.binary:
        yield name, rows.reduce(total_if, fit, {name: 1}) - rows.reduce(total_if, fit, {name: 0})
    elif variable.low == variable.high:
        yield name, rows.reduce(total_if, fit, {}, 0.0)
    else:
        yield name, _slope(fit, rows, name)


def _slope(fit: Fit, rows: Rows, name: str) -> Total:
    """Through all the variable's terms, by differences, since transforms have no derivatives."""
    assert fit.coding is not None
    variable, weight = fit.coding.variables[name], rows.reduce(sums.total_weight)
    spread = np.sqrt(rows.reduce(_squares, name, variable.typical) / weight)
    # Where large terms cancel, as in year + year² + year³, a short step would measure only their rounding.
    sizes = np.abs(fit.theta) + (0 if fit.covariance is None else np.linalg.norm(fit.covariance.root, axis=1))
    step = np.clip(np.cbrt(sums.score_rounding(rows, fit.family, sizes)), _LEAST_STEP, _GREATEST_STEP)
    for near_zero in (1e-4, 1e-30):  # the shorter steps lose digits, unless a term is steep there
        fine, coarse = (rows.reduce(_differences, fit, name, k * step, spread, near_zero) for k in (1, 4))
        error, broken = fine.values - coarse.values, fine.broken + coarse.broken
        allowed = 1e-3 * np.abs(fine.values[:, 0]).max() + max(1e-6, step**2) * weight / spread
        if broken.any() or np.abs(error[:, 0]).max() <= allowed:
            return Total(fine.values + error / 15, broken)  # Richardson's extrapolation
        if variable.low is None or variable.low <= 0:
            break
    raise ValueError(
        f"{name} has no slope at some rows, where a term that holds it jumps or is infinitely steep. Make that "
        f"term a column of its own, or leave {name} out with variables=[...]"
    )


def _squares(block: Framed, name: str, mean: float) -> float:
    squares = np.square(block.frame.values(name).astype(float) - mean)
    return sums.weighted_sum(np.nan_to_num(squares), sums.weight_of(block))


def _differences(block: Framed, fit: Fit, name: str, step: float, spread: float, near_zero: float) -> Total:
    """Σ w × the slope of the parabola through each row and two points near it."""
    assert fit.coding is not None
    x, variable = block.frame.values(name).astype(float), fit.coding.variables[name]
    # Near zero the step shrinks, for the sake of log(x); and no point leaves the range that the fit saw.
    h = step * np.maximum(np.clip(np.abs(x), near_zero * spread, spread), 4 * np.spacing(np.abs(x)) / _LEAST_STEP)
    assert variable.low is not None and variable.high is not None
    h = np.minimum(h, (variable.high - variable.low) / 4)
    first = x + h * np.where(x - h < variable.low, 2, -1)
    second = x + h * np.where(x + h > variable.high, -2, 1)
    a, b = first - x, second - x
    first_factor, second_factor = np.nan_to_num([b / a / (b - a), a / b / (a - b)])  # a missing value has no slope
    points: tuple = ({name: first}, first_factor), ({name: second}, second_factor), ({}, -first_factor - second_factor)
    return reduce(add, (total_if(block, fit, changes, factor) for changes, factor in points))
