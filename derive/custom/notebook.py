"""A likelihood's derivation in the user's symbols and in ordinary notation."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations_with_replacement

import sympy
from sympy import Expr, Function, ImmutableMatrix, Symbol

from .. import pipeline
from ..primitives import log_gamma, log_rising
from ..proofs.claims import latex
from ..stages.stable import Part, if_proved
from ..stages.statement import ETA, Statement, textbook_logistic

MOST_TO_TIDY = 150  # operations; factoring a longer expression is slow, and seldom helps
LEGEND = (
    "For a link with distribution function $`g`$, write $`\\bar{g} = 1 - g`$, $`S = -\\log g`$ and"
    " $`F = -\\log \\bar{g}`$. These and their derivatives are computed by the link's proved stable forms."
)


def _tidy(e: Expr) -> Expr:
    """The shortest of a few equal forms."""
    if isinstance(e, sympy.Piecewise):
        return sympy.Piecewise(*((_tidy(value), condition) for value, condition in e.args))
    if sympy.count_ops(e) > MOST_TO_TIDY or e.has(sympy.Piecewise):
        return e
    forms = [e, sympy.Add(*map(sympy.factor, sympy.Add.make_args(e))), sympy.factor(e)]
    return if_proved(e, min(forms, key=sympy.count_ops))


def _by_factors(row: Expr, by: Sequence[Symbol]) -> Expr:
    """The row, up to a constant, with each logarithm of a product as a sum: the product rule would fill pages.

    A factor that is data adds only a constant, and so does a sign, as long as the logarithm's multiplier is data.
    """
    if row.is_Add:
        return sympy.Add(*(_by_factors(term, by) for term in row.args))
    if isinstance(row, sympy.Piecewise):
        return sympy.Piecewise(*((_by_factors(value, by), condition) for value, condition in row.args))
    multiplier, rest = row.as_independent(*by, as_Add=False)
    if not (isinstance(rest, sympy.log) and isinstance(rest.args[0], sympy.Mul | sympy.Pow | sympy.exp)):
        return row
    powers = (factor.as_base_exp() for factor in sympy.Mul.make_args(rest.args[0]) if factor.has(*by))
    return multiplier * sympy.Add(*(_by_factors(power * sympy.log(base), by) for base, power in powers))


@cache
def _derivatives(statement: Statement, order: int) -> Expr | ImmutableMatrix:
    by = [ETA, *statement.parameters]
    if order == 0:
        return statement.log_likelihood
    if order == 1:
        row = _by_factors(statement.log_likelihood, by)
        return ImmutableMatrix([_tidy(row.diff(x)) for x in by])
    gradient = _derivatives(statement, 1)
    upper = {(a, b): _tidy(gradient[a].diff(by[b])) for a, b in combinations_with_replacement(range(len(by)), 2)}
    return ImmutableMatrix(len(by), len(by), lambda a, b: upper[min(a, b), max(a, b)])


def in_own_symbols(statement: Statement, symbols: Sequence[Symbol], order: int) -> Expr | ImmutableMatrix:
    return _derivatives(statement, order).xreplace(dict(zip(statement.variables, symbols, strict=True)))


def _shown(e: Expr) -> str:
    """With log Γ and ψ as a textbook writes them."""

    def log_of_gamma(x: Expr) -> Expr:
        return Function(r"\log\Gamma")(x)

    e = e.replace(log_rising, lambda x, n: log_of_gamma(x + n) - log_of_gamma(x))
    e = e.replace(log_gamma, log_of_gamma).replace(sympy.loggamma, log_of_gamma)
    return latex(e.replace(sympy.polygamma, lambda order, x: Function(r"\psi" + "'" * int(order))(x)))


def _display(left: str, right: Expr) -> str:
    return f"```math\n{left} = {_shown(right)}\n```"


def blocks(statement: Statement, symbols: Sequence[Symbol]) -> list[str]:
    """Paragraphs of Markdown."""
    own = dict(zip(statement.variables, symbols, strict=True))
    by = [latex(own[x]) for x in (ETA, *statement.parameters)]
    row, gradient, hessian = (in_own_symbols(statement, symbols, order) for order in range(3))
    text = ["## The log-likelihood of one row", _display(r"\ell", row)]
    if len(by) == 1:
        text += ["## The loss, and its derivatives by the linear predictor", _display("L", -row)]
        text += [_display("L'", -gradient[0]), _display("L''", -hessian[0])]
    else:
        text += ["## Its gradient"]
        text += [_display(rf"\frac{{\partial \ell}}{{\partial {x}}}", e) for x, e in zip(by, gradient, strict=True)]
        text += ["## Its Hessian"]
        for a, b in combinations_with_replacement(range(len(by)), 2):
            below = rf"\partial {{{by[a]}}}^2" if a == b else rf"\partial {by[a]} \, \partial {by[b]}"
            text.append(_display(rf"\frac{{\partial^2 \ell}}{{{below}}}", hessian[a, b]))
    if statement.mean is not None:
        text += ["## The mean", _display(r"\mu", statement.mean.xreplace(own))]
    text.append("## The form that is computed")
    for x, ends, channel in zip(statement.parameters, statement.ranges, statement.channels[1:], strict=True):
        own[channel] = Symbol(rf"\tilde{{{latex(own[x])}}}")
        link = ends.from_link(own[channel], textbook_logistic)
        text.append(f"The fit works with $`{latex(own[channel])}`$, where $`{latex(own[x])} = {latex(link)}`$.")
    stable = pipeline.stabilised(statement, statement.log_likelihood)
    text += ["Each rewrite that leads to this form was proved.", _display(r"\ell", stable.xreplace(own))]
    return text + [LEGEND] * stable.has(Part)
