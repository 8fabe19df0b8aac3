"""From a stabilised expression and its derivatives to the steps and the source of a kernel."""

from functools import reduce

import sympy
from sympy import Basic, Expr, Mul, Piecewise, S, exp, log, oo

from ..emit.binomial import LOSS, MEAN, Y, Z, curve_kernel
from ..emit.facts import declarations
from ..emit.printer import module
from ..facts import Facts
from ..link import Curve, eta, y
from ..primitives import expm1, log1p, times, where
from ..steps import Steps
from .stabilise import Stable

UNDEFINED = sympy.Symbol("math.nan")


def _is_exp_less_one(e: Basic) -> bool:
    constant, rest = e.as_coeff_Add() if e.is_Add else (0, e)
    return constant != 0 and isinstance(-rest / constant, exp)


def _lower(steps: Steps, e: Basic) -> Basic:
    if not e.args or (isinstance(e, Expr) and e.is_number):
        return e
    if isinstance(e, sympy.Max | sympy.Min):
        return _lower(steps, e.rewrite(Piecewise))
    if isinstance(e, Piecewise):
        cases = [(_lower(steps, condition), _lower(steps, value)) for value, condition in reversed(e.args)]
        return reduce(lambda rest, case: case[1] if case[0] is sympy.true else where(*case, rest), cases, UNDEFINED)
    if isinstance(e, log) and e.args[0].is_Add and 1 in e.args[0].args:
        return log1p(_lower(steps, e.args[0] - 1))
    if _is_exp_less_one(e):
        constant, rest = e.as_coeff_Add()
        return -constant * expm1(_lower(steps, (-rest / constant).exp))
    arguments = [_lower(steps, argument) for argument in e.args]
    if isinstance(e, Stable):
        u = arguments[0] if arguments[0].is_Symbol else steps.let("u", arguments[0])
        return steps.let("part", type(e).pick(e.link.tails(steps, u)))
    return e.func(*arguments)


def _term(steps: Steps, term: Expr) -> Expr:
    """A factor such as y or 1 - y switches off an infinite term, though not an undefined one."""
    switch = Mul(*(f for f in Mul.make_args(term) if f.free_symbols == {Y} and f.is_polynomial(Y)))
    rest = _lower(steps, term / switch)
    if switch == 1 or rest.is_number:
        return switch * rest
    rest = steps.let("term", rest)
    return where(sympy.Ge(rest, -oo, evaluate=False), times(switch, rest), rest)


def lower(curve: Curve) -> tuple[Steps, Curve]:
    steps = Steps()
    inputs = (expression.xreplace({eta: Z, y: Y}) for expression in curve)
    results = [sympy.Add(*(_term(steps, term) for term in sympy.Add.make_args(e))) for e in inputs]
    # There are no branches for a shared subexpression to be lifted out of.
    shared, results = sympy.cse(results, symbols=sympy.numbered_symbols("shared"))
    names: dict[Basic, Basic] = {}
    for symbol, expression in shared:
        names[symbol] = steps.let("shared", expression.xreplace(names))
    return steps, Curve(*(result.xreplace(names) for result in results))


def source(loss: Curve, mean: Curve | None) -> str:
    functions = [
        declarations(Facts("number", S.One, S.One, False, False, False)),
        curve_kernel("loss", LOSS, *lower(loss)),
    ]
    if mean is not None:
        functions.append(curve_kernel("mean", MEAN, *lower(mean)))
    return module("A likelihood of one's own.", functions)
