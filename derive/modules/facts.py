"""A family's facts as plain Python, which runs once for a fit and is not compiled."""

import sympy
from sympy import Expr

from ..emit.printer import CALLS, code
from ..facts import Facts, Margin
from ..primitives import log1p, where

NUMPY = {**CALLS, **{function: f"np.{function.__name__}" for function in (where, log1p, sympy.log, sympy.exp)}}
NUMPY |= {sympy.tan: "np.tan"}


def declarations(facts: Facts) -> str:
    constants = {name: value for name, value in facts._asdict().items() if not isinstance(value, Expr)}
    lines = "".join(f"{name.upper()} = {value!r}\n".replace("'", '"') for name, value in constants.items())
    return f'''{lines}

def shape(classes: int) -> tuple[int, int]:
    """The number of channels, and how many of them have slopes."""
    return {facts.channels}, {facts.predictors}
'''


def null_start(inputs: dict[str, str], start: Expr, wrapper: str = "{}") -> str:
    lines = ["from scipy.special import erfcinv\n"] * start.has(sympy.erfcinv)
    lines += [f"{name} = {value}" for name, value in inputs.items()]
    if start.func == where:
        sides = sympy.symbols("low high")
        lines += [f"{side} = {code(form, NUMPY)}" for side, form in zip(sides, start.args[1:], strict=True)]
        start = where(start.args[0], *sides)
    lines.append(f"return {wrapper.format(code(start, NUMPY))}")
    body = "".join(f"    {line}\n" for line in lines)
    summary = "The intercepts that give each class its share of the weight."
    return f'def null_start(totals: np.ndarray) -> np.ndarray:\n    """{summary}"""\n{body}'


def margins(found: list[Margin], for_each_class: bool = False) -> str:
    entries = [f"({margin.applies}, {margin.signs})" for margin in found]
    listed = ", ".join(entries) + " for k in range(channels)" * for_each_class
    return f'''def margins(y: np.ndarray, channels: int) -> list:
    """Sums of (channel, sign) whose rise never raises a row's loss, each after the rows that it holds for."""
    return [{listed.replace("Ne(y, k)", "y != k")}]
'''
