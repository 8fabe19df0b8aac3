"""A likelihood and its derivatives as source that needs nothing of this package."""

import ast
import inspect
import keyword
import re
from collections.abc import Sequence
from textwrap import dedent, indent
from typing import Any

from sympy import Expr, Symbol

from logreg.compile import gamma, special

from .. import pipeline
from ..emit import c, portable
from ..emit.printer import code, lines, table
from ..links import logit
from ..stages.lowering import lower
from ..stages.stable import parts_of
from ..stages.statement import Statement
from ..steps import Steps

LANGUAGES = ("numpy", "numba", "c")
ELEMENTARY = ("exp", "expm1", "log", "log1p")
SUMMARY = "The log-likelihood of one row, and its derivatives by ({by})."
SHAPES = {
    "numpy": "The arguments may be arrays. The derivatives run along the first axes of the result.",
    "numba": "The arguments are numbers.",
    "c": "`gradient` and `hessian` fill `out`, the latter row by row. Compile without -ffast-math.",
}


def _results(statement: Statement) -> tuple[Steps, list[Expr]]:
    """The value, the gradient and the Hessian's upper triangle, by the parameters on their own scale."""
    steps, links = Steps(), {}
    for x, ends, channel in zip(statement.parameters, statement.ranges, statement.channels[1:], strict=True):
        steps.define(channel, ends.to_link(x))
        links[channel] = ends.from_link(channel, parts_of(logit.LINK).p).diff(channel)

    def by(function: Expr, channel: Symbol) -> Expr:
        return function.diff(channel) / links.get(channel, 1)

    row = pipeline.stabilised(statement, statement.log_likelihood)
    return lower(pipeline.with_derivatives(row, statement.channels, by), steps)


def _bodies(statement: Statement) -> dict[str, tuple[str, list[str]]]:
    """Each function's steps, and its results."""
    steps, results = _results(statement)
    size = len(statement.channels)
    named = [steps.let("result", result) for result in results]
    upper = iter(named[1 + size :])
    entries = {(a, b): next(upper) for a in range(size) for b in range(a, size)}
    hessian = [entries[min(a, b), max(a, b)] for a in range(size) for b in range(size)]
    wanted = {"log_likelihood": named[:1], "gradient": named[1 : 1 + size], "hessian": hessian}
    return {
        name: (indent("\n".join(lines(steps.needed_for(found))), "    "), [code(e) for e in found])
        for name, found in wanted.items()
    }


def _arguments(names: Sequence[str], taken: set[str]) -> list[str]:
    """The user's names, as far as both languages allow them."""
    arguments: list[str] = []
    for name in names:
        name = re.sub(r"\W", "_", name, flags=re.ASCII).strip("_")
        name = name if name[:1].isalpha() else f"x_{name}"
        while keyword.iskeyword(name) or name in (*taken, *arguments, *c.KEYWORDS.split(), "np", "math"):
            name += "_"
        arguments.append(name)
    return arguments


def _helpers(text: str, found: dict[str, Any]) -> dict[str, Any]:
    """The functions and constants that the text needs, each after those that it needs."""
    for name in dict.fromkeys(node.id for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Name)):
        value = next((vars(home)[name] for home in (portable, special, gamma) if name in vars(home)), None)
        if name in (*found, *ELEMENTARY):
            continue
        if inspect.isfunction(value):
            definition = re.sub(r"^@\w+\n", "", inspect.getsource(value))
            _helpers(definition, found)
            found[name] = definition
        elif isinstance(value, int | float | tuple):
            found[name] = value
    return found


def _function(name: str, head: str, body: str, results: list[str], language: str, size: int) -> str:
    listed = f"[{', '.join(results)}]"
    if name == "log_likelihood":
        returned = f"{results[0]} + zero" if language == "numpy" else results[0]
    elif language == "c":
        returned = listed
    else:
        shape = f"{size}, {size}" if name == "hessian" else f"{size}"
        returned = f"np.array({listed}).reshape({shape})"
        if language == "numpy":
            returned = f"np.array([result + zero for result in {listed}]).reshape({shape}, *zero.shape)"
    return f"def {name}{head}{body}\n    return {returned}\n"


def source(statement: Statement, names: Sequence[str], language: str) -> str:
    if language not in LANGUAGES:
        raise ValueError(f"There is no language {language!r}. Choose {' or '.join(map(repr, LANGUAGES))}.")
    bodies, own = _bodies(statement), [str(x) for x in statement.variables]
    taken = {*own, "zero", "result", *re.findall(r"\w+", " ".join(body for body, _ in bodies.values()))}
    arguments = _arguments(names, taken)
    number = {"numpy": "np.asarray({}, dtype=float)", "numba": "float({})", "c": "{}"}[language]
    head = f"({', '.join(arguments)}):\n"
    head += "".join(f"    {x} = {number.format(argument)}\n" for x, argument in zip(own, arguments, strict=True))
    head += f"    zero = np.zeros(np.broadcast({', '.join(own)}).shape)\n" * (language == "numpy")
    functions = [_function(name, head, *parts, language, len(statement.channels)) for name, parts in bodies.items()]
    helpers = _helpers("\n".join(dedent(body) for body, _ in bodies.values()), {})
    by = ", ".join([arguments[0], *arguments[2 : 2 + len(statement.ranges)]])
    summary = f"{SUMMARY.format(by=by)}\n\n{SHAPES[language]}\n"
    constants = {name: value for name, value in helpers.items() if not isinstance(value, str)}
    definitions = {name: text for name, text in helpers.items() if isinstance(text, str)}
    if language == "c":
        parts = [f"/* {summary}*/\n#include <math.h>\n", "".join(c.constant(*item) for item in constants.items())]
        trees: list[Any] = [ast.parse(text).body[0] for text in (*definitions.values(), *functions)]
        return "\n".join([*parts, *(c.function(tree, tree.name in bodies) for tree in trees)])
    tables = "".join(f"{name} = {table(value)}\n" for name, value in constants.items())
    return f'"""{summary}"""\n\n' + (_numba if language == "numba" else _numpy)(tables, definitions, functions)


def _numba(tables: str, definitions: dict[str, str], functions: list[str]) -> str:
    imports = f"import math\nfrom math import {', '.join(ELEMENTARY)}\n\nimport numba\nimport numpy as np\n\n"
    compiled = (f'@numba.njit(error_model="numpy")\n{text}' for text in (*definitions.values(), *functions))
    return "\n\n".join([imports + tables, *compiled])


def _numpy(tables: str, definitions: dict[str, str], functions: list[str]) -> str:
    # Both sides of each choice are computed, and the one that is dropped may overflow.
    quiet = (f'@np.errstate(all="ignore")\n{text}' for text in functions)
    body = "\n\n".join([tables, *(text for name, text in definitions.items() if name != "where"), *quiet])
    body = re.sub(r"\bmath\.(erfc?)\b", r"scipy.special.\1", body).replace("math.", "np.")
    imports = "import numpy as np\n" + "import scipy.special\n" * ("scipy." in body)
    return f"{imports}from numpy import {', '.join(ELEMENTARY)}, where\n\n{body}"
