"""Translates one variable of a formula from Python's syntax to our tree, resolving every name."""

import ast
import inspect
import operator
from collections.abc import Callable, Mapping
from functools import cache, reduce
from typing import Any

import numpy as np
import pandas as pd

from logreg.data.formula.expression import Call, Column, Constant, Expression, Node, blame, value_of
from logreg.data.formula.frame import Frame
from logreg.data.formula.tokens import Token, spell, to_python
from logreg.data.formula.transforms import FUNCTIONS, NUMPY_FUNCTIONS, SYNONYMS, TRANSFORMS
from logreg.errors import no_such_column

_OPERATORS: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.And: "and",
    ast.Or: "or",
    ast.Not: "not",
    ast.Invert: "not",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.In: "in",
    ast.NotIn: "not in",
    ast.USub: "negative",
    ast.UAdd: "I",
}
_NAMES = {
    "np": np,
    "TRUE": True,
    "FALSE": False,
    "T": True,
    "F": False,
    "Inf": np.inf,
    "pi": np.pi,
    "int": int,
    "float": float,
    "str": str,
    "bool": bool,
    "len": len,
    "range": range,
    "list": list,
}
_TREATMENT = ("Treatment", "contr.treatment")
_OPTION_SYNONYMS = {"ref": "reference", "intercept": "include_intercept", "decimals": "digits"}


