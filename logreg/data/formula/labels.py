"""A variable's label: its text in one spelling, Python's, with the brackets that show how it was read."""

from logreg.data.formula.grammar import Syntax

_SPELLING = {"^": "**", "%%": "%", "%/%": "//", "%in%": "in", "&": "and", "|": "or", "!": "not "}

# Python's ranks, on the scale of ast.unparse, whose brackets the names of coefficients follow.
_NOT, _COMPARISON, _SIGN, _POWER, _ATOM = 3, 4, 11, 12, 14
_RANKS = {"or": 1, "and": 2, "+": 9, "-": 9, "*": 10, "/": 10, "//": 10, "%": 10, ":": 10.5, "**": _POWER}


def label_of(tree: Syntax, least: float = 0) -> str:
    """In brackets if it binds less tightly than `least`."""
    text, rank = _spell(tree)
    return text if rank >= min(least, _ATOM) else f"({text})"


def _spell(tree: Syntax) -> tuple[str, float]:
    match tree:
        case Syntax("chain"):
            return _chain(tree)
        case Syntax("group", _, (inner,)):
            return _spell(inner)
        case Syntax("prefix", sign, (operand,)):
            rank = _NOT if sign == "!" else _SIGN
            return _SPELLING.get(sign, sign) + label_of(operand, rank), rank
        case Syntax("name" | "quoted", name):
            is_plain = name.replace(".", "_").isidentifier() or (tree.kind == "name" and "::" in name)
            return name if is_plain else f"`{name}`", _ATOM
        case Syntax("literal", value):
            return repr(value), _ATOM
        case Syntax("attribute", name, (owner,)):
            return f"{label_of(owner, _ATOM)}.{name}", _ATOM
        case Syntax("index", _, (owner, index)):
            return f"{label_of(owner, _ATOM)}[{label_of(index)}]", _ATOM
        case Syntax("slice", _, ends):
            return ":".join("" if end == Syntax("literal") else label_of(end) for end in ends), _ATOM
        case Syntax("call", names, (function, *arguments)):
            given = [f"{name}=" * bool(name) + label_of(item) for name, item in zip(names, arguments, strict=True)]
            return f"{label_of(function, _ATOM)}({', '.join(given)})", _ATOM
    items = list(map(label_of, tree.children))
    if tree.kind == "dict":
        items = [f"{key}: {value}" for key, value in zip(items[::2], items[1::2], strict=True)]
    tuple_form = "({},)" if len(items) == 1 else "({})"
    forms = {"dot": ".", "brace": "I({})", "list": "[{}]", "tuple": tuple_form, "dict": "{{{}}}"}
    return forms[tree.kind].format(", ".join(items)), _ATOM


def _chain(tree: Syntax) -> tuple[str, float]:
    text, rank = _spell(tree.children[0])
    pieces, n_opened = [text], 0
    for at, (written, operand) in enumerate(zip(tree.value, tree.children[1:], strict=True)):
        sign = _SPELLING.get(written, written)
        own = _RANKS.get(sign, _COMPARISON)
        is_logic = own < _NOT
        continues = at > 0 and own <= _COMPARISON and written != "%in%"
        if not continues and (rank < own or (rank == own and (own <= _COMPARISON or own == _POWER))):
            n_opened += 1
            pieces.append(")")
        least = own + 2 + at if is_logic else own if own == _POWER else own + 0.1
        pieces += [sign if sign == ":" else f" {sign} ", label_of(operand, least)]
        rank = own
    return "(" * n_opened + "".join(pieces), rank
