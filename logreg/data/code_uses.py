"""Which columns a fit uses as numbers. Where a file gives them value labels, it then gets their codes."""

from logreg.data.files.pieces import CodeUse
from logreg.data.formula import Formula
from logreg.data.formula.tree import Call, Column, Constant, Node, walk
from logreg.data.formula.values import as_list
from logreg.data.outcome import has_classes
from logreg.data.spec import Spec

_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=", "in")
_TAKE_LABELS = (
    *("C", "I", "as.character", "interaction", "known", "codes", "relabel", "label numbers"),
    *("is.na", "fillna", "fill", "lump"),
)


def code_uses(formula: Formula, spec: Spec) -> dict[str, CodeUse]:
    """`I(race == 2)` leaves race a factor, though of codes, and `log(dose)` makes dose a number."""
    formulas = [formula, *(slopes for _, slopes in formula.groups if slopes), spec.subset]
    calls = [c for each in formulas if isinstance(each, Formula) for e in each.expressions for c in e.calls]
    compared: list[str] = []
    computed = [name for name in spec.named_columns() if name not in spec.label_columns()]
    for call in calls:
        if not (call.is_own or call.function in _TAKE_LABELS or _has_text(call)):
            names = compared if call.function in _COMPARISONS else computed
            names += filter(None, map(_column_in, call.arguments))
        elif call.function == "C" and not any(isinstance(v, str) for v in as_list(call.constants.get("levels", ""))):
            compared += filter(None, [_column_in(call.arguments[0])])
    numbers = list(formula.offsets)
    if spec.trials is not None or len(formula.outcome) > 1 or not has_classes(spec.family):
        numbers += formula.outcome
    computed += filter(None, (_column_in(expression.node) for expression in numbers))
    return {**dict.fromkeys(compared, "compared"), **dict.fromkeys(computed, "computed")}


def _column_in(node: Node) -> str | None:
    while isinstance(node, Call) and node.function in ("known", "I"):
        node = node.arguments[0]
    return node.name if isinstance(node, Column) else None


def _has_text(call: Call) -> bool:
    others = (node for argument in call.arguments if not _column_in(argument) for node in walk(argument))
    return call.function in _COMPARISONS and any(
        isinstance(value, str) for node in others if isinstance(node, Constant) for value in as_list(node.value)
    )
