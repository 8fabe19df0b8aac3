"""Translates one variable of a formula from its syntax to our tree, resolving every name."""

import inspect
import operator
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from logreg.data.formula import spellings
from logreg.data.formula.evaluation import blame
from logreg.data.formula.expression import Expression
from logreg.data.formula.grammar import BINDING, COMPARISON, MAX_NESTING, Syntax, shorten, with_attributes
from logreg.data.formula.labels import label_of
from logreg.data.formula.spellings import Options, known, transform_call
from logreg.data.formula.transforms import DATE_PARTS, FUNCTIONS
from logreg.data.formula.tree import MAX_CONSTANTS, Column, Constant, Node, apply, has_rows, plain_data
from logreg.data.formula.values import as_list
from logreg.errors import no_such_column

CONSTANTS = {
    **dict.fromkeys(("TRUE", "T", "True"), True),
    **dict.fromkeys(("FALSE", "F", "False"), False),
    **dict.fromkeys(("NA", "NaN", "NA_real_", "NA_integer_", "NA_character_", "np.nan"), np.nan),
    **dict.fromkeys(("NULL", "None")),
    **dict.fromkeys(("Inf", "np.inf"), np.inf),
    **dict.fromkeys(("pi", "np.pi"), np.pi),
    "np.e": np.e,
}
_PYTHON = {"np": np, "int": int, "float": float, "str": str, "bool": bool, "len": len, "range": range, "list": list}
_OPERATORS = {"^": "**", "%%": "%", "%/%": "//", "&": "and", "|": "or"}
_PREFIXES = {"-": "negative", "+": "+", "!": "not", "~": "not"}
_REFUSED = {
    "offset": "offset(x) must be a term of its own",
    "cbind": "cbind(successes, failures) must be the outcome",
    "strata": "strata(set) must be a term of its own, with columns alone in it",
}
_LISTED = {*FUNCTIONS, *spellings.SYNONYMS, *spellings.FACTOR_MAKERS, "c", "seq", "Q"}


