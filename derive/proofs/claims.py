"""A claim is a sentence, the formula that the report shows, and the means to decide that same formula."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import sympy
from sympy import Basic, Derivative, Expr, MatrixExpr, Reals, Set, Symbol
from sympy.printing.latex import LatexPrinter

from ..algebra import is_zero


@dataclass(frozen=True)
class Claim:
    sentence: str
    formula: str  # LaTeX
    holds: Callable[[], bool]
    verdict: str = "proved"


Parts = list[str | Claim]  # prose is Markdown


@dataclass(frozen=True)
class Section:
    title: str
    parts: Parts

    def claims(self) -> Iterator[Claim]:
        return (part for part in self.parts if isinstance(part, Claim))


class Named(Expr):
    """An expression that is printed by its name and proved by its body."""

    is_commutative = True

    def __new__(cls, name: str | Basic, body: Expr) -> "Named":
        return Expr.__new__(cls, sympy.core.symbol.Str(str(name)), sympy.S(body))

    def _latex(self, printer: Any) -> str:
        return str(self.args[0])

    def sort_key(self, order: Any = None) -> Any:
        return Symbol(str(self.args[0])).sort_key(order)

    def definition(self) -> str:
        return f"{latex(self)} = {latex(self.args[1])}"


class _Printer(LatexPrinter):
    def _as_ordered_terms(self, expr: Expr, order: Any = None) -> list[Expr]:
        """y - h, not -h + y."""
        return sorted(expr.as_ordered_terms(), key=lambda term: bool(term.as_coeff_Mul()[0].is_negative))


def latex(expression: Basic) -> str:
    # GitHub refuses the macro that SymPy uses for the names of functions.
    text = _Printer().doprint(expression).replace(r"\operatorname", r"\mathrm")
    return text.replace(r"\frac{d}{d ", r"\frac{\partial}{\partial ")


def unfold(expression: Any) -> Any:
    """Names give way to their bodies, and derivatives are carried out."""
    expression = sympy.S(expression).replace(Named, lambda name, body: body)
    return expression.replace(Derivative, lambda function, *variables: function.diff(*variables))


def _same(left: Any, right: Any) -> bool:
    if isinstance(left, MatrixExpr):
        return bool((left - right).doit().expand().doit().is_ZeroMatrix)
    return is_zero(unfold(left) - unfold(right))


def equal(sentence: str, *chain: Any) -> Claim:
    """Each expression equals the next."""
    formula = " = ".join(map(latex, chain))
    return Claim(sentence, formula, lambda: all(_same(left, right) for left, right in pairwise(chain)))


def positive(sentence: str, expression: Expr) -> Claim:
    return Claim(sentence, f"{latex(expression)} > 0", lambda: sympy.factor(unfold(expression)).is_positive is True)


def negative(sentence: str, expression: Expr) -> Claim:
    return Claim(sentence, f"{latex(expression)} < 0", positive(sentence, -expression).holds)


def nonnegative(sentence: str, expression: Expr) -> Claim:
    formula = rf"{latex(expression)} \ge 0"
    return Claim(sentence, formula, lambda: sympy.factor(unfold(expression)).is_nonnegative is True)


def tends(sentence: str, expression: Expr, variable: Symbol, point: Any, limit: Any) -> Claim:
    formula = rf"\lim_{{{latex(variable)} \to {latex(point)}}} {latex(expression)} = {latex(limit)}"
    return Claim(sentence, formula, lambda: sympy.limit(unfold(expression), variable, point) == limit)


def solved(sentence: str, relation: Basic, variable: Symbol, solutions: Set) -> Claim:
    """The relation holds for these real values of the variable and no others."""
    formula = rf"{latex(relation)} \iff {latex(variable)} \in {latex(solutions)}"
    return Claim(sentence, formula, lambda: sympy.solveset(unfold(relation), variable, Reals) == solutions)


def refuted(wrong: Claim, contradiction: Claim) -> Claim:
    """Failing to prove a claim does not refute it: something that contradicts it must be proved as well."""
    sentence = f'"{wrong.sentence}" is false. {contradiction.sentence}'
    return Claim(sentence, contradiction.formula, lambda: not wrong.holds() and contradiction.holds(), "refuted")
