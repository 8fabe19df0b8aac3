"""One operation in SQL, where NULL stands for NaN, with the guards that keep a database from raising an error."""

import re
from collections.abc import Callable
from functools import reduce
from typing import Any

from sqlglot import exp

from logreg.model.export.bounds import EXP_LIMIT, HUGE, TINY, Bounds
from logreg.model.export.graph import INF, Node

Sql = Any  # an expression of sqlglot
FUNCTIONS = {
    "abs": "ABS",
    "floor": "FLOOR",
    "sin": "SIN",
    "cos": "COS",
    "tanh": "TANH",
    "sqrt": "SQRT",
    "log": "LN",
    "arcsin": "ASIN",
    "arccos": "ACOS",
    "arctan": "ATAN",
}
_COMPARISONS = {"less": exp.LT, "less_equal": exp.LTE, "equal": exp.EQ}
_BINDING: dict[type, int] = {exp.Or: 1, exp.And: 2, exp.Add: 4, exp.Sub: 4, exp.Mul: 5, exp.Div: 5, exp.Neg: 6}
_NEVER_NAN = ("constant", "input", "lookup", "interval")


def function(name: str, *arguments: Sql) -> Sql:
    """Called as it is written: each dialect's guards are chosen here, and nothing is to be translated."""
    return exp.Anonymous(this=name, expressions=list(arguments))


def case(*branches: tuple[Sql, Sql], default: Sql = None, of: Sql = None) -> Sql:
    return exp.Case(this=of, ifs=[exp.If(this=test, true=result) for test, result in branches], default=default)


def cast(value: Sql, kind: str) -> Sql:
    return exp.Cast(this=value, to=exp.DataType(this=exp.DataType.Type[kind]))


def _binding(value: Sql) -> int:
    return _BINDING.get(type(value), 3 if isinstance(value, exp.Predicate) else 7)


def binary(kind: type, left: Sql, right: Sql) -> Sql:
    own = _BINDING.get(kind, 3)
    left = exp.Paren(this=left) if _binding(left) < own else left
    right = exp.Paren(this=right) if _binding(right) <= own else right
    return kind(this=left, expression=right, **{"typed": True} if kind is exp.Div else {})


def is_null(value: Sql) -> Sql:
    return binary(exp.Is, value, exp.Null())


