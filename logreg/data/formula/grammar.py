"""Reads a formula's text into a tree, by R's grammar with a few of Python's spellings added."""

import ast
import re
from collections.abc import Container, Sequence
from typing import Any, NamedTuple

MAX_LENGTH = 1_000_000
MAX_NESTING = 64

_TOKEN = re.compile(
    r"""(?P<text>"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+')
      | `(?P<quoted>[^`]*)`
      | (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)L?
      | (?P<name>(?:(?:base|stats|splines)::)?(?:[A-Za-z_]|[^\x00-\x7f\s])(?:[\w.]|[^\x00-\x7f\s])*+)
      | (?P<sign>%[A-Za-z*/]*%|&&|\|\||[=!<>]=|\*\*|//|\S)""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(
    r"""\\(?:[\\'"abfnrtv]|[0-3]?[0-7]{1,2}|(?:x|uHH|U000HHH|U0010HH)HH)""".replace("H", "[0-9a-fA-F]")
)


class _DoubleBar(str):
    """Equal to |, from which only a random term tells it apart."""


DOUBLE_BAR = _DoubleBar("|")
_SAME = {"**": "^", "&&": "&", "and": "&", "||": DOUBLE_BAR, "or": "|"}

# How tightly each operator binds, as in R's ?Syntax. Python's in, // and % bind as they do in Python.
OR, AND, NOT, COMPARISON, SUM, PRODUCT, SPECIAL, COLON, SIGN, POWER = range(10)
BINDING = {
    "|": OR,
    "&": AND,
    **dict.fromkeys(("==", "!=", "<", "<=", ">", ">=", "in", "not in"), COMPARISON),
    **dict.fromkeys(("+", "-"), SUM),
    **dict.fromkeys(("*", "/", "//", "%"), PRODUCT),
    **dict.fromkeys(("%in%", "%%", "%/%"), SPECIAL),
    ":": COLON,
    "^": POWER,
}
_PREFIXES = {"!": NOT, "-": SIGN, "+": SIGN, "~": SIGN}
_CLOSING = {"(": ")", "[": "]", "{": "}"}


class Syntax(NamedTuple):
    """A piece of a formula as written.

    kind        value                   children
    name        the name, with dots
    quoted      the name in backticks
    literal     a number, text or None
    dot
    chain       its operators           the operands, of one binding: a long sum is wide, not deep
    prefix      the operator            the operand
    call        each argument's name    the function, then the arguments
    attribute   its name                the owner
    index                               the owner, and the index or a slice
    group, brace, list, tuple, slice    the items
    dict                                each key, then its value
    """

    kind: str
    value: Any = None
    children: tuple["Syntax", ...] = ()
    depth: int = 0


NOTHING = Syntax("nothing")  # stands in for a term that was taken out


def branch(kind: str, value: Any, children: Sequence[Syntax]) -> Syntax:
    depth = 1 + max((child.depth for child in children), default=0)
    _check_nesting(depth)
    return Syntax(kind, value, tuple(children), depth)


def _check_nesting(depth: int) -> None:
    if depth > MAX_NESTING:
        raise ValueError(f"The formula is nested more than {MAX_NESTING} deep. Compute such a column beforehand.")


def shorten(text: str) -> str:
    return text if len(text) <= 200 else f"{text[:150]} ... {text[-40:]}"


def unreadable(text: str, reason: str) -> ValueError:
    return ValueError(
        f"Cannot read the formula {shorten(text)!r}: {reason}. Join terms with + - * : / and ^, put arithmetic "
        "inside I(), and put a name with spaces or signs in `backticks`."
    )


def read_sides(text: str, columns: Container[str]) -> tuple[Syntax | None, Syntax]:
    """The two sides of the ~. A one-sided formula has None on the left."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"A formula may have up to {MAX_LENGTH:,} characters. Write . for all other columns.")
    parser = _Parser(text, columns)
    if ("sign", "~") not in parser.tokens[:-2]:
        raise ValueError(f"Write the formula as 'outcome ~ predictors', not {shorten(text)!r}.")
    left = None if parser.sign == "~" else parser.expression()
    parser.expect("~")
    right = parser.expression()
    parser.expect("the end")
    return left, right


class _Parser:
    """Precedence climbing."""

    def __init__(self, text: str, columns: Container[str]) -> None:
        self.text, self.columns = text, columns
        self.at = self.nesting = 0
        self.tokens: list[tuple[str, str]] = []
        for match in _TOKEN.finditer(text):
            if match["sign"] in ("`", "'", '"'):
                raise ValueError(f"The formula {shorten(text)!r} has a quote or backtick that is never closed.")
            self.tokens.append((str(match.lastgroup), match[str(match.lastgroup)]))
        self.tokens.append(("sign", "the end"))

    @property
    def sign(self) -> str | None:
        kind, text = self.tokens[self.at]
        return text if kind == "sign" else None

    def accept(self, sign: str) -> bool:
        is_next = self.sign == sign
        self.at += is_next
        return is_next

    def expect(self, sign: str) -> None:
        if self.accept(sign):
            return
        if self.sign == "the end" and sign in _CLOSING.values():
            raise ValueError(f"The formula {shorten(self.text)!r} has a bracket that is never closed.")
        found = shorten(self.tokens[self.at][1])
        raise unreadable(self.text, f"{found} is out of place" if self.sign else f"no operator comes before {found}")

    def operator(self) -> str:
        kind, text = self.tokens[self.at]
        if (kind, text) == ("name", "not") and self.tokens[self.at + 1] == ("name", "in"):
            return "not in"
        return _SAME.get(text, text) if kind in ("sign", "name") else ""

    def expression(self, least: int = OR, colon_ends: bool = False) -> Syntax:
        """Operators that bind at least so tightly. In a subscript or a dict, a colon is not one."""
        self.nesting += 1
        _check_nesting(self.nesting)
        left = self.prefixed(colon_ends)
        while (binding := BINDING.get(self.operator(), -1)) >= least and not (colon_ends and binding == COLON):
            operators, operands = [], [left]
            while BINDING.get(operator := self.operator()) == binding:
                self.at += len(operator.split())
                operators.append(operator)
                operands.append(self.expression(min(binding + 1, POWER), colon_ends))  # ^ groups from the right
            left = branch("chain", tuple(operators), operands)
        self.nesting -= 1
        return left

    def prefixed(self, colon_ends: bool) -> Syntax:
        sign = "!" if self.tokens[self.at] == ("name", "not") and "not" not in self.columns else self.sign
        if sign in _PREFIXES:
            self.at += 1
            return branch("prefix", sign, [self.expression(_PREFIXES[sign], colon_ends)])
        tree = self.atom()
        while tree.kind not in ("literal", "dot"):
            if self.accept("("):
                names, arguments = self.arguments(")")
                tree = branch("call", names, [tree, *arguments])
            elif self.accept("["):
                tree = branch("index", None, [tree, self.subscript()])
            elif self.sign == "." and self.tokens[self.at + 1][0] == "name":
                tree = with_attributes(tree, self.tokens[self.at + 1][1].split("."))
                self.at += 2
            else:
                break
        return tree

    def atom(self) -> Syntax:
        kind, text = self.tokens[self.at]
        self.at += 1
        if kind in ("name", "quoted"):
            return Syntax(kind, text)
        if kind == "number":
            return Syntax("literal", int(text) if text.isdigit() and len(text) < 300 else float(text))
        if kind == "text":
            return Syntax("literal", _ESCAPE.sub(lambda escape: ast.literal_eval(f'"{escape[0]}"'), text[1:-1]))
        if text == ".":
            return Syntax("dot")
        if text == "{":
            return self.braces()
        if text not in _CLOSING:
            raise unreadable(self.text, f"a term is missing before {text}")
        names, items = self.arguments(_CLOSING[text])
        if any(names):
            raise unreadable(self.text, "= is out of place; a comparison is written ==")
        is_group = len(items) == 1 and self.tokens[self.at - 2] != ("sign", ",")
        return branch("list" if text == "[" else "group" if is_group else "tuple", None, items)

    def arguments(self, closing: str) -> tuple[tuple[str | None, ...], list[Syntax]]:
        names: list[str | None] = []
        items: list[Syntax] = []
        while self.sign not in (closing, "the end"):
            kind, text = self.tokens[self.at]
            is_named = kind == "name" and self.tokens[self.at + 1] == ("sign", "=")
            names.append(text.replace(".", "_") if is_named else None)
            self.at += 2 * is_named
            items.append(self.expression())
            if not self.accept(","):
                break
        self.expect(closing)
        return tuple(names), items

    def subscript(self) -> Syntax:
        ends: list[Syntax] = []
        while not ends or (len(ends) < 3 and self.accept(":")):
            ends.append(Syntax("literal") if self.sign in (":", "]") else self.expression(colon_ends=True))
        self.expect("]")
        return ends[0] if len(ends) == 1 else branch("slice", None, ends)

    def braces(self) -> Syntax:
        items = [self.expression(colon_ends=True)]
        while self.accept(":" if len(items) % 2 else ",") and self.sign != "}":
            items.append(self.expression(colon_ends=True))
        self.expect("}")
        if len(items) > 1 and len(items) % 2:
            raise unreadable(self.text, "a key has no value")
        return branch("brace" if len(items) == 1 else "dict", None, items)


def with_attributes(tree: Syntax, names: Sequence[str]) -> Syntax:
    for name in names:
        tree = branch("attribute", name, [tree])
    return tree


def names_in(tree: Syntax) -> list[str]:
    """The names that could be columns: all but those of functions."""
    if tree.kind in ("name", "quoted"):
        return [tree.value]
    match tree:
        case Syntax("call", _, (Syntax("name", "Q"), Syntax("literal", str(name)))):
            return [name]
        case Syntax("call", _, (Syntax("name", function), *arguments)):
            return [function.rpartition(".")[0], *(name for child in arguments for name in names_in(child))]
    return [name for child in tree.children for name in names_in(child)]
