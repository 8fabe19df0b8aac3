"""The scoring function as a Python module that needs only the standard library."""

import ast
import builtins
import inspect
import keyword
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from textwrap import indent
from typing import Any, NamedTuple

from logreg.data.formula.tree import plain_data
from logreg.model.export import runtime
from logreg.model.export.bounds import EXP_LIMIT, bounds_of
from logreg.model.export.functions import lowered
from logreg.model.export.graph import Node, in_order, in_series, is_text
from logreg.model.export.names import Names, hint
from logreg.model.export.scoring import Scoring

_HELPERS = {name: value for name, value in vars(runtime).items() if inspect.isfunction(value)}
_DIRECT = {"abs": "abs", "largest": "max", "arctan": "math.atan", "tanh": "math.tanh"}
_SIGNS = {"less": "<", "less_equal": "<=", "equal": "=="}
_IMPORTS = {
    "math.": "import math",
    "statistics.": "import statistics",
    "bisect_": "from bisect import bisect_left, bisect_right",
    "datetime": "from datetime import datetime",
    "nan": "from math import inf, nan",
    "Any": "from typing import Any",
}
_RESERVED = (*keyword.kwlist, *vars(builtins), *vars(runtime), "row", "bisect_left", "bisect_right")
_WIDEST, _LINE = 100, 100
_CHOICE, _OR, _AND, _NOT, _COMPARISON, _SUM, _PRODUCT, _SIGN, _ATOM = range(9)

_SUMMARY = '''"""A fitted model, exported by logreg. It needs only the standard library.

A row is a dict with an entry for each of COLUMNS, in which None or NaN is a missing value.
A row that has no prediction gives NaN.
"""'''
_HEADS = {
    True: 'def predict_proba(row: dict) -> list:\n    """The probability of each of CLASSES."""',
    False: 'def predict(row: dict) -> float:\n    """The mean of the outcome."""',
}


class _Code(NamedTuple):
    text: str
    binding: int = _ATOM


class _Printer:
    def __init__(self, results: list[Node], scoring: Scoring) -> None:
        order, self.optional, self.widths = in_order(results), scoring.optional, scoring.widths
        self.bounds, self.inside = bounds_of(order), in_series(order)
        self.names, self.tables = Names(_RESERVED), Names(("columns", "classes", "formula", "any"))
        self.constants: list[str] = []
        self.lines: list[str] = []
        self.loop: list[str] = []
        self.codes: dict[Node, _Code] = {}
        uses = Counter([*results, *(arg for each in order for arg in each.args)])
        # These are printed more than once, or would be worked out again in each round of the loop.
        uses.update(each.args[0] for each in order if each.op in ("missing", "clip", "interval"))
        uses.update(arg for each in self.inside for arg in each.args if arg not in self.inside)
        self.columns = [each for each in order if each.op == "input"]
        for each in (*self.columns, *(each for each in order if each.op != "input")):
            code = self.code(each)
            is_own_line = each.op == "input" or uses[each] > 1 or len(code.text) > _LINE // 2
            if is_own_line and each.op not in ("constant", "step", "series"):
                code = self.assign(each, code)
            self.codes[each] = code

    def assign(self, each: Node, code: _Code) -> _Code:
        name = self.names.new(hint(each))
        text = code.text.replace("\n", " ") if len(code.text) < _LINE else code.text
        text = f"(\n{indent(text, '    ', lambda _: True)}\n)" if "\n" in text else text
        (self.loop if each in self.inside else self.lines).extend(f"{name} = {text}".split("\n"))
        return _Code(name)

    def of(self, each: Node, binding: int = _CHOICE) -> str:
        text, own = self.codes[each]
        text = text.replace("\n", " ")
        return text if own >= binding else f"({text})"

    def table(self, words: str, items: list[str], brackets: str, notes: Sequence[str] = ()) -> str:
        name = self.tables.new(words).upper()
        self.constants.append(_listed(f"{name} = ", items, brackets, notes))
        return name

    def notes(self, key: Node, values: Iterable[Any]) -> list[str]:
        """What each value of a key stands for, where it is a code. Only identifiers and reprs enter a comment."""
        if key.op == "interval":
            ends, x = (-math.inf, *key.value[0], math.inf), self.of(key.args[0])
            signs = ("<", "<=") if key.value[1] else ("<=", "<")
            return [f"{ends[int(at)]!r} {signs[0]} {x} {signs[1]} {ends[int(at) + 1]!r}" for at in values]
        return [key.meaning(int(at)) for at in values] if key.meaning else []

    def code(self, each: Node) -> _Code:
        of, args = self.of, each.args
        match each.op:
            case "constant":
                return _Code(repr(each.value), _SIGN)
            case "input":
                name, kind = each.value
                entry = f"row.get({name!r})" if name in self.optional else f"row[{name!r}]"
                if kind == "label" and self.widths.get(name):
                    return _Code(f"padded({entry}, {self.widths[name]})")
                return _Code(f"{'number' if kind == 'flag' else kind}({entry})")
            case "sum":
                return self.sum(each)
            case "multiply":
                return _Code(f"{of(args[0], _PRODUCT)} * {of(args[1], _SIGN)}", _PRODUCT)
            case "divide" if not self.bounds[args[1]].has_zero:
                return _Code(f"{of(args[0], _PRODUCT)} / {of(args[1], _SIGN)}", _PRODUCT)
            case "exp" if self.bounds[args[0]].high <= EXP_LIMIT:
                return _Code(f"math.exp({of(args[0])})")
            case "less" | "less_equal" | "equal":
                return _Code(f"{of(args[0], _SUM)} {_SIGNS[each.op]} {of(args[1], _SUM)}", _COMPARISON)
            case "not" if args[0].op == "missing" and is_text(args[0].args[0]):
                return _Code(f"{of(args[0].args[0])} is not None", _COMPARISON)
            case "not":
                return _Code(f"not {of(args[0], _SUM)}", _NOT)
            case "and" | "or":
                return _Code(f"\n{each.op} ".join(of(arg, _NOT) for arg in args), _AND if each.op == "and" else _OR)
            case "missing" if is_text(args[0]):
                return _Code(f"{of(args[0])} is None", _COMPARISON)
            case "missing":
                return _Code(f"math.isnan({of(args[0])})")
            case "where":
                return _Code(f"{of(args[1], _OR)} if {of(args[0], _OR)} else {of(args[2])}", _CHOICE)
            case "clip":
                return _Code(f"min(max({of(args[0])}, {each.value[0]!r}), {each.value[1]!r})")
            case "lookup":
                entries = [f"{_key(key)!r}: {value!r}" for key, value in each.value[0].items()]
                table = self.table(hint(each), entries, "{}", self.notes(args[0], each.value[0]))
                return _Code(f"{table}.get({of(args[0])}, {each.value[1]!r})")
            case "interval":
                ends, x = self.table(f"{args[0].name} ends", list(map(repr, each.value[0])), "[]"), of(args[0])
                search = "bisect_left" if each.value[1] else "bisect_right"
                return _Code(f"nan if math.isnan({x}) else {search}({ends}, {x})", _CHOICE)
            case "step":
                name, half = self.names.new(each.name), of(args[0])
                self.head = f"for {name} in range(-int({half}), int({half}) + 1):"
                return _Code(name)
            case "series":
                name = self.names.new(each.name)
                body = [*self.loop, f"{name} += {of(args[1])}"]
                self.lines += [f"{name} = 0.0", self.head, *(f"    {line}" for line in body)]
                return _Code(name)
        return _Code(f"{_DIRECT.get(each.op, each.op)}({', '.join(map(of, args))})")

    def sum(self, each: Node) -> _Code:
        constant, weights = each.value
        terms = [f"{'-' if constant < 0 else '+'} {abs(constant)!r}"] * bool(constant)
        for weight, arg in zip(weights, each.args, strict=True):
            term = self.of(arg, _PRODUCT) if abs(weight) == 1 else f"{abs(weight)!r} * {self.of(arg, _SIGN)}"
            terms.append(f"{'-' if weight < 0 else '+'} {term}")
        first = terms[0][2:] if terms[0][0] == "+" else f"-{terms[0][2:]}"
        return _Code("\n".join([first, *terms[1:]]), _SUM if terms[1:] else _PRODUCT)


