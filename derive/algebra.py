"""The procedure that decides identities: reduce a difference to a rational function, and see that it is 0.

Each exponential, logarithm and other function becomes a variable of its own, by the laws exp(a + b) = exp(a)
exp(b) and log|ab| = log|a| + log|b| alone. A rational function that is 0 in independent variables is 0
whatever they stand for, so True is a proof, valid wherever the expression is defined and real. False means
only "not proved".
"""

from math import lcm

import sympy
from sympy import QQ, Add, Basic, Dummy, Expr, Mul, Product, Sum, erf, erfc, exp, log, loggamma
from sympy.polys.fields import FracElement, field

ROOT_TWO_PI = Dummy("root_two_pi", positive=True)
LARGEST_MULTIPLE = 8


def by_log_gamma(e: Basic) -> Expr | None:
    """The definitions of Γ's relatives, for positive arguments."""
    if isinstance(e, sympy.factorial | sympy.gamma):
        return exp(loggamma(e.args[0] + int(isinstance(e, sympy.factorial))))
    if isinstance(e, sympy.binomial):
        n, k = e.args
        return exp(loggamma(n + 1) - loggamma(k + 1) - loggamma(n - k + 1))
    if isinstance(e, sympy.beta):
        a, b = e.args
        return exp(loggamma(a) + loggamma(b) - loggamma(a + b))
    return None


def _fraction(expression: Expr) -> FracElement:
    variables = sorted(expression.free_symbols, key=sympy.default_sort_key) or [Dummy()]
    return field(variables, QQ)[0].from_expr(expression)


def _multiple(term: Expr) -> tuple[Expr, Expr]:
    """An exponent as a multiple of its variable's. An awkward factor stays in the variable, to keep degrees low."""
    coefficient, rest = term.as_coeff_Mul(rational=True)
    if abs(coefficient.p) > LARGEST_MULTIPLE or coefficient.q > LARGEST_MULTIPLE:
        return sympy.sign(coefficient), abs(coefficient) * rest
    return coefficient, rest


class _Variables:
    """Rewrites expressions as rational functions, with the same variable for the same function."""

    def __init__(self, expression: Expr) -> None:
        self.standing_for: dict[Basic, Dummy] = {}
        self.exponents: dict[Expr, Expr] = {}
        self.done: dict[Expr, Expr] = {}
        # Every exponential must be a whole power of its variable.
        terms = (term for e in expression.atoms(exp) for term in Add.make_args(e.exp.expand()))
        self.root = lcm(*(_multiple(term)[0].q for term in terms))

    def variable(self, meaning: Basic) -> Dummy:
        return self.standing_for.setdefault(meaning, Dummy())

    def rational(self, e: Expr) -> Expr:
        if e not in self.done:
            self.done[e] = self._rational(e)
        return self.done[e]

    def _rational(self, e: Expr) -> Expr:
        if e.is_Rational or e.is_Symbol:
            return e
        if e.is_Add or e.is_Mul or (e.is_Pow and e.exp.is_Integer):
            return e.func(*map(self.rational, e.args))
        if isinstance(e, exp):
            return Mul(*map(self._exponential, Add.make_args(self.rational(e.exp).expand())))
        if e.is_Pow and not e.is_number:
            return self.rational(exp(e.exp * log(e.base, evaluate=False), evaluate=False))
        if isinstance(e, log):
            return self._logarithm(e.args[0])
        if (plain := by_log_gamma(e)) is not None:
            return self.rational(plain)
        if isinstance(e, sympy.tanh):
            return self.rational(2 / (1 + exp(-2 * e.args[0])) - 1)
        if isinstance(e, erfc):
            return 1 - self.rational(erf(e.args[0]))
        if isinstance(e, erf):
            argument = e.args[0].expand()
            sign = -1 if argument.could_extract_minus_sign() else 1
            return sign * self.variable(erf(sign * argument, evaluate=False))
        return self.variable(e)

    def _exponential(self, term: Expr) -> Expr:
        coefficient, rest = _multiple(term)
        power = coefficient * self.root
        unit = rest / (self.root * power.q)
        variable = self.variable(exp(unit, evaluate=False))
        self.exponents[variable] = unit
        return variable**power.p

    def _logarithm(self, argument: Expr) -> Expr:
        if argument.is_Mul:
            return Add(*map(self._logarithm, argument.args))
        if isinstance(argument, exp):
            return self.rational(argument.exp)
        if argument.is_Pow:
            return self.rational(argument.exp) * self._logarithm(argument.base)
        fraction, total = _fraction(self.rational(argument)), sympy.S.Zero
        for sign, polynomial in ((1, fraction.numer), (-1, fraction.denom)):
            constant, factors = polynomial.factor_list()
            powers = [
                *sympy.factorrat(abs(QQ.to_sympy(constant)), limit=1000).items(),
                *((f.as_expr(), n) for f, n in factors),
            ]
            total += sign * Add(*(n * self._log_of_factor(sympy.S(factor)) for factor, n in powers))
        return total

    def _log_of_factor(self, factor: Expr) -> Expr:
        if factor in self.exponents:
            return self.exponents[factor]
        return self.variable(log(-factor if factor.could_extract_minus_sign() else factor, evaluate=False))


def _sums_cancel(expression: Expr) -> bool:
    """A linear combination of sums over one range is 0 if the same combination of their terms is."""
    sums = {total: Dummy() for total in expression.atoms(Sum)}
    if len({tuple(limit[1:] for limit in total.limits) for total in sums}) > 1:
        return False
    outline, index, terms = expression.xreplace(sums), Dummy(integer=True), []
    for total, variable in sums.items():
        coefficient = outline.diff(variable)
        if coefficient.has(*sums.values()) or len(total.limits) > 1:
            return False
        terms.append(coefficient * total.function.xreplace({total.variables[0]: index}))
    return is_zero(outline.xreplace(dict.fromkeys(sums.values(), 0))) and is_zero(Add(*terms))


def is_zero(expression: Expr) -> bool:
    expression = sympy.S(expression).replace(
        lambda e: isinstance(e, log) and isinstance(e.args[0], Product),
        lambda e: Sum(log(e.args[0].function), *e.args[0].limits),
    )
    if expression.has(sympy.nan, sympy.zoo, sympy.oo, -sympy.oo):
        return False
    if expression.has(Sum):
        return _sums_cancel(expression)
    # With √(2π) as one variable, no relation between √2 and √π is left for the rational function to miss.
    expression = expression.xreplace({sympy.pi: ROOT_TWO_PI**2 / 2})
    return not _fraction(_Variables(expression).rational(expression))


def equation(condition: Basic) -> dict[Basic, Basic]:
    """The value that a condition such as y = 0 gives a symbol."""
    is_value = isinstance(condition, sympy.Eq) and condition.lhs.is_Symbol and condition.rhs.is_number
    return {condition.lhs: condition.rhs} if is_value else {}


def is_zero_by_cases(expression: Expr) -> bool:
    """As `is_zero`, following both outcomes of each condition of a Piecewise."""
    if not (pieces := expression.atoms(sympy.Piecewise)):
        return is_zero(expression)
    condition = min(pieces, key=sympy.default_sort_key).args[0].cond
    holds, fails = (expression.xreplace({condition: outcome}) for outcome in (sympy.true, sympy.false))
    return is_zero_by_cases(holds.xreplace(equation(condition))) and is_zero_by_cases(fails)
