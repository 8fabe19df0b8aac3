"""The terms that put rows in groups: (1 + x | g), strata(set), and the factors after a bar."""

from typing import NamedTuple

from logreg.data.formula.grammar import DOUBLE_BAR, NOTHING, Syntax, branch, shorten
from logreg.data.formula.labels import label_of

MIXED, CONDITIONAL, ABSORBED = "mixed", "conditional", "absorbed"
MOST_TERMS = 30
CALLED = {MIXED: "a mixed model", CONDITIONAL: "a model with strata()", ABSORBED: "a model with absorbed factors"}
_WRITTEN = {MIXED: "random effects", CONDITIONAL: "strata()", ABSORBED: "absorbed factors"}
_FACTOR_MAKERS = ("C", "factor", "as.factor", "interaction")


class GroupTerm(NamedTuple):
    kind: str
    columns: tuple[str, ...]  # a group is a combination of their values
    effects: Syntax | None = None  # what is left of a random term's bar; None for an intercept alone
    is_correlated: bool = True


def split_groups(tree: Syntax) -> tuple[Syntax, list[GroupTerm]]:
    """A right-hand side without its group terms, and those."""
    found: list[GroupTerm] = []
    if _is_bar(tree):
        found += [GroupTerm(ABSORBED, columns) for columns in _factors(_sides(tree)[1], "+")]
        tree = tree.children[0]
    rest = _without_groups(tree, found)
    if len(kinds := list(dict.fromkeys(term.kind for term in found))) > 1:
        raise ValueError(f"A formula cannot hold both {_WRITTEN[kinds[0]]} and {_WRITTEN[kinds[1]]}. Keep one kind.")
    if len(found) > MOST_TERMS:
        raise ValueError(f"A formula may have up to {MOST_TERMS} terms of {_WRITTEN[kinds[0]]}.")
    if kinds == [CONDITIONAL]:
        return rest, [GroupTerm(CONDITIONAL, tuple(dict.fromkeys(name for term in found for name in term.columns)))]
    return rest, found


def _is_bar(tree: Syntax) -> bool:
    return tree.kind == "chain" and tree.value[0] == "|"


def _sides(bar: Syntax) -> tuple[Syntax, ...]:
    if len(bar.children) > 2:
        raise ValueError("Only one | may follow the terms. Join factors with +, as in y ~ x | firm + year.")
    return bar.children


def _without_groups(tree: Syntax, found: list[GroupTerm]) -> Syntax:
    match tree:
        case Syntax("chain", operators, operands) if operators[0] in ("+", "-"):
            signed = zip(("+", *operators), operands, strict=True)
            return branch("chain", operators, [_without_groups(x, found) if sign == "+" else x for sign, x in signed])
        case Syntax("group", _, (inner,)) if _is_bar(inner):
            left, right = _sides(inner)
            effects = None if left == Syntax("literal", 1) else left
            found += [
                GroupTerm(MIXED, each, effects, inner.value[0] is not DOUBLE_BAR) for each in _factors(right, "/")
            ]
            return NOTHING
        case Syntax("call", names, (Syntax("name", "strata"), *arguments)) if arguments and not any(names):
            found += [GroupTerm(CONDITIONAL, _columns(argument)) for argument in arguments]
            return NOTHING
    return tree


def _factors(tree: Syntax, join: str) -> list[tuple[str, ...]]:
    """The factors of a + b, or of a/b, which are a and a:b."""
    if tree.kind == "group":
        return _factors(tree.children[0], join)
    if tree.kind != "chain" or set(tree.value) != {join}:
        return [_columns(tree)]
    parts = list(map(_columns, tree.children))
    return parts if join == "+" else [tuple(dict.fromkeys(sum(parts[: at + 1], ()))) for at in range(len(parts))]


def _columns(tree: Syntax) -> tuple[str, ...]:
    match tree:
        case Syntax("name" | "quoted", name) | Syntax("call", _, (Syntax("name", "Q"), Syntax("literal", str(name)))):
            return (name,)
        case Syntax("chain" | "group", operators, parts) if set(operators or ()) <= {":", "^"}:
            pass
        case Syntax("call", names, (Syntax("name", function), _, *_)) if function in _FACTOR_MAKERS and not any(names):
            parts = tree.children[1:]
        case _:
            raise ValueError(
                f"{shorten(label_of(tree))} cannot define groups. Name a column, or several as a:b. Write nested "
                "random effects as (1 | a/b), crossed ones as (1 | a) + (1 | b), and 'a or b' as I(a | b)."
            )
    return tuple(dict.fromkeys(name for part in parts for name in _columns(part)))
