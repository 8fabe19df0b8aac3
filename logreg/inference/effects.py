"""Average marginal effects, with standard errors by the delta method.

An effect travels as an array [outcome, 1 + len(θ)]: its value, then its gradient in θ.
"""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from logreg.data.training import Framed, Training
from logreg.families import Family
from logreg.families.theta import Places
from logreg.inference import sums
from logreg.inference.normal import critical_value, wald
from logreg.inference.tables import Table
from logreg.rows.base import Rows
from logreg.rows.block import Block

if TYPE_CHECKING:
    from logreg.data.formula import Coding
    from logreg.model.model import Model

# A central difference with this relative step is good to about ten digits.
STEP = 1e-5


def variables(model: "Model") -> list[str]:
    coding = model.coding
    if coding is None:
        return list(model.state.columns)
    in_terms = {name for term in coding.terms for name in term.variables}
    return [name for name, variable in coding.variables.items() if name in in_terms and variable.kind != "other"]


def check_variable(model: "Model", name: str) -> None:
    known = variables(model)
    if name not in known:
        nearest = get_close_matches(str(name), known, n=10, cutoff=0)
        raise ValueError(f"{name!r} is not a variable of the model, which has {', '.join(map(repr, nearest))}")


def marginal_effects(model: "Model", level: float, chosen: Sequence[str] | None) -> Table:
    critical_value(level)
    training = model.data("marginal_effects()")
    chosen = [chosen] if isinstance(chosen, str) else chosen
    for name in chosen or ():
        check_variable(model, name)
    names, values, variances = [], [], []
    for name, effect in _effects(model, training, variables(model) if chosen is None else chosen):
        names.append(name)
        values.append(effect[:, 0].copy())
        if model.has_errors:
            gradient = effect[:, 1:][:, model.state.free]
            variances.append(((gradient @ model.free_covariance()) * gradient).sum(axis=1))
    if not names:
        raise ValueError("there are no marginal effects: the model has no variables, or variables= lists none")
    classes = model.state.classes if model.family.channels > 1 else None
    estimates = np.transpose(values)
    if not model.has_errors:
        return Table(names, classes, {"effect": estimates})
    errors = np.sqrt(np.maximum(np.transpose(variances), 0))
    return Table(names, classes, {"effect": estimates, **wald(estimates, errors, level)}, level, "wald")


def _effects(model: "Model", training: Training, chosen: Sequence[str]) -> Iterator[tuple[str, np.ndarray]]:
    plain = _plain_columns(model)
    if any(name in plain for name in chosen):
        by_score, total = training.rows.reduce(_mean_slopes, model.family, model.state.theta)
        by_score /= total
    for name in chosen:
        if name in plain:
            yield name, _of_column(model, by_score, plain[name])
            continue
        assert model.coding is not None
        change = _Change(name, model.coding, model.family, model.state.theta)
        if model.coding.variables[name].kind == "factor":
            yield from ((label, _if_estimated(model, one)) for label, one in _of_factor(training.rows, change))
        else:
            yield name, _if_estimated(model, _of_number(training.rows, change))


def _if_estimated(model: "Model", effect: np.ndarray) -> np.ndarray:
    """An effect that depends on aliased coefficients alone is unknown, not zero."""
    return effect if effect[:, 1:][:, model.state.free].any() else np.full_like(effect, np.nan)


def _is_in_offset(coding: "Coding", name: str) -> bool:
    return any(name in offset.columns for offset in coding.offsets)


def _plain_columns(model: "Model") -> dict[str, int]:
    """The variables that enter the model once, as they are, each with its column."""
    if model.coding is None:
        return {name: j for j, name in enumerate(model.state.columns)}
    plain = {}
    for name, variable in model.coding.variables.items():
        terms = [term for term in model.coding.terms if name in term.variables]
        is_alone = [term.name for term in terms] in ([name], [f"`{name}`"])
        if variable.kind == "number" and is_alone and not _is_in_offset(model.coding, name):
            plain[name] = terms[0].columns[0]
    return plain


def _summed(block: Block, family: Family, value: np.ndarray, by_channel: np.ndarray) -> np.ndarray:
    """The weighted sum of a quantity, then its gradient in θ, from each row's value and derivatives in z."""
    if block.weight is not None:
        value, by_channel = value * block.weight, by_channel * block.weight
    return np.concatenate([[value.sum()], sums.pull_back(block.matrix, family, by_channel)])


