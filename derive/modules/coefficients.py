"""The source of logreg/compile/coefficients.py: the numbers behind the functions beside it."""

from ..approximations import bernoulli_series, constants, polynomials, window_series
from ..emit.printer import NOTICE, table


def source() -> str:
    text = f'{NOTICE}"""Constants, and the coefficients of polynomials with the constant term first."""\n\n'
    text += "".join(f"{name} = {value!r}\n" for name, value in constants().items())
    for p in polynomials():
        text += f"\n# {p.target}, to {p.error:.0e}\n{p.name} = {table(p.coefficients)}\n"
    text += f"\n# Bernoulli's numbers B_2k over (2k)!, from k = 1.\nBERNOULLI = {table(bernoulli_series())}\n"
    for moment, name in enumerate(("mass", "moment")):
        text += f"\n# Taylor's series of window_{name}: entry [j][i] multiplies (mh)^2j h^2i.\n"
        text += f"{name.upper()} = {table(tuple(window_series(moment)))}\n"
    return text