class Translator:
    """Without a scope, a formula can call the listed transforms and nothing else."""

    def __init__(self, columns: Sequence[str], scope: Mapping[str, Any] | None) -> None:
        self.columns = dict.fromkeys(columns)
        self.scope, self.is_open = scope or {}, scope is not None
        self.n_constants = 0

    def expression(self, tree: Syntax) -> Expression:
        if tree.kind in ("name", "quoted"):  # on its own, a name is likelier a typing slip than a variable
            if tree.value in self.columns:
                return Expression(tree.value, Column(tree.value))
            if self._owner(tree.value) is None or tree.kind == "quoted":
                raise self._no_column(tree.value)
        label = label_of(tree)
        with blame(label):
            node = self._node(tree)
        if not has_rows(node):
            raise ValueError(f"{shorten(label)} uses no column of the data row by row. Add its values as a column.")
        return Expression(node.name if isinstance(node, Column) else label, node)

    def _no_column(self, name: str) -> ValueError:
        return ValueError(no_such_column(shorten(name), list(self.columns)))

    def _owner(self, name: str, is_called: bool = False) -> Syntax | None:
        """A dot may belong to a column's name, as in Sepal.Length, or start an attribute, as in date.dt.year."""
        words = name.rsplit(".", MAX_NESTING)
        for length in range(len(words) - is_called, 0, -1):
            if (column := ".".join(words[:length])) in self.columns:
                return with_attributes(Syntax("quoted", column), words[length:])
        return None

    def _node(self, tree: Syntax) -> Node:
        node = self._translate(tree)
        if isinstance(node, Constant) and isinstance(node.value, list):
            self.n_constants += len(node.value)
            if self.n_constants > MAX_CONSTANTS:
                raise ValueError(f"a formula's lists may have up to {MAX_CONSTANTS:,} values in all")
        return node

    def _translate(self, tree: Syntax) -> Node:
        match tree:
            case Syntax("literal", value):
                return Constant(value)
            case Syntax("quoted", name):
                if name not in self.columns:
                    raise self._no_column(name)
                return Column(name)
            case Syntax("name", name):
                return self._lookup(name)
            case Syntax("group", _, (inner,)):
                return self._translate(inner)
            case Syntax("brace", _, (inner,)):
                return apply("I", self._node(inner))
            case Syntax("prefix", sign, (operand,)):
                return apply(_PREFIXES[sign], self._node(operand))
            case Syntax("chain", signs, operands):
                return _chain(signs, list(map(self._node, operands)))
            case Syntax("call"):
                return self._call(tree)
            case Syntax("list" | "tuple", _, items):
                return self._list(list(map(self._node, items)), flatten=not self.is_open)
            case Syntax("attribute", "codes", (Syntax("attribute", "cat", (owner,)),)):
                return apply("codes", known(self._node(owner), "codes"))
            case Syntax("attribute", part, (Syntax("attribute", "dt", (owner,)),)) if part in DATE_PARTS:
                return apply(part, self._node(owner))
        if not self.is_open or tree.kind == "dot":
            raise ValueError(f"this formula can use columns, constants and the listed transforms, not {label_of(tree)}")
        return self._python(tree)

    def _python(self, tree: Syntax) -> Node:
        match tree:
            case Syntax("attribute", name):
                return _own(getattr, self._node(tree.children[0]), Constant(name))
            case Syntax("index", _, (Syntax("call", _, (Syntax("name", name), *_)), _)) if name in _LISTED:
                raise ValueError(
                    f"[ ] after {name}() would count from 1 in R and from 0 in Python, so it is not offered"
                )
        nodes = list(map(self._node, tree.children))
        return _own({"index": operator.getitem, "slice": slice, "dict": _dict}[tree.kind], *nodes)

    def _lookup(self, name: str) -> Node:
        if column := self._owner(name):
            return self._translate(column)
        root, *attributes = name.split(".")
        if root not in self.scope and name in CONSTANTS:
            return Constant(CONSTANTS[name])
        if root not in self.scope and not (self.is_open and root in _PYTHON):
            raise self._no_column(name)
        node: Node = Constant(self.scope[root] if root in self.scope else _PYTHON[root])
        for attribute in attributes:
            node = apply(getattr, node, Constant(attribute))
        return node

    def _list(self, items: list[Node], flatten: bool) -> Node:
        constants = [item.value for item in items if isinstance(item, Constant)]
        if len(constants) == len(items):
            return Constant([x for value in constants for x in as_list(plain_data(value))] if flatten else constants)
        if not any(map(has_rows, items)):
            return apply("join", *items)
        if not self.is_open:
            raise ValueError("a list can hold constants only")
        return _own(_gather, *items)

    def _call(self, tree: Syntax) -> Node:
        function = tree.children[0]
        if function.kind == "name":
            name = function.value.rpartition("::")[2]
            if (name in _LISTED or name in _REFUSED) and not self._is_users(function.value):
                return self._listed_call(name, tree)
            if not self.is_open and name.startswith("np.") and name[3:] in spellings.NUMPY:
                return transform_call(spellings.NUMPY[name[3:]], *self._arguments(tree))
            function = self._owner(function.value, is_called=True) or function
        if function.kind == "attribute" and function.value in spellings.METHODS:
            arguments, options = self._arguments(tree)
            return transform_call(
                spellings.METHODS[function.value], [self._node(function.children[0]), *arguments], options
            )
        root = function.value.partition(".")[0] if function.kind == "name" else None
        if not self.is_open or (root is not None and root not in self.scope and root not in _PYTHON):
            raise ValueError(
                f"there is no function {shorten(label_of(function))}(). The built-in ones are {', '.join(FUNCTIONS)}"
            )
        called = self._node(function) if root is None else self._outside(function.value)
        arguments, options = self._arguments(tree)
        if not isinstance(called, Constant):
            return _own(operator.call, called, *arguments, **options)
        if id(called.value) in spellings.BY_IDENTITY and any(not isinstance(x, Constant) for x in arguments):
            return transform_call(spellings.BY_IDENTITY[id(called.value)], arguments, options)
        return _own(called.value, *arguments, **options)

    def _outside(self, name: str) -> Node:
        """A function of the caller's, which a column of the same name does not hide."""
        return Translator([], self.scope)._lookup(name)

    def _is_users(self, name: str) -> bool:
        """A function that the caller defined hides a transform of that name; an imported one does not."""
        function = self.scope.get(name)
        return inspect.isfunction(function) and function.__module__ == self.scope.get("__name__")

    def _arguments(self, tree: Syntax) -> tuple[list[Node], Options]:
        pairs = list(zip(tree.value, tree.children[1:], strict=True))
        options = {name: self._node(item) for name, item in pairs if name}
        if len(options) < sum(map(bool, tree.value)):
            raise ValueError("an argument is given twice")
        return [self._node(item) for name, item in pairs if not name], options

    def _listed_call(self, name: str, tree: Syntax) -> Node:
        if name in _REFUSED:
            raise ValueError(_REFUSED[name])
        if name == "C":
            return self._contrasted(tree)
        arguments, options = self._arguments(tree)
        is_constant = all(isinstance(node, Constant) for node in (*arguments, *options.values()))
        match name, tree.children[1:]:
            case "Q", [Syntax("literal", str(column))]:
                return self._translate(Syntax("quoted", column))
            case "c", _ if not options:
                return self._list(arguments, flatten=True)
            case "seq", _ if is_constant:
                return apply(
                    spellings.sequence, *arguments, **{k.replace("from", "start"): v for k, v in options.items()}
                )
            case (("Q" | "c" | "seq"), _):
                raise ValueError('write Q("name"), c(1, 2) or seq(0, 1, by=0.5), with constants')
            case "range", _ if is_constant and self.is_open:
                return apply(range, *(Constant(_index(node)) for node in arguments))
            case "fill", [_, *_]:
                filled = tree.children[1 + (tree.value.index("x") if "x" in tree.value else 0)]
                options["of"] = Constant(label_of(filled))
            case "cut", [_, _, Syntax("name", "True" | "False")] if not tree.value[2]:  # R has labels there
                options["right"] = arguments.pop()
        if name in spellings.FACTOR_MAKERS:
            return spellings.factor_call(name, arguments, options)
        return transform_call(spellings.SYNONYMS.get(name, name), arguments, options)

    def _contrasted(self, tree: Syntax) -> Node:
        """C(x, contrast), whose second argument names a contrast and so is neither column nor variable."""
        names, items = list(tree.value), list(tree.children[1:])
        places = [
            at for at, name in enumerate(names) if name in ("contr", "contrast", "contrasts") or (at and not name)
        ]
        chosen: Options = {}
        if places:
            del names[places[0]]
            contrast = items.pop(places[0])
            spelling = (contrast.children[0] if contrast.kind == "call" else contrast).value
            if spelling not in spellings.CONTRASTS:
                raise ValueError("the contrasts offered are treatment, sum, helmert and poly, as in C(x, sum)")
            given = self._arguments(contrast) if contrast.kind == "call" else ([], {})
            chosen = spellings.contrast_options(spelling, *given)
        arguments, options = self._arguments(Syntax("call", tuple(names), (tree.children[0], *items)))
        if chosen.keys() & options.keys():
            raise ValueError("an argument is given twice")
        return spellings.factor_call("C", arguments, options | chosen)


