"""What the derivation writes, and how it is written or compared."""

import json
import re
import sys
from functools import cache
from pathlib import Path

from . import groups_page, kernel_page, report
from .emit.printer import NOTICE
from .links import all_links
from .measure import builtin, primitives
from .measure.errors import Measurement
from .measure.run import load
from .modules import binomial, coefficients, firth, multinomial, ordinal

COEFFICIENTS = "logreg.compile.coefficients"


def _package() -> str:
    modules = {
        "binomial": {link.name: link.name for link in all_links()},
        "fractional": {link.name: link.name for link in all_links()},
        "multinomial": {"logit": "multinomial"},
        "ordinal": {link.name: f"ordinal_{link.name}" for link in all_links() if link.ordinal},
    }
    listed = re.sub(r'(["}])\n', r"\1,\n", json.dumps(modules, indent=4))
    return f'{NOTICE}"""Kernels for Numba: a module for each family and link."""\n\nMODULES = {listed}\n'


@cache
def sources() -> dict[str, str]:
    """The text of each module of generated/."""
    texts = {
        "__init__": _package(),
        "firth": firth.source(),
        "multinomial": multinomial.source(),
    }
    for link in all_links():
        texts[link.name] = binomial.source(link)
        if link.ordinal:
            texts[f"ordinal_{link.name}"] = ordinal.source(link, link.ordinal)
    return texts


def files(errors: str = "") -> dict[str, str]:
    """The text of each file, by its path in the checkout. `errors` is the table of those that were measured."""
    modules = {f"generated/{name}.py": text for name, text in sources().items()}
    modules["logreg/compile/coefficients.py"] = coefficients.source()
    pages = {"docs/kernels.md": kernel_page.markdown(errors), "docs/groups-derivation.md": groups_page.markdown()}
    return {**modules, **report.files(), **pages}


def measurements() -> list[Measurement]:
    """Of the fresh sources, which need not be those in generated/.

    The elementary functions import their coefficients, so the fresh ones take their place first.
    """
    numbers = load(coefficients.source())
    if (imported := sys.modules.get(COEFFICIENTS)) is None:
        sys.modules[COEFFICIENTS] = numbers
    elif any(getattr(imported, name, None) != value for name, value in vars(numbers).items() if name.isupper()):
        raise RuntimeError("This process has imported other coefficients than those to measure. Use a new one.")
    return [*builtin.measurements(all_links(), sources()), *primitives.measurements()]


def _is_current(path: Path, text: str) -> bool:
    """The measured errors vary with the CPU, so a text without them matches a page that has them."""
    found = path.read_bytes().decode(errors="replace").replace("\r\n", "\n") if path.exists() else ""
    return found.startswith(text) if text.endswith(kernel_page.MEASURED) else found == text


def differences(root: Path, files: dict[str, str]) -> list[str]:
    """The files under root that are missing, differ, or are in generated/ though nothing writes them."""
    present = {path.relative_to(root).as_posix() for path in root.glob("generated/*.py")}
    return sorted((present | files.keys()) - {name for name, text in files.items() if _is_current(root / name, text)})


def write(root: Path, files: dict[str, str]) -> list[str]:
    """Bring root up to date, and return what changed.

    Numba's caches need no clearing, wherever they are: their key holds a digest of the code.
    """
    changed = differences(root, files)
    for name in changed:
        path = root / name
        if name in files:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(files[name].encode())
        else:
            path.unlink()
        # Python trusts bytecode whose source has the same size and was written in the same second.
        for bytecode in path.parent.glob(f"__pycache__/{path.stem}.*.pyc"):
            bytecode.unlink()
    return changed