class Translator:
    def __init__(self, columns: list[str], scope: Mapping[str, Any] | None) -> None:
        """Without a scope, only the listed transforms can be called."""
        self.columns = dict.fromkeys(columns)
        self.scope, self.is_open = scope or {}, scope is not None
        self.aliases: dict[str, Token] = {}

    def read(self, tokens: list[Token], wrapper: str) -> tuple[str, list[Expression]]:
        """The label and the expression; or, for a call of wrapper (offset, cbind), its arguments."""
        if len(tokens) == 1 and tokens[0][1] in self.columns:
            return tokens[0][1], [Expression(tokens[0][1], Column(tokens[0][1]))]
        source, self.aliases = to_python(tokens, self.columns)
        try:
            tree = ast.parse(source, mode="eval").body
        except SyntaxError as error:
            raise ValueError(f"Cannot read {spell(tokens)!r} in the formula: {error.msg}.") from None
        is_wrapped = isinstance(tree, ast.Call) and self._name(tree.func) == wrapper and not tree.keywords
        inner = tree.args if isinstance(tree, ast.Call) and is_wrapped else [tree]
        expressions = [self._expression(item) for item in inner]
        return self._label(tree) if is_wrapped else expressions[0].label, expressions

    def _expression(self, tree: ast.expr) -> Expression:
        if isinstance(tree, ast.Name | ast.Attribute):  # a typing slip is likelier than a variable
            root = ast.unparse(tree).split(".")[0]
            if root.isidentifier() and root not in self.aliases:
                raise ValueError(no_such_column(ast.unparse(tree), list(self.columns)))
        label = self._label(tree)
        with blame(label):
            node = self._node(tree)
        expression = Expression(node.name if isinstance(node, Column) else label, node)
        if not expression.columns:
            raise ValueError(f"{label} uses no column of the data. Add its values to the data as a column.")
        return expression

    def _label(self, tree: ast.expr) -> str:
        copy = ast.parse(ast.unparse(tree))
        for node in ast.walk(copy):
            if isinstance(node, ast.Name) and node.id in self.aliases:
                name = self.aliases[node.id][1]
                node.id = name if name.replace(".", "_").isidentifier() else f"`{name}`"
        return ast.unparse(copy)

    def _name(self, tree: ast.expr) -> str:
        name = ast.unparse(tree)
        return self.aliases[name][1] if self.aliases.get(name, ("",))[0] == "function" else name

    def _node(self, tree: ast.expr) -> Node:
        match tree:
            case ast.Constant(value):
                return Constant(value)
            case ast.Name(name):
                return self._lookup(name)
            case ast.Call():
                return self._call(tree)
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return _apply(_OPERATORS[type(op)], self._node(left), self._node(right))
            case ast.UnaryOp(op, operand):
                return _apply(_OPERATORS[type(op)], self._node(operand))
            case ast.BoolOp(op, values):
                return reduce(lambda a, b: _apply(_OPERATORS[type(op)], a, b), map(self._node, values))
            case ast.Compare(left, ops, others) if all(type(op) in _OPERATORS for op in ops):
                sides = [self._node(side) for side in (left, *others)]
                tests = [_apply(_OPERATORS[type(op)], *sides[at : at + 2]) for at, op in enumerate(ops)]
                return reduce(lambda a, b: _apply("and", a, b), tests)
            case ast.List(items) | ast.Tuple(items):
                return _apply(_gather, *map(self._node, items))
            case ast.Dict(keys, values) if all(keys):
                pairs = (self._node(ast.List([k, v])) for k, v in zip(keys, values, strict=True) if k)
                return _apply(dict, _apply(_gather, *pairs))
            case ast.Attribute(owner, name) if self.is_open:
                return _apply(getattr, self._node(owner), Constant(name))
            case ast.Subscript(owner, index) if self.is_open:
                return _apply(operator.getitem, self._node(owner), self._node(index))
            case ast.Slice(lower, upper, step):
                return _apply(slice, *(self._node(end or ast.Constant(None)) for end in (lower, upper, step)))
        raise ValueError(f"a formula cannot hold {self._label(tree)}. Put it in a function of your own")

    def _lookup(self, name: str) -> Node:
        if name in self.aliases:
            return self._column(self.aliases[name][1])
        if name in self.scope:
            return Constant(self.scope[name])
        return Constant(_NAMES[name]) if name in _NAMES else self._column(name)

    def _column(self, name: str) -> Column:
        if name not in self.columns:
            raise ValueError(no_such_column(name, list(self.columns)))
        return Column(name)

    def _call(self, tree: ast.Call) -> Node:
        name = self._name(tree.func)
        if not self._is_users(name):
            match name, tree.args, tree.keywords:
                case "Q", [ast.Constant(str(column))], []:
                    return self._column(column)
                case "c", items, []:
                    return self._node(ast.List(items))
                case (("offset" | "cbind"), _, _):
                    raise ValueError("offset(x) must be a term of its own, and cbind(a, b) the outcome")
            name = SYNONYMS.get(name, name if self.is_open else name.removeprefix("np."))
            if name in FUNCTIONS:
                return self._transform(name, _factor_call(tree) if name == "C" else tree)
        if not self.is_open or (isinstance(tree.func, ast.Name) and name not in self.scope and name not in _NAMES):
            raise ValueError(f"there is no function {name}(). The built-in ones are {', '.join(FUNCTIONS)}")
        function = self._node(tree.func)
        if isinstance(function, Constant) and id(function.value) in NUMPY_FUNCTIONS:
            return self._transform(NUMPY_FUNCTIONS[id(function.value)], tree)
        arguments, options = self._arguments(tree)
        if isinstance(function, Constant):
            return _apply(function.value, *arguments, **options)
        return _apply(operator.call, function, *arguments, **options)

    def _is_users(self, name: str) -> bool:
        """A function that the caller defined hides a transform of that name; an imported one does not."""
        function = self.scope.get(name)
        return inspect.isfunction(function) and function.__module__ == self.scope.get("__name__")

    def _arguments(self, tree: ast.Call) -> tuple[list[Node], dict[str, Node]]:
        return list(map(self._node, tree.args)), {k.arg or "**": self._node(k.value) for k in tree.keywords}

    def _transform(self, name: str, tree: ast.Call) -> Node:
        arguments, options = self._arguments(tree)
        options = {_OPTION_SYNONYMS.get(key, key): value for key, value in options.items()}
        if "Boundary_knots" in options:
            bounds = options.pop("Boundary_knots")
            options["lower_bound"] = _apply(operator.getitem, bounds, Constant(0))
            options["upper_bound"] = _apply(operator.getitem, bounds, Constant(1))
        given = _signature(name).bind(*arguments, **options).arguments
        if not TRANSFORMS[name].lesson and name != "C":
            return _apply(name, *arguments, **options)
        column = given.pop("x")
        if not all(isinstance(option, Constant) for option in given.values()):
            raise ValueError(f"{name}() takes one column, and its other arguments must be constants")
        call = Call(name, (column,), {key: _as_data(option) for key, option in given.items()})
        call.lesson()  # checks the options before any data is read
        return _apply_now(call) if isinstance(column, Constant) else call


