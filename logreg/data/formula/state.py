"""A coding as plain data, and back. Both ways, every call in a tree must be on the stated list."""

from dataclasses import asdict
from typing import Any

from logreg.data.formula.coding import Coding, Variable
from logreg.data.formula.contrasts import CONTRASTS, check_contrast
from logreg.data.formula.expression import Expression
from logreg.data.formula.levels import Level
from logreg.data.formula.terms import Part, Side
from logreg.data.formula.transforms import FUNCTIONS, TRANSFORMS
from logreg.data.formula.tree import MAX_DEPTH, Call, Column, Constant, Node, check_size


def write_coding(coding: Coding) -> dict[str, Any]:
    return {
        "formula": coding.formula,
        "intercept": coding.intercept,
        "outcome": _write_variable(coding.outcome),
        "responses": list(map(_write_expression, coding.responses)),
        "parts": [
            _write_expression(part.expression)
            | {"levels": list(part.levels), "width": part.width, "contrast": part.contrast, "counts": list(part.counts)}
            for part in coding.parts
        ],
        "terms": list(map(list, coding.products)),
        "offsets": list(map(_write_expression, coding.offsets)),
        "variables": list(map(_write_variable, coding.variables.values())),
        "further": [side._asdict() for side in coding.further],
        "required": list(coding.required),
        "n_rows": coding.n_rows,
        "missing": [[name, count] for name, count in coding.missing.items()],
    }


def _write_variable(variable: Variable) -> dict[str, Any]:
    return asdict(variable) | {"levels": list(variable.levels)}


def _write_expression(expression: Expression) -> dict[str, Any]:
    def write(node: Node) -> dict[str, Any]:
        if isinstance(node, Column):
            return {"column": node.name}
        if isinstance(node, Constant) and _is_data(node.value):
            return {"constant": node.value}
        if isinstance(node, Call) and not node.is_own:
            options = {name: write(child) for name, child in node.options.items()}
            return {"call": node.function, "arguments": list(map(write, node.arguments)), "options": options}
        raise ValueError(
            f"The model cannot be saved, because {expression.label} uses a function, method or value of your "
            "own, and a model file holds no code. Compute that column beforehand and fit again. A saved "
            f"formula may use arithmetic, comparisons and these transforms: {', '.join(FUNCTIONS)}."
        )

    return {"label": expression.label, "expression": write(expression.node)}


def _is_data(value: Any) -> bool:
    return all(map(_is_data, value)) if isinstance(value, list) else value is None or isinstance(value, Level)


def read_coding(state: Any) -> Coding:
    try:
        coding = Coding(
            formula=_typed(state["formula"], str),
            intercept=_typed(state["intercept"], bool),
            outcome=_read_variable(state["outcome"]),
            responses=tuple(map(_read_expression, state["responses"])),
            parts=tuple(map(_read_part, state["parts"])),
            products=tuple(tuple(_typed(index, int) for index in term) for term in state["terms"]),
            offsets=tuple(map(_read_expression, state["offsets"])),
            variables={variable.name: variable for variable in map(_read_variable, state["variables"])},
            required=tuple(_typed(name, str) for name in state["required"]),
            further=tuple(map(_read_side, state["further"])),
            n_rows=_typed(state["n_rows"], int),
            missing={_typed(name, str): _typed(count, int) for name, count in state["missing"]},
        )
        _check_whole(coding)
    except (LookupError, TypeError, ArithmeticError, RecursionError) as error:
        raise ValueError(f"the formula's coding is incomplete ({type(error).__name__}: {error})") from error
    return coding


def _check_whole(coding: Coding) -> None:
    predictors = [*(part.expression for part in coding.parts), *coding.offsets]
    _require(len(coding.responses) == 1 + (coding.outcome.kind == "counts"), "the outcome is incomplete")
    _require({name for e in predictors for name in e.columns} == set(coding.variables), "columns disagree")
    _require(coding.variables.keys() >= set(coding.required), "columns disagree")
    _require(all(term and list(term) == sorted(set(term)) for term in coding.products), "a term has no parts")
    _require({i for term in coding.products for i in term} == set(range(len(coding.parts))), "terms and parts disagree")
    _require(sum(side.n_terms for side in coding.further) <= len(coding.products), "terms and formulas disagree")
    check_size(expression.node for expression in (*predictors, *coding.responses))
    _require(len(coding.terms) == len(set(coding.products)), "a term is repeated")


def _read_side(state: Any) -> Side:
    side = Side(*(_typed(state[name], kind) for name, kind in Side.__annotations__.items()))
    _require(side.n_terms >= 0, "terms and formulas disagree")
    return side


def _read_variable(state: Any) -> Variable:
    _require(state["kind"] in ("number", "factor", "other", "counts"), "a variable is of an unknown kind")
    ends = (state[end] for end in ("low", "high"))
    _require(not any(isinstance(end, int) and abs(end) >= 2**64 for end in ends), "a variable's range is too large")
    return Variable(
        name=_typed(state["name"], str),
        kind=state["kind"],
        levels=_read_levels(state["levels"]),
        ordered=_typed(state["ordered"], bool),
        reference=_typed(state["reference"], Level | None),
        typical=_typed(state["typical"], Level | None),
        low=_typed(state["low"], int | float | None),
        high=_typed(state["high"], int | float | None),
        binary=_typed(state["binary"], bool),
    )


def _read_part(state: Any) -> Part:
    _require(_typed(state["width"], int) > 0, "a term has no columns")
    _require(state["contrast"] in CONTRASTS, "a factor has unknown contrasts")
    counts = tuple(_typed(count, int | float) for count in _typed(state["counts"], list))
    part = Part(_read_expression(state), _read_levels(state["levels"]), state["width"], state["contrast"], counts)
    _require(len(counts) in (0, len(part.levels)) and all(0 < n < 1e300 for n in counts), "levels and counts disagree")
    _require(not part.spare or len(counts) == len(part.levels), "levels and counts disagree")
    check_contrast(part.expression.label, part.contrast, len(part.levels))
    return part


def _read_levels(state: Any) -> tuple[Level, ...]:
    levels = tuple(_typed(level, Level) for level in _typed(state, list))
    _require(len(set(levels)) == len(levels), "a level is repeated")
    return levels


def _read_expression(state: Any) -> Expression:
    return Expression(_typed(state["label"], str), _read_node(state["expression"]))


def _read_node(state: Any, depth: int = 0) -> Node:
    match state:
        case {"column": str(name)}:
            return Column(name)
        case {"constant": value} if _is_data(value):
            return Constant(value)
        case {"call": str(function), "arguments": [_, *_] as arguments, "options": dict(options)}:
            _require(function in TRANSFORMS, f"the formula calls {function!r}, which is not a stated transform")
            _require(
                function not in ("join", "item", "stand in") and depth < MAX_DEPTH,
                "the formula is not one that a fit makes",
            )
            children = tuple(_read_node(argument, depth + 1) for argument in arguments)
            call = Call(function, children, {name: _read_node(option, depth + 1) for name, option in options.items()})
            _require(not call.transform.learner or len(call.constants) == len(options), "an option is not a constant")
            _require(not call.learner(), f"{function}() lacks the constants of the fit")
            return call
    raise ValueError("the formula holds something that is not a column, a constant or a call")


def _typed(value: Any, kind: Any) -> Any:
    _require(isinstance(value, kind), f"the formula's coding holds a misplaced {type(value).__name__}")
    return value


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise ValueError(fault)