def _mean_slopes(block: Block, family: Family, theta: np.ndarray) -> tuple[np.ndarray, float]:
    """Σ w ∂(mean)/∂η as an effect, for each linear predictor η; and Σ w."""
    z, weight = sums.scores(block, family, theta), sums.weight_of(block)

    def of_class(k: int, c: int) -> np.ndarray:
        p, slope, curve = sums.class_terms(family, z, k, against=c)  # P = exp(−loss), by the chain rule
        return _summed(block, family, -p * slope[c], p * (slope * slope[c] - curve))

    if family.channels == 1:
        _, slope, curve = family.mean(z)
        return _summed(block, family, slope[0], curve)[None, None], weight.sum()
    by_score = [[of_class(k, c) for k in range(family.classes)] for c in range(family.predictors)]
    return np.array(by_score), weight.sum()


def _of_column(model: "Model", by_score: np.ndarray, column: int) -> np.ndarray:
    positions = model.family.channels + column + model.layout.n_columns * np.arange(model.family.predictors)
    slopes = model.state.theta[positions] if model.state.free[positions].any() else positions * np.nan
    if not model.has_errors:  # a gradient for each column would be a p × p matrix
        return np.tensordot(slopes, by_score[:, :, :1], 1)
    effect = np.tensordot(slopes, by_score, 1)
    effect[:, 1 + positions] += by_score[:, :, 0].T
    return effect


def _mean(block: Block, family: Family, theta: np.ndarray) -> np.ndarray:
    """Σ w mean, as an effect."""
    z = sums.scores(block, family, theta)
    if family.channels == 1:
        return _summed(block, family, *family.mean(z)[:2])[None]
    terms = (sums.class_terms(family, z, k) for k in range(family.classes))
    return np.array([_summed(block, family, p, -p * slope) for p, slope, _ in terms])


class _Change(NamedTuple):
    """A variable to be given other values, and what a block needs to predict from them."""

    name: str
    coding: "Coding"
    family: Family
    theta: np.ndarray


def _mean_if(block: Framed, change: _Change, values: Any, factor: Any = 1.0) -> np.ndarray:
    """Σ w × factor × mean, were the variable to take these values."""
    design, offset = change.coding.encode(block.frame.assign({change.name: values})), block.offset
    if _is_in_offset(change.coding, change.name):
        before = change.coding.offset(block.frame)
        assert offset is not None and design.offset is not None and before is not None
        offset = offset + Places(change.family, block.n_columns).first_channel(design.offset - before)
    changed = Block(design.matrix, block.y, sums.weight_of(block) * factor, offset)
    return _mean(changed, change.family, change.theta)


def _total_weight(block: Block) -> float:
    return sums.weight_of(block).sum()


def _of_factor(rows: Rows, change: _Change) -> Iterator[tuple[str, np.ndarray]]:
    factor, total = change.coding.variables[change.name], rows.reduce(_total_weight)
    base = rows.reduce(_mean_if, change, factor.reference)
    for level in factor.levels:
        if level != factor.reference:
            yield f"{factor.name}[{level}]", (rows.reduce(_mean_if, change, level) - base) / total


def _squares(block: Framed, name: str, mean: float) -> float:
    return np.square(block.frame.values(name).astype(float) - mean).sum()


def _slopes(block: Framed, change: _Change, spread: float, near_zero: float) -> np.ndarray:
    """Σ w × slope, with a fine step and with a coarse one."""
    x, variable = block.frame.values(change.name).astype(float), change.coding.variables[change.name]
    # Near zero the step shrinks, for the sake of log(x); and no step leaves the range that the fit saw.
    step = np.maximum(STEP * np.clip(np.abs(x), near_zero * spread, spread), 4 * np.spacing(np.abs(x)))

    def slope(step: np.ndarray) -> np.ndarray:
        below, above = (np.clip(x + side * step, variable.low, variable.high) for side in (-1, 1))
        factor = 1 / (above - below)
        return _mean_if(block, change, above, factor) - _mean_if(block, change, below, factor)

    return np.array([slope(step), slope(4 * step)])


def _of_number(rows: Rows, change: _Change) -> np.ndarray:
    """The slope through all the variable's terms, by differences: transforms have no derivatives."""
    name, variable = change.name, change.coding.variables[change.name]
    if variable.low == variable.high:
        return np.zeros_like(rows.reduce(_mean_if, change, variable.low))
    spread = np.sqrt(rows.reduce(_squares, name, variable.typical) / rows.n_rows)
    for near_zero in (1e-4, 1e-30):  # the shorter steps lose digits, unless a term is steep there
        fine, coarse = rows.reduce(_slopes, change, spread, near_zero) / rows.reduce(_total_weight)
        if np.abs(fine - coarse)[:, 0].max() <= 1e-3 * np.abs(fine[:, 0]).max() + 1e-6 / spread:
            return fine
        if variable.low is None or variable.low <= 0:
            break
    raise ValueError(
        f"{name} has no slope at some rows, where a term that holds it jumps or is infinitely steep. Make that "
        f"term a column of its own, or leave {name} out with variables=[...]"
    )