@cache
def _signature(name: str) -> inspect.Signature:
    return inspect.signature(TRANSFORMS[name].apply)


def _factor_call(tree: ast.Call) -> ast.Call:
    """C(x, Treatment(level)) and its other spellings, as C(x, reference=level)."""
    keywords = [keyword for keyword in tree.keywords if keyword.arg not in ("contrast", "contrasts")]
    contrasts = [keyword.value for keyword in tree.keywords if keyword not in keywords]
    # Every factor made here has an order, if its levels are numbers or are listed.
    keywords = [keyword for keyword in keywords if ast.unparse(keyword) not in ("ordered=TRUE", "ordered=True")]
    for second in tree.args[1:] + contrasts:
        name = ast.unparse(second.func if isinstance(second, ast.Call) else second)
        if name in _TREATMENT:
            given = [*second.args, *(k.value for k in second.keywords)] if isinstance(second, ast.Call) else []
            keywords += [ast.keyword("reference", level) for level in given]
        elif ast.unparse(tree.func) == "C":
            raise ValueError("only treatment contrasts are offered: C(x, Treatment(reference))")
        else:
            keywords.append(ast.keyword("reference" if ast.unparse(tree.func) == "relevel" else "levels", second))
    if len({keyword.arg for keyword in keywords}) < len(keywords):
        raise ValueError("an argument is given twice")
    return ast.Call(tree.func, tree.args[:1], keywords)


def _gather(*items: Any) -> list[Any] | tuple[Any, ...]:
    """A tuple if it holds columns, because a list could pass for a column itself."""
    return items if any(isinstance(item, pd.Series) for item in items) else list(items)


def _apply(function: str | Callable[..., Any], /, *arguments: Node, **options: Node) -> Node:
    """A call, worked out at once if it involves no column."""
    if isinstance(function, str):
        call = Call(function, tuple(map(_as_data, arguments)), {k: _as_data(v) for k, v in options.items()})
    else:
        call = Call(function, arguments, options)
    is_constant = all(isinstance(node, Constant) for node in (*arguments, *options.values()))
    return _apply_now(call) if is_constant else call


def _apply_now(call: Call) -> Constant:
    values = [node.value for node in call.arguments if isinstance(node, Constant)]
    if not isinstance(call.function, str):
        return Constant(call.function(*values, **call.constants))
    if TRANSFORMS[call.function].lesson or call.function == "C":
        raise ValueError(f"{call.function}() needs a column of the data")
    # Arrays, so that knots=log([10, 100]) works although a list may not stand for a column.
    arrays = tuple(Constant(np.array(value) if isinstance(value, list) else value) for value in values)
    return Constant(_plain_data(value_of(Call(call.function, arrays, call.options), Frame({}, 0))))


def _as_data(node: Node) -> Node:
    return Constant(_plain_data(node.value)) if isinstance(node, Constant) else node


def _plain_data(value: Any) -> Any:
    """A copy in Python's own types, which a saved model can hold and the caller cannot change later."""
    if isinstance(value, list | tuple | range):
        return list(map(_plain_data, value))
    return value.tolist() if hasattr(value, "tolist") else value