class Values:
    """`of` gives an argument's SQL. `named` gives it as a column, for an operation that reads it more than once."""

    of: Callable[[Node], Sql]
    named: Callable[[Node], Sql]

    def __init__(self, dialect: str, bounds: dict[Node, Bounds]) -> None:
        self.dialect, self.bounds, self.is_strict = dialect, bounds, dialect == "postgres"

    def number(self, value: float) -> Sql:
        """Never an integer, which would divide as one, nor in DuckDB a decimal."""
        if value != value:
            return exp.Null()
        if value < 0:
            return exp.Neg(this=self.number(-value))
        if value == INF and self.dialect != "sqlite":
            return cast(exp.Literal.string("Infinity"), "DOUBLE")
        digits = "9e999" if value == INF else repr(abs(float(value)))
        return exp.Literal(this=digits + "e0" * (self.dialect == "duckdb" and "e" not in digits), is_string=False)

    def exact(self, value: float) -> Sql:
        """SQLite can misread a decimal's last digit, which at a break would move a row to the next interval."""
        if self.dialect != "sqlite" or not 1e-200 < abs(value) < 2**53 or float(value * 1024).is_integer():
            return self.number(value)
        if (short := re.fullmatch(r"(-?\d+)\.(\d+)", repr(float(value)))) and len(short[0]) <= 16:
            return binary(exp.Div, self.number(int(short[1] + short[2])), self.number(10 ** len(short[2])))
        above, below = float(value).as_integer_ratio()
        scale = function("POWER", self.number(2), self.number(below.bit_length() - 1))
        return binary(exp.Div, self.number(above), scale)

    def double(self, value: Sql) -> Sql:
        """PostgreSQL takes a result that is made of literals for a decimal."""
        return cast(value, "DOUBLE") if self.is_strict else value

    def text(self, value: str) -> Sql:
        if "\0" in value:
            raise ValueError(f"SQL cannot express the label {value!r}, which has a null character. Rename it.")
        if not self.is_strict or "\\" not in value:
            return exp.Literal.string(value)
        # What a backslash means in a literal depends on a setting of the server.
        pieces = [part for piece in value.split("\\") for part in (function("CHR", exp.Literal.number(92)), piece)]
        return function("CONCAT", *(exp.Literal.string(p) if isinstance(p, str) else p for p in pieces[1:]))

    def key(self, value: Any) -> Sql:
        return self.text(value) if isinstance(value, str) else self.exact(value)

    def compared(self, each: Node, get: Callable[[Node], Sql]) -> Sql:
        """Outside SQLite arithmetic can give NaN, which there is larger than every number."""
        if each.op == "constant":
            return self.exact(each.value)
        return get(each) if each.op in _NEVER_NAN else self.without_nan(get(each))

    def without_nan(self, value: Sql) -> Sql:
        return (
            value if self.dialect == "sqlite" else function("NULLIF", value, cast(exp.Literal.string("NaN"), "DOUBLE"))
        )

    def test(self, kind: type, left: Sql, right: float) -> Sql:
        return binary(kind, left, self.number(right))

    def size(self, each: Node) -> Sql:
        return function("ABS", self.named(each))

    def times(self, *factors: Sql | float) -> Sql:
        values = (self.number(f) if isinstance(f, int | float) else f for f in factors)
        return reduce(lambda a, b: binary(exp.Mul, a, b), values)

    def operation(self, each: Node) -> Sql:
        of, args, number = self.of, each.args, self.number
        match each.op:
            case "constant":
                return exp.Boolean(this=each.value) if isinstance(each.value, bool) else number(each.value)
            case "sum" | "multiply" | "divide" | "exp" | "power":
                return getattr(self, each.op)(each)
            case "less" | "less_equal" | "equal":
                is_safe = each.op == "less" and args[1].op == "constant"
                left = of(args[0]) if is_safe else self.compared(args[0], of)
                return binary(_COMPARISONS[each.op], left, self.compared(args[1], of))
            case "and" | "or":
                return reduce(lambda a, b: binary(exp.And if each.op == "and" else exp.Or, a, b), map(of, args))
            case "not":
                return case((of(args[0]), exp.false()), default=exp.true())
            case "missing":
                return is_null(self.compared(args[0], of))
            case "where":
                found = case((of(args[0]), of(args[1])), default=of(args[2]))
                return self.double(found) if args[1].op == args[2].op == "constant" else found
            case "clip":
                sides = zip((exp.LT, exp.GT), each.value, strict=True)
                limits = (
                    (self.test(kind, self.compared(args[0], self.named), end), number(end)) for kind, end in sides
                )
                return case(*limits, default=self.named(args[0]))
            case "lookup":
                entries = ((self.key(key), number(value)) for key, value in each.value[0].items())
                default = None if each.value[1] != each.value[1] else number(each.value[1])
                return self.double(case(*entries, default=default, of=self.named(args[0])))
            case "interval":
                ends, kind = each.value[0], exp.LTE if each.value[1] else exp.LT
                below = [(binary(kind, self.named(args[0]), self.exact(e)), number(k)) for k, e in enumerate(ends)]
                last = binary(exp.GTE, self.compared(args[0], self.named), self.exact(ends[-1]))
                return self.double(case(*below, (last, number(len(ends)))))
            case "largest":
                return function("MAX" if self.dialect == "sqlite" else "GREATEST", *map(of, args))
            case "set_max" | "set_sum":
                total = function(each.op[4:].upper(), self.compared(args[0], self.named))
                return exp.Window(this=total, partition_by=list(map(self.named, args[1:])), over="OVER")
        return self.call(each.op, args[0])

    def call(self, op: str, x: Node) -> Sql:
        if op in ("abs", "floor", "tanh", "arctan"):
            return function(FUNCTIONS[op], self.of(x))
        value = function(FUNCTIONS[op], self.named(x))
        if op == "log":
            at_zero = self.test(exp.EQ, self.named(x), 0), self.number(-INF)
            return case((self.test(exp.GT, self.named(x), 0), value), at_zero)
        if op == "sqrt":
            return case((self.test(exp.GTE, self.named(x), 0), value))
        is_periodic = op in ("sin", "cos")
        return case((self.test(exp.LT if is_periodic else exp.LTE, self.size(x), INF if is_periodic else 1), value))

    def _risks(self, least: float, most: float) -> tuple[bool, bool]:
        """Whether a result whose size is within these could underflow, and whether it could overflow."""
        return self.is_strict and least < 1e-320, self.is_strict and not most <= 100 * HUGE

    def _weighted(self, x: Node, size: float, is_alone: bool) -> Sql:
        small, large = self._risks(self.bounds[x].least * size, self.bounds[x].most * size)
        guards = []
        if small and 0 < size < 1:
            guards.append((self.test(exp.LT, self.size(x), TINY / size), self.number(0)))
        if large and HUGE / size < INF and not (is_alone and size <= 1):
            guards.append((self.test(exp.GT, self.size(x), HUGE / size), self.times(self.named(x), INF)))
        value = case(*guards, default=self.named(x)) if guards else self.of(x)
        return value if size == 1 else self.times(size, value)

    def sum(self, each: Node) -> Sql:
        constant, weights = each.value
        total = self.number(constant) if constant else None
        for weight, arg in zip(weights, each.args, strict=True):
            term = self._weighted(arg, abs(weight), len(weights) == 1)
            if total is None:
                total = term if weight >= 0 else exp.Neg(this=term if _binding(term) > 6 else exp.Paren(this=term))
            else:
                total = binary(exp.Add if weight >= 0 else exp.Sub, total, term)
        return total

    def multiply(self, each: Node) -> Sql:
        (a, b), named, number = each.args, self.named, self.number
        x, y = self.bounds[a], self.bounds[b]
        small, large = self._risks(x.least * y.least, x.most * y.most)
        guards = []
        if small:
            scale = function("GREATEST", function("LEAST", self.size(b), number(1)), number(TINY))
            limit = binary(exp.Div, number(TINY), scale)
            guards.append((binary(exp.LT, self.size(a), limit), self.times(named(a), 0, named(b))))
        if large:
            limit = binary(exp.Div, number(HUGE), function("GREATEST", self.size(b), number(1)))
            guards.append((binary(exp.GT, self.size(a), limit), self.times(named(a), INF, named(b))))
        return case(*guards, default=self.times(named(a), named(b))) if guards else self.times(self.of(a), self.of(b))

    def divide(self, each: Node) -> Sql:
        (a, b), named, number = each.args, self.named, self.number
        x, y = self.bounds[a], self.bounds[b]
        small, large = self._risks(x.least / y.most if y.most else 0, x.most / y.least)
        guards = [(self.test(exp.EQ, named(b), 0), self.times(named(a), INF))] if y.has_zero else []
        for is_risk, kind, limit, bound, result in (
            (small, exp.LT, TINY, "GREATEST", 0),
            (large, exp.GT, HUGE, "LEAST", INF),
        ):
            if is_risk:
                test = binary(kind, self.size(a), self.times(limit, function(bound, self.size(b), number(1))))
                guards.append((test, self.times(named(a), result, function("SIGN", named(b)))))
        get = named if guards else self.of
        quotient = binary(exp.Div, get(a), get(b))
        return case(*guards, default=quotient) if guards else quotient

    def exp(self, each: Node) -> Sql:
        [x], guards = each.args, []
        if self.is_strict and self.bounds[x].low < -EXP_LIMIT:
            guards.append((self.test(exp.LT, self.named(x), -EXP_LIMIT), self.number(0)))
        if self.is_strict and self.bounds[x].high > EXP_LIMIT:
            guards.append((self.test(exp.GT, self.named(x), EXP_LIMIT), self.times(self.named(x), INF)))
        return case(*guards, default=function("EXP", self.named(x))) if guards else function("EXP", self.of(x))

    def power(self, each: Node) -> Sql:
        """As in C, x⁰ and 1ˣ are 1 even where x is missing."""

        def a() -> Sql:
            return self.double(self.named(each.args[0]))

        def b() -> Sql:
            return self.double(self.named(each.args[1]))

        def magnitude() -> Sql:
            return self.times(b(), function("LN", function("ABS", a())))

        guards = [(binary(exp.Or, self.test(exp.EQ, a(), 1), self.test(exp.EQ, b(), 0)), self.number(1))]
        if self.is_strict:
            is_complex = binary(exp.And, self.test(exp.LT, a(), 0), binary(exp.NEQ, b(), function("FLOOR", b())))
            at_zero = case((self.test(exp.LT, b(), 0), self.number(INF)), default=function("POWER", a(), b()))
            guards += [
                (is_complex, exp.Null()),
                (self.test(exp.EQ, a(), 0), at_zero),
                (self.test(exp.LT, magnitude(), -EXP_LIMIT), self.number(0)),
                (
                    self.test(exp.GT, magnitude(), EXP_LIMIT),
                    self.times(function("POWER", function("SIGN", a()), b()), INF),
                ),
            ]
        return case(*guards, default=function("POWER", a(), b()))