def _key(key: Any) -> Any:
    return int(key) if isinstance(key, float) and key.is_integer() and abs(key) < 2**53 else key


def _listed(head: str, items: list[str], brackets: str, notes: Sequence[str] = ()) -> str:
    if not notes and len(head) + sum(len(item) + 2 for item in items) <= _LINE:
        return f"{head}{brackets[0]}{', '.join(items)}{brackets[1]}"
    lines = (f"    {item},  # {note}" if note else f"    {item}," for item, note in zip_longest(items, notes))
    return "\n".join([head + brackets[0], *lines, brackets[1]])


def _helpers(names: set[str]) -> list[str]:
    """The source of these functions, and of those that they call."""
    found: dict[str, str] = {}
    while waiting := (names & _HELPERS.keys()) - found.keys():
        for name in waiting:
            found[name] = inspect.getsource(_HELPERS[name]).rstrip()
            names = names | {each.id for each in ast.walk(ast.parse(found[name])) if isinstance(each, ast.Name)}
    return [found[name] for name in _HELPERS if name in found]


def module(scoring: Scoring) -> str:
    results = lowered(scoring.results, "Python", {*_HELPERS, *_DIRECT}, _WIDEST)
    printer = _Printer(results, scoring)
    returned = list(map(printer.of, results))
    last = _listed("return ", returned, "[]") if scoring.classes else f"return {returned[0]}"
    body = "\n".join(f"    {line}" for line in (*printer.lines, *last.split("\n")))
    functions = [f"{_HEADS[bool(scoring.classes)]}\n{body}", *_helpers(set(re.findall(r"(?<![\w.])(\w+)\(", body)))]
    columns = dict.fromkeys([*scoring.matrix, *(each.value[0] for each in printer.columns)])
    facts = [f"FORMULA = {scoring.formula!r}"] if scoring.formula else []
    facts += [_listed("COLUMNS = ", list(map(repr, columns)), "[]")]
    facts += [_listed("CLASSES = ", list(map(repr, plain_data(scoring.classes))), "[]")] * bool(scoring.classes)
    code = "\n\n\n".join(functions)
    imports = [line for word, line in _IMPORTS.items() if word in code or word == "nan"]
    head = [_SUMMARY, "\n".join(imports), "\n".join(facts), *printer.constants]
    return "\n\n".join(head) + f"\n\n\n{code}\n"
