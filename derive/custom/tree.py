"""An expression as nested lists, and back. Reading builds only the nodes named here, and runs nothing."""

import re
from collections.abc import Sequence
from typing import Any

import sympy
from sympy import Basic, Expr, Piecewise, Rational, Symbol
from sympy.logic.boolalg import Boolean

from ..emit.printer import Unprintable

MOST_NODES = 2000
DEEPEST = 30
MOST_DIGITS = 2000
LARGEST_EXPONENT = 1000
LARGEST_FACTORIAL = 100_000

_ONE = "exp log Abs erf erfc sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh gamma loggamma factorial Not"
_TWO = "Pow atan2 beta binomial Equality Unequality StrictLessThan LessThan StrictGreaterThan GreaterThan"
_MANY = "Add Mul Max Min And Or"
ARITIES = {name: arity for arity, names in ((1, _ONE), (2, _TWO), (None, _MANY)) for name in names.split()}
CONSTANTS = {"pi": sympy.pi, "E": sympy.E, "oo": sympy.oo, "-oo": -sympy.oo, "True": sympy.true, "False": sympy.false}
_NUMBER = re.compile(rf"-?[0-9]{{1,{MOST_DIGITS}}}(/[1-9][0-9]{{0,{MOST_DIGITS}}})?")


def to_tree(e: Basic, variables: Sequence[Symbol]) -> list:
    """Numbers are text, so that no tool that rewrites JSON rounds them."""
    if e in variables:
        return ["Variable", variables.index(e)]
    if e.is_Rational or e.is_Float:
        return ["Number", str(Rational(str(e)) if e.is_Float else e)]
    if e in CONSTANTS.values():
        return ["Constant", str(e)]
    if isinstance(e, Piecewise):
        return ["Piecewise", *(to_tree(part, variables) for case in e.args for part in case.args)]
    if isinstance(e, sympy.KroneckerDelta):
        return to_tree(Piecewise((1, sympy.Eq(*e.args[:2])), (0, True)), variables)
    if isinstance(e, sympy.ITE):
        return to_tree(e.to_nnf(), variables)
    if getattr(sympy, type(e).__name__, None) is type(e) and type(e).__name__ in ARITIES:
        return [type(e).__name__, *(to_tree(argument, variables) for argument in e.args)]
    if isinstance(e, Expr) and e.is_number and (value := e.evalf(40)).is_Float:
        return to_tree(value, variables)
    raise Unprintable(e)


def from_tree(tree: Any, variables: Sequence[Symbol]) -> Expr:
    check_size(tree)
    try:
        return _of_kind(_build(tree, variables), Expr)
    except (TypeError, ArithmeticError) as error:  # SymPy's ways to refuse, say, a comparison of complex numbers
        raise ValueError(f"The expression is not real: {error}") from None


def check_size(tree: Any) -> None:
    level, nodes = [tree], 0
    for _ in range(DEEPEST):
        nodes += len(level)
        if nodes > MOST_NODES or any(isinstance(node, list) and len(node) > MOST_NODES for node in level):
            break
        if any(isinstance(part, dict) for node in level for part in (node if isinstance(node, list) else [node])):
            raise ValueError("The expression has a part that is unknown or malformed: 'dict'.")
        if not (level := [part for node in level if isinstance(node, list) for part in node if isinstance(part, list)]):
            return
    raise ValueError(f"The expression is too large: it may have {MOST_NODES:,} parts, nested {DEEPEST} deep.")


def _of_kind(e: Basic, kind: type) -> Any:
    if (kind is Boolean and e.is_Symbol) or not isinstance(e, kind):
        raise ValueError("The expression has a number where a condition belongs, or the reverse.")
    return e


def _build(tree: Any, variables: Sequence[Symbol]) -> Basic:
    match tree:
        case ["Variable", int(index)] if 0 <= index < len(variables):
            return variables[index]
        case ["Number", str(text)] if _NUMBER.fullmatch(text):
            return Rational(*map(int, text.split("/")))
        case ["Constant", str(name)] if name in CONSTANTS:
            return CONSTANTS[name]
        case ["Piecewise", *parts] if parts and len(parts) % 2 == 0:
            built = [_of_kind(_build(part, variables), (Expr, Boolean)[n % 2]) for n, part in enumerate(parts)]
            return Piecewise(*zip(built[::2], built[1::2], strict=True))
        case [str(name), *parts] if name in ARITIES and parts and ARITIES[name] in (None, len(parts)):
            kind = Boolean if name in ("And", "Or", "Not") else Expr
            arguments = [_of_kind(_build(part, variables), kind) for part in parts]
            _check_numbers(name, arguments)
            built = getattr(sympy, name)(*arguments)
            _check_numbers(type(built).__name__, built.args)
            return built
    what = tree[0] if isinstance(tree, list) and tree and isinstance(tree[0], str) else type(tree).__name__
    raise ValueError(f"The expression has a part that is unknown or malformed: {what[:40]!r}.")


def _check_numbers(name: str, arguments: Sequence[Basic]) -> None:
    """SymPy works out 9**9**9 and factorial(10**9) exactly, as soon as it is shown them."""

    def largest(*parts: Basic) -> Any:
        return max((abs(number) for part in parts for number in part.atoms(Rational)), default=0)

    def digits(*parts: Basic) -> float:
        return max((max(abs(n.p), n.q).bit_length() * 0.3 for part in parts for n in part.atoms(Rational)), default=0)

    constants = (abs(a.evalf(5)) for a in arguments if isinstance(a, Expr) and a.is_number and a.args)
    fits = digits(*arguments) <= MOST_DIGITS and not any(size.is_Float and size > 1e300 for size in constants)
    if name == "Pow":
        base, power = arguments
        fits &= bool(largest(power) <= LARGEST_EXPONENT and largest(power) * digits(base) <= 10 * MOST_DIGITS)
    elif name == "exp":
        fits &= bool(largest(*(t for t in sympy.Add.make_args(arguments[0]) if t.has(sympy.log))) <= LARGEST_EXPONENT)
    elif name in ("gamma", "loggamma", "factorial", "beta", "binomial"):
        fits &= bool(largest(*arguments) <= LARGEST_FACTORIAL)
    if not fits:
        raise ValueError(
            f"The expression has too large a number in {name}. An exponent may reach {LARGEST_EXPONENT:,} and the"
            f" argument of a factorial {LARGEST_FACTORIAL:,}; a larger one can be a column of the data."
        )
