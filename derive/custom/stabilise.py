"""Find the links in a user's expression, so that their proved stable forms stand in for what was typed."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import sympy
from sympy import Dummy, Expr, Function, Mul, S, erf, erfc, exp, gamma, log, loggamma, sqrt, tanh

from ..link import Link, Tails, eta, z
from ..links import all_links, logit
from ..proofs.algebra import as_monomial


class Stable(Function):
    """One of a link's results. SymPy's chain rule differentiates it into the next one."""

    link: Link
    pick: Callable[[Tails], Expr]
    derivative: Callable[[Expr], Expr]
    minus_log: Callable[[Expr], Expr]
    label: str

    def fdiff(self, argindex: int = 1) -> Expr:
        return type(self).derivative(self.args[0])

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        text = rf"{self.label}_{{\mathrm{{{self.link.name}}}}}\left({printer._print(self.args[0])}\right)"
        return text if exp is None else f"{text}^{{{exp}}}"


class Parts(NamedTuple):
    p: type[Stable]
    q: type[Stable]
    success: type[Stable]
    failure: type[Stable]


@cache
def parts_of(link: Link) -> Parts:
    def part(name: str, label: str, pick: Callable[[Tails], Expr], **more: Any) -> type[Stable]:
        attributes = {"link": link, "label": label, "pick": pick, "is_real": True, **more}
        return type(f"{link.name}_{name}", (Stable,), attributes)

    def with_derivatives(name: str, label: str, **more: Any) -> type[Stable]:
        curve = part(f"{name}_curve", f"{{{label}''}}", lambda tails: getattr(tails, name).curve)
        slope = part(f"{name}_slope", f"{{{label}'}}", lambda tails: getattr(tails, name).slope, derivative=curve)
        return part(name, label, lambda tails: getattr(tails, name).value, derivative=slope, **more)

    success, failure = with_derivatives("success", "S"), with_derivatives("failure", "F")
    p = with_derivatives("mean", "g", minus_log=success, is_positive=True)
    more = {"derivative": lambda u: -p.derivative(u), "minus_log": failure, "is_positive": True}
    return Parts(p, part("complement", r"\bar{g}", lambda tails: tails.complement, **more), success, failure)


def _arguments(expression: Expr, link: Link) -> list[Expr]:
    """What the link's z could be, judging by the functions that it is made of."""
    if link.cdf.has(erf, erfc):
        found = [sqrt(2) * function.args[0] for function in expression.atoms(erf, erfc)]
    else:
        found = [function.args[0] for function in expression.atoms(exp)]
    signed = {sign * u for u in found if u.has(eta) for sign in (1, -1)}
    return sorted(signed, key=lambda u: (u.could_extract_minus_sign(), sympy.default_sort_key(u)))


def _readings(expression: Expr) -> Iterator[tuple[Expr, Expr]]:
    """Each way to write the expression as (a single product) × (g or 1 - g, or its reciprocal)."""
    expression = expression.replace(tanh, lambda x: 2 / (1 + exp(-2 * x)) - 1)
    for link in all_links():
        shapes = [(parts_of(link).p, link.cdf), (parts_of(link).q, 1 - link.cdf)]
        for u, power, (stable, textbook) in product(_arguments(expression, link), (1, -1), shapes):
            if not (textbook.is_Add or textbook.has(erf, erfc) or textbook.is_Pow):
                continue  # a bare exponential is stable as it is
            factor = as_monomial(expression / textbook.subs(z, u) ** power)
            if factor is not None:
                yield factor, stable(u) ** power


@cache
def _with_links(expression: Expr) -> Expr:
    if not expression.has(eta) or expression.is_Atom:
        return expression
    if (expression.is_Add or expression.is_Mul or expression.is_Pow) and not expression.has(log):
        shifted = None
        for factor, stable in _readings(expression):
            if not factor.has(eta):
                return factor * stable
            if shifted is None and expression.is_Add and not factor.has(erf):
                shifted = factor * stable
        if shifted is not None:
            return shifted
    return expression.func(*map(_with_links, expression.args))


def _logarithm(argument: Expr) -> Expr:
    """log(argument), with each factor that is known to be positive taken out."""
    total, rest = S.Zero, S.One
    for factor in Mul.make_args(argument):
        base, power = factor.as_base_exp()
        if isinstance(base, Stable):
            total -= power * type(base).minus_log(*base.args)
        elif isinstance(base, gamma):
            total += power * loggamma(*base.args)
        elif power != 1 and (base.is_positive or not power.is_integer):
            total += power * _logarithm(base)
        elif factor.is_positive:
            total += log(factor)
        else:
            rest *= factor
    return total + log(rest)


def _absorb_score(expression: Expr) -> Expr:
    """In y u - log(1 + exp(u)) the terms cancel. Writing u = failure - success collects them instead."""
    parts = parts_of(logit.LINK)
    for u in sorted({loss.args[0] for loss in expression.atoms(parts.success, parts.failure)}, key=str):
        s, f = Dummy(), Dummy()
        outline = expression.xreplace({parts.success(u): s, parts.failure(u): f})
        rest = outline.xreplace({s: 0, f: 0})
        shared = sympy.cancel(rest.diff(eta) / u.diff(eta))
        on_s, on_f = outline.diff(s) - shared, outline.diff(f) + shared
        if shared != 0 and not on_s.has(eta, s, f) and not on_f.has(eta, s, f):
            constant = sympy.expand_mul(rest - shared * u)
            return on_s.expand() * parts.success(u) + on_f.expand() * parts.failure(u) + constant
    return expression


def stabilise(expression: Expr) -> Expr:
    """An equal expression in which each link is one `Stable` function."""
    expression = expression.replace(sympy.factorial, lambda n: gamma(n + 1))
    expression = expression.replace(sympy.binomial, lambda n, k: gamma(n + 1) / gamma(k + 1) / gamma(n - k + 1))
    expression = expression.replace(sympy.beta, lambda a, b: gamma(a) * gamma(b) / gamma(a + b))
    return _absorb_score(_with_links(sympy.piecewise_fold(expression)).replace(log, _logarithm))
