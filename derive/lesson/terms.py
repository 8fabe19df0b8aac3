"""Formulas that are printed as they were typed.

SymPy sorts and simplifies as it builds an expression, which erases the very steps that a lesson shows. So each
operation on a Term makes both the LaTeX and the SymPy expression, and the two cannot drift apart.
"""

from dataclasses import dataclass
from typing import Any

import sympy

from ..proofs import notation
from ..proofs.claims import unfold

SUM, SIGNED, PRODUCT, ATOM = range(4)  # how tightly a formula holds together


@dataclass(frozen=True)
class Term:
    tex: str
    value: Any
    rank: int = ATOM
    is_open: bool = False  # whether it ends in an operator such as log, which would swallow a further factor

    def within(self, rank: int) -> str:
        """The LaTeX, in brackets unless it holds together this tightly."""
        return self.tex if self.rank >= rank else self.bracketed

    @property
    def bracketed(self) -> str:
        is_tall = any(macro in self.tex for macro in (r"\frac", r"\sum", r"\prod", "("))
        return rf"\left( {self.tex} \right)" if is_tall else f"({self.tex})"

    def called(self, tex: str, rank: int = ATOM) -> "Term":
        return Term(tex, self.value, rank)

    def at(self, *pairs: tuple["Term", Any]) -> Any:
        """The value once these symbols are replaced."""
        return self.value.subs([(symbol.value, term(value).value) for symbol, value in pairs])

    def __add__(self, other: Any) -> "Term":
        return Term(f"{self.tex} + {term(other).within(PRODUCT)}", self.value + term(other).value, SUM)

    def __sub__(self, other: Any) -> "Term":
        return Term(f"{self.tex} - {term(other).within(PRODUCT)}", self.value - term(other).value, SUM)

    def __neg__(self) -> "Term":
        return Term(f"-{self.within(PRODUCT)}", -self.value, SIGNED, self.is_open)

    def __mul__(self, other: Any) -> "Term":
        other = term(other)
        left, right = self.bracketed if self.is_open else self.within(SIGNED), other.within(PRODUCT)
        gap = r" \cdot " if right[0].isdigit() or right.startswith(r"\frac") else r" \, "
        rank = SIGNED if self.rank == SIGNED else PRODUCT
        return Term(left + gap + right, self.value * other.value, rank, other.is_open)

    def __truediv__(self, other: Any) -> "Term":
        return Term(rf"\frac{{{self.tex}}}{{{term(other).tex}}}", self.value / term(other).value, PRODUCT)

    def __pow__(self, other: Any) -> "Term":
        return Term(f"{self.within(ATOM)}^{{{term(other).tex}}}", self.value ** term(other).value, PRODUCT)

    def __radd__(self, other: Any) -> "Term":
        return term(other) + self

    def __rsub__(self, other: Any) -> "Term":
        return term(other) - self

    def __rmul__(self, other: Any) -> "Term":
        return term(other) * self

    def __rtruediv__(self, other: Any) -> "Term":
        return term(other) / self

    @property
    def T(self) -> "Term":
        return Term(f"{self.within(ATOM)}^T", self.value.T, PRODUCT)


def term(value: Any) -> Term:
    """A Term as it is, or a SymPy expression as SymPy prints it."""
    if isinstance(value, Term):
        return value
    value = sympy.S(value)
    if isinstance(value, sympy.MatrixBase):
        return Term(sympy.latex(value, mat_str="pmatrix", mat_delim="").replace(r"\\", r" \cr "), value)
    tex = sympy.latex(value).replace(r"\operatorname", r"\mathrm")
    if value.is_Add or tex.startswith("-"):
        return Term(tex, value, SUM if value.is_Add else SIGNED)
    return Term(tex, value, ATOM if value.is_Symbol or value.is_Integer else PRODUCT, value.has(sympy.log))


def symbol(tex: str, **assumptions: bool) -> Term:
    return Term(tex, sympy.Symbol(tex, real=True, **assumptions))


def exp(power: Term) -> Term:
    return Term(f"e^{{{power.tex}}}", sympy.exp(power.value), PRODUCT)


def log(argument: Any) -> Term:
    argument = term(argument)
    return Term(rf"\log {argument.within(ATOM)}", sympy.log(argument.value), PRODUCT, True)


def derivative(function: Term, *variables: Term) -> Term:
    order = "" if len(variables) == 1 else f"^{len(variables)}"
    below = " ".join(rf"\partial {variable.tex}" for variable in variables)
    if order and len(set(variables)) == 1:
        below = rf"\partial {variables[0].tex}{order}"
    value = function.value.diff(*(variable.value for variable in variables))
    if function.rank == ATOM:
        return Term(rf"\frac{{\partial{order} {function.tex}}}{{{below}}}", value, PRODUCT)
    return Term(rf"\frac{{\partial{order}}}{{{below}}} {function.within(PRODUCT)}", value, PRODUCT, True)


def where(formula: Term, variable: Term, point: Any) -> Term:
    tex = rf"\left. {formula.tex} \right|_{{{variable.tex} = {term(point).tex}}}"
    return Term(tex, formula.at((variable, point)), PRODUCT)


def over_rows(each: Term) -> Term:
    return Term(rf"\sum_i {each.within(PRODUCT)}", notation.over_rows(each.value), PRODUCT, True)


def product_over_rows(each: Term) -> Term:
    value = sympy.Product(each.value, *notation.over_rows(each.value).limits)
    return Term(rf"\prod_i {each.within(PRODUCT)}", value, PRODUCT, True)


def general(tex: str, expression: Any) -> Term:
    """An expression of `notation`, which holds for any number of rows and columns, under a name."""
    return Term(tex, unfold(expression))
