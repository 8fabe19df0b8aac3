"""Average marginal effects: a slope for each number, and a change for each level of a factor."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from logreg.data.formula import Coding, Variable
from logreg.data.formula.steps import Steps
from logreg.inference import slopes
from logreg.inference.averages import Population, Question, population
from logreg.inference.comparisons import against_first, reference_first, totals_if
from logreg.inference.delta import Results, delta_table
from logreg.inference.fit import Fit
from logreg.inference.grid import Total, means
from logreg.inference.normal import critical_value
from logreg.inference.settings import check_variable, variable_of, zero_one

_FLAT = "no term has a slope in it at the rows of the fit"


class _Effect(NamedTuple):
    variable: Variable
    labels: list[str]
    question: Question


def marginal_effects(fit: Fit, level: float, chosen: Sequence[str] | None, by: Any, at: Any) -> pd.DataFrame:
    critical_value(level)
    chosen = fit.variables if chosen is None else [chosen] if isinstance(chosen, str) else chosen
    plain = _plain_columns(fit)
    source = population(fit, "marginal_effects()", means, bool(at) or by is not None or not plain.keys() >= set(chosen))
    known = dict.fromkeys(fit.variables)
    for name in chosen:
        check_variable(name, known)
    plain = plain if source.measure is means else {}
    effects = list({each.variable.name: each for each in _effects(fit, source, chosen, plain)}.values())
    if not effects:
        raise ValueError("there are no marginal effects: the model has no variables, or variables= lists none")

    questions = list({id(effect.question): effect.question for effect in effects}.values())
    found = source.average(questions, by, at)
    answers = dict(zip(map(id, questions), found.totals, strict=True))
    totals, labels, gaps = [], [], {}  # type: ignore[var-annotated]
    for variable, own, question in effects:
        total = answers[id(question)]
        if question is slopes.by_predictor:
            total = slopes.of_column(fit, total, plain[variable.name])
        elif isinstance(question, slopes.Slope):
            total = question.settled(total, source, by, at)
            if not total.values.any() and _is_in_own_function(fit.coding, variable.name):
                gaps[len(labels)] = _FLAT
        else:
            total = against_first(total)
            if variable.kind == "number" and not variable.binary:
                gaps[len(labels)] = _FLAT
        totals.append(total._replace(values=total.values * np.nan) if len(labels) in gaps else total)
        labels += [(label,) for label in own]
    results = Results(["name"], labels, Total.join(totals), gaps)
    frame = delta_table(source, found, results, level, "effect of", "effect")
    frame.index.name = None
    return frame


def _effects(fit: Fit, source: Population, chosen: Sequence[str], plain: dict[str, int]) -> Iterator[_Effect]:
    binary, step = zero_one(fit), cache(partial(slopes.relative_step, source))
    for name in chosen:
        variable = variable_of(fit, name) if fit.coding else Variable(name, "number", binary=name in binary)
        if variable.kind == "factor" or variable.binary:
            yield _change(variable, None)
        elif name in plain:
            yield _Effect(variable, [name], slopes.by_predictor)
        else:
            assert fit.coding is not None
            steps = Steps.of(fit.coding, name)
            has_slope = steps.has_slope or name in (fit.offset, *fit.reader.mean_columns, *fit.reader.companions)
            for each in [variable] * (has_slope or not steps.variables) + steps.variables:
                described, spread = _described(source, each, steps)
                if spread and not described.binary:
                    is_quick = slopes.takes_one_point(fit, described, steps, spread, step())
                    yield _Effect(
                        described, [each.name], slopes.Slope(described, steps, spread, step(), is_quick=is_quick)
                    )
                else:
                    yield _change(described, steps)


def _change(variable: Variable, steps: Steps | None) -> _Effect:
    """A number that has one value only is compared with itself, and reported as having no slope."""
    name, values = variable.name, reference_first(variable) or [variable.low] * 2
    labels = [f"{name}[{level}]" for level in values[1:]] if variable.kind == "factor" else [name]
    return _Effect(variable, labels, partial(totals_if, [{name: value} for value in values], steps))


def _described(source: Population, variable: Variable, steps: Steps) -> tuple[Variable, float]:
    """The variable with its range, which a step has yet to learn, and its standard deviation."""
    if variable.kind == "factor":
        return variable, 0.0
    if variable.low is not None:
        return variable, slopes.spread_of(source, variable) if variable.low != variable.high else 0.0
    found = source.distinct(variable.name, steps)
    low, high = found.values[[0, -1]].tolist()
    variance = np.cov(found.values, aweights=found.counts, ddof=0) if low < high else 0.0
    return replace(variable, low=low, high=high, binary=found.values.tolist() == [0, 1]), float(np.sqrt(variance))


def _is_in_own_function(coding: Coding | None, name: str) -> bool:
    """Such a function may be a step, and being flat at every row is then not the same as having no effect."""
    expressions = [part.expression for part in coding.parts] if coding else []
    return any(call.is_own for each in expressions if name in each.columns for call in each.calls)


def _plain_columns(fit: Fit) -> dict[str, int]:
    """The numbers that enter the model once, as they are, each with its column."""
    if fit.coding is None:
        return {name: j for j, name in enumerate(fit.columns)}
    holders: dict[str, list] = {}
    for term in fit.coding.terms:
        for name in term.variables:
            holders.setdefault(name, []).append(term)
    elsewhere = {fit.offset, *fit.family.columns, *(name for each in fit.coding.offsets for name in each.columns)}
    return {
        name: term.columns[0]
        for name, (term, *others) in holders.items()
        if term.name in (name, f"`{name}`") and not others and name not in elsewhere
        if fit.coding.variables[name].kind == "number" and term.parameter is None
    }
