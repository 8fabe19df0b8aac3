"""The module of Firth's method. Its functions are plain arithmetic, for numbers or arrays."""

from ..emit.printer import NOTICE, code
from ..models import firth


def source() -> str:
    functions = [
        f"def {name}({', '.join(f'{x}: Any' for x in formula.arguments)}) -> Any:\n"
        f'    """{formula.summary}"""\n    return {code(formula.expression)}\n'
        for name, formula in firth.formulas().items()
    ]
    return "\n\n".join([f'{NOTICE}"""{firth.__doc__}"""\n\nfrom typing import Any\n', *functions])
