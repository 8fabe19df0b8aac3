"""The likelihood of one row, in the symbols that every later stage expects."""

from collections.abc import Callable
from dataclasses import dataclass

from sympy import Basic, Expr, Symbol, exp, log

from ..link import Link, z
from ..links import logit

ETA, Y = Symbol("zi", real=True), Symbol("yi", real=True)


def channels_in(expression: Basic) -> set[Symbol]:
    """The channels are the symbols whose names start with z."""
    return {symbol for symbol in expression.free_symbols if symbol.name.startswith("z")}


def channel(k: int) -> Symbol:
    return Symbol(f"z{k}", real=True) if k else ETA


def variables(parameters: int, positive_columns: list[bool]) -> list[Symbol]:
    """The predictor, the outcome, the parameters on their own scale, and the columns."""
    columns = [Symbol(f"c{j}", real=True, positive=positive or None) for j, positive in enumerate(positive_columns, 1)]
    return [ETA, Y, *(Symbol(f"x{j + 1}", real=True) for j in range(parameters)), *columns]


@dataclass(frozen=True)
class Range:
    """A parameter's range, which picks its link. `logreg.families.Parameter` has the same maps for arrays."""

    lower: Expr
    upper: Expr

    def from_link(self, s: Expr, logistic: Callable[[Expr], Expr]) -> Expr:
        if self.lower.is_finite:
            return self.lower + ((self.upper - self.lower) * logistic(s) if self.upper.is_finite else exp(s))
        return self.upper - exp(-s) if self.upper.is_finite else s

    def to_link(self, x: Expr) -> Expr:
        if not (self.lower.is_finite or self.upper.is_finite):
            return x
        ends = ((self.lower, 1), (self.upper, -1))
        return sum(sign * log(sign * (x - end)) for end, sign in ends if end.is_finite)


def textbook_logistic(s: Expr) -> Expr:
    return logit.g.xreplace({z: s})


@dataclass(frozen=True)
class Statement:
    log_likelihood: Expr
    mean: Expr | None = None
    ranges: tuple[Range, ...] = ()
    positive_columns: tuple[bool, ...] = ()
    has_two_cases: bool = False  # y is 0 or 1, and the likelihood says nothing of shares
    link: Link | None = None  # whose stable forms a built-in model uses
    has_positive_outcome: bool = False

    @property
    def variables(self) -> list[Symbol]:
        return variables(len(self.ranges), list(self.positive_columns))

    @property
    def parameters(self) -> list[Symbol]:
        return self.variables[2 : 2 + len(self.ranges)]

    @property
    def channels(self) -> list[Symbol]:
        return [channel(k) for k in range(1 + len(self.ranges))]

    @property
    def data(self) -> list[Symbol]:
        """The outcome and the columns."""
        return [Y, *self.variables[2 + len(self.ranges) :]]

    def on_link_scale(self, expression: Expr, logistic: Callable[[Expr], Expr] = textbook_logistic) -> Expr:
        """The expression as a function of the channels."""
        triples = zip(self.parameters, self.ranges, self.channels[1:], strict=True)
        return expression.xreplace({x: ends.from_link(s, logistic) for x, ends, s in triples})

    def chance_of_success(self) -> Expr:
        return exp(self.log_likelihood.subs(Y, 1)) if self.mean is None else self.mean

    def stated(self, kernel: str) -> list[Expr]:
        """What a kernel computes: the probabilities, or one function along with its derivatives."""
        if kernel == "probabilities":
            if self.mean is None:
                return [exp(self.log_likelihood.subs(Y, outcome)) for outcome in (0, 1)]
            return [1 - self.mean, self.mean]
        return [self.chance_of_success() if kernel == "mean" else -self.log_likelihood]
