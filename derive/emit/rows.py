"""The kernel of a likelihood with a fixed number of channels: which steps go in which loop."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from itertools import combinations_with_replacement

from sympy import Basic, Eq, Expr, Pow, Symbol

from ..loops import Loop, against, entry, i, line, loop
from ..primitives import where
from ..steps import Step, Steps
from .printer import CALLS, CHEAP, kernel

COSTLY = [function for function in CALLS if function not in CHEAP]


def _is_costly(step: Step) -> bool:
    return step.expression.has(*COSTLY) or any(
        not power.exp.is_Integer for power in step.expression.atoms(Pow) if power.free_symbols
    )


def _stored(symbols: Iterable[Symbol], prefix: str = "all") -> dict[Symbol, Expr]:
    return {symbol: line(f"{prefix}_{symbol}") for symbol in symbols}


def _saving(stored: Mapping[Symbol, Expr]) -> dict[Expr, Basic]:
    return {place: symbol for symbol, place in stored.items()}


def in_two(steps: Steps, reads: Mapping[Symbol, Basic], results: Mapping[Expr, Basic]) -> list[Loop]:
    """A loop over the rows, or two: a CPU overlaps the rounds of a short loop, not those of a long one.

    The first has the costly steps that wait for no other, and that another costly step waits for.
    """
    own = loop(results, reads, steps).steps
    costly = [step for step in own.needed_for(results.values()) if _is_costly(step)]
    awaited = [[s for s in own.needed_for([step.expression]) if s in costly] for step in costly]
    firsts = [step for step, before in zip(costly, awaited, strict=True) if not before]
    stored = _stored(step.symbol for step in firsts if any(step in before for before in awaited))
    return [loop(_saving(stored), reads, steps)] * bool(stored) + [loop(results, {**reads, **stored}, steps)]


def _functions_of(inputs: set[Symbol], steps: Steps, results: Iterable[Basic]) -> list[Symbol]:
    """The costly steps that depend on these inputs alone."""
    known, found = set(inputs), []
    for step in steps.needed_for(results):
        if step.expression.free_symbols <= known:
            known.add(step.symbol)
            found += [step.symbol] * _is_costly(step)
    return found


def _shared(
    steps: Steps, reads: dict[Symbol, Basic], parameters: Sequence[Symbol], data: Sequence[Symbol], results: list[Expr]
) -> tuple[list[Loop | str], dict[Symbol, Basic]]:
    """Loops for what rows often share: first the functions of the parameters, then those of them and the outcome."""
    constants = _stored(_functions_of(set(parameters), steps, results))
    tabled = [s for s in _functions_of({*parameters, data[0]}, steps, results) if s not in constants]
    program: list[Loop | str] = []
    if constants or tabled:
        program.append("parameters = count_parameters(rows, stride, channels, z)")
    if constants:
        program.append(loop(_saving(constants), reads, steps, rows="parameters"))
        program += [f"repeat(all_{symbol}, parameters, rows)" for symbol in constants]
    if tabled:
        program.append(f"count = list_outcomes(rows, parameters, y, {len(data)}, outcomes)")
        listed = {**reads, **constants, data[0]: line("outcomes")}
        program.append(loop(_saving(_stored(tabled, "table")), listed, steps, rows="count"))
        program += [f"look_up(table_{symbol}, count, rows, y, {len(data)}, all_{symbol})" for symbol in tabled]
    return program, {**reads, **constants, **_stored(tabled)}


def _outputs(channels: int, results: list[Expr]) -> dict[Expr, Basic]:
    """The value, the gradient, and the Hessian's diagonal or its column `against`."""
    upper = dict(zip(combinations_with_replacement(range(channels), 2), results[1 + channels :], strict=True))

    def curve(c: int) -> Basic:
        others = [other for other in range(channels) if other != c]
        return reduce(lambda rest, o: where(Eq(against, o), upper[min(c, o), max(c, o)], rest), others, upper[c, c])

    slopes = {line("slope", c): results[1 + c] for c in range(channels)}
    return {line("value"): results[0], **slopes, **{line("curve", c): curve(c) for c in range(channels)}}


def source(
    name: str, summary: str, channels: Sequence[Symbol], data: Sequence[Symbol], steps: Steps, results: list[Expr]
) -> str:
    reads = {symbol: line("z", c) for c, symbol in enumerate(channels)}
    reads |= {symbol: entry(Symbol("y"), len(data) * i + j) for j, symbol in enumerate(data)}
    program, reads = _shared(steps, reads, channels[1:], data, results)
    if name == "probabilities":
        outputs = {line("slope", c): result for c, result in enumerate(results)}
    else:
        outputs = _outputs(len(channels), results)
    if len(channels) == 1:
        return kernel(name, summary, [*program, *in_two(steps, reads, outputs)])
    # With many lines to write, LLVM no longer checks at run time that they are apart, and would not vectorise.
    rooms = {target: line(f"result_{n}") for n, target in enumerate(outputs)}
    program += in_two(steps, reads, {rooms[target]: result for target, result in outputs.items()})
    return kernel(name, summary, [*program, *(loop({target: room}) for target, room in rooms.items())])
