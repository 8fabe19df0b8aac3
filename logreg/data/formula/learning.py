"""Learns a coding from scans of the data. A table in memory is the case of one chunk."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from logreg.data.formula.coding import Coding, Design, Variable, looks_numeric
from logreg.data.formula.expression import Column, Expression, blame, with_options
from logreg.data.formula.frame import read_frame
from logreg.data.formula.layout import Part
from logreg.data.formula.levels import Level, as_level, find_levels, list_some
from logreg.data.formula.parse import Formula
from logreg.data.formula.scanning import describe, is_learnt, lessons, scan
from logreg.data.formula.summaries import MAX_LEVELS, Scan, Spread, Tally

# Text with more levels than this is checked for being names or damaged numbers.
_FEW_LEVELS = 10


def build(formula: Formula, table: Any) -> tuple[Coding, Design]:
    frame = read_frame(table, formula.columns)
    coding = _learn(formula, lambda current: scan(frame, current))
    return coding, coding.encode(frame, outcome=True)


def learn(formula: Formula, reduce: Callable[..., Scan]) -> Coding:
    """reduce(function, *args, combine=) calls function(table, *args) on each chunk, and combines results."""
    formula.require_knots()
    return _learn(formula, lambda current: reduce(scan, current, combine=Scan.merge))


def _learn(formula: Formula, scan_all: Callable[[Formula], Scan]) -> Coding:
    while True:
        result = scan_all(formula)
        _require_rows(result)
        formula = _with_constants(formula, result)
        if all(map(is_learnt, formula.expressions)) and _describe_the_rest(formula, result):
            return _finish(formula, result)


def _require_rows(result: Scan) -> None:
    if not result.n_rows and not result.missing:
        raise ValueError("The data has no rows.")
    if not result.n_rows:
        worst = sorted(result.missing.items(), key=lambda item: -item[1])[:5]
        counts = ", ".join(f"{count} in {name!r}" for name, count in worst)
        raise ValueError(f"No rows are left: each has a missing value ({counts}). Leave out such a column.")


def _with_constants(formula: Formula, result: Scan) -> Formula:
    learnt = {}
    for key, call, lesson in lessons(formula):
        with blame(key[0]):
            learnt[call] = lesson.finish(result.findings[key])

    def rewrite(expressions: tuple[Expression, ...]) -> tuple[Expression, ...]:
        return tuple(Expression(e.label, with_options(e.node, learnt)) for e in expressions)

    return replace(
        formula,
        parts=rewrite(formula.parts),
        offsets=rewrite(formula.offsets),
        outcome=rewrite(formula.outcome),
    )


def _describe_the_rest(formula: Formula, result: Scan) -> bool:
    """Add the widths of the expressions that have just learnt their constants; false if that takes a pass."""
    for index, expression in enumerate(formula.expressions):
        if (expression.label, index) in result.findings:
            continue
        if expression in formula.outcome or any(call.is_own for call in expression.calls):
            return False
        finding = describe(expression, result.findings["", "example"].frame)
        if isinstance(finding, Tally):
            return False
        result.findings[expression.label, index] = finding
    return True


def _finish(formula: Formula, result: Scan) -> Coding:
    findings = [result.findings[e.label, index] for index, e in enumerate(formula.expressions)]
    described = list(zip(formula.expressions, findings, strict=True))
    _check_references(formula, described)
    parts = tuple(_part(*pair, formula, result.n_rows) for pair in described[: len(formula.parts)])
    references = {part.expression.source: part.levels[0] for part in parts if part.levels}
    variables = {
        name: _variable(name, finding, references.get(name), result.n_rows)
        for (name, topic), finding in result.findings.items()
        if topic == "column"
    }
    return Coding(
        formula=formula.text,
        intercept=formula.intercept,
        outcome=_outcome(formula, findings[-1], result),
        responses=formula.outcome,
        parts=parts,
        products=formula.terms,
        offsets=formula.offsets,
        variables=variables,
        n_rows=result.n_rows,
        missing={name: result.missing[name] for name in formula.columns if name in result.missing},
    )


def _part(expression: Expression, finding: Any, formula: Formula, n_rows: int) -> Part:
    if not isinstance(finding, Tally):
        return Part(expression, width=finding.width)
    levels = _levels(expression, finding, formula)
    if isinstance(expression.node, Column):
        _check_plain_factor(expression.label, finding, n_rows)
    return Part(expression, levels)


def _levels(expression: Expression, tally: Tally, formula: Formula) -> tuple[Level, ...]:
    """The levels that occur, the reference first."""
    label, levels = expression.label, tally.levels
    if tally.counts is None:
        raise ValueError(
            f"{label} has more than {MAX_LEVELS:,} different values, too many for a factor. If it identifies "
            f"the rows, leave it out: y ~ . - {label}."
        )
    asked = [call.constants.get("reference") for call in expression.calls if call.function == "C"]
    asked += [formula.reference.get(name) for name in (label, expression.source) if name is not None]
    wanted = [as_level(level) for level in asked if level is not None]
    places = find_levels(wanted, levels) if wanted else [0]
    if min(places) < 0:
        raise ValueError(
            f"The reference {wanted[places.index(-1)]!r} is not a level of {label} in the rows used. "
            f"Choose from {list_some(levels)}."
        )
    if len(set(places)) > 1:
        raise ValueError(f"{label} is given different reference levels: {list_some(wanted)}. Keep one.")
    return (levels[places[0]], *levels[: places[0]], *levels[places[0] + 1 :])


def _check_plain_factor(name: str, tally: Tally, n_rows: int) -> None:
    """Text that the user has not called a factor may be names, or numbers with a slip in them."""
    counts = tally.counts or {}
    if len(counts) <= _FEW_LEVELS:
        return
    words = [level for level in counts if not looks_numeric(level)]
    if tally.order is None and 0 < 10 * len(words) <= len(counts):
        raise ValueError(
            f"{name} holds numbers, and also {list_some(words, 3)}. Correct those cells or make them missing "
            f"values; or write C({name}) if it really is a factor."
        )
    if len(counts) == n_rows:
        way_out = f"Leave it out, as in y ~ . - {name}" if words else "Convert it from text to numbers"
        raise ValueError(
            f"{name} has a different value in every row, so it cannot predict anything as a factor. "
            f"{way_out}; or write C({name}) if each row really needs its own coefficient."
        )


def _check_references(formula: Formula, described: list[tuple[Expression, Any]]) -> None:
    factors = [expression for expression, finding in described if isinstance(finding, Tally)]
    known = {name for expression in factors for name in (expression.label, expression.source)}
    for name in formula.reference:
        if name not in known:
            labels = list_some([expression.label for expression in factors]) or "none"
            raise ValueError(
                f"reference= names {name!r}, which is not a factor of the formula (those are: {labels}). "
                f"Write C({name}) to make a factor of numbers."
            )


def _variable(name: str, finding: Any, reference: Level | None, n_rows: int) -> Variable:
    if isinstance(finding, Spread):
        mean = min(max(finding.total / n_rows, finding.low), finding.high)
        return Variable(name, "number", typical=mean, low=finding.low, high=finding.high)
    if not isinstance(finding, Tally) or finding.counts is None:
        return Variable(name, "other")
    levels = finding.levels
    reference = levels[max(0, *find_levels([levels[0] if reference is None else reference], levels))]
    return Variable(name, "factor", levels, finding.ordered, reference, max(levels, key=finding.counts.__getitem__))


def _outcome(formula: Formula, finding: Any, result: Scan) -> Variable:
    label, response = formula.outcome_label, formula.outcome[0]
    if len(formula.outcome) == 2:
        return Variable(label, "counts")
    if not isinstance(finding, Tally):
        return Variable(label, "number", result.findings[response.label, "values"].levels)
    levels = _levels(response, finding, formula)
    return Variable(label, "factor", levels, finding.ordered and levels == finding.levels, levels[0])