def _chain(signs: Sequence[str], operands: list[Node]) -> Node:
    if BINDING[signs[0]] == COMPARISON:  # as in Python, 2 < x <= 5 tests both
        tests = [spellings.comparison(sign, *operands[at : at + 2]) for at, sign in enumerate(signs)]
        return tests[0] if len(tests) == 1 else apply("and", *tests)
    if len(signs) > 1 and set(signs) <= {"+", "-"}:  # one call, so that a long sum is not a deep tree
        pairs = zip(("+", *signs), operands, strict=True)
        return apply("+", *(apply("negative", node) if sign == "-" else node for sign, node in pairs))
    if set(signs) in ({"*"}, {"&"}, {"|"}):
        return apply(_OPERATORS.get(signs[0], signs[0]), *operands)
    result = operands[0]
    for sign, operand in zip(signs, operands[1:], strict=True):
        if sign == "%in%":
            result = spellings.comparison("in", result, operand)
        elif sign != ":":
            result = apply(_OPERATORS.get(sign, sign), result, operand)
        elif isinstance(result, Constant) and isinstance(operand, Constant):
            result = Constant(spellings.sequence(result.value, operand.value))
        else:
            raise ValueError("inside a call, a:b counts from one constant to another. For levels, see interaction()")
    return result


def _own(function: Any, /, *arguments: Node, **options: Node) -> Node:
    """A categorical reaches the user's code with the fit's categories."""
    return apply(function, *(known(x, "own") for x in arguments), **{k: known(x, "own") for k, x in options.items()})


def _index(node: Node) -> Any:
    """Arithmetic in a formula gives floats, which Python's range refuses."""
    value = node.value if isinstance(node, Constant) else None
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _gather(*items: Any) -> list[Any] | tuple[Any, ...]:
    """A tuple if it holds columns, because a list could pass for a column itself."""
    return items if any(isinstance(item, pd.Series) for item in items) else list(items)


def _dict(*items: Any) -> dict[Any, Any]:
    return dict(zip(items[::2], items[1::2], strict=True))
