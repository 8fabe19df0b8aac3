"""Expressions, steps and kernels as Python source."""

import ast
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import reduce
from textwrap import fill, indent

import sympy
from sympy import Basic, Expr

from ..loops import Loop, entry
from ..primitives import MEANINGS, polygamma, polygamma_gap, times, where
from ..steps import Step, Steps

NOTICE = "# Written by `python -m logreg.derive --write`. Do not edit.\n"
SIGNATURE = "rows: int, stride: int, channels: int, against: int, z: Ptr, y: Ptr, value: Ptr, slope: Ptr, curve: Ptr"

VECTORISED = {function: function.__name__ for function in (*MEANINGS, where, sympy.exp, sympy.log)}
CHEAP = (where, times, sympy.Abs)
_IN_MATH = "sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh erf erfc"
CALLS = {
    **VECTORISED,
    **{getattr(sympy, name): f"math.{name}" for name in _IN_MATH.split()},
    sympy.Abs: "abs",
    sympy.erfcinv: "erfcinv",
}
HOMES = {
    "elementary": "exp expm1 log log1p log1p_near phi",
    "gamma": "log_gamma log_rising polygamma polygamma_gap",
    "instructions": "Ptr scratch times where",
    "jit": "jit",
    "repeats": "count_parameters list_outcomes look_up repeat",
    "special": "exp_remainder mills_remainder window_mass window_moment",
}
COMPARISONS = {"<": ast.Lt, "<=": ast.LtE, ">": ast.Gt, ">=": ast.GtE, "==": ast.Eq, "!=": ast.NotEq}


class Unprintable(ValueError):
    def __init__(self, part: Basic) -> None:
        super().__init__(f"there is no compiled form of {part}")
        self.part = part


def _call(name: str, *arguments: Basic) -> ast.expr:
    return ast.Call(ast.Name(name), [_tree(argument) for argument in arguments], [])


def _chain(operator: ast.operator, operands: list[ast.expr]) -> ast.expr:
    return reduce(lambda left, right: ast.BinOp(left, operator, right), operands)


def _number(number: Expr) -> ast.expr:
    if number.is_extended_real is False or number is sympy.nan:
        raise Unprintable(number)
    if number.is_extended_negative:
        return ast.UnaryOp(ast.USub(), _number(-number))
    return ast.Name("math.inf") if number.is_infinite else ast.Constant(float(number.evalf(30)))


def _is_negated(term: Expr) -> bool:
    return bool(term.as_coeff_Mul()[0].is_extended_negative)


def _sum(expression: Expr) -> ast.expr:
    first, *others = sorted(expression.as_ordered_terms(), key=_is_negated)
    total = _tree(first)
    for term in others:
        negated = _is_negated(term)
        total = ast.BinOp(total, ast.Sub() if negated else ast.Add(), _tree(-term if negated else term))
    return total


def _product(expression: Expr) -> ast.expr:
    factors = expression.as_ordered_factors()
    constant = sympy.Mul(*(factor for factor in factors if factor.is_number))
    above, below = [], []
    for factor in (factor for factor in factors if not factor.is_number):
        if factor.is_Pow and factor.exp.is_negative:
            below.append(_tree(1 / factor))
        else:
            above.append(_tree(factor))
    if abs(constant) != 1 or not above:
        above.insert(0, _number(constant))
    elif constant == -1:
        above[0] = ast.UnaryOp(ast.USub(), above[0])
    top = _chain(ast.Mult(), above)
    return ast.BinOp(top, ast.Div(), _chain(ast.Mult(), below)) if below else top


def _power(power: sympy.Pow) -> ast.expr:
    base, exponent = power.args
    if exponent.is_negative:
        return _product(power)
    if exponent == sympy.S.Half:
        return _call("math.sqrt", base)
    if exponent == 2 and base.is_Symbol:
        return _chain(ast.Mult(), [_tree(base)] * 2)
    return ast.BinOp(_tree(base), ast.Pow(), ast.Constant(int(exponent)) if exponent.is_Integer else _tree(exponent))


