"""From stabilised expressions to steps without branches."""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce

import sympy
from sympy import Add, Basic, Expr, Mul, Piecewise, S, exp, log, oo

from ..link import Tails
from ..links import logit
from ..primitives import MEANINGS, NAN, expm1, log1p, times, where
from ..steps import Steps
from .stable import LogSum, Part, if_proved
from .statement import channels_in

LONGEST = 6  # operations in one step, so that a line of a kernel can be read


def lower(expressions: Sequence[Expr], steps: Steps | None = None) -> tuple[Steps, list[Expr]]:
    lowering = _Lowering(steps or Steps())
    results = [lowering.terms(expression) for expression in expressions]
    # There are no branches for a shared subexpression to be lifted out of.
    shared, results = sympy.cse(results, symbols=sympy.numbered_symbols("common"))
    names: dict[Basic, Basic] = {}
    for symbol, expression in shared:
        expression = expression.xreplace(names)
        is_slight = sympy.count_ops(expression) < 2
        names[symbol] = expression if is_slight else lowering.steps.let("shared", lowering.short(expression))
    return lowering.steps, [lowering.short(result.xreplace(names)) for result in results]


def _less_one(e: Basic) -> Expr | None:
    """c exp(x) - c, and log(1 + x), by the functions that keep their digits near x = 0."""
    if isinstance(e, log) and e.args[0].is_Add and 1 in e.args[0].args:
        return log1p(e.args[0] - 1)
    constant, rest = e.as_coeff_Add() if e.is_Add else (0, e)
    return -constant * expm1((-rest / constant).exp) if constant != 0 and isinstance(-rest / constant, exp) else None


def _is_always_defined(e: Basic) -> bool:
    is_total = e.is_Atom or isinstance(e, Add | Mul | Part | exp) or (e.is_Pow and e.exp.is_Integer and e.exp > 0)
    return bool(is_total) and all(map(_is_always_defined, e.args))


class _Lowering:
    def __init__(self, steps: Steps) -> None:
        self.steps = steps
        self.done: dict[Basic, Basic] = {}

    def terms(self, total: Expr) -> Expr:
        """A factor such as y or 1 - y switches off an infinite term, though not an undefined one."""
        switches: dict[Expr, list[Expr]] = defaultdict(list)
        for term in Add.make_args(total):
            data = (f for f in Mul.make_args(term) if not channels_in(f) and f.is_polynomial() and f.free_symbols)
            size, rest = (term / (switch := Mul(*data))).as_coeff_Mul()
            switches[rest].append(size * switch)
        lowered = []
        for rest, found in switches.items():
            switch = if_proved(Add(*found), Add(*found).expand()) if len(found) > 1 else found[0]
            if switch.is_number or rest.is_number:
                lowered.append(switch * self.lower(rest))
                continue
            size, switch = switch.as_coeff_Mul()
            if switch.as_coeff_Add()[0] < 0:
                size, switch = -size, -switch
            term = size * self.lower(rest)
            if _is_always_defined(rest):
                lowered.append(times(switch, term))
            else:
                term = self.name("term", term)
                lowered.append(where(sympy.Ge(term, -oo, evaluate=False), times(switch, term), term))
        return Add(*lowered)

    def name(self, name: str, e: Basic) -> Basic:
        return e if e.is_Atom or (e.is_Mul and (-e).is_Atom) else self.steps.let(name, self.short(e))

    def short(self, e: Basic) -> Basic:
        """The expression, with its longest arguments named until it is short."""
        while sympy.count_ops(e) > LONGEST and sympy.count_ops(longest := max(e.args, key=sympy.count_ops)) > 1:
            e = e.func(*(self.name("piece", a) if a == longest else a for a in e.args))
        return e

    def lower(self, e: Basic) -> Basic:
        if e not in self.done:
            self.done[e] = self._lower(e)
        return self.done[e]

    def _lower(self, e: Basic) -> Basic:
        if not e.args or (isinstance(e, Expr) and e.is_number):
            return e
        if isinstance(e, sympy.Max | sympy.Min):
            is_first = sympy.Ge if isinstance(e, sympy.Max) else sympy.Le
            return reduce(lambda a, b: where(is_first(a, b), a, b), map(self.lower, e.args))
        if isinstance(e, Piecewise):
            cases = [(self.lower(condition), self.terms(value)) for value, condition in reversed(e.args)]
            return reduce(lambda rest, case: case[1] if case[0] is S.true else where(*case, rest), cases, NAN)
        if isinstance(e, log | Add) and (near := if_proved(e, _less_one(e))) != e:
            return self.lower(near)
        if e.is_Mul and (vanishing := self._vanishing(e)) != 1:
            return times(self.lower(vanishing), self.lower(e / vanishing))
        if isinstance(e, LogSum):
            a, b = e.args if not (e.args[0] - e.args[1]).could_extract_minus_sign() else e.args[::-1]
            u = self.name("u", self.lower(a - b))
            tails = logit.tails(self.steps, u)
            return self.name("log_sum", log_sum(u, self.lower(a), self.lower(b), tails))
        arguments = [self.lower(argument) for argument in e.args]
        if isinstance(e, Part):
            return self.name("part", type(e).pick(e.link.tails(self.steps, self.name("u", arguments[0]))))
        lowered = e.func(*arguments)
        is_call = isinstance(e, sympy.Function) or (e.is_Pow and not e.exp.is_Integer)
        return self.name(_name_of(e), lowered) if is_call else lowered

    @staticmethod
    def _vanishing(product: Expr) -> Expr:
        """The factors that may underflow while an exponential among the others overflows."""
        small = Mul(*(f for f in product.args if isinstance(f.as_base_exp()[0], Part) and f.as_base_exp()[1] > 0))
        others = (product / small).replace(lambda e: isinstance(e, Part), lambda e: sympy.Dummy())
        return small if any(e.has(*channels_in(e)) for e in others.atoms(exp)) else S.One


def log_sum(u: Expr, a: Expr, b: Expr, tails: Tails) -> Expr:
    """log(exp(a) + exp(b)) from the logit link's tails at u = a - b: the larger, and a little more."""
    return where(u < 0, b + tails.failure.value, a + tails.success.value)


def _name_of(call: Basic) -> str:
    if call.func == exp:
        return "growth"
    return f"{call.func.__name__}_of" if call.func in (*MEANINGS, log) else "call"
