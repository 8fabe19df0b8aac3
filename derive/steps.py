"""The form between the algebra and the printer: a list of named assignments without branches.

SymPy rearranges whatever it can see, and the order of operations is all that a stable form is.
A name hides its expression, so the order survives; the same list is proved, printed and reported.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count

from sympy import Basic, Symbol


@dataclass(frozen=True)
class Step:
    symbol: Symbol
    expression: Basic
    why: str


@dataclass
class Steps:
    steps: list[Step] = field(default_factory=list)

    def let(self, name: str, expression: Basic, why: str = "") -> Symbol:
        """Name an expression. One that already has a name keeps it, and is computed once."""
        for step in self.steps:
            if step.expression == expression:
                return step.symbol
        taken = {step.symbol.name for step in self.steps}
        names = (name if n == 1 else f"{name}_{n}" for n in count(1))
        symbol = Symbol(next(free for free in names if free not in taken))
        self.steps.append(Step(symbol, expression, why))
        return symbol

    def define(self, symbol: Symbol, expression: Basic) -> None:
        """Compute a symbol that later steps take as given."""
        self.steps.append(Step(symbol, expression, ""))

    def needed_for(self, results: Iterable[Basic]) -> list[Step]:
        """The steps that these results depend on, in order."""
        wanted = set().union(*(result.free_symbols for result in results))
        needed = []
        for step in reversed(self.steps):
            if step.symbol in wanted:
                needed.append(step)
                wanted |= step.expression.free_symbols
        return needed[::-1]
