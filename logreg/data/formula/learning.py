"""Learns a coding from scans of the data. A table in memory is the case of one chunk."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from logreg.data.formula.coding import Coding, Variable
from logreg.data.formula.contrasts import check_contrast
from logreg.data.formula.evaluation import blame
from logreg.data.formula.expression import Expression
from logreg.data.formula.factors import first, reference_place
from logreg.data.formula.flags import with_flags
from logreg.data.formula.grammar import shorten
from logreg.data.formula.levels import MAX_LEVELS, Level, as_level, find_levels, list_some, looks_numeric
from logreg.data.formula.missing import warn_of_nan
from logreg.data.formula.parse import Formula
from logreg.data.formula.scanning import describe, knows_its_rows, learners, scan
from logreg.data.formula.summaries import Scan, Spread, Tally
from logreg.data.formula.terms import Part, by_side, has_all_margins
from logreg.data.formula.tree import Call, Column, check_size, factor_calls, with_options
from logreg.data.vectors import NO_WEIGHT

# Text with more levels than this is checked for being names or damaged numbers.
_FEW_LEVELS = 10


def learn(formula: Formula, reduce: Callable[..., Scan]) -> Coding:
    """reduce(function, *args, combine=) calls function(table, *args) on each chunk, and combines results."""
    while True:
        result = reduce(scan, formula, combine=Scan.merge)
        _require_rows(result)
        before, formula = formula, _with_constants(formula, result)
        is_learnt = not any(call.learner() for expression in formula.expressions for call in expression.calls)
        if is_learnt and knows_its_rows(before, result.labelled) and _describe_the_rest(before, formula, result):
            return _finish(formula, result)


def _require_rows(result: Scan) -> None:
    if not result.n_given:
        raise ValueError("The data has no rows.")
    if not result.n_counted:
        raise ValueError(NO_WEIGHT)
    if not result.n_rows:
        worst = sorted(result.missing.items(), key=lambda item: -item[1])[:5]
        counts = ", ".join(f"{count} in {shorten(name)!r}" for name, count in worst)
        raise ValueError(f"No rows are left: each has a missing value ({counts}). Leave out such a column.")


def _with_constants(formula: Formula, result: Scan) -> Formula:
    learnt: dict[Call, dict[str, Any] | None] = {
        call: None for expression in formula.expressions for call in expression.calls if call.is_idle(result.labelled)
    }
    for key, call, learner in learners(formula, result.labelled):
        with blame(key[0]):
            if key not in result.findings and call.function != "known":
                raise ValueError(f"{call.function}() has no finite value to learn from")
            learnt[call] = learner.finish(result.findings[key]) if key in result.findings else None
    if not learnt:
        return formula

    def rewrite(expression: Expression) -> Expression:
        with blame(expression.label):
            rewritten = Expression(expression.label, with_options(expression.node, learnt))
            rewritten.is_learnt(())  # checks the options that have just become constants
        return rewritten

    sides = ("parts", "offsets", "outcome")
    changes: dict[str, Any] = {
        side: tuple(rewrite(e) if e.calls else e for e in getattr(formula, side)) for side in sides
    }
    formula = replace(formula, **changes)
    check_size(expression.node for expression in formula.expressions)
    return formula


def _describe_the_rest(before: Formula, formula: Formula, result: Scan) -> bool:
    """Add the widths of the expressions that have just learnt their constants; false if that takes a pass."""
    for index, (old, expression) in enumerate(zip(before.expressions, formula.expressions, strict=True)):
        if old.is_learnt(result.labelled):
            continue
        example = result.findings.get(("", "example"))
        if example is None or expression in formula.outcome or any(call.is_own for call in expression.calls):
            return False
        finding = describe(expression, example.frame)
        if isinstance(finding, Tally):
            return False
        result.findings[expression.label, index] = finding
    return True


def _finish(formula: Formula, result: Scan) -> Coding:
    findings = [result.findings[e.label, index] for index, e in enumerate(formula.expressions)]
    described = list(zip(formula.expressions, findings, strict=True))
    _check_references(formula, described)
    parts = _parts(formula, described[: len(formula.parts)])
    references = {part.expression.names[-1]: part.levels[0] for part in parts if part.levels}
    names = dict.fromkeys(name for e in (*formula.parts, *formula.offsets) for name in e.columns)
    order = {name: at for at, name in enumerate(formula.columns)}
    warn_of_nan(result.missing, order, "which are left out")
    coding = Coding(
        formula=formula.text,
        intercept=formula.intercept,
        outcome=_outcome(formula, findings[-1], result) if formula.outcome else Variable("", "other"),
        responses=formula.outcome,
        parts=parts,
        products=formula.terms,
        offsets=formula.offsets,
        variables={name: _variable(name, _column(name, result, parts), references.get(name)) for name in names},
        n_rows=result.n_rows,
        missing=dict(sorted(result.missing.items(), key=lambda item: order.get(item[0], len(order)))),
        further=formula.further,
    )
    flags = {label for label, topic in result.findings if topic == "flag"}
    return with_flags(coding, flags) if flags else coding


def _parts(formula: Formula, described: list[tuple[Expression, Any]]) -> tuple[Part, ...]:
    parts = [_part(*pair, formula) for pair in described]
    ordered = [at for at, pair in enumerate(described) if _has_default_polynomials(*pair, formula)]
    # R's polynomials for an ordered factor usually give the same model as treatment contrasts. Here they do not.
    for _, terms, intercept in by_side(formula.terms, formula.intercept, formula.further) if ordered else ():
        if not has_all_margins(parts, terms, intercept):
            for at in set(ordered).intersection(index for term in terms for index in term):
                parts[at] = replace(parts[at], contrast="poly")
    for part in parts:
        check_contrast(part.expression.label, part.contrast, len(part.levels))
    return tuple(parts)


def _has_default_polynomials(expression: Expression, finding: Any, formula: Formula) -> bool:
    if not isinstance(finding, Tally) or not finding.ordered or _asked_references(expression, formula):
        return False
    given = {name: value for call in expression.calls for name, value in call.constants.items()}
    is_listed = "levels" in given or "breaks" in given  # these have an order, but R does not call them ordered
    return "contrast" not in given and bool(given.get("ordered") or given.get("ordered_result") or not is_listed)


def _part(expression: Expression, finding: Any, formula: Formula) -> Part:
    if not isinstance(finding, Tally):
        return Part(expression, width=finding.width)
    levels = _levels(expression, finding, formula)
    if isinstance(expression.node, Column):
        _check_plain_factor(expression.label, finding)
    given = {name: value for call in factor_calls(expression.node)[::-1] for name, value in call.constants.items()}
    contrast = given.get("contrast", "treatment")
    if given.get("n_levels", len(levels)) != len(levels):
        raise ValueError(
            f"{expression.label} is for {given['n_levels']!r} levels, and the rows used have {len(levels)}. To choose "
            "the reference, write Treatment(level)."
        )
    if contrast != "treatment" and formula.reference.keys() & expression.names:
        raise ValueError(f"{expression.label} has no reference level. To order its levels, give C() levels=.")
    return Part(expression, levels, contrast=contrast, counts=tuple(map((finding.counts or {}).__getitem__, levels)))


def _asked_references(expression: Expression, formula: Formula) -> list[dict[str, Any]]:
    options = [call.constants for call in factor_calls(expression.node)]
    options += [{"reference": formula.reference.get(name)} for name in expression.names]
    return [{key: given[key]} for given in options for key in ("reference", "position") if given.get(key) is not None]


def _levels(expression: Expression, tally: Tally, formula: Formula) -> tuple[Level, ...]:
    """The levels that occur, the reference first."""
    label, levels = expression.label, tally.levels
    if tally.counts is None:
        raise ValueError(
            f"{label} has more than {MAX_LEVELS:,} different values, too many for a factor. If it identifies "
            f"the rows, leave it out: y ~ . - {label}."
        )
    places = set()
    for asked in _asked_references(expression, formula):
        if "reference" in asked and find_levels([level := as_level(asked["reference"])], levels) == [-1]:
            raise ValueError(
                f"The reference {level!r} is not a level of {label} in the rows used. Choose from {list_some(levels)}."
            )
        with blame(label):
            places.add(reference_place(levels, **asked))
    if len(places) > 1:
        wanted = list_some([levels[place] for place in sorted(places)])
        raise ValueError(f"{label} is given different reference levels: {wanted}. Keep one.")
    return first(levels, min(places, default=0))


def _check_plain_factor(name: str, tally: Tally) -> None:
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
    if max(counts.values()) == 1:
        way_out = f"Leave it out, as in y ~ . - {name}" if words else "Convert it from text to numbers"
        raise ValueError(
            f"{name} has a different value in every row, so it cannot predict anything as a factor. "
            f"{way_out}; or write C({name}) if each row really needs its own coefficient."
        )


def _check_references(formula: Formula, described: list[tuple[Expression, Any]]) -> None:
    factors = [expression for expression, finding in described if isinstance(finding, Tally)]
    known = {name for expression in factors for name in expression.names}
    for name in formula.reference:
        if name not in known:
            labels = list_some([expression.label for expression in factors]) or "none"
            raise ValueError(
                f"reference= names {name!r}, which is not a factor of the formula (those are: {labels}). "
                f"Write C({name}) to make a factor of numbers."
            )


def _column(name: str, result: Scan, parts: tuple[Part, ...]) -> Any:
    """What was found of a column. If its levels are too many to list, those that lump() kept stand for them."""
    finding = result.findings.get((name, "column"))
    if not isinstance(finding, Tally) or finding.counts is not None:
        return finding
    own = [part for part in parts if part.expression.names[-1] == name]
    pairs = ((part, *pair) for part in own for pair in zip(part.levels, part.counts, strict=True))
    kept = {level: count for part, level, count in pairs if level not in part.expression.spare}
    return replace(finding, counts=kept or None)


def _variable(name: str, finding: Any, reference: Level | None) -> Variable:
    if isinstance(finding, Spread):
        mean = min(max(finding.total / finding.weight, finding.low), finding.high)
        binary = finding.only_0_or_1 and finding.low < finding.high
        return Variable(name, "number", typical=mean, low=finding.low, high=finding.high, binary=binary)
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
    is_ordered = finding.ordered and finding.order is not None  # the alphabet is not an outcome's order
    return Variable(label, "factor", levels, is_ordered and levels == finding.levels, levels[0])
