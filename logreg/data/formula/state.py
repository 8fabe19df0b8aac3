"""A coding as plain data, and back. Both ways, every call in a tree must be on the stated list."""

from dataclasses import asdict
from typing import Any

from logreg.data.formula.coding import Coding, Variable
from logreg.data.formula.expression import Call, Column, Constant, Expression, Node
from logreg.data.formula.layout import Part
from logreg.data.formula.levels import Level
from logreg.data.formula.transforms import FUNCTIONS, TRANSFORMS


def write_coding(coding: Coding) -> dict[str, Any]:
    return {
        "formula": coding.formula,
        "intercept": coding.intercept,
        "outcome": _write_variable(coding.outcome),
        "responses": list(map(_write_expression, coding.responses)),
        "parts": [
            _write_expression(part.expression) | {"levels": list(part.levels), "width": part.width}
            for part in coding.parts
        ],
        "terms": list(map(list, coding.products)),
        "offsets": list(map(_write_expression, coding.offsets)),
        "variables": list(map(_write_variable, coding.variables.values())),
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
            n_rows=_typed(state["n_rows"], int),
            missing={_typed(name, str): _typed(count, int) for name, count in state["missing"]},
        )
        _check_whole(coding)
    except (KeyError, IndexError, TypeError) as error:
        raise ValueError(f"the formula's coding is incomplete ({type(error).__name__}: {error})") from error
    return coding


def _check_whole(coding: Coding) -> None:
    predictors = [*(part.expression for part in coding.parts), *coding.offsets]
    _require(len(coding.responses) == 1 + (coding.outcome.kind == "counts"), "the outcome is incomplete")
    _require({name for e in predictors for name in e.columns} == set(coding.variables), "columns disagree")
    _require(all(term and min(term) >= 0 for term in coding.products), "a term has no parts")
    _require(len(coding.terms) == len(set(coding.products)), "a term is repeated")


def _read_variable(state: Any) -> Variable:
    _require(state["kind"] in ("number", "factor", "other", "counts"), "a variable is of an unknown kind")
    return Variable(
        name=_typed(state["name"], str),
        kind=state["kind"],
        levels=_read_levels(state["levels"]),
        ordered=_typed(state["ordered"], bool),
        reference=_typed(state["reference"], Level | None),
        typical=_typed(state["typical"], Level | None),
        low=_typed(state["low"], int | float | None),
        high=_typed(state["high"], int | float | None),
    )


def _read_part(state: Any) -> Part:
    _require(_typed(state["width"], int) > 0, "a term has no columns")
    return Part(_read_expression(state), _read_levels(state["levels"]), state["width"])


def _read_levels(state: Any) -> tuple[Level, ...]:
    levels = tuple(_typed(level, Level) for level in _typed(state, list))
    _require(len(set(levels)) == len(levels), "a level is repeated")
    return levels


def _read_expression(state: Any) -> Expression:
    return Expression(_typed(state["label"], str), _read_node(state["expression"]))


def _read_node(state: Any) -> Node:
    match state:
        case {"column": str(name)}:
            return Column(name)
        case {"constant": value} if _is_data(value):
            return Constant(value)
        case {"call": str(function), "arguments": [_, *_] as arguments, "options": dict(options)}:
            _require(function in TRANSFORMS, f"the formula calls {function!r}, which is not a stated transform")
            call = Call(function, tuple(map(_read_node, arguments)), {k: _read_node(v) for k, v in options.items()})
            _require(not call.lesson(), f"{function}() lacks the constants of the fit")
            return call
    raise ValueError("the formula holds something that is not a column, a constant or a call")


def _typed(value: Any, kind: Any) -> Any:
    _require(isinstance(value, kind), f"the formula's coding holds a misplaced {type(value).__name__}")
    return value


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise ValueError(fault)
