"""The source of generated/coefficients.py: the numbers behind the functions in `logreg/compile/`."""

from textwrap import indent

from ..approximations import constants, polynomials, window_series
from .printer import NOTICE


def _table(entries: tuple) -> str:
    lines = (_table(entry) if isinstance(entry, tuple) else repr(entry) for entry in entries)
    return "(\n" + indent("".join(f"{line},\n" for line in lines), "    ") + ")"


def source() -> str:
    text = f'{NOTICE}"""Constants, and the coefficients of polynomials with the constant term first."""\n\n'
    text += "".join(f"{name} = {value!r}\n" for name, value in constants().items())
    for p in polynomials():
        text += f"\n# {p.target}, to {p.error:.0e}\n{p.name} = {_table(p.coefficients)}\n"
    for moment, name in enumerate(("mass", "moment")):
        text += f"\n# Taylor's series of window_{name}: entry [j][i] multiplies (mh)^2j h^2i.\n"
        text += f"{name.upper()} = {_table(tuple(window_series(moment)))}\n"
    return text