def _tree(expression: Basic) -> ast.expr:
    if expression.is_Symbol:
        return ast.Name(expression.name)
    if expression in (sympy.true, sympy.false):
        return ast.Constant(bool(expression))
    if isinstance(expression, Expr) and expression.is_number:
        return _number(expression)
    if expression.is_Add:
        return _sum(expression)
    if expression.is_Mul:
        return _product(expression)
    if expression.is_Pow:
        return _power(expression)
    if expression.is_Relational:
        comparison = COMPARISONS[expression.rel_op]()
        return ast.Compare(_tree(expression.lhs), [comparison], [_tree(expression.rhs)])
    if isinstance(expression, sympy.And | sympy.Or):
        operator = ast.BitAnd() if isinstance(expression, sympy.And) else ast.BitOr()
        return _chain(operator, [_tree(argument) for argument in expression.args])
    if isinstance(expression, sympy.Not):
        return ast.Compare(_tree(expression.args[0]), [ast.Eq()], [ast.Constant(0)])
    if expression.func == entry:
        return ast.parse(f"{expression.args[0]}[{str(expression.args[1]).lower()}]", mode="eval").body
    if expression.func in (polygamma, polygamma_gap):
        order, *arguments = expression.args
        return ast.Call(ast.Name(CALLS[expression.func]), [ast.Constant(int(order)), *map(_tree, arguments)], [])
    if expression.func in CALLS:
        return _call(CALLS[expression.func], *expression.args)
    raise Unprintable(expression)


def code(expression: Basic, calls: Mapping = CALLS) -> str:
    tree = _tree(expression)
    names = {CALLS[function]: name for function, name in calls.items() if function in CALLS}
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = names.get(node.id, node.id)
    return ast.unparse(tree)


def table(value: float | tuple) -> str:
    if not isinstance(value, tuple):
        return repr(value)
    return "(\n" + indent("".join(f"{table(entry)},\n" for entry in value), "    ") + ")"


def lines(steps: Sequence[Step]) -> list[str]:
    return [f"{step.symbol} = {code(step.expression)}" + (f"  # {step.why}" if step.why else "") for step in steps]


def assignments(steps: Steps, results: Mapping[str, Basic], depth: int) -> str:
    """The steps that the results need, then each result put in its target."""
    stores = [f"{target} = {code(result)}" for target, result in results.items()]
    return indent("\n".join([*lines(steps.needed_for(results.values())), *stores]), "    " * depth)


def _loop(loop: Loop) -> str:
    results = {code(target): result for target, result in loop.results.items()}
    text = f"for i in range({loop.rows}):\n{assignments(loop.steps, results, 1)}"
    if loop.first is None:
        return text
    return f"for k in range({f'{loop.first}, ' * bool(loop.first)}channels):\n{indent(text, '    ')}"


def _body(program: Sequence[Loop | str]) -> str:
    """Each array that is no argument of the kernel gets room for one line."""
    body = "\n".join(part if isinstance(part, str) else _loop(part) for part in program)
    arrays = dict.fromkeys(re.findall(r"\b(\w+)\[|\b((?:all|table)_\w+)", body))
    rooms = dict.fromkeys(name for pair in arrays for name in pair if name and f" {name}: Ptr" not in SIGNATURE)
    return "".join(f"{name} = scratch(rows)\n" for name in rooms) + body


def _operations(body: str) -> str:
    nodes = list(ast.walk(ast.parse(body)))
    indices = {part for node in nodes if isinstance(node, ast.Subscript) for part in ast.walk(node.slice)}
    operators = [node.op for node in nodes if isinstance(node, ast.BinOp) and node not in indices]
    calls = Counter(ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call))
    cheap = len(operators) + calls["times"]
    costly = sorted(calls.keys() - {"range", "scratch", "where", "times", "abs"})
    counts = ", ".join([f"{cheap} arithmetic", *(f"{calls[name]} {name}" for name in costly)])
    return fill(f"Operations: {counts}.", 100)


def kernel(name: str, summary: str, program: Sequence[Loop | str]) -> str:
    """A function with the signature that all kernels share."""
    body = _body(program)
    text = f'"""{summary}\n\n{_operations(body)}\n"""\n{body}'
    return f"def {name}(\n    {SIGNATURE}\n) -> None:\n{indent(text.rstrip(), '    ')}\n"


def module(summary: str, functions: list[str]) -> str:
    """A module that imports just what its functions use."""
    body = "\n\n".join(functions)
    used = {node.id for node in ast.walk(ast.parse(body)) if isinstance(node, ast.Name)}
    libraries = {"numba": "import numba\n", "np": "import numpy as np\n"}
    ours = {home: sorted(used & set(names.split())) for home, names in HOMES.items()}
    groups = [
        "import math\n" * ("math" in used),
        "".join(line for name, line in libraries.items() if name in used),
        "".join(f"from logreg.compile.{home} import {', '.join(names)}\n" for home, names in ours.items() if names),
    ]
    imports = "\n".join(filter(None, groups))
    return f'{NOTICE}"""{summary}"""\n\n{imports}\n{body}'
