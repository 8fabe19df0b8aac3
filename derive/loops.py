"""A kernel as a list of loops over a block of rows. The same loops are printed, and run symbolically in proofs."""

from collections.abc import Mapping
from typing import NamedTuple

from sympy import Basic, Expr, Function, S, Symbol, symbols

from .steps import Step, Steps

i, k, stride, channels, against = symbols("i k stride channels against", integer=True)
entry = Function("entry", real=True)  # of an array's name and an index


def line(array: str, channel: Expr | int = 0) -> Expr:
    """Row i's entry in one line of an array."""
    return entry(Symbol(array), channel * stride + i)


class Loop(NamedTuple):
    steps: Steps  # they read all that the loop needs before any result is stored
    results: dict[Expr, Basic]
    first: int | None  # if given, the loop runs once for each channel k from this one on
    rows: str  # the name of the number of rows


def loop(
    results: Mapping[Expr, Basic | int],
    reads: Mapping[Symbol, Basic] | None = None,
    steps: Steps | None = None,
    first: int | None = None,
    rows: str = "rows",
) -> Loop:
    """A symbol in `reads` is read from memory, even if a step could compute it."""
    reads = reads or {}
    computed = [step for step in (steps.steps if steps else ()) if step.symbol not in reads]
    loads = [Step(symbol, load, "") for symbol, load in reads.items()]
    return Loop(Steps([*loads, *computed]), {target: S(result) for target, result in results.items()}, first, rows)


def run(loops: list[Loop], z: list[Expr], y: int, column: int) -> tuple[Steps, dict[Expr, Basic]]:
    """One row's way through the loops, as steps; and what each place in memory then holds."""
    trace = Steps()
    sizes = {channels: S(len(z)), against: S(column), i: S.Zero, stride: S.One}
    memory = {line("z", c).xreplace(sizes): score for c, score in enumerate(z)} | {line("y").xreplace(sizes): S(y)}
    for body in loops:
        for c in [0] if body.first is None else range(body.first, len(z)):
            known = {**sizes, k: S(c)}
            for step in body.steps.needed_for(body.results.values()):
                known[step.symbol] = trace.let("t", step.expression.xreplace(known).xreplace(memory))
            for target, result in body.results.items():
                memory[target.xreplace(known)] = trace.let("t", result.xreplace(known).xreplace(memory))
    return trace, memory


def held(memory: dict[Expr, Basic], array: str, channel: int = 0) -> Basic:
    return memory[entry(Symbol(array), channel)]
