"""Cuts a formula's text into its variables, as Python source, and the algebra that joins them."""

import re
from collections.abc import Callable, Container, Iterator

_TOKEN = re.compile(
    r"""(?P<text>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')
      | `(?P<quoted>[^`]*)`
      | (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
      | (?P<name>(?:[A-Za-z_]|[^\x00-\x7f\s])(?:[\w.]|[^\x00-\x7f\s])*)
      | (?P<sign>%in%|%/%|%%|&&|\|\||[=!<>]=|\*\*|//|\S)""",
    re.VERBOSE,
)

# R's operators. As words, & and | also bind as loosely as they do in R.
_PYTHON = {"^": "**", "%%": "%", "%/%": "//", "%in%": "in", "&": "and", "&&": "and", "|": "or", "||": "or", "!": "not"}

Token = tuple[str, str]  # its kind (a group of _TOKEN) and its text


def split_sides(formula: str) -> tuple[list[Token], list[Token]]:
    tokens = [(str(match.lastgroup), match[str(match.lastgroup)]) for match in _TOKEN.finditer(formula)]
    if any(kind == "sign" and text in "`'\"" for kind, text in tokens):
        raise ValueError(f"The formula {formula!r} has a quote or backtick that is never closed.")
    tilde = tokens.index(("sign", "~")) if ("sign", "~") in tokens else 0
    if not 0 < tilde < len(tokens) - 1:
        raise ValueError(f"Write the formula as 'outcome ~ predictors', not {formula!r}.")
    return tokens[:tilde], tokens[tilde + 1 :]


def skeleton(tokens: list[Token], name_variable: Callable[[list[Token]], str]) -> str:
    """The right-hand side with each column or call replaced by the name that name_variable gives it."""
    pieces: list[str] = []
    start = 0
    while start < len(tokens):
        kind, text = tokens[start]
        end = start + 1
        if (kind, text) == ("sign", "{"):
            end = _past_bracket(tokens, start)
            text = name_variable([("name", "I"), ("sign", "("), *tokens[start + 1 : end - 1], ("sign", ")")])
        elif kind in ("name", "quoted"):
            end = _past_suffixes(tokens, end)
            text = name_variable(tokens[start:end])
        elif kind == "sign" and text in ("|", "||"):
            raise ValueError("A formula cannot hold |: random effects are not offered. See cluster=.")
        elif kind == "sign" and text in ("^", "**") and pieces and pieces[-1].isidentifier():
            # R reads x^2 as x crossed with itself, which is x: never what was meant.
            raise ValueError(f"A power of one variable goes inside I(), as in I(x{text}2).")
        pieces.append(text)
        start = end
    return " ".join(pieces)


def _past_suffixes(tokens: list[Token], at: int) -> int:
    """Skip the calls, subscripts and attributes that follow a name."""
    while at < len(tokens):
        if tokens[at] in (("sign", "("), ("sign", "[")):
            at = _past_bracket(tokens, at)
        elif tokens[at] == ("sign", ".") and at + 1 < len(tokens) and tokens[at + 1][0] == "name":
            at += 2
        else:
            break
    return at


def _past_bracket(tokens: list[Token], start: int) -> int:
    depth = 0
    for at in range(start, len(tokens)):
        kind, text = tokens[at]
        if kind == "sign":
            depth += (text in "([{") - (text in ")]}")
        if not depth:
            return at + 1
    raise ValueError(f"The formula has a {tokens[start][1]} that is never closed.")


def to_python(tokens: list[Token], columns: Container[str]) -> tuple[str, dict[str, Token]]:
    """Python source in which each name is an alias, so that no column's name is ever parsed as code."""
    aliases: dict[str, Token] = {}
    pieces = []
    for kind, text in _resolve(tokens, columns):
        if kind in ("column", "function"):
            pieces.append(f"_logreg_{len(aliases)}")
            aliases[pieces[-1]] = (kind, text)
        else:
            pieces.append(text)
    return " ".join(pieces), aliases


def _resolve(tokens: list[Token], columns: Container[str]) -> Iterator[Token]:
    for at, (kind, text) in enumerate(tokens):
        following = tokens[at + 1] if at + 1 < len(tokens) else None
        if kind == "quoted":
            yield "column", text
        elif kind == "sign":
            yield "code", _PYTHON.get(text, text)
        elif kind != "name" or (at and tokens[at - 1] == ("sign", ".")):
            yield "code", text
        elif following == ("sign", "="):
            yield "code", text.replace(".", "_")
        elif text.startswith(("as.", "is.")) and following == ("sign", "("):
            yield "function", text
        else:
            yield from _column_and_attributes(text, columns, is_called=following == ("sign", "("))


def _column_and_attributes(name: str, columns: Container[str], is_called: bool) -> Iterator[Token]:
    """A dot may belong to a column's name, as in Sepal.Length, or start an attribute, as in date.dt.year."""
    words = name.split(".")
    for length in range(len(words) - is_called, 0, -1):
        column = ".".join(words[:length])
        if column in columns:
            yield "column", column
            yield "code", name[len(column) :]
            return
    yield "code", name


def spell(tokens: list[Token]) -> str:
    return " ".join(f"`{text}`" if kind == "quoted" else text for kind, text in tokens)
